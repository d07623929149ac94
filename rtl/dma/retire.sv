// Completes work requests. It goes through the oldest, and takes those whose PSNs are all acknowledged; so the context
// needs no list of them. After an error it flushes them unseen, and an event is a flush of one.
// Latency: 5 cycles, and a host read for a long message. Throughput: 1 work request per cycle.
module retire
  import layout_pkg::*, nic_pkg::*;
#(
  parameter int DataWidth = 512,
  parameter int Jobs      = 64
) (
  input  logic                        clk_i,
  input  logic                        rst_ni,
  input  logic                        push_i,
  input  retire_job_t                 job_i,
  output jobs_t                       jobs_o,
  input  sent_request_t               sent_i,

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
  input  logic [DataWidth-1:0]        read_data_i
);
  retire_job_t job;
  retired_t result, retired;
  slot_t slot;
  index_t step_q, count_q;  // looked at so far, and completed
  psn_t used_q;             // the PSNs that those took
  logic [31:0] length;
  logic [24:0] packets;
  logic [25:0] through;
  logic [$clog2(Jobs):0] jobs;
  logic has_job, has_length, signalled, valid, last, ends, reports, go, result_room;

  assign jobs_o = jobs_t'(jobs);

  fifo #(.item_t(retire_job_t), .Depth(Jobs)) u_jobs (
    .clk_i, .rst_ni, .push_i, .item_i(job_i), .count_o(jobs), .valid_o(has_job), .pop_i(go && last), .item_o(job)
  );

  request_lengths #(.DataWidth(DataWidth), .Jobs(Jobs)) u_lengths (
    .clk_i, .rst_ni, .sent_i, .push_i(push_i && !job_i.flush), .slot_i(job_i.slot), .ring_i(job_i.ring),
    .index_i(job_i.index), .count_i(job_i.count[10:0]), .mtu_log_i(job_i.mtu_log),
    .valid_o(has_length), .ready_i(go && !job.flush), .signalled_o(signalled), .length_o(length), .packets_o(packets),
    .read_valid_o, .read_ready_i, .read_burst_o, .read_beat_i, .read_data_i
  );

  assign valid   = has_job && (job.flush || has_length) && result_room;
  assign through = 26'(used_q) + 26'(packets);
  assign ends    = job.flush || (count_q == step_q && through <= 26'(job.span));
  assign reports = ends && (job.flush || signalled);
  assign last    = step_q + 16'd1 == job.count;
  assign go      = valid && (!reports || completion_ready_i);

  assign completion_valid_o = valid && reports;
  assign cq_o               = job.cq;
  assign completion_o       = '{
    qpn: job.qpn, kind: job.kind, index: job.index + count_q,
    status: !job.flush || job.kind == COMPLETION_KIND_EVENT ? STATUS_SUCCESS :
            count_q == '0 && job.status != STATUS_SUCCESS ? job.status : STATUS_WR_FLUSH_ERR,
    length: job.flush ? '0 : length, default: '0
  };

  assign result = '{count: count_q + index_t'(ends), psn: job.psn + (ends ? psn_t'(through) : used_q)};
  assign op_o   = '{kind: OP_KIND_RETIRED, slot: slot, detail: '0, body: body_t'(retired)};

  skid_buffer #(.item_t(logic [$bits(slot_t)+$bits(retired_t)-1:0])) u_result (
    .clk_i, .rst_ni, .in_valid_i(go && last && !job.flush), .in_ready_o(result_room), .in_item_i({job.slot, result}),
    .out_valid_o(op_valid_o), .out_ready_i(op_ready_i), .out_item_o({slot, retired})
  );

  always_ff @(posedge clk_i) begin
    if (go) step_q <= step_q + 16'd1;
    if (go && ends) {count_q, used_q} <= {count_q + 16'd1, psn_t'(through)};
    if (!rst_ni || (go && last)) {step_q, count_q, used_q} <= '0;
  end

`ifndef SYNTHESIS
  has_work: assert property (@(posedge clk_i) disable iff (!rst_ni) !push_i || job_i.count != '0)
    else $error("a job has no work request");
`endif
endmodule
