//! From a failure to its cause: the folder, its waveform and its report.

mod common;

use common::{Desk, finish};
use serde_json::Value;
use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// One copy of the RTL holds every fault, each switched on by a value of `tick_cycles`, so that two builds serve all.
const FAULTS: [(&str, &str, &str); 6] = [
    ("parser/header_decode.sv", "be24(transport_q[9+:3])", "be24(transport_q[9+:3]) ^ (ON(101) ? 24'd4 : 24'd0)"),
    (
        "icrc/icrc_core.sv",
        "| Ones[b][{has_vlan_i, encapsulation_i}]",
        "| (ON(102) && b == 0 ? '0 : Ones[b][{has_vlan_i, encapsulation_i}])",
    ),
    ("transport/message_step.sv", "state_i.msn + 24'(last)", "state_i.msn + 24'(last || ON(103))"),
    (
        "roce_nic.sv",
        "= {ar, 2'b01};",
        "= {ar, 2'b01} ^ {ON(104) && m_axi_arid_o == 4'(READ_ID_PAYLOAD) ? 48'h40 : 48'h0, 13'b0};",
    ),
    ("flow_control/rate_step.sv", "36'(alpha)) >> 16", "36'(alpha)) >> (ON(105) ? 26 : 16)"),
    ("scheduler/scheduler.sv", "fetch_open_i & ~paused_i", "fetch_open_i & ~paused_i & {8{!ON(106)}}"),
];
/// 300 cycles after it is enabled, the NIC stops at an assertion, or spins within one cycle.
const STOPS: &str = r#"
  int age_q, noise;
  always_ff @(posedge clk_i) begin
    age_q <= rst_ni && settings.enable ? age_q + 1 : 0;
    if (rst_ni && age_q == 300 && settings.tick_cycles == 107) $error("the time is up");
    if (rst_ni && age_q == 300 && settings.tick_cycles == 108) begin
      $fdisplay(32'h8000_0002, "spinning");
      while (clk_i) noise = $urandom;
    end
  end
"#;

fn desk_with_fault(number: u32, scenario: &str) -> Desk {
    let desk = Desk::new();
    desk.nic_with(STOPS);
    for (file, right, wrong) in FAULTS {
        let (file, text) = (format!("rtl/{file}"), desk.read(&format!("rtl/{file}")));
        assert_eq!(text.matches(right).count(), 1, "{file} must hold `{right}` once");
        desk.write(&file, text.replace(right, &wrong.replace("ON(", "(roce_nic.settings.tick_cycles == ")));
    }
    desk.write("<it>.toml", format!("nic.tick_cycles = {number}\n{scenario}"));
    desk
}

const TRAFFIC: &str = r#"qps = [{ mtu = 256, traffic = [{ from = "both", ops = ["write"], count = 4, size = 576 }] }]"#;

/// The bits of a signal, or its text, as wellen reads them.
fn signal(waves: &Path, name: &str, cycle: u64) -> String {
    let mut waves = wellen::simple::read(waves).unwrap();
    let hierarchy = waves.hierarchy();
    let var = hierarchy.all_vars().find(|&var| hierarchy[var].full_name(hierarchy) == name);
    let signal = hierarchy[var.unwrap_or_else(|| panic!("no {name}"))].signal_ref();
    waves.load_signals(&[signal]);
    let (step, signal) =
        (waves.time_table().partition_point(|&at| at <= 4 * cycle) - 1, waves.get_signal(signal).unwrap());
    let offset = signal.get_offset(step as u32).unwrap();
    signal.get_value_at(&offset, offset.elements - 1).to_string()
}

struct Failed {
    cycle: u64,
    message: String,
    folder: PathBuf,
}

impl Failed {
    fn of(desk: &Desk, options: &str) -> Self {
        let failure = desk.json(&format!("run '<it>.toml' --rtl rtl {options}"), 1)["failures"][0].take();
        let text = |key: &str| failure[key].as_str().unwrap().to_owned();
        Self { cycle: failure["cycle"].as_u64().unwrap(), message: text("message"), folder: text("bundle").into() }
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.folder.join(name)).unwrap()
    }

    fn signal(&self, name: &str) -> String {
        signal(&self.folder.join("waves.vcd"), name, self.cycle)
    }

    fn number(&self, name: &str) -> u64 {
        u64::from_str_radix(&self.signal(name), 2).unwrap()
    }

    /// Checks what every mismatch must show, and gives the RTL's wrong value.
    fn wrong_value(&self, block: &str, field: &str) -> u64 {
        let first_screen = Vec::from_iter(self.read("failure.txt").lines().take(4).map(str::to_owned));
        assert!(
            first_screen[0].ends_with(&format!("block {block}"))
                && first_screen[1].ends_with(&format!("differs in {field}")),
            "{first_screen:?}"
        );
        let [model, rtl] =
            [2, 3].map(|line| u64::from_str_radix(first_screen[line].split_once("0x").unwrap().1, 16).unwrap());
        assert_eq!(
            ["mismatch", "expected", "actual"].map(|name| self.number(&format!("protocol.check.{name}"))),
            [1, model, rtl]
        );
        assert_eq!(signal(&self.folder.join("waves.vcd"), "protocol.check.mismatch", self.cycle - 1), "0");

        let report = self.read("report.html");
        assert!(
            ["field", "life", "context"].iter().all(|part| report.contains(&format!("<h2 id=\"{part}\""))),
            "{report}"
        );
        assert!(report.contains("&lt;it&gt;") && !report.contains("<it>"));
        assert!(
            self.read("waves.gtkw").contains(&format!(" {} -1", 4 * self.cycle))
                && self.read("waves.sucl").contains("variable_add roce_nic.u_")
        );
        rtl
    }

    /// The PSN of the commented frame, as tshark reads it.
    fn commented_frame(&self) -> String {
        let arguments =
            ["-Y", "frame.comment contains \"differs in\"", "-T", "fields", "-e", "infiniband.bth.psn", "-r"];
        finish(Command::new("tshark").args(arguments).arg(self.folder.join("frames.pcapng")), 0).0
    }
}

#[test]
fn a_parser_fault() {
    let desk = desk_with_fault(101, TRAFFIC);
    let failed = Failed::of(&desk, "");
    let wrong = failed.number("roce_nic.u_parser.out_frame_o.psn");
    assert!(failed.message.contains(&format!("differs in psn\n  model  {:#08x}\n  RTL    {wrong:#08x}", wrong ^ 4)));
    assert_eq!(failed.wrong_value("parser", "psn"), wrong);
    assert_eq!(failed.commented_frame(), format!("{}\n", wrong ^ 4));
}

#[test]
fn an_icrc_fault() {
    let desk = desk_with_fault(102, &TRAFFIC.replace("both", "a"));
    let failed = Failed::of(&desk, "");
    let on_the_wire = (failed.wrong_value("icrc", "icrc") as u32).swap_bytes();
    assert!(failed.signal("roce_nic.tx_tdata_o").contains(&format!("{on_the_wire:032b}")));
    assert_eq!(failed.signal("protocol.tx.opcode"), "WRITE_FIRST");
    assert_eq!(failed.commented_frame(), format!("{}\n", failed.number("protocol.tx.psn")));
}

#[test]
fn a_qp_cache_fault() {
    let desk = desk_with_fault(103, TRAFFIC);
    let failed = Failed::of(&desk, "");
    assert_eq!(
        failed.wrong_value("qp_cache", "responder.msn"),
        failed.number("roce_nic.u_commit.settled_qp_i.responder.msn")
    );
    assert_eq!(
        ["operation", "qp_state"].map(|name| failed.signal(&format!("protocol.commit.{name}"))),
        ["WRITE_FIRST", "RTS"]
    );
}

#[test]
fn a_flow_control_fault() {
    let scenario = format!("link.mark = 1.0\n{TRAFFIC}");
    let desk = desk_with_fault(105, &scenario);
    let failed = Failed::of(&desk, "");
    assert_eq!(
        failed.wrong_value("flow_control", "shared.rate_current"),
        failed.number("roce_nic.u_commit.settled_qp_i.shared.rate_current")
    );
}

#[test]
fn a_dma_faults_window_reaches_back_to_its_doorbell_and_its_folder_can_move() {
    let desk = desk_with_fault(104, &format!("host.latency = 900\n{}", TRAFFIC.replace("both", "a")));
    let failed = Failed::of(&desk, "--wave-cycles 10");
    assert_eq!(failed.wrong_value("dma", "its address"), failed.number("roce_nic.m_axi_araddr_o"));

    let log = Vec::from_iter(
        failed.read("transactions.jsonl").lines().map(|line| serde_json::from_str::<Value>(line).unwrap()),
    );
    let rung = log.iter().find(|entry| entry["event"] == "doorbell" && entry["name"] == "SQ").unwrap()["cycle"]
        .as_u64()
        .unwrap();
    assert!(failed.cycle - rung > 2000 && log.last().unwrap()["event"] == "failure");
    assert_eq!(failed.read("waves.vcd").lines().find(|line| line.starts_with('#')), Some(&*format!("#{}", 4 * rung)));
    assert_eq!(signal(&failed.folder.join("waves.vcd"), "protocol.doorbell.queue", rung), "SQ");
    let manifest: Value = serde_json::from_str(&failed.read("run.json")).unwrap();
    assert!(manifest["rtl"]["tools"].as_str().unwrap().contains("Verilator") && manifest["rtl"]["sha256"].is_string());

    let elsewhere = Desk::new();
    fs::rename(&failed.folder, elsewhere.path("moved here")).unwrap();
    drop(desk);
    let mut script = Command::new("sh");
    let (stdout, _) =
        finish(script.args(["moved here/rerun.sh", "--wave-cycles", "0"]).current_dir(elsewhere.path("")), 1);
    assert!(stdout.contains(&format!("cycle {}, block dma\n{}", failed.cycle, failed.message)), "{stdout}");
    roce_rtl::export(&elsewhere.path("fixed")).unwrap();
    assert_eq!(elsewhere.json("rerun 'moved here' --rtl fixed", 0)["passed"], 1);
    elsewhere.refuses("rerun fixed", "has no run.json");
}

#[test]
fn a_hang_shows_who_waits_for_whom() {
    // Several segments, since a doorbell starts the first without a turn.
    let desk = desk_with_fault(106, &TRAFFIC.replace("both", "a").replace("576", "65536"));
    let failed = Failed::of(&desk, "");
    assert!(
        failed.message.contains("the host waits for the scheduler: QP 0x")
            && failed.message.contains("waiting for nothing: the scheduler"),
        "{}",
        failed.message
    );
    assert!(failed.read("report.html").contains("waiting for nothing: <strong>the scheduler</strong>"));
}

#[test]
fn a_regression_groups_its_failures_by_cause() {
    let desk = desk_with_fault(101, TRAFFIC);
    desk.write("icrc.toml", format!("nic.tick_cycles = 102\n{}", TRAFFIC.replace("both", "a")));
    desk.write("fine.toml", TRAFFIC);
    let result = desk.json("regress --scenarios . --seeds 3 --rtl rtl --wave-cycles 0", 1);
    let page = desk.read(result["summary"].as_str().unwrap());
    let headings = Vec::from_iter(page.lines().filter_map(|line| line.strip_prefix("<h2 ")?.split(['>', '<']).nth(1)));
    assert_eq!(headings, ["icrc: differs in icrc", "parser: differs in psn"]);
    assert!(page.contains("FAIL: 3 passed, 6 failed") && page.contains("%3Cit%3E-seed3"), "{page}");
}

#[test]
fn waves_take_a_range_and_a_scope() {
    let desk = desk_with_fault(100, TRAFFIC);
    for name in ["part.vcd", "part.FST"] {
        desk.json(&format!("run '<it>.toml' --rtl rtl --waves {name} --wave-range 400..500 --wave-scope u_parser"), 0);
        let waves = wellen::simple::read(desk.path(name)).unwrap();
        let hierarchy = waves.hierarchy();
        assert!(hierarchy.all_vars().all(|var| {
            ["protocol.", "roce_nic.u_parser."].iter().any(|it| hierarchy[var].full_name(hierarchy).starts_with(it))
        }));
        let times = Vec::from_iter(waves.time_table().iter().filter(|&&time| time > 0));
        assert_eq!((*times[0], *times[times.len() - 1]), (1600, 4 * (501 + 40)));
    }
    desk.refuses("run '<it>.toml' --rtl rtl --waves a.vcd --wave-scope u_parsr", "the nearest is roce_nic.u_parser");
    desk.refuses("run '<it>.toml' --waves a.vcd --wave-range 9..3", "ends before it starts");
}

#[test]
fn waves_still_open_after_an_assertion_a_timeout_or_ctrl_c() {
    for name in ["cut.vcd", "cut.fst"] {
        let holds_its_last_cycles = |desk: &Desk| {
            let last = wellen::simple::read(desk.path(name)).unwrap().time_table().last().unwrap() / 4;
            assert!(u64::from_str_radix(&signal(&desk.path(name), "roce_nic.age_q", last), 2).unwrap() >= 300);
        };
        for (fault, why) in [(107, "the time is up"), (108, "awaited progress")] {
            let desk = desk_with_fault(fault, TRAFFIC);
            assert!(
                Failed::of(&desk, &format!("--waves {name} --wave-cycles 0 --stall-limit 5")).message.contains(why)
            );
            holds_its_last_cycles(&desk);
        }
        let desk = desk_with_fault(108, TRAFFIC);
        let mut command = desk.command(&format!("run '<it>.toml' --rtl rtl --waves {name}"));
        let mut command = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut progress = BufReader::new(command.stderr.take().unwrap()).lines();
        assert!(progress.any(|line| line.unwrap() == "spinning"));
        finish(Command::new("sh").args(["-c", &format!("kill -INT {}", command.id())]), 0);
        let output = command.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(130));
        assert!(String::from_utf8(output.stdout).unwrap().contains("INCOMPLETE: 0 passed, 0 failed, 1 unfinished"));
        holds_its_last_cycles(&desk);
    }
}
