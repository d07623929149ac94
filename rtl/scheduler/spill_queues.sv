// Several queues that can each hold every QP. The oldest Depth items of each are on the chip; the rest
// wait in a ring in host memory, and come back in bursts. Throughput: 1 push and 1 pop per cycle while
// on the chip. push_ready_o is combinational.
module spill_queues
  import nic_pkg::*;
#(
  parameter int  DataWidth  = 512,
  parameter type item_t     = logic,
  parameter int  Queues     = 2,
  parameter int  Depth      = 64,
  parameter int  FirstRing  = 0  // within the spill area
) (
  input  logic                      clk_i,
  input  logic                      rst_ni,
  input  address_t                  area_i,
  input  logic [4:0]                ring_log_i,

  input  logic                      push_valid_i,
  output logic                      push_ready_o,
  input  logic [$clog2(Queues)-1:0] push_queue_i,
  input  item_t                     push_item_i,
  output logic [Queues-1:0]         waiting_o,
  input  logic [$clog2(Queues)-1:0] queue_i,
  input  logic                      peek_i,  // head_o shows that queue's oldest item a cycle later
  input  logic                      pop_i,
  output item_t                     head_o,

  output logic                      read_valid_o,
  input  logic                      read_ready_i,
  output burst_t                    read_burst_o,
  input  logic                      read_beat_i,
  input  logic [DataWidth-1:0]      read_data_i,
  output logic                      write_valid_o,
  input  logic                      write_ready_i,
  output burst_t                    write_burst_o,
  output logic [DataWidth-1:0]      write_data_o,
  output logic [DataWidth/8-1:0]    write_strobes_o,
  input  logic                      write_done_i
);
  localparam int DepthBits = $clog2(Depth);
  localparam int Batch     = Depth < 32 ? Depth / 2 : 16;

  typedef logic [$clog2(Queues)-1:0] queue_t;
  typedef logic [16:0] count_t;
  typedef logic [DepthBits:0] short_t;
  typedef enum logic [2:0] {NEXT, SCAN, FENCE, ASK, RECEIVE} refill_e;

  // Items brought onto the chip, and popped.
  short_t loaded_q[Queues], popped_q[Queues];
  logic [Queues-1:0] spilled_q;

  refill_e state_q;
  queue_t refill_q, load_queue;
  item_t record, fetched_q, spilling;
  address_t address, spill_address, refill_address_q;
  logic [20:0] place;
  count_t stored_spills, spills, refill_spills, refills, in_host;
  short_t loaded, held;
  logic [15:0] writes_q, written_q, fence_q;
  logic [4:0] batch_q, to_boundary;
  logic arriving, arrived_q, scans, fits, spill_room, push, load, spill_written;

  // The scan shares the push's view of the pointers and its address, and holds a push up for that cycle.
  assign scans        = state_q == SCAN && spilled_q[refill_q];
  assign load_queue   = arrived_q || scans ? refill_q : push_queue_i;
  assign loaded       = loaded_q[load_queue];
  assign held         = loaded - popped_q[load_queue];
  assign fits         = !spilled_q[push_queue_i] && !held[DepthBits];
  assign push_ready_o = !arrived_q && !scans && (fits || spill_room);
  assign push         = push_valid_i && push_ready_o;
  assign load         = arrived_q || (push && fits);

  ram #(.word_t(item_t), .Depth(Queues * Depth)) u_items (
    .clk_i, .write_i(load), .write_address_i({load_queue, loaded[DepthBits-1:0]}),
    .write_word_i(arrived_q ? fetched_q : push_item_i),
    .read_i(peek_i), .read_address_i({queue_i, popped_q[queue_i][DepthBits-1:0]}), .read_word_o(head_o)
  );

  // Items written to a queue's ring, and read back. Both start again whenever it begins to spill.
  assign spills = spilled_q[push_queue_i] ? stored_spills : '0;

  lut_ram #(.word_t(count_t), .Depth(Queues)) u_spills (
    .clk_i, .write_i(push && !fits), .write_address_i(push_queue_i), .write_word_i(spills + 1'b1),
    .read_address_i(push_queue_i), .read_word_o(stored_spills)
  );

  lut_ram #(.word_t(count_t), .Depth(Queues)) u_spills_for_refill (
    .clk_i, .write_i(push && !fits), .write_address_i(push_queue_i), .write_word_i(spills + 1'b1),
    .read_address_i(refill_q), .read_word_o(refill_spills)
  );

  lut_ram #(.word_t(count_t), .Depth(Queues)) u_refills (
    .clk_i, .write_i(arrived_q || (push && !spilled_q[push_queue_i])), .write_address_i(load_queue),
    .write_word_i(arrived_q ? refills + 1'b1 : '0), .read_address_i(refill_q), .read_word_o(refills)
  );

  assign place   = (21'(FirstRing) + 21'(load_queue)) << ring_log_i |
                   21'(slot_of(scans ? refills[15:0] : spills[15:0], ring_log_i));
  assign address = area_i + {24'b0, place, 3'b0};

  stream_reg #(.item_t(logic [$bits(address_t)+$bits(item_t)-1:0])) u_spill (
    .clk_i, .rst_ni, .in_valid_i(push_valid_i && !arrived_q && !scans && !fits), .in_ready_o(spill_room),
    .in_item_i({address, push_item_i}),
    .out_valid_o(write_valid_o), .out_ready_i(spill_written), .out_item_o({spill_address, spilling})
  );

  record_writer #(.DataWidth(DataWidth), .Bytes(8)) u_writer (
    .clk_i, .rst_ni, .address_i(spill_address), .record_i(64'(spilling)), .written_o(spill_written),
    .taken_i(write_ready_i), .burst_o(write_burst_o), .data_o(write_data_o), .strobes_o(write_strobes_o)
  );

  assign in_host      = refill_spills - refills;
  assign to_boundary  = 5'(Batch) - 5'(refills[$clog2(Batch)-1:0]);
  assign read_valid_o = state_q == ASK;

  record_reader #(.DataWidth(DataWidth), .Bytes(8), .Bits($bits(item_t))) u_reader (
    .clk_i, .rst_ni, .address_i(refill_address_q), .count_i(batch_q),
    .burst_o(read_burst_o), .beat_i(read_beat_i), .data_i(read_data_i),
    .valid_o(arriving), .record_o(record)
  );

  always_ff @(posedge clk_i) begin
    arrived_q <= arriving;
    if (arriving) fetched_q <= record;
    if (push && !fits) writes_q <= writes_q + 1'b1;
    if (write_done_i) written_q <= written_q + 1'b1;

    if (pop_i) begin
      popped_q[queue_i]  <= popped_q[queue_i] + short_t'(1);
      waiting_o[queue_i] <= loaded_q[queue_i] != popped_q[queue_i] + short_t'(1);
    end
    if (load) begin
      loaded_q[load_queue]  <= loaded + short_t'(1);
      waiting_o[load_queue] <= 1'b1;
    end
    if (push) spilled_q[push_queue_i] <= !fits;

    unique case (state_q)
      NEXT: if (spilled_q != '0) begin
        state_q  <= SCAN;
        refill_q <= refill_q == queue_t'(Queues - 1) ? '0 : refill_q + queue_t'(1);
      end
      SCAN: begin
        state_q <= scans && held <= short_t'(Depth - Batch) ? FENCE : NEXT;
        fence_q <= writes_q;
        batch_q <= in_host < count_t'(to_boundary) ? 5'(in_host) : to_boundary;
        if (scans) refill_address_q <= address;
      end
      FENCE: if (16'(written_q - fence_q) < 16'h8000) state_q <= ASK;
      ASK: if (read_ready_i) state_q <= RECEIVE;
      default: begin
        if (arrived_q) begin
          batch_q             <= batch_q - 5'd1;
          spilled_q[refill_q] <= in_host != count_t'(1);
          if (batch_q == 5'd1) state_q <= NEXT;
        end
      end
    endcase

    if (!rst_ni) begin
      state_q <= NEXT;
      {arrived_q, writes_q, written_q, waiting_o, spilled_q, refill_q} <= '0;
      for (int i = 0; i < Queues; i++) {loaded_q[i], popped_q[i]} <= '0;
    end
  end
endmodule
