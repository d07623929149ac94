//! Finds the RoCE packet in a frame, and judges it.
//!
//! A damaged packet must still give its fields and its ICRC verdict, so locating a packet trusts as
//! little as it can, and each further check is a call of its own.

use std::ops::Range;

use etherparse::checksum::Sum16BitWords;
use etherparse::{EtherType, IpNumber};

use crate::headers::{BTH_BYTES, Bth};
use crate::icrc::{ICRC_BYTES, icrc};
use crate::{Headers, MAX_PAYLOAD_BYTES, ROCE_PORT, Route, ipv4, opcode};

pub(crate) const ETHERNET_BYTES: usize = 14;
pub(crate) const VLAN_BYTES: usize = 4;
pub(crate) const IPV4_BYTES: usize = 20;
pub(crate) const UDP_BYTES: usize = 8;
pub(crate) const GRH_BYTES: usize = 40;
const ROCE_V1: EtherType = EtherType(0x8915);
pub(crate) const NEXT_HEADER_BTH: u8 = 0x1b;

/// What carries the BTH.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Encapsulation {
    #[default]
    Ipv4,
    Ipv6,
    RoceV1,
}

impl Encapsulation {
    pub(crate) const fn ether_type(self) -> EtherType {
        match self {
            Self::Ipv4 => EtherType::IPV4,
            Self::Ipv6 => EtherType::IPV6,
            Self::RoceV1 => ROCE_V1,
        }
    }

    /// From the start of the IP header or GRH.
    pub(crate) const fn bytes_before_bth(self) -> usize {
        match self {
            Self::Ipv4 => IPV4_BYTES + UDP_BYTES,
            Self::Ipv6 => GRH_BYTES + UDP_BYTES,
            Self::RoceV1 => GRH_BYTES,
        }
    }
}

/// Why a frame holds no packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FrameError {
    #[error("not RoCE")]
    NotRoce,
    #[error("{got} bytes long, but its headers call for {needed}")]
    Truncated { needed: usize, got: usize },
}

/// What is wrong with an IP header or GRH.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum IpError {
    #[error("IP version {got}, not {expected}")]
    Version { expected: u8, got: u8 },
    #[error("an IPv4 header of {0} words, not 5")]
    HeaderLength(u8),
    #[error("an IPv4 fragment")]
    Fragment,
    #[error("wrong IPv4 checksum {0:#06x}")]
    Checksum(u16),
    #[error("GRH next header {0:#04x}, not 0x1b")]
    NextHeader(u8),
}

/// How a packet's lengths contradict each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LengthError {
    #[error("UDP length {got}, but the IP length calls for {expected}")]
    Udp { expected: usize, got: usize },
    #[error("{got} bytes follow the BTH, but the extension headers and pad take {needed}")]
    Short { needed: usize, got: usize },
    #[error("{payload} bytes of payload with {pad} of pad are not whole words")]
    Pad { payload: usize, pad: usize },
    #[error("{got} bytes of payload, but the opcode allows {allowed}")]
    Payload { allowed: usize, got: usize },
}

/// A frame that says it is RoCE, and is long enough for a BTH and for the ICRC that its IP length locates.
#[derive(Clone, Copy, Debug)]
pub struct Packet<'a> {
    /// Without whatever follows the ICRC.
    frame: &'a [u8],
    encapsulation: Encapsulation,
    ip_offset: usize,
    bth: Bth,
}

pub(crate) fn bytes_at<const N: usize>(bytes: &[u8], offset: usize) -> [u8; N] {
    *bytes[offset..].first_chunk().expect("the caller checked the length")
}

pub(crate) fn be16(bytes: &[u8], offset: usize) -> u16 {
    u16::from_be_bytes(bytes_at(bytes, offset))
}

fn require(needed: usize, got: usize) -> Result<(), FrameError> {
    if got < needed { Err(FrameError::Truncated { needed, got }) } else { Ok(()) }
}

/// The EtherType after at most one VLAN tag, and the offset of what it announces.
pub(crate) fn network_layer(frame: &[u8]) -> Result<(EtherType, usize), FrameError> {
    let before = |offset| require(offset, frame.len()).map(|()| (EtherType(be16(frame, offset - 2)), offset));
    match before(ETHERNET_BYTES)? {
        (EtherType::VLAN_TAGGED_FRAME, _) => before(ETHERNET_BYTES + VLAN_BYTES),
        untagged => Ok(untagged),
    }
}

impl<'a> Packet<'a> {
    /// Takes a frame without its FCS. RoCE has no IP options, so the UDP port is sought at a fixed offset.
    pub fn locate(frame: &'a [u8]) -> Result<Self, FrameError> {
        let (ether_type, ip_offset) = network_layer(frame)?;
        let encapsulation = match ether_type {
            EtherType::IPV4 => Encapsulation::Ipv4,
            EtherType::IPV6 => Encapsulation::Ipv6,
            ROCE_V1 => Encapsulation::RoceV1,
            _ => return Err(FrameError::NotRoce),
        };
        let bth_offset = ip_offset + encapsulation.bytes_before_bth();
        // The shortest Ethernet frame ends before an IPv6 packet's UDP header would.
        let next_header = frame.get(ip_offset..ip_offset + GRH_BYTES).map(|ip| IpNumber(ip[6]));
        if encapsulation == Encapsulation::Ipv6 && next_header.is_some_and(|next| next != IpNumber::UDP) {
            return Err(FrameError::NotRoce);
        }
        require(bth_offset, frame.len())?;
        let ip = &frame[ip_offset..];
        let (protocol, ip_bytes) = match encapsulation {
            Encapsulation::Ipv4 => (ip[9], usize::from(be16(ip, 2))),
            _ => (ip[6], GRH_BYTES + usize::from(be16(ip, 4))),
        };
        let to_roce_port = IpNumber(protocol) == IpNumber::UDP && be16(frame, bth_offset - 6) == ROCE_PORT;
        if !to_roce_port && encapsulation != Encapsulation::RoceV1 {
            return Err(FrameError::NotRoce);
        }
        let end = ip_offset + ip_bytes;
        require(end, frame.len())?;
        require(bth_offset + BTH_BYTES + ICRC_BYTES, end)?;
        Ok(Self { frame: &frame[..end], encapsulation, ip_offset, bth: Bth::read(&frame[bth_offset..]) })
    }

    pub fn encapsulation(&self) -> Encapsulation {
        self.encapsulation
    }

    pub fn has_vlan(&self) -> bool {
        self.ip_offset > ETHERNET_BYTES
    }

    pub fn bth_offset(&self) -> usize {
        self.ip_offset + self.encapsulation.bytes_before_bth()
    }

    /// Where the extension headers of a known opcode end.
    pub fn headers_end(&self) -> usize {
        self.bth_offset() + BTH_BYTES + opcode::extension_bytes(self.base_headers().opcode)
    }

    pub fn icrc_offset(&self) -> usize {
        self.frame.len() - ICRC_BYTES
    }

    fn ip(&self) -> &'a [u8] {
        &self.frame[self.ip_offset..self.icrc_offset()]
    }

    /// RoCEv1 gives a UDP port of zero.
    pub fn route(&self) -> Route {
        let mac = |offset| u64::from_be_bytes(bytes_at(self.frame, offset)) >> 16;
        let [source_ip, dest_ip] = match self.encapsulation {
            Encapsulation::Ipv4 => [12, 16].map(|offset| ipv4(u32::from_be_bytes(bytes_at(self.ip(), offset)))),
            _ => [8, 24].map(|offset| u128::from_be_bytes(bytes_at(self.ip(), offset))),
        };
        let class_shift = if self.encapsulation == Encapsulation::Ipv4 { 0 } else { 4 };
        let tag = if self.has_vlan() { be16(self.frame, ETHERNET_BYTES) } else { 0 };
        Route {
            source_mac: mac(6),
            dest_mac: mac(0),
            encapsulation: self.encapsulation,
            vlan: tag & 0xfff,
            pcp: (tag >> 13) as u8,
            source_ip,
            dest_ip,
            traffic_class: (be16(self.ip(), 0) >> class_shift) as u8,
            udp_source: self.udp().map_or(0, |udp| be16(udp, 0)),
        }
    }

    /// From the UDP header through the ICRC.
    fn udp(&self) -> Option<&'a [u8]> {
        (self.encapsulation != Encapsulation::RoceV1).then(|| &self.frame[self.bth_offset() - UDP_BYTES..])
    }

    /// The ICRC that the frame carries, its first byte on the wire least significant.
    pub fn icrc(&self) -> u32 {
        u32::from_le_bytes(bytes_at(self.frame, self.icrc_offset()))
    }

    /// The ICRC that it should carry.
    pub fn correct_icrc(&self) -> u32 {
        icrc(self.encapsulation, self.ip())
    }

    pub fn check_ip_header(&self) -> Result<(), IpError> {
        let ip = self.ip();
        let expected = if self.encapsulation == Encapsulation::Ipv4 { 4 } else { 6 };
        match self.encapsulation {
            _ if ip[0] >> 4 != expected => Err(IpError::Version { expected, got: ip[0] >> 4 }),
            Encapsulation::Ipv4 if ip[0] & 0xf != 5 => Err(IpError::HeaderLength(ip[0] & 0xf)),
            Encapsulation::Ipv4 if be16(ip, 6) & 0x3fff != 0 => Err(IpError::Fragment),
            Encapsulation::Ipv4 if ipv4_checksum(ip) != [0, 0] => Err(IpError::Checksum(be16(ip, 10))),
            Encapsulation::RoceV1 if ip[6] != NEXT_HEADER_BTH => Err(IpError::NextHeader(ip[6])),
            _ => Ok(()),
        }
    }

    pub fn bth_version(&self) -> u8 {
        self.bth.version()
    }

    /// The BTH's fields alone, which exist even if the lengths are wrong.
    pub fn base_headers(&self) -> Headers {
        self.bth.headers()
    }

    pub fn pad(&self) -> usize {
        self.bth.pad()
    }

    /// All transport headers, and where in the frame the payload lies.
    pub fn contents(&self) -> Result<(Headers, Range<usize>), LengthError> {
        if let Some(udp) = self.udp()
            && usize::from(be16(udp, 4)) != udp.len()
        {
            return Err(LengthError::Udp { expected: udp.len(), got: be16(udp, 4).into() });
        }
        let (headers, pad) = (self.base_headers(), self.pad());
        let body = &self.frame[self.bth_offset() + BTH_BYTES..self.icrc_offset()];
        let needed = opcode::extension_bytes(headers.opcode) + pad;
        let payload = body.len().checked_sub(needed).ok_or(LengthError::Short { needed, got: body.len() })?;
        if !(payload + pad).is_multiple_of(4) {
            return Err(LengthError::Pad { payload, pad });
        }
        let allowed = if opcode::allows_payload(headers.opcode) { MAX_PAYLOAD_BYTES } else { 0 };
        if payload > allowed {
            return Err(LengthError::Payload { allowed, got: payload });
        }
        let end = self.icrc_offset() - pad;
        Ok((headers.with_extensions(body), end - payload..end))
    }
}

/// The complemented sum of an IPv4 header without options, in wire order: zero if its checksum is right.
pub(crate) fn ipv4_checksum(ip: &[u8]) -> [u8; 2] {
    Sum16BitWords::new().add_slice(&ip[..IPV4_BYTES]).ones_complement().to_ne_bytes()
}
