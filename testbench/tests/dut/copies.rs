//! Level 2: copies of our NIC.

use crate::assert_fails;
use crate::common::{Desk, finish};

#[test]
fn a_copy_with_other_names_and_another_reset_gets_every_check() {
    let desk = Desk::new();
    desk.nic_with("");
    for (old, new) in [
        ("m_axi_", "host_mem_"),
        ("module roce_nic", "module my_nic"),
        ("logic                    rst_ni,", "logic reset, input logic scan_enable,"),
        ("  settings_t settings;", "  wire rst_ni = !reset && !scan_enable;\n  settings_t settings;"),
        ("= icrc;", "= icrc ^ 32'(FLIP);"),
        ("#(\n  parameter", "#(\n  parameter FLIP = 0,\n  parameter"),
    ] {
        desk.edit("rtl/roce_nic.sv", old, new);
    }
    finish(&mut desk.command("init rtl/files.f --top my_nic"), 0);
    let regress = "regress --dut dut.toml --param DATA_WIDTH=64 --wave-cycles 0";
    let checked = desk.json(regress, 0)["checked"].clone();
    assert!(checked.as_object().unwrap().values().all(|count| count.as_u64() > Some(0)), "{checked}");
    assert_fails(&desk, &format!("{regress} --param FLIP=1"), "icrc", "the ICRC traced");
}

#[test]
fn the_exported_wrapper_passes_with_unrelated_clocks() {
    let desk = Desk::new();
    finish(&mut desk.command("export 'my rtl'"), 0);
    desk.refuses("export 'my rtl'", "expected a new or empty folder");
    let core = desk.read("my rtl/roce_nic.core");
    let listed = Vec::from_iter(core.lines().filter_map(|line| line.trim().strip_prefix("- ")));
    assert!(listed.len() > 70 && listed.iter().all(|name| desk.path("my rtl").join(name).is_file()));

    let options = "--dut 'my rtl/wrapper/dut.toml' --wave-cycles 0";
    assert_eq!(desk.json(&format!("regress {options} --seeds 2"), 0)["passed"], 20);
    for scenario in ["side_stream", "reset", "huge_write", "all_verbs_lossy"] {
        finish(&mut desk.command(&format!("run {scenario} {options}")), 0);
    }
    // Bound to the wrong clock, the bench sees the MAC's stream skip and repeat beats.
    desk.edit("my rtl/wrapper/dut.toml", "buses = [\"tx\"]", "");
    assert_fails(&desk, &format!("run write_both_ways {options}"), "wire", "");
}
