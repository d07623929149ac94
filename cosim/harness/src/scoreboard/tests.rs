mod events;
mod inbox;
mod word;

use super::*;
use crate::Random;
use rand::SeedableRng;
use roce_layout::{Settings, Status, WorkOpcode};
use roce_nic::driver::{Access, RegionAttributes};

const QPNS: [u32; 2] = [0x11, 0x22];
const BYTES: u32 = 100;

/// `a` sends to `b`, and the test plays both NICs.
struct Fixture {
    drivers: [Driver; 2],
    scoreboard: Scoreboard,
    region: Buffer,
    messages: Vec<Message>,
}

impl Fixture {
    fn new() -> Self {
        let mut fixture = Self::unconnected(Settings::default());
        fixture.scoreboard.connect(QPNS, Delivery::Reliable, [None; 2]);
        fixture
    }

    fn unconnected(settings: Settings) -> Self {
        let mut drivers = [0, 1].map(|seed| Driver::open(settings, seed).unwrap());
        let attributes = RegionAttributes { va: 0x1f80, length: 1000, access: Access::ALL, ..Default::default() };
        let region = Buffer::whole(1, drivers[1].register_region(attributes).unwrap());
        let mut scoreboard = Scoreboard::new(Pattern::new(1000, &mut Random::seed_from_u64(0)));
        scoreboard.add_target(region, &mut drivers.each_mut());
        Self { drivers, scoreboard, region, messages: Vec::new() }
    }

    fn post(mut self, opcode: WorkOpcode, edit: impl FnOnce(&mut Message)) -> Self {
        let offset = 200 * self.messages.len();
        let mut message = Message {
            opcode,
            length: BYTES,
            target: Some(self.region.part(offset as u64, BYTES)),
            data: offset,
            signalled: true,
            has_receive: opcode == WorkOpcode::Send,
            ..Message::default()
        };
        edit(&mut message);
        self.scoreboard.post(0, message.clone(), &self.drivers.each_mut()).unwrap();
        self.messages.push(message);
        self
    }

    fn write(self) -> Self {
        self.post(WorkOpcode::Write, |_| ())
    }

    fn send(self) -> Self {
        self.post(WorkOpcode::Send, |_| ())
    }

    fn place(mut self, id: usize) -> Self {
        let Message { target, data, .. } = self.messages[id];
        target.unwrap().write(&mut self.drivers[1], self.scoreboard.shared.pattern.bytes(data, BYTES as usize));
        self
    }

    fn scribble(&mut self, offset: u64) {
        self.drivers[1].write(&self.region.region, self.region.va + offset, &[0]).unwrap();
    }

    /// Side 0 completes a work request, and side 1 a receive.
    fn complete(&mut self, side: usize, id: u64, edit: impl FnOnce(&mut WorkCompletion)) -> Result<usize, String> {
        let kind = [CompletionKind::SendQueue, CompletionKind::Receive][side];
        let mut done = WorkCompletion {
            solicited: false,
            id,
            qpn: QPNS[side],
            kind,
            status: Status::Success,
            length: BYTES,
            immediate: None,
            invalidated: None,
            source_qp: 0,
        };
        edit(&mut done);
        self.scoreboard.complete(side, &done, &mut self.drivers.each_mut())
    }

    fn succeed(&mut self, side: usize, id: u64) -> Result<usize, String> {
        self.complete(side, id, |_| ())
    }

    fn fail(&mut self, side: usize, id: u64, status: Status) -> Result<usize, String> {
        self.complete(side, id, |done| (done.status, done.length) = (status, 0))
    }

    fn finish(&mut self) -> Result<(), String> {
        self.scoreboard.finish(&mut self.drivers.each_mut())
    }
}

#[track_caller]
fn assert_blames<T: std::fmt::Debug>(result: Result<T, String>, cause: &str) {
    let message = result.unwrap_err();
    assert!(message.contains(cause), "{message}");
}

fn refused_write() -> Fixture {
    let doom = Doom {
        status: Status::RemAccessErr,
        receive_status: Status::WrFlushErr,
        is_fatal: true,
        event: Some(Event::QpAccessErr),
        ..Doom::default()
    };
    Fixture::new().post(WorkOpcode::Write, |message| message.doom = Some(doom)).send()
}

#[test]
fn a_send_is_awaited_on_both_sides_and_then_passes() {
    let mut fixture = Fixture::new().send().place(0);
    fixture.succeed(0, 0).unwrap();
    assert!(fixture.scoreboard.is_busy());
    assert!(fixture.scoreboard.awaited().starts_with("the receive completion of message 0 of a's QP 0x000011"));
    fixture.succeed(1, 0).unwrap();
    assert!(!fixture.scoreboard.is_busy());
    fixture.finish().unwrap();
}

#[test]
fn bytes_must_follow_both_lists() {
    let rng = &mut Random::seed_from_u64(1);
    let [gather, scatter] = [5, 7].map(|count| Order::draw(BYTES, count, true, rng));
    let posted =
        || Fixture::new().post(WorkOpcode::Write, |it| (it.gather, it.scatter) = (gather.clone(), scatter.clone()));
    assert_blames(posted().place(0).succeed(0, 0), "memory differs");

    let mut fixture = posted();
    let offsets =
        |order: &Order| order.list(0, 0).unwrap().into_iter().flat_map(|sge| sge.va..sge.va + u64::from(sge.length));
    for (from, to) in offsets(&gather).zip(offsets(&scatter)) {
        fixture
            .region
            .part(to, 1)
            .write(&mut fixture.drivers[1], fixture.scoreboard.shared.pattern.bytes(from as usize, 1));
    }
    fixture.succeed(0, 0).unwrap();
}

#[test]
fn a_local_invalidation_must_have_killed_its_key() {
    let mut fixture = Fixture::new();
    let key = fixture.drivers[0].register_region(RegionAttributes::default()).unwrap().key;
    let mut fixture = fixture.post(WorkOpcode::LocalInvalidate, |it| (it.target, it.invalidates) = (None, Some(key)));
    assert_blames(fixture.succeed(0, 0), "is still valid");
}

#[test]
fn a_completion_ahead_of_its_payload_fails() {
    assert_blames(Fixture::new().write().succeed(0, 0), "completes, but memory differs at 0x1f80, byte 0 of 100");
    assert_blames(Fixture::new().send().succeed(1, 0), "is received, but memory differs");
    assert_blames(Fixture::new().write().send().place(1).succeed(1, 1), "passed by a later receive, but memory");
    let unsignalled = Fixture::new().post(WorkOpcode::Write, |message| message.signalled = false);
    assert_blames(unsignalled.write().place(1).succeed(0, 1), "passed by a later completion, but memory");
}

#[test]
fn one_wrong_byte_fails_wherever_it_is() {
    for (offset, cause) in [(99, "byte 99 of 100"), (100, "next to its buffer"), (999, "outside every message")] {
        let mut fixture = Fixture::new().write().place(0);
        fixture.scribble(offset);
        assert_blames(fixture.succeed(0, 0).and_then(|_| fixture.finish()), cause);
    }
}

#[test]
fn a_message_placed_a_second_time_fails() {
    let mut fixture = Fixture::new().write().place(0);
    fixture.succeed(0, 0).unwrap();
    assert_blames(fixture.place(0).finish(), "NIC b wrote outside every message");
}

#[test]
fn a_wrong_field_in_a_completion_fails() {
    let complete = |edit: fn(&mut WorkCompletion)| Fixture::new().send().place(0).complete(1, 0, edit);
    assert_blames(complete(|done| done.length = 99), "its length is 99, not 100");
    assert_blames(complete(|done| done.immediate = Some(1)), "its immediate is Some(1), not None");
    assert_blames(complete(|done| done.kind = CompletionKind::ReceiveWrite), "its kind is");
    assert_blames(complete(|done| done.status = Status::WrFlushErr), "its status is WR_FLUSH_ERR, not SUCCESS");
}

#[test]
fn a_missing_or_surplus_completion_fails() {
    assert_blames(Fixture::new().write().write().place(0).place(1).succeed(0, 1), "its own completion never came");
    assert_blames(Fixture::new().send().send().place(0).place(1).succeed(1, 1), "a later receive completed before");
    let unsignalled = Fixture::new().post(WorkOpcode::Write, |message| message.signalled = false);
    assert_blames(unsignalled.place(0).succeed(0, 0), "it was not signalled");
}

#[test]
fn after_a_refusal_both_queues_must_flush() {
    let mut fixture = refused_write();
    fixture.fail(0, 0, Status::RemAccessErr).unwrap();
    fixture.fail(0, 1, Status::WrFlushErr).unwrap();
    assert!(fixture.scoreboard.is_busy());
    fixture.fail(1, 1, Status::WrFlushErr).unwrap();
    assert!(!fixture.scoreboard.is_busy());
    fixture.finish().unwrap();
}

#[test]
fn work_that_goes_on_after_a_refusal_fails() {
    assert_blames(refused_write().place(1).succeed(1, 1), "its status is SUCCESS, not WR_FLUSH_ERR");
    let mut fixture = refused_write().place(0);
    fixture.fail(0, 0, Status::RemAccessErr).unwrap();
    assert_blames(fixture.finish(), "failed, but memory differs");
    assert_blames(fixture.succeed(0, 1), "its status is SUCCESS, not WR_FLUSH_ERR");
}

#[test]
fn a_key_must_die_if_and_only_if_a_send_says_so() {
    let kill = |mut fixture: Fixture| {
        let (key, driver) = (fixture.region.region.key, &mut fixture.drivers[1]);
        let entry = driver.settings().region_table + u64::from(key >> 8 & 0xffff) * 32;
        driver.memory_mut().write(entry + 6, &[0]);
        fixture
    };
    let key = Some(Fixture::new().region.region.key);
    let sent = || Fixture::new().post(WorkOpcode::Send, |message| message.invalidates = key).place(0);
    assert_blames(sent().complete(1, 0, |done| done.invalidated = key), "is still valid");
    assert_blames(kill(sent()).succeed(1, 0), "its invalidated key is None");
    assert_blames(kill(Fixture::new()).finish(), "which it should have kept");
    let mut fixture = kill(sent());
    fixture.complete(1, 0, |done| done.invalidated = key).unwrap();
    fixture.finish().unwrap();
}

#[test]
fn the_pattern_repeats_without_a_seam() {
    let (pattern, period) = (Pattern::new(1 << 31, &mut Random::seed_from_u64(0)), 4096 * Pattern::PAGES as usize);
    assert_eq!(&pattern.bytes(3 * period - 1, 4096)[1..], pattern.bytes(0, 4095));
}
