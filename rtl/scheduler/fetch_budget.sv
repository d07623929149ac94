// Work of all priorities is fetched in one pipeline, so work that waits for its transmit queue holds up the rest.
// While several priorities contend, each is therefore given only as many data turns as its queue can take at once.
// Everything is counted in KiB, and a descriptor or a segment is at least one. Latency: 2 cycles.
module fetch_budget
  import nic_pkg::*;
#(
  parameter int Jobs = 64  // that the pipeline holds
) (
  input  logic        clk_i,
  input  logic        rst_ni,
  input  logic [7:0]  waiting_i,  // for a data turn
  input  logic [7:0]  paused_i,
  input  jobs_t       jobs_i,
  input  logic [20:0] tx_bytes_i[8],
  input  logic [7:0]  segments_queued_i[8],
  input  logic [7:0]  segments_passed_i[8],

  input  logic        turn_given_i,
  input  logic [2:0]  given_prio_i,
  input  logic        turn_committed_i,
  input  logic [2:0]  committed_prio_i,
  input  logic        fetch_i,
  input  fetch_job_t  job_i,
  input  logic        fetched_i,
  input  logic [2:0]  fetched_prio_i,
  input  logic [2:0]  fetched_shift_i,

  output logic        contended_o,
  output logic [7:0]  open_o
);
  // With the two batches that may overshoot it, a transmit queue's segments.
  localparam logic [12:0] Contended = 13'd88;
  // This covers a host round trip. With more under way, contexts are evicted before their work comes.
  localparam logic [10:0] Alone = 11'd128;

  logic [10:0] fetching_q[8];
  logic [6:0] turns_q[8], given_q;  // and in all
  logic [7:0] busy_q, open_q, active;
  logic changes, changed_q, has_place_q;

  // A turn that has not committed may yet fetch a whole batch.
  function automatic logic [12:0] backlog(int prio);
    logic [7:0] segments = segments_queued_i[prio] - segments_passed_i[prio];
    return 13'({turns_q[prio], 4'b0}) + 13'(fetching_q[prio]) + 13'(segments) + 13'(tx_bytes_i[prio][20:10]);
  endfunction

  assign active  = (waiting_i | busy_q) & ~paused_i;
  assign changes = turn_given_i || turn_committed_i || fetch_i || fetched_i;
  assign open_o  = has_place_q ? open_q : '0;

  tallies #(.Bits(7)) u_turns (
    .clk_i, .rst_ni, .grow_i(turn_given_i), .grow_prio_i(given_prio_i), .growth_i(7'd1),
    .shrink_i(turn_committed_i), .shrink_prio_i(committed_prio_i), .shrinkage_i(7'd1), .counts_o(turns_q)
  );

  tallies #(.Bits(11)) u_fetching (
    .clk_i, .rst_ni, .grow_i(fetch_i), .grow_prio_i(job_i.prio), .growth_i(11'(job_i.count) << job_i.shift),
    .shrink_i(fetched_i), .shrink_prio_i(fetched_prio_i), .shrinkage_i(11'd1 << fetched_shift_i), .counts_o(fetching_q)
  );

  always_ff @(posedge clk_i) begin
    contended_o <= (active & (active - 8'd1)) != '0;
    changed_q   <= changes || contended_o;
    given_q     <= given_q + 7'(turn_given_i) - 7'(turn_committed_i);
    // A turn that is parked has its place kept, or it would find none and its context would have come for nothing.
    has_place_q <= int'(jobs_i) + int'(given_q) < Jobs - 4;
    if (changed_q || contended_o || busy_q != '0) begin
      for (int i = 0; i < 8; i++) begin
        busy_q[i] <= turns_q[i] != '0 || fetching_q[i] != '0 || tx_bytes_i[i] != '0;
        open_q[i] <= contended_o ? backlog(i) < Contended : fetching_q[i] < Alone;
      end
    end
    if (!rst_ni) {contended_o, changed_q, given_q, busy_q, open_q} <= {17'b0, 8'hff};
  end

`ifndef SYNTHESIS
  // Counts that drifted would only make the NIC slow or unfair.
  logic [10:0] descriptors_q;

  always_ff @(posedge clk_i) begin
    descriptors_q <= rst_ni ? descriptors_q + (fetch_i ? 11'(job_i.count) : '0) - 11'(fetched_i) : '0;
    if (rst_ni && changed_q) begin
      automatic int turns = 0, fetching = 0;
      for (int i = 0; i < 8; i++) {turns, fetching} = {turns + int'(turns_q[i]), fetching + int'(fetching_q[i])};
      counts_hold: assert (turns == int'(given_q) && fetching >= int'(descriptors_q) && fetching <= 16 * descriptors_q)
        else $error("lost count of the turns or the descriptors under way");
    end
    needs_two: assert (contended_o == $countones($past(active)) > 1 || !$past(rst_ni) || !rst_ni)
      else $error("misjudges contention");
  end
`endif
endmodule
