//! Results as JUnit XML.

use super::results::Results;
use anyhow::{Context, Result, ensure};
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;
use std::time::Duration;

const NAME: &str = "roce-cosim";
const UNFINISHED: &str = "the run ended before this had a verdict";

fn error(name: impl Into<String>, message: &str) -> TestCase {
    let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
    status.set_message(message);
    TestCase::new(name.into(), status)
}

fn save(path: &Path, cases: impl IntoIterator<Item = TestCase>) -> Result<()> {
    let (mut report, mut suite) = (Report::new(NAME), TestSuite::new(NAME));
    suite.add_test_cases(cases);
    report.add_test_suite(suite);
    fs::write(path, report.to_string()?).with_context(|| format!("--junit {}", path.display()))
}

/// Replaces an earlier run's file at once, so that no pass is left there if this run is killed.
pub fn claim(path: &Path) -> Result<()> {
    let mut start = Vec::new();
    if path.is_file() {
        File::open(path).and_then(|file| file.take(1024).read_to_end(&mut start))?;
    }
    let is_free = start.is_empty() || String::from_utf8_lossy(&start).contains("<testsuite");
    ensure!(is_free, "--junit {}: the file exists and is not JUnit XML", path.display());
    path.parent().map(fs::create_dir_all).transpose().with_context(|| format!("--junit {}", path.display()))?;
    save(path, [error("regress", UNFINISHED)])
}

pub fn write(path: &Path, results: &Results, trouble: Option<&str>) -> Result<()> {
    let cases = results.plan.numbers().map(|number| {
        let (scenario, seed) = results.plan.test(number);
        let mut case = error(format!("{scenario}, seed {seed}"), UNFINISHED);
        case.set_classname(scenario);
        let Some(test) = results.tests.get(&number) else { return case };
        case.status = results.failed(test).map_or_else(TestCaseStatus::success, |failed| {
            let mut status = TestCaseStatus::non_success(NonSuccessKind::Failure);
            status.set_type(failed.failure.block.to_string()).set_description(failed.to_string());
            status.set_message(failed.finding().lines().next().unwrap_or_default());
            status
        });
        case.set_time(Duration::try_from_secs_f64(test.seconds).unwrap_or_default());
        for (rule, count) in test.waived.iter().filter(|&(_, &count)| count > 0) {
            case.add_property((format!("waived {rule}"), count.to_string()));
        }
        case
    });
    save(path, cases.chain(trouble.map(|trouble| error("regress", trouble))))
}
