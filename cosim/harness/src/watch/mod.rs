//! Records one NIC: its waveform, and the journal that explains its failure.

mod labels;

use crate::checker::{Evidence, Log};
use crate::story::{Journal, Story};
use crate::{Failure, SetupError};
use roce_verilator::{CYCLE_NS, Sim};
use roce_waves::{Declarations, WaveFile, Waves};
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// A run that watches nothing, which is the default, pays nothing.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Watch {
    pub waves: Option<Waves>,
    /// How an earlier run with this seed failed. This one then watches that NIC, and its report has a story.
    pub explains: Option<Failure>,
}

impl Watch {
    pub fn is_on(&self) -> bool {
        self.waves.is_some() || self.explains.is_some()
    }

    pub(crate) fn side(&self) -> usize {
        self.explains.as_ref().is_some_and(|failure| failure.message.starts_with(Failure::ON_THE_PEER)).into()
    }
}

pub(crate) struct Watcher {
    waves: Option<(WaveFile, Vec<Range<u64>>)>,
    journal: Option<Journal>,
    error: Option<roce_waves::Error>,
}

impl Watcher {
    pub fn new(watch: &Watch, sim: &mut Sim) -> Result<Option<Box<Self>>, SetupError> {
        let open = |waves: &Waves| -> Result<_, SetupError> {
            let header = sim.declarations()?;
            let pins = sim.ports().map(|(name, _)| name).filter(|name| !name.starts_with("trace_")).collect();
            let design = Declarations { header: &header, top: sim.top(), pins, period: CYCLE_NS };
            Ok((WaveFile::create(waves, &design, labels::ALL)?, waves.cycles.clone()))
        };
        let (waves, journal) = (watch.waves.as_ref().map(open).transpose()?, watch.explains.as_ref().map(Journal::new));
        Ok(watch.is_on().then(|| Box::new(Self { waves, journal, error: None })))
    }

    /// A slow design's story is longer than the usual one, in cycles.
    pub fn remember_from_the_start(&mut self) {
        self.journal.iter_mut().for_each(|journal| journal.recent_from = 0);
    }

    pub fn begin_cycle(&mut self, cycle: u64, sim: &mut Sim, log: &mut Log) {
        let dumps = self.waves.as_ref().is_some_and(|(_, cycles)| cycles.iter().any(|range| range.contains(&cycle)));
        if dumps {
            sim.start_dump();
        }
        log.wants_all = dumps || self.journal.as_ref().is_some_and(|journal| cycle >= journal.recent_from);
        log.focus = self.journal.as_ref().and_then(|journal| journal.named);
    }

    pub fn end_cycle(&mut self, cycle: u64, sim: &mut Sim, log: &mut Log) {
        if let Some(((file, _), dump)) = self.waves.as_ref().zip(sim.take_dump()) {
            labels::show_cycle(file, cycle, &log.entries);
            if let Err(error) = file.append(cycle, &dump) {
                (self.error, self.waves) = (Some(error), None);
            }
        }
        match &mut self.journal {
            Some(journal) => log.entries.drain(..).for_each(|entry| journal.add(entry)),
            None => log.entries.clear(),
        }
    }

    pub fn conclude(self, failure: Option<&Failure>, evidence: Evidence) -> Result<Option<Box<Story>>, SetupError> {
        if let Some((file, _)) = self.waves {
            failure.inspect(|failure| labels::show_failure(&file, failure, evidence.comparison.as_ref()));
            file.finish()?;
        }
        let story = self.journal.zip(failure).map(|(journal, failure)| Box::new(journal.into_story(failure, evidence)));
        self.error.map_or(Ok(story), |error| Err(error.into()))
    }
}
