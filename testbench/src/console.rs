//! Standard output carries the result; standard error carries progress.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};

/// Progress is a courtesy, so a closed standard error does not end the run.
pub fn note(line: impl Display) {
    let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
}

/// A reader that has seen enough, such as `head`, is no error.
pub fn print(text: impl Display) -> io::Result<()> {
    writeln!(io::stdout(), "{text}")
        .or_else(|error| if error.kind() == ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}
