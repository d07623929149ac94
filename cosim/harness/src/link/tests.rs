use super::*;
use crate::scenario::{Fault, Junk, Service, Sides};
use rand::SeedableRng;
use roce_layout::{FrameVerdict, Settings};
use roce_wire::{Headers, Psn, Route, build_frame, build_pfc};

const ROUTE: Route = Route {
    encapsulation: roce_wire::Encapsulation::Ipv4,
    vlan: 0,
    source_mac: 1,
    dest_mac: 2,
    source_ip: roce_wire::ipv4(3),
    dest_ip: roce_wire::ipv4(4),
    pcp: 0,
    traffic_class: 0x6a,
    udp_source: 5,
};

fn parse(frame: &[u8], mac_error: bool) -> roce_layout::ParsedFrame {
    roce_nic::parser::parse(frame, mac_error, &Settings::default().addressed_by(&ROUTE))
}

/// What arrives when `a` sends a pause frame, then PSNs 1 to 3.
fn arrivals(config: scenario::Link) -> Vec<roce_layout::ParsedFrame> {
    let mut link = Link::new(&config, 1, Random::seed_from_u64(0));
    link.send(0, 0, build_pfc(1, [Some(1); 8]));
    for psn in 1..=3 {
        link.send(
            psn.into(),
            0,
            build_frame(&ROUTE, &Headers { psn: Psn::wrapping(psn), ..Headers::default() }, &[0; 1024]),
        );
    }
    assert!(link.take_arrival(config.delay - 1, 0).is_none());
    let mut frames = std::iter::from_fn(|| link.take_arrival(u64::MAX, 0)).map(|it| parse(&it.frame, it.mac_error));
    assert_eq!(frames.next().unwrap().verdict, FrameVerdict::Pause);
    frames.collect()
}

fn on_second_frame(action: Action) -> Vec<roce_layout::ParsedFrame> {
    arrivals(scenario::Link {
        fault: vec![Fault { frames: 2.into(), action, ..Fault::default() }],
        ..Default::default()
    })
}

#[test]
fn a_directed_fault_hits_its_frame_alone() {
    let psns = |action| on_second_frame(action).iter().map(|frame| frame.psn.get()).collect::<Vec<_>>();
    assert_eq!(psns(Action::Drop), [1, 3]);
    assert_eq!(psns(Action::Reorder), [1, 3, 2]);
    assert_eq!(psns(Action::Duplicate), [1, 2, 3, 2]);
    assert!(on_second_frame(Action::Mark).iter().map(|frame| frame.traffic_class).eq([0x6a, 0x6b, 0x6a]));
    for (action, verdict) in [
        (Action::FlipBit, FrameVerdict::BadIcrc),
        (Action::Truncate, FrameVerdict::Truncated),
        (Action::MacError, FrameVerdict::MacError),
    ] {
        let verdicts: Vec<_> = on_second_frame(action).iter().map(|frame| frame.verdict).collect();
        assert_eq!(verdicts, [FrameVerdict::Accepted, verdict, FrameVerdict::Accepted]);
    }
}

#[test]
fn chance_spares_pause_frames_and_the_other_side() {
    assert_eq!(arrivals(scenario::Link { drop: 1.0, ..Default::default() }).len(), 0);
    assert_eq!(arrivals(scenario::Link { drop: 1.0, from: Sides::B, ..Default::default() }).len(), 3);
}

#[test]
fn each_kind_of_junk_gets_the_verdict_that_it_is_named_for() {
    let (target, mut rng) = (
        Endpoint { route: ROUTE, qpn: 7, service: Service::Rc, qkey: 0, pkey: 0xffff, group: 0 },
        Random::seed_from_u64(0),
    );
    // The kinds follow the verdicts from MAC_ERROR on. The rest are well-formed, and left to the QP to refuse.
    let verdicts = FrameVerdict::ALL[2..].iter().chain(std::iter::repeat(&FrameVerdict::Accepted));
    for (kind, &verdict) in Junk::ALL.into_iter().zip(verdicts) {
        for _ in 0..200 {
            let frame = junk::make(kind, &target, &[target], &mut rng);
            assert_eq!(parse(&frame, kind == Junk::MacError).verdict, verdict, "{kind:?}: {frame:02x?}");
        }
    }
}
