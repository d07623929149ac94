// Offers one record to the write port, in beats no wider than its alignment. The caller holds the
// record until written_o. All outputs are combinational.
module record_writer
  import nic_pkg::*;
#(
  parameter int DataWidth = 512,
  parameter int Bytes     = 64,
  parameter int Alignment = Bytes
) (
  input  logic                   clk_i,
  input  logic                   rst_ni,
  input  address_t               address_i,
  input  logic [8*Bytes-1:0]     record_i,
  output logic                   written_o,
  input  logic                   taken_i,  // the port takes a beat
  output burst_t                 burst_o,
  output logic [DataWidth-1:0]   data_o,
  output logic [DataWidth/8-1:0] strobes_o
);
  localparam int BusBytes  = DataWidth / 8;
  localparam int BeatBytes = Alignment < BusBytes ? Alignment : BusBytes;
  localparam int Beats     = Bytes / BeatBytes;
  localparam int LaneBits  = $clog2(BusBytes);

  logic [4:0] beat_q, beat;
  logic [LaneBits-1:0] lane;

  assign beat      = Beats == 1 ? '0 : beat_q;
  assign lane      = (address_i[LaneBits-1:0] + LaneBits'(int'(beat) * BeatBytes)) & ~LaneBits'(BeatBytes - 1);
  assign written_o = taken_i && beat == 5'(Beats - 1);
  assign burst_o   = '{address: address_i, len: 8'(Beats - 1), size: 3'($clog2(BeatBytes))};
  assign data_o    = {(BusBytes / BeatBytes) {record_i[8*BeatBytes*beat+:8*BeatBytes]}};
  assign strobes_o = BusBytes'({BeatBytes{1'b1}}) << lane;

  always_ff @(posedge clk_i) begin
    if (!rst_ni || written_o) beat_q <= '0;
    else if (taken_i) beat_q <= beat_q + 5'd1;
  end
endmodule
