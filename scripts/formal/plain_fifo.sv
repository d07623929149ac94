// Stands in for fifo, with the behaviour that queue_proof shows it to have. It keeps no pointers and no stale items,
// which a solver would have to reason about. While valid_o is low, item_o is anything.
module fifo #(
  parameter type item_t = logic,
  parameter int  Depth  = 2
) (
  input  logic                   clk_i, rst_ni, push_i, pop_i,
  input  item_t                  item_i,
  output logic [$clog2(Depth):0] count_o,
  output logic                   valid_o,
  output item_t                  item_o
);
  logic [Depth-1:0][$bits(item_t)-1:0] items_q;
  logic [$bits(item_t)-1:0] undriven;
  logic [$clog2(Depth):0] staying;

  assign staying = count_o - $bits(count_o)'(valid_o && pop_i);
  assign item_o  = valid_o ? items_q[0] : undriven;

  always_ff @(posedge clk_i) begin
    if (valid_o && pop_i) items_q <= items_q >> $bits(item_t);
    for (int i = 0; i < Depth; i++) if (push_i && int'(staying) == i) items_q[i] <= item_i;
    {count_o, valid_o} <= {staying + $bits(count_o)'(push_i), staying != '0 || push_i};
    if (!rst_ni) {items_q, count_o, valid_o} <= '0;
  end

  always_comb if (rst_ni) has_room: assert (!(push_i && count_o[$clog2(Depth)]));
endmodule
