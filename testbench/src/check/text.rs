//! A capture's verdict for a terminal.

use super::Verdict;
use crate::console::table;
use roce_check::{Connection, Findings};
use std::fmt;

/// `--json` has the rest.
const SHOWN: usize = 20;

fn row(it: &Connection) -> Vec<String> {
    let end = |address: &str, qpn: Option<u32>| {
        format!("{address} {}", qpn.map_or("?".to_owned(), |qpn| format!("{qpn:#08x}")))
    };
    let counts = |counts: &[u64]| Vec::from_iter(counts.iter().map(u64::to_string));
    let goodput = it.goodput_gbps.map_or("-".to_owned(), |gbps| format!("{gbps:.*}", if gbps < 0.1 { 6 } else { 2 }));
    [
        vec![end(&it.requester, it.requester_qpn), end(&it.responder, it.responder_qpn), it.service.to_owned()],
        counts(&[it.messages, it.bytes]),
        vec![goodput],
        counts(&[it.retransmissions, it.naks, it.rnr_naks, it.cnps]),
        vec![format!("{:.1}", it.pause_ns as f64 / 1e3)],
    ]
    .concat()
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Findings {
            frames,
            roce_frames,
            passed_frames,
            violation_count,
            violations,
            unjudged,
            connections,
            pauses,
            ..
        } = &self.findings;
        let more = |f: &mut fmt::Formatter, all: u64, what| match all.saturating_sub(SHOWN as u64) {
            0 => Ok(()),
            more => writeln!(f, "and {more} more {what}, which --json lists"),
        };
        for violation in violations.iter().take(SHOWN) {
            writeln!(f, "frame {}: {}: {}", violation.frame, violation.rule, violation.message)?;
        }
        more(f, *violation_count, "violations")?;
        if !connections.is_empty() {
            let mut busiest = Vec::from_iter(connections);
            busiest.sort_by_key(|connection| std::cmp::Reverse(connection.bytes));
            let titles = [
                "requester",
                "responder",
                "service",
                "messages",
                "bytes",
                "Gb/s",
                "resent",
                "NAKs",
                "RNR",
                "CNPs",
                "paused µs",
            ];
            f.write_str(&table(&titles, 3, busiest.into_iter().take(SHOWN).map(row)))?;
            more(f, connections.len() as u64, "connections")?;
        }
        for pause in pauses.iter().take(SHOWN) {
            writeln!(
                f,
                "{} paused priority {} for {:.1} µs, with {} frames",
                pause.sender,
                pause.priority,
                pause.pause_ns as f64 / 1e3,
                pause.frames
            )?;
        }
        unjudged.iter().try_for_each(|(doubt, count)| writeln!(f, "unjudged, {count}: {doubt}"))?;
        if let Some(frame) = self.cut_at {
            writeln!(f, "the file is cut off in frame {frame}, and was judged up to there")?;
        }
        let verdict = match (violation_count, passed_frames) {
            (1.., _) => "FAIL",
            (_, 0) => "NOTHING JUDGED",
            _ => "PASS",
        };
        let unjudged: u64 = unjudged.values().sum();
        write!(
            f,
            "{verdict}: {frames} frames, {roce_frames} of them RoCE; {passed_frames} passed, {violation_count} violations, {unjudged} unjudged"
        )
    }
}
