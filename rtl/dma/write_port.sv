// The AXI write channels. A client offers each beat together with its burst, and keeps the port until
// its last beat. An error that its client cannot take is a fault, after which no burst starts or is
// reported. Latency: 1 cycle each way. Throughput: 1 beat per cycle.
module write_port
  import layout_pkg::*, nic_pkg::*;
#(
  parameter int DataWidth = 512
) (
  input  logic                    clk_i,
  input  logic                    rst_ni,
  input  logic [WriteIdCount-1:0] valid_i,
  output logic [WriteIdCount-1:0] ready_o,
  input  burst_t                  bursts_i[WriteIdCount],
  input  logic [DataWidth-1:0]    data_i[WriteIdCount],
  input  logic [DataWidth/8-1:0]  strobes_i[WriteIdCount],
  output logic [WriteIdCount-1:0] done_o,  // a burst is in memory, or has failed
  output logic                    failed_o,
  input  logic [WriteIdCount-1:0] takes_errors_i,
  output logic                    fault_o,
  output logic [3:0]              fault_id_o,
  input  logic                    halted_i,

  output logic                    awvalid_o,
  input  logic                    awready_i,
  output logic [3:0]              awid_o,
  output burst_t                  aw_o,
  output logic                    wvalid_o,
  input  logic                    wready_i,
  output logic [DataWidth-1:0]    wdata_o,
  output logic [DataWidth/8-1:0]  wstrb_o,
  output logic                    wlast_o,
  input  logic                    bvalid_i,
  input  logic [3:0]              bid_i,
  input  logic [1:0]              bresp_i
);
  typedef struct packed {
    logic                   last;
    logic [DataWidth/8-1:0] strobes;
    logic [DataWidth-1:0]   data;
  } beat_t;

  // The narrow records come first, so that they share one multiplexer for all lanes.
  localparam write_id_e ByWidth[WriteIdCount] = '{
    WRITE_ID_SERIAL, WRITE_ID_READY_SPILL, WRITE_ID_TIMER_SPILL, WRITE_ID_COMPLETION, WRITE_ID_SAVED_READ,
    WRITE_ID_CONTEXT, WRITE_ID_PAYLOAD
  };

  logic [2:0] choice, client, owner_q;
  logic [7:0] beat_q;
  logic first, go, address_room, beat_room;
  logic [WriteIdCount-1:0] done_q;
  beat_t beat, out;

  assign fault_o = failed_o && (done_q & ~takes_errors_i) != '0;
  assign done_o  = fault_o || halted_i ? '0 : done_q;

  round_robin #(.Count(WriteIdCount)) u_turns (
    .clk_i, .rst_ni, .requests_i(valid_i), .choice_o(choice), .served_i(go && first)
  );

  assign first   = beat_q == '0;
  assign client  = first ? choice : owner_q;
  assign go      = beat_room && (first ? valid_i != '0 && address_room && !halted_i : valid_i[owner_q]);
  assign ready_o = WriteIdCount'(go) << client;

  always_comb begin
    beat = 'x;
    if (go) begin
      beat = '{last: beat_q == bursts_i[client].len, default: '0};
      for (int i = 0; i < WriteIdCount; i++) begin
        beat.strobes |= client == ByWidth[i] ? strobes_i[ByWidth[i]] : '0;
        beat.data    |= client == ByWidth[i] ? data_i[ByWidth[i]] : '0;
      end
    end
  end

  skid_buffer #(.item_t(logic [$bits(burst_t)+3:0])) u_address (
    .clk_i, .rst_ni, .in_valid_i(go && first), .in_ready_o(address_room), .in_item_i({4'(client), bursts_i[client]}),
    .out_valid_o(awvalid_o), .out_ready_i(awready_i), .out_item_o({awid_o, aw_o})
  );

  skid_buffer #(.item_t(beat_t)) u_data (
    .clk_i, .rst_ni, .in_valid_i(go), .in_ready_o(beat_room), .in_item_i(beat),
    .out_valid_o(wvalid_o), .out_ready_i(wready_i), .out_item_o(out)
  );

  assign wdata_o = out.data;
  assign wstrb_o = out.strobes;
  assign wlast_o = out.last;

  always_ff @(posedge clk_i) begin
    done_q <= WriteIdCount'(rst_ni && bvalid_i) << bid_i;
    if (bvalid_i) {failed_o, fault_id_o} <= {bresp_i[1], bid_i};
    if (go) begin
      owner_q <= client;
      beat_q  <= beat.last ? '0 : beat_q + 8'd1;
    end
    if (!rst_ni) beat_q <= '0;
  end
endmodule
