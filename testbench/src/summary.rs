//! The verdict of a command, as text and as JSON.

use crate::job::Outcome;
use roce_harness::dut::{Dut, Waiver};
use roce_harness::{Checked, Failure, Report};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::fmt;
use std::path::PathBuf;

/// The text shows this many failures in full, and then this many by their first line. The JSON has them all.
const SHOWN_IN_FULL: usize = 3;
const SHOWN_BRIEFLY: usize = 20;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FailedTest {
    pub scenario: String,
    pub seed: u64,
    #[serde(flatten)]
    pub failure: Failure,
    pub rerun: String,
    pub bundle: Option<PathBuf>,
    pub waves: Option<PathBuf>,
    pub report: Option<PathBuf>,
}

#[derive(Debug, Serialize)]
struct Waived {
    #[serde(flatten)]
    waiver: Waiver,
    count: u64,
}

#[derive(Debug, Default, Serialize)]
pub struct Summary {
    pub passed: u64,
    pub failed: u64,
    /// Tests that an interrupt or `trouble` left without a verdict.
    pub unfinished: u64,
    /// What went wrong beside the RTL, such as a full disk or a missing shard.
    #[serde(skip_serializing_if = "Option::is_none", rename = "error")]
    pub trouble: Option<String>,
    cycles: u64,
    checked: Checked,
    pub failures: Vec<FailedTest>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    waivers: Vec<Waived>,
    /// The page that groups them by cause.
    #[serde(skip_serializing_if = "Option::is_none", rename = "summary")]
    pub page: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub results: Option<PathBuf>,
    #[serde(skip)]
    task_text: String,
    #[serde(flatten)]
    task_json: Map<String, Value>,
}

impl Summary {
    pub fn on(dut: Option<&Dut>) -> Self {
        Self::with_waivers(dut.map_or(&[], |dut| &dut.waiver))
    }

    pub fn with_waivers(waivers: &[Waiver]) -> Self {
        let waivers = waivers.iter().map(|waiver| Waived { waiver: waiver.clone(), count: 0 }).collect();
        Self { waivers, ..Self::default() }
    }

    /// Adds what tests have checked, but not their verdicts.
    pub fn add_counts(&mut self, report: &Report) {
        self.cycles += report.cycles;
        self.checked += report.checked;
        self.waivers.iter_mut().for_each(|it| it.count += report.waived.get(&it.waiver.rule).unwrap_or(&0));
    }

    pub fn add(&mut self, Outcome { report, text, json, .. }: Outcome) {
        *(if report.failure.is_none() { &mut self.passed } else { &mut self.failed }) += 1;
        self.add_counts(&report);
        self.add_findings(&text, json);
    }

    pub fn is_pass(&self) -> bool {
        self.failed == 0 && self.unfinished == 0 && self.trouble.is_none()
    }

    pub fn verdict(&self) -> String {
        let Self { passed, failed, unfinished, cycles, .. } = self;
        let verdict = if *failed > 0 {
            "FAIL"
        } else if !self.is_pass() {
            "INCOMPLETE"
        } else {
            "PASS"
        };
        let unfinished = if *unfinished > 0 { format!(", {unfinished} unfinished") } else { String::new() };
        let waived = self.waivers.iter().map(|it| it.count).sum::<u64>();
        let waived = if self.waivers.is_empty() { String::new() } else { format!(", {waived} violations waived") };
        format!("{verdict}: {passed} passed, {failed} failed{unfinished}{waived}, {cycles} cycles")
    }

    pub fn add_findings(&mut self, text: &str, json: Map<String, Value>) {
        self.task_text += text;
        self.task_json.extend(json);
    }
}

impl FailedTest {
    /// Whether its simulation hung, crashed or ran out of time.
    pub fn is_lost(&self) -> bool {
        self.failure.message.ends_with(Outcome::LOST)
    }

    /// The message without the history that follows it.
    pub fn finding(&self) -> &str {
        self.failure.message.split("\nrecent commits:").next().unwrap_or_default().trim_end()
    }

    pub fn headline(&self) -> String {
        let Failure { cycle, block, .. } = &self.failure;
        format!("FAIL {}, seed {}, cycle {cycle}, block {block}", self.scenario, self.seed)
    }
}

impl fmt::Display for FailedTest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\n{}", self.headline(), self.failure.message.trim_end())?;
        for (name, path) in [("report", &self.report), ("waves", &self.waves)] {
            path.iter().try_for_each(|path| writeln!(f, "{name}: {}", path.display()))?;
        }
        write!(f, "rerun: {}", self.rerun)
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.task_text.lines().try_for_each(|line| writeln!(f, "{line}"))?;
        let mut failures = self.failures.iter();
        for failed in failures.by_ref().take(SHOWN_IN_FULL) {
            writeln!(f, "{failed}\n")?;
        }
        for failed in failures.by_ref().take(SHOWN_BRIEFLY) {
            writeln!(f, "{}: {}", failed.headline(), failed.failure.message.lines().next().unwrap_or_default())?;
        }
        if failures.len() > 0 {
            writeln!(f, "and {} more, which --json lists", failures.len())?;
        }
        let Checked { parser, icrc, qp_cache, dma, flow_control, wire, completion } = self.checked;
        if self.checked != Checked::default() || self.task_text.is_empty() {
            writeln!(
                f,
                "checked: parser {parser}, icrc {icrc}, qp_cache {qp_cache}, dma {dma}, flow_control {flow_control}, \
             wire {wire}, completion {completion}"
            )?;
        }
        for Waived { waiver: Waiver { rule, reason }, count } in &self.waivers {
            writeln!(f, "waived {count} times: {rule}: {reason}")?;
        }
        self.results.iter().try_for_each(|results| writeln!(f, "results: {}", results.display()))?;
        self.page.iter().try_for_each(|page| writeln!(f, "summary: {}", page.display()))?;
        f.write_str(&self.verdict())
    }
}
