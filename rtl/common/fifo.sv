// A queue of Depth items, a power of two. The writer must see to it that there is room.
// Latency: 1 cycle, or 2 if it is Deep or Chained. Throughput: 1 item per cycle.
// No combinational path between ports.
module fifo #(
  parameter type item_t  = logic,
  parameter int  Depth   = 2,
  parameter bit  Deep    = 1'b0,  // in block RAM, not in LUTs
  parameter bit  Chained = 1'b0   // in two halves in a row, which spares a multiplexer beyond a LUT's 64
) (
  input  logic                   clk_i,
  input  logic                   rst_ni,
  input  logic                   push_i,
  input  item_t                  item_i,
  output logic [$clog2(Depth):0] count_o,  // its top bit means full
  output logic                   valid_o,
  input  logic                   pop_i,    // ignored unless valid_o
  output item_t                  item_o
);
  localparam int Bits = $clog2(Depth);

  logic [Bits-1:0] write_q, read_q;
  logic leaves, reads, offers;

  assign leaves = valid_o && pop_i;

  if (Deep) begin : g_deep
    assign reads  = write_q != read_q && (!valid_o || pop_i);
    assign offers = reads || (valid_o && !pop_i);

    ram #(.word_t(item_t), .Depth(Depth)) u_items (
      .clk_i, .write_i(push_i), .write_address_i(write_q), .write_word_i(item_i),
      .read_i(reads), .read_address_i(read_q), .read_word_o(item_o)
    );
  end else if (Chained) begin : g_chained
    item_t moving;
    logic [Bits-1:0] move_q;
    logic moves;

    assign moves  = move_q != write_q && (move_q ^ read_q) != Bits'(Depth / 2);
    assign reads  = leaves;
    assign offers = moves || (move_q != read_q && !(leaves && move_q == Bits'(read_q + 1'b1)));

    lut_ram #(.word_t(item_t), .Depth(Depth / 2)) u_newer (
      .clk_i, .write_i(push_i), .write_address_i(write_q[Bits-2:0]), .write_word_i(item_i),
      .read_address_i(move_q[Bits-2:0]), .read_word_o(moving)
    );

    lut_ram #(.word_t(item_t), .Depth(Depth / 2)) u_older (
      .clk_i, .write_i(moves), .write_address_i(move_q[Bits-2:0]), .write_word_i(moving),
      .read_address_i(read_q[Bits-2:0]), .read_word_o(item_o)
    );

    always_ff @(posedge clk_i) begin
      if (moves) move_q <= move_q + 1'b1;
      if (!rst_ni) move_q <= '0;
    end
  end else begin : g_quick
    assign reads  = leaves;
    assign offers = push_i || count_o[Bits:1] != '0 || (valid_o && !pop_i);

    lut_ram #(.word_t(item_t), .Depth(Depth)) u_items (
      .clk_i, .write_i(push_i), .write_address_i(write_q), .write_word_i(item_i),
      .read_address_i(read_q), .read_word_o(item_o)
    );
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      {write_q, read_q, count_o, valid_o} <= '0;
    end else if (push_i || count_o != '0) begin
      if (push_i) write_q <= write_q + 1'b1;
      if (reads) read_q <= read_q + 1'b1;
      if (push_i != leaves) count_o <= count_o + {{Bits{leaves}}, 1'b1};
      valid_o <= offers;
`ifndef SYNTHESIS
      if (count_o[Bits]) no_overflow: assert (!push_i) else $error("pushed into a full queue");
`endif
    end
  end
endmodule
