// Carries a counter that rises by at most one in a cycle to another clock.
// Latency: 1 cycle of the source and 3 of the destination. Constrain gray_q to meta_q to one period of the source.
module gray_crossing #(
  parameter int Bits = 2
) (
  input  logic            from_clk_i,
  input  logic [Bits-1:0] count_i,
  input  logic            to_clk_i,
  output logic [Bits-1:0] count_o
);
  logic [Bits-1:0] gray_q;
  (* ASYNC_REG = "TRUE" *) logic [Bits-1:0] meta_q, stable_q;

  always_ff @(posedge from_clk_i) gray_q <= count_i ^ (count_i >> 1);

  always_ff @(posedge to_clk_i) begin
    {stable_q, meta_q} <= {meta_q, gray_q};
    for (int at = 0; at < Bits; at++) count_o[at] <= ^(stable_q >> at);
  end
endmodule
