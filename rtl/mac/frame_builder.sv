// Joins a packet's headers to its payload, which lies in the right lanes of the transmit buffer, and
// leaves zeros for the pad, the ICRC and any filler.
// Latency: 2 cycles. Throughput: 1 beat per cycle, with no gap within a frame or between frames.
module frame_builder
  import layout_pkg::*, nic_pkg::*, wire_pkg::*, header_pkg::*;
#(
  parameter int DataWidth = 512,
  parameter int WordBits  = 9
) (
  input  logic                   clk_i,
  input  logic                   rst_ni,
  input  logic [47:0]            mac_i,
  input  gid_t                   own_i,  // that the headers name
  input  logic                   valid_i,
  output logic                   ready_o,  // also means that the frame before has left the buffer
  input  headers_t               headers_i,
  input  logic [WordBits-1:0]    payload_i,  // its first word

  output logic                   buffer_read_o,
  output logic [WordBits-1:0]    buffer_word_o,
  input  logic [DataWidth-1:0]   buffer_data_i,

  output logic                   out_valid_o,
  input  logic                   out_ready_i,
  output logic [DataWidth-1:0]   out_data_o,
  output logic [DataWidth/8-1:0] out_keep_o,
  output logic                   out_last_o,
  output logic [12:0]            out_icrc_offset_o,
  output logic                   out_has_vlan_o,
  output encapsulation_e         out_encapsulation_o
);
  localparam int Lanes         = DataWidth / 8;
  localparam int LaneBits      = $clog2(Lanes);
  localparam int HeaderBeats   = (HeaderBytes + Lanes - 1) / Lanes;
  localparam int SmallestFrame = 60;

  typedef logic [LaneBits:0] lanes_t;

  typedef struct packed {
    logic [DataWidth-1:0] header;
    lanes_t               payload_from;
    lanes_t               payload_to;
    lanes_t               kept;
    logic                 last;
    logic [12:0]          icrc_offset;
    logic                 has_vlan;
    encapsulation_e       encapsulation;
  } beat_t;

  // Each counts bytes from the start of the present beat, and stops at zero.
  logic [12:0] to_payload_q, to_pad_q, to_end_q;
  logic [12:0] icrc_offset_q, payload_offset, icrc_offset;
  logic [8*UntaggedBytes-1:0] header_q;
  logic [31:0] tag_q;
  logic [HeaderBeats-1:0] header_beat_q;  // a bit for each, and none after them
  encapsulation_e encapsulation_q;
  logic busy_q, has_vlan_q, out_room;
  beat_t beat, out;

  function automatic lanes_t in_beat(logic [12:0] bytes);
    return bytes < 13'(Lanes) ? lanes_t'(bytes) : lanes_t'(Lanes);
  endfunction

  assign payload_offset = 13'(header_bytes(own_i, headers_i.opcode));
  assign icrc_offset    = payload_offset + ((headers_i.bytes + 13'd3) & ~13'd3);
  assign buffer_read_o  = busy_q && out_room;
  assign ready_o        = !busy_q || (out_room && beat.last);
  always_comb begin
    beat = '{
      header: '0, payload_from: in_beat(to_payload_q), payload_to: in_beat(to_pad_q), kept: in_beat(to_end_q),
      last: to_end_q <= 13'(Lanes), icrc_offset: icrc_offset_q, has_vlan: has_vlan_q, encapsulation: encapsulation_q
    };
    for (int i = 0; i < HeaderBeats; i++) begin
      if (header_beat_q[i]) begin
        beat.header |= has_vlan_q ? DataWidth'({DataWidth'(0), with_tag(header_q, tag_q)} >> DataWidth * i)
                                  : DataWidth'({DataWidth'(0), header_q} >> DataWidth * i);
      end
    end
  end

  stream_reg #(.item_t(beat_t)) u_beat (
    .clk_i, .rst_ni, .in_valid_i(busy_q), .in_ready_o(out_room), .in_item_i(beat),
    .out_valid_o, .out_ready_i, .out_item_o(out)
  );

  logic [DataWidth-1:0] payload_mask;
  assign payload_mask      = ({DataWidth{1'b1}} << {out.payload_from, 3'b0}) &
                             ~({DataWidth{1'b1}} << {out.payload_to, 3'b0});
  assign out_data_o        = out.header | (buffer_data_i & payload_mask);
  assign out_keep_o        = ~({Lanes{1'b1}} << out.kept);
  assign out_last_o        = out.last;
  assign out_icrc_offset_o = out.icrc_offset;
  assign {out_has_vlan_o, out_encapsulation_o} = {out.has_vlan, out.encapsulation};

  always_ff @(posedge clk_i) begin
    if (ready_o) busy_q <= valid_i;
    if (ready_o && valid_i) begin
      header_q      <= compose(mac_i, own_i, headers_i);
      tag_q         <= {TypeVlan, headers_i.route.prio, 1'b0, own_i.vlan};
      header_beat_q <= HeaderBeats'(1);
      buffer_word_o <= payload_i - WordBits'(payload_offset >> LaneBits);
      to_payload_q  <= payload_offset;
      to_pad_q      <= payload_offset + headers_i.bytes;
      to_end_q      <= icrc_offset < 13'(SmallestFrame - IcrcBytes) ? 13'(SmallestFrame) : icrc_offset + 13'(IcrcBytes);
      icrc_offset_q <= icrc_offset;
      {has_vlan_q, encapsulation_q} <= {own_i.vlan != '0, own_i.encapsulation};
    end else if (buffer_read_o) begin
      header_beat_q <= header_beat_q << 1;
      buffer_word_o <= buffer_word_o + WordBits'(1);
      to_payload_q  <= to_payload_q - 13'(beat.payload_from);
      to_pad_q      <= to_pad_q - 13'(beat.payload_to);
      to_end_q      <= to_end_q - 13'(beat.kept);
    end
    if (!rst_ni) busy_q <= 1'b0;
  end
endmodule
