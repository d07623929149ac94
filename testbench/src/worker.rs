//! Worker processes, which keep a simulation's hang or crash away from the other tests.
//!
//! Jobs and replies are lines of JSON on a socket that is the worker's standard input. Its standard output is the
//! parent's standard error, so nothing that the RTL prints can reach the replies or `--json`.

use crate::job::{Job, Outcome};
use anyhow::{Context, Result, anyhow};
use roce_verilator::Library;
use serde::{Deserialize, Serialize};
use std::collections::hash_map::{Entry, HashMap};
use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{self, Child, Command};
use std::sync::mpsc;
use std::time::Duration;
use std::{env, panic, thread};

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
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let panics = socket.try_clone()?;
    panic::set_hook(Box::new(move |panic| drop(send(&panics, &Reply::Panicked(panic.to_string())))));

    // A thread of its own notices that the parent has gone even while the RTL is stuck.
    let (queue, jobs) = mpsc::channel();
    thread::spawn(move || {
        let _ = io::stdin().lines().map_while(Result::ok).try_for_each(|line| queue.send(line));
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
    let library = match job.library.clone().map(|path| libraries.entry(path)) {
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
    stall_limit: Duration,
}

struct Process {
    child: Child,
    socket: BufReader<UnixStream>,
}

impl Worker {
    pub fn new(stall_limit: Duration) -> Self {
        Self { process: None, stall_limit }
    }

    /// A hang, crash or panic is a failed outcome. An error is bad input, or one that `progress` returned.
    pub fn run(&mut self, job: &Job, mut progress: impl FnMut(u64) -> Result<()>) -> Result<Outcome> {
        let mut process = match self.process.take() {
            Some(process) => process,
            None => Process::start(self.stall_limit).context("cannot start a worker process")?,
        };
        send(process.socket.get_ref(), job).context("cannot send a job to its worker process")?;
        let (mut cycle, mut panic) = (0, None);
        let how = loop {
            let mut line = String::new();
            match process.socket.read_line(&mut line) {
                Ok(_) if line.ends_with('\n') => {}
                Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) => {
                    let seconds = self.stall_limit.as_secs();
                    break format!(
                        "awaited progress for {seconds} s (--stall-limit): the RTL may be stuck in a loop within \
                         one cycle"
                    );
                }
                _ => {
                    let status = process.child.wait()?;
                    break panic.unwrap_or_else(|| format!("the simulation crashed ({status})"));
                }
            }
            match serde_json::from_str(&line)? {
                Reply::Progress { cycle: reached } => {
                    cycle = reached;
                    progress(cycle)?;
                }
                Reply::Done(outcome) => {
                    self.process = Some(process);
                    return Ok(*outcome);
                }
                Reply::BadInput(message) => return Err(anyhow!(message)),
                // The worker now unwinds, which closes its waveform and capture, and exits.
                Reply::Panicked(message) => panic = Some(format!("the harness {message}")),
            }
        };
        Ok(Outcome::lost(cycle, format!("{how}\ncycle {cycle} is the last that it reported")))
    }
}

impl Process {
    fn start(stall_limit: Duration) -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_read_timeout(Some(stall_limit))?;
        // Linux's link still leads to this program after a rebuild has replaced its file.
        let program = if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { env::current_exe()? };
        let mut command = Command::new(program);
        command.arg0("roce-cosim").arg("worker").stdin(OwnedFd::from(theirs)).stdout(io::stderr());
        Ok(Self { child: command.spawn()?, socket: BufReader::new(ours) })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
