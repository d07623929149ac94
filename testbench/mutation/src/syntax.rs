//! Ways through tree-sitter's syntax tree.

use tree_sitter::Node;

pub fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.children(&mut node.walk()).filter(|child| !child.is_extra()).collect()
}

pub fn child<'a>(node: Node<'a>, kind: &str) -> Option<Node<'a>> {
    children(node).into_iter().find(|child| child.kind() == kind)
}

/// The node and all below it, in the order of the text.
pub fn descendants(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let mut stack = vec![node];
    std::iter::from_fn(move || {
        let node = stack.pop()?;
        stack.extend(node.children(&mut node.walk()).collect::<Vec<_>>().into_iter().rev());
        Some(node)
    })
}

/// The grammar wraps most things in several nodes of the same extent. This is the innermost that says what it is.
pub fn unwrapped(mut node: Node<'_>) -> Node<'_> {
    while node.kind() != "primary_literal"
        && let [only] = children(node)[..]
    {
        node = only;
    }
    node
}

pub enum Form<'a> {
    Unary { operator: &'a str, operand: Node<'a> },
    Binary { left: Node<'a>, operator: Node<'a>, right: Node<'a> },
    Ternary { condition: Node<'a>, then: Node<'a>, otherwise: Node<'a> },
    Other,
}

pub fn form(node: Node<'_>) -> Form<'_> {
    let node = unwrapped(node);
    if !matches!(node.kind(), "expression" | "constant_expression" | "conditional_expression") {
        return Form::Other;
    }
    match children(node)[..] {
        [operator, operand] if operator.kind() == "unary_operator" => {
            Form::Unary { operator: unwrapped(operator).kind(), operand }
        }
        [left, operator, right] if !operator.is_named() => Form::Binary { left, operator, right },
        [condition, mark, then, _, otherwise] if mark.kind() == "?" => Form::Ternary { condition, then, otherwise },
        _ => Form::Other,
    }
}

/// How tightly an operator binds, by IEEE 1800's table.
pub fn precedence(operator: &str) -> usize {
    const LOOSEST_FIRST: [&str; 11] =
        ["||", "&&", "|", "^ ~^ ^~", "&", "== != === !== ==? !=?", "< <= > >=", "<< >> <<< >>>", "+ -", "* / %", "**"];
    LOOSEST_FIRST.iter().position(|row| row.split(' ').any(|known| known == operator)).unwrap_or(0)
}
