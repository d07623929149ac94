// Counts events, at most one a cycle, by their code. value_o is combinational.
module counter_bank #(
  parameter int Count = 2
) (
  input  logic                     clk_i,
  input  logic                     rst_ni,
  input  logic                     event_i,
  input  logic [$clog2(Count)-1:0] code_i,
  input  logic [4:0]               read_i,
  output logic [31:0]              value_o
);
  logic [31:0] counts_q[Count];

  assign value_o = int'(read_i) < Count ? counts_q[read_i[$clog2(Count)-1:0]] : '0;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) for (int i = 0; i < Count; i++) counts_q[i] <= '0;
    else if (event_i) counts_q[code_i] <= counts_q[code_i] + 32'd1;
  end
endmodule
