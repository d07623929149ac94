// The first half of placement: finds each packet's buffers, checks their keys and lengths, and squashes the
// packets that follow a QP's failure. Latency: 7 cycles, and a host read if a descriptor names the
// buffer. Throughput: 1 part per cycle.
module placement_judge
  import layout_pkg::*, nic_pkg::*;
#(
  parameter int DataWidth = 512,
  parameter int Jobs      = 128
) (
  input  logic                           clk_i,
  input  logic                           rst_ni,
  input  settings_t                      settings_i,
  input  logic                           forget_i,
  input  logic                           push_i,
  input  placement_job_t                 job_i,
  output jobs_t                          jobs_o,

  output logic                           valid_o,
  input  logic                           ready_i,
  output placement_job_t                 job_o,
  output part_t                          part_o,
  output key_trace_t                     verdict_o,  // allowed if the part goes ahead
  output position_t                      start_o,    // of its bytes, if so
  output fault_e                         fault_o,    // the job's first

  // Descriptors, then regions.
  output logic [1:0]                     read_valid_o,
  input  logic [1:0]                     read_ready_i,
  output burst_t                         ring_burst_o,
  output burst_t                         region_burst_o,
  input  logic [1:0]                     read_beat_i,
  input  logic [DataWidth-1:0]           read_data_i
);
  typedef struct packed {
    fault_e         fault;
    part_t          part;
    placement_job_t job;
  } measured_t;

  typedef struct packed {
    key_trace_t key;
    position_t  start;
    measured_t  measured;
  } checked_t;

  measured_t measured;
  work_request_t request;
  buffer_t buffer;
  key_request_t key_request;
  checked_t checking, checked;
  fault_e fault_q;
  logic [3:0] unused_step;
  logic found_valid, found_ready, part_valid, part_ready, key_ready, checking_valid, checking_ready;
  logic locked_q, has_failed, ends;

  slot_reader #(.DataWidth(DataWidth), .tag_t(placement_job_t), .Jobs(Jobs), .Chained(Jobs > 64)) u_slots (
    .clk_i, .rst_ni, .push_i, .ring_i(job_i.ring), .index_i(job_i.delivery.index),
    .count_i(5'(has_descriptor(job_i.delivery.action))), .tag_i(job_i), .jobs_o,
    .valid_o(found_valid), .ready_i(found_ready), .tag_o(measured.job), .step_o(unused_step), .request_o(request),
    .buffer_o(buffer), .read_valid_o(read_valid_o[0]), .read_ready_i(read_ready_i[0]),
    .read_burst_o(ring_burst_o), .read_beat_i(read_beat_i[0]), .read_data_i
  );

  placement_parts u_parts (
    .clk_i, .rst_ni, .valid_i(found_valid), .ready_o(found_ready), .job_i(measured.job), .request_i(request),
    .buffer_i(buffer), .valid_o(part_valid), .ready_i(part_ready), .part_o(measured.part), .key_o(key_request),
    .fault_o(measured.fault)
  );

  // No key is checked while a change to a region is ahead of it.
  assign part_ready = key_ready && !locked_q;
  assign ends       = valid_o && ready_i && part_o.last;

  always_ff @(posedge clk_i) begin
    if (part_valid && part_ready) locked_q <= measured.job.delivery.invalidates && measured.part.last;
    if (!rst_ni || (ends && job_o.delivery.invalidates)) locked_q <= 1'b0;
    if (valid_o && ready_i) fault_q <= fault_o;
    if (!rst_ni || ends) fault_q <= FAULT_NONE;
  end

  key_check #(.DataWidth(DataWidth), .passenger_t(measured_t)) u_key (
    .clk_i, .rst_ni, .table_i(settings_i.region_table), .table_log_i(settings_i.region_table_log), .forget_i,
    .in_valid_i(part_valid && !locked_q), .in_ready_o(key_ready), .in_request_i(key_request), .in_passenger_i(measured),
    .out_valid_o(checking_valid), .out_ready_i(checking_ready), .out_verdict_o(checking.key),
    .out_passenger_o(checking.measured), .read_valid_o(read_valid_o[1]), .read_ready_i(read_ready_i[1]),
    .read_burst_o(region_burst_o), .read_beat_i(read_beat_i[1]), .read_data_i
  );

  // A WRITE's key covers its whole message.
  assign checking.start = checking.key.position + (checking.measured.job.delivery.action == ACTION_WRITE ?
                                                   position_t'(checking.measured.job.delivery.offset) : '0);

  stream_reg #(.item_t(checked_t)) u_checked (
    .clk_i, .rst_ni, .in_valid_i(checking_valid), .in_ready_o(checking_ready), .in_item_i(checking),
    .out_valid_o(valid_o), .out_ready_i(ready_i), .out_item_o(checked)
  );

  // A QP's first job overwrites its bit, so the table needs no reset.
  ram #(.word_t(logic), .Depth(2 ** $bits(slot_t)), .Forward(1'b1)) u_failed (
    .clk_i, .write_i(ends), .write_address_i(job_o.slot),
    .write_word_i(ends_qp(fault_o, job_o.delivery.action, job_o.reliable)),
    .read_i(checking_valid && checking_ready), .read_address_i(checking.measured.job.slot), .read_word_o(has_failed)
  );

  assign job_o     = checked.measured.job;
  assign part_o    = checked.measured.part;
  assign start_o   = checked.start;
  assign verdict_o = fault_o == FAULT_NONE ? checked.key : '0;

  always_comb begin
    if (fault_q != FAULT_NONE) fault_o = fault_q;
    else if (has_failed && !job_o.first) fault_o = FAULT_SQUASHED;
    else if (checked.measured.fault != FAULT_NONE) fault_o = checked.measured.fault;
    else fault_o = checked.key.allowed ? FAULT_NONE : FAULT_KEY;
  end
endmodule
