// Each operation on a QP sees what the one before it stored, and they keep their order. Slot 0 is followed, among
// those that share two entries. The cache never looks at what it carries, so it is enough to set one bit of the context
// at any time, and to mark the operations that enter from any time on.
// Host memory is at its worst: a read samples as it is issued, and a write shows only with its response.
module cache_proof
  import layout_pkg::*, nic_pkg::*;
#(
  // Without it there are two slots. With it three, and only their order and the delay of each write are free.
  parameter bit Evicts = 1'b0
) (
  input logic       clk_i,
  input logic       valid_i,
  input logic [1:0] slot_i,
  input logic       reloads_i,
  input logic       hold_i,
  input logic       sets_i,
  input logic       marks_i,
  input logic       takes_read_i,
  input logic       answers_read_i,
  input logic       takes_write_i,
  input logic       answers_write_i
);
  localparam int DataWidth = 1024;

  op_t offered, op;
  qp_t qp, updated, in_memory, written;
  burst_t read_burst, write_burst;
  logic [DataWidth-1:0] write_data;
  logic [1:0][DataWidth-1:0] read_beats;
  logic [ContextBytes/64-1:0][511:0] write_beats_q;
  logic marking_q, saw_mark_q;
  logic [1:0] slot, write_beat_q;
  logic rst_ni, ready, commits, applies, applied_last_q, stored_q, memory_q;
  logic read_valid, read_ready, reading_q, sampled_q, read_beat, read_last_q;
  logic write_valid, write_ready, writing_q, writes_ours_q, write_done;

  proof_reset u_reset (.clk_i, .rst_no(rst_ni));

  qp_cache #(.DataWidth(DataWidth), .Entries(4), .Ways(2), .Parked(2), .TicketBits(2), .Evictions(2)) u_cache (
    .clk_i, .rst_ni, .table_i('0), .in_valid_i(valid_i || Evicts), .in_ready_o(ready), .in_op_i(offered),
    .hold_i(hold_i && !Evicts),
    .applies_o(commits), .applied_op_o(op), .applied_qp_o(qp), .applied_qp_i(updated), .settled_waits_i('0),
    .read_valid_o(read_valid), .read_ready_i(read_ready), .read_burst_o(read_burst), .read_beat_i(read_beat),
    .read_data_i(read_beats[read_last_q]),
    .write_valid_o(write_valid), .write_ready_i(write_ready), .write_burst_o(write_burst), .write_data_o(write_data),
    .write_done_i(write_done)
  );

  assign slot    = slot_i < 2'd2 + 2'(Evicts) ? slot_i : '0;
  assign offered = '{kind: reloads_i && !Evicts ? OP_KIND_RELOAD : OP_KIND_SQ_DOORBELL, slot: slot_t'({slot, 1'b0}),
                     detail: '0, body: body_t'(marking_q && slot == '0)};
  assign applies = commits && !(op.kind inside {OP_KIND_FILL, OP_KIND_EVICT});

  assign read_ready  = read_valid && (takes_read_i || Evicts) && !reading_q;
  assign read_beat   = reading_q && (answers_read_i || Evicts);
  assign read_beats  = pack_context(in_memory);
  assign write_ready = write_valid && (takes_write_i || Evicts) && !writing_q;
  assign write_done  = writing_q && answers_write_i;
  assign written     = unpack_context(write_beats_q);

  always_comb begin
    {updated, in_memory} = {qp, qp_t'('0)};
    if (applies) {updated.shared.used, updated.requester.send_psn[0]} = {1'b1, op.slot == '0 && (stored_q || sets_i)};
    in_memory.requester.send_psn[0] = sampled_q;
  end

  always_ff @(posedge clk_i) begin
    if (marks_i && !Evicts) marking_q <= 1'b1;
    applied_last_q <= applies && op.slot == '0;
    if (applies && op.slot == '0) {saw_mark_q, stored_q} <= {op.body[0], stored_q || sets_i};

    if (read_ready) {reading_q, sampled_q} <= {1'b1, read_burst.address[15:8] == '0 && memory_q};
    if (read_beat) {reading_q, read_last_q} <= {2{!read_last_q}};

    if (write_ready) begin
      write_beats_q[write_burst.address[7:6]+write_beat_q] <= write_data[511:0];
      writes_ours_q <= write_burst.address[15:8] == '0;
      writing_q     <= 8'(write_beat_q) == write_burst.len;
      write_beat_q  <= 8'(write_beat_q) == write_burst.len ? '0 : write_beat_q + 2'd1;
    end
    if (write_done) writing_q <= 1'b0;
    if (write_done && writes_ours_q) memory_q <= written.requester.send_psn[0];
    if (!rst_ni) begin
      {marking_q, saw_mark_q, applied_last_q, stored_q, memory_q} <= '0;
      {reading_q, read_last_q, writing_q, write_beat_q} <= '0;
    end
  end

  always_comb begin
    if (rst_ni && applies && op.slot == '0) begin
      sees_the_last_update: assert (qp.requester.send_psn[0] == stored_q);
      keeps_order: assert (op.body[0] || !saw_mark_q);
      back_to_back: cover (applied_last_q && (Evicts ? memory_q : stored_q));
    end
  end
endmodule
