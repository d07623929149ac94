// A memory with one write port, and one read port whose result is registered and holds until the next read. Reading
// an address in the cycle that writes it returns the new value with Forward set, and the old one otherwise.
module ram #(
  parameter type word_t  = logic,
  parameter int  Depth   = 2,
  parameter bit  Forward = 1'b0,
  // verilator lint_off UNUSEDPARAM
  parameter bit  InLuts  = 1'b0  // or else where synthesis likes
  // verilator lint_on UNUSEDPARAM
) (
  input  logic                     clk_i,
  input  logic                     write_i,
  input  logic [$clog2(Depth)-1:0] write_address_i,
  input  word_t                    write_word_i,
  input  logic                     read_i,
  input  logic [$clog2(Depth)-1:0] read_address_i,
  output word_t                    read_word_o
);
  (* ram_style = InLuts ? "distributed" : "auto" *) logic [$bits(word_t)-1:0] words[Depth];

  always_ff @(posedge clk_i) begin
    if (read_i) begin
      if (Forward && write_i && write_address_i == read_address_i) read_word_o <= write_word_i;
      else read_word_o <= words[read_address_i];
    end
    if (write_i) words[write_address_i] <= write_word_i;
  end
endmodule
