// Fetches work requests and saved READs for the QPs that the scheduler chose, and checks their keys.
// Latency: 7 cycles and a host read. Throughput: 1 buffer per cycle.
module work_fetch
  import layout_pkg::*, nic_pkg::*;
#(
  parameter int DataWidth = 512,
  parameter int Jobs      = 64
) (
  input  logic                       clk_i,
  input  logic                       rst_ni,
  input  settings_t                  settings_i,
  input  logic                       forget_i,
  input  logic                       era_i,
  input  logic [7:0]                 paused_i,
  input  logic                       push_i,
  input  fetch_job_t                 job_i,
  output jobs_t                      jobs_o,

  output logic                       valid_o,
  input  logic                       ready_i,
  output slot_t                      slot_o,
  output logic [2:0]                 prio_o,
  output logic [2:0]                 shift_o,
  output work_t                      work_o,

  input  list_use_t [1:0]            list_frees_i,
  input  logic                       list_read_i,
  input  list_t                      list_i,
  input  logic [3:0]                 list_number_i,
  output extent_t                    extent_o,

  // Descriptors, then regions.
  output logic [1:0]                 read_valid_o,
  input  logic [1:0]                 read_ready_i,
  output burst_t                     ring_burst_o,
  output burst_t                     region_burst_o,
  input  logic [1:0]                 read_beat_i,
  input  logic [DataWidth-1:0]       read_data_i
);
  typedef struct packed {
    slot_t         slot;
    logic [2:0]    prio;
    logic [2:0]    shift;
    logic          is_reply;
    logic          epoch;
    logic          era;
    index_t        index;
    logic [31:0]   bytes;
    logic          last;
    logic          unsound;
    work_request_t request;
  } fetched_t;

  fetch_job_t job;
  work_request_t request;
  buffer_t buffer;
  key_request_t key_request;
  key_trace_t verdict;
  fetched_t fetched, checked;
  logic [3:0] step;
  logic era, fetched_valid, fetched_ready, checked_valid, checked_ready;

  slot_reader #(.DataWidth(DataWidth), .tag_t(logic [$bits(fetch_job_t):0]), .Jobs(Jobs)) u_slots (
    .clk_i, .rst_ni, .push_i, .ring_i(job_i.ring), .index_i(job_i.index), .count_i(job_i.count), .tag_i({era_i, job_i}),
    .jobs_o, .valid_o(fetched_valid), .ready_i(fetched_ready), .tag_o({era, job}), .step_o(step), .request_o(request),
    .buffer_o(buffer), .read_valid_o(read_valid_o[0]), .read_ready_i(read_ready_i[0]),
    .read_burst_o(ring_burst_o), .read_beat_i(read_beat_i[0]), .read_data_i
  );

  assign key_request = '{
    key: buffer.sge.lkey, pd: job.pd, va: buffer.sge.va,
    span: request.is_inline || is_local_request(request.opcode) ? '0 : buffer.sge.length,
    access: job.is_reply ? ACCESS_REMOTE_READ : awaits_data(request.opcode) ? ACCESS_LOCAL_WRITE : ACCESS_LOCAL_READ
  };

  always_comb begin
    fetched = '{slot: job.slot, prio: job.prio, shift: job.shift, is_reply: job.is_reply, epoch: job.epoch, era: era,
                index: job.index + index_t'(step), bytes: buffer.sge.length, last: buffer.last,
                unsound: buffer.unsound, request: request};
    // Inline data has a bus address for its buffer.
    if (request.is_inline) begin
      fetched.request.local_va = 64'(record_address(job.ring, 18'(fetched.index) << job.ring.stride | 18'd1));
      if (request.length > 32'((WorkRequestBytes << job.ring.stride) - WorkRequestBytes)) fetched.unsound = 1'b1;
    end
  end

  key_check #(.DataWidth(DataWidth), .passenger_t(fetched_t)) u_key (
    .clk_i, .rst_ni, .table_i(settings_i.region_table), .table_log_i(settings_i.region_table_log), .forget_i,
    .in_valid_i(fetched_valid), .in_ready_o(fetched_ready), .in_request_i(key_request), .in_passenger_i(fetched),
    .out_valid_o(checked_valid), .out_ready_i(checked_ready), .out_verdict_o(verdict), .out_passenger_o(checked),
    .read_valid_o(read_valid_o[1]), .read_ready_i(read_ready_i[1]), .read_burst_o(region_burst_o),
    .read_beat_i(read_beat_i[1]), .read_data_i
  );

  // Of the list so far.
  logic [31:0] bytes_q;
  logic [3:0] buffers_q;
  logic refused_q, needs_list, may_take;
  list_t spare;
  status_e status;

  assign status     = checked.unsound ? STATUS_LOC_LEN_ERR : refused_q || !verdict.allowed ? STATUS_LOC_PROT_ERR :
                      STATUS_SUCCESS;
  assign needs_list = checked.request.sge_count != '0 && !checked.request.is_inline && status == STATUS_SUCCESS;

  gather_lists u_lists (
    .clk_i, .rst_ni, .write_i(checked_valid && needs_list), .write_number_i(buffers_q),
    .write_extent_i({bytes_q + checked.bytes, verdict.position - position_t'(bytes_q)}), .prio_i(checked.prio),
    .may_take_o(may_take), .spare_o(spare), .take_i(ready_i && work_o.source.kind == SOURCE_LIST),
    .frees_i(list_frees_i), .read_i(list_read_i), .read_list_i(list_i), .read_number_i(list_number_i),
    .read_extent_o(extent_o)
  );

  assign valid_o       = checked_valid && checked.last && (!needs_list || may_take || paused_i[checked.prio]);
  assign checked_ready = !checked.last || ready_i;
  assign slot_o        = checked.slot;
  assign prio_o        = checked.prio;
  assign shift_o       = checked.shift;
  assign work_o = '{
    is_reply: checked.is_reply, index: checked.index, epoch: checked.epoch, era: checked.era, buffer: status,
    deferred: needs_list && !may_take, request: checked.request,
    source: '{kind: checked.request.is_inline ? SOURCE_INLINE : needs_list && may_take ? SOURCE_LIST : SOURCE_PAGES,
              id: spare,
              at: checked.request.is_inline ? address_t'(checked.request.local_va) :
                  checked.request.sge_count == '0 ? address_t'(verdict.position) : '0}
  };

  always_ff @(posedge clk_i) begin
    if (checked_valid && !checked.last) begin
      {bytes_q, buffers_q, refused_q} <= {bytes_q + checked.bytes, buffers_q + 4'd1, refused_q || !verdict.allowed};
    end
    if (!rst_ni || ready_i) {bytes_q, buffers_q, refused_q} <= '0;
  end
endmodule
