//! C# as text.

use heck::ToUpperCamelCase;

use crate::codegen::names::{Identifier, Scope, quote};

const INHERITED_MEMBERS: &str = "Equals Finalize GetHashCode GetType MemberwiseClone ReferenceEquals ToString";
/// What is left of 120 columns inside a namespace and a type.
const MEMBER_COLUMNS: usize = 112;

pub fn pascal(name: &str) -> String {
    name.to_upper_camel_case()
}

pub fn member_scope(type_name: &str, own: &[&str]) -> Scope {
    Scope::reserving(INHERITED_MEMBERS.split(' ').chain(own.iter().copied()).chain([type_name]))
}

/// Puts the real name above code whose identifier does not show it.
pub fn noted(identifier: &Identifier, original: &str, code: String) -> String {
    if identifier.is_mangled { format!("// {}\n{code}", quote(original)) } else { code }
}

pub fn arrow(head: &str, expression: &str) -> String {
    joined(&format!("{head} =>"), expression)
}

pub fn assignment(head: &str, expression: &str) -> String {
    joined(&format!("{head} ="), expression)
}

fn joined(head: &str, expression: &str) -> String {
    let line = format!("{head} {expression};");
    if line.len() <= MEMBER_COLUMNS { line } else { format!("{head}\n{};", indent(expression)) }
}

/// A call or a signature, on one line if that leaves room to indent it and end it.
pub fn call(head: &str, arguments: &[String]) -> String {
    call_within(MEMBER_COLUMNS, head, arguments)
}

/// A call that is the argument of one on several lines.
pub fn inner_call(head: &str, arguments: &[String]) -> String {
    call_within(MEMBER_COLUMNS - 4, head, arguments)
}

fn call_within(columns: usize, head: &str, arguments: &[String]) -> String {
    let line = format!("{head}({})", arguments.join(", "));
    if line.len() + 5 <= columns { line } else { format!("{head}(\n{})", indent(&arguments.join(",\n"))) }
}

pub fn block(head: &str, body: &str) -> String {
    format!("{head}\n{{\n{}\n}}", indent(body))
}

fn indent(code: &str) -> String {
    let lines = code.lines().map(|line| if line.is_empty() { String::new() } else { format!("    {line}") });
    lines.collect::<Vec<_>>().join("\n")
}
