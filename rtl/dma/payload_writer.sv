// Copies pieces of payload from the receive buffer to the write port, at any two alignments.
// An empty piece just passes.
// Latency: 1 cycle. Throughput: 1 beat per cycle, with no gap between pieces.
module payload_writer
  import nic_pkg::*;
#(
  parameter int DataWidth = 512
) (
  input  logic                   clk_i,
  input  logic                   rst_ni,
  input  logic                   valid_i,
  output logic                   ready_o,
  input  burst_t                 burst_i,
  input  piece_t                 piece_i,
  input  rx_byte_t               payload_i,

  output logic                   buffer_read_o,  // the data goes straight to the port
  output rx_byte_t               buffer_byte_o,
  output logic                   write_valid_o,
  input  logic                   write_ready_i,
  output burst_t                 write_burst_o,
  output logic [DataWidth/8-1:0] write_strobes_o
);
  localparam int Lanes    = DataWidth / 8;
  localparam int LaneBits = $clog2(Lanes);

  logic [Lanes-1:0] strobes;
  logic [LaneBits-1:0] first_lane, last_lane;
  logic [7:0] beat_q;
  logic room, last, is_empty;

  assign is_empty      = piece_i.bytes == '0;
  assign first_lane    = piece_i.in_page[LaneBits-1:0];
  assign last_lane     = first_lane + piece_i.bytes[LaneBits-1:0] - LaneBits'(1);
  assign last          = beat_q == burst_i.len;
  assign strobes       = ({Lanes{1'b1}} << (beat_q == '0 ? first_lane : '0)) &
                         ({Lanes{1'b1}} >> (last ? ~last_lane : '0));
  assign buffer_read_o = valid_i && room && !is_empty;
  assign buffer_byte_o = payload_i + rx_byte_t'(piece_i.in_payload) - rx_byte_t'(first_lane) +
                         (rx_byte_t'(beat_q) << LaneBits);
  assign ready_o       = is_empty || (room && last);

  stream_reg #(.item_t(logic [$bits(burst_t)+Lanes-1:0])) u_beat (
    .clk_i, .rst_ni, .in_valid_i(valid_i && !is_empty), .in_ready_o(room), .in_item_i({burst_i, strobes}),
    .out_valid_o(write_valid_o), .out_ready_i(write_ready_i), .out_item_o({write_burst_o, write_strobes_o})
  );

  always_ff @(posedge clk_i) begin
    if (buffer_read_o) beat_q <= last ? '0 : beat_q + 8'd1;
    if (!rst_ni) beat_q <= '0;
  end
endmodule
