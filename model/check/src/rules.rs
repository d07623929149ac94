//! The rules that a frame can break, and the reasons why one may not be judged.

use crate::Violation;
use serde::{Deserialize, Serialize};
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    Icrc,
    IpHeader,
    Version,
    Length,
    Padding,
    ReservedOpcode,
    Syndrome,
    OpcodeOrder,
    Psn,
    RethLength,
    ReadResponse,
    AtomicResponse,
    Resend,
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Doubt {
    Unrecognisable,
    Snapped,
    Fragment,
    OtherService,
    MidMessage,
    Gap,
    BeyondWindow,
    UnknownMtu,
    NoRequest,
    Ambiguous,
    Reused,
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Unrecognisable => "cut too short by the snap length to tell whether they are RoCE",
            Self::Snapped => "cut short by the snap length, so the ICRC and the payload are missing",
            Self::Fragment => "IP fragments",
            Self::OtherService => "of a service or an operation that is not modelled; their ICRCs are right",
            Self::MidMessage => "in the middle of a message whose start is not in the capture",
            Self::Gap => "after a gap in the PSNs, from loss or from frames that the capture missed",
            Self::BeyondWindow => "sent again from further back than is remembered",
            Self::UnknownMtu => "right or wrong according to an MTU that no packet has shown",
            Self::NoRequest => "replies whose requests are not in the capture",
            Self::Ambiguous => "replies that could belong to several QPs with the same PSNs",
            Self::Reused => "on a QP that seems to have started afresh",
        })
    }
}

pub(crate) enum Finding {
    /// Its frame number is filled in later.
    Violation(Box<Violation>),
    Unjudged(Doubt),
}

impl From<Doubt> for Finding {
    fn from(doubt: Doubt) -> Self {
        Self::Unjudged(doubt)
    }
}

impl Rule {
    pub const ALL: [Self; 13] = {
        use Rule::*;
        [
            Icrc,
            IpHeader,
            Version,
            Length,
            Padding,
            ReservedOpcode,
            Syndrome,
            OpcodeOrder,
            Psn,
            RethLength,
            ReadResponse,
            AtomicResponse,
            Resend,
        ]
    };

    #[cold]
    pub(crate) fn broken(self, message: impl fmt::Display) -> Finding {
        Finding::Violation(Box::new(Violation::new(0, self, message.to_string())))
    }
}

/// What a packet is like under one MTU. It costs nothing until it is reported.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fit {
    Right,
    Unsure(Doubt),
    /// With what is wrong, and a number that ends the sentence.
    Wrong(Rule, &'static str, Option<u64>),
}

impl Fit {
    /// `explain` gets what is wrong.
    pub fn judged(self, explain: impl FnOnce(fmt::Arguments) -> String) -> Result<(), Finding> {
        match self {
            Self::Right => Ok(()),
            Self::Unsure(doubt) => Err(doubt.into()),
            Self::Wrong(rule, what, None) => Err(rule.broken(explain(format_args!("{what}")))),
            Self::Wrong(rule, what, Some(number)) => Err(rule.broken(explain(format_args!("{what} {number}")))),
        }
    }
}
