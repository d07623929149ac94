use std::error::Error;
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::iter::successors;
use std::path::{Path, PathBuf};
use std::time::Duration;

use flate2::read::MultiGzDecoder;
use pcap_file::DataLink;
use pcap_file::pcap::{PcapReader, PcapTsResolution};
use pcap_file::pcapng::PcapNgReader;
use pcap_file::pcapng::blocks::Block;

use super::{CaptureError, Cause, STANDARD_INPUT, link_layer};

/// libpcap's largest snap length. A record that claims more is damaged.
const MAX_RECORD_BYTES: usize = 262_144;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// One record of a capture.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CapturedFrame {
    /// Counts from 1, as in Wireshark.
    pub number: u64,
    pub timestamp: Duration,
    pub bytes: Vec<u8>,
    /// How long the frame was on the wire.
    pub wire_length: usize,
}

impl CapturedFrame {
    /// Whether the capture kept only the start of the frame.
    pub fn is_snapped(&self) -> bool {
        self.bytes.len() < self.wire_length
    }

    fn fill(&mut self, timestamp: Duration, bytes: &[u8], wire_length: u32) {
        self.bytes.clear();
        self.bytes.extend_from_slice(bytes);
        (self.timestamp, self.wire_length) = (timestamp, wire_length as usize);
    }
}

type Source = Box<dyn Read>;

/// The first four bytes, and a source that still begins with them.
fn peek(mut source: Source) -> io::Result<(Vec<u8>, Source)> {
    let mut magic = Vec::new();
    source.by_ref().take(4).read_to_end(&mut magic)?;
    Ok((magic.clone(), Box::new(Cursor::new(magic).chain(source))))
}

enum Format {
    Pcap(PcapReader<Source>),
    PcapNg(PcapNgReader<Source>),
}

/// Why no further record can be read.
enum Stop {
    End,
    Cut,
    Failed(Cause),
}

impl Stop {
    fn from_error(error: &(dyn Error + 'static), frame: u64) -> Self {
        let chain = || successors(Some(error), |&error| error.source());
        match chain().find_map(|error| error.downcast_ref::<io::Error>()) {
            Some(error) if error.kind() == io::ErrorKind::UnexpectedEof => Self::Cut,
            _ => Self::damaged(frame, chain().map(ToString::to_string).collect::<Vec<_>>().join(": ")),
        }
    }

    fn damaged(frame: u64, detail: String) -> Self {
        Self::Failed(Cause::Damaged { frame, detail })
    }
}

impl Format {
    fn open(path: &Path) -> Result<Self, Cause> {
        let (mut magic, mut source) =
            peek(if path == STANDARD_INPUT { Box::new(io::stdin()) } else { Box::new(File::open(path)?) })?;
        if magic.starts_with(&GZIP_MAGIC) {
            (magic, source) = peek(Box::new(MultiGzDecoder::new(source)))?;
        }
        let opened = match magic[..] {
            [] => return Err(Cause::Empty),
            [0xa1, 0xb2, 0xc3, 0xd4]
            | [0xa1, 0xb2, 0x3c, 0x4d]
            | [0xd4, 0xc3, 0xb2, 0xa1]
            | [0x4d, 0x3c, 0xb2, 0xa1] => {
                PcapReader::new(source).map(Self::Pcap).map_err(|error| Stop::from_error(&error, 1))
            }
            [0x0a, 0x0d, 0x0d, 0x0a] => {
                PcapNgReader::new(source).map(Self::PcapNg).map_err(|error| Stop::from_error(&error, 1))
            }
            _ => return Err(Cause::NotCapture(magic)),
        };
        opened.map_err(|stop| if let Stop::Failed(cause) = stop { cause } else { Cause::NoWholeFrame })
    }

    /// Reads the next record into `frame`, whose number is set, and returns its link type.
    fn read(&mut self, frame: &mut CapturedFrame) -> Result<DataLink, Stop> {
        let number = frame.number;
        match self {
            Self::Pcap(reader) => {
                let header = reader.header();
                // Raw, because real tools write records that overrun their own snap length.
                let record = reader.next_raw_packet().ok_or(Stop::End)?.map_err(|e| Stop::from_error(&e, number))?;
                let fraction = match header.ts_resolution {
                    PcapTsResolution::MicroSecond => Duration::from_micros(record.ts_frac.into()),
                    PcapTsResolution::NanoSecond => Duration::from_nanos(record.ts_frac.into()),
                };
                frame.fill(Duration::from_secs(record.ts_sec.into()) + fraction, &record.data, record.orig_len);
                // The upper half can give the length of an FCS.
                Ok(DataLink::from(u32::from(header.datalink) & 0xffff))
            }
            Self::PcapNg(reader) => loop {
                let (block, state) = reader.next_block().ok_or(Stop::End)?.map_err(|e| Stop::from_error(&e, number))?;
                let (interface, timestamp, bytes, wire_length) = match &block {
                    Block::EnhancedPacket(p) => (p.interface_id, p.timestamp, &p.data, p.original_len),
                    Block::Packet(p) => (p.interface_id.into(), p.timestamp, &p.data, p.original_len),
                    Block::SimplePacket(p) => (0, Duration::ZERO, &p.data, p.original_len),
                    _ => continue,
                };
                frame.fill(timestamp, bytes, wire_length);
                let described = state.interfaces().get(interface as usize).map(|interface| interface.linktype);
                return described.ok_or_else(|| Stop::damaged(number, format!("there is no interface {interface}")));
            },
        }
    }
}

/// Streams the frames of a pcap or pcapng file, in memory that does not grow with it. All come as Ethernet.
pub struct CaptureReader {
    path: PathBuf,
    format: Format,
    frame: CapturedFrame,
    has_frames: bool,
    cut_at: Option<u64>,
}

impl CaptureReader {
    pub fn open(path: &Path) -> Result<Self, CaptureError> {
        let format = Format::open(path).map_err(|cause| cause.at(path))?;
        let frame = CapturedFrame::default();
        Ok(Self { path: path.to_owned(), format, frame, has_frames: false, cut_at: None })
    }

    /// The next frame, or `None` at the end. To reach the end without a frame is an error.
    pub fn next_frame(&mut self) -> Result<Option<&CapturedFrame>, CaptureError> {
        self.frame.number += 1;
        let frame = self.frame.number;
        let cause = match self.format.read(&mut self.frame) {
            Ok(_) if self.frame.bytes.len() > MAX_RECORD_BYTES => {
                let detail = format!("{} bytes long; the limit is {MAX_RECORD_BYTES}", self.frame.bytes.len());
                Cause::Damaged { frame, detail }
            }
            Ok(link) if link_layer::make_ethernet(link, &mut self.frame) => {
                self.has_frames |= !self.frame.bytes.is_empty();
                return Ok(Some(&self.frame));
            }
            Ok(link) => Cause::LinkType { frame, name: format!("{link:?}"), code: link.into() },
            Err(Stop::Failed(cause)) => cause,
            Err(stop) if self.has_frames => {
                self.cut_at = self.cut_at.or(matches!(stop, Stop::Cut).then_some(frame));
                return Ok(None);
            }
            Err(_) => Cause::NoWholeFrame,
        };
        Err(cause.at(&self.path))
    }

    /// After the end: the number of the frame whose record runs past the end of the file, if one does.
    pub fn cut_at(&self) -> Option<u64> {
        self.cut_at
    }
}
