// The register of a CRC-32 after the eight bytes of ones that every ICRC starts with.
localparam [31:0] CRC_START = 32'hdebb20e3;

// Takes two more bytes, the low one first.
function [31:0] crc32_half(input [31:0] state, input [15:0] bytes);
  integer bit;
  begin
    crc32_half = state;
    for (bit = 0; bit < 16; bit = bit + 1)
      crc32_half = (crc32_half >> 1) ^ (crc32_half[0] ^ bytes[bit] ? 32'hedb88320 : 32'h0);
  end
endfunction
