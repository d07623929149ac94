// Says why a work request must fail, if it must. Combinational.
module work_check
  import layout_pkg::*, nic_pkg::*;
(
  input  work_request_t request_i,
  input  status_e       buffer_i,
  input  qp_config_t    cfg_i,
  output status_e       fault_o
);
  logic is_atomic, is_local, has_list, is_offered, is_well_formed;

  assign is_atomic = is_atomic_request(request_i.opcode);
  assign is_local  = is_local_request(request_i.opcode);
  assign has_list  = request_i.sge_count != '0;

  always_comb begin
    case (cfg_i.service)
      SERVICE_UD: is_offered = request_i.opcode inside {8'(WORK_OPCODE_SEND), 8'(WORK_OPCODE_SEND_IMMEDIATE)};
      SERVICE_UC: is_offered = request_i.opcode <= 8'(WORK_OPCODE_SEND_IMMEDIATE) || is_local;
      default:    is_offered = request_i.opcode < 8'(WorkOpcodeCount);
    endcase
    is_well_formed = request_i.is_inline ? !(has_list || is_local || awaits_data(request_i.opcode))
                                         : !(has_list && (is_local || is_atomic));

    if (!is_offered || !is_well_formed) fault_o = STATUS_LOC_QP_OP_ERR;
    else if (is_local) fault_o = STATUS_SUCCESS;
    else if (is_atomic ? request_i.length != AtomicBytes :
             request_i.length > (cfg_i.service == SERVICE_UD ? bytes_of(24'd1, cfg_i.mtu_log) : MaxMessage))
      fault_o = STATUS_LOC_LEN_ERR;
    else if (buffer_i != STATUS_SUCCESS) fault_o = buffer_i;
    else if (is_atomic && request_i.local_va[2:0] != '0) fault_o = STATUS_LOC_PROT_ERR;
    else fault_o = STATUS_SUCCESS;
  end
endmodule
