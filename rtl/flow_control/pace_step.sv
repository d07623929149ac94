// Holds a slowed QP to its rate. What it sends is a debt, which time repays at that rate; nothing divides.
// Combinational.
module pace_step
  import rate_pkg::*;
(
  input  logic        enable_i,
  input  logic [31:0] link_bytes_i,
  input  logic [19:0] rate_i,  // zero if the QP is not slowed
  input  logic        sends_i,
  input  logic [14:0] sent_bytes_i,
  input  logic [27:0] debt_i,
  input  logic [31:0] clock_i,
  output logic [27:0] debt_o,
  output logic [31:0] clock_o,
  output logic        paced_o
);
  logic [43:0] repaid;
  logic [27:0] left, allowed, charged;

  always_comb begin
    {debt_o, clock_o, paced_o, repaid, left, allowed, charged} = '0;
    if (enable_i && rate_i != '0) begin
      repaid  = earned(link_bytes_i - clock_i, rate_i);
      allowed = 28'(earned(Allowance, rate_i));
      left    = repaid < 44'(debt_i) ? debt_i - 28'(repaid) : '0;
      charged = left + {1'b0, sent_bytes_i, 12'b0};
      clock_o = link_bytes_i;
      {debt_o, paced_o} = sends_i ? {charged, charged > allowed} : {left, left > allowed};
    end
  end
endmodule
