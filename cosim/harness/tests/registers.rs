//! The settings, read back from the RTL.

use roce_harness::Scenario;
use roce_harness::node::{Clocked, Hardware, Node, NodeConfig, RtlNode};
use roce_layout::reg;
use roce_verilator::{Design, Library, Toolchain};
use std::path::Path;

#[test]
fn thresholds_reset_to_suit_the_buffer_and_each_word_of_a_table_is_its_own() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../rtl");
    let params = [("QP_CACHE_ENTRIES", 8), ("QP_CACHE_WAYS", 2), ("QUEUE_DEPTH", 4), ("RX_BUFFER_BYTES", 32768)];
    let params = params.map(|(name, value)| (name.into(), value)).into();
    let design = Design { root, top: "roce_nic".into(), params, waves: None };
    let library = Library::load(&Toolchain::find().unwrap().build(&design).unwrap()).unwrap();
    let mut config = NodeConfig::new(Hardware::of(&library).unwrap(), &Scenario::default());
    (config.settings.xoff_bytes, config.settings.xon_bytes) = (2, 1);
    (config.settings.weight[7], config.settings.dscp_priority[62]) = (200, 1);
    let mut node = RtlNode::new(&library, &config, 1).unwrap();

    while node.driver().take_register_write().is_some() {}
    let addresses = [reg::XOFF_BYTES, reg::XON_BYTES, reg::WEIGHT + 4 * 7, reg::DSCP_PRIORITY + 4 * 62];
    assert_eq!(addresses.map(|address| node.read_register(address).unwrap()), [8192, 6144, 16, 7]);
    node.reset(&config, 1).unwrap();
    assert_eq!(addresses.map(|address| node.read_register(address).unwrap()), [2, 1, 200, 1]);
    for (address, word) in config.settings.words().into_iter().filter(|&(address, _)| address >= reg::RECOVERY_BYTES) {
        assert_eq!(node.read_register(address).unwrap(), word, "{address:#x}");
    }
}
