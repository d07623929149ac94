// A packet buffer, written a word at a time and read at any byte address. Even and odd words lie in
// separate banks, so that one read yields both words that a window straddles. Addresses wrap.
// Latency: 1 cycle; the result holds until the next read.
module window_ram #(
  parameter int DataWidth = 512,
  parameter int Bytes     = 16384
) (
  input  logic                                 clk_i,
  input  logic                                 write_i,
  input  logic [$clog2(Bytes*8/DataWidth)-1:0] write_word_i,
  input  logic [DataWidth-1:0]                 write_data_i,
  input  logic                                 read_i,
  input  logic [$clog2(Bytes)-1:0]             read_byte_i,
  input  logic                                 wanted_i,  // if low, read_data_o is anything
  output logic [DataWidth-1:0]                 read_data_o
);
  localparam int LaneBits = $clog2(DataWidth / 8);
  localparam int RowBits  = $clog2(Bytes) - LaneBits - 1;

  logic [DataWidth-1:0] banks[2];
  logic [LaneBits-1:0] lane_q;
  logic odd_first_q;

  for (genvar bank = 0; bank < 2; bank++) begin : g_bank
    // A window that starts in an odd word ends in the next row's even one.
    logic [RowBits-1:0] row;
    assign row = read_byte_i[LaneBits+1+:RowBits] + RowBits'(bank == 0 && read_byte_i[LaneBits]);

    ram #(.word_t(logic [DataWidth-1:0]), .Depth(2 ** RowBits)) u_bank (
      .clk_i, .write_i(write_i && write_word_i[0] == 1'(bank)), .write_address_i(write_word_i[RowBits:1]),
      .write_word_i(write_data_i), .read_i, .read_address_i(row), .read_word_o(banks[bank])
    );
  end

  always_ff @(posedge clk_i) if (read_i) {odd_first_q, lane_q} <= read_byte_i[LaneBits:0];

  // The lanes below the first come from the second word.
  logic [DataWidth-1:0] from_odd;
  assign from_odd = ({DataWidth{1'b1}} << {lane_q, 3'b000}) ^ {DataWidth{!odd_first_q}};

  rotator #(.DataWidth(DataWidth)) u_rotator (
    .enable_i(wanted_i), .lanes_i(lane_q), .data_i(banks[1] & from_odd | banks[0] & ~from_odd), .data_o(read_data_o)
  );
endmodule
