//! What the derives refuse. Only each error's place and message are compared, since the rest is the compiler's wording.

use std::path::Path;
use std::{env, fs};

use kenning_checks::{cargo, read};

#[test]
fn each_mistake_is_named_where_it_stands() {
    for name in ["misspelt_or_misplaced", "wrong_type"] {
        // With the whole workspace, so that its dependencies are the ones that the tests have built.
        let flags = "build --workspace --locked --features kenning-checks/mistakes --message-format short --example";
        let log = String::from_utf8(cargo().args(flags.split(' ')).arg(name).output().unwrap().stderr).unwrap();
        let errors = log.lines().filter_map(|line| line.split_once(&format!("{name}.rs:")));
        let errors: String = errors.map(|(_, error)| format!("{error}\n")).collect();
        let expected = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("mistakes/{name}.txt"));
        if env::var_os("KENNING_WRITE_ERRORS").is_some() {
            fs::write(&expected, &errors).unwrap();
        }
        assert!(errors == read(expected) && !errors.is_empty(), "{log}\nKENNING_WRITE_ERRORS=1 accepts these");
    }
}
