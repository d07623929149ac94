// Two copies of the model, with the testbench as the wire between them and a judge on that wire. In a UVM bench your
// RTL takes the place of one copy: its monitor calls roce_judge and roce_receive, and its driver roce_transmit.
// With +corrupt the wire flips a bit of the third frame.
module testbench;
  import roce_model_pkg::*;

  localparam int Bytes = 5000, LostFrame = 2, CorruptFrame = 3;

  chandle nics[2], judge;
  bytes_t message, found, frame;
  int frames = 0;

  function automatic void check(string problem);
    if (problem != "") $fatal(1, "%s", problem);
  endfunction

  function automatic void carry(chandle from, chandle to);
    int length = roce_transmit(from, frame);
    if (length == 0) return;
    frames++;
    if ($test$plusargs("corrupt") && frames == CorruptFrame) frame[100] ^= 1;
    check(roce_judge(judge, frame, length));
    if (frames != LostFrame) check(roce_receive(to, frame, length));
  endfunction

  initial begin
    longint unsigned id;
    int unsigned length, immediate;
    string status;

    judge = roce_judge_new(1);
    foreach (nics[i]) begin
      nics[i] = roce_new(64'h0200_0000_0001 + 64'(i), 32'hc000_0201 + i);
      check(roce_register(nics[i], 'h100 + i, 'h8000, 'h10000));
      check(roce_connect(
        .nic(nics[i]), .service(RoceRc), .qpn(17 + i), .psn(0), .mtu(1024), .timeout(4),
        .peer_mac(64'h0200_0000_0002 - 64'(i)), .peer_ip(32'hc000_0202 - i), .peer_qpn(18 - i), .peer_psn(0)
      ));
    end

    for (int i = 0; i < Bytes; i++) message[i] = 8'($urandom);
    check(roce_write_memory(nics[0], 'h100, 'h8000, message, Bytes));
    check(roce_post_send(
      .nic(nics[0]), .qpn(17), .id(1), .opcode(RoceWrite), .key('h100), .address('h8000), .length(Bytes),
      .rkey('h101), .remote_address('h9000), .immediate(0)
    ));

    status = "";
    for (int turn = 0; turn < 10000 && status == ""; turn++) begin
      foreach (nics[i]) begin
        roce_step(nics[i], 20);
        carry(nics[i], nics[1-i]);
      end
      status = roce_poll(nics[0], id, length, immediate);
    end

    if (status != "SUCCESS") $fatal(1, "the WRITE ended with \"%s\"", status);
    check(roce_read_memory(nics[1], 'h101, 'h9000, found, Bytes));
    for (int i = 0; i < Bytes; i++) if (found[i] != message[i]) $fatal(1, "byte %0d differs", i);
    $display("PASS: %0d bytes arrived in %0d frames, of which one was lost", Bytes, frames);
    foreach (nics[i]) roce_free(nics[i]);
    roce_judge_free(judge);
    $finish;
  end
endmodule
