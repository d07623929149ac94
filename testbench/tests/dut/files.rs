//! The file itself: `init`, and what people get wrong in it.

use crate::common::{Desk, finish};
use crate::{ICRC, NIC};

#[test]
fn init_writes_a_file_that_runs_and_overwrites_nothing() {
    let desk = Desk::with_examples();
    let init = "init acme_icrc/acme_icrc.v --top acme_icrc --dut 'my dut.toml'";
    finish(&mut desk.command(init), 0);
    assert!(desk.read("my dut.toml").contains("areset = \"high\""));
    assert_eq!(desk.json("regress --dut 'my dut.toml'", 0)["passed"], 3);
    desk.refuses(init, "my dut.toml exists");
    desk.refuses("init acme_icrc/acme_icrc.v --top acme", "acme");

    desk.write("all.f", "+incdir+acme_icrc\nacme_nic/acme_nic.v\n");
    finish(&mut desk.command("init all.f --top acme_nic"), 0);
    let text = desk.read("dut.toml");
    assert!(
        ["kind = \"nic\"", "m_axi = \"mem\"", "s_axil = \"csr\"", "job_bytes = 0"].iter().all(|it| text.contains(it)),
        "{text}"
    );
}

#[test]
fn a_file_from_another_editor_gives_the_same_result() {
    let desk = Desk::with_examples();
    let clean = desk.json(&format!("regress {ICRC}"), 0);
    let text = desk.read("acme_icrc/dut.toml").replace('\n', "\r\n").replace("\"high\"", "\"HIGH\"");
    desk.write("acme_icrc/dut.toml", format!("\u{feff}{}", text.replace("\"s_axis\"", "\"S_AXIS_\"")));
    assert_eq!(desk.json(&format!("regress {ICRC}"), 0), clean);
}

#[test]
fn a_wrong_name_or_width_is_refused_with_the_nearest_port() {
    let mistakes = [
        (
            "\"eth_out_eof\"",
            "\"eth_out_eop\"",
            "dut.toml:19: `ports.tx_tlast` names `eth_out_eop`, which is no port of the top module; the nearest is `eth_out_eof`",
        ),
        (
            "\"eth_out_eof\"",
            "\"eth_out_keep\"",
            "an output of width 2, but `tx_tlast` is an output of width 1; the nearest such port is `eth_out_eof`",
        ),
        ("tx_tlast = \"eth_out_eof\"", "", "finds no output like `eth_out_tlast`; the nearest is `eth_out_"),
        ("tx_tlast =", "tx_last =", "is no signal of ours; the nearest is `tx_tlast`"),
        ("\"mem\"", "\"men\"", "the nearest is `mem_rdata`"),
        (
            "[\"clock\"]",
            "[\"clk\"]",
            "`clocks` names `clk`, which is no port of the top module; the nearest is `clock`",
        ),
        ("job_bytes = 0\n", "", "needs a value for the input `job_bytes`"),
        ("job_bytes = 512", "job_bytes = 0x10000", "gives 0x10000 to `job_bytes`, which has 16 bits"),
        ("job_ready = 1", "job_rdy = 1", "the nearest is `job_ready`"),
        ("{ at = 200 }", "{ send = 64 }", "needs `buses.host_in`"),
        ("\"acme_nic.v\"", "\"acme.v\"", "dut.toml:3: `sources` names"),
        ("\"02:00:00:00:00:01\"", "\"02:00\"", "is not a MAC address"),
        ("kind = \"nic\"", "kind = \"nic\"\ntrace_version = 1", "this program reads version 2"),
        ("messages = 4", "", "would be given no work"),
    ];
    for (old, new, cause) in mistakes {
        let desk = Desk::with_examples();
        desk.edit("acme_nic/dut.toml", old, new);
        desk.refuses(&format!("regress {NIC}"), cause);
    }
}

#[test]
fn commands_that_need_our_trace_port_refuse_a_foreign_nic() {
    let desk = Desk::with_examples();
    desk.refuses(&format!("fabric --rtl-hosts 1 {NIC}"), "needs a copy of our NIC");
    desk.refuses(&format!("run lost_ack {NIC}"), "no scenario or file is named `lost_ack`");
}

#[test]
fn coverage_and_mutation_work_on_a_block() {
    let desk = Desk::with_examples();
    assert!(desk.json(&format!("regress {ICRC} --coverage"), 0)["coverage"]["toggle"].as_f64() > Some(80.0));
    assert!(desk.json(&format!("mutate {ICRC} --count 20"), 0)["killed"].as_u64() > Some(10));
}
