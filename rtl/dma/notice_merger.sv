// Notices of one kind for one QP are cumulative, so a run of them becomes one operation. This is what
// coalesces ACKs. A notice waits 8 cycles for another, and 32 at most in all; 16 if it holds up READs.
// Throughput: 1 notice per cycle. ready_o depends combinationally on the inputs.
module notice_merger
  import layout_pkg::*, nic_pkg::*;
#(
  parameter logic Lane = 1'b0  // for the trace
) (
  input  logic    clk_i,
  input  logic    rst_ni,
  input  logic    next_i,  // the next notice is known, though it may not be due yet
  input  slot_t   slot_i,
  input  notice_t notice_i,
  input  logic    push_i,
  output logic    ready_o,
  output logic    empty_o,
  output logic    op_valid_o,
  input  logic    op_ready_i,
  output op_t     op_o
);
  localparam logic [3:0] Quiet = 4'd7;

  notice_t notice_q;
  slot_t slot_q;
  logic [6:0] merged_q;
  logic [4:0] age_q;
  logic [3:0] quiet_q;
  logic is_open, is_old, joins, is_due, room, leaves;

  assign is_open = merged_q != '0;
  assign empty_o = !is_open && !op_valid_o;
  assign is_old  = age_q == '1 || (age_q >= 5'd15 && notice_q.kind == NOTICE_READ_SAVED);
  assign joins   = is_open && !is_old && slot_i == slot_q && notice_i.kind == notice_q.kind;
  assign is_due  = is_open && (next_i ? !joins : is_old || quiet_q == Quiet);
  assign leaves  = is_due && room;
  assign ready_o = joins || !is_open || room;

  notice_t notice;
  slot_t slot;
  logic [6:0] merged;

  skid_buffer #(.item_t(logic [$bits(slot_t)+$bits(notice_t)+6:0])) u_finished (
    .clk_i, .rst_ni, .in_valid_i(is_due), .in_ready_o(room), .in_item_i({slot_q, merged_q, notice_q}),
    .out_valid_o(op_valid_o), .out_ready_i(op_ready_i), .out_item_o({slot, merged, notice})
  );

  assign op_o = '{kind: OP_KIND_NOTICE, slot: slot, detail: {Lane, merged}, body: body_t'(notice)};

  always_ff @(posedge clk_i) begin
    if (age_q != '1) age_q <= age_q + 5'd1;
    if (quiet_q != Quiet) quiet_q <= quiet_q + 4'd1;
    if (leaves) merged_q <= '0;
    if (push_i) begin
      {slot_q, notice_q, quiet_q} <= {slot_i, notice_i, 4'd0};
      merged_q <= joins ? merged_q + 7'd1 : 7'd1;
      if (!joins) age_q <= '0;
    end
    if (!rst_ni) merged_q <= '0;
  end

`ifndef SYNTHESIS
  prompt: assert property (@(posedge clk_i) disable iff (!rst_ni)
    is_open && (age_q == '1 || (!next_i && quiet_q >= Quiet)) |=> op_valid_o)
    else $error("held a notice back for too long");
`endif
endmodule
