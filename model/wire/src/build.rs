//! Builds frames, and edits them as a switch or a test would.

use etherparse::{EtherType, Ethernet2Header, IpNumber, Ipv4Header, Ipv6Header, UdpHeader};
use std::net::Ipv4Addr;

use crate::frame::{
    ETHERNET_BYTES, GRH_BYTES, IPV4_BYTES, NEXT_HEADER_BTH, UDP_BYTES, VLAN_BYTES, ipv4_checksum, network_layer,
};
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
    pub encapsulation: Encapsulation,
    /// 0 is untagged.
    pub vlan: u16,
    /// The priority in the tag.
    pub pcp: u8,
    /// Addresses are GIDs, so IPv4's come from [`ipv4`].
    pub source_ip: u128,
    pub dest_ip: u128,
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

/// The GID of an IPv4 address.
pub const fn ipv4(address: u32) -> u128 {
    Ipv4Addr::from_bits(address).to_ipv6_mapped().to_bits()
}

/// A frame without FCS, as the NIC sends it.
///
/// # Panics
/// If the payload is too long for an IP packet.
pub fn build_frame(route: &Route, headers: &Headers, payload: &[u8]) -> Vec<u8> {
    build_frame_around(route, headers, payload.len(), |frame| frame.extend_from_slice(payload))
}

/// The same, with a payload that `append` puts behind the headers.
#[inline]
pub fn build_frame_around(
    route: &Route,
    headers: &Headers,
    payload_bytes: usize,
    append: impl FnOnce(&mut Vec<u8>),
) -> Vec<u8> {
    let ip = ETHERNET_BYTES + if route.vlan == 0 { 0 } else { VLAN_BYTES };
    let bth = ip + route.encapsulation.bytes_before_bth();
    let pad = payload_bytes.wrapping_neg() % 4;
    let payload_offset = bth + BTH_BYTES + opcode::extension_bytes(headers.opcode);
    let icrc_offset = payload_offset + payload_bytes + pad;
    let end = icrc_offset + ICRC_BYTES;
    let length_from = |offset: usize| u16::try_from(end - offset).expect("the payload fits an IP packet");

    let mut frame = Vec::with_capacity(end.max(MIN_FRAME_BYTES));
    frame.resize(payload_offset, 0);
    append(&mut frame);
    frame.resize(end.max(MIN_FRAME_BYTES), 0);
    frame[..ETHERNET_BYTES].copy_from_slice(&ethernet_header(
        route.source_mac,
        route.dest_mac,
        EtherType::VLAN_TAGGED_FRAME,
    ));
    // Without a tag, these two are overwritten below.
    frame[ETHERNET_BYTES..][..2].copy_from_slice(&(u16::from(route.pcp) << 13 | route.vlan).to_be_bytes());
    frame[ip - 2..ip].copy_from_slice(&route.encapsulation.ether_type().0.to_be_bytes());
    if route.encapsulation == Encapsulation::Ipv4 {
        let header = Ipv4Header {
            total_len: length_from(ip),
            dont_fragment: true,
            time_to_live: TIME_TO_LIVE,
            protocol: IpNumber::UDP,
            source: (route.source_ip as u32).to_be_bytes(),
            destination: (route.dest_ip as u32).to_be_bytes(),
            ..Ipv4Header::default()
        };
        frame[ip..][..IPV4_BYTES].copy_from_slice(&header.to_bytes());
        frame[ip + 1] = route.traffic_class;
        mend_ipv4_checksum(&mut frame[ip..]);
    } else {
        let header = Ipv6Header {
            traffic_class: route.traffic_class,
            payload_length: length_from(ip + GRH_BYTES),
            next_header: if route.encapsulation == Encapsulation::Ipv6 {
                IpNumber::UDP
            } else {
                IpNumber(NEXT_HEADER_BTH)
            },
            hop_limit: TIME_TO_LIVE,
            source: route.source_ip.to_be_bytes(),
            destination: route.dest_ip.to_be_bytes(),
            ..Ipv6Header::default()
        };
        frame[ip..][..GRH_BYTES].copy_from_slice(&header.to_bytes());
    }
    if route.encapsulation != Encapsulation::RoceV1 {
        let length = length_from(bth - UDP_BYTES);
        let udp = UdpHeader { source_port: route.udp_source, destination_port: ROCE_PORT, length, checksum: 0 };
        frame[bth - UDP_BYTES..bth].copy_from_slice(&udp.to_bytes());
    }
    headers.write(pad, &mut frame[bth..]);
    let icrc = icrc(route.encapsulation, &frame[ip..icrc_offset]);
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

/// Sets "congestion experienced" on an ECN-capable IP frame, and says whether it did.
/// A frame with a damaged IPv4 header is left alone, so that marking never repairs one.
pub fn mark_congestion(frame: &mut [u8]) -> bool {
    let Ok((ether_type, ip_offset)) = network_layer(frame) else { return false };
    let ip = &mut frame[ip_offset..];
    match ether_type {
        _ if ip.len() < IPV4_BYTES => return false,
        EtherType::IPV4 if ip[1] & ECN != 0 && ipv4_checksum(ip) == [0, 0] => {
            ip[1] |= ECN;
            mend_ipv4_checksum(ip);
        }
        EtherType::IPV6 if ip[1] & ECN << 4 != 0 => ip[1] |= ECN << 4,
        _ => return false,
    }
    true
}
