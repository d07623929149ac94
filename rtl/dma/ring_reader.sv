// Fetches batches of slots from rings, many at once, and hands out their 64-byte records in order, each
// with its job's tag. A job for no slot yields one output too. The caller keeps jobs_o below Jobs.
// Latency: 2 cycles, or 5 and a host read. Throughput: 1 job and 1 record per cycle.
module ring_reader
  import layout_pkg::*, nic_pkg::*;
#(
  parameter int  DataWidth = 512,
  parameter type tag_t     = logic,
  parameter int  Jobs      = 64,
  parameter bit  Whole     = 1'b0,  // every record of a slot, not just its descriptor
  parameter int  Bits      = Whole ? 8 * WorkRequestBytes : $bits(work_request_t)
) (
  input  logic                  clk_i,
  input  logic                  rst_ni,
  input  logic                  push_i,
  input  ring_t                 ring_i,
  input  index_t                index_i,
  input  batch_t                count_i,
  input  tag_t                  tag_i,
  output logic [$clog2(Jobs):0] jobs_o,

  output logic                  valid_o,
  input  logic                  ready_i,
  output tag_t                  tag_o,
  output batch_t                step_o,  // within the job
  output logic                  last_o,
  output logic [Bits-1:0]       record_o,

  output logic                  read_valid_o,
  input  logic                  read_ready_i,
  output burst_t                read_burst_o,
  input  logic                  read_beat_i,
  input  logic [DataWidth-1:0]  read_data_i,
  input  logic                  read_last_i
);
  // Enough for one descriptor every two cycles over a host round trip.
  localparam int Descriptors = 128;

  typedef struct packed {
    ring_t      ring;
    index_t     index;
    batch_t     count;
  } request_t;

  typedef struct packed {
    tag_t       tag;
    batch_t     count;
  } job_t;

  request_t request;
  job_t job;
  logic [17:0] next;
  logic [Bits-1:0] record;
  batch_t count, asked_q, left;
  logic [7:0] reserved_q, unused_descriptors;
  logic [4:0] burst, to_boundary;
  logic [$clog2(Jobs):0] unused_requests;
  logic requested, waiting, arriving, arrived_q, fetched, consumed;

  assign count = Whole ? count_i << ring_i.stride : count_i;

  fifo #(.item_t(request_t), .Depth(Jobs)) u_requests (
    .clk_i, .rst_ni, .push_i(push_i && count_i != '0), .item_i({ring_i, index_i, count}), .count_o(unused_requests),
    .valid_o(requested), .pop_i(read_ready_i && left == batch_t'(burst)), .item_o(request)
  );

  // Rings come in multiples of 16 records, so a burst within one of those neither wraps nor crosses 4 KiB.
  assign next         = Whole ? (18'(request.index) << request.ring.stride) + 18'(asked_q)
                              : (18'(request.index) + 18'(asked_q)) << request.ring.stride;
  assign left         = request.count - asked_q;
  assign to_boundary  = !Whole && request.ring.stride != '0 ? 5'd1 : 5'd16 - 5'(next[3:0]);
  assign burst        = left < batch_t'(to_boundary) ? 5'(left) : to_boundary;
  assign read_valid_o = requested && reserved_q <= 8'(Descriptors - 16);

  record_reader #(.DataWidth(DataWidth), .Bytes(WorkRequestBytes), .Bits(Bits), .Bursts(Descriptors))
  u_reader (
    .clk_i, .rst_ni, .address_i(record_address(request.ring, next)), .count_i(burst), .burst_o(read_burst_o),
    .issued_i(read_ready_i), .beat_i(read_beat_i), .data_i(read_data_i), .last_i(read_last_i),
    .arriving_o(arriving), .record_o(record)
  );

  fifo #(.item_t(logic [Bits-1:0]), .Depth(Descriptors)) u_descriptors (
    .clk_i, .rst_ni, .push_i(arrived_q), .item_i(record), .count_o(unused_descriptors),
    .valid_o(fetched), .pop_i(consumed), .item_o(record_o)
  );

  fifo #(.item_t(job_t), .Depth(Jobs)) u_jobs (
    .clk_i, .rst_ni, .push_i, .item_i({tag_i, count}), .count_o(jobs_o),
    .valid_o(waiting), .pop_i(valid_o && ready_i && last_o), .item_o(job)
  );

  assign valid_o  = waiting && (fetched || job.count == '0);
  assign tag_o    = job.tag;
  assign last_o   = step_o + batch_t'(1) >= job.count;
  assign consumed = valid_o && ready_i && job.count != '0;

  always_ff @(posedge clk_i) begin
    arrived_q  <= arriving;
    reserved_q <= reserved_q + (read_ready_i ? 8'(burst) : '0) - 8'(consumed);
    if (read_ready_i) asked_q <= left == batch_t'(burst) ? '0 : asked_q + batch_t'(burst);
    if (consumed) step_o <= last_o ? '0 : step_o + batch_t'(1);
    if (!rst_ni) {arrived_q, reserved_q, asked_q, step_o} <= '0;
  end
endmodule
