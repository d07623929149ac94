// Holds the checked buffers of gather lists, from the key check until their segment has passed the pause
// gate. A priority that holds none can always have one, so those that are paused block no other.
// Latency: 1 cycle for a read.
module gather_lists
  import nic_pkg::*;
(
  input  logic            clk_i,
  input  logic            rst_ni,
  input  logic            write_i,  // to the spare list
  input  logic [3:0]      write_number_i,
  input  extent_t         write_extent_i,
  input  logic [2:0]      prio_i,
  output logic            may_take_o,
  output list_t           spare_o,
  input  logic            take_i,
  input  list_use_t [1:0] frees_i,

  input  logic            read_i,
  input  list_t           read_list_i,
  input  logic [3:0]      read_number_i,
  output extent_t         read_extent_o
);
  // Beside these there is one for each priority, and the spare.
  localparam list_t Shared = list_t'(GatherLists - 9);

  logic [GatherLists-1:0] busy_q;  // the spare too
  list_t held_q[8], taken_q;

  assign may_take_o = taken_q < Shared || held_q[prio_i] == '0;

  ram #(.word_t(extent_t), .Depth(16 * GatherLists)) u_extents (
    .clk_i, .write_i, .write_address_i({spare_o, write_number_i}), .write_word_i(write_extent_i),
    .read_i, .read_address_i({read_list_i, read_number_i}), .read_word_o(read_extent_o)
  );

  function automatic list_t first_free();
    list_t list = '0;
    for (int i = GatherLists - 1; i >= 0; i--) if (!busy_q[i]) list = list_t'(i);
    return list;
  endfunction

  always_ff @(posedge clk_i) begin
    if (take_i || frees_i[0].valid || frees_i[1].valid) begin
      taken_q <= taken_q + list_t'(take_i) - list_t'(frees_i[0].valid) - list_t'(frees_i[1].valid);
      for (int i = 0; i < 8; i++) begin
        held_q[i] <= held_q[i] + list_t'(take_i && prio_i == 3'(i)) -
                     list_t'(frees_i[0].valid && frees_i[0].prio == 3'(i)) -
                     list_t'(frees_i[1].valid && frees_i[1].prio == 3'(i));
      end
      for (int i = 0; i < 2; i++) if (frees_i[i].valid) busy_q[frees_i[i].id] <= 1'b0;
      if (take_i) {spare_o, busy_q[first_free()]} <= {first_free(), 1'b1};
    end
    if (!rst_ni) begin
      {spare_o, taken_q, busy_q} <= {12'b0, GatherLists'(1)};
      for (int i = 0; i < 8; i++) held_q[i] <= '0;
    end
  end

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) begin
    if (rst_ni && take_i) begin
      automatic int held = 0;
      for (int i = 0; i < 8; i++) held += int'(held_q[i]);
      lists_counted: assert ($countones(busy_q) == held + 1 && int'(taken_q) == held && busy_q[spare_o])
        else $error("lost count of the lists in use");
    end
  end
`endif
endmodule
