// Gives each QP attached to a group its own copy of a datagram, and passes other packets through. The low
// four bits of a group's GID pick a bucket of 32 places, searched as far as it has ever been filled.
// Latency: none, or 3 cycles and 1 for each place. The outputs depend combinationally on the inputs.
module multicast
  import layout_pkg::*, nic_pkg::*;
(
  input  logic        clk_i,
  input  logic        rst_ni,
  input  settings_t   settings_i,
  input  logic        attach_i,  // held, like the settings, until attached_o
  input  logic [31:0] attachment_i,
  output logic        attached_o,
  output logic        seeks_o,

  input  logic        in_valid_i,
  input  packet_t     in_packet_i,
  output logic        out_valid_o,
  input  logic        out_ready_i,
  output packet_t     out_packet_o,
  output logic        more_o  // copies follow this one
);
  typedef struct packed {
    logic         attached;
    logic [23:0]  qpn;
    logic [127:0] group;
  } member_t;

  member_t member;
  logic [127:0] group;
  logic [23:0] qpn_q;
  logic [5:0] filled_q[16], place_q;
  // A member is held back until it is known whether it is the last.
  logic seeking_q, has_member_q, found_q, is_match, is_over, advance, reads;

  assign group      = {in_packet_i.frame.va, in_packet_i.frame.operand};  // as rx_buffer stores it
  assign attached_o = attach_i && !seeking_q;
  assign seeks_o    = in_valid_i && in_packet_i.frame.multicast && !seeking_q && !attach_i;
  assign is_match   = has_member_q && member.attached && member.group == group;
  assign is_over    = !has_member_q && place_q == filled_q[group[3:0]];
  assign more_o     = seeking_q && found_q && is_match;
  assign advance    = seeking_q && (!more_o || out_ready_i);
  assign reads      = advance && place_q != filled_q[group[3:0]];

  ram #(.word_t(member_t), .Depth(512)) u_members (
    .clk_i, .write_i(attached_o), .write_address_i({settings_i.group_low[3:0], attachment_i[28:24]}),
    .write_word_i({attachment_i[31], attachment_i[23:0], settings_i.group_high, settings_i.group_low}),
    .read_i(reads), .read_address_i({group[3:0], place_q[4:0]}), .read_word_o(member)
  );

  assign out_valid_o = in_valid_i && (!in_packet_i.frame.multicast || more_o || (seeking_q && is_over));

  always_comb begin
    out_packet_o = in_packet_i;
    if (found_q) out_packet_o.frame.dest_qp = qpn_q;
  end

  always_ff @(posedge clk_i) begin
    if (attached_o && filled_q[settings_i.group_low[3:0]] <= 6'(attachment_i[28:24])) begin
      filled_q[settings_i.group_low[3:0]] <= 6'(attachment_i[28:24]) + 6'd1;
    end
    if (seeks_o) {seeking_q, place_q} <= {1'b1, 6'd0};
    if (advance) {has_member_q, place_q} <= {reads, place_q + 6'(reads)};
    if (advance && is_match) {found_q, qpn_q} <= {1'b1, member.qpn};
    if (!rst_ni || (out_ready_i && !more_o)) {seeking_q, has_member_q, found_q} <= '0;
    if (!rst_ni) for (int i = 0; i < 16; i++) filled_q[i] <= '0;
  end
endmodule
