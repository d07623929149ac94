//! What a place needs to know about names that are declared elsewhere in the design.

use crate::Source;
use crate::syntax::{child, children, descendants};
use std::collections::{HashMap, HashSet};
use tree_sitter::Node;

#[derive(Default)]
pub struct Names<'a> {
    /// All that elaboration may evaluate. A function among them cannot depend on a choice made at run time.
    elaborated: HashSet<&'a str>,
    /// The next member of each enum member's type, or None if the name is declared twice.
    next_member: HashMap<&'a str, Option<&'a str>>,
}

impl<'a> Names<'a> {
    pub fn of(sources: &'a [Source]) -> Self {
        let mut names = Self::default();
        let (mut reached, mut used_by_function) = (Vec::new(), HashMap::<_, Vec<_>>::new());
        for source in sources {
            let identifiers = |node| {
                descendants(node).filter(|node| node.kind() == "simple_identifier").map(|node| source.text(node))
            };
            for node in descendants(source.tree.root_node()) {
                match node.kind() {
                    "constant_function_call" | "param_assignment" | "parameter_value_assignment" => {
                        reached.extend(identifiers(node));
                    }
                    "function_body_declaration" => {
                        let name = function_name(source, node);
                        used_by_function.entry(name).or_default().extend(identifiers(node));
                    }
                    "data_type" => names.add_members(source, node),
                    _ => {}
                }
            }
        }
        while let Some(name) = reached.pop() {
            names.elaborated.insert(name);
            reached.extend(used_by_function.remove(name).unwrap_or_default());
        }
        names
    }

    fn add_members(&mut self, source: &'a Source, data_type: Node) {
        let declarations = children(data_type).into_iter().filter(|node| node.kind() == "enum_name_declaration");
        let members: Vec<_> = declarations.filter_map(|node| Some(source.text(node.child(0)?))).collect();
        for (member, next) in members.iter().zip(members.iter().cycle().skip(1)).filter(|(member, next)| member != next)
        {
            self.next_member.entry(member).and_modify(|next| *next = None).or_insert(Some(next));
        }
    }

    pub fn is_elaborated(&self, source: &Source, function_body: Node) -> bool {
        self.elaborated.contains(function_name(source, function_body))
    }

    pub fn next_member(&self, name: &str) -> Option<&'a str> {
        *self.next_member.get(name)?
    }
}

fn function_name<'a>(source: &'a Source, body: Node) -> &'a str {
    child(body, "simple_identifier").map_or("", |name| source.text(name))
}
