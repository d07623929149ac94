// The QP cache's tags. Each also holds the ticket of the last operation parked on its entry, which is in
// use while that ticket is among those still parked. A ticket that has wrapped only costs a delay.
// The results are combinational, for the slot read in an earlier cycle.
module qp_tags
  import nic_pkg::*;
#(
  parameter int Entries    = 256,
  parameter int Ways       = 4,
  parameter int TicketBits = 12
) (
  input  logic                       clk_i,
  input  logic                       rst_ni,
  input  logic                       read_i,
  input  slot_t                      read_slot_i,
  input  slot_t                      slot_i,
  input  logic [TicketBits-1:0]      parked_i,   // the next ticket
  input  logic [TicketBits-1:0]      resumed_i,  // the oldest still parked
  output logic                       hit_o,
  output logic [$clog2(Entries)-1:0] entry_o,    // that holds the slot, or is to
  output logic                       in_use_o,
  output logic                       has_victim_o,
  output slot_t                      victim_o,
  input  logic                       park_i      // give the entry to the slot, with the next ticket
);
  localparam int Sets    = Entries / Ways;
  localparam int SetBits = $clog2(Sets);
  localparam int WayBits = $clog2(Ways);

  typedef struct packed {
    logic                  valid;
    logic [15-SetBits:0]   tag;
    logic [TicketBits-1:0] ticket;
  } way_t;

  typedef struct packed {
    logic [WayBits-1:0] next;  // to replace
    way_t [Ways-1:0]    ways;
  } set_t;

  set_t stored, set, updated;
  logic [Sets-1:0] touched_q;  // stands in for a reset of the RAM
  logic [SetBits-1:0] index;
  logic [WayBits-1:0] way, candidate;
  logic [Ways-1:0] busy;

  ram #(.word_t(set_t), .Depth(Sets), .Forward(1'b1)) u_sets (
    .clk_i, .write_i(park_i), .write_address_i(index), .write_word_i(updated),
    .read_i, .read_address_i(read_slot_i[SetBits-1:0]), .read_word_o(stored)
  );

  assign index = slot_i[SetBits-1:0];
  assign set   = touched_q[index] ? stored : '0;

  always_comb begin
    for (int i = 0; i < Ways; i++) begin
      busy[i] = set.ways[i].valid && TicketBits'(set.ways[i].ticket - resumed_i) < TicketBits'(parked_i - resumed_i);
    end
    hit_o = 1'b0;
    way   = set.next;
    for (int i = Ways - 1; i >= 0; i--) begin
      candidate = set.next + WayBits'(i);
      if (!busy[candidate]) way = candidate;
    end
    for (int i = 0; i < Ways; i++) begin
      if (set.ways[i].valid && set.ways[i].tag == slot_i[15:SetBits]) {hit_o, way} = {1'b1, WayBits'(i)};
    end
    updated           = set;
    updated.ways[way] = '{valid: 1'b1, tag: slot_i[15:SetBits], ticket: parked_i};
    if (!hit_o) updated.next = way + WayBits'(1);
  end

  assign entry_o      = {index, way};
  assign in_use_o     = busy[way];
  assign has_victim_o = set.ways[way].valid;
  assign victim_o     = {set.ways[way].tag, index};

  always_ff @(posedge clk_i) begin
    if (!rst_ni) touched_q <= '0;
    else if (park_i) touched_q[index] <= 1'b1;
  end
endmodule
