//! Frames and addresses in a few words, for logs and ladders.

use crate::{Packet, cm, opcode, parse_pause};
use std::fmt;
use std::net::Ipv6Addr;

/// A GID, which shows as IPv4 if it is one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address(pub u128);

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Ipv6Addr::from_bits(self.0).to_canonical().fmt(f)
    }
}

/// A frame's name, and what else it says beside its QP and PSN.
pub fn describe(frame: &[u8]) -> (&'static str, String) {
    if let Some(quanta) = parse_pause(frame) {
        let named = quanta.iter().enumerate().filter_map(|(priority, time)| Some(format!("{priority}: {}", (*time)?)));
        return ("PAUSE", format!("quanta of priority {}", Vec::from_iter(named).join(", ")));
    }
    let packet = match Packet::locate(frame) {
        Ok(packet) => packet,
        Err(why) => return ("OTHER", format!("{} bytes, {why}", frame.len())),
    };
    let code = packet.base_headers().opcode;
    let (headers, payload) = match packet.contents() {
        Ok(contents) => contents,
        Err(why) => return (opcode::name(code), why.to_string()),
    };
    let name = match headers.syndrome {
        _ if code != opcode::ACKNOWLEDGE => opcode::name(code),
        ..0x20 => "ACK",
        0x20..0x40 => "RNR_NAK",
        _ => "NAK",
    };
    let details = [
        (!opcode::is_known(code)).then(|| format!("opcode {code:#04x}")),
        cm::Message::of(&headers, &frame[payload.clone()]).map(|message| format!("CM {}", message.name())),
        (!payload.is_empty()).then(|| format!("{} bytes", payload.len())),
        opcode::has_reth(code).then(|| format!("length {} at {:#x}", headers.dma_length, headers.va)),
        (headers.syndrome >= 0x20).then(|| format!("syndrome {:#04x}", headers.syndrome)),
        opcode::has_aeth(code).then(|| format!("MSN {}", headers.msn)),
        headers.ack_request.then(|| "AckReq".to_owned()),
    ];
    (name, Vec::from_iter(details.into_iter().flatten()).join(", "))
}
