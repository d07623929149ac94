// The ECP5's two memories, for a netlist's simulation. Both start with random contents.

module ecp5_lut_ram (
  input  logic       clk_i, write_i,
  input  logic [3:0] write_address_i, write_word_i, read_address_i,
  output logic [3:0] read_word_o
);
  logic [3:0] words[16];

  assign read_word_o = words[read_address_i];

  always_ff @(posedge clk_i) if (write_i) words[write_address_i] <= write_word_i;
endmodule

// Port A is in the low half of each pair. At 36 bits A writes and B reads, each with the data pins of both.
module ecp5_block_ram #(
  parameter int Width = 18
) (
  input  logic             clk_i,
  input  logic [1:0]       enable_i, write_i,
  input  logic [1:0][13:0] address_i,
  input  logic [35:0]      data_i,
  output logic [1:0][17:0] data_o
);
  localparam int Shift = $clog2(Width + 1) - 1;
  // From 18 bits on, the lowest address bits enable each 9 of them.
  localparam int Lanes = Width < 18 ? 1 : Width / 9, LaneBits = Width / Lanes;

  logic [Lanes-1:0][LaneBits-1:0] words[16384>>Shift];

  always_ff @(posedge clk_i) begin
    for (int port = 0; port < 2; port++) begin
      if (enable_i[port]) begin
        automatic logic [Width-1:0] word = words[address_i[port]>>Shift];
        for (int lane = 0; lane < Lanes; lane++) begin
          if (write_i[port] && (Lanes == 1 || address_i[port][lane])) begin
            words[address_i[port]>>Shift][lane] <= data_i[(18*port+LaneBits*lane)%36+:LaneBits];
          end
        end
        if (Width < 36) data_o[port] <= 18'(word);
        else if (port == 1) data_o <= 36'(word);
      end
    end
  end
endmodule
