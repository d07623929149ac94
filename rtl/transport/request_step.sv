// The responder's answer to a request packet: sequence, NAKs, READs, atomics and duplicates. Combinational.
module request_step
  import layout_pkg::*, nic_pkg::*, transport_pkg::*, wire_pkg::*;
(
  input  logic             enable_i,  // if low, the state passes through
  input  parsed_frame_t    packet_i,
  input  logic [24:0]      psns_i,    // that it takes, if it is a READ
  input  qp_config_t       cfg_i,
  input  logic             shared_waiting_i,
  input  index_t           shared_head_i,
  input  responder_state_t state_i,
  output responder_state_t state_o,
  output delivery_t        delivery_o,
  output outcome_e         outcome_o
);
  responder_state_t message_state;
  delivery_t message_delivery;
  outcome_e message_outcome;
  logic is_message, is_atomic, has_right, read_allowed, has_slot, was_read, queues_reply, avoids_read;
  psn_t behind;

  message_step u_message (
    .enable_i, .packet_i, .cfg_i, .shared_waiting_i, .shared_head_i, .state_i, .is_message_o(is_message),
    .state_o(message_state), .delivery_o(message_delivery), .outcome_o(message_outcome)
  );

  assign is_atomic = has_atomic_eth(packet_i.opcode);

  always_comb begin
    state_o    = state_i;
    delivery_o = '0;
    outcome_o  = OUTCOME_NONE;
    {has_right, read_allowed, has_slot, was_read, queues_reply, avoids_read, behind} = '0;

    if (enable_i && cfg_i.service != SERVICE_RC) begin
      {state_o, delivery_o, outcome_o} = {message_state, message_delivery, message_outcome};
    end else if (enable_i) begin
      behind       = state_i.read_end_psn - packet_i.psn;
      was_read     = state_i.has_read && 25'(behind) >= psns_i && behind <= 24'h80_0000;
      has_right    = is_atomic ? cfg_i.remote_atomic : packet_i.opcode == OpReadRequest && cfg_i.remote_read;
      read_allowed = has_right && (is_atomic ? packet_i.va[2:0] == '0 : packet_i.dma_length <= MaxMessage);
      has_slot     = index_t'(state_i.reply_tail - state_i.reply_head - index_t'(state_i.duplicates)) <
                     index_t'(cfg_i.max_dest_rd_atomic);

      if (is_before(packet_i.psn, state_i.expected_psn)) begin
        outcome_o = OUTCOME_DUPLICATE_REQUEST;
        // Linux takes an ACK that names the last PSN of a READ or an atomic for its response, and completes it empty.
        avoids_read = state_i.has_read && state_i.read_end_psn == state_i.expected_psn;
        if (is_message) begin
          delivery_o.notice.kind = NOTICE_ACK_AGAIN;
        end else if (read_allowed && was_read) begin
          // The requester has gone back, and will ask again for whatever follows.
          if (is_before(packet_i.psn, state_i.queued_end_psn)) state_o = abandon_replies(state_i);
          if (state_o.duplicates < cfg_i.max_dest_rd_atomic) begin
            queues_reply           = 1'b1;
            state_o.duplicates     = state_o.duplicates + 8'd1;
            delivery_o.action      = is_atomic ? ACTION_REPLAY_ATOMIC : ACTION_SAVE_READ;
            delivery_o.notice.kind = NOTICE_DUPLICATE_SAVED;
          end
        end
      end else if (packet_i.psn != state_i.expected_psn) begin
        outcome_o              = OUTCOME_OUT_OF_SEQUENCE;
        state_o.nak_sent       = 1'b1;
        delivery_o.notice.kind = state_i.nak_sent ? NOTICE_NONE : NOTICE_ACK;
      end else begin
        if (read_allowed && has_slot && state_i.message == MESSAGE_KIND_NONE) begin
          outcome_o              = OUTCOME_REQUEST_ACCEPTED;
          queues_reply           = 1'b1;
          state_o.msn            = state_i.msn + 24'd1;
          state_o.expected_psn   = packet_i.psn + psn_t'(psns_i);
          state_o.read_end_psn   = state_o.expected_psn;
          state_o.has_read       = 1'b1;
          state_o.since_ack      = '0;
          state_o.atomic_tail    = state_i.atomic_tail + 8'(is_atomic);
          state_o.atomics_saved  = state_i.atomics_saved +
                                   8'(is_atomic && state_i.atomics_saved < cfg_i.max_dest_rd_atomic);
          delivery_o.action      = !is_atomic ? ACTION_SAVE_READ :
                                   packet_i.opcode == OpFetchAdd ? ACTION_FETCH_ADD : ACTION_COMPARE_SWAP;
          delivery_o.notice.kind = NOTICE_READ_SAVED;
        end else begin
          {state_o, delivery_o, outcome_o} = {message_state, message_delivery, message_outcome};
        end
        state_o.nak_sent = outcome_o == OUTCOME_OUT_OF_BUFFER;
        if (outcome_o == OUTCOME_OUT_OF_BUFFER) delivery_o.notice.kind = NOTICE_ACK;
        if (outcome_o == OUTCOME_INVALID_REQUEST && delivery_o.action == ACTION_NOTHING) begin
          delivery_o.action = has_right && state_i.message == MESSAGE_KIND_NONE ? ACTION_REFUSE_ACCESS : ACTION_REFUSE;
        end
      end

      if (queues_reply) begin
        state_o.reply_tail      = state_i.reply_tail + 16'd1;
        state_o.queued_end_psn  = packet_i.psn + psn_t'(psns_i);
        delivery_o.rkey         = packet_i.rkey;
        delivery_o.va           = packet_i.va;
        delivery_o.span         = delivery_o.action inside {ACTION_FETCH_ADD, ACTION_COMPARE_SWAP} ? AtomicBytes :
                                  packet_i.dma_length;
        delivery_o.index        = state_i.reply_tail;
        delivery_o.notice.index = state_o.reply_tail;
      end
      delivery_o.notice.psn      = state_i.expected_psn - psn_t'(outcome_o == OUTCOME_DUPLICATE_REQUEST);
      delivery_o.notice.msn      = state_o.msn;
      delivery_o.notice.syndrome = outcome_o == OUTCOME_OUT_OF_SEQUENCE ? SyndromeSequence :
                                   outcome_o == OUTCOME_OUT_OF_BUFFER ? SyndromeRnr | 8'(cfg_i.min_rnr_timer) :
                                       SyndromeAck;
      if (avoids_read && is_message) delivery_o.notice.psn = packet_i.psn;
      else if (avoids_read) delivery_o.notice.syndrome = SyndromeNone;
    end
  end
endmodule
