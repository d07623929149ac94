// A memory of which one word in each cycle is read, and perhaps replaced. word_o shows a write from the next cycle on.
// In LUTs it has a single port, which needs no multiplexer however deep it is. Synthesis keeps it apart, or it would
// move the register of the address inside, and no longer see that the two ports are one.
(* keep_hierarchy *)
module update_ram #(
  parameter type word_t = logic,
  parameter int  Depth  = 2
) (
  input  logic                     clk_i,
  input  logic [$clog2(Depth)-1:0] next_address_i,  // what address_i will be
  input  logic [$clog2(Depth)-1:0] address_i,
  output word_t                    word_o,
  input  logic                     write_i,
  input  word_t                    word_i
);
  // Block RAM is at least 512 words deep.
  if (Depth < 512) begin : g_luts
    logic unused;
    assign unused = &next_address_i;

    lut_ram #(.word_t(word_t), .Depth(Depth)) u_words (
      .clk_i, .write_i, .write_address_i(address_i), .write_word_i(word_i),
      .read_address_i(address_i), .read_word_o(word_o)
    );
  end else begin : g_block
    ram #(.word_t(word_t), .Depth(Depth), .Forward(1'b1)) u_words (
      .clk_i, .write_i, .write_address_i(address_i), .write_word_i(word_i),
      .read_i(1'b1), .read_address_i(next_address_i), .read_word_o(word_o)
    );
  end
endmodule
