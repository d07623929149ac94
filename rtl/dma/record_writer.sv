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

  logic [$clog2(Beats+1)-1:0] beat_q, beat;
  logic [Beats-1:0][8*BeatBytes-1:0] beats;
  logic [8*BeatBytes-1:0] chosen;
  logic [LaneBits-1:0] lane;

  assign beat      = Beats == 1 ? '0 : beat_q;
  assign lane      = (address_i[LaneBits-1:0] + LaneBits'(int'(beat) * BeatBytes)) & ~LaneBits'(BeatBytes - 1);
  assign written_o = taken_i && int'(beat) == Beats - 1;
  assign burst_o   = '{address: address_i, len: 8'(Beats - 1), size: 3'($clog2(BeatBytes))};
  assign beats     = record_i;
  assign data_o    = {(BusBytes / BeatBytes) {chosen}};
  assign strobes_o = BusBytes'({BeatBytes{1'b1}}) << lane;

  always_comb begin
    chosen = beats[0];
    for (int i = 1; i < Beats; i++) if (int'(beat) == i) chosen = beats[i];
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni || written_o) beat_q <= '0;
    else if (taken_i) beat_q <= beat_q + 1'b1;
  end
endmodule
