//! Spreads simulations over worker processes and reports their progress.

use crate::console::note;
use crate::interrupt;
use crate::job::{Job, Outcome};
use crate::worker::{Limits, Worker};
use anyhow::{Context, Error, Result, ensure};
use serde::{Deserialize, Serialize};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

const HEARTBEAT: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Pool {
    pub workers: u64,
    pub limits: Limits,
}

impl Pool {
    /// Runs the jobs numbered below `count`, which `job` makes and labels. `finished` gets each outcome as it comes.
    /// A worker stops when `job` gives none. The first error stops every worker.
    pub fn run<J: Into<Option<(String, Job)>>>(
        &self,
        count: u64,
        job: impl Fn(u64) -> J + Sync,
        mut finished: impl FnMut(u64, &str, Outcome),
    ) -> Result<()> {
        let _deferral = interrupt::defer();
        let next = AtomicU64::new(0);
        let error = OnceLock::<Error>::new();
        let work = |outcomes: mpsc::Sender<_>| -> Result<()> {
            let mut worker = Worker::new(self.limits);
            loop {
                let index = next.fetch_add(1, Ordering::Relaxed);
                interrupt::check()?;
                if index >= count || error.get().is_some() {
                    return Ok(());
                }
                let Some((label, job)) = job(index).into() else { return Ok(()) };
                let mut last_heard = Instant::now();
                let outcome = worker.run(&job, |cycle| {
                    interrupt::check()?;
                    ensure!(error.get().is_none(), "cancelled");
                    if last_heard.elapsed() >= HEARTBEAT {
                        note(format!("  {label}: at cycle {cycle}"));
                        last_heard = Instant::now();
                    }
                    Ok(())
                });
                let outcome = outcome.with_context(|| label.clone())?;
                outcomes.send((index, label, outcome))?;
            }
        };
        thread::scope(|scope| {
            let (sender, outcomes) = mpsc::channel();
            for sender in std::iter::repeat_n(sender, count.min(self.workers) as usize) {
                scope.spawn(|| work(sender).map_err(|first| error.set(first)));
            }
            outcomes.into_iter().for_each(|(index, label, outcome)| finished(index, &label, outcome));
        });
        error.into_inner().map_or(Ok(()), Err)
    }
}
