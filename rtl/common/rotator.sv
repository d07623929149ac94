// Turns a word so that the byte in lane lanes_i comes to lane 0. Combinational.
// Synthesis keeps it apart, or logic that arrives late makes it split each choice in two.
(* keep_hierarchy *)
module rotator #(
  parameter int DataWidth = 512
) (
  input  logic                           enable_i,  // if low, the result is anything
  input  logic [$clog2(DataWidth/8)-1:0] lanes_i,
  input  logic [DataWidth-1:0]           data_i,
  output logic [DataWidth-1:0]           data_o
);
  function automatic logic [DataWidth-1:0] turned(logic [DataWidth-1:0] word, int lanes);
    return word >> 8 * lanes % DataWidth | word << (DataWidth - 8 * lanes % DataWidth);
  endfunction

  // Two bits of the amount at a time, since a choice among four fills a LUT.
  always_comb begin
    data_o = 'x;
    if (enable_i) begin
      data_o = data_i;
      for (int i = 0; i < $bits(lanes_i); i += 2) begin
        case (2'(lanes_i >> i))
          2'd1: data_o = turned(data_o, 1 << i);
          2'd2: data_o = turned(data_o, 2 << i);
          2'd3: data_o = turned(data_o, 3 << i);
          default: ;
        endcase
      end
    end
  end
endmodule
