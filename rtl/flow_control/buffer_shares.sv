// What each priority holds of the receive buffer: whether a frame fits its share, and whom to pause.
// A priority with headroom has a share of its own, and the others have the rest in common.
// Latency: 2 cycles to pausing_o, and 16 from a change of settings. prio_o and admits_o are combinational.
module buffer_shares
  import layout_pkg::*;
#(
  parameter int Bytes = 131072
) (
  input  logic          clk_i,
  input  logic          rst_ni,
  input  settings_t     settings_i,
  input  logic          tick_ends_i,

  input  logic          offered_i,
  input  parsed_frame_t frame_i,
  input  logic [20:0]   frame_bytes_i,
  output logic [2:0]    prio_o,
  output logic          admits_o,
  input  logic          stored_i,

  input  logic          released_i,
  input  logic [2:0]    released_prio_i,
  input  logic [20:0]   released_bytes_i,

  output logic [7:0]    pausing_o,
  output logic          storm_o
);
  function automatic logic [23:0] xoff(logic [2:0] prio);
    return settings_i.priority_xoff[prio] != '0 ? 24'(settings_i.priority_xoff[prio]) : settings_i.xoff_bytes;
  endfunction

  function automatic logic [23:0] xon(logic [2:0] prio);
    return settings_i.priority_xoff[prio] != '0 ? 24'(settings_i.priority_xon[prio]) : settings_i.xon_bytes;
  endfunction

  function automatic logic has_share(logic [2:0] prio);
    return settings_i.headroom[prio] != '0;
  endfunction

  function automatic logic [24:0] share(logic [2:0] prio);
    return has_share(prio) ? 25'(xoff(prio)) + 25'(settings_i.headroom[prio]) : '0;
  endfunction

  logic [20:0] held_q[8], common_held_q, common_bytes_q, unshared_q, unshared;
  logic [7:0] lossless, full_q, given_up;
  logic [2:0] summed_q;

  assign lossless  = settings_i.global_pause ? {7'b0, settings_i.pfc_enable != '0} : settings_i.pfc_enable;
  assign pausing_o = full_q & ~given_up;
  assign unshared  = share(summed_q) < 25'(unshared_q) ? unshared_q - 21'(share(summed_q)) : '0;

  always_comb begin
    {prio_o, admits_o} = '0;
    if (offered_i) begin
      if (!settings_i.global_pause) begin
        prio_o = settings_i.trust_pcp && frame_i.has_vlan ? frame_i.pcp :
                 settings_i.dscp_priority[frame_i.traffic_class[7:2]];
      end
      admits_o = has_share(prio_o) ? 25'(held_q[prio_o]) + 25'(frame_bytes_i) <= share(prio_o) :
                                     22'(common_held_q) + 22'(frame_bytes_i) <= 22'(common_bytes_q);
    end
  end

  storm_watchdog u_watchdog (
    .clk_i, .rst_ni, .limit_i(settings_i.send_watchdog), .tick_ends_i, .paused_i(full_q), .tripped_o(given_up),
    .trips_o(storm_o)
  );

  logic changed_q;

  always_ff @(posedge clk_i) begin
    // The shares are taken off one a cycle, over and over, which needs one adder.
    summed_q   <= summed_q + 3'd1;
    unshared_q <= summed_q == '1 ? 21'(Bytes) : unshared;
    if (summed_q == '1) common_bytes_q <= unshared;

    changed_q <= stored_i || released_i;
    if (stored_i || released_i) begin
      common_held_q <= common_held_q + (stored_i && !has_share(prio_o) ? frame_bytes_i : '0) -
                       (released_i && !has_share(released_prio_i) ? released_bytes_i : '0);
      for (int i = 0; i < 8; i++) begin
        held_q[i] <= held_q[i] + (stored_i && prio_o == 3'(i) ? frame_bytes_i : '0) -
                     (released_i && released_prio_i == 3'(i) ? released_bytes_i : '0);
      end
    end
    full_q <= full_q & lossless;
    if (changed_q) begin
      for (int i = 0; i < 8; i++) begin
        full_q[i] <= lossless[i] && (24'(held_q[i]) >= xoff(3'(i)) || (full_q[i] && 24'(held_q[i]) > xon(3'(i))));
      end
    end
    if (!rst_ni) begin
      {summed_q, changed_q, common_held_q, full_q} <= '0;
      {unshared_q, common_bytes_q}                 <= {2{21'(Bytes)}};
      for (int i = 0; i < 8; i++) held_q[i] <= '0;
    end
  end
endmodule
