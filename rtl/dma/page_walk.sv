// Cuts a payload into pieces that each fit one page and one AXI burst, and finds their bus addresses.
// Latency: 3 cycles on a hit. Throughput: 1 piece per cycle. in_ready_o is high with the last piece.
module page_walk
  import layout_pkg::*, nic_pkg::*;
#(
  parameter int  DataWidth   = 512,
  parameter type passenger_t = logic
) (
  input  logic                 clk_i,
  input  logic                 rst_ni,
  input  address_t             table_i,
  input  logic                 forget_i,

  input  logic                 in_valid_i,
  output logic                 in_ready_o,
  input  logic                 in_skip_i,    // no page is looked up, so only the offset is right
  input  position_t            in_position_i,
  input  logic [12:0]          in_bytes_i,
  input  passenger_t           in_passenger_i,
  output logic [1:0]           in_pieces_o,  // how many it makes
  output logic                 in_starts_o,  // it takes the first
  output logic                 out_valid_o,
  input  logic                 out_ready_i,
  output burst_t               out_burst_o,
  output piece_t               out_piece_o,
  output passenger_t           out_passenger_o,

  output logic                 read_valid_o,
  input  logic                 read_ready_i,
  output burst_t               read_burst_o,
  input  logic                 read_beat_i,
  input  logic [DataWidth-1:0] read_data_i
);
  localparam int LaneBits  = $clog2(DataWidth / 8);
  localparam int PieceBits = LaneBits + 8 < 12 ? LaneBits + 8 : 12;

  typedef struct packed {
    piece_t     piece;
    passenger_t passenger;
  } lookup_t;

  position_t position;
  piece_t cutting;
  page_t page;
  logic [12:0] done_q, left, to_boundary;
  logic [1:0] pieces_q;
  logic cache_ready, last;

  assign position    = in_position_i + position_t'(done_q);
  assign left        = in_bytes_i - done_q;
  assign to_boundary = 13'(2 ** PieceBits) - (pieces_q == '0 ? 13'(in_position_i[PieceBits-1:0]) : '0);
  assign last        = left <= to_boundary;
  assign cutting     = '{in_page: position[11:0], in_payload: done_q[11:0], bytes: last ? left : to_boundary,
                         last: last};
  assign in_ready_o  = cache_ready && last;
  assign in_starts_o = in_valid_i && cache_ready && pieces_q == '0;
  assign in_pieces_o = pieces_q + 2'd1;

  table_cache #(.DataWidth(DataWidth), .record_t(page_t), .Bytes(PageBytes), .passenger_t(lookup_t)) u_pages (
    .clk_i, .rst_ni, .table_i, .forget_i, .in_valid_i, .in_ready_o(cache_ready), .in_skip_i,
    .in_slot_i(position[43:12]), .in_passenger_i({cutting, in_passenger_i}),
    .out_valid_o, .out_ready_i, .out_record_o(page), .out_passenger_o({out_piece_o, out_passenger_o}),
    .read_valid_o, .read_ready_i, .read_burst_o, .read_beat_i, .read_data_i
  );

  assign out_burst_o = '{
    address: {page.frame, out_piece_o.in_page[11:LaneBits], LaneBits'(0)},
    len:     8'((13'(out_piece_o.in_page[LaneBits-1:0]) + out_piece_o.bytes - 13'd1) >> LaneBits),
    size:    3'(LaneBits)
  };

  always_ff @(posedge clk_i) begin
    if (in_valid_i && cache_ready) begin
      done_q   <= last ? '0 : done_q + to_boundary;
      pieces_q <= last ? '0 : in_pieces_o;
    end
    if (!rst_ni) {done_q, pieces_q} <= '0;
  end
endmodule
