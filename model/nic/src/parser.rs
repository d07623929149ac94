//! The header parser and the ICRC check: what the NIC makes of a received frame.

use roce_layout::{FrameVerdict, ParsedFrame, Settings};
use roce_wire::{Encapsulation, FrameError, MULTICAST_QPN, Packet, ipv4, multicast_mac, opcode, parse_pause};

/// Judges a frame of any length, given without its FCS. Of several faults, the first in `FrameVerdict` counts.
pub fn parse(frame: &[u8], mac_error: bool, settings: &Settings) -> ParsedFrame {
    let verdict = match Packet::locate(frame) {
        _ if mac_error => FrameVerdict::MacError,
        Ok(packet) => return parse_packet(&packet, settings),
        Err(FrameError::NotRoce) if parse_pause(frame).is_some() => FrameVerdict::Pause,
        Err(FrameError::NotRoce) => FrameVerdict::NotRoce,
        Err(FrameError::Truncated { .. }) => FrameVerdict::Truncated,
    };
    ParsedFrame { verdict, ..ParsedFrame::default() }
}

fn parse_packet(packet: &Packet, settings: &Settings) -> ParsedFrame {
    let route = packet.route();
    let contents = packet.contents();
    let icrc_ok = packet.icrc() == packet.correct_icrc();
    let base = packet.base_headers();
    let is_ipv4 = (route.encapsulation == Encapsulation::Ipv4, route.dest_ip >> 32 == ipv4(0) >> 32);
    let to_group = multicast_mac(route.dest_ip) == Some(route.dest_mac) && is_ipv4.0 == is_ipv4.1;
    let gid_index =
        settings.gids.0.iter().position(|gid| if to_group { gid.shares_link(&route) } else { gid.receives(&route) });
    let is_datagram = matches!(base.opcode ^ opcode::UD, opcode::SEND_ONLY | opcode::SEND_ONLY_IMMEDIATE);
    let for_us = if to_group { is_datagram && base.dest_qp == MULTICAST_QPN } else { route.dest_mac == settings.mac };
    let verdict = if !icrc_ok {
        FrameVerdict::BadIcrc
    } else if packet.check_ip_header().is_err() {
        FrameVerdict::BadIpHeader
    } else if contents.is_err() {
        FrameVerdict::BadLength
    } else if packet.bth_version() != 0 {
        FrameVerdict::BadVersion
    } else if !for_us || gid_index.is_none() {
        FrameVerdict::ForeignAddress
    } else {
        FrameVerdict::Accepted
    };
    let (headers, payload) = contents.unwrap_or((base, 0..0));
    let multicast = to_group && verdict == FrameVerdict::Accepted;
    let group = if multicast { route.dest_ip } else { 0 };
    ParsedFrame {
        verdict,
        is_roce: true,
        icrc_ok,
        encapsulation: packet.encapsulation().into(),
        has_vlan: packet.has_vlan(),
        multicast,
        gid_index: gid_index.unwrap_or(0) as u8,
        source_low: route.source_ip as u64,
        source_high: (route.source_ip >> 64) as u64,
        traffic_class: route.traffic_class,
        opcode: headers.opcode,
        solicited: headers.solicited,
        pkey: headers.pkey,
        dest_qp: headers.dest_qp,
        ack_request: headers.ack_request,
        psn: headers.psn,
        va: headers.va,
        rkey: headers.rkey | headers.qkey,
        dma_length: headers.dma_length,
        syndrome: headers.syndrome,
        msn: headers.msn | headers.source_qp,
        immediate: headers.immediate,
        operand: headers.operand | group as u64,
        compare: headers.compare | (group >> 64) as u64,
        payload_offset: payload.start as u8,
        payload_length: payload.len() as u16,
        pcp: route.pcp,
    }
}
