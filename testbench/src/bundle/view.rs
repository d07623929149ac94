//! The signals that a viewer shows first for a failure in each block.

use roce_harness::dut::Dut;
use roce_harness::{Block, Failure};
use roce_verilator::CYCLE_NS;
use roce_waves::{Group, PROTOCOL, View};

/// The groups of labels, the prefixes of the top module's ports, and the instances whose ports to show.
fn of_block(block: Block) -> [&'static [&'static str]; 3] {
    match block {
        Block::Parser => [&["rx", "parser"], &["rx_t"], &["u_parser"]],
        Block::Icrc => [&["rx", "parser", "tx"], &["rx_t", "tx_t"], &["u_transmit.u_icrc", "u_parser.icrc"]],
        Block::QpCache => [&["commit"], &[], &["u_commit", "u_qp_cache", "u_scheduler", "u_timers"]],
        Block::Dma => [&["read", "write", "commit"], &["m_axi_"], &["u_placement", "u_work_fetch"]],
        Block::FlowControl => [
            &["rx", "tx", "commit"],
            &["tx_t"],
            &["u_pause_timers", "u_pause_sender", "u_rx_buffer.u_shares", "u_commit.u_rate", "u_commit.u_pace"],
        ],
        Block::Wire => [&["tx", "commit"], &["tx_t"], &["u_transmit"]],
        Block::Completion => {
            [&["completion", "write"], &["m_axi_aw", "m_axi_w", "interrupt"], &["u_completion_writer", "u_retire"]]
        }
        Block::Registers => [&["doorbell"], &["s_axil_"], &["u_registers"]],
        Block::Scoreboard | Block::Simulator => {
            [&["doorbell", "rx", "commit", "tx", "completion"], &["rx_t", "tx_t"], &[]]
        }
    }
}

pub fn of(failure: &Failure, dut: Option<&Dut>) -> View {
    let ([mut labels, mut pins, instances], top) = (of_block(failure.block), dut.map_or(roce_rtl::TOP, |dut| &dut.top));
    if dut.is_some() {
        // Its ports may have any names.
        pins = &[""];
    }
    if dut.is_some_and(|dut| dut.is_foreign() || !dut.trace) {
        labels = &["rx", "tx"];
    }
    let group = |title: &str, scope, wants| Group { title: title.to_owned(), scope, wants };
    // Whole contexts and the settings would bury the rest.
    let is_port = |name: &str| {
        (name.ends_with("_i") || name.ends_with("_o"))
            && !["clk_i", "rst_ni", "settings_i", "settings_o", "gids_i", "gids_o", "qp_i", "qp_o"].contains(&name)
    };
    let mut groups = Vec::from_iter(
        ["check"].iter().chain(labels).map(|name| group(name, format!("{PROTOCOL}.{name}"), Box::new(|_| true))),
    );
    groups.push(group(
        "pins",
        top.to_owned(),
        Box::new(|name| name == "clk_i" || pins.iter().any(|it| name.starts_with(it))),
    ));
    groups.extend(instances.iter().map(|name| group(name, format!("{top}.{name}"), Box::new(is_port))));
    View { time: failure.cycle * CYCLE_NS, groups }
}
