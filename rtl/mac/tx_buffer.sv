// Joins the pieces of each packet's payload as they come from the host, each byte in the lane that it has
// in its frame. A packet starts in a word of its own. Even and odd words lie in separate banks, so that a
// beat can fill the end of one and the start of the next. The caller sees to it that there is room.
// Latency: 1 cycle from a packet's last beat to whole_o, 1 more until it can be read, and 1 for a read.
// Throughput: 1 beat per cycle each way.
module tx_buffer #(
  parameter int DataWidth = 512,
  parameter int Bytes     = 32768,
  parameter int Packets   = 128,
  parameter int LaneBits  = $clog2(DataWidth / 8),
  parameter int WordBits  = $clog2(Bytes) - LaneBits
) (
  input  logic                 clk_i,
  input  logic                 rst_ni,

  // Each piece, as its read is issued.
  output logic                 room_o,
  input  logic                 push_i,
  input  logic [LaneBits-1:0]  first_lane_i,
  input  logic [LaneBits-1:0]  last_lane_i,
  input  logic                 starts_packet_i,
  input  logic [LaneBits-1:0]  frame_lane_i,  // if it does
  input  logic                 ends_packet_i,

  input  logic                 beat_i,
  input  logic [DataWidth-1:0] data_i,
  input  logic                 last_i,
  input  logic                 failed_i,

  // The oldest packet that has come whole.
  output logic                 whole_o,
  output logic                 failed_o,
  input  logic                 pop_i,

  input  logic                 read_i,
  input  logic [WordBits-1:0]  read_word_i,
  output logic [DataWidth-1:0] read_data_o
);
  localparam int Pieces = 2 * Packets;

  typedef logic [LaneBits-1:0] lane_t;

  typedef struct packed {
    lane_t first_lane;
    lane_t last_lane;
    logic  starts_packet;
    lane_t frame_lane;
    logic  ends_packet;
  } expected_t;

  expected_t piece;
  lane_t from, to, next_lane_q;
  logic [LaneBits:0] reach;  // the lane of the beat's last byte, counted on into the next word
  logic [WordBits-1:0] word_q;
  logic [DataWidth/8-1:0][7:0] turned;
  logic [DataWidth-1:0] banks[2];
  logic [$clog2(Pieces):0] pieces;
  logic [$clog2(Packets):0] unused_packets;
  logic unused_valid, in_piece_q, failed_q, ends, fills, odd_q;

  fifo #(.item_t(expected_t), .Depth(Pieces)) u_pieces (
    .clk_i, .rst_ni, .push_i, .item_i({first_lane_i, last_lane_i, starts_packet_i, frame_lane_i, ends_packet_i}),
    .count_o(pieces), .valid_o(unused_valid), .pop_i(beat_i && last_i), .item_o(piece)
  );

  assign room_o = !pieces[$clog2(Pieces)];
  assign from   = in_piece_q ? '0 : piece.first_lane;
  assign to     = piece.starts_packet && !in_piece_q ? piece.frame_lane : next_lane_q;
  assign reach  = {1'b0, to} + {1'b0, (last_i ? piece.last_lane : '1) - from};
  assign fills  = reach[LaneBits] || reach[LaneBits-1:0] == '1;
  assign ends   = beat_i && last_i && piece.ends_packet;

  rotator #(.DataWidth(DataWidth)) u_rotator (.enable_i(beat_i), .lanes_i(from - to), .data_i, .data_o(turned));

  for (genvar bank = 0; bank < 2; bank++) begin : g_bank
    logic [DataWidth/8-1:0][7:0] gathered_q;
    logic [DataWidth/8-1:0] lanes;
    logic [WordBits-2:0] row_q;
    logic is_first, takes, writes_q;

    // A word is gathered lane by lane, which takes no multiplexer, and is written after each beat.
    assign is_first = word_q[0] == 1'(bank);
    assign takes    = beat_i && (is_first || reach[LaneBits]);
    assign lanes    = {(DataWidth / 8) {1'b1}} << (is_first ? to : '0);

    always_ff @(posedge clk_i) begin
      writes_q <= takes;
      if (takes) begin
        row_q <= word_q[WordBits-1:1] + (WordBits - 1)'(bank == 0 && word_q[0]);
        for (int i = 0; i < DataWidth / 8; i++) if (lanes[i]) gathered_q[i] <= turned[i];
      end
    end

    ram #(.word_t(logic [DataWidth-1:0]), .Depth(2 ** (WordBits - 1))) u_bank (
      .clk_i, .write_i(writes_q), .write_address_i(row_q), .write_word_i(gathered_q),
      .read_i, .read_address_i(read_word_i[WordBits-1:1]), .read_word_o(banks[bank])
    );
  end

  assign read_data_o = banks[odd_q];

  fifo #(.item_t(logic), .Depth(Packets)) u_whole (
    .clk_i, .rst_ni, .push_i(ends), .item_i(failed_q || failed_i), .count_o(unused_packets), .valid_o(whole_o), .pop_i,
    .item_o(failed_o)
  );

  always_ff @(posedge clk_i) begin
    if (read_i) odd_q <= read_word_i[0];
    if (beat_i) begin
      next_lane_q <= reach[LaneBits-1:0] + lane_t'(1);
      word_q      <= word_q + (ends ? WordBits'(reach[LaneBits]) + WordBits'(1) : WordBits'(fills));
      in_piece_q  <= !last_i;
      failed_q    <= (failed_q || failed_i) && !ends;
    end
    if (!rst_ni) {word_q, in_piece_q, failed_q} <= '0;
  end
endmodule
