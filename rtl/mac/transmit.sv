// The path from committed segments to finished frames. It fetches the payload of many packets at once,
// and lets each through the pause gate only when all of it is in the buffer, since a MAC cannot wait.
// One whose payload could not be read is dropped, once its QP has heard of that.
// Throughput: 1 packet and 1 beat per cycle.
module transmit
  import layout_pkg::*, nic_pkg::*, wire_pkg::*, header_pkg::*;
#(
  parameter int DataWidth   = 512,
  parameter int BufferBytes = 32768
) (
  input  logic                   clk_i,
  input  logic                   rst_ni,
  input  settings_t              settings_i,
  input  gids_t                  gids_i,
  output logic [2:0]             gid_index_o,
  input  gid_t                   gid_i,
  input  logic                   forget_i,
  input  logic                   push_i,
  input  segment_t               segment_i,
  input  logic [7:0]             paused_i,
  output logic [7:0]             room_o,
  output logic [7:0]             open_o,
  output logic [20:0]            bytes_o[8],
  output logic [7:0]             segments_queued_o[8],
  output logic [7:0]             segments_passed_o[8],

  output logic                   list_read_o,
  output list_t                  list_o,
  output logic [3:0]             list_number_o,
  input  extent_t                extent_i,
  output list_use_t              list_free_o,
  output logic                   op_valid_o,
  input  logic                   op_ready_i,
  output op_t                    op_o,
  input  logic                   op_committed_i,

  output logic                   valid_o,
  input  logic                   ready_i,
  output logic [DataWidth-1:0]   data_o,
  output logic [DataWidth/8-1:0] keep_o,
  output logic                   last_o,

  output logic                   chosen_o,
  output logic                   fetch_o,
  output fetch_trace_t           fetch_trace_o,
  output logic                   passed_o,
  output logic                   held_o,
  output logic                   sent_o,  // it passed, and is not dropped
  output headers_t               sent_headers_o,
  output logic                   icrc_valid_o,
  output logic [31:0]            icrc_o,

  // Pages, then payload.
  output logic [1:0]             read_valid_o,
  input  logic [1:0]             read_ready_i,
  output burst_t                 page_burst_o,
  output burst_t                 payload_burst_o,
  input  logic [1:0]             read_beat_i,
  input  logic [DataWidth-1:0]   read_data_i,
  input  logic                   read_last_i,
  input  logic                   read_failed_i
);
  localparam int LaneBits = $clog2(DataWidth / 8);
  localparam int WordBits = $clog2(BufferBytes) - LaneBits;
  localparam int MostWords = (4096 >> LaneBits) + 1;  // of a packet
  localparam int InFlight = queue_depth(DataWidth, 128);

  typedef logic [WordBits:0] words_t;
  typedef logic [LaneBits-1:0] lane_t;

  typedef struct packed {
    headers_t headers;
    slot_t    slot;
    logic     has_list;
    list_t    list_id;
    words_t   words;
    logic     epoch;
    logic     ends_segment;
  } fetching_t;

  typedef struct packed {
    logic         is_inline;
    logic [47:12] inline_page;
    logic         first;
    logic         last;
    lane_t        frame_lane;
  } run_t;

  fetching_t cut, oldest, head;
  headers_t headers;
  slot_t slot;
  lane_t frame_lane;
  source_t source;
  run_t run, asked;
  piece_t piece;
  burst_t burst;
  position_t position;
  // Buffer words set aside, taken by the gate, and free again.
  words_t reserved_q, gated_q, freed_q;
  words_t words;
  logic [12:0] run_bytes;
  logic [$clog2(InFlight):0] in_flight;
  logic [1:0] unused_pieces;
  logic epoch, ends_segment, run_first, run_last;
  logic cut_valid, has_payload, room, gathered, run_valid, run_room, walk_ready, fetched, piece_valid, piece_room;
  logic oldest_valid, head_room;
  logic head_valid, whole, failed, complete, unreadable, builder_ready, gate, passes, reported_q, heard_q;

  tx_queues u_queues (
    .clk_i, .rst_ni, .weights_i(settings_i.weight), .chosen_o, .push_i, .segment_i, .paused_i, .room_o, .open_o,
    .bytes_o, .queued_o(segments_queued_o), .passed_o(segments_passed_o),
    .valid_o(cut_valid), .ready_i(fetched), .headers_o(headers), .slot_o(slot), .source_o(source),
    .epoch_o(epoch), .ends_segment_o(ends_segment), .trace_o(fetch_trace_o),
    .gate_i(gate), .gate_prio_i(head.headers.route.prio), .gate_epoch_i(head.epoch),
    .gate_ends_segment_i(head.ends_segment), .gate_bytes_i(head.headers.bytes), .gate_passes_o(passes)
  );

  assign has_payload    = headers.bytes != '0;
  assign frame_lane     = lane_t'(header_bytes(gids_i[headers.route.gid_index], headers.opcode));
  assign words          = has_payload ? words_t'(13'(13'(frame_lane) + headers.bytes - 13'd1) >> LaneBits) + 1'b1 : '0;
  assign room           = int'(in_flight) < InFlight - 1 &&
                          words_t'(reserved_q - freed_q) <= words_t'(2 ** WordBits - MostWords);
  assign fetched        = cut_valid && room && (gathered || !has_payload);
  assign fetch_o        = has_payload ? run_valid && run_room && run_first : fetched;

  assign list_o = source.id;
  assign cut    = '{headers: headers, slot: slot, has_list: source.kind == SOURCE_LIST, list_id: source.id,
                    words: words, epoch: epoch, ends_segment: ends_segment};
  assign run    = '{is_inline: source.kind == SOURCE_INLINE, inline_page: source.at[47:12], first: run_first,
                    last: run_last, frame_lane: frame_lane};

  gather_walk u_gather (
    .clk_i, .rst_ni, .valid_i(cut_valid && room && has_payload), .ready_o(gathered), .source_i(source),
    .bytes_i(headers.bytes), .ends_segment_i(ends_segment), .valid_o(run_valid), .ready_i(run_room),
    .position_o(position), .bytes_o(run_bytes), .first_o(run_first), .last_o(run_last),
    .list_read_o, .list_number_o, .extent_i
  );

  run_t walked;
  position_t walked_position;
  logic [12:0] walked_bytes;
  logic walk_valid, unused_starts;

  skid_buffer #(.item_t(logic [$bits(run_t)+$bits(position_t)+12:0])) u_runs (
    .clk_i, .rst_ni, .in_valid_i(run_valid), .in_ready_o(run_room), .in_item_i({run, position, run_bytes}),
    .out_valid_o(walk_valid), .out_ready_i(walk_ready), .out_item_o({walked, walked_position, walked_bytes})
  );

  page_walk #(.DataWidth(DataWidth), .passenger_t(run_t)) u_pages (
    .clk_i, .rst_ni, .table_i(settings_i.page_table), .forget_i,
    .in_valid_i(walk_valid), .in_ready_o(walk_ready), .in_skip_i(walked.is_inline), .in_position_i(walked_position),
    .in_bytes_i(walked_bytes), .in_passenger_i(walked), .in_pieces_o(unused_pieces), .in_starts_o(unused_starts),
    .out_valid_o(piece_valid), .out_ready_i(read_ready_i[1]), .out_burst_o(burst), .out_piece_o(piece),
    .out_passenger_o(asked), .read_valid_o(read_valid_o[0]), .read_ready_i(read_ready_i[0]),
    .read_burst_o(page_burst_o), .read_beat_i(read_beat_i[0]), .read_data_i
  );

  assign read_valid_o[1] = piece_valid && piece_room;

  always_comb begin
    payload_burst_o = burst;
    if (asked.is_inline) payload_burst_o.address[47:12] = asked.inline_page;
  end

  fifo #(.item_t(fetching_t), .Depth(InFlight), .Chained(InFlight > 64)) u_fetching (
    .clk_i, .rst_ni, .push_i(fetched), .item_i(cut), .count_o(in_flight), .valid_o(oldest_valid), .pop_i(head_room),
    .item_o(oldest)
  );

  stream_reg #(.item_t(fetching_t)) u_head (
    .clk_i, .rst_ni, .in_valid_i(oldest_valid), .in_ready_o(head_room), .in_item_i(oldest),
    .out_valid_o(head_valid), .out_ready_i(gate), .out_item_o(head)
  );

  // Its segment must not count as gone, and so complete, before the QP knows.
  assign complete   = head_valid && (head.words == '0 || whole);
  assign unreadable = head.words != '0 && failed;
  assign op_valid_o = complete && unreadable && passes && !reported_q;
  assign op_o       = '{kind: OP_KIND_UNREADABLE, slot: head.slot, body: body_t'(head.headers.psn),
                        detail: {7'b0, head.headers.opcode inside {[OpReadResponseFirst:OpReadResponseOnly]}}};

  assign gate           = complete && builder_ready && !op_valid_o && reported_q == heard_q;
  assign passed_o       = gate && passes;
  assign held_o         = gate && !passes;
  assign sent_o         = passed_o && !unreadable;
  assign sent_headers_o = head.headers;
  assign gid_index_o    = head.headers.route.gid_index;
  assign list_free_o    = '{valid: passed_o && head.ends_segment && head.has_list,
                            prio: head.headers.route.prio, id: head.list_id};

  logic [DataWidth-1:0] buffer_data, built_data;
  logic [DataWidth/8-1:0] built_keep;
  logic [WordBits-1:0] buffer_word;
  logic [12:0] icrc_offset;
  encapsulation_e encapsulation;
  logic has_vlan, buffer_read, built_valid, built_ready, built_last;

  tx_buffer #(.DataWidth(DataWidth), .Bytes(BufferBytes), .Packets(InFlight)) u_buffer (
    .clk_i, .rst_ni, .room_o(piece_room), .push_i(read_ready_i[1]), .first_lane_i(lane_t'(piece.in_page)),
    .last_lane_i(lane_t'(piece.in_page) + lane_t'(piece.bytes) - lane_t'(1)),
    .starts_packet_i(asked.first && piece.in_payload == '0), .frame_lane_i(asked.frame_lane),
    .ends_packet_i(asked.last && piece.last),
    .beat_i(read_beat_i[1]), .data_i(read_data_i), .last_i(read_last_i), .failed_i(read_failed_i),
    .whole_o(whole), .failed_o(failed), .pop_i(gate && head.words != '0),
    .read_i(buffer_read), .read_word_i(buffer_word), .read_data_o(buffer_data)
  );

  frame_builder #(.DataWidth(DataWidth), .WordBits(WordBits)) u_builder (
    .clk_i, .rst_ni, .mac_i(settings_i.mac), .own_i(gid_i), .valid_i(complete && passes && !unreadable),
    .ready_o(builder_ready), .headers_i(head.headers), .payload_i(WordBits'(gated_q)),
    .buffer_read_o(buffer_read), .buffer_word_o(buffer_word), .buffer_data_i(buffer_data),
    .out_valid_o(built_valid), .out_ready_i(built_ready), .out_data_o(built_data), .out_keep_o(built_keep),
    .out_last_o(built_last), .out_icrc_offset_o(icrc_offset), .out_has_vlan_o(has_vlan),
    .out_encapsulation_o(encapsulation)
  );

  icrc_insert #(.DataWidth(DataWidth)) u_icrc (
    .clk_i, .rst_ni, .in_valid_i(built_valid), .in_ready_o(built_ready), .in_data_i(built_data), .in_keep_i(built_keep),
    .in_last_i(built_last), .in_icrc_offset_i(icrc_offset), .in_has_vlan_i(has_vlan),
    .in_encapsulation_i(encapsulation), .out_valid_o(valid_o), .out_ready_i(ready_i),
    .out_data_o(data_o), .out_keep_o(keep_o), .out_last_o(last_o), .icrc_valid_o, .icrc_o
  );

  always_ff @(posedge clk_i) begin
    if (fetched) reserved_q <= reserved_q + words;
    if (gate) gated_q <= gated_q + head.words;
    if (builder_ready) freed_q <= gated_q;
    if (op_ready_i) reported_q <= 1'b1;
    if (op_committed_i) heard_q <= 1'b1;
    if (!rst_ni || gate) {reported_q, heard_q} <= '0;
    if (!rst_ni) {reserved_q, gated_q, freed_q} <= '0;
  end
endmodule
