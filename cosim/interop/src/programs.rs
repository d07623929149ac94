//! Unmodified programs in the guest, with the NIC as their peer.

use crate::bench::Bench;
use crate::{Step, Stop};

/// Starts `command`, plays its peer, and requires it to succeed and to print `success`.
pub(crate) fn with_program(
    bench: &mut Bench,
    command: &str,
    success: &str,
    peer: impl FnOnce(&mut Bench) -> Step,
) -> Step {
    bench.ask(&format!("start exec {command}"))?;
    let ended = peer(bench)
        .and_then(|()| bench.wait_for("the program's end", |bench| Ok(bench.numbers("status")?.first().copied())));
    let status = match ended {
        // After any other failure the NIC cannot be trusted to carry on.
        Err(Stop::Failed(mut failure)) if failure.block == roce_harness::Block::Scoreboard => {
            failure.message += &format!("\n`{command}` printed:\n{}", bench.sh("cat /tmp/output").unwrap_or_default());
            return Err(failure.into());
        }
        ended => ended?,
    };
    let output = bench.sh("cat /tmp/output")?;
    bench.require(status == 0 && output.contains(success), || {
        format!("`{command}` ended with status {status}, and printed:\n{output}")
    })
}
