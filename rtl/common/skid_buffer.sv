// Holds two items, which cuts a chain of ready signals. Latency: 1 cycle. Throughput: 1 item per cycle.
// No combinational path between ports.
module skid_buffer #(
  parameter type item_t = logic
) (
  input  logic  clk_i,
  input  logic  rst_ni,
  input  logic  in_valid_i,
  output logic  in_ready_o,
  input  item_t in_item_i,
  output logic  out_valid_o,
  input  logic  out_ready_i,
  output item_t out_item_o
);
  logic [1:0] count;

  assign in_ready_o = count < 2'd2;

  fifo #(.item_t(item_t), .Depth(2)) u_items (
    .clk_i, .rst_ni, .push_i(in_valid_i && in_ready_o), .item_i(in_item_i), .count_o(count),
    .valid_o(out_valid_o), .pop_i(out_ready_i), .item_o(out_item_o)
  );
endmodule
