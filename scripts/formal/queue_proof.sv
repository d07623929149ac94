// A queue loses, repeats, reorders and holds back nothing. One item, chosen freely, is followed through it.
module queue_proof #(
  parameter int Kind = 0  // fifo: plain, deep or chained; or stream_reg
) (
  input logic       clk_i,
  input logic       offer_i,
  input logic       take_i,
  input logic       follow_i,
  input logic [1:0] item_i
);
  localparam int Depth = Kind < 3 ? 4 : 1;

  logic [2:0] held_q, ahead_q;
  logic [1:0] item, followed_q, waited_q;
  logic rst_ni, room, valid, enters, leaves, following_q;

  proof_reset u_reset (.clk_i, .rst_no(rst_ni));

  if (Kind < 3) begin : g_fifo
    logic [2:0] count;
    assign room = !count[2];
    fifo #(.item_t(logic [1:0]), .Depth(Depth), .Deep(Kind == 1), .Chained(Kind == 2)) u_queue (
      .clk_i, .rst_ni, .push_i(enters), .item_i, .count_o(count), .valid_o(valid), .pop_i(take_i), .item_o(item)
    );

    logic is_due_q;
    always_ff @(posedge clk_i) is_due_q <= rst_ni && held_q != 3'(leaves);
    always_comb if (rst_ni) keeps_time: assert (count == held_q && valid == (Kind == 0 ? held_q != '0 : is_due_q));
  end else begin : g_stream
    stream_reg #(.item_t(logic [1:0])) u_queue (
      .clk_i, .rst_ni, .in_valid_i(offer_i), .in_ready_o(room), .in_item_i(item_i),
      .out_valid_o(valid), .out_ready_i(take_i), .out_item_o(item)
    );
  end

  assign enters = offer_i && room;
  assign leaves = valid && take_i;

  always_ff @(posedge clk_i) begin
    held_q   <= held_q + 3'(enters) - 3'(leaves);
    waited_q <= held_q != '0 && !valid ? waited_q + 2'd1 : '0;
    if (!following_q) {following_q, followed_q, ahead_q} <= {enters && follow_i, item_i, held_q - 3'(leaves)};
    else if (leaves) {following_q, ahead_q} <= {ahead_q != '0, ahead_q - 3'd1};
    if (!rst_ni) {held_q, waited_q, following_q} <= '0;
  end

  always_comb begin
    if (rst_ni) begin
      invents_nothing: assert (!valid || held_q != '0);
      keeps_order: assert (!(following_q && ahead_q == '0 && valid) || item == followed_q);
      offers_promptly: assert (waited_q < 2'd2);
      uses_its_room: assert (room || held_q == 3'(Depth));
      leaves_a_full_queue: cover (following_q && ahead_q == '0 && leaves && held_q == 3'(Depth));
    end
  end
endmodule
