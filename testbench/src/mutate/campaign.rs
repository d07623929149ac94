//! Runs each mutant until a test kills it.

use super::schedule::{Schedule, Turn};
use crate::console::note;
use crate::job::Job;
use crate::pool::Pool;
use crate::rtl::Rtl;
use crate::session::{Session, Test};
use anyhow::{Result, bail};
use roce_harness::{Failure, Report};
use roce_mutation::Mutant;
use serde::Serialize;

const START_UP_CYCLES: u64 = 1000;

pub struct Campaign {
    pool: Pool,
    runs: Vec<Run>,
}

/// A scenario with a seed.
struct Run {
    scenario: String,
    job: Job,
    baseline: Report,
}

#[derive(Serialize)]
pub struct Kill {
    pub scenario: String,
    pub seed: u64,
    #[serde(flatten)]
    pub failure: Failure,
}

#[derive(Default)]
pub struct Verdict {
    pub kill: Option<Kill>,
    /// Tests that passed with other counts of cycles or transactions than without the mutant.
    pub perturbed: usize,
}

impl Run {
    fn labelled(&self, mutants: &[&Mutant]) -> (String, Job) {
        let ids = Vec::from_iter(mutants.iter().map(|mutant| &*mutant.id)).join(" ");
        let job = Job { plusargs: mutants.iter().map(|mutant| mutant.plusarg()).collect(), ..self.job.clone() };
        (format!("{}, seed {}, mutants [{ids}]", self.scenario, job.seed), job)
    }
}

impl Campaign {
    /// `originals` has the session's reports on the design as it is. `rtl` must pass too while its mutants are off.
    pub fn new(session: &Session, tests: &[Test], rtl: &mut Rtl, originals: Vec<Report>) -> Result<Self> {
        let jobs = tests.iter().map(|test| Ok(session.prepare(test, Some(rtl))?.1)).collect::<Result<Vec<_>>>()?;
        let run = |(index, baseline)| {
            let (round, which): (usize, usize) = (index / tests.len(), index % tests.len());
            let job = Job { seed: session.options.seed + round as u64, ..jobs[which].clone() };
            Run { scenario: tests[which].name.clone(), job, baseline }
        };
        let mut campaign = Self { pool: session.pool(), runs: originals.into_iter().enumerate().map(run).collect() };

        note("running every test with the mutants off");
        let plan: Vec<_> = campaign.runs.iter().map(|run| run.labelled(&[])).collect();
        let reports = campaign.simulate(&plan)?;
        for ((run, (label, _)), report) in campaign.runs.iter_mut().zip(&plan).zip(reports) {
            let cause = "the RTL may depend on its random initial state, which differs from build to build";
            if let Some(Failure { cycle, block, message }) = &report.failure {
                bail!("{label}: fails in cycle {cycle}, block {block}, though the original passes; {cause}\n{message}");
            } else if report != run.baseline {
                note(format!("warning: {label}: passes, but not as the original does; {cause}"));
                run.baseline = report;
            }
        }
        Ok(campaign)
    }

    /// A verdict for each of `mutants`. Those that outlive their first tests run up to `group` at a time.
    pub fn judge(&self, mutants: &[&Mutant], group: usize) -> Result<Vec<Verdict>> {
        let mut verdicts: Vec<_> = mutants.iter().map(|_| Verdict::default()).collect();
        let files = mutants.iter().map(|mutant| &*mutant.source.name).collect();
        let costs = self.runs.iter().map(|run| START_UP_CYCLES + run.baseline.cycles).collect();
        let (mut schedule, mut decided) = (Schedule::new(files, costs, group), 0);
        while decided < mutants.len() {
            let round = schedule.next_round();
            let labelled = |turn: &Turn| {
                self.runs[turn.run].labelled(&Vec::from_iter(turn.mutants.iter().map(|&index| mutants[index])))
            };
            let reports = self.simulate(&Vec::from_iter(round.iter().map(labelled)))?;
            for (turn, report) in round.into_iter().zip(reports) {
                let Run { scenario, job, baseline } = &self.runs[turn.run];
                let has_failed = report.failure.is_some();
                if let [only] = turn.mutants[..] {
                    verdicts[only].perturbed += usize::from(!has_failed && report != *baseline);
                    verdicts[only].kill =
                        report.failure.map(|failure| Kill { scenario: scenario.clone(), seed: job.seed, failure });
                }
                for index in schedule.record(turn, has_failed) {
                    decided += 1;
                    let Mutant { id, source, line, .. } = mutants[index];
                    let fate = if has_failed { format!("killed by {scenario}") } else { "survived".to_owned() };
                    note(format!("[{decided}/{}] {id} {}:{line} {fate}", mutants.len(), source.name));
                }
            }
        }
        Ok(verdicts)
    }

    fn simulate(&self, plan: &[(String, Job)]) -> Result<Vec<Report>> {
        let mut reports = vec![Report::default(); plan.len()];
        let job = |index| plan[index as usize].clone();
        self.pool.run(plan.len() as u64, job, |index, _, outcome| reports[index as usize] = outcome.report)?;
        Ok(reports)
    }
}
