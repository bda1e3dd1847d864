//! What the feed says, read and parsed on a thread of its own.

use std::sync::Arc;
use std::{io, thread};

use anyhow::Result;
use serde::Deserialize;

use super::queue::Queue;
use crate::script::Script;
use crate::script::op::{Answer, Code, Emit, Keys, Kick, Set, Spawn, Steer, Withhold};

/// The ops of a script that are the application's. Clients are real here, so it has none of theirs.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Op {
    Spawn(Spawn),
    Set(Set),
    Despawn { id: String },
    AddRealm(Keys),
    RemoveRealm { realm: String },
    Emit(Emit),
    Open(Steer),
    Steer(Steer),
    Withhold(Withhold),
    Answer(Answer),
    Refuse { session: String, sequence: u64, code: Code },
    Kick(Kick),
    Tick { n: Option<u32> },
    Why { session: String, id: String },
}

/// Each line's number, and its op or its mistake.
pub struct Feed(Arc<Queue<(u64, Result<Op>)>>);

impl Feed {
    pub fn start(mut script: Script) -> io::Result<Self> {
        let queue = Arc::new(Queue::new());
        let feed = Self(queue.clone());
        thread::Builder::new().name("feed".into()).spawn(move || {
            while let Some(op) = script.read_op().transpose() {
                let (line, bytes) = script.last_line();
                queue.push((line, op), bytes);
                queue.wait_for_room();
            }
        })?;
        Ok(feed)
    }

    pub fn next(&self) -> Option<(u64, Result<Op>)> {
        self.0.pop()
    }
}
