//! Ctrl-C and SIGTERM. They end the command at once, unless it has something to put in order first.

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::{fmt, io, thread};

/// As a shell reports a command that Ctrl-C ended.
pub const EXIT_STATUS: u8 = 130;

static REQUESTED: AtomicBool = AtomicBool::new(false);
static DEFERRALS: AtomicUsize = AtomicUsize::new(0);

#[derive(Debug)]
pub struct Interrupted;

impl fmt::Display for Interrupted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("interrupted")
    }
}

impl std::error::Error for Interrupted {}

pub fn listen() -> io::Result<()> {
    let mut signals = Signals::new([SIGINT, SIGTERM])?;
    thread::spawn(move || {
        for signal in signals.forever() {
            REQUESTED.store(true, Ordering::SeqCst);
            if DEFERRALS.load(Ordering::SeqCst) == 0 {
                let _ = emulate_default_handler(signal);
            }
        }
    });
    Ok(())
}

pub fn check() -> Result<(), Interrupted> {
    if REQUESTED.load(Ordering::SeqCst) { Err(Interrupted) } else { Ok(()) }
}

/// While one lives, its owner must call `check` often.
pub struct Deferral(());

pub fn defer() -> Deferral {
    DEFERRALS.fetch_add(1, Ordering::SeqCst);
    Deferral(())
}

impl Drop for Deferral {
    fn drop(&mut self) {
        // Once one has come, the command is on its way out with a result to print.
        if check().is_ok() {
            DEFERRALS.fetch_sub(1, Ordering::SeqCst);
        }
    }
}
