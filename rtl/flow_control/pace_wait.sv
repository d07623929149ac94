// When a slowed QP must be looked at again. The outputs are combinational.
module pace_wait
  import layout_pkg::*, nic_pkg::*, rate_pkg::*;
(
  input  logic                   clk_i,
  input  logic                   enable_i,
  input  settings_t              settings_i,
  input  logic [23:0]            tick_i,
  input  shared_state_t          shared_i,
  input  logic [27:0]            debt_i,
  output logic [TimerLevels-1:0] levels_o,  // that it may sleep on
  output logic                   behind_o   // a step of DCQCN is due already
);
  logic [31:0] tick_bytes_q;
  logic [43:0] per_tick;
  logic [28:0] excess;

  always_ff @(posedge clk_i) tick_bytes_q <= (32'(settings_i.tick_cycles) * 32'(settings_i.link_bits)) >> 3;

  always_comb begin
    levels_o = '1;
    {behind_o, per_tick, excess} = '0;
    if (enable_i && shared_i.rate_current != '0) begin
      behind_o = has_passed(tick_i, shared_i.rate_tick, settings_i.rate_recovery) ||
                 (shared_i.alpha != '0 && has_passed(tick_i, shared_i.alpha_tick, settings_i.alpha_period));
      per_tick = earned(tick_bytes_q, shared_i.rate_current);
      excess   = 29'(debt_i) - 29'(earned(Allowance, shared_i.rate_current));
      // The rate may rise meanwhile, so no wait outlasts a period.
      for (int i = 1; i < TimerLevels; i++) begin
        levels_o[i] = !shared_i.paced ||
                      (!excess[28] && 44'(excess[27:0]) >> (2 * i) >= per_tick &&
                       settings_i.rate_recovery >> (2 * i) != '0);
      end
    end
  end
endmodule
