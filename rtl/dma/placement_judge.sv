// The first half of placement: finds each packet's buffer, checks its key and length, and squashes the
// packets that follow a QP's failure. Latency: 9 cycles, and a host read if a descriptor names the
// buffer. Throughput: 1 job per cycle.
module placement_judge
  import layout_pkg::*, nic_pkg::*;
#(
  parameter int DataWidth = 512
) (
  input  logic                           clk_i,
  input  logic                           rst_ni,
  input  settings_t                      settings_i,
  input  logic                           forget_i,
  input  logic                           push_i,
  input  placement_job_t                 job_i,
  output logic [$clog2(PlacementJobs):0] jobs_o,

  output logic                           valid_o,
  input  logic                           ready_i,
  output placement_job_t                 job_o,
  output key_trace_t                     verdict_o,  // allowed if the job goes ahead
  output notice_t                        notice_o,
  output logic                           completes_o,
  output status_e                        status_o,

  // Descriptors, then regions.
  output logic [1:0]                     read_valid_o,
  input  logic [1:0]                     read_ready_i,
  output burst_t                         ring_burst_o,
  output burst_t                         region_burst_o,
  input  logic [1:0]                     read_beat_i,
  input  logic [DataWidth-1:0]           read_data_i,
  input  logic                           read_last_i
);
  typedef struct packed {
    logic           bad_opcode;
    logic           bad_length;
    placement_job_t job;
  } measured_t;

  typedef struct packed {
    key_trace_t key;
    measured_t  measured;
  } checked_t;

  function automatic logic has_descriptor(action_e action);
    return action inside {ACTION_RECEIVE, ACTION_DATAGRAM, ACTION_READ_RESPONSE, ACTION_ATOMIC_RESPONSE};
  endfunction

  placement_job_t job;
  work_request_t buffer;
  key_request_t request;
  checked_t checking, checked;
  logic [32:0] filled;
  batch_t unused_step;
  logic found_valid, found_ready, key_ready, bad_opcode, bad_length, checking_valid, checking_ready, unused_last;
  logic locked_q, has_failed, squashed, fails, fatal;

  ring_reader #(.DataWidth(DataWidth), .tag_t(placement_job_t), .Jobs(PlacementJobs)) u_ring (
    .clk_i, .rst_ni, .push_i, .ring_i(job_i.ring), .index_i(job_i.delivery.index),
    .count_i(batch_t'(has_descriptor(job_i.delivery.action))), .tag_i(job_i), .jobs_o,
    .valid_o(found_valid), .ready_i(found_ready), .tag_o(job), .step_o(unused_step), .last_o(unused_last),
    .descriptor_o(buffer), .read_valid_o(read_valid_o[0]), .read_ready_i(read_ready_i[0]),
    .read_burst_o(ring_burst_o), .read_beat_i(read_beat_i[0]), .read_data_i, .read_last_i
  );

  always_comb begin
    filled  = 33'(job.delivery.offset) + 33'(job.bytes);
    request = '{key: job.delivery.rkey, pd: job.pd, va: job.delivery.va, span: job.delivery.span,
                access: job.delivery.action == ACTION_WRITE ? ACCESS_REMOTE_WRITE :
                        job.delivery.action == ACTION_SAVE_READ ? ACCESS_REMOTE_READ : ACCESS_REMOTE_ATOMIC};
    {bad_opcode, bad_length} = '0;
    if (has_descriptor(job.delivery.action)) begin
      request = '{key: buffer.lkey, pd: job.pd, va: buffer.local_va + 64'(job.delivery.offset), span: 32'(job.bytes),
                  access: ACCESS_LOCAL_WRITE};
      bad_length = filled > 33'(buffer.length);
      case (job.delivery.action)
        ACTION_DATAGRAM: {request.va, request.span} = {buffer.local_va, 32'(filled)};
        ACTION_ATOMIC_RESPONSE: {bad_opcode, request.span} = {buffer.opcode == 8'(WORK_OPCODE_READ), AtomicBytes};
        ACTION_READ_RESPONSE: begin
          bad_opcode = buffer.opcode != 8'(WORK_OPCODE_READ);
          bad_length = bad_length || job.delivery.last != (filled == 33'(buffer.length));
        end
        default: ;
      endcase
    end
  end

  // No key is checked while an invalidation is ahead of it.
  assign found_ready = key_ready && !locked_q;

  always_ff @(posedge clk_i) begin
    if (found_valid && found_ready) locked_q <= job.delivery.invalidates;
    if (!rst_ni || (valid_o && ready_i && job_o.delivery.invalidates)) locked_q <= 1'b0;
  end

  key_check #(.DataWidth(DataWidth), .passenger_t(measured_t)) u_key (
    .clk_i, .rst_ni, .table_i(settings_i.region_table), .table_log_i(settings_i.region_table_log), .forget_i,
    .in_valid_i(found_valid && !locked_q), .in_ready_o(key_ready), .in_request_i(request),
    .in_passenger_i({bad_opcode, bad_length, job}),
    .out_valid_o(checking_valid), .out_ready_i(checking_ready), .out_verdict_o(checking.key),
    .out_passenger_o(checking.measured), .read_valid_o(read_valid_o[1]), .read_ready_i(read_ready_i[1]),
    .read_burst_o(region_burst_o), .read_beat_i(read_beat_i[1]), .read_data_i, .read_last_i
  );

  stream_reg #(.item_t(checked_t)) u_checked (
    .clk_i, .rst_ni, .in_valid_i(checking_valid), .in_ready_o(checking_ready), .in_item_i(checking),
    .out_valid_o(valid_o), .out_ready_i(ready_i), .out_item_o(checked)
  );

  // A QP's first job overwrites its bit, so the table needs no reset.
  ram #(.word_t(logic), .Depth(2 ** $bits(slot_t)), .Forward(1'b1)) u_failed (
    .clk_i, .write_i(valid_o && ready_i), .write_address_i(job_o.slot), .write_word_i(squashed || fatal),
    .read_i(checking_valid && checking_ready), .read_address_i(checking.measured.job.slot), .read_word_o(has_failed)
  );

  assign job_o     = checked.measured.job;
  assign squashed  = has_failed && !job_o.first;
  assign fails     = job_o.delivery.action == ACTION_REFUSE || checked.measured.bad_opcode ||
                     checked.measured.bad_length ||
                     !checked.key.allowed;
  // UC drops a WRITE that its key does not allow, and UD a datagram that is too long. Their QPs go on.
  assign fatal     = fails && !(job_o.delivery.action == ACTION_WRITE && !job_o.reliable) &&
                     !(job_o.delivery.action == ACTION_DATAGRAM && checked.measured.bad_length);
  assign verdict_o = squashed || fails ? '0 : checked.key;

  assign completes_o = squashed ? job_o.delivery.claims : fatal ? job_o.holds : job_o.delivery.completes;

  always_comb begin
    notice_o = job_o.delivery.notice;
    status_o = STATUS_SUCCESS;
    if (squashed) begin
      status_o = STATUS_WR_FLUSH_ERR;
      if (notice_o.kind != NOTICE_DRAINED) notice_o.kind = NOTICE_NONE;
    end else if (fails) begin
      status_o = STATUS_LOC_ACCESS_ERR;
      notice_o = '{kind: fatal ? NOTICE_REFUSED : NOTICE_NONE, syndrome: SyndromeRemoteAccess, psn: job_o.psn,
                   msn: job_o.msn,
                   index: index_t'(job_o.holds), status: checked.measured.bad_opcode ? STATUS_BAD_RESP_ERR :
                                      checked.measured.bad_length ? STATUS_LOC_LEN_ERR : STATUS_LOC_PROT_ERR};
      case (job_o.delivery.action)
        ACTION_READ_RESPONSE, ACTION_ATOMIC_RESPONSE: {notice_o.kind, status_o} =
            {NOTICE_MISPLACED, STATUS_WR_FLUSH_ERR};
        ACTION_RECEIVE, ACTION_DATAGRAM: begin
          notice_o.syndrome = checked.measured.bad_length ? SyndromeInvalidRequest : SyndromeRemoteOperation;
          status_o          = notice_o.status;
        end
        ACTION_REFUSE: {notice_o.syndrome, status_o} = {SyndromeInvalidRequest, STATUS_REM_INV_REQ_ERR};
        default: ;
      endcase
    end
  end
endmodule
