// The counts of the shared receive queues. The commit stage needs one in the cycle in which it learns
// which, so they are registers. The outputs depend combinationally on queue_i.
module shared_receives
  import nic_pkg::*;
(
  input  logic       clk_i,
  input  srq_write_t write_i,
  input  logic [4:0] queue_i,
  output logic       waiting_o,
  output index_t     head_o,
  input  logic       claim_i
);
  index_t posted_q[32], claimed_q[32];

  assign head_o    = claimed_q[queue_i];
  assign waiting_o = posted_q[queue_i] != head_o;

  always_ff @(posedge clk_i) begin
    if (claim_i) claimed_q[queue_i] <= head_o + 16'd1;
    if (write_i.valid) posted_q[write_i.srq] <= write_i.posted;
    if (write_i.valid && write_i.install) claimed_q[write_i.srq] <= '0;
  end
endmodule
