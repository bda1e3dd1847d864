//! The engine's folders keep to the table in `docs/architecture.md`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Each folder, with the others that it may use.
fn table() -> BTreeMap<String, BTreeSet<String>> {
    let page = fs::read_to_string(repository().join("docs/architecture.md")).unwrap();
    let rows = page.lines().skip_while(|line| !line.starts_with("| Folder | Owns")).skip(2);
    let rows: Vec<Vec<&str>> =
        rows.take_while(|line| line.starts_with('|')).map(|line| line.split('|').collect()).collect();
    let names = |cell: &str| cell.split('`').skip(1).step_by(2).map(str::to_owned).collect::<BTreeSet<_>>();
    let mut table = BTreeMap::new();
    for row in rows {
        let above: BTreeSet<String> = table.keys().cloned().collect();
        let allowed = if row[3].trim() == "all" { above.clone() } else { names(row[3]) };
        assert!(allowed.is_subset(&above), "{} may use a folder that is not above it", row[1]);
        table.insert(names(row[1]).pop_first().unwrap(), allowed);
    }
    table
}

/// Each line of a folder's files that is not a comment, with where it is.
fn code_in(path: &Path) -> Vec<(String, String)> {
    if path.is_dir() {
        return fs::read_dir(path).unwrap().flat_map(|entry| code_in(&entry.unwrap().path())).collect();
    }
    let text = fs::read_to_string(path).unwrap();
    let code = (1..).zip(text.lines()).filter(|(_, line)| !line.trim_start().starts_with("//"));
    code.map(|(number, line)| (format!("{}:{number}", path.display()), line.to_owned())).collect()
}

fn folders() -> BTreeMap<String, Vec<(String, String)>> {
    let entries = fs::read_dir(repository().join("crates/kenning-core/src")).unwrap().map(Result::unwrap);
    let named = entries.map(|entry| (entry.file_name().into_string().unwrap(), code_in(&entry.path())));
    named.filter(|(name, _)| name != "lib.rs").collect()
}

fn words_after<'a>(line: &'a str, prefix: &str) -> Vec<&'a str> {
    let word = |rest: &'a str| rest.split(|letter: char| !letter.is_alphanumeric() && letter != '_').next().unwrap();
    line.split(prefix).skip(1).map(word).collect()
}

#[test]
fn imports_run_one_way() {
    let (table, folders) = (table(), folders());
    assert!(table.keys().eq(folders.keys()), "the table has {:?}, and the crate {:?}", table.keys(), folders.keys());
    for (folder, code) in folders {
        for (place, line) in code {
            assert!(!line.contains("super::super"), "{place}: name the folder, from `crate::`");
            for used in words_after(&line, "crate::") {
                assert!(used == folder || table[&folder].contains(used), "{place}: `{folder}` may not use `{used}`");
            }
        }
    }
}

#[test]
fn a_type_has_its_methods_in_its_own_folder() {
    let mut blocks = 0;
    for (folder, code) in folders() {
        let declared =
            |(_, line): &(String, String)| [words_after(line, "struct "), words_after(line, "enum ")].concat().join("");
        // The types that a macro declares are named alone on a line.
        let in_macros = code.iter().filter_map(|(_, line)| line.trim().strip_suffix(';')?.rsplit(' ').next());
        let own: BTreeSet<String> =
            code.iter().map(declared).chain(in_macros.filter(|_| folder == "base").map(str::to_owned)).collect();
        for (place, line) in code.iter().filter(|(_, line)| line.starts_with("impl") && !line.contains(" for ")) {
            let after_generics = if line.starts_with("impl<") { "> " } else { "impl " };
            assert!(own.contains(words_after(line, after_generics)[0]), "{place}: this type is not of `{folder}`");
            blocks += 1;
        }
    }
    assert!(blocks > 100);
}
