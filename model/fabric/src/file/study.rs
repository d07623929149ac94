//! The runs that a fabric file asks for: each `[[case]]` with each combination of the `[sweep]`.

use super::{Fabric, Workload};
use crate::plan::{Plan, PlanError};
use roce_input::{Document, InputError, Setting};
use serde::{Deserialize, Serialize};
use std::path::Path;

const MOST_RUNS: usize = 1024;
/// Keys whose text keeps its letter case.
const VERBATIM: &[&str] = &["description", "name", "file", "best"];

/// A value from the command line. It wins over the file, its cases and its sweep.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Override {
    /// How the user wrote it, for errors.
    pub option: String,
    pub key: String,
    pub value: String,
}

pub struct Study<'a> {
    document: Document<'a>,
    folder: &'a Path,
    cases: Vec<(String, Vec<Setting<'a>>)>,
    axes: Vec<Vec<Setting<'a>>>,
    overrides: Vec<Setting<'a>>,
}

impl<'a> Study<'a> {
    /// Errors name `origin` as the file. The files that it names lie in `folder`.
    pub fn parse(
        origin: &'a str,
        text: &'a str,
        folder: &'a Path,
        overrides: &'a [Override],
    ) -> Result<Self, InputError> {
        let mut document = Document::parse(origin, "a fabric file", text)?;
        let overrides = Vec::from_iter(overrides.iter().map(|set| document.option(&set.option, &set.key, &set.value)));
        let mut cases = Vec::new();
        for (mut settings, number) in document.take("case")?.into_iter().zip(1..) {
            let name = settings.extract_if(.., |setting| setting.key == "name").next();
            cases.push((name.map_or_else(|| format!("case {number}"), |name| name.text), settings));
        }
        let mut axes = Vec::new();
        let mut runs = cases.len().max(1);
        for axis in document.take("sweep")?.into_iter().flatten() {
            if overrides.iter().all(|set| set.key != axis.key) {
                axes.push(document.choices(&axis)?);
                runs = runs.saturating_mul(axes[axes.len() - 1].len());
            }
        }
        if runs > MOST_RUNS {
            return Err(InputError::new(origin, None, format!("{runs} runs are too many: at most {MOST_RUNS}")));
        }
        Ok(Self { document, folder, cases, axes, overrides })
    }

    pub fn runs(&self) -> usize {
        self.cases.len().max(1) * self.axes.iter().map(Vec::len).product::<usize>()
    }

    /// What tells a run from the others: its case, and each swept key with its value.
    pub fn settings(&self, run: usize) -> Vec<(String, String)> {
        let (case, swept) = self.choose(run);
        let case = self.cases.get(case).map(|(name, _)| ("case".to_owned(), name.clone()));
        case.into_iter().chain(swept.iter().map(|setting| (setting.key.clone(), setting.text.clone()))).collect()
    }

    /// Checks a run and lays it out.
    pub fn plan(&self, run: usize, seed: u64) -> Result<Plan, InputError> {
        let (case, swept) = self.choose(run);
        let case = self.cases.get(case).into_iter().flat_map(|(_, settings)| settings);
        let mut document = self.document.clone();
        for setting in case.chain(swept).chain(&self.overrides) {
            document.make_list("workload");
            document.set(setting)?;
        }
        ["workload", "flap"].into_iter().for_each(|key| document.make_list(key));
        let mut fabric: Fabric = document.read(VERBATIM)?;
        if fabric.workload.is_empty() {
            fabric.workload.push(Workload::default());
        }
        Plan::new(fabric, self.folder, seed).map_err(|error| match error {
            PlanError::Invalid(invalid) => document.locate(&invalid),
            PlanError::Flows(error) => error,
        })
    }

    /// The last key of the sweep changes fastest, and the case slowest.
    fn choose(&self, mut run: usize) -> (usize, Vec<&Setting<'a>>) {
        let mut swept = Vec::new();
        for axis in self.axes.iter().rev() {
            swept.insert(0, &axis[run % axis.len()]);
            run /= axis.len();
        }
        (run, swept)
    }
}
