// Cuts a packet's payload into runs that each lie in one buffer of its gather list. Any other payload is
// one run. The outputs are combinational. Throughput: 1 buffer per cycle, and 1 more for each segment.
module gather_walk
  import nic_pkg::*;
(
  input  logic        clk_i,
  input  logic        rst_ni,
  input  logic        valid_i,
  output logic        ready_o,
  input  source_t     source_i,
  input  logic [12:0] bytes_i,  // at least one
  input  logic        ends_segment_i,

  output logic        valid_o,
  input  logic        ready_i,
  output position_t   position_o,
  output logic [12:0] bytes_o,
  output logic        first_o,
  output logic        last_o,

  output logic        list_read_o,
  output logic [3:0]  list_number_o,
  input  extent_t     extent_i
);
  logic [32:0] to_end;
  logic [31:0] offset;
  logic [12:0] done_q, left;
  logic [3:0] next_q;  // extents read since the segment began
  logic is_list, is_inside;

  assign is_list   = source_i.kind == SOURCE_LIST;
  assign offset    = 32'(source_i.at) + 32'(done_q);
  assign left      = bytes_i - done_q;
  assign to_end    = 33'(extent_i.ends) - 33'(offset);
  assign is_inside = next_q != '0 && !to_end[32] && to_end != '0;

  assign valid_o    = valid_i && (!is_list || is_inside);
  assign position_o = is_list ? extent_i.base + position_t'(offset) : position_t'(source_i.at);
  assign first_o    = done_q == '0;
  assign last_o     = !is_list || 33'(left) <= to_end;
  assign bytes_o    = last_o ? left : 13'(to_end);
  assign ready_o    = valid_o && ready_i && last_o;

  assign list_read_o   = valid_i && is_list && (!is_inside || (ready_i && !last_o));
  assign list_number_o = next_q;

  always_ff @(posedge clk_i) begin
    if (list_read_o) next_q <= next_q + 4'd1;
    if (valid_o && ready_i) done_q <= last_o ? '0 : done_q + bytes_o;
    if (!rst_ni || (ready_o && ends_segment_i)) next_q <= '0;
    if (!rst_ni) done_q <= '0;
  end
endmodule
