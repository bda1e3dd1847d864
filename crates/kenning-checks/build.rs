//! Finds the manual's pages that have Rust examples, for `src/manual.rs` to make doc tests of.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

/// These quote a game in fragments, and that game's tests compare them with its source.
const QUOTING: [&str; 2] = ["docs/guides/action-games.md", "docs/guides/tutorial.md"];

fn pages_in(path: &Path) -> Vec<PathBuf> {
    if path.is_dir() {
        return fs::read_dir(path).unwrap().flat_map(|entry| pages_in(&entry.unwrap().path())).collect();
    }
    path.extension().filter(|extension| *extension == "md").map(|_| path.to_owned()).into_iter().collect()
}

fn main() {
    let package = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").unwrap());
    let root = package.ancestors().nth(2).unwrap();
    let mut modules = String::new();
    for place in ["README.md", "docs"].map(|place| root.join(place)) {
        println!("cargo::rerun-if-changed={}", place.display());
        for page in pages_in(&place) {
            let short = page.strip_prefix(root).unwrap();
            let is_quoting = QUOTING.iter().any(|quoting| short == Path::new(quoting));
            if !is_quoting && fs::read_to_string(&page).unwrap().contains("```rust") {
                let name = short.with_extension("").to_string_lossy().to_lowercase();
                let name = name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
                writeln!(modules, "#[doc = include_str!({page:?})]\nmod {name} {{}}").unwrap();
            }
        }
    }
    assert!(!modules.is_empty(), "no page of the manual has a Rust example");
    fs::write(Path::new(&env::var_os("OUT_DIR").unwrap()).join("pages.rs"), modules).unwrap();
}
