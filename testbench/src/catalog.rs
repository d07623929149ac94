//! Finds scenarios: the built-in ones, from `scenarios/SUITE/NAME.toml`, and the user's files.

use crate::job::Task;
use crate::session::Test;
use anyhow::{Context, Result, bail, ensure};
use glob::{MatchOptions, Pattern};
use include_dir::{Dir, include_dir};
use roce_harness::Scenario;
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
    pub fn scenarios(self) -> BTreeMap<&'static str, &'static str> {
        let folders: &[&str] = match self {
            Self::Smoke => &["smoke"],
            Self::Full => &["smoke", "full"],
            Self::Soak => &["soak"],
        };
        let files = folders.iter().filter_map(|folder| BUILT_IN.get_dir(folder)).flat_map(Dir::files);
        let named =
            files.map(|file| (file.path().file_name()?.to_str()?.strip_suffix(".toml")).zip(file.contents_utf8()));
        named.flatten().collect()
    }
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

/// Like `select`, for a user's folder.
pub fn select_files(folder: &Path, filter: Option<&Pattern>) -> Result<Vec<Test>> {
    let mut files = files_in(folder)?;
    files.retain(|path| is_wanted(&stem(path), filter));
    ensure!(
        !files.is_empty(),
        "no .toml file in {} matches `{}`",
        folder.display(),
        filter.map_or("*", Pattern::as_str)
    );
    files.iter().map(|path| find(path)).collect()
}

/// The scenarios of `suite` whose names match `filter`. An empty selection is an error.
pub fn select(suite: Suite, filter: Option<&Pattern>) -> Result<Vec<Test>> {
    let mut scenarios = suite.scenarios();
    scenarios.retain(|name, _| is_wanted(name, filter));
    let suite = format!("{suite:?}").to_lowercase();
    ensure!(
        !scenarios.is_empty(),
        "no scenario in the {suite} suite matches `{}`; `roce-cosim list --suite {suite}` prints the names",
        filter.map_or("*", Pattern::as_str)
    );
    scenarios.into_iter().map(|(name, text)| test(name, name, text)).collect()
}

/// A built-in scenario by its name, or else a file.
pub fn find(wanted: &Path) -> Result<Test> {
    let given = wanted.to_string_lossy();
    let built_in = || Suite::Full.scenarios().into_iter().chain(Suite::Soak.scenarios());
    if let Some((name, text)) = built_in().find(|(name, _)| name.eq_ignore_ascii_case(&given)) {
        return test(name, name, text);
    }
    if !wanted.exists() && wanted.extension().is_none() {
        let nearest = built_in().map(|(name, _)| name).min_by_key(|name| strsim::damerau_levenshtein(name, &given));
        let hint = nearest.map(|name| format!("the nearest name is `{name}`, and ")).unwrap_or_default();
        bail!("no scenario or file is named `{given}`; {hint}`roce-cosim list` prints them all");
    }
    let mut test = test(&stem(wanted), &given, &read(wanted)?)?;
    test.command = vec!["run".to_owned(), path::absolute(wanted)?.to_string_lossy().into_owned()];
    Ok(test)
}

fn test(name: &str, origin: &str, text: &str) -> Result<Test> {
    Ok(Test {
        name: name.to_owned(),
        command: vec!["run".to_owned(), name.to_owned()],
        params: Scenario::parse(origin, text)?.params,
        task: Task::Scenario { origin: origin.to_owned(), text: text.to_owned() },
    })
}
