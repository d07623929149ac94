// A store-and-forward queue of frames: one is offered only when all of it is here, so it leaves with no gap.
// A frame is dropped whole if it is not wanted, is over the limit, or has a beat that finds no room.
// Latency: 2 cycles from a frame's last beat. Throughput: 1 beat per cycle.
// overflow_o and oversize_o depend combinationally on the input beat.
module frame_fifo #(
  parameter int DataWidth = 512
) (
  input  logic                   clk_i,
  input  logic                   rst_ni,
  output logic                   room_o,       // for a beat; a writer that waits for it never overflows
  input  logic                   in_valid_i,
  input  logic [DataWidth-1:0]   in_data_i,
  input  logic [DataWidth/8-1:0] in_keep_i,
  input  logic                   in_last_i,
  input  logic                   in_wanted_i,  // with the last beat
  output logic                   overflow_o,   // why a wanted frame is dropped, with its last beat
  output logic                   oversize_o,

  output logic                   out_valid_o,
  input  logic                   out_ready_i,
  output logic [DataWidth-1:0]   out_data_o,
  output logic [DataWidth/8-1:0] out_keep_o,
  output logic                   out_last_o
);
  localparam int Lanes = DataWidth / 8;
  localparam int Depth = 16384 / Lanes;
  localparam int Bits  = $clog2(Depth);
  // A whole number of beats at every width, and less than Depth, so that no frame waits for room for ever.
  localparam int MostBeats = 9216 / Lanes;

  typedef logic [Bits:0] words_t;

  typedef struct packed {
    logic                 last;
    logic [Lanes-1:0]     keep;
    logic [DataWidth-1:0] data;
  } beat_t;

  beat_t out;
  // Where the frame being written starts, its beats so far, and the next word to read.
  words_t start_q, beats_q, read_q;
  logic overflowed_q, fits, too_long, ends, load;

  assign room_o     = words_t'(start_q + beats_q - read_q) < words_t'(Depth);
  assign fits       = room_o && !overflowed_q;
  assign too_long   = beats_q == words_t'(MostBeats);
  assign ends       = in_valid_i && in_last_i && in_wanted_i;
  assign oversize_o = ends && too_long;
  assign overflow_o = ends && !too_long && !fits;
  assign load       = read_q != start_q && (!out_valid_o || out_ready_i);

  ram #(.word_t(beat_t), .Depth(Depth), .InLuts(Depth < 512)) u_beats (
    .clk_i, .write_i(in_valid_i && fits), .write_address_i(Bits'(start_q + beats_q)),
    .write_word_i({in_last_i, in_keep_i, in_data_i}), .read_i(load), .read_address_i(Bits'(read_q)), .read_word_o(out)
  );

  assign {out_last_o, out_keep_o, out_data_o} = out;

  always_ff @(posedge clk_i) begin
    if (in_valid_i) begin
      overflowed_q <= !in_last_i && !fits;
      beats_q      <= in_last_i ? '0 : beats_q + words_t'(!too_long);
      if (ends && fits && !too_long) start_q <= start_q + beats_q + words_t'(1);
    end
    if (load) read_q <= read_q + words_t'(1);
    out_valid_o <= load || (out_valid_o && !out_ready_i);
    if (!rst_ni) {start_q, beats_q, read_q, overflowed_q, out_valid_o} <= '0;
  end
endmodule
