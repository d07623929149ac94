// After a short operation, starts the CNP or ACK and the completions that the context now owes, if there is room.
// A packet or a work request takes too much of the cycle, and leaves them to a turn. Combinational.
module follow_up
  import layout_pkg::*, nic_pkg::*, transport_pkg::*;
(
  input  logic enable_i,
  input  logic may_cnp_i,
  input  logic may_ack_i,
  input  logic may_retire_i,
  input  qp_t  qp_i,
  output logic cnp_o,
  output logic ack_o,
  output logic walk_o
);
  always_comb begin
    {cnp_o, ack_o, walk_o} = '0;
    if (enable_i) begin
      cnp_o  = qp_i.shared.cnp_pending && may_cnp_i;
      ack_o  = ack_is_due(qp_i.responder, qp_i.shared) && may_ack_i && !cnp_o;
      walk_o = may_walk(qp_i) && may_retire_i;
    end
  end
endmodule
