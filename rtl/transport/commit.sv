// The commit stage: applies one operation to its QP's context, and hands out the work that follows.
// Payload never passes through it. qp_o is combinational; the work comes a cycle later.
// Throughput: 1 operation per cycle. It never waits.
module commit
  import layout_pkg::*, nic_pkg::*, transport_pkg::*, wire_pkg::*;
(
  input  logic           clk_i,
  input  logic           rst_ni,
  input  settings_t      settings_i,
  input  clock_t         clock_i,
  input  logic [7:0]     paused_i,
  input  room_t          room_i,
  input  logic [7:0]     segments_queued_i[8],
  input  logic [7:0]     segments_passed_i[8],
  input  srq_write_t     srq_write_i,
  input  logic           valid_i,
  input  op_t            op_i,
  input  qp_t            qp_i,
  output qp_t            qp_o,
  output commit_trace_t  trace_o,

  output outcome_e       outcome_o,
  output logic           place_o,
  output placement_job_t placement_job_o,
  output logic           fetch_o,
  output fetch_job_t     fetch_job_o,
  output logic           retire_o,
  output retire_job_t    retire_job_o,
  output logic           send_o,
  output segment_t       segment_o,
  output list_use_t      list_free_o,  // of work that sends nothing
  output logic           wake_o,
  output wakeup_t        wakeup_o,
  output logic           sleep_o,
  output sleeper_t       sleeper_o
);
  qp_config_t cfg;
  packet_t packet;
  work_t work;
  outcome_e refusal, request_outcome, response_outcome, outcome;
  logic [2:0] prio;
  logic is_datagram, live, is_packet, is_work, admitted, is_cnp, is_response, is_request, paused, tx_room, cnp_room;

  assign cfg       = qp_i.cfg;
  assign packet    = packet_t'(op_i.body);
  assign work      = work_t'(op_i.body);
  assign prio      = cfg.sets_pcp ? cfg.pcp : settings_i.dscp_priority[cfg.traffic_class[7:2]];
  assign paused    = paused_i[prio];
  assign tx_room   = room_i.tx[prio];
  assign cnp_room  = room_i.cnp;
  assign is_datagram = cfg.service == SERVICE_UD;
  assign live      = valid_i && !(op_i.kind inside {OP_KIND_FILL, OP_KIND_EVICT});
  assign is_packet = valid_i && op_i.kind == OP_KIND_PACKET;
  assign is_work   = live && op_i.kind == OP_KIND_WORK;

  always_comb begin
    if (qp_i.shared.state == QP_STATE_RESET || packet.frame.dest_qp != cfg.qpn) refusal = OUTCOME_UNKNOWN_QP;
    else if (!takes_packets(qp_i.shared.state)) refusal = OUTCOME_QP_NOT_READY;
    else if (packet.frame.opcode[7:5] != 3'(cfg.service) && (packet.frame.opcode != OpCnp || is_datagram))
      refusal = OUTCOME_WRONG_SERVICE;
    else if (!is_datagram && {packet.frame.gid_index, packet.frame.source_high, packet.frame.source_low} !=
                             {cfg.gid_index, cfg.peer_high, cfg.peer_low}) refusal = OUTCOME_WRONG_SOURCE;
    else if (packet.frame.pkey[14:0] != cfg.pkey[14:0] || cfg.pkey[14:0] == '0 ||
             !(packet.frame.pkey[15] || cfg.pkey[15]))
      refusal = OUTCOME_BAD_PKEY;
    else if (is_datagram && packet.frame.rkey != qp_i.shared.qkey) refusal = OUTCOME_BAD_QKEY;
    else refusal = OUTCOME_NONE;
  end

  assign admitted    = is_packet && refusal == OUTCOME_NONE;
  assign is_cnp      = admitted && packet.frame.opcode == OpCnp;
  assign is_response = admitted && packet.frame.opcode >= OpReadResponseFirst &&
                       packet.frame.opcode <= OpAtomicAcknowledge;
  assign is_request  = admitted && !is_cnp && !is_response;

  // Each step sees the stored context, and the one that the operation needs gives the result.
  requester_state_t response_requester, work_requester, upkeep_requester;
  responder_state_t request_responder, work_responder, upkeep_responder;
  shared_state_t upkeep_shared, rate_shared;
  read_runs_t response_runs, work_runs;
  delivery_t request_delivery, response_delivery;
  message_t message;
  fetch_job_t fetch_job;
  logic [6:0] packets;
  logic work_fails, upkeep_fails, send_fails, guards, restarts, timed_out, sends, places, shared_waiting;
  index_t shared_head;

  shared_receives u_shared (
    .clk_i, .write_i(srq_write_i), .queue_i(cfg.srq), .waiting_o(shared_waiting), .head_o(shared_head),
    .claim_i(request_delivery.claims && cfg.uses_srq)
  );

  request_step u_request (
    .enable_i(is_request), .packet_i(packet.frame), .cfg_i(cfg), .state_i(qp_i.responder), .state_o(request_responder),
    .shared_waiting_i(shared_waiting), .shared_head_i(shared_head),
    .delivery_o(request_delivery), .outcome_o(request_outcome)
  );

  response_step u_response (
    .enable_i(is_response), .packet_i(packet.frame), .cfg_i(cfg), .tick_i(clock_i.tick), .state_i(qp_i.requester),
    .runs_i(qp_i.runs), .state_o(response_requester), .runs_o(response_runs), .delivery_o(response_delivery),
    .outcome_o(response_outcome)
  );

  work_step u_work (
    .enable_i(is_work), .work_i(work), .may_send_i(tx_room && !paused && !work.deferred),
    .may_place_i(room_i.placement), .tick_i(clock_i.tick), .cfg_i(cfg),
    .shared_i(qp_i.shared), .requester_i(qp_i.requester), .responder_i(qp_i.responder), .runs_i(qp_i.runs),
    .requester_o(work_requester), .responder_o(work_responder), .runs_o(work_runs), .fails_o(work_fails),
    .sends_o(sends), .places_o(places), .message_o(message), .packets_o(packets)
  );

  upkeep_step u_upkeep (
    .enable_i(live), .op_i, .prio_i(prio), .may_fetch_i(room_i.fetch && !paused), .tick_i(clock_i.tick), .cfg_i(cfg),
    .shared_i(qp_i.shared), .requester_i(qp_i.requester), .responder_i(qp_i.responder), .shared_o(upkeep_shared),
    .requester_o(upkeep_requester), .responder_o(upkeep_responder), .fails_o(upkeep_fails), .timed_out_o(timed_out),
    .send_fails_o(send_fails), .guards_o(guards), .restarts_o(restarts), .fetch_o(fetch_job)
  );

  logic [31:0] pace_clock;
  logic [27:0] pace_debt;
  logic [14:0] sent_bytes;
  logic [3:0] pace_level;
  logic paced, rate_behind;

  assign sent_bytes = sends ? message.bytes + WireOverhead * 15'(packets) : '0;

  pace_step u_pace (
    .enable_i(live && !restarts), .settings_i, .link_bytes_i(clock_i.link_bytes), .rate_i(qp_i.shared.rate_current),
    .sent_bytes_i(sent_bytes), .debt_i(qp_i.requester.pace_debt), .clock_i(qp_i.requester.pace_clock),
    .debt_o(pace_debt), .clock_o(pace_clock), .paced_o(paced), .level_o(pace_level)
  );

  rate_step u_rate (
    .enable_i(live), .settings_i, .tick_i(clock_i.tick[23:0]),
    .marked_i(admitted && !is_cnp && !is_datagram && packet.frame.traffic_class[1:0] == 2'b11),
    .cnp_i(is_cnp), .sent_bytes_i(sent_bytes), .paced_i(paced), .state_i(upkeep_shared), .state_o(rate_shared),
    .behind_o(rate_behind)
  );

  // Nothing completes while a segment that may read its buffer is still queued: a resend, which a late ACK
  // may cover, or anything from before an error.
  qp_t stepped;
  logic [7:0] segments_queued;
  logic still_queued;

  assign segments_queued = segments_queued_i[prio] + 8'(send_o && segment_o.route.prio == prio);
  assign still_queued    = 8'(qp_i.requester.guard_ticket - segments_passed_i[prio] - 8'd1) <
                           8'(segments_queued - segments_passed_i[prio]);

  always_comb begin
    stepped.cfg       = cfg;
    stepped.shared    = rate_shared;
    stepped.requester = is_packet ? response_requester : is_work ? work_requester : upkeep_requester;
    stepped.responder = is_packet ? request_responder : is_work ? work_responder : upkeep_responder;
    if (live) {stepped.requester.pace_debt, stepped.requester.pace_clock} = {pace_debt, pace_clock};
    stepped.runs      = restarts ? '0 : is_packet ? response_runs : work_runs;
    if ((is_packet || places) && qp_i.shared.used) stepped.shared.placement_used = 1'b1;
    if (admitted && qp_i.shared.state == QP_STATE_RTR && !is_datagram && !qp_i.shared.established) begin
      {stepped.shared.established, stepped.shared.events[EVENT_COMM_EST]} = 2'b11;
    end
    if (live && !still_queued) stepped.requester.guarded = 1'b0;
    if (work_fails && work.is_reply) stepped.shared.events[EVENT_QP_ACCESS_ERR] = 1'b1;
    if (sends) stepped.shared.replies_first = !work.is_reply;
    if (sends && !work.is_reply && qp_i.requester.send_psn != qp_i.requester.high_psn) begin
      {stepped.requester.guarded, stepped.requester.guard_ticket} = {1'b1, segments_queued + 8'd1};
    end
    if (guards) {stepped.requester.guarded, stepped.requester.guard_ticket} = {1'b1, segments_queued};
    if ((send_fails || (work_fails && !work.is_reply)) && cfg.service != SERVICE_RC &&
        qp_i.shared.state != QP_STATE_ERROR) begin
      {stepped.shared.state, stepped.shared.draining} = {QP_STATE_SQE, 1'b0};
    end else if (work_fails || upkeep_fails || send_fails ||
        request_delivery.action inside {ACTION_REFUSE, ACTION_REFUSE_ACCESS} ||
        (is_response && response_requester.status != STATUS_SUCCESS)) begin
      stepped.shared.state = QP_STATE_ERROR;
    end

    if (is_request) outcome = request_outcome;
    else if (is_response) outcome = response_outcome;
    else if (is_cnp) outcome = OUTCOME_CNP_HANDLED;
    else if (is_packet) outcome = refusal;
    else outcome = timed_out ? OUTCOME_LOCAL_ACK_TIMEOUT_ERR : OUTCOME_NONE;
  end

  retire_job_t retire_job;
  logic [TurnCount-1:0] turns;
  logic [3:0] level;
  logic cnp, ack, express_acks, is_express, retires, drains, sleeps;

  // On another priority, an ACK could overtake a READ's response.
  assign express_acks = settings_i.express_acks && !stepped.responder.has_read;
  assign is_express   = cnp || (ack && express_acks);

  follow_up u_follow_up (
    .enable_i(live), .slot_i(op_i.slot), .tick_i(clock_i.tick), .segments_queued_i(segments_queued + 8'(sends)),
    .may_cnp_i(cnp_room && !sends), .may_ack_i((express_acks ? cnp_room : tx_room) && !sends),
    .express_acks_i(express_acks), .may_retire_i(room_i.retire),
    .may_drain_i(room_i.placement && !is_packet), .pace_level_i(pace_level), .rate_behind_i(rate_behind),
    .qp_i(stepped), .qp_o, .cnp_o(cnp), .ack_o(ack), .retire_o(retires),
    .retire_job_o(retire_job), .drain_o(drains), .turns_o(turns), .sleep_o(sleeps), .level_o(level)
  );

  assign trace_o = '{
    kind: op_i.kind, qp: op_i.slot, outcome: outcome, tick: clock_i.tick, link_bytes: clock_i.link_bytes,
    paused: paused,
    tx_room: tx_room, cnp_room: cnp_room, fetch_room: room_i.fetch, retire_room: room_i.retire,
    placement_room: room_i.placement
  };

  always_ff @(posedge clk_i) begin
    outcome_o <= rst_ni ? outcome : OUTCOME_NONE;
    place_o   <= rst_ni && (is_packet || drains || places);
    fetch_o   <= rst_ni && fetch_job.count != '0;
    retire_o  <= rst_ni && retires;
    send_o    <= rst_ni && (sends || cnp || ack);
    wake_o    <= rst_ni && turns != '0;
    sleep_o   <= rst_ni && sleeps;

    list_free_o <= '{valid: rst_ni && is_work && work.source.kind == SOURCE_LIST && !sends, prio: prio,
                     id: work.source.id};

    if (valid_i) begin
      fetch_job_o  <= fetch_job;
      retire_job_o <= retire_job;
      wakeup_o     <= '{slot: op_i.slot, prio: prio, turns: turns};
      sleeper_o    <= '{slot: op_i.slot, level: level};
    end

    if (is_packet || drains || places) begin
      placement_job_o <= '{
        slot: op_i.slot, qpn: cfg.qpn, pd: cfg.pd, cq: cfg.receive_cq, first: !qp_i.shared.placement_used,
        ring: is_response ? send_ring(cfg) :
              packet.frame.opcode == OpReadRequest || has_atomic_eth(packet.frame.opcode) ? reply_ring(cfg) :
              receive_ring(cfg),
        delivery: request_delivery | response_delivery, has_frame: is_packet, frame_id: packet.id,
        payload: packet.start + rx_byte_t'(packet.frame.payload_offset), bytes: packet.frame.payload_length,
        immediate: packet.frame.immediate, operand: packet.frame.operand, compare: packet.frame.compare,
        atomic_tail: qp_i.responder.atomic_tail, atomics_saved: qp_i.responder.atomics_saved,
        solicited: packet.frame.solicited,
        reliable: cfg.service == SERVICE_RC, is_ipv4: packet.frame.encapsulation == ENCAPSULATION_IPV4,
        network_header: packet.start + rx_byte_t'(packet.frame.has_vlan ? EthernetBytes + VlanBytes : EthernetBytes),
        psn: packet.frame.psn, msn: is_datagram ? packet.frame.msn : qp_i.responder.msn,
        holds: qp_i.responder.holding || request_delivery.claims,
        receive: request_delivery.claims && cfg.uses_srq ? shared_head : qp_i.responder.rq_head
      };
      if (drains) placement_job_o.delivery.notice.kind <= NOTICE_DRAINED;
      if (places) begin
        placement_job_o.delivery <= '{
          action: work.request.opcode == 8'(WORK_OPCODE_FAST_REGISTER) ? ACTION_REGISTER : ACTION_INVALIDATE,
          va: work.request.remote_va, span: work.request.length, completes: work.request.signalled, invalidates: 1'b1,
          notice: '{kind: NOTICE_LOCAL_DONE, status: STATUS_SUCCESS, default: '0}, default: '0
        };
        {placement_job_o.cq, placement_job_o.receive}          <= {cfg.send_cq, work.index};
        {placement_job_o.immediate, placement_job_o.operand[4:0]} <= {work.request.rkey, work.request.rights};
      end
    end

    if (sends || cnp || ack) begin
      segment_o <= '{
        slot: op_i.slot,
        route: '{mac: cfg.peer_mac, gid: {cfg.peer_high, cfg.peer_low}, gid_index: cfg.gid_index,
                 udp_source: cfg.udp_source, pkey: cfg.pkey, qpn: cfg.peer_qpn,
                 traffic_class: is_express ? settings_i.cnp_class : cfg.traffic_class,
                 prio: is_express ? settings_i.dscp_priority[settings_i.cnp_class[7:2]] : prio},
        mtu_log: cfg.mtu_log, message: message
      };
      if (is_datagram) begin
        {segment_o.route.mac, segment_o.route.qpn}       <= {work.request.remote_va[47:0], work.request.dest_qp};
        {segment_o.route.gid, segment_o.route.gid_index} <=
            {work.request.compare, work.request.operand, work.request.gid_index};
      end
      if (!sends) begin
        segment_o.message.kind  <= cnp ? MESSAGE_CNP : MESSAGE_ACK;
        segment_o.message.psn   <= cnp ? '0 : stepped.responder.ack_psn;
        segment_o.message.bytes <= '0;
        segment_o.message.source.kind <= SOURCE_PAGES;
        segment_o.message.extension.word <= {stepped.responder.ack_syndrome, stepped.responder.ack_msn};
      end
    end
  end
endmodule
