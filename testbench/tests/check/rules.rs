//! Each test breaks one frame of a real capture and repairs its ICRC. That frame must then break the rule.

use crate::{Frames, judge, judge_with, real};
use roce_check::{Doubt, Findings, Options, Rule};
use roce_wire::opcode::*;
use roce_wire::{Headers, Packet, build_frame, mend_checksums};

/// The place of the `nth` frame with this opcode, from 0.
fn find(frames: &Frames, code: u8, nth: usize) -> usize {
    let has_it = |frame: &[u8]| Packet::locate(frame).is_ok_and(|packet| packet.base_headers().opcode == code);
    (0..frames.len()).filter(|&at| has_it(&frames[at])).nth(nth).unwrap()
}

fn rebuilt(frame: &[u8], edit: impl FnOnce(&mut Headers, &mut Vec<u8>)) -> Vec<u8> {
    let packet = Packet::locate(frame).unwrap();
    let (mut headers, payload) = packet.contents().unwrap();
    let mut payload = frame[payload].to_vec();
    edit(&mut headers, &mut payload);
    build_frame(&packet.route(), &headers, &payload)
}

#[track_caller]
fn assert_only(findings: Findings, rule: Rule, at: usize) {
    let found = Vec::from_iter(findings.violations.iter().map(|violation| (violation.rule, violation.frame)));
    assert_eq!(found, [(rule, at as u64 + 1)], "{:#?}", findings.violations);
}

#[track_caller]
fn edited(capture: &str, code: u8, nth: usize, rule: Rule, edit: impl FnOnce(&mut Headers, &mut Vec<u8>)) {
    let mut frames = real(capture);
    let at = find(&frames, code, nth);
    frames[at] = rebuilt(&frames[at], edit);
    assert_only(judge(&frames), rule, at);
}

/// `edit` gets the frame, and the offsets of its BTH and its ICRC.
#[track_caller]
fn patched(capture: &str, code: u8, rule: Rule, edit: impl FnOnce(&mut [u8], usize, usize)) {
    let mut frames = real(capture);
    let at = find(&frames, code, 0);
    let (bth, icrc) = Packet::locate(&frames[at]).map(|it| (it.bth_offset(), it.icrc_offset())).unwrap();
    edit(&mut frames[at], bth, icrc);
    mend_checksums(&mut frames[at]).unwrap();
    assert_only(judge(&frames), rule, at);
}

#[test]
fn the_icrc_of_every_service() {
    let mut frames = real("rc_send_single");
    let at = find(&frames, SEND_ONLY, 0);
    let good = frames[at].clone();
    for code in [SEND_ONLY, UC | SEND_ONLY, UD | SEND_ONLY, CNP, 0x1c, 0x44, 0xa4, 0xc0] {
        frames[at] = rebuilt(&good, |headers, payload| {
            headers.opcode = code;
            payload.truncate(if code == CNP { 0 } else { 64 });
        });
        let findings = judge(&frames);
        assert_eq!(
            (findings.violation_count, findings.unjudged.contains_key(&Doubt::OtherService)),
            (0, !is_known(code))
        );
        *frames[at].last_mut().unwrap() ^= 1;
        assert_eq!(judge(&frames).bad_icrc, [at as u64 + 1]);
        assert_only(judge(&frames), Rule::Icrc, at);
    }
}

#[test]
fn headers() {
    patched("rc_write", WRITE_FIRST, Rule::Version, |frame, bth, _| frame[bth + 1] |= 1);
    patched("rc_write", WRITE_FIRST, Rule::IpHeader, |frame, _, _| frame[14] = 0x55);
    for code in [0x15, 0x18, 0x1f, 0x2c, 0x60, 0x66, 0x82] {
        patched("rc_send_single", SEND_ONLY, Rule::ReservedOpcode, |frame, bth, _| frame[bth] = code);
    }
    edited("rc_write", ACKNOWLEDGE, 0, Rule::Syndrome, |headers, _| headers.syndrome = 0x65);
    edited("rc_read_multi", READ_RESPONSE_LAST, 0, Rule::Syndrome, |headers, _| headers.syndrome = 0x60);
}

#[test]
fn lengths_and_padding() {
    patched("rc_write", WRITE_FIRST, Rule::Length, |frame, bth, _| frame[bth - 3] ^= 4);
    edited("rc_write", ACKNOWLEDGE, 0, Rule::Length, |_, payload| payload.extend([0; 4]));
    edited("rc_send_multi", SEND_FIRST, 0, Rule::Length, |_, payload| payload.truncate(1000));
    edited("rc_send_multi", SEND_MIDDLE, 0, Rule::Length, |_, payload| payload.truncate(512));
    edited("rc_send_multi", SEND_LAST, 0, Rule::Length, |_, payload| payload.clear());
    edited("rc_send_multi", SEND_LAST, 0, Rule::Length, |_, payload| payload.resize(1028, 0));
    patched("rc_send_multi", SEND_MIDDLE, Rule::Padding, |frame, bth, icrc| {
        (frame[bth + 1], frame[icrc - 1]) = (0x10, 0)
    });
    patched("rc_send_single", SEND_ONLY, Rule::Padding, |frame, bth, icrc| {
        (frame[bth + 1], frame[icrc - 1]) = (0x10, 1)
    });

    let mut frames = real("rc_write");
    let at = find(&frames, WRITE_FIRST, 0);
    frames[at].truncate(100);
    assert_only(judge(&frames), Rule::Length, at);
}

#[test]
fn opcode_order() {
    edited("rc_send_multi", SEND_MIDDLE, 0, Rule::OpcodeOrder, |headers, _| headers.opcode = SEND_FIRST);
    edited("rc_send_multi", SEND_MIDDLE, 0, Rule::OpcodeOrder, |headers, _| headers.opcode = WRITE_MIDDLE);
    edited("rc_odd_length", SEND_ONLY, 1, Rule::OpcodeOrder, |headers, _| headers.opcode = SEND_LAST);
    edited("uc_send", UC | SEND_MIDDLE, 0, Rule::OpcodeOrder, |headers, _| headers.opcode = UC | SEND_ONLY);
}

#[test]
fn psns() {
    for slip in [5, 1000, 1 << 20, 15 << 20] {
        edited("rc_write_long", WRITE_MIDDLE, 3, Rule::Psn, |headers, _| headers.psn = headers.psn.advance(slip));
    }
    // A request takes a PSN that the READ before it has kept for its responses.
    let mut frames = real("rc_read_multi");
    let read = frames[find(&frames, READ_REQUEST, 0)].clone();
    frames.push(rebuilt(&read, |headers, _| (headers.opcode, headers.psn) = (SEND_ONLY, headers.psn.advance(1))));
    assert_only(judge(&frames), Rule::Psn, frames.len() - 1);
}

#[test]
fn a_gap_breaks_a_rule_only_in_a_complete_capture() {
    let (mut frames, complete) = (real("rc_write_long"), Options { is_complete: true, ..Options::default() });
    assert_eq!(judge_with(complete, &frames).violation_count, 0);
    let at = find(&frames, WRITE_MIDDLE, 3);
    frames.remove(at);
    assert_eq!((judge(&frames).violation_count, judge(&frames).unjudged[&Doubt::Gap]), (0, 1));
    assert_only(judge_with(complete, &frames), Rule::Psn, at);

    let mut frames = real("rc_write");
    let at = find(&frames, ACKNOWLEDGE, 1);
    frames[at] = rebuilt(&frames[at], |headers, _| headers.psn = headers.psn.advance(50));
    assert_eq!(judge(&frames).violation_count, 0);
    assert_only(judge_with(complete, &frames), Rule::Psn, at);
}

#[test]
fn the_reth_against_the_payload() {
    edited("rc_write", WRITE_ONLY, 0, Rule::RethLength, |headers, _| headers.dma_length += 1);
    edited("rc_write", WRITE_FIRST, 0, Rule::RethLength, |headers, _| headers.dma_length = 1024);
    edited("rc_write", WRITE_LAST, 0, Rule::RethLength, |_, payload| _ = payload.pop());
    edited("rc_write_long", WRITE_MIDDLE, 3, Rule::RethLength, |headers, _| headers.opcode = WRITE_LAST);
    edited("drop_read_response", READ_REQUEST, 1, Rule::RethLength, |headers, _| headers.dma_length += 1024);
}

#[test]
fn responses_against_their_requests() {
    edited("rc_read_single", READ_RESPONSE_ONLY, 0, Rule::ReadResponse, |_, payload| payload.push(0));
    edited("rc_read_multi", READ_RESPONSE_LAST, 0, Rule::ReadResponse, |_, payload| _ = payload.pop());
    edited("rc_read_multi", READ_RESPONSE_MIDDLE, 0, Rule::ReadResponse, |headers, _| {
        headers.opcode = READ_RESPONSE_LAST
    });
    edited("rc_send_single", ACKNOWLEDGE, 0, Rule::ReadResponse, |headers, _| headers.opcode = READ_RESPONSE_ONLY);
    edited("rc_send_single", ACKNOWLEDGE, 0, Rule::AtomicResponse, |headers, _| headers.opcode = ATOMIC_ACKNOWLEDGE);
}

#[test]
fn a_resend_must_be_the_same() {
    for (capture, code) in [("rc_send_multi", SEND_MIDDLE), ("rc_write", WRITE_FIRST)] {
        let mut frames = real(capture);
        let first = frames[find(&frames, code, 0)].clone();
        frames.push(rebuilt(&first, |headers, _| headers.ack_request = true));
        let findings = judge(&frames);
        assert_eq!((findings.violation_count, findings.connections[0].retransmissions), (0, 1));
        frames.push(rebuilt(&first, |_, payload| payload[700] ^= 1));
        assert_only(judge(&frames), Rule::Resend, frames.len() - 1);
    }
}

#[test]
fn a_qp_that_starts_again_with_the_same_psns_breaks_no_rule() {
    let mut frames = real("rc_write");
    let again = frames.iter().filter(|frame| Packet::locate(frame).is_ok());
    let again =
        Vec::from_iter(again.map(|frame| rebuilt(frame, |_, payload| payload.iter_mut().for_each(|byte| *byte ^= 1))));
    frames.extend(again);
    let findings = judge(&frames);
    assert!(findings.violation_count == 0 && findings.unjudged.contains_key(&Doubt::Reused), "{findings:#?}");
}
