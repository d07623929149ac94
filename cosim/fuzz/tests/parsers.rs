//! Our parsers, on sound inputs that have been damaged. None may panic, and the memory that each takes, and so the
//! number of times that it allocates, must stay in proportion to its input. `PROPTEST_CASES` makes a longer run.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};
use roce_fuzz::{Campaign, to_toml};
use roce_harness::Scenario;
use roce_layout::Settings;
use roce_wire::capture::{CaptureReader, CaptureWriter};
use roce_wire::{Encapsulation, Headers, Packet, Route, build_frame, build_pfc, field_at, mend_checksums};
use std::sync::LazyLock;

/// What a capture reader may hold whatever the file's size.
const CAPTURE_BUFFER_BYTES: u64 = 16 << 20;
const TOKENS: [&str; 16] = [
    "[",
    "]]",
    "{",
    "\"",
    "..",
    "=",
    "\n[[qps]]\n",
    "\u{feff}",
    "é",
    "-1",
    "nan",
    " GiB",
    "0x",
    "9223372036854775807",
    "\"18446744073709551615\"",
    "0",
];

static SCENARIOS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let campaign = Campaign::new(1);
    (0..100).map(|number| to_toml(&campaign.case(number, &Default::default()))).collect()
});

#[derive(Clone, Debug)]
enum Damage {
    Overwrite(Vec<u8>),
    Insert(Vec<u8>, usize),
    Delete(usize),
    CutShort,
    /// Replaces what follows the next `=`, up to the line's end.
    Value(Vec<u8>),
}

fn damaged(
    sound: impl Strategy<Value = Vec<u8>>,
    bytes: impl Strategy<Value = Vec<u8>> + Clone,
) -> impl Strategy<Value = Vec<u8>> {
    let damage = prop_oneof![
        bytes.clone().prop_map(Damage::Overwrite),
        (bytes.clone(), select(vec![1, 1, 2, 3000])).prop_map(|(bytes, times)| Damage::Insert(bytes, times)),
        (1..9usize).prop_map(Damage::Delete),
        Just(Damage::CutShort),
        bytes.prop_map(Damage::Value),
    ];
    // Headers are at the start, so half of the damage goes there.
    (sound, vec((any::<Index>(), any::<bool>(), damage), 1..4)).prop_map(|(mut input, damages)| {
        for (at, is_early, damage) in damages {
            let at = at.index(1 + if is_early { input.len().min(100) } else { input.len() });
            let find =
                |byte, from| input[from..].iter().position(|&it| it == byte).map_or(input.len(), |it| from + it + 1);
            let (range, bytes) = match damage {
                Damage::Overwrite(bytes) => (at..at + bytes.len(), bytes),
                Damage::Insert(bytes, times) => (at..at, bytes.repeat(times)),
                Damage::Delete(count) => (at..at + count, Vec::new()),
                Damage::CutShort => (at..input.len(), Vec::new()),
                Damage::Value(bytes) => (find(b'=', at)..find(b'\n', find(b'=', at)), [bytes, vec![b'\n']].concat()),
            };
            input.splice(range.start..range.end.min(input.len()), bytes);
        }
        input
    })
}

fn extreme_bytes() -> impl Strategy<Value = Vec<u8>> + Clone {
    vec(prop_oneof![Just(0), Just(0xff), Just(0x7f), any::<u8>()], 1..5)
}

fn frame() -> impl Strategy<Value = Vec<u8>> {
    let carrier = select(vec![Encapsulation::Ipv4, Encapsulation::Ipv6, Encapsulation::RoceV1]);
    let roce = (carrier, 0..2u16, prop_oneof![0..0x18u8, any::<u8>()], 0..200usize).prop_map(
        |(encapsulation, vlan, opcode, bytes)| {
            build_frame(
                &Route { encapsulation, vlan, ..Route::default() },
                &Headers { opcode, ..Headers::default() },
                &vec![7; bytes],
            )
        },
    );
    prop_oneof![9 => roce, 1 => any::<[Option<u16>; 8]>().prop_map(|quanta| build_pfc(1, quanta))]
}

fn capture() -> impl Strategy<Value = Vec<u8>> {
    let pcapng = vec(frame(), 0..4).prop_map(|frames| {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut writer = CaptureWriter::create(file.path()).unwrap();
        frames.iter().for_each(|frame| writer.write(1, frame).unwrap());
        writer.finish().unwrap();
        std::fs::read(file.path()).unwrap()
    });
    prop_oneof![pcapng, Just(include_bytes!("../../../testbench/tests/captures/rc_write.pcap").to_vec())]
}

/// Fails if `parse` takes more than `fixed` bytes, and `each` for every byte of its input.
fn stays_within(fixed: u64, each: u64, input: &[u8], parse: impl FnOnce()) -> Result<(), TestCaseError> {
    let (used, allowed) = (allocation_counter::measure(parse), fixed + each * input.len() as u64);
    prop_assert!(used.bytes_total <= allowed, "{} bytes of input took {} of memory", input.len(), used.bytes_total);
    Ok(())
}

fn config() -> Config {
    let cases = std::env::var("PROPTEST_CASES").map_or(4000, |_| Config::default().cases);
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn frames(mut frame in damaged(frame(), extreme_bytes()), mends: bool, offset: Index) {
        if mends {
            _ = mend_checksums(&mut frame);
        }
        stays_within(8192, 0, &frame, || {
            roce_nic::parser::parse(&frame, false, &Settings::default().addressed_by(&Route::default()));
            roce_wire::parse_pause(&frame);
            _ = Packet::locate(&frame).map(|packet| (packet.route(), packet.check_ip_header(), packet.contents()));
            field_at(&frame, offset.index(frame.len() + 1));
        })?;
    }

    #[test]
    fn captures(bytes in damaged(capture(), extreme_bytes())) {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(file.path(), &bytes).unwrap();
        let mut frames = 0;
        stays_within(CAPTURE_BUFFER_BYTES, 16, &bytes, || {
            let Ok(mut reader) = CaptureReader::open(file.path()) else { return };
            while frames <= bytes.len() && matches!(reader.next_frame(), Ok(Some(_))) {
                frames += 1;
            }
        })?;
        prop_assert!(frames <= bytes.len() / 16, "the reader does not move on");
    }

    #[test]
    fn scenarios(bytes in damaged(
        select(&SCENARIOS[..]).prop_map(String::into_bytes),
        select(&TOKENS[..]).prop_map(|token| token.as_bytes().to_vec()),
    )) {
        let mut result = None;
        stays_within(256 << 10, 1000, &bytes, || result = Some(Scenario::parse("my.toml", &String::from_utf8_lossy(&bytes))))?;
        prop_assert!(result.unwrap().err().is_none_or(|error| error.to_string().starts_with("my.toml")));
    }
}

#[test]
fn a_parser_that_takes_too_much_is_noticed() {
    assert!(stays_within(100, 2, &[0; 50], || drop(std::hint::black_box(vec![0u8; 201]))).is_err());
}
