// A set-associative, write-back cache of QP contexts. It hands the commit stage one operation a cycle
// with its context, and stores the result, forwarding it if the next operation is for the same QP.
// An operation that misses is parked, as are later ones for its QP; all others go on.
// Latency: 2 cycles on a hit. Throughput: 1 operation per cycle; a fill or an eviction takes one too.
module qp_cache
  import layout_pkg::*, nic_pkg::*;
#(
  parameter int DataWidth  = 512,
  parameter int Entries    = 256,
  parameter int Ways       = 4,
  parameter int Parked     = 64,
  parameter int TicketBits = 12,
  parameter int Evictions  = 16  // under way at once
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
  output logic                   commit_o,
  output op_t                    op_o,
  output qp_t                    qp_o,
  input  qp_t                    qp_i,

  output logic                   read_valid_o,
  input  logic                   read_ready_i,
  output burst_t                 read_burst_o,
  input  logic                   read_beat_i,
  input  logic [DataWidth-1:0]   read_data_i,
  input  logic                   read_last_i,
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

  op_t op;
  parked_t head;
  fill_t fill;
  entry_t entry, next_entry, entry_q;
  slot_t victim;
  ticket_t parked_q, resumed_q;
  qp_t stored;
  logic [8*ContextBytes-1:0] fetched;
  logic [$clog2(Parked):0] parked, filled_q, unused_fills;
  logic looking, hit, in_use, has_victim, evicts, fetches, parks, may_evict, write_pending;
  logic head_valid, filling, refresh_q, resume, stage_free, may_park, unused_fill_valid;

  stream_reg #(.item_t(op_t)) u_lookup (
    .clk_i, .rst_ni, .in_valid_i, .in_ready_o, .in_item_i(in_op_i),
    .out_valid_o(looking), .out_ready_i(lookup_o), .out_item_o(op)
  );

  qp_tags #(.Entries(Entries), .Ways(Ways), .TicketBits(TicketBits)) u_tags (
    .clk_i, .rst_ni, .read_i(in_valid_i && in_ready_o), .read_slot_i(in_op_i.slot), .slot_i(op.slot),
    .parked_i(parked_q), .resumed_i(resumed_q), .hit_o(hit), .in_use_o(in_use), .entry_o(entry),
    .has_victim_o(has_victim), .victim_o(victim), .park_i(lookup_o && parks)
  );

  assign resume     = head_valid && (!head.awaits_fill || filled_q != '0) && !filling && !hold_i;
  assign stage_free = !filling && !resume && !hold_i;

  // A refill must not overtake its own write-back.
  assign fetches      = !hit || op.kind == OP_KIND_RELOAD;
  assign evicts       = !hit && has_victim;
  assign parks        = fetches || in_use;
  assign may_park     = looking && !parked[$clog2(Parked)];
  assign read_valid_o = may_park && fetches && !in_use && !write_pending && (!evicts || (stage_free && may_evict));
  assign lookup_o     = fetches ? read_ready_i : in_use ? may_park : looking && stage_free;

  assign lookup_trace_o = '{kind: op.kind, qp: op.slot, detail: op.detail, hit: hit, entry: 16'(entry)};

  fifo #(.item_t(parked_t), .Depth(Parked)) u_parked (
    .clk_i, .rst_ni, .push_i(lookup_o && parks), .item_i({fetches, entry, op}), .count_o(parked),
    .valid_o(head_valid), .pop_i(resume), .item_o(head)
  );

  fifo #(.item_t(fill_t), .Depth(Parked)) u_fills (
    .clk_i, .rst_ni, .push_i(read_ready_i), .item_i({hit, entry, op.slot}), .count_o(unused_fills),
    .valid_o(unused_fill_valid), .pop_i(filling), .item_o(fill)
  );

  record_reader #(.DataWidth(DataWidth), .Bytes(ContextBytes), .Bursts(Parked)) u_reader (
    .clk_i, .rst_ni, .address_i(table_i + {24'b0, op.slot, 8'b0}), .count_i(5'd1), .burst_o(read_burst_o),
    .issued_i(read_ready_i), .beat_i(read_beat_i), .data_i(read_data_i), .last_i(read_last_i),
    .arriving_o(filling), .record_o(fetched)
  );

  logic start;
  assign start      = filling || resume || (lookup_o && (evicts || !parks));
  assign next_entry = filling ? fill.entry : resume ? head.entry : entry;

  ram #(.word_t(qp_t), .Depth(Entries), .Forward(1'b1)) u_contexts (
    .clk_i, .write_i(commit_o), .write_address_i(entry_q), .write_word_i(qp_i),
    .read_i(start), .read_address_i(next_entry), .read_word_o(stored)
  );

  // A reload takes only the configuration, since the rest in memory is stale.
  always_comb begin
    qp_o = stored;
    if (op_o.kind == OP_KIND_FILL) begin
      if (refresh_q) qp_o.cfg = fetched[8*QpConfigOffset+:$bits(qp_config_t)];
      else qp_o = unpack_context(fetched);
    end
  end

  write_back #(.DataWidth(DataWidth), .Pending(Evictions)) u_write_back (
    .clk_i, .rst_ni, .table_i, .room_o(may_evict), .announce_i(lookup_o && evicts), .victim_i(victim),
    .wanted_i(op.slot), .pending_o(write_pending), .evict_i(commit_o && op_o.kind == OP_KIND_EVICT), .slot_i(op_o.slot),
    .qp_i(stored), .write_valid_o, .write_ready_i, .write_burst_o, .write_data_o, .write_strobes_o, .write_done_i
  );

  always_ff @(posedge clk_i) begin
    commit_o <= start;
    if (start) begin
      entry_q   <= next_entry;
      refresh_q <= fill.refresh;
      op_o      <= resume ? head.op : op;
      if (filling) {op_o.kind, op_o.slot} <= {OP_KIND_FILL, fill.slot};
      else if (!resume && evicts) {op_o.kind, op_o.slot} <= {OP_KIND_EVICT, victim};
    end
    parked_q  <= parked_q + ticket_t'(lookup_o && parks);
    resumed_q <= resumed_q + ticket_t'(resume);
    filled_q  <= filled_q + $bits(filled_q)'(filling) - $bits(filled_q)'(resume && head.awaits_fill);
    if (!rst_ni) {commit_o, parked_q, resumed_q, filled_q} <= '0;
  end
endmodule
