//! A scenario as a TOML tree, so that varying and shrinking need to know none of its keys.

use roce_harness::Scenario;
use serde::Serialize;
use serde::de::DeserializeOwned;
use toml::Value;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Step {
    Key(String),
    Index(usize),
}

pub(crate) type Path = Vec<Step>;

#[derive(Clone, Debug)]
pub(crate) struct Document(pub Value);

/// From a key such as `qps[0].mtu`.
pub(crate) fn path_of(key: &str) -> Path {
    let steps = key.split(['.', '[', ']']).filter(|step| !step.is_empty());
    steps.map(|step| step.parse().map_or_else(|_| Step::Key(step.to_owned()), Step::Index)).collect()
}

impl Document {
    /// With every key.
    pub fn whole(scenario: &impl Serialize) -> Self {
        Self(Value::try_from(scenario).expect("a valid scenario's numbers fit TOML"))
    }

    /// Without the keys that change nothing.
    pub fn terse<T: Serialize + DeserializeOwned + PartialEq>(scenario: &T) -> Self {
        let mut document = Self::whole(scenario);
        for path in document.paths().iter().rev().filter(|path| matches!(path.last(), Some(Step::Key(_)))) {
            let mut shorter = document.clone();
            if shorter.remove(path) && shorter.0.clone().try_into::<T>().is_ok_and(|read| read == *scenario) {
                document = shorter;
            }
        }
        document
    }

    pub fn read(&self) -> Option<Scenario> {
        self.0.clone().try_into().ok()
    }

    /// Of every value, the shallowest first.
    pub fn paths(&self) -> Vec<Path> {
        let mut found = vec![(Path::new(), &self.0)];
        let mut next = 0;
        while let Some((path, value)) = found.get(next).cloned() {
            let longer = |step| [&path[..], &[step]].concat();
            match value {
                Value::Table(table) => found.extend(table.iter().map(|(key, it)| (longer(Step::Key(key.clone())), it))),
                Value::Array(list) => {
                    found.extend(list.iter().enumerate().map(|(at, it)| (longer(Step::Index(at)), it)))
                }
                _ => {}
            }
            next += 1;
        }
        found.into_iter().skip(1).map(|(path, _)| path).collect()
    }

    pub fn get(&self, path: &[Step]) -> Option<&Value> {
        path.iter().try_fold(&self.0, |value, step| match step {
            Step::Key(key) => value.get(key),
            Step::Index(at) => value.get(at),
        })
    }

    pub fn get_mut(&mut self, path: &[Step]) -> Option<&mut Value> {
        path.iter().try_fold(&mut self.0, |value, step| match step {
            Step::Key(key) => value.get_mut(key),
            Step::Index(at) => value.get_mut(at),
        })
    }

    /// Says whether there was such a value.
    pub fn remove(&mut self, path: &[Step]) -> bool {
        let Some((last, parent)) = path.split_last() else { return false };
        match (self.get_mut(parent), last) {
            (Some(Value::Table(table)), Step::Key(key)) => table.remove(key).is_some(),
            (Some(Value::Array(list)), &Step::Index(at)) if at < list.len() => {
                list.remove(at);
                true
            }
            _ => false,
        }
    }

    pub fn text(&self) -> String {
        toml::to_string(&self.0).expect("the root is a table")
    }
}

/// The file of a scenario or a trial, without the keys that have their default values.
pub fn to_toml<T: Serialize + DeserializeOwned + PartialEq>(scenario: &T) -> String {
    Document::terse(scenario).text()
}
