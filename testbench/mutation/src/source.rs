//! One SystemVerilog file, parsed as it is written: macros are not expanded, and every `ifdef` branch is kept.

use crate::syntax::{children, descendants};
use regex::{Captures, Regex};
use std::ops::Range;
use std::sync::LazyLock;
use tree_sitter::{Node, Parser, Tree};

pub struct Source {
    pub name: String,
    pub bytes: Vec<u8>,
    /// The same offsets as `bytes`, with spaces for comments and for bytes that are not ASCII.
    pub(crate) code: String,
    pub(crate) tree: Tree,
    simulation_only: Vec<Range<usize>>,
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

static VERILATOR_CONFIG: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?s)`verilator_config.*?(`verilog|\z)"));
/// The grammar lacks casts such as `$bits(x)'(y)`, so it is shown a name in the width's place.
static COMPUTED_CAST: LazyLock<Regex> = LazyLock::new(|| pattern(r"\$\w+\(([^()]|\([^()]*\))*\)'"));
static PRAGMA: LazyLock<Regex> = LazyLock::new(|| pattern(r"^/[/*]\s*\w+\s+(translate|synthesis)_(?<state>off|on)\b"));

impl Source {
    pub fn parse(name: &str, bytes: Vec<u8>) -> Self {
        let mut code: String = bytes.iter().map(|&byte| if byte.is_ascii() { byte as char } else { ' ' }).collect();
        let readable = VERILATOR_CONFIG.replace_all(&code, |found: &Captures| blank(&found[0]));
        let readable = COMPUTED_CAST.replace_all(&readable, |found: &Captures| "_".repeat(found[0].len() - 1) + "'");

        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_systemverilog::LANGUAGE.into()).expect("the grammar suits this tree-sitter");
        let tree = parser.parse(&*readable, None).expect("the parser has a language and no time limit");
        let simulation_only = simulation_only(tree.root_node(), &code);
        for comment in descendants(tree.root_node()).filter(is_comment) {
            code.replace_range(comment.byte_range(), &blank(&code[comment.byte_range()]));
        }
        Self { name: name.to_owned(), bytes, code, tree, simulation_only }
    }

    /// The lines at which the parser lost its way. What it could not read is not mutated.
    pub fn unreadable_lines(&self) -> Vec<usize> {
        let errors = descendants(self.tree.root_node()).filter(|node| node.is_error() || node.is_missing());
        let mut lines: Vec<_> = errors.map(|node| self.line(node.start_byte())).collect();
        lines.dedup();
        lines
    }

    pub(crate) fn text(&self, node: Node) -> &str {
        &self.code[node.byte_range()]
    }

    pub(crate) fn line(&self, offset: usize) -> usize {
        1 + self.bytes[..offset].iter().filter(|&&byte| byte == b'\n').count()
    }

    pub(crate) fn is_simulation_only(&self, node: Node) -> bool {
        self.simulation_only.iter().any(|range| range.contains(&node.start_byte()))
    }
}

fn is_comment(node: &Node) -> bool {
    matches!(node.kind(), "one_line_comment" | "block_comment")
}

fn blank(text: &str) -> String {
    text.replace(|letter| letter != '\n' && letter != '\r', " ")
}

/// What synthesis never sees, by the `SYNTHESIS` macro or by a `translate_off` comment.
fn simulation_only(root: Node, code: &str) -> Vec<Range<usize>> {
    #[derive(Clone, Copy)]
    struct Branch {
        is_hidden: bool,
        hides_the_rest: bool,
    }
    let (mut ranges, mut open, mut is_off, mut from) = (Vec::new(), Vec::<Branch>::new(), false, 0);
    for node in descendants(root).filter(|node| is_comment(node) || node.kind() == "conditional_compilation_directive")
    {
        if is_off || open.iter().any(|branch| branch.is_hidden) {
            ranges.push(from..node.start_byte());
        }
        from = node.start_byte();
        if is_comment(&node) {
            is_off = PRAGMA.captures(&code[node.byte_range()]).map_or(is_off, |found| &found["state"] == "off");
            continue;
        }
        let words = children(node);
        let on_synthesis = words.get(1).is_some_and(|name| &code[name.byte_range()] == "SYNTHESIS");
        match words.first().map(Node::kind) {
            Some("`ifdef") => open.push(Branch { is_hidden: false, hides_the_rest: on_synthesis }),
            Some("`ifndef") => open.push(Branch { is_hidden: on_synthesis, hides_the_rest: false }),
            Some("`endif") => drop(open.pop()),
            _ => {
                if let Some(branch) = open.last_mut() {
                    let is_hidden = branch.hides_the_rest;
                    *branch = Branch { is_hidden, hides_the_rest: is_hidden || on_synthesis };
                }
            }
        }
    }
    ranges.extend(is_off.then_some(from..code.len()));
    ranges
}
