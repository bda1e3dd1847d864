//! Running the command, and judging how it ended.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value as Json;
use tempfile::TempDir;

/// A path from the root of the repository.
pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// A file of the repository, whatever line ends its checkout gave it.
pub fn read(path: &str) -> String {
    fs::read_to_string(in_repository(path)).unwrap().replace("\r\n", "\n")
}

/// A scratch folder in which the command runs.
pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn with(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        fs::write(self.0.path().join(name), contents).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_kenning"));
        command.args(arguments).current_dir(self.0.path()).env_remove("RUST_LOG").env_remove("KENNING_TOKEN");
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        self.command(arguments).output().unwrap().into()
    }
}

pub fn sim(world: impl AsRef<[u8]>, script: impl AsRef<[u8]>) -> Run {
    Folder::new().with("world.toml", world).with("script.jsonl", script).run(&["sim", "world.toml", "script.jsonl"])
}

#[derive(Debug)]
pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Run {
    /// What it printed, given that it succeeded.
    #[track_caller]
    pub fn output(self) -> String {
        assert_eq!(self.code, Some(0), "{}", self.stderr);
        self.stdout
    }

    #[track_caller]
    pub fn reports<const N: usize>(self) -> [Json; N] {
        let lines: Vec<Json> = self.output().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        lines.try_into().unwrap()
    }

    #[track_caller]
    pub fn assert_fails(&self, code: i32, parts: &[&str]) {
        assert_eq!(self.code, Some(code), "expected {parts:?} of {self:?}");
        for part in parts {
            assert!(self.stderr.contains(part), "{part:?} is not in: {}", self.stderr);
        }
    }
}

/// The names of the entities in a report.
pub fn held(report: &Json) -> Vec<&str> {
    report["entities"].as_object().unwrap().keys().map(String::as_str).collect()
}

/// An entity of a report, with `wanted` in place of its `pos`, which must be within the default tolerance of that.
#[track_caller]
pub fn at_about(entity: &Json, wanted: &Json) -> Json {
    let [seen, true_point] =
        [&entity["pos"], wanted].map(|pos| serde_json::from_value::<Vec<f64>>(pos.clone()).unwrap());
    let miss = seen.iter().zip(&true_point).map(|(seen, wanted)| (seen - wanted).powi(2)).sum::<f64>().sqrt();
    assert!(seen.len() == true_point.len() && miss <= 0.05, "it is at {seen:?}, and not at {wanted}");
    let mut entity = entity.clone();
    entity["pos"] = wanted.clone();
    entity
}
