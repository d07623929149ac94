// Completes work requests. It reads them again from their ring, and takes those whose PSNs are all
// acknowledged; so the context needs no list of them. After an error it flushes without reading,
// and an event is a flush of one.
// Latency: 6 cycles and a host read. Throughput: 1 work request per cycle.
module retire
  import layout_pkg::*, nic_pkg::*;
#(
  parameter int DataWidth = 512
) (
  input  logic                        clk_i,
  input  logic                        rst_ni,
  input  logic                        push_i,
  input  retire_job_t                 job_i,
  output logic [$clog2(RetireJobs):0] jobs_o,

  output logic                        completion_valid_o,
  input  logic                        completion_ready_i,
  output logic [9:0]                  cq_o,
  output completion_t                 completion_o,
  output logic                        op_valid_o,
  input  logic                        op_ready_i,
  output op_t                         op_o,

  output logic                        read_valid_o,
  input  logic                        read_ready_i,
  output burst_t                      read_burst_o,
  input  logic                        read_beat_i,
  input  logic [DataWidth-1:0]        read_data_i,
  input  logic                        read_last_i
);
  retire_job_t job;
  work_request_t request;
  retired_t result;
  index_t count_q;  // completed so far
  psn_t used_q;     // and the PSNs that they took
  logic [25:0] through;
  batch_t step;
  logic valid, fetched_last, last, ends, reports, op_room, go;

  ring_reader #(.DataWidth(DataWidth), .tag_t(retire_job_t), .Jobs(RetireJobs)) u_ring (
    .clk_i, .rst_ni, .push_i, .ring_i(job_i.ring), .index_i(job_i.index),
    .count_i(job_i.flush ? '0 : batch_t'(job_i.count)),
    .tag_i(job_i), .jobs_o, .valid_o(valid), .ready_i(go && (last || !job.flush)), .tag_o(job), .step_o(step),
    .last_o(fetched_last), .record_o(request),
    .read_valid_o, .read_ready_i, .read_burst_o, .read_beat_i, .read_data_i, .read_last_i
  );

  assign through = 26'(used_q) + 26'(packet_count(request.length, job.mtu_log));
  assign ends    = job.flush || (count_q == index_t'(step) && through <= 26'(job.span));
  assign reports = ends && (job.flush || request.signalled);
  assign last    = job.flush ? count_q + 16'd1 == job.count : fetched_last;
  assign go      = valid && op_room && (!reports || completion_ready_i);

  assign completion_valid_o = valid && op_room && reports;
  assign cq_o               = job.cq;
  assign completion_o = '{
    qpn: job.qpn, kind: job.kind, index: job.index + count_q,
    status: !job.flush || job.kind == COMPLETION_KIND_EVENT ? STATUS_SUCCESS :
            count_q == '0 && job.status != STATUS_SUCCESS ? job.status : STATUS_WR_FLUSH_ERR,
    length: job.flush ? '0 : request.length, default: '0
  };

  slot_t slot;
  retired_t retired;
  assign result = '{count: count_q + index_t'(ends), psn: job.psn + (ends ? psn_t'(through) : used_q)};
  assign op_o   = '{kind: OP_KIND_RETIRED, slot: slot, detail: '0, body: body_t'(retired)};

  skid_reg #(.item_t(logic [$bits(slot_t)+$bits(retired_t)-1:0])) u_result (
    .clk_i, .rst_ni, .in_valid_i(go && last && !job.flush), .in_ready_o(op_room), .in_item_i({job.slot, result}),
    .out_valid_o(op_valid_o), .out_ready_i(op_ready_i), .out_item_o({slot, retired})
  );

  always_ff @(posedge clk_i) begin
    if (!rst_ni || (go && last)) {count_q, used_q} <= '0;
    else if (go && ends) {count_q, used_q} <= {result.count, psn_t'(through)};
  end
endmodule
