// An access is allowed exactly if its key, domain and rights match and every byte lies in the region, by arithmetic
// that is too wide to wrap. The verdict that is due travels beside each request. Stalls are queue_proof's matter.
module bounds_proof
  import layout_pkg::*, nic_pkg::*;
(
  input logic         clk_i,
  input logic         valid_i,
  input key_request_t request_i
);
  region_t region;
  key_trace_t verdict;
  logic rst_ni, valid, has_right, is_inside, is_due, was_due, was_at_the_top;

  proof_reset u_reset (.clk_i, .rst_no(rst_ni));

  key_check #(.passenger_t(logic [1:0])) u_check (
    .clk_i, .rst_ni, .in_valid_i(valid_i), .in_request_i(request_i), .in_passenger_i({is_due, request_i.va == '1}),
    .out_valid_o(valid), .out_ready_i(1'b1), .out_verdict_o(verdict), .out_passenger_o({was_due, was_at_the_top})
  );

  always_comb begin
    region = u_check.region;
    case (request_i.access)
      ACCESS_LOCAL_READ:    has_right = 1'b1;
      ACCESS_LOCAL_WRITE:   has_right = region.local_write;
      ACCESS_REMOTE_WRITE:  has_right = region.remote_write;
      ACCESS_REMOTE_READ:   has_right = region.remote_read;
      ACCESS_REMOTE_ATOMIC: has_right = region.remote_atomic;
      default:              has_right = 1'b0;
    endcase
    is_inside = request_i.va >= region.va &&
                66'(request_i.va) - 66'(region.va) + 66'(request_i.span) <= 66'(region.length);
    is_due    = request_i.span == '0 ||
                (region.valid && region.key == request_i.key && region.pd == request_i.pd && has_right && is_inside);
    if (rst_ni && valid) begin
      judges_rightly: assert (verdict.allowed == was_due);
      allows_the_last_address: cover (verdict.allowed && verdict.position != '0 && was_at_the_top);
    end
  end
endmodule
