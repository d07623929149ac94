// Chooses the priority that sends next: the highest strict one that waits, or else the others in turn while they
// have credit. When none that waits has any, each in debt gets its weight's worth, a round a cycle.
// valid_o and choice_o depend combinationally on waiting_i.
module priority_arbiter (
  input  logic            clk_i,
  input  logic            rst_ni,
  input  logic [7:0][7:0] weights_i,  // zero is strict
  input  logic [7:0]      waiting_i,
  output logic            valid_o,
  output logic [2:0]      choice_o,
  input  logic            served_i,

  input  logic            charge_i,
  input  logic [2:0]      charge_prio_i,
  input  logic [14:0]     charge_bytes_i
);
  logic [16:0] credit_q[8];  // signed, in bytes
  logic [7:0] strict, funded;
  logic [2:0] in_turn;
  logic refill;

  always_comb begin
    {strict, funded} = '0;
    if (waiting_i != '0) begin
      for (int i = 0; i < 8; i++) {strict[i], funded[i]} = {2{waiting_i[i]}} & {weights_i[i] == '0, !credit_q[i][16]};
    end
  end

  round_robin #(.Count(8)) u_turns (
    .clk_i, .rst_ni, .requests_i(funded), .choice_o(in_turn), .served_i(served_i && strict == '0)
  );

  always_comb begin
    choice_o = in_turn;
    if (strict != '0) for (int i = 0; i < 8; i++) if (strict[i]) choice_o = 3'(i);
  end

  assign valid_o = (strict | funded) != '0;
  assign refill  = waiting_i != '0 && !valid_o;

  always_ff @(posedge clk_i) begin
    if (charge_i || refill) begin
      for (int i = 0; i < 8; i++) begin
        credit_q[i] <= credit_q[i] + (refill && credit_q[i][16] ? {1'b0, weights_i[i], 8'b0} : '0) -
                       (charge_i && charge_prio_i == 3'(i) && weights_i[i] != '0 ? 17'(charge_bytes_i) : '0);
      end
    end
    if (!rst_ni) for (int i = 0; i < 8; i++) credit_q[i] <= '0;
  end
endmodule
