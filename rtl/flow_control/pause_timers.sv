// Obeys pause frames on the lossless priorities, unless they are a storm. A new time replaces the running one.
// Latency: 1 cycle.
module pause_timers
  import layout_pkg::*;
(
  input  logic             clk_i,
  input  logic             rst_ni,
  input  settings_t        settings_i,
  input  logic             tick_ends_i,
  input  logic             pause_i,
  input  logic [7:0]       enable_i,
  input  logic [7:0][15:0] quanta_i,
  output logic [7:0]       paused_o,
  output logic             storm_o
);
  // Each counts bit times up from the complement of its pause, with one more at first, and ends with a carry.
  logic [24:0] counts_q[8];
  logic [7:0] lossless, running_q, fresh_q, ignored;

  assign lossless = settings_i.global_pause && settings_i.pfc_enable != '0 ? '1 : settings_i.pfc_enable;
  assign paused_o = running_q & ~ignored;

  storm_watchdog u_watchdog (
    .clk_i, .rst_ni, .limit_i(settings_i.obey_watchdog), .tick_ends_i, .paused_i(running_q), .tripped_o(ignored),
    .trips_o(storm_o)
  );

  always_ff @(posedge clk_i) begin
    if (pause_i || running_q != '0) begin
      for (int i = 0; i < 8; i++) begin
        if (pause_i && enable_i[i] && lossless[i]) begin
          {running_q[i], fresh_q[i], counts_q[i]} <= {quanta_i[i] != '0, 1'b1, ~{quanta_i[i], 9'b0}};
        end else if (running_q[i]) begin
          automatic logic [25:0] next = 26'(counts_q[i]) + 26'(settings_i.link_bits) + 26'(fresh_q[i]);
          {running_q[i], fresh_q[i], counts_q[i]} <= {!next[25], 1'b0, next[24:0]};
        end
      end
    end
    if (!rst_ni) running_q <= '0;
  end
endmodule
