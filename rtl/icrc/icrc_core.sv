// Divides a frame by the CRC-32 polynomial, whole beats at a time, with the ICRC's variant fields forced to ones.
// remainder_o is that of all beats so far times x^CorePower, so zeros after the packet only scale it.
// Latency: 1 cycle. Throughput: 1 beat per cycle.
module icrc_core
  import layout_pkg::*, wire_pkg::*, icrc_pkg::*;
#(
  parameter int DataWidth = 512,
  parameter int BeatBits  = 8
) (
  input  logic                 clk_i,
  input  logic                 valid_i,
  input  logic [BeatBits-1:0]  beat_i,  // counts from zero in each frame
  input  logic [DataWidth-1:0] data_i,
  input  logic                 has_vlan_i,
  input  encapsulation_e       encapsulation_i,
  output crc_t                 remainder_o
);
  // Through the last variant field: byte 4 of the BTH, after a VLAN tag and IPv6.
  localparam int HeadBytes = EthernetBytes + VlanBytes + GrhBytes + UdpBytes + 5;
  localparam int HeadBeats = (8 * HeadBytes + DataWidth - 1) / DataWidth;

  typedef logic [DataWidth-1:0] beat_t;
  typedef beat_t [HeadBeats-1:0] head_t;
  typedef beat_t [HeadBeats-1:0][7:0] formats_t;  // by beat, then by {has_vlan, encapsulation}

  function automatic head_t forced_ones(logic has_vlan, encapsulation_e encapsulation);
    int ip = EthernetBytes + (has_vlan ? VlanBytes : 0);
    int bth = ip + bytes_before_bth(encapsulation);
    logic [$bits(head_t)-1:0] ones = '0;
    // The all-ones initial value and the eight leading bytes of ones come to four such bytes after a zero start.
    ones[8*(ip-4)+:32] = '1;
    if (encapsulation == ENCAPSULATION_IPV4) begin
      ones[8*(ip+1)+:8]   = '1;  // DSCP and ECN
      ones[8*(ip+8)+:8]   = '1;  // TTL
      ones[8*(ip+10)+:16] = '1;  // checksum
    end else begin
      ones[8*ip+:32]    = 32'hffff_ff0f;  // traffic class and flow label
      ones[8*(ip+7)+:8] = '1;             // hop limit
    end
    if (encapsulation != ENCAPSULATION_ROCE_V1) ones[8*(bth-2)+:16] = '1;  // UDP checksum
    ones[8*(bth+4)+:8] = '1;  // FECN and BECN
    return ones;
  endfunction

  function automatic formats_t forced_ones_by_format();
    formats_t formats;
    head_t ones;
    for (int format = 0; format < 8; format++) begin
      ones = forced_ones(format[2], encapsulation_e'(format[1:0]));
      for (int b = 0; b < HeadBeats; b++) formats[b][format] = ones[b];
    end
    return formats;
  endfunction

  localparam formats_t Ones      = forced_ones_by_format();
  localparam head_t    Covered   = {$bits(head_t){1'b1}} << 8 * EthernetBytes;
  localparam masks_t   BeatMasks = product_masks(DataWidth, CorePower);
  localparam matrix_t  OneBeatOn = product_matrix(DataWidth);

  // 1 + x^79 + x^85 + x^123 + x^186 + x^203 is a multiple of the polynomial, and so is its square. Adding it clears the
  // low powers of a wide beat at a LUT each, where each that reached the parity trees would take three.
  localparam int Scale    = DataWidth > 512 ? 2 : 1;
  localparam int Terms[5] = '{79 * Scale, 85 * Scale, 123 * Scale, 186 * Scale, 203 * Scale};
  localparam int Kept     = DataWidth < 512 ? DataWidth : Terms[4];
  localparam int Step     = Terms[0];

  function automatic logic [Kept-1:0] shortened(beat_t beat);
    logic [DataWidth+Step-1:0] bits = {Step'(0), beat};
    for (int low = Kept + (DataWidth - Kept + Step - 1) / Step * Step - Step; low >= Kept; low -= Step) begin
      logic [Step-1:0] cleared = bits[low+:Step];
      for (int i = 0; i < 5; i++) bits[low-Terms[i]+:Step] ^= cleared;
    end
    return bits[Kept-1:0];
  endfunction

  function automatic crc_t beat_remainder();
    beat_t invariant = data_i;
    logic [Kept-1:0] rest;
    crc_t remainder;
    for (int b = 0; b < HeadBeats; b++) begin
      if (beat_i == BeatBits'(b)) invariant = data_i & Covered[b] | Ones[b][{has_vlan_i, encapsulation_i}];
    end
    rest = shortened(invariant);
    for (int b = 0; b < 32; b++) remainder[b] = ^(rest & BeatMasks[b][Kept-1:0]);
    return remainder;
  endfunction

  // Kept apart so that the wide parity trees stay out of the feedback loop.
  crc_t newest_q, earlier_q;
  assign remainder_o = newest_q ^ earlier_q;

  always_ff @(posedge clk_i) begin
    if (valid_i) begin
      newest_q <= beat_remainder();
      if (beat_i == '0) earlier_q <= '0;
      else earlier_q <= multiply(remainder_o, OneBeatOn);
    end
  end
endmodule
