//! Today's C header against each release's. The header is cbindgen's output, so its layout is regular.

use std::collections::BTreeSet;
use std::fs;

use kenning_checks::{freezing, read, releases, root};

/// These grow at their end although they have no `size`, since a program reaches them only through pointers.
const CATALOG_STRUCTS: [&str; 4] = ["KenningCatalog", "KenningDeclaration", "KenningField", "KenningType"];

/// All that a program can rely on: each constant, each function, each member with its place, and each fixed size.
fn facts(header: &str) -> BTreeSet<String> {
    let is_code = |line: &&str| !line.starts_with("//") && !line.starts_with("extern") && !line.starts_with("}  //");
    let (directives, code): (Vec<_>, Vec<_>) =
        header.lines().map(str::trim).filter(is_code).partition(|line| line.starts_with('#'));
    let mut facts: BTreeSet<_> =
        directives.into_iter().filter(|it| it.starts_with("#define")).map(Into::into).collect();
    let code = code.join(" ");
    let mut statements = code.split(';').map(str::trim).filter(|statement| !statement.is_empty());
    while let Some(statement) = statements.next() {
        let Some((name, first)) = statement.strip_prefix("typedef struct ").and_then(|it| it.split_once(" { ")) else {
            facts.insert(without_parameter_names(statement));
            continue;
        };
        let members: Vec<_> =
            [first].into_iter().chain(statements.by_ref().take_while(|it| !it.starts_with('}'))).collect();
        facts.extend(members.iter().enumerate().map(|(place, member)| format!("{name}, member {place}: {member}")));
        if first != "size_t size" && !CATALOG_STRUCTS.contains(&name) {
            facts.insert(format!("{name} has {} members", members.len()));
        }
    }
    facts
}

fn without_parameter_names(statement: &str) -> String {
    let Some((function, parameters)) = statement.split_once('(').filter(|(_, rest)| *rest != "void)") else {
        return statement.to_owned();
    };
    let is_word = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    let unnamed = |parameter: &str| {
        // A pointer to an array has its name inside: `double (*position)[3]`.
        let (named, array) = parameter.split_at(parameter.find(")[").unwrap_or(parameter.len()));
        format!("{}{array}", named.trim_end_matches(is_word).trim())
    };
    let parameters: Vec<_> = parameters.strip_suffix(')').unwrap().split(',').map(unnamed).collect();
    format!("{function}({})", parameters.join(", "))
}

#[test]
fn every_released_constant_struct_and_function_is_kept() {
    let header = read(root().join("sdk/c/include/kenning.h"));
    if let Some(release) = freezing() {
        fs::write(release.join("api/kenning.h"), &header).unwrap();
    }
    let today = facts(&header);
    assert!(today.contains("void kenning_free(struct KenningClient *)"), "the header was misread: {today:#?}");
    for path in releases().iter().map(|release| release.join("api/kenning.h")) {
        let lost: Vec<_> = facts(&read(&path)).difference(&today).cloned().collect();
        assert!(lost.is_empty(), "removed or changed since {}:\n{}", path.display(), lost.join("\n"));
    }
}
