// Holds up to two items, so that every output comes from a flip-flop.
// Latency: 1 cycle. Throughput: 1 item per cycle.
module skid_reg #(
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
  item_t spare_q;

  always_ff @(posedge clk_i) begin
    if (!out_valid_o || out_ready_i) begin
      if (!in_ready_o) out_item_o <= spare_q;
      else if (in_valid_i) out_item_o <= in_item_i;
      out_valid_o <= in_valid_i || !in_ready_o;
      in_ready_o  <= 1'b1;
    end else if (in_valid_i && in_ready_o) begin
      spare_q    <= in_item_i;
      in_ready_o <= 1'b0;
    end
    if (!rst_ni) {out_valid_o, in_ready_o} <= 2'b01;
  end
endmodule
