use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use pcap_file::pcapng::PcapNgWriteError;
use pcap_file::pcapng::PcapNgWriter;
use pcap_file::pcapng::blocks::enhanced_packet::{EnhancedPacketBlock, EnhancedPacketOption};
use pcap_file::pcapng::blocks::interface_description::{
    InterfaceDescriptionBlock, InterfaceDescriptionOption, InterfaceTsResolution,
};
use pcap_file::pcapng::blocks::opt_common::CommonOption;
use pcap_file::{DataLink, Endianness};

use super::{CaptureError, Cause};

/// Writes Ethernet frames as pcapng with nanosecond timestamps.
pub struct CaptureWriter {
    path: PathBuf,
    blocks: PcapNgWriter<BufWriter<File>>,
}

impl From<PcapNgWriteError> for Cause {
    fn from(error: PcapNgWriteError) -> Self {
        Self::Io(match error {
            PcapNgWriteError::Io(error) => error,
            other => io::Error::other(other),
        })
    }
}

impl CaptureWriter {
    /// Replaces any file at `path`.
    pub fn create(path: &Path) -> Result<Self, CaptureError> {
        let start = || -> Result<_, Cause> {
            let mut blocks = PcapNgWriter::with_endianness(BufWriter::new(File::create(path)?), Endianness::Little)?;
            let options = vec![InterfaceDescriptionOption::IfTsResol(InterfaceTsResolution::NANO)];
            blocks.write_pcapng_block(InterfaceDescriptionBlock {
                linktype: DataLink::ETHERNET,
                snaplen: 0,
                options,
            })?;
            Ok(blocks)
        };
        Ok(Self { path: path.to_owned(), blocks: start().map_err(|cause| cause.at(path))? })
    }

    pub fn write(&mut self, nanoseconds: u64, frame: &[u8]) -> Result<(), CaptureError> {
        self.write_commented(nanoseconds, frame, None)
    }

    pub fn write_commented(
        &mut self,
        nanoseconds: u64,
        frame: &[u8],
        comment: Option<&str>,
    ) -> Result<(), CaptureError> {
        let comment = comment.map(|text| EnhancedPacketOption::Common(CommonOption::Comment(text.into())));
        let block = EnhancedPacketBlock {
            options: comment.into_iter().collect(),
            timestamp: Duration::from_nanos(nanoseconds),
            original_len: frame.len() as u32,
            data: frame.into(),
            ..EnhancedPacketBlock::default()
        };
        self.blocks.write_pcapng_block(block).map(drop).map_err(|error| Cause::from(error).at(&self.path))
    }

    /// Flushes the file. Dropping the writer does too, but hides an error.
    pub fn finish(mut self) -> Result<(), CaptureError> {
        self.blocks.get_mut().flush().map_err(|error| Cause::Io(error).at(&self.path))
    }
}
