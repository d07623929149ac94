// After any operation, starts what the context now owes and there is room for, and queues the QP for
// the rest. That is why the commit stage never waits. Combinational.
module follow_up
  import layout_pkg::*, nic_pkg::*, transport_pkg::*;
(
  input  logic                 enable_i,  // if low, the context passes through
  input  slot_t                slot_i,
  input  logic [35:0]          tick_i,
  input  logic [7:0]           segments_queued_i,
  input  logic                 may_cnp_i,
  input  logic                 may_ack_i,
  input  logic                 express_acks_i,  // they go with the CNPs
  input  logic                 may_retire_i,
  input  logic                 may_drain_i,
  input  logic [3:0]           pace_level_i,
  input  logic                 rate_behind_i,
  input  qp_t                  qp_i,
  output qp_t                  qp_o,
  output logic                 cnp_o,
  output logic                 ack_o,
  output logic                 retire_o,
  output retire_job_t          retire_job_o,
  output logic                 drain_o,
  output logic [TurnCount-1:0] turns_o,
  output logic                 sleep_o,
  output logic [3:0]           level_o
);
  localparam index_t RetireBatch = 16'd1024;

  requester_state_t requester;
  responder_state_t responder;
  shared_state_t shared;
  logic [TurnCount-1:0] wants;
  logic [35:0] left;
  index_t sends, receives;
  psn_t span;
  logic caught_up, ack_due, needs_drain, walk, flush_sends, flush_receives, must_retire, polls;

  logic unreliable;
  assign unreliable = qp_i.cfg.service != SERVICE_RC;

  assign qp_o = '{runs: qp_i.runs, shared: shared, responder: responder, requester: requester, cfg: qp_i.cfg};

  always_comb begin
    requester    = qp_i.requester;
    responder    = qp_i.responder;
    shared       = qp_i.shared;
    retire_job_o = '0;
    {cnp_o, ack_o, retire_o, drain_o, turns_o, sleep_o, level_o, wants, left, sends, receives, span} = '0;
    {caught_up, ack_due, needs_drain, walk, flush_sends, flush_receives, must_retire, polls} = '0;

    if (enable_i) begin
      if (shared.state == QP_STATE_ERROR) requester.timer = TIMER_MODE_OFF;

      // UC and UD complete without ACKs. What was sent before the guard was set has left once it lifts.
      if (unreliable && !requester.guarded) begin
        if (requester.placed_psn != requester.unacked_psn) {requester.retire_due, requester.blocked} = 2'b10;
        requester.placed_psn = requester.unacked_psn;
        if (requester.unacked_psn != requester.send_psn)
          {requester.guarded, requester.guard_ticket} = {1'b1, segments_queued_i};
        requester.unacked_psn = requester.send_psn;
      end

      // Going back needs to know which work request holds the oldest unacknowledged packet.
      caught_up = !requester.retire_due && !requester.retire_busy;
      if (requester.rewind && caught_up && requester.placed_psn == requester.unacked_psn) begin
        requester.send_index  = requester.retire_index;
        requester.fetch_index = requester.retire_index;
        requester.message_psn = requester.retire_psn;
        requester.send_psn    = requester.unacked_psn;
        requester.rewind      = 1'b0;
        requester.blocked     = 1'b0;
      end

      // An ACK never overtakes an earlier READ's response. After an error a duplicate may never become ready.
      ack_due = responder.ack_pending && replies_from(responder.reply_head, responder.reply_ready) == '0 &&
                (responder.duplicates == '0 || shared.state inside {QP_STATE_ERROR, QP_STATE_RESET});
      cnp_o   = shared.cnp_pending && may_cnp_i;
      ack_o   = ack_due && may_ack_i && !cnp_o;
      if (cnp_o) shared.cnp_pending = 1'b0;
      if (ack_o) responder.ack_pending = 1'b0;

      sends          = requester.sq_tail - requester.retire_index;
      receives       = responder.rq_tail - responder.rq_head;
      span           = requester.placed_psn - requester.retire_psn;
      walk           = requester.retire_due && !requester.retire_busy;
      flush_sends    = (shared.drain == DRAIN_STATE_DONE || shared.state == QP_STATE_SQE) && caught_up && sends != '0;
      flush_receives = shared.drain == DRAIN_STATE_DONE && caught_up && receives != '0;
      retire_o       = may_retire_i && (shared.events != '0 ||
                       ((walk || flush_sends || flush_receives) && (!requester.guarded || (unreliable && walk))));
      if (retire_o) begin
        retire_job_o = '{
          slot: slot_i, qpn: qp_i.cfg.qpn, cq: qp_i.cfg.send_cq, ring: send_ring(qp_i.cfg),
          index: requester.retire_index, count: sends, flush: !walk, kind: COMPLETION_KIND_SEND_QUEUE,
          status: requester.status, mtu_log: qp_i.cfg.mtu_log, psn: requester.retire_psn, span: span
        };
        if (shared.events != '0) begin
          {retire_job_o.cq, retire_job_o.kind, retire_job_o.flush} = {10'(EventCq), COMPLETION_KIND_EVENT, 1'b1};
          retire_job_o.count = 16'd1;
          for (int i = EventCount - 1; i >= 0; i--) if (shared.events[i]) retire_job_o.index = index_t'(i);
          shared.events = shared.events & (shared.events - 1'b1);
        end else if (walk) begin
          // Each work request takes at least one PSN, which bounds how many can have ended.
          if (sends > RetireBatch) retire_job_o.count = RetireBatch;
          if (span < psn_t'(retire_job_o.count)) retire_job_o.count = index_t'(span);
          {walk, requester.retire_due, requester.retire_busy} = 3'b001;
        end else if (flush_sends) begin
          {flush_sends, requester.retire_index, requester.status} = {1'b0, requester.sq_tail, STATUS_SUCCESS};
        end else begin
          {retire_job_o.cq, retire_job_o.kind, retire_job_o.status} =
              {qp_i.cfg.receive_cq, COMPLETION_KIND_RECEIVE, STATUS_SUCCESS};
          {retire_job_o.index, retire_job_o.count}                  = {responder.rq_head, receives};
          {flush_receives, responder.rq_head}                       = {1'b0, responder.rq_tail};
        end
      end

      needs_drain = shared.state == QP_STATE_ERROR && shared.drain == DRAIN_STATE_NOT_STARTED;
      drain_o     = needs_drain && may_drain_i;
      if (drain_o) begin
        {shared.drain, shared.placement_used}       = {DRAIN_STATE_WAITING, 1'b1};
        {requester.guarded, requester.guard_ticket} = {1'b1, segments_queued_i};
      end

      // The events that say that work has come to an end.
      if (shared.draining && requester.retire_index == requester.send_index && !requester.local_busy &&
          requester.send_psn == requester.message_psn && requester.send_psn == requester.high_psn) begin
        {shared.draining, shared.events[EVENT_SQ_DRAINED]} = 2'b01;
      end
      if (shared.drain == DRAIN_STATE_DONE && caught_up && !flush_sends && !flush_receives) begin
        if (qp_i.cfg.uses_srq && !shared.left_srq) {shared.left_srq, shared.events[EVENT_LAST_WQE_REACHED]} = 2'b11;
        if (shared.resetting && !requester.guarded && shared.work_in_flight == '0 && !responder.ack_pending &&
            !shared.cnp_pending) begin
          {shared.state, shared.resetting, shared.events[EVENT_RESET_DONE]} = {QP_STATE_RESET, 2'b01};
        end
      end

      must_retire = walk || flush_sends || flush_receives || shared.events != '0;
      polls       = (must_retire || unreliable || shared.resetting) && requester.guarded;

      wants[TURN_DATA]   = requests_to_fetch(requester, shared) != '0 || replies_to_fetch(responder, shared) != '0;
      wants[TURN_ACK]    = ack_due && !ack_o && !express_acks_i;
      wants[TURN_CNP]    = shared.cnp_pending || (ack_due && !ack_o && express_acks_i);
      wants[TURN_CHORES] = (needs_drain && !drain_o) || shared.events != '0 || rate_behind_i ||
                           (must_retire && (!requester.guarded || (unreliable && walk)));
      turns_o            = wants & ~shared.queued;
      shared.queued      = wants | shared.queued;

      // Level n holds a QP for 4^n ticks. It takes the longest that does not overshoot, unless a shorter
      // one holds it already.
      if (polls || shared.paced || requester.timer != TIMER_MODE_OFF) begin
        left = requester.deadline - tick_i;
        if (!polls && !left[35]) begin
          for (int i = 1; i < TimerLevels; i++) if (left >> (2 * i) != '0) level_o = 4'(i);
        end
        if (!polls && shared.paced && (requester.timer == TIMER_MODE_OFF || pace_level_i < level_o)) begin
          level_o = pace_level_i;
        end
        sleep_o = (shared.armed & ~(12'hffe << level_o)) == '0;
        if (sleep_o) shared.armed[level_o] = 1'b1;
      end
    end
  end
endmodule
