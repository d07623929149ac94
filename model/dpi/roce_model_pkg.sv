// The golden model and the capture checker, through DPI-C. Link with libroce_dpi.so.
// A function that returns a string returns "" if all is well, and otherwise what is wrong.
package roce_model_pkg;
  // A frame without its FCS, or a piece of memory. A length goes with it.
  typedef byte unsigned bytes_t[9216];

  // The opcodes of roce_post_send, and the services of roce_connect.
  localparam int RoceWrite = 0, RoceWriteImmediate = 1, RoceSend = 2, RoceSendImmediate = 3, RoceRead = 4;
  localparam int RoceRc = 0, RoceUc = 1;

  // ---- Frames ----

  // The ICRC that a frame should carry, with its first byte on the wire in bits 7:0.
  import "DPI-C" function string roce_icrc(input bytes_t frame, input int length, output int unsigned icrc);

  // A judge applies the rules of `roce-cosim check`. Give it the frames of both directions in order.
  // With `complete`, it is told of every frame that is sent, so that a gap in the PSNs is a violation.
  import "DPI-C" function chandle roce_judge_new(input bit complete);
  import "DPI-C" function string roce_judge(input chandle judge, input bytes_t frame, input int length);
  import "DPI-C" function void roce_judge_free(input chandle judge);

  // ---- A NIC with its host, on IPv4 ----

  import "DPI-C" function chandle roce_new(input longint unsigned mac, input int unsigned ip);
  import "DPI-C" function void roce_free(input chandle nic);

  // Creates a QP that is ready to send. Its ACK timeout is 4.096 us * 2^timeout.
  import "DPI-C" function string roce_connect(
    input chandle nic, input int service, input int unsigned qpn, input int unsigned psn, input int unsigned mtu,
    input int unsigned timeout, input longint unsigned peer_mac, input int unsigned peer_ip,
    input int unsigned peer_qpn, input int unsigned peer_psn
  );

  // A region has every right, and reads as zero at first.
  import "DPI-C" function string roce_register(
    input chandle nic, input int unsigned key, input longint unsigned address, input longint unsigned length
  );
  import "DPI-C" function string roce_write_memory(
    input chandle nic, input int unsigned key, input longint unsigned address, input bytes_t data, input int length
  );
  import "DPI-C" function string roce_read_memory(
    input chandle nic, input int unsigned key, input longint unsigned address, output bytes_t data, input int length
  );

  // Each queue holds 1,024 work requests.
  import "DPI-C" function string roce_post_send(
    input chandle nic, input int unsigned qpn, input longint unsigned id, input int opcode, input int unsigned key,
    input longint unsigned address, input int unsigned length, input int unsigned rkey,
    input longint unsigned remote_address, input int unsigned immediate
  );
  import "DPI-C" function string roce_post_receive(
    input chandle nic, input int unsigned qpn, input longint unsigned id, input int unsigned key,
    input longint unsigned address, input int unsigned length
  );
  // Gives the next completion's status, such as "SUCCESS", or "" if there is none.
  import "DPI-C" function string roce_poll(
    input chandle nic, output longint unsigned id, output int unsigned length, output int unsigned immediate
  );

  // Lets cycles of 4 ns pass.
  import "DPI-C" function void roce_step(input chandle nic, input int cycles);
  import "DPI-C" function string roce_receive(input chandle nic, input bytes_t frame, input int length);
  // Call it whenever the link is free. It gives the frame's length, or 0 if the NIC has none to send.
  import "DPI-C" function int roce_transmit(input chandle nic, output bytes_t frame);
endpackage
