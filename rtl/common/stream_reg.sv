// Holds one item. Latency: 1 cycle. Throughput: 1 item per cycle.
// in_ready_o depends combinationally on out_ready_i.
module stream_reg #(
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
  assign in_ready_o = !out_valid_o || out_ready_i;

  always_ff @(posedge clk_i) begin
    out_valid_o <= rst_ni && (in_valid_i || !in_ready_o);
    if (in_valid_i && in_ready_o) out_item_o <= in_item_i;
  end
endmodule
