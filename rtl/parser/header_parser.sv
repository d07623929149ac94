// Passes a received frame through, and says with its last beat what it holds or why it must be dropped.
// This module works on beats: it gathers the headers and locates the packet for the ICRC check.
// Latency: 5 cycles. Throughput: 1 beat per cycle, each of which may end a frame. It cannot stall.
module header_parser
  import layout_pkg::*, wire_pkg::*;
#(
  parameter int DataWidth = 512
) (
  input  logic                   clk_i,
  input  logic                   rst_ni,
  input  logic [47:0]            mac_i,
  input  gids_t                  gids_i,
  input  logic                   in_valid_i,
  input  logic [DataWidth-1:0]   in_data_i,
  input  logic [DataWidth/8-1:0] in_keep_i,
  input  logic                   in_last_i,
  input  logic                   in_error_i,
  output logic                   out_valid_o,
  output logic [DataWidth-1:0]   out_data_o,
  output logic [DataWidth/8-1:0] out_keep_o,
  output logic                   out_last_o,
  output parsed_frame_t          out_frame_o,
  output logic [7:0]             out_pause_enable_o,
  output logic [7:0][15:0]       out_pause_quanta_o
);
  localparam int Latency   = 5;
  localparam int Lanes     = DataWidth / 8;
  localparam int LaneBits  = $clog2(Lanes);
  localparam int BeatBits  = FrameOffsetBits - LaneBits;
  localparam int HeadBytes = EthernetBytes + VlanBytes + DecodedBytes;
  localparam int HeadBeats = (HeadBytes + Lanes - 1) / Lanes;

  // The beats, with the number of cycles since they arrived.
  logic [Latency:1] valid_q, last_q;

  always_ff @(posedge clk_i) begin
    valid_q <= rst_ni ? {valid_q[Latency-1:1], in_valid_i} : '0;
    last_q  <= rst_ni ? {last_q[Latency-1:1], in_valid_i && in_last_i} : '0;
  end

  for (genvar s = 1; s <= Latency; s++) begin : delay
    logic [DataWidth-1:0] data_q;
    logic [Lanes-1:0] keep_q;
    if (s == 1) begin : first
      always_ff @(posedge clk_i) if (in_valid_i) data_q <= in_data_i;
      always_ff @(posedge clk_i) if (in_valid_i) keep_q <= in_keep_i;
    end else begin : later
      always_ff @(posedge clk_i) if (valid_q[s-1]) data_q <= delay[s-1].data_q;
      always_ff @(posedge clk_i) if (valid_q[s-1]) keep_q <= delay[s-1].keep_q;
    end
  end

  assign out_valid_o = valid_q[Latency];
  assign out_last_o  = last_q[Latency];
  assign out_data_o  = delay[Latency].data_q;
  assign out_keep_o  = delay[Latency].keep_q;

  // Cycle 1: gather the headers and measure the frame. Bytes past a short frame's end are stale, and the
  // decoder judges the length before it trusts any.
  function automatic logic [LaneBits-1:0] last_lane(logic [Lanes-1:0] keep);
    logic [Lanes-1:0] is_last = keep & ~(keep >> 1);
    logic [LaneBits-1:0] lane = '0;
    for (int i = 0; i < Lanes; i++) lane |= is_last[i] ? LaneBits'(i) : '0;
    return lane;
  endfunction

  logic [BeatBits-1:0] next_beat_q, beat1_q, beat2_q;
  logic [LaneBits-1:0] last_lane_q;
  logic error_q;
  // verilator lint_off UNUSEDSIGNAL
  logic [HeadBeats*Lanes-1:0][7:0] head_q;
  // verilator lint_on UNUSEDSIGNAL

  always_ff @(posedge clk_i) begin
    if (in_valid_i) begin
      beat1_q <= next_beat_q;
      if (next_beat_q != '1) next_beat_q <= next_beat_q + 1'b1;
      for (int b = 0; b < HeadBeats; b++) if (next_beat_q == BeatBits'(b)) head_q[b*Lanes+:Lanes] <= in_data_i;
      if (in_last_i) begin
        next_beat_q <= '0;
        last_lane_q <= last_lane(in_keep_i);
        error_q     <= in_error_i;
      end
    end
    if (!rst_ni) next_beat_q <= '0;
  end

  // Cycle 2: locate the packet, and take the headers before the next frame overwrites them.
  function automatic logic has_vlan();
    return be16(head_q[12+:2]) == TypeVlan;
  endfunction

  function automatic logic has_type(logic [15:0] ether_type);
    return has_vlan() ? be16(head_q[16+:2]) == ether_type : be16(head_q[12+:2]) == ether_type;
  endfunction

  function automatic framing_t framing();
    // From the byte before the IP header: an IPv4 length counts that header, and the others do not.
    logic [15:0] total = has_vlan() ? be16(head_q[20+:2]) : be16(head_q[16+:2]);
    logic [15:0] payload = has_vlan() ? be16(head_q[22+:2]) : be16(head_q[18+:2]);
    frame_offset_t origin = FrameOffsetBits'(has_vlan() ? EthernetBytes + VlanBytes - 1 : EthernetBytes - 1);
    frame_offset_t grh_origin = origin + FrameOffsetBits'(GrhBytes);
    if (has_type(TypeIpv4)) return '{has_vlan(), ENCAPSULATION_IPV4, origin + FrameOffsetBits'(total)};
    return '{has_vlan(), has_type(TypeIpv6) ? ENCAPSULATION_IPV6 : ENCAPSULATION_ROCE_V1,
             grh_origin + FrameOffsetBits'(payload)};
  endfunction

  framing_t framing_q;
  link_t link_q;
  logic [DecodedBytes-1:0][7:0] packet_q;

  always_ff @(posedge clk_i) begin
    if (valid_q[1]) begin
      beat2_q   <= beat1_q;
      framing_q <= framing();
    end
    if (last_q[1]) begin
      packet_q <= has_vlan() ? head_q[EthernetBytes+VlanBytes+:DecodedBytes] : head_q[EthernetBytes+:DecodedBytes];
      link_q <= '{
          mac_error:   error_q,
          last_byte:   {beat1_q, last_lane_q},
          for_us:      {be16(head_q[0+:2]), be32(head_q[2+:4])} == mac_i,
          destination: {be16(head_q[0+:2]), be32(head_q[2+:4])},
          vlan:        has_vlan() ? 12'(be16(head_q[14+:2])) : '0,
          pcp:         has_vlan() ? head_q[14][7:5] : '0,
          may_be_roce: has_type(TypeIpv4) || has_type(TypeIpv6) || has_type(TypeRoceV1),
          mac_control: {be16(head_q[0+:2]), be32(head_q[2+:4])} == PauseAddress && be16(head_q[12+:2]) == TypeMacControl
      };
    end
  end

  // Cycles 3 to 5.
  logic icrc_ok;

  icrc_check #(.DataWidth(DataWidth)) icrc (
    .clk_i,
    .valid_i  (valid_q[2]),
    .beat_i   (beat2_q),
    .data_i   (delay[2].data_q),
    .framing_i(framing_q),
    .ok_o     (icrc_ok)
  );

  header_decode decode (
    .clk_i,
    .gids_i,
    .step_i        (last_q[4:2]),
    .link_i        (link_q),
    .framing_i     (framing_q),
    .packet_i      (packet_q),
    .icrc_ok_i     (icrc_ok),
    .frame_o       (out_frame_o),
    .pause_enable_o(out_pause_enable_o),
    .pause_quanta_o(out_pause_quanta_o)
  );
endmodule
