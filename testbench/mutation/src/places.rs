//! Walks the logic that runs in hardware, and lists every change that the operators can make to it.

use crate::mutant::{Host, Role, hash};
use crate::names::Names;
use crate::operators::swaps;
use crate::syntax::{Form, child, children, descendants, form, precedence, unwrapped};
use crate::{Mutant, Operator, Source, constants};
use std::collections::HashMap;
use tree_sitter::Node;

/// Every mutant of a design, in the order of its text.
pub fn find(sources: &[Source]) -> Vec<Mutant<'_>> {
    let names = Names::of(sources);
    let in_source = |source| {
        let mut finder = Finder { source, names: &names, found: Vec::new(), twins: HashMap::new() };
        finder.logic(source.tree.root_node(), false);
        finder.found
    };
    sources.iter().flat_map(in_source).collect()
}

/// A node whose kind holds one of these words is not hardware.
const NOT_HARDWARE: [&str; 12] = [
    "assert",
    "assume",
    "cover",
    "property",
    "sequence",
    "checker",
    "class_declaration",
    "program",
    "initial_construct",
    "final_construct",
    "bind_directive",
    "ERROR",
];
const ASSIGNMENTS: [&str; 2] = ["blocking_assignment", "nonblocking_assignment"];
const RUN_TIME_FUNCTIONS: [&str; 5] = ["$signed", "$unsigned", "$countones", "$onehot", "$onehot0"];

struct Finder<'a, 'n> {
    source: &'a Source,
    names: &'n Names<'a>,
    found: Vec<Mutant<'a>>,
    /// How often each change was made to a statement with the same words.
    twins: HashMap<String, usize>,
}

/// What surrounds an expression.
#[derive(Clone, Copy)]
struct Context<'a> {
    /// The assignment, condition or connection whose words identify the mutant.
    statement: Node<'a>,
    /// Set within an index or a set, which may have to stay constant, and within an assignment's target.
    host: Option<Host>,
    is_condition: bool,
    /// The precedence of the operator whose operand it is.
    operand_of: Option<usize>,
    /// A port connection is perhaps an output, which cannot hold a choice.
    may_be_driven: bool,
}

impl<'a> Context<'a> {
    fn new(statement: Node<'a>) -> Self {
        Self { statement, host: None, is_condition: false, operand_of: None, may_be_driven: false }
    }

    fn within(self, node: Node, role: Role) -> Self {
        Self { host: Some(self.host(node, role)), ..self }
    }

    fn host(self, node: Node, role: Role) -> Host {
        self.host.unwrap_or(Host { start: node.start_byte(), end: node.end_byte(), role })
    }
}

impl<'a> Finder<'a, '_> {
    fn logic(&mut self, node: Node<'a>, in_function: bool) {
        let (kind, context) = (node.kind(), Context::new(node));
        let is_leaf = matches!(kind, "cond_predicate" | "case_expression" | "jump_statement" | "tf_call")
            || matches!(kind, "net_assignment" | "net_decl_assignment" | "variable_decl_assignment")
            || kind.ends_with("_port_connection")
            || ASSIGNMENTS.contains(&kind);
        if NOT_HARDWARE.iter().any(|word| kind.contains(word))
            || is_leaf && (node.has_error() || self.source.is_simulation_only(node))
        {
            return;
        }
        match kind {
            "function_body_declaration" if self.names.is_elaborated(self.source, node) => {}
            "conditional_statement" | "case_statement" if !self.has_effect(node) => {}
            // Elaboration evaluates these, or the start of the simulation does.
            "expression" | "constant_expression" => {}
            "variable_decl_assignment" if !in_function => {}
            "net_assignment" | "net_decl_assignment" => self.continuous_assignment(node),
            "cond_predicate" => self.branch(node),
            _ if ASSIGNMENTS.contains(&kind) => self.assignment(node),
            _ if is_leaf => self.parts(node, Context { may_be_driven: kind.ends_with("connection"), ..context }),
            _ => {
                let in_function = in_function || kind == "function_body_declaration";
                children(node).into_iter().for_each(|child| self.logic(child, in_function));
            }
        }
    }

    /// A branch that only guards assertions or printing is part of them.
    fn has_effect(&self, statement: Node) -> bool {
        descendants(statement).any(|node| {
            let calls = node.kind() == "subroutine_call_statement" && !self.source.text(node).starts_with('$');
            let acts = calls || node.kind() == "jump_statement" || ASSIGNMENTS.contains(&node.kind());
            acts && !self.source.is_simulation_only(node)
        })
    }

    fn continuous_assignment(&mut self, node: Node<'a>) {
        let Some(value) = child(node, "expression") else { return };
        if unwrapped(value).kind() != "primary_literal" {
            // Beside one signed bit, the real value keeps its own width and sign.
            self.add(value, Context::new(node), Role::Value, Operator::DroppedAssignment, "1'sb0".to_owned());
        }
        self.expression(value, Context::new(node));
    }

    fn assignment(&mut self, node: Node<'a>) {
        let Some(statement) = node.parent().filter(|parent| parent.kind() == "statement_item") else { return };
        let whole = Context::new(node).within(statement, Role::Statement);
        self.add(statement, whole, Role::Statement, Operator::DroppedAssignment, ";".to_owned());
        for part in children(unwrapped(node)) {
            match part.kind() {
                "variable_lvalue" => self.parts(part, whole),
                "expression" => self.expression(part, Context::new(node)),
                "assignment_operator" | "inc_or_dec_operator" => {
                    for (operator, symbol) in swaps(self.source.text(part)) {
                        self.add(node, whole, Role::Statement, operator, self.with(node, part, symbol));
                    }
                }
                _ => {}
            }
        }
    }

    fn branch(&mut self, condition: Node<'a>) {
        let context = Context::new(condition);
        if !matches!(form(condition), Form::Unary { operator: "!", .. }) {
            let negated = format!("!({})", self.source.text(condition));
            self.add(condition, context, Role::Condition, Operator::NegatedCondition, negated);
        }
        self.condition(condition, context, &["1'b0", "1'b1"]);
    }

    fn condition(&mut self, node: Node<'a>, context: Context<'a>, stuck_at: &[&str]) {
        if unwrapped(node).kind() != "primary_literal" {
            for &value in stuck_at {
                self.add(node, context, Role::Condition, Operator::StuckCondition, value.to_owned());
            }
        }
        self.expression(node, Context { is_condition: true, ..context });
    }

    fn expression(&mut self, node: Node<'a>, context: Context<'a>) {
        let (node, source) = (unwrapped(node), self.source);
        let inner = Context { host: context.host, ..Context::new(context.statement) };
        match form(node) {
            Form::Unary { operator, operand } => {
                self.unary(node, context, operator, source.text(operand));
                self.expression(operand, inner);
            }
            Form::Binary { left, operator, right } => {
                self.binary(node, context, [left, operator, right]);
                let inner = Context { operand_of: Some(precedence(operator.kind())), ..inner };
                for operand in [left, right] {
                    let is_chain =
                        matches!(form(operand), Form::Binary { operator: own, .. } if own.kind() == operator.kind());
                    match operator.kind() {
                        "&&" if !is_chain => self.condition(operand, inner, &["1'b1"]),
                        "||" if !is_chain => self.condition(operand, inner, &["1'b0"]),
                        _ => self.expression(operand, inner),
                    }
                }
            }
            Form::Ternary { condition, then, otherwise } => {
                let swapped = [condition, otherwise, then].map(|part| source.text(part));
                let swapped = format!("{} ? {} : {}", swapped[0], swapped[1], swapped[2]);
                self.add(node, context, Role::Value, Operator::SwappedArms, swapped);
                self.condition(condition, inner, &["1'b0", "1'b1"]);
                [then, otherwise].into_iter().for_each(|arm| self.expression(arm, inner));
            }
            Form::Other => {
                let changed = match node.kind() {
                    "primary_literal" => constants::neighbours(source.text(node)),
                    _ => self.other_member(source.text(node)).into_iter().collect(),
                };
                for constant in changed {
                    self.add(node, context, Role::Value, Operator::Constant, constant);
                }
                self.parts(node, Context { may_be_driven: context.may_be_driven, ..inner });
            }
        }
    }

    /// Looks for expressions within a call, cast, concatenation, pattern, parenthesis or selection.
    fn parts(&mut self, node: Node<'a>, context: Context<'a>) {
        if node.kind() == "system_tf_call" {
            let name = node.child(0).map_or("", |name| self.source.text(name));
            if !RUN_TIME_FUNCTIONS.contains(&name) {
                return;
            }
        }
        for part in children(node) {
            match part.kind() {
                "expression" => self.expression(part, context),
                // The grammar takes any index ahead of a member's name for a constant.
                "constant_expression" if node.kind() == "constant_bit_select" => self.expression(part, context),
                "select" | "hierarchical_identifier" | "constant_bit_select" if context.may_be_driven => {}
                "select" | "hierarchical_identifier" | "constant_bit_select" => {
                    self.parts(part, context.within(node, Role::Value));
                }
                "range_list" => self.parts(part, context.within(node, Role::Value)),
                "constant_expression" | "casting_type" | "text_macro_usage" => {}
                _ => self.parts(part, context),
            }
        }
    }

    fn other_member(&self, name: &str) -> Option<String> {
        let (package, member) = name.split_at(name.rfind("::").map_or(0, |colons| colons + 2));
        Some(format!("{package}{}", self.names.next_member(member)?))
    }

    fn unary(&mut self, node: Node<'a>, context: Context<'a>, symbol: &str, operand: &str) {
        match symbol {
            "!" if context.is_condition => {
                self.add(node, context, Role::Condition, Operator::DroppedNegation, operand.to_owned());
            }
            "!" => self.add(node, context, Role::Value, Operator::DroppedNegation, format!("(|{operand})")),
            "~" | "-" => self.add(node, context, Role::Value, Operator::DroppedNegation, operand.to_owned()),
            "+" => {}
            _ => swaps(symbol).for_each(|(operator, other)| {
                self.add(node, context, Role::Value, operator, format!("({other}{operand})"));
            }),
        }
    }

    /// Parentheses keep the grouping when the new operator binds differently.
    fn binary(&mut self, node: Node<'a>, context: Context<'a>, [left, old, right]: [Node<'a>; 3]) {
        for (operator, symbol) in swaps(old.kind()) {
            let (was, now) = (precedence(old.kind()), precedence(symbol));
            let operand = |node| match form(node) {
                Form::Binary { operator, .. } if was != now && precedence(operator.kind()) <= now => {
                    format!("({})", self.source.text(node))
                }
                _ => self.source.text(node).to_owned(),
            };
            let mut text = format!("{} {symbol} {}", operand(left), operand(right));
            if was != now && context.operand_of.is_some_and(|outer| outer >= now) {
                text = format!("({text})");
            }
            self.add(node, context, Role::Value, operator, text);
        }
    }

    /// The text of `node`, with `text` in the place of `part`.
    fn with(&self, node: Node, part: Node, text: &str) -> String {
        let code = &self.source.code;
        format!("{}{text}{}", &code[node.start_byte()..part.start_byte()], &code[part.end_byte()..node.end_byte()])
    }

    fn add(&mut self, node: Node, context: Context, role: Role, operator: Operator, replacement: String) {
        let (source, statement) = (self.source, context.statement);
        let ahead = &source.code[statement.start_byte()..node.start_byte()];
        let words = [source.text(statement), ahead, source.text(node), &replacement];
        let key = words.map(|text| text.split_whitespace().collect::<String>()).join(" ");
        let twins = self.twins.entry(key.clone()).and_modify(|twins| *twins += 1).or_default();
        self.found.push(Mutant {
            id: hash(&format!("{} {key} {twins}", source.name)),
            source,
            line: source.line(node.start_byte()),
            operator,
            replaced: node.byte_range(),
            replacement,
            host: context.host(node, role),
        });
    }
}
