// A count for each priority. In a cycle one may grow and one may shrink. Latency: 1 cycle.
module tallies #(
  parameter int Bits = 8
) (
  input  logic            clk_i,
  input  logic            rst_ni,
  input  logic            grow_i,
  input  logic [2:0]      grow_prio_i,
  input  logic [Bits-1:0] growth_i,
  input  logic            shrink_i,
  input  logic [2:0]      shrink_prio_i,
  input  logic [Bits-1:0] shrinkage_i,
  output logic [Bits-1:0] counts_o[8]
);
  // The three possible changes are worked out once, so that each count needs one adder.
  always_ff @(posedge clk_i) begin
    if (grow_i || shrink_i) begin
      for (int i = 0; i < 8; i++) begin
        automatic logic grows = grow_i && grow_prio_i == 3'(i), shrinks = shrink_i && shrink_prio_i == 3'(i);
        if (grows || shrinks) begin
          counts_o[i] <= counts_o[i] + (!shrinks ? growth_i : grows ? growth_i - shrinkage_i : -shrinkage_i);
        end
      end
    end
    if (!rst_ni) for (int i = 0; i < 8; i++) counts_o[i] <= '0;
  end
endmodule
