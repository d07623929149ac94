// A set-associative, write-back cache of QP contexts, and the registers of the commit stage's three steps. An operation
// is *prepared* with its QP's configuration, *applied* to the state, and *settled* with where the QP waits. Each step
// sees what the operation before stored there. One that misses is parked, as are later ones for its QP; others go on.
// Latency: 2 cycles to the first step on a hit. Throughput: 1 operation per cycle; a fill or an eviction takes one too.
module qp_cache
  import layout_pkg::*, nic_pkg::*;
#(
  parameter int DataWidth  = 512,
  parameter int Entries    = 256,
  parameter int Ways       = 4,
  parameter int Parked     = queue_depth(DataWidth, 64),
  parameter int TicketBits = 12,
  parameter int Evictions  = queue_depth(DataWidth, 32)  // under way at once
) (
  input  logic                   clk_i,
  input  logic                   rst_ni,
  input  address_t               table_i,
  input  logic                   in_valid_i,
  output logic                   in_ready_o,
  input  op_t                    in_op_i,
  output logic                   lookup_o,
  output lookup_trace_t          lookup_trace_o,

  input  logic                   hold_i,  // start no more operations
  output logic                   prepares_o,
  output op_t                    prepared_op_o,
  output qp_config_t             prepared_cfg_o,
  output logic                   applies_o,
  output op_t                    applied_op_o,
  output qp_t                    applied_qp_o,  // its waits are stale
  input  qp_t                    applied_qp_i,
  output logic                   settles_o,
  output op_head_t               settled_op_o,
  output qp_t                    settled_qp_o,
  input  waits_t                 settled_waits_i,

  output logic                   read_valid_o,
  input  logic                   read_ready_i,
  output burst_t                 read_burst_o,
  input  logic                   read_beat_i,
  input  logic [DataWidth-1:0]   read_data_i,
  output logic                   write_valid_o,
  input  logic                   write_ready_i,
  output burst_t                 write_burst_o,
  output logic [DataWidth-1:0]   write_data_o,
  output logic [DataWidth/8-1:0] write_strobes_o,
  input  logic                   write_done_i
);
  typedef logic [$clog2(Entries)-1:0] entry_t;
  typedef logic [TicketBits-1:0] ticket_t;

  typedef struct packed {
    logic   awaits_fill;
    entry_t entry;
    op_t    op;
  } parked_t;

  typedef struct packed {
    logic   refresh;  // of an entry that holds this QP already
    entry_t entry;
    slot_t  slot;
  } fill_t;

  localparam int StateBits = $bits(qp_t) - $bits(qp_config_t);

  op_t op;
  parked_t head;
  fill_t fill;
  entry_t entry, next_entry, prepared_q, applied_q, settled_q;
  slot_t victim, missed;
  ticket_t parked_q, resumed_q;
  logic [8*ContextBytes-1:0] record;
  logic [$clog2(Parked):0] parked, filled_q, unused_fills, unused_misses;
  logic looking, hit, in_use, has_victim, evicts, fetches, parks, may_evict, has_missed, write_pending;
  logic head_valid, filling, resume, stage_free, may_park, may_fetch, start, unused_fill_valid;

  skid_buffer #(.item_t(op_t)) u_lookup (
    .clk_i, .rst_ni, .in_valid_i, .in_ready_o, .in_item_i(in_op_i),
    .out_valid_o(looking), .out_ready_i(lookup_o), .out_item_o(op)
  );

  qp_tags #(.Entries(Entries), .Ways(Ways), .TicketBits(TicketBits)) u_tags (
    .clk_i, .rst_ni, .slot_i(op.slot), .parked_i(parked_q), .resumed_i(resumed_q), .hit_o(hit), .in_use_o(in_use),
    .entry_o(entry), .has_victim_o(has_victim), .victim_o(victim), .park_i(lookup_o && parks)
  );

  assign resume     = head_valid && (!head.awaits_fill || filled_q != '0) && !filling && !hold_i;
  assign stage_free = !filling && !resume && !hold_i;

  assign fetches   = !hit || op.kind == OP_KIND_RELOAD;
  assign evicts    = !hit && has_victim;
  assign parks     = fetches || in_use;
  assign may_park  = looking && !parked[$clog2(Parked)];
  assign may_fetch = may_park && !in_use && (!evicts || (stage_free && may_evict));
  assign lookup_o  = fetches ? may_fetch : in_use ? may_park : looking && stage_free;

  assign lookup_trace_o = '{kind: op.kind, qp: op.slot, detail: op.detail, hit: hit, entry: 16'(entry)};

  fifo #(.item_t(parked_t), .Depth(Parked)) u_parked (
    .clk_i, .rst_ni, .push_i(lookup_o && parks), .item_i({fetches, entry, op}), .count_o(parked),
    .valid_o(head_valid), .pop_i(resume), .item_o(head)
  );

  fifo #(.item_t(slot_t), .Depth(Parked)) u_misses (
    .clk_i, .rst_ni, .push_i(fetches && may_fetch), .item_i(op.slot), .count_o(unused_misses),
    .valid_o(has_missed), .pop_i(read_ready_i), .item_o(missed)
  );

  // A refill must not overtake its own write-back. It waits here, so that look-ups go on.
  assign read_valid_o = has_missed && !write_pending;

  fifo #(.item_t(fill_t), .Depth(Parked)) u_fills (
    .clk_i, .rst_ni, .push_i(fetches && may_fetch), .item_i({hit, entry, op.slot}), .count_o(unused_fills),
    .valid_o(unused_fill_valid), .pop_i(filling), .item_o(fill)
  );

  record_reader #(.DataWidth(DataWidth), .Bytes(ContextBytes)) u_reader (
    .clk_i, .rst_ni, .address_i(table_i + {24'b0, missed, 8'b0}), .count_i(5'd1), .burst_o(read_burst_o),
    .beat_i(read_beat_i), .data_i(read_data_i),
    .valid_o(filling), .record_o(record)
  );

  assign start      = filling || resume || (lookup_o && (evicts || !parks));
  assign next_entry = filling ? fill.entry : resume ? head.entry : entry;

  // A reload takes only the configuration, since the rest in memory is stale.
  logic [StateBits-1:0] state, stepped;
  qp_config_t cfg_q;
  qp_t fetched_q, result_q;
  waits_t waits;
  logic [2:0] replaces_q;  // at each step
  logic configures_q;

  assign applied_qp_o = {state, cfg_q};
  assign stepped      = replaces_q[1] ? fetched_q[$bits(qp_t)-1-:StateBits] : applied_qp_i[$bits(qp_t)-1-:StateBits];

  update_ram #(.word_t(qp_config_t), .Depth(Entries)) u_configurations (
    .clk_i, .next_address_i(next_entry), .address_i(prepared_q), .word_o(prepared_cfg_o),
    .write_i(configures_q), .word_i(fetched_q.cfg)
  );

  update_ram #(.word_t(logic [StateBits-1:0]), .Depth(Entries)) u_states (
    .clk_i, .next_address_i(prepared_q), .address_i(applied_q), .word_o(state), .write_i(applies_o), .word_i(stepped)
  );

  update_ram #(.word_t(waits_t), .Depth(Entries)) u_waits (
    .clk_i, .next_address_i(applied_q), .address_i(settled_q), .word_o(waits),
    .write_i(settles_o), .word_i(settled_waits_i)
  );

  always_comb begin
    settled_qp_o = result_q;
    if (!replaces_q[2]) {settled_qp_o.shared.queued, settled_qp_o.shared.armed} = waits;
  end

  write_back #(.DataWidth(DataWidth), .Pending(Evictions)) u_write_back (
    .clk_i, .rst_ni, .table_i, .room_o(may_evict), .announce_i(evicts && may_fetch), .victim_i(victim),
    .wanted_i(missed), .pending_o(write_pending), .evict_i(settles_o && settled_op_o.kind == OP_KIND_EVICT),
    .slot_i(settled_op_o.slot), .qp_i(settled_qp_o),
    .write_valid_o, .write_ready_i, .write_burst_o, .write_data_o, .write_strobes_o, .write_done_i
  );

  always_ff @(posedge clk_i) begin
    {settles_o, applies_o, prepares_o} <= {applies_o, prepares_o, start};
    {settled_q, applied_q, prepared_q} <= {applied_q, prepared_q, next_entry};
    replaces_q   <= {replaces_q[1:0], filling && !fill.refresh};
    configures_q <= filling;
    // A context takes two beats or more, so this holds until the fill is applied.
    if (filling) fetched_q <= unpack_context(record);
    if (filling || resume || looking) begin
      prepared_op_o <= resume ? head.op : op;
      if (filling) {prepared_op_o.kind, prepared_op_o.slot} <= {OP_KIND_FILL, fill.slot};
      else if (!resume && evicts) {prepared_op_o.kind, prepared_op_o.slot} <= {OP_KIND_EVICT, victim};
    end
    if (prepares_o) {applied_op_o, cfg_q} <= {prepared_op_o, prepared_cfg_o};
    if (applies_o) begin
      settled_op_o <= '{kind: applied_op_o.kind, slot: applied_op_o.slot, detail: applied_op_o.detail};
      result_q     <= {stepped, applied_qp_i.cfg};
`ifndef SYNTHESIS
      // A fill is prepared with the configuration that it replaces. Only the trace looks at that.
      if (applied_op_o.kind == OP_KIND_FILL) result_q.cfg <= fetched_q.cfg;
`endif
    end
    if (lookup_o && parks) parked_q <= parked_q + 1'b1;
    if (resume) resumed_q <= resumed_q + 1'b1;
    filled_q <= filled_q + $bits(filled_q)'(filling) - $bits(filled_q)'(resume && head.awaits_fill);
    if (!rst_ni) {prepares_o, applies_o, settles_o, parked_q, resumed_q, filled_q} <= '0;
  end
endmodule
