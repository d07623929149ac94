//! The `merge` command.

use super::results::{self, Line, Plan, Results};
use super::{conclude, junit};
use crate::cli::DEFAULT_OUT;
use crate::matrix::{Shard, Share};
use crate::summary::Summary;
use anyhow::{Result, ensure};
use clap::Args;
use std::collections::BTreeMap;
use std::path::{self, PathBuf};

const MOST_NAMED: usize = 20;

#[derive(Args)]
pub struct Merge {
    /// The results of every shard, or folders that hold them
    #[arg(required = true, value_name = "RESULTS")]
    shards: Vec<PathBuf>,
    /// Write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write the joined results to FILE [default: under --out, unless they are a pass]
    #[arg(long, value_name = "FILE")]
    results: Option<PathBuf>,
    /// Where the RTL's sources are, for the coverage report [default: where the first shard had them]
    #[arg(long, value_name = "DIR")]
    rtl: Option<PathBuf>,
    /// Where the reports go
    #[arg(long, value_name = "DIR", default_value = DEFAULT_OUT)]
    out: PathBuf,
}

/// By their indexes. Of two runs of one shard, the one that got further counts.
fn read_shards(paths: &[PathBuf]) -> Result<BTreeMap<u64, (PathBuf, Results)>> {
    let mut all = Vec::new();
    for path in paths.iter().map(|path| results::find(path)).collect::<Result<Vec<_>>>()?.concat() {
        all.push((Results::read(&path)?, path));
    }
    // A folder may also hold what an earlier merge, or a whole run, has left.
    if all.iter().any(|(results, _)| results.plan.share.shard.of > 1) {
        all.retain(|(results, path)| results.plan.share.shard.of > 1 || paths.contains(path));
    }
    let run = |plan: &Plan| (plan.fingerprint.clone(), plan.share.shard.of);
    if let Some((_, other)) = all.iter().find(|(results, _)| run(&results.plan) != run(&all[0].0.plan)) {
        anyhow::bail!(
            "{} and {} are not shards of one run: their RTL, scenarios, seeds, options or counts of shards differ",
            all[0].1.display(),
            other.display()
        );
    }
    all.sort_by_key(|(results, _)| (results.tests.len(), results.covered.is_some()));
    Ok(all.into_iter().map(|(results, path)| (results.plan.share.shard.index, (path, results))).collect())
}

pub fn merge(arguments: &Merge) -> Result<Summary> {
    arguments.junit.as_deref().map(junit::claim).transpose()?;
    let shards = read_shards(&arguments.shards)?;
    let (_, first) = shards.values().next().expect("each path gives some results");
    let (of, plan) = (first.plan.share.shard.of, first.plan.clone());
    let fault = |index| {
        let shard = Shard { index, of };
        let Some((path, results)) = shards.get(&index) else { return Some(format!("shard {shard} is missing")) };
        let is_whole = results.summary().unfinished == 0 && results.covered.is_some() == plan.has_coverage;
        (!is_whole).then(|| format!("shard {shard} did not finish, in {}", path.display()))
    };
    let faults = Vec::from_iter((1..=of).filter_map(fault).take(MOST_NAMED));

    let mut whole = Results::new(plan);
    whole.plan.share = Share { shard: Shard::default(), ..whole.plan.share };
    match &arguments.rtl {
        Some(root) => whole.plan.root = path::absolute(root)?,
        None if whole.plan.rtl.is_none() && whole.plan.dut.is_none() => whole.plan.root = crate::rtl::own_root()?,
        None => {}
    }
    for (path, shard) in shards.into_values() {
        let is_output =
            arguments.results.as_ref().is_some_and(|it| same_file::is_same_file(it, &path).unwrap_or(false));
        ensure!(!is_output, "--results {}: that would overwrite a shard's", path.display());
        let lines = shard.tests.into_values().map(Line::Test).chain(shard.failures.into_values().map(Line::Failure));
        lines.chain(shard.covered.map(Line::Coverage)).try_for_each(|line| whole.add(line))?;
    }
    arguments.results.as_deref().map(|path| whole.save_to(path)).transpose()?;
    let mut summary = whole.summary();
    summary.trouble = (!faults.is_empty()).then(|| faults.join("; "));
    conclude(&mut summary, &mut whole, &arguments.out, arguments.junit.as_deref());
    Ok(summary)
}
