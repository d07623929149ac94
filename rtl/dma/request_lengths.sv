// Tells retirement the length of each work request in a batch, and whether it is signalled. Short ones are remembered
// as they are sent, which spares the host bus a beat for each; the others are read again from their ring.
// Nothing needs a reset: a request's line is written before it can be acknowledged, and what is said of one that has
// not been sent does not matter. The caller keeps to Jobs batches.
// Latency: 4 cycles on a hit. Throughput: 1 work request per cycle.
module request_lengths
  import layout_pkg::*, nic_pkg::*;
#(
  parameter int DataWidth = 512,
  parameter int Jobs      = 64
) (
  input  logic                 clk_i,
  input  logic                 rst_ni,
  input  sent_request_t        sent_i,
  input  logic                 push_i,
  input  slot_t                slot_i,
  input  ring_t                ring_i,
  input  index_t               index_i,
  input  logic [10:0]          count_i,
  input  logic [3:0]           mtu_log_i,

  output logic                 valid_o,
  input  logic                 ready_i,
  output logic                 signalled_o,
  output logic [31:0]          length_o,
  output logic [24:0]          packets_o,

  output logic                 read_valid_o,
  input  logic                 read_ready_i,
  output burst_t               read_burst_o,
  input  logic                 read_beat_i,
  input  logic [DataWidth-1:0] read_data_i
);
  localparam int LineBits = 10;

  typedef struct packed {
    slot_t      slot;
    ring_t      ring;
    index_t     index;
    logic [3:0] mtu_log;
  } place_t;

  typedef struct packed {
    slot_t                 slot;
    logic [15-LineBits:0]  lap;
    logic                  is_short;
    logic                  signalled;
    logic [10:0]           length;
  } line_t;

  // Neighbouring QPs start far apart, and each keeps to as many lines as its ring has slots.
  function automatic logic [LineBits-1:0] line_of(logic [LineBits-1:0] slot, logic [LineBits-1:0] index,
                                                  logic [3:0] ring_log);
    logic [LineBits-1:0] start;
    for (int i = 0; i < LineBits; i++) start[i] = slot[LineBits-1-i];
    return index & ~({LineBits{1'b1}} << ring_log) ^ start;
  endfunction

  place_t batch, next, lookup_q;
  line_t line;
  ring_t missed_ring;
  index_t missed_index;
  work_request_t record;
  logic [31:0] fetched_length, length;
  logic [10:0] count, step_q, kept_length;
  logic [3:0] mtu_log;
  logic [$clog2(Jobs):0] unused_batches;
  logic has_batch, room, starts, last, looking_q, miss, arrived, missed, kept_signalled;
  logic fetched_signalled, offered, out_room;

  fifo #(.item_t(logic [$bits(place_t)+10:0]), .Depth(Jobs)) u_batches (
    .clk_i, .rst_ni, .push_i, .item_i({slot_i, ring_i, index_i, mtu_log_i, count_i}), .count_o(unused_batches),
    .valid_o(has_batch), .pop_i(starts && last), .item_o({batch, count})
  );

  assign starts = has_batch && room;
  assign last   = step_q + 11'd1 == count;
  assign next   = '{slot: batch.slot, ring: batch.ring, index: batch.index + index_t'(step_q), mtu_log: batch.mtu_log};

  ram #(.word_t(line_t), .Depth(2 ** LineBits)) u_lines (
    .clk_i, .write_i(sent_i.valid),
    .write_address_i(line_of(sent_i.slot[LineBits-1:0], sent_i.index[LineBits-1:0], sent_i.ring_log)),
    .write_word_i({sent_i.slot, sent_i.index[15:LineBits], sent_i.length[31:11] == '0, sent_i.signalled,
                   sent_i.length[10:0]}),
    .read_i(starts), .read_address_i(line_of(next.slot[LineBits-1:0], next.index[LineBits-1:0], next.ring.log)),
    .read_word_o(line)
  );

  assign miss = !line.is_short || {line.slot, line.lap} != {lookup_q.slot, lookup_q.index[15:LineBits]};

  lookup_queue #(
    .item_t(logic [15:0]), .key_t(logic [$bits(ring_t)+$bits(index_t)-1:0]), .record_t(logic [32:0]),
    .Depth(queue_depth(DataWidth, 64))
  ) u_queue (
    .clk_i, .rst_ni, .room_o(room), .push_i(looking_q), .item_i({lookup_q.mtu_log, line.signalled, line.length}),
    .miss_i(miss), .key_i({lookup_q.ring, lookup_q.index}), .ask_o(read_valid_o), .asked_i(read_ready_i),
    .key_o({missed_ring, missed_index}), .answer_i(arrived), .record_i({record.signalled, record.length}),
    .valid_o(offered), .pop_i(offered && out_room), .item_o({mtu_log, kept_signalled, kept_length}), .miss_o(missed),
    .record_o({fetched_signalled, fetched_length})
  );

  record_reader #(.DataWidth(DataWidth), .Bytes(WorkRequestBytes), .Bits($bits(record))) u_reader (
    .clk_i, .rst_ni, .address_i(record_address(missed_ring, 18'(missed_index) << missed_ring.stride)), .count_i(5'd1),
    .burst_o(read_burst_o), .beat_i(read_beat_i), .data_i(read_data_i), .valid_o(arrived), .record_o(record)
  );

  assign length = missed ? fetched_length : 32'(kept_length);

  stream_reg #(.item_t(logic [57:0])) u_out (
    .clk_i, .rst_ni, .in_valid_i(offered), .in_ready_o(out_room),
    .in_item_i({missed ? fetched_signalled : kept_signalled, length, packet_count(length, mtu_log)}),
    .out_valid_o(valid_o), .out_ready_i(ready_i), .out_item_o({signalled_o, length_o, packets_o})
  );

  always_ff @(posedge clk_i) begin
    looking_q <= rst_ni && starts;
    if (starts) {lookup_q, step_q} <= {next, last ? 11'd0 : step_q + 11'd1};
    if (!rst_ni) step_q <= '0;
  end
endmodule
