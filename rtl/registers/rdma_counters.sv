// The counters that Linux's RDMA drivers have, where no verdict or outcome serves as one.
// Latency: 2 cycles. value_o is combinational.
module rdma_counters
  import layout_pkg::*, nic_pkg::*, wire_pkg::*;
(
  input  logic          clk_i,
  input  logic          rst_ni,
  input  logic          received_i,
  input  parsed_frame_t frame_i,
  input  logic          requested_i,
  input  logic [7:0]    request_opcode_i,
  input  logic          sent_i,
  input  headers_t      headers_i,
  input  logic          completed_i,
  input  completion_t   completion_i,
  input  logic [4:0]    read_i,
  output logic [31:0]   value_o
);
  logic [31:0] counts_q[RdmaCounterCount];
  logic [10:0] sent_words_q, received_words_q;
  logic [RdmaCounterCount-1:0] events, events_q;
  logic is_send;

  function automatic logic [10:0] words(logic [7:0] opcode, logic [12:0] payload);
    return 11'((BthBytes + IcrcBytes) / 4) + 11'(extension_words(opcode)) + 11'((payload + 13'd3) >> 2);
  endfunction

  assign is_send = completion_i.kind == COMPLETION_KIND_SEND_QUEUE;
  assign value_o = int'(read_i) < RdmaCounterCount ? counts_q[read_i] : '0;

  always_comb begin
    events = '0;
    if (received_i) begin
      events[RDMA_COUNTER_PORT_RCV_DATA]              = 1'b1;
      events[RDMA_COUNTER_MULTICAST_RCV_PACKETS]      = frame_i.multicast;
      events[RDMA_COUNTER_NP_ECN_MARKED_ROCE_PACKETS] = frame_i.traffic_class[1:0] == 2'b11;
    end
    if (requested_i) begin
      events[RDMA_COUNTER_RX_WRITE_REQUESTS]  = has_reth(request_opcode_i) && request_opcode_i != OpReadRequest;
      events[RDMA_COUNTER_RX_READ_REQUESTS]   = request_opcode_i == OpReadRequest;
      events[RDMA_COUNTER_RX_ATOMIC_REQUESTS] = has_atomic_eth(request_opcode_i);
    end
    if (sent_i) begin
      events[RDMA_COUNTER_PORT_XMIT_DATA] = 1'b1;
      events[RDMA_COUNTER_NP_CNP_SENT]    = headers_i.opcode == OpCnp;
      events[RDMA_COUNTER_RESP_REMOTE_ACCESS_ERRORS] =
          headers_i.opcode == OpAcknowledge && headers_i.extension.word[31:24] == SyndromeRemoteAccess;
    end
    if (completed_i && completion_i.status != STATUS_SUCCESS) begin
      events[is_send ? RDMA_COUNTER_REQ_CQE_ERROR : RDMA_COUNTER_RESP_CQE_ERROR] = 1'b1;
      case (completion_i.status)
        STATUS_WR_FLUSH_ERR:
          events[is_send ? RDMA_COUNTER_REQ_CQE_FLUSH_ERROR : RDMA_COUNTER_RESP_CQE_FLUSH_ERROR] = 1'b1;
        STATUS_LOC_LEN_ERR:       events[RDMA_COUNTER_RESP_LOCAL_LENGTH_ERROR]        = !is_send;
        STATUS_REM_INV_REQ_ERR:   events[RDMA_COUNTER_REQ_REMOTE_INVALID_REQUEST]     = is_send;
        STATUS_REM_ACCESS_ERR:    events[RDMA_COUNTER_REQ_REMOTE_ACCESS_ERRORS]       = is_send;
        STATUS_RETRY_EXC_ERR:     events[RDMA_COUNTER_REQ_TRANSPORT_RETRIES_EXCEEDED] = is_send;
        STATUS_RNR_RETRY_EXC_ERR: events[RDMA_COUNTER_REQ_RNR_RETRIES_EXCEEDED]       = is_send;
        default: ;
      endcase
    end
  end

  always_ff @(posedge clk_i) begin
    events_q <= rst_ni ? events : '0;
    if (sent_i) sent_words_q <= words(headers_i.opcode, headers_i.bytes);
    if (received_i) received_words_q <= words(frame_i.opcode, frame_i.payload_length);
    if (!rst_ni || events_q != '0) begin
      for (int i = 0; i < RdmaCounterCount; i++) begin
        if (!rst_ni) counts_q[i] <= '0;
        else if (events_q[i]) begin
          counts_q[i] <= counts_q[i] + (i == int'(RDMA_COUNTER_PORT_XMIT_DATA) ? 32'(sent_words_q) :
                                        i == int'(RDMA_COUNTER_PORT_RCV_DATA) ? 32'(received_words_q) : 32'd1);
        end
      end
    end
  end
endmodule
