// The responder's answer to a request packet. Combinational.
module request_step
  import layout_pkg::*, nic_pkg::*, transport_pkg::*, wire_pkg::*;
(
  input  logic             enable_i,  // if low, the state passes through
  input  parsed_frame_t    packet_i,
  input  qp_config_t       cfg_i,
  input  responder_state_t state_i,
  output responder_state_t state_o,
  output delivery_t        delivery_o,
  output outcome_e         outcome_o
);
  logic is_send, is_write, is_read, first, last, immediate, takes_receive;
  logic in_order, permitted, lengths_agree, read_allowed, has_slot, was_read, saves_read;
  logic [31:0] bytes, mtu, filled, length;
  logic [24:0] psns;
  psn_t behind;

  assign is_send   = packet_i.opcode <= OpSendOnlyImmediate;
  assign is_write  = !is_send && packet_i.opcode <= OpWriteOnlyImmediate;
  assign is_read   = packet_i.opcode == OpReadRequest;
  assign last      = !(packet_i.opcode inside {OpSendFirst, OpSendMiddle, OpWriteFirst, OpWriteMiddle});
  assign first     = !(packet_i.opcode inside {OpSendMiddle, OpSendLast, OpSendLastImmediate,
                                               OpWriteMiddle, OpWriteLast, OpWriteLastImmediate});
  assign immediate = has_immediate(packet_i.opcode);

  always_comb begin
    state_o    = state_i;
    delivery_o = '0;
    outcome_o  = OUTCOME_NONE;
    {takes_receive, in_order, permitted, lengths_agree, read_allowed, has_slot, was_read, saves_read} = '0;
    {bytes, mtu, filled, length, psns, behind} = '0;

    if (enable_i) begin
      bytes  = 32'(packet_i.payload_length);
      mtu    = 32'd1 << cfg_i.mtu_log;
      filled = state_i.offset + bytes;
      length = first ? packet_i.dma_length : state_i.length;
      psns   = packet_count(packet_i.dma_length, cfg_i.mtu_log);
      behind = state_i.read_end_psn - packet_i.psn;

      takes_receive = is_send || (is_write && immediate);
      in_order      = state_i.message == (first ? MESSAGE_KIND_NONE : is_send ? MESSAGE_KIND_SEND : MESSAGE_KIND_WRITE);
      read_allowed  = is_read && cfg_i.remote_read && packet_i.dma_length <= MaxMessage;
      has_slot      = index_t'(state_i.reply_tail - state_i.reply_head - index_t'(state_i.duplicates)) <
                      index_t'(cfg_i.max_dest_rd_atomic);
      permitted     = is_send || (is_write && cfg_i.remote_write) || (read_allowed && has_slot);
      was_read      = state_i.has_read && 25'(behind) >= psns && behind <= 24'h80_0000;
      lengths_agree = (last ? bytes <= mtu && (first || bytes != '0) : bytes == mtu) &&
                      (is_send ? filled <= MaxMessage : last ? filled == length : filled < length && length <= MaxMessage);

      delivery_o.notice.syndrome = SyndromeAck;
      delivery_o.notice.psn      = state_i.expected_psn;

      if (is_before(packet_i.psn, state_i.expected_psn)) begin
        outcome_o             = OUTCOME_DUPLICATE_REQUEST;
        delivery_o.notice.psn = state_i.expected_psn - 24'd1;
        if (is_send || is_write) begin
          delivery_o.notice.kind = NOTICE_ACK_AGAIN;
        end else if (read_allowed && was_read) begin
          // The requester has gone back, and will ask again for whatever follows.
          if (is_before(packet_i.psn, state_i.queued_end_psn)) state_o = abandon_replies(state_i);
          if (state_o.duplicates < cfg_i.max_dest_rd_atomic) begin
            saves_read             = 1'b1;
            state_o.duplicates     = state_o.duplicates + 8'd1;
            delivery_o.notice.kind = NOTICE_DUPLICATE_SAVED;
          end
        end
      end else if (packet_i.psn != state_i.expected_psn) begin
        outcome_o                  = OUTCOME_OUT_OF_SEQUENCE;
        state_o.nak_sent           = 1'b1;
        delivery_o.notice.kind     = state_i.nak_sent ? NOTICE_NONE : NOTICE_ACK;
        delivery_o.notice.syndrome = SyndromeSequence;
      end else if (in_order && permitted && takes_receive && state_i.rq_head == state_i.rq_tail) begin
        outcome_o                  = OUTCOME_OUT_OF_BUFFER;
        state_o.nak_sent           = 1'b1;
        delivery_o.notice.kind     = NOTICE_ACK;
        delivery_o.notice.syndrome = SyndromeRnr | 8'(cfg_i.min_rnr_timer);
      end else if (!in_order || !permitted || (!is_read && !lengths_agree)) begin
        outcome_o                = OUTCOME_INVALID_REQUEST;
        state_o.nak_sent         = 1'b0;
        delivery_o.action        = ACTION_REFUSE;
        delivery_o.takes_receive = state_i.message == MESSAGE_KIND_SEND || (in_order && permitted && takes_receive);
      end else begin
        outcome_o            = OUTCOME_REQUEST_ACCEPTED;
        state_o.nak_sent     = 1'b0;
        state_o.msn          = state_i.msn + 24'(last);
        state_o.expected_psn = packet_i.psn + (is_read ? psn_t'(psns) : 24'd1);
        state_o.since_ack    = '0;
        if (is_read) begin
          saves_read             = 1'b1;
          state_o.has_read       = 1'b1;
          state_o.read_end_psn   = state_o.expected_psn;
          delivery_o.notice.kind = NOTICE_READ_SAVED;
        end else begin
          state_o.message = last ? MESSAGE_KIND_NONE : is_send ? MESSAGE_KIND_SEND : MESSAGE_KIND_WRITE;
          state_o.offset  = last ? '0 : filled;
          state_o.rq_head = state_i.rq_head + index_t'(last && takes_receive);
          if (is_write && first) {state_o.va, state_o.rkey, state_o.length} = {packet_i.va, packet_i.rkey, length};

          delivery_o.action        = is_send ? ACTION_RECEIVE : ACTION_WRITE;
          delivery_o.rkey          = state_o.rkey;
          delivery_o.va            = state_o.va + 64'(state_i.offset);
          delivery_o.span          = first ? length : bytes;
          delivery_o.offset        = state_i.offset;
          delivery_o.index         = state_i.rq_head;
          delivery_o.takes_receive = last && takes_receive;
          delivery_o.has_immediate = immediate;
          if (packet_i.ack_request || (cfg_i.ack_interval != '0 && state_i.since_ack + 8'd1 >= cfg_i.ack_interval)) begin
            delivery_o.notice.kind = NOTICE_ACK;
          end else if (cfg_i.ack_interval != '0) begin
            state_o.since_ack = state_i.since_ack + 8'd1;
          end
        end
      end

      if (saves_read) begin
        state_o.reply_tail      = state_i.reply_tail + 16'd1;
        state_o.queued_end_psn  = packet_i.psn + psn_t'(psns);
        delivery_o.action       = ACTION_SAVE_READ;
        delivery_o.rkey         = packet_i.rkey;
        delivery_o.va           = packet_i.va;
        delivery_o.span         = packet_i.dma_length;
        delivery_o.index        = state_i.reply_tail;
        delivery_o.notice.index = state_o.reply_tail;
      end
      delivery_o.notice.msn = state_o.msn;
    end
  end
endmodule
