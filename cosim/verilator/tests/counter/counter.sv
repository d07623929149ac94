`include "step.svh"

// A small design with one of everything that the binding handles.
module counter #(
  parameter  int WIDTH = 12,
  parameter  int LANES = WIDTH / 4,
  localparam int LAST  = WIDTH - 1
) (
  input  logic          clk_i, rst_ni, enable_i,
  input  logic [2:0]    misbehave_i,
  input  logic [199:0]  wide_i,
  input  logic [47:0]   address_i,
  output logic [LAST:0] count_o,
  output logic [199:0]  wide_o,
  output logic [47:0]   address_o,
  output logic [63:0]   never_reset_o,
  output logic          ring_o
);
  if (WIDTH < 4) $error("WIDTH must be at least 4");
  if (WIDTH > 64) $fatal(1, "WIDTH must be at most 64");

  assign ring_o = misbehave_i == 5 && !ring_o;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) count_o <= '0;
    else if (enable_i) count_o <= count_o + `STEP;
    if (enable_i) never_reset_o <= '0;
    wide_o    <= ~wide_i;
    address_o <= address_i;

    assert (misbehave_i != 1) else $error("asserted at count %0d", count_o);
    if (misbehave_i == 2) $fatal(1, "gave up");
    if (misbehave_i == 3) $finish;
    if (misbehave_i == 4) $display("only chatter");
    if (misbehave_i == 6 && $test$plusargs("fragile")) $fatal(1, "was fragile");
  end

  divider #(.Divisor(WIDTH)) u_divider (.clk_i);
endmodule

// Breaks elaboration at a zero width, before Verilator has reported the counter's own check.
module divider #(parameter int Divisor = 1) (input logic clk_i);
  typedef logic [64 / Divisor:0] quotient_t;
  localparam quotient_t Ones = '1;
  if (Ones[0]) begin : g_never_empty end
endmodule
