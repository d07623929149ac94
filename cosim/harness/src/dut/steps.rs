//! How a foreign NIC's host side is driven: by steps, which come from its file or from a `Host`.

use super::features::LONGEST_MESSAGE;
use super::wiring::{driven, named};
use super::{End, Features, Level};
use crate::Random;
use crate::scenario::Op;
use rand::{Rng, SeedableRng};
use roce_input::{Checked, Table};
use roce_verilator::Declaration;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Tells a NIC of its connection and its messages, in whatever way its host interface wants. Each call's steps run in
/// order, after those of the calls before.
pub trait Host {
    fn connect(&mut self, connection: &Connection) -> Vec<Step>;

    /// Makes the NIC send `message`, or makes it ready for one that is incoming.
    fn post(&mut self, message: &Message) -> Vec<Step>;

    /// Called for each message once all have ended, to look at what the NIC did with its data.
    fn verify(&mut self, _message: &Message) -> Vec<Step> {
        Vec::new()
    }
}

#[derive(Clone, Debug)]
pub struct Connection {
    pub nic: End,
    pub peer: End,
    pub features: Features,
}

#[derive(Clone, Debug)]
pub struct Message {
    /// Counts from 0.
    pub number: usize,
    pub op: Op,
    /// The peer is the requester.
    pub is_incoming: bool,
    /// What is sent, or what a READ must find.
    pub data: Vec<u8>,
    /// In the responder's region. No two messages overlap.
    pub address: u64,
    pub rkey: u32,
    pub immediate: u32,
}

/// Only those that say so take any time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Step {
    /// Waits until this many cycles after the reset.
    At(u64),
    /// Waits this many cycles.
    Wait(u64),
    /// Drives inputs, which keep their values.
    Set(BTreeMap<String, Level>),
    /// Waits for a clock edge at which these ports have these values.
    Until(BTreeMap<String, Level>),
    /// Writes a register on `s_axil`, and waits for the response.
    Write { address: u32, value: u32 },
    /// Reads one until the bits in `mask` have `value`.
    Poll { address: u32, mask: u32, value: u32 },
    /// Fills the memory behind `m_axi`.
    Store { address: u64, bytes: Bytes },
    /// Waits until it holds these bytes.
    Expect { address: u64, bytes: Bytes },
    /// Queues a frame for `host_in`.
    Send(Bytes),
    /// Waits for the next frame from `host_out`, which must be this.
    Receive(Bytes),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a number of bytes, or a string of hexadecimal digits in pairs")]
pub enum Bytes {
    /// This many of a fixed random sequence.
    Random(u64),
    Given(#[serde(with = "hex")] Vec<u8>),
}

impl Bytes {
    pub(super) fn into_vec(self) -> Vec<u8> {
        match self {
            Self::Given(bytes) => bytes,
            Self::Random(count) => {
                let mut bytes = vec![0; count as usize];
                Random::seed_from_u64(0).fill_bytes(&mut bytes);
                bytes
            }
        }
    }
}

impl From<&[u8]> for Bytes {
    fn from(bytes: &[u8]) -> Self {
        Self::Given(bytes.to_vec())
    }
}

fn levels<const N: usize>(pins: [(&str, u128); N]) -> BTreeMap<String, Level> {
    pins.into_iter().map(|(name, value)| (name.to_owned(), Level(value))).collect()
}

impl Step {
    pub fn set<const N: usize>(pins: [(&str, u128); N]) -> Self {
        Self::Set(levels(pins))
    }

    pub fn until<const N: usize>(pins: [(&str, u128); N]) -> Self {
        Self::Until(levels(pins))
    }

    /// `has` says whether the design has a port for one of the bench's names.
    pub(super) fn check(&self, table: &Table, ports: &[Declaration], has: impl Fn(&str) -> bool) -> Checked {
        let key = |step: &str| format!("{}{step}", table.0);
        let (step, port, bus, bytes) = match self {
            Self::At(_) | Self::Wait(_) => return Ok(()),
            Self::Set(pins) => return pins.iter().try_for_each(|(name, &to)| driven(ports, &key("set"), name, to)),
            Self::Until(pins) => return pins.keys().try_for_each(|name| named(ports, &key("until"), name).map(drop)),
            Self::Write { .. } => ("write", "s_axil_awvalid_i", "s_axil", None),
            Self::Poll { .. } => ("poll", "s_axil_arvalid_i", "s_axil", None),
            Self::Store { bytes, .. } => ("store", "m_axi_arvalid_o", "m_axi", Some(bytes)),
            Self::Expect { bytes, .. } => ("expect", "m_axi_awvalid_o", "m_axi", Some(bytes)),
            Self::Send(bytes) => ("send", "host_in_tvalid_i", "host_in", Some(bytes)),
            Self::Receive(bytes) => ("receive", "host_out_tvalid_o", "host_out", Some(bytes)),
        };
        if let Some(&Bytes::Random(count)) = bytes {
            table.within(step, count, 0..=LONGEST_MESSAGE)?;
        }
        table.require(has(port), step, format!("needs `buses.{bus}`, with {}", &port[..port.len() - 2]))
    }
}

/// The steps of a file. They are the same in every trial.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Script {
    /// How many they make the NIC send.
    pub messages: u64,
    pub steps: Vec<Step>,
}

impl Script {
    pub(super) fn check(&self, table: &Table) -> Checked {
        table.within("messages", self.messages, 0..=1_000_000_000)
    }
}
