//! A top module's ports and parameters, read from what Verilator wrote.

use crate::{Declaration, Error};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::fmt::Write;

/// Every parameter that can be overridden, with its value if that is an integer of up to 64 bits.
pub(crate) type Parameters = BTreeMap<String, Option<u64>>;

/// The elaborated design.
pub(crate) enum SyntaxTree {
    Json(String),
    Xml(String),
}

/// How often each variable's name is read or written. Verilator starts a line for each node.
pub(crate) fn references(tree: &SyntaxTree) -> BTreeMap<String, usize> {
    let (text, node, name) = match tree {
        SyntaxTree::Json(json) => (json, r#""type":"VARREF""#, r#""name":""#),
        SyntaxTree::Xml(xml) => (xml, "<varref ", r#" name=""#),
    };
    let mut counts = BTreeMap::new();
    for (name, _) in text.lines().filter_map(|line| line.split_once(node)?.1.split_once(name)?.1.split_once('"')) {
        *counts.entry(name.to_owned()).or_default() += 1;
    }
    counts
}

fn unreadable(error: impl ToString) -> Error {
    Error::Tool { step: "reading Verilator's syntax tree", message: error.to_string() }
}

/// Reads the output of `--xml-only`.
pub(crate) fn parameters_from_xml(xml: &str) -> Result<Parameters, Error> {
    let tree = roxmltree::Document::parse(xml).map_err(unreadable)?;
    let top = tree.descendants().find(|node| node.has_attribute("topModule")).ok_or_else(|| unreadable("no top"))?;
    let parameters = top.children().filter(|node| node.has_attribute("param")).filter_map(|node| {
        let value = node.first_element_child().and_then(|constant| integer(constant.attribute("name")?));
        Some((node.attribute("name")?.to_owned(), value))
    });
    Ok(parameters.collect())
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct JsonNode {
    name: String,
    is_g_param: bool,
    modulesp: Vec<JsonNode>,
    stmtsp: Vec<JsonNode>,
    valuep: Vec<JsonNode>,
}

/// Reads the output of `--json-only`.
pub(crate) fn parameters_from_json(json: &str, top: &str) -> Result<Parameters, Error> {
    let tree: JsonNode = serde_json::from_str(json).map_err(unreadable)?;
    let top = tree.modulesp.into_iter().find(|module| module.name == top).ok_or_else(|| unreadable("no top"))?;
    let parameters = top.stmtsp.into_iter().filter(|node| node.is_g_param);
    Ok(parameters.map(|node| (node.name, node.valuep.first().and_then(|constant| integer(&constant.name)))).collect())
}

/// Reads a constant such as `32'sh200`.
fn integer(constant: &str) -> Option<u64> {
    u64::from_str_radix(constant.split_once('\'')?.1.trim_start_matches('s').strip_prefix('h')?, 16).ok()
}

/// Reads the model's header, which declares a port as `VL_IN8(&clk_i,0,0);` or `VL_OUTW(&data_o,511,0,16);`.
pub(crate) fn ports(header: &str) -> Vec<Declaration> {
    fn port(line: &str) -> Option<Declaration> {
        let (kind, arguments) = line.trim().strip_circumfix("VL_", ");")?.split_once("(&")?;
        let mut arguments = arguments.split(',');
        let name = arguments.next()?.to_owned();
        let (left, right): (i32, i32) = (arguments.next()?.parse().ok()?, arguments.next()?.parse().ok()?);
        Some(Declaration { name, width: left.abs_diff(right) as usize + 1, is_input: kind.starts_with("IN") })
    }
    header.lines().filter_map(port).collect()
}

/// Verilator renames a port that is a keyword of C++, or that holds two underscores in a row.
pub(crate) fn as_written(name: &str) -> String {
    name.trim_start_matches("__SYM__").replace("__05F", "_")
}

/// The text of `interface.h`, which describes the top module to the shim.
pub(crate) fn shim_header(top: &str, ports: &[Declaration], parameters: &Parameters) -> String {
    let mut text = "#define COSIM_PORTS(X)".to_owned();
    for Declaration { name, width, is_input } in ports {
        let _ = write!(text, " X({name}, {:?}, {width}, {is_input})", as_written(name));
    }
    text += "\n#define COSIM_PARAMETERS";
    for (name, value) in parameters.iter().filter_map(|(name, value)| Some((name, (*value)?))) {
        let _ = write!(text, " {{{name:?}, {value}ULL}},");
    }
    text + &format!("\n#define COSIM_TOP {top:?}\n")
}
