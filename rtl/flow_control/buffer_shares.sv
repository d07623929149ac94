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
  logic [23:0] xoff, xon, xoff_q[8], xon_q[8];
  logic [24:0] share, offered_share;
  logic [20:0] held_q[8], common_held_q, common_bytes_q, unshared_q, unshared;
  logic [7:0] lossless, full_q, given_up, has_share_q;
  logic [2:0] summed_q;

  // The settings are worked through a priority a cycle, over and over, which needs one of each adder.
  always_comb begin
    {xoff, xon} = {settings_i.xoff_bytes, settings_i.xon_bytes};
    if (settings_i.priority_xoff[summed_q] != '0) begin
      {xoff, xon} = {24'(settings_i.priority_xoff[summed_q]), 24'(settings_i.priority_xon[summed_q])};
    end
    share = settings_i.headroom[summed_q] != '0 ? 25'(xoff) + 25'(settings_i.headroom[summed_q]) : '0;
  end

  lut_ram #(.word_t(logic [24:0]), .Depth(8)) u_shares (
    .clk_i, .write_i(1'b1), .write_address_i(summed_q), .write_word_i(share),
    .read_address_i(prio_o), .read_word_o(offered_share)
  );

  assign lossless  = settings_i.global_pause ? {7'b0, settings_i.pfc_enable != '0} : settings_i.pfc_enable;
  assign pausing_o = full_q & ~given_up;
  assign unshared  = share < 25'(unshared_q) ? unshared_q - 21'(share) : '0;

  always_comb begin
    prio_o = '0;
    if (!settings_i.global_pause) begin
      prio_o = settings_i.trust_pcp && frame_i.has_vlan ? frame_i.pcp :
               settings_i.dscp_priority[frame_i.traffic_class[7:2]];
    end
  end

  assign admits_o = offered_i && (has_share_q[prio_o] ? 25'(held_q[prio_o]) + 25'(frame_bytes_i) <= offered_share :
                                  22'(common_held_q) + 22'(frame_bytes_i) <= 22'(common_bytes_q));

  storm_watchdog u_watchdog (
    .clk_i, .rst_ni, .limit_i(settings_i.send_watchdog), .tick_ends_i, .paused_i(full_q), .tripped_o(given_up),
    .trips_o(storm_o)
  );

  tallies #(.Bits(21)) u_held (
    .clk_i, .rst_ni, .grow_i(stored_i), .grow_prio_i(prio_o), .growth_i(frame_bytes_i), .shrink_i(released_i),
    .shrink_prio_i(released_prio_i), .shrinkage_i(released_bytes_i), .counts_o(held_q)
  );

  logic changed_q;

  always_ff @(posedge clk_i) begin
    {xoff_q[summed_q], xon_q[summed_q], has_share_q[summed_q]} <= {xoff, xon, settings_i.headroom[summed_q] != '0};
    summed_q   <= summed_q + 3'd1;
    unshared_q <= summed_q == '1 ? 21'(Bytes) : unshared;
    if (summed_q == '1) common_bytes_q <= unshared;

    changed_q <= stored_i || released_i;
    if (stored_i || released_i) begin
      common_held_q <= common_held_q + (stored_i && !has_share_q[prio_o] ? frame_bytes_i : '0) -
                       (released_i && !has_share_q[released_prio_i] ? released_bytes_i : '0);
    end
    full_q <= full_q & lossless;
    if (changed_q) begin
      for (int i = 0; i < 8; i++) begin
        full_q[i] <= lossless[i] && (24'(held_q[i]) >= xoff_q[i] || (full_q[i] && 24'(held_q[i]) > xon_q[i]));
      end
    end
    if (!rst_ni) begin
      {summed_q, changed_q, common_held_q, full_q} <= '0;
      {unshared_q, common_bytes_q}                 <= {2{21'(Bytes)}};
    end
  end
endmodule
