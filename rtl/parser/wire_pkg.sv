// Sizes and codes of the RoCE wire format.
package wire_pkg;
  import layout_pkg::*;

  // verilator lint_off UNUSEDPARAM
  localparam logic [7:0] OpSendFirst          = 8'h00;
  localparam logic [7:0] OpSendMiddle         = 8'h01;
  localparam logic [7:0] OpSendLast           = 8'h02;
  localparam logic [7:0] OpSendLastImmediate  = 8'h03;
  localparam logic [7:0] OpSendOnly           = 8'h04;
  localparam logic [7:0] OpSendOnlyImmediate  = 8'h05;
  localparam logic [7:0] OpWriteFirst         = 8'h06;
  localparam logic [7:0] OpWriteMiddle        = 8'h07;
  localparam logic [7:0] OpWriteLast          = 8'h08;
  localparam logic [7:0] OpWriteLastImmediate = 8'h09;
  localparam logic [7:0] OpWriteOnly          = 8'h0a;
  localparam logic [7:0] OpWriteOnlyImmediate = 8'h0b;
  localparam logic [7:0] OpReadRequest        = 8'h0c;
  localparam logic [7:0] OpReadResponseFirst  = 8'h0d;
  localparam logic [7:0] OpReadResponseMiddle = 8'h0e;
  localparam logic [7:0] OpReadResponseLast   = 8'h0f;
  localparam logic [7:0] OpReadResponseOnly   = 8'h10;
  localparam logic [7:0] OpAcknowledge        = 8'h11;
  localparam logic [7:0] OpAtomicAcknowledge  = 8'h12;
  localparam logic [7:0] OpCompareSwap        = 8'h13;
  localparam logic [7:0] OpFetchAdd           = 8'h14;
  localparam logic [7:0] OpSendLastInvalidate = 8'h16;
  localparam logic [7:0] OpSendOnlyInvalidate = 8'h17;
  localparam logic [7:0] OpCnp                = 8'h81;
  // verilator lint_on UNUSEDPARAM

  // ORed into an RC opcode.
  localparam logic [7:0] ServiceUc = 8'h20;
  localparam logic [7:0] ServiceUd = 8'h60;

  localparam int EthernetBytes = 14;
  localparam int VlanBytes     = 4;
  localparam int Ipv4Bytes     = 20;
  localparam int GrhBytes      = 40;
  localparam int UdpBytes      = 8;
  localparam int BthBytes      = 12;
  localparam int IcrcBytes     = 4;

  // The parser reads no further than an AtomicETH, on IPv6.
  localparam int TransportBytes = BthBytes + 28;
  localparam int DecodedBytes   = GrhBytes + UdpBytes + TransportBytes;

  localparam logic [15:0] TypeVlan      = 16'h8100;
  localparam logic [15:0] TypeIpv4      = 16'h0800;
  localparam logic [15:0] TypeIpv6      = 16'h86dd;
  localparam logic [15:0] TypeRoceV1    = 16'h8915;
  localparam logic [7:0]  ProtocolUdp   = 8'd17;
  localparam logic [7:0]  NextHeaderBth = 8'h1b;
  localparam logic [15:0] RocePort      = 16'd4791;

  localparam logic [23:0] MulticastQpn = '1;

  localparam int Gids = 8;
  typedef gid_t [Gids-1:0] gids_t;

  localparam logic [47:0] PauseAddress   = 48'h0180_c200_0001;
  localparam logic [15:0] TypeMacControl = 16'h8808;

  // An offset in a frame, wide enough for whatever an IP length field can claim.
  localparam int FrameOffsetBits = 17;
  typedef logic [FrameOffsetBits-1:0] frame_offset_t;

  // Where a frame's headers put its packet.
  typedef struct packed {
    logic           has_vlan;
    encapsulation_e encapsulation;
    frame_offset_t  last_byte;  // of the ICRC
  } framing_t;

  // What the MAC and the Ethernet header say about a frame.
  typedef struct packed {
    logic          mac_error;
    frame_offset_t last_byte;    // saturates beyond any packet's end
    logic          for_us;       // by its MAC address
    logic [47:0]   destination;
    logic [11:0]   vlan;         // 0 if untagged
    logic [2:0]    pcp;
    logic          may_be_roce;  // by its EtherType
    logic          mac_control;  // and sent to the pause address
  } link_t;

  // Size of the IP and UDP headers, or of the GRH.
  function automatic int bytes_before_bth(encapsulation_e encapsulation);
    case (encapsulation)
      ENCAPSULATION_IPV4: return Ipv4Bytes + UdpBytes;
      ENCAPSULATION_IPV6: return GrhBytes + UdpBytes;
      default:            return GrhBytes;
    endcase
  endfunction

  // Network order, from bytes whose first lies in the lowest bits.
  function automatic logic [15:0] be16(logic [1:0][7:0] bytes);
    return {bytes[0], bytes[1]};
  endfunction

  function automatic logic [23:0] be24(logic [2:0][7:0] bytes);
    return {bytes[0], bytes[1], bytes[2]};
  endfunction

  function automatic logic [31:0] be32(logic [3:0][7:0] bytes);
    return {bytes[0], bytes[1], bytes[2], bytes[3]};
  endfunction

  function automatic logic [63:0] be64(logic [1:0][31:0] words);
    return {be32(words[0]), be32(words[1])};
  endfunction

  function automatic logic [127:0] be128(logic [1:0][63:0] halves);
    return {be64(halves[0]), be64(halves[1])};
  endfunction

  function automatic logic has_reth(logic [7:0] opcode);
    return opcode == OpReadRequest || (opcode & ~ServiceUc) inside {OpWriteFirst, OpWriteOnly, OpWriteOnlyImmediate};
  endfunction

  function automatic logic has_aeth(logic [7:0] opcode);
    return opcode inside {OpReadResponseFirst, OpReadResponseLast, OpReadResponseOnly, OpAcknowledge,
                          OpAtomicAcknowledge};
  endfunction

  function automatic logic has_immediate(logic [7:0] opcode);
    return opcode == (ServiceUd | OpSendOnlyImmediate) || (opcode & ~ServiceUc) inside {
        OpSendLastImmediate, OpSendOnlyImmediate, OpWriteLastImmediate, OpWriteOnlyImmediate};
  endfunction

  function automatic logic has_ieth(logic [7:0] opcode);
    return opcode inside {OpSendLastInvalidate, OpSendOnlyInvalidate};
  endfunction

  function automatic logic has_deth(logic [7:0] opcode);
    return opcode inside {ServiceUd | OpSendOnly, ServiceUd | OpSendOnlyImmediate};
  endfunction

  function automatic logic has_atomic_eth(logic [7:0] opcode);
    return opcode inside {OpCompareSwap, OpFetchAdd};
  endfunction

  // All extension headers together, in 32-bit words. An unknown opcode has none.
  function automatic logic [2:0] extension_words(logic [7:0] opcode);
    if (has_atomic_eth(opcode)) return 3'd7;
    if (opcode == OpAtomicAcknowledge) return 3'd3;
    return {has_reth(opcode) || opcode == OpCnp, has_deth(opcode),
            has_aeth(opcode) || has_immediate(opcode) || has_ieth(opcode)};
  endfunction

  function automatic logic allows_payload(logic [7:0] opcode);
    return !(opcode inside {OpReadRequest, OpAcknowledge, OpAtomicAcknowledge, OpCompareSwap, OpFetchAdd, OpCnp});
  endfunction
endpackage
