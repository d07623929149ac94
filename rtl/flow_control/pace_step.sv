// Holds a slowed QP to its rate. What it sends is a debt, which time repays at that rate; nothing divides.
// Combinational.
module pace_step
  import layout_pkg::*;
(
  input  logic        enable_i,
  input  settings_t   settings_i,
  input  logic [31:0] link_bytes_i,
  input  logic [19:0] rate_i,  // zero if the QP is not slowed
  input  logic [14:0] sent_bytes_i,
  input  logic [27:0] debt_i,
  input  logic [31:0] clock_i,
  output logic [27:0] debt_o,
  output logic [31:0] clock_o,
  output logic        paced_o,
  output logic [3:0]  level_o  // the longest timer level that a paced QP may sleep on
);
  // A QP may owe what it earns in this much of the link's time. That covers the tick and the fetch that restart it.
  localparam logic [31:0] Allowance = 32'd32768;

  // A rate has 20 bits of fraction, and a debt 12.
  function automatic logic [43:0] earned(logic [31:0] link_bytes);
    return 44'((52'(link_bytes) * 52'(rate_i)) >> 8);
  endfunction

  logic [43:0] repaid, per_tick;
  logic [27:0] excess;

  always_comb begin
    {debt_o, clock_o, paced_o, level_o, repaid, per_tick, excess} = '0;
    if (enable_i && rate_i != '0) begin
      repaid   = earned(link_bytes_i - clock_i);
      per_tick = earned((32'(settings_i.tick_cycles) * 32'(settings_i.link_bits)) >> 3);
      debt_o   = (repaid < 44'(debt_i) ? debt_i - 28'(repaid) : '0) + {1'b0, sent_bytes_i, 12'b0};
      clock_o  = link_bytes_i;
      paced_o  = debt_o > 28'(earned(Allowance));
      excess   = debt_o - 28'(earned(Allowance));
      // The rate may rise meanwhile, so no wait outlasts a period.
      for (int i = 1; i < 8; i++) begin
        if (44'(excess) >> (2 * i) >= per_tick && settings_i.rate_recovery >> (2 * i) != '0) level_o = 4'(i);
      end
    end
  end
endmodule
