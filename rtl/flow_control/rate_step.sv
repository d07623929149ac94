// DCQCN for one operation: owes a CNP for a marked packet, cuts the QP's rate for a received one, or else
// makes one decay of alpha and one increase if they are due. It works from timestamps, so idle QPs cost
// nothing. Every product is of stored values. Combinational.
module rate_step
  import layout_pkg::*, rate_pkg::*;
(
  input  logic          enable_i,  // if low, the state passes through
  input  settings_t     settings_i,
  input  logic [23:0]   tick_i,
  input  logic          marked_i,
  input  logic          cnp_i,
  input  logic          sends_i,
  input  logic [14:0]   sent_bytes_i,
  input  logic          paced_i,
  input  shared_state_t state_i,
  output shared_state_t state_o
);
  typedef logic [19:0] rate_t;

  localparam rate_t FullRate = '1;
  // A QP left alone for 2^10 periods starts afresh, which bounds its catching up.
  localparam int IdlePeriodsLog = 10;

  rate_t current;
  logic [28:0] step;
  logic [15:0] alpha, decayed;
  logic [7:0] fewer;
  logic limited, has_risen, bytes_due, period_due, raises_fewer;

  assign limited = state_i.rate_current != '0;

  always_comb begin
    state_o = state_i;
    {current, step, alpha, decayed, fewer, has_risen, bytes_due, period_due, raises_fewer} = '0;

    if (marked_i && !(state_i.cnp_sent && 16'(tick_i[15:0] - state_i.cnp_tick) < settings_i.cnp_interval)) begin
      {state_o.cnp_pending, state_o.cnp_sent, state_o.cnp_tick} = {2'b11, tick_i[15:0]};
    end

    if (enable_i && (limited || cnp_i)) begin
      current   = limited ? state_i.rate_current : FullRate;
      alpha     = limited ? state_i.alpha : {1'b0, settings_i.initial_alpha, 5'b0};
      decayed   = 16'((26'(alpha) * (26'd1024 - 26'(settings_i.alpha_gain))) >> 10);
      has_risen = {state_i.rate_periods, state_i.rate_bursts} != '0;
      state_o.paced      = paced_i;

      if (!cnp_i) begin
        if (alpha != '0 && has_passed(tick_i, state_i.alpha_tick, settings_i.alpha_period)) begin
          {state_o.alpha, state_o.alpha_tick} = {decayed, state_i.alpha_tick + 24'(settings_i.alpha_period)};
        end
        bytes_due  = state_i.rate_bytes >= 25'(settings_i.recovery_bytes);
        period_due = has_passed(tick_i, state_i.rate_tick, settings_i.rate_recovery) && !bytes_due;
        state_o.rate_bytes = bytes_due ? '0 : state_i.rate_bytes;
        if (sends_i) state_o.rate_bytes += 25'(sent_bytes_i);
        if (period_due) state_o.rate_tick = state_i.rate_tick + 24'(settings_i.rate_recovery);
        state_o.rate_bursts  = state_i.rate_bursts + 8'(bytes_due && state_i.rate_bursts != '1);
        state_o.rate_periods = state_i.rate_periods + 8'(period_due && state_i.rate_periods != '1);

        // As it is after an increase, without waiting for the counts.
        raises_fewer = bytes_due ? state_i.rate_bursts < state_i.rate_periods
                                 : state_i.rate_periods < state_i.rate_bursts;
        fewer = (state_i.rate_periods < state_i.rate_bursts ? state_i.rate_periods : state_i.rate_bursts) +
                8'(raises_fewer);
        if (fewer >= settings_i.fast_steps) begin
          step = 29'(settings_i.hyper_increase) * {20'b0, {1'b0, fewer - settings_i.fast_steps} + 9'd1};
        end else if (state_o.rate_periods >= settings_i.fast_steps ||
                     state_o.rate_bursts >= settings_i.fast_steps) begin
          step = 29'(settings_i.additive_increase);
        end
        if (bytes_due || period_due) begin
          if (step > {9'b0, ~state_i.rate_target}) begin
            {state_o.rate_target, state_o.rate_current} = {FullRate, 1'b1, current[19:1]};
          end else begin
            state_o.rate_target  = state_i.rate_target + rate_t'(step);
            state_o.rate_current = rate_t'((21'(current) + 21'(state_i.rate_target) + 21'd1 + 21'(step)) >> 1);
          end
        end

        if (state_i.rate_current == FullRate ||
            24'(tick_i - state_i.rate_tick) >> IdlePeriodsLog >= 24'(settings_i.rate_recovery)) begin
          {state_o.rate_current, state_o.rate_target, state_o.rate_bytes, state_o.rate_tick, state_o.rate_periods,
           state_o.rate_bursts, state_o.alpha, state_o.alpha_tick, state_o.paced} = '0;
        end
      end else if (!limited || has_risen || has_passed(tick_i, state_i.rate_tick, settings_i.cut_interval)) begin
        if (!limited || has_risen || settings_i.clamp_target) state_o.rate_target = current;
        state_o.rate_current = current - rate_t'((36'(current) * 36'(alpha)) >> 16);
        if (state_o.rate_current < settings_i.min_rate) state_o.rate_current = settings_i.min_rate;
        state_o.alpha = decayed + {1'b0, settings_i.alpha_gain, 5'b0};
        {state_o.rate_periods, state_o.rate_bursts, state_o.rate_bytes} = '0;
        {state_o.rate_tick, state_o.alpha_tick}                         = {2{tick_i}};
      end
    end
  end
endmodule
