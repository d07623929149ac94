// A queue of segments for each priority, cut into packets as the arbiter chooses. A segment stays queued until
// its packets have passed the pause gate. If the gate holds one back, its priority starts again from there
// in a new epoch, and the payload is fetched anew; so a paused priority blocks no other.
// Latency: 3 cycles. Throughput: 1 packet per cycle.
module tx_queues
  import layout_pkg::*, nic_pkg::*, wire_pkg::*;
(
  input  logic         clk_i,
  input  logic         rst_ni,
  input  logic [63:0]  weights_i,
  input  logic         push_i,
  input  segment_t     segment_i,
  input  logic [7:0]   paused_i,
  output logic [7:0]   room_o,
  output logic [7:0]   open_o,  // to data, which leaves room for ACKs and CNPs
  output logic [20:0]  bytes_o[8],
  output logic [7:0]   queued_o[8],  // segments ever, modulo 256
  output logic [7:0]   passed_o[8],

  output logic         valid_o,
  input  logic         ready_i,
  output headers_t     headers_o,
  output slot_t        slot_o,
  output source_t      source_o,
  output logic         epoch_o,
  output logic         ends_segment_o,
  output logic         chosen_o,
  output fetch_trace_t trace_o,

  // The packet at the gate.
  input  logic         gate_i,
  input  logic [2:0]   gate_prio_i,
  input  logic         gate_epoch_i,
  input  logic         gate_ends_segment_i,
  input  logic [12:0]  gate_bytes_i,
  output logic         gate_passes_o
);
  // Enough for a packet every two cycles while their payload is being read.
  localparam int Depth = 128;

  typedef logic [$clog2(Depth):0] count_t;

  typedef struct packed {
    headers_t     headers;
    slot_t        slot;
    source_t      source;
    logic         epoch;
    logic         ends_segment;
    fetch_trace_t trace;
  } packet_out_t;

  count_t pushed_q[8], taken_q[8], passed_q[8];
  logic changed_q;
  logic [5:0] packets_passed_q[8];  // of the oldest segment
  logic [7:0] epoch_q, waiting;

  segment_t segment;
  packet_out_t cutting, out;
  fetch_trace_t place_q;
  logic [14:0] offset, left, mtu;
  logic [7:0] base;
  logic [2:0] choice, push_prio;
  logic cutting_q, segment_epoch_q, out_room, has_choice, take, first, last, rewind;

  always_comb for (int i = 0; i < 8; i++) waiting[i] = pushed_q[i] != taken_q[i] && !paused_i[i];

  assign queued_o      = pushed_q;
  assign passed_o      = passed_q;
  assign chosen_o      = take;
  assign push_prio     = segment_i.route.prio;
  assign take          = has_choice && (!cutting_q || (out_room && cutting.ends_segment));
  assign gate_passes_o = gate_epoch_i == epoch_q[gate_prio_i] && !paused_i[gate_prio_i];
  assign rewind        = gate_i && gate_epoch_i == epoch_q[gate_prio_i] && paused_i[gate_prio_i];

  tallies #(.Bits(21)) u_bytes (
    .clk_i, .rst_ni, .grow_i(push_i), .grow_prio_i(push_prio), .growth_i(21'(segment_i.message.bytes)),
    .shrink_i(gate_i && gate_passes_o), .shrink_prio_i(gate_prio_i), .shrinkage_i(21'(gate_bytes_i)), .counts_o(bytes_o)
  );

  priority_arbiter u_arbiter (
    .clk_i, .rst_ni, .weights_i, .waiting_i(waiting), .valid_o(has_choice), .choice_o(choice), .served_i(take),
    .charge_i(cutting_q && out_room), .charge_prio_i(place_q.traffic_priority),
    .charge_bytes_i(15'(cutting.headers.bytes) + WireOverhead)
  );

  ram #(.word_t(segment_t), .Depth(8 * Depth)) u_segments (
    .clk_i, .write_i(push_i), .write_address_i({push_prio, pushed_q[push_prio][6:0]}), .write_word_i(segment_i),
    .read_i(take), .read_address_i({choice, taken_q[choice][6:0]}), .read_word_o(segment)
  );

  assign mtu    = 15'(bytes_of(24'd1, segment.mtu_log));
  assign offset = 15'(bytes_of(24'(place_q.packet), segment.mtu_log));
  assign left   = segment.message.bytes - offset;
  assign first  = segment.message.starts && place_q.packet == '0;
  assign last   = segment.message.ends && left <= mtu;
  assign base   = {1'b0, segment.message.service, 5'b0} |
                  (segment.message.kind == MESSAGE_WRITE ? OpWriteFirst : OpSendFirst);

  always_comb begin
    cutting = '{
      headers: '{route: segment.route, opcode: OpCnp, solicited: 1'b0, ack_request: 1'b0,
                 psn: segment.message.psn + psn_t'(place_q.packet), extension: segment.message.extension,
                 bytes: 13'(left <= mtu ? left : mtu)},
      slot: segment.slot, source: segment.message.source, epoch: segment_epoch_q, ends_segment: left <= mtu,
      trace: place_q
    };
    cutting.source.at = segment.message.source.at + address_t'(offset);
    case (segment.message.kind)
      MESSAGE_SEND, MESSAGE_WRITE: begin
        // Both run First, Middle, Last, Last with immediate, Only, Only with immediate.
        cutting.headers.opcode      = base + (!last ? 8'(!first) :
                                              (first ? 8'd4 : 8'd2) + 8'(segment.message.has_immediate));
        cutting.headers.solicited   = last && segment.message.solicited &&
                                      (segment.message.kind == MESSAGE_SEND || segment.message.has_immediate);
        cutting.headers.ack_request = left <= mtu && segment.message.service == SERVICE_RC;
        if (last && segment.message.invalidates) cutting.headers.opcode = first ? OpSendOnlyInvalidate :
                                                                          OpSendLastInvalidate;
      end
      MESSAGE_READ_REQUEST: {cutting.headers.opcode, cutting.headers.ack_request} = {OpReadRequest, 1'b1};
      MESSAGE_COMPARE_SWAP: {cutting.headers.opcode, cutting.headers.ack_request} = {OpCompareSwap, 1'b1};
      MESSAGE_FETCH_ADD:    {cutting.headers.opcode, cutting.headers.ack_request} = {OpFetchAdd, 1'b1};
      MESSAGE_ATOMIC_RESPONSE: cutting.headers.opcode = OpAtomicAcknowledge;
      MESSAGE_READ_RESPONSE: begin
        cutting.headers.opcode = first ? (last ? OpReadResponseOnly : OpReadResponseFirst)
                                       : (last ? OpReadResponseLast : OpReadResponseMiddle);
      end
      MESSAGE_ACK: cutting.headers.opcode = OpAcknowledge;
      default: ;
    endcase
  end

  logic has_room;
  // A second large packet waiting here would hold up an urgent one.
  assign out_room = has_room && !(valid_o && segment.message.bytes[14:11] != '0);

  skid_buffer #(.item_t(packet_out_t)) u_out (
    .clk_i, .rst_ni, .in_valid_i(cutting_q && out_room), .in_ready_o(has_room), .in_item_i(cutting),
    .out_valid_o(valid_o), .out_ready_i(ready_i), .out_item_o(out)
  );

  always_comb begin
    {headers_o, slot_o, source_o, epoch_o, ends_segment_o, trace_o} = out;
    trace_o.chosen = choice;
  end

  always_ff @(posedge clk_i) begin
    if (cutting_q && out_room) begin
      place_q.packet <= place_q.packet + 6'd1;
      cutting_q      <= !cutting.ends_segment;
    end
    if (take) begin
      cutting_q       <= 1'b1;
      segment_epoch_q <= epoch_q[choice];
      taken_q[choice] <= taken_q[choice] + count_t'(1);
      place_q         <= '{traffic_priority: choice, segment: taken_q[choice], chosen: '0,
                           packet: taken_q[choice] == passed_q[choice] ? packets_passed_q[choice] : '0};
    end
    if (push_i) pushed_q[push_prio] <= pushed_q[push_prio] + count_t'(1);
    if (rewind) begin
      taken_q[gate_prio_i] <= passed_q[gate_prio_i];
      epoch_q[gate_prio_i] <= !gate_epoch_i;
    end
    if (gate_i && gate_passes_o) begin
      passed_q[gate_prio_i]         <= passed_q[gate_prio_i] + count_t'(gate_ends_segment_i);
      packets_passed_q[gate_prio_i] <= gate_ends_segment_i ? '0 : packets_passed_q[gate_prio_i] + 6'd1;
    end
    changed_q <= push_i || gate_i;
    if (changed_q) begin
      for (int i = 0; i < 8; i++) begin
        room_o[i] <= count_t'(pushed_q[i] - passed_q[i]) < count_t'(Depth - 4);
        open_o[i] <= count_t'(pushed_q[i] - passed_q[i]) < count_t'(Depth - 8);
      end
    end
    if (!rst_ni) begin
      {cutting_q, epoch_q, room_o, open_o} <= {9'b0, 16'hffff};
      for (int i = 0; i < 8; i++) {pushed_q[i], taken_q[i], passed_q[i], packets_passed_q[i]} <= '0;
    end
  end

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) begin
    if (rst_ni && gate_i && gate_passes_o) begin
      bytes_counted: assert (bytes_o[gate_prio_i] >= 21'(gate_bytes_i))
        else $error("a packet passed whose bytes were not counted");
    end
    if (rst_ni && pushed_q[push_prio] == passed_q[push_prio]) begin
      bytes_gone: assert (bytes_o[push_prio] == '0) else $error("an empty queue counts bytes");
    end
  end
`endif
endmodule
