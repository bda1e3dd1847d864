//! What the derives refuse. Only each error's place and message are compared, since the rest is the compiler's wording.

use std::path::Path;
use std::{env, fs};

use kenning_checks::{cargo, read, root};

/// A project of a user's, with a program for each file of mistakes.
fn write_project(project: &Path, programs: &Path) {
    fs::create_dir_all(project.join("src/bin")).unwrap();
    let manifest = format!(
        "[workspace]\n[package]\nname = 'mistakes'\nedition = '2024'\n\
         [dependencies]\nkenning = {{ path = {:?}, default-features = false }}\n",
        root().join("crates/kenning"),
    );
    fs::write(project.join("Cargo.toml"), manifest).unwrap();
    fs::copy(root().join("Cargo.lock"), project.join("Cargo.lock")).unwrap();
    for entry in fs::read_dir(programs).unwrap().map(Result::unwrap) {
        fs::copy(entry.path(), project.join("src/bin").join(entry.file_name())).unwrap();
    }
}

#[test]
fn each_mistake_is_named_where_it_stands() {
    let programs = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/compile_errors");
    let project = Path::new(env!("CARGO_TARGET_TMPDIR")).join("mistakes");
    write_project(&project, &programs);
    for name in ["misspelt_or_misplaced", "wrong_type"] {
        let flags = ["check", "--offline", "--message-format", "short", "--target-dir", "target", "--bin", name];
        let log = String::from_utf8(cargo().current_dir(&project).args(flags).output().unwrap().stderr).unwrap();
        let errors = log.lines().filter_map(|line| line.split_once(&format!("{name}.rs:")));
        let errors: String = errors.map(|(_, error)| format!("{error}\n")).collect();
        let expected = programs.join(name).with_extension("txt");
        if env::var_os("KENNING_WRITE_ERRORS").is_some() {
            fs::write(&expected, &errors).unwrap();
        }
        assert!(errors == read(expected) && !errors.is_empty(), "{log}\nKENNING_WRITE_ERRORS=1 accepts these");
    }
}
