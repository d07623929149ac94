use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use roce_layout::FrameVerdict::{self, *};
use roce_layout::{ParsedFrame, Settings};
use roce_wire::{Headers, Psn, Route, build_frame, build_pfc, field_at, mend_checksums, opcode};

const ROUTE: Route = Route {
    encapsulation: roce_wire::Encapsulation::Ipv4,
    vlan: 0,
    source_mac: 1,
    dest_mac: 2,
    source_ip: roce_wire::ipv4(3),
    dest_ip: roce_wire::ipv4(4),
    pcp: 0,
    traffic_class: 0x6a,
    udp_source: 0xc000,
};

fn parse(frame: &[u8], mac_error: bool) -> ParsedFrame {
    let settings = Settings::default().addressed_by(&ROUTE);
    roce_nic::parser::parse(frame, mac_error, &settings)
}

fn frame(opcode: u8, payload_bytes: usize) -> Vec<u8> {
    let headers = Headers { opcode, psn: Psn::wrapping(9), va: 5, rkey: 6, immediate: 7, ..Headers::default() };
    build_frame(&ROUTE, &headers, &vec![0xa5; payload_bytes])
}

fn verdict(frame: &[u8]) -> FrameVerdict {
    parse(frame, false).verdict
}

#[test]
fn accepted_frame_gives_its_fields_and_no_others() {
    let expected = ParsedFrame {
        is_roce: true,
        icrc_ok: true,
        source_low: 0xffff_0000_0003,
        traffic_class: 0x6a,
        opcode: opcode::SEND_ONLY_IMMEDIATE,
        psn: Psn::wrapping(9),
        immediate: 7,
        payload_offset: 58,
        payload_length: 5,
        ..ParsedFrame::default()
    };
    assert_eq!(parse(&frame(opcode::SEND_ONLY_IMMEDIATE, 5), false), expected);
}

#[test]
fn each_fault_behind_a_good_icrc_has_its_verdict() {
    for (offset, byte, expected) in [
        (5, 9, ForeignAddress),
        (13, 6, NotRoce),
        (14, 0x46, BadIpHeader),
        (14, 0x55, BadIpHeader),
        (17, 43, Truncated),
        (20, 0x20, BadIpHeader),
        (20, 0, Accepted),
        (23, 6, NotRoce),
        (33, 9, ForeignAddress),
        (37, 0, NotRoce),
        (39, 0, BadLength),
        (42, opcode::WRITE_ONLY, BadLength),
        (42, opcode::ACKNOWLEDGE, BadLength),
        (42, 0x15, Accepted),
        (43, 1, BadVersion),
    ] {
        let mut frame = frame(opcode::SEND_ONLY, 8);
        frame[offset] = byte;
        mend_checksums(&mut frame).ok();
        assert_eq!(verdict(&frame), expected, "byte {offset} set to {byte:#x}");
    }
}

#[test]
fn pad_and_payload_must_fit() {
    assert_eq!(
        [4096, 4097, 9000].map(|bytes| verdict(&frame(opcode::SEND_ONLY, bytes))),
        [Accepted, BadLength, BadLength]
    );
    let mut pad_of_nothing = frame(opcode::WRITE_ONLY, 0);
    pad_of_nothing[43] |= 0x10;
    mend_checksums(&mut pad_of_nothing).unwrap();
    let parsed = parse(&pad_of_nothing, false);
    assert_eq!((parsed.verdict, parsed.psn.get(), parsed.va, parsed.payload_offset), (BadLength, 9, 0, 0));
}

#[test]
fn tagged_pause_and_flagged_frames_are_told_apart() {
    let mut tagged = frame(opcode::WRITE_ONLY, 4);
    tagged.splice(12..12, [0x81, 0, 0, 1]);
    let parsed = parse(&tagged, false);
    assert_eq!((parsed.verdict, parsed.has_vlan, parsed.rkey, parsed.payload_offset), (ForeignAddress, true, 6, 74));
    assert_eq!(verdict(&build_pfc(1, [Some(1); 8])), Pause);
    assert_eq!(parse(&tagged, true), ParsedFrame { verdict: MacError, ..ParsedFrame::default() });
}

fn good_frame() -> impl Strategy<Value = Vec<u8>> {
    (any::<u8>(), 0..200usize)
        .prop_map(|(code, bytes)| frame(code, if opcode::allows_payload(code) { bytes } else { 0 }))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn only_a_cut_before_the_icrcs_end_matters(mut frame in good_frame(), length in 1..300usize, filler: u8) {
        let whole = parse(&frame, false);
        let end = 14 + usize::from(u16::from_be_bytes([frame[16], frame[17]]));
        frame.resize(length, filler);
        let truncated = ParsedFrame { verdict: Truncated, ..ParsedFrame::default() };
        prop_assert_eq!((whole.verdict, parse(&frame, false)), (Accepted, if length < end { truncated } else { whole }));
    }

    #[test]
    fn flipped_bit_is_caught_unless_nothing_protects_it(mut frame in good_frame(), place: prop::sample::Index, bit in 0..8u8) {
        let offset = place.index(frame.len());
        let allowed: &[_] = match field_at(&frame, offset).0 {
            "eth.source" | "udp.checksum" | "bth.congestion" | "filler" => &[Accepted],
            "eth.dest" => &[ForeignAddress],
            "eth.type" | "ip.protocol" | "udp.dest" => &[NotRoce],
            "ip.length" => &[Truncated, BadIcrc],
            "ip.traffic_class" | "ip.ttl" | "ip.checksum" => &[BadIpHeader],
            _ => &[BadIcrc],
        };
        frame[offset] ^= 1u8 << bit;
        prop_assert!(allowed.contains(&verdict(&frame)), "byte {offset} gave {}", verdict(&frame));
    }
}
