// Generated from rtl/layout/*.rdl by scripts/generate_layout.py. Do not edit.
use roce_wire::Psn;

codes! {
    FrameVerdict:
    /// A well-formed RoCE frame for this NIC.
    Accepted = 0 "ACCEPTED",
    /// A PAUSE or PFC frame.
    Pause = 1 "PAUSE",
    /// The MAC flagged the frame as bad.
    MacError = 2 "MAC_ERROR",
    /// Other traffic. The UDP port is sought where it lies without IP options.
    NotRoce = 3 "NOT_ROCE",
    /// Cut short before the BTH or before the end that its IP length gives, or that length leaves no room for a BTH and an ICRC.
    Truncated = 4 "TRUNCATED",
    /// The ICRC is wrong.
    BadIcrc = 5 "BAD_ICRC",
    /// Wrong IP version, header length, checksum or GRH next header, or a fragment.
    BadIpHeader = 6 "BAD_IP_HEADER",
    /// Length fields disagree with each other, the pad or the opcode, or the payload exceeds 4,096 bytes.
    BadLength = 7 "BAD_LENGTH",
    /// The BTH version is not zero.
    BadVersion = 8 "BAD_VERSION",
    /// Good RoCE for another MAC address, or for no entry of the GID table. A group takes only datagrams to QP 0xffffff.
    ForeignAddress = 9 "FOREIGN_ADDRESS",
}

codes! {
    Encapsulation:
    Ipv4 = 0 "IPV4",
    Ipv6 = 1 "IPV6",
    RoceV1 = 2 "ROCE_V1",
}

codes! {
    WorkOpcode:
    Write = 0 "WRITE",
    WriteImmediate = 1 "WRITE_IMMEDIATE",
    Send = 2 "SEND",
    SendImmediate = 3 "SEND_IMMEDIATE",
    Read = 4 "READ",
    CompareSwap = 5 "COMPARE_SWAP",
    FetchAdd = 6 "FETCH_ADD",
    SendInvalidate = 7 "SEND_INVALIDATE",
    LocalInvalidate = 8 "LOCAL_INVALIDATE",
    FastRegister = 9 "FAST_REGISTER",
}

codes! {
    Status:
    Success = 0 "SUCCESS",
    LocLenErr = 1 "LOC_LEN_ERR",
    LocQpOpErr = 2 "LOC_QP_OP_ERR",
    LocProtErr = 4 "LOC_PROT_ERR",
    WrFlushErr = 5 "WR_FLUSH_ERR",
    BadRespErr = 7 "BAD_RESP_ERR",
    LocAccessErr = 8 "LOC_ACCESS_ERR",
    RemInvReqErr = 9 "REM_INV_REQ_ERR",
    RemAccessErr = 10 "REM_ACCESS_ERR",
    RemOpErr = 11 "REM_OP_ERR",
    RetryExcErr = 12 "RETRY_EXC_ERR",
    RnrRetryExcErr = 13 "RNR_RETRY_EXC_ERR",
}

codes! {
    ReplyKind:
    Read = 0 "READ",
    /// `va` holds the value to return.
    Atomic = 1 "ATOMIC",
    /// A duplicate atomic whose result is no longer saved. It gets no reply.
    Void = 2 "VOID",
}

codes! {
    CompletionKind:
    /// A work request of the send queue.
    SendQueue = 0 "SEND_QUEUE",
    /// A receive that took a SEND, or failed.
    Receive = 1 "RECEIVE",
    /// A receive that took a WRITE with immediate data.
    ReceiveWrite = 2 "RECEIVE_WRITE",
    /// An asynchronous event. These go to completion queue 1023.
    Event = 3 "EVENT",
}

codes! {
    Event:
    /// A connected QP in RTR took its first packet.
    CommEst = 0 "COMM_EST",
    /// In SQD, all the work that had started is complete.
    SqDrained = 1 "SQ_DRAINED",
    /// The responder refused a request for its opcode or the QP's rights, and it held no receive.
    QpReqErr = 2 "QP_REQ_ERR",
    /// The same for its key, bounds, length or alignment, or for a READ too many.
    QpAccessErr = 3 "QP_ACCESS_ERR",
    /// The QP is in error because one of its completions was lost, or host memory failed a request that held no receive.
    QpFatal = 4 "QP_FATAL",
    /// The QP's send CQ overflowed, and takes no more.
    SendCqErr = 5 "SEND_CQ_ERR",
    /// The same for its receive CQ.
    ReceiveCqErr = 6 "RECEIVE_CQ_ERR",
    /// A QP in error will complete no more of its shared queue's receives.
    LastWqeReached = 7 "LAST_WQE_REACHED",
    /// The QP is in RESET, and the NIC has finished with its rings and buffers.
    ResetDone = 8 "RESET_DONE",
}

codes! {
    QpState:
    Reset = 0 "RESET",
    Init = 1 "INIT",
    Rtr = 2 "RTR",
    Rts = 3 "RTS",
    Sqd = 4 "SQD",
    Error = 5 "ERROR",
    Sqe = 6 "SQE",
}

codes! {
    Service:
    Rc = 0 "RC",
    Uc = 1 "UC",
    Ud = 3 "UD",
}

codes! {
    TimerMode:
    Off = 0 "OFF",
    Ack = 1 "ACK",
    Rnr = 2 "RNR",
}

codes! {
    MessageKind:
    None = 0 "NONE",
    Send = 1 "SEND",
    Write = 2 "WRITE",
}

codes! {
    DrainState:
    NotStarted = 0 "NOT_STARTED",
    /// A barrier follows the QP's last packet through placement.
    Waiting = 1 "WAITING",
    /// No packet is in flight, so the queues may be flushed.
    Done = 2 "DONE",
}

codes! {
    Outcome:
    None = 0 "NONE",
    /// A request packet in sequence.
    RequestAccepted = 1 "REQUEST_ACCEPTED",
    /// An ACK or READ response in sequence.
    ResponseAccepted = 2 "RESPONSE_ACCEPTED",
    /// Dropped: no such QP.
    UnknownQp = 3 "UNKNOWN_QP",
    /// Dropped: the QP is in INIT or in error.
    QpNotReady = 4 "QP_NOT_READY",
    /// Dropped: an opcode of another service.
    WrongService = 5 "WRONG_SERVICE",
    /// Dropped: not from the QP's peer to the QP's own GID.
    WrongSource = 6 "WRONG_SOURCE",
    /// Dropped: the P_Key does not match.
    BadPkey = 7 "BAD_PKEY",
    /// Dropped: the Q_Key does not match.
    BadQkey = 8 "BAD_QKEY",
    DuplicateRequest = 9 "DUPLICATE_REQUEST",
    /// A request beyond a gap.
    OutOfSequence = 10 "OUT_OF_SEQUENCE",
    /// No receive was posted: an RNR NAK on RC, a drop otherwise.
    OutOfBuffer = 11 "OUT_OF_BUFFER",
    /// A request refused for its opcode or length.
    InvalidRequest = 12 "INVALID_REQUEST",
    /// Ignored: already acknowledged, never sent, or about a gap being resent.
    StaleResponse = 13 "STALE_RESPONSE",
    /// A sequence NAK started a resend.
    PacketSeqErr = 14 "PACKET_SEQ_ERR",
    /// A missing READ response started a resend.
    ImpliedNakSeqErr = 15 "IMPLIED_NAK_SEQ_ERR",
    RnrNakReceived = 16 "RNR_NAK_RECEIVED",
    /// A fatal NAK, or a response that fits no request.
    FatalResponse = 17 "FATAL_RESPONSE",
    /// The ACK timer ran out.
    LocalAckTimeoutErr = 18 "LOCAL_ACK_TIMEOUT_ERR",
    CnpHandled = 19 "CNP_HANDLED",
}

codes! {
    PortEvent:
    /// A good frame found the receive buffer full.
    RxOverflow = 0 "RX_OVERFLOW",
    /// A RoCE frame sent.
    TxPacket = 1 "TX_PACKET",
    /// A PFC or PAUSE frame sent.
    TxPause = 2 "TX_PAUSE",
    /// A frame that is not RoCE found the side stream's FIFO full.
    SideRxOverflow = 3 "SIDE_RX_OVERFLOW",
    /// One was dropped for being longer than 9,216 bytes.
    SideRxOversize = 4 "SIDE_RX_OVERSIZE",
    /// A frame of the side stream sent.
    SideTxFrame = 5 "SIDE_TX_FRAME",
    /// One was dropped for being longer than 9,216 bytes.
    SideTxOversize = 6 "SIDE_TX_OVERSIZE",
    /// `send_watchdog` tripped, for one priority or more.
    TxPauseStorm = 7 "TX_PAUSE_STORM",
    /// `obey_watchdog` did.
    RxPauseStorm = 8 "RX_PAUSE_STORM",
}

codes! {
    RdmaCounter:
    /// 4-byte words sent, from the BTH through the ICRC.
    PortXmitData = 0 "PORT_XMIT_DATA",
    /// The same for accepted frames.
    PortRcvData = 1 "PORT_RCV_DATA",
    /// Accepted frames for any group.
    MulticastRcvPackets = 2 "MULTICAST_RCV_PACKETS",
    /// Accepted frames marked CE.
    NpEcnMarkedRocePackets = 3 "NP_ECN_MARKED_ROCE_PACKETS",
    NpCnpSent = 4 "NP_CNP_SENT",
    /// WRITE messages begun in sequence.
    RxWriteRequests = 5 "RX_WRITE_REQUESTS",
    RxReadRequests = 6 "RX_READ_REQUESTS",
    RxAtomicRequests = 7 "RX_ATOMIC_REQUESTS",
    /// NAKs sent for a key, its rights or its bounds.
    RespRemoteAccessErrors = 8 "RESP_REMOTE_ACCESS_ERRORS",
    /// Receives that failed or were flushed.
    RespCqeError = 9 "RESP_CQE_ERROR",
    RespCqeFlushError = 10 "RESP_CQE_FLUSH_ERROR",
    RespLocalLengthError = 11 "RESP_LOCAL_LENGTH_ERROR",
    /// Work requests of send queues that failed or were flushed.
    ReqCqeError = 12 "REQ_CQE_ERROR",
    ReqCqeFlushError = 13 "REQ_CQE_FLUSH_ERROR",
    ReqRemoteInvalidRequest = 14 "REQ_REMOTE_INVALID_REQUEST",
    ReqRemoteAccessErrors = 15 "REQ_REMOTE_ACCESS_ERRORS",
    ReqTransportRetriesExceeded = 16 "REQ_TRANSPORT_RETRIES_EXCEEDED",
    ReqRnrRetriesExceeded = 17 "REQ_RNR_RETRIES_EXCEEDED",
}

codes! {
    TraceEvent:
    /// `trace_frame_o`: the parser and the ICRC check finished a frame.
    Frame = 0 "FRAME",
    /// That frame went into the receive buffer.
    Stored = 1 "STORED",
    /// The oldest frame in the receive buffer gave up its space.
    Released = 2 "RELEASED",
    /// `trace_lookup_o`: an operation entered the QP cache.
    Lookup = 3 "LOOKUP",
    /// `trace_commit_o` and `trace_context_o`: an operation took effect.
    Commit = 4 "COMMIT",
    /// `trace_rx_key_o`: placement judged a part of a job.
    RxKey = 5 "RX_KEY",
    /// `trace_tx_key_o`: a fetched descriptor's key was checked.
    TxKey = 6 "TX_KEY",
    /// `trace_tx_fetch_o`: a packet's payload was asked for.
    TxFetch = 7 "TX_FETCH",
    /// The oldest such packet passed the pause gate.
    TxPassed = 8 "TX_PASSED",
    /// It was put back, to be fetched again after the pause.
    TxHeld = 9 "TX_HELD",
    /// `trace_tx_icrc_o`: the ICRC of the next frame to leave.
    TxIcrc = 10 "TX_ICRC",
    /// The frame that the parser finished found the side stream's FIFO full.
    SideFull = 11 "SIDE_FULL",
    /// The transmit pins hold the last beat of a side frame.
    TxSide = 12 "TX_SIDE",
    /// Placement's next completion reached its queue.
    CqPlaced = 13 "CQ_PLACED",
    /// Retirement's did.
    CqRetired = 14 "CQ_RETIRED",
    /// The next `cq_doorbell` or `cq_arm` did.
    CqCommand = 15 "CQ_COMMAND",
    /// The next `multicast_attach` took effect.
    Attached = 16 "ATTACHED",
    /// The search for the members of the next multicast frame's group began.
    Sought = 17 "SOUGHT",
    /// `chosen` in `trace_tx_fetch_o`: the arbiter took the next segment of a priority.
    TxChosen = 18 "TX_CHOSEN",
}

codes! {
    OpKind:
    Packet = 0 "PACKET",
    SqDoorbell = 1 "SQ_DOORBELL",
    RqDoorbell = 2 "RQ_DOORBELL",
    Reload = 3 "RELOAD",
    /// The scheduler chose the QP.
    Turn = 4 "TURN",
    /// A timer level gave the QP up.
    Timer = 5 "TIMER",
    /// A fetched work request or saved READ.
    Work = 6 "WORK",
    /// Placement finished with one or more packets.
    Notice = 7 "NOTICE",
    /// A batch of completions is done.
    Retired = 8 "RETIRED",
    Fill = 9 "FILL",
    Evict = 10 "EVICT",
    Modify = 11 "MODIFY",
    /// A completion found its queue full.
    Overflow = 12 "OVERFLOW",
    /// Host memory failed the payload of the packet at the pause gate.
    Unreadable = 13 "UNREADABLE",
}

codes! {
    Turn:
    Data = 0 "DATA",
    Ack = 1 "ACK",
    Cnp = 2 "CNP",
    Chores = 3 "CHORES",
}

codes! {
    ReadId:
    Context = 0 "CONTEXT",
    Work = 1 "WORK",
    Placement = 2 "PLACEMENT",
    Retire = 3 "RETIRE",
    TxRegion = 4 "TX_REGION",
    RxRegion = 5 "RX_REGION",
    TxPage = 6 "TX_PAGE",
    RxPage = 7 "RX_PAGE",
    ReadySpill = 8 "READY_SPILL",
    TimerSpill = 9 "TIMER_SPILL",
    Payload = 10 "PAYLOAD",
    /// Atomics, invalidation and registration.
    Serial = 11 "SERIAL",
}

codes! {
    WriteId:
    Context = 0 "CONTEXT",
    Completion = 1 "COMPLETION",
    SavedRead = 2 "SAVED_READ",
    ReadySpill = 3 "READY_SPILL",
    TimerSpill = 4 "TIMER_SPILL",
    Payload = 5 "PAYLOAD",
    Serial = 6 "SERIAL",
}

record! {
    /// A received frame. A field that the frame does not have is zero, as is every field from `va` on if its lengths disagree. Of several faults, the verdict names the first.
    ParsedFrame[128]:
    verdict: FrameVerdict = 0 + 4,
    /// It is RoCE, whole and not flagged by the MAC, so it has a BTH and an ICRC. If not, every later field is zero.
    is_roce: bool = 4 + 1,
    icrc_ok: bool = 5 + 1,
    encapsulation: Encapsulation = 6 + 2,
    has_vlan: bool = 8 + 1,
    /// It is accepted, and for the group whose GID is in `operand` (low half) and `compare`.
    multicast: bool = 9 + 1,
    /// The first entry of the GID table that it is addressed to; for a group, the first with its encapsulation and VLAN.
    gid_index: u8 = 10 + 3,
    /// The source GID. IPv4's is ::ffff:a.b.c.d.
    source_low: u64 = 13 + 64,
    source_high: u64 = 77 + 64,
    /// DSCP and ECN.
    traffic_class: u8 = 141 + 8,
    opcode: u8 = 149 + 8,
    solicited: bool = 157 + 1,
    pkey: u16 = 158 + 16,
    dest_qp: u32 = 174 + 24,
    ack_request: bool = 198 + 1,
    psn: Psn = 199 + 24,
    /// From the RETH or AtomicETH.
    va: u64 = 223 + 64,
    /// From the RETH or AtomicETH, or the DETH's Q_Key.
    rkey: u32 = 287 + 32,
    dma_length: u32 = 319 + 32,
    syndrome: u8 = 351 + 8,
    /// From the AETH, or the DETH's source QP.
    msn: u32 = 359 + 24,
    /// ImmDt or IETH.
    immediate: u32 = 383 + 32,
    /// The value to swap or add, or the AtomicAckETH.
    operand: u64 = 415 + 64,
    compare: u64 = 479 + 64,
    /// From the start of the frame.
    payload_offset: u8 = 543 + 8,
    /// Without the pad.
    payload_length: u16 = 551 + 13,
    /// The priority in its VLAN tag.
    pcp: u8 = 564 + 3,
}

record! {
    /// The start of a slot of a send or receive ring. A receive uses only `sge_count`, `length`, `local_va` and `lkey`.
    WorkRequest[64]:
    /// A `work_opcode`; any other value, or one that the QP's service lacks, fails with LOC_QP_OP_ERR.
    opcode: u8 = 0 + 8,
    /// Report success too, not only failure.
    signalled: bool = 8 + 1,
    solicited: bool = 9 + 1,
    /// Wait until earlier READs and atomics are in memory.
    fence: bool = 10 + 1,
    /// The payload follows in the slot, in place of `local_va` and `lkey`.
    is_inline: bool = 11 + 1,
    /// If not 0, this many `sge` records follow in the slot instead. Their lengths add up to `length`.
    sge_count: u8 = 12 + 4,
    /// FAST_REGISTER only: a region's bits from `local_write` to `remote_invalidate`.
    rights: u8 = 16 + 5,
    /// Bytes: at most 2^31, one path MTU on UD, and exactly 8 for an atomic.
    length: u32 = 32 + 32,
    /// An atomic's is aligned to 8.
    local_va: u64 = 64 + 64,
    lkey: u32 = 128 + 32,
    /// On UD the Q_Key; with bit 31 set, the QP's own is sent. The key to register or invalidate locally.
    rkey: u32 = 160 + 32,
    /// On UD the destination MAC address. For FAST_REGISTER, the region's address.
    remote_va: u64 = 192 + 64,
    /// Sent most significant byte first. For SEND_INVALIDATE, the key.
    immediate: u32 = 256 + 32,
    /// UD only.
    dest_qp: u32 = 288 + 24,
    /// UD only: the source address.
    gid_index: u8 = 312 + 3,
    /// The value to swap or add. On UD the low half of the destination GID.
    operand: u64 = 320 + 64,
    /// On UD its high half.
    compare: u64 = 384 + 64,
}

record! {
    /// One buffer of a scatter/gather list. An empty one needs no key.
    Sge[16]:
    va: u64 = 0 + 64,
    lkey: u32 = 64 + 32,
    length: u32 = 96 + 32,
}

record! {
    /// One slot of a reply ring: a READ or atomic that the responder has accepted. Only the NIC writes it. Its buffer fields lie where a work request's do.
    SavedRead[64]:
    kind: ReplyKind = 0 + 2,
    length: u32 = 32 + 32,
    va: u64 = 64 + 64,
    rkey: u32 = 128 + 32,
    psn: Psn = 160 + 24,
    msn: u32 = 192 + 24,
}

record! {
    /// One slot of the ring of atomics' results, which follows the reply ring and has as many slots. Only the NIC writes it.
    SavedAtomic[16]:
    psn: Psn = 0 + 24,
    original: u64 = 64 + 64,
}

record! {
    /// One slot of a completion ring.
    Completion[32]:
    qpn: u32 = 0 + 24,
    kind: CompletionKind = 24 + 2,
    /// The work request's position in its queue, counted from 0 modulo 2^16. For an event, its code.
    index: u16 = 32 + 16,
    status: Status = 48 + 4,
    has_immediate: bool = 56 + 1,
    /// The SEND invalidated the key in `immediate`.
    invalidated: bool = 57 + 1,
    /// The sender asked for an interrupt.
    solicited: bool = 58 + 1,
    /// The message's length, with 40 bytes of network header on UD; 0 on failure.
    length: u32 = 64 + 32,
    immediate: u32 = 96 + 32,
    /// UD only.
    source_qp: u32 = 128 + 24,
    /// 1 on the first lap of the ring, then alternating.
    phase: bool = 248 + 1,
}

record! {
    /// One slot of the region table, found by bits 8 and up of a key.
    Region[32]:
    /// All 32 bits must match.
    key: u32 = 0 + 32,
    /// Protection domain.
    pd: u16 = 32 + 16,
    valid: bool = 48 + 1,
    local_write: bool = 49 + 1,
    remote_write: bool = 50 + 1,
    remote_read: bool = 51 + 1,
    remote_atomic: bool = 52 + 1,
    /// A SEND with invalidate may clear `valid`.
    remote_invalidate: bool = 53 + 1,
    /// Work requests may register and invalidate it.
    fast: bool = 54 + 1,
    va: u64 = 64 + 64,
    length: u64 = 128 + 44,
    /// If it is `fast`, the most pages that it may span.
    pages: u32 = 172 + 20,
    /// The page table slot of the 4 KiB page that holds `va`. Further pages follow it.
    first_page: u32 = 192 + 32,
}

record! {
    /// One of the eight entries of the GID table, which lies in the registers: an address of this NIC, and how packets to and from it are carried.
    Gid[32]:
    /// The address. IPv4 uses only the low 32 bits.
    low: u64 = 0 + 64,
    high: u64 = 64 + 64,
    /// The 802.1Q VLAN; 0 is untagged.
    vlan: u16 = 128 + 12,
    encapsulation: Encapsulation = 144 + 2,
    valid: bool = 152 + 1,
}

record! {
    /// One slot of the page table.
    Page[8]:
    /// Bits 47:12 of the page's bus address.
    frame: u64 = 12 + 36,
}

record! {
    /// Written by the driver; the NIC never changes it. The other parts start as zeros, and are the NIC's alone.
    QpConfig[64]:
    qpn: u32 = 0 + 24,
    /// UD has no use for the `peer` fields, `gid_index`, or any from `timeout` on.
    service: Service = 24 + 2,
    peer_qpn: u32 = 26 + 24,
    peer_mac: u64 = 50 + 48,
    /// The peer's GID. IPv4's is ::ffff:a.b.c.d.
    peer_low: u64 = 98 + 64,
    peer_high: u64 = 162 + 64,
    /// Our own address: an entry of the GID table.
    gid_index: u8 = 226 + 3,
    udp_source: u16 = 229 + 16,
    /// DSCP and ECN.
    traffic_class: u8 = 245 + 8,
    pkey: u16 = 253 + 16,
    /// Protection domain.
    pd: u16 = 269 + 16,
    /// Path MTU as a power of two, 8 to 12.
    mtu_log: u8 = 285 + 4,
    remote_write: bool = 289 + 1,
    remote_read: bool = 290 + 1,
    remote_atomic: bool = 291 + 1,
    /// Bits 47:10 of the send ring's address.
    sq_ring: u64 = 292 + 38,
    /// Its slots as a power of two, 4 to 15. The other rings are described alike.
    sq_log: u8 = 330 + 4,
    rq_ring: u64 = 334 + 38,
    rq_log: u8 = 372 + 4,
    /// Receives come from a shared queue, whose ring `rq_ring` is.
    uses_srq: bool = 376 + 1,
    srq: u8 = 377 + 5,
    reply_ring: u64 = 382 + 38,
    /// The ring needs twice `max_dest_rd_atomic` slots.
    reply_log: u8 = 420 + 4,
    send_cq: u16 = 424 + 10,
    receive_cq: u16 = 434 + 10,
    /// The ACK timeout is 4 << `timeout` ticks; 0 disables it.
    timeout: u8 = 444 + 5,
    retry_count: u8 = 449 + 3,
    /// 7 is unlimited.
    rnr_retry: u8 = 452 + 3,
    min_rnr_timer: u8 = 455 + 5,
    /// 1 to 254.
    max_rd_atomic: u8 = 460 + 8,
    /// 1 to 254.
    max_dest_rd_atomic: u8 = 468 + 8,
    /// Acknowledge after this many packets even if none asks; 0 waits to be asked.
    ack_interval: u8 = 476 + 8,
    /// A slot of the send ring has 64 << `sq_stride` bytes; 0 to 2.
    sq_stride: u8 = 484 + 2,
    rq_stride: u8 = 486 + 2,
    /// The QP sends with the priority `pcp`, not that of its DSCP.
    sets_pcp: bool = 488 + 1,
    pcp: u8 = 489 + 3,
}

record! {
    RequesterState[64]:
    /// Work requests posted.
    sq_tail: u16 = 0 + 16,
    /// The next to fetch.
    fetch_index: u16 = 16 + 16,
    /// The one being sent.
    send_index: u16 = 32 + 16,
    /// The oldest not completed.
    retire_index: u16 = 48 + 16,
    /// The next to send.
    send_psn: Psn = 64 + 24,
    /// The first PSN of `send_index`.
    message_psn: Psn = 88 + 24,
    /// The first never sent.
    high_psn: Psn = 112 + 24,
    /// The oldest not acknowledged.
    unacked_psn: Psn = 136 + 24,
    /// Follows `unacked_psn` once READ data is in memory.
    placed_psn: Psn = 160 + 24,
    /// The first PSN of `retire_index`.
    retire_psn: Psn = 184 + 24,
    reads_pending: u8 = 208 + 8,
    retries_left: u8 = 216 + 3,
    rnr_retries_left: u8 = 219 + 3,
    timer: TimerMode = 222 + 2,
    /// In ticks.
    deadline: u64 = 224 + 36,
    /// Go back to `unacked_psn` once completions have caught up.
    rewind: bool = 260 + 1,
    /// This gap has had its resend.
    resent: bool = 261 + 1,
    /// `send_index` waits for earlier work to finish.
    blocked: bool = 262 + 1,
    retire_due: bool = 263 + 1,
    retire_busy: bool = 264 + 1,
    /// Nothing may complete until the transmit queue has passed `guard_ticket` segments, since they may read its buffer.
    guarded: bool = 265 + 1,
    guard_ticket: u8 = 266 + 8,
    /// Fetch 16 >> `fetch_shift` work requests at a time.
    fetch_shift: u8 = 274 + 3,
    /// For the first work request flushed.
    status: Status = 277 + 4,
    /// Placement is carrying out `send_index`, a registration or an invalidation.
    local_busy: bool = 281 + 1,
    /// Flips after each of those, since the keys of descriptors fetched earlier were checked too soon.
    fetch_epoch: bool = 282 + 1,
    /// The payload of `unreadable_psn` could not be read, so its work request must fail.
    unreadable: bool = 283 + 1,
    unreadable_psn: Psn = 284 + 24,
    /// What a slowed QP has sent ahead of its rate, replies included, in units of 2^-12 bytes.
    pace_debt: u32 = 308 + 28,
    /// When that was worked out, on the link's byte clock.
    pace_clock: u32 = 336 + 32,
}

record! {
    ResponderState[64]:
    expected_psn: Psn = 0 + 24,
    msn: u32 = 24 + 24,
    nak_sent: bool = 48 + 1,
    /// The message in progress.
    message: MessageKind = 49 + 2,
    /// Its bytes so far.
    offset: u32 = 51 + 32,
    /// The RETH of the latest WRITE.
    va: u64 = 83 + 64,
    rkey: u32 = 147 + 32,
    length: u32 = 179 + 32,
    /// Receives posted, or taken from the shared queue.
    rq_tail: u16 = 211 + 16,
    /// Receives consumed.
    rq_head: u16 = 227 + 16,
    /// Packets since the last one acknowledged.
    since_ack: u8 = 243 + 8,
    has_read: bool = 251 + 1,
    /// Just past the latest READ accepted.
    read_end_psn: Psn = 252 + 24,
    /// Just past the latest READ queued, which may be a duplicate.
    queued_end_psn: Psn = 276 + 24,
    /// READs queued.
    reply_tail: u16 = 300 + 16,
    /// READs that are in the reply ring, with all earlier writes in memory.
    reply_ready: u16 = 316 + 16,
    /// The next to fetch.
    reply_fetch: u16 = 332 + 16,
    /// The one being answered.
    reply_head: u16 = 348 + 16,
    /// Its packets sent.
    reply_sent: u32 = 364 + 24,
    /// How many at the head of the queue are duplicates.
    duplicates: u8 = 388 + 8,
    ack_pending: bool = 396 + 1,
    ack_syndrome: u8 = 397 + 8,
    ack_psn: Psn = 405 + 24,
    ack_msn: u32 = 429 + 24,
    /// As the requester's, for the reply ring.
    fetch_shift: u8 = 453 + 3,
    /// A message has claimed the receive at `rq_head`.
    holding: bool = 456 + 1,
    /// Atomics executed, modulo 256.
    atomic_tail: u8 = 457 + 8,
    /// How many of their results are remembered.
    atomics_saved: u8 = 465 + 8,
}

record! {
    SharedState[32]:
    /// UD only.
    qkey: u32 = 0 + 32,
    state: QpState = 32 + 3,
    /// It has left RESET at some time, so it must be written back.
    used: bool = 35 + 1,
    /// A bit for each `event` still to report.
    events: u16 = 36 + 9,
    /// COMM_EST has been raised.
    established: bool = 45 + 1,
    /// SQ_DRAINED is still to come.
    draining: bool = 46 + 1,
    /// LAST_WQE_REACHED has been raised.
    left_srq: bool = 47 + 1,
    /// In ERROR on its way to RESET.
    resetting: bool = 48 + 1,
    /// Descriptors asked for and not yet committed.
    work_in_flight: u16 = 49 + 11,
    drain: DrainState = 60 + 2,
    /// Placement has seen this QP, so its failure bit there is meaningful.
    placement_used: bool = 62 + 1,
    /// A bit for each `turn` that the QP is queued for.
    queued: u8 = 63 + 4,
    /// A bit for each timer level that holds the QP.
    armed: u16 = 67 + 12,
    /// READ replies go before requests on the next data turn. Each kind yields once it has fetched or sent.
    replies_first: bool = 79 + 1,
    cnp_pending: bool = 80 + 1,
    cnp_sent: bool = 81 + 1,
    cnp_tick: u16 = 82 + 16,
    /// DCQCN's Rc, as a share of the link's rate in units of 2^-20. It and the rest are zero unless a CNP has slowed the QP.
    rate_current: u32 = 98 + 20,
    /// Rt.
    rate_target: u32 = 118 + 20,
    /// T: the increases that the timer has made since the last cut.
    rate_periods: u8 = 138 + 8,
    /// B: those that the byte counter has made.
    rate_bursts: u8 = 146 + 8,
    /// When the present `rate_recovery` began.
    rate_tick: u32 = 154 + 24,
    /// Sent towards the next `recovery_bytes`.
    rate_bytes: u32 = 178 + 25,
    /// In units of 2^-15.
    alpha: u16 = 203 + 16,
    /// When the present `alpha_period` began.
    alpha_tick: u32 = 219 + 24,
    /// `pace_debt` is too great to send more.
    paced: bool = 243 + 1,
}

record! {
    /// Four of these, oldest first: runs of consecutive READs and atomics that await their responses. Unused ones are zero.
    ReadRun[8]:
    /// The first PSN of the run's oldest READ.
    psn: Psn = 0 + 24,
    /// That READ's position in the send queue.
    index: u16 = 24 + 16,
    count: u8 = 40 + 8,
}

record! {
    LookupTrace[16]:
    kind: OpKind = 0 + 4,
    /// The QP's slot in the QP table.
    qp: u16 = 4 + 16,
    /// The scheduler queue, the timer level, or how many notices were merged, plus 128 if they are the requester's progress.
    detail: u8 = 20 + 8,
    hit: bool = 28 + 1,
    /// The cache entry: set * ways + way.
    entry: u16 = 29 + 16,
}

record! {
    CommitTrace[32]:
    kind: OpKind = 0 + 4,
    qp: u16 = 4 + 16,
    outcome: Outcome = 20 + 5,
    tick: u64 = 25 + 36,
    /// The link's byte clock.
    link_bytes: u32 = 61 + 32,
    /// The QP's priority is paused.
    paused: bool = 93 + 1,
    /// Its transmit queue has room. The other `room` fields are alike.
    tx_room: bool = 94 + 1,
    cnp_room: bool = 95 + 1,
    fetch_room: bool = 96 + 1,
    retire_room: bool = 97 + 1,
    placement_room: bool = 98 + 1,
    /// A doorbell may fetch without waiting for a turn.
    at_once: bool = 99 + 1,
}

record! {
    KeyTrace[8]:
    allowed: bool = 0 + 1,
    /// Page table slot * 4096 + offset; zero if not allowed, empty, inline or a list.
    position: u64 = 1 + 44,
    /// A list to send was not kept, since its priority is paused.
    deferred: bool = 45 + 1,
}

record! {
    FetchTrace[4]:
    traffic_priority: u8 = 0 + 3,
    /// Segments queued on that priority before this one, modulo 256.
    segment: u8 = 3 + 8,
    /// The packet's number within it.
    packet: u8 = 11 + 6,
    /// For TX_CHOSEN, which has no use for the other fields.
    chosen: u8 = 17 + 3,
}

/// Where each part lies within a QP's context.
pub mod context_offset {
    pub const QP_CONFIG: usize = 0;
    pub const REQUESTER_STATE: usize = 64;
    pub const RESPONDER_STATE: usize = 128;
    pub const SHARED_STATE: usize = 192;
    pub const READ_RUN: usize = 224;
}

/// Register addresses.
pub mod reg {
    /// Starts the NIC and its clocks. Set the registers up to `rate_recovery`, and those from 0x300 on, first.
    pub const ENABLE: u16 = 0x0;
    /// The MAC address, the first byte on the wire in bits 47:40.
    pub const MAC: u16 = 0x8;
    /// Address of the QP table. Tables are aligned to 4 KiB.
    pub const QP_TABLE: u16 = 0x10;
    /// Address of the region table.
    pub const REGION_TABLE: u16 = 0x18;
    /// Address of the page table.
    pub const PAGE_TABLE: u16 = 0x20;
    /// Address of the NIC's own memory for its scheduler and timer queues: 256 bytes for each slot of the QP table.
    pub const SPILL_AREA: u16 = 0x28;
    /// Slots in the QP table as a power of two, 4 to 16.
    pub const QP_TABLE_LOG: u16 = 0x30;
    /// Slots in the region table as a power of two, up to 24.
    pub const REGION_TABLE_LOG: u16 = 0x34;
    /// Cycles in a timer tick. Timeouts are true to the protocol when a tick is 1.024 us.
    pub const TICK_CYCLES: u16 = 0x38;
    /// Bits that the link carries in a cycle, for pause times and pacing.
    pub const LINK_BITS: u16 = 0x3c;
    /// A bit for each lossless priority: it sends and obeys pause.
    pub const PFC_ENABLE: u16 = 0x40;
    /// Pause a priority once it holds this much of the receive buffer. It resets to a quarter of `RX_BUFFER_BYTES`.
    pub const XOFF_BYTES: u16 = 0x44;
    /// Resume it once it holds no more than this. It resets to three quarters of that.
    pub const XON_BYTES: u16 = 0x48;
    /// The pause time to ask for.
    pub const PAUSE_QUANTA: u16 = 0x4c;
    /// DSCP and ECN of CNPs.
    pub const CNP_CLASS: u16 = 0x50;
    /// Fewest ticks between two CNPs of a QP.
    pub const CNP_INTERVAL: u16 = 0x54;
    /// DCQCN's increase timer: ticks without a CNP after which a slowed QP raises its rate.
    pub const RATE_RECOVERY: u16 = 0x58;
    /// Slots as a power of two, 4 to 21, for `cq_install`.
    pub const CQ_LOG: u16 = 0x5c;
    /// Ring address, aligned to 1 KiB, for `cq_install`.
    pub const CQ_RING: u16 = 0x60;
    /// For `qp_modify`: the Q_Key for INIT, and the first PSN to expect for RTR or to send for RTS.
    pub const MODIFY_VALUE: u16 = 0x68;
    /// For `multicast_attach`: the low half of the group's GID.
    pub const GROUP_LOW: u16 = 0x70;
    /// Its high half.
    pub const GROUP_HIGH: u16 = 0x78;
    /// Starts this completion queue, 0 to 1023, on the ring given by `cq_ring` and `cq_log`.
    pub const CQ_INSTALL: u16 = 0x80;
    /// Reads the configuration in this slot of the QP table afresh. Write it after any change there.
    pub const QP_RELOAD: u16 = 0x84;
    /// QP table slot in bits 31:16; work requests posted so far, modulo 2^16, in bits 15:0.
    pub const SQ_DOORBELL: u16 = 0x88;
    /// The same for receives.
    pub const RQ_DOORBELL: u16 = 0x8c;
    /// Forgets cached regions and pages. Write it after changing either table.
    pub const TABLES_CHANGED: u16 = 0x90;
    /// Empties this shared receive queue, 0 to 31.
    pub const SRQ_INSTALL: u16 = 0x94;
    /// The shared receive queue in bits 20:16; receives posted so far, modulo 2^16, in bits 15:0.
    pub const SRQ_DOORBELL: u16 = 0x98;
    /// Fills the place in bits 28:24 of the group's bucket with the group and the QPN in bits 23:0, or empties it if bit 31 is clear.
    pub const MULTICAST_ATTACH: u16 = 0x9c;
    /// QP doorbells, reloads, modifications and attachments written that have not yet taken effect.
    pub const COMMANDS_PENDING: u16 = 0xa0;
    /// Takes the oldest interrupt: bit 31 if there is one, and its completion queue in bits 9:0. Bit 30 shows that `bus_fault` is set.
    pub const INTERRUPT: u16 = 0xa4;
    /// 1 until no access is left whose key may have been checked before the latest `tables_changed`.
    pub const TABLES_CHANGING: u16 = 0xa8;
    /// Bit 31 once an error response has halted the NIC, with bit 4 for a write and its `read_id` or `write_id` in bits 3:0.
    pub const BUS_FAULT: u16 = 0xac;
    /// QP table slot in bits 31:16; the `qp_state` to move to in bits 2:0. An illegal step is ignored.
    pub const QP_MODIFY: u16 = 0xb0;
    /// Completion queue in bits 31:22; completions taken so far, modulo 2^22, in bits 21:0.
    pub const CQ_DOORBELL: u16 = 0xb4;
    /// The queue in bits 9:0 interrupts once, as soon as it holds a completion not yet taken; with bit 10, a solicited one or a failure.
    pub const CQ_ARM: u16 = 0xb8;
    /// Received frames: a word for each `frame_verdict`. Counters wrap at 2^32.
    pub const FRAME_COUNTERS: u16 = 0x100;
    /// A word for each `outcome`.
    pub const OUTCOME_COUNTERS: u16 = 0x180;
    /// A word for each `port_event`.
    pub const PORT_COUNTERS: u16 = 0x200;
    /// A word for each `rdma_counter`.
    pub const RDMA_COUNTERS: u16 = 0x280;
    /// DCQCN's byte counter: a slowed QP also raises its rate after sending this much.
    pub const RECOVERY_BYTES: u16 = 0x300;
    /// F: increases are additive once the timer or the byte counter has made this many, and hyper once both have.
    pub const FAST_STEPS: u16 = 0x304;
    /// Rai. Rates are shares of the link's, in units of 2^-20.
    pub const ADDITIVE_INCREASE: u16 = 0x308;
    /// Rhai.
    pub const HYPER_INCREASE: u16 = 0x30c;
    /// No cut goes below this rate.
    pub const MIN_RATE: u16 = 0x310;
    /// A CNP is ignored within this many ticks of a cut, unless the rate has risen since.
    pub const CUT_INTERVAL: u16 = 0x314;
    /// Every cut sets the target to the rate before it. If 0, only a cut that follows an increase does.
    pub const CLAMP_TARGET: u16 = 0x318;
    /// Alpha at a QP's first cut, in units of 1/1024.
    pub const INITIAL_ALPHA: u16 = 0x31c;
    /// g, in units of 1/1024.
    pub const ALPHA_GAIN: u16 = 0x320;
    /// Ticks without a CNP after which alpha decays.
    pub const ALPHA_PERIOD: u16 = 0x324;
    /// A received frame with a VLAN tag has the priority of its PCP, not of its DSCP.
    pub const TRUST_PCP: u16 = 0x340;
    /// Send PAUSE instead of PFC, count all received frames as priority 0, and obey pause on every priority. `pfc_enable` must not be 0.
    pub const GLOBAL_PAUSE: u16 = 0x344;
    /// Stop pausing a priority after this many ticks without a break, until it has drained. 0 is never.
    pub const SEND_WATCHDOG: u16 = 0x348;
    /// Ignore a priority's pause after this many ticks without a break, until it ends. 0 is never.
    pub const OBEY_WATCHDOG: u16 = 0x34c;
    /// ACKs and NAKs use `cnp_class`, unless their QP has accepted a READ or an atomic, whose response they could overtake.
    pub const EXPRESS_ACKS: u16 = 0x350;
    /// Eight `gid` records, one after another. Change only an entry that no QP uses.
    pub const GID_TABLE: u16 = 0x400;
    /// A word for each priority: its share of the link, in bytes. 0 is strict: it goes before all that have a weight, and before lower strict ones.
    pub const WEIGHT: u16 = 0x500;
    /// If not 0, it replaces `xoff_bytes` for this priority.
    pub const PRIORITY_XOFF: u16 = 0x520;
    /// It then replaces `xon_bytes`.
    pub const PRIORITY_XON: u16 = 0x540;
    /// If not 0, the priority has this much above its XOFF threshold, and all below it, to itself. The others share the rest of the receive buffer.
    pub const HEADROOM: u16 = 0x560;
    /// Quanta after which the priority's pause is renewed. 0 is half of `pause_quanta`.
    pub const PAUSE_REFRESH: u16 = 0x580;
    /// A word for each DSCP: its priority.
    pub const DSCP_PRIORITY: u16 = 0x600;
}

settings! {
    /// Starts the NIC and its clocks. Set the registers up to `rate_recovery`, and those from 0x300 on, first.
    enable: bool = 0x0 + 1 reset [0],
    /// The MAC address, the first byte on the wire in bits 47:40.
    mac: u64 = 0x8 + 48 reset [0],
    /// Address of the QP table. Tables are aligned to 4 KiB.
    qp_table: u64 = 0x10 + 48 reset [0],
    /// Address of the region table.
    region_table: u64 = 0x18 + 48 reset [0],
    /// Address of the page table.
    page_table: u64 = 0x20 + 48 reset [0],
    /// Address of the NIC's own memory for its scheduler and timer queues: 256 bytes for each slot of the QP table.
    spill_area: u64 = 0x28 + 48 reset [0],
    /// Slots in the QP table as a power of two, 4 to 16.
    qp_table_log: u8 = 0x30 + 5 reset [16],
    /// Slots in the region table as a power of two, up to 24.
    region_table_log: u8 = 0x34 + 5 reset [16],
    /// Cycles in a timer tick. Timeouts are true to the protocol when a tick is 1.024 us.
    tick_cycles: u16 = 0x38 + 16 reset [256],
    /// Bits that the link carries in a cycle, for pause times and pacing.
    link_bits: u16 = 0x3c + 11 reset [400],
    /// A bit for each lossless priority: it sends and obeys pause.
    pfc_enable: u8 = 0x40 + 8 reset [8],
    /// Pause a priority once it holds this much of the receive buffer. It resets to a quarter of `RX_BUFFER_BYTES`.
    xoff_bytes: u32 = 0x44 + 24 reset [32768],
    /// Resume it once it holds no more than this. It resets to three quarters of that.
    xon_bytes: u32 = 0x48 + 24 reset [24576],
    /// The pause time to ask for.
    pause_quanta: u16 = 0x4c + 16 reset [65535],
    /// DSCP and ECN of CNPs.
    cnp_class: u8 = 0x50 + 8 reset [194],
    /// Fewest ticks between two CNPs of a QP.
    cnp_interval: u16 = 0x54 + 16 reset [4],
    /// DCQCN's increase timer: ticks without a CNP after which a slowed QP raises its rate.
    rate_recovery: u16 = 0x58 + 16 reset [55],
    /// Slots as a power of two, 4 to 21, for `cq_install`.
    cq_log: u8 = 0x5c + 5 reset [0],
    /// Ring address, aligned to 1 KiB, for `cq_install`.
    cq_ring: u64 = 0x60 + 48 reset [0],
    /// For `qp_modify`: the Q_Key for INIT, and the first PSN to expect for RTR or to send for RTS.
    modify_value: u32 = 0x68 + 32 reset [0],
    /// For `multicast_attach`: the low half of the group's GID.
    group_low: u64 = 0x70 + 64 reset [0],
    /// Its high half.
    group_high: u64 = 0x78 + 64 reset [0],
    /// DCQCN's byte counter: a slowed QP also raises its rate after sending this much.
    recovery_bytes: u32 = 0x300 + 24 reset [10485760],
    /// F: increases are additive once the timer or the byte counter has made this many, and hyper once both have.
    fast_steps: u8 = 0x304 + 8 reset [5],
    /// Rai. Rates are shares of the link's, in units of 2^-20.
    additive_increase: u32 = 0x308 + 20 reset [3072],
    /// Rhai.
    hyper_increase: u32 = 0x30c + 20 reset [8192],
    /// No cut goes below this rate.
    min_rate: u32 = 0x310 + 20 reset [1024],
    /// A CNP is ignored within this many ticks of a cut, unless the rate has risen since.
    cut_interval: u16 = 0x314 + 16 reset [0],
    /// Every cut sets the target to the rate before it. If 0, only a cut that follows an increase does.
    clamp_target: bool = 0x318 + 1 reset [1],
    /// Alpha at a QP's first cut, in units of 1/1024.
    initial_alpha: u16 = 0x31c + 10 reset [1023],
    /// g, in units of 1/1024.
    alpha_gain: u16 = 0x320 + 10 reset [4],
    /// Ticks without a CNP after which alpha decays.
    alpha_period: u16 = 0x324 + 16 reset [55],
    /// A received frame with a VLAN tag has the priority of its PCP, not of its DSCP.
    trust_pcp: bool = 0x340 + 1 reset [0],
    /// Send PAUSE instead of PFC, count all received frames as priority 0, and obey pause on every priority. `pfc_enable` must not be 0.
    global_pause: bool = 0x344 + 1 reset [0],
    /// Stop pausing a priority after this many ticks without a break, until it has drained. 0 is never.
    send_watchdog: u32 = 0x348 + 20 reset [0],
    /// Ignore a priority's pause after this many ticks without a break, until it ends. 0 is never.
    obey_watchdog: u32 = 0x34c + 20 reset [0],
    /// ACKs and NAKs use `cnp_class`, unless their QP has accepted a READ or an atomic, whose response they could overtake.
    express_acks: bool = 0x350 + 1 reset [0],
    /// A word for each priority: its share of the link, in bytes. 0 is strict: it goes before all that have a weight, and before lower strict ones.
    weight: [u8; 8] = 0x500 + 8 reset [16, 16, 16, 16, 16, 16, 16, 16],
    /// If not 0, it replaces `xoff_bytes` for this priority.
    priority_xoff: [u32; 8] = 0x520 + 21 reset [0, 0, 0, 0, 0, 0, 0, 0],
    /// It then replaces `xon_bytes`.
    priority_xon: [u32; 8] = 0x540 + 21 reset [0, 0, 0, 0, 0, 0, 0, 0],
    /// If not 0, the priority has this much above its XOFF threshold, and all below it, to itself. The others share the rest of the receive buffer.
    headroom: [u32; 8] = 0x560 + 21 reset [0, 0, 0, 0, 0, 0, 0, 0],
    /// Quanta after which the priority's pause is renewed. 0 is half of `pause_quanta`.
    pause_refresh: [u16; 8] = 0x580 + 15 reset [0, 0, 0, 0, 0, 0, 0, 0],
    /// A word for each DSCP: its priority.
    dscp_priority: [u8; 64] = 0x600 + 3 reset [0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1, 2, 2, 2, 2, 2, 2, 2, 2, 3, 3, 3, 3, 3, 3, 3, 3, 4, 4, 4, 4, 4, 4, 4, 4, 5, 5, 5, 5, 5, 5, 5, 5, 6, 6, 6, 6, 6, 6, 6, 6, 7, 7, 7, 7, 7, 7, 7, 7],
}

impl Settings {
    /// Each register's name, address and width in bits, but no table's. A priority's is like `weight_3`.
    pub const REGISTERS: &[(&str, u16, u32)] = &[
        ("enable", 0x0, 1),
        ("mac", 0x8, 48),
        ("qp_table", 0x10, 48),
        ("region_table", 0x18, 48),
        ("page_table", 0x20, 48),
        ("spill_area", 0x28, 48),
        ("qp_table_log", 0x30, 5),
        ("region_table_log", 0x34, 5),
        ("tick_cycles", 0x38, 16),
        ("link_bits", 0x3c, 11),
        ("pfc_enable", 0x40, 8),
        ("xoff_bytes", 0x44, 24),
        ("xon_bytes", 0x48, 24),
        ("pause_quanta", 0x4c, 16),
        ("cnp_class", 0x50, 8),
        ("cnp_interval", 0x54, 16),
        ("rate_recovery", 0x58, 16),
        ("cq_log", 0x5c, 5),
        ("cq_ring", 0x60, 48),
        ("modify_value", 0x68, 32),
        ("group_low", 0x70, 64),
        ("group_high", 0x78, 64),
        ("recovery_bytes", 0x300, 24),
        ("fast_steps", 0x304, 8),
        ("additive_increase", 0x308, 20),
        ("hyper_increase", 0x30c, 20),
        ("min_rate", 0x310, 20),
        ("cut_interval", 0x314, 16),
        ("clamp_target", 0x318, 1),
        ("initial_alpha", 0x31c, 10),
        ("alpha_gain", 0x320, 10),
        ("alpha_period", 0x324, 16),
        ("trust_pcp", 0x340, 1),
        ("global_pause", 0x344, 1),
        ("send_watchdog", 0x348, 20),
        ("obey_watchdog", 0x34c, 20),
        ("express_acks", 0x350, 1),
        ("weight_0", 0x500, 8),
        ("weight_1", 0x504, 8),
        ("weight_2", 0x508, 8),
        ("weight_3", 0x50c, 8),
        ("weight_4", 0x510, 8),
        ("weight_5", 0x514, 8),
        ("weight_6", 0x518, 8),
        ("weight_7", 0x51c, 8),
        ("priority_xoff_0", 0x520, 21),
        ("priority_xoff_1", 0x524, 21),
        ("priority_xoff_2", 0x528, 21),
        ("priority_xoff_3", 0x52c, 21),
        ("priority_xoff_4", 0x530, 21),
        ("priority_xoff_5", 0x534, 21),
        ("priority_xoff_6", 0x538, 21),
        ("priority_xoff_7", 0x53c, 21),
        ("priority_xon_0", 0x540, 21),
        ("priority_xon_1", 0x544, 21),
        ("priority_xon_2", 0x548, 21),
        ("priority_xon_3", 0x54c, 21),
        ("priority_xon_4", 0x550, 21),
        ("priority_xon_5", 0x554, 21),
        ("priority_xon_6", 0x558, 21),
        ("priority_xon_7", 0x55c, 21),
        ("headroom_0", 0x560, 21),
        ("headroom_1", 0x564, 21),
        ("headroom_2", 0x568, 21),
        ("headroom_3", 0x56c, 21),
        ("headroom_4", 0x570, 21),
        ("headroom_5", 0x574, 21),
        ("headroom_6", 0x578, 21),
        ("headroom_7", 0x57c, 21),
        ("pause_refresh_0", 0x580, 15),
        ("pause_refresh_1", 0x584, 15),
        ("pause_refresh_2", 0x588, 15),
        ("pause_refresh_3", 0x58c, 15),
        ("pause_refresh_4", 0x590, 15),
        ("pause_refresh_5", 0x594, 15),
        ("pause_refresh_6", 0x598, 15),
        ("pause_refresh_7", 0x59c, 15),
    ];
}
