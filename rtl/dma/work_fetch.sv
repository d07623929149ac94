// Fetches work requests and saved READs for the QPs that the scheduler chose, and checks their keys.
// Latency: 11 cycles and a host read. Throughput: 1 descriptor per cycle.
module work_fetch
  import layout_pkg::*, nic_pkg::*;
#(
  parameter int DataWidth = 512
) (
  input  logic                       clk_i,
  input  logic                       rst_ni,
  input  settings_t                  settings_i,
  input  logic                       forget_i,
  input  logic                       push_i,
  input  fetch_job_t                 job_i,
  output logic [$clog2(FetchJobs):0] jobs_o,

  output logic                       valid_o,
  input  logic                       ready_i,
  output slot_t                      slot_o,
  output logic [2:0]                 prio_o,
  output work_t                      work_o,

  // Descriptors, then regions.
  output logic [1:0]                 read_valid_o,
  input  logic [1:0]                 read_ready_i,
  output burst_t                     ring_burst_o,
  output burst_t                     region_burst_o,
  input  logic [1:0]                 read_beat_i,
  input  logic [DataWidth-1:0]       read_data_i,
  input  logic                       read_last_i
);
  typedef struct packed {
    slot_t         slot;
    logic [2:0]    prio;
    logic          is_reply;
    index_t        index;
    work_request_t request;
  } fetched_t;

  fetch_job_t job;
  work_request_t request;
  key_request_t key_request;
  key_trace_t verdict;
  fetched_t checked;
  batch_t step;
  logic fetched_valid, fetched_ready, unused_last;

  ring_reader #(.DataWidth(DataWidth), .tag_t(fetch_job_t), .Jobs(FetchJobs)) u_ring (
    .clk_i, .rst_ni, .push_i, .ring_i(job_i.ring), .index_i(job_i.index), .count_i(batch_t'(job_i.count)),
    .tag_i(job_i),
    .jobs_o, .valid_o(fetched_valid), .ready_i(fetched_ready), .tag_o(job), .step_o(step), .last_o(unused_last),
    .descriptor_o(request), .read_valid_o(read_valid_o[0]), .read_ready_i(read_ready_i[0]),
    .read_burst_o(ring_burst_o), .read_beat_i(read_beat_i[0]), .read_data_i, .read_last_i
  );

  assign key_request = '{
    key: request.lkey, pd: job.pd, va: request.local_va, span: request.length,
    access: job.is_reply ? ACCESS_REMOTE_READ : awaits_data(request.opcode) ? ACCESS_LOCAL_WRITE : ACCESS_LOCAL_READ
  };

  key_check #(.DataWidth(DataWidth), .passenger_t(fetched_t)) u_key (
    .clk_i, .rst_ni, .table_i(settings_i.region_table), .table_log_i(settings_i.region_table_log), .forget_i,
    .in_valid_i(fetched_valid), .in_ready_o(fetched_ready), .in_request_i(key_request),
    .in_passenger_i({job.slot, job.prio, job.is_reply, job.index + index_t'(step), request}),
    .out_valid_o(valid_o), .out_ready_i(ready_i), .out_verdict_o(verdict), .out_passenger_o(checked),
    .read_valid_o(read_valid_o[1]), .read_ready_i(read_ready_i[1]), .read_burst_o(region_burst_o),
    .read_beat_i(read_beat_i[1]), .read_data_i, .read_last_i
  );

  assign slot_o = checked.slot;
  assign prio_o = checked.prio;
  assign work_o = '{
    is_reply: checked.is_reply, index: checked.index, allowed: verdict.allowed, position: verdict.position,
    request: checked.request
  };
endmodule
