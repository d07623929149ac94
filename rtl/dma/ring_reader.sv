// Fetches batches of slots from rings, many at once, and hands out their 64-byte records in order, each
// with its job's tag. A job for no slot yields one output too. The caller keeps jobs_o below Jobs.
// Latency: 1 cycle, or 2 and a host read. Throughput: 1 job and 1 record per cycle.
module ring_reader
  import layout_pkg::*, nic_pkg::*;
#(
  parameter int  DataWidth = 512,
  parameter type tag_t     = logic,
  parameter int  Jobs      = 64,
  parameter bit  Chained   = 1'b0  // its queue of descriptors
) (
  input  logic                  clk_i,
  input  logic                  rst_ni,
  input  logic                  push_i,
  input  ring_t                 ring_i,
  input  index_t                index_i,
  input  logic [4:0]            count_i,
  input  tag_t                  tag_i,
  output jobs_t                 jobs_o,

  output logic                  valid_o,
  input  logic                  ready_i,
  output tag_t                  tag_o,
  output logic [5:0]            step_o,  // within the job
  output logic [8*WorkRequestBytes-1:0] record_o,

  output logic                  read_valid_o,
  input  logic                  read_ready_i,
  output burst_t                read_burst_o,
  input  logic                  read_beat_i,
  input  logic [DataWidth-1:0]  read_data_i
);
  // Enough for one descriptor every two cycles over a host round trip.
  localparam int Descriptors = queue_depth(DataWidth, 128);

  typedef logic [6:0] records_t;

  typedef struct packed {
    ring_t       ring;
    logic [17:0] first;
    records_t    count;
  } request_t;

  typedef struct packed {
    tag_t       tag;
    logic       is_empty;
    logic [5:0] last_step;
  } job_t;

  request_t request;
  job_t job;
  records_t count, asked_q, left;
  logic [17:0] next;
  logic [8*WorkRequestBytes-1:0] record;
  logic [$clog2(Descriptors):0] reserved_q, unused_descriptors;
  logic [4:0] burst, to_boundary;
  logic [$clog2(Jobs):0] jobs, unused_requests;
  logic requested, ends_request, waiting, arrived, fetched, consumed, last;

  assign count  = records_t'(count_i) << ring_i.stride;
  assign jobs_o = jobs_t'(jobs);

  fifo #(.item_t(request_t), .Depth(Jobs)) u_requests (
    .clk_i, .rst_ni, .push_i(push_i && count_i != '0), .item_i({ring_i, 18'(index_i) << ring_i.stride, count}),
    .count_o(unused_requests), .valid_o(requested), .pop_i(read_ready_i && ends_request), .item_o(request)
  );

  // Rings come in multiples of 16 records, so a burst within one of those neither wraps nor crosses 4 KiB.
  assign next         = request.first + 18'(asked_q);
  assign left         = request.count - asked_q;
  assign to_boundary  = 5'd16 - (asked_q == '0 ? 5'(request.first[3:0]) : '0);
  assign ends_request = left <= records_t'(to_boundary);
  assign burst        = ends_request ? 5'(left) : to_boundary;
  assign read_valid_o = requested && int'(reserved_q) <= Descriptors - 16;

  record_reader #(.DataWidth(DataWidth), .Bytes(WorkRequestBytes)) u_reader (
    .clk_i, .rst_ni, .address_i(record_address(request.ring, next)), .count_i(burst), .burst_o(read_burst_o),
    .beat_i(read_beat_i), .data_i(read_data_i),
    .valid_o(arrived), .record_o(record)
  );

  fifo #(.item_t(logic [8*WorkRequestBytes-1:0]), .Depth(Descriptors), .Chained(Chained)) u_descriptors (
    .clk_i, .rst_ni, .push_i(arrived), .item_i(record), .count_o(unused_descriptors),
    .valid_o(fetched), .pop_i(consumed), .item_o(record_o)
  );

  fifo #(.item_t(job_t), .Depth(Jobs)) u_jobs (
    .clk_i, .rst_ni, .push_i, .item_i({tag_i, count_i == '0, 6'(count - 1'b1)}), .count_o(jobs),
    .valid_o(waiting), .pop_i(valid_o && ready_i && (last || job.is_empty)), .item_o(job)
  );

  assign valid_o  = waiting && (fetched || job.is_empty);
  assign tag_o    = job.tag;
  assign last     = step_o == job.last_step;
  assign consumed = valid_o && ready_i && !job.is_empty;

  always_ff @(posedge clk_i) begin
    reserved_q <= reserved_q + (read_ready_i ? $bits(reserved_q)'(burst) : '0) - $bits(reserved_q)'(consumed);
    if (read_ready_i) asked_q <= ends_request ? '0 : asked_q + records_t'(to_boundary);
    if (consumed) step_o <= last ? '0 : step_o + 1'b1;
    if (!rst_ni) {reserved_q, asked_q, step_o} <= '0;
  end
endmodule
