//! A foreign NIC as one end of a link.

use super::boundaries::Boundaries;
use super::conversation::Conversation;
use super::frames::FrameLog;
use super::host_side::HostSide;
use super::rig::{Around, Rig};
use super::{Dut, PauseKind, PinJudge, Trial};
use crate::bus::{Board, BusConfig, Consumer, Domains, Producer, StreamIn, StreamOut, Wire};
use crate::link::Station;
use crate::observer::{Observer, Unobserved, Verdict};
use crate::{SentFrame, SetupError};
use rand::SeedableRng;
use roce_layout::Settings;
use roce_verilator::Port;
use roce_wire::{FRAME_OVERHEAD_BYTES, MIN_FRAME_BYTES};
use std::collections::VecDeque;

pub(super) struct ForeignNic {
    pub judge: PinJudge,
    pub conversation: Conversation,
    pub host: HostSide,
    pub link_bits: u16,
    listens: bool,
    rx_ports: StreamIn,
    rx_error: Port,
    rx: Producer,
    /// The MAC's error flag of each frame there, and whether the first has been announced.
    flags: VecDeque<bool>,
    is_announced: bool,
    tx_ports: StreamOut,
    tx: Consumer,
    wire: Wire,
    cycle: u64,
    sending_since: Option<u64>,
    sent: VecDeque<SentFrame>,
}

impl ForeignNic {
    pub fn new(rig: &mut Rig, dut: &Dut, trial: &Trial) -> Result<Self, SetupError> {
        let origin = rig.reset_cycles();
        let (sim, rng, features, [nic, peer]) = (&rig.board.sim, &mut rig.rng, &dut.features, dut.ends());
        let (rx_ports, tx_ports) = (StreamIn::find(sim, "rx_")?, StreamOut::find(sim, "tx_")?);
        let (bus_bytes, rx_bytes) = (tx_ports.tdata.width() / 8, rx_ports.tdata.width() / 8);
        let (link_bits, listens) =
            (features.link_bits.unwrap_or(8 * bus_bytes as u16), !sim.is_stand_in(rx_ports.tvalid));
        let settings = Settings {
            link_bits,
            pfc_enable: if features.pause == PauseKind::None { 0 } else { 0xff },
            global_pause: features.pause == PauseKind::Global,
            ..Settings::default().addressed_by(&peer.route_to(&nic, features))
        };
        let bus = BusConfig { bytes: bus_bytes, host: trial.host.clone(), patience: dut.patience };
        let stall = if sim.is_stand_in(tx_ports.tready) { 0.0 } else { trial.stall };
        Ok(Self {
            judge: PinJudge::new(dut, settings, rx_bytes),
            conversation: Conversation::new(dut, settings, listens, &mut rig.boundaries),
            host: HostSide::new(sim, bus, trial.stall, origin, rng)?,
            link_bits,
            listens,
            rx_error: sim.port("rx_tuser_i")?,
            rx: Producer::new(rx_bytes, 0.0, rng.fork()),
            flags: VecDeque::new(),
            is_announced: false,
            tx: Consumer::new("tx", bus_bytes, true, stall, rng.fork()),
            wire: Wire::new(link_bits, bus_bytes),
            cycle: 0,
            sending_since: None,
            sent: VecDeque::new(),
            rx_ports,
            tx_ports,
        })
    }

    pub fn is_idle(&self) -> bool {
        self.rx.frames.is_empty() && self.sending_since.is_none()
    }

    fn drive_rx(&mut self, board: &mut Board, boundaries: &mut Boundaries) -> Verdict {
        let is_flagged = self.flags.front() == Some(&true) && !board.sim.is_stand_in(self.rx_error);
        let beat = self.rx.drive();
        board.sim.set(self.rx_error, (is_flagged && beat.is_some_and(|beat| beat.last)).into());
        board.set_stream(&self.rx_ports, beat);
        if let Some(frame) = self.rx.starting().filter(|_| !std::mem::replace(&mut self.is_announced, true)) {
            self.judge.frame_arriving(frame, is_flagged)?;
            self.conversation.nic_received(frame, self.judge.frames.count, is_flagged, boundaries);
        }
        Ok(())
    }

    fn sample_rx(&mut self, board: &Board) -> Verdict {
        self.rx.sample(board.high(self.rx_ports.tready), &mut Unobserved)?;
        if self.rx.frames.len() < self.flags.len() {
            self.flags.pop_front();
            self.is_announced = false;
        }
        Ok(())
    }

    fn sample_tx(&mut self, board: &Board, boundaries: &mut Boundaries) -> Verdict {
        let offer = board.stream(&self.tx_ports);
        self.tx.sample(self.cycle, offer, &mut Unobserved)?;
        let Some(beat) = offer.filter(|_| self.tx.is_ready()) else { return Ok(()) };
        if self.sending_since.is_none() {
            self.sending_since = Some(self.cycle);
            self.judge.frame_started()?;
        }
        let bytes = beat.lanes.count_ones() as usize + if beat.last { FRAME_OVERHEAD_BYTES } else { 0 };
        self.wire.carry(self.cycle, 8 * bytes as u64);
        let Some((mut bytes, started)) = self.tx.frames.pop_front().map(|it| (it, self.sending_since.take())) else {
            return Ok(());
        };
        // As its MAC would.
        bytes.resize(bytes.len().max(MIN_FRAME_BYTES), 0);
        let judged = self.judge.frame_sent(&bytes);
        let judged = judged.and_then(|()| self.conversation.nic_sent(&bytes, &mut self.judge, boundaries, self.cycle));
        self.sent.push_back(SentFrame { started: started.unwrap_or(self.cycle), bytes });
        judged
    }
}

impl Around for ForeignNic {
    fn frames(&mut self) -> &mut FrameLog {
        &mut self.judge.frames
    }

    fn exchange(&mut self, board: &mut Board, boundaries: &mut Boundaries, cycle: u64, edges: [Domains; 2]) -> Verdict {
        let [falling, rising] = edges;
        self.cycle = cycle;
        if falling.tx {
            let may_take = self.wire.free_at() <= cycle || board.sim.is_stand_in(self.tx_ports.tready);
            board.set_ready(&self.tx_ports, self.tx.drive(may_take));
        }
        if falling.core {
            self.judge.begin_cycle(cycle, self.tx.is_ready())?;
            self.host.drive(board, cycle)?;
        }
        if falling.rx {
            self.drive_rx(board, boundaries)?;
        }
        if rising.core {
            self.host.sample(board, cycle)?;
        }
        if rising.rx {
            self.sample_rx(board)?;
        }
        if rising.tx { self.sample_tx(board, boundaries) } else { Ok(()) }
    }
}

impl Station for ForeignNic {
    fn inject(&mut self, frame: Vec<u8>, mac_error: bool) {
        if self.listens && !frame.is_empty() {
            self.rx.frames.push_back(frame);
            self.flags.push_back(mac_error);
        }
    }

    fn take_sent(&mut self) -> Option<SentFrame> {
        self.sent.pop_front()
    }

    fn sending_since(&self) -> Option<u64> {
        self.sending_since
    }

    /// A copy that the link makes needs no time at the sender, and would only stall the NIC at random.
    fn occupy_wire(&mut self, _bytes: usize) {}
}
