//! A Linux guest in QEMU. Its only network is a unix socket, and it takes commands on a serial port.

use crate::network::{Network, VLAN, mac};
use crate::{Error, Image, Side};
use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

const QEMU: &str = "qemu-system-x86_64";
const MACHINE: &str = "-nodefaults -no-reboot -display none -accel tcg -m 384 -serial file:/dev/stderr \
    -netdev stream,id=link,server=off,addr.type=unix,addr.path=link -chardev stdio,id=shell,signal=off \
    -device virtio-serial-pci -device virtserialport,chardev=shell";
const KERNEL_OPTIONS: &str = "console=ttyS0 quiet panic=-1 cryptomgr.notests mitigations=off no_timer_check";
/// The only wall-clock limit. A guest that is silent for this long gives an error, never a verdict.
const SILENCE: Duration = Duration::from_secs(180);
const POLL: Duration = Duration::from_millis(200);
const CONSOLE_LINES: usize = 30;

static RUNNING: Mutex<Vec<Child>> = Mutex::new(Vec::new());

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn stop(mut qemu: Child) {
    let _ = qemu.kill().and_then(|()| qemu.wait());
}

/// Ends every guest, from any thread, for a process that is about to exit.
pub fn stop_guests() {
    lock(&RUNNING).drain(..).for_each(stop);
}

pub(crate) fn find_qemu() -> Result<[PathBuf; 2], Error> {
    let find = |program, package| which::which(program).map_err(|_| Error::Missing { program, package });
    Ok([find(QEMU, "qemu-system-x86")?, find("setpriv", "util-linux")?])
}

pub(crate) enum Event {
    Frame(Vec<u8>),
    Answer(String),
}

pub struct Guest {
    process: u32,
    shell: ChildStdin,
    link: Option<UnixStream>,
    /// None once QEMU has ended.
    events: Receiver<Option<Event>>,
    console: Arc<Mutex<Vec<String>>>,
    console_reader: Option<JoinHandle<()>>,
}

impl Guest {
    /// It ends with the thread that calls this, even if the process is killed.
    pub fn boot(image: &Image, progress: &mut dyn FnMut()) -> Result<Self, Error> {
        let ([qemu, setpriv], folder) = (find_qemu()?, tempfile::tempdir()?);
        let listener = UnixListener::bind(folder.path().join("link"))?;
        listener.set_nonblocking(true)?;
        let address = mac(Side::Linux).map(|byte| format!("{byte:02x}")).join(":");
        let mut command = Command::new(setpriv);
        command.args(["--pdeathsig", "KILL"]).arg(qemu).args(MACHINE.split_whitespace()).current_dir(&folder);
        command
            .arg("-kernel")
            .arg(image.folder.join("vmlinuz"))
            .arg("-initrd")
            .arg(image.folder.join("initramfs.cpio"));
        command.args([
            "-append",
            KERNEL_OPTIONS,
            "-device",
            &format!("virtio-net-pci,netdev=link,mac={address},romfile="),
        ]);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let pipes = child.stdin.take().zip(child.stdout.take().zip(child.stderr.take()));
        let (shell, (answers, errors)) = pipes.expect("all three are piped");

        let ((sender, events), console) = (mpsc::channel(), Arc::new(Mutex::new(Vec::new())));
        let (lines, answering) = (Arc::clone(&console), sender.clone());
        let read_lines = BufReader::new(errors).split(b'\n').map_while(Result::ok);
        let console_reader = Some(thread::spawn(move || {
            read_lines.for_each(|line| lock(&lines).push(String::from_utf8_lossy(&line).trim_end().to_owned()))
        }));
        thread::spawn(move || {
            let answers = BufReader::new(answers).lines().map_while(Result::ok).map(|line| Some(Event::Answer(line)));
            answers.chain([None]).try_for_each(|event| answering.send(event))
        });
        let mut guest = Self { process: child.id(), shell, link: None, events, console, console_reader };
        lock(&RUNNING).push(child);

        // The shell's first line says that it has started. QEMU connected long before.
        guest.answer("did not boot", progress)?;
        let link = listener.accept().map_err(|error| guest.broken(&format!("has no network: {error}")))?.0;
        let mut frames = BufReader::new(link.try_clone()?);
        thread::spawn(move || {
            let mut length = [0; 4];
            while frames.read_exact(&mut length).is_ok() {
                let mut frame = vec![0; u32::from_be_bytes(length) as usize];
                if frames.read_exact(&mut frame).is_err() || sender.send(Some(Event::Frame(frame))).is_err() {
                    break;
                }
            }
        });
        guest.link = Some(link);

        let addresses = Network::all().map(|network| {
            let device = if network.is_tagged { "tagged" } else { "eth0" };
            format!(" && /bin/ip address add {}/{} dev {device}", network.address(Side::Linux), network.prefix())
        });
        guest.tell(&format!(
            "sh /bin/ip link add link eth0 name tagged up type vlan id {VLAN}{}",
            String::from_iter(addresses)
        ))?;
        guest.answer("did not take its addresses", progress)?;
        Ok(guest)
    }

    fn broken(&mut self, what: &str) -> Error {
        self.end();
        self.console_reader.take().map(JoinHandle::join);
        let console = lock(&self.console);
        Error::Guest {
            what: what.to_owned(),
            console: console[console.len().saturating_sub(CONSOLE_LINES)..].join("\n"),
        }
    }

    fn end(&mut self) {
        lock(&RUNNING).extract_if(.., |qemu| qemu.id() == self.process).for_each(stop);
    }

    pub(crate) fn tell(&mut self, command: &str) -> Result<(), Error> {
        self.shell.write_all(format!("{command}\n").as_bytes()).map_err(|_| self.broken("has ended"))
    }

    pub(crate) fn send(&mut self, frame: &[u8]) -> Result<(), Error> {
        let record = [&(frame.len() as u32).to_be_bytes(), frame].concat();
        let sent = self.link.as_mut().ok_or(ErrorKind::NotConnected.into()).and_then(|link| link.write_all(&record));
        sent.map_err(|_| self.broken("has ended"))
    }

    /// What is waiting, without blocking.
    pub(crate) fn ready(&mut self) -> Result<Option<Event>, Error> {
        self.events.try_recv().ok().map(|event| event.ok_or_else(|| self.broken("has ended"))).transpose()
    }

    /// `failure` says what the guest did if nothing comes.
    pub(crate) fn next(&mut self, failure: &str, progress: &mut dyn FnMut()) -> Result<Event, Error> {
        let started = Instant::now();
        loop {
            progress();
            match self.events.recv_timeout(POLL) {
                Ok(Some(event)) => return Ok(event),
                Err(RecvTimeoutError::Timeout) if started.elapsed() < SILENCE => {}
                Err(RecvTimeoutError::Timeout) => return Err(self.broken(&format!("{failure} within {SILENCE:?}"))),
                _ => return Err(self.broken(&format!("{failure}, and has ended"))),
            }
        }
    }

    /// The next answer. Frames before it are lost.
    pub(crate) fn answer(&mut self, failure: &str, progress: &mut dyn FnMut()) -> Result<String, Error> {
        loop {
            if let Event::Answer(answer) = self.next(failure, progress)? {
                return Ok(answer);
            }
        }
    }
}

impl Drop for Guest {
    fn drop(&mut self) {
        self.end();
    }
}
