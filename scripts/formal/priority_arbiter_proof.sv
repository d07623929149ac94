// The highest strict priority wins. A weighted one that has credit gives way to the other weighted ones at most seven
// times, and one in debt gains credit whenever nothing can be sent.
module priority_arbiter_proof (
  input logic            clk_i,
  input logic [7:0][7:0] weights_i,
  input logic [7:0]      waiting_i,
  input logic            ready_i,
  input logic            charge_i,
  input logic [2:0]      charge_prio_i,
  input logic [14:0]     charge_bytes_i,
  input logic [2:0]      watch_i
);
  logic signed [16:0] credit, credit_q;
  logic [7:0] strict;
  logic [3:0] passed_q;
  logic [2:0] choice, watched_q;
  logic rst_ni, valid, served, contends, is_owed_q;

  proof_reset u_reset (.clk_i, .rst_no(rst_ni));

  priority_arbiter u_arbiter (
    .clk_i, .rst_ni, .weights_i, .waiting_i, .valid_o(valid), .choice_o(choice), .served_i(served),
    .charge_i, .charge_prio_i, .charge_bytes_i
  );

  for (genvar i = 0; i < 8; i++) assign strict[i] = waiting_i[i] && weights_i[i] == '0;
  assign served   = valid && ready_i;
  assign credit   = u_arbiter.credit_q[watched_q];
  assign contends = waiting_i[watched_q] && credit >= 0;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) watched_q <= watch_i;
    if (!rst_ni || !contends || (served && choice == watched_q)) passed_q <= '0;
    else passed_q <= passed_q + 4'(served && strict == '0);
    is_owed_q <= rst_ni && waiting_i[watched_q] && !valid && !charge_i;
    credit_q  <= credit;
  end

  always_comb begin
    if (rst_ni) begin
      serves_one_that_waits: assert (!valid || waiting_i[choice]);
      highest_strict_wins: assert (strict == '0 || (valid && strict >> choice == 8'd1));
      idles_only_in_debt: assert (valid || !contends);
      starves_none: assert (passed_q < 4'd8);
      pays_debts: assert (!is_owed_q || credit > credit_q);
      is_refilled: cover (is_owed_q && credit >= 0);
    end
  end
endmodule
