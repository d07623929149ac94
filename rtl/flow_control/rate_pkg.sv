// The arithmetic that DCQCN and pacing share.
package rate_pkg;
  import layout_pkg::*;

  // A QP may owe what it earns in this much of the link's time. That covers the tick and the fetch that restart it.
  localparam logic [31:0] Allowance = 32'd32768;

  // A rate has 20 bits of fraction, and a debt 12.
  function automatic logic [43:0] earned(logic [31:0] link_bytes, logic [19:0] rate);
    return 44'((52'(link_bytes) * 52'(rate)) >> 8);
  endfunction

  function automatic logic has_passed(logic [23:0] now, logic [23:0] stamp, logic [15:0] ticks);
    return 24'(now - stamp) >= 24'(ticks);
  endfunction

  // The fields from `cnp_pending` on are DCQCN's.
  function automatic shared_state_t with_rate_of(shared_state_t rated, shared_state_t rest);
    shared_state_t state = rest;
    {state.cnp_pending, state.cnp_sent, state.cnp_tick} = {rated.cnp_pending, rated.cnp_sent, rated.cnp_tick};
    {state.rate_current, state.rate_target, state.paced} = {rated.rate_current, rated.rate_target, rated.paced};
    {state.rate_periods, state.rate_bursts} = {rated.rate_periods, rated.rate_bursts};
    {state.rate_tick, state.rate_bytes} = {rated.rate_tick, rated.rate_bytes};
    {state.alpha, state.alpha_tick} = {rated.alpha, rated.alpha_tick};
    return state;
  endfunction
endpackage
