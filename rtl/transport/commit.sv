// The commit stage: applies one operation to its QP's context, and hands out the work that follows. Payload never
// passes through it. It has the three steps of qp_cache, and qp_o and settled_waits_o are combinational.
// Latency: the work comes with the third step. Throughput: 1 operation per cycle. It never waits.
module commit
  import layout_pkg::*, nic_pkg::*, transport_pkg::*, wire_pkg::*, rate_pkg::*;
(
  input  logic           clk_i,
  input  logic           rst_ni,
  input  settings_t      settings_i,
  input  clock_t         clock_i,
  input  logic [7:0]     paused_i,
  input  room_t          room_i,
  input  logic [2:0]     cnp_prio_i,
  input  logic [7:0]     segments_queued_i[8],
  input  logic [7:0]     segments_passed_i[8],
  input  srq_write_t     srq_write_i,
  input  logic           prepares_i,
  input  op_t            prepared_op_i,
  input  qp_config_t     prepared_cfg_i,
  input  logic           applies_i,
  input  op_t            op_i,
  input  qp_t            qp_i,
  output qp_t            qp_o,
  input  logic           settles_i,
  input  op_head_t       settled_op_i,
  input  qp_t            settled_qp_i,
  output waits_t         settled_waits_o,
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
  output sent_request_t  sent_request_o,
  output list_use_t      list_free_o,  // of work that sends nothing
  output logic           wake_o,
  output wakeup_t        wakeup_o,
  output logic           sleep_o,
  output sleeper_t       sleeper_o
);
  qp_config_t cfg;
  facts_t facts;
  packet_t packet;
  work_t work;
  outcome_e refusal, request_outcome, response_outcome, outcome;
  logic [2:0] prio;
  logic is_datagram, live, is_packet, is_work, is_short, is_chores, admitted, is_cnp, is_response, is_request;
  logic is_response_code, paused, tx_room;

  op_facts u_facts (
    .clk_i, .settings_i, .valid_i(prepares_i), .op_i(prepared_op_i), .cfg_i(prepared_cfg_i), .facts_o(facts)
  );

  assign cfg         = qp_i.cfg;
  assign packet      = packet_t'(op_i.body);
  assign work        = work_t'(op_i.body);
  assign prio        = facts.prio;
  assign paused      = paused_i[prio];
  assign tx_room     = room_i.tx[prio];
  assign is_datagram = cfg.service == SERVICE_UD;
  assign live        = applies_i && !(op_i.kind inside {OP_KIND_FILL, OP_KIND_EVICT});
  assign is_packet   = applies_i && op_i.kind == OP_KIND_PACKET;
  assign is_work     = applies_i && op_i.kind == OP_KIND_WORK;
  assign is_short    = live && !is_packet && !is_work;
  assign is_chores   = applies_i && op_i.kind == OP_KIND_TURN && turn_of(op_i.detail[4:0]) == TURN_CHORES;

  always_comb begin
    if (qp_i.shared.state == QP_STATE_RESET || facts.is_stranger) refusal = OUTCOME_UNKNOWN_QP;
    else if (!takes_packets(qp_i.shared.state)) refusal = OUTCOME_QP_NOT_READY;
    else if (facts.refusal != OUTCOME_NONE) refusal = facts.refusal;
    else if (is_datagram && packet.frame.rkey != qp_i.shared.qkey) refusal = OUTCOME_BAD_QKEY;
    else refusal = OUTCOME_NONE;
  end

  assign is_response_code = packet.frame.opcode inside {[OpReadResponseFirst:OpAtomicAcknowledge]};

  assign admitted    = is_packet && refusal == OUTCOME_NONE;
  assign is_cnp      = admitted && packet.frame.opcode == OpCnp;
  assign is_response = admitted && is_response_code;
  assign is_request  = admitted && !is_cnp && !is_response;

  // Each step sees the stored context, and the one that the operation needs gives the result.
  requester_state_t response_requester, work_requester, upkeep_requester;
  responder_state_t request_responder, work_responder, upkeep_responder;
  shared_state_t upkeep_shared, rate_shared;
  read_runs_t response_runs, work_runs;
  delivery_t request_delivery, response_delivery;
  message_t message;
  fetch_job_t fetch_job;
  qp_t chored;
  completion_kind_e flush_kind;
  index_t flush_index, flush_count;
  logic [14:0] wire_bytes;
  logic work_fails, upkeep_fails, send_fails, upkeep_guards, chore_guards, restarts, timed_out, sends, places;
  logic fetches, drains, flushes, shared_waiting;
  index_t shared_head;

  shared_receives u_shared (
    .clk_i, .write_i(srq_write_i), .queue_i(cfg.srq), .waiting_o(shared_waiting), .head_o(shared_head),
    .claim_i(request_delivery.claims && cfg.uses_srq)
  );

  request_step u_request (
    .enable_i(is_request), .packet_i(packet.frame), .psns_i(facts.packets), .cfg_i(cfg),
    .state_i(qp_i.responder), .state_o(request_responder), .shared_waiting_i(shared_waiting),
    .shared_head_i(shared_head), .delivery_o(request_delivery), .outcome_o(request_outcome)
  );

  response_step u_response (
    .enable_i(is_response), .packet_i(packet.frame), .cfg_i(cfg), .tick_i(clock_i.tick), .state_i(qp_i.requester),
    .runs_i(qp_i.runs), .state_o(response_requester), .runs_o(response_runs), .delivery_o(response_delivery),
    .outcome_o(response_outcome)
  );

  work_step u_work (
    .enable_i(is_work), .work_i(work), .facts_i(facts), .may_send_i(tx_room && !paused && !work.deferred),
    .may_place_i(room_i.placement), .tick_i(clock_i.tick), .cfg_i(cfg),
    .shared_i(qp_i.shared), .requester_i(qp_i.requester), .responder_i(qp_i.responder), .runs_i(qp_i.runs),
    .requester_o(work_requester), .responder_o(work_responder), .runs_o(work_runs), .fails_o(work_fails),
    .sends_o(sends), .places_o(places), .message_o(message), .wire_bytes_o(wire_bytes)
  );

  upkeep_step u_upkeep (
    .enable_i(live), .op_i, .prio_i(prio), .may_fetch_i(room_i.fetch && !paused), .at_once_i(room_i.at_once[prio]),
    .tick_i(clock_i.tick), .cfg_i(cfg), .shared_i(qp_i.shared), .requester_i(qp_i.requester),
    .responder_i(qp_i.responder), .shared_o(upkeep_shared), .requester_o(upkeep_requester),
    .responder_o(upkeep_responder), .fails_o(upkeep_fails), .timed_out_o(timed_out), .send_fails_o(send_fails),
    .guards_o(upkeep_guards), .restarts_o(restarts), .fetches_o(fetches), .fetch_o(fetch_job)
  );

  // A chore goes by the guard as it was stored, so that it need not wait for the lifting.
  chore_step u_chore (
    .enable_i(is_chores), .may_retire_i(room_i.retire), .may_drain_i(room_i.placement), .qp_i, .qp_o(chored),
    .guards_o(chore_guards), .drains_o(drains), .flushes_o(flushes), .kind_o(flush_kind), .index_o(flush_index),
    .count_o(flush_count)
  );

  logic [31:0] pace_clock;
  logic [27:0] pace_debt;
  logic paced;

  pace_step u_pace (
    .enable_i(live && !restarts), .link_bytes_i(clock_i.link_bytes), .rate_i(qp_i.shared.rate_current), .sends_i(sends),
    .sent_bytes_i(wire_bytes), .debt_i(qp_i.requester.pace_debt), .clock_i(qp_i.requester.pace_clock),
    .debt_o(pace_debt), .clock_o(pace_clock), .paced_o(paced)
  );

  rate_step u_rate (
    .enable_i(live), .settings_i, .tick_i(clock_i.tick[23:0]),
    .marked_i(admitted && !is_cnp && !is_datagram && packet.frame.traffic_class[1:0] == 2'b11), .cnp_i(is_cnp),
    .sends_i(sends), .sent_bytes_i(wire_bytes), .paced_i(paced), .state_i(qp_i.shared), .state_o(rate_shared)
  );

  // Nothing completes while a segment that may read its buffer is still queued: a resend, which a late ACK
  // may cover, or anything from before an error.
  qp_t kept;
  logic [7:0] segments_queued;
  logic still_queued, guards, cnp, ack, walk, express_acks, is_express;

  assign segments_queued = segments_queued_i[prio] + 8'(send_o && segment_o.route.prio == prio);
  assign still_queued    = 8'(qp_i.requester.guard_ticket - segments_passed_i[prio] - 8'd1) <
                           8'(segments_queued - segments_passed_i[prio]);
  assign guards          = upkeep_guards || chore_guards;

  function automatic shared_state_t failed(shared_state_t old, logic of_a_send);
    shared_state_t shared = old;
    if (of_a_send && cfg.service != SERVICE_RC && qp_i.shared.state != QP_STATE_ERROR) begin
      {shared.state, shared.draining} = {QP_STATE_SQE, 1'b0};
    end else begin
      shared.state = QP_STATE_ERROR;
    end
    return shared;
  endfunction

  // The context after a short operation, before what follows from it.
  always_comb begin
    kept = '{runs: restarts ? '0 : qp_i.runs, shared: upkeep_shared, responder: upkeep_responder,
             requester: upkeep_requester, cfg: cfg};
    if (upkeep_fails || send_fails) kept.shared = failed(upkeep_shared, send_fails);
    kept.requester.guarded = upkeep_guards || (qp_i.requester.guarded && (still_queued || !live) && !restarts);
  end

  assign express_acks = has_express_acks(settings_i, qp_i.responder);
  assign is_express   = cnp || (ack && express_acks);

  follow_up u_follow_up (
    .enable_i(is_short), .may_cnp_i(room_i.cnp), .may_ack_i(express_acks ? room_i.cnp : tx_room),
    .may_retire_i(room_i.retire && !(is_chores && qp_i.shared.events != '0)), .qp_i(kept),
    .cnp_o(cnp), .ack_o(ack), .walk_o(walk)
  );

  always_comb begin
    qp_o = is_chores ? chored : kept;
    if (is_packet) {qp_o.requester, qp_o.responder, qp_o.runs} = {response_requester, request_responder, response_runs};
    if (is_work) {qp_o.requester, qp_o.responder, qp_o.runs} = {work_requester, work_responder, work_runs};
    if (!restarts) qp_o.shared = with_rate_of(rate_shared, qp_o.shared);

    if (live) begin
      {qp_o.requester.pace_debt, qp_o.requester.pace_clock} = {pace_debt, pace_clock};
      qp_o.requester.guarded = kept.requester.guarded || chore_guards;
    end
    if (guards) qp_o.requester.guard_ticket = segments_queued;
    if (sends && !work.is_reply && qp_i.requester.send_psn != qp_i.requester.high_psn) begin
      {qp_o.requester.guarded, qp_o.requester.guard_ticket} = {1'b1, segments_queued + 8'd1};
    end
    if ((is_packet || places) && qp_i.shared.used) qp_o.shared.placement_used = 1'b1;
    if (admitted && qp_i.shared.state == QP_STATE_RTR && !is_datagram && !qp_i.shared.established) begin
      {qp_o.shared.established, qp_o.shared.events[EVENT_COMM_EST]} = 2'b11;
    end
    if (sends) qp_o.shared.replies_first = !work.is_reply;
    if (work_fails && work.is_reply) qp_o.shared.events[EVENT_QP_ACCESS_ERR] = 1'b1;
    if (work_fails || request_delivery.action inside {ACTION_REFUSE, ACTION_REFUSE_ACCESS} ||
        (is_response && response_requester.status != STATUS_SUCCESS)) begin
      qp_o.shared = failed(qp_o.shared, is_work && !work.is_reply);
    end
    if (live && qp_o.shared.state == QP_STATE_ERROR) qp_o.requester.timer = TIMER_MODE_OFF;
    if (cnp) qp_o.shared.cnp_pending = 1'b0;
    if (ack) qp_o.responder.ack_pending = 1'b0;
    if (walk) {qp_o.requester.retire_due, qp_o.requester.retire_busy} = 2'b01;

    if (is_request) outcome = request_outcome;
    else if (is_response) outcome = response_outcome;
    else if (is_cnp) outcome = OUTCOME_CNP_HANDLED;
    else if (is_packet) outcome = refusal;
    else outcome = timed_out ? OUTCOME_LOCAL_ACK_TIMEOUT_ERR : OUTCOME_NONE;
  end

  // ---- The third step ----

  localparam index_t RetireBatch = 16'd1024;

  completion_kind_e flush_kind_q;
  status_e flush_status_q;
  index_t flush_index_q, flush_count_q, posted;
  psn_t span;
  logic [2:0] prio_q;
  logic flushes_q;

  wake_up u_wake_up (
    .clk_i, .valid_i(settles_i), .settings_i, .tick_i(trace_o.tick), .op_i(settled_op_i), .qp_i(settled_qp_i),
    .waits_o(settled_waits_o), .turns_o(wakeup_o.turns), .sleep_o, .level_o(sleeper_o.level)
  );

  assign {wakeup_o.slot, wakeup_o.prio, sleeper_o.slot} = {settled_op_i.slot, prio_q, settled_op_i.slot};
  assign wake_o    = wakeup_o.turns != '0;
  assign outcome_o = trace_o.outcome;

  always_comb begin
    {retire_job_o, posted, span} = 'x;
    if (retire_o) begin
      posted = settled_qp_i.requester.sq_tail - settled_qp_i.requester.retire_index;
      span   = settled_qp_i.requester.placed_psn - settled_qp_i.requester.retire_psn;
      // Each work request takes at least one PSN, which bounds how many can have ended.
      if (span < psn_t'(posted)) posted = index_t'(span);
      retire_job_o = '{
        slot: settled_op_i.slot, qpn: settled_qp_i.cfg.qpn, cq: settled_qp_i.cfg.send_cq,
        ring: send_ring(settled_qp_i.cfg), index: settled_qp_i.requester.retire_index,
        count: posted < RetireBatch ? posted : RetireBatch, flush: flushes_q, kind: COMPLETION_KIND_SEND_QUEUE,
        status: flush_status_q, mtu_log: settled_qp_i.cfg.mtu_log, psn: settled_qp_i.requester.retire_psn, span: span
      };
      if (flushes_q) begin
        {retire_job_o.kind, retire_job_o.index, retire_job_o.count} = {flush_kind_q, flush_index_q, flush_count_q};
        if (flush_kind_q == COMPLETION_KIND_EVENT) retire_job_o.cq = 10'(EventCq);
        if (flush_kind_q == COMPLETION_KIND_RECEIVE) begin
          {retire_job_o.cq, retire_job_o.status} = {settled_qp_i.cfg.receive_cq, STATUS_SUCCESS};
        end
      end
    end
  end

  always_ff @(posedge clk_i) begin
    trace_o <= '{
      kind: op_i.kind, qp: op_i.slot, outcome: rst_ni ? outcome : OUTCOME_NONE, tick: clock_i.tick,
      link_bytes: clock_i.link_bytes, paused: paused, tx_room: tx_room, cnp_room: room_i.cnp, fetch_room: room_i.fetch,
      retire_room: room_i.retire, placement_room: room_i.placement, at_once: room_i.at_once[prio]
    };
    place_o  <= rst_ni && (is_packet || drains || places);
    fetch_o  <= rst_ni && fetches;
    retire_o <= rst_ni && (flushes || walk);
    send_o   <= rst_ni && (sends || cnp || ack);

    list_free_o    <= '{valid: rst_ni && is_work && work.source.kind == SOURCE_LIST && !sends, prio: prio,
                        id: work.source.id};
    sent_request_o <= '{valid: sends && !work.is_reply, slot: op_i.slot, index: work.index, ring_log: cfg.sq_log,
                        signalled: work.request.signalled, length: work.request.length};

    {prio_q, flushes_q} <= {prio, flushes};
    if (is_short) fetch_job_o <= fetch_job;
    if (is_chores) begin
      {flush_kind_q, flush_index_q, flush_count_q} <= {flush_kind, flush_index, flush_count};
      flush_status_q <= qp_i.requester.status;
    end

    if (is_packet || is_chores || (is_work && is_local_request(work.request.opcode))) begin
      placement_job_o <= '{
        slot: op_i.slot, qpn: cfg.qpn, pd: cfg.pd, cq: cfg.receive_cq, first: !qp_i.shared.placement_used,
        ring: is_response_code ? send_ring(cfg) :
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
      if (is_chores) placement_job_o.delivery.notice.kind <= NOTICE_DRAINED;
      if (is_work) begin
        placement_job_o.delivery <= '{
          action: work.request.opcode == 8'(WORK_OPCODE_FAST_REGISTER) ? ACTION_REGISTER : ACTION_INVALIDATE,
          va: work.request.remote_va, span: work.request.length, completes: work.request.signalled, invalidates: 1'b1,
          notice: '{kind: NOTICE_LOCAL_DONE, status: STATUS_SUCCESS, default: '0}, default: '0
        };
        {placement_job_o.cq, placement_job_o.receive}          <= {cfg.send_cq, work.index};
        {placement_job_o.immediate, placement_job_o.operand[4:0]} <= {work.request.rkey, work.request.rights};
      end
    end

    if (is_work || is_short) begin
      segment_o <= '{
        slot: op_i.slot,
        route: '{mac: cfg.peer_mac, gid: {cfg.peer_high, cfg.peer_low}, gid_index: cfg.gid_index,
                 udp_source: cfg.udp_source, pkey: cfg.pkey, qpn: cfg.peer_qpn,
                 traffic_class: is_express ? settings_i.cnp_class : cfg.traffic_class,
                 prio: is_express ? cnp_prio_i : prio},
        mtu_log: cfg.mtu_log, message: message
      };
      if (is_datagram) begin
        {segment_o.route.mac, segment_o.route.qpn}       <= {work.request.remote_va[47:0], work.request.dest_qp};
        {segment_o.route.gid, segment_o.route.gid_index} <=
            {work.request.compare, work.request.operand, work.request.gid_index};
      end
      if (!is_work) begin
        segment_o.message.kind  <= cnp ? MESSAGE_CNP : MESSAGE_ACK;
        segment_o.message.psn   <= cnp ? '0 : kept.responder.ack_psn;
        segment_o.message.bytes <= '0;
        segment_o.message.source.kind <= SOURCE_PAGES;
        segment_o.message.extension.word <= {kept.responder.ack_syndrome, kept.responder.ack_msn};
      end
    end
  end
endmodule
