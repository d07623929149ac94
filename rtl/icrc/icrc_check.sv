// Checks the ICRC of a received frame. A packet with its ICRC leaves a fixed remainder, which the zeros that
// fill its last beat scale by a known factor, so no data is ever shifted.
// Latency: ok_o is valid 2 cycles after the frame's last beat. Throughput: 1 beat per cycle.
module icrc_check
  import wire_pkg::*, icrc_pkg::*;
#(
  parameter  int DataWidth = 512,
  localparam int Lanes     = DataWidth / 8,
  localparam int LaneBits  = $clog2(Lanes),
  localparam int BeatBits  = FrameOffsetBits - LaneBits
) (
  input  logic                 clk_i,
  input  logic                 valid_i,
  input  logic [BeatBits-1:0]  beat_i,     // counts from zero in each frame, and saturates
  input  logic [DataWidth-1:0] data_i,
  input  framing_t             framing_i,  // each field holds from the beat that carries it
  output logic                 ok_o
);
  // No packet ends before this beat, and by then its length has arrived.
  localparam int EarliestEnd = (EthernetBytes + Ipv4Bytes + UdpBytes + BthBytes + IcrcBytes - 1) / Lanes;

  typedef crc_t [Lanes-1:0] residues_t;

  function automatic residues_t residue_by_last_lane();
    residues_t residues;
    crc_t residue = times_power('1, CorePower);
    for (int lane = Lanes - 1; lane >= 0; lane--) begin
      residues[lane] = residue;
      residue        = times_power(residue, 8);
    end
    return residues;
  endfunction

  localparam residues_t Residues = residue_by_last_lane();

  logic [BeatBits-1:0] last_beat, beat_q;
  logic [LaneBits-1:0] last_lane;
  logic may_end, ends, valid_q;
  logic [Lanes-1:0][7:0] data_q;
  framing_t framing_q;
  crc_t remainder, residue_q;

  assign {last_beat, last_lane} = framing_i.last_byte;
  assign may_end = int'(beat_i) >= EarliestEnd;
  assign ends    = valid_i && may_end && beat_i == last_beat;

  always_ff @(posedge clk_i) begin
    valid_q <= valid_i && (!may_end || beat_i <= last_beat);
    if (valid_i) begin
      beat_q    <= beat_i;
      framing_q <= framing_i;
      data_q    <= data_i;
    end
    for (int lane = 1; lane < Lanes; lane++) if (ends && LaneBits'(lane) > last_lane) data_q[lane] <= '0;
    if (valid_q) residue_q <= Residues[framing_q.last_byte[LaneBits-1:0]];
  end

  icrc_core #(.DataWidth(DataWidth), .BeatBits(BeatBits)) core (
    .clk_i,
    .valid_i        (valid_q),
    .beat_i         (beat_q),
    .data_i         (data_q),
    .has_vlan_i     (framing_q.has_vlan),
    .encapsulation_i(framing_q.encapsulation),
    .remainder_o    (remainder)
  );

  assign ok_o = remainder == residue_q;
endmodule
