// Sends the next part of a work request or a saved READ. Combinational.
// A descriptor cannot change until it is finished with, so any copy of the right one will do. Others
// are ignored, and whatever cannot be sent now is fetched again.
module work_step
  import layout_pkg::*, nic_pkg::*, transport_pkg::*;
(
  input  logic             enable_i,  // if low, the state passes through
  input  work_t            work_i,
  input  facts_t           facts_i,
  input  logic             may_send_i,
  input  logic             may_place_i,
  input  logic [35:0]      tick_i,
  input  qp_config_t       cfg_i,
  input  shared_state_t    shared_i,
  input  requester_state_t requester_i,
  input  responder_state_t responder_i,
  input  read_runs_t       runs_i,
  output requester_state_t requester_o,
  output responder_state_t responder_o,
  output read_runs_t       runs_o,
  output logic             fails_o,
  output logic             sends_o,
  output logic             places_o,   // a registration or an invalidation
  output message_t         message_o,
  output logic [14:0]      wire_bytes_o  // these two matter only if it sends
);
  // Spelt out, or synthesis spends a multiplier on it.
  function automatic logic [14:0] overhead_of(logic [6:0] packets);
    logic [14:0] bytes = '0;
    for (int i = 0; i < 7; i++) if (WireOverhead[i]) bytes += 15'(packets) << i;
    return bytes;
  endfunction

  work_request_t request;
  saved_read_t read;
  status_e fault;
  psn_t done;
  index_t next;
  logic [31:0] offset, left, wire_length;
  logic [24:0] total, packets_left;
  logic [14:0] quantum;
  logic [6:0] quantum_packets;
  logic [2:0] shift;
  logic [1:0] run;
  logic is_read, is_atomic, is_send, is_new, has_run, fits, refused, answers, is_local, may_go, is_next;

  assign request = work_i.request;
  assign read    = saved_read_t'(work_i.request);
  assign total   = facts_i.packets;

  always_comb begin
    requester_o = requester_i;
    responder_o = responder_i;
    runs_o      = runs_i;
    {message_o, wire_bytes_o, fault} = 'x;
    {fails_o, sends_o, places_o, is_read, is_atomic, is_send, is_new, has_run, fits, refused, answers, is_next} = '0;
    {is_local, may_go, run, shift, next, done, offset, left, quantum, quantum_packets, packets_left, wire_length} = '0;

    if (enable_i) begin
      is_next   = work_i.is_reply ? work_i.index == responder_i.reply_head :
                  work_i.index == requester_i.send_index && work_i.epoch == requester_i.fetch_epoch;
      is_read   = !work_i.is_reply && awaits_data(request.opcode);
      is_atomic = is_atomic_request(request.opcode);
      done      = work_i.is_reply ? responder_i.reply_sent : requester_i.send_psn - requester_i.message_psn;
      offset    = bytes_of(done, cfg_i.mtu_log);
      left      = request.length - offset;
      // Each segment costs a fetch, so a fast QP needs large ones.
      quantum         = shared_i.rate_current == '0 || shared_i.rate_current[19] ? 15'd16384 :
                        shared_i.rate_current[18] ? 15'd8192 : 15'd4096;
      quantum_packets = quantum[14:8] >> cfg_i.mtu_log[2:0];
      packets_left    = total - 25'(done);
      wire_length     = is_read ? '0 : request.length;
      next            = work_i.index + 16'd1;
      // A batch should hold about 16 KiB of messages like this one.
      shift = wire_length > 32'd8192 ? 3'd4 : wire_length > 32'd4096 ? 3'd3 : wire_length > 32'd2048 ? 3'd2 :
              3'(wire_length > 32'd1024);

      message_o           = '0;
      message_o.ends      = is_read || packets_left <= 25'(quantum_packets);
      message_o.starts    = work_i.is_reply ? responder_i.reply_sent == '0
                                            : requester_i.send_psn == requester_i.message_psn;
      message_o.bytes     = is_read ? '0 : message_o.ends ? 15'(left) : quantum;
      message_o.source    = work_i.source;
      message_o.source.at = work_i.source.at + address_t'(offset);
      wire_bytes_o        = is_read ? WireOverhead :
                            message_o.ends ? 15'(left) + overhead_of(7'(packets_left)) :
                            quantum + overhead_of(quantum_packets);

      if (work_i.is_reply) begin
        message_o.kind           = read.kind == REPLY_KIND_READ ? MESSAGE_READ_RESPONSE : MESSAGE_ATOMIC_RESPONSE;
        message_o.psn            = read.psn + responder_i.reply_sent;
        message_o.extension.va   = read.va;
        message_o.extension.word = {SyndromeAck, read.msn};

        // The key of a READ that was answered may have been invalidated since, in good faith.
        refused = is_next && may_send_i && !shared_i.paced && work_i.buffer != STATUS_SUCCESS;
        fails_o = refused && responder_i.duplicates == '0;
        answers = is_next && may_send_i && !shared_i.paced && work_i.buffer == STATUS_SUCCESS;
        sends_o = answers && read.kind != REPLY_KIND_VOID;

        if (is_next) responder_o.reply_fetch = work_i.index;
        if (refused) responder_o = abandon_replies(responder_i);
        if (fails_o) responder_o = owe(responder_o, SyndromeRemoteAccess, message_o.psn, read.msn);
        if (answers) begin
          responder_o.fetch_shift = shift;
          responder_o.reply_sent  = message_o.ends ? '0 : responder_i.reply_sent + psn_t'(quantum_packets);
          if (message_o.ends) begin
            responder_o.reply_head  = next;
            responder_o.reply_fetch = responder_i.reply_fetch == work_i.index ? next : responder_i.reply_fetch;
            responder_o.duplicates  = responder_i.duplicates - 8'(responder_i.duplicates != '0);
          end
        end
      end else begin
        is_send = request.opcode inside {8'(WORK_OPCODE_SEND), 8'(WORK_OPCODE_SEND_IMMEDIATE),
                                         8'(WORK_OPCODE_SEND_INVALIDATE)};
        message_o.kind          = is_send ? MESSAGE_SEND : !is_read ? MESSAGE_WRITE :
                                  !is_atomic ? MESSAGE_READ_REQUEST :
                                  request.opcode == 8'(WORK_OPCODE_FETCH_ADD) ? MESSAGE_FETCH_ADD :
                                      MESSAGE_COMPARE_SWAP;
        message_o.psn           = requester_i.send_psn;
        message_o.service       = cfg_i.service;
        message_o.solicited     = request.solicited;
        message_o.has_immediate = request.opcode inside {8'(WORK_OPCODE_WRITE_IMMEDIATE),
                                                         8'(WORK_OPCODE_SEND_IMMEDIATE)};
        message_o.invalidates   = request.opcode == 8'(WORK_OPCODE_SEND_INVALIDATE);
        // Only a WRITE's first packet has a RETH, so it differs from the request's just for a resumed READ.
        message_o.extension = '{va: request.remote_va + 64'(offset), rkey: request.rkey, length: left,
                                word: request.immediate,
                                compare: message_o.kind == MESSAGE_COMPARE_SWAP ? request.compare : '0};
        if (is_atomic) {message_o.extension.length, message_o.extension.word} = request.operand;
        if (cfg_i.service == SERVICE_UD) begin
          message_o.extension.length = 32'(cfg_i.qpn);
          if (request.rkey[31]) message_o.extension.rkey = shared_i.qkey;
        end

        // A READ extends the run that it directly follows, or else starts the first free one.
        for (int i = ReadRuns - 1; i >= 0; i--) begin
          if (runs_i[i].count == '0 || runs_i[i].index + index_t'(runs_i[i].count) == work_i.index) begin
            {has_run, run} = {1'b1, 2'(i)};
          end
        end
        is_new = message_o.starts && requester_i.send_psn == requester_i.high_psn;
        fits   = {2'b0, requester_i.send_psn - requester_i.retire_psn} + 26'(total) <= 26'h80_0000 &&
                 (!is_read || (has_run && requester_i.reads_pending < cfg_i.max_rd_atomic)) &&
                 (!request.fence || (requester_i.reads_pending == '0 &&
                                     requester_i.placed_psn == requester_i.unacked_psn));

        if (is_next) requester_o.fetch_index = work_i.index;
        is_local = is_local_request(request.opcode);
        fault    = facts_i.fault;
        if (fault == STATUS_SUCCESS && !is_local && requester_i.unreadable &&
            {1'b0, requester_i.unreadable_psn - requester_i.message_psn} < total) fault = STATUS_LOC_PROT_ERR;
        may_go = is_next && may_send_i && sender_may_run(requester_i, shared_i) && (!is_local || may_place_i);
        if (may_go && is_new && shared_i.state == QP_STATE_SQD) begin
          requester_o.blocked = 1'b1;
        end else if (may_go) begin
          // Completions keep their order, so a bad work request fails only once those before it are done.
          fails_o             = fault != STATUS_SUCCESS && requester_i.retire_index == work_i.index;
          sends_o             = fault == STATUS_SUCCESS && !is_local && (fits || !is_new);
          // Earlier work may need the key for a resend, and going back must not come here again.
          places_o            = fault == STATUS_SUCCESS && is_local && requester_i.retire_index == work_i.index;
          {requester_o.blocked, requester_o.local_busy} = {!(fails_o || sends_o || places_o), places_o};
        end
        if (fails_o) requester_o.status = fault;
        if (sends_o) begin
          requester_o.fetch_shift = shift;
          requester_o.send_psn    = message_o.ends ? requester_i.message_psn + psn_t'(total)
                                                   : requester_i.send_psn + psn_t'(quantum_packets);
          if (message_o.ends ? psn_t'(total) > psn_t'(requester_i.high_psn - requester_i.message_psn)
                             : psn_t'(quantum_packets) > psn_t'(requester_i.high_psn - requester_i.send_psn)) begin
            requester_o.high_psn = requester_o.send_psn;
          end
          if (message_o.ends) begin
            requester_o.send_index  = next;
            requester_o.fetch_index = requester_i.fetch_index == work_i.index ? next : requester_i.fetch_index;
            requester_o.message_psn = requester_o.send_psn;
          end
          if (requester_i.timer == TIMER_MODE_OFF && cfg_i.timeout != '0 && cfg_i.service == SERVICE_RC) begin
            requester_o.timer    = TIMER_MODE_ACK;
            requester_o.deadline = ack_deadline(tick_i, cfg_i.timeout);
          end
          if (is_read && is_new) begin
            requester_o.reads_pending = requester_i.reads_pending + 8'd1;
            for (int i = 0; i < ReadRuns; i++) begin
              if (run == 2'(i)) begin
                if (runs_i[i].count == '0) runs_o[i] = '{psn: requester_i.send_psn, index: work_i.index, count: 8'd1};
                else runs_o[i].count = runs_i[i].count + 8'd1;
              end
            end
          end
        end
      end
    end
  end
endmodule
