// Appends completions to their rings, taking turns between placement, retirement and the driver's
// commands. A full ring takes no more, and the QP is told. An armed one interrupts once the completion is
// in memory, even one from before the arming. An event waits until all before it is in memory.
// Latency: 2 cycles. Throughput: 1 completion per cycle, or as the bus allows.
module completion_writer
  import layout_pkg::*, nic_pkg::*;
#(
  parameter int DataWidth = 512
) (
  input  logic                   clk_i,
  input  logic                   rst_ni,
  input  settings_t              settings_i,
  input  logic                   install_i,
  input  logic [9:0]             install_cq_i,
  input  logic [2:0]             valid_i,  // two completions, then the command
  output logic [2:0]             ready_o,
  input  logic [9:0]             cqs_i[2],
  input  completion_t            completions_i[2],
  input  cq_command_t            command_i,
  output logic [2:0]             served_o,  // for the trace and the counters
  output completion_t            served_completion_o,

  output logic                   op_valid_o,
  input  logic                   op_ready_i,
  output op_t                    op_o,
  output logic                   interrupt_o,
  output logic [9:0]             interrupt_cq_o,
  input  logic                   interrupt_taken_i,

  output logic                   write_valid_o,
  input  logic                   write_ready_i,
  output burst_t                 write_burst_o,
  output logic [DataWidth-1:0]   write_data_o,
  output logic [DataWidth/8-1:0] write_strobes_o,
  input  logic                   write_done_i
);
  localparam int Queues   = 1024;
  localparam int InFlight = 128;

  typedef struct packed {
    logic [37:0] ring;
    logic [4:0]  log;
    logic [21:0] produced;
    logic [21:0] consumed;
    logic        overflowed;
    logic        armed;
    logic        solicited_only;
    logic        holds_urgent;  // it has had a solicited completion or a failure since it was last empty
  } queue_t;

  typedef struct packed {
    logic [1:0]  source;
    cq_command_t command;  // its cq is the completion's too
    completion_t completion;
  } entry_t;

  typedef struct packed {
    address_t    address;
    completion_t completion;
  } addressed_t;

  queue_t queue, updated;
  entry_t entering, entry;
  addressed_t addressing, addressed;
  slot_t lost_slot;
  logic [9:0] written_cq;
  logic [$clog2(InFlight):0] in_flight;
  logic [$clog2(Queues):0] interrupts;
  logic [1:0] source, lost_detail;
  logic [$clog2(InFlight):0] done_q;  // writes in memory that the queue below has not yet passed
  logic room, take, entry_valid, is_command, full, out_room, op_room, serve, appends, written;
  logic is_event, may_write, arms, urgent, wakes, oldest_valid, oldest_writes, oldest_wakes, oldest_done;

  round_robin #(.Count(3)) u_turns (.clk_i, .rst_ni, .requests_i(valid_i), .choice_o(source), .served_i(take));

  always_comb begin
    entering = '{source: source, command: command_i, completion: completions_i[source[0]]};
    if (!source[1]) entering.command.cq = cqs_i[source[0]];
  end

  assign take    = room && valid_i != '0;
  assign ready_o = 3'(take) << source;

  stream_reg #(.item_t(entry_t)) u_entry (
    .clk_i, .rst_ni, .in_valid_i(valid_i != '0), .in_ready_o(room), .in_item_i(entering),
    .out_valid_o(entry_valid), .out_ready_i(serve), .out_item_o(entry)
  );

  ram #(.word_t(queue_t), .Depth(Queues), .Forward(1'b1)) u_queues (
    .clk_i, .write_i(install_i || serve), .write_address_i(install_i ? install_cq_i : entry.command.cq),
    .write_word_i(updated), .read_i(take), .read_address_i(entering.command.cq), .read_word_o(queue)
  );

  assign is_command = entry.source[1];
  assign full       = queue.overflowed || 22'(queue.produced - queue.consumed) >> queue.log != '0;
  assign is_event   = !is_command && entry.completion.kind == COMPLETION_KIND_EVENT;
  assign may_write  = is_event ? in_flight == '0 : !in_flight[$clog2(InFlight)];
  assign serve      = entry_valid && out_room && op_room && may_write && !install_i;
  assign served_o   = 3'(serve) << entry.source;
  assign served_completion_o = entry.completion;
  assign appends    = serve && !is_command && !full;
  assign arms       = is_command && entry.command.arms;
  assign urgent     = entry.completion.solicited || entry.completion.status != STATUS_SUCCESS;
  assign wakes      = !arms ? queue.armed && (urgent || !queue.solicited_only) :
                      entry.command.value[10] ? queue.holds_urgent : queue.produced != queue.consumed;

  always_comb begin
    updated = queue;
    if (install_i) begin
      updated = '{ring: settings_i.cq_ring[47:10], log: settings_i.cq_log, default: '0};
    end else if (arms) begin
      {updated.armed, updated.solicited_only} = {!wakes, entry.command.value[10]};
    end else if (is_command) begin
      updated.consumed     = entry.command.value;
      updated.holds_urgent = queue.holds_urgent && queue.produced != entry.command.value;
    end else if (full) begin
      updated.overflowed = 1'b1;
    end else begin
      updated.produced     = queue.produced + 22'd1;
      updated.armed        = queue.armed && !wakes;
      updated.holds_urgent = queue.holds_urgent || urgent;
    end

    addressing.address          = {queue.ring, 10'b0} + {21'b0, queue.produced & ~(22'h3f_ffff << queue.log), 5'b0};
    addressing.completion       = entry.completion;
    addressing.completion.phase = !queue.produced[queue.log];
  end

  skid_buffer #(.item_t(addressed_t)) u_addressed (
    .clk_i, .rst_ni, .in_valid_i(appends), .in_ready_o(out_room), .in_item_i(addressing),
    .out_valid_o(write_valid_o), .out_ready_i(written), .out_item_o(addressed)
  );

  record_writer #(.DataWidth(DataWidth), .Bytes(CompletionBytes)) u_writer (
    .clk_i, .rst_ni, .address_i(addressed.address), .record_i((8 * CompletionBytes)'(addressed.completion)),
    .written_o(written), .taken_i(write_ready_i), .burst_o(write_burst_o), .data_o(write_data_o),
    .strobes_o(write_strobes_o)
  );

  // The detail says whether this is the first loss of the QP's receive CQ, or of its send CQ.
  skid_buffer #(.item_t(logic [$bits(slot_t)+1:0])) u_lost (
    .clk_i, .rst_ni, .in_valid_i(serve && !is_command && full && !is_event), .in_ready_o(op_room),
    .in_item_i({slot_of(entry.completion.qpn[15:0], settings_i.qp_table_log),
                queue.overflowed ? 2'b00 : entry.completion.kind == COMPLETION_KIND_SEND_QUEUE ? 2'b01 : 2'b10}),
    .out_valid_o(op_valid_o), .out_ready_i(op_ready_i), .out_item_o({lost_slot, lost_detail})
  );

  assign op_o = '{kind: OP_KIND_OVERFLOW, slot: lost_slot, detail: 8'(lost_detail), body: '0};

  fifo #(.item_t(logic [11:0]), .Depth(InFlight)) u_written (
    .clk_i, .rst_ni, .push_i(appends || (serve && arms)), .item_i({appends, wakes, entry.command.cq}),
    .count_o(in_flight), .valid_o(oldest_valid), .pop_i(oldest_done), .item_o({oldest_writes, oldest_wakes, written_cq})
  );

  assign oldest_done = oldest_valid && (!oldest_writes || done_q != '0);

  fifo #(.item_t(logic [9:0]), .Depth(Queues), .Deep(1'b1)) u_interrupts (
    .clk_i, .rst_ni, .push_i(oldest_done && oldest_wakes && !interrupts[$clog2(Queues)]), .item_i(written_cq),
    .count_o(interrupts), .valid_o(interrupt_o), .pop_i(interrupt_taken_i), .item_o(interrupt_cq_o)
  );

  always_ff @(posedge clk_i) begin
    done_q <= rst_ni ? done_q + $bits(done_q)'(write_done_i) - $bits(done_q)'(oldest_done && oldest_writes) : '0;
  end
endmodule
