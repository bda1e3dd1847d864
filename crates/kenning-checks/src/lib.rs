//! What the checks of `docs/stability.md` share.

#[cfg(doctest)]
mod manual;

use std::path::{Path, PathBuf};
use std::{env, fs};

/// The root of the repository.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap()
}

/// The folder of each release.
pub fn releases() -> Vec<PathBuf> {
    let entries = fs::read_dir(root().join("released")).unwrap();
    let folders: Vec<_> = entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()).collect();
    assert!(!folders.is_empty(), "released/ is empty");
    folders
}

/// The folder that `scripts/freeze` is writing, if it is running.
pub fn freezing() -> Option<PathBuf> {
    env::var_os("KENNING_FREEZE").map(PathBuf::from)
}

/// A file's text, whatever line ends its checkout gave it.
pub fn read(path: impl AsRef<Path>) -> String {
    let path = path.as_ref();
    fs::read_to_string(path).unwrap_or_else(|cause| panic!("{}: {cause}", path.display())).replace("\r\n", "\n")
}
