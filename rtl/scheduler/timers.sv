// The NIC's clocks, and its deadline queues. Level n holds each QP for 4^n ticks, so its order of
// arrival is its order of deadlines and only its head needs watching. The context has the true deadline;
// a QP that wakes early sleeps again on a shorter level. Throughput: 1 expiry every 3 cycles.
module timers
  import layout_pkg::*, nic_pkg::*;
#(
  parameter int DataWidth  = 512,
  parameter int QueueDepth = 64
) (
  input  logic                   clk_i,
  input  logic                   rst_ni,
  input  settings_t              settings_i,
  output clock_t                 clock_o,
  output logic                   tick_ends_o,
  input  logic                   sleep_i,
  input  sleeper_t               sleeper_i,
  output logic                   hold_o,  // few more sleepers will fit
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
  typedef struct packed {
    logic [23:0] due;
    slot_t       slot;
  } entry_t;

  sleeper_t arrival;
  entry_t entry, head;
  logic [35:0] tick_q;
  logic [34:0] link_bits_q;
  logic [15:0] cycle_q;
  logic [TimerLevels-1:0] waiting;
  logic [4:0] arrivals;
  logic [3:0] choice, level_q;
  logic arrival_valid, push_ready, peek, peeked_q;

  assign clock_o  = '{tick: tick_q, link_bytes: link_bits_q[34:3]};
  assign entry   = '{due: tick_q[23:0] + (24'd1 << {arrival.level, 1'b0}), slot: arrival.slot};

  fifo #(.item_t(sleeper_t), .Depth(16)) u_arrivals (
    .clk_i, .rst_ni, .push_i(sleep_i), .item_i(sleeper_i), .count_o(arrivals),
    .valid_o(arrival_valid), .pop_i(push_ready), .item_o(arrival)
  );

  assign tick_ends_o = settings_i.enable && cycle_q + 16'd1 >= settings_i.tick_cycles;

  assign hold_o = arrivals >= 5'd12;
  assign peek   = waiting != '0 && !peeked_q && !op_valid_o;

  round_robin #(.Count(TimerLevels)) u_turns (.clk_i, .rst_ni, .requests_i(waiting), .choice_o(choice),
      .served_i(peek));

  spill_queues #(
    .DataWidth(DataWidth), .item_t(entry_t), .Queues(TimerLevels), .Depth(QueueDepth), .FirstRing(ReadyQueues)
  ) u_queues (
    .clk_i, .rst_ni, .area_i(settings_i.spill_area), .ring_log_i(settings_i.qp_table_log),
    .push_valid_i(arrival_valid), .push_ready_o(push_ready), .push_queue_i(arrival.level), .push_item_i(entry),
    .waiting_o(waiting), .queue_i(op_valid_o ? level_q : choice), .peek_i(peek), .pop_i(op_ready_i), .head_o(head),
    .read_valid_o, .read_ready_i, .read_burst_o, .read_beat_i, .read_data_i,
    .write_valid_o, .write_ready_i, .write_burst_o, .write_data_o, .write_strobes_o, .write_done_i
  );

  assign op_o = '{kind: OP_KIND_TIMER, slot: head.slot, detail: 8'(level_q), body: '0};

  always_ff @(posedge clk_i) begin
    peeked_q <= peek;
    if (peek) level_q <= choice;
    if (op_ready_i) op_valid_o <= 1'b0;
    if (peeked_q) op_valid_o <= 24'(tick_q[23:0] - head.due) < 24'h80_0000;

    if (settings_i.enable) begin
      link_bits_q <= link_bits_q + 35'(settings_i.link_bits);
      cycle_q     <= cycle_q + 16'd1;
      if (tick_ends_o) {cycle_q, tick_q} <= {16'd0, tick_q + 36'd1};
    end
    if (!rst_ni) {peeked_q, op_valid_o, link_bits_q, cycle_q, tick_q} <= '0;
  end
endmodule
