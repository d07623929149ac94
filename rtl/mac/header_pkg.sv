// Composes the headers of a frame to send, in any encapsulation.
package header_pkg;
  import layout_pkg::*, nic_pkg::*, wire_pkg::*;

  localparam int NetworkBytes = GrhBytes + UdpBytes + TransportBytes;
  localparam int UntaggedBytes = EthernetBytes + NetworkBytes;
  localparam int HeaderBytes = UntaggedBytes + VlanBytes;

  localparam logic [7:0] HopLimit = 8'd64;

  function automatic logic [6:0] header_bytes(gid_t own, logic [7:0] opcode);
    return 7'(EthernetBytes + (own.vlan != '0 ? VlanBytes : 0) + bytes_before_bth(own.encapsulation) + BthBytes) +
           {2'b0, extension_words(opcode), 2'b0};
  endfunction

  function automatic logic [15:0] ip_checksum(logic [9:0][15:0] words);
    logic [19:0] sum = '0;
    logic [16:0] folded;
    for (int i = 0; i < 10; i++) sum += 20'(words[i]);
    folded = 17'(sum[15:0]) + 17'(sum[19:16]);
    return ~(folded[15:0] + 16'(folded[16]));
  endfunction

  // Until the last step, the first byte on the wire is the highest.
  function automatic logic [8*TransportBytes-1:0] transport_headers(headers_t h);
    logic is_cnp = h.opcode == OpCnp;
    extension_t e = h.extension;
    logic [31:0] word = has_aeth(h.opcode) || has_immediate(h.opcode) || has_ieth(h.opcode) ? e.word : '0;
    logic [$bits(extension_t)-1:0] extensions = {word, h.opcode == OpAtomicAcknowledge ? e.va : 64'b0, 128'b0};
    if (has_atomic_eth(h.opcode)) extensions = e;
    if (has_reth(h.opcode)) extensions = {e.va, e.rkey, e.length, word, 64'b0};
    if (has_deth(h.opcode)) extensions = {e.rkey, e.length, word, 128'b0};
    return {
      h.opcode, h.solicited, !is_cnp, 2'(-h.bytes[1:0]), 4'h0, h.route.pkey, 1'b0, is_cnp, 6'b0, h.route.qpn,
      h.ack_request, 7'b0, h.psn, extensions
    };
  endfunction

  // From the EtherType on.
  function automatic logic [8*NetworkBytes+15:0] network_headers(gid_t own, headers_t h);
    logic is_v1 = own.encapsulation == ENCAPSULATION_ROCE_V1;
    logic [15:0] length = {3'b0, (h.bytes + 13'd3) & ~13'd3} + {11'b0, extension_words(h.opcode), 2'b0} +
                          16'(BthBytes + IcrcBytes);
    logic [15:0] udp_length = length + 16'(UdpBytes);
    logic [63:0] udp = {h.route.udp_source, RocePort, udp_length, 16'h0000};
    logic [9:0][15:0] ip = {8'h45, h.route.traffic_class, length + 16'(UdpBytes + Ipv4Bytes), 32'h0000_4000, HopLimit,
                            ProtocolUdp, 16'h0000, own.low[31:0], h.route.gid[31:0]};
    logic [8*GrhBytes-1:0] grh = {4'd6, h.route.traffic_class, 20'b0,
                                  is_v1 ? {length, NextHeaderBth} : {udp_length, ProtocolUdp},
                                  HopLimit, own.high, own.low, h.route.gid};
    logic [8*TransportBytes-1:0] transport = transport_headers(h);
    ip[4] = ip_checksum(ip);
    case (own.encapsulation)
      ENCAPSULATION_IPV4: return {TypeIpv4, ip, udp, transport, 160'b0};
      ENCAPSULATION_IPV6: return {TypeIpv6, grh, udp, transport};
      default:            return {TypeRoceV1, grh, transport, 64'b0};
    endcase
  endfunction

  // With no VLAN tag. Zeros follow the headers. The first byte on the wire is the lowest.
  function automatic logic [8*UntaggedBytes-1:0] compose(logic [47:0] mac, gid_t own, headers_t h);
    logic [UntaggedBytes-1:0][7:0] in_order = {h.route.mac, mac, network_headers(own, h)};
    logic [8*UntaggedBytes-1:0] swapped;
    for (int i = 0; i < UntaggedBytes; i++) swapped[8*i+:8] = in_order[UntaggedBytes-1-i];
    return swapped;
  endfunction

  function automatic logic [8*HeaderBytes-1:0] with_tag(logic [8*UntaggedBytes-1:0] untagged, logic [31:0] tag);
    return {untagged[8*UntaggedBytes-1:96], be32(tag), untagged[95:0]};
  endfunction
endpackage
