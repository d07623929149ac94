//! A failure's report, and a regression's summary.

use crate::pages::{Ladder, Rung, render};
use crate::summary::{FailedTest, Summary};
use anyhow::Result;
use minijinja::context;
use minijinja::value::Serde;
use roce_harness::story::{Entry, Event, Story, Wait};
use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

/// Of a long message's life: its first entries and its last.
const LIFE_SHOWN: [usize; 2] = [60, 140];
const RECENT_SHOWN: usize = 100;
const RUNGS: usize = 30;
/// Rows either side of one that differs.
const NEIGHBOURS: usize = 4;
const LISTED_IN_A_GROUP: usize = 200;

fn ladder(failed: &FailedTest, story: &Story) -> Ladder {
    let qpn = story.life.last().and_then(|&place| story.entries[place].qpn);
    let role = story.life.iter().find_map(|&place| story.entries[place].role);
    let is_own = |entry: &Entry| entry.qpn == qpn && (role.is_none() || entry.role.is_none() || entry.role == role);
    let is_shown = |place, entry: &Entry| {
        qpn.is_none() || is_own(entry) || entry.name == "PAUSE" || story.offending == Some(place)
    };
    let frames = Vec::from_iter(
        story.entries.iter().enumerate().filter(|(place, entry)| entry.is_frame() && is_shown(*place, entry)),
    );
    let offending = frames.iter().position(|(place, _)| story.offending == Some(*place)).unwrap_or(usize::MAX);
    let first = frames.len().saturating_sub(RUNGS).min(offending.saturating_sub(RUNGS / 2));
    let lanes = ["this NIC", "its peer"];
    let rung = |&(place, entry): &(usize, &Entry)| Rung {
        frame: entry.frame.unwrap_or(0) as u64,
        time: format!("cycle {}", entry.cycle),
        from: lanes[usize::from(entry.event != Event::Sent)].to_owned(),
        to: lanes[usize::from(entry.event == Event::Sent)].to_owned(),
        name: entry.name.clone(),
        qpn: entry.qpn.filter(|_| entry.qpn != qpn),
        psn: entry.psn,
        detail: entry.detail.clone(),
        fault: (story.offending == Some(place)).then(|| failed.finding().to_owned()),
    };
    Ladder::new(&lanes, frames.iter().skip(first).take(RUNGS).map(rung))
}

pub fn report(failed: &FailedTest, story: Option<&Story>) -> Result<String> {
    let details = story.map(|story| {
        let mut life = Vec::from_iter(story.life.iter().map(|&place| story.entries[place].without_bytes()));
        let left_out = life.len().saturating_sub(LIFE_SHOWN[0] + LIFE_SHOWN[1]);
        life.drain(LIFE_SHOWN[0].min(life.len())..(LIFE_SHOWN[0] + left_out).min(life.len()));
        let recent =
            story.entries.iter().skip(story.entries.len().saturating_sub(RECENT_SHOWN)).map(Entry::without_bytes);

        let rows = story.comparison.as_ref().map_or(&[][..], |it| &it.neighbours);
        let is_near = |at: usize| {
            rows.iter().take(at + NEIGHBOURS + 1).skip(at.saturating_sub(NEIGHBOURS)).any(|row| row.model != row.rtl)
        };
        context! {
            life => Serde(life),
            left_out,
            gap_after => LIFE_SHOWN[0],
            recent => Serde(Vec::from_iter(recent)),
            comparison => Serde(&story.comparison),
            near => Serde(Vec::from_iter((0..rows.len()).filter(|&at| is_near(at)).map(|at| &rows[at]))),
            context => Serde(&story.context),
            waits => Serde(&story.waits),
            stuck => Serde(Wait::stuck(&story.waits)),
            ladder => Serde(ladder(failed, story)),
            has_frames => story.entries.iter().any(Entry::is_frame),
        }
    });
    render(
        include_str!("report.html"),
        context! { failed => Serde(failed), finding => failed.finding(), story => details },
    )
}

/// `folder` lies beside the failures' own.
pub fn write_summary(folder: &Path, summary: &Summary) -> Result<std::path::PathBuf> {
    let mut causes = BTreeMap::<_, Vec<_>>::new();
    for failed in &summary.failures {
        causes.entry((failed.failure.block.to_string(), failed.failure.cause())).or_default().push(failed);
    }
    let mut causes = Vec::from_iter(causes);
    causes.sort_by_key(|(_, failures)| std::cmp::Reverse(failures.len()));
    let groups = causes.into_iter().map(|((block, cause), mut failures)| {
        // The one to open first has a waveform, and comes soonest.
        failures.sort_by_key(|failed| (failed.waves.is_none(), failed.failure.cycle));
        let row = |failed: &&FailedTest| {
            let link = failed.report.as_deref().and_then(|report| pathdiff::diff_paths(report, folder));
            context! { link => link.map(|it| it.display().to_string()), ..minijinja::Value::from(Serde(failed)) }
        };
        context! { block, cause, count => failures.len(), example => failures[0].finding(), rows => Vec::from_iter(failures.iter().take(LISTED_IN_A_GROUP).map(row)) }
    });
    let context = context! { verdict => summary.verdict(), groups => Vec::from_iter(groups) };
    let path = folder.join("summary.html");
    fs::write(&path, render(include_str!("summary.html"), context)?)?;
    Ok(path)
}
