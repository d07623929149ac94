// Turns a frame's headers into its fields and its verdict.
// Latency: 3 cycles. Throughput: 1 frame per cycle.
module header_decode
  import layout_pkg::*, wire_pkg::*;
(
  input  logic                         clk_i,
  input  gids_t                        gids_i,
  input  logic [2:0]                   step_i,     // bit n: a frame was at the inputs n cycles ago
  input  link_t                        link_i,
  input  framing_t                     framing_i,
  input  logic [DecodedBytes-1:0][7:0] packet_i,   // what follows the EtherType
  input  logic                         icrc_ok_i,  // with step_i[2]
  output parsed_frame_t                frame_o,
  output logic [7:0]                   pause_enable_o,
  output logic [7:0][15:0]             pause_quanta_o
);
  localparam logic [15:0] ControlPause  = 16'h0001;
  localparam logic [15:0] ControlPfc    = 16'h0101;
  localparam int          PfcBytes      = 20;
  localparam int          MaxPayload    = 4096;

  // What the layers below the BTH say.
  typedef struct packed {
    frame_verdict_e verdict;  // ACCEPTED if there is a packet to judge
    encapsulation_e encapsulation;
    logic           has_vlan;
    logic [2:0]     pcp;
    logic           for_us;
    logic           to_group;  // by both its MAC and IP addresses
    logic [127:0]   destination;
    logic           ip_header_ok;  // but for its checksum
    logic [7:0]     traffic_class;
    logic [Gids-1:0] gids;  // that it is addressed to
    logic [127:0]   source;
    logic [7:0]     bth_offset;
  } network_t;

  typedef struct packed {
    logic [7:0]       enable;
    logic [7:0][15:0] quanta;
  } pause_t;

  // Step 0: Ethernet, IP and UDP.
  function automatic logic [7:0] ip_offset();
    return 8'(framing_i.has_vlan ? EthernetBytes + VlanBytes : EthernetBytes);
  endfunction

  function automatic logic [7:0] bth_offset();
    return ip_offset() + 8'(bytes_before_bth(framing_i.encapsulation));
  endfunction

  function automatic logic holds(logic [7:0] bytes);
    return link_i.last_byte >= FrameOffsetBits'(8'(bytes - 8'd1));
  endfunction

  function automatic frame_verdict_e early_verdict(logic names_roce);
    logic is_pause = link_i.mac_control && be16(packet_i[0+:2]) inside {ControlPause, ControlPfc};
    logic [7:0] least_last_byte = bth_offset() + 8'(BthBytes + IcrcBytes - 1);
    if (link_i.mac_error) return FRAME_VERDICT_MAC_ERROR;
    if (!holds(ip_offset())) return FRAME_VERDICT_TRUNCATED;
    if (is_pause && holds(8'(EthernetBytes + PfcBytes))) return FRAME_VERDICT_PAUSE;
    if (!link_i.may_be_roce) return FRAME_VERDICT_NOT_ROCE;
    // The shortest Ethernet frame ends before an IPv6 packet's UDP header would.
    if (framing_i.encapsulation == ENCAPSULATION_IPV6 && holds(ip_offset() + 8'(GrhBytes)) &&
        packet_i[6] != ProtocolUdp) return FRAME_VERDICT_NOT_ROCE;
    if (!holds(bth_offset())) return FRAME_VERDICT_TRUNCATED;
    if (!names_roce) return FRAME_VERDICT_NOT_ROCE;
    if (framing_i.last_byte > link_i.last_byte) return FRAME_VERDICT_TRUNCATED;
    if (framing_i.last_byte < FrameOffsetBits'(least_last_byte)) return FRAME_VERDICT_TRUNCATED;
    return FRAME_VERDICT_ACCEPTED;
  endfunction

  function automatic network_t network();
    network_t found;
    logic names_roce;
    found.encapsulation = framing_i.encapsulation;
    found.has_vlan      = framing_i.has_vlan;
    found.pcp           = link_i.pcp;
    found.for_us        = link_i.for_us;
    found.bth_offset    = bth_offset();
    if (framing_i.encapsulation == ENCAPSULATION_IPV4) begin
      names_roce          = packet_i[9] == ProtocolUdp && be16(packet_i[Ipv4Bytes+2+:2]) == RocePort;
      // Version 4, five words, and neither more fragments nor a fragment offset.
      found.ip_header_ok  = packet_i[0] == 8'h45 && {packet_i[6][5:0], packet_i[7]} == '0;
      found.traffic_class = packet_i[1];
      found.source        = {96'hffff, be32(packet_i[12+:4])};
      found.destination   = {96'hffff, be32(packet_i[16+:4])};
      found.to_group      = found.destination[31:28] == 4'he &&
                            link_i.destination == {24'h01_005e, 1'b0, found.destination[22:0]};
    end else begin
      names_roce          = framing_i.encapsulation == ENCAPSULATION_ROCE_V1 ||
                            packet_i[6] == ProtocolUdp && be16(packet_i[GrhBytes+2+:2]) == RocePort;
      found.ip_header_ok  = packet_i[0][7:4] == 4'd6 &&
                            (framing_i.encapsulation == ENCAPSULATION_IPV6 || packet_i[6] == NextHeaderBth);
      found.traffic_class = {packet_i[0][3:0], packet_i[1][7:4]};
      found.source        = be128(packet_i[8+:16]);
      found.destination   = be128(packet_i[24+:16]);
      found.to_group      = found.destination[127:120] == '1 &&
                            link_i.destination == {16'h3333, found.destination[31:0]};
    end
    for (int i = 0; i < Gids; i++) begin
      found.gids[i] = gids_i[i].valid && gids_i[i].encapsulation == framing_i.encapsulation &&
                      gids_i[i].vlan == link_i.vlan &&
                      (found.to_group || (gids_i[i].low[31:0] == found.destination[31:0] &&
                       (framing_i.encapsulation == ENCAPSULATION_IPV4 ||
                        {gids_i[i].high, gids_i[i].low[63:32]} == found.destination[127:32])));
    end
    found.verdict = early_verdict(names_roce);
    return found;
  endfunction

  function automatic pause_t pause();
    logic all_classes = be16(packet_i[0+:2]) == ControlPause;
    pause_t found;
    found.enable = all_classes ? '1 : packet_i[3];
    for (int p = 0; p < 8; p++) found.quanta[p] = be16(all_classes ? packet_i[2+:2] : packet_i[4+2*p+:2]);
    return found;
  endfunction

  // A ones' complement sum does not mind the byte order.
  function automatic logic [19:0] sum_of(logic [4:0][15:0] words);
    return 20'(words[0]) + 20'(words[1]) + 20'(words[2]) + 20'(words[3]) + 20'(words[4]);
  endfunction

  network_t network1_q, network2_q;
  pause_t pause1_q, pause2_q;
  logic [1:0][19:0] half_sums_q;
  logic [15:0] udp_length_q, body_bytes_q;  // the body lies between the BTH and the ICRC
  // verilator lint_off UNUSEDSIGNAL
  logic [TransportBytes-1:0][7:0] transport_q;
  // verilator lint_on UNUSEDSIGNAL

  always_ff @(posedge clk_i) begin
    if (step_i[0]) begin
      network1_q  <= network();
      half_sums_q <= {sum_of(packet_i[0+:10]), sum_of(packet_i[10+:10])};
      if (link_i.mac_control) pause1_q <= pause();
      case (framing_i.encapsulation)
        ENCAPSULATION_IPV4: begin
          transport_q  <= packet_i[Ipv4Bytes+UdpBytes+:TransportBytes];
          body_bytes_q <= be16(packet_i[2+:2]) - 16'(Ipv4Bytes + UdpBytes + BthBytes + IcrcBytes);
          udp_length_q <= be16(packet_i[Ipv4Bytes+4+:2]);
        end
        ENCAPSULATION_IPV6: begin
          transport_q  <= packet_i[GrhBytes+UdpBytes+:TransportBytes];
          body_bytes_q <= be16(packet_i[4+:2]) - 16'(UdpBytes + BthBytes + IcrcBytes);
          udp_length_q <= be16(packet_i[GrhBytes+4+:2]);
        end
        default: begin
          transport_q  <= packet_i[GrhBytes+:TransportBytes];
          body_bytes_q <= be16(packet_i[4+:2]) - 16'(BthBytes + IcrcBytes);
        end
      endcase
    end
  end

  // Step 1: the transport headers.
  function automatic parsed_frame_t transport_fields();
    logic [7:0] opcode = transport_q[0];
    logic [27:0][7:0] extension = transport_q[BthBytes+:28];
    parsed_frame_t fields = '0;
    fields.opcode      = opcode;
    fields.solicited   = transport_q[1][7];
    fields.pkey        = be16(transport_q[2+:2]);
    fields.dest_qp     = be24(transport_q[5+:3]);
    fields.ack_request = transport_q[8][7];
    fields.psn         = be24(transport_q[9+:3]);
    if (has_reth(opcode) || has_atomic_eth(opcode)) begin
      fields.va   = be64(extension[0+:8]);
      fields.rkey = be32(extension[8+:4]);
    end
    if (has_reth(opcode)) fields.dma_length = be32(extension[12+:4]);
    if (has_atomic_eth(opcode)) {fields.operand, fields.compare} = be128(extension[12+:16]);
    if (opcode == OpAtomicAcknowledge) fields.operand = be64(extension[4+:8]);
    if (has_deth(opcode)) {fields.rkey, fields.msn} = {be32(extension[0+:4]), be24(extension[5+:3])};
    if (has_aeth(opcode)) {fields.syndrome, fields.msn} = be32(extension[0+:4]);
    if (has_immediate(opcode) || has_ieth(opcode)) begin
      fields.immediate = be32(has_reth(opcode) ? extension[16+:4] : has_deth(opcode) ? extension[8+:4] :
                              extension[0+:4]);
    end
    return fields;
  endfunction

  parsed_frame_t fields_q;
  logic [19:0] sum_q;
  logic [4:0] extension_bytes_q;
  logic [16:0] payload_bytes_q;  // negative if the extension headers and the pad do not fit
  logic body_ok_q, version_ok_q, allows_payload_q;

  always_ff @(posedge clk_i) begin
    if (step_i[1]) begin
      network2_q        <= network1_q;
      pause2_q          <= pause1_q;
      fields_q          <= transport_fields();
      sum_q             <= half_sums_q[0] + half_sums_q[1];
      extension_bytes_q <= {extension_words(transport_q[0]), 2'b00};
      payload_bytes_q   <= 17'(body_bytes_q) - 17'({extension_words(transport_q[0]), transport_q[1][5:4]});
      allows_payload_q  <= allows_payload(transport_q[0]);
      version_ok_q      <= transport_q[1][3:0] == '0;
      body_ok_q         <= body_bytes_q[1:0] == '0 && (network1_q.encapsulation == ENCAPSULATION_ROCE_V1 ||
                           udp_length_q == body_bytes_q + 16'(UdpBytes + BthBytes + IcrcBytes));
    end
  end

  // Step 2: the verdict.
  function automatic parsed_frame_t judged();
    logic is_ipv4 = network2_q.encapsulation == ENCAPSULATION_IPV4;
    // With its carries folded in, a good header's sum is all ones.
    logic checksum_ok = sum_q[15:0] == ~16'(sum_q[19:16]);
    logic length_ok = body_ok_q && (allows_payload_q ? payload_bytes_q <= 17'(MaxPayload) : payload_bytes_q == '0);
    logic for_us = network2_q.to_group ? has_deth(fields_q.opcode) && fields_q.dest_qp == MulticastQpn
                                       : network2_q.for_us;
    parsed_frame_t frame = fields_q;
    frame.is_roce        = 1'b1;
    frame.icrc_ok        = icrc_ok_i;
    frame.encapsulation  = network2_q.encapsulation;
    frame.has_vlan       = network2_q.has_vlan;
    frame.pcp            = network2_q.pcp;
    frame.source_low     = network2_q.source[63:0];
    frame.source_high    = network2_q.source[127:64];
    frame.traffic_class  = network2_q.traffic_class;
    frame.payload_offset = network2_q.bth_offset + 8'(BthBytes) + 8'(extension_bytes_q);
    frame.payload_length = payload_bytes_q[12:0];
    for (int i = Gids - 1; i >= 0; i--) if (network2_q.gids[i]) frame.gid_index = 3'(i);
    if (!length_ok) begin
      {frame.va, frame.rkey, frame.dma_length, frame.syndrome, frame.msn, frame.immediate} = '0;
      {frame.operand, frame.compare, frame.payload_offset, frame.payload_length} = '0;
    end

    if (!icrc_ok_i) frame.verdict = FRAME_VERDICT_BAD_ICRC;
    else if (!network2_q.ip_header_ok || is_ipv4 && !checksum_ok) frame.verdict = FRAME_VERDICT_BAD_IP_HEADER;
    else if (!length_ok) frame.verdict = FRAME_VERDICT_BAD_LENGTH;
    else if (!version_ok_q) frame.verdict = FRAME_VERDICT_BAD_VERSION;
    else if (!for_us || network2_q.gids == '0) frame.verdict = FRAME_VERDICT_FOREIGN_ADDRESS;
    else frame.verdict = FRAME_VERDICT_ACCEPTED;

    if (network2_q.to_group && frame.verdict == FRAME_VERDICT_ACCEPTED) begin
      {frame.multicast, frame.compare, frame.operand} = {1'b1, network2_q.destination};
    end

    if (network2_q.verdict != FRAME_VERDICT_ACCEPTED) begin
      frame         = '0;
      frame.verdict = network2_q.verdict;
    end
    return frame;
  endfunction

  always_ff @(posedge clk_i) begin
    if (step_i[2]) begin
      frame_o        <= judged();
      pause_enable_o <= pause2_q.enable;
      pause_quanta_o <= pause2_q.quanta;
    end
  end
endmodule
