// Checks a key, its rights and its bounds, and turns the address into a position in the page table.
// Latency: 5 cycles on a hit. Throughput: 1 request per cycle.
module key_check
  import layout_pkg::*, nic_pkg::*;
#(
  parameter int  DataWidth   = 512,
  parameter type passenger_t = logic
) (
  input  logic                 clk_i,
  input  logic                 rst_ni,
  input  address_t             table_i,
  input  logic [4:0]           table_log_i,
  input  logic                 forget_i,

  input  logic                 in_valid_i,
  output logic                 in_ready_o,
  input  key_request_t         in_request_i,
  input  passenger_t           in_passenger_i,
  output logic                 out_valid_o,
  input  logic                 out_ready_i,
  output key_trace_t           out_verdict_o,
  output passenger_t           out_passenger_o,

  output logic                 read_valid_o,
  input  logic                 read_ready_i,
  output burst_t               read_burst_o,
  input  logic                 read_beat_i,
  input  logic [DataWidth-1:0] read_data_i
);
  typedef struct packed {
    key_request_t request;
    passenger_t   passenger;
  } found_t;

  typedef struct packed {
    logic        may_access;
    logic [43:0] offset;
    logic [31:0] span;
    logic [43:0] length;
    position_t   start;
    passenger_t  passenger;
  } located_t;

  localparam region_t Ignored = '{pages: '1, fast: '1, remote_invalidate: '1, reserved_55: '1, default: '0};

  found_t found;
  region_t region;
  located_t locating, located;
  key_trace_t verdict;
  logic [64:0] offset;
  logic [7:0] rights;
  logic found_valid, found_ready, located_valid, located_ready;

  table_cache #(
    .DataWidth(DataWidth), .record_t(region_t), .Bytes(RegionBytes), .SlotBits(24), .passenger_t(found_t),
    .Ignored(Ignored)
  ) u_regions (
    .clk_i, .rst_ni, .table_i, .forget_i, .in_valid_i, .in_ready_o, .in_skip_i(in_request_i.span == '0),
    .in_slot_i(region_slot(in_request_i.key, table_log_i)), .in_passenger_i({in_request_i, in_passenger_i}),
    .out_valid_o(found_valid), .out_ready_i(found_ready), .out_record_o(region), .out_passenger_o(found),
    .read_valid_o, .read_ready_i, .read_burst_o, .read_beat_i, .read_data_i
  );

  assign offset   = {1'b0, found.request.va} - {1'b0, region.va};
  assign rights   = {3'b0, region.remote_atomic, region.remote_read, region.remote_write, region.local_write, 1'b1};
  assign locating = '{
    may_access: region.valid && region.key == found.request.key && region.pd == found.request.pd &&
                rights[found.request.access] && offset[64:44] == '0,
    offset: offset[43:0], span: found.request.span, length: region.length,
    start: {region.first_page, region.va[11:0]}, passenger: found.passenger
  };

  stream_reg #(.item_t(located_t)) u_located (
    .clk_i, .rst_ni, .in_valid_i(found_valid), .in_ready_o(found_ready), .in_item_i(locating),
    .out_valid_o(located_valid), .out_ready_i(located_ready), .out_item_o(located)
  );

  always_comb begin
    verdict = '{allowed: located.span == '0, default: '0};
    if (located.span != '0 && located.may_access &&
        45'(located.offset) + 45'(located.span) <= 45'(located.length)) begin
      verdict = '{allowed: 1'b1, position: located.start + located.offset, deferred: 1'b0};
    end
  end

  stream_reg #(.item_t(logic [$bits(key_trace_t)+$bits(passenger_t)-1:0])) u_out (
    .clk_i, .rst_ni, .in_valid_i(located_valid), .in_ready_o(located_ready), .in_item_i({verdict, located.passenger}),
    .out_valid_o, .out_ready_i, .out_item_o({out_verdict_o, out_passenger_o})
  );
endmodule
