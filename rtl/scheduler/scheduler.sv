// Gives turns to the QPs that have something to do, first come first served within each ready queue,
// and to the queues in rotation. A queue whose turns would find no room is passed over.
// Latency: 3 cycles. Throughput: 1 turn per cycle.
module scheduler
  import layout_pkg::*, nic_pkg::*;
#(
  parameter int DataWidth  = 512,
  parameter int QueueDepth = 64
) (
  input  logic                   clk_i,
  input  logic                   rst_ni,
  input  settings_t              settings_i,
  input  logic                   wake_i,
  input  wakeup_t                wakeup_i,
  output logic                   hold_o,  // few more wake-ups will fit
  input  logic [7:0]             paused_i,
  input  room_t                  room_i,
  input  logic [7:0]             fetch_open_i,
  output logic [7:0]             data_waiting_o,
  output logic                   data_turn_o,  // one has been chosen
  output logic [2:0]             data_prio_o,
  output logic                   op_valid_o,
  input  logic                   op_ready_i,
  output op_t                    op_o,

  output logic                   read_valid_o,
  input  logic                   read_ready_i,
  output burst_t                 read_burst_o,
  input  logic                   read_beat_i,
  input  logic [DataWidth-1:0]   read_data_i,
  output logic                   write_valid_o,
  input  logic                   write_ready_i,
  output burst_t                 write_burst_o,
  output logic [DataWidth-1:0]   write_data_o,
  output logic [DataWidth/8-1:0] write_strobes_o,
  input  logic                   write_done_i
);
  wakeup_t wakeup;
  slot_t slot;
  logic [ReadyQueues-1:0] waiting, eligible;
  logic [TurnCount-1:0] pushed_q, left, turn;
  logic [4:0] wakeups, push_queue, choice, chosen;
  logic wakeup_valid, push_ready, op_room, pop;

  fifo #(.item_t(wakeup_t), .Depth(16)) u_wakeups (
    .clk_i, .rst_ni, .push_i(wake_i), .item_i(wakeup_i), .count_o(wakeups),
    .valid_o(wakeup_valid), .pop_i(push_ready && left == turn), .item_o(wakeup)
  );

  assign hold_o     = wakeups >= 5'd12;
  assign left       = wakeup.turns & ~pushed_q;
  assign turn       = left & -left;
  assign push_queue = turn[TURN_DATA] ? {2'd0, wakeup.prio} : turn[TURN_ACK] ? {2'd1, wakeup.prio} :
                      turn[TURN_CNP] ? 5'd16 : 5'd17;

  assign eligible = waiting & {room_i.retire && room_i.placement, room_i.cnp, room_i.tx, fetch_open_i & ~paused_i};
  assign pop      = op_room && eligible != '0;

  assign {data_waiting_o, data_turn_o, data_prio_o} = {waiting[7:0], pop && turn_of(choice) == TURN_DATA, choice[2:0]};

  round_robin #(.Count(ReadyQueues)) u_turns (.clk_i, .rst_ni, .requests_i(eligible), .choice_o(choice),
      .served_i(pop));

  spill_queues #(.DataWidth(DataWidth), .item_t(slot_t), .Queues(ReadyQueues), .Depth(QueueDepth)) u_queues (
    .clk_i, .rst_ni, .area_i(settings_i.spill_area), .ring_log_i(settings_i.qp_table_log),
    .push_valid_i(wakeup_valid), .push_ready_o(push_ready), .push_queue_i(push_queue), .push_item_i(wakeup.slot),
    .waiting_o(waiting), .queue_i(choice), .peek_i(pop), .pop_i(pop), .head_o(slot),
    .read_valid_o, .read_ready_i, .read_burst_o, .read_beat_i, .read_data_i,
    .write_valid_o, .write_ready_i, .write_burst_o, .write_data_o, .write_strobes_o, .write_done_i
  );

  stream_reg #(.item_t(logic [4:0])) u_chosen (
    .clk_i, .rst_ni, .in_valid_i(eligible != '0), .in_ready_o(op_room), .in_item_i(choice),
    .out_valid_o(op_valid_o), .out_ready_i(op_ready_i), .out_item_o(chosen)
  );

  assign op_o = '{kind: OP_KIND_TURN, slot: slot, detail: 8'(chosen), body: '0};

  always_ff @(posedge clk_i) begin
    if (wakeup_valid && push_ready) pushed_q <= left == turn ? '0 : pushed_q | turn;
    if (!rst_ni) pushed_q <= '0;
  end
endmodule
