// Reads consecutive records of a power-of-two size, aligned to that size. Records narrower than the bus
// come one to a beat, as a narrow burst. The caller must have room for them.
// All outputs are combinational: a record shows with its last beat.
module record_reader
  import nic_pkg::*;
#(
  parameter int DataWidth = 512,
  parameter int Bytes     = 64,
  parameter int Bits      = 8 * Bytes  // how much of a record matters
) (
  input  logic                 clk_i,
  input  logic                 rst_ni,
  input  address_t             address_i,
  input  logic [4:0]           count_i,
  output burst_t               burst_o,
  input  logic                 beat_i,
  input  logic [DataWidth-1:0] data_i,
  output logic                 valid_o,
  output logic [Bits-1:0]      record_o
);
  localparam int BeatBytes = Bytes < DataWidth / 8 ? Bytes : DataWidth / 8;
  localparam int Beats     = Bytes / BeatBytes;

  assign burst_o = '{address: address_i, len: 8'(int'(count_i) * Beats - 1), size: 3'($clog2(BeatBytes))};

  if (Beats == 1) begin : g_word
    logic unused;

    assign unused   = &{clk_i, rst_ni, data_i};
    assign valid_o  = beat_i;
    assign record_o = data_i[Bits-1:0];
  end else begin : g_wide
    logic [$clog2(Beats)-1:0] beat_q;
    logic [8*Bytes-DataWidth-1:0] earlier_q;

    assign valid_o  = beat_i && beat_q == '1;
    assign record_o = Bits'({data_i, earlier_q});

    always_ff @(posedge clk_i) begin
      if (beat_i) begin
        for (int i = 0; i < Beats - 1; i++) if (int'(beat_q) == i) earlier_q[i*DataWidth+:DataWidth] <= data_i;
        beat_q <= beat_q + 1'b1;
      end
      if (!rst_ni) beat_q <= '0;
    end
  end
endmodule
