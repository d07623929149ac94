// A SEND or WRITE packet's effect on the message in progress, supposing it to be in sequence.
// Combinational.
module message_step
  import layout_pkg::*, nic_pkg::*, wire_pkg::*;
(
  input  logic             enable_i,  // if low, the state passes through
  input  parsed_frame_t    packet_i,
  input  qp_config_t       cfg_i,
  input  logic             shared_waiting_i,  // the shared receive queue has a receive,
  input  index_t           shared_head_i,     // at this index
  input  responder_state_t state_i,
  output logic             is_message_o,
  output responder_state_t state_o,
  output delivery_t        delivery_o,
  output outcome_e         outcome_o
);
  logic is_rc, invalidates, is_write, first, last, immediate, takes_receive, has_receive, in_order, fits;
  logic [7:0] operation;
  logic [31:0] bytes, mtu, offset, filled, length;
  message_kind_e kind;

  assign is_rc        = cfg_i.service == SERVICE_RC;
  assign operation    = {3'b0, packet_i.opcode[4:0]};
  assign invalidates  = has_ieth(packet_i.opcode);
  assign is_message_o = cfg_i.service == SERVICE_UD ? has_deth(packet_i.opcode) :
                        operation <= OpWriteOnlyImmediate || invalidates;
  assign is_write     = operation >= OpWriteFirst && !invalidates;
  assign last         = !(operation inside {OpSendFirst, OpSendMiddle, OpWriteFirst, OpWriteMiddle});
  assign first        = !(operation inside {OpSendMiddle, OpSendLast, OpSendLastImmediate, OpSendLastInvalidate,
                                            OpWriteMiddle, OpWriteLast, OpWriteLastImmediate});
  assign immediate    = has_immediate(packet_i.opcode);
  assign kind         = is_write ? MESSAGE_KIND_WRITE : MESSAGE_KIND_SEND;

  always_comb begin
    state_o    = state_i;
    delivery_o = '0;
    outcome_o  = OUTCOME_INVALID_REQUEST;
    {takes_receive, has_receive, in_order, fits, bytes, mtu, offset, filled, length} = '0;

    if (enable_i) begin
      bytes  = 32'(packet_i.payload_length);
      mtu    = bytes_of(24'd1, cfg_i.mtu_log);
      offset = first ? '0 : state_i.offset;
      filled = offset + bytes;
      length = first ? packet_i.dma_length : state_i.length;

      takes_receive = !is_write || immediate;
      has_receive   = state_i.rq_head != state_i.rq_tail || (cfg_i.uses_srq && shared_waiting_i);
      // UC and UD take any packet that starts a message.
      in_order = first ? !is_rc || state_i.message == MESSAGE_KIND_NONE
                       : state_i.message == kind && packet_i.psn == state_i.expected_psn;
      fits     = (last ? bytes <= mtu && (first || bytes != '0) : bytes == mtu) &&
                 (!is_write ? filled <= MaxMessage : last ? filled == length : filled < length && length <= MaxMessage);

      if (!is_message_o) outcome_o = OUTCOME_INVALID_REQUEST;
      else if (!in_order) outcome_o = is_rc ? OUTCOME_INVALID_REQUEST : OUTCOME_OUT_OF_SEQUENCE;
      else if (is_write && !cfg_i.remote_write) outcome_o = OUTCOME_INVALID_REQUEST;
      else if (takes_receive && !has_receive) outcome_o = OUTCOME_OUT_OF_BUFFER;
      else begin
        if (fits) outcome_o = OUTCOME_REQUEST_ACCEPTED;
        else if (is_rc) delivery_o.action = ACTION_REFUSE_ACCESS;
        delivery_o.claims = takes_receive && !state_i.holding && (fits || is_rc);
      end

      if (delivery_o.claims) begin
        state_o.holding = 1'b1;
        if (cfg_i.uses_srq) {state_o.rq_head, state_o.rq_tail} = {shared_head_i, shared_head_i + 16'd1};
      end
      // An abandoned message's receive goes to the next.
      if (!is_rc) {state_o.message, state_o.offset} = {MESSAGE_KIND_NONE, 32'd0};

      if (outcome_o == OUTCOME_REQUEST_ACCEPTED) begin
        delivery_o.index     = state_o.rq_head;
        state_o.expected_psn = packet_i.psn + 24'd1;
        state_o.msn          = state_i.msn + 24'(last);
        state_o.message      = last ? MESSAGE_KIND_NONE : kind;
        state_o.offset       = last ? '0 : filled;
        if (last && takes_receive) {state_o.holding, state_o.rq_head} = {1'b0, state_o.rq_head + 16'd1};
        if (is_write && first) {state_o.va, state_o.rkey, state_o.length} = {packet_i.va, packet_i.rkey, length};

        delivery_o.action        = is_write ? ACTION_WRITE : cfg_i.service == SERVICE_UD ? ACTION_DATAGRAM :
                                   ACTION_RECEIVE;
        delivery_o.rkey          = state_o.rkey;
        delivery_o.va            = state_o.va;
        delivery_o.span          = length;
        delivery_o.offset        = cfg_i.service == SERVICE_UD ? 32'(GrhBytes) : offset;
        delivery_o.completes     = last && takes_receive;
        delivery_o.has_immediate = immediate;
        delivery_o.invalidates   = invalidates;
        if (is_rc) begin
          if (packet_i.ack_request || (cfg_i.ack_interval != '0 &&
              state_i.since_ack + 8'd1 >= cfg_i.ack_interval)) begin
            delivery_o.notice.kind = NOTICE_ACK;
            state_o.since_ack      = '0;
          end else if (cfg_i.ack_interval != '0) begin
            state_o.since_ack = state_i.since_ack + 8'd1;
          end
        end
      end
    end
  end
endmodule
