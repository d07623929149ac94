// Admits operations to the QP cache, taking their sources in turn. A packet enters only with a place
// in placement reserved, and work only while its priority's queue is short, so that ACKs stay prompt.
// While priorities contend, fetch_budget keeps the queues short instead.
// The outputs are combinational. Throughput: 1 operation per cycle.
module op_arbiter
  import layout_pkg::*, nic_pkg::*;
#(
  parameter int Others     = 5,
  parameter int QueueBytes = 16384,
  parameter int PlacementJobs = 128
) (
  input  logic                           clk_i,
  input  logic                           rst_ni,
  input  logic [4:0]                     table_log_i,

  input  logic                           packet_valid_i,
  output logic                           packet_ready_o,
  input  packet_t                        packet_i,
  input  jobs_t                          placement_jobs_i,
  output logic                           placement_room_o,

  input  logic                           work_valid_i,
  output logic                           work_ready_o,
  input  slot_t                          work_slot_i,
  input  work_t                          work_i,
  input  logic                           work_paused_i,
  input  logic                           contended_i,
  input  logic [2:0]                     work_prio_i,
  input  logic [7:0]                     tx_open_i,
  input  logic [20:0]                    tx_bytes_i[8],

  input  logic [Others-1:0]              other_valid_i,
  output logic [Others-1:0]              other_ready_o,
  input  op_t                            other_ops_i[Others],

  output logic                           valid_o,
  input  logic                           ready_i,
  output op_t                            op_o,
  input  logic                           committed_i,
  input  op_t                            committed_op_i
);
  localparam int Sources      = Others + 2;
  localparam int SegmentBytes = 16384;

  function automatic logic [20:0] weight(work_t work);
    if (!work.is_reply && awaits_data(work.request.opcode)) return '0;
    return work.request.length > 32'(SegmentBytes) ? 21'(SegmentBytes) : 21'(work.request.length);
  endfunction

  logic [Sources-1:0] requests;
  logic [$clog2(Sources)-1:0] source;
  logic [8:0] packets_q, placements;  // in the cache, and with those in placement
  logic [20:0] work_bytes_q, entered_q, left_q;  // in the cache, and what it has yet to count

  logic [2:0] prio, prio_q;  // of the latest work
  logic has_place_q, work_fits_q;

  assign prio = work_valid_i ? work_prio_i : prio_q;

  assign placements = packets_q + 9'(placement_jobs_i);
  // Paused work goes in to be put back, or it would hold up the other priorities.
  assign requests   = {work_valid_i && (work_paused_i || (work_fits_q && work_prio_i == prio_q)),
                       packet_valid_i && has_place_q, other_valid_i};

  round_robin #(.Count(Sources)) u_turns (
    .clk_i, .rst_ni, .requests_i(requests), .choice_o(source), .served_i(valid_o && ready_i)
  );

  assign valid_o = requests != '0;
  assign {work_ready_o, packet_ready_o, other_ready_o} = Sources'(valid_o && ready_i) << source;

  always_comb begin
    if (int'(source) == Others + 1) begin
      op_o = '{kind: OP_KIND_WORK, slot: work_slot_i, detail: '0, body: body_t'(work_i)};
    end else if (int'(source) == Others) begin
      op_o = '{kind: OP_KIND_PACKET, slot: slot_of(packet_i.frame.dest_qp[15:0], table_log_i), detail: '0,
               body: body_t'(packet_i)};
    end else begin
      op_o = other_ops_i[source[$clog2(Others)-1:0]];
    end
  end

  always_ff @(posedge clk_i) begin
    packets_q    <= packets_q + 9'(packet_ready_o) - 9'(committed_i && committed_op_i.kind == OP_KIND_PACKET);
    entered_q    <= work_ready_o ? weight(work_i) : '0;
    left_q       <= committed_i && committed_op_i.kind == OP_KIND_WORK ? weight(work_t'(committed_op_i.body)) : '0;
    work_bytes_q <= work_bytes_q + entered_q - left_q;
    // These are a cycle old, so a large message is followed by a gap.
    prio_q           <= prio;
    placement_room_o <= placements < 9'(PlacementJobs - 4);
    has_place_q      <= placements < 9'(PlacementJobs - 8);
    work_fits_q      <= tx_open_i[prio] && !(work_ready_o && weight(work_i) > 21'd1024) &&
                        (contended_i || 22'(tx_bytes_i[prio]) + 22'(work_bytes_q) + 22'(entered_q) < 22'(QueueBytes));
    if (!rst_ni) {packets_q, work_bytes_q, entered_q, left_q, prio_q} <= '0;
  end

`ifndef SYNTHESIS
  counts_hold: assert property (@(posedge clk_i) disable iff (!rst_ni)
    placements <= 9'(PlacementJobs) && !work_bytes_q[20])
    else $error("lost count of the packets or the work in the cache");
`endif
endmodule
