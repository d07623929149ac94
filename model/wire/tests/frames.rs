use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use roce_wire::*;

const WRITE_IPV4: &str = "456a0044 00004000 4011b63b c0000201 c0000202 c00112b7 00300000 0a70ffff 00000012 80000100
    00000000 00001000 00001234 00000005 68656c6c 6f000000 302bb05e";
const CNP_IPV4: &str = "45c2003c 00004000 4011b5eb c0000202 c0000201 c00112b7 00280000 8100ffff 40000011 00000000
    00000000 00000000 00000000 00000000 f3d4ebc3";
const SEND_IPV6: &str = "66a12345 001c1140 20010db8 00000000 00000000 00000001 20010db8 00000000 00000000 00000002
    c00112b7 001c0000 0440ffff 00000012 80ffffff 70696e67 53d8e22d";
const ACK_V1: &str = "66a12345 00141b40 20010db8 00000000 00000000 00000001 20010db8 00000000 00000000 00000002
    1140ffff 00000012 00000100 1f000001 d99592b9";

const ROUTE: Route = Route {
    encapsulation: roce_wire::Encapsulation::Ipv4,
    vlan: 0,
    source_mac: 0x0200_0000_0001,
    dest_mac: 0x0200_0000_0002,
    source_ip: roce_wire::ipv4(0xc000_0201),
    dest_ip: roce_wire::ipv4(0xc000_0202),
    pcp: 0,
    traffic_class: 0x6a,
    udp_source: 0xc001,
};

fn ethernet(ether_type: u16, words: &str) -> Vec<u8> {
    let mut frame = vec![2, 0, 0, 0, 0, 2, 2, 0, 0, 0, 0, 1];
    frame.extend(ether_type.to_be_bytes());
    frame.extend(words.split_whitespace().flat_map(|word| u32::from_str_radix(word, 16).unwrap().to_be_bytes()));
    frame
}

fn vectors() -> [Vec<u8>; 4] {
    [ethernet(0x0800, WRITE_IPV4), ethernet(0x0800, CNP_IPV4), ethernet(0x86dd, SEND_IPV6), ethernet(0x8915, ACK_V1)]
}

fn icrc_ok(frame: &[u8]) -> bool {
    Packet::locate(frame).is_ok_and(|packet| packet.icrc() == packet.correct_icrc())
}

#[test]
fn known_icrcs_hold_with_and_without_a_vlan_tag() {
    for mut frame in vectors() {
        assert!(icrc_ok(&frame));
        frame.splice(12..12, [0x81, 0, 0x60, 5]);
        let packet = Packet::locate(&frame).unwrap();
        assert!(icrc_ok(&frame) && packet.has_vlan() && packet.contents().is_ok());
        assert_eq!(packet.check_ip_header(), Ok(()));
    }
}

#[test]
fn icrc_covers_all_but_the_variant_fields() {
    let ipv4 = &[1, 8, 10, 11, 26, 27, 32][..];
    for (frame, variant) in vectors().into_iter().zip([ipv4, ipv4, &[0, 1, 2, 3, 7, 46, 47, 52], &[0, 1, 2, 3, 7, 44]])
    {
        for offset in 14..frame.len() {
            let mut flipped = frame.clone();
            flipped[offset] ^= 1;
            assert_eq!(icrc_ok(&flipped), variant.contains(&(offset - 14)), "byte {offset}");
        }
    }
}

#[test]
fn built_frames_equal_the_known_ones() {
    let base = Headers { pkey: 0xffff, dest_qp: 0x12, ..Headers::default() };
    let psn = Psn::wrapping(0x100);
    let write =
        Headers { opcode: opcode::WRITE_ONLY, ack_request: true, psn, va: 0x1000, rkey: 0x1234, dma_length: 5, ..base };
    assert_eq!(build_frame(&ROUTE, &write, b"hello"), vectors()[0]);

    let back = Route { source_ip: ROUTE.dest_ip, dest_ip: ROUTE.source_ip, traffic_class: 0xc2, ..ROUTE };
    assert_eq!(build_frame(&back, &Headers { opcode: opcode::CNP, dest_qp: 0x11, ..base }, &[]), vectors()[1]);
}

#[test]
fn empty_send_is_filled_after_its_icrc() {
    let frame = build_frame(&ROUTE, &Headers { opcode: opcode::SEND_ONLY, ..Headers::default() }, &[]);
    assert_eq!([field_at(&frame, 57), field_at(&frame, 58)], [("icrc", 54..58), ("filler", 58..60)]);
    assert!(icrc_ok(&frame[..58]));
    assert_eq!(Packet::locate(&frame[..57]).unwrap_err(), FrameError::Truncated { needed: 58, got: 57 });
}

#[test]
fn fields_are_named() {
    let [write, _, send, ack] = vectors();
    assert_eq!(field_at(&write, 52), ("bth.psn", 51..54));
    assert_eq!(field_at(&write, 62), ("reth.rkey", 62..66));
    assert_eq!(field_at(&write, 74), ("payload", 70..75));
    assert_eq!(field_at(&write, 75), ("pad", 75..78));
    assert_eq!(field_at(&write, 82), ("length", 82..82));
    assert_eq!(field_at(&send, 62), ("bth.opcode", 62..63));
    assert_eq!(field_at(&ack, 66), ("aeth.syndrome", 66..67));
    assert_eq!(field_at(&build_pfc(1, [None; 8]), 25), ("pfc.quanta", 24..26));
    assert_eq!(field_at(&write[..9], 7), ("eth.source", 6..9));
}

#[test]
fn opcodes_are_named_by_service() {
    let names = [0x0b, 0x2b, 0x64, 0x81, 0x15, 0x2c, 0x60].map(opcode::name);
    let known = ["WRITE_ONLY_IMMEDIATE", "UC_WRITE_ONLY_IMMEDIATE", "UD_SEND_ONLY", "CNP"];
    assert_eq!((&names[..4], &names[4..]), (&known[..], &["UNKNOWN"; 3][..]));
    assert_eq!(
        [0x0b, 0x2b, 0x65, 0x12, 0x13, 0x17, 0x81, 0x2c].map(opcode::extension_bytes),
        [20, 20, 12, 12, 28, 4, 16, 0]
    );
}

#[test]
fn marking_needs_an_intact_ecn_capable_frame() {
    let [mut frame, _, mut ipv6, mut v1] = vectors();
    for frame in [&mut frame, &mut ipv6] {
        assert!(mark_congestion(frame));
        let packet = Packet::locate(frame).unwrap();
        assert_eq!((packet.route().traffic_class, packet.check_ip_header(), icrc_ok(frame)), (0x6b, Ok(()), true));
    }

    frame[24] ^= 1;
    let mut not_capable = build_frame(&Route { traffic_class: 0x68, ..ROUTE }, &Headers::default(), &[]);
    assert!(!mark_congestion(&mut frame) && !mark_congestion(&mut not_capable) && !mark_congestion(&mut v1));
}

#[test]
fn pfc_names_some_priorities_and_pause_names_all() {
    let quanta = [None, Some(0), None, Some(0x1234), None, None, None, None];
    let mut frame = build_pfc(ROUTE.source_mac, quanta);
    assert_eq!((frame.len(), &frame[..6]), (60, &[0x01, 0x80, 0xc2, 0, 0, 1][..]));
    assert_eq!(frame[12..26], [0x88, 0x08, 1, 1, 0, 0b1010, 0, 0, 0, 0, 0, 0, 0x12, 0x34]);
    assert_eq!((parse_pause(&frame), parse_pause(&frame[..33])), (Some(quanta), None));
    frame[14] = 0;
    assert_eq!(parse_pause(&frame), Some([Some(0b1010); 8]));
    frame[5] = 2;
    assert_eq!(parse_pause(&frame), None);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_built_frame_parses_to_what_built_it(
        opcode: u8, va: u64, word: u32, flags: (bool, bool), payload in prop::collection::vec(any::<u8>(), 0..70),
    ) {
        let payload = if opcode::allows_payload(opcode) { &payload[..] } else { &[] };
        let headers = Headers {
            opcode, solicited: flags.0, pkey: word as u16, dest_qp: word >> 8, ack_request: flags.1,
            psn: Psn::wrapping(!word), va, rkey: word, dma_length: !word, syndrome: va as u8, msn: word >> 9,
            immediate: word.swap_bytes(), operand: !va, compare: va.swap_bytes(), qkey: word ^ 5, source_qp: word >> 10,
        };
        let frame = build_frame(&ROUTE, &headers, payload);
        let packet = Packet::locate(&frame).unwrap();
        let (parsed, range) = packet.contents().unwrap();
        prop_assert_eq!((packet.route(), &frame[range]), (ROUTE, payload));
        prop_assert_eq!(&build_frame(&ROUTE, &parsed, payload), &frame);
        prop_assert_eq!(parsed.dma_length, if opcode::has_reth(opcode) { !word } else { 0 });
    }

    #[test]
    fn fields_tile_any_damaged_frame(vector in 0..4usize, offset in 0..74usize, byte: u8, length in 0..100usize) {
        let mut frame = vectors()[vector].clone();
        frame[offset] = byte;
        frame.resize(length, 0);
        let mut next = 0;
        while next < length {
            let (_, range) = field_at(&frame, next);
            prop_assert!(range.start == next && range.end > next && range.end <= length);
            next = range.end;
        }
    }
}
