//! Cuts a preprocessed design down to the start of its top module, whose parameter checks can then run alone.
//!
//! Only a refusal is taken from the result, so a source that this misreads is still built properly.

use std::collections::HashSet;

/// Empties every other module, and `top` from its first instance on. Packages and line numbers stay.
pub(crate) fn extract(source: &str, top: &str) -> String {
    let modules: HashSet<_> = source.lines().filter_map(declared_module).collect();
    let (mut text, mut cutting) = (String::new(), false);
    for line in source.lines() {
        if !cutting {
            if let Some(other) = declared_module(line).filter(|&name| name != top) {
                text += &format!("module {other}; endmodule");
                cutting = true;
            } else if modules.contains(first_word(line)) {
                text += "endmodule";
                cutting = true;
            }
        }
        if !cutting || line.starts_with("`line") {
            text += line;
        }
        cutting &= !line.contains("endmodule");
        text.push('\n');
    }
    text
}

fn declared_module(line: &str) -> Option<&str> {
    line.trim_start().strip_prefix("module ").map(first_word)
}

fn first_word(line: &str) -> &str {
    line.trim_start().split(|letter: char| !letter.is_alphanumeric() && letter != '_').next().unwrap_or_default()
}

#[test]
fn only_the_start_of_the_top_module_stays() {
    let source = "module leaf (\ninput a);\nendmodule\nmodule top;\nleaf_t q;\nleaf u ();\nwire w = u.a;\nendmodule\n";
    assert_eq!(extract(source, "top"), "module leaf; endmodule\n\n\nmodule top;\nleaf_t q;\nendmodule\n\n\n");
}
