// Follows frames that start and are released in the order of their IDs, but finish in any order.
// Finishing stores the lap of the ID, so nothing needs to be cleared. After a reset a sweep runs ahead of the IDs.
// Latency: 1 cycle.
module finished_frames
  import nic_pkg::*;
(
  input  logic      clk_i,
  input  logic      rst_ni,
  output logic      ready_o,
  input  logic      start_i,
  output frame_id_t start_id_o,
  input  logic      finish_i,
  input  frame_id_t finish_id_i,
  output logic      oldest_finished_o,
  input  logic      release_i
);
  frame_id_t oldest_q, sweep_q;
  logic lap_q, swept_q, finished_lap;

  assign ready_o           = swept_q || start_id_o != sweep_q;
  assign oldest_finished_o = finished_lap == lap_q;

  lut_ram #(.word_t(logic), .Depth(2 ** $bits(frame_id_t))) u_laps (
    .clk_i, .write_i(finish_i || !swept_q), .write_address_i(finish_i ? finish_id_i : sweep_q),
    .write_word_i(!finish_i || lap_q != (finish_id_i < oldest_q)), .read_address_i(oldest_q), .read_word_o(finished_lap)
  );

  always_ff @(posedge clk_i) begin
    if (start_i) start_id_o <= start_id_o + 1'b1;
    if (release_i) {lap_q, oldest_q} <= {lap_q, oldest_q} + 1'b1;
    if (!swept_q && !finish_i) {swept_q, sweep_q} <= {swept_q, sweep_q} + 1'b1;
    if (!rst_ni) {start_id_o, lap_q, oldest_q, swept_q, sweep_q} <= '0;
  end
endmodule
