// Trips for each priority that has been paused without a break for limit_i whole ticks, until that pause ends.
// A limit of zero turns it off. Latency: 1 cycle. trips_o is combinational.
module storm_watchdog (
  input  logic        clk_i,
  input  logic        rst_ni,
  input  logic [19:0] limit_i,
  input  logic        tick_ends_i,
  input  logic [7:0]  paused_i,
  output logic [7:0]  tripped_o,
  output logic        trips_o  // for one priority or more
);
  logic [19:0] ticks_q[8];
  logic [7:0] expires;
  logic was_paused_q;

  always_comb begin
    expires = '0;
    if (tick_ends_i && limit_i != '0) for (int i = 0; i < 8; i++) expires[i] = paused_i[i] && ticks_q[i] == limit_i;
  end

  assign trips_o = (expires & ~tripped_o) != '0;

  always_ff @(posedge clk_i) begin
    was_paused_q <= paused_i != '0;
    tripped_o    <= rst_ni ? paused_i & (tripped_o | expires) : '0;
    if (paused_i != '0 || was_paused_q || !rst_ni) begin
      for (int i = 0; i < 8; i++) ticks_q[i] <= paused_i[i] && rst_ni ? ticks_q[i] + 20'(tick_ends_i) : '0;
    end
  end
endmodule
