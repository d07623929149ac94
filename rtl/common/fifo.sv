// A queue of Depth items, a power of two. The writer must see to it that there is room.
// Latency: 2 cycles. Throughput: 1 item per cycle. No combinational path between ports.
module fifo #(
  parameter type item_t = logic,
  parameter int  Depth  = 2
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
  logic load;

  assign load = write_q != read_q && (!valid_o || pop_i);

  ram #(.word_t(item_t), .Depth(Depth)) u_items (
    .clk_i, .write_i(push_i), .write_address_i(write_q), .write_word_i(item_i),
    .read_i(load), .read_address_i(read_q), .read_word_o(item_o)
  );

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      {write_q, read_q, count_o, valid_o} <= '0;
    end else if (push_i || count_o != '0) begin
      write_q <= write_q + Bits'(push_i);
      read_q  <= read_q + Bits'(load);
      count_o <= count_o + (Bits + 1)'(push_i) - (Bits + 1)'(valid_o && pop_i);
      valid_o <= load || (valid_o && !pop_i);
`ifndef SYNTHESIS
      if (count_o[Bits]) no_overflow: assert (!push_i) else $error("pushed into a full queue");
`endif
    end
  end
endmodule
