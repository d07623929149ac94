// Expressions whose value depends on the rules for widths, signs and grouping.
module tricky (
  input  logic        [3:0] a, b,
  input  logic signed [3:0] s,
  input  logic signed [2:0] t,
  output logic      [127:0] y
);
  typedef enum logic [1:0] {IDLE, BUSY, DONE} state_e;
  typedef struct packed {logic [1:0] high, low;} pair_t;

  function automatic logic [4:0] sum(logic [3:0] left, right);
    logic [4:0] wide = left + 1;
    return wide + right;
  endfunction

  logic [7:0] extended, carried, total;
  logic [3:0] lost_carry, chosen, flags, filled;
  pair_t [1:0] pairs;
  state_e state;
  wire both = a && !b || a[0] && s < t;

  assign extended   = s + t >>> 1;
  assign carried    = (a + b) >> 1 | ~a & b * 2'd3;
  assign lost_carry = (a + b) >> 1;
  assign pairs      = {a, b};

  always_comb begin
    {total, flags, filled} = '0;
    state = a == '1 ? DONE : IDLE;
    if (s + t) flags[0] = 1'b1;
    if (a[1])  // A comment in the way.
      if (!b) flags[1] = ^a;
      else flags[a[0]+2'd1] = !a | -t == s;
    else filled = '1;
    for (int i = 0; i < 4; i++) total += 8'(a[i] /* and another */ ^ b[i]);
    if (state inside {DONE}) total++;
    chosen = b[0] ? pairs[a[0] & b[1]].low : b[1] ? 4'(sum(a, b) >> 1) : -4'sd1;
  end

  assign y = {both, extended, carried, lost_carry, chosen, flags, filled, total, state};
endmodule
