//! Protocol stories, told to one QP. Placement is instant and always succeeds.

use roce_layout::{Outcome, ParsedFrame, QpConfig, QpState, Settings, Status, TimerMode, WorkOpcode, WorkRequest};
use roce_transport::{Action, Chore, Clock, Delivery, Message, Qp, Segment, syndrome};
use roce_wire::{Psn, opcode::*};

const MTU: u32 = 1024;
/// Every story crosses the wrap after its second packet.
const START: Psn = Psn::wrapping(0xff_fffe);

struct Story {
    qp: Qp,
    clock: Clock,
}

fn packet(opcode: u8, psn: u32, bytes: u32) -> ParsedFrame {
    let (psn, payload_length) = (START.advance(psn), bytes as u16);
    ParsedFrame {
        opcode,
        psn,
        payload_length,
        dma_length: bytes,
        pkey: 0xffff,
        ack_request: true,
        ..Default::default()
    }
}

fn read(psn: u32, bytes: u32) -> ParsedFrame {
    ParsedFrame { dma_length: bytes, ..packet(READ_REQUEST, psn, 0) }
}

fn aeth(syndrome: u8, psn: u32) -> ParsedFrame {
    ParsedFrame { syndrome, ..packet(ACKNOWLEDGE, psn, 0) }
}

fn work(opcode: WorkOpcode, length: u32) -> WorkRequest {
    WorkRequest { opcode: opcode as u8, length, remote_va: 0x1000, ..Default::default() }
}

impl Story {
    fn new() -> Self {
        let config = QpConfig {
            pkey: 0xffff,
            mtu_log: MTU.ilog2() as u8,
            remote_write: true,
            remote_read: true,
            timeout: 1,
            retry_count: 2,
            rnr_retry: 7,
            max_rd_atomic: 2,
            max_dest_rd_atomic: 2,
            ..Default::default()
        };
        let mut qp = Qp { config, ..Default::default() };
        qp.shared.state = QpState::Rts;
        qp.responder.expected_psn = START;
        let r = &mut qp.requester;
        [r.send_psn, r.message_psn, r.high_psn, r.unacked_psn, r.placed_psn, r.retire_psn] = [START; 6];
        (r.retries_left, r.rnr_retries_left) = (config.retry_count, config.rnr_retry);
        Self { qp, clock: Clock::default() }
    }

    fn deliver(&mut self, packet: ParsedFrame) -> (Outcome, Delivery) {
        let (outcome, delivery) = self.qp.receive(&packet, None, self.clock, &Settings::default());
        delivery.notice.into_iter().for_each(|notice| self.qp.hear(notice));
        (outcome, delivery)
    }

    fn receive(&mut self, packet: ParsedFrame) -> Outcome {
        self.deliver(packet).0
    }

    /// The syndrome, PSN and MSN of the ACK that is due.
    fn ack(&mut self) -> Option<(u8, u32, u32)> {
        let Segment { message: Message::Acknowledge { syndrome, msn }, psn, .. } = self.qp.take_ack()? else {
            return None;
        };
        Some((syndrome, psn.since(START), msn))
    }

    fn send(&mut self, work: &WorkRequest) -> Option<Segment> {
        self.qp.send(self.qp.requester.send_index, work, Status::Success, true, self.clock)
    }

    /// Reports that `count` more work requests are done, the next starting at `psn`, and lets a resend begin.
    fn retire(&mut self, count: u16, psn: u32) {
        self.qp.requester.retire_due = false;
        self.qp.retired(count, START.advance(psn));
        if self.qp.requester.retire_due {
            self.retire(0, psn);
        }
        self.go_back();
    }

    fn go_back(&mut self) {
        while let Some(chore) = self.qp.next_chore().filter(|it| matches!(it, Chore::Report(_) | Chore::Rewind)) {
            self.qp.settle(chore);
        }
    }

    fn wait(&mut self, ticks: u64) -> Outcome {
        self.clock.tick += ticks;
        let outcome = self.qp.check_deadline(self.clock);
        self.go_back();
        outcome
    }
}

#[test]
fn the_msn_counts_messages_not_packets() {
    let mut story = Story::new();
    story.qp.responder.rq_tail = 1;
    story.receive(packet(SEND_FIRST, 0, MTU));
    assert_eq!(story.ack(), Some((syndrome::ACK, 0, 0)));
    let (_, delivery) = story.deliver(packet(SEND_LAST, 1, 1));
    assert_eq!(story.ack(), Some((syndrome::ACK, 1, 1)));
    assert_eq!(delivery.receipt.map(|receipt| receipt.length), Some(MTU + 1));
}

#[test]
fn a_gap_draws_one_nak_and_a_duplicate_does_not_displace_it() {
    let mut story = Story::new();
    story.receive(packet(WRITE_ONLY, 0, 8));
    assert_eq!(story.receive(packet(WRITE_ONLY, 2, 8)), Outcome::OutOfSequence);
    let (outcome, duplicate) = story.deliver(packet(WRITE_ONLY, 0, 8));
    assert_eq!((outcome, duplicate.action), (Outcome::DuplicateRequest, Action::Nothing));
    assert_eq!(story.ack(), Some((syndrome::SEQUENCE, 1, 1)));
    story.receive(packet(WRITE_ONLY, 3, 8));
    assert_eq!(story.ack(), None);
    assert_eq!(story.receive(packet(WRITE_ONLY, 1, 8)), Outcome::RequestAccepted);
}

#[test]
fn a_duplicate_read_leaves_a_write_in_progress_alone() {
    let mut story = Story::new();
    let first = ParsedFrame { dma_length: MTU + 4, ..packet(WRITE_FIRST, 1, MTU) };
    for packet in [read(0, 8), first, read(0, 8), first] {
        story.receive(packet);
    }
    assert_eq!(story.receive(packet(WRITE_LAST, 2, 4)), Outcome::RequestAccepted);
    assert_eq!(story.ack(), None, "the READ's response must go first");
}

#[test]
fn a_duplicate_of_no_read_is_dropped() {
    let mut story = Story::new();
    story.receive(packet(WRITE_ONLY, 0, 8));
    assert_eq!(story.deliver(read(0, 8)).1.action, Action::Nothing);
}

#[test]
fn invalid_requests_are_refused() {
    let too_long = ParsedFrame { dma_length: 7, ..packet(WRITE_ONLY, 0, 8) };
    let short_first = ParsedFrame { dma_length: 2 * MTU, ..packet(WRITE_FIRST, 0, MTU - 4) };
    let stories =
        [vec![packet(WRITE_LAST, 0, 8)], vec![too_long], vec![short_first], vec![read(0, 1), read(1, 1), read(2, 1)]];
    for packets in stories {
        let mut story = Story::new();
        let outcomes: Vec<_> = packets.iter().map(|&packet| story.receive(packet)).collect();
        assert_eq!(outcomes.last(), Some(&Outcome::InvalidRequest), "{packets:?}");
        assert!(!story.qp.is_ready());
    }
}

#[test]
fn an_ack_interval_of_four_gives_three_acks_for_twelve_packets() {
    let mut story = Story::new();
    (story.qp.config.ack_interval, story.qp.responder.rq_tail) = (4, 1);
    let acked = (0..12).filter(|&psn| {
        story.receive(ParsedFrame {
            ack_request: false,
            ..packet(if psn == 0 { SEND_FIRST } else { SEND_MIDDLE }, psn, MTU)
        });
        story.ack().is_some()
    });
    assert_eq!(acked.collect::<Vec<_>>(), [3, 7, 11]);
}

#[test]
fn an_ack_beyond_an_unanswered_read_resends_from_the_read() {
    let mut story = Story::new();
    for opcode in [WorkOpcode::Write, WorkOpcode::Read, WorkOpcode::Write] {
        story.send(&work(opcode, 8));
    }
    assert_eq!(story.receive(aeth(syndrome::ACK, 2)), Outcome::ImpliedNakSeqErr);
    assert_eq!(story.qp.requester.placed_psn, START.advance(1));
    assert_eq!(story.receive(aeth(syndrome::ACK, 2)), Outcome::StaleResponse, "one resend for each gap");
    story.retire(1, 1);
    assert_eq!((story.qp.requester.send_index, story.qp.requester.send_psn), (1, START.advance(1)));
}

#[test]
fn a_resumed_read_asks_only_for_what_is_missing() {
    let (mut story, request) = (Story::new(), work(WorkOpcode::Read, 3 * MTU));
    story.send(&request);
    story.receive(packet(READ_RESPONSE_FIRST, 0, MTU));
    assert_eq!(story.receive(packet(READ_RESPONSE_LAST, 2, MTU)), Outcome::ImpliedNakSeqErr);
    story.retire(0, 0);
    let resent = story.send(&request).unwrap();
    assert_eq!(
        (resent.psn, resent.message),
        (START.advance(1), Message::ReadRequest { va: 0x1400, rkey: 0, length: 2 * MTU })
    );

    let (_, delivery) = story.deliver(packet(READ_RESPONSE_FIRST, 1, MTU));
    assert_eq!(delivery.action, Action::ReadResponse { index: 0, offset: MTU, last: false });
    story.retire(0, 0);
    assert_eq!(story.wait(9), Outcome::LocalAckTimeoutErr);
    assert_eq!(story.send(&request).unwrap().message, Message::ReadRequest { va: 0x1800, rkey: 0, length: MTU });
}

#[test]
fn reads_stall_at_their_limit() {
    let (mut story, request) = (Story::new(), work(WorkOpcode::Read, 8));
    assert_eq!([(); 3].map(|()| story.send(&request).is_some()), [true, true, false]);
    story.receive(packet(READ_RESPONSE_ONLY, 0, 8));
    assert!(story.send(&request).is_some());
}

#[test]
fn a_timeout_is_never_early_and_retries_run_out() {
    let (mut story, request) = (Story::new(), work(WorkOpcode::Send, 8));
    for _ in 0..3 {
        assert_eq!(story.send(&request).map(|segment| segment.psn), Some(START));
        assert_eq!(story.wait(8), Outcome::None);
        assert_eq!(story.wait(1), Outcome::LocalAckTimeoutErr);
    }
    assert_eq!((story.qp.shared.state, story.qp.requester.status), (QpState::Error, Status::RetryExcErr));
}

#[test]
fn an_rnr_wait_outlasts_the_ack_timeout_and_seven_retries_are_unlimited() {
    let (mut story, request) = (Story::new(), work(WorkOpcode::Send, 8));
    for _ in 0..20 {
        assert!(story.send(&request).is_some());
        assert_eq!(story.receive(aeth(syndrome::RNR | 5, 0)), Outcome::RnrNakReceived);
        story.wait(60);
        assert_eq!(story.send(&request), None, "code 5 is 60 µs");
        story.wait(1);
    }
    assert_eq!((story.qp.shared.state, story.qp.requester.timer), (QpState::Rts, TimerMode::Off));
}
