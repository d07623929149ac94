// ECN for one operation: owes a CNP for a marked packet, halves the QP's rate for a received one, lets
// the rate recover, and paces what the QP sends. It works from timestamps, so idle QPs cost nothing.
// Combinational.
module rate_step
  import layout_pkg::*, nic_pkg::*;
(
  input  logic          enable_i,  // if low, the state passes through
  input  settings_t     settings_i,
  input  clock_t        clock_i,
  input  logic          marked_i,
  input  logic          cnp_i,
  input  logic          sent_i,
  input  logic [14:0]   bytes_i,
  input  logic [6:0]    packets_i,
  input  shared_state_t state_i,
  output shared_state_t state_o
);
  localparam logic [2:0]  SlowestShift = 3'd6;
  localparam logic [23:0] WireOverhead = 24'd82;
  // How far a slowed QP may run ahead of its rate. It covers the tick and the fetch that restart it.
  localparam logic [31:0] Allowance = 32'd32768;

  logic [15:0] now;
  logic [31:0] lead;

  assign now = clock_i.tick[15:0];

  always_comb begin
    state_o = state_i;
    lead    = state_i.pace_until - clock_i.link_bytes;
    // A lead this large is a time long past that has wrapped.
    if (lead[31:24] != '0) lead = '0;

    if (marked_i && !(state_i.cnp_sent && 16'(now - state_i.cnp_tick) < settings_i.cnp_interval)) begin
      {state_o.cnp_pending, state_o.cnp_sent, state_o.cnp_tick} = {2'b11, now};
    end
    if (cnp_i) begin
      if (state_i.rate_shift == '0) {lead, state_o.pace_until} = {32'd0, clock_i.link_bytes};
      if (state_i.rate_shift < SlowestShift) state_o.rate_shift = state_i.rate_shift + 3'd1;
      state_o.rate_tick = now;
    end
    if (enable_i && state_o.rate_shift != '0) begin
      if (sent_i) begin
        lead               = lead + ({8'b0, 24'(bytes_i) + WireOverhead * 24'(packets_i)} << state_i.rate_shift);
        state_o.pace_until = clock_i.link_bytes + lead;
      end
      if (16'(now - state_o.rate_tick) >= settings_i.rate_recovery) begin
        state_o.rate_shift = state_o.rate_shift - 3'd1;
        state_o.rate_tick  = state_o.rate_tick + settings_i.rate_recovery;
      end
      state_o.paced = state_o.rate_shift != '0 && lead > Allowance && lead[31:24] == '0;
    end
  end
endmodule
