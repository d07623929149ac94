// Rules that several parts of the commit stage share.
package transport_pkg;
  import layout_pkg::*, nic_pkg::*;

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
  function automatic index_t replies_from(index_t index, index_t ready);
    index_t count = ready - index;
    return count[15] ? '0 : count;
  endfunction

  // A QP keeps up to eight batches in flight.
  function automatic logic [4:0] next_batch(index_t waiting, index_t in_flight, logic [2:0] shift);
    logic [4:0] batch = 5'd16 >> shift;
    if (in_flight > (16'd112 >> shift)) return '0;
    return waiting < index_t'(batch) ? 5'(waiting) : batch;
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

  function automatic logic [4:0] requests_to_fetch(requester_state_t requester, shared_state_t shared);
    if (!sender_may_run(requester, shared)) return '0;
    return next_batch(requester.sq_tail - requester.fetch_index, requester.fetch_index - requester.send_index,
                      requester.fetch_shift);
  endfunction

  function automatic logic [4:0] replies_to_fetch(responder_state_t responder, shared_state_t shared);
    if (shared.paced) return '0;
    return next_batch(replies_from(responder.reply_fetch, responder.reply_ready),
                      responder.reply_fetch - responder.reply_head, responder.fetch_shift);
  endfunction
endpackage
