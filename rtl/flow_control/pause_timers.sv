// Obeys pause frames on the lossless priorities. A new time replaces the running one.
// Latency: 1 cycle.
module pause_timers
  import layout_pkg::*;
(
  input  logic             clk_i,
  input  logic             rst_ni,
  input  settings_t        settings_i,
  input  logic             pause_i,
  input  logic [7:0]       enable_i,
  input  logic [7:0][15:0] quanta_i,
  output logic [7:0]       paused_o
);
  logic [24:0] bits_left_q[8];

  always_ff @(posedge clk_i) begin
    if (pause_i || paused_o != '0) begin
      for (int i = 0; i < 8; i++) begin
        if (pause_i && enable_i[i] && settings_i.pfc_enable[i]) begin
          bits_left_q[i] <= {quanta_i[i], 9'b0};
          paused_o[i]    <= quanta_i[i] != '0;
        end else if (paused_o[i]) begin
          bits_left_q[i] <= bits_left_q[i] - 25'(settings_i.link_bits);
          paused_o[i]    <= bits_left_q[i] > 25'(settings_i.link_bits);
        end
      end
    end
    if (!rst_ni) paused_o <= '0;
  end
endmodule
