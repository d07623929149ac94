//! The signals that say in protocol terms what the RTL's are doing.

use crate::Failure;
use crate::story::{Comparison, Entry, Event};
use roce_waves::{Label, Value, WaveFile};

macro_rules! labels {
    ($($group:ident: $($name:ident $(= $bits:literal)?)+;)+) => {
        &[$($(Label { group: stringify!($group), name: stringify!($name), bits: labels!(@bits $($bits)?) },)+)+]
    };
    (@bits) => { None };
    (@bits $bits:literal) => { Some($bits) };
}

pub(super) const ALL: &[Label] = labels! {
    check: cycle_number mismatch=1 block field expected=64 actual=64 expected_text actual_text;
    doorbell: queue qpn=24;
    rx: opcode qpn=24 psn=24;
    parser: verdict qpn=24 psn=24;
    commit: operation qpn=24 psn=24 outcome qp_state;
    read: stream qpn=24 psn=24;
    write: stream qpn=24 psn=24;
    tx: opcode qpn=24 psn=24;
    completion: kind qpn=24;
};

/// `values` go to the group's labels in order. Any beyond those are dropped.
fn show(file: &WaveFile, group: &str, cycles: std::ops::Range<u64>, values: impl IntoIterator<Item = Value>) {
    file.show(cycles, (0..ALL.len()).filter(|&place| ALL[place].group == group).zip(values));
}

pub(super) fn show_cycle(file: &WaveFile, cycle: u64, entries: &[Entry]) {
    show(file, "check", cycle..cycle + 1, [Value::Text(cycle.to_string())]);
    for entry in entries {
        let group = match entry.event {
            Event::Doorbell => "doorbell",
            Event::Received => "rx",
            Event::Parsed => "parser",
            Event::Commit => "commit",
            Event::Read => "read",
            Event::Write => "write",
            Event::Sent => "tx",
            Event::Completion => "completion",
            _ => continue,
        };
        let [qpn, psn] = [entry.qpn, entry.psn].map(|number| number.map_or(Value::Idle, |it| Value::Number(it.into())));
        let [name, outcome, state] =
            [&entry.name, &entry.detail, entry.state.as_deref().unwrap_or("")].map(|it: &str| Value::Text(it.into()));
        show(file, group, entry.cycle..entry.last_cycle.unwrap_or(entry.cycle) + 1, [name, qpn, psn, outcome, state]);
    }
}

/// Values are written in hexadecimal, in decimal, as truth values, or as a few bytes.
fn number(text: &str) -> Value {
    let hexadecimal = text.strip_prefix("0x").map(str::to_owned).or(text.contains(' ').then(|| text.replace(' ', "")));
    let number = hexadecimal.map_or_else(|| text.parse().ok(), |digits| u64::from_str_radix(&digits, 16).ok());
    number.or(text.parse::<bool>().ok().map(u64::from)).map_or(Value::Idle, Value::Number)
}

pub(super) fn show_failure(file: &WaveFile, failure: &Failure, comparison: Option<&Comparison>) {
    let text = |text: &str| Value::Text(text.to_owned());
    let marker = [text(&failure.cycle.to_string()), Value::Number(1), text(&failure.block.to_string())];
    let values = comparison.map(|it| &it.differing).into_iter();
    let values = values
        .flat_map(|row| [text(&row.name), number(&row.model), number(&row.rtl), text(&row.model), text(&row.rtl)]);
    show(file, "check", failure.cycle..u64::MAX, marker.into_iter().chain(values));
}
