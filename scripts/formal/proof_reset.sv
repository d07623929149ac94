// Low in the first cycle only. Every other register starts with any value.
module proof_reset (
  input  logic clk_i,
  output logic rst_no
);
  logic started_q = 1'b0;

  assign rst_no = started_q;
  always_ff @(posedge clk_i) started_q <= 1'b1;
endmodule
