// Keeps look-ups in order while the records of those that missed are read, any number at once.
// Latency: 1 cycle on a hit. Throughput: 1 look-up per cycle.
module lookup_queue #(
  parameter type item_t   = logic,
  parameter type key_t    = logic,  // what a miss asks for
  parameter type record_t = logic,
  parameter int  Depth    = 64
) (
  input  logic    clk_i,
  input  logic    rst_ni,
  output logic    room_o,  // for a push in this cycle and one in the next
  input  logic    push_i,
  input  item_t   item_i,
  input  logic    miss_i,
  input  key_t    key_i,

  output logic    ask_o,
  input  logic    asked_i,
  output key_t    key_o,
  input  logic    answer_i,
  input  record_t record_i,

  output logic    valid_o,
  input  logic    pop_i,  // only with valid_o
  output item_t   item_o,
  output logic    miss_o,
  output record_t record_o  // of a miss
);
  logic [$clog2(Depth):0] count, unused_misses, unused_records;
  logic has_item, has_record;

  assign room_o  = int'(count) < Depth - 1;
  assign valid_o = has_item && (!miss_o || has_record);

  fifo #(.item_t(logic [$bits(item_t):0]), .Depth(Depth)) u_items (
    .clk_i, .rst_ni, .push_i, .item_i({miss_i, item_i}), .count_o(count),
    .valid_o(has_item), .pop_i, .item_o({miss_o, item_o})
  );

  fifo #(.item_t(key_t), .Depth(Depth)) u_misses (
    .clk_i, .rst_ni, .push_i(push_i && miss_i), .item_i(key_i), .count_o(unused_misses),
    .valid_o(ask_o), .pop_i(asked_i), .item_o(key_o)
  );

  fifo #(.item_t(record_t), .Depth(Depth)) u_records (
    .clk_i, .rst_ni, .push_i(answer_i), .item_i(record_i), .count_o(unused_records),
    .valid_o(has_record), .pop_i(pop_i && miss_o), .item_o(record_o)
  );
endmodule
