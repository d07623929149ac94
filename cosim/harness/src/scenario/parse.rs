//! Reads a scenario from TOML.

use super::Scenario;
use roce_input::Document;
pub use roce_input::InputError as ScenarioError;

impl Scenario {
    /// Parses and validates `text`. Errors name `origin` as its file.
    pub fn parse(origin: &str, text: &str) -> Result<Self, ScenarioError> {
        let document = Document::parse(origin, "a scenario", text)?;
        let scenario: Self = document.read(&["description"])?;
        scenario.check().map_err(|invalid| document.locate(&invalid))?;
        Ok(scenario)
    }

    /// Applies to a scenario built in Rust the checks that `parse` applies to a file.
    pub fn validate(&self) -> Result<(), ScenarioError> {
        self.check().map_err(|invalid| ScenarioError::new("scenario", None, invalid))
    }
}
