// The counts of the shared receive queues. The outputs depend combinationally on queue_i.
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
  index_t posted, claimed;
  logic [31:0] unclaimed_q;  // since it was installed

  lut_ram #(.word_t(index_t), .Depth(32)) u_posted (
    .clk_i, .write_i(write_i.valid), .write_address_i(write_i.srq), .write_word_i(write_i.posted),
    .read_address_i(queue_i), .read_word_o(posted)
  );

  lut_ram #(.word_t(index_t), .Depth(32)) u_claimed (
    .clk_i, .write_i(claim_i), .write_address_i(queue_i), .write_word_i(head_o + 16'd1),
    .read_address_i(queue_i), .read_word_o(claimed)
  );

  assign head_o    = unclaimed_q[queue_i] ? '0 : claimed;
  assign waiting_o = posted != head_o;

  always_ff @(posedge clk_i) begin
    if (claim_i) unclaimed_q[queue_i] <= 1'b0;
    if (write_i.valid && write_i.install) unclaimed_q[write_i.srq] <= 1'b1;
  end
endmodule
