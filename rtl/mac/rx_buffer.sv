// Holds received frames until placement has finished with them. Each is written as it arrives and kept
// only if the parser accepts it. Frames may finish out of order; their space returns in order.
// Latency: 2 cycles from a frame's last beat. Throughput: 1 beat and 1 frame per cycle. It cannot stall.
module rx_buffer
  import layout_pkg::*, nic_pkg::*, wire_pkg::*;
#(
  parameter int DataWidth = 512,
  parameter int Bytes     = 131072
) (
  input  logic                 clk_i,
  input  logic                 rst_ni,
  input  settings_t            settings_i,
  input  logic                 tick_ends_i,
  input  logic                 valid_i,
  input  logic [DataWidth-1:0] data_i,
  input  logic                 last_i,
  input  logic                 accept_i,  // with the last beat
  input  parsed_frame_t        frame_i,
  output logic                 stored_o,
  output logic                 released_o,
  output logic [7:0]           pausing_o,
  output logic                 storm_o,

  output logic                 packet_valid_o,
  input  logic                 packet_ready_i,
  input  logic                 packet_stays_i,  // for another copy
  output packet_t              packet_o,
  input  logic                 read_i,
  input  rx_byte_t             read_byte_i,
  input  logic                 wanted_i,
  output logic [DataWidth-1:0] read_data_o,
  input  logic                 finish_i,
  input  frame_id_t            finish_id_i
);
  localparam int LaneBits = $clog2(DataWidth / 8);
  localparam int WordBits = $clog2(Bytes) - LaneBits;
  // Every frame takes at least this much, which bounds their number too.
  localparam int SmallestBytes = 128;
  localparam int Started       = 2 ** $bits(frame_id_t);

  typedef logic [WordBits:0] words_t;

  typedef struct packed {
    logic [2:0] prio;
    words_t     words;
  } space_t;

  typedef struct packed {
    parsed_frame_t frame;
    space_t        space;
  } waiting_t;

  // Fields that no frame has together are stored in each other's place.
  function automatic parsed_frame_t folded(parsed_frame_t frame);
    parsed_frame_t kept = frame;
    if (frame.multicast) kept.va = frame.compare;
    if (!has_atomic_eth(frame.opcode)) kept.compare = {frame.dma_length | {frame.syndrome, frame.msn}, frame.immediate};
    {kept.dma_length, kept.syndrome, kept.msn, kept.immediate, kept.pcp} = '0;
    return kept;
  endfunction

  // A field that the frame does not have is anything, but for an atomic's length.
  function automatic parsed_frame_t unfolded(parsed_frame_t kept);
    parsed_frame_t frame = kept;
    {frame.syndrome, frame.msn, frame.immediate} = kept.compare;
    frame.dma_length = has_atomic_eth(kept.opcode) ? '0 : kept.compare[63:32];
    return frame;
  endfunction

  waiting_t head;
  space_t oldest;
  words_t start_q, beats_q, free_q, size;
  frame_id_t next_id;
  logic [WordBits-1:0] next_start_q;
  logic [$clog2(Started):0] started;
  logic [$clog2(Bytes/SmallestBytes):0] unused_frames;
  logic [2:0] prio;
  logic overflowed_q, fits, admitted, head_valid, oldest_valid, has_id, oldest_finished, leaves, retires;

  assign fits     = !overflowed_q && beats_q < free_q;
  assign size     = beats_q < words_t'(SmallestBytes >> LaneBits) ? words_t'(SmallestBytes >> LaneBits) :
                    beats_q + words_t'(1);
  assign stored_o = admitted && fits && size <= free_q;

  buffer_shares #(.Bytes(Bytes)) u_shares (
    .clk_i, .rst_ni, .settings_i, .tick_ends_i, .offered_i(accept_i), .frame_i, .frame_bytes_i(21'(size) << LaneBits),
    .prio_o(prio), .admits_o(admitted), .stored_i(stored_o), .released_i(released_o), .released_prio_i(oldest.prio),
    .released_bytes_i(21'(oldest.words) << LaneBits), .pausing_o, .storm_o
  );

  window_ram #(.DataWidth(DataWidth), .Bytes(Bytes)) u_frames (
    .clk_i, .write_i(valid_i && fits), .write_word_i(WordBits'(start_q + beats_q)), .write_data_i(data_i),
    .read_i, .read_byte_i(read_byte_i[$clog2(Bytes)-1:0]), .wanted_i, .read_data_o
  );

  fifo #(.item_t(waiting_t), .Depth(Bytes / SmallestBytes), .Deep(1'b1)) u_waiting (
    .clk_i, .rst_ni, .push_i(stored_o), .item_i({folded(frame_i), prio, size}), .count_o(unused_frames),
    .valid_o(head_valid), .pop_i(leaves), .item_o(head)
  );

  assign leaves         = packet_ready_i && !packet_stays_i;
  assign packet_valid_o = head_valid && has_id && !started[$clog2(Started)];
  assign packet_o       = '{frame: unfolded(head.frame), id: next_id, start: rx_byte_t'(next_start_q) << LaneBits};

  // Each copy has its own ID, and the last has the space.
  fifo #(.item_t(space_t), .Depth(Started)) u_started (
    .clk_i, .rst_ni, .push_i(packet_ready_i), .item_i({head.space.prio, leaves ? head.space.words : '0}),
    .count_o(started), .valid_o(oldest_valid), .pop_i(retires), .item_o(oldest)
  );

  finished_frames u_finished (
    .clk_i, .rst_ni, .ready_o(has_id), .start_i(packet_ready_i), .start_id_o(next_id), .finish_i, .finish_id_i,
    .oldest_finished_o(oldest_finished), .release_i(retires)
  );

  assign retires    = oldest_valid && oldest_finished;
  assign released_o = retires && oldest.words != '0;

  always_ff @(posedge clk_i) begin
    if (valid_i) begin
      overflowed_q <= !last_i && !fits;
      beats_q      <= last_i ? '0 : beats_q + words_t'(fits);
    end
    if (stored_o) start_q <= start_q + size;
    if (leaves) next_start_q <= next_start_q + WordBits'(head.space.words);
    free_q <= free_q - (stored_o ? size : '0) + (released_o ? oldest.words : '0);
    if (!rst_ni) begin
      {overflowed_q, beats_q, start_q, next_start_q} <= '0;
      free_q <= words_t'(2 ** WordBits);
    end
  end
endmodule
