// The choice is a request, and one that stays is passed over fewer times than there are requesters.
module round_robin_proof #(
  parameter int Count = 2
) (
  input logic                     clk_i,
  input logic [Count-1:0]         requests_i,
  input logic                     ready_i,
  input logic [$clog2(Count)-1:0] watch_i
);
  logic [$clog2(Count)-1:0] choice, watched_q;
  logic [$clog2(Count):0] passed_q;
  logic rst_ni, served;

  proof_reset u_reset (.clk_i, .rst_no(rst_ni));
  round_robin #(.Count(Count)) u_arbiter (.clk_i, .rst_ni, .requests_i, .choice_o(choice), .served_i(served));

  assign served = ready_i && requests_i != '0;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) watched_q <= int'(watch_i) < Count ? watch_i : '0;
    if (!rst_ni || !requests_i[watched_q] || (served && choice == watched_q)) passed_q <= '0;
    else passed_q <= passed_q + $bits(passed_q)'(served);
  end

  always_comb begin
    if (rst_ni) begin
      serves_a_request: assert (!served || requests_i[choice]);
      starves_none: assert (int'(passed_q) < Count);
      waits_for_all_others: cover (int'(passed_q) == Count - 1);
    end
  end
endmodule
