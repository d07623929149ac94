//! Plays a scenario's `[[side]]` tables, and judges them end to end.

use crate::Random;
use crate::node::Node;
use crate::scenario::{SIDE_NAMES, Scenario, SideFrames};
use rand::{Rng, RngExt};
use roce_nic::side::padded;
use roce_wire::{Headers, MAX_PAYLOAD_BYTES, Route, build_frame, build_pfc, opcode};
use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

const ETHER_TYPE: Range<usize> = 12..14;
/// IEEE 802's EtherType for local experiments. It tells these frames from junk and from damaged RoCE.
const MARK: [u8; 2] = [0x88, 0xb5];
/// No NIC of the bench has this address.
const STRANGER: u64 = 0x0100_5e00_0001;

pub(crate) fn is_side_traffic(frame: &[u8]) -> bool {
    frame.get(ETHER_TYPE) == Some(&MARK)
}

/// What one NIC sends.
#[derive(Default)]
struct Flow<'a> {
    tables: VecDeque<&'a SideFrames>,
    /// Of the first table.
    made: u64,
    due: Option<u64>,
    in_flight: VecDeque<Vec<u8>>,
    /// Frames that a later one has overtaken.
    lost: usize,
}

pub(crate) struct SideTraffic<'a> {
    flows: [Flow<'a>; 2],
    stretch: u64,
    rng: Random,
}

fn make_frame(table: &SideFrames, rng: &mut Random) -> Vec<u8> {
    let mut bytes = vec![0; table.size.draw(rng) as usize];
    rng.fill_bytes(&mut bytes);
    if !rng.random_bool(table.lookalike) {
        bytes[ETHER_TYPE].copy_from_slice(&MARK);
        bytes
    } else if rng.random() {
        build_pfc(0, [None; 8])
    } else {
        bytes.truncate(MAX_PAYLOAD_BYTES);
        let headers = Headers { opcode: opcode::UD | opcode::SEND_ONLY, ..Headers::default() };
        build_frame(&Route { dest_mac: STRANGER, ..Route::default() }, &headers, &bytes)
    }
}

impl<'a> SideTraffic<'a> {
    pub fn new(scenario: &'a Scenario, stretch: u64, rng: Random) -> Self {
        let tables = |side| scenario.side.iter().filter(|table| table.from.includes(side)).collect();
        Self { flows: [0, 1].map(|side| Flow { tables: tables(side), ..Flow::default() }), stretch, rng }
    }

    pub fn step(&mut self, cycle: u64, nodes: &mut [Box<dyn Node>; 2]) -> Result<(), String> {
        for (from, flow) in self.flows.iter_mut().enumerate() {
            if let Some(&table) = flow.tables.front()
                && nodes[from].side_to_send().is_empty()
                && *flow.due.get_or_insert_with(|| cycle + table.gap.draw(&mut self.rng) * self.stretch) <= cycle
            {
                let frame = make_frame(table, &mut self.rng);
                flow.in_flight.extend(padded(frame.clone()).filter(|frame| is_side_traffic(frame)));
                nodes[from].side_to_send().push_back(frame);
                (flow.due, flow.made) = (None, (flow.made + 1) % table.count);
                flow.tables.pop_front_if(|_| flow.made == 0);
            }
            while let Some(frame) = nodes[1 - from].take_side() {
                flow.arrived(from, &frame)?;
            }
        }
        Ok(())
    }

    pub fn has_plans(&self) -> bool {
        self.flows.iter().any(|flow| !flow.tables.is_empty())
    }

    /// Each frame that never came must have been counted by the NIC that dropped it.
    pub fn finish(&self, counters: &[BTreeMap<String, u32>]) -> Result<(), String> {
        for (from, flow) in self.flows.iter().enumerate() {
            let (lost, counted) = (flow.lost + flow.in_flight.len(), counters[1 - from]["side_rx_overflow"] as usize);
            if lost > counted {
                let (from, to) = (SIDE_NAMES[from], SIDE_NAMES[1 - from]);
                return Err(format!("{lost} of {from}'s side frames never came, but {to} counts {counted} dropped"));
            }
        }
        Ok(())
    }
}

impl Flow<'_> {
    fn arrived(&mut self, from: usize, frame: &[u8]) -> Result<(), String> {
        if is_side_traffic(frame) {
            let position = self.in_flight.iter().position(|sent| sent == frame).ok_or_else(|| {
                let (bytes, from) = (frame.len(), SIDE_NAMES[from]);
                format!("a side frame of {bytes} bytes from {from} came changed, twice or out of order")
            })?;
            self.in_flight.drain(..=position);
            self.lost += position;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::SeedableRng;

    #[test]
    fn a_frame_that_is_changed_reordered_or_lost_uncounted_fails() {
        let (scenario, mut rng) = (Scenario::default(), Random::seed_from_u64(0));
        let mut traffic = SideTraffic::new(&scenario, 1, rng.fork());
        let frames = [(); 2].map(|()| make_frame(&SideFrames::default(), &mut rng));
        let flow = &mut traffic.flows[0];
        flow.in_flight.extend(frames.clone());
        assert!(flow.arrived(0, &frames[0][..63]).is_err());
        flow.arrived(0, &frames[1]).unwrap();
        assert!(flow.arrived(0, &frames[0]).is_err());

        let counting = |drops| [0, drops].map(|count| BTreeMap::from([("side_rx_overflow".into(), count)]));
        assert!(traffic.finish(&counting(0)).unwrap_err().starts_with("1 of a's side frames never came"));
        traffic.finish(&counting(1)).unwrap();
    }
}
