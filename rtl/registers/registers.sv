// The AXI4-Lite port: settings, doorbells and counters. An address with no register reads as zero and
// ignores writes. Latency: a write takes effect 2 cycles after its handshakes. Throughput: 1 write every 2.
module registers
  import layout_pkg::*, nic_pkg::*, wire_pkg::*;
#(
  parameter int RxBufferBytes = 131072
) (
  input  logic                      clk_i,
  input  logic                      rst_ni,
  input  logic                      awvalid_i,
  output logic                      awready_o,
  input  logic [11:0]               awaddr_i,
  input  logic                      wvalid_i,
  output logic                      wready_o,
  input  logic [31:0]               wdata_i,
  output logic                      bvalid_o,
  input  logic                      bready_i,
  input  logic                      arvalid_i,
  output logic                      arready_o,
  input  logic [11:0]               araddr_i,
  output logic                      rvalid_o,
  input  logic                      rready_i,
  output logic [31:0]               rdata_o,

  output settings_t                 settings_o,
  output gids_t                     gids_o,
  input  logic [2:0]                gid_index_i,
  output gid_t                      gid_o,
  output logic                      forget_o,
  input  logic                      tables_changing_i,
  output logic                      attach_o,
  output logic [31:0]               attachment_o,
  input  logic                      attached_i,
  input  logic                      bus_fault_i,
  input  logic [4:0]                bus_fault_cause_i,
  output logic                      halted_o,
  output logic                      install_o,
  output logic [9:0]                install_cq_o,
  output srq_write_t                srq_write_o,
  output logic                      cq_command_valid_o,
  input  logic                      cq_command_ready_i,
  output cq_command_t               cq_command_o,
  input  logic                      interrupt_i,
  input  logic [9:0]                interrupt_cq_i,
  output logic                      interrupt_taken_o,
  output logic                      op_valid_o,
  input  logic                      op_ready_i,
  output op_t                       op_o,
  input  logic                      committed_i,
  input  op_kind_e                  committed_kind_i,

  input  logic                      frame_i,
  input  frame_verdict_e            verdict_i,
  input  outcome_e                  outcome_i,
  input  logic [PortEventCount-1:0] port_events_i,
  output logic [4:0]                counter_o,  // which of a bank is being read
  input  logic [31:0]               rdma_count_i
);
  typedef struct packed {
    op_kind_e    kind;
    slot_t       slot;
    logic [2:0]  state;
    logic [31:0] value;
  } command_t;

  command_t command, head;
  logic [31:0] data_q, frame_count, outcome_count, port_counts_q[PortEventCount];
  logic [11:0] address_q, read_address_q;
  logic [7:0] pending_q;
  logic [4:0] commands, cq_commands, fault_cause_q;
  logic [1:0] responses_q;
  logic has_address_q, has_data_q, reading_q, room, write, is_command;

  // A NIC that has halted drops commands, so that it never blocks the bus.
  assign room      = (halted_o || !(commands[4] || cq_commands[4] || attach_o)) && responses_q != '1;
  assign awready_o = room && !has_address_q;
  assign wready_o  = room && !has_data_q;
  assign bvalid_o  = responses_q != '0;
  assign arready_o = !reading_q && !rvalid_o;
  assign write     = has_address_q && has_data_q;

  assign forget_o     = write && address_q == RegTablesChanged;
  assign attachment_o = data_q;
  assign counter_o    = read_address_q[6:2];
  assign install_o    = write && address_q == RegCqInstall;
  assign install_cq_o = data_q[9:0];
  assign srq_write_o  = address_q == RegSrqInstall ? {write, 1'b1, data_q[4:0], 16'b0}
                                                   : {write && address_q == RegSrqDoorbell, 1'b0, data_q[20:0]};
  assign is_command   = write && !halted_o && address_q inside {RegSqDoorbell, RegRqDoorbell, RegQpReload, RegQpModify};
  assign command = '{
    kind: address_q == RegSqDoorbell ? OP_KIND_SQ_DOORBELL : address_q == RegRqDoorbell ? OP_KIND_RQ_DOORBELL :
          address_q == RegQpModify ? OP_KIND_MODIFY : OP_KIND_RELOAD,
    slot: slot_of(address_q == RegQpReload ? data_q[15:0] : data_q[31:16], settings_o.qp_table_log), state: data_q[2:0],
    value: address_q == RegQpModify ? settings_o.modify_value : data_q
  };

  fifo #(.item_t(command_t), .Depth(16)) u_commands (
    .clk_i, .rst_ni, .push_i(is_command), .item_i(command), .count_o(commands),
    .valid_o(op_valid_o), .pop_i(op_ready_i), .item_o(head)
  );

  gid_table u_gids (
    .clk_i, .rst_ni, .write_i(write), .address_i(address_q), .data_i(data_q), .gids_o, .index_i(gid_index_i), .gid_o
  );

  assign op_o = '{kind: head.kind, slot: head.slot, detail: 8'(head.state), body: body_t'(head.value)};

  fifo #(.item_t(cq_command_t), .Depth(16)) u_cq_commands (
    .clk_i, .rst_ni, .push_i(write && !halted_o && address_q inside {RegCqDoorbell, RegCqArm}),
    .item_i(address_q == RegCqArm ? {1'b1, data_q[9:0], data_q[21:0]} : {1'b0, data_q}), .count_o(cq_commands),
    .valid_o(cq_command_valid_o), .pop_i(cq_command_ready_i), .item_o(cq_command_o)
  );

  assign interrupt_taken_o = reading_q && read_address_q == RegInterrupt;

  counter_bank #(.Count(FrameVerdictCount)) u_frames (
    .clk_i, .rst_ni, .event_i(frame_i), .code_i(verdict_i), .read_i(counter_o), .value_o(frame_count)
  );

  counter_bank #(.Count(OutcomeCount)) u_outcomes (
    .clk_i, .rst_ni, .event_i(outcome_i != OUTCOME_NONE), .code_i(outcome_i), .read_i(counter_o),
    .value_o(outcome_count)
  );

  always_ff @(posedge clk_i) begin
    if (awvalid_i && awready_o) {has_address_q, address_q} <= {1'b1, awaddr_i};
    if (wvalid_i && wready_o) {has_data_q, data_q} <= {1'b1, wdata_i};
    if (write) begin
      {has_address_q, has_data_q} <= '0;
      settings_o <= write_setting(settings_o, address_q, data_q);
    end
    attach_o <= !halted_o && ((attach_o && !attached_i) || (write && address_q == RegMulticastAttach));
    // A NIC that has halted must not pause its link for ever.
    if (bus_fault_i && !halted_o) {halted_o, fault_cause_q, settings_o.pfc_enable} <= {1'b1, bus_fault_cause_i, 8'b0};
    responses_q <= responses_q + 2'(write) - 2'(bvalid_o && bready_i);
    pending_q   <= pending_q + 8'(is_command) -
                   8'(committed_i && committed_kind_i inside {OP_KIND_SQ_DOORBELL, OP_KIND_RQ_DOORBELL, OP_KIND_RELOAD,
                                                              OP_KIND_MODIFY});
    for (int i = 0; i < PortEventCount; i++) begin
      if (port_events_i[i]) port_counts_q[i] <= port_counts_q[i] + 32'd1;
      if (!rst_ni) port_counts_q[i] <= '0;
    end

    reading_q <= arvalid_i && arready_o;
    if (arready_o) read_address_q <= araddr_i;
    if (rready_i) rvalid_o <= 1'b0;
    if (reading_q) begin
      rvalid_o <= 1'b1;
      rdata_o  <= read_setting(settings_o, read_address_q);
      if (read_address_q == RegInterrupt && interrupt_i) rdata_o <= {22'h20_0000, interrupt_cq_i};
      if (read_address_q == RegInterrupt) rdata_o[30] <= halted_o;
      if (read_address_q == RegCommandsPending) rdata_o <= 32'(pending_q) + 32'(attach_o);
      if (read_address_q == RegTablesChanging) rdata_o <= 32'(tables_changing_i);
      if (read_address_q == RegBusFault && halted_o) rdata_o <= {27'h400_0000, fault_cause_q};
      if (read_address_q[11:7] == RegRdmaCounters[11:7]) rdata_o <= rdma_count_i;
      if (read_address_q[11:7] == RegFrameCounters[11:7]) rdata_o <= frame_count;
      if (read_address_q[11:7] == RegOutcomeCounters[11:7]) rdata_o <= outcome_count;
      if ({read_address_q[11:7], read_address_q[1:0]} == {RegPortCounters[11:7], 2'b00}) begin
        rdata_o <= int'(counter_o) < PortEventCount ? port_counts_q[counter_o[$clog2(PortEventCount)-1:0]] : '0;
      end
    end

    if (!rst_ni) begin
      settings_o            <= SettingsAtReset;
      settings_o.xoff_bytes <= 24'(RxBufferBytes / 4);
      settings_o.xon_bytes  <= 24'(RxBufferBytes / 16 * 3);
      {has_address_q, has_data_q, responses_q, pending_q, reading_q, rvalid_o, attach_o, halted_o} <= '0;
    end
  end
endmodule
