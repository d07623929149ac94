// A direct-mapped cache of a read-only table in host memory. Look-ups leave in order, each with its
// passenger. The tag changes as a miss is sent and the data as it leaves, so any number may overlap.
// Forgetting sweeps the tags, one a cycle, and meanwhile every look-up misses.
// Latency: 3 cycles on a hit. Throughput: 1 look-up per cycle.
module table_cache
  import nic_pkg::*;
#(
  parameter int  DataWidth   = 512,
  parameter type record_t    = logic,
  parameter int  Bytes       = 8,
  parameter int  SlotBits    = 32,
  parameter type passenger_t = logic,
  parameter record_t Ignored = '0  // bits of a record that need no room
) (
  input  logic                 clk_i,
  input  logic                 rst_ni,
  input  address_t             table_i,
  input  logic                 forget_i,

  input  logic                 in_valid_i,
  output logic                 in_ready_o,
  input  logic                 in_skip_i,  // only the passenger travels
  input  logic [SlotBits-1:0]  in_slot_i,
  input  passenger_t           in_passenger_i,
  output logic                 out_valid_o,
  input  logic                 out_ready_i,
  output record_t              out_record_o,
  output passenger_t           out_passenger_o,

  output logic                 read_valid_o,
  input  logic                 read_ready_i,
  output burst_t               read_burst_o,
  input  logic                 read_beat_i,
  input  logic [DataWidth-1:0] read_data_i,
  input  logic                 read_last_i
);
  localparam int LineBits = 9;
  localparam int Lines    = 2 ** LineBits;
  localparam int InFlight = queue_depth(DataWidth, 64);

  typedef struct packed {
    logic                skip;
    logic [SlotBits-1:0] slot;
    passenger_t          passenger;
  } lookup_t;

  typedef struct packed {
    logic                miss;
    logic [LineBits-1:0] line;
    passenger_t          passenger;
  } waiting_t;

  typedef struct packed {
    logic                         valid;
    logic [SlotBits-LineBits-1:0] high;
  } tag_t;

  lookup_t lookup;
  waiting_t head;
  record_t record, fetched;
  tag_t tag;
  logic [LineBits-1:0] line, sweep_q;
  logic sweeping_q, trusted_q;  // the tag was read since the last sweep
  logic [SlotBits-1:0] missed;
  logic [$clog2(InFlight):0] in_flight, unused_misses, unused_records;
  logic looking, miss, arrived, head_valid, fetched_valid, offered, out_room, leave;

  // There is room for the look-up under way too, which therefore never waits.
  assign in_ready_o = int'(in_flight) < InFlight - 1;

  // Short tags would waste most of a block RAM.
  ram #(.word_t(tag_t), .Depth(Lines), .Forward(1'b1), .InLuts($bits(tag_t) <= 18)) u_tags (
    .clk_i, .write_i(sweeping_q || (looking && miss)), .write_address_i(sweeping_q ? sweep_q : line),
    .write_word_i({!sweeping_q, lookup.slot[SlotBits-1:LineBits]}),
    .read_i(in_valid_i), .read_address_i(in_slot_i[LineBits-1:0]), .read_word_o(tag)
  );

  assign line = lookup.slot[LineBits-1:0];
  assign miss = !lookup.skip && !(trusted_q && tag.valid && tag.high == lookup.slot[SlotBits-1:LineBits]);

  fifo #(.item_t(logic [SlotBits-1:0]), .Depth(InFlight)) u_misses (
    .clk_i, .rst_ni, .push_i(looking && miss), .item_i(lookup.slot), .count_o(unused_misses),
    .valid_o(read_valid_o), .pop_i(read_ready_i), .item_o(missed)
  );

  record_reader #(.DataWidth(DataWidth), .Bytes(Bytes), .Bits($bits(record_t)), .Bursts(InFlight)) u_reader (
    .clk_i, .rst_ni, .address_i(table_i + (address_t'(missed) << $clog2(Bytes))), .count_i(5'd1),
    .burst_o(read_burst_o), .issued_i(read_ready_i), .beat_i(read_beat_i), .data_i(read_data_i),
    .last_i(read_last_i), .valid_o(arrived), .record_o(record)
  );

  fifo #(.item_t(waiting_t), .Depth(InFlight)) u_waiting (
    .clk_i, .rst_ni, .push_i(looking), .item_i({miss, line, lookup.passenger}), .count_o(in_flight),
    .valid_o(head_valid), .pop_i(leave), .item_o(head)
  );

  fifo #(.item_t(record_t), .Depth(InFlight)) u_fetched (
    .clk_i, .rst_ni, .push_i(arrived), .item_i(record & ~Ignored), .count_o(unused_records),
    .valid_o(fetched_valid), .pop_i(leave && head.miss), .item_o(fetched)
  );

  assign offered = head_valid && (!head.miss || fetched_valid);
  assign leave   = offered && out_room;

  ram #(.word_t(record_t), .Depth(Lines), .Forward(1'b1)) u_records (
    .clk_i, .write_i(leave && head.miss), .write_address_i(head.line), .write_word_i(fetched & ~Ignored),
    .read_i(leave), .read_address_i(head.line), .read_word_o(out_record_o)
  );

  stream_reg #(.item_t(passenger_t)) u_out (
    .clk_i, .rst_ni, .in_valid_i(offered), .in_ready_o(out_room), .in_item_i(head.passenger),
    .out_valid_o, .out_ready_i, .out_item_o(out_passenger_o)
  );

  always_ff @(posedge clk_i) begin
    looking   <= rst_ni && in_valid_i && in_ready_o;
    trusted_q <= !sweeping_q;
    if (in_valid_i) lookup <= {in_skip_i, in_slot_i, in_passenger_i};
    if (sweeping_q) {sweeping_q, sweep_q} <= {sweep_q != '1, sweep_q + LineBits'(1)};
    if (!rst_ni || forget_i) {sweeping_q, trusted_q, sweep_q} <= {2'b10, LineBits'(0)};
  end

`ifndef SYNTHESIS
  // A cache that always missed would give the right records too.
  logic [SlotBits-1:0] previous_q;
  logic has_previous_q;
  int since_forget_q;

  always_ff @(posedge clk_i) begin
    if (since_forget_q <= Lines) since_forget_q <= since_forget_q + 1;
    if (looking && !lookup.skip) {has_previous_q, previous_q} <= {trusted_q, lookup.slot};
    if (!rst_ni || forget_i) {has_previous_q, since_forget_q} <= '0;
  end

  sweep_lasts: assert property (@(posedge clk_i) disable iff (!rst_ni) sweeping_q == since_forget_q < Lines)
    else $error("the sweep does not take one cycle a line");

  always_ff @(posedge clk_i) begin
    if (rst_ni && !trusted_q) begin
      trusted: assert (since_forget_q <= Lines) else $error("distrusts its tags");
    end
    if (rst_ni && looking && miss) begin
      repeat_hits: assert (!(has_previous_q && lookup.slot == previous_q))
        else $error("missed the slot that was looked up last");
    end
  end
`endif
endmodule
