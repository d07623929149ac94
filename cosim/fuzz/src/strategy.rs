//! A strategy for each part of a scenario. Each varies a few keys and leaves the rest, and favours boundaries. The parts
//! need not suit each other, since [`Shrinking`](crate::Shrinking) settles that.

use proptest::collection::vec;
use proptest::option::weighted;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use roce_harness::Scenario;
use roce_harness::scenario::*;
use roce_layout::{ReadId, WriteId};
use std::ops::RangeInclusive;

/// Starts from a value, and gives each field listed a value of its strategy with that chance in a hundred.
macro_rules! vary {
    ($start:expr; $($chance:literal % $field:ident in $values:expr,)*) => {{
        let varied = Just($start).sboxed();
        $(let varied = (varied, weighted($chance as f64 / 100.5, $values)).prop_map(|(mut it, value)| {
            if let Some(value) = value {
                it.$field = value.into();
            }
            it
        }).sboxed();)*
        varied
    }};
}

/// Picks one strategy by the weights given.
macro_rules! either {
    ($($weight:literal => $values:expr),* $(,)?) => {
        proptest::strategy::Union::new_weighted(vec![$(($weight, $values.sboxed())),*])
    };
}

pub(crate) use vary;

pub(crate) fn one_of<T: Clone + std::fmt::Debug + Send + Sync + 'static>(values: &[T]) -> SBoxedStrategy<T> {
    select(values.to_vec()).sboxed()
}

/// Usually one of `values`, and sometimes several.
fn some_of<T: Clone + std::fmt::Debug + Send + Sync + 'static>(values: &[T]) -> SBoxedStrategy<Vec<T>> {
    either![3 => subsequence(values.to_vec(), 1), 1 => subsequence(values.to_vec(), 1..=values.len())].sboxed()
}

/// A number, or all from the start of `range` up to one.
fn numbers(range: RangeInclusive<u64>) -> SBoxedStrategy<Numbers> {
    let low = *range.start();
    either![2 => range.clone().prop_map(Numbers::from), 1 => range.prop_map(move |high| Numbers::from(low..=high))]
        .sboxed()
}

pub(crate) fn sides() -> SBoxedStrategy<Sides> {
    one_of(&[Sides::A, Sides::B, Sides::Both])
}

fn chance() -> SBoxedStrategy<f64> {
    one_of(&[0.1, 0.3, 1.0])
}

/// Of a message: near a bus word, the inline limit, an MTU, a page or a segment, or a few of those.
pub fn size() -> SBoxedStrategy<Numbers> {
    let edge = (select(vec![64, 192, 256, 256, 1024, 1024, 4096]), 1..=4u64, 0..=2u64);
    either![
        3 => (0..=5u64).prop_map(Numbers::from),
        8 => edge.prop_map(|(unit, count, past)| Numbers::from(unit * count + past - 1)),
        4 => numbers(0..=300),
        3 => numbers(0..=5000),
        1 => numbers(0..=40_000),
    ]
    .sboxed()
}

/// Just before the wrap, or just before half-way.
pub fn psn() -> SBoxedStrategy<Numbers> {
    (one_of(&[1 << 24, 1 << 24, 1 << 23]), 1..=12u64)
        .prop_map(|(edge, before): (u64, _)| (edge - before).into())
        .sboxed()
}

pub fn traffic(service: Service) -> SBoxedStrategy<Traffic> {
    let ops = Vec::from_iter(Op::ALL.into_iter().filter(|op| op.suits(service)));
    let plain = Vec::from_iter([Op::Write, Op::Send, Op::Read].into_iter().filter(|op| op.suits(service)));
    vary! { Traffic::default();
        100% from in sides(),
        100% ops in either![2 => some_of(&ops), 1 => some_of(&plain)],
        40% count in either![5 => 2..=5u64, 2 => 6..=20u64, 1 => 21..=70u64],
        90% size in size(),
        15% align in one_of(&[8u64, 64, 4096]),
        25% depth in one_of(&[1u64, 2, 3, 16, 32]),
        25% batch in numbers(1..=8),
        15% gap in numbers(0..=400),
        15% signal_every in 2..=9u64,
        15% receive_delay in numbers(0..=1500),
        10% fence in chance(),
        20% sges in numbers(0..=12),
        10% inline in chance(),
        5% register in chance(),
        10% words in 2..=4u64,
        6% error in one_of(&Mistake::ALL),
    }
}

/// A peer that tampers with its frames, and a host that meddles with its QPs.
pub fn unruly() -> SBoxedStrategy<Unruly> {
    vary! { Unruly::default();
        75% tamper in one_of(&[0.05, 0.2, 0.5]),
        70% wrong in some_of(&Wrong::ALL),
        35% meddle in chance(),
        70% steps in some_of(&Meddling::ALL),
        25% garble in one_of(&[0.03, 0.2]),
        10% cq_slots in Just(16u64),
        8% state in one_of(&[Start::Init, Start::Rtr, Start::Rtr, Start::Sqd]),
    }
}

pub fn group(service: Service) -> SBoxedStrategy<QpGroup> {
    vary! { QpGroup { service, ..QpGroup::default() };
        100% traffic in either![4 => vec(traffic(service), 1..=3), 1 => vec(traffic(service), 3..=6)],
        20% count in either![3 => 2..=4u64, 1 => 5..=24u64],
        5% qp1 in Just(true),
        25% multicast in Just(true),
        30% encapsulation in some_of(&[Carrier::Ipv4, Carrier::Ipv6, Carrier::RoceV1]),
        25% vlan in one_of(&[0.5, 1.0]),
        60% mtu in one_of(&[256u64, 256, 256, 512, 2048, 4096]),
        40% psn in psn(),
        20% priority in numbers(0..=7),
        10% dscp in numbers(0..=63),
        40% pcp in numbers(0..=7),
        50% timeout in (1..=7u64).prop_map(Numbers::from),
        30% retry_count in 0..=6u64,
        30% rnr_retry in 0..=6u64,
        40% min_rnr_timer in numbers(1..=12),
        25% max_rd_atomic in one_of(&[1u64, 2, 3, 128, 254]),
        10% max_dest_rd_atomic in one_of(&[16u64, 17, 128, 254]),
        20% ack_interval in numbers(1..=8),
        40% ring_slots in Just(16u64),
        12% srq_slots in one_of(&[16u64, 64]),
        20% refill_delay in numbers(0..=2000),
        15% completion_queues in 2..=4u64,
        12% interrupts in one_of(&[Interrupts::Any, Interrupts::Solicited]),
        8% drain in chance(),
        15% recreate in one_of(&[0.3, 1.0]),
        25% unruly in unruly(),
    }
}

pub fn priority() -> SBoxedStrategy<Priority> {
    let (dscp, weight, xoff_bytes, xon_bytes, headroom_bytes, pause_refresh) = Default::default();
    vary! { Priority { number: 3, strict: false, dscp, weight, xoff_bytes, xon_bytes, headroom_bytes, pause_refresh };
        60% number in 0..=7u64,
        30% dscp in numbers(0..=63),
        30% strict in Just(true),
        40% weight in one_of(&[1u64, 3, 255]),
        30% xoff_bytes in one_of(&[1u64, 128, 1024]),
        20% headroom_bytes in Just(16 << 10),
        30% pause_refresh in 128..=255u64,
    }
}

pub fn nic() -> SBoxedStrategy<NicSettings> {
    let share = || one_of(&[1.0 / 64.0, 0.1, 0.5]);
    vary! { NicSettings { tick_cycles: 8, ..NicSettings::default() };
        30% tick_cycles in 9..=40u64,
        20% lossless in subsequence(Vec::from_iter(0..8), 0..=8),
        35% xoff_bytes in one_of(&[1u64, 128, 1024, 2049, 4096]),
        50% pause_quanta in one_of(&[256u64, 257, 600]),
        8% global_pause in Just(true),
        15% trust_pcp in Just(true),
        15% express_acks in Just(true),
        5% send_watchdog in 1..=100u64,
        8% obey_watchdog in 1..=50u64,
        25% priority in vec(priority(), 1..=3),
        20% cnp_interval in 0..=20u64,
        40% rate_recovery in 1..=40u64,
        20% recovery_bytes in one_of(&[1u64, 1000, 10_000]),
        20% fast_steps in 0..=3u64,
        20% additive_increase in share(),
        20% hyper_increase in share(),
        60% min_rate in one_of(&[0.1, 0.5]),
        10% cut_interval in 1..=30u64,
        15% clamp_target in Just(false),
        15% initial_alpha in 0..=1023u64,
        20% alpha_gain in one_of(&[0u64, 64, 512, 1023]),
        20% alpha_period in 1..=20u64,
    }
}

pub fn host() -> SBoxedStrategy<Host> {
    vary! { Host::default();
        50% latency in either![2 => numbers(1..=12), 1 => numbers(1..=200)],
        50% stall in one_of(&[0.0, 0.0, 0.3, 0.6]),
        20% write_stall in one_of(&[0.0, 0.7, 0.9]),
        20% reorder in Just(false),
    }
}

/// A fault on one of the first frames.
pub fn fault() -> SBoxedStrategy<Fault> {
    use Action::*;
    let action = one_of(&[Drop, Drop, Drop, Drop, Duplicate, Duplicate, Reorder, FlipBit, Truncate, MacError, Mark]);
    let frame = either![3 => 1..=5u64, 1 => 1..=30u64];
    (one_of(&[Sides::A, Sides::B]), frame, action)
        .prop_map(|(from, frame, action)| Fault { from, frames: frame.into(), action, ..Fault::default() })
        .sboxed()
}

pub fn link() -> SBoxedStrategy<Link> {
    vary! { Link::default();
        20% gbps in one_of(&[10u64, 40, 128]),
        30% delay in one_of(&[0u64, 1, 100]),
        20% from in sides(),
        5% drop in Just(0.02),
        6% duplicate in Just(0.02),
        4% reorder in Just(0.02),
        3% corrupt in Just(0.02),
        12% mark in chance(),
        30% lag in numbers(0..=600),
        45% fault in vec(fault(), 1..=4),
    }
}

pub fn pause() -> SBoxedStrategy<Pause> {
    vary! { Pause::default();
        15% global in Just(true),
        30% priorities in subsequence(Vec::from_iter(0..8), 0..=8),
        100% quanta in either![3 => numbers(0..=500), 1 => Just(Numbers::from([0, 400]))],
        90% at in 0..=600u64,
        70% count in 2..=12u64,
        100% every in numbers(0..=300),
    }
}

pub fn inject() -> SBoxedStrategy<Inject> {
    vary! { Inject::default();
        70% kinds in some_of(&[&Junk::ALL[..], &[Junk::BadQkey, Junk::SideRxOversize]].concat()),
        80% at in 0..=600u64,
        70% count in 1..=20u64,
        70% every in numbers(0..=60),
    }
}

pub fn side() -> SBoxedStrategy<SideFrames> {
    vary! { SideFrames::default();
        100% from in sides(),
        80% count in 2..=12u64,
        90% size in either![3 => numbers(14..=200), 1 => numbers(14..=2000), 1 => (9215..=9217u64).prop_map(Numbers::from)],
        30% gap in numbers(0..=200),
        30% stall in one_of(&[0.0, 0.8]),
        20% lookalike in Just(0.3),
    }
}

pub fn reset() -> SBoxedStrategy<Reset> {
    vary! { Reset::default();
        100% at in numbers(0..=1000),
        30% bus_error in one_of(&[BusStream::Read(ReadId::Work), BusStream::Write(WriteId::Completion)]),
    }
}

/// All of the above together, not yet settled.
pub fn scenario() -> SBoxedStrategy<Scenario> {
    let any_group = || either![6 => group(Service::Rc), 1 => group(Service::Uc), 1 => group(Service::Ud)];
    vary! { Scenario::default();
        100% seed_offset in 0..1_000_000u64,
        100% qps in either![3 => vec(any_group(), 1), 1 => vec(any_group(), 2..=4)],
        100% nic in nic(),
        100% host in host(),
        100% link in link(),
        8% peer in Just(Peer::Rtl),
        20% pause in vec(pause(), 1..=2),
        10% inject in vec(inject(), 1),
        10% side in vec(side(), 1..=2),
        4% reset in vec(reset(), 1),
    }
}
