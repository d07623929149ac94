// Carries out what the commit stage decided for each received packet: payload to its buffer, a READ to
// its QP's reply ring, then the completion and the notice. Jobs keep their order, and each of its host
// accesses overlaps those of the jobs around it. Throughput: 1 job per cycle, or as the bus allows.
module placement
  import layout_pkg::*, nic_pkg::*;
#(
  parameter int DataWidth = 512,
  parameter int Jobs      = 128
) (
  input  logic                           clk_i,
  input  logic                           rst_ni,
  input  settings_t                      settings_i,
  input  logic                           forget_i,
  output logic                           invalidated_o,  // a region, which caches must forget
  input  logic                           push_i,
  input  placement_job_t                 job_i,
  output jobs_t                          jobs_o,
  output logic                           finished_o,
  output logic                           judged_o,  // as a part starts
  output key_trace_t                     verdict_o,

  output logic                           buffer_read_o,
  output rx_byte_t                       buffer_byte_o,
  output logic                           release_o,
  output frame_id_t                      release_id_o,
  output logic                           completion_valid_o,
  input  logic                           completion_ready_i,
  output logic [9:0]                     cq_o,
  output completion_t                    completion_o,
  output logic [1:0]                     op_valid_o,
  input  logic [1:0]                     op_ready_i,
  output op_t [1:0]                      ops_o,

  // Descriptors, regions, pages, then the serial unit.
  output logic [3:0]                     read_valid_o,
  input  logic [3:0]                     read_ready_i,
  output burst_t                         ring_burst_o,
  output burst_t                         region_burst_o,
  output burst_t                         page_burst_o,
  output burst_t                         serial_read_burst_o,
  input  logic [3:0]                     read_beat_i,
  input  logic [DataWidth-1:0]           read_data_i,
  input  logic                           read_failed_i,
  output logic                           serial_reads_target_o,  // so an error would concern only its QP

  // Payload, saved READs, then the serial unit.
  output logic [2:0]                     write_valid_o,
  input  logic [2:0]                     write_ready_i,
  input  logic [2:0]                     write_done_i,
  input  logic                           write_failed_i,
  output logic                           serial_writes_target_o,
  output burst_t                         payload_burst_o,
  output logic [DataWidth/8-1:0]         payload_strobes_o,
  output burst_t                         saved_burst_o,
  output logic [DataWidth-1:0]           saved_data_o,
  output logic [DataWidth/8-1:0]         saved_strobes_o,
  output burst_t                         serial_burst_o,
  output logic [DataWidth-1:0]           serial_data_o,
  output logic [DataWidth/8-1:0]         serial_strobes_o
);
  placement_job_t job;
  part_t part;
  position_t start;
  fault_e fault;
  saved_read_t saving, saved;
  burst_t piece_burst;
  piece_t piece;
  address_t saved_address;
  rx_byte_t payload;
  action_e action;
  logic [63:0] serial_value;
  logic [5:0] bursts, bursts_q;  // of the job, with this part and without
  logic [1:0] pieces;
  logic valid, done, go, finish_room, finish_empty, stores, walks, saves, traced_q;
  logic serial, serial_starts, serial_done, serial_found, serial_failed, walk_starts, walk_ready;
  logic save_ready, piece_valid, piece_ready, piece_ends_frame, saved_written;

  placement_judge #(.DataWidth(DataWidth), .Jobs(Jobs)) u_judge (
    .clk_i, .rst_ni, .settings_i, .forget_i, .push_i, .job_i, .jobs_o,
    .valid_o(valid), .ready_i(done), .job_o(job), .part_o(part), .verdict_o, .start_o(start),
    .fault_o(fault),
    .read_valid_o(read_valid_o[1:0]), .read_ready_i(read_ready_i[1:0]), .ring_burst_o, .region_burst_o,
    .read_beat_i(read_beat_i[1:0]), .read_data_i
  );

  assign action = job.delivery.action;
  assign saves  = verdict_o.allowed && action inside {ACTION_SAVE_READ, ACTION_FETCH_ADD, ACTION_COMPARE_SWAP,
                                                      ACTION_REPLAY_ATOMIC};
  assign stores = verdict_o.allowed && part.bytes != '0;
  assign serial = verdict_o.allowed && part.last && (job.delivery.invalidates || action inside {
                      ACTION_FETCH_ADD, ACTION_COMPARE_SWAP, ACTION_REPLAY_ATOMIC, ACTION_ATOMIC_RESPONSE});
  // A frame is released behind all its pieces, if need be by an empty one.
  assign walks  = stores || (part.last && job.has_frame);
  assign bursts = bursts_q + (stores ? 6'(pieces) : '0);

  assign serial_starts = valid && serial && finish_empty;
  assign go            = valid && finish_room && (!serial || serial_done);
  assign done          = go && (!walks || walk_ready) && (!saves || save_ready);
  assign judged_o      = !traced_q && (serial_starts || walk_starts || done);

  always_ff @(posedge clk_i) begin
    if (judged_o) traced_q <= 1'b1;
    if (done) {traced_q, bursts_q} <= {1'b0, part.last ? 6'd0 : bursts};
    if (!rst_ni) {traced_q, bursts_q} <= '0;
  end

  serial_unit #(.DataWidth(DataWidth)) u_serial (
    .clk_i, .rst_ni, .settings_i, .start_i(serial_starts), .job_i(job), .position_i(start),
    .done_o(serial_done), .release_i(done), .found_o(serial_found), .failed_o(serial_failed), .value_o(serial_value),
    .forget_o(invalidated_o),
    .read_valid_o(read_valid_o[3]), .read_ready_i(read_ready_i[3]), .read_burst_o(serial_read_burst_o),
    .read_beat_i(read_beat_i[3]), .read_data_i, .read_failed_i, .reads_target_o(serial_reads_target_o),
    .write_valid_o(write_valid_o[2]), .write_ready_i(write_ready_i[2]), .write_burst_o(serial_burst_o),
    .write_data_o(serial_data_o), .write_strobes_o(serial_strobes_o), .write_done_i(write_done_i[2]),
    .write_failed_i, .writes_target_o(serial_writes_target_o)
  );

  page_walk #(.DataWidth(DataWidth), .passenger_t(logic [$bits(frame_id_t)+$bits(rx_byte_t):0])) u_pages (
    .clk_i, .rst_ni, .table_i(settings_i.page_table), .forget_i,
    .in_valid_i(go && walks && (!saves || save_ready)), .in_ready_o(walk_ready), .in_skip_i(!stores),
    .in_position_i(start),
    .in_bytes_i(stores ? part.bytes : '0), .in_passenger_i({part.last, job.frame_id, part.from}),
    .in_pieces_o(pieces), .in_starts_o(walk_starts),
    .out_valid_o(piece_valid), .out_ready_i(piece_ready), .out_burst_o(piece_burst), .out_piece_o(piece),
    .out_passenger_o({piece_ends_frame, release_id_o, payload}), .read_valid_o(read_valid_o[2]),
    .read_ready_i(read_ready_i[2]), .read_burst_o(page_burst_o), .read_beat_i(read_beat_i[2]), .read_data_i
  );

  payload_writer #(.DataWidth(DataWidth)) u_payload (
    .clk_i, .rst_ni, .valid_i(piece_valid), .ready_o(piece_ready), .burst_i(piece_burst), .piece_i(piece),
    .payload_i(payload), .buffer_read_o, .buffer_byte_o,
    .write_valid_o(write_valid_o[0]), .write_ready_i(write_ready_i[0]), .write_burst_o(payload_burst_o),
    .write_strobes_o(payload_strobes_o)
  );

  assign release_o = piece_valid && piece_ready && piece.last && piece_ends_frame;

  assign saving = '{
    kind: !serial ? REPLY_KIND_READ : serial_found ? REPLY_KIND_ATOMIC : REPLY_KIND_VOID,
    length: serial ? '0 : job.delivery.span, va: serial ? serial_value : job.delivery.va, rkey: job.delivery.rkey,
    psn: job.psn, msn: job.delivery.notice.msn, default: '0
  };

  stream_reg #(.item_t(logic [$bits(address_t)+$bits(saved_read_t)-1:0])) u_saved (
    .clk_i, .rst_ni, .in_valid_i(done && saves), .in_ready_o(save_ready),
    .in_item_i({record_address(job.ring, 18'(job.delivery.index)), saving}),
    .out_valid_o(write_valid_o[1]), .out_ready_i(saved_written), .out_item_o({saved_address, saved})
  );

  record_writer #(.DataWidth(DataWidth), .Bytes(SavedReadBytes)) u_saved_writer (
    .clk_i, .rst_ni, .address_i(saved_address), .record_i((8 * SavedReadBytes)'(saved)), .written_o(saved_written),
    .taken_i(write_ready_i[1]), .burst_o(saved_burst_o), .data_o(saved_data_o), .strobes_o(saved_strobes_o)
  );

  placement_finish #(.Depth(Jobs)) u_finish (
    .clk_i, .rst_ni, .push_i(done && part.last), .room_o(finish_room), .empty_o(finish_empty), .done_o(finished_o),
    .job_i(job), .fault_i(serial && serial_failed ? FAULT_MEMORY : fault),
    .region_changed_i(job.delivery.invalidates && serial_found), .payload_bursts_i(bursts), .saves_read_i(saves),
    .payload_written_i(write_done_i[0]), .payload_failed_i(write_failed_i), .read_saved_i(write_done_i[1]),
    .completion_valid_o, .completion_ready_i, .cq_o, .completion_o, .op_valid_o, .op_ready_i, .ops_o
  );
endmodule
