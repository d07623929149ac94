// The first step of a commit: what follows from the operation and its QP's configuration, which no operation changes.
// Latency: 1 cycle.
module op_facts
  import layout_pkg::*, nic_pkg::*, transport_pkg::*, wire_pkg::*;
(
  input  logic       clk_i,
  input  settings_t  settings_i,
  input  logic       valid_i,
  input  op_t        op_i,
  input  qp_config_t cfg_i,
  output facts_t     facts_o
);
  packet_t packet;
  work_t work;
  status_e fault;

  assign packet = packet_t'(op_i.body);
  assign work   = work_t'(op_i.body);

  function automatic outcome_e refusal(parsed_frame_t frame);
    logic is_datagram = cfg_i.service == SERVICE_UD;
    if (frame.opcode[7:5] != 3'(cfg_i.service) && (frame.opcode != OpCnp || is_datagram)) return OUTCOME_WRONG_SERVICE;
    if (!is_datagram && {frame.gid_index, frame.source_high, frame.source_low} !=
                        {cfg_i.gid_index, cfg_i.peer_high, cfg_i.peer_low}) return OUTCOME_WRONG_SOURCE;
    if (frame.pkey[14:0] != cfg_i.pkey[14:0] || cfg_i.pkey[14:0] == '0 || !(frame.pkey[15] || cfg_i.pkey[15])) begin
      return OUTCOME_BAD_PKEY;
    end
    return OUTCOME_NONE;
  endfunction

  work_check u_check (.request_i(work.request), .buffer_i(work.buffer), .cfg_i, .fault_o(fault));

  always_ff @(posedge clk_i) begin
    if (valid_i) begin
      facts_o <= '{
        prio: cfg_i.sets_pcp ? cfg_i.pcp : settings_i.dscp_priority[cfg_i.traffic_class[7:2]],
        packets: packet_count(op_i.kind == OP_KIND_WORK ? work.request.length : packet.frame.dma_length, cfg_i.mtu_log),
        is_stranger: packet.frame.dest_qp != cfg_i.qpn, refusal: refusal(packet.frame), fault: fault
      };
    end
  end
endmodule
