// A small memory in LUTs, with one write port. read_word_o depends combinationally on read_address_i, and shows a
// write from the next cycle on.
module lut_ram #(
  parameter type word_t = logic,
  parameter int  Depth  = 2
) (
  input  logic                     clk_i,
  input  logic                     write_i,
  input  logic [$clog2(Depth)-1:0] write_address_i,
  input  word_t                    write_word_i,
  input  logic [$clog2(Depth)-1:0] read_address_i,
  output word_t                    read_word_o
);
  (* ram_style = "distributed" *) logic [$bits(word_t)-1:0] words[2**$clog2(Depth)];

  assign read_word_o = words[read_address_i];

  always_ff @(posedge clk_i) if (write_i) words[write_address_i] <= write_word_i;
endmodule
