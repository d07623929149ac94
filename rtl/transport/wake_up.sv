// The last step of a commit: queues the QP for whatever its context still owes, and arms its timer. That is why the
// commit stage never waits. Combinational.
module wake_up
  import layout_pkg::*, nic_pkg::*, transport_pkg::*;
(
  input  logic                 clk_i,
  input  logic                 valid_i,
  input  settings_t            settings_i,
  input  logic [35:0]          tick_i,  // when the operation was applied
  input  op_head_t             op_i,
  input  qp_t                  qp_i,
  output waits_t               waits_o,
  output logic [TurnCount-1:0] turns_o,
  output logic                 sleep_o,
  output logic [3:0]           level_o
);
  logic [TurnCount-1:0] wants;
  logic [TimerLevels-1:0] allowed, pace_levels;  // from level 0 up to the longest that does not overshoot
  logic [35:0] left;
  logic live, ack_due, express_acks, polls, rate_behind;

  assign live = valid_i && !(op_i.kind inside {OP_KIND_FILL, OP_KIND_EVICT});

  pace_wait u_pace (
    .clk_i, .enable_i(live), .settings_i, .tick_i(tick_i[23:0]), .shared_i(qp_i.shared),
    .debt_i(qp_i.requester.pace_debt), .levels_o(pace_levels), .behind_o(rate_behind)
  );

  always_comb begin
    waits_o = '{queued: qp_i.shared.queued, armed: qp_i.shared.armed};
    {turns_o, sleep_o, level_o, wants, allowed, left, ack_due, express_acks, polls} = '0;

    if (live) begin
      if (op_i.kind == OP_KIND_TURN) waits_o.queued[turn_of(op_i.detail[4:0])] = 1'b0;
      if (op_i.kind == OP_KIND_TIMER) waits_o.armed[op_i.detail[3:0]] = 1'b0;

      ack_due            = ack_is_due(qp_i.responder, qp_i.shared);
      express_acks       = has_express_acks(settings_i, qp_i.responder);
      wants[TURN_DATA]   = wants_requests(qp_i.requester, qp_i.shared) || wants_replies(qp_i.responder, qp_i.shared);
      wants[TURN_ACK]    = ack_due && !express_acks;
      wants[TURN_CNP]    = qp_i.shared.cnp_pending || (ack_due && express_acks);
      wants[TURN_CHORES] = next_chore(qp_i) != CHORE_NONE || may_walk(qp_i) || rate_behind;
      turns_o            = wants & ~waits_o.queued;
      waits_o.queued     = wants | waits_o.queued;

      // Nothing tells a QP that its guard has lifted.
      polls = qp_i.requester.guarded && (qp_i.cfg.service != SERVICE_RC || qp_i.shared.resetting ||
              wants_walk(qp_i.requester) || must_flush_sends(qp_i) || must_flush_receives(qp_i));

      // Level n holds a QP for 4^n ticks. It takes the longest that it may, unless a shorter one holds it already.
      if (polls || qp_i.shared.paced || qp_i.requester.timer != TIMER_MODE_OFF) begin
        left    = qp_i.requester.deadline - tick_i;
        allowed = polls ? TimerLevels'(1) : pace_levels;
        if (qp_i.requester.timer != TIMER_MODE_OFF) begin
          for (int i = 1; i < TimerLevels; i++) allowed[i] &= !left[35] && left >> (2 * i) != '0;
        end
        sleep_o = (waits_o.armed & allowed) == '0;
        if (sleep_o) begin
          for (int i = 1; i < TimerLevels; i++) if (allowed[i]) level_o = 4'(i);
          waits_o.armed |= allowed & ~(allowed >> 1);
        end
      end
    end
  end
endmodule
