// Sends the PFC or PAUSE frames that pause a priority, renew that in time, and resume it.
// They go between the others, ahead of any that wait.
// Latency: 1 cycle. Throughput: 1 beat per cycle.
module pause_sender
  import layout_pkg::*, wire_pkg::*;
#(
  parameter int DataWidth = 512
) (
  input  logic                   clk_i,
  input  logic                   rst_ni,
  input  settings_t              settings_i,
  input  logic [7:0]             pausing_i,
  output logic                   sent_o,

  input  logic                   in_valid_i,
  output logic                   in_ready_o,
  input  logic [DataWidth-1:0]   in_data_i,
  input  logic [DataWidth/8-1:0] in_keep_i,
  input  logic                   in_last_i,
  input  logic                   in_is_side_i,
  output logic                   out_valid_o,
  input  logic                   out_ready_i,
  output logic [DataWidth-1:0]   out_data_o,
  output logic [DataWidth/8-1:0] out_keep_o,
  output logic                   out_last_o,
  output logic                   out_is_side_o
);
  localparam int Lanes      = DataWidth / 8;
  localparam int FrameBytes = 60;
  localparam int Beats      = (FrameBytes + Lanes - 1) / Lanes;
  localparam int UsedBytes  = 34;

  typedef struct packed {
    logic                 is_side;
    logic                 last;
    logic [Lanes-1:0]     keep;
    logic [DataWidth-1:0] data;
  } beat_t;

  function automatic logic [Beats*DataWidth-1:0] compose(logic [7:0] named, logic [7:0] paused);
    logic [UsedBytes-1:0][7:0] in_order = {PauseAddress, settings_i.mac, TypeMacControl, 16'h0101, 8'h00, named,
                                           128'b0};
    logic [Beats*DataWidth-1:0] swapped = '0;
    for (int i = 0; i < 8; i++) if (paused[i]) in_order[14-2*i+:2] = settings_i.pause_quanta;
    if (settings_i.global_pause) in_order[19:0] = {16'h0001, in_order[15:14], 128'b0};
    for (int i = 0; i < UsedBytes; i++) swapped[8*i+:8] = in_order[UsedBytes-1-i];
    return swapped;
  endfunction

  beat_t beat, out;
  logic [24:0] elapsed_bits_q;
  logic [7:0] told_q, named_q;
  logic [2:0] beat_q, watched_q;
  logic in_frame_q, sending_q, renews_q, due, room;

  assign due        = pausing_i != told_q || renews_q;
  assign in_ready_o = room && (in_frame_q || !(due || sending_q));
  assign sent_o     = sending_q && room && beat.last;

  always_comb begin
    beat = '{is_side: in_is_side_i && !sending_q, last: in_last_i, keep: in_keep_i, data: in_data_i};
    if (sending_q) begin
      beat.last = beat_q == 3'(Beats - 1);
      beat.keep = {Lanes{1'b1}} >> (beat.last ? Beats * Lanes - FrameBytes : 0);
      beat.data = DataWidth'(compose(named_q, told_q) >> (DataWidth * (Beats == 1 ? 0 : int'(beat_q))));
    end
  end

  skid_buffer #(.item_t(beat_t)) u_out (
    .clk_i, .rst_ni, .in_valid_i(sending_q || (in_valid_i && in_ready_o)), .in_ready_o(room), .in_item_i(beat),
    .out_valid_o, .out_ready_i, .out_item_o(out)
  );

  assign {out_is_side_o, out_last_o, out_keep_o, out_data_o} = out;

  always_ff @(posedge clk_i) begin
    if (in_valid_i && in_ready_o) in_frame_q <= !in_last_i;
    if (!elapsed_bits_q[24]) elapsed_bits_q <= elapsed_bits_q + 25'(settings_i.link_bits);

    // Every frame renews all the pauses, so they share one clock. One priority is looked at in each cycle.
    if (told_q != '0) begin
      watched_q <= watched_q + 3'd1;
      if (told_q[watched_q] && elapsed_bits_q[24:8] >= (settings_i.pause_refresh[watched_q] == '0 ?
          17'(settings_i.pause_quanta) : {1'b0, settings_i.pause_refresh[watched_q], 1'b0})) renews_q <= 1'b1;
    end

    if (sending_q) begin
      if (room) beat_q <= beat_q + 3'd1;
      sending_q <= !sent_o;
    end else if (due && !in_frame_q) begin
      sending_q      <= 1'b1;
      beat_q         <= '0;
      named_q        <= pausing_i | told_q;
      told_q         <= pausing_i;
      elapsed_bits_q <= '0;
      renews_q       <= 1'b0;
    end
    if (!rst_ni) {told_q, watched_q, in_frame_q, sending_q, renews_q} <= '0;
  end
endmodule
