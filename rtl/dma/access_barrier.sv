// Tells when every access whose key may have been checked before a change to the tables is over, so that
// the driver can free a region's pages. It holds nothing up. It waits for the descriptors and placement
// jobs under way, and then for the segments that were queued by the time those descriptors committed.
module access_barrier
  import nic_pkg::*;
(
  input  logic       clk_i,
  input  logic       rst_ni,
  input  logic       start_i,
  output logic       busy_o,
  output logic       era_o,  // for the descriptors asked for now
  input  logic [4:0] fetched_i,
  input  logic       committed_i,
  input  logic       committed_era_i,
  input  logic       placed_i,
  input  logic       finished_i,
  input  logic [7:0] segments_queued_i[8],
  input  logic [7:0] segments_passed_i[8]
);
  typedef enum logic [1:0] { IDLE, CHECKS, MARK, SEGMENTS } state_e;

  state_e state_q;
  logic [10:0] descriptors_q[2];
  logic [8:0] jobs, jobs_q, old_jobs_q;
  logic [7:0] marks_q[8], waiting_q;
  logic wanted_q;

  assign busy_o = wanted_q || state_q != IDLE;
  assign jobs   = jobs_q + 9'(placed_i) - 9'(finished_i);

  always_ff @(posedge clk_i) begin
    jobs_q <= jobs;
    if (finished_i && old_jobs_q != '0) old_jobs_q <= old_jobs_q - 9'd1;
    for (int i = 0; i < 2; i++) begin
      descriptors_q[i] <= descriptors_q[i] + (era_o == 1'(i) ? 11'(fetched_i) : '0) -
                          11'(committed_i && committed_era_i == 1'(i));
    end

    unique case (state_q)
      IDLE: if (wanted_q) {state_q, wanted_q, era_o, old_jobs_q} <= {CHECKS, 1'b0, !era_o, jobs};
      CHECKS: if (old_jobs_q == '0 && descriptors_q[!era_o] == '0) state_q <= MARK;
      MARK: begin
        state_q <= SEGMENTS;
        marks_q <= segments_queued_i;
        for (int i = 0; i < 8; i++) waiting_q[i] <= segments_queued_i[i] != segments_passed_i[i];
      end
      SEGMENTS: begin
        for (int i = 0; i < 8; i++) if (marks_q[i] == segments_passed_i[i]) waiting_q[i] <= 1'b0;
        if (waiting_q == '0) state_q <= IDLE;
      end
    endcase
    if (start_i) wanted_q <= 1'b1;

    if (!rst_ni) {state_q, wanted_q, era_o, jobs_q, descriptors_q[0], descriptors_q[1]} <= {IDLE, 33'b0};
  end
endmodule
