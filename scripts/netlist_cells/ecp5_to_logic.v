// A Yosys techmap from the ECP5's cells to plain logic and the modules of ecp5_memories.sv, so that Verilator can run
// a netlist. It covers only the modes that synth_ecp5 gives our NIC; a cell in another stays, and stops the build.

module LUT4 (input A, B, C, D, output Z);
  parameter [15:0] INIT = 0;
  \$lut #(.WIDTH(4), .LUT(INIT)) _TECHMAP_REPLACE_ (.A({D, C, B, A}), .Y(Z));
endmodule

module CCU2C (input CIN, A0, B0, C0, D0, A1, B1, C1, D1, output S0, S1, COUT);
  parameter [15:0] INIT0 = 0, INIT1 = 0;
  parameter INJECT1_0 = "YES", INJECT1_1 = "YES";
  wire _TECHMAP_FAIL_ = INJECT1_0 != "NO" || INJECT1_1 != "NO";
  wire passes0, passes1, makes0, makes1;
  \$lut #(.WIDTH(4), .LUT(INIT0)) u_passes0 (.A({D0, C0, B0, A0}), .Y(passes0));
  \$lut #(.WIDTH(4), .LUT(INIT1)) u_passes1 (.A({D1, C1, B1, A1}), .Y(passes1));
  \$lut #(.WIDTH(2), .LUT(INIT0[3:0])) u_makes0 (.A({B0, A0}), .Y(makes0));
  \$lut #(.WIDTH(2), .LUT(INIT1[3:0])) u_makes1 (.A({B1, A1}), .Y(makes1));
  wire carry = passes0 ? CIN : makes0;
  assign {S0, S1, COUT} = {passes0 ^ CIN, passes1 ^ carry, passes1 ? carry : makes1};
endmodule

module TRELLIS_FF (input CLK, LSR, CE, DI, output Q);
  parameter GSR = "", CEMUX = "1", CLKMUX = "CLK", LSRMUX = "LSR", SRMODE = "LSR_OVER_CE", REGSET = "RESET";
  wire _TECHMAP_FAIL_ = CLKMUX != "CLK" || LSRMUX != "LSR" || SRMODE != "LSR_OVER_CE";
  \$sdffe #(.WIDTH(1), .CLK_POLARITY(1), .EN_POLARITY(1), .SRST_POLARITY(1), .SRST_VALUE(REGSET == "SET"))
    _TECHMAP_REPLACE_ (.CLK(CLK), .SRST(LSR), .EN(CEMUX == "CE" ? CE : CEMUX == "INV" ? !CE : 1'b1), .D(DI), .Q(Q));
endmodule

module TRELLIS_DPR16X4 (input [3:0] DI, WAD, RAD, input WRE, WCK, output [3:0] DO);
  parameter WCKMUX = "WCK", WREMUX = "WRE", INITVAL = 0;
  wire _TECHMAP_FAIL_ = WCKMUX != "WCK" || WREMUX != "WRE";
  ecp5_lut_ram _TECHMAP_REPLACE_ (WCK, WRE, WAD, DI, RAD, DO);
endmodule

module MULT18X18D (input A0, A1, A2, A3, A4, A5, A6, A7, A8, A9, A10, A11, A12, A13, A14, A15, A16, A17, B0, B1, B2,
    B3, B4, B5, B6, B7, B8, B9, B10, B11, B12, B13, B14, B15, B16, B17, C0, C1, C2, C3, C4, C5, C6, C7, C8, C9, C10,
    C11, C12, C13, C14, C15, C16, C17, SIGNEDA, SIGNEDB, SOURCEA, SOURCEB, output P0, P1, P2, P3, P4, P5, P6, P7, P8,
    P9, P10, P11, P12, P13, P14, P15, P16, P17, P18, P19, P20, P21, P22, P23, P24, P25, P26, P27, P28, P29, P30, P31,
    P32, P33, P34, P35);
  wire [17:0] a = {A17, A16, A15, A14, A13, A12, A11, A10, A9, A8, A7, A6, A5, A4, A3, A2, A1, A0};
  wire [17:0] b = {B17, B16, B15, B14, B13, B12, B11, B10, B9, B8, B7, B6, B5, B4, B3, B2, B1, B0};
  assign {P35, P34, P33, P32, P31, P30, P29, P28, P27, P26, P25, P24, P23, P22, P21, P20, P19, P18, P17, P16, P15,
    P14, P13, P12, P11, P10, P9, P8, P7, P6, P5, P4, P3, P2, P1, P0} = {{18{SIGNEDA & A17}}, a} * {{18{SIGNEDB &
    B17}}, b};
endmodule

module DP16KD (input CLKA, CEA, OCEA, WEA, RSTA, CSA0, CSA1, CSA2, ADA0, ADA1, ADA2, ADA3, ADA4, ADA5, ADA6, ADA7,
    ADA8, ADA9, ADA10, ADA11, ADA12, ADA13, DIA0, DIA1, DIA2, DIA3, DIA4, DIA5, DIA6, DIA7, DIA8, DIA9, DIA10, DIA11,
    DIA12, DIA13, DIA14, DIA15, DIA16, DIA17, CLKB, CEB, OCEB, WEB, RSTB, CSB0, CSB1, CSB2, ADB0, ADB1, ADB2, ADB3,
    ADB4, ADB5, ADB6, ADB7, ADB8, ADB9, ADB10, ADB11, ADB12, ADB13, DIB0, DIB1, DIB2, DIB3, DIB4, DIB5, DIB6, DIB7,
    DIB8, DIB9, DIB10, DIB11, DIB12, DIB13, DIB14, DIB15, DIB16, DIB17, output DOA0, DOA1, DOA2, DOA3, DOA4, DOA5,
    DOA6, DOA7, DOA8, DOA9, DOA10, DOA11, DOA12, DOA13, DOA14, DOA15, DOA16, DOA17, DOB0, DOB1, DOB2, DOB3, DOB4,
    DOB5, DOB6, DOB7, DOB8, DOB9, DOB10, DOB11, DOB12, DOB13, DOB14, DOB15, DOB16, DOB17);
  parameter DATA_WIDTH_A = 18, DATA_WIDTH_B = 18, REGMODE_A = "NOREG", REGMODE_B = "NOREG", RESETMODE = "SYNC";
  parameter CLKAMUX = "CLKA", CLKBMUX = "CLKB", WRITEMODE_A = "NORMAL", WRITEMODE_B = "NORMAL";
  parameter ASYNC_RESET_RELEASE = "", CSDECODE_A = "", CSDECODE_B = "", GSR = "";
  parameter _TECHMAP_CONSTVAL_RSTA_ = 1'bx, _TECHMAP_CONSTVAL_RSTB_ = 1'bx;
  wire _TECHMAP_FAIL_ = DATA_WIDTH_A != DATA_WIDTH_B || REGMODE_A != "NOREG" || REGMODE_B != "NOREG" ||
                        CLKAMUX != "CLKA" || CLKBMUX != "CLKB" ||
                        {_TECHMAP_CONSTVAL_RSTA_, _TECHMAP_CONSTVAL_RSTB_} !== 2'b00;
  ecp5_block_ram #(.Width(DATA_WIDTH_A)) _TECHMAP_REPLACE_ (
    .clk_i(CLKA), .enable_i({CEB, CEA}), .write_i({WEB, WEA}),
    .address_i({ADB13, ADB12, ADB11, ADB10, ADB9, ADB8, ADB7, ADB6, ADB5, ADB4, ADB3, ADB2, ADB1, ADB0, ADA13, ADA12,
      ADA11, ADA10, ADA9, ADA8, ADA7, ADA6, ADA5, ADA4, ADA3, ADA2, ADA1, ADA0}),
    .data_i({DIB17, DIB16, DIB15, DIB14, DIB13, DIB12, DIB11, DIB10, DIB9, DIB8, DIB7, DIB6, DIB5, DIB4, DIB3, DIB2,
      DIB1, DIB0, DIA17, DIA16, DIA15, DIA14, DIA13, DIA12, DIA11, DIA10, DIA9, DIA8, DIA7, DIA6, DIA5, DIA4, DIA3,
      DIA2, DIA1, DIA0}),
    .data_o({DOB17, DOB16, DOB15, DOB14, DOB13, DOB12, DOB11, DOB10, DOB9, DOB8, DOB7, DOB6, DOB5, DOB4, DOB3, DOB2,
      DOB1, DOB0, DOA17, DOA16, DOA15, DOA14, DOA13, DOA12, DOA11, DOA10, DOA9, DOA8, DOA7, DOA6, DOA5, DOA4, DOA3,
      DOA2, DOA1, DOA0})
  );
endmodule
