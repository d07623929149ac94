// The AXI read channels. Each client has its own ID, and asks only for what it has room for, so read
// data is never stalled. An error that its client cannot take is a fault, after which nothing moves.
// A client's bursts all have one size, and a beat that is narrower than the bus comes to it in the lowest lanes.
// Latency: 1 cycle each way. Throughput: 1 burst and 1 beat per cycle.
module read_port
  import layout_pkg::*, nic_pkg::*;
#(
  parameter int DataWidth = 512
) (
  input  logic                   clk_i,
  input  logic                   rst_ni,
  input  logic [ReadIdCount-1:0] valid_i,
  output logic [ReadIdCount-1:0] ready_o,
  input  burst_t                 bursts_i[ReadIdCount],
  output logic [ReadIdCount-1:0] beat_o,
  output logic [DataWidth-1:0]   data_o,
  output logic                   last_o,
  output logic                   failed_o,
  input  logic [ReadIdCount-1:0] takes_errors_i,
  output logic                   fault_o,
  output logic [3:0]             fault_id_o,
  input  logic                   halted_i,

  output logic                   arvalid_o,
  input  logic                   arready_i,
  output logic [3:0]             arid_o,
  output burst_t                 ar_o,
  input  logic                   rvalid_i,
  input  logic [3:0]             rid_i,
  input  logic [DataWidth-1:0]   rdata_i,
  input  logic                   rlast_i,
  input  logic [1:0]             rresp_i
);
  burst_t burst;
  logic [3:0] client;
  logic [ReadIdCount-1:0] beat_q;
  logic [DataWidth-1:0] data_q;
  logic asks, room;

  assign asks    = valid_i != '0 && !halted_i && room;
  assign fault_o = failed_o && (beat_q & ~takes_errors_i) != '0;
  assign beat_o  = fault_o || halted_i ? '0 : beat_q;

  round_robin #(.Count(ReadIdCount)) u_turns (
    .clk_i, .rst_ni, .requests_i(valid_i), .choice_o(client), .served_i(asks)
  );

  assign ready_o = ReadIdCount'(asks) << client;
  assign burst   = bursts_i[client];

  skid_buffer #(.item_t(logic [$bits(burst_t)+3:0])) u_address (
    .clk_i, .rst_ni, .in_valid_i(asks), .in_ready_o(room), .in_item_i({client, burst}),
    .out_valid_o(arvalid_o), .out_ready_i(arready_i), .out_item_o({arid_o, ar_o})
  );

  // No record is narrower than the narrowest bus.
  if (DataWidth > 64) begin : g_narrow
    narrow_beats #(.DataWidth(DataWidth)) u_beats (
      .clk_i, .rst_ni, .ask_i(asks), .ask_id_i(client), .ask_address_i(burst.address[$clog2(DataWidth/8)-1:3]),
      .beat_i(rvalid_i), .id_i(rid_i), .size_i(bursts_i[rid_i].size), .last_i(rlast_i), .data_i(data_q), .data_o
    );
  end else begin : g_whole
    assign data_o = data_q;
  end

  always_ff @(posedge clk_i) begin
    beat_q <= ReadIdCount'(rst_ni && rvalid_i) << rid_i;
    if (rvalid_i) {data_q, last_o, failed_o, fault_id_o} <= {rdata_i, rlast_i, rresp_i[1], rid_i};
  end
endmodule
