//! @colyseus/schema, in a Node.js process that answers each line of JSON with one. `colyseus/main.ts` is the other end.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use kenning_bench::contest::{SCENE, Truth};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::library::Library;
use crate::check::{Held, REAL_CLIENTS};
use crate::grid::ViewChange;

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/build/main.js");

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Request<'a> {
    Start { things: Writes, sessions: usize, real_clients: usize },
    Tick { writes: Writes, changes: &'a [ViewChange] },
    Views,
    Weigh,
}

/// In columns, which leave the collector far less to do than an object for each write would.
#[derive(Serialize)]
struct Writes {
    moved: Vec<usize>,
    xs: Vec<f64>,
    ys: Vec<f64>,
    changed: Vec<usize>,
    bytes: Vec<u8>,
}

impl Writes {
    fn new(moves: impl Iterator<Item = (usize, [f32; 2])>, byte_changes: impl Iterator<Item = (usize, u8)>) -> Self {
        let (moved, xs, ys) = moves.map(|(entity, [x, y])| (entity, f64::from(x), f64::from(y))).collect();
        let (changed, bytes) = byte_changes.collect();
        Self { moved, xs, ys, changed, bytes }
    }
}

#[derive(Deserialize)]
struct Served {
    ms: f64,
    bytes: usize,
}

pub struct Colyseus {
    node: Child,
    requests: ChildStdin,
    answers: BufReader<ChildStdout>,
}

impl Colyseus {
    fn ask<Answer: DeserializeOwned>(&mut self, request: &Request<'_>) -> Result<Answer> {
        let mut line = serde_json::to_string(request)? + "\n";
        self.requests.write_all(line.as_bytes()).context("node stopped reading")?;
        line.clear();
        ensure!(self.answers.read_line(&mut line)? > 0, "node ended without an answer");
        Ok(serde_json::from_str(&line)?)
    }
}

impl Library for Colyseus {
    fn start(game: &Truth) -> Result<Self> {
        let mut node = Command::new("node")
            .args(["--expose-gc", SCRIPT])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .context("cannot run node")?;
        let (requests, answers) = node.stdin.take().zip(node.stdout.take()).context("node has no pipes")?;
        let mut colyseus = Self { node, requests, answers: BufReader::new(answers) };
        let (positions, bytes) = (game.positions().iter().copied(), game.bytes().iter().copied());
        let things = Writes::new(positions.enumerate(), bytes.enumerate());
        colyseus.ask::<()>(&Request::Start { things, sessions: SCENE.sessions, real_clients: REAL_CLIENTS })?;
        Ok(colyseus)
    }

    fn tick(&mut self, game: &Truth, changes: &[ViewChange]) -> Result<(Duration, usize)> {
        let writes = Writes::new(game.moves(), game.byte_changes());
        let served: Served = self.ask(&Request::Tick { writes, changes })?;
        Ok((Duration::from_secs_f64(served.ms / 1e3), served.bytes))
    }

    fn views(&mut self) -> Result<Vec<Vec<Held>>> {
        self.ask(&Request::Views)
    }

    fn weigh(mut self) -> Result<Option<usize>> {
        self.ask(&Request::Weigh)
    }
}

impl Drop for Colyseus {
    fn drop(&mut self) {
        // Nothing is left to do if it has already gone.
        let _ = self.node.kill().and_then(|()| self.node.wait());
    }
}
