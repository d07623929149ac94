//! Plays one cycle of a design whose outputs may depend on its inputs, and whose MAC may have clocks of its own.
//!
//! Only the order of edges matters to RTL without delays, so each edge moves to the next whole nanosecond.

use super::Board;
use crate::Block;
use crate::dut::OtherClock;
use crate::fail::failure;
use crate::observer::Verdict;
use roce_verilator::{CYCLE_NS, Error, Port, Sim};

/// Which of the buses: the MAC's two streams, and all the others.
#[derive(Clone, Copy, Default)]
pub(crate) struct Domains {
    pub core: bool,
    pub rx: bool,
    pub tx: bool,
}

impl Domains {
    pub const ALL: Self = Self { core: true, rx: true, tx: true };

    fn add(&mut self, other: Self) {
        *self = Self { core: self.core | other.core, rx: self.rx | other.rx, tx: self.tx | other.tx };
    }
}

struct Other {
    port: Port,
    domains: Domains,
    period_ps: u64,
    /// It falls at the even ones.
    edges: u64,
}

pub(crate) struct Clocks {
    core: Domains,
    others: Vec<Other>,
}

impl Clocks {
    pub fn new(sim: &Sim, others: &[OtherClock]) -> Result<Self, Error> {
        let other = |clock: &OtherClock| {
            let domains = Domains { core: false, rx: clock.carries("rx"), tx: clock.carries("tx") };
            Ok(Other { port: sim.own_port(&clock.port)?, domains, period_ps: clock.period_ps, edges: 0 })
        };
        let stays = |bus| !others.iter().any(|clock| clock.carries(bus));
        let core = Domains { core: true, rx: stays("rx"), tx: stays("tx") };
        Ok(Self { core, others: others.iter().map(other).collect::<Result<_, Error>>()? })
    }

    pub fn has_others(&self) -> bool {
        !self.others.is_empty()
    }

    /// Eight of the slowest clock.
    pub fn reset_cycles(&self) -> u64 {
        8 * self.others.iter().map(|other| other.period_ps.div_ceil(1000 * CYCLE_NS)).max().unwrap_or(1)
    }

    /// `exchange` gets the domains whose clocks are about to fall, to drive, and those about to rise, to sample.
    /// A failing cycle is played to its end, so that the waves hold it.
    pub fn cycle(
        &mut self,
        board: &mut Board,
        cycle: u64,
        mut exchange: impl FnMut(&mut Board, Domains, Domains) -> Verdict,
    ) -> Verdict {
        let (step_ns, mut verdict) = (if self.has_others() { 1 } else { CYCLE_NS / 2 }, Ok(()));
        for ns in (0..CYCLE_NS).step_by(step_ns as usize) {
            let mut edges = [Domains::default(); 2];
            if ns.is_multiple_of(CYCLE_NS / 2) {
                edges[usize::from(ns > 0)] = self.core;
                board.sim.set_clocks(ns > 0);
            }
            for other in &mut self.others {
                if other.edges * other.period_ps / 2 <= 1000 * (cycle * CYCLE_NS + ns) {
                    edges[other.edges as usize % 2].add(other.domains);
                    board.sim.set(other.port, other.edges % 2);
                    other.edges += 1;
                }
            }
            verdict = verdict.and_then(|()| exchange(board, edges[0], edges[1]));
            verdict = verdict.and(board.sim.evaluate(step_ns).map_err(|why| failure(cycle, Block::Simulator, why)));
        }
        verdict
    }
}
