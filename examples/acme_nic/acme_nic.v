// A small RC requester: it sends one WRITE at a time over IPv4, and sends it again if no ACK comes. It obeys PFC on
// priority 3. Verilog-2001, 16 bits wide. A buffer in memory must start at a multiple of 256 bytes.
module acme_nic #(
  parameter AWAITS_ACK = 1,
  parameter TIMEOUT    = 20000
) (
  input             clock,
  input             reset,

  input             csr_awvalid,
  output            csr_awready,
  input      [7:0]  csr_awaddr,
  input             csr_wvalid,
  output            csr_wready,
  input      [31:0] csr_wdata,
  input      [3:0]  csr_wstrb,
  output reg        csr_bvalid,
  input             csr_bready,

  input             job_valid,
  output            job_ready,
  input      [31:0] job_buffer,
  input      [63:0] job_remote,
  input      [15:0] job_bytes,
  output reg        job_done,

  output reg        mem_arvalid,
  input             mem_arready,
  output     [31:0] mem_araddr,
  output     [7:0]  mem_arlen,
  input             mem_rvalid,
  output            mem_rready,
  input      [15:0] mem_rdata,

  output            eth_out_valid,
  input             eth_out_ready,
  output     [15:0] eth_out_data,
  output     [1:0]  eth_out_keep,
  output            eth_out_eof,
  input             eth_in_valid,
  input      [15:0] eth_in_data,
  input      [1:0]  eth_in_keep,
  input             eth_in_eof
);
  `include "crc32.vh"

  localparam MTU = 256, CYCLES_PER_QUANTUM = 32;
  localparam [1:0] IDLE = 0, START = 1, SEND = 2, WAIT = 3;

  // ---- Registers ----

  reg [47:0] peer_mac, own_mac;
  reg [31:0] own_ip, peer_ip, rkey;
  reg [23:0] peer_qpn, first_psn;

  wire writes = csr_awvalid && csr_wvalid && !csr_bvalid;
  assign csr_awready = writes;
  assign csr_wready  = writes;

  // ---- Receiving: an ACK's PSN, and a pause's length ----

  reg [7:0]  rx_word;
  reg        is_pfc, is_ack;
  reg [23:0] ack_psn;
  reg [15:0] quanta;
  reg [20:0] pause_left;

  wire [15:0] rx         = {eth_in_data[7:0], eth_in_data[15:8]};
  wire        rx_ends    = eth_in_valid && eth_in_eof;
  wire        pause_came = rx_ends && is_pfc;

  always @(posedge clock) begin
    if (eth_in_valid) begin
      rx_word <= eth_in_eof ? 8'd0 : rx_word + (rx_word != 8'hff);
      case (rx_word)
        6:  {is_pfc, is_ack} <= {rx == 16'h8808, rx == 16'h0800};
        7:  is_pfc <= is_pfc && rx == 16'h0101;
        8:  is_pfc <= is_pfc && rx[3];
        12: quanta <= rx;
        21: is_ack <= is_ack && rx[15:8] == 8'h11;
        25: ack_psn[23:16] <= rx[7:0];
        26: ack_psn[15:0] <= rx;
        27: is_ack <= is_ack && rx[15:13] == 3'b000;
      endcase
    end
    pause_left <= pause_came ? quanta * CYCLES_PER_QUANTUM : pause_left - (pause_left != 0);
    if (reset) {rx_word, pause_left} <= 0;
  end

  // ---- Sending ----

  reg [1:0]  state;
  reg [31:0] buffer, crc, waited;
  reg [63:0] remote;
  reg [15:0] length, offset;
  reg [7:0]  word;

  wire [15:0] left     = length - offset;
  wire        is_first = offset == 0;
  wire        is_last  = left <= MTU;
  wire [15:0] bytes    = is_last ? left : MTU;
  wire [1:0]  pad      = -bytes[1:0];
  wire [7:0]  opcode   = is_first ? (is_last ? 8'h0a : 8'h06) : (is_last ? 8'h08 : 8'h07);
  wire [23:0] psn      = first_psn + offset / MTU;

  wire [7:0]  header_words = is_first ? 35 : 27;
  wire [7:0]  data_end     = header_words + (bytes + 1) / 2;
  wire [7:0]  icrc_word    = header_words + (bytes + pad) / 2;
  wire [15:0] ip_bytes     = 2 * icrc_word + 4 - 14;
  wire [19:0] ip_sum       = 20'h4568 + ip_bytes + 20'h4000 + 20'h4011 + own_ip[31:16] + own_ip[15:0] +
                             peer_ip[31:16] + peer_ip[15:0];
  wire [16:0] ip_fold      = ip_sum[15:0] + ip_sum[19:16];
  wire [15:0] ip_checksum  = ~(ip_fold[15:0] + ip_fold[16]);
  wire [559:0] header = {
    peer_mac, own_mac, 16'h0800,
    16'h4568, ip_bytes, 32'h00004000, 16'h4011, ip_checksum, own_ip, peer_ip,
    16'hc000, 16'd4791, ip_bytes - 16'd20, 16'h0000,
    opcode, 2'b00, pad, 4'h0, 16'hffff, 8'h00, peer_qpn, is_last, 7'h00, psn,
    remote, rkey, 16'h0000, length
  };

  wire [15:0] header_word = header >> (544 - 16 * word);
  wire        is_data     = word >= header_words && word < data_end;
  wire [15:0] data        = word == data_end - 1 && bytes[0] ? {8'h00, mem_rdata[7:0]} : mem_rdata;
  wire [15:0] ones        = word == 7 ? 16'hff00 : word == 11 || word == 23 ? 16'h00ff :
                            word == 12 || word == 20 ? 16'hffff : 16'h0000;
  wire        moves       = eth_out_valid && eth_out_ready;
  wire        is_acked    = !AWAITS_ACK || (rx_ends && is_ack && ack_psn == psn);

  assign job_ready     = state == IDLE;
  assign mem_araddr    = buffer + offset;
  assign mem_arlen     = (bytes - 1) / 2;
  assign mem_rready    = state == SEND && is_data && eth_out_ready;
  assign eth_out_valid = state == SEND && (!is_data || mem_rvalid);
  assign eth_out_keep  = 2'b11;
  assign eth_out_eof   = word == icrc_word + 1;
  assign eth_out_data  = word < header_words ? {header_word[7:0], header_word[15:8]} :
                         is_data ? data : word < icrc_word ? 16'h0000 : eth_out_eof ? ~crc[31:16] : ~crc[15:0];

  always @(posedge clock) begin
    job_done   <= 1'b0;
    csr_bvalid <= writes || (csr_bvalid && !csr_bready);
    if (mem_arready) mem_arvalid <= 1'b0;
    case (state)
      IDLE: if (job_valid) {buffer, remote, length, offset, state} <= {job_buffer, job_remote, job_bytes, 16'd0, START};
      START: if (pause_left == 0) {mem_arvalid, word, crc, state} <= {1'b1, 8'd0, CRC_START, SEND};
      SEND: if (moves) begin
        word <= word + 1;
        if (word >= 7 && word < icrc_word) crc <= crc32_half(crc, eth_out_data | ones);
        if (eth_out_eof) begin
          waited <= 0;
          state  <= is_last ? WAIT : START;
          if (!is_last) offset <= offset + MTU;
        end
      end
      WAIT: begin
        waited <= waited + 1;
        if (is_acked) {first_psn, job_done, state} <= {psn + 24'd1, 1'b1, IDLE};
        else if (waited == TIMEOUT) {offset, state} <= {16'd0, START};
      end
    endcase
    if (writes && &csr_wstrb) case (csr_awaddr)
      8'h00: peer_mac[31:0]  <= csr_wdata;
      8'h04: peer_mac[47:32] <= csr_wdata;
      8'h08: own_mac[31:0]   <= csr_wdata;
      8'h0c: own_mac[47:32]  <= csr_wdata;
      8'h10: own_ip          <= csr_wdata;
      8'h14: peer_ip         <= csr_wdata;
      8'h18: peer_qpn        <= csr_wdata;
      8'h1c: first_psn       <= csr_wdata;
      8'h20: rkey            <= csr_wdata;
    endcase
    if (reset) {state, csr_bvalid, mem_arvalid, job_done} <= 0;
  end
endmodule
