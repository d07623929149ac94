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
  localparam int Bits = $clog2(Count);

  logic [Count-1:0] counted_q;  // stands in for a reset of the RAMs
  logic [31:0] stored, shown, next;

  assign next    = (counted_q[code_i] ? stored : '0) + 32'd1;
  assign value_o = int'(read_i) < Count && counted_q[read_i[Bits-1:0]] ? shown : '0;

  lut_ram #(.word_t(logic [31:0]), .Depth(Count)) u_counts (
    .clk_i, .write_i(event_i), .write_address_i(code_i), .write_word_i(next),
    .read_address_i(code_i), .read_word_o(stored)
  );

  lut_ram #(.word_t(logic [31:0]), .Depth(Count)) u_counts_to_read (
    .clk_i, .write_i(event_i), .write_address_i(code_i), .write_word_i(next),
    .read_address_i(read_i[Bits-1:0]), .read_word_o(shown)
  );

  always_ff @(posedge clk_i) begin
    if (event_i) counted_q[code_i] <= 1'b1;
    if (!rst_ni) counted_q <= '0;
  end
endmodule
