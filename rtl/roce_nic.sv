// A RoCEv2 NIC: RC, UC and UD, as requester and responder at once.
// No output depends combinationally on an input. The reset is synchronous.
module roce_nic
  import layout_pkg::*, nic_pkg::*, wire_pkg::*;
#(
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

  // AXI4-Stream from and to the MAC, with no preamble or FCS.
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

`ifndef SYNTHESIS
  // What happens at the coming clock edge: a bit for each trace_event_e, and the records that go with them.
  output logic [31:0]                      trace_events_o,
  output logic [$bits(parsed_frame_t)-1:0] trace_frame_o,
  output logic [$bits(lookup_trace_t)-1:0] trace_lookup_o,
  output logic [$bits(commit_trace_t)-1:0] trace_commit_o,
  output logic [8*ContextBytes-1:0]        trace_context_o,
  output logic [$bits(key_trace_t)-1:0]    trace_rx_key_o,
  output logic [$bits(key_trace_t)-1:0]    trace_tx_key_o,
  output logic [$bits(fetch_trace_t)-1:0]  trace_tx_fetch_o,
  output logic [31:0]                      trace_tx_icrc_o,
`endif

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
  function automatic bit power_of_two(int value, int least, int most);
    return value >= least && value <= most && (value & (value - 1)) == 0;
  endfunction

  if (!power_of_two(DATA_WIDTH, 64, 1024)) begin : g_bad_width
    $fatal(1, "DATA_WIDTH must be a power of two from 64 to 1024");
  end else if (!power_of_two(QP_CACHE_WAYS, 2, 8)) begin : g_bad_ways
    $fatal(1, "QP_CACHE_WAYS must be 2, 4 or 8");
  end else if (!power_of_two(QP_CACHE_ENTRIES, 2 * QP_CACHE_WAYS, 4096)) begin : g_bad_entries
    $fatal(1, "QP_CACHE_ENTRIES must be a power of two from twice QP_CACHE_WAYS to 4096");
  end else if (!power_of_two(RX_BUFFER_BYTES, 16384, 1048576)) begin : g_bad_rx_buffer
    $fatal(1, "RX_BUFFER_BYTES must be a power of two from 16384 to 1048576");
  end else if (!power_of_two(TX_BUFFER_BYTES, 16384, 131072)) begin : g_bad_tx_buffer
    $fatal(1, "TX_BUFFER_BYTES must be a power of two from 16384 to 131072");
  end else if (!power_of_two(QUEUE_DEPTH, 4, 256)) begin : g_bad_queue_depth
    $fatal(1, "QUEUE_DEPTH must be a power of two from 4 to 256");
  end

  localparam int Lanes = DATA_WIDTH / 8;
  localparam int FetchJobs = queue_depth(DATA_WIDTH, 64), RetireJobs = queue_depth(DATA_WIDTH, 64),
                 PlacementJobs = queue_depth(DATA_WIDTH, 128);
  localparam int FromRegisters = 0, FromScheduler = 1, FromTimers = 2, FromRetire = 3, FromCompletions = 4,
                 FromPlacement = 5, FromTransmit = 7, Sources = 8;

  settings_t settings;
  gids_t gids;
  gid_t sending_gid;
  logic [2:0] sending_gid_index;
  clock_t clock;
  room_t room;
  op_t ops[Sources];
  logic [Sources-1:0] op_valid, op_ready;
  logic [7:0] paused;
  srq_write_t srq_write;
  logic tick_ends, tables_changed, invalidated, forget;

  assign forget = tables_changed || invalidated;

  // ---- The host bus ----

  burst_t rd_bursts[ReadIdCount], wr_bursts[WriteIdCount], ar, aw;
  logic [ReadIdCount-1:0] rd_valid, rd_ready, rd_beat;
  logic [WriteIdCount-1:0] wr_valid, wr_ready, wr_done;
  logic [DATA_WIDTH-1:0] rd_data, wr_data[WriteIdCount];
  logic [Lanes-1:0] wr_strobes[WriteIdCount];
  logic [3:0] rd_fault_id, wr_fault_id;
  logic rd_last, rd_failed, wr_failed, rd_fault, wr_fault, halted, serial_reads_target, serial_writes_target;

  read_port #(.DataWidth(DATA_WIDTH)) u_read_port (
    .clk_i, .rst_ni, .valid_i(rd_valid), .ready_o(rd_ready), .bursts_i(rd_bursts), .beat_o(rd_beat), .data_o(rd_data),
    .last_o(rd_last), .arvalid_o(m_axi_arvalid_o), .arready_i(m_axi_arready_i), .arid_o(m_axi_arid_o), .ar_o(ar),
    .rvalid_i(m_axi_rvalid_i), .rid_i(m_axi_rid_i), .rdata_i(m_axi_rdata_i), .rlast_i(m_axi_rlast_i),
    .rresp_i(m_axi_rresp_i), .failed_o(rd_failed), .fault_o(rd_fault), .fault_id_o(rd_fault_id), .halted_i(halted),
    .takes_errors_i(ReadIdCount'(1) << READ_ID_PAYLOAD | ReadIdCount'(serial_reads_target) << READ_ID_SERIAL)
  );

  write_port #(.DataWidth(DATA_WIDTH)) u_write_port (
    .clk_i, .rst_ni, .valid_i(wr_valid), .ready_o(wr_ready), .bursts_i(wr_bursts), .data_i(wr_data),
    .strobes_i(wr_strobes), .done_o(wr_done), .awvalid_o(m_axi_awvalid_o), .awready_i(m_axi_awready_i),
    .awid_o(m_axi_awid_o), .aw_o(aw), .wvalid_o(m_axi_wvalid_o), .wready_i(m_axi_wready_i), .wdata_o(m_axi_wdata_o),
    .wstrb_o(m_axi_wstrb_o), .wlast_o(m_axi_wlast_o), .bvalid_i(m_axi_bvalid_i), .bid_i(m_axi_bid_i),
    .bresp_i(m_axi_bresp_i), .failed_o(wr_failed), .fault_o(wr_fault), .fault_id_o(wr_fault_id), .halted_i(halted),
    .takes_errors_i(WriteIdCount'(1) << WRITE_ID_PAYLOAD | WriteIdCount'(serial_writes_target) << WRITE_ID_SERIAL)
  );

  assign {m_axi_araddr_o, m_axi_arlen_o, m_axi_arsize_o, m_axi_arburst_o} = {ar, 2'b01};
  assign {m_axi_awaddr_o, m_axi_awlen_o, m_axi_awsize_o, m_axi_awburst_o} = {aw, 2'b01};
  assign {m_axi_rready_o, m_axi_bready_o} = '1;
  assign {s_axil_bresp_o, s_axil_rresp_o} = '0;

  // ---- From the MAC ----

  parsed_frame_t frame;
  packet_t stored_packet, packet;
  frame_id_t finished_id;
  logic [31:0] attachment;
  rx_byte_t buffer_byte;
  logic [DATA_WIDTH-1:0] parsed_data;
  logic [Lanes-1:0] parsed_keep;
  logic [7:0][15:0] pause_quanta;
  logic [7:0] pause_enable, pausing;
  logic parsed_valid, parsed_last, frame_done, accepted, stored, released, sent_storm, received_storm;
  logic stored_valid, packet_valid, packet_ready, more_copies, buffer_read, finished, attach, attached, seeks;

  header_parser #(.DataWidth(DATA_WIDTH)) u_parser (
    .clk_i, .rst_ni, .mac_i(settings.mac), .gids_i(gids), .in_valid_i(rx_tvalid_i), .in_data_i(rx_tdata_i),
    .in_keep_i(rx_tkeep_i), .in_last_i(rx_tlast_i), .in_error_i(rx_tuser_i), .out_valid_o(parsed_valid),
    .out_data_o(parsed_data), .out_last_o(parsed_last), .out_frame_o(frame), .out_pause_enable_o(pause_enable),
    .out_pause_quanta_o(pause_quanta), .out_keep_o(parsed_keep)
  );

  assign frame_done = parsed_valid && parsed_last && settings.enable;
  assign accepted   = frame_done && frame.verdict == FRAME_VERDICT_ACCEPTED;

  pause_timers u_pause_timers (
    .clk_i, .rst_ni, .settings_i(settings), .pause_i(frame_done && frame.verdict == FRAME_VERDICT_PAUSE),
    .enable_i(pause_enable), .quanta_i(pause_quanta), .paused_o(paused), .tick_ends_i(tick_ends),
    .storm_o(received_storm)
  );

  rx_buffer #(.DataWidth(DATA_WIDTH), .Bytes(RX_BUFFER_BYTES)) u_rx_buffer (
    .clk_i, .rst_ni, .valid_i(parsed_valid), .data_i(parsed_data), .last_i(parsed_last), .accept_i(accepted),
    .frame_i(frame), .stored_o(stored), .released_o(released), .settings_i(settings), .tick_ends_i(tick_ends),
    .pausing_o(pausing), .storm_o(sent_storm),
    .packet_valid_o(stored_valid), .packet_ready_i(packet_ready), .packet_stays_i(more_copies),
    .packet_o(stored_packet), .read_i(buffer_read), .read_byte_i(buffer_byte), .read_data_o(wr_data[WRITE_ID_PAYLOAD]),
    .wanted_i(wr_valid[WRITE_ID_PAYLOAD]), .finish_i(finished), .finish_id_i(finished_id)
  );

  multicast u_multicast (
    .clk_i, .rst_ni, .settings_i(settings), .attach_i(attach), .attachment_i(attachment), .attached_o(attached),
    .seeks_o(seeks), .in_valid_i(stored_valid), .in_packet_i(stored_packet), .out_valid_o(packet_valid),
    .out_ready_i(packet_ready), .out_packet_o(packet), .more_o(more_copies)
  );

  logic side_rx_overflow, side_rx_oversize, unused_side_room;

  frame_fifo #(.DataWidth(DATA_WIDTH)) u_side_rx (
    .clk_i, .rst_ni, .room_o(unused_side_room), .in_valid_i(parsed_valid), .in_data_i(parsed_data),
    .in_keep_i(parsed_keep), .in_last_i(parsed_last), .in_wanted_i(frame_done &&
                                                                   frame.verdict == FRAME_VERDICT_NOT_ROCE),
    .overflow_o(side_rx_overflow), .oversize_o(side_rx_oversize), .out_valid_o(side_rx_tvalid_o),
    .out_ready_i(side_rx_tready_i), .out_data_o(side_rx_tdata_o), .out_keep_o(side_rx_tkeep_o),
    .out_last_o(side_rx_tlast_o)
  );

  // ---- The QP cache and the commit stage ----

  op_t admitted_op, prepared_op, op;
  op_head_t settled_op;
  qp_config_t prepared_cfg;
  qp_t qp, updated_qp, settled_qp;
  waits_t waits;
  sent_request_t sent_request;
  work_t work;
  slot_t work_slot;
  lookup_trace_t lookup_trace;
  commit_trace_t commit_trace;
  outcome_e outcome;
  placement_job_t placement_job;
  fetch_job_t fetch_job;
  retire_job_t retire_job;
  segment_t segment;
  wakeup_t wakeup;
  sleeper_t sleeper;
  list_use_t [1:0] list_frees;
  jobs_t placement_jobs, fetch_jobs, retire_jobs;
  logic [20:0] tx_bytes[8];
  logic [7:0] tx_room, tx_open, segments_queued[8], segments_passed[8];
  logic [7:0] data_waiting, fetch_open;
  logic [2:0] work_prio, work_shift, turn_prio, cnp_prio_q;
  logic work_valid, work_ready, admitted_valid, admitted_ready, looked_up, committing, scheduler_hold, timers_hold;
  logic placement_room, places, fetches, retires, sends, wakes, sleeps, data_turn, contended, prepares, applies;

  always_ff @(posedge clk_i) cnp_prio_q <= settings.dscp_priority[settings.cnp_class[7:2]];

  assign room = '{
    at_once: contended ? '0 : fetch_open & ~data_waiting,
    tx: tx_room, cnp: tx_room[cnp_prio_q], fetch: int'(fetch_jobs) < FetchJobs - 2,
    retire: int'(retire_jobs) < RetireJobs - 2, placement: placement_room
  };

  // Enough is queued for the wire to cover two host reads: of a page that misses, and of the payload.
  op_arbiter #(.Others(Sources), .QueueBytes(Lanes < 64 ? 16384 : 384 * Lanes),
               .PlacementJobs(PlacementJobs)) u_op_arbiter (
    .clk_i, .rst_ni, .table_log_i(settings.qp_table_log), .packet_valid_i(packet_valid), .packet_ready_o(packet_ready),
    .packet_i(packet), .placement_jobs_i(placement_jobs), .placement_room_o(placement_room),
    .work_valid_i(work_valid), .work_ready_o(work_ready), .work_slot_i(work_slot), .work_i(work),
    .work_paused_i(paused[work_prio]), .work_prio_i(work_prio), .tx_open_i(tx_open), .tx_bytes_i(tx_bytes),
    .contended_i(contended), .other_valid_i(op_valid), .other_ready_o(op_ready), .other_ops_i(ops),
    .valid_o(admitted_valid), .ready_i(admitted_ready), .op_o(admitted_op), .committed_i(applies),
    .committed_op_i(op)
  );

  qp_cache #(.DataWidth(DATA_WIDTH), .Entries(QP_CACHE_ENTRIES), .Ways(QP_CACHE_WAYS)) u_qp_cache (
    .clk_i, .rst_ni, .table_i(settings.qp_table), .in_valid_i(admitted_valid), .in_ready_o(admitted_ready),
    .in_op_i(admitted_op), .lookup_o(looked_up), .lookup_trace_o(lookup_trace), .hold_i(scheduler_hold || timers_hold),
    .prepares_o(prepares), .prepared_op_o(prepared_op), .prepared_cfg_o(prepared_cfg),
    .applies_o(applies), .applied_op_o(op), .applied_qp_o(qp), .applied_qp_i(updated_qp),
    .settles_o(committing), .settled_op_o(settled_op), .settled_qp_o(settled_qp), .settled_waits_i(waits),
    .read_valid_o(rd_valid[READ_ID_CONTEXT]), .read_ready_i(rd_ready[READ_ID_CONTEXT]),
    .read_beat_i(rd_beat[READ_ID_CONTEXT]), .read_data_i(rd_data),
    .read_burst_o(rd_bursts[READ_ID_CONTEXT]),
    .write_valid_o(wr_valid[WRITE_ID_CONTEXT]), .write_ready_i(wr_ready[WRITE_ID_CONTEXT]),
    .write_burst_o(wr_bursts[WRITE_ID_CONTEXT]), .write_data_o(wr_data[WRITE_ID_CONTEXT]),
    .write_strobes_o(wr_strobes[WRITE_ID_CONTEXT]), .write_done_i(wr_done[WRITE_ID_CONTEXT])
  );

  commit u_commit (
    .clk_i, .rst_ni, .settings_i(settings), .clock_i(clock), .paused_i(paused), .room_i(room), .cnp_prio_i(cnp_prio_q),
    .segments_queued_i(segments_queued), .segments_passed_i(segments_passed), .srq_write_i(srq_write),
    .prepares_i(prepares), .prepared_op_i(prepared_op), .prepared_cfg_i(prepared_cfg),
    .applies_i(applies), .op_i(op), .qp_i(qp), .qp_o(updated_qp),
    .settles_i(committing), .settled_op_i(settled_op), .settled_qp_i(settled_qp), .settled_waits_o(waits),
    .sent_request_o(sent_request), .trace_o(commit_trace), .outcome_o(outcome),
    .place_o(places), .placement_job_o(placement_job), .fetch_o(fetches), .fetch_job_o(fetch_job),
    .retire_o(retires), .retire_job_o(retire_job), .send_o(sends), .segment_o(segment),
    .list_free_o(list_frees[0]), .wake_o(wakes), .wakeup_o(wakeup), .sleep_o(sleeps), .sleeper_o(sleeper)
  );

  scheduler #(.DataWidth(DATA_WIDTH), .QueueDepth(QUEUE_DEPTH)) u_scheduler (
    .clk_i, .rst_ni, .settings_i(settings), .wake_i(wakes), .wakeup_i(wakeup), .hold_o(scheduler_hold),
    .paused_i(paused), .room_i(room), .fetch_open_i(fetch_open),
    .data_waiting_o(data_waiting), .data_turn_o(data_turn), .data_prio_o(turn_prio),
    .op_valid_o(op_valid[FromScheduler]), .op_ready_i(op_ready[FromScheduler]), .op_o(ops[FromScheduler]),
    .read_valid_o(rd_valid[READ_ID_READY_SPILL]), .read_ready_i(rd_ready[READ_ID_READY_SPILL]),
    .read_beat_i(rd_beat[READ_ID_READY_SPILL]), .read_data_i(rd_data),
    .read_burst_o(rd_bursts[READ_ID_READY_SPILL]),
    .write_valid_o(wr_valid[WRITE_ID_READY_SPILL]), .write_ready_i(wr_ready[WRITE_ID_READY_SPILL]),
    .write_burst_o(wr_bursts[WRITE_ID_READY_SPILL]), .write_data_o(wr_data[WRITE_ID_READY_SPILL]),
    .write_strobes_o(wr_strobes[WRITE_ID_READY_SPILL]), .write_done_i(wr_done[WRITE_ID_READY_SPILL])
  );

  fetch_budget #(.Jobs(FetchJobs)) u_fetch_budget (
    .clk_i, .rst_ni, .waiting_i(data_waiting), .paused_i(paused), .jobs_i(fetch_jobs), .tx_bytes_i(tx_bytes),
    .segments_queued_i(segments_queued), .segments_passed_i(segments_passed),
    .turn_given_i(data_turn), .given_prio_i(turn_prio), .committed_prio_i(op.detail[2:0]),
    .turn_committed_i(applies && op.kind == OP_KIND_TURN && turn_of(op.detail[4:0]) == TURN_DATA),
    .fetch_i(fetches), .job_i(fetch_job), .fetched_i(work_ready), .fetched_prio_i(work_prio),
    .fetched_shift_i(work_shift), .contended_o(contended), .open_o(fetch_open)
  );

  timers #(.DataWidth(DATA_WIDTH), .QueueDepth(QUEUE_DEPTH)) u_timers (
    .clk_i, .rst_ni, .settings_i(settings), .clock_o(clock), .sleep_i(sleeps), .sleeper_i(sleeper),
    .tick_ends_o(tick_ends), .hold_o(timers_hold),
    .op_valid_o(op_valid[FromTimers]), .op_ready_i(op_ready[FromTimers]), .op_o(ops[FromTimers]),
    .read_valid_o(rd_valid[READ_ID_TIMER_SPILL]), .read_ready_i(rd_ready[READ_ID_TIMER_SPILL]),
    .read_beat_i(rd_beat[READ_ID_TIMER_SPILL]), .read_data_i(rd_data),
    .read_burst_o(rd_bursts[READ_ID_TIMER_SPILL]),
    .write_valid_o(wr_valid[WRITE_ID_TIMER_SPILL]), .write_ready_i(wr_ready[WRITE_ID_TIMER_SPILL]),
    .write_burst_o(wr_bursts[WRITE_ID_TIMER_SPILL]), .write_data_o(wr_data[WRITE_ID_TIMER_SPILL]),
    .write_strobes_o(wr_strobes[WRITE_ID_TIMER_SPILL]), .write_done_i(wr_done[WRITE_ID_TIMER_SPILL])
  );

  // ---- The DMA engine ----

  key_trace_t placement_verdict;
  completion_t completions[2], served_completion;
  extent_t extent;
  list_t list;
  logic [3:0] list_number;
  cq_command_t cq_command;
  logic [9:0] cqs[2], install_cq, interrupt_cq;
  logic [2:0] completion_valid, completion_ready, completion_served;
  logic judged, install, has_interrupt, interrupt_taken, list_read, era, tables_changing, placement_finished;

  assign interrupt_o = has_interrupt || halted;

  work_t applied_work;
  packet_t applied_packet;
  assign applied_work   = work_t'(op.body);
  assign applied_packet = packet_t'(op.body);

  access_barrier u_access_barrier (
    .clk_i, .rst_ni, .start_i(tables_changed), .busy_o(tables_changing), .era_o(era),
    .fetched_i(fetches ? fetch_job.count : '0), .committed_i(applies && op.kind == OP_KIND_WORK),
    .committed_era_i(applied_work.era), .placed_i(places), .finished_i(placement_finished),
    .segments_queued_i(segments_queued), .segments_passed_i(segments_passed)
  );

  work_fetch #(.DataWidth(DATA_WIDTH), .Jobs(FetchJobs)) u_work_fetch (
    .clk_i, .rst_ni, .settings_i(settings), .forget_i(forget), .push_i(fetches), .job_i(fetch_job), .jobs_o(fetch_jobs),
    .valid_o(work_valid), .ready_i(work_ready), .slot_o(work_slot), .prio_o(work_prio), .work_o(work),
    .era_i(era), .paused_i(paused), .list_frees_i(list_frees), .list_read_i(list_read), .list_i(list),
    .list_number_i(list_number), .extent_o(extent), .shift_o(work_shift),
    .read_valid_o({rd_valid[READ_ID_TX_REGION], rd_valid[READ_ID_WORK]}),
    .read_ready_i({rd_ready[READ_ID_TX_REGION], rd_ready[READ_ID_WORK]}),
    .read_beat_i({rd_beat[READ_ID_TX_REGION], rd_beat[READ_ID_WORK]}), .read_data_i(rd_data),
    .ring_burst_o(rd_bursts[READ_ID_WORK]), .region_burst_o(rd_bursts[READ_ID_TX_REGION])
  );

  placement #(.DataWidth(DATA_WIDTH), .Jobs(PlacementJobs)) u_placement (
    .clk_i, .rst_ni, .settings_i(settings), .forget_i(forget), .push_i(places), .job_i(placement_job),
    .jobs_o(placement_jobs), .judged_o(judged), .verdict_o(placement_verdict), .buffer_read_o(buffer_read),
    .buffer_byte_o(buffer_byte), .release_o(finished), .release_id_o(finished_id), .finished_o(placement_finished),
    .completion_valid_o(completion_valid[0]), .completion_ready_i(completion_ready[0]), .cq_o(cqs[0]),
    .completion_o(completions[0]),
    .op_valid_o(op_valid[FromPlacement+:2]), .op_ready_i(op_ready[FromPlacement+:2]),
    .ops_o({ops[FromPlacement+1], ops[FromPlacement]}),
    .read_valid_o({rd_valid[READ_ID_SERIAL], rd_valid[READ_ID_RX_PAGE], rd_valid[READ_ID_RX_REGION],
                   rd_valid[READ_ID_PLACEMENT]}),
    .read_ready_i({rd_ready[READ_ID_SERIAL], rd_ready[READ_ID_RX_PAGE], rd_ready[READ_ID_RX_REGION],
                   rd_ready[READ_ID_PLACEMENT]}),
    .read_beat_i({rd_beat[READ_ID_SERIAL], rd_beat[READ_ID_RX_PAGE], rd_beat[READ_ID_RX_REGION],
                  rd_beat[READ_ID_PLACEMENT]}),
    .read_data_i(rd_data),
    .ring_burst_o(rd_bursts[READ_ID_PLACEMENT]), .region_burst_o(rd_bursts[READ_ID_RX_REGION]),
    .page_burst_o(rd_bursts[READ_ID_RX_PAGE]), .serial_read_burst_o(rd_bursts[READ_ID_SERIAL]),
    .write_valid_o({wr_valid[WRITE_ID_SERIAL], wr_valid[WRITE_ID_SAVED_READ], wr_valid[WRITE_ID_PAYLOAD]}),
    .write_ready_i({wr_ready[WRITE_ID_SERIAL], wr_ready[WRITE_ID_SAVED_READ], wr_ready[WRITE_ID_PAYLOAD]}),
    .write_done_i({wr_done[WRITE_ID_SERIAL], wr_done[WRITE_ID_SAVED_READ], wr_done[WRITE_ID_PAYLOAD]}),
    .payload_burst_o(wr_bursts[WRITE_ID_PAYLOAD]), .payload_strobes_o(wr_strobes[WRITE_ID_PAYLOAD]),
    .saved_burst_o(wr_bursts[WRITE_ID_SAVED_READ]), .saved_data_o(wr_data[WRITE_ID_SAVED_READ]),
    .saved_strobes_o(wr_strobes[WRITE_ID_SAVED_READ]), .serial_burst_o(wr_bursts[WRITE_ID_SERIAL]),
    .serial_data_o(wr_data[WRITE_ID_SERIAL]), .serial_strobes_o(wr_strobes[WRITE_ID_SERIAL]),
    .invalidated_o(invalidated), .read_failed_i(rd_failed), .write_failed_i(wr_failed),
    .serial_reads_target_o(serial_reads_target), .serial_writes_target_o(serial_writes_target)
  );

  retire #(.DataWidth(DATA_WIDTH), .Jobs(RetireJobs)) u_retire (
    .clk_i, .rst_ni, .push_i(retires), .job_i(retire_job), .jobs_o(retire_jobs), .sent_i(sent_request),
    .completion_valid_o(completion_valid[1]), .completion_ready_i(completion_ready[1]), .cq_o(cqs[1]),
    .completion_o(completions[1]),
    .op_valid_o(op_valid[FromRetire]), .op_ready_i(op_ready[FromRetire]), .op_o(ops[FromRetire]),
    .read_valid_o(rd_valid[READ_ID_RETIRE]), .read_ready_i(rd_ready[READ_ID_RETIRE]),
    .read_beat_i(rd_beat[READ_ID_RETIRE]), .read_data_i(rd_data),
    .read_burst_o(rd_bursts[READ_ID_RETIRE])
  );

  completion_writer #(.DataWidth(DATA_WIDTH)) u_completion_writer (
    .clk_i, .rst_ni, .settings_i(settings), .install_i(install), .install_cq_i(install_cq),
    .valid_i(completion_valid), .ready_o(completion_ready), .cqs_i(cqs), .completions_i(completions),
    .command_i(cq_command), .served_o(completion_served), .served_completion_o(served_completion),
    .interrupt_o(has_interrupt), .interrupt_cq_o(interrupt_cq), .interrupt_taken_i(interrupt_taken),
    .op_valid_o(op_valid[FromCompletions]), .op_ready_i(op_ready[FromCompletions]), .op_o(ops[FromCompletions]),
    .write_valid_o(wr_valid[WRITE_ID_COMPLETION]), .write_ready_i(wr_ready[WRITE_ID_COMPLETION]),
    .write_burst_o(wr_bursts[WRITE_ID_COMPLETION]), .write_data_o(wr_data[WRITE_ID_COMPLETION]),
    .write_strobes_o(wr_strobes[WRITE_ID_COMPLETION]), .write_done_i(wr_done[WRITE_ID_COMPLETION])
  );

  // ---- To the MAC ----

  fetch_trace_t fetch_trace;
  headers_t sent_headers;
  logic [DATA_WIDTH-1:0] framed_data;
  logic [Lanes-1:0] framed_keep;
  logic [31:0] icrc;
  logic framed_valid, framed_ready, framed_last, icrc_valid, pause_sent;
  logic tx_chosen, tx_fetch, tx_passed, tx_held, tx_sent;

  transmit #(.DataWidth(DATA_WIDTH), .BufferBytes(TX_BUFFER_BYTES)) u_transmit (
    .clk_i, .rst_ni, .settings_i(settings), .gids_i(gids), .gid_index_o(sending_gid_index), .gid_i(sending_gid),
    .forget_i(forget), .push_i(sends), .segment_i(segment),
    .paused_i(paused), .room_o(tx_room), .open_o(tx_open), .bytes_o(tx_bytes), .segments_queued_o(segments_queued),
    .segments_passed_o(segments_passed), .valid_o(framed_valid), .ready_i(framed_ready),
    .data_o(framed_data), .keep_o(framed_keep), .last_o(framed_last), .fetch_o(tx_fetch), .fetch_trace_o(fetch_trace),
    .passed_o(tx_passed), .held_o(tx_held), .icrc_valid_o(icrc_valid), .icrc_o(icrc), .chosen_o(tx_chosen),
    .sent_o(tx_sent), .sent_headers_o(sent_headers), .list_read_o(list_read), .list_o(list),
    .list_number_o(list_number), .extent_i(extent), .list_free_o(list_frees[1]),
    .op_valid_o(op_valid[FromTransmit]), .op_ready_i(op_ready[FromTransmit]), .op_o(ops[FromTransmit]),
    .op_committed_i(committing && settled_op.kind == OP_KIND_UNREADABLE), .read_failed_i(rd_failed),
    .read_valid_o({rd_valid[READ_ID_PAYLOAD], rd_valid[READ_ID_TX_PAGE]}),
    .read_ready_i({rd_ready[READ_ID_PAYLOAD], rd_ready[READ_ID_TX_PAGE]}),
    .read_beat_i({rd_beat[READ_ID_PAYLOAD], rd_beat[READ_ID_TX_PAGE]}), .read_data_i(rd_data), .read_last_i(rd_last),
    .page_burst_o(rd_bursts[READ_ID_TX_PAGE]), .payload_burst_o(rd_bursts[READ_ID_PAYLOAD])
  );

  logic [DATA_WIDTH-1:0] merged_data;
  logic [Lanes-1:0] merged_keep;
  logic merged_valid, merged_ready, merged_last, merged_is_side, tx_is_side, tx_ends_side, side_tx_oversize;

  side_sender #(.DataWidth(DATA_WIDTH)) u_side_sender (
    .clk_i, .rst_ni, .side_valid_i(side_tx_tvalid_i), .side_ready_o(side_tx_tready_o), .side_data_i(side_tx_tdata_i),
    .side_keep_i(side_tx_tkeep_i), .side_last_i(side_tx_tlast_i), .oversize_o(side_tx_oversize),
    .roce_valid_i(framed_valid), .roce_ready_o(framed_ready), .roce_data_i(framed_data), .roce_keep_i(framed_keep),
    .roce_last_i(framed_last), .out_valid_o(merged_valid), .out_ready_i(merged_ready), .out_data_o(merged_data),
    .out_keep_o(merged_keep), .out_last_o(merged_last), .out_is_side_o(merged_is_side),
    .paused_i(settings.global_pause && paused == '1)
  );

  assign tx_ends_side = tx_tvalid_o && tx_tlast_o && tx_is_side;

  pause_sender #(.DataWidth(DATA_WIDTH)) u_pause_sender (
    .clk_i, .rst_ni, .settings_i(settings), .pausing_i(pausing), .sent_o(pause_sent),
    .in_valid_i(merged_valid), .in_ready_o(merged_ready), .in_data_i(merged_data), .in_keep_i(merged_keep),
    .in_last_i(merged_last), .out_valid_o(tx_tvalid_o), .out_ready_i(tx_tready_i), .out_data_o(tx_tdata_o),
    .out_keep_o(tx_tkeep_o), .out_last_o(tx_tlast_o), .in_is_side_i(merged_is_side), .out_is_side_o(tx_is_side)
  );

  // ---- Registers ----

  logic [PortEventCount-1:0] port_events;
  assign port_events[PORT_EVENT_RX_OVERFLOW] = accepted && !stored;
  assign port_events[PORT_EVENT_TX_PACKET]   = tx_sent;
  assign port_events[PORT_EVENT_TX_PAUSE]    = pause_sent;

  assign port_events[PORT_EVENT_SIDE_RX_OVERFLOW] = side_rx_overflow;
  assign port_events[PORT_EVENT_SIDE_RX_OVERSIZE] = side_rx_oversize;
  assign port_events[PORT_EVENT_SIDE_TX_FRAME]    = tx_ends_side && tx_tready_i;
  assign port_events[PORT_EVENT_SIDE_TX_OVERSIZE] = side_tx_oversize;
  assign port_events[PORT_EVENT_TX_PAUSE_STORM]   = sent_storm;
  assign port_events[PORT_EVENT_RX_PAUSE_STORM]   = received_storm;

  logic [31:0] rdma_count;
  logic [7:0] settled_opcode_q;
  logic [4:0] counter;

  always_ff @(posedge clk_i) settled_opcode_q <= applied_packet.frame.opcode;

  rdma_counters u_rdma_counters (
    .clk_i, .rst_ni, .received_i(accepted), .frame_i(frame),
    .requested_i(outcome == OUTCOME_REQUEST_ACCEPTED), .request_opcode_i(settled_opcode_q),
    .sent_i(tx_sent), .headers_i(sent_headers), .completed_i(completion_served[1:0] != '0),
    .completion_i(served_completion), .read_i(counter), .value_o(rdma_count)
  );

  registers #(.RxBufferBytes(RX_BUFFER_BYTES)) u_registers (
    .clk_i, .rst_ni, .awvalid_i(s_axil_awvalid_i), .awready_o(s_axil_awready_o), .awaddr_i(s_axil_awaddr_i),
    .wvalid_i(s_axil_wvalid_i), .wready_o(s_axil_wready_o), .wdata_i(s_axil_wdata_i), .bvalid_o(s_axil_bvalid_o),
    .bready_i(s_axil_bready_i), .arvalid_i(s_axil_arvalid_i), .arready_o(s_axil_arready_o), .araddr_i(s_axil_araddr_i),
    .rvalid_o(s_axil_rvalid_o), .rready_i(s_axil_rready_i), .rdata_o(s_axil_rdata_o),
    .settings_o(settings), .gids_o(gids), .gid_index_i(sending_gid_index), .gid_o(sending_gid),
    .forget_o(tables_changed), .srq_write_o(srq_write),
    .install_o(install), .install_cq_o(install_cq), .tables_changing_i(tables_changing),
    .attach_o(attach), .attachment_o(attachment), .attached_i(attached), .bus_fault_i(rd_fault || wr_fault),
    .bus_fault_cause_i(rd_fault ? {1'b0, rd_fault_id} : {1'b1, wr_fault_id}), .halted_o(halted),
    .counter_o(counter), .rdma_count_i(rdma_count),
    .op_valid_o(op_valid[FromRegisters]), .op_ready_i(op_ready[FromRegisters]), .op_o(ops[FromRegisters]),
    .cq_command_valid_o(completion_valid[2]), .cq_command_ready_i(completion_ready[2]), .cq_command_o(cq_command),
    .interrupt_i(has_interrupt), .interrupt_cq_i(interrupt_cq), .interrupt_taken_o(interrupt_taken),
    .committed_i(committing), .committed_kind_i(settled_op.kind),
    .frame_i(frame_done), .verdict_i(frame.verdict), .outcome_i(outcome), .port_events_i(port_events)
  );

`ifndef SYNTHESIS
  always_comb begin
    trace_events_o                        = '0;
    trace_events_o[TRACE_EVENT_CQ_PLACED+:3] = completion_served;
    trace_events_o[TRACE_EVENT_FRAME]     = frame_done;
    trace_events_o[TRACE_EVENT_STORED]    = stored;
    trace_events_o[TRACE_EVENT_RELEASED]  = released;
    trace_events_o[TRACE_EVENT_LOOKUP]    = looked_up;
    trace_events_o[TRACE_EVENT_COMMIT]    = committing;
    trace_events_o[TRACE_EVENT_RX_KEY]    = judged;
    trace_events_o[TRACE_EVENT_TX_KEY]    = work_ready;
    trace_events_o[TRACE_EVENT_TX_FETCH]  = tx_fetch;
    trace_events_o[TRACE_EVENT_TX_PASSED] = tx_passed;
    trace_events_o[TRACE_EVENT_TX_HELD]   = tx_held;
    trace_events_o[TRACE_EVENT_TX_ICRC]   = icrc_valid;
    trace_events_o[TRACE_EVENT_SIDE_FULL] = side_rx_overflow;
    trace_events_o[TRACE_EVENT_TX_SIDE]   = tx_ends_side;
    trace_events_o[TRACE_EVENT_ATTACHED]  = attached;
    trace_events_o[TRACE_EVENT_SOUGHT]    = seeks;
    trace_events_o[TRACE_EVENT_TX_CHOSEN] = tx_chosen;
  end

  qp_t traced_qp;

  always_comb begin
    traced_qp = settled_qp;
    {traced_qp.shared.queued, traced_qp.shared.armed} = waits;
  end

  assign trace_context_o  = pack_context(traced_qp);
  assign trace_frame_o    = frame;
  assign trace_lookup_o   = lookup_trace;
  assign trace_commit_o   = commit_trace;
  assign trace_rx_key_o   = placement_verdict;
  assign trace_tx_key_o   = key_trace_t'{
    allowed: work.buffer == STATUS_SUCCESS, deferred: work.deferred,
    position: work.buffer == STATUS_SUCCESS && work.source.kind == SOURCE_PAGES ? position_t'(work.source.at) : '0
  };
  assign trace_tx_fetch_o = fetch_trace;
  assign trace_tx_icrc_o  = icrc;
`endif
endmodule
