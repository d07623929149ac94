//! The rules that need only the frame itself.

use crate::rules::{Doubt, Finding, Rule};
use roce_transport::MAX_MESSAGE;
use roce_transport::syndrome::Syndrome;
use roce_wire::{FrameError, Headers, IpError, LengthError, Packet, Route, cm, opcode};
use rustc_hash::FxBuildHasher;
use std::fmt;
use std::hash::BuildHasher;

const VLAN_TYPES: [[u8; 2]; 3] = [[0x81, 0x00], [0x88, 0xa8], [0x91, 0x00]];
/// Past the BTH of any encapsulation.
const LONGEST_BASE_HEADERS: usize = 80;

pub(crate) enum Kind {
    Other,
    Unrecognisable,
    Roce(Result<Sound, Finding>),
}

/// A packet of RC, UC or UD that breaks none of these rules.
pub(crate) struct Sound {
    pub route: Route,
    pub priority: usize,
    pub headers: Headers,
    pub payload: u32,
    /// None if the snap length cut it.
    pub payload_digest: Option<u32>,
    /// The sender's QP that a connection manager's message introduces.
    pub introduces: Option<u32>,
}

/// Names a packet at the start of a message.
pub(crate) struct Named<'a>(pub &'a Headers);

impl fmt::Display for Named<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Headers { opcode, dest_qp, psn, .. } = self.0;
        write!(f, "QP {dest_qp:#08x}, PSN {psn}: ")?;
        if opcode::is_known(*opcode) { f.write_str(opcode::name(*opcode)) } else { write!(f, "opcode {opcode:#04x}") }
    }
}

/// RD, XRC and vendors' services, InfiniBand's own CNP, and RC's FLUSH and ATOMIC WRITE.
fn is_unmodelled(code: u8) -> bool {
    matches!(code, 0x1c | 0x1d | 0x40..=0x5f | 0x80 | 0xa0..)
}

/// `padded` is room for a frame that the capture cut short.
pub(crate) fn examine(whole: &[u8], wire_length: usize, padded: &mut Vec<u8>) -> Kind {
    // Cutting a tag's length off the front leaves a frame with one tag fewer, and spoils only its MAC addresses.
    let tags = whole
        .get(12..)
        .unwrap_or_default()
        .chunks(4)
        .take_while(|tag| VLAN_TYPES.iter().any(|it| tag.starts_with(it)))
        .count();
    let (frame, wire_length) = (&whole[4 * tags..], wire_length.max(whole.len()) - 4 * tags);
    let judged = match Packet::locate(frame) {
        Ok(packet) => judge(&packet, frame, frame.len()),
        Err(FrameError::NotRoce) => return Kind::Other,
        Err(truncated @ FrameError::Truncated { .. }) => {
            frame.clone_into(padded);
            padded.resize(frame.len().max(LONGEST_BASE_HEADERS), 0);
            if let Err(FrameError::Truncated { needed, .. }) = Packet::locate(padded) {
                padded.resize(needed.max(padded.len()), 0);
            }
            let is_snapped = frame.len() < wire_length;
            match Packet::locate(padded) {
                Err(FrameError::NotRoce) => return if is_snapped { Kind::Unrecognisable } else { Kind::Other },
                Ok(packet)
                    if is_snapped && (packet.icrc_offset() + 4 <= wire_length || frame.len() < packet.bth_offset()) =>
                {
                    if frame.len() < packet.headers_end() {
                        Err(Doubt::Snapped.into())
                    } else {
                        judge(&packet, padded, frame.len())
                    }
                }
                Err(_) if is_snapped => Err(Doubt::Snapped.into()),
                Ok(packet) if packet.check_ip_header() == Err(IpError::Fragment) => Err(Doubt::Fragment.into()),
                _ => Err(Rule::Length.broken(format_args!("the frame is {truncated}"))),
            }
        }
    };
    Kind::Roce(judged.map(|mut sound| {
        sound.route.source_mac = whole[6..12].iter().fold(0, |mac, &byte| mac << 8 | u64::from(byte));
        // Where a tag has no priority, the DSCP usually decides.
        let pcp = if tags > 0 { usize::from(whole[14] >> 5) } else { 0 };
        Sound { priority: if pcp > 0 { pcp } else { sound.priority }, ..sound }
    }))
}

/// Only the first `known` bytes are real.
fn judge(packet: &Packet, frame: &[u8], known: usize) -> Result<Sound, Finding> {
    let (base, is_whole) = (packet.base_headers(), packet.icrc_offset() + 4 <= known);
    let (name, code, ip_header) = (Named(&base), base.opcode, packet.check_ip_header());
    let broken = |rule: Rule, what: fmt::Arguments| Err(rule.broken(format_args!("{name} {what}")));
    if ip_header == Err(IpError::Fragment) {
        return Err(Doubt::Fragment.into());
    }
    if is_whole && packet.icrc() != packet.correct_icrc() {
        let [carried, right] = [packet.icrc(), packet.correct_icrc()].map(u32::swap_bytes);
        return broken(Rule::Icrc, format_args!("has the ICRC {carried:#010x}, not {right:#010x}"));
    }
    // A sender's own capture comes before its NIC fills the checksum in.
    if let Some(why) = ip_header.err().filter(|why| *why != IpError::Checksum(0)) {
        return broken(Rule::IpHeader, format_args!("has {why}"));
    }
    if packet.bth_version() != 0 {
        return broken(Rule::Version, format_args!("has header version {}, not 0", packet.bth_version()));
    }
    if !opcode::is_known(code) && !is_unmodelled(code) {
        return broken(Rule::ReservedOpcode, format_args!("is reserved"));
    }
    let (headers, payload) = match packet.contents() {
        Err(why @ LengthError::Udp { .. }) => return broken(Rule::Length, format_args!("has {why}")),
        _ if is_unmodelled(code) => return Err(if is_whole { Doubt::OtherService } else { Doubt::Snapped }.into()),
        Err(why @ LengthError::Pad { .. }) => return broken(Rule::Padding, format_args!("is misaligned: {why}")),
        Err(why) => return broken(Rule::Length, format_args!("has the wrong size: {why}")),
        Ok(contents) => contents,
    };
    let (bytes, length) = (payload.len() as u32, headers.dma_length);
    if is_whole && frame[payload.end..packet.icrc_offset()].iter().any(|&byte| byte != 0) {
        return broken(Rule::Padding, format_args!("has {} bytes of pad that are not all zero", packet.pad()));
    }
    if !opcode::ends_message(code) && packet.pad() != 0 {
        return broken(Rule::Padding, format_args!("has a pad, but is not the last of its message"));
    }
    if !opcode::starts_message(code) && bytes == 0 {
        return broken(Rule::Length, format_args!("has no payload"));
    }
    if opcode::has_reth(code) {
        let agrees =
            !opcode::is_write(code) || if opcode::ends_message(code) { length == bytes } else { length > bytes };
        if !agrees || length > MAX_MESSAGE {
            return broken(
                Rule::RethLength,
                format_args!("has {bytes} bytes of payload, and a RETH length of {length}"),
            );
        }
    }
    let syndrome = Syndrome::from(headers.syndrome);
    if syndrome == Syndrome::Reserved || (syndrome != Syndrome::Ack && code != opcode::ACKNOWLEDGE) {
        return broken(Rule::Syndrome, format_args!("cannot have the syndrome {:#04x}", headers.syndrome));
    }
    let introduces =
        cm::Message::of(&headers, &frame[payload.clone()]).and_then(|message| match message.get(cm::ATTRIBUTE) {
            cm::REQ => Some(message.get(cm::REQ_QPN) as u32),
            cm::REP => Some(message.get(cm::REP_QPN) as u32),
            _ => None,
        });
    let (route, payload_digest) = (packet.route(), is_whole.then(|| FxBuildHasher.hash_one(&frame[payload]) as u32));
    Ok(Sound {
        route,
        priority: usize::from(route.traffic_class >> 5),
        headers,
        payload: bytes,
        payload_digest,
        introduces,
    })
}
