// Moves the bytes of each narrow read beat to the lowest lanes, so that the clients share one multiplexer. Beats are
// 8 bytes or more, and aligned to their size. Each ID has at most 256 bursts in flight.
// data_o depends combinationally on data_i, which comes a cycle after the rest of its beat.
module narrow_beats
  import layout_pkg::*;
#(
  parameter  int DataWidth = 512,
  localparam int WordBits  = $clog2(DataWidth / 64)
) (
  input  logic                 clk_i,
  input  logic                 rst_ni,
  input  logic                 ask_i,
  input  logic [3:0]           ask_id_i,
  input  logic [WordBits-1:0]  ask_address_i,  // in words of 8 bytes
  input  logic                 beat_i,
  input  logic [3:0]           id_i,
  input  logic [2:0]           size_i,
  input  logic                 last_i,
  input  logic [DataWidth-1:0] data_i,
  output logic [DataWidth-1:0] data_o
);
  typedef logic [WordBits-1:0] word_t;

  logic [7:0] asked_q[ReadIdCount], answered_q[ReadIdCount];
  word_t steps_q[ReadIdCount], step_q, first, word;

  ram #(.word_t(word_t), .Depth(256 * ReadIdCount)) u_firsts (
    .clk_i, .write_i(ask_i), .write_address_i({ask_id_i, asked_q[ask_id_i]}), .write_word_i(ask_address_i),
    .read_i(beat_i), .read_address_i({id_i, answered_q[id_i]}), .read_word_o(first)
  );

  assign word = first + step_q;

  for (genvar i = WordBits - 1; i >= 0; i--) begin : g_half
    localparam int Half = 64 << i;
    logic [2*Half-1:0] whole;
    logic [Half-1:0] chosen;

    if (i == WordBits - 1) begin : g_first
      assign whole = data_i;
    end else begin : g_later
      assign whole = g_half[i+1].chosen;
    end
    assign chosen             = word[i] ? whole[Half+:Half] : whole[0+:Half];
    assign data_o[Half+:Half] = whole[Half+:Half];
  end

  assign data_o[63:0] = g_half[0].chosen;

  always_ff @(posedge clk_i) begin
    if (ask_i) asked_q[ask_id_i] <= asked_q[ask_id_i] + 8'd1;
    if (beat_i) begin
      step_q        <= steps_q[id_i];
      steps_q[id_i] <= last_i ? '0 : steps_q[id_i] + word_t'(8'd1 << size_i >> 3);
      if (last_i) answered_q[id_i] <= answered_q[id_i] + 8'd1;
    end
    if (!rst_ni) for (int i = 0; i < ReadIdCount; i++) {asked_q[i], answered_q[i], steps_q[i]} <= '0;
  end
endmodule
