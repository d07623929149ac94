// Pads the side stream's frames, holds each until it is whole, and lets them take turns with RoCE frames.
// Latency: none for RoCE, whose stream passes combinationally; 2 cycles from a side frame's last beat.
// Throughput: 1 beat per cycle. side_ready_o depends on no input.
module side_sender #(
  parameter int DataWidth = 512
) (
  input  logic                   clk_i,
  input  logic                   rst_ni,
  input  logic                   paused_i,  // no side frame may start
  input  logic                   side_valid_i,
  output logic                   side_ready_o,
  input  logic [DataWidth-1:0]   side_data_i,
  input  logic [DataWidth/8-1:0] side_keep_i,
  input  logic                   side_last_i,
  output logic                   oversize_o,

  input  logic                   roce_valid_i,
  output logic                   roce_ready_o,
  input  logic [DataWidth-1:0]   roce_data_i,
  input  logic [DataWidth/8-1:0] roce_keep_i,
  input  logic                   roce_last_i,

  output logic                   out_valid_o,
  input  logic                   out_ready_i,
  output logic [DataWidth-1:0]   out_data_o,
  output logic [DataWidth/8-1:0] out_keep_o,
  output logic                   out_last_o,
  output logic                   out_is_side_o
);
  localparam int Lanes      = DataWidth / 8;
  localparam int LeastBytes = 60;
  localparam int LeastBeats = (LeastBytes + Lanes - 1) / Lanes;

  logic [DataWidth-1:0] held_data;
  logic [Lanes-1:0] held_keep;
  logic [3:0] given_q, sent_q;  // beats of the frame at each end, up to LeastBeats
  logic padding_q, room, write, ended, is_short, held_valid, held_last, unused_overflow;

  assign side_ready_o = room && !padding_q;
  assign write        = room && (side_valid_i || padding_q);
  assign ended        = side_last_i || padding_q;
  assign is_short     = given_q + 4'd1 < 4'(LeastBeats);

  // A short frame gets its beats on the way in, and their bytes on the way out.
  frame_fifo #(.DataWidth(DataWidth)) u_frames (
    .clk_i, .rst_ni, .room_o(room), .in_valid_i(write), .in_data_i(side_data_i),
    .in_keep_i(LeastBeats > 1 && padding_q ? '0 : side_keep_i), .in_last_i(ended && !is_short), .in_wanted_i(1'b1),
    .overflow_o(unused_overflow), .oversize_o, .out_valid_o(held_valid), .out_ready_i(out_ready_i && out_is_side_o),
    .out_data_o(held_data), .out_keep_o(held_keep), .out_last_o(held_last)
  );

  logic in_frame_q, was_side_q;

  assign out_is_side_o = in_frame_q ? was_side_q : held_valid && !paused_i && !(roce_valid_i && was_side_q);
  assign roce_ready_o  = out_ready_i && !out_is_side_o;
  assign out_valid_o   = out_is_side_o ? held_valid : roce_valid_i;

  always_comb begin
    {out_data_o, out_keep_o, out_last_o} = {roce_data_i, roce_keep_i, roce_last_i};
    if (out_is_side_o) begin
      {out_data_o, out_keep_o, out_last_o} = {held_data, held_keep, held_last};
      for (int i = 0; i < Lanes && i < LeastBytes; i++) if (!held_keep[i]) out_data_o[8*i+:8] = '0;
      if (sent_q != 4'(LeastBeats)) begin
        out_keep_o |= {Lanes{1'b1}} >> (sent_q + 4'd1 < 4'(LeastBeats) ? 0 : LeastBeats * Lanes - LeastBytes);
      end
    end
  end

  always_ff @(posedge clk_i) begin
    if (write) begin
      padding_q <= ended && is_short;
      given_q   <= ended && !is_short ? '0 : given_q + 4'(given_q != 4'(LeastBeats));
    end
    if (out_valid_o && out_ready_i) begin
      {in_frame_q, was_side_q} <= {!out_last_o, out_is_side_o};
      sent_q <= out_last_o ? '0 : sent_q + 4'(sent_q != 4'(LeastBeats));
    end
    if (!rst_ni) {padding_q, given_q, sent_q, in_frame_q, was_side_q} <= '0;
  end
endmodule
