// The NIC, with its MAC streams on the MAC's own two clocks. Every other port is on clk_i.
// rst_ni must stay low for 8 cycles of the slowest clock, with all three running.
module roce_nic_mac_clocks #(
  parameter int DATA_WIDTH       = 512,
  parameter int QP_CACHE_ENTRIES = 256,
  parameter int QP_CACHE_WAYS    = 4,
  parameter int RX_BUFFER_BYTES  = 131072,
  parameter int TX_BUFFER_BYTES  = DATA_WIDTH > 512 ? 65536 : 32768,
  parameter int QUEUE_DEPTH      = 64  // on-chip entries of each ready queue and timer level
) (
  input  logic                    clk_i,
  input  logic                    rst_ni,
  output logic                    interrupt_o,

  // AXI4-Stream from and to the MAC, with no preamble or FCS, each on its own clock.
  input  logic                    rx_clk_i,
  input  logic                    tx_clk_i,
  input  logic                    rx_tvalid_i,
  input  logic [DATA_WIDTH-1:0]   rx_tdata_i,
  input  logic [DATA_WIDTH/8-1:0] rx_tkeep_i,
  input  logic                    rx_tlast_i,
  input  logic                    rx_tuser_i,  // with tlast: the frame is bad
  output logic                    tx_tvalid_o,
  input  logic                    tx_tready_i,
  output logic [DATA_WIDTH-1:0]   tx_tdata_o,
  output logic [DATA_WIDTH/8-1:0] tx_tkeep_o,
  output logic                    tx_tlast_o,

  // AXI4-Stream of the frames that are not RoCE: those received, and those to send.
  output logic                    side_rx_tvalid_o,
  input  logic                    side_rx_tready_i,
  output logic [DATA_WIDTH-1:0]   side_rx_tdata_o,
  output logic [DATA_WIDTH/8-1:0] side_rx_tkeep_o,
  output logic                    side_rx_tlast_o,
  input  logic                    side_tx_tvalid_i,
  output logic                    side_tx_tready_o,
  input  logic [DATA_WIDTH-1:0]   side_tx_tdata_i,
  input  logic [DATA_WIDTH/8-1:0] side_tx_tkeep_i,
  input  logic                    side_tx_tlast_i,

  // AXI4 to host memory.
  output logic                    m_axi_awvalid_o,
  input  logic                    m_axi_awready_i,
  output logic [3:0]              m_axi_awid_o,
  output logic [47:0]             m_axi_awaddr_o,
  output logic [7:0]              m_axi_awlen_o,
  output logic [2:0]              m_axi_awsize_o,
  output logic [1:0]              m_axi_awburst_o,
  output logic                    m_axi_wvalid_o,
  input  logic                    m_axi_wready_i,
  output logic [DATA_WIDTH-1:0]   m_axi_wdata_o,
  output logic [DATA_WIDTH/8-1:0] m_axi_wstrb_o,
  output logic                    m_axi_wlast_o,
  input  logic                    m_axi_bvalid_i,
  output logic                    m_axi_bready_o,
  input  logic [3:0]              m_axi_bid_i,
  input  logic [1:0]              m_axi_bresp_i,
  output logic                    m_axi_arvalid_o,
  input  logic                    m_axi_arready_i,
  output logic [3:0]              m_axi_arid_o,
  output logic [47:0]             m_axi_araddr_o,
  output logic [7:0]              m_axi_arlen_o,
  output logic [2:0]              m_axi_arsize_o,
  output logic [1:0]              m_axi_arburst_o,
  input  logic                    m_axi_rvalid_i,
  output logic                    m_axi_rready_o,
  input  logic [3:0]              m_axi_rid_i,
  input  logic [DATA_WIDTH-1:0]   m_axi_rdata_i,
  input  logic                    m_axi_rlast_i,
  input  logic [1:0]              m_axi_rresp_i,

  // AXI4-Lite for registers and doorbells, in whole words.
  input  logic                    s_axil_awvalid_i,
  output logic                    s_axil_awready_o,
  input  logic [11:0]             s_axil_awaddr_i,
  input  logic                    s_axil_wvalid_i,
  output logic                    s_axil_wready_o,
  input  logic [31:0]             s_axil_wdata_i,
  output logic                    s_axil_bvalid_o,
  input  logic                    s_axil_bready_i,
  output logic [1:0]              s_axil_bresp_o,
  input  logic                    s_axil_arvalid_i,
  output logic                    s_axil_arready_o,
  input  logic [11:0]             s_axil_araddr_i,
  output logic                    s_axil_rvalid_o,
  input  logic                    s_axil_rready_i,
  output logic [31:0]             s_axil_rdata_o,
  output logic [1:0]              s_axil_rresp_o
);
  logic [DATA_WIDTH-1:0] rx_data, tx_data;
  logic [DATA_WIDTH/8-1:0] rx_keep, tx_keep;
  logic rx_valid, rx_last, rx_user, tx_valid, tx_room, tx_last, unused_rx_room, unused_tx_user;
  (* ASYNC_REG = "TRUE" *) logic [1:0] rx_reset_nq, tx_reset_nq;

  always_ff @(posedge rx_clk_i) rx_reset_nq <= {rx_reset_nq[0], rst_ni};
  always_ff @(posedge tx_clk_i) tx_reset_nq <= {tx_reset_nq[0], rst_ni};

  async_frame_fifo #(.DataWidth(DATA_WIDTH)) u_rx (
    .in_clk_i(rx_clk_i), .in_rst_ni(rx_reset_nq[1]), .in_room_o(unused_rx_room), .in_valid_i(rx_tvalid_i),
    .in_data_i(rx_tdata_i), .in_keep_i(rx_tkeep_i), .in_last_i(rx_tlast_i), .in_user_i(rx_tuser_i),
    .out_clk_i(clk_i), .out_rst_ni(rst_ni), .out_valid_o(rx_valid), .out_ready_i(1'b1), .out_data_o(rx_data),
    .out_keep_o(rx_keep), .out_last_o(rx_last), .out_user_o(rx_user)
  );

  async_frame_fifo #(.DataWidth(DATA_WIDTH)) u_tx (
    .in_clk_i(clk_i), .in_rst_ni(rst_ni), .in_room_o(tx_room), .in_valid_i(tx_valid && tx_room), .in_data_i(tx_data),
    .in_keep_i(tx_keep), .in_last_i(tx_last), .in_user_i(1'b0),
    .out_clk_i(tx_clk_i), .out_rst_ni(tx_reset_nq[1]), .out_valid_o(tx_tvalid_o), .out_ready_i(tx_tready_i),
    .out_data_o(tx_tdata_o), .out_keep_o(tx_tkeep_o), .out_last_o(tx_tlast_o), .out_user_o(unused_tx_user)
  );

  /* verilator lint_off PINCONNECTEMPTY */
  roce_nic #(
    .DATA_WIDTH(DATA_WIDTH), .QP_CACHE_ENTRIES(QP_CACHE_ENTRIES), .QP_CACHE_WAYS(QP_CACHE_WAYS),
    .RX_BUFFER_BYTES(RX_BUFFER_BYTES), .TX_BUFFER_BYTES(TX_BUFFER_BYTES), .QUEUE_DEPTH(QUEUE_DEPTH)
  ) u_nic (
`ifndef SYNTHESIS
    .trace_events_o(), .trace_frame_o(), .trace_lookup_o(), .trace_commit_o(), .trace_context_o(),
    .trace_rx_key_o(), .trace_tx_key_o(), .trace_tx_fetch_o(), .trace_tx_icrc_o(),
`endif
    .rx_tvalid_i(rx_valid), .rx_tdata_i(rx_data), .rx_tkeep_i(rx_keep), .rx_tlast_i(rx_last), .rx_tuser_i(rx_user),
    .tx_tvalid_o(tx_valid), .tx_tready_i(tx_room), .tx_tdata_o(tx_data), .tx_tkeep_o(tx_keep), .tx_tlast_o(tx_last), .*
  );
endmodule
