// Rules that several parts of the commit stage share.
package transport_pkg;
  import layout_pkg::*, nic_pkg::*;

  // What follows from an operation and its QP's configuration alone.
  typedef struct packed {
    logic [2:0]  prio;
    logic [24:0] packets;      // that a work request or a RETH's length takes
    logic        is_stranger;  // a packet for another QP of this slot
    outcome_e    refusal;      // of a packet, for its service, source or partition
    status_e     fault;        // why a work request must fail
  } facts_t;

  // The rare things that a context may owe, most urgent first. A chores turn does one.
  typedef enum logic [3:0] {
    CHORE_NONE, CHORE_EVENT, CHORE_DEPARTED, CHORE_REWIND, CHORE_FLUSH_SENDS, CHORE_FLUSH_RECEIVES, CHORE_BARRIER,
    CHORE_SQ_DRAINED, CHORE_LEAVE_SRQ, CHORE_RESET
  } chore_e;

  function automatic logic is_before(psn_t psn, psn_t other);
    return psn_t'(psn - other) >= 24'h80_0000;
  endfunction

  function automatic logic is_fatal(logic [7:0] syndrome);
    return syndrome inside {SyndromeInvalidRequest, SyndromeRemoteAccess, SyndromeRemoteOperation};
  endfunction

  // One tick more, since part of the present one has gone.
  function automatic logic [35:0] ack_deadline(logic [35:0] tick, logic [4:0] timeout);
    return tick + (36'd4 << timeout) + 36'd1;
  endfunction

  // Spends a retry on going back to the oldest unacknowledged packet. With none left the QP fails,
  // which shows as a status.
  function automatic requester_state_t go_back(requester_state_t old);
    requester_state_t state = old;
    state.timer = TIMER_MODE_OFF;
    if (old.retries_left == '0) begin
      state.status = STATUS_RETRY_EXC_ERR;
    end else begin
      state.retries_left = old.retries_left - 3'd1;
      state.rewind       = 1'b1;
      state.resent       = 1'b1;
    end
    return state;
  endfunction

  // A fatal NAK is never replaced.
  function automatic responder_state_t owe(responder_state_t old, logic [7:0] syndrome, psn_t psn, logic [23:0] msn);
    responder_state_t state = old;
    if (!(old.ack_pending && is_fatal(old.ack_syndrome))) begin
      state.ack_pending  = 1'b1;
      state.ack_syndrome = syndrome;
      state.ack_psn      = psn;
      state.ack_msn      = msn;
    end
    return state;
  endfunction

  function automatic responder_state_t abandon_replies(responder_state_t old);
    responder_state_t state = old;
    state.reply_head  = old.reply_tail;
    state.reply_fetch = old.reply_tail;
    state.reply_sent  = '0;
    state.duplicates  = '0;
    return state;
  endfunction

  // Abandoning replies can put `index` past those that are ready.
  function automatic logic has_replies(index_t index, index_t ready);
    return ready != index && index_t'(ready - index) < 16'h8000;
  endfunction

  // A QP keeps up to eight batches in flight.
  function automatic logic may_add_batch(index_t in_flight, logic [2:0] shift);
    return in_flight <= (16'd112 >> shift);
  endfunction

  function automatic logic [4:0] next_batch(index_t waiting, logic [2:0] shift);
    logic [4:0] batch = 5'd16 >> shift;
    return (waiting & (16'hfff0 >> shift | 16'hf000)) == '0 ? 5'(waiting) : batch;
  endfunction

  function automatic logic takes_packets(qp_state_e state);
    return state inside {QP_STATE_RTR, QP_STATE_RTS, QP_STATE_SQD, QP_STATE_SQE};
  endfunction

  function automatic requester_state_t start_sending_at(requester_state_t old, psn_t psn);
    requester_state_t state = old;
    {state.send_psn, state.message_psn, state.high_psn}     = {3{psn}};
    {state.unacked_psn, state.placed_psn, state.retire_psn} = {3{psn}};
    return state;
  endfunction

  function automatic logic sender_may_run(requester_state_t requester, shared_state_t shared);
    return shared.state inside {QP_STATE_RTS, QP_STATE_SQD} && !shared.paced && !requester.rewind &&
           !requester.blocked && !requester.local_busy && requester.timer != TIMER_MODE_RNR;
  endfunction

  function automatic logic wants_requests(requester_state_t requester, shared_state_t shared);
    return sender_may_run(requester, shared) && requester.sq_tail != requester.fetch_index &&
           may_add_batch(requester.fetch_index - requester.send_index, requester.fetch_shift);
  endfunction

  function automatic logic wants_replies(responder_state_t responder, shared_state_t shared);
    return !shared.paced && has_replies(responder.reply_fetch, responder.reply_ready) &&
           may_add_batch(responder.reply_fetch - responder.reply_head, responder.fetch_shift);
  endfunction

  // An ACK never overtakes an earlier READ's response. After an error a duplicate may never become ready.
  function automatic logic ack_is_due(responder_state_t responder, shared_state_t shared);
    return responder.ack_pending && !has_replies(responder.reply_head, responder.reply_ready) &&
           (responder.duplicates == '0 || shared.state inside {QP_STATE_ERROR, QP_STATE_RESET});
  endfunction

  // They go with the CNPs. On another priority, an ACK could overtake a READ's response.
  function automatic logic has_express_acks(settings_t settings, responder_state_t responder);
    return settings.express_acks && !responder.has_read;
  endfunction

  // UC and UD retire only what has left, so their guard need only hold back a flush.
  function automatic logic wants_walk(requester_state_t requester);
    return requester.retire_due && !requester.retire_busy;
  endfunction

  function automatic logic may_walk(qp_t qp);
    return wants_walk(qp.requester) && (!qp.requester.guarded || qp.cfg.service != SERVICE_RC);
  endfunction

  function automatic logic is_caught_up(requester_state_t requester);
    return !requester.retire_due && !requester.retire_busy;
  endfunction

  function automatic logic must_flush_sends(qp_t qp);
    return (qp.shared.drain == DRAIN_STATE_DONE || qp.shared.state == QP_STATE_SQE) && is_caught_up(qp.requester) &&
           qp.requester.sq_tail != qp.requester.retire_index;
  endfunction

  function automatic logic must_flush_receives(qp_t qp);
    return qp.shared.drain == DRAIN_STATE_DONE && is_caught_up(qp.requester) &&
           qp.responder.rq_tail != qp.responder.rq_head;
  endfunction

  function automatic chore_e next_chore(qp_t qp);
    requester_state_t it = qp.requester;
    logic is_empty = qp.shared.drain == DRAIN_STATE_DONE && is_caught_up(it) && !must_flush_sends(qp) &&
                     !must_flush_receives(qp);
    if (qp.shared.events != '0) return CHORE_EVENT;
    if (qp.cfg.service != SERVICE_RC && !it.guarded &&
        (it.placed_psn != it.unacked_psn || it.unacked_psn != it.send_psn)) return CHORE_DEPARTED;
    // Going back needs to know which work request holds the oldest unacknowledged packet.
    if (it.rewind && is_caught_up(it) && it.placed_psn == it.unacked_psn) return CHORE_REWIND;
    if (must_flush_sends(qp) && !it.guarded) return CHORE_FLUSH_SENDS;
    if (must_flush_receives(qp) && !it.guarded) return CHORE_FLUSH_RECEIVES;
    if (qp.shared.state == QP_STATE_ERROR && qp.shared.drain == DRAIN_STATE_NOT_STARTED) return CHORE_BARRIER;
    if (qp.shared.draining && it.retire_index == it.send_index && !it.local_busy && it.send_psn == it.message_psn &&
        it.send_psn == it.high_psn) return CHORE_SQ_DRAINED;
    if (is_empty && qp.cfg.uses_srq && !qp.shared.left_srq) return CHORE_LEAVE_SRQ;
    if (is_empty && qp.shared.resetting && !it.guarded && qp.shared.work_in_flight == '0 &&
        !qp.responder.ack_pending && !qp.shared.cnp_pending) return CHORE_RESET;
    return CHORE_NONE;
  endfunction
endpackage
