//! Reads a scenario from TOML, and points at the line of whatever is wrong with it.

use super::Scenario;
use toml::de::{DeTable, DeValue};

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
        let scenario: Self = toml::from_str(text)
            .map_err(|cause| error(cause.span().map(|span| span.start), cause.message().trim_end().to_owned()))?;
        scenario.check().map_err(|invalid| error(offset_of(text, &invalid.key), invalid.to_string()))?;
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

/// Where a key such as `qps[0].mtu` stands, or its table if the file leaves it out.
fn offset_of(text: &str, key: &str) -> Option<usize> {
    let root = DeValue::Table(DeTable::parse(text).ok()?.into_inner());
    let (mut value, mut offset) = (&root, None);
    for step in key.split(['.', '[', ']']).filter(|step| !step.is_empty()) {
        let Some(next) = step.parse::<usize>().map_or_else(|_| value.get(step), |index| value.get(index)) else {
            break;
        };
        (value, offset) = (next.get_ref(), Some(next.span().start));
    }
    offset
}
