// The QP cache's tags. Each also holds the ticket of the last operation parked on its entry, which is in
// use while that ticket is among those still parked. A ticket that has wrapped only costs a delay.
// The results depend combinationally on slot_i.
module qp_tags
  import nic_pkg::*;
#(
  parameter int Entries    = 256,
  parameter int Ways       = 4,
  parameter int TicketBits = 12
) (
  input  logic                       clk_i,
  input  logic                       rst_ni,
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
  logic [Ways-1:0] busy, holds;

  lut_ram #(.word_t(set_t), .Depth(Sets)) u_sets (
    .clk_i, .write_i(park_i), .write_address_i(index), .write_word_i(updated),
    .read_address_i(index), .read_word_o(stored)
  );

  assign index = slot_i[SetBits-1:0];
  always_comb begin
    set = stored;
    if (!touched_q[index]) begin
      set.next = '0;
      for (int i = 0; i < Ways; i++) set.ways[i].valid = 1'b0;
    end
    for (int i = 0; i < Ways; i++) begin
      holds[i] = set.ways[i].valid && set.ways[i].tag == slot_i[15:SetBits];
      busy[i]  = set.ways[i].valid && TicketBits'(set.ways[i].ticket - resumed_i) < TicketBits'(parked_i - resumed_i);
    end
    way = set.next;
    for (int i = Ways - 1; i >= 0; i--) begin
      candidate = set.next + WayBits'(i);
      if (!busy[candidate]) way = candidate;
    end
    {has_victim_o, victim_o} = {set.ways[way].valid, set.ways[way].tag, index};
    for (int i = 0; i < Ways; i++) if (holds[i]) way = WayBits'(i);
    updated = set;
    for (int i = 0; i < Ways; i++) begin
      if (way == WayBits'(i)) updated.ways[i] = '{valid: 1'b1, tag: slot_i[15:SetBits], ticket: parked_i};
    end
    if (holds == '0) updated.next = way + WayBits'(1);
  end

  assign hit_o    = holds != '0;
  assign entry_o  = {index, way};
  assign in_use_o = hit_o ? (holds & busy) != '0 : busy == '1;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) touched_q <= '0;
    else if (park_i) touched_q[index] <= 1'b1;
  end
endmodule
