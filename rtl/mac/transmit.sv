// The path from committed segments to finished frames. It fetches the payload of many packets at once,
// and lets each through the pause gate only when all of it is in the buffer, since a MAC cannot wait.
// Throughput: 1 packet and 1 beat per cycle.
module transmit
  import layout_pkg::*, nic_pkg::*, wire_pkg::*;
#(
  parameter int DataWidth   = 512,
  parameter int BufferBytes = 32768
) (
  input  logic                   clk_i,
  input  logic                   rst_ni,
  input  settings_t              settings_i,
  input  gids_t                  gids_i,
  input  logic                   forget_i,
  input  logic                   push_i,
  input  segment_t               segment_i,
  input  logic [7:0]             paused_i,
  output logic [7:0]             room_o,
  output logic [7:0]             open_o,
  output logic [20:0]            bytes_o[8],
  output logic [7:0]             segments_queued_o[8],
  output logic [7:0]             segments_passed_o[8],

  output logic                   valid_o,
  input  logic                   ready_i,
  output logic [DataWidth-1:0]   data_o,
  output logic [DataWidth/8-1:0] keep_o,
  output logic                   last_o,

  output logic                   fetch_o,
  output fetch_trace_t           fetch_trace_o,
  output logic                   passed_o,
  output logic                   held_o,
  output logic                   icrc_valid_o,
  output logic [31:0]            icrc_o,

  // Pages, then payload.
  output logic [1:0]             read_valid_o,
  input  logic [1:0]             read_ready_i,
  output burst_t                 page_burst_o,
  output burst_t                 payload_burst_o,
  input  logic [1:0]             read_beat_i,
  input  logic [DataWidth-1:0]   read_data_i,
  input  logic                   read_last_i
);
  localparam int AddressBits = $clog2(BufferBytes);
  localparam int LaneBits    = $clog2(DataWidth / 8);
  localparam int WordBits    = AddressBits - LaneBits;
  localparam int InFlight    = 128;

  typedef logic [WordBits:0] words_t;

  typedef struct packed {
    headers_t            headers;
    logic [LaneBits-1:0] lane;
    words_t              words;
    logic                epoch;
    logic                ends_segment;
  } fetching_t;

  fetching_t head;
  headers_t headers;
  position_t position;
  // Buffer words set aside, filled, taken by the gate, and free again.
  words_t reserved_q, arrived_q, gated_q, freed_q;
  words_t words;
  logic [12:0] reach;
  logic [$clog2(InFlight):0] in_flight;
  logic cut_valid, epoch, ends_segment, has_payload, room, walk_starts, walk_ready, fetched;
  logic head_valid, complete, builder_ready, gate, passes;

  tx_queues u_queues (
    .clk_i, .rst_ni, .push_i, .segment_i, .paused_i, .room_o, .open_o, .bytes_o,
    .queued_o(segments_queued_o), .passed_o(segments_passed_o),
    .valid_o(cut_valid), .ready_i(fetched), .headers_o(headers), .position_o(position), .epoch_o(epoch),
    .ends_segment_o(ends_segment), .trace_o(fetch_trace_o),
    .gate_i(gate), .gate_prio_i(head.headers.route.traffic_class[7:5]), .gate_epoch_i(head.epoch),
    .gate_ends_segment_i(head.ends_segment), .gate_bytes_i(head.headers.bytes), .gate_passes_o(passes)
  );

  // Pieces meet at word boundaries, so a packet's beats lie in the buffer just as they did in memory.
  assign has_payload = headers.bytes != '0;
  assign reach       = 13'(position[LaneBits-1:0]) + headers.bytes + 13'(DataWidth / 8 - 1);
  assign words       = has_payload ? words_t'(13'(reach >> LaneBits)) : '0;
  assign room        = !in_flight[$clog2(InFlight)] && words_t'(reserved_q - freed_q + words) <=
                       words_t'(2 ** WordBits);
  assign fetched     = cut_valid && room && (walk_ready || !has_payload);
  assign fetch_o     = has_payload ? walk_starts : fetched;

  piece_t unused_piece;
  logic unused_passenger;
  logic [1:0] unused_pieces;

  page_walk #(.DataWidth(DataWidth)) u_pages (
    .clk_i, .rst_ni, .table_i(settings_i.page_table), .forget_i,
    .in_valid_i(cut_valid && room && has_payload), .in_ready_o(walk_ready), .in_position_i(position),
    .in_bytes_i(headers.bytes), .in_passenger_i('0), .in_pieces_o(unused_pieces), .in_starts_o(walk_starts),
    .out_valid_o(read_valid_o[1]), .out_ready_i(read_ready_i[1]), .out_burst_o(payload_burst_o),
    .out_piece_o(unused_piece), .out_passenger_o(unused_passenger),
    .read_valid_o(read_valid_o[0]), .read_ready_i(read_ready_i[0]), .read_burst_o(page_burst_o),
    .read_beat_i(read_beat_i[0]), .read_data_i, .read_last_i
  );

  fifo #(.item_t(fetching_t), .Depth(InFlight)) u_fetching (
    .clk_i, .rst_ni, .push_i(fetched), .item_i({headers, position[LaneBits-1:0], words, epoch, ends_segment}),
    .count_o(in_flight), .valid_o(head_valid), .pop_i(gate), .item_o(head)
  );

  assign complete = head_valid && words_t'(arrived_q - gated_q) >= head.words;
  assign gate     = complete && builder_ready;
  assign passed_o = gate && passes;
  assign held_o   = gate && !passes;

  logic [DataWidth-1:0] buffer_data, built_data;
  logic [DataWidth/8-1:0] built_keep;
  logic [AddressBits-1:0] buffer_byte;
  logic [12:0] icrc_offset;
  encapsulation_e encapsulation;
  logic has_vlan, buffer_read, built_valid, built_ready, built_last;

  window_ram #(.DataWidth(DataWidth), .Bytes(BufferBytes)) u_buffer (
    .clk_i, .write_i(read_beat_i[1]), .write_word_i(WordBits'(arrived_q)), .write_data_i(read_data_i),
    .read_i(buffer_read), .read_byte_i(buffer_byte), .read_data_o(buffer_data)
  );

  frame_builder #(.DataWidth(DataWidth), .AddressBits(AddressBits)) u_builder (
    .clk_i, .rst_ni, .mac_i(settings_i.mac), .gids_i, .valid_i(complete && passes), .ready_o(builder_ready),
    .headers_i(head.headers), .payload_i({WordBits'(gated_q), head.lane}),
    .buffer_read_o(buffer_read), .buffer_byte_o(buffer_byte), .buffer_data_i(buffer_data),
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
    if (read_beat_i[1]) arrived_q <= arrived_q + words_t'(1);
    if (gate) gated_q <= gated_q + head.words;
    if (builder_ready) freed_q <= gated_q;
    if (!rst_ni) {reserved_q, arrived_q, gated_q, freed_q} <= '0;
  end
endmodule
