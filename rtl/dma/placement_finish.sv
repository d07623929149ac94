// The last step of placement. Once a job's writes are in memory it completes the receive and tells the
// QP, in order. Latency: 2 cycles, and the mergers'. Throughput: 1 job per cycle.
module placement_finish
  import layout_pkg::*, nic_pkg::*;
(
  input  logic           clk_i,
  input  logic           rst_ni,
  input  logic           push_i,
  output logic           room_o,
  output logic           empty_o,
  input  placement_job_t job_i,
  input  logic           completes_i,
  input  status_e        status_i,
  input  logic           invalidated_i,
  input  notice_t        notice_i,
  input  logic [2:0]     payload_bursts_i,
  input  logic           saves_read_i,
  input  logic           payload_written_i,
  input  logic           read_saved_i,

  output logic           completion_valid_o,
  input  logic           completion_ready_i,
  output logic [9:0]     cq_o,
  output completion_t    completion_o,
  output logic [1:0]     op_valid_o,
  input  logic [1:0]     op_ready_i,
  output op_t [1:0]      ops_o
);
  localparam int Depth = 128;

  typedef struct packed {
    slot_t       slot;
    logic [2:0]  payload_bursts;
    logic        saves_read;
    notice_t     notice;
    logic        completes;
    logic [9:0]  cq;
    completion_t completion;
  } pending_t;

  pending_t pushed, head;
  logic [9:0] payloads_q, reads_q;  // writes in memory that no job has yet claimed
  logic [$clog2(Depth):0] pending;
  logic [1:0] lanes, lane_ready, lane_empty;
  logic head_valid, written, tells, is_final, may_tell, done;

  always_comb begin
    pushed = '{
      slot: job_i.slot, payload_bursts: payload_bursts_i, saves_read: saves_read_i, notice: notice_i,
      completes: completes_i,
      cq: job_i.cq, completion: '{qpn: job_i.qpn, kind: COMPLETION_KIND_RECEIVE, index: job_i.receive,
                                  status: status_i, default: '0}
    };
    if (status_i == STATUS_SUCCESS) begin
      pushed.completion.length        = job_i.delivery.offset + 32'(job_i.bytes);
      pushed.completion.has_immediate = job_i.delivery.has_immediate;
      pushed.completion.solicited     = job_i.solicited;
      pushed.completion.invalidated   = invalidated_i;
      if (job_i.delivery.has_immediate || invalidated_i) pushed.completion.immediate = job_i.immediate;
      if (job_i.delivery.action == ACTION_WRITE) pushed.completion.kind = COMPLETION_KIND_RECEIVE_WRITE;
      if (job_i.delivery.action == ACTION_DATAGRAM) pushed.completion.source_qp = job_i.msn;
    end
  end

  fifo #(.item_t(pending_t), .Depth(Depth)) u_pending (
    .clk_i, .rst_ni, .push_i, .item_i(pushed), .count_o(pending), .valid_o(head_valid), .pop_i(done), .item_o(head)
  );

  assign empty_o = pending == '0;
  assign room_o  = !pending[$clog2(Depth)];
  assign written = head_valid && payloads_q >= 10'(head.payload_bursts) && reads_q >= 10'(head.saves_read);
  assign tells   = head.notice.kind != NOTICE_NONE;
  assign lanes   = {head.notice.kind == NOTICE_PLACED, tells && head.notice.kind != NOTICE_PLACED};
  // A failure or a barrier must come after all of its QP's earlier notices, whichever lane they took.
  assign is_final = head.notice.kind inside {NOTICE_REFUSED, NOTICE_MISPLACED, NOTICE_DRAINED};
  assign may_tell = (lanes & ~lane_ready) == '0 && (!is_final || lane_empty[1]);

  // The requester's notices have their own lane, or traffic both ways would break up every run.
  for (genvar i = 0; i < 2; i++) begin : g_lane
    notice_merger #(.Lane(1'(i))) u_merger (
      .clk_i, .rst_ni, .next_i(head_valid && lanes[i]), .slot_i(head.slot), .notice_i(head.notice),
      .push_i(done && lanes[i]), .ready_o(lane_ready[i]), .empty_o(lane_empty[i]),
      .op_valid_o(op_valid_o[i]), .op_ready_i(op_ready_i[i]), .op_o(ops_o[i])
    );
  end

  assign completion_valid_o = written && may_tell && head.completes;
  assign done               = written && may_tell && (!head.completes || completion_ready_i);
  assign cq_o               = head.cq;
  assign completion_o       = head.completion;

  always_ff @(posedge clk_i) begin
    payloads_q <= payloads_q + 10'(payload_written_i) - (done ? 10'(head.payload_bursts) : '0);
    reads_q    <= reads_q + 10'(read_saved_i) - 10'(done && head.saves_read);
    if (!rst_ni) {payloads_q, reads_q} <= '0;
  end
endmodule
