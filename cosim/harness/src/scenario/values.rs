//! Values as a scenario writes them.

pub use roce_input::Numbers;
pub(super) use roce_input::size;

/// A completion status by its name, in either letter case.
pub(super) mod status {
    use roce_layout::Status;
    use serde::{Deserialize, Deserializer, Serializer, de};

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Status, D::Error> {
        let name = String::deserialize(deserializer)?;
        Status::ALL.iter().copied().find(|status| status.name().eq_ignore_ascii_case(&name)).ok_or_else(|| {
            let names: Vec<_> = Status::ALL.iter().map(|status| status.name()).collect();
            de::Error::custom(format!("unknown status `{name}`, expected one of {}", names.join(", ")))
        })
    }

    pub fn serialize<S: Serializer>(status: &Status, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(status.name())
    }
}
