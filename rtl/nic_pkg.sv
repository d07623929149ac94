// What the NIC's blocks pass to each other.
package nic_pkg;
  import layout_pkg::*;

  typedef logic [47:0] address_t;
  typedef logic [43:0] position_t;  // a page table slot, then an offset within that page
  typedef logic [23:0] psn_t;
  typedef logic [15:0] slot_t;      // of the QP table
  typedef logic [15:0] index_t;     // into a ring, before wrapping
  typedef logic [7:0]  jobs_t;      // how many a queue holds
  typedef logic [7:0]  frame_id_t;
  typedef logic [19:0] rx_byte_t;   // within the receive buffer

  localparam int ReadRuns      = 4;
  localparam int ContextBytes  = 256;
  localparam int EventCq       = 1023;
  localparam int ReadyQueues   = 18;
  localparam int TimerLevels   = 12;
  localparam int GatherLists   = 64;

  // What a packet costs beside its payload, from the preamble to the gap.
  localparam logic [14:0] WireOverhead = 15'd82;

  localparam logic [31:0] MaxMessage  = 32'h8000_0000;
  localparam logic [31:0] AtomicBytes = 32'd8;

  localparam logic [7:0] SyndromeNone            = 8'hff;  // reserved on the wire
  localparam logic [7:0] SyndromeAck             = 8'h1f;
  localparam logic [7:0] SyndromeRnr             = 8'h20;
  localparam logic [7:0] SyndromeSequence        = 8'h60;
  localparam logic [7:0] SyndromeInvalidRequest  = 8'h61;
  localparam logic [7:0] SyndromeRemoteAccess    = 8'h62;
  localparam logic [7:0] SyndromeRemoteOperation = 8'h63;

  typedef read_run_t [ReadRuns-1:0] read_runs_t;

  typedef struct packed {
    read_runs_t       runs;
    shared_state_t    shared;
    responder_state_t responder;
    requester_state_t requester;
    qp_config_t       cfg;
  } qp_t;

  typedef struct packed {
    address_t   address;
    logic [7:0] len;
    logic [2:0] size;
  } burst_t;

  typedef struct packed {
    logic [37:0] base;  // in units of 1 KiB
    logic [3:0]  log;
    logic [1:0]  stride;
  } ring_t;

  // One of the buffers that a slot names.
  typedef struct packed {
    sge_t        sge;
    logic [35:0] start;    // within the message
    logic        last;
    logic        unsound;  // with the last: the list does not fit the slot, or add up to the length
  } buffer_t;

  typedef logic [$clog2(GatherLists)-1:0] list_t;

  typedef enum logic [1:0] { SOURCE_PAGES, SOURCE_LIST, SOURCE_INLINE } source_e;

  // What payload is sent from.
  typedef struct packed {
    source_e  kind;
    list_t    id;
    address_t at;  // a position, an offset in the list's message, or a bus address
  } source_t;

  // A buffer of a gather list whose key is good.
  typedef struct packed {
    logic [31:0] ends;  // within the message
    position_t   base;  // where the message would start if all of it lay in this buffer
  } extent_t;

  // A list that is taken or given back.
  typedef struct packed {
    logic       valid;
    logic [2:0] prio;
    list_t      id;
  } list_use_t;

  // A part of a packet's payload that fits one page and one burst.
  typedef struct packed {
    logic [11:0] in_page;
    logic [11:0] in_payload;
    logic [12:0] bytes;
    logic        last;
  } piece_t;

  typedef enum logic [2:0] {
    ACCESS_LOCAL_READ, ACCESS_LOCAL_WRITE, ACCESS_REMOTE_WRITE, ACCESS_REMOTE_READ, ACCESS_REMOTE_ATOMIC
  } access_e;

  typedef struct packed {
    logic [31:0] key;
    logic [15:0] pd;
    logic [63:0] va;
    logic [31:0] span;  // zero needs no key
    access_e     access;
  } key_request_t;

  // ---- From the commit stage ----

  typedef enum logic [3:0] {
    ACTION_NOTHING, ACTION_WRITE, ACTION_RECEIVE, ACTION_DATAGRAM, ACTION_SAVE_READ, ACTION_FETCH_ADD,
    ACTION_COMPARE_SWAP,
    ACTION_REPLAY_ATOMIC, ACTION_READ_RESPONSE, ACTION_ATOMIC_RESPONSE, ACTION_REFUSE,
    ACTION_REFUSE_ACCESS, ACTION_INVALIDATE, ACTION_REGISTER
  } action_e;

  typedef enum logic [3:0] {
    NOTICE_NONE, NOTICE_ACK, NOTICE_ACK_AGAIN, NOTICE_READ_SAVED, NOTICE_DUPLICATE_SAVED, NOTICE_PLACED,
    NOTICE_REFUSED, NOTICE_MISPLACED, NOTICE_DRAINED, NOTICE_LOCAL_DONE
  } notice_kind_e;

  // Why a job does not succeed. It is squashed if an earlier one of its QP has failed.
  typedef enum logic [2:0] {
    FAULT_NONE, FAULT_SQUASHED, FAULT_INVALID, FAULT_OPCODE, FAULT_LENGTH, FAULT_KEY, FAULT_MEMORY
  } fault_e;

  // What placement tells a QP once a packet's effects are in memory.
  typedef struct packed {
    notice_kind_e kind;
    logic [7:0]   syndrome;
    psn_t         psn;
    logic [23:0]  msn;
    index_t       index;  // the reply ring's tail; after a refusal, a bit for the event to raise
    status_e      status;
  } notice_t;

  // What the transport asks of placement for one packet.
  typedef struct packed {
    action_e     action;
    logic [31:0] rkey;
    logic [63:0] va;
    logic [31:0] span;
    logic [31:0] offset;         // within the message's buffer
    index_t      index;          // into the ring that the action uses
    logic        last;
    logic        claims;         // a receive
    logic        completes;      // one
    logic        has_immediate;
    logic        invalidates;    // or changes a region in another way
    notice_t     notice;         // if all goes well
  } delivery_t;

  typedef struct packed {
    slot_t       slot;
    logic [23:0] qpn;
    logic [15:0] pd;
    logic [9:0]  cq;
    ring_t       ring;
    logic        first;  // of a new QP
    delivery_t   delivery;
    logic        has_frame;
    frame_id_t   frame_id;
    rx_byte_t    payload;
    logic [12:0] bytes;
    logic [31:0] immediate;
    logic [63:0] operand;  // or a registration's rights
    logic [63:0] compare;
    logic [7:0]  atomic_tail;
    logic [7:0]  atomics_saved;
    logic        reliable;
    logic        is_ipv4;
    logic        solicited;
    rx_byte_t    network_header;
    psn_t        psn;
    logic [23:0] msn;      // before this packet, for a NAK; a datagram's source QP
    logic        holds;    // the QP holds this receive, which a failure must complete
    index_t      receive;
  } placement_job_t;

  // The bytes of a packet that go to one buffer.
  typedef struct packed {
    rx_byte_t    from;
    logic [12:0] bytes;
    logic        last;  // of its job
  } part_t;

  typedef struct packed {
    slot_t       slot;
    logic [15:0] pd;
    logic [2:0]  prio;
    logic        is_reply;
    logic        epoch;
    ring_t       ring;
    index_t      index;
    logic [4:0]  count;
    logic [2:0]  shift;  // each is expected to send up to 1 KiB << this
  } fetch_job_t;

  typedef struct packed {
    slot_t       slot;
    logic [23:0] qpn;
    logic [9:0]  cq;
    ring_t       ring;
    index_t      index;
    index_t      count;
    logic        flush;     // complete them all, without reading them
    completion_kind_e kind;
    status_e     status;    // for the first one flushed
    logic [3:0]  mtu_log;
    psn_t        psn;       // where the first starts
    psn_t        span;      // how many PSNs from there are acknowledged
  } retire_job_t;

  typedef enum logic [3:0] {
    MESSAGE_SEND, MESSAGE_WRITE, MESSAGE_READ_REQUEST, MESSAGE_READ_RESPONSE, MESSAGE_COMPARE_SWAP,
    MESSAGE_FETCH_ADD, MESSAGE_ATOMIC_RESPONSE, MESSAGE_ACK, MESSAGE_CNP
  } message_e;

  // The fields of the extension headers. Those that no opcode needs together share their bits.
  typedef struct packed {
    logic [63:0] va;      // or an atomic's result
    logic [31:0] rkey;    // or the Q_Key
    logic [31:0] length;  // or the source QP, or the upper half of an atomic's operand
    logic [31:0] word;    // the ImmDt, IETH or AETH, or that operand's lower half
    logic [63:0] compare;
  } extension_t;

  // Up to 16 KiB of one message.
  typedef struct packed {
    message_e    kind;
    psn_t        psn;
    logic [14:0] bytes;
    source_t     source;
    logic        starts;
    logic        ends;
    logic        solicited;
    logic        has_immediate;
    logic        invalidates;
    service_e    service;
    extension_t  extension;
  } message_t;

  typedef struct packed {
    logic [47:0]  mac;
    logic [127:0] gid;
    logic [2:0]   gid_index;  // our own
    logic [15:0]  udp_source;
    logic [7:0]   traffic_class;
    logic [2:0]   prio;
    logic [15:0]  pkey;
    logic [23:0]  qpn;
  } route_t;

  typedef struct packed {
    slot_t      slot;
    route_t     route;
    logic [3:0] mtu_log;
    message_t   message;
  } segment_t;

  typedef struct packed {
    route_t      route;
    logic [7:0]  opcode;
    logic        solicited;
    logic        ack_request;
    psn_t        psn;
    extension_t  extension;
    logic [12:0] bytes;
  } headers_t;

  typedef struct packed {
    slot_t                slot;
    logic [2:0]           prio;
    logic [TurnCount-1:0] turns;
  } wakeup_t;

  typedef struct packed {
    slot_t       slot;
    logic [3:0]  level;
  } sleeper_t;

  // What retirement would otherwise read again.
  typedef struct packed {
    logic        valid;
    slot_t       slot;
    index_t      index;
    logic [3:0]  ring_log;
    logic        signalled;
    logic [31:0] length;
  } sent_request_t;

  // ---- To the commit stage ----

  typedef struct packed {
    parsed_frame_t frame;
    frame_id_t     id;
    rx_byte_t      start;
  } packet_t;

  typedef struct packed {
    logic          is_reply;
    index_t        index;
    logic          epoch;     // the QP's, when it was fetched
    logic          era;       // the access barrier's
    status_e       buffer;    // the verdict on its keys and its list
    logic          deferred;  // its list was not kept
    source_t       source;
    work_request_t request;  // or a saved_read_t
  } work_t;

  typedef struct packed {
    index_t count;
    psn_t   psn;
  } retired_t;

  localparam int BodyBits = $bits(packet_t) > $bits(work_t) ? $bits(packet_t) : $bits(work_t);
  typedef logic [BodyBits-1:0] body_t;

  typedef struct packed {
    op_kind_e   kind;
    slot_t      slot;
    logic [7:0] detail;  // a ready queue, a timer level, or a count of notices
    body_t      body;    // a packet_t, work_t, notice_t, retired_t, PSN or doorbell value
  } op_t;

  typedef struct packed {
    op_kind_e   kind;
    slot_t      slot;
    logic [7:0] detail;
  } op_head_t;

  // The part of a context that says where its QP waits.
  typedef struct packed {
    logic [TurnCount-1:0]   queued;
    logic [TimerLevels-1:0] armed;
  } waits_t;

  typedef struct packed {
    logic [35:0] tick;
    logic [31:0] link_bytes;
  } clock_t;

  typedef struct packed {
    logic       valid;
    logic       install;
    logic [4:0] srq;
    index_t     posted;
  } srq_write_t;

  typedef struct packed {
    logic        arms;
    logic [9:0]  cq;
    logic [21:0] value;  // completions taken, or the low bits of `cq_arm`
  } cq_command_t;

  // Where the commit stage may put work. Each leaves slack for what is already on its way.
  typedef struct packed {
    logic [7:0] tx;
    logic [7:0] at_once;  // a doorbell may fetch, since no QP waits for a data turn
    logic       cnp;
    logic       fetch;
    logic       retire;
    logic       placement;
  } room_t;

  // Of a queue that covers a host round trip. Packets follow each other slowly on the narrowest bus.
  function automatic int queue_depth(int data_width, int usual);
    return data_width > 64 ? usual : usual / 4;
  endfunction

  function automatic slot_t slot_of(slot_t number, logic [4:0] table_log);
    return number & ~(16'hffff << table_log);
  endfunction

  function automatic logic [23:0] region_slot(logic [31:0] key, logic [4:0] table_log);
    return key[31:8] & ~(24'hff_ffff << table_log);
  endfunction

  function automatic logic is_atomic_request(logic [7:0] opcode);
    return opcode inside {8'(WORK_OPCODE_COMPARE_SWAP), 8'(WORK_OPCODE_FETCH_ADD)};
  endfunction

  // A READ or an atomic.
  function automatic logic awaits_data(logic [7:0] opcode);
    return opcode == 8'(WORK_OPCODE_READ) || is_atomic_request(opcode);
  endfunction

  // It acts on a key, and sends nothing.
  function automatic logic is_local_request(logic [7:0] opcode);
    return opcode inside {8'(WORK_OPCODE_LOCAL_INVALIDATE), 8'(WORK_OPCODE_FAST_REGISTER)};
  endfunction

  function automatic logic has_descriptor(action_e action);
    return action inside {ACTION_RECEIVE, ACTION_DATAGRAM, ACTION_READ_RESPONSE, ACTION_ATOMIC_RESPONSE};
  endfunction

  // UC drops a WRITE that its key does not allow, and UD a datagram that is too long. Their QPs go on.
  function automatic logic ends_qp(fault_e fault, action_e action, logic reliable);
    return fault != FAULT_NONE && !(fault == FAULT_KEY && action == ACTION_WRITE && !reliable) &&
           !(fault == FAULT_LENGTH && action == ACTION_DATAGRAM);
  endfunction

  function automatic ring_t send_ring(qp_config_t cfg);
    return '{base: cfg.sq_ring, log: cfg.sq_log, stride: cfg.sq_stride[1] ? 2'd2 : cfg.sq_stride};
  endfunction

  function automatic ring_t receive_ring(qp_config_t cfg);
    return '{base: cfg.rq_ring, log: cfg.rq_log, stride: cfg.rq_stride[1] ? 2'd2 : cfg.rq_stride};
  endfunction

  function automatic ring_t reply_ring(qp_config_t cfg);
    return '{base: cfg.reply_ring, log: cfg.reply_log, stride: '0};
  endfunction

  // Of the 64-byte record with this number, counted through all slots.
  function automatic address_t record_address(ring_t ring, logic [17:0] record);
    return {ring.base, 10'b0} + {24'b0, record & ~(18'h3_ffff << (5'(ring.log) + 5'(ring.stride))), 6'b0};
  endfunction

  // A path MTU is 256 bytes or more, so the top bit of its logarithm is always set.
  // verilator lint_off UNUSEDSIGNAL
  function automatic logic [31:0] bytes_of(psn_t packets, logic [3:0] mtu_log);
    return {packets, 8'b0} << mtu_log[2:0];
  endfunction

  function automatic logic [24:0] packet_count(logic [31:0] length, logic [3:0] mtu_log);
    logic has_rest = (length[11:0] & ~(12'hf00 << mtu_log[2:0])) != '0 || length == '0;
    return 25'(24'(length[31:8] >> mtu_log[2:0])) + 25'(has_rest);
  endfunction
  // verilator lint_on UNUSEDSIGNAL

  // Ready queues 0 to 7 are for data and 8 to 15 for ACKs, by priority.
  function automatic turn_e turn_of(logic [4:0] queue);
    return queue < 5'd8 ? TURN_DATA : queue < 5'd16 ? TURN_ACK : queue == 5'd16 ? TURN_CNP : TURN_CHORES;
  endfunction

  // The context as it lies in host memory.
  function automatic logic [8*ContextBytes-1:0] pack_context(qp_t qp);
    logic [8*ContextBytes-1:0] bits = '0;
    bits[8*QpConfigOffset+:$bits(qp_config_t)]             = qp.cfg;
    bits[8*RequesterStateOffset+:$bits(requester_state_t)] = qp.requester;
    bits[8*ResponderStateOffset+:$bits(responder_state_t)] = qp.responder;
    bits[8*SharedStateOffset+:$bits(shared_state_t)]       = qp.shared;
    for (int i = 0; i < ReadRuns; i++) bits[8*(ReadRunOffset+i*ReadRunBytes)+:$bits(read_run_t)] = qp.runs[i];
    return bits;
  endfunction

  function automatic qp_t unpack_context(logic [8*ContextBytes-1:0] bits);
    qp_t qp;
    qp.cfg       = bits[8*QpConfigOffset+:$bits(qp_config_t)];
    qp.requester = bits[8*RequesterStateOffset+:$bits(requester_state_t)];
    qp.responder = bits[8*ResponderStateOffset+:$bits(responder_state_t)];
    qp.shared    = bits[8*SharedStateOffset+:$bits(shared_state_t)];
    for (int i = 0; i < ReadRuns; i++) qp.runs[i] = bits[8*(ReadRunOffset+i*ReadRunBytes)+:$bits(read_run_t)];
    return qp;
  endfunction
endpackage
