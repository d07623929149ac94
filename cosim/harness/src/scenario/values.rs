//! Values as a scenario writes them.

pub use roce_input::Numbers;
pub(super) use roce_input::size;
use serde::de::{self, Deserialize, Deserializer};

/// Reads a completion status by its name, in either letter case.
pub(super) fn status<'de, D: Deserializer<'de>>(deserializer: D) -> Result<roce_layout::Status, D::Error> {
    let (name, all) = (String::deserialize(deserializer)?, roce_layout::Status::ALL);
    all.iter().copied().find(|status| status.name().eq_ignore_ascii_case(&name)).ok_or_else(|| {
        let names: Vec<_> = all.iter().map(|status| status.name()).collect();
        de::Error::custom(format!("unknown status `{name}`, expected one of {}", names.join(", ")))
    })
}
