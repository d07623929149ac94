// A PSN is before another exactly if it lies 1 to 2^23 packets behind it, wherever the two are on the circle.
module psn_proof
  import transport_pkg::*;
(
  input logic [23:0] psn_i,
  input logic [23:0] distance_i
);
  logic [24:0] later;

  assign later = 25'(psn_i) + 25'(distance_i);

  always_comb begin
    half_the_circle: assert (is_before(psn_i, later[23:0]) == (distance_i != '0 && distance_i <= 24'h80_0000));
    across_the_wrap: cover (later[24] && is_before(psn_i, later[23:0]));
  end
endmodule
