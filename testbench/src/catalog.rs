//! Finds scenarios: the built-in ones, from `scenarios/SUITE/NAME.toml`, and the user's files.

use crate::dut::Described;
use crate::job::Task;
use crate::rtl::Params;
use crate::session::Test;
use anyhow::{Context, Result, anyhow, bail, ensure};
use glob::{MatchOptions, Pattern};
use include_dir::{Dir, include_dir};
use roce_harness::Scenario;
use roce_harness::dut::{Dut, Kind, Trial};
use std::collections::BTreeMap;
use std::path::{self, Path, PathBuf};

static BUILT_IN: Dir = include_dir!("$CARGO_MANIFEST_DIR/scenarios");

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Suite {
    /// A few seconds that reach all seven boundaries
    Smoke,
    /// Every feature, smoke included
    Full,
    /// The long runs
    Soak,
}

impl Suite {
    /// The text of each scenario, by name.
    fn scenarios(self) -> BTreeMap<&'static str, &'static str> {
        files_of(match self {
            Self::Smoke => &["smoke"],
            Self::Full => &["smoke", "full"],
            Self::Soak => &["soak"],
        })
    }
}

fn files_of(folders: &[&str]) -> BTreeMap<&'static str, &'static str> {
    let files = folders.iter().filter_map(|folder| BUILT_IN.get_dir(folder)).flat_map(Dir::files);
    let named = files.map(|file| (file.path().file_name()?.to_str()?.strip_suffix(".toml")).zip(file.contents_utf8()));
    named.flatten().collect()
}

pub fn is_wanted(name: &str, filter: Option<&Pattern>) -> bool {
    filter.is_none_or(|filter| filter.matches_with(name, MatchOptions { case_sensitive: false, ..MatchOptions::new() }))
}

/// The scenario files in a folder, by name. Hidden ones are editors' and archivers' leavings.
pub fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut files: Vec<PathBuf> = entries.with_context(|| format!("cannot read the folder {}", folder.display()))?;
    files.retain(|path| {
        path.extension().is_some_and(|end| end.eq_ignore_ascii_case("toml")) && !stem(path).starts_with('.')
    });
    files.sort();
    Ok(files)
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

pub fn read(path: &Path) -> Result<String> {
    Ok(roce_input::read_text(path, "a scenario", "TOML", roce_input::MOST_TOML_BYTES)?)
}

/// What can run on the RTL under test: scenarios on our NIC, and trials on a block or a foreign NIC.
pub struct Catalog {
    foreign: Option<Dut>,
}

impl Catalog {
    pub fn of(dut: Option<&Path>) -> Result<Self> {
        Ok(Self { foreign: dut.map(Described::read).transpose()?.map(|file| file.dut).filter(Dut::is_foreign) })
    }

    /// The text of each, by name. Every suite has the same trials: those that the design's features allow.
    pub fn built_in(&self, suite: Suite) -> BTreeMap<&'static str, &'static str> {
        let Some(dut) = &self.foreign else { return suite.scenarios() };
        let mut trials = files_of(&[if dut.kind == Kind::Nic { "nic" } else { "block" }]);
        trials.retain(|name, text| self.test(name, name, text).is_ok());
        trials
    }

    /// Like `select`, for a user's folder.
    pub fn select_files(&self, folder: &Path, filter: Option<&Pattern>) -> Result<Vec<Test>> {
        let mut files = files_in(folder)?;
        files.retain(|path| is_wanted(&stem(path), filter));
        let filter = filter.map_or("*", Pattern::as_str);
        ensure!(!files.is_empty(), "no .toml file in {} matches `{filter}`", folder.display());
        files.iter().map(|path| self.find(path)).collect()
    }

    /// Those of `suite` whose names match `filter`. An empty selection is an error.
    pub fn select(&self, suite: Suite, filter: Option<&Pattern>) -> Result<Vec<Test>> {
        let mut scenarios = self.built_in(suite);
        let cause = "the NIC would be given no work: it needs `script.messages`, `features.serves` or a `Host`";
        ensure!(!scenarios.is_empty(), "--dut: {cause}");
        scenarios.retain(|name, _| is_wanted(name, filter));
        let suite = format!("{suite:?}").to_lowercase();
        ensure!(
            !scenarios.is_empty(),
            "no scenario in the {suite} suite matches `{}`; `roce-cosim list --suite {suite}` prints the names",
            filter.map_or("*", Pattern::as_str)
        );
        scenarios.into_iter().map(|(name, text)| self.test(name, name, text)).collect()
    }

    /// A built-in one by its name, or else a file.
    pub fn find(&self, wanted: &Path) -> Result<Test> {
        let given = wanted.to_string_lossy();
        let built_in = || self.built_in(Suite::Full).into_iter().chain(self.built_in(Suite::Soak));
        if let Some((name, text)) = built_in().find(|(name, _)| name.eq_ignore_ascii_case(&given)) {
            return self.test(name, name, text);
        }
        if !wanted.exists() && wanted.extension().is_none() {
            let nearest = built_in().map(|(name, _)| name).min_by_key(|name| strsim::damerau_levenshtein(name, &given));
            let hint = nearest.map_or_default(|name| format!("the nearest name is `{name}`, and "));
            bail!("no scenario or file is named `{given}`; {hint}`roce-cosim list` prints them all");
        }
        let mut test = self.test(&stem(wanted), &given, &read(wanted)?)?;
        test.command = vec!["run".to_owned(), path::absolute(wanted)?.to_string_lossy().into_owned()];
        Ok(test)
    }

    fn test(&self, name: &str, origin: &str, text: &str) -> Result<Test> {
        let (origin, text) = (origin.to_owned(), text.to_owned());
        let (params, task) = match &self.foreign {
            None => (Scenario::parse(&origin, &text)?.params, Task::Scenario { origin, text }),
            Some(dut) => {
                let suits = Trial::parse(&origin, &text)?.suits(dut, crate::dut::has_host());
                suits.map_err(|what| anyhow!("{origin}: this trial needs {what}"))?;
                (Params::new(), Task::Trial { origin, text })
            }
        };
        Ok(Test { name: name.to_owned(), command: vec!["run".to_owned(), name.to_owned()], params, task })
    }
}
