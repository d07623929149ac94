// Does the most urgent of the rare things that a context owes, if there is room for it. Combinational.
module chore_step
  import layout_pkg::*, nic_pkg::*, transport_pkg::*;
(
  input  logic             enable_i,  // if low, the context passes through
  input  logic             may_retire_i,
  input  logic             may_drain_i,
  input  qp_t              qp_i,
  output qp_t              qp_o,
  output logic             guards_o,
  output logic             drains_o,
  output logic             flushes_o,
  output completion_kind_e kind_o,    // these three say what
  output index_t           index_o,
  output index_t           count_o
);
  requester_state_t requester;
  responder_state_t responder;
  chore_e chore;

  assign {requester, responder} = {qp_i.requester, qp_i.responder};

  always_comb begin
    qp_o = qp_i;
    {guards_o, drains_o, flushes_o, chore} = '0;
    {kind_o, index_o, count_o} = 'x;
    if (enable_i) chore = next_chore(qp_i);

    case (chore)
      CHORE_EVENT: if (may_retire_i) begin
        {flushes_o, kind_o, index_o, count_o} = {1'b1, COMPLETION_KIND_EVENT, 16'd0, 16'd1};
        for (int i = EventCount - 1; i >= 0; i--) if (qp_i.shared.events[i]) index_o = index_t'(i);
        qp_o.shared.events = qp_i.shared.events & (qp_i.shared.events - 1'b1);
      end
      // UC and UD complete without ACKs. What was sent before the guard was set has left once it lifts.
      CHORE_DEPARTED: begin
        if (requester.placed_psn != requester.unacked_psn) {qp_o.requester.retire_due, qp_o.requester.blocked} = 2'b10;
        {qp_o.requester.placed_psn, qp_o.requester.unacked_psn} = {requester.unacked_psn, requester.send_psn};
        guards_o = requester.unacked_psn != requester.send_psn;
      end
      CHORE_REWIND: begin
        {qp_o.requester.send_index, qp_o.requester.fetch_index} = {2{requester.retire_index}};
        {qp_o.requester.message_psn, qp_o.requester.send_psn}   = {requester.retire_psn, requester.unacked_psn};
        {qp_o.requester.rewind, qp_o.requester.blocked}         = '0;
      end
      CHORE_FLUSH_SENDS: if (may_retire_i) begin
        {flushes_o, kind_o, index_o} = {1'b1, COMPLETION_KIND_SEND_QUEUE, requester.retire_index};
        count_o = requester.sq_tail - requester.retire_index;
        {qp_o.requester.retire_index, qp_o.requester.status} = {requester.sq_tail, STATUS_SUCCESS};
      end
      CHORE_FLUSH_RECEIVES: if (may_retire_i) begin
        {flushes_o, kind_o, index_o} = {1'b1, COMPLETION_KIND_RECEIVE, responder.rq_head};
        count_o = responder.rq_tail - responder.rq_head;
        qp_o.responder.rq_head = responder.rq_tail;
      end
      CHORE_BARRIER: if (may_drain_i) begin
        {qp_o.shared.drain, qp_o.shared.placement_used} = {DRAIN_STATE_WAITING, 1'b1};
        {drains_o, guards_o} = 2'b11;
      end
      CHORE_SQ_DRAINED: {qp_o.shared.draining, qp_o.shared.events[EVENT_SQ_DRAINED]} = 2'b01;
      CHORE_LEAVE_SRQ: {qp_o.shared.left_srq, qp_o.shared.events[EVENT_LAST_WQE_REACHED]} = 2'b11;
      CHORE_RESET: begin
        {qp_o.shared.state, qp_o.shared.resetting, qp_o.shared.events[EVENT_RESET_DONE]} = {QP_STATE_RESET, 2'b01};
      end
      default: ;
    endcase
  end
endmodule
