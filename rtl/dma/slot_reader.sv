// Fetches batches of slots from rings, and hands out each buffer that they name, with its descriptor and
// its job's tag. A job for no slot yields one output too. The caller keeps jobs_o below Jobs.
// Latency: as ring_reader's. Throughput: 1 buffer, or 1 record that names none, per cycle.
module slot_reader
  import layout_pkg::*, nic_pkg::*;
#(
  parameter int  DataWidth = 512,
  parameter type tag_t     = logic,
  parameter int  Jobs      = 64,
  parameter bit  Chained   = 1'b0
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
  output logic [3:0]            step_o,  // the slot, within the job
  output work_request_t         request_o,
  output buffer_t               buffer_o,

  output logic                  read_valid_o,
  input  logic                  read_ready_i,
  output burst_t                read_burst_o,
  input  logic                  read_beat_i,
  input  logic [DataWidth-1:0]  read_data_i
);
  logic [3:0][8*SgeBytes-1:0] record;
  work_request_t fresh, request_q;
  sge_t listed;
  logic [5:0] step;
  logic [35:0] start_q, through;
  logic [3:0] left_q;  // buffers of the list
  logic [1:0] stride, records, lane_q;
  logic has_slots, record_valid, pop, is_descriptor, wants_list, has_list;

  ring_reader #(
    .DataWidth(DataWidth), .tag_t(logic [$bits(tag_t)+2:0]), .Jobs(Jobs), .Chained(Chained)
  ) u_ring (
    .clk_i, .rst_ni, .push_i, .ring_i, .index_i, .count_i,
    .tag_i({ring_i.stride, count_i != '0, tag_i}), .jobs_o, .valid_o(record_valid), .ready_i(pop),
    .tag_o({stride, has_slots, tag_o}), .step_o(step), .record_o(record),
    .read_valid_o, .read_ready_i, .read_burst_o, .read_beat_i, .read_data_i
  );

  assign records       = ~(2'b11 << stride);  // after the descriptor
  assign is_descriptor = (step[1:0] & records) == '0;
  assign fresh         = work_request_t'(record);
  assign wants_list    = has_slots && fresh.sge_count != '0;
  assign has_list      = wants_list && fresh.sge_count <= {records, 2'b00};
  assign listed        = record[lane_q];
  assign through       = start_q + 36'(listed.length);

  assign valid_o   = record_valid && (is_descriptor ? !has_list : left_q != '0);
  assign step_o    = 4'(step >> stride);
  assign request_o = is_descriptor ? fresh : request_q;
  assign pop       = !valid_o || (ready_i && (buffer_o.last || lane_q == '1));

  assign buffer_o.sge     = is_descriptor ? '{va: fresh.local_va, lkey: fresh.lkey, length: fresh.length} : listed;
  assign buffer_o.start   = is_descriptor ? '0 : start_q;
  assign buffer_o.last    = is_descriptor || left_q == 4'd1;
  assign buffer_o.unsound = is_descriptor ? wants_list : left_q == 4'd1 && through != 36'(request_q.length);

  always_ff @(posedge clk_i) begin
    if (record_valid && is_descriptor) begin
      if (has_list) request_q <= request_o;
      {left_q, lane_q, start_q} <= {has_list ? fresh.sge_count : 4'd0, 38'b0};
    end else if (valid_o && ready_i) begin
      {left_q, lane_q, start_q} <= {left_q - 4'd1, lane_q + 2'd1, through};
    end
  end
endmodule
