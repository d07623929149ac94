// The port's addresses: all at once for the parser, and any one for the frame builder. gid_o is combinational.
module gid_table
  import layout_pkg::*, wire_pkg::*;
(
  input  logic        clk_i,
  input  logic        rst_ni,
  input  logic        write_i,
  input  logic [11:0] address_i,
  input  logic [31:0] data_i,
  output gids_t       gids_o,
  input  logic [2:0]  index_i,
  output gid_t        gid_o
);
  localparam int Words = ($bits(gid_t) + 31) / 32;

  logic [Gids-1:0][Words-1:0][31:0] words_q;
  logic [Words-1:0][31:0] chosen;
  logic [Words-1:0] writes;
  logic [2:0] written;

  assign written = address_i[$clog2(GidBytes)+:3];
  assign gid_o   = gid_t'(chosen);

  for (genvar i = 0; i < Gids; i++) begin : g_gid
    assign gids_o[i] = gid_t'(words_q[i]);
  end

  // A copy in LUTs spares the multiplexer, but for the last word, which needs a reset.
  for (genvar w = 0; w < Words; w++) begin : g_word
    assign writes[w] = write_i && (address_i & ~12'((Gids - 1) * GidBytes)) == RegGidTable + 12'(4 * w);

    if (w < Words - 1) begin : g_copy
      lut_ram #(.word_t(logic [31:0]), .Depth(Gids)) u_copy (
        .clk_i, .write_i(writes[w]), .write_address_i(written), .write_word_i(data_i),
        .read_address_i(index_i), .read_word_o(chosen[w])
      );
    end else begin : g_flags
      assign chosen[w] = words_q[index_i][w];
    end
  end

  always_ff @(posedge clk_i) begin
    if (write_i) begin
      for (int i = 0; i < Gids; i++) for (int w = 0; w < Words; w++) begin
        if (writes[w] && written == 3'(i)) words_q[i][w] <= data_i;
      end
    end
    if (!rst_ni) for (int i = 0; i < Gids; i++) words_q[i][Words-1] <= '0;
  end
endmodule
