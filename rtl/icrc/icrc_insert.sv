// Writes the ICRC into a frame that holds zeros from in_icrc_offset_i to the end of its last beat.
// The core takes those zeros with the rest of the beat, and the pipeline then divides them out again.
// Latency: 3 cycles up to 128 bits, 4 up to 512, 5 at 1024. Throughput: 1 beat per cycle; it adds no gap.
// in_ready_o depends combinationally on out_ready_i.
module icrc_insert
  import layout_pkg::*, icrc_pkg::*;
#(
  parameter int DataWidth = 512
) (
  input  logic                   clk_i,
  input  logic                   rst_ni,
  input  logic                   in_valid_i,
  output logic                   in_ready_o,
  input  logic [DataWidth-1:0]   in_data_i,
  input  logic [DataWidth/8-1:0] in_keep_i,
  input  logic                   in_last_i,
  input  logic [12:0]            in_icrc_offset_i,
  input  logic                   in_has_vlan_i,
  input  encapsulation_e         in_encapsulation_i,
  output logic                   out_valid_o,
  input  logic                   out_ready_i,
  output logic [DataWidth-1:0]   out_data_o,
  output logic [DataWidth/8-1:0] out_keep_o,
  output logic                   out_last_o,
  output logic                   icrc_valid_o,  // pulses as the ICRC's first bytes reach the output
  output logic [31:0]            icrc_o
);
  localparam int Words    = DataWidth / 32;
  localparam int WordBits = $clog2(Words);
  localparam int BeatBits = 11 - WordBits;
  // A stage divides by up to two powers of x, each chosen by one bit of the ICRC's position.
  localparam int Stages   = (WordBits + 1) / 2;

  typedef struct packed {
    logic                last;
    logic                starts_icrc;
    logic [WordBits-1:0] word;  // the ICRC starts in the upper half of this one
  } tag_t;

  logic [BeatBits-1:0] beat_q;
  logic advance, take;

  assign advance    = !out_valid_o || out_ready_i;
  assign in_ready_o = advance;
  assign take       = in_valid_i && advance;

  always_ff @(posedge clk_i) begin
    if (take) beat_q <= in_last_i ? '0 : beat_q + 1'b1;
    if (!rst_ni) beat_q <= '0;
  end

  for (genvar s = 0; s <= Stages; s++) begin : stage
    logic valid_q;
    logic [DataWidth-1:0] data_q;
    logic [DataWidth/8-1:0] keep_q;
    tag_t tag_q;
    crc_t crc_q;

    if (s == 0) begin : remainder
      icrc_core #(.DataWidth(DataWidth), .BeatBits(BeatBits)) core (
        .clk_i,
        .valid_i        (take),
        .beat_i         (beat_q),
        .data_i         (in_data_i),
        .has_vlan_i     (in_has_vlan_i),
        .encapsulation_i(in_encapsulation_i),
        .remainder_o    (crc_q)
      );

      always_ff @(posedge clk_i) begin
        if (advance) valid_q <= in_valid_i;
        if (take) begin
          data_q <= in_data_i;
          keep_q <= in_keep_i;
          tag_q  <= '{last: in_last_i, starts_icrc: beat_q == in_icrc_offset_i[12-:BeatBits],
                      word: in_icrc_offset_i[2+:WordBits]};
        end
        if (!rst_ni) valid_q <= 1'b0;
      end
    end else begin : divide
      localparam int      Low        = 2 * (s - 1);
      localparam matrix_t LowFactor  = product_matrix(-(32 << Low));
      localparam matrix_t HighFactor = product_matrix(-(64 << Low));

      function automatic crc_t divided(crc_t crc, logic [WordBits-1:0] surplus_words);
        logic [1:0] digit = 2'({1'b0, surplus_words} >> Low);
        crc_t quotient = crc;
        if (digit[0]) quotient = multiply(quotient, LowFactor);
        if (digit[1]) quotient = multiply(quotient, HighFactor);
        return quotient;
      endfunction

      always_ff @(posedge clk_i) begin
        if (advance) valid_q <= stage[s-1].valid_q;
        if (advance && stage[s-1].valid_q) begin
          data_q <= stage[s-1].data_q;
          keep_q <= stage[s-1].keep_q;
          tag_q  <= stage[s-1].tag_q;
          if (stage[s-1].tag_q.starts_icrc) crc_q <= divided(stage[s-1].crc_q, ~stage[s-1].tag_q.word);
        end
        if (!rst_ni) valid_q <= 1'b0;
      end
    end
  end

  tag_t tag;
  crc_t icrc;
  logic emit, straddles_q;

  assign tag  = stage[Stages].tag_q;
  assign icrc = ~stage[Stages].crc_q;
  assign emit = advance && stage[Stages].valid_q;

  always_ff @(posedge clk_i) begin
    if (advance) out_valid_o <= stage[Stages].valid_q;
    icrc_valid_o <= emit && tag.starts_icrc;
    if (emit) begin
      out_data_o  <= stage[Stages].data_q;
      out_keep_o  <= stage[Stages].keep_q;
      out_last_o  <= tag.last;
      straddles_q <= tag.starts_icrc && tag.word == '1;
      if (straddles_q) out_data_o[15:0] <= icrc_o[31:16];
      if (tag.starts_icrc) begin
        icrc_o <= icrc;
        for (int w = 0; w < Words - 1; w++) if (tag.word == WordBits'(w)) out_data_o[32*w+16+:32] <= icrc;
        if (tag.word == '1) out_data_o[DataWidth-1-:16] <= icrc[15:0];
      end
    end
    if (!rst_ni) {out_valid_o, icrc_valid_o, straddles_q} <= '0;
  end

`ifndef SYNTHESIS
  whole_words: assert property (@(posedge clk_i) disable iff (!rst_ni) !in_valid_i || in_icrc_offset_i[1:0] == 2'd2)
    else $error("the packet before the ICRC is not a whole number of words");
`endif
endmodule
