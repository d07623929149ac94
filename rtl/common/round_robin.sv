// Chooses among requests in turn. choice_o depends combinationally on requests_i.
module round_robin #(
  parameter int Count = 2
) (
  input  logic                     clk_i,
  input  logic                     rst_ni,
  input  logic [Count-1:0]         requests_i,
  output logic [$clog2(Count)-1:0] choice_o,  // zero if there is no request
  input  logic                     served_i   // move on past this choice
);
  logic [Count-1:0] later_q, candidates;

  always_comb begin
    candidates = (requests_i & later_q) != '0 ? requests_i & later_q : requests_i;
    choice_o   = '0;
    if (candidates != '0) begin
      for (int i = Count - 1; i >= 0; i--) if (candidates[i]) choice_o = $clog2(Count)'(i);
    end
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) later_q <= '0;
    else if (served_i) later_q <= ~Count'(1) << choice_o;
  end

`ifndef SYNTHESIS
  logic [Count-1:0] served_q;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) served_q <= '0;
    else if (served_i) begin
      served_q <= Count'(1) << choice_o;
      serves_a_request: assert (requests_i[choice_o]) else $error("served what nobody asked for");
      takes_turns: assert (!served_q[choice_o] || requests_i == served_q) else $error("passed over a request");
    end
  end
`endif
endmodule
