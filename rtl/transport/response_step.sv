// The requester's handling of an ACK, a NAK or a READ response. Combinational.
// A status other than success in state_o means that the QP has failed.
module response_step
  import layout_pkg::*, nic_pkg::*, transport_pkg::*, wire_pkg::*;
(
  input  logic             enable_i,  // if low, the state passes through
  input  parsed_frame_t    packet_i,
  input  qp_config_t       cfg_i,
  input  logic [35:0]      tick_i,
  input  requester_state_t state_i,
  input  read_runs_t       runs_i,
  output requester_state_t state_o,
  output read_runs_t       runs_o,
  output delivery_t        delivery_o,
  output outcome_e         outcome_o
);
  // The codes alternate between 2 and 3 times a power of two, in units of 10 us, which take ten ticks.
  function automatic logic [35:0] rnr_ticks(logic [4:0] code);
    if (code == 5'd0) return 36'd655360;
    if (code == 5'd1) return 36'd10;
    return (code[0] ? 36'd15 : 36'd10) << code[4:1];
  endfunction

  function automatic logic exceeds(psn_t distance, logic plus_one, psn_t limit);
    return distance > limit || (plus_one && distance == limit);
  endfunction

  logic has_syndrome, is_ack, is_rnr, is_nak, is_atomic, last, may_start;
  logic awaits_read, in_read, skips_read, takes_data, advances;
  status_e data_status;
  psn_t outstanding, ahead, to_read, to_send, to_unreadable, first_unacked;
  logic [12:0] mtu;

  assign has_syndrome = packet_i.opcode == OpAcknowledge;
  assign is_ack       = has_syndrome && packet_i.syndrome[7:5] == SyndromeAck[7:5];
  assign is_rnr       = has_syndrome && packet_i.syndrome[7:5] == SyndromeRnr[7:5];
  assign is_nak       = has_syndrome && packet_i.syndrome[7:2] == SyndromeSequence[7:2];
  assign is_atomic    = packet_i.opcode == OpAtomicAcknowledge;
  assign last         = packet_i.opcode inside {OpReadResponseLast, OpReadResponseOnly, OpAtomicAcknowledge};
  assign may_start    = packet_i.opcode inside {OpReadResponseFirst, OpReadResponseOnly, OpAtomicAcknowledge};

  always_comb begin
    state_o     = state_i;
    runs_o      = runs_i;
    delivery_o  = '0;
    outcome_o   = OUTCOME_STALE_RESPONSE;
    data_status = STATUS_SUCCESS;
    outstanding = state_i.high_psn - state_i.unacked_psn;
    ahead       = packet_i.psn - state_i.unacked_psn;
    {awaits_read, in_read, skips_read, takes_data, advances, to_read, to_send, to_unreadable, first_unacked, mtu} = '0;

    if (enable_i && ahead < outstanding && (!has_syndrome || is_ack || is_rnr || is_nak)) begin
      // All distances are from the oldest PSN not acknowledged, and no comparison waits for another.
      to_read       = runs_i[0].psn - state_i.unacked_psn;
      to_send       = state_i.send_psn - state_i.unacked_psn;
      to_unreadable = state_i.unreadable_psn - state_i.unacked_psn;
      mtu           = 13'(bytes_of(24'd1, cfg_i.mtu_log));

      // Any response acknowledges the SENDs and WRITEs before it, but only its own responses complete a READ.
      awaits_read = runs_i[0].count != '0;
      in_read     = to_read >= outstanding;
      skips_read  = awaits_read && (in_read ? is_ack || ahead != '0 : exceeds(ahead, is_ack, to_read));

      if (has_syndrome || !awaits_read ||
          (packet_i.psn == runs_i[0].psn ? !may_start : !in_read || ahead != '0 || is_atomic)) begin
        data_status = STATUS_BAD_RESP_ERR;
      end else if (last ? packet_i.payload_length > mtu : packet_i.payload_length != mtu) begin
        data_status = STATUS_LOC_LEN_ERR;
      end
      takes_data    = data_status == STATUS_SUCCESS;
      advances      = skips_read ? !in_read && to_read != '0 : is_ack || takes_data || ahead != '0;
      first_unacked = skips_read ? runs_i[0].psn : is_ack || takes_data ? packet_i.psn + 24'd1 : packet_i.psn;

      if (advances) begin
        // A late response can overtake a resend, which must then skip ahead.
        if (skips_read ? to_read > to_send : exceeds(ahead, is_ack || takes_data, to_send)) state_o.rewind = 1'b1;
        // An earlier copy of that packet may have got through.
        if (skips_read ? to_read > to_unreadable : exceeds(ahead, is_ack || takes_data, to_unreadable)) begin
          state_o.unreadable = 1'b0;
        end
        state_o.unacked_psn      = first_unacked;
        state_o.retries_left     = cfg_i.retry_count;
        state_o.rnr_retries_left = cfg_i.rnr_retry;
        state_o.resent           = 1'b0;
        state_o.blocked          = 1'b0;
        state_o.timer            = TIMER_MODE_OFF;
        if (!state_o.rewind && first_unacked != state_i.send_psn && cfg_i.timeout != '0) begin
          state_o.timer    = TIMER_MODE_ACK;
          state_o.deadline = ack_deadline(tick_i, cfg_i.timeout);
        end
        delivery_o.notice.kind = NOTICE_PLACED;
        delivery_o.notice.psn  = state_o.unacked_psn;
      end

      if (skips_read || (is_nak && packet_i.syndrome == SyndromeSequence)) begin
        if (!state_o.resent) begin
          outcome_o = skips_read ? OUTCOME_IMPLIED_NAK_SEQ_ERR : OUTCOME_PACKET_SEQ_ERR;
          state_o   = go_back(state_o);
        end
      end else if (is_rnr) begin
        if (state_o.timer != TIMER_MODE_RNR) begin
          outcome_o = OUTCOME_RNR_NAK_RECEIVED;
          if (cfg_i.rnr_retry != 3'd7 && state_o.rnr_retries_left == '0) begin
            state_o.status = STATUS_RNR_RETRY_EXC_ERR;
          end else begin
            state_o.rnr_retries_left = state_o.rnr_retries_left - 3'(cfg_i.rnr_retry != 3'd7);
            state_o.rewind           = 1'b1;
            state_o.resent           = 1'b1;
            state_o.timer            = TIMER_MODE_RNR;
            state_o.deadline         = tick_i + rnr_ticks(packet_i.syndrome[4:0]) + 36'd1;
          end
        end
      end else if (is_ack || takes_data) begin
        outcome_o = OUTCOME_RESPONSE_ACCEPTED;
      end else begin
        outcome_o      = OUTCOME_FATAL_RESPONSE;
        state_o.status = !is_nak ? data_status :
                         packet_i.syndrome == SyndromeInvalidRequest ? STATUS_REM_INV_REQ_ERR :
                         packet_i.syndrome == SyndromeRemoteAccess ? STATUS_REM_ACCESS_ERR : STATUS_REM_OP_ERR;
      end

      // Placement checks the READ's length, since only the work request holds it.
      if (takes_data) begin
        delivery_o.action = is_atomic ? ACTION_ATOMIC_RESPONSE : ACTION_READ_RESPONSE;
        delivery_o.index  = runs_i[0].index;
        delivery_o.offset = bytes_of(packet_i.psn - runs_i[0].psn, cfg_i.mtu_log);
        delivery_o.last   = last;
        if (last) begin
          state_o.reads_pending = state_i.reads_pending - 8'd1;
          if (runs_i[0].count == 8'd1) runs_o = runs_i >> $bits(read_run_t);
          else runs_o[0] = '{psn: packet_i.psn + 24'd1, index: runs_i[0].index + 16'd1, count: runs_i[0].count - 8'd1};
        end
      end
    end
  end
endmodule
