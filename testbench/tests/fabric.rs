//! The `fabric` command. The cluster's own behaviour is tested in `model/fabric`.

mod common;

use common::{Desk, finish};
use serde_json::Value;
use std::fs;

const SWEEP: &str = r#"
    description = "<script>alert(1)</script>"
    best = { minimize = "fct_max_us" }
    topology.hosts = 6
    workload = [{ name = "=<b>", size = "64 KiB" }, { kind = "nvme", count = 20 }]
    case = [{ name = "@<i>lossy", link.flow_control = "none" }, { name = "PFC" }]
    sweep.link.rate = ["10 Gb/s", "100 Gb/s", "40 Gb/s"]
"#;

fn file(result: &Value, key: &str) -> String {
    fs::read_to_string(result[key].as_str().unwrap()).unwrap()
}

fn number(result: &Value, key: &str) -> f64 {
    result[key].as_f64().unwrap()
}

#[test]
fn options_describe_a_cluster_and_no_simulator_is_needed() {
    let desk = Desk::new();
    let mut command = desk.command("fabric --hosts 5 --link-gbps 2.5 --workload All-To-All --pfc off --cc none --json");
    let result: Value = serde_json::from_str(&finish(command.env("ROCE_COSIM_VERILATOR", "missing"), 0).0).unwrap();
    let counts = ["flows", "completed", "drops", "pause_frames", "cnps", "passed"].map(|key| number(&result, key));
    assert_eq!(counts, [20.0, 20.0, 0.0, 0.0, 0.0, 1.0]);
    assert!((5.0..12.5).contains(&number(&result, "goodput_gbps")) && number(&result, "fairness") > 0.5, "{result}");
    assert!(number(&desk.json("fabric --hosts 3 --workload nvme", 0), "iops") > 1e5);
}

#[test]
fn a_sweep_gives_the_same_report_with_any_jobs_and_keeps_text_as_text() {
    let desk = Desk::new();
    desk.write("my study.toml", SWEEP);
    let [one, many] = [1, 4].map(|jobs| desk.json(&format!("fabric 'my study.toml' --jobs {jobs}"), 0));
    assert_ne!(one["html"], many["html"]);
    for key in ["html", "csv", "flows_csv"] {
        assert_eq!(file(&one, key), file(&many, key));
    }
    let best = &one["runs"][number(&one, "best") as usize - 1];
    assert_eq!((&best["settings"]["link.rate"], &best["goodput_gbps"]), (&"100 Gb/s".into(), &one["goodput_gbps"]));
    assert_eq!(desk.json("fabric 'my study.toml' --run 5", 0)["runs"][0], one["runs"][4]);

    let (html, csv) = (file(&one, "html"), file(&one, "csv"));
    assert!(html.matches("<svg").count() >= 8 && html.contains("&lt;script&gt;"));
    assert!(["<script", "<b>", "<i>", " src=", " href="].iter().all(|markup| !html.contains(markup)));
    assert!(csv.lines().count() == 7 && csv.contains("\n1,'@<i>lossy,10 Gb/s,pass,") && csv.contains(",'=<b>.flows,"));
    assert_eq!(file(&one, "flows_csv").matches(",'=<b>,").count(), 6 * 5);
}

#[test]
fn a_deadlock_fails_with_its_cycle_and_a_command_that_repeats_it() {
    let desk = Desk::new();
    let result =
        desk.json(&format!("fabric '{}/../examples/deadlock.toml' --link-gbps 25", env!("CARGO_MANIFEST_DIR")), 1);
    let failure = &result["failures"][0];
    assert!(failure["message"].as_str().unwrap().contains("leaf6 -> leaf0") && failure["block"] == "flow_control");
    assert!(file(&result, "html").contains("leaf6 -&gt; leaf0"));
    let rerun = shlex::split(failure["rerun"].as_str().unwrap()).unwrap();
    assert_eq!(
        desk.json(&shlex::try_join(rerun[1..].iter().map(String::as_str)).unwrap(), 1)["cycles"],
        result["cycles"]
    );
}

#[test]
fn two_rtl_hosts_among_38_pass_every_check_and_keep_pace_with_the_model() {
    let desk = Desk::new();
    desk.write(
        "rtl.toml",
        "case = [
            { cc = 'none', workload.size = '256 KiB' },
            { duration = '2 ms' },
            { cc = 'none', link.flow_control = 'credit', workload.size = '128 KiB' },
            { workload = { kind = 'nvme', from = '1..2', count = 400, size = '8 KiB' } },
            { workload.kind = 'multicast' },
        ]",
    );
    let [model, rtl] = [0, 2].map(|hosts| desk.json(&format!("fabric rtl.toml --rtl-hosts {hosts}"), 0));
    assert!(rtl["checked"].as_object().unwrap().values().all(|count| count.as_u64() > Some(100)), "{rtl}");
    // The model only approximates the round trips that registering and invalidating a key take.
    for (run, tolerance) in [0.05, 0.05, 0.05, 0.15, 0.05].into_iter().enumerate() {
        let [model, rtl] = [&model, &rtl].map(|result| &result["runs"][run]);
        assert!(
            (number(rtl, "goodput_gbps") / number(model, "goodput_gbps") - 1.0).abs() < tolerance,
            "{model}\n{rtl}"
        );
        assert!(rtl["drops"] == 0 && (rtl["completed"] == rtl["flows"] || number(rtl, "cnps") > 100.0), "{rtl}");
    }
}

#[test]
fn bad_input_is_named() {
    let desk = Desk::new();
    desk.write("key.toml", "[switch]\nbufer = 1");
    desk.refuses("fabric key.toml", "key.toml:2: unknown field `bufer`");
    desk.write("unit.toml", "link.delay = '1 parsec'");
    desk.refuses("fabric unit.toml", "unit.toml:1: \"1 parsec\" is not a time");
    desk.write("tree.toml", "[topology]\nkind = 'fat-tree'\nradix = 4");
    desk.refuses(
        "fabric tree.toml --hosts 17",
        "--hosts 17: `topology.hosts` is 17, but a fat tree of radix 4 holds 16",
    );
    desk.write("empty.toml", "");
    desk.refuses("fabric empty.toml", "empty.toml: the file is empty");
    desk.refuses("fabric missing.toml", "missing.toml: ");
    desk.refuses("fabric --link-gbps 400", "--link-gbps 400: `link.rate` is 400 Gb/s");
    desk.refuses("fabric --rtl-hosts 39", "--rtl-hosts 39: `host.rtl` is 0 to 38, but must be 0 to 37");
    desk.refuses("fabric --set ecn.kmin=many", "--set ecn.kmin=many: \"many\" is not a whole number");
    desk.refuses("fabric --run 2", "the runs are 1 to 1");
    desk.refuses("fabric --rtl rtl", "add --rtl-hosts");
    desk.refuses("fabric --out key.toml", "--out key.toml");
    assert!(!desk.path("roce-cosim-out").exists());
}
