// Stands in for table_cache, and answers at once with any record: its output is left undriven.
module table_cache
  import nic_pkg::*;
#(
  parameter int  DataWidth   = 512,
  parameter type record_t    = logic,
  parameter int  Bytes       = 8,
  parameter int  SlotBits    = 32,
  parameter type passenger_t = logic,
  parameter record_t Ignored = '0
) (
  input  logic clk_i, rst_ni, forget_i, in_valid_i, in_skip_i, out_ready_i, read_ready_i, read_beat_i, 
  output logic                 in_ready_o, out_valid_o, read_valid_o,
  input  address_t             table_i,
  input  logic [SlotBits-1:0]  in_slot_i,
  input  passenger_t           in_passenger_i,
  output record_t              out_record_o,
  output passenger_t           out_passenger_o,
  output burst_t               read_burst_o,
  input  logic [DataWidth-1:0] read_data_i
);
  assign {in_ready_o, out_valid_o, out_passenger_o} = {out_ready_i, in_valid_i, in_passenger_i};
endmodule
