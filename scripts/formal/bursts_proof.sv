// The pieces of a payload follow each other and add up to it. Each one's burst holds it with no beat to spare, and does
// not cross 4 KiB.
module bursts_proof
  import layout_pkg::*, nic_pkg::*;
#(
  parameter int DataWidth = 512
) (
  input logic        clk_i,
  input logic        valid_i,
  input logic        ready_i,
  input logic [11:0] start_i,
  input logic [11:0] last_byte_i
);
  localparam int Lanes = DataWidth / 8;

  burst_t burst;
  piece_t piece;
  logic [15:0] first, beyond, burst_start, burst_end;
  logic [12:0] bytes_q, placed_q;
  logic [11:0] start_q;
  logic rst_ni, valid, is_done;

  proof_reset u_reset (.clk_i, .rst_no(rst_ni));

  page_walk #(.DataWidth(DataWidth)) u_walk (
    .clk_i, .rst_ni, .in_valid_i(valid_i), .in_ready_o(is_done), .in_position_i(position_t'(start_q)),
    .in_bytes_i(bytes_q), .out_valid_o(valid), .out_ready_i(ready_i), .out_burst_o(burst), .out_piece_o(piece)
  );

  assign first       = 16'(piece.in_page);
  assign beyond      = first + 16'(piece.bytes);
  assign burst_start = 16'(burst.address[11:0]);
  assign burst_end   = burst_start + 16'(Lanes) * (16'(burst.len) + 16'd1);

  always_ff @(posedge clk_i) begin
    if (!rst_ni || (valid_i && is_done)) {start_q, bytes_q, placed_q} <= {start_i, 13'(last_byte_i) + 13'd1, 13'd0};
    else if (valid && ready_i) placed_q <= placed_q + piece.bytes;
  end

  always_comb begin
    if (rst_ni && valid) begin
      stays_in_its_page: assert (burst_end <= 16'd4096);
      holds_its_piece: assert (first - burst_start < 16'(Lanes) && burst_end - beyond < 16'(Lanes));
      follows_on: assert (13'(piece.in_payload) == placed_q && piece.in_page == start_q + placed_q[11:0]);
      adds_up: assert (piece.bytes != '0 && (piece.last ? placed_q + piece.bytes == bytes_q
                                                        : placed_q + piece.bytes < bytes_q));
      is_split: cover (piece.last && placed_q != '0);
    end
  end
endmodule
