//! Runs one scenario.

use crate::bench::{Bench, NewNode};
use crate::dut::{Dut, PinJudge};
use crate::node::{Hardware, ModelNode, Node, NodeConfig, RtlNode};
use crate::scenario::{FrameBound, Peer};
use crate::{Report, Scenario, ScenarioError, Watch};
use roce_nic::driver::DriverError;
use roce_verilator::Library;
use roce_wire::capture::CaptureError;
use std::path::PathBuf;
use std::sync::Arc;

#[derive(Clone, Debug, Default)]
pub struct RunOptions {
    pub seed: u64,
    pub pcap: Option<PathBuf>,
    pub watch: Watch,
    /// What describes the RTL, if it is not our own tree.
    pub dut: Option<Arc<Dut>>,
}

/// Why a run could not give a verdict.
#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error(transparent)]
    Scenario(#[from] ScenarioError),
    #[error("the driver cannot set the scenario up: {0}")]
    Driver(#[from] DriverError),
    #[error(transparent)]
    Simulator(#[from] roce_verilator::Error),
    #[error(transparent)]
    Waves(#[from] roce_waves::Error),
    #[error(transparent)]
    Capture(#[from] CaptureError),
    #[error("{0}")]
    Dut(String),
    #[error("{0}")]
    Perf(String),
    #[error("the top module has no parameter {0}; a --dut file can give its value under [assume]")]
    NoParameter(&'static str),
    #[error("DATA_WIDTH is {0}, but the bench drives powers of two from 64 to 1024")]
    DataWidth(usize),
    #[error("`nic.xoff_bytes` is {xoff}, but must be less than RX_BUFFER_BYTES, {buffer}")]
    Xoff { xoff: u32, buffer: usize },
    #[error(
        "`nic.priority` needs {needed} bytes for its `xoff_bytes` and `headroom_bytes`, but RX_BUFFER_BYTES is {buffer}"
    )]
    Shares { needed: u64, buffer: usize },
}

const MODEL: NewNode = &|config, seed| Ok(Box::new(ModelNode::new(config, seed)?));

pub(crate) fn rtl_node(library: &Library, config: &NodeConfig, seed: u64) -> Result<Box<dyn Node>, SetupError> {
    Ok(match &config.dut {
        Some(dut) if !dut.trace => Box::new(RtlNode::<PinJudge>::judged(library, config, seed)?),
        _ => Box::new(RtlNode::new(library, config, seed)?),
    })
}

/// Runs `scenario` on the RTL in `library`, which the caller has built with the scenario's `params`.
/// `progress` gets the cycle every few thousand cycles.
pub fn run(
    library: &Library,
    scenario: &Scenario,
    options: &RunOptions,
    progress: &mut dyn FnMut(u64),
) -> Result<Report, SetupError> {
    let rtl: NewNode = &|config, seed| rtl_node(library, config, seed);
    let peer = if scenario.peer == Peer::Rtl { rtl } else { MODEL };
    run_nodes([rtl, peer], Hardware::of(library)?, scenario, options, progress)
}

/// Runs `scenario` with the model on both sides. It needs no simulator, and only the scoreboard judges it.
/// The model's receive buffer never fills, so what the scenario expects of a full one is left out.
pub fn run_models(hardware: Hardware, scenario: &Scenario, options: &RunOptions) -> Result<Report, SetupError> {
    let mut scenario = scenario.clone();
    for bounds in [&mut scenario.expect.a, &mut scenario.expect.b, &mut scenario.expect.total] {
        bounds.retain(|counter, _| {
            !["tx_pause", "tx_pause_storm", "rx_overflow", "side_rx_overflow"].contains(&counter.as_str())
        });
    }
    scenario.expect.frames.retain(|bound| !bound.opcode.iter().any(|name| name == FrameBound::PAUSE));
    run_nodes([MODEL; 2], hardware, &scenario, options, &mut |_| ())
}

pub(crate) fn run_nodes(
    new_node: [NewNode; 2],
    hardware: Hardware,
    scenario: &Scenario,
    options: &RunOptions,
    progress: &mut dyn FnMut(u64),
) -> Result<Report, SetupError> {
    scenario.validate()?;
    let config = NodeConfig { dut: options.dut.clone(), ..NodeConfig::new(hardware, scenario) };
    if config.settings.xoff_bytes as usize >= hardware.rx_buffer_bytes {
        return Err(SetupError::Xoff { xoff: config.settings.xoff_bytes, buffer: hardware.rx_buffer_bytes });
    }
    let settings = &config.settings;
    let shared_xoff = (0..8).filter(|&at| settings.own_share(at).is_none()).map(|at| settings.priority_xoff[at]).max();
    let needed = (0..8).filter_map(|at| settings.own_share(at)).sum::<u64>() + u64::from(shared_xoff.unwrap_or(0));
    if needed > hardware.rx_buffer_bytes as u64 {
        return Err(SetupError::Shares { needed, buffer: hardware.rx_buffer_bytes });
    }
    Bench::new(scenario, &config, new_node, options, progress)?.run()
}
