// Arithmetic modulo the CRC-32 polynomial.
//
// A vector is a polynomial in wire order: bit 0 has the highest power. Multiplying by a fixed power of x is
// linear, so each bit of the product is the parity of the vector under one mask, found at elaboration.
package icrc_pkg;
  localparam int MaxWidth = 1024;

  typedef logic [31:0] crc_t;
  typedef logic [31:0][MaxWidth-1:0] masks_t;
  typedef crc_t [31:0] matrix_t;

  localparam crc_t Polynomial = 32'hedb8_8320;
  localparam crc_t One        = 32'h8000_0000;

  // icrc_core's remainder is that of the beats times x to this power. An ICRC starts two bytes into a word,
  // so the surplus that icrc_insert must divide out is then whole words.
  localparam int CorePower = 16;

  function automatic crc_t times_x(crc_t value);
    return (value >> 1) ^ (value[0] ? Polynomial : '0);
  endfunction

  function automatic crc_t over_x(crc_t value);
    return value[31] ? (value ^ Polynomial) << 1 | 32'd1 : value << 1;
  endfunction

  // For elaboration only. The power may be negative.
  function automatic crc_t times_power(crc_t value, int power);
    crc_t product = value;
    for (int i = 0; i < power; i++) product = times_x(product);
    for (int i = 0; i > power; i--) product = over_x(product);
    return product;
  endfunction

  // The masks that multiply a vector of `width` bits by x^power. Each follows from the one above it as the
  // bits of a CRC register do, which keeps elaboration to one step for each bit of the vector.
  function automatic masks_t product_masks(int width, int power);
    crc_t lowest = times_power(One, power);
    crc_t weight = lowest;
    logic [MaxWidth-1:0] feedback = '0, mask = '0;
    masks_t masks;
    for (int i = width - 1; i >= 0; i--) begin
      feedback[i] = weight[0];
      weight      = times_x(weight);
    end
    for (int b = 31; b >= 0; b--) begin
      mask          = (Polynomial[b] ? mask ^ feedback : mask) >> 1;
      mask[width-1] = lowest[b];
      masks[b]      = mask;
    end
    return masks;
  endfunction

  function automatic matrix_t product_matrix(int power);
    // verilator lint_off UNUSEDSIGNAL
    masks_t masks = product_masks(32, power);
    // verilator lint_on UNUSEDSIGNAL
    matrix_t matrix;
    for (int b = 0; b < 32; b++) matrix[b] = masks[b][31:0];
    return matrix;
  endfunction

  function automatic crc_t multiply(crc_t value, matrix_t matrix);
    crc_t product;
    for (int b = 0; b < 32; b++) product[b] = ^(value & matrix[b]);
    return product;
  endfunction
endpackage
