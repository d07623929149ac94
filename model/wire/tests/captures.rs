use std::fs;
use std::time::Duration;

use roce_wire::capture::{CaptureReader, CaptureWriter, CapturedFrame};

const MICROSECONDS: u32 = 0xa1b2_c3d4;
const NANOSECONDS: u32 = 0xa1b2_3c4d;

/// A classic pcap whose records are (bytes kept, bytes on the wire), each stamped 3 s and 7 fractions.
fn pcap(magic: u32, order: fn(u32) -> [u8; 4], link: u32, records: &[(u32, u32)]) -> Vec<u8> {
    let version = if order(1)[0] == 1 { 0x0004_0002 } else { 0x0002_0004 };
    let mut file = [magic, version, 0, 0, 65535, link].map(order).concat();
    for &(kept, length) in records {
        file.extend([3, 7, kept, length].map(order).concat());
        file.resize(file.len() + kept as usize, 0xab);
    }
    file
}

fn plain(records: &[(u32, u32)]) -> Vec<u8> {
    pcap(MICROSECONDS, u32::to_le_bytes, 1, records)
}

fn pcapng(frames: &[(u64, &[u8])]) -> Vec<u8> {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut writer = CaptureWriter::create(file.path()).unwrap();
    for (nanoseconds, frame) in frames {
        writer.write(*nanoseconds, frame).unwrap();
    }
    writer.finish().unwrap();
    fs::read(file.path()).unwrap()
}

/// The frames and where the file is cut, or the error's text.
fn read(contents: &[u8]) -> Result<(Vec<CapturedFrame>, Option<u64>), String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("my capture");
    fs::write(&path, contents).unwrap();
    let mut reader = CaptureReader::open(&path).map_err(|error| error.to_string())?;
    let mut frames = Vec::new();
    while let Some(frame) = reader.next_frame().map_err(|error| error.to_string())? {
        frames.push(frame.clone());
    }
    Ok((frames, reader.cut_at()))
}

#[test]
fn pcap_reads_in_either_byte_order_and_resolution() {
    for order in [u32::to_le_bytes, u32::to_be_bytes] {
        for (magic, nanoseconds) in [(MICROSECONDS, 7000), (NANOSECONDS, 7)] {
            let timestamp = Duration::new(3, nanoseconds);
            let frame = CapturedFrame { number: 1, timestamp, bytes: vec![0xab; 61], wire_length: 61 };
            assert_eq!(read(&pcap(magic, order, 1, &[(61, 61)])), Ok((vec![frame], None)));
        }
    }
}

#[test]
fn written_frames_read_back_to_the_nanosecond() {
    let (frames, cut) = read(&pcapng(&[(4, &[1; 61]), (5_000_000_001, &[2; 60])])).unwrap();
    let seen: Vec<_> = frames.into_iter().map(|frame| (frame.timestamp.as_nanos(), frame.bytes)).collect();
    assert_eq!((seen, cut), (vec![(4, vec![1; 61]), (5_000_000_001, vec![2; 60])], None));
}

#[test]
fn a_file_cut_anywhere_gives_the_frames_before_the_cut() {
    let frame = (0, &[1; 60][..]);
    for (one, two) in [(plain(&[(60, 60)]), plain(&[(60, 60); 2])), (pcapng(&[frame]), pcapng(&[frame; 2]))] {
        for length in 4..one.len() {
            assert!(read(&two[..length]).unwrap_err().ends_with("no whole frame"), "{length} bytes");
        }
        for length in one.len() + 1..two.len() {
            assert_eq!(read(&two[..length]).map(|(frames, cut)| (frames.len(), cut)), Ok((1, Some(2))));
        }
    }
}

#[test]
fn snapped_frames_are_told_apart() {
    let (frames, _) = read(&plain(&[(64, 1000), (60, 60)])).unwrap();
    assert_eq!(frames.iter().map(CapturedFrame::is_snapped).collect::<Vec<_>>(), [true, false]);
}

#[test]
fn errors_name_the_file_and_the_cause() {
    let mut damaged = pcapng(&[(0, &[1; 60]), (0, &[1; 60])]);
    *damaged.last_mut().unwrap() = 1;
    for (contents, cause) in [
        (Vec::new(), "empty"),
        (b"hello".to_vec(), "not a capture: it starts with \"hell\""),
        (vec![0x1f, 0x8b, 9, 0, 0, 0, 0, 0, 0, 0, 0], "gzip"),
        (plain(&[(300_000, 300_000)]), "the limit is 262144"),
        (pcap(MICROSECONDS, u32::to_le_bytes, 105, &[(60, 60)]), "link type IEEE802_11 (105)"),
        (damaged, "damaged at frame 2"),
    ] {
        let error = read(&contents).unwrap_err();
        assert!(error.contains("my capture: ") && error.contains(cause), "{error}");
    }
}
