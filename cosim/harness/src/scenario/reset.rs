//! Resets in mid-traffic, and the bus errors that call for one.

use super::Numbers;
use roce_layout::{ReadId, WriteId};
use serde::{Deserialize, Serialize};
use std::fmt;

/// The traffic runs until `at`. Then both NICs are reset and set up again, and it starts anew.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Reset {
    pub at: Numbers,
    /// From `at` on, the next such access of NIC `a` fails. The reset follows once that has halted it.
    pub bus_error: Option<BusStream>,
}

impl Default for Reset {
    fn default() -> Self {
        Self { at: 1000.into(), bus_error: None }
    }
}

/// One direction and ID of the host bus.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum BusStream {
    Read(ReadId),
    Write(WriteId),
}

impl BusStream {
    /// What `bus_fault` shows once it has halted the NIC.
    pub fn fault_value(self) -> u32 {
        match self {
            Self::Read(id) => 1 << 31 | id as u32,
            Self::Write(id) => 1 << 31 | 1 << 4 | id as u32,
        }
    }

    pub(super) fn is_payload(self) -> bool {
        matches!(self, Self::Read(ReadId::Payload) | Self::Write(WriteId::Payload))
    }
}

impl fmt::Display for BusStream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Read(id) => write!(f, "{id} read"),
            Self::Write(id) => write!(f, "{id} write"),
        }
    }
}

impl From<BusStream> for String {
    fn from(stream: BusStream) -> Self {
        stream.to_string().to_ascii_lowercase().replace(' ', "_")
    }
}

impl TryFrom<String> for BusStream {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let all = ReadId::ALL.iter().copied().map(Self::Read).chain(WriteId::ALL.iter().copied().map(Self::Write));
        all.clone().find(|&stream| String::from(stream) == text).ok_or_else(|| {
            let names = Vec::from_iter(all.filter(|stream| !stream.is_payload()).map(String::from));
            format!("unknown access `{text}`, expected one of {}", names.join(", "))
        })
    }
}
