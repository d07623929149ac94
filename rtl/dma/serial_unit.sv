// What placement does one word at a time: an atomic, the search for a duplicate's saved result, the
// store of an atomic's response, invalidation and registration. The caller starts it only when every earlier write is
// in memory, and holds the job until done_o; that makes atomics linearizable.
// Latency: a host round trip for each step that reads, and one for all the writes.
module serial_unit
  import layout_pkg::*, nic_pkg::*;
#(
  parameter int DataWidth = 512
) (
  input  logic                   clk_i,
  input  logic                   rst_ni,
  input  settings_t              settings_i,
  input  logic                   start_i,  // ignored unless idle
  input  placement_job_t         job_i,
  input  position_t              position_i,
  output logic                   done_o,
  input  logic                   release_i,
  output logic                   found_o,   // the saved result, or a region to change
  output logic                   failed_o,  // memory, on the atomic's word
  output logic [63:0]            value_o,
  output logic                   forget_o,

  output logic                   read_valid_o,
  input  logic                   read_ready_i,
  output burst_t                 read_burst_o,
  input  logic                   read_beat_i,
  input  logic [DataWidth-1:0]   read_data_i,
  input  logic                   read_failed_i,
  output logic                   reads_target_o,
  output logic                   write_valid_o,
  input  logic                   write_ready_i,
  output burst_t                 write_burst_o,
  output logic [DataWidth-1:0]   write_data_o,
  output logic [DataWidth/8-1:0] write_strobes_o,
  input  logic                   write_done_i,
  input  logic                   write_failed_i,
  output logic                   writes_target_o  // the next answer is for that word
);
  typedef enum logic [3:0] {
    IDLE, READ_PAGE, READ_TARGET, READ_PSNS, READ_RESULT, READ_REGION, READ_LIMIT,
    WRITE_TARGET, WRITE_PSN, WRITE_RESULT, WRITE_LENGTH, WRITE_ADDRESS, SETTLE_BOUNDS, WRITE_REGION, SETTLE, DONE
  } state_e;

  state_e state_q;
  action_e action;
  address_t address_q, result_address;
  region_t region, flagged, bounds;
  logic [63:0] record, word, data_q;
  logic [7:0] age_q, compared_q, match_q;  // of the saved result to ask for, the last to come, and the right one
  logic [1:0] writes_q;
  logic asked_q, searches, registers, may_change, arriving, arrived_q, written;

  assign action        = job_i.delivery.action;
  assign searches      = state_q inside {READ_PSNS, READ_RESULT};
  assign read_valid_o  = state_q == READ_PSNS ? age_q <= job_i.atomics_saved
                                              : !asked_q && state_q inside {
                                                    READ_PAGE, READ_TARGET, READ_RESULT, READ_REGION, READ_LIMIT};
  assign write_valid_o = state_q inside {WRITE_TARGET, WRITE_PSN, WRITE_RESULT, WRITE_LENGTH, WRITE_ADDRESS,
                                         WRITE_REGION};
  assign reads_target_o = state_q == READ_TARGET;
  assign done_o        = state_q == DONE;
  assign forget_o      = state_q == SETTLE && writes_q == '0 && job_i.delivery.invalidates && found_o;

  // Results follow the reply ring. An atomic's own slot is of age 0, and those before it are older.
  assign result_address = {job_i.ring.base, 10'b0} + (address_t'(WorkRequestBytes) << job_i.ring.log) +
                          {28'b0, slot_of({8'b0, job_i.atomic_tail - age_q}, 5'(job_i.ring.log)), 4'b0};

  // The word is the entry's first, with its key and flags, or its third, with its length.
  always_comb begin
    registers     = action == ACTION_REGISTER;
    region        = region_t'(word);
    bounds        = region_t'({word, 128'b0});
    bounds.length = 44'(job_i.delivery.span);
    may_change    = region.pd == job_i.pd && region.key[31:8] == job_i.immediate[31:8] &&
                    (registers ? !region.valid : region.key[7:0] == job_i.immediate[7:0]) &&
                    (action == ACTION_RECEIVE ? region.valid && region.remote_invalidate : region.fast);
    flagged       = region;
    {flagged.key, flagged.valid} = {job_i.immediate, registers};
    if (registers) begin
      {flagged.remote_invalidate, flagged.remote_atomic, flagged.remote_read, flagged.remote_write,
       flagged.local_write} = job_i.operand[4:0];
    end
  end

  record_reader #(.DataWidth(DataWidth), .Bytes(8)) u_reader (
    .clk_i, .rst_ni, .address_i(searches ? result_address | 48'({state_q == READ_RESULT, 3'b0}) : address_q),
    .count_i(5'd1), .burst_o(read_burst_o),
    .beat_i(read_beat_i), .data_i(read_data_i), .valid_o(arriving), .record_o(record)
  );

  record_writer #(.DataWidth(DataWidth), .Bytes(8)) u_writer (
    .clk_i, .rst_ni, .address_i(address_q), .record_i(data_q), .written_o(written), .taken_i(write_ready_i),
    .burst_o(write_burst_o), .data_o(write_data_o), .strobes_o(write_strobes_o)
  );

  always_ff @(posedge clk_i) begin
    arrived_q <= arriving;
    if (arriving) word <= record;
    asked_q   <= (asked_q || read_ready_i) && !arrived_q && state_q != READ_PSNS;
    writes_q  <= writes_q + 2'(written) - 2'(write_done_i);
    if (write_done_i) writes_target_o <= 1'b0;
    if ((read_beat_i && read_failed_i) || (write_done_i && write_failed_i)) failed_o <= 1'b1;

    unique case (state_q)
      IDLE: begin
        {found_o, failed_o, value_o, compared_q, match_q} <= '0;
        age_q <= 8'(start_i && action == ACTION_REPLAY_ATOMIC);
        if (start_i && job_i.delivery.invalidates) begin
          state_q   <= READ_REGION;
          address_q <= settings_i.region_table + {19'b0, region_slot(job_i.immediate, settings_i.region_table_log),
                                                  5'b0};
        end else if (start_i && action != ACTION_REPLAY_ATOMIC) begin
          state_q   <= READ_PAGE;
          address_q <= settings_i.page_table + {13'b0, position_i[43:12], 3'b0};
        end else if (start_i) begin
          state_q <= READ_PSNS;
        end
      end
      READ_PAGE: if (arrived_q) begin
        state_q   <= action == ACTION_ATOMIC_RESPONSE ? WRITE_TARGET : READ_TARGET;
        address_q <= {word[47:12], position_i[11:0]};
        data_q    <= job_i.operand;
      end
      READ_TARGET: if (arrived_q && failed_o) begin
        state_q <= DONE;
      end else if (arrived_q) begin
        {found_o, value_o} <= {1'b1, word};
        state_q <= WRITE_TARGET;
        if (action == ACTION_FETCH_ADD) data_q <= word + job_i.operand;
        else if (word != job_i.compare) {state_q, address_q, data_q} <= {WRITE_PSN, result_address, 64'(job_i.psn)};
      end
      WRITE_TARGET: if (written) begin
        {address_q, data_q, writes_target_o} <= {result_address, 64'(job_i.psn), 1'b1};
        state_q <= action == ACTION_ATOMIC_RESPONSE ? SETTLE : WRITE_PSN;
      end
      WRITE_PSN: if (written) {state_q, address_q[3], data_q} <= {WRITE_RESULT, 1'b1, value_o};
      WRITE_RESULT, WRITE_REGION: if (written) state_q <= SETTLE;
      READ_PSNS: begin
        age_q      <= age_q + 8'(read_ready_i);
        compared_q <= compared_q + 8'(arrived_q);
        if (arrived_q && match_q == '0 && word[23:0] == job_i.psn) match_q <= compared_q + 8'd1;
        if (compared_q == job_i.atomics_saved) {state_q, age_q} <= {match_q == '0 ? DONE : READ_RESULT, match_q};
      end
      READ_RESULT: if (arrived_q) {state_q, found_o, value_o} <= {DONE, 1'b1, word};
      READ_REGION: if (arrived_q) begin
        {data_q, value_o, address_q[4]} <= {64'(flagged), 64'(flagged), registers};
        {state_q, found_o} <= {!may_change ? DONE : registers ? READ_LIMIT : WRITE_REGION, may_change && !registers};
      end
      READ_LIMIT: if (arrived_q) begin
        {state_q, data_q} <= {DONE, bounds[191:128]};
        if (33'(job_i.delivery.va[11:0]) + 33'(job_i.delivery.span) <= {1'b0, bounds.pages, 12'b0}) begin
          {state_q, found_o} <= {WRITE_LENGTH, 1'b1};
        end
      end
      WRITE_LENGTH: if (written) {state_q, address_q[4:3], data_q} <= {WRITE_ADDRESS, 2'd1, job_i.delivery.va};
      // Nothing may find the region valid with its old bounds.
      WRITE_ADDRESS: if (written) {state_q, address_q[4:3], data_q} <= {SETTLE_BOUNDS, 2'd0, value_o};
      SETTLE_BOUNDS: if (writes_q == '0) state_q <= WRITE_REGION;
      SETTLE: if (writes_q == '0) state_q <= DONE;
      default: if (release_i) state_q <= IDLE;
    endcase

    if (!rst_ni) {state_q, arrived_q, asked_q, writes_q, writes_target_o} <= {IDLE, 5'b0};
  end

`ifndef SYNTHESIS
  forgets_last: assert property (@(posedge clk_i) disable iff (!rst_ni) forget_o |=> done_o)
    else $error("the caches forgot a region before its change was in memory");
`endif
endmodule
