//! Slurm's commands.

use crate::console::note;
use anyhow::{Context, Result, anyhow};
use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

/// A busy controller may fail to answer.
const MOST_SILENCES: u32 = 20;

/// This run's jobs, which have a name of their own.
pub struct Queue<'a> {
    name: String,
    sbatch_options: &'a [String],
    silences: Cell<u32>,
}

/// In a group of its own, so that Ctrl-C cannot leave a submission or a cancellation half done.
fn output(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output =
        command.process_group(0).stdin(Stdio::null()).output().with_context(|| format!("cannot run {program}"))?;
    let [stdout, stderr] = [output.stdout, output.stderr].map(|text| String::from_utf8_lossy(&text).trim().to_owned());
    if output.status.success() { Ok(stdout) } else { Err(anyhow!("{program} failed: {stderr}")) }
}

impl<'a> Queue<'a> {
    pub fn new(sbatch_options: &'a [String]) -> Result<Self> {
        for program in ["sbatch", "squeue", "scancel"] {
            which::which(program).map_err(|_| anyhow!("--slurm needs Slurm's `{program}`, which is not on PATH"))?;
        }
        let name = format!("--name=roce-cosim-{:08x}", RandomState::new().hash_one(()) as u32);
        Ok(Self { name, sbatch_options, silences: Cell::new(0) })
    }

    /// Gives the job's ID.
    pub fn submit(&self, folder: &Path, program: &str, tasks: &BTreeSet<u64>, cores: u64) -> Result<String> {
        // Slurm would expand a % in the path of its own output.
        let script = format!(
            "#!/bin/sh\ncd {} || exit\nexec ./{program} shard . \"$SLURM_ARRAY_TASK_ID\" >>\"log-$SLURM_ARRAY_TASK_ID.txt\" 2>&1\n",
            shlex::try_quote(folder.to_str().context("--slurm needs an --out whose path is UTF-8")?)?
        );
        let path = folder.join("job.sh");
        fs::write(&path, script).with_context(|| format!("cannot write {}", path.display()))?;
        let mut sbatch = Command::new("sbatch");
        sbatch.arg(format!("--cpus-per-task={cores}")).args(self.sbatch_options);
        sbatch.args(["--parsable", "--no-requeue", "--output=/dev/null", &self.name.replace("--name", "--job-name")]);
        output(sbatch.arg(format!("--array={}", Vec::from_iter(tasks.iter().map(u64::to_string)).join(","))).arg(path))
    }

    /// The state of each task that has not ended, or None if Slurm did not answer this time.
    pub fn tasks(&self) -> Result<Option<BTreeMap<u64, String>>> {
        let mut squeue = Command::new("squeue");
        // A user's own defaults could hide a task.
        std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"SQUEUE_")).for_each(
            |(name, _)| {
                squeue.env_remove(name);
            },
        );
        match output(squeue.args(["--noheader", "--all", "--array", "--format=%K %T (%r)", &self.name])) {
            Err(error) if self.silences.replace(self.silences.get() + 1) < MOST_SILENCES => {
                note(format!("warning: {error:#}"));
                Ok(None)
            }
            listed => {
                self.silences.set(0);
                let task = |line: &str| {
                    line.split_once(' ').and_then(|(task, state)| Some((task.parse().ok()?, state.into())))
                };
                Ok(Some(listed?.lines().filter_map(task).collect()))
            }
        }
    }

    pub fn cancel(&self) -> Result<()> {
        output(Command::new("scancel").arg(&self.name)).map(drop)
    }
}
