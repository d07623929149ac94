// The short operations: doorbells, state changes, turns, timers, notices, retirements and unreadable
// payload. Combinational.
module upkeep_step
  import layout_pkg::*, nic_pkg::*, transport_pkg::*;
(
  input  logic             enable_i,  // if low, the state passes through
  input  op_t              op_i,
  input  logic [2:0]       prio_i,
  input  logic             may_fetch_i,
  input  logic             at_once_i,  // a doorbell may too
  input  logic [35:0]      tick_i,
  input  qp_config_t       cfg_i,
  input  shared_state_t    shared_i,
  input  requester_state_t requester_i,
  input  responder_state_t responder_i,
  output shared_state_t    shared_o,
  output requester_state_t requester_o,
  output responder_state_t responder_o,
  output logic             fails_o,
  output logic             send_fails_o,  // which UC and UD survive
  output logic             guards_o,
  output logic             restarts_o,  // the context is new
  output logic             timed_out_o,
  output logic             fetches_o,
  output fetch_job_t       fetch_o
);
  qp_state_e target;
  requester_state_t fetching;
  notice_t notice;
  retired_t retired;
  psn_t psn;
  logic [35:0] overdue;
  logic [4:0] requests, replies;
  logic has_requests, takes_replies;

  assign target  = qp_state_e'(op_i.detail[2:0]);
  assign psn     = psn_t'(op_i.body);
  assign notice  = notice_t'(op_i.body);
  assign retired = retired_t'(op_i.body);
  assign overdue = tick_i - requester_i.deadline;

  always_comb begin
    shared_o    = shared_i;
    requester_o = requester_i;
    responder_o = responder_i;
    {fails_o, send_fails_o, guards_o, restarts_o, timed_out_o, fetches_o, requests, replies} = '0;
    {has_requests, takes_replies} = '0;
    {fetch_o, fetching} = 'x;

    if (enable_i) begin
      case (op_i.kind)
        OP_KIND_SQ_DOORBELL: if (shared_i.state != QP_STATE_RESET) requester_o.sq_tail = index_t'(op_i.body);
        OP_KIND_RQ_DOORBELL: if (shared_i.state != QP_STATE_RESET) responder_o.rq_tail = index_t'(op_i.body);
        OP_KIND_WORK:        shared_o.work_in_flight = shared_i.work_in_flight - 11'd1;

        OP_KIND_MODIFY: begin
          if (shared_i.state == QP_STATE_RESET) begin
            if (target == QP_STATE_INIT) begin
              {shared_o, requester_o, responder_o} = '0;
              {shared_o.state, shared_o.used, shared_o.qkey} = {QP_STATE_INIT, 1'b1, op_i.body[31:0]};
              restarts_o = 1'b1;
            end
          end else if (target inside {QP_STATE_ERROR, QP_STATE_RESET}) begin
            fails_o = 1'b1;
            if (target == QP_STATE_RESET) {shared_o.resetting, responder_o} = {1'b1, abandon_replies(responder_i)};
          end else if (shared_i.state == QP_STATE_INIT && target == QP_STATE_RTR) begin
            {shared_o.state, responder_o.expected_psn} = {QP_STATE_RTR, psn};
          end else if (shared_i.state == QP_STATE_RTR && target == QP_STATE_RTS) begin
            shared_o.state = QP_STATE_RTS;
            requester_o    = start_sending_at(requester_i, psn);
            {requester_o.retries_left, requester_o.rnr_retries_left} = {cfg_i.retry_count, cfg_i.rnr_retry};
          end else if (shared_i.state == QP_STATE_SQE && target == QP_STATE_RTS) begin
            // The work request that failed must have been flushed.
            if (requester_i.status == STATUS_SUCCESS) begin
              shared_o.state = QP_STATE_RTS;
              requester_o    = start_sending_at(requester_i, requester_i.high_psn);
              requester_o.blocked = 1'b0;
              {requester_o.send_index, requester_o.fetch_index} = {2{requester_i.retire_index}};
            end
          end else if (shared_i.state == QP_STATE_RTS && target == QP_STATE_SQD) begin
            {shared_o.state, shared_o.draining} = {QP_STATE_SQD, 1'b1};
          end else if (shared_i.state == QP_STATE_SQD && target == QP_STATE_RTS) begin
            {shared_o.state, shared_o.draining, requester_o.blocked} = {QP_STATE_RTS, 2'b00};
          end
          // Replies go on after an error, so the guard of its barrier may not cover them all.
          guards_o = shared_o.resetting && op_i.detail[2:0] < 3'(QpStateCount);
        end

        OP_KIND_UNREADABLE: begin
          if (op_i.detail[0]) begin
            fails_o = takes_packets(shared_i.state);
            if (fails_o) begin
              responder_o = owe(abandon_replies(responder_i), SyndromeRemoteOperation, psn, responder_i.msn);
              shared_o.events[EVENT_QP_FATAL] = 1'b1;
            end
          end else if (cfg_i.service == SERVICE_RC) begin
            // Earlier work must complete first, and going back finds the work request that holds the packet.
            if (psn_t'(psn - requester_i.unacked_psn) <
                psn_t'((requester_i.unreadable ? requester_i.unreadable_psn : requester_i.high_psn) -
                       requester_i.unacked_psn)) begin
              {requester_o.unreadable, requester_o.unreadable_psn} = {1'b1, psn};
              {requester_o.rewind, requester_o.resent}             = 2'b11;
              if (requester_i.timer == TIMER_MODE_ACK) requester_o.timer = TIMER_MODE_OFF;
            end
          end else if (psn_t'(psn - requester_i.placed_psn) <
                       psn_t'(requester_i.send_psn - requester_i.placed_psn)) begin
            // All before it has left. What is queued behind it must leave before it is flushed.
            {requester_o.send_psn, requester_o.unacked_psn, requester_o.placed_psn} = {3{psn}};
            requester_o.retire_due = requester_i.retire_due || psn != requester_i.placed_psn;
            {requester_o.blocked, requester_o.status, send_fails_o, guards_o} = {1'b0, STATUS_LOC_PROT_ERR, 2'b11};
          end
        end

        // The flush that ends in RESET may be what overflows, and the queue's other QPs must hear of it.
        OP_KIND_OVERFLOW: begin
          fails_o = !(shared_i.state inside {QP_STATE_ERROR, QP_STATE_RESET});
          if (fails_o) shared_o.events[EVENT_QP_FATAL] = 1'b1;
          if (op_i.detail[0]) shared_o.events[EVENT_SEND_CQ_ERR] = 1'b1;
          if (op_i.detail[1]) shared_o.events[EVENT_RECEIVE_CQ_ERR] = 1'b1;
        end

        OP_KIND_TIMER: begin
          if (overdue <= 36'h8_0000_0000) begin
            timed_out_o       = requester_i.timer == TIMER_MODE_ACK;
            fails_o           = timed_out_o && requester_i.retries_left == '0;
            requester_o.timer = TIMER_MODE_OFF;
            if (timed_out_o) requester_o = go_back(requester_i);
          end
        end

        OP_KIND_RETIRED: begin
          requester_o.retire_index = requester_i.retire_index + retired.count;
          requester_o.retire_psn   = retired.psn;
          requester_o.retire_due   = retired.psn != requester_i.placed_psn &&
                                     (requester_i.retire_due || retired.count != '0);
          requester_o.retire_busy  = 1'b0;
          requester_o.blocked      = 1'b0;
        end

        OP_KIND_NOTICE: begin
          fails_o = notice.kind inside {NOTICE_REFUSED, NOTICE_MISPLACED};
          // A duplicate's ACK must not displace a NAK. After a replayed READ it shows the requester any reply
          // that was abandoned.
          if (notice.kind == NOTICE_ACK || (notice.kind == NOTICE_REFUSED && cfg_i.service == SERVICE_RC) ||
              (notice.kind inside {NOTICE_ACK_AGAIN, NOTICE_DUPLICATE_SAVED} && notice.syndrome != SyndromeNone &&
               (!responder_i.ack_pending || responder_i.ack_syndrome == SyndromeAck))) begin
            responder_o = owe(responder_i, notice.syndrome, notice.psn, notice.msn);
          end
          if (notice.kind inside {NOTICE_READ_SAVED, NOTICE_DUPLICATE_SAVED}) responder_o.reply_ready = notice.index;
          // A READ's response acknowledges all that came before it.
          if (notice.kind == NOTICE_READ_SAVED && !is_fatal(responder_i.ack_syndrome)) responder_o.ack_pending = 1'b0;
          if (notice.kind inside {NOTICE_PLACED, NOTICE_MISPLACED}) begin
            requester_o.placed_psn = notice.psn;
            requester_o.blocked    = 1'b0;
            requester_o.retire_due = requester_i.retire_due || notice.psn != requester_i.placed_psn;
          end
          // Placement has completed the receive that the QP held.
          if (fails_o) {responder_o.holding, responder_o.rq_head} =
              {1'b0, responder_i.rq_head + index_t'(responder_i.holding)};
          // Responses that came later were squashed, and with them the place of any error that they showed.
          if (notice.kind == NOTICE_REFUSED && cfg_i.service == SERVICE_RC &&
              requester_i.placed_psn != requester_i.unacked_psn) begin
            requester_o.status = STATUS_SUCCESS;
          end
          if (notice.kind == NOTICE_REFUSED) shared_o.events = shared_i.events | EventCount'(notice.index);
          if (notice.kind == NOTICE_LOCAL_DONE) begin
            {requester_o.local_busy, requester_o.fetch_epoch} = {1'b0, !requester_i.fetch_epoch};
            send_fails_o = notice.status != STATUS_SUCCESS;
            if (send_fails_o) requester_o.status = notice.status;
            else {requester_o.retire_index, requester_o.send_index, requester_o.fetch_index} =
                {3{requester_i.send_index + 16'd1}};
          end
          if (notice.kind == NOTICE_MISPLACED) requester_o.status = notice.status;
          if (notice.kind == NOTICE_DRAINED) shared_o.drain = DRAIN_STATE_DONE;
        end

        default: ;
      endcase

      if (op_i.kind == OP_KIND_TURN ? turn_of(op_i.detail[4:0]) == TURN_DATA
                                    : op_i.kind == OP_KIND_SQ_DOORBELL && at_once_i) begin
        fetching = requester_i;
        if (op_i.kind == OP_KIND_SQ_DOORBELL) fetching.sq_tail = index_t'(op_i.body);
        has_requests  = wants_requests(fetching, shared_i);
        takes_replies = wants_replies(responder_i, shared_i) && (!has_requests || shared_i.replies_first);
        requests      = next_batch(fetching.sq_tail - requester_i.fetch_index, requester_i.fetch_shift);
        replies       = next_batch(responder_i.reply_ready - responder_i.reply_fetch, responder_i.fetch_shift);
        fetches_o     = may_fetch_i && (has_requests || takes_replies);
        fetch_o       = '{slot: op_i.slot, pd: cfg_i.pd, prio: prio_i, is_reply: 1'b0, shift: requester_i.fetch_shift,
                          epoch: requester_i.fetch_epoch, ring: send_ring(cfg_i), index: requester_i.fetch_index,
                          count: requests};
        if (takes_replies) begin
          {fetch_o.is_reply, fetch_o.ring, fetch_o.shift} = {1'b1, reply_ring(cfg_i), responder_i.fetch_shift};
          {fetch_o.index, fetch_o.count} = {responder_i.reply_fetch, replies};
        end
        if (fetches_o) begin
          if (takes_replies) responder_o.reply_fetch = responder_i.reply_fetch + index_t'(replies);
          else requester_o.fetch_index = requester_i.fetch_index + index_t'(requests);
          shared_o.replies_first  = !takes_replies;
          shared_o.work_in_flight = shared_i.work_in_flight + 11'(fetch_o.count);
        end
      end
    end
  end
endmodule
