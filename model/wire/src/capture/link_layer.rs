//! Gives the frames of other link types an Ethernet header.

use super::CapturedFrame;
use crate::frame::ETHERNET_BYTES;
use etherparse::EtherType;
use pcap_file::DataLink;

/// Says whether the link type is one that can be read. What its header does not give stays zero.
pub(super) fn make_ethernet(link: DataLink, frame: &mut CapturedFrame) -> bool {
    // The header's length, and where it holds the sender's address and the EtherType.
    let (length, places) = match link {
        DataLink::ETHERNET => return true,
        DataLink::LINUX_SLL => (16, Some((6, 14))),
        DataLink::LINUX_SLL2 => (20, Some((12, 0))),
        DataLink::RAW | DataLink::IPV4 | DataLink::IPV6 => (0, None),
        _ => return false,
    };
    let (bytes, mut header) = (&mut frame.bytes, [0; ETHERNET_BYTES]);
    if bytes.len() > length {
        let by_version = if bytes[0] >> 4 == 6 { EtherType::IPV6 } else { EtherType::IPV4 };
        header[12..].copy_from_slice(&by_version.0.to_be_bytes());
        if let Some((source, ether_type)) = places {
            header[6..12].copy_from_slice(&bytes[source..][..6]);
            header[12..].copy_from_slice(&bytes[ether_type..][..2]);
        }
        crate::pause::address_if_control(&mut header);
        bytes.splice(..length, header);
        frame.wire_length = frame.wire_length.saturating_sub(length) + ETHERNET_BYTES;
    } else {
        bytes.clear();
    }
    true
}
