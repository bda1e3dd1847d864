//! What the feed says, read and parsed on a thread of its own.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::{io, thread};

use serde::Deserialize;

use super::queue::Queue;
use crate::script::Script;
use crate::script::op::{Answer, Code, Emit, Fields, Kick, Set, Spawn, Steering, Withhold};
use crate::text;

/// The ops of a script that are the application's. Clients are real here, so it has none of theirs.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Op {
    Spawn(Spawn),
    Set(Set),
    Despawn { id: String },
    AddRealm(Fields),
    RemoveRealm { realm: String },
    Emit(Emit),
    Open(Steering),
    Steer(Steering),
    Withhold(Withhold),
    Answer(Answer),
    Confirm { session: String, sequence: u64 },
    Refuse { session: String, sequence: u64, code: Code },
    Kick(Kick),
    Tick { n: Option<u32> },
    Why { session: String, id: String },
    LinkQuality { session: String },
}

impl Op {
    /// The one session that it acts on.
    pub fn session(&self) -> Option<&str> {
        match self {
            Self::Open(Steering { session, .. })
            | Self::Steer(Steering { session, .. })
            | Self::Withhold(Withhold { session, .. })
            | Self::Answer(Answer { session, .. })
            | Self::Kick(Kick { session, .. })
            | Self::LinkQuality { session }
            | Self::Confirm { session, .. }
            | Self::Refuse { session, .. } => Some(session),
            Self::Emit(emit) => emit.to.session(),
            _ => None,
        }
    }
}

/// A line's number, and its op or what is wrong with it.
type Line = (u64, Result<Op, String>);

pub struct Feed {
    lines: Queue<Line>,
    lead: AtomicU64,
    has_ended: AtomicBool,
}

impl Feed {
    /// `tick_lines` counts those that the feed can have read.
    pub fn start(script: Script, tick_lines: Arc<AtomicU64>) -> io::Result<Arc<Self>> {
        let feed = Arc::new(Self { lines: Queue::new(), lead: 1.into(), has_ended: false.into() });
        let reader = feed.clone();
        thread::Builder::new().name("feed".into()).spawn(move || reader.read(script, &tick_lines))?;
        Ok(feed)
    }

    fn read(&self, mut script: Script, tick_lines: &AtomicU64) {
        let mut tick_ops = 0;
        while let Some(parsed) = script.read_op().transpose() {
            if let Ok((Op::Tick { .. }, _)) = parsed {
                tick_ops += 1;
                self.lead.fetch_max(tick_ops - tick_lines.load(Ordering::SeqCst), Ordering::SeqCst);
            }
            let parsed = parsed.map_err(|mistake| text::describe(&mistake));
            let bytes = parsed.as_ref().map_or_else(String::len, |&(_, bytes)| bytes);
            self.lines.push((script.line_number(), parsed.map(|(op, _)| op)), bytes);
            self.lines.wait_for_room();
        }
        self.has_ended.store(true, Ordering::SeqCst);
    }

    pub fn next(&self) -> Option<Line> {
        self.lines.pop()
    }

    /// The most `tick` ops that it has had unanswered, which is 1 if it keeps in step. This never falls, since a feed
    /// that is ahead and slow looks like one that is in step.
    pub fn lead(&self) -> u64 {
        self.lead.load(Ordering::SeqCst)
    }

    /// Whether all that it will ever say has been read.
    pub fn has_ended(&self) -> bool {
        self.has_ended.load(Ordering::SeqCst)
    }

    /// Whether all of that has been taken, too.
    pub fn is_spent(&self) -> bool {
        self.has_ended() && self.lines.is_empty()
    }
}
