// Appends completions to their rings, taking turns between placement and retirement.
// Latency: 2 cycles. Throughput: 1 completion per cycle, or as the bus allows.
module completion_writer
  import layout_pkg::*, nic_pkg::*;
#(
  parameter int DataWidth = 512
) (
  input  logic                   clk_i,
  input  logic                   rst_ni,
  input  settings_t              settings_i,
  input  logic                   install_i,
  input  logic [9:0]             install_cq_i,
  input  logic [1:0]             valid_i,
  output logic [1:0]             ready_o,
  input  logic [9:0]             cqs_i[2],
  input  completion_t            completions_i[2],

  output logic                   write_valid_o,
  input  logic                   write_ready_i,
  output burst_t                 write_burst_o,
  output logic [DataWidth-1:0]   write_data_o,
  output logic [DataWidth/8-1:0] write_strobes_o
);
  typedef struct packed {
    logic [37:0] ring;
    logic [4:0]  log;
    logic [23:0] produced;
  } queue_t;

  typedef struct packed {
    logic [9:0]  cq;
    completion_t completion;
  } entry_t;

  typedef struct packed {
    address_t    address;
    completion_t completion;
  } addressed_t;

  queue_t queue, updated;
  entry_t entry;
  addressed_t addressing, addressed;
  logic source, room, take, entry_valid, out_room, append, written;

  round_robin #(.Count(2)) u_turns (.clk_i, .rst_ni, .requests_i(valid_i), .choice_o(source), .served_i(take));

  assign take    = room && valid_i != '0;
  assign ready_o = 2'(take) << source;
  assign append  = entry_valid && out_room && !install_i;

  stream_reg #(.item_t(entry_t)) u_entry (
    .clk_i, .rst_ni, .in_valid_i(valid_i != '0), .in_ready_o(room), .in_item_i({cqs_i[source], completions_i[source]}),
    .out_valid_o(entry_valid), .out_ready_i(append), .out_item_o(entry)
  );

  assign updated = install_i ? '{ring: settings_i.cq_ring[47:10], log: settings_i.cq_log, produced: '0}
                             : '{ring: queue.ring, log: queue.log, produced: queue.produced + 24'd1};

  ram #(.word_t(queue_t), .Depth(1024), .Forward(1'b1)) u_queues (
    .clk_i, .write_i(install_i || append), .write_address_i(install_i ? install_cq_i : entry.cq), .write_word_i(updated),
    .read_i(take), .read_address_i(cqs_i[source]), .read_word_o(queue)
  );

  always_comb begin
    addressing.address          = {queue.ring, 10'b0} + {19'b0, queue.produced & ~(24'hff_ffff << queue.log), 5'b0};
    addressing.completion       = entry.completion;
    addressing.completion.phase = !queue.produced[queue.log];
  end

  stream_reg #(.item_t(addressed_t)) u_addressed (
    .clk_i, .rst_ni, .in_valid_i(entry_valid && !install_i), .in_ready_o(out_room), .in_item_i(addressing),
    .out_valid_o(write_valid_o), .out_ready_i(written), .out_item_o(addressed)
  );

  record_writer #(.DataWidth(DataWidth), .Bytes(CompletionBytes)) u_writer (
    .clk_i, .rst_ni, .address_i(addressed.address), .record_i((8 * CompletionBytes)'(addressed.completion)),
    .written_o(written), .taken_i(write_ready_i), .burst_o(write_burst_o), .data_o(write_data_o),
    .strobes_o(write_strobes_o)
  );
endmodule
