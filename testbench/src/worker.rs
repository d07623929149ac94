//! Worker processes, which keep a simulation's hang or crash away from the other tests.
//!
//! Jobs and replies are lines of JSON on a socket that is the worker's standard input. Its standard output is the
//! parent's standard error, so nothing that the RTL prints can reach the replies or `--json`.

use crate::job::{Job, Outcome};
use anyhow::{Context, Result, anyhow};
use roce_verilator::Library;
use serde::{Deserialize, Serialize};
use signal_hook::consts::{SIGINT, SIGTERM};
use std::collections::hash_map::{Entry, HashMap};
use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{self, Child, Command};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};
use std::{panic, thread};

/// This link still leads to the program after a rebuild has replaced its file.
pub const THIS_PROGRAM: &str = "/proc/self/exe";
/// How often the parent looks up from a silent worker.
const POLL: Duration = Duration::from_millis(100);
/// For a worker to complete its files.
const TIME_TO_EXIT: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Limits {
    /// Between two reports of progress.
    pub stall: Duration,
    pub time: Option<Duration>,
}

#[derive(Serialize, Deserialize)]
enum Reply {
    Progress { cycle: u64 },
    Done(Box<Outcome>),
    BadInput(String),
    Panicked(String),
}

fn send(mut socket: &UnixStream, message: &impl Serialize) -> io::Result<()> {
    socket.write_all((serde_json::to_string(message)? + "\n").as_bytes())
}

/// The worker's side: runs jobs until the parent closes the socket.
pub fn serve() -> Result<()> {
    // The parent decides when to stop, so that a waveform can be completed first.
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, Arc::default())?;
    }
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let panics = socket.try_clone()?;
    panic::set_hook(Box::new(move |panic| drop(send(&panics, &Reply::Panicked(panic.to_string())))));

    // A thread of its own notices that the parent has gone even while the RTL is stuck.
    let (queue, jobs) = mpsc::channel();
    thread::spawn(move || {
        let _ = io::stdin().lines().map_while(Result::ok).try_for_each(|line| queue.send(line));
        roce_waves::finish_all();
        roce_interop::stop_guests();
        process::exit(0)
    });

    let mut libraries = HashMap::new();
    for line in jobs {
        let mut progress = |cycle| drop(send(&socket, &Reply::Progress { cycle }));
        let result = execute(&serde_json::from_str(&line)?, &mut libraries, &mut progress);
        send(
            &socket,
            &result.map_or_else(|error| Reply::BadInput(format!("{error:#}")), |outcome| Reply::Done(outcome.into())),
        )?;
    }
    Ok(())
}

fn execute(job: &Job, libraries: &mut HashMap<PathBuf, Library>, progress: &mut dyn FnMut(u64)) -> Result<Outcome> {
    let library = match job.library.as_ref().map(|build| libraries.entry(build.path.clone())) {
        None => None,
        Some(Entry::Occupied(entry)) => Some(&*entry.into_mut()),
        Some(Entry::Vacant(entry)) => {
            let library = Library::load(entry.key())?;
            Some(&*entry.insert(library))
        }
    };
    job.execute(library, progress)
}

/// The parent's side. It starts a process on first use, and another after losing one.
pub struct Worker {
    process: Option<Process>,
    limits: Limits,
}

struct Process {
    child: Child,
    socket: BufReader<UnixStream>,
}

impl Worker {
    pub fn new(limits: Limits) -> Self {
        Self { process: None, limits }
    }

    /// A hang, crash or panic is a failed outcome. An error is bad input, or one that `progress` returned.
    pub fn run(&mut self, job: &Job, mut progress: impl FnMut(u64) -> Result<()>) -> Result<Outcome> {
        let mut process = match self.process.take() {
            Some(process) => process,
            None => Process::start().context("cannot start a worker process")?,
        };
        send(process.socket.get_ref(), job).context("cannot send a job to its worker process")?;
        let (mut cycle, mut panic, mut line) = (0, None, Vec::new());
        let (started, mut heard) = (Instant::now(), Instant::now());
        let how = loop {
            if let Some(limit) = self.limits.time.filter(|&limit| started.elapsed() > limit) {
                break format!("ran for longer than {} (--time-limit)", humantime::format_duration(limit));
            }
            match process.socket.read_until(b'\n', &mut line) {
                Ok(_) if line.ends_with(b"\n") => {}
                Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) => {
                    progress(cycle)?;
                    if heard.elapsed() < self.limits.stall {
                        continue;
                    }
                    let seconds = self.limits.stall.as_secs();
                    break format!(
                        "awaited progress for {seconds} s (--stall-limit): the RTL may be stuck in a loop within \
                         one cycle"
                    );
                }
                _ => {
                    let status = process.child.wait()?;
                    progress(cycle)?;
                    break panic.unwrap_or_else(|| format!("the simulation crashed ({status})"));
                }
            }
            heard = Instant::now();
            match serde_json::from_slice(&std::mem::take(&mut line))? {
                Reply::Progress { cycle: reached } => {
                    cycle = reached;
                    progress(cycle)?;
                }
                Reply::Done(outcome) => {
                    self.process = Some(process);
                    return Ok(Outcome { seconds: started.elapsed().as_secs_f64(), ..*outcome });
                }
                Reply::BadInput(message) => return Err(anyhow!(message)),
                // The worker now unwinds, which closes its waveform and capture, and exits.
                Reply::Panicked(message) => panic = Some(format!("the harness {message}")),
            }
        };
        Ok(Outcome { seconds: started.elapsed().as_secs_f64(), ..Outcome::lost(cycle, &how) })
    }
}

impl Process {
    fn start() -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_read_timeout(Some(POLL))?;
        let mut command = Command::new(THIS_PROGRAM);
        command.arg0("roce-cosim").arg("worker").stdin(OwnedFd::from(theirs)).stdout(io::stderr());
        Ok(Self { child: command.spawn()?, socket: BufReader::new(ours) })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let mut socket = self.socket.get_ref();
        let _ = socket.set_read_timeout(Some(TIME_TO_EXIT)).and(socket.shutdown(Shutdown::Write));
        let _ = io::copy(&mut socket, &mut io::sink());
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
