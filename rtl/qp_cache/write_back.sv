// Writes evicted contexts to the QP table, and knows which are not yet in memory. The configuration
// is the driver's, and a context that was never used has not changed, so neither is written back.
// pending_o depends combinationally on wanted_i.
module write_back
  import layout_pkg::*, nic_pkg::*;
#(
  parameter int DataWidth = 512,
  parameter int Pending   = 16
) (
  input  logic                   clk_i,
  input  logic                   rst_ni,
  input  address_t               table_i,
  output logic                   room_o,
  input  logic                   announce_i,  // some cycles before evict_i
  input  slot_t                  victim_i,
  input  slot_t                  wanted_i,
  output logic                   pending_o,
  input  logic                   evict_i,
  input  slot_t                  slot_i,
  input  qp_t                    qp_i,

  output logic                   write_valid_o,
  input  logic                   write_ready_i,
  output burst_t                 write_burst_o,
  output logic [DataWidth-1:0]   write_data_o,
  output logic [DataWidth/8-1:0] write_strobes_o,
  input  logic                   write_done_i
);
  localparam int Skipped = RequesterStateOffset;

  typedef struct packed {
    slot_t slot;
    qp_t   qp;
  } evicted_t;

  evicted_t head;
  slot_t victims_q[Pending];
  logic [8*ContextBytes-1:0] packed_head;
  logic [Pending-1:0] pending_q;
  logic [$clog2(Pending)-1:0] announced_q, finished_q;
  logic [$clog2(Pending):0] done_q, unused_contexts, unused_outcomes;
  logic dirty, written, oldest_valid, oldest_dirty, finish;

  assign room_o = !pending_q[announced_q];
  assign dirty  = qp_i.shared.used;

  always_comb begin
    pending_o = 1'b0;
    if (pending_q != '0) for (int i = 0; i < Pending; i++) pending_o |= pending_q[i] && victims_q[i] == wanted_i;
  end

  fifo #(.item_t(evicted_t), .Depth(Pending)) u_contexts (
    .clk_i, .rst_ni, .push_i(evict_i && dirty), .item_i({slot_i, qp_i}), .count_o(unused_contexts),
    .valid_o(write_valid_o), .pop_i(written), .item_o(head)
  );

  always_comb begin
    packed_head = 'x;
    if (write_valid_o) packed_head = pack_context(head.qp);
  end

  record_writer #(.DataWidth(DataWidth), .Bytes(ContextBytes - Skipped), .Alignment(Skipped)) u_writer (
    .clk_i, .rst_ni, .address_i(table_i + {24'b0, head.slot, 8'(Skipped)}),
    .record_i(packed_head[8*ContextBytes-1:8*Skipped]), .written_o(written), .taken_i(write_ready_i),
    .burst_o(write_burst_o), .data_o(write_data_o), .strobes_o(write_strobes_o)
  );

  fifo #(.item_t(logic), .Depth(Pending)) u_outcomes (
    .clk_i, .rst_ni, .push_i(evict_i), .item_i(dirty), .count_o(unused_outcomes),
    .valid_o(oldest_valid), .pop_i(finish), .item_o(oldest_dirty)
  );

  assign finish = oldest_valid && (!oldest_dirty || done_q != '0);

  always_ff @(posedge clk_i) begin
    done_q <= done_q + $bits(done_q)'(write_done_i) - $bits(done_q)'(finish && oldest_dirty);
    if (announce_i) begin
      victims_q[announced_q] <= victim_i;
      pending_q[announced_q] <= 1'b1;
      announced_q            <= announced_q + 1'b1;
    end
    if (finish) begin
      pending_q[finished_q] <= 1'b0;
      finished_q            <= finished_q + 1'b1;
    end
    if (!rst_ni) {pending_q, announced_q, finished_q, done_q} <= '0;
  end
endmodule
