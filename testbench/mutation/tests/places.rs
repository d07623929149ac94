//! What is mutated, what is left alone, and what identifies a mutant.

use roce_mutation::{Source, find, instrument};
use std::fs;
use std::process::Command;

fn module(body: &str) -> [Source; 1] {
    [Source::parse("a file.sv", format!("module m;\n{body}\nendmodule\n").into_bytes())]
}

fn changes(body: &str) -> Vec<String> {
    let sources = module(body);
    assert_eq!(sources[0].unreadable_lines(), [0; 0], "{body}");
    find(&sources).iter().map(|mutant| mutant.change()).collect()
}

#[test]
fn each_operator_makes_its_change() {
    for (body, change) in [
        ("assign y = a && b || c;", "a && b -> (a || b)"),
        ("assign y = a || b || c;", "a || b || c -> (a || b) && c"),
        ("assign y = a && b;", "b -> 1'b1"),
        ("assign y = a < b;", "a < b -> a <= b"),
        ("assign y = a >> 1;", "a >> 1 -> a << 1"),
        ("assign y = a | !b;", "!b -> (|b)"),
        ("assign y = c ? a : b;", "c ? a : b -> c ? b : a"),
        ("assign y = $bits(y)'(a + b);", "a + b -> a - b"),
        ("assign y = table_q[a - b].field;", "a - b -> a + b"),
        ("always_comb if (a) y = b;", "a -> !(a)"),
        ("always_comb y |= b;", "y |= b -> y &= b"),
        ("always_ff @(posedge clk) y <= b;", "y <= b; -> ;"),
        ("typedef enum {A, B} e; assign y = x == p::B;", "p::B -> p::A"),
        ("leaf u (.in(4'd0));", "4'd0 -> 4'd15"),
        ("function automatic f(a); return ~a; endfunction", "~a -> a"),
        ("`ifndef SYNTHESIS\n`else\nassign y = ~a;\n`endif", "~a -> a"),
    ] {
        assert!(changes(body).iter().any(|found| found == change), "{body}: {:?}", changes(body));
    }
}

#[test]
fn only_hardware_is_mutated() {
    for body in [
        "// assign y = a + 1;\n/* assign y = a + 1; */",
        "localparam int W = 2 + 1; logic [W-1:0] y = 1; leaf #(.W(W + 1)) u (.out(y[W-1]));",
        "if (W > 1) for (genvar i = 0; i < W - 1; i++) leaf u ();",
        "function int f(int a); return g(a) + 1; endfunction function int g(int a); return -a; endfunction
         logic [f(1):0] y;",
        "held: assert property (@(posedge clk) a && b |=> c) else failures = failures + 1;",
        "always_comb if (a && b) assert (c == 1) else $error(\"%d\", c + 1);",
        "initial y = a + 1;",
        "`ifndef SYNTHESIS\n`ifdef X\n`endif\nassign y = a + 1;\n`endif",
        "`ifdef SYNTHESIS\n`else\nassign y = a + 1;\n`endif",
        "// synthesis translate_off\nassign y = a + 1;\n// synthesis translate_on",
    ] {
        assert_eq!(changes(body), [""; 0], "{body}");
    }
    assert_eq!(changes("assign y = {2{a[W-1:0]}} == (W + 1)'($clog2(W - 1));").len(), 2);
    assert_eq!(changes("always_comb for (int i = 0; i < 4; i++) y = a;"), ["y = a; -> ;"]);
}

#[test]
fn what_cannot_be_parsed_is_named_and_the_rest_is_mutated() {
    let sources = module("assign y = a + ;\nassign z = ~a;");
    assert_eq!(sources[0].unreadable_lines(), [2]);
    assert!(find(&sources).iter().any(|mutant| mutant.line == 3));
}

#[test]
fn an_identity_outlasts_other_edits_and_tells_twins_apart() {
    let ids = |body| find(&module(body)).into_iter().map(|mutant| mutant.id).collect::<Vec<_>>();
    let before = ids("assign y = a + a;");
    assert!(ids("assign z = b;\r\nassign y =\r\n  a /* twice */ +a;").ends_with(&before));
    assert!(ids("assign y = a + b;").iter().all(|id| !before.contains(id)));
    let twins = ids("always_comb begin y = a; y = a; end");
    assert_ne!(twins[0], twins[1]);
}

#[test]
fn a_patch_applies_to_a_file_as_windows_saves_it() {
    let bytes = b"\xef\xbb\xbfmodule m; // caf\xe9\r\nassign y = a &\r\n  b;\r\nendmodule";
    let sources = [Source::parse("a file.sv", bytes.into())];
    let mutants = find(&sources);
    let lines = |text: &[u8]| text.split(|&byte| byte == b'\n').count();
    assert_eq!(lines(&instrument(&sources[0], &mutants.iter().collect::<Vec<_>>())), lines(bytes));

    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a file.sv"), bytes).unwrap();
    fs::write(folder.path().join("patch"), mutants[1].patch()).unwrap();
    assert!(Command::new("git").args(["apply", "patch"]).current_dir(&folder).status().unwrap().success());
    let patched = fs::read(folder.path().join("a file.sv")).unwrap();
    assert_eq!(patched, b"\xef\xbb\xbfmodule m; // caf\xe9\r\nassign y = a | b;\r\nendmodule");
}
