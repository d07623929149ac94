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
  input  logic [DataWidth-1:0] read_data_i
);
  localparam int LineBits = 9;
  localparam int Lines    = 2 ** LineBits;

  typedef struct packed {
    logic                skip;
    logic [SlotBits-1:0] slot;
    passenger_t          passenger;
  } lookup_t;

  typedef struct packed {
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
  logic looking, miss, arrived, has_missed, offered, out_room, leave;

  // Short tags would waste most of a block RAM.
  ram #(.word_t(tag_t), .Depth(Lines), .Forward(1'b1), .InLuts($bits(tag_t) <= 18)) u_tags (
    .clk_i, .write_i(sweeping_q || (looking && miss)), .write_address_i(sweeping_q ? sweep_q : line),
    .write_word_i({!sweeping_q, lookup.slot[SlotBits-1:LineBits]}),
    .read_i(in_valid_i), .read_address_i(in_slot_i[LineBits-1:0]), .read_word_o(tag)
  );

  assign line = lookup.slot[LineBits-1:0];
  assign miss = !lookup.skip && !(trusted_q && tag.valid && tag.high == lookup.slot[SlotBits-1:LineBits]);

  lookup_queue #(
    .item_t(waiting_t), .key_t(logic [SlotBits-1:0]), .record_t(record_t), .Depth(queue_depth(DataWidth, 64))
  ) u_queue (
    .clk_i, .rst_ni, .room_o(in_ready_o), .push_i(looking), .item_i({line, lookup.passenger}), .miss_i(miss),
    .key_i(lookup.slot), .ask_o(read_valid_o), .asked_i(read_ready_i), .key_o(missed), .answer_i(arrived),
    .record_i(record & ~Ignored), .valid_o(offered), .pop_i(leave), .item_o(head), .miss_o(has_missed),
    .record_o(fetched)
  );

  record_reader #(.DataWidth(DataWidth), .Bytes(Bytes), .Bits($bits(record_t))) u_reader (
    .clk_i, .rst_ni, .address_i(table_i + (address_t'(missed) << $clog2(Bytes))), .count_i(5'd1),
    .burst_o(read_burst_o), .beat_i(read_beat_i), .data_i(read_data_i), .valid_o(arrived), .record_o(record)
  );

  assign leave = offered && out_room;

  ram #(.word_t(record_t), .Depth(Lines), .Forward(1'b1)) u_records (
    .clk_i, .write_i(leave && has_missed), .write_address_i(head.line), .write_word_i(fetched & ~Ignored),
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
