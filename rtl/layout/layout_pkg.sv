// Generated from rtl/layout/*.rdl by scripts/generate_layout.py. Do not edit.
// verilator lint_off UNUSEDPARAM
package layout_pkg;

  typedef enum logic [3:0] {
    FRAME_VERDICT_ACCEPTED = 0,
    FRAME_VERDICT_PAUSE = 1,
    FRAME_VERDICT_MAC_ERROR = 2,
    FRAME_VERDICT_NOT_ROCE = 3,
    FRAME_VERDICT_TRUNCATED = 4,
    FRAME_VERDICT_BAD_ICRC = 5,
    FRAME_VERDICT_BAD_IP_HEADER = 6,
    FRAME_VERDICT_BAD_LENGTH = 7,
    FRAME_VERDICT_BAD_VERSION = 8,
    FRAME_VERDICT_FOREIGN_ADDRESS = 9
  } frame_verdict_e;
  localparam int FrameVerdictCount = 10;

  typedef enum logic [1:0] {
    ENCAPSULATION_IPV4 = 0,
    ENCAPSULATION_IPV6 = 1,
    ENCAPSULATION_ROCE_V1 = 2
  } encapsulation_e;
  localparam int EncapsulationCount = 3;

  typedef enum logic [3:0] {
    WORK_OPCODE_WRITE = 0,
    WORK_OPCODE_WRITE_IMMEDIATE = 1,
    WORK_OPCODE_SEND = 2,
    WORK_OPCODE_SEND_IMMEDIATE = 3,
    WORK_OPCODE_READ = 4,
    WORK_OPCODE_COMPARE_SWAP = 5,
    WORK_OPCODE_FETCH_ADD = 6,
    WORK_OPCODE_SEND_INVALIDATE = 7,
    WORK_OPCODE_LOCAL_INVALIDATE = 8,
    WORK_OPCODE_FAST_REGISTER = 9
  } work_opcode_e;
  localparam int WorkOpcodeCount = 10;

  typedef enum logic [3:0] {
    STATUS_SUCCESS = 0,
    STATUS_LOC_LEN_ERR = 1,
    STATUS_LOC_QP_OP_ERR = 2,
    STATUS_LOC_PROT_ERR = 4,
    STATUS_WR_FLUSH_ERR = 5,
    STATUS_BAD_RESP_ERR = 7,
    STATUS_LOC_ACCESS_ERR = 8,
    STATUS_REM_INV_REQ_ERR = 9,
    STATUS_REM_ACCESS_ERR = 10,
    STATUS_REM_OP_ERR = 11,
    STATUS_RETRY_EXC_ERR = 12,
    STATUS_RNR_RETRY_EXC_ERR = 13
  } status_e;
  localparam int StatusCount = 14;

  typedef enum logic [1:0] {
    REPLY_KIND_READ = 0,
    REPLY_KIND_ATOMIC = 1,
    REPLY_KIND_VOID = 2
  } reply_kind_e;
  localparam int ReplyKindCount = 3;

  typedef enum logic [1:0] {
    COMPLETION_KIND_SEND_QUEUE = 0,
    COMPLETION_KIND_RECEIVE = 1,
    COMPLETION_KIND_RECEIVE_WRITE = 2,
    COMPLETION_KIND_EVENT = 3
  } completion_kind_e;
  localparam int CompletionKindCount = 4;

  typedef enum logic [3:0] {
    EVENT_COMM_EST = 0,
    EVENT_SQ_DRAINED = 1,
    EVENT_QP_REQ_ERR = 2,
    EVENT_QP_ACCESS_ERR = 3,
    EVENT_QP_FATAL = 4,
    EVENT_SEND_CQ_ERR = 5,
    EVENT_RECEIVE_CQ_ERR = 6,
    EVENT_LAST_WQE_REACHED = 7,
    EVENT_RESET_DONE = 8
  } event_e;
  localparam int EventCount = 9;

  typedef enum logic [2:0] {
    QP_STATE_RESET = 0,
    QP_STATE_INIT = 1,
    QP_STATE_RTR = 2,
    QP_STATE_RTS = 3,
    QP_STATE_SQD = 4,
    QP_STATE_ERROR = 5,
    QP_STATE_SQE = 6
  } qp_state_e;
  localparam int QpStateCount = 7;

  typedef enum logic [1:0] {
    SERVICE_RC = 0,
    SERVICE_UC = 1,
    SERVICE_UD = 3
  } service_e;
  localparam int ServiceCount = 4;

  typedef enum logic [1:0] {
    TIMER_MODE_OFF = 0,
    TIMER_MODE_ACK = 1,
    TIMER_MODE_RNR = 2
  } timer_mode_e;
  localparam int TimerModeCount = 3;

  typedef enum logic [1:0] {
    MESSAGE_KIND_NONE = 0,
    MESSAGE_KIND_SEND = 1,
    MESSAGE_KIND_WRITE = 2
  } message_kind_e;
  localparam int MessageKindCount = 3;

  typedef enum logic [1:0] {
    DRAIN_STATE_NOT_STARTED = 0,
    DRAIN_STATE_WAITING = 1,
    DRAIN_STATE_DONE = 2
  } drain_state_e;
  localparam int DrainStateCount = 3;

  typedef enum logic [4:0] {
    OUTCOME_NONE = 0,
    OUTCOME_REQUEST_ACCEPTED = 1,
    OUTCOME_RESPONSE_ACCEPTED = 2,
    OUTCOME_UNKNOWN_QP = 3,
    OUTCOME_QP_NOT_READY = 4,
    OUTCOME_WRONG_SERVICE = 5,
    OUTCOME_WRONG_SOURCE = 6,
    OUTCOME_BAD_PKEY = 7,
    OUTCOME_BAD_QKEY = 8,
    OUTCOME_DUPLICATE_REQUEST = 9,
    OUTCOME_OUT_OF_SEQUENCE = 10,
    OUTCOME_OUT_OF_BUFFER = 11,
    OUTCOME_INVALID_REQUEST = 12,
    OUTCOME_STALE_RESPONSE = 13,
    OUTCOME_PACKET_SEQ_ERR = 14,
    OUTCOME_IMPLIED_NAK_SEQ_ERR = 15,
    OUTCOME_RNR_NAK_RECEIVED = 16,
    OUTCOME_FATAL_RESPONSE = 17,
    OUTCOME_LOCAL_ACK_TIMEOUT_ERR = 18,
    OUTCOME_CNP_HANDLED = 19
  } outcome_e;
  localparam int OutcomeCount = 20;

  typedef enum logic [3:0] {
    PORT_EVENT_RX_OVERFLOW = 0,
    PORT_EVENT_TX_PACKET = 1,
    PORT_EVENT_TX_PAUSE = 2,
    PORT_EVENT_SIDE_RX_OVERFLOW = 3,
    PORT_EVENT_SIDE_RX_OVERSIZE = 4,
    PORT_EVENT_SIDE_TX_FRAME = 5,
    PORT_EVENT_SIDE_TX_OVERSIZE = 6,
    PORT_EVENT_TX_PAUSE_STORM = 7,
    PORT_EVENT_RX_PAUSE_STORM = 8
  } port_event_e;
  localparam int PortEventCount = 9;

  typedef enum logic [4:0] {
    RDMA_COUNTER_PORT_XMIT_DATA = 0,
    RDMA_COUNTER_PORT_RCV_DATA = 1,
    RDMA_COUNTER_MULTICAST_RCV_PACKETS = 2,
    RDMA_COUNTER_NP_ECN_MARKED_ROCE_PACKETS = 3,
    RDMA_COUNTER_NP_CNP_SENT = 4,
    RDMA_COUNTER_RX_WRITE_REQUESTS = 5,
    RDMA_COUNTER_RX_READ_REQUESTS = 6,
    RDMA_COUNTER_RX_ATOMIC_REQUESTS = 7,
    RDMA_COUNTER_RESP_REMOTE_ACCESS_ERRORS = 8,
    RDMA_COUNTER_RESP_CQE_ERROR = 9,
    RDMA_COUNTER_RESP_CQE_FLUSH_ERROR = 10,
    RDMA_COUNTER_RESP_LOCAL_LENGTH_ERROR = 11,
    RDMA_COUNTER_REQ_CQE_ERROR = 12,
    RDMA_COUNTER_REQ_CQE_FLUSH_ERROR = 13,
    RDMA_COUNTER_REQ_REMOTE_INVALID_REQUEST = 14,
    RDMA_COUNTER_REQ_REMOTE_ACCESS_ERRORS = 15,
    RDMA_COUNTER_REQ_TRANSPORT_RETRIES_EXCEEDED = 16,
    RDMA_COUNTER_REQ_RNR_RETRIES_EXCEEDED = 17
  } rdma_counter_e;
  localparam int RdmaCounterCount = 18;

  typedef enum logic [4:0] {
    TRACE_EVENT_FRAME = 0,
    TRACE_EVENT_STORED = 1,
    TRACE_EVENT_RELEASED = 2,
    TRACE_EVENT_LOOKUP = 3,
    TRACE_EVENT_COMMIT = 4,
    TRACE_EVENT_RX_KEY = 5,
    TRACE_EVENT_TX_KEY = 6,
    TRACE_EVENT_TX_FETCH = 7,
    TRACE_EVENT_TX_PASSED = 8,
    TRACE_EVENT_TX_HELD = 9,
    TRACE_EVENT_TX_ICRC = 10,
    TRACE_EVENT_SIDE_FULL = 11,
    TRACE_EVENT_TX_SIDE = 12,
    TRACE_EVENT_CQ_PLACED = 13,
    TRACE_EVENT_CQ_RETIRED = 14,
    TRACE_EVENT_CQ_COMMAND = 15,
    TRACE_EVENT_ATTACHED = 16,
    TRACE_EVENT_SOUGHT = 17,
    TRACE_EVENT_TX_CHOSEN = 18
  } trace_event_e;
  localparam int TraceEventCount = 19;

  typedef enum logic [3:0] {
    OP_KIND_PACKET = 0,
    OP_KIND_SQ_DOORBELL = 1,
    OP_KIND_RQ_DOORBELL = 2,
    OP_KIND_RELOAD = 3,
    OP_KIND_TURN = 4,
    OP_KIND_TIMER = 5,
    OP_KIND_WORK = 6,
    OP_KIND_NOTICE = 7,
    OP_KIND_RETIRED = 8,
    OP_KIND_FILL = 9,
    OP_KIND_EVICT = 10,
    OP_KIND_MODIFY = 11,
    OP_KIND_OVERFLOW = 12,
    OP_KIND_UNREADABLE = 13
  } op_kind_e;
  localparam int OpKindCount = 14;

  typedef enum logic [1:0] {
    TURN_DATA = 0,
    TURN_ACK = 1,
    TURN_CNP = 2,
    TURN_CHORES = 3
  } turn_e;
  localparam int TurnCount = 4;

  typedef enum logic [3:0] {
    READ_ID_CONTEXT = 0,
    READ_ID_WORK = 1,
    READ_ID_PLACEMENT = 2,
    READ_ID_RETIRE = 3,
    READ_ID_TX_REGION = 4,
    READ_ID_RX_REGION = 5,
    READ_ID_TX_PAGE = 6,
    READ_ID_RX_PAGE = 7,
    READ_ID_READY_SPILL = 8,
    READ_ID_TIMER_SPILL = 9,
    READ_ID_PAYLOAD = 10,
    READ_ID_SERIAL = 11
  } read_id_e;
  localparam int ReadIdCount = 12;

  typedef enum logic [2:0] {
    WRITE_ID_CONTEXT = 0,
    WRITE_ID_COMPLETION = 1,
    WRITE_ID_SAVED_READ = 2,
    WRITE_ID_READY_SPILL = 3,
    WRITE_ID_TIMER_SPILL = 4,
    WRITE_ID_PAYLOAD = 5,
    WRITE_ID_SERIAL = 6
  } write_id_e;
  localparam int WriteIdCount = 7;

  typedef struct packed {
    logic [2:0] pcp;
    logic [12:0] payload_length;
    logic [7:0] payload_offset;
    logic [63:0] compare;
    logic [63:0] operand;
    logic [31:0] immediate;
    logic [23:0] msn;
    logic [7:0] syndrome;
    logic [31:0] dma_length;
    logic [31:0] rkey;
    logic [63:0] va;
    logic [23:0] psn;
    logic ack_request;
    logic [23:0] dest_qp;
    logic [15:0] pkey;
    logic solicited;
    logic [7:0] opcode;
    logic [7:0] traffic_class;
    logic [63:0] source_high;
    logic [63:0] source_low;
    logic [2:0] gid_index;
    logic multicast;
    logic has_vlan;
    encapsulation_e encapsulation;
    logic icrc_ok;
    logic is_roce;
    frame_verdict_e verdict;
  } parsed_frame_t;
  localparam int ParsedFrameBytes = 128;

  typedef struct packed {
    logic [63:0] compare;
    logic [63:0] operand;
    logic [4:0] reserved_315;
    logic [2:0] gid_index;
    logic [23:0] dest_qp;
    logic [31:0] immediate;
    logic [63:0] remote_va;
    logic [31:0] rkey;
    logic [31:0] lkey;
    logic [63:0] local_va;
    logic [31:0] length;
    logic [10:0] reserved_21;
    logic [4:0] rights;
    logic [3:0] sge_count;
    logic is_inline;
    logic fence;
    logic solicited;
    logic signalled;
    logic [7:0] opcode;
  } work_request_t;
  localparam int WorkRequestBytes = 64;

  typedef struct packed {
    logic [31:0] length;
    logic [31:0] lkey;
    logic [63:0] va;
  } sge_t;
  localparam int SgeBytes = 16;

  typedef struct packed {
    logic [23:0] msn;
    logic [7:0] reserved_184;
    logic [23:0] psn;
    logic [31:0] rkey;
    logic [63:0] va;
    logic [31:0] length;
    logic [29:0] reserved_2;
    reply_kind_e kind;
  } saved_read_t;
  localparam int SavedReadBytes = 64;

  typedef struct packed {
    logic [63:0] original;
    logic [39:0] reserved_24;
    logic [23:0] psn;
  } saved_atomic_t;
  localparam int SavedAtomicBytes = 16;

  typedef struct packed {
    logic phase;
    logic [95:0] reserved_152;
    logic [23:0] source_qp;
    logic [31:0] immediate;
    logic [31:0] length;
    logic [4:0] reserved_59;
    logic solicited;
    logic invalidated;
    logic has_immediate;
    logic [3:0] reserved_52;
    status_e status;
    logic [15:0] index;
    logic [5:0] reserved_26;
    completion_kind_e kind;
    logic [23:0] qpn;
  } completion_t;
  localparam int CompletionBytes = 32;

  typedef struct packed {
    logic [31:0] first_page;
    logic [19:0] pages;
    logic [43:0] length;
    logic [63:0] va;
    logic [8:0] reserved_55;
    logic fast;
    logic remote_invalidate;
    logic remote_atomic;
    logic remote_read;
    logic remote_write;
    logic local_write;
    logic valid;
    logic [15:0] pd;
    logic [31:0] key;
  } region_t;
  localparam int RegionBytes = 32;

  typedef struct packed {
    logic valid;
    logic [5:0] reserved_146;
    encapsulation_e encapsulation;
    logic [3:0] reserved_140;
    logic [11:0] vlan;
    logic [63:0] high;
    logic [63:0] low;
  } gid_t;
  localparam int GidBytes = 32;

  typedef struct packed {
    logic [35:0] frame;
    logic [11:0] reserved_0;
  } page_t;
  localparam int PageBytes = 8;

  typedef struct packed {
    logic [2:0] pcp;
    logic sets_pcp;
    logic [1:0] rq_stride;
    logic [1:0] sq_stride;
    logic [7:0] ack_interval;
    logic [7:0] max_dest_rd_atomic;
    logic [7:0] max_rd_atomic;
    logic [4:0] min_rnr_timer;
    logic [2:0] rnr_retry;
    logic [2:0] retry_count;
    logic [4:0] timeout;
    logic [9:0] receive_cq;
    logic [9:0] send_cq;
    logic [3:0] reply_log;
    logic [37:0] reply_ring;
    logic [4:0] srq;
    logic uses_srq;
    logic [3:0] rq_log;
    logic [37:0] rq_ring;
    logic [3:0] sq_log;
    logic [37:0] sq_ring;
    logic remote_atomic;
    logic remote_read;
    logic remote_write;
    logic [3:0] mtu_log;
    logic [15:0] pd;
    logic [15:0] pkey;
    logic [7:0] traffic_class;
    logic [15:0] udp_source;
    logic [2:0] gid_index;
    logic [63:0] peer_high;
    logic [63:0] peer_low;
    logic [47:0] peer_mac;
    logic [23:0] peer_qpn;
    service_e service;
    logic [23:0] qpn;
  } qp_config_t;
  localparam int QpConfigBytes = 64;
  localparam int QpConfigOffset = 0;

  typedef struct packed {
    logic [31:0] pace_clock;
    logic [27:0] pace_debt;
    logic [23:0] unreadable_psn;
    logic unreadable;
    logic fetch_epoch;
    logic local_busy;
    status_e status;
    logic [2:0] fetch_shift;
    logic [7:0] guard_ticket;
    logic guarded;
    logic retire_busy;
    logic retire_due;
    logic blocked;
    logic resent;
    logic rewind;
    logic [35:0] deadline;
    timer_mode_e timer;
    logic [2:0] rnr_retries_left;
    logic [2:0] retries_left;
    logic [7:0] reads_pending;
    logic [23:0] retire_psn;
    logic [23:0] placed_psn;
    logic [23:0] unacked_psn;
    logic [23:0] high_psn;
    logic [23:0] message_psn;
    logic [23:0] send_psn;
    logic [15:0] retire_index;
    logic [15:0] send_index;
    logic [15:0] fetch_index;
    logic [15:0] sq_tail;
  } requester_state_t;
  localparam int RequesterStateBytes = 64;
  localparam int RequesterStateOffset = 64;

  typedef struct packed {
    logic [7:0] atomics_saved;
    logic [7:0] atomic_tail;
    logic holding;
    logic [2:0] fetch_shift;
    logic [23:0] ack_msn;
    logic [23:0] ack_psn;
    logic [7:0] ack_syndrome;
    logic ack_pending;
    logic [7:0] duplicates;
    logic [23:0] reply_sent;
    logic [15:0] reply_head;
    logic [15:0] reply_fetch;
    logic [15:0] reply_ready;
    logic [15:0] reply_tail;
    logic [23:0] queued_end_psn;
    logic [23:0] read_end_psn;
    logic has_read;
    logic [7:0] since_ack;
    logic [15:0] rq_head;
    logic [15:0] rq_tail;
    logic [31:0] length;
    logic [31:0] rkey;
    logic [63:0] va;
    logic [31:0] offset;
    message_kind_e message;
    logic nak_sent;
    logic [23:0] msn;
    logic [23:0] expected_psn;
  } responder_state_t;
  localparam int ResponderStateBytes = 64;
  localparam int ResponderStateOffset = 128;

  typedef struct packed {
    logic paced;
    logic [23:0] alpha_tick;
    logic [15:0] alpha;
    logic [24:0] rate_bytes;
    logic [23:0] rate_tick;
    logic [7:0] rate_bursts;
    logic [7:0] rate_periods;
    logic [19:0] rate_target;
    logic [19:0] rate_current;
    logic [15:0] cnp_tick;
    logic cnp_sent;
    logic cnp_pending;
    logic replies_first;
    logic [11:0] armed;
    logic [3:0] queued;
    logic placement_used;
    drain_state_e drain;
    logic [10:0] work_in_flight;
    logic resetting;
    logic left_srq;
    logic draining;
    logic established;
    logic [8:0] events;
    logic used;
    qp_state_e state;
    logic [31:0] qkey;
  } shared_state_t;
  localparam int SharedStateBytes = 32;
  localparam int SharedStateOffset = 192;

  typedef struct packed {
    logic [7:0] count;
    logic [15:0] index;
    logic [23:0] psn;
  } read_run_t;
  localparam int ReadRunBytes = 8;
  localparam int ReadRunOffset = 224;

  typedef struct packed {
    logic [15:0] entry;
    logic hit;
    logic [7:0] detail;
    logic [15:0] qp;
    op_kind_e kind;
  } lookup_trace_t;
  localparam int LookupTraceBytes = 16;

  typedef struct packed {
    logic at_once;
    logic placement_room;
    logic retire_room;
    logic fetch_room;
    logic cnp_room;
    logic tx_room;
    logic paused;
    logic [31:0] link_bytes;
    logic [35:0] tick;
    outcome_e outcome;
    logic [15:0] qp;
    op_kind_e kind;
  } commit_trace_t;
  localparam int CommitTraceBytes = 32;

  typedef struct packed {
    logic deferred;
    logic [43:0] position;
    logic allowed;
  } key_trace_t;
  localparam int KeyTraceBytes = 8;

  typedef struct packed {
    logic [2:0] chosen;
    logic [5:0] packet;
    logic [7:0] segment;
    logic [2:0] traffic_priority;
  } fetch_trace_t;
  localparam int FetchTraceBytes = 4;

  localparam logic [11:0] RegCqInstall = 12'h080;
  localparam logic [11:0] RegQpReload = 12'h084;
  localparam logic [11:0] RegSqDoorbell = 12'h088;
  localparam logic [11:0] RegRqDoorbell = 12'h08c;
  localparam logic [11:0] RegTablesChanged = 12'h090;
  localparam logic [11:0] RegSrqInstall = 12'h094;
  localparam logic [11:0] RegSrqDoorbell = 12'h098;
  localparam logic [11:0] RegMulticastAttach = 12'h09c;
  localparam logic [11:0] RegCommandsPending = 12'h0a0;
  localparam logic [11:0] RegInterrupt = 12'h0a4;
  localparam logic [11:0] RegTablesChanging = 12'h0a8;
  localparam logic [11:0] RegBusFault = 12'h0ac;
  localparam logic [11:0] RegQpModify = 12'h0b0;
  localparam logic [11:0] RegCqDoorbell = 12'h0b4;
  localparam logic [11:0] RegCqArm = 12'h0b8;
  localparam logic [11:0] RegFrameCounters = 12'h100;
  localparam logic [11:0] RegOutcomeCounters = 12'h180;
  localparam logic [11:0] RegPortCounters = 12'h200;
  localparam logic [11:0] RegRdmaCounters = 12'h280;
  localparam logic [11:0] RegGidTable = 12'h400;

  typedef struct packed {
    logic [0:0] enable;
    logic [47:0] mac;
    logic [47:0] qp_table;
    logic [47:0] region_table;
    logic [47:0] page_table;
    logic [47:0] spill_area;
    logic [4:0] qp_table_log;
    logic [4:0] region_table_log;
    logic [15:0] tick_cycles;
    logic [10:0] link_bits;
    logic [7:0] pfc_enable;
    logic [23:0] xoff_bytes;
    logic [23:0] xon_bytes;
    logic [15:0] pause_quanta;
    logic [7:0] cnp_class;
    logic [15:0] cnp_interval;
    logic [15:0] rate_recovery;
    logic [4:0] cq_log;
    logic [47:0] cq_ring;
    logic [31:0] modify_value;
    logic [63:0] group_low;
    logic [63:0] group_high;
    logic [23:0] recovery_bytes;
    logic [7:0] fast_steps;
    logic [19:0] additive_increase;
    logic [19:0] hyper_increase;
    logic [19:0] min_rate;
    logic [15:0] cut_interval;
    logic [0:0] clamp_target;
    logic [9:0] initial_alpha;
    logic [9:0] alpha_gain;
    logic [15:0] alpha_period;
    logic [0:0] trust_pcp;
    logic [0:0] global_pause;
    logic [19:0] send_watchdog;
    logic [19:0] obey_watchdog;
    logic [0:0] express_acks;
    logic [7:0][7:0] weight;
    logic [7:0][20:0] priority_xoff;
    logic [7:0][20:0] priority_xon;
    logic [7:0][20:0] headroom;
    logic [7:0][14:0] pause_refresh;
    logic [63:0][2:0] dscp_priority;
  } settings_t;

  localparam settings_t SettingsAtReset = '{
    enable: 1'd0,
    mac: 48'd0,
    qp_table: 48'd0,
    region_table: 48'd0,
    page_table: 48'd0,
    spill_area: 48'd0,
    qp_table_log: 5'd16,
    region_table_log: 5'd16,
    tick_cycles: 16'd256,
    link_bits: 11'd400,
    pfc_enable: 8'd8,
    xoff_bytes: 24'd32768,
    xon_bytes: 24'd24576,
    pause_quanta: 16'd65535,
    cnp_class: 8'd194,
    cnp_interval: 16'd4,
    rate_recovery: 16'd55,
    cq_log: 5'd0,
    cq_ring: 48'd0,
    modify_value: 32'd0,
    group_low: 64'd0,
    group_high: 64'd0,
    recovery_bytes: 24'd10485760,
    fast_steps: 8'd5,
    additive_increase: 20'd3072,
    hyper_increase: 20'd8192,
    min_rate: 20'd1024,
    cut_interval: 16'd0,
    clamp_target: 1'd1,
    initial_alpha: 10'd1023,
    alpha_gain: 10'd4,
    alpha_period: 16'd55,
    trust_pcp: 1'd0,
    global_pause: 1'd0,
    send_watchdog: 20'd0,
    obey_watchdog: 20'd0,
    express_acks: 1'd0,
    weight: {8'd16, 8'd16, 8'd16, 8'd16, 8'd16, 8'd16, 8'd16, 8'd16},
    priority_xoff: {21'd0, 21'd0, 21'd0, 21'd0, 21'd0, 21'd0, 21'd0, 21'd0},
    priority_xon: {21'd0, 21'd0, 21'd0, 21'd0, 21'd0, 21'd0, 21'd0, 21'd0},
    headroom: {21'd0, 21'd0, 21'd0, 21'd0, 21'd0, 21'd0, 21'd0, 21'd0},
    pause_refresh: {15'd0, 15'd0, 15'd0, 15'd0, 15'd0, 15'd0, 15'd0, 15'd0},
    dscp_priority: {3'd7, 3'd7, 3'd7, 3'd7, 3'd7, 3'd7, 3'd7, 3'd7, 3'd6, 3'd6, 3'd6, 3'd6, 3'd6, 3'd6, 3'd6, 3'd6,
      3'd5, 3'd5, 3'd5, 3'd5, 3'd5, 3'd5, 3'd5, 3'd5, 3'd4, 3'd4, 3'd4, 3'd4, 3'd4, 3'd4, 3'd4, 3'd4,
      3'd3, 3'd3, 3'd3, 3'd3, 3'd3, 3'd3, 3'd3, 3'd3, 3'd2, 3'd2, 3'd2, 3'd2, 3'd2, 3'd2, 3'd2, 3'd2,
      3'd1, 3'd1, 3'd1, 3'd1, 3'd1, 3'd1, 3'd1, 3'd1, 3'd0, 3'd0, 3'd0, 3'd0, 3'd0, 3'd0, 3'd0, 3'd0}
  };

  function automatic settings_t write_setting(settings_t old, logic [11:0] address, logic [31:0] data);
    settings_t settings = old;
    case (address)
      12'h000: settings.enable[0+:1] = data[0:0];
      12'h008: settings.mac[0+:32] = data[31:0];
      12'h00c: settings.mac[32+:16] = data[15:0];
      12'h010: settings.qp_table[0+:32] = data[31:0];
      12'h014: settings.qp_table[32+:16] = data[15:0];
      12'h018: settings.region_table[0+:32] = data[31:0];
      12'h01c: settings.region_table[32+:16] = data[15:0];
      12'h020: settings.page_table[0+:32] = data[31:0];
      12'h024: settings.page_table[32+:16] = data[15:0];
      12'h028: settings.spill_area[0+:32] = data[31:0];
      12'h02c: settings.spill_area[32+:16] = data[15:0];
      12'h030: settings.qp_table_log[0+:5] = data[4:0];
      12'h034: settings.region_table_log[0+:5] = data[4:0];
      12'h038: settings.tick_cycles[0+:16] = data[15:0];
      12'h03c: settings.link_bits[0+:11] = data[10:0];
      12'h040: settings.pfc_enable[0+:8] = data[7:0];
      12'h044: settings.xoff_bytes[0+:24] = data[23:0];
      12'h048: settings.xon_bytes[0+:24] = data[23:0];
      12'h04c: settings.pause_quanta[0+:16] = data[15:0];
      12'h050: settings.cnp_class[0+:8] = data[7:0];
      12'h054: settings.cnp_interval[0+:16] = data[15:0];
      12'h058: settings.rate_recovery[0+:16] = data[15:0];
      12'h05c: settings.cq_log[0+:5] = data[4:0];
      12'h060: settings.cq_ring[0+:32] = data[31:0];
      12'h064: settings.cq_ring[32+:16] = data[15:0];
      12'h068: settings.modify_value[0+:32] = data[31:0];
      12'h070: settings.group_low[0+:32] = data[31:0];
      12'h074: settings.group_low[32+:32] = data[31:0];
      12'h078: settings.group_high[0+:32] = data[31:0];
      12'h07c: settings.group_high[32+:32] = data[31:0];
      12'h300: settings.recovery_bytes[0+:24] = data[23:0];
      12'h304: settings.fast_steps[0+:8] = data[7:0];
      12'h308: settings.additive_increase[0+:20] = data[19:0];
      12'h30c: settings.hyper_increase[0+:20] = data[19:0];
      12'h310: settings.min_rate[0+:20] = data[19:0];
      12'h314: settings.cut_interval[0+:16] = data[15:0];
      12'h318: settings.clamp_target[0+:1] = data[0:0];
      12'h31c: settings.initial_alpha[0+:10] = data[9:0];
      12'h320: settings.alpha_gain[0+:10] = data[9:0];
      12'h324: settings.alpha_period[0+:16] = data[15:0];
      12'h340: settings.trust_pcp[0+:1] = data[0:0];
      12'h344: settings.global_pause[0+:1] = data[0:0];
      12'h348: settings.send_watchdog[0+:20] = data[19:0];
      12'h34c: settings.obey_watchdog[0+:20] = data[19:0];
      12'h350: settings.express_acks[0+:1] = data[0:0];
      12'h500: settings.weight[0] = data[7:0];
      12'h504: settings.weight[1] = data[7:0];
      12'h508: settings.weight[2] = data[7:0];
      12'h50c: settings.weight[3] = data[7:0];
      12'h510: settings.weight[4] = data[7:0];
      12'h514: settings.weight[5] = data[7:0];
      12'h518: settings.weight[6] = data[7:0];
      12'h51c: settings.weight[7] = data[7:0];
      12'h520: settings.priority_xoff[0] = data[20:0];
      12'h524: settings.priority_xoff[1] = data[20:0];
      12'h528: settings.priority_xoff[2] = data[20:0];
      12'h52c: settings.priority_xoff[3] = data[20:0];
      12'h530: settings.priority_xoff[4] = data[20:0];
      12'h534: settings.priority_xoff[5] = data[20:0];
      12'h538: settings.priority_xoff[6] = data[20:0];
      12'h53c: settings.priority_xoff[7] = data[20:0];
      12'h540: settings.priority_xon[0] = data[20:0];
      12'h544: settings.priority_xon[1] = data[20:0];
      12'h548: settings.priority_xon[2] = data[20:0];
      12'h54c: settings.priority_xon[3] = data[20:0];
      12'h550: settings.priority_xon[4] = data[20:0];
      12'h554: settings.priority_xon[5] = data[20:0];
      12'h558: settings.priority_xon[6] = data[20:0];
      12'h55c: settings.priority_xon[7] = data[20:0];
      12'h560: settings.headroom[0] = data[20:0];
      12'h564: settings.headroom[1] = data[20:0];
      12'h568: settings.headroom[2] = data[20:0];
      12'h56c: settings.headroom[3] = data[20:0];
      12'h570: settings.headroom[4] = data[20:0];
      12'h574: settings.headroom[5] = data[20:0];
      12'h578: settings.headroom[6] = data[20:0];
      12'h57c: settings.headroom[7] = data[20:0];
      12'h580: settings.pause_refresh[0] = data[14:0];
      12'h584: settings.pause_refresh[1] = data[14:0];
      12'h588: settings.pause_refresh[2] = data[14:0];
      12'h58c: settings.pause_refresh[3] = data[14:0];
      12'h590: settings.pause_refresh[4] = data[14:0];
      12'h594: settings.pause_refresh[5] = data[14:0];
      12'h598: settings.pause_refresh[6] = data[14:0];
      12'h59c: settings.pause_refresh[7] = data[14:0];
      12'h600: settings.dscp_priority[0] = data[2:0];
      12'h604: settings.dscp_priority[1] = data[2:0];
      12'h608: settings.dscp_priority[2] = data[2:0];
      12'h60c: settings.dscp_priority[3] = data[2:0];
      12'h610: settings.dscp_priority[4] = data[2:0];
      12'h614: settings.dscp_priority[5] = data[2:0];
      12'h618: settings.dscp_priority[6] = data[2:0];
      12'h61c: settings.dscp_priority[7] = data[2:0];
      12'h620: settings.dscp_priority[8] = data[2:0];
      12'h624: settings.dscp_priority[9] = data[2:0];
      12'h628: settings.dscp_priority[10] = data[2:0];
      12'h62c: settings.dscp_priority[11] = data[2:0];
      12'h630: settings.dscp_priority[12] = data[2:0];
      12'h634: settings.dscp_priority[13] = data[2:0];
      12'h638: settings.dscp_priority[14] = data[2:0];
      12'h63c: settings.dscp_priority[15] = data[2:0];
      12'h640: settings.dscp_priority[16] = data[2:0];
      12'h644: settings.dscp_priority[17] = data[2:0];
      12'h648: settings.dscp_priority[18] = data[2:0];
      12'h64c: settings.dscp_priority[19] = data[2:0];
      12'h650: settings.dscp_priority[20] = data[2:0];
      12'h654: settings.dscp_priority[21] = data[2:0];
      12'h658: settings.dscp_priority[22] = data[2:0];
      12'h65c: settings.dscp_priority[23] = data[2:0];
      12'h660: settings.dscp_priority[24] = data[2:0];
      12'h664: settings.dscp_priority[25] = data[2:0];
      12'h668: settings.dscp_priority[26] = data[2:0];
      12'h66c: settings.dscp_priority[27] = data[2:0];
      12'h670: settings.dscp_priority[28] = data[2:0];
      12'h674: settings.dscp_priority[29] = data[2:0];
      12'h678: settings.dscp_priority[30] = data[2:0];
      12'h67c: settings.dscp_priority[31] = data[2:0];
      12'h680: settings.dscp_priority[32] = data[2:0];
      12'h684: settings.dscp_priority[33] = data[2:0];
      12'h688: settings.dscp_priority[34] = data[2:0];
      12'h68c: settings.dscp_priority[35] = data[2:0];
      12'h690: settings.dscp_priority[36] = data[2:0];
      12'h694: settings.dscp_priority[37] = data[2:0];
      12'h698: settings.dscp_priority[38] = data[2:0];
      12'h69c: settings.dscp_priority[39] = data[2:0];
      12'h6a0: settings.dscp_priority[40] = data[2:0];
      12'h6a4: settings.dscp_priority[41] = data[2:0];
      12'h6a8: settings.dscp_priority[42] = data[2:0];
      12'h6ac: settings.dscp_priority[43] = data[2:0];
      12'h6b0: settings.dscp_priority[44] = data[2:0];
      12'h6b4: settings.dscp_priority[45] = data[2:0];
      12'h6b8: settings.dscp_priority[46] = data[2:0];
      12'h6bc: settings.dscp_priority[47] = data[2:0];
      12'h6c0: settings.dscp_priority[48] = data[2:0];
      12'h6c4: settings.dscp_priority[49] = data[2:0];
      12'h6c8: settings.dscp_priority[50] = data[2:0];
      12'h6cc: settings.dscp_priority[51] = data[2:0];
      12'h6d0: settings.dscp_priority[52] = data[2:0];
      12'h6d4: settings.dscp_priority[53] = data[2:0];
      12'h6d8: settings.dscp_priority[54] = data[2:0];
      12'h6dc: settings.dscp_priority[55] = data[2:0];
      12'h6e0: settings.dscp_priority[56] = data[2:0];
      12'h6e4: settings.dscp_priority[57] = data[2:0];
      12'h6e8: settings.dscp_priority[58] = data[2:0];
      12'h6ec: settings.dscp_priority[59] = data[2:0];
      12'h6f0: settings.dscp_priority[60] = data[2:0];
      12'h6f4: settings.dscp_priority[61] = data[2:0];
      12'h6f8: settings.dscp_priority[62] = data[2:0];
      12'h6fc: settings.dscp_priority[63] = data[2:0];
      default: ;
    endcase
    return settings;
  endfunction

  // Indexing makes a tree of multiplexers, which is smaller than a `case`.
  function automatic logic [31:0] read_setting(settings_t settings, logic [11:0] address);
    logic [31:0] words[512] = '{default: '0};
    words[9'h000] = 32'(settings.enable[0+:1]);
    words[9'h002] = 32'(settings.mac[0+:32]);
    words[9'h003] = 32'(settings.mac[32+:16]);
    words[9'h004] = 32'(settings.qp_table[0+:32]);
    words[9'h005] = 32'(settings.qp_table[32+:16]);
    words[9'h006] = 32'(settings.region_table[0+:32]);
    words[9'h007] = 32'(settings.region_table[32+:16]);
    words[9'h008] = 32'(settings.page_table[0+:32]);
    words[9'h009] = 32'(settings.page_table[32+:16]);
    words[9'h00a] = 32'(settings.spill_area[0+:32]);
    words[9'h00b] = 32'(settings.spill_area[32+:16]);
    words[9'h00c] = 32'(settings.qp_table_log[0+:5]);
    words[9'h00d] = 32'(settings.region_table_log[0+:5]);
    words[9'h00e] = 32'(settings.tick_cycles[0+:16]);
    words[9'h00f] = 32'(settings.link_bits[0+:11]);
    words[9'h010] = 32'(settings.pfc_enable[0+:8]);
    words[9'h011] = 32'(settings.xoff_bytes[0+:24]);
    words[9'h012] = 32'(settings.xon_bytes[0+:24]);
    words[9'h013] = 32'(settings.pause_quanta[0+:16]);
    words[9'h014] = 32'(settings.cnp_class[0+:8]);
    words[9'h015] = 32'(settings.cnp_interval[0+:16]);
    words[9'h016] = 32'(settings.rate_recovery[0+:16]);
    words[9'h017] = 32'(settings.cq_log[0+:5]);
    words[9'h018] = 32'(settings.cq_ring[0+:32]);
    words[9'h019] = 32'(settings.cq_ring[32+:16]);
    words[9'h01a] = 32'(settings.modify_value[0+:32]);
    words[9'h01c] = 32'(settings.group_low[0+:32]);
    words[9'h01d] = 32'(settings.group_low[32+:32]);
    words[9'h01e] = 32'(settings.group_high[0+:32]);
    words[9'h01f] = 32'(settings.group_high[32+:32]);
    words[9'h0c0] = 32'(settings.recovery_bytes[0+:24]);
    words[9'h0c1] = 32'(settings.fast_steps[0+:8]);
    words[9'h0c2] = 32'(settings.additive_increase[0+:20]);
    words[9'h0c3] = 32'(settings.hyper_increase[0+:20]);
    words[9'h0c4] = 32'(settings.min_rate[0+:20]);
    words[9'h0c5] = 32'(settings.cut_interval[0+:16]);
    words[9'h0c6] = 32'(settings.clamp_target[0+:1]);
    words[9'h0c7] = 32'(settings.initial_alpha[0+:10]);
    words[9'h0c8] = 32'(settings.alpha_gain[0+:10]);
    words[9'h0c9] = 32'(settings.alpha_period[0+:16]);
    words[9'h0d0] = 32'(settings.trust_pcp[0+:1]);
    words[9'h0d1] = 32'(settings.global_pause[0+:1]);
    words[9'h0d2] = 32'(settings.send_watchdog[0+:20]);
    words[9'h0d3] = 32'(settings.obey_watchdog[0+:20]);
    words[9'h0d4] = 32'(settings.express_acks[0+:1]);
    words[9'h140] = 32'(settings.weight[0]);
    words[9'h141] = 32'(settings.weight[1]);
    words[9'h142] = 32'(settings.weight[2]);
    words[9'h143] = 32'(settings.weight[3]);
    words[9'h144] = 32'(settings.weight[4]);
    words[9'h145] = 32'(settings.weight[5]);
    words[9'h146] = 32'(settings.weight[6]);
    words[9'h147] = 32'(settings.weight[7]);
    words[9'h148] = 32'(settings.priority_xoff[0]);
    words[9'h149] = 32'(settings.priority_xoff[1]);
    words[9'h14a] = 32'(settings.priority_xoff[2]);
    words[9'h14b] = 32'(settings.priority_xoff[3]);
    words[9'h14c] = 32'(settings.priority_xoff[4]);
    words[9'h14d] = 32'(settings.priority_xoff[5]);
    words[9'h14e] = 32'(settings.priority_xoff[6]);
    words[9'h14f] = 32'(settings.priority_xoff[7]);
    words[9'h150] = 32'(settings.priority_xon[0]);
    words[9'h151] = 32'(settings.priority_xon[1]);
    words[9'h152] = 32'(settings.priority_xon[2]);
    words[9'h153] = 32'(settings.priority_xon[3]);
    words[9'h154] = 32'(settings.priority_xon[4]);
    words[9'h155] = 32'(settings.priority_xon[5]);
    words[9'h156] = 32'(settings.priority_xon[6]);
    words[9'h157] = 32'(settings.priority_xon[7]);
    words[9'h158] = 32'(settings.headroom[0]);
    words[9'h159] = 32'(settings.headroom[1]);
    words[9'h15a] = 32'(settings.headroom[2]);
    words[9'h15b] = 32'(settings.headroom[3]);
    words[9'h15c] = 32'(settings.headroom[4]);
    words[9'h15d] = 32'(settings.headroom[5]);
    words[9'h15e] = 32'(settings.headroom[6]);
    words[9'h15f] = 32'(settings.headroom[7]);
    words[9'h160] = 32'(settings.pause_refresh[0]);
    words[9'h161] = 32'(settings.pause_refresh[1]);
    words[9'h162] = 32'(settings.pause_refresh[2]);
    words[9'h163] = 32'(settings.pause_refresh[3]);
    words[9'h164] = 32'(settings.pause_refresh[4]);
    words[9'h165] = 32'(settings.pause_refresh[5]);
    words[9'h166] = 32'(settings.pause_refresh[6]);
    words[9'h167] = 32'(settings.pause_refresh[7]);
    words[9'h180] = 32'(settings.dscp_priority[0]);
    words[9'h181] = 32'(settings.dscp_priority[1]);
    words[9'h182] = 32'(settings.dscp_priority[2]);
    words[9'h183] = 32'(settings.dscp_priority[3]);
    words[9'h184] = 32'(settings.dscp_priority[4]);
    words[9'h185] = 32'(settings.dscp_priority[5]);
    words[9'h186] = 32'(settings.dscp_priority[6]);
    words[9'h187] = 32'(settings.dscp_priority[7]);
    words[9'h188] = 32'(settings.dscp_priority[8]);
    words[9'h189] = 32'(settings.dscp_priority[9]);
    words[9'h18a] = 32'(settings.dscp_priority[10]);
    words[9'h18b] = 32'(settings.dscp_priority[11]);
    words[9'h18c] = 32'(settings.dscp_priority[12]);
    words[9'h18d] = 32'(settings.dscp_priority[13]);
    words[9'h18e] = 32'(settings.dscp_priority[14]);
    words[9'h18f] = 32'(settings.dscp_priority[15]);
    words[9'h190] = 32'(settings.dscp_priority[16]);
    words[9'h191] = 32'(settings.dscp_priority[17]);
    words[9'h192] = 32'(settings.dscp_priority[18]);
    words[9'h193] = 32'(settings.dscp_priority[19]);
    words[9'h194] = 32'(settings.dscp_priority[20]);
    words[9'h195] = 32'(settings.dscp_priority[21]);
    words[9'h196] = 32'(settings.dscp_priority[22]);
    words[9'h197] = 32'(settings.dscp_priority[23]);
    words[9'h198] = 32'(settings.dscp_priority[24]);
    words[9'h199] = 32'(settings.dscp_priority[25]);
    words[9'h19a] = 32'(settings.dscp_priority[26]);
    words[9'h19b] = 32'(settings.dscp_priority[27]);
    words[9'h19c] = 32'(settings.dscp_priority[28]);
    words[9'h19d] = 32'(settings.dscp_priority[29]);
    words[9'h19e] = 32'(settings.dscp_priority[30]);
    words[9'h19f] = 32'(settings.dscp_priority[31]);
    words[9'h1a0] = 32'(settings.dscp_priority[32]);
    words[9'h1a1] = 32'(settings.dscp_priority[33]);
    words[9'h1a2] = 32'(settings.dscp_priority[34]);
    words[9'h1a3] = 32'(settings.dscp_priority[35]);
    words[9'h1a4] = 32'(settings.dscp_priority[36]);
    words[9'h1a5] = 32'(settings.dscp_priority[37]);
    words[9'h1a6] = 32'(settings.dscp_priority[38]);
    words[9'h1a7] = 32'(settings.dscp_priority[39]);
    words[9'h1a8] = 32'(settings.dscp_priority[40]);
    words[9'h1a9] = 32'(settings.dscp_priority[41]);
    words[9'h1aa] = 32'(settings.dscp_priority[42]);
    words[9'h1ab] = 32'(settings.dscp_priority[43]);
    words[9'h1ac] = 32'(settings.dscp_priority[44]);
    words[9'h1ad] = 32'(settings.dscp_priority[45]);
    words[9'h1ae] = 32'(settings.dscp_priority[46]);
    words[9'h1af] = 32'(settings.dscp_priority[47]);
    words[9'h1b0] = 32'(settings.dscp_priority[48]);
    words[9'h1b1] = 32'(settings.dscp_priority[49]);
    words[9'h1b2] = 32'(settings.dscp_priority[50]);
    words[9'h1b3] = 32'(settings.dscp_priority[51]);
    words[9'h1b4] = 32'(settings.dscp_priority[52]);
    words[9'h1b5] = 32'(settings.dscp_priority[53]);
    words[9'h1b6] = 32'(settings.dscp_priority[54]);
    words[9'h1b7] = 32'(settings.dscp_priority[55]);
    words[9'h1b8] = 32'(settings.dscp_priority[56]);
    words[9'h1b9] = 32'(settings.dscp_priority[57]);
    words[9'h1ba] = 32'(settings.dscp_priority[58]);
    words[9'h1bb] = 32'(settings.dscp_priority[59]);
    words[9'h1bc] = 32'(settings.dscp_priority[60]);
    words[9'h1bd] = 32'(settings.dscp_priority[61]);
    words[9'h1be] = 32'(settings.dscp_priority[62]);
    words[9'h1bf] = 32'(settings.dscp_priority[63]);
    return {address[11], address[1:0]} == '0 ? words[address[10:2]] : '0;
  endfunction

endpackage
// verilator lint_on UNUSEDPARAM
