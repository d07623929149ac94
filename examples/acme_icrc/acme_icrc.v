// Appends the ICRC to RoCEv2 frames over IPv4, without a VLAN tag. Verilog-2001, 32 bits wide.
// Such a frame is 14 bytes and then whole words, so its last beat always holds two bytes.
module acme_icrc (
  input         aclk,
  input         areset,
  input         bypass,
  input  [31:0] s_axis_tdata,
  input  [3:0]  s_axis_tkeep,
  input         s_axis_tvalid,
  output        s_axis_tready,
  input         s_axis_tlast,
  output [31:0] m_axis_tdata,
  output [3:0]  m_axis_tkeep,
  output        m_axis_tvalid,
  input         m_axis_tready,
  output        m_axis_tlast
);
  `include "crc32.vh"

  reg [31:0] crc;
  reg [7:0]  beat;
  reg        trailing;
  reg [15:0] rest;

  // The fields that routers may change count as ones.
  wire [31:0] ones = beat == 3  ? 32'hff000000 :  // DSCP and ECN
                     beat == 5  ? 32'h00ff0000 :  // TTL
                     beat == 6  ? 32'h0000ffff :  // IP checksum
                     beat == 10 ? 32'h0000ffff :  // UDP checksum
                     beat == 11 ? 32'h00ff0000 :  // FECN and BECN
                                  32'h00000000;
  wire [31:0] masked = s_axis_tdata | ones;
  wire [31:0] half   = beat <= 3 ? CRC_START : crc32_half(crc, masked[15:0]);
  wire [31:0] icrc   = ~half;
  wire        ends   = s_axis_tlast && !bypass;

  assign s_axis_tready = m_axis_tready && !trailing;
  assign m_axis_tvalid = s_axis_tvalid || trailing;
  assign m_axis_tdata  = trailing ? {16'b0, rest} : ends ? {icrc[15:0], s_axis_tdata[15:0]} : s_axis_tdata;
  assign m_axis_tkeep  = trailing ? 4'b0011 : ends ? 4'b1111 : s_axis_tkeep;
  assign m_axis_tlast  = trailing || (s_axis_tlast && bypass);

  always @(posedge aclk) begin
    if (m_axis_tready) trailing <= 1'b0;
    if (s_axis_tvalid && s_axis_tready) begin
      crc      <= crc32_half(half, masked[31:16]);
      rest     <= icrc[31:16];
      trailing <= ends;
      beat     <= s_axis_tlast ? 8'd0 : beat + (beat != 8'hff);
    end
    if (areset) {beat, trailing} <= 0;
  end
endmodule
