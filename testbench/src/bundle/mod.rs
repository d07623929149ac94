//! Gives each failure a folder that explains it and repeats it.

mod files;
pub mod manifest;
mod page;
mod view;

pub use page::write_summary;

use crate::console::note;
use crate::job::Job;
use crate::rtl::{Params, Rtl};
use crate::session::{Session, Test};
use crate::summary::FailedTest;
use anyhow::{Context, Result};
use manifest::Manifest;
use roce_harness::story::Story;
use roce_harness::{Failure, Watch, Waves};
use rustc_hash::FxHashSet;
use std::fs;
use std::io::ErrorKind;
use std::path::{self, Path, PathBuf};

/// Each costs two reruns, so only this many failures get a story and a waveform, with every cause among them if it
/// can be.
const MOST_EXPLAINED: usize = 20;
/// Each set of parameters costs a build for waveforms.
const MOST_TRACED_BUILDS: usize = 2;
/// It keeps a folder under 20 MB.
const MOST_WAVE_BYTES: usize = 14_000_000;
/// A longer window is dumped only this far from each end, unless `--wave-cycles` asks for more.
const CYCLES_AFTER_ORIGIN: u64 = 2000;
const CYCLES_BEFORE_FAILURE: u64 = 10_000;

/// A test that failed.
pub struct Case<'a> {
    pub test: &'a Test,
    pub params: &'a Params,
    pub job: Job,
    pub failure: Failure,
}

struct Bundle<'a> {
    case: Case<'a>,
    failed: FailedTest,
    story: Option<Box<Story>>,
}

/// Trouble with a folder is noted, and does not hide the verdict.
pub fn bundle_all(
    session: &Session,
    program: &Path,
    mut rtl: Option<&mut Rtl>,
    cases: Vec<Case>,
) -> Result<Vec<FailedTest>> {
    let warn = |result: Result<()>| {
        result.unwrap_or_else(|error| {
            note(format!("warning: cannot save all of a failure under {}: {error:#}", session.options.out.display()))
        });
    };
    let (mut bundles, mut design) = (Vec::new(), None);
    for case in cases {
        let manifest = Manifest::new(&case, session.options, rtl.as_deref().filter(|_| case.job.task.needs_rtl()));
        let rerun = manifest.command_line(program, session.options)?;
        let (scenario, seed, failure) = (case.test.name.clone(), case.job.seed, case.failure.clone());
        let mut failed = FailedTest { scenario, seed, failure, rerun, ..FailedTest::default() };
        // Written ahead of the slow part, in case that is interrupted.
        warn(new_folder(&session.options.out, &format!("{}-seed{seed}", failed.scenario)).and_then(|folder| {
            failed.bundle = Some(folder.clone());
            manifest.save(&folder, program, case.test, rtl.as_deref(), &mut design)?;
            if let Some(capture) = case.job.pcap.as_ref().filter(|_| session.captures.is_some()) {
                fs::copy(capture, folder.join("frames.pcapng"))?;
            }
            files::write_verdict(&failed)
        }));
        bundles.push(Bundle { case, failed, story: None });
    }

    let mut causes = FxHashSet::default();
    let mut chosen = Vec::from_iter(
        bundles.iter_mut().filter(|it| it.failed.bundle.is_some() && it.case.job.task.repeats_exactly()),
    );
    chosen.sort_by_cached_key(|bundle| !causes.insert((bundle.failed.failure.block, bundle.failed.failure.cause())));
    chosen.truncate(MOST_EXPLAINED);
    if crate::interrupt::check().is_ok() {
        warn(explain(session, &mut chosen));
        if let Some(rtl) = rtl.as_mut().filter(|_| session.options.wave_cycles > 0) {
            warn(trace(session, rtl, &mut chosen));
        }
    }
    for Bundle { failed, story, .. } in bundles.iter_mut().filter(|it| it.failed.bundle.is_some()) {
        warn(files::write_all(failed, story.as_deref(), rtl.as_deref().and_then(Rtl::dut)));
    }
    Ok(bundles.into_iter().map(|bundle| bundle.failed).collect())
}

/// Runs each again with its job changed, and gives it the story that comes back.
fn rerun(session: &Session, bundles: &mut [&mut Bundle], purpose: &str, jobs: Vec<(usize, Job)>) -> Result<()> {
    let label = |failed: &FailedTest| format!("{}, seed {}", failed.scenario, failed.seed);
    let labels = Vec::from_iter(jobs.iter().map(|(at, _)| label(&bundles[*at].failed)));
    note(format!(
        "running {} again for {purpose}",
        if let [only] = &labels[..] { only.clone() } else { format!("{} failures", jobs.len()) }
    ));
    let job = |index| (labels[index as usize].clone(), jobs[index as usize].1.clone());
    session.pool().run(jobs.len() as u64, job, |index, label, outcome| {
        let bundle = &mut bundles[jobs[index as usize].0];
        let place = |failure: &Failure| (failure.cycle, failure.block);
        if outcome.report.failure.as_ref().map(place) == Some(place(&bundle.failed.failure)) {
            bundle.story = bundle.story.take().or(outcome.report.story);
        } else if !bundle.failed.is_lost() {
            note(format!(
                "warning: {label} did not fail again in the same cycle and block. Another build can start from other \
                 random values, so look for a register that lacks a reset."
            ));
        }
    })
}

fn explain(session: &Session, bundles: &mut [&mut Bundle]) -> Result<()> {
    // A simulation that hung or crashed would do so again, and tell nothing.
    let jobs = bundles.iter().enumerate().filter(|(_, it)| !it.failed.is_lost()).map(|(at, Bundle { case, .. })| {
        (at, Job { pcap: None, watch: Watch { waves: None, explains: Some(case.failure.clone()) }, ..case.job.clone() })
    });
    let jobs = Vec::from_iter(jobs);
    if jobs.is_empty() { Ok(()) } else { rerun(session, bundles, "the transactions", jobs) }
}

fn trace(session: &Session, rtl: &mut Rtl, bundles: &mut [&mut Bundle]) -> Result<()> {
    let (mut builds, mut jobs) = (Vec::new(), Vec::new());
    for (at, Bundle { case, failed, story }) in bundles.iter_mut().map(|it| &mut **it).enumerate() {
        if !builds.contains(&case.params) && builds.len() < MOST_TRACED_BUILDS {
            builds.push(case.params);
        }
        let Some(folder) = failed.bundle.as_ref().filter(|_| builds.contains(&case.params)) else { continue };
        let (cycle, asked) = (case.failure.cycle, session.options.wave_cycles);
        let from = story.as_ref().and_then(|story| story.origin()).unwrap_or(cycle).min(cycle.saturating_sub(asked));
        let last_part = from.max(cycle.saturating_sub(asked.max(CYCLES_BEFORE_FAILURE)));
        // A simulation that was lost went on beyond the cycle that it last reported.
        let cycles = vec![from..last_part.min(from + CYCLES_AFTER_ORIGIN), last_part..cycle + CYCLES_BEFORE_FAILURE];
        let path = failed.waves.insert(folder.join("waves.vcd")).clone();
        let waves = Some(Waves { path, cycles, scopes: Vec::new(), most_bytes: Some(MOST_WAVE_BYTES) });
        let library = Some(rtl.library(case.params, true).context("the build for waveforms")?);
        jobs.push((
            at,
            Job {
                library,
                pcap: None,
                watch: Watch { waves, explains: Some(case.failure.clone()) },
                ..case.job.clone()
            },
        ));
    }
    if jobs.is_empty() { Ok(()) } else { rerun(session, bundles, "the waveforms (--wave-cycles 0 skips this)", jobs) }
}

/// Creates `out/name`, or else `out/name-2` and so on: an earlier bundle may hold the user's edits.
pub fn new_folder(out: &Path, name: &str) -> Result<PathBuf> {
    let out = path::absolute(out)?;
    fs::create_dir_all(&out)?;
    let (mut folder, mut attempt) = (out.join(name), 1);
    loop {
        match fs::create_dir(&folder) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => attempt += 1,
            created => return Ok(created.map(|()| folder)?),
        }
        folder = out.join(format!("{name}-{attempt}"));
    }
}
