// Cuts a job into parts that each need one key: one for each buffer of a list that the packet reaches,
// and for a datagram's network header. The last buffer makes a part in any case.
// The outputs are combinational. Throughput: 1 buffer per cycle, or every 2 for a datagram.
module placement_parts
  import layout_pkg::*, nic_pkg::*, wire_pkg::*;
(
  input  logic           clk_i,
  input  logic           rst_ni,
  input  logic           valid_i,
  output logic           ready_o,
  input  placement_job_t job_i,
  input  work_request_t  request_i,
  input  buffer_t        buffer_i,

  output logic           valid_o,
  input  logic           ready_i,
  output part_t          part_o,
  output key_request_t   key_o,
  output fault_e         fault_o  // as far as it shows without the key
);
  action_e action;
  logic [35:0] low, high, from, to, filled;
  logic header_done_q, on_header, is_read, overlaps;

  assign action    = job_i.delivery.action;
  assign on_header = action == ACTION_DATAGRAM && !header_done_q;
  assign is_read   = request_i.opcode == 8'(WORK_OPCODE_READ);

  always_comb begin
    part_o  = '{from: job_i.payload, bytes: action == ACTION_WRITE ? job_i.bytes : '0, last: 1'b1};
    key_o   = '{key: job_i.delivery.rkey, pd: job_i.pd, va: job_i.delivery.va,
                span: action inside {ACTION_REGISTER, ACTION_INVALIDATE} ? '0 : job_i.delivery.span,
                access: action == ACTION_WRITE ? ACCESS_REMOTE_WRITE :
                        action == ACTION_SAVE_READ ? ACCESS_REMOTE_READ : ACCESS_REMOTE_ATOMIC};
    fault_o = action inside {ACTION_REFUSE, ACTION_REFUSE_ACCESS} ? FAULT_INVALID : FAULT_NONE;
    {low, high, from, to, filled, overlaps} = '0;

    if (has_descriptor(action)) begin
      // An IPv4 header fills the second half of its area.
      filled = 36'(job_i.delivery.offset) + 36'(job_i.bytes);
      low    = !on_header ? 36'(job_i.delivery.offset) : job_i.is_ipv4 ? 36'(GrhBytes) - 36'(Ipv4Bytes) : '0;
      high   = on_header ? 36'(GrhBytes) : action == ACTION_ATOMIC_RESPONSE ? 36'(AtomicBytes) : filled;
      from   = low > buffer_i.start ? low : buffer_i.start;
      to     = buffer_i.start + 36'(buffer_i.sge.length);
      overlaps = low < high && low < to && buffer_i.start < high && buffer_i.sge.length != '0;
      if (high < to) to = high;

      key_o  = '{key: buffer_i.sge.lkey, pd: job_i.pd, va: buffer_i.sge.va + 64'(32'(from - buffer_i.start)),
                 span: overlaps ? 32'(13'(to - from)) : '0, access: ACCESS_LOCAL_WRITE};
      part_o = '{from: (on_header ? job_i.network_header : job_i.payload) + rx_byte_t'(from - low),
                 bytes: action == ACTION_ATOMIC_RESPONSE ? '0 : 13'(key_o.span), last: buffer_i.last && !on_header};

      if (action == ACTION_READ_RESPONSE ? !is_read : action == ACTION_ATOMIC_RESPONSE && is_read) begin
        fault_o = FAULT_OPCODE;
      end else if (filled > 36'(request_i.length) || (part_o.last && buffer_i.unsound) ||
                   (action == ACTION_READ_RESPONSE && job_i.delivery.last != (filled == 36'(request_i.length)))) begin
        fault_o = FAULT_LENGTH;
      end
    end
  end

  assign valid_o = valid_i && (part_o.last || (overlaps && action != ACTION_ATOMIC_RESPONSE));
  assign ready_o = ready_i && !on_header;

  always_ff @(posedge clk_i) begin
    if (valid_i && ready_i) header_done_q <= on_header;
    if (!rst_ni) header_done_q <= 1'b0;
  end
endmodule
