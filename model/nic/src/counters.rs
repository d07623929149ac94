//! The counter registers.

use crate::commit::Op;
use crate::flow_control::{BufferShares, ObeyedPauses};
use roce_layout::{
    Completion, CompletionKind, FrameVerdict, Outcome, ParsedFrame, PortEvent, RdmaCounter, Status, reg,
};
use roce_transport::syndrome;
use roce_wire::{Headers, opcode};

/// What Linux calls the counters that have names of our own.
const LINUX_NAMES: [(&str, u16, u8); 7] = [
    ("port_xmit_packets", reg::PORT_COUNTERS, PortEvent::TxPacket as u8),
    ("port_rcv_packets", reg::FRAME_COUNTERS, FrameVerdict::Accepted as u8),
    ("rx_icrc_encapsulated", reg::FRAME_COUNTERS, FrameVerdict::BadIcrc as u8),
    ("rnr_nak_retry_err", reg::OUTCOME_COUNTERS, Outcome::RnrNakReceived as u8),
    ("rp_cnp_handled", reg::OUTCOME_COUNTERS, Outcome::CnpHandled as u8),
    ("bad_pkey_cntr", reg::OUTCOME_COUNTERS, Outcome::BadPkey as u8),
    ("qkey_viol_cntr", reg::OUTCOME_COUNTERS, Outcome::BadQkey as u8),
];

/// Every counter's lower-case name and register address. Some have two names.
pub fn counters() -> impl Iterator<Item = (String, u16)> {
    let frames = FrameVerdict::ALL.iter().map(|&code| (code.name(), reg::FRAME_COUNTERS, code as u8));
    let outcomes = Outcome::ALL.iter().filter(|&&code| code != Outcome::None);
    let outcomes = outcomes.map(|&code| (code.name(), reg::OUTCOME_COUNTERS, code as u8));
    let port = PortEvent::ALL.iter().map(|&code| (code.name(), reg::PORT_COUNTERS, code as u8));
    let rdma = RdmaCounter::ALL.iter().map(|&code| (code.name(), reg::RDMA_COUNTERS, code as u8));
    let all = frames.chain(outcomes).chain(port).chain(rdma).chain(LINUX_NAMES);
    all.map(|(name, base, code)| (name.to_ascii_lowercase(), base + 4 * u16::from(code)))
}

#[derive(Clone, Debug, Default)]
pub struct Counters {
    frames: [u32; FrameVerdict::ALL.len()],
    outcomes: [u32; Outcome::ALL.len()],
    port: [u32; PortEvent::ALL.len()],
    rdma: [u32; RdmaCounter::ALL.len()],
}

fn bump(counter: &mut u32) {
    *counter = counter.wrapping_add(1);
}

/// From the BTH through the ICRC.
fn words(code: u8, payload: u32) -> u32 {
    (16 + opcode::extension_bytes(code) as u32 + payload).div_ceil(4)
}

impl Counters {
    fn add(&mut self, counter: RdmaCounter, amount: impl Into<u32>) {
        self.rdma[counter as usize] = self.rdma[counter as usize].wrapping_add(amount.into());
    }

    pub fn count_frame(&mut self, frame: &ParsedFrame) {
        bump(&mut self.frames[frame.verdict as usize]);
        if frame.verdict == FrameVerdict::Accepted {
            self.add(RdmaCounter::PortRcvData, words(frame.opcode, frame.payload_length.into()));
            self.add(RdmaCounter::MulticastRcvPackets, frame.multicast);
            self.add(RdmaCounter::NpEcnMarkedRocePackets, frame.traffic_class & 0b11 == 0b11);
        }
    }

    pub fn count_commit(&mut self, op: &Op, outcome: Outcome) {
        if outcome != Outcome::None {
            bump(&mut self.outcomes[outcome as usize]);
        }
        if let (Op::Packet(packet), Outcome::RequestAccepted) = (op, outcome) {
            match packet.opcode {
                opcode::READ_REQUEST => self.add(RdmaCounter::RxReadRequests, true),
                opcode::COMPARE_SWAP | opcode::FETCH_ADD => self.add(RdmaCounter::RxAtomicRequests, true),
                code => self.add(RdmaCounter::RxWriteRequests, opcode::has_reth(code)),
            }
        }
    }

    pub fn count_sent(&mut self, headers: &Headers, payload: u32) {
        self.count_port(PortEvent::TxPacket);
        self.add(RdmaCounter::PortXmitData, words(headers.opcode, payload));
        self.add(RdmaCounter::NpCnpSent, headers.opcode == opcode::CNP);
        self.add(RdmaCounter::RespRemoteAccessErrors, headers.syndrome == syndrome::REMOTE_ACCESS);
    }

    pub fn count_completion(&mut self, completion: &Completion) {
        use RdmaCounter::*;
        let is_send = completion.kind == CompletionKind::SendQueue;
        let cause = match (is_send, completion.status) {
            (_, Status::Success) => return,
            (true, Status::WrFlushErr) => Some(ReqCqeFlushError),
            (true, Status::RemInvReqErr) => Some(ReqRemoteInvalidRequest),
            (true, Status::RemAccessErr) => Some(ReqRemoteAccessErrors),
            (true, Status::RetryExcErr) => Some(ReqTransportRetriesExceeded),
            (true, Status::RnrRetryExcErr) => Some(ReqRnrRetriesExceeded),
            (false, Status::WrFlushErr) => Some(RespCqeFlushError),
            (false, Status::LocLenErr) => Some(RespLocalLengthError),
            _ => None,
        };
        let any = if is_send { ReqCqeError } else { RespCqeError };
        cause.into_iter().chain([any]).for_each(|counter| self.add(counter, true));
    }

    pub fn count_port(&mut self, event: PortEvent) {
        bump(&mut self.port[event as usize]);
    }

    /// The watchdogs keep their own counts, since they trip between events.
    pub fn count_storms(&mut self, shares: &BufferShares, obeyed: &ObeyedPauses, now: u64) {
        self.port[PortEvent::TxPauseStorm as usize] = shares.storms(now);
        self.port[PortEvent::RxPauseStorm as usize] = obeyed.storms(now);
    }

    /// The name and value of the counter at a register address.
    pub fn read(&self, address: u16) -> Option<(&'static str, u32)> {
        let word = (address % 0x80 / 4) as u8;
        let (name, bank): (_, &[u32]) = match address - address % 0x80 {
            reg::FRAME_COUNTERS => (FrameVerdict::from_code(word)?.name(), &self.frames),
            reg::OUTCOME_COUNTERS => (Outcome::from_code(word)?.name(), &self.outcomes),
            reg::PORT_COUNTERS => (PortEvent::from_code(word)?.name(), &self.port),
            reg::RDMA_COUNTERS => (RdmaCounter::from_code(word)?.name(), &self.rdma),
            _ => return None,
        };
        Some((name, bank[usize::from(word)]))
    }
}
