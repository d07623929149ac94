//! Reads a scenario from TOML, and points at the line of whatever is wrong with it.

use super::Scenario;
use serde::Deserialize;
use toml::de::{DeTable, DeValue, Deserializer};

const MAX_TEXT_BYTES: usize = 1 << 20;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{origin}{}: {cause}", line.map(|line| format!(":{line}")).unwrap_or_default())]
pub struct ScenarioError {
    /// The file, or whatever else names the scenario.
    pub origin: String,
    pub line: Option<usize>,
    pub cause: String,
}

impl Scenario {
    /// Parses and validates `text`. Errors name `origin` as its file.
    pub fn parse(origin: &str, text: &str) -> Result<Self, ScenarioError> {
        let text = text.trim_start_matches('\u{feff}');
        let error = |offset: Option<usize>, cause: String| ScenarioError {
            origin: origin.to_owned(),
            line: offset.map(|offset| 1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count()),
            cause,
        };
        if text.len() > MAX_TEXT_BYTES {
            return Err(error(None, "a scenario is at most 1 MiB of text".into()));
        }
        let located =
            |cause: toml::de::Error| error(cause.span().map(|span| span.start), cause.message().trim_end().to_owned());
        let mut root = DeTable::parse(text).map_err(located)?;
        root.get_mut()
            .iter_mut()
            .filter(|(key, _)| key.get_ref() != "description")
            .for_each(|(_, value)| fold_case(value.get_mut()));
        let scenario = Self::deserialize(Deserializer::from(root.clone())).map_err(located)?;
        scenario.check().map_err(|invalid| error(offset_of(root.into_inner(), &invalid.key), invalid.to_string()))?;
        Ok(scenario)
    }

    /// Applies to a scenario built in Rust the checks that `parse` applies to a file.
    pub fn validate(&self) -> Result<(), ScenarioError> {
        self.check().map_err(|invalid| ScenarioError {
            origin: "scenario".into(),
            line: None,
            cause: invalid.to_string(),
        })
    }
}

/// People write `"WRITE"` as readily as `"write"`. Numbers are left as typed, for their errors to quote.
fn fold_case(value: &mut DeValue) {
    match value {
        DeValue::String(text) if !text.starts_with(char::is_numeric) => text.to_mut().make_ascii_lowercase(),
        DeValue::Array(items) => items.iter_mut().for_each(|item| fold_case(item.get_mut())),
        DeValue::Table(table) => table.iter_mut().for_each(|(_, item)| fold_case(item.get_mut())),
        _ => {}
    }
}

/// Where a key such as `qps[0].mtu` stands, or its table if the file leaves it out.
fn offset_of(root: DeTable, key: &str) -> Option<usize> {
    let root = DeValue::Table(root);
    let (mut value, mut offset) = (&root, None);
    for step in key.split(['.', '[', ']']).filter(|step| !step.is_empty()) {
        let Some(next) = step.parse::<usize>().map_or_else(|_| value.get(step), |index| value.get(index)) else {
            break;
        };
        (value, offset) = (next.get_ref(), Some(next.span().start));
    }
    offset
}
