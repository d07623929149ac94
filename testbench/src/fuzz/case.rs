//! What is fuzzed: scenarios on our NIC, or trials on a block or a foreign NIC.

use crate::job::Task;
use crate::rtl::Params;
use roce_fuzz::trials;
use roce_harness::Scenario;
use roce_harness::dut::Trial;
use serde::{Deserialize, Serialize};

/// How many other seeds and link faults are tried once no plain step helps.
const RETRIES: usize = 400;

#[derive(Clone, Serialize, Deserialize)]
pub enum Case {
    Scenario(Box<Scenario>),
    Trial(Box<Trial>),
}

impl Case {
    /// A trial has none of its own.
    pub fn params(&self) -> Option<&Params> {
        if let Self::Scenario(scenario) = self { Some(&scenario.params) } else { None }
    }

    pub fn task(&self) -> Task {
        let origin = "a generated scenario".to_owned();
        let fits = "a valid case's numbers fit TOML";
        match self {
            Self::Scenario(scenario) => Task::Scenario { origin, text: toml::to_string(scenario).expect(fits) },
            Self::Trial(trial) => Task::Trial { origin, text: toml::to_string(trial).expect(fits) },
        }
    }

    /// Without a description, and without the keys that have their default values.
    pub fn to_toml(&self) -> String {
        match self {
            Self::Scenario(scenario) => {
                roce_fuzz::to_toml(&Scenario { description: String::new(), ..*scenario.clone() })
            }
            Self::Trial(trial) => roce_fuzz::to_toml(&**trial),
        }
    }

    pub fn operations(&self) -> u64 {
        match self {
            Self::Scenario(scenario) => roce_fuzz::operations(scenario),
            Self::Trial(trial) => trials::operations(trial),
        }
    }

    pub fn simpler(&self) -> Box<dyn Iterator<Item = Self> + '_> {
        match self {
            Self::Scenario(scenario) => {
                let all = roce_fuzz::simpler(scenario).chain(roce_fuzz::retries(scenario).take(RETRIES));
                Box::new(all.map(|scenario| Self::Scenario(scenario.into())))
            }
            Self::Trial(trial) => Box::new(trials::simpler(trial).map(|trial| Self::Trial(trial.into()))),
        }
    }
}
