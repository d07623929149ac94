// A store-and-forward queue of frames between two clocks: one is offered only when all of it is here, so it leaves with
// no gap. A frame with a beat that finds no room is dropped whole. Both resets must overlap, and each last 4 cycles
// of the slower clock. Latency: 5 cycles from a frame's last beat. Throughput: 1 beat per cycle.
module async_frame_fifo #(
  parameter int DataWidth = 512
) (
  input  logic                   in_clk_i,
  input  logic                   in_rst_ni,
  output logic                   in_room_o,  // for a writer that can wait: it holds few frames, and none is dropped
  input  logic                   in_valid_i,
  input  logic [DataWidth-1:0]   in_data_i,
  input  logic [DataWidth/8-1:0] in_keep_i,
  input  logic                   in_last_i,
  input  logic                   in_user_i,

  input  logic                   out_clk_i,
  input  logic                   out_rst_ni,
  output logic                   out_valid_o,
  input  logic                   out_ready_i,
  output logic [DataWidth-1:0]   out_data_o,
  output logic [DataWidth/8-1:0] out_keep_o,
  output logic                   out_last_o,
  output logic                   out_user_o
);
  localparam int Lanes = DataWidth / 8;
  localparam int Depth = 16384 / Lanes;
  localparam int Bits  = $clog2(Depth);
  // One frame of the largest MTU, so that the next can be written while it is read. A jumbo frame still fits behind.
  localparam int BacklogBeats = 4352 / Lanes;

  typedef logic [Bits:0] count_t;

  logic [DataWidth+Lanes+1:0] beats[Depth];
  // Where the frame being written starts, its next beat, and the frames written. Only counts of one cross.
  count_t start_q, write_q, written_q, read_seen, held;
  count_t read_q, begun_q, written_seen;
  logic overflowed_q, fits, is_in_frame_q, continues, load;

  gray_crossing #(.Bits(Bits + 1)) u_frames (
    .from_clk_i(in_clk_i), .count_i(written_q), .to_clk_i(out_clk_i), .count_o(written_seen)
  );
  gray_crossing #(.Bits(Bits + 1)) u_beats (
    .from_clk_i(out_clk_i), .count_i(read_q), .to_clk_i(in_clk_i), .count_o(read_seen)
  );

  assign held      = write_q - read_seen;
  assign fits      = !held[Bits] && !overflowed_q;
  assign in_room_o = in_rst_ni && (write_q != start_q || held <= count_t'(BacklogBeats));

  always_ff @(posedge in_clk_i) begin
    if (in_valid_i) begin
      if (fits) beats[write_q[Bits-1:0]] <= {in_user_i, in_last_i, in_keep_i, in_data_i};
      overflowed_q <= !in_last_i && !fits;
      write_q      <= fits ? write_q + 1'b1 : start_q;
      if (in_last_i && fits) {start_q, written_q} <= {write_q + 1'b1, written_q + 1'b1};
    end
    if (!in_rst_ni) {start_q, write_q, written_q, overflowed_q} <= '0;
  end

  assign continues = is_in_frame_q && !out_last_o;
  assign load      = (continues || begun_q != written_seen) && (!out_valid_o || out_ready_i);

  always_ff @(posedge out_clk_i) begin
    if (load) begin
      {out_user_o, out_last_o, out_keep_o, out_data_o} <= beats[read_q[Bits-1:0]];
      {read_q, begun_q, is_in_frame_q} <= {read_q + 1'b1, begun_q + count_t'(!continues), 1'b1};
    end
    out_valid_o <= load || (out_valid_o && !out_ready_i);
    if (!out_rst_ni) {read_q, begun_q, is_in_frame_q, out_valid_o} <= '0;
  end
endmodule
