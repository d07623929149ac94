//! Plays a faulty NIC to the checker, one event at a time. The command's tests put faults into real RTL.

mod side;

use super::receive::PARSER_DEADLINE;
use super::*;
use roce_layout::{OpKind, ReadId, WriteId, reg};
use roce_wire::{Headers, Route, build_frame, build_pfc, opcode};

const CONFIG: CheckerConfig = CheckerConfig {
    bus_bytes: 64,
    cache_entries: 8,
    cache_ways: 2,
    rx_buffer_bytes: 16384,
    host_round_trip: 100,
    slowdown: 1,
    faultless: false,
};

fn enabled() -> Checker {
    let mut checker = Checker::new(CONFIG);
    checker.settings = Settings::default().addressed_by(&Route::default());
    checker.register_written(reg::ENABLE, 1).unwrap();
    checker
}

fn events(events: &[TraceEvent]) -> Trace<'static> {
    let events = events.iter().fold(0, |bits, &event| bits | 1 << event as u8);
    Trace {
        events,
        frame: &[],
        lookup: &[],
        commit: &[],
        context: &[],
        rx_key: &[],
        tx_key: &[],
        tx_fetch: &[],
        tx_icrc: &[],
    }
}

fn write_frame(payload: usize) -> Vec<u8> {
    let headers = Headers { opcode: opcode::WRITE_MIDDLE, ..Headers::default() };
    build_frame(&Route { traffic_class: 3 << 5, ..Route::default() }, &headers, &vec![0; payload])
}

impl Checker {
    fn idle_for(&mut self, cycles: u64) -> Verdict {
        (0..cycles).try_for_each(|_| self.begin_cycle(self.cycle + 1, true))
    }

    /// The frame arrives and is parsed correctly.
    fn play_frame(&mut self, frame: &[u8], also: &[TraceEvent]) -> Verdict {
        self.frame_arriving(frame, false)?;
        self.idle_for(frame.len().div_ceil(CONFIG.bus_bytes) as u64)?;
        let parsed = roce_nic::parser::parse(frame, false, &self.settings).pack();
        self.trace(&Trace { frame: &parsed, ..events(&[&[TraceEvent::Frame], also].concat()) }, &HostMemory::default())
    }
}

#[track_caller]
fn assert_fails(verdict: Verdict, block: Block, text: &str) {
    let failure = verdict.unwrap_err();
    assert!(failure.block == block && failure.message.contains(text), "{failure:?}");
}

#[test]
fn a_verdict_one_cycle_late_fails() {
    let mut checker = enabled();
    checker.frame_arriving(&[0; 60], false).unwrap();
    checker.idle_for(PARSER_DEADLINE).unwrap();
    assert_fails(checker.idle_for(1), Block::Parser, "awaited the verdict on received frame 1");
}

#[test]
fn silence_fails_at_the_first_look_past_its_deadline() {
    let mut checker = enabled();
    checker.register_written(reg::SQ_DOORBELL, 5 << 16 | 1).unwrap();
    checker.idle_for(2 * 100 + 16384 / 64 + 64).unwrap();
    assert_fails(checker.idle_for(256), Block::QpCache, "QP 0x000005: the look-up for its SQ_DOORBELL");
}

#[test]
fn a_queue_that_starves_while_others_move_fails_past_its_deadline() {
    let mut checker = enabled();
    checker.register_written(reg::SQ_DOORBELL, 1).unwrap();
    let mut busy_for = |cycles| (0..cycles).try_for_each(|_| checker.play_frame(&[0; 10], &[]));
    busy_for(256 * 100 + 512 * 1024 / 64 + 64).unwrap();
    assert_fails(busy_for(3 * 128), Block::QpCache, "awaited since cycle 128");
}

#[test]
fn a_leftover_fails() {
    let mut checker = enabled();
    checker.finish().unwrap();
    checker.play_frame(&write_frame(0), &[TraceEvent::Stored]).unwrap();
    assert_fails(checker.finish(), Block::QpCache, "the look-up for received frame 1");
}

#[test]
fn a_surplus_transaction_fails_at_each_boundary() {
    let memory = HostMemory::default();
    let lookup = LookupTrace { kind: OpKind::Turn, ..LookupTrace::default() }.pack();
    assert_fails(enabled().trace(&events(&[TraceEvent::Frame]), &memory), Block::Parser, "none had arrived");
    assert_fails(
        enabled().trace(&Trace { tx_icrc: &[0; 4], ..events(&[TraceEvent::TxIcrc]) }, &memory),
        Block::Icrc,
        "no frame",
    );
    assert_fails(
        enabled().trace(&Trace { lookup: &lookup, ..events(&[TraceEvent::Lookup]) }, &memory),
        Block::QpCache,
        "is empty",
    );
    assert_fails(enabled().trace(&events(&[TraceEvent::TxChosen]), &memory), Block::Wire, "has no segment");
    assert_fails(enabled().read_issued(ReadId::Work as u8, 0, 64), Block::Dma, "was not expected");
    assert_fails(enabled().read_issued(ReadId::RxRegion as u8, 0, 32), Block::Dma, "serves nothing");
    assert_fails(enabled().write_issued(WriteId::Payload as u8, 0, &[0]), Block::Dma, "was not expected");
    assert_fails(
        enabled().write_issued(WriteId::TimerSpill as u8, 1 << 40, &[0; 8]),
        Block::Dma,
        "leaves the spill area",
    );
    assert_fails(enabled().frame_sent(&build_pfc(0, [Some(1); 8])), Block::FlowControl, "calls for none");
    assert_fails(enabled().frame_sent(&write_frame(0)), Block::Wire, "no packet accounts for");
    assert_fails(enabled().write_issued(WriteId::Completion as u8, 0, &[0; 32]), Block::Completion, "was not expected");
}

#[test]
fn a_frame_is_dropped_only_when_the_buffer_is_full_and_stored_only_when_it_is_not() {
    let holding = |frames| {
        let mut checker = enabled();
        (0..frames).for_each(|_| checker.play_frame(&write_frame(4096), &[TraceEvent::Stored]).unwrap());
        checker
    };
    assert_fails(holding(2).play_frame(&write_frame(4096), &[]), Block::FlowControl, "dropped with only 8320 of 16384");
    assert_fails(holding(3).play_frame(&write_frame(4096), &[TraceEvent::Stored]), Block::FlowControl, "full buffer");
    holding(3).play_frame(&write_frame(4096), &[]).unwrap();
}

#[test]
fn a_pause_frame_one_cycle_late_fails_as_does_its_renewal() {
    let limit = 4200u64.div_ceil(64) + 48;
    let filled = || {
        let mut checker = enabled();
        checker.register_written(reg::XOFF_BYTES, 1024).unwrap();
        checker.register_written(reg::PAUSE_QUANTA, 250).unwrap();
        checker.play_frame(&write_frame(1024), &[TraceEvent::Stored]).unwrap();
        checker.idle_for(limit + 1).unwrap();
        checker
    };
    assert_fails(filled().idle_for(1), Block::FlowControl, "awaited a pause frame");

    for (refresh, quanta) in [(0, 125), (25, 25)] {
        let mut checker = filled();
        checker.register_written(reg::PAUSE_REFRESH + 4 * 3, refresh).unwrap();
        checker.frame_sent(&build_pfc(0, std::array::from_fn(|priority| (priority == 3).then_some(250)))).unwrap();
        checker.idle_for(quanta * 512 / 400 + limit).unwrap();
        assert_fails(checker.idle_for(1), Block::FlowControl, "awaited a pause frame");
    }
}

#[test]
fn a_counter_must_show_a_value_that_it_had_during_the_read() {
    let address = reg::FRAME_COUNTERS + 4 * roce_layout::FrameVerdict::NotRoce as u16;
    let mut checker = enabled();
    checker.play_frame(&[0; 60], &[]).unwrap();
    checker.register_requested(address);
    checker.play_frame(&[0; 60], &[]).unwrap();
    assert_eq!([0, 1, 2, 3].map(|value| checker.register_read(address, value).is_ok()), [false, true, true, false]);
}
