//! What the benches of a block and of a foreign NIC share: its clocks, its reset, its boundaries and its waves.

use super::Dut;
use super::boundaries::{Boundaries, Trouble};
use super::frames::FrameLog;
use crate::bench::PROGRESS_CYCLES;
use crate::bus::{Board, Clocks, Domains};
use crate::fail::failure;
use crate::observer::Verdict;
use crate::watch::Watcher;
use crate::{Block, Failure, Random, Report, SetupError, Watch};
use rand::{Rng, SeedableRng};
use roce_verilator::Library;

/// A foreign design may synchronise its reset, or let it ripple through a pipeline.
const RESET_STRETCH: u64 = 4;

/// The other end of a design's buses.
pub(super) trait Around {
    fn frames(&mut self) -> &mut FrameLog;
    /// As `Clocks::cycle` asks. `cycle` counts from the start of the run.
    fn exchange(&mut self, board: &mut Board, bounds: &mut Boundaries, cycle: u64, edges: [Domains; 2]) -> Verdict;
}

pub(super) struct Rig<'a> {
    pub board: Board,
    pub boundaries: Boundaries,
    pub rng: Random,
    pub report: Report,
    /// Such as a file that does not fit the design. It ends the run without a verdict.
    setup_error: Option<SetupError>,
    clocks: Clocks,
    watcher: Option<Box<Watcher>>,
    progress: &'a mut dyn FnMut(u64),
}

impl<'a> Rig<'a> {
    pub fn new(
        library: &Library,
        dut: &Dut,
        seed: u64,
        watch: &Watch,
        progress: &'a mut dyn FnMut(u64),
    ) -> Result<Self, SetupError> {
        let mut rng = Random::seed_from_u64(seed);
        let mut sim = library.instantiate(rng.next_u64());
        let mut watcher = Watcher::new(watch, &mut sim)?;
        watcher.iter_mut().for_each(|watcher| watcher.remember_from_the_start());
        Ok(Self {
            clocks: Clocks::new(&sim, &dut.other_clocks)?,
            board: Board { sim, garbage: rng.fork() },
            boundaries: Boundaries::new(dut),
            rng,
            report: Report::default(),
            setup_error: None,
            watcher,
            progress,
        })
    }

    /// The one that `step` plays next.
    pub fn cycle(&self) -> u64 {
        self.report.cycles
    }

    pub fn reset_cycles(&self) -> u64 {
        RESET_STRETCH * self.clocks.reset_cycles()
    }

    pub fn step(&mut self, around: &mut impl Around) -> Verdict {
        let (cycle, in_reset) = (self.cycle(), self.cycle() < self.reset_cycles());
        let Self { board, boundaries, report, setup_error, clocks, watcher, .. } = self;
        if cycle.is_multiple_of(PROGRESS_CYCLES) {
            (self.progress)(cycle);
        }
        board.sim.set_reset(in_reset);
        watcher.iter_mut().for_each(|watcher| watcher.begin_cycle(cycle, &mut board.sim, &mut around.frames().log));
        let mut observe = |board: &mut Board, boundaries: &mut Boundaries, frames: &mut FrameLog| {
            let records = if boundaries.is_empty() { &[] } else { board.sim.take_records() };
            let observed = boundaries.observe(if in_reset { &[] } else { records }, &mut report.checked);
            observed.map_err(|trouble| match *trouble {
                Trouble::TooNarrow(cause) => {
                    failure(cycle, Block::Simulator, setup_error.insert(SetupError::Dut(cause)))
                }
                Trouble::Mismatch { block, frame, message, comparison } => {
                    frames.blame((cycle, block), frame, message, comparison)
                }
            })
        };
        let verdict = clocks.cycle(board, cycle, |board, falling, rising| {
            observe(board, boundaries, around.frames())?;
            if in_reset { Ok(()) } else { around.exchange(board, boundaries, cycle, [falling, rising]) }
        });
        let verdict = verdict.and_then(|()| observe(board, boundaries, around.frames()));
        watcher.iter_mut().for_each(|watcher| watcher.end_cycle(cycle, &mut board.sim, &mut around.frames().log));
        report.cycles += 1;
        verdict
    }

    pub fn abort(&mut self, error: impl Into<SetupError>) -> Box<Failure> {
        failure(self.cycle(), Block::Simulator, self.setup_error.insert(error.into()))
    }

    pub fn conclude(mut self, verdict: Verdict, frames: &mut FrameLog) -> Result<Report, SetupError> {
        self.report.failure = verdict.err().map(|failure| *failure);
        if let Some(watcher) = self.watcher {
            self.report.story = watcher.conclude(self.report.failure.as_ref(), frames.evidence())?;
        }
        self.setup_error.map_or(Ok(self.report), Err)
    }
}
