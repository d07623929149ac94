//! Runs work as a Slurm job array, through a folder that every node can see.
//!
//! Each task reads its order there and writes lines of JSON, which this process follows. It needs no Verilator.

mod slurm;
mod task;

pub use task::{Line, Order, serve};

use crate::bundle::new_folder;
use crate::console::note;
use crate::interrupt;
use crate::job::Outcome;
use crate::matrix::Matrix;
use crate::pool::Pool;
use crate::rtl::Build;
use crate::worker::THIS_PROGRAM;
use anyhow::{Context, Result, bail, ensure};
use clap::{Args, value_parser};
use slurm::Queue;
use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

const PROGRAM: &str = "roce-cosim";
/// Times in a row that a task may die without finishing anything.
const MOST_DEATHS: u32 = 3;
const FILE_POLL: Duration = Duration::from_millis(200);
/// Slurm's manual asks that its controller be left in peace, so it is asked ever less often, up to this.
const SLOWEST_QUEUE_POLL: Duration = Duration::from_secs(30);
const HEARTBEAT: Duration = Duration::from_secs(60);

#[derive(Args)]
pub struct Slurm {
    /// Build here, and simulate in a Slurm job array; every node must see --out
    #[arg(long)]
    slurm: bool,
    /// Jobs in that array
    #[arg(long, value_name = "N", default_value_t = 8, requires = "slurm", value_parser = value_parser!(u64).range(1..=1000))]
    shards: u64,
    /// An option for sbatch, such as --sbatch=--partition=sim; may be repeated
    #[arg(long, value_name = "OPTION", requires = "slurm", allow_hyphen_values = true)]
    sbatch: Vec<String>,
}

pub struct Farm<'a> {
    pub folder: PathBuf,
    pub shards: u64,
    /// Of each task.
    pub cores: u64,
    queue: Queue<'a>,
    /// Its logs explain something.
    keeps_folder: Cell<bool>,
}

#[derive(Default)]
struct Task {
    attempt: u32,
    deaths: u32,
    /// Of its latest attempt's file.
    bytes_read: u64,
    is_done: bool,
}

fn order_path(folder: &Path, task: u64) -> PathBuf {
    folder.join(format!("order-{task}.json"))
}

fn lines_path(folder: &Path, task: u64, attempt: u32) -> PathBuf {
    folder.join(format!("lines-{task}-{attempt}.jsonl"))
}

impl Task {
    /// The whole lines that it has written since the last look.
    fn news(&mut self, folder: &Path, number: u64) -> Result<Vec<Line>> {
        let (path, mut text) = (lines_path(folder, number, self.attempt), Vec::new());
        if let Ok(mut file) = File::open(&path) {
            file.seek(SeekFrom::Start(self.bytes_read))?;
            file.read_to_end(&mut text)?;
        }
        let lines = text.split_inclusive(|&byte| byte == b'\n').filter(|line| line.ends_with(b"\n"));
        let lines = lines.inspect(|line| self.bytes_read += line.len() as u64).map(serde_json::from_slice);
        lines.collect::<Result<_, _>>().with_context(|| path.display().to_string())
    }
}

impl<'a> Farm<'a> {
    /// None without `--slurm`.
    pub fn open(options: &'a Slurm, cores: Option<u64>, out: &Path) -> Result<Option<Self>> {
        if !options.slurm {
            return Ok(None);
        }
        let queue = Queue::new(&options.sbatch)?;
        let folder = new_folder(out, "slurm").with_context(|| format!("--out {}", out.display()))?;
        let (shards, cores) = (options.shards, cores.unwrap_or(1));
        let farm = Self { folder, shards, cores, queue, keeps_folder: Cell::new(false) };
        farm.copy(Path::new(THIS_PROGRAM), Path::new(PROGRAM))?;
        Ok(Some(farm))
    }

    fn copy(&self, from: &Path, name: &Path) -> Result<PathBuf> {
        let to = self.folder.join(name);
        if !to.exists() {
            fs::copy(from, &to).with_context(|| format!("cannot write {}", to.display()))?;
        }
        Ok(to)
    }

    /// Moves a build to where the nodes can see it.
    pub fn share(&self, build: &mut Build) -> Result<()> {
        build.path = self.copy(&build.path, Path::new(build.path.file_name().unwrap_or_default()))?;
        Ok(())
    }

    /// `order` is asked again for a task that has died. `heard` gets what the tasks find, and may end them all.
    pub fn run(
        &self,
        tasks: u64,
        order: impl Fn(u64) -> Order,
        mut heard: impl FnMut(Line) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        let _deferral = interrupt::defer();
        let followed = self.follow(tasks, order, &mut heard);
        self.keeps_folder.set(followed.is_err() && interrupt::check().is_ok());
        let cancelled = self.queue.cancel();
        followed.and(cancelled)
    }

    fn follow(
        &self,
        count: u64,
        order: impl Fn(u64) -> Order,
        heard: &mut impl FnMut(Line) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        let mut tasks = Vec::from_iter((0..count).map(|_| Task::default()));
        let (mut due, started) = (BTreeSet::from_iter(0..count), Instant::now());
        let (mut asked, mut told) = (started, started);
        while tasks.iter().any(|task| !task.is_done) {
            for &number in &due {
                let (task, path) = (&mut tasks[number as usize], order_path(&self.folder, number));
                (task.attempt, task.bytes_read) = (task.attempt + 1, 0);
                let text = serde_json::to_vec(&(task.attempt, order(number)))?;
                fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))?;
            }
            if !due.is_empty() {
                let job = self.queue.submit(&self.folder, PROGRAM, &std::mem::take(&mut due), self.cores)?;
                note(format!("submitted Slurm job {job}"));
            }
            thread::sleep(FILE_POLL);
            // Asked before the files are read, so that a task which has just ended is not taken for dead.
            let is_time = asked.elapsed() >= (started.elapsed() / 10).clamp(Duration::from_secs(1), SLOWEST_QUEUE_POLL);
            let queued = is_time.then(|| self.queue.tasks()).transpose()?.flatten();
            asked = if is_time { Instant::now() } else { asked };
            for (task, number) in tasks.iter_mut().zip(0..).filter(|(task, _)| !task.is_done) {
                for line in task.news(&self.folder, number)? {
                    task.deaths = 0;
                    match line {
                        Line::Done => task.is_done = true,
                        Line::Error(message) => bail!("task {number} of the Slurm job: {message}"),
                        line => {
                            if heard(line)?.is_break() {
                                return Ok(());
                            }
                        }
                    }
                }
                if !task.is_done && queued.as_ref().is_some_and(|queued| !queued.contains_key(&number)) {
                    task.deaths += 1;
                    let log = self.folder.join(format!("log-{number}.txt"));
                    ensure!(
                        task.deaths < MOST_DEATHS,
                        "task {number} of the Slurm job died {MOST_DEATHS} times in a row; see {}, and if there is no \
                         such file then the node cannot see that folder",
                        log.display()
                    );
                    note(format!("task {number} died; submitting what it has left again"));
                    due.insert(number);
                }
            }
            interrupt::check()?;
            if let Some(queued) = queued.filter(|_| told.elapsed() >= HEARTBEAT) {
                let states = Vec::from_iter(BTreeSet::from_iter(queued.values().map(String::as_str)));
                note(format!("  {} tasks in Slurm's queue: {}", queued.len(), states.join(", ")));
                told = Instant::now();
            }
        }
        Ok(())
    }

    /// Like a pool, for the jobs of `matrix` that have these numbers.
    pub fn run_tests(
        &self,
        matrix: &Matrix,
        numbers: impl Iterator<Item = u64>,
        pool: Pool,
        mut finished: impl FnMut(u64, Outcome) -> Result<()>,
    ) -> Result<()> {
        let mut matrix = matrix.clone();
        matrix.jobs.iter_mut().flatten().flat_map(|(_, job)| &mut job.library).try_for_each(|it| self.share(it))?;
        let numbers = Vec::from_iter(numbers);
        let (tasks, left) = (self.shards.min(numbers.len() as u64), RefCell::new(BTreeSet::from_iter(numbers.clone())));
        let order = |task| {
            let own = numbers.iter().copied().skip(task as usize).step_by(tasks as usize);
            let numbers = own.filter(|number| left.borrow().contains(number)).collect();
            Order::Tests { matrix: matrix.clone(), numbers, pool: Pool { workers: self.cores, ..pool } }
        };
        self.run(tasks, order, |line| match line {
            Line::Test { number, outcome } if left.borrow_mut().remove(&number) => {
                finished(number, *outcome).map(ControlFlow::Continue)
            }
            _ => Ok(ControlFlow::Continue(())),
        })
    }
}

impl Drop for Farm<'_> {
    fn drop(&mut self) {
        if !self.keeps_folder.get() {
            let _ = fs::remove_dir_all(&self.folder);
            self.folder.parent().map(fs::remove_dir);
        }
    }
}
