// The last step of placement. Once memory has answered a job's writes it completes the receive and tells
// the QP, in order. Later packets may have been stored by the time a write fails, but none is reported.
// Latency: 3 cycles, and the mergers'. Throughput: 1 job and 1 burst per cycle.
module placement_finish
  import layout_pkg::*, nic_pkg::*;
#(
  parameter int Depth = 128
) (
  input  logic           clk_i,
  input  logic           rst_ni,
  input  logic           push_i,
  output logic           room_o,
  output logic           empty_o,
  output logic           done_o,
  input  placement_job_t job_i,
  input  fault_e         fault_i,
  input  logic           region_changed_i,
  input  logic [5:0]     payload_bursts_i,
  input  logic           saves_read_i,
  input  logic           payload_written_i,
  input  logic           payload_failed_i,
  input  logic           read_saved_i,

  output logic           completion_valid_o,
  input  logic           completion_ready_i,
  output logic [9:0]     cq_o,
  output completion_t    completion_o,
  output logic [1:0]     op_valid_o,
  input  logic [1:0]     op_ready_i,
  output op_t [1:0]      ops_o
);
  localparam int Bursts = 512;

  typedef struct packed {
    slot_t       slot;
    logic [5:0]  payload_bursts;
    logic        saves_read;
    logic        first;
    logic [9:0]  cq;
    // What a failure needs.
    fault_e      fault;
    action_e     action;
    logic        reliable;
    logic        claims;
    logic        holds;
    psn_t        psn;
    logic [23:0] msn;
    // What success gives.
    notice_t     notice;
    logic        completes;
    completion_t completion;
  } pending_t;

  pending_t pushed, oldest, head;
  notice_t notice;
  fault_e fault;
  logic [$clog2(Bursts):0] bursts_q, unused_answers;  // that jobs here await
  logic [$clog2(Depth):0] pending, reads_q;           // saved, and claimed by no job yet
  logic [5:0] answered_q;
  logic [1:0] lanes, lane_ready, lane_empty;
  logic oldest_valid, head_room, head_valid, answer_valid, answer_failed, takes_early, awaits_answer, lost_q;
  logic has_failed, fatal, written, completes, is_final, may_tell;

  always_comb begin
    pushed = '{
      slot: job_i.slot, payload_bursts: payload_bursts_i, saves_read: saves_read_i, first: job_i.first, cq: job_i.cq,
      fault: fault_i, action: job_i.delivery.action, reliable: job_i.reliable, claims: job_i.delivery.claims,
      holds: job_i.holds, psn: job_i.psn, msn: job_i.msn, notice: job_i.delivery.notice,
      completes: job_i.delivery.completes,
      completion: '{qpn: job_i.qpn, kind: COMPLETION_KIND_RECEIVE, index: job_i.receive, status: STATUS_SUCCESS,
                    default: '0}
    };
    if (job_i.delivery.notice.kind == NOTICE_LOCAL_DONE) begin
      pushed.completion.kind = COMPLETION_KIND_SEND_QUEUE;
      if (!region_changed_i) {pushed.completes, pushed.notice.status} = {1'b0, STATUS_LOC_QP_OP_ERR};
    end else begin
      pushed.completion.length        = job_i.delivery.offset + 32'(job_i.bytes);
      pushed.completion.has_immediate = job_i.delivery.has_immediate;
      pushed.completion.solicited     = job_i.solicited;
      pushed.completion.invalidated   = region_changed_i;
      if (job_i.delivery.has_immediate || region_changed_i) pushed.completion.immediate = job_i.immediate;
      if (job_i.delivery.action == ACTION_WRITE) pushed.completion.kind = COMPLETION_KIND_RECEIVE_WRITE;
      if (job_i.delivery.action == ACTION_DATAGRAM) pushed.completion.source_qp = job_i.msn;
    end
  end

  fifo #(.item_t(pending_t), .Depth(Depth), .Chained(Depth > 64)) u_pending (
    .clk_i, .rst_ni, .push_i, .item_i(pushed), .count_o(pending), .valid_o(oldest_valid), .pop_i(head_room),
    .item_o(oldest)
  );

  stream_reg #(.item_t(pending_t)) u_head (
    .clk_i, .rst_ni, .in_valid_i(oldest_valid), .in_ready_o(head_room), .in_item_i(oldest),
    .out_valid_o(head_valid), .out_ready_i(done_o), .out_item_o(head)
  );

  // A QP's first job overwrites its bit, so the table needs no reset.
  ram #(.word_t(logic), .Depth(2 ** $bits(slot_t)), .Forward(1'b1)) u_failed (
    .clk_i, .write_i(done_o), .write_address_i(head.slot), .write_word_i(fatal),
    .read_i(oldest_valid && head_room), .read_address_i(oldest.slot), .read_word_o(has_failed)
  );

  fifo #(.item_t(logic), .Depth(Bursts)) u_answers (
    .clk_i, .rst_ni, .push_i(payload_written_i), .item_i(payload_failed_i), .count_o(unused_answers),
    .valid_o(answer_valid), .pop_i(takes_early || (done_o && awaits_answer)), .item_o(answer_failed)
  );

  // Room is left for the bursts of the job that is on its way here.
  assign room_o        = !pending[$clog2(Depth)] && int'(bursts_q) < Bursts - 64;
  assign empty_o       = pending == '0 && !head_valid;
  assign awaits_answer = head.payload_bursts != '0;
  assign takes_early   = head_valid && answer_valid && answered_q + 6'd1 < head.payload_bursts;
  assign written       = head_valid && (!awaits_answer || (answer_valid && !takes_early)) &&
                         (!head.saves_read || reads_q != '0);

  assign fault = has_failed && !head.first ? FAULT_SQUASHED :
                 lost_q || (awaits_answer && answer_valid && answer_failed) ? FAULT_MEMORY : head.fault;
  assign fatal = ends_qp(fault, head.action, head.reliable);

  always_comb begin
    {notice, completes, completion_o} = {head.notice, head.completes, head.completion};
    if (fault != FAULT_NONE) begin
      completion_o = '{qpn: head.completion.qpn, kind: COMPLETION_KIND_RECEIVE, index: head.completion.index,
                       status: STATUS_LOC_PROT_ERR, default: '0};
      notice       = '{kind: fatal ? NOTICE_REFUSED : NOTICE_NONE, syndrome: SyndromeRemoteOperation, psn: head.psn,
                       msn: head.msn, index: 16'd1 << EVENT_QP_FATAL, status: STATUS_SUCCESS};
      case (fault)
        FAULT_INVALID: begin
          {notice.syndrome, completion_o.status} = {SyndromeInvalidRequest, STATUS_REM_INV_REQ_ERR};
          notice.index = 16'd1 << (head.action == ACTION_REFUSE ? EVENT_QP_REQ_ERR : EVENT_QP_ACCESS_ERR);
        end
        FAULT_OPCODE: completion_o.status = STATUS_BAD_RESP_ERR;
        FAULT_LENGTH: {notice.syndrome, completion_o.status} = {SyndromeInvalidRequest, STATUS_LOC_LEN_ERR};
        FAULT_KEY: if (!has_descriptor(head.action)) begin
          {notice.syndrome, completion_o.status} = {SyndromeRemoteAccess, STATUS_LOC_ACCESS_ERR};
          notice.index = 16'd1 << EVENT_QP_ACCESS_ERR;
        end
        default: ;
      endcase
      if (fatal) completes = head.holds;
      if (head.holds) notice.index = '0;
      if (head.action inside {ACTION_READ_RESPONSE, ACTION_ATOMIC_RESPONSE}) begin
        {notice.kind, notice.status} = {NOTICE_MISPLACED, completion_o.status};
        completion_o.status          = STATUS_WR_FLUSH_ERR;
      end
      if (fault == FAULT_SQUASHED) begin
        {completes, completion_o.status} = {head.claims, STATUS_WR_FLUSH_ERR};
        notice.kind = head.notice.kind == NOTICE_DRAINED ? NOTICE_DRAINED : NOTICE_NONE;
      end
    end
  end

  assign lanes = {notice.kind == NOTICE_PLACED, !(notice.kind inside {NOTICE_NONE, NOTICE_PLACED})};
  // A failure or a barrier must come after all of its QP's earlier notices, whichever lane they took.
  assign is_final = notice.kind inside {NOTICE_REFUSED, NOTICE_MISPLACED, NOTICE_DRAINED};
  assign may_tell = (lanes & ~lane_ready) == '0 && (!is_final || lane_empty[1]);

  // The requester's notices have their own lane, or traffic both ways would break up every run.
  for (genvar i = 0; i < 2; i++) begin : g_lane
    notice_merger #(.Lane(1'(i))) u_merger (
      .clk_i, .rst_ni, .next_i(head_valid && lanes[i]), .slot_i(head.slot), .notice_i(notice),
      .push_i(done_o && lanes[i]), .ready_o(lane_ready[i]), .empty_o(lane_empty[i]),
      .op_valid_o(op_valid_o[i]), .op_ready_i(op_ready_i[i]), .op_o(ops_o[i])
    );
  end

  assign completion_valid_o = written && may_tell && completes;
  assign done_o             = written && may_tell && (!completes || completion_ready_i);
  assign cq_o               = head.cq;

  always_ff @(posedge clk_i) begin
    bursts_q <= bursts_q + (push_i ? 10'(payload_bursts_i) : '0) - (done_o ? 10'(head.payload_bursts) : '0);
    reads_q  <= reads_q + $bits(reads_q)'(read_saved_i) - $bits(reads_q)'(done_o && head.saves_read);
    if (takes_early) {answered_q, lost_q} <= {answered_q + 6'd1, lost_q || answer_failed};
    if (!rst_ni || done_o) {answered_q, lost_q} <= '0;
    if (!rst_ni) {bursts_q, reads_q} <= '0;
  end

`ifndef SYNTHESIS
  bursts_counted: assert property (@(posedge clk_i) disable iff (!rst_ni)
    empty_o ? bursts_q == '0 : !head_valid || bursts_q >= 10'(head.payload_bursts))
    else $error("lost count of the bursts that jobs await");
`endif
endmodule
