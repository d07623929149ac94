//! Builds frames, and edits them as a switch or a test would.

use etherparse::{EtherType, Ethernet2Header, IpNumber, Ipv4Header, UdpHeader};

use crate::frame::{ETHERNET_BYTES, IPV4_BYTES, UDP_BYTES, ipv4_checksum, network_layer};
use crate::headers::BTH_BYTES;
use crate::icrc::{ICRC_BYTES, icrc};
use crate::{Encapsulation, FrameError, Headers, MIN_FRAME_BYTES, Packet, ROCE_PORT, opcode};

const TIME_TO_LIVE: u8 = 64;
const ECN: u8 = 0b11;

/// What a frame says below the BTH. A MAC address has its first byte on the wire in bits 47:40.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Route {
    pub source_mac: u64,
    pub dest_mac: u64,
    pub source_ip: u32,
    pub dest_ip: u32,
    /// DSCP and ECN.
    pub traffic_class: u8,
    pub udp_source: u16,
}

pub(crate) fn ethernet_header(source_mac: u64, dest_mac: u64, ether_type: EtherType) -> [u8; ETHERNET_BYTES] {
    let [source, destination] = [source_mac, dest_mac].map(|mac| {
        let [_, _, bytes @ ..] = mac.to_be_bytes();
        bytes
    });
    Ethernet2Header { source, destination, ether_type }.to_bytes()
}

/// An untagged IPv4 frame, without FCS, as the NIC sends it.
///
/// # Panics
/// If the payload is too long for an IP packet.
pub fn build_frame(route: &Route, headers: &Headers, payload: &[u8]) -> Vec<u8> {
    const UDP: usize = ETHERNET_BYTES + IPV4_BYTES;
    const BTH: usize = UDP + UDP_BYTES;
    let pad = payload.len().wrapping_neg() % 4;
    let payload_offset = BTH + BTH_BYTES + opcode::extension_bytes(headers.opcode);
    let icrc_offset = payload_offset + payload.len() + pad;
    let end = icrc_offset + ICRC_BYTES;
    let total_len = u16::try_from(end - ETHERNET_BYTES).expect("the payload fits an IP packet");

    let ip = Ipv4Header {
        total_len,
        dont_fragment: true,
        time_to_live: TIME_TO_LIVE,
        protocol: IpNumber::UDP,
        source: route.source_ip.to_be_bytes(),
        destination: route.dest_ip.to_be_bytes(),
        ..Ipv4Header::default()
    };
    let udp = UdpHeader {
        source_port: route.udp_source,
        destination_port: ROCE_PORT,
        length: (end - UDP) as u16,
        checksum: 0,
    };

    let mut frame = vec![0; end.max(MIN_FRAME_BYTES)];
    frame[..ETHERNET_BYTES].copy_from_slice(&ethernet_header(route.source_mac, route.dest_mac, EtherType::IPV4));
    frame[ETHERNET_BYTES..UDP].copy_from_slice(&ip.to_bytes());
    frame[ETHERNET_BYTES + 1] = route.traffic_class;
    mend_ipv4_checksum(&mut frame[ETHERNET_BYTES..]);
    frame[UDP..BTH].copy_from_slice(&udp.to_bytes());
    headers.write(pad, &mut frame[BTH..]);
    frame[payload_offset..][..payload.len()].copy_from_slice(payload);
    let icrc = icrc(Encapsulation::Ipv4, &frame[ETHERNET_BYTES..icrc_offset]);
    frame[icrc_offset..end].copy_from_slice(&icrc.to_le_bytes());
    frame
}

fn mend_ipv4_checksum(ip: &mut [u8]) {
    ip[10..12].fill(0);
    let checksum = ipv4_checksum(ip);
    ip[10..12].copy_from_slice(&checksum);
}

/// Recomputes the IPv4 checksum, if there is one, and the ICRC after an edit.
pub fn mend_checksums(frame: &mut [u8]) -> Result<(), FrameError> {
    let packet = Packet::locate(frame)?;
    let (icrc, icrc_offset) = (packet.correct_icrc(), packet.icrc_offset());
    if let (EtherType::IPV4, ip_offset) = network_layer(frame)? {
        mend_ipv4_checksum(&mut frame[ip_offset..]);
    }
    frame[icrc_offset..][..ICRC_BYTES].copy_from_slice(&icrc.to_le_bytes());
    Ok(())
}

/// Sets "congestion experienced" on an ECN-capable IPv4 frame, and says whether it did.
/// A frame with a damaged IP header is left alone, so that marking never repairs one.
pub fn mark_congestion(frame: &mut [u8]) -> bool {
    let Ok((EtherType::IPV4, ip_offset)) = network_layer(frame) else { return false };
    let ip = &mut frame[ip_offset..];
    let capable = ip.len() >= IPV4_BYTES && ip[1] & ECN != 0 && ipv4_checksum(ip) == [0, 0];
    if capable {
        ip[1] |= ECN;
        mend_ipv4_checksum(ip);
    }
    capable
}
