//! What a CI system and a compute farm need of `regress` and `fuzz`.

mod common;

use common::{Desk, finish};
use serde_json::Value;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

const DUT: &str = "--dut acme_icrc/dut.toml --wave-cycles 0";
const ODD_NAME: &str = "it's a \"long\" <one> & 100%a $x";

/// The block with its bug, and three trials of which one finds that.
fn desk() -> Desk {
    let desk = Desk::with_examples();
    desk.put_bug_in("acme_icrc");
    for (name, size) in [("a", 10), (ODD_NAME, 2000), ("z", 100)] {
        desk.write(&format!("mine/{name}.toml"), format!("[[frames]]\ncount = 20\nsize = {size}\n"));
    }
    desk
}

/// Each case's name, with the tag that says how it did not pass.
fn junit(desk: &Desk) -> Vec<(String, String)> {
    let text = desk.read("junit.xml");
    let document = roxmltree::Document::parse(&text).unwrap();
    let cases = document.descendants().filter(|node| node.has_tag_name("testcase"));
    let tag = |case: roxmltree::Node| case.first_element_child().map_or("", |it| it.tag_name().name()).to_owned();
    cases.map(|case| (case.attribute("name").unwrap().to_owned(), tag(case))).collect()
}

/// What must not depend on where the tests ran.
fn essence(result: &Value) -> Vec<Value> {
    let failures = result["failures"].as_array().unwrap().iter();
    let failures = failures.flat_map(|failure| ["scenario", "seed", "cycle", "message"].map(|key| &failure[key]));
    let scores = ["line", "toggle"].map(|key| &result["coverage"][key]);
    ["passed", "failed", "cycles", "checked"]
        .iter()
        .map(|key| &result[key])
        .chain(failures)
        .chain(scores)
        .cloned()
        .collect()
}

fn wait_for(what: &str, mut holds: impl FnMut() -> bool) {
    assert!((0..3000).any(|_| holds() || (std::thread::sleep(Duration::from_millis(40)), false).1), "awaited {what}");
}

fn start(command: &mut Command) -> Child {
    command.arg("--json").stdout(Stdio::piped()).stderr(Stdio::inherit()).spawn().unwrap()
}

fn result_of(child: Child, status: i32) -> Value {
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(status));
    serde_json::from_slice(&output.stdout).unwrap()
}

fn interrupt(child: &Child) {
    finish(Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]), 0);
}

fn lines(desk: &Desk, name: &str) -> usize {
    std::fs::read_to_string(desk.path(name)).map_or(0, |text| text.lines().count())
}

#[test]
fn junit_and_the_summary_keep_odd_names_and_only_failures_run_again() {
    let desk = desk();
    let result = desk.json(&format!("regress --scenarios mine {DUT} --seed 7 --junit junit.xml"), 1);
    let case = |name: &str, tag: &str| (format!("{name}, seed 7"), tag.to_owned());
    assert_eq!(junit(&desk), [case("a", ""), case(ODD_NAME, "failure"), case("z", "")]);
    let page = std::fs::read_to_string(result["summary"].as_str().unwrap()).unwrap();
    assert!(page.contains("&quot;long&quot; &lt;one&gt; &amp; 100%a") && !page.contains("<one>"));

    let again = desk.json("regress --failed --wave-cycles 0 --junit junit.xml", 1);
    assert_eq!((&again["passed"], &again["failures"][0]["cycle"]), (&0.into(), &result["failures"][0]["cycle"]));
    desk.edit("acme_icrc/acme_icrc.v", "beat + 1;", "beat + (beat != 8'hff);");
    assert_eq!(desk.json("regress --failed --results all.jsonl --junit junit.xml", 0)["passed"], 1);
    assert_eq!(junit(&desk), [case(ODD_NAME, "")]);
    desk.refuses("regress --failed all.jsonl", "every test passed");
    desk.refuses(&format!("regress {DUT} --junit mine/a.toml"), "is not JUnit XML");
    desk.refuses(&format!("regress {DUT} --results mine/a.toml"), "holds something other than results");
}

#[test]
fn shards_merge_into_the_whole_and_a_missing_one_fails() {
    let desk = desk();
    let regress = format!("regress --scenarios mine {DUT} --seeds 3 --coverage");
    let whole = desk.json(&regress, 1);
    let shard = |index| drop(desk.command(&format!("{regress} --shard {index}/4 --out shards")).output().unwrap());
    [1, 2, 4].into_iter().for_each(shard);
    let (stdout, stderr) = finish(&mut desk.command("merge shards --junit junit.xml"), 2);
    assert!(stderr.contains("shard 3/4 is missing") && stdout.contains("2 unfinished"), "{stdout}{stderr}");
    assert_eq!(junit(&desk).iter().filter(|(_, tag)| tag == "error").count(), 3);

    shard(3);
    assert_eq!(essence(&desk.json("merge shards --junit junit.xml", 1)), essence(&whole));
    assert_eq!(junit(&desk).len(), 9);

    let name = "shards/shard-3-of-4/results.jsonl";
    let text = desk.read(name);
    desk.write(name, format!("\u{feff}{}", text.replace('\n', "\r\n")));
    assert_eq!(essence(&desk.json("merge shards", 1)), essence(&whole));
    desk.write(name, &text[..text.find("{\"test\"").unwrap() + 20]);
    assert!(finish(&mut desk.command("merge shards"), 2).1.contains("shard 3/4 did not finish"));
    desk.command(&format!("{regress} --shard 3/4 --seed 2 --out other")).output().unwrap();
    desk.refuses("merge shards other", "are not shards of one run");
    desk.refuses("merge mine/a.toml", "not the results of `regress`");
    desk.refuses(&format!("{regress} --shard 10/10"), "fewer tests");
    desk.refuses(&format!("{regress} --shard 0/4"), "I from 1 to N");
}

#[test]
fn an_interrupt_or_a_full_disk_keeps_what_finished_and_is_no_pass() {
    let desk = Desk::with_examples();
    let regress = format!("regress {DUT} --seeds 10000 --results results.jsonl --junit junit.xml");
    let child = start(&mut desk.command(&regress));
    wait_for("results", || lines(&desk, "results.jsonl") > 3);
    assert_eq!(junit(&desk), [("regress".to_owned(), "error".to_owned())]);
    interrupt(&child);
    let passed = result_of(child, 130)["passed"].as_u64().unwrap() as usize;
    assert_eq!(lines(&desk, "results.jsonl"), 1 + passed);
    assert_eq!(junit(&desk).iter().filter(|(_, tag)| tag.is_empty()).count(), passed);

    // No file may grow beyond 4 KiB.
    let mut limited = Command::new("bash");
    limited.current_dir(desk.path("")).args(["-c", "trap '' XFSZ; ulimit -f 4; exec \"$@\"", "bash"]);
    limited.arg(env!("CARGO_BIN_EXE_roce-cosim")).args(regress.split(' '));
    let result = result_of(start(&mut limited), 2);
    assert!(
        result["error"].as_str().unwrap().contains("cannot write") && result["passed"].as_u64() > Some(5),
        "{result}"
    );
    let (stdout, _) = finish(&mut desk.command("merge results.jsonl"), 2);
    assert!(stdout.contains("INCOMPLETE: 1"), "{stdout}");
}

struct Cluster(tempfile::TempDir);

impl Cluster {
    fn script(&self, verb: &str) -> Command {
        let mut script = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/slurm-cluster"));
        script.arg(verb).arg(self.0.path().join("slurm"));
        script
    }

    fn on(&self, mut command: Command) -> Command {
        command.env("SLURM_CONF", self.0.path().join("slurm/slurm.conf"));
        command
    }

    /// The IDs of the jobs in a state.
    fn jobs(&self, state: &str) -> Vec<String> {
        let arguments = ["--noheader", "--array", "--format=%i", "--states", state];
        finish(self.on(Command::new("squeue")).args(arguments), 0).0.lines().map(str::to_owned).collect()
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        let _ = self.script("stop").status();
    }
}

#[test]
fn slurm_gives_the_local_results_though_a_job_is_killed() {
    let (desk, cluster) = (desk(), Cluster(tempfile::tempdir().unwrap()));
    finish(&mut cluster.script("start"), 0);
    desk.write("mine/z.toml", "[[frames]]\ncount = 20000\nsize = 500\n");
    let regress = format!("regress --scenarios mine {DUT} --seeds 4 --coverage");
    let farmed =
        |more: &str| cluster.on(desk.command(&format!("{more} --slurm --shards 2 --out \"it's 100%a <out>\"")));
    let local = desk.json(&regress, 1);

    let child = start(&mut farmed(&format!("{regress} --results results.jsonl")));
    wait_for("results", || lines(&desk, "results.jsonl") > 1);
    finish(cluster.on(Command::new("scancel")).args(["--signal=KILL", "--full", &cluster.jobs("RUNNING")[0]]), 0);
    assert_eq!(essence(&result_of(child, 1)), essence(&local));
    assert_eq!(cluster.jobs("COMPLETED,FAILED,CANCELLED,RUNNING,COMPLETING").len(), 3, "one job was submitted again");

    let found = result_of(start(&mut farmed(&format!("fuzz {DUT} --cases 100"))), 1);
    assert_eq!(found["operations"], 1);

    let child =
        start(&mut farmed(&format!("regress --scenarios mine {DUT} --filter z --seeds 1000 --results more.jsonl")));
    wait_for("results", || lines(&desk, "more.jsonl") > 1);
    interrupt(&child);
    assert!(result_of(child, 130)["unfinished"].as_u64() > Some(900));
    assert_eq!(cluster.jobs("PENDING,RUNNING"), [""; 0]);

    let (_, stderr) = finish(&mut farmed(&format!("{regress} --sbatch=--partition=none")), 2);
    assert!(stderr.contains("sbatch failed") && stderr.contains("partition"), "{stderr}");
}

#[test]
fn doctor_reports_the_toolchain_and_completions_know_the_commands() {
    let desk = Desk::new();
    let (text, _) = finish(&mut desk.command("doctor"), 0);
    assert!(text.contains("Verilator 5.") && text.contains("builds and runs"), "{text}");
    let (text, error) = finish(desk.command("doctor").env("ROCE_COSIM_VERILATOR", "/nowhere"), 2);
    assert!(text.contains("missing") && error.contains("install Verilator"), "{text}{error}");

    desk.write("completions", finish(&mut desk.command("completions bash"), 0).0);
    let ask = "source completions; COMP_WORDS=(roce-cosim regress --ju); COMP_CWORD=2; \
               $(complete -p roce-cosim | sed -E 's/.*-F ([^ ]+).*/\\1/') roce-cosim --ju regress; echo $COMPREPLY";
    assert_eq!(finish(Command::new("bash").current_dir(desk.path("")).args(["-c", ask]), 0).0, "--junit\n");
}
