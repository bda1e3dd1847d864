//! What the feed says, read and parsed on a thread of its own.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64, Ordering};
use std::{io, thread};

use serde::Deserialize;

use super::queue::Queue;
use super::rewind::Rewind;
use crate::script::Script;
use crate::script::op::{Answer, Code, Emit, Fields, Kick, Set, Spawn, Steering, Walls, Withhold};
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
    Walls(Walls),
    Emit(Emit),
    Open(Steering),
    Steer(Steering),
    Withhold(Withhold),
    Answer(Answer),
    Confirm { session: String, sequence: u64 },
    Refuse { session: String, sequence: u64, code: Code },
    Kick(Kick),
    Tick { n: Option<u32> },
    Why { session: String, id: String, field: Option<String> },
    LinkQuality { session: String },
    Rewind(Box<Rewind>),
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
            | Self::Why { session, .. }
            | Self::LinkQuality { session }
            | Self::Confirm { session, .. }
            | Self::Refuse { session, .. } => Some(session),
            Self::Rewind(rewind) => Some(&rewind.session),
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
    /// The `tick` ops that are in `lines`. One is counted after it is pushed, so this can be −1 for a moment.
    whole_steps: AtomicI64,
    has_ended: AtomicBool,
}

impl Feed {
    /// `tick_lines` counts those that the feed can have read.
    pub fn start(script: Script, tick_lines: Arc<AtomicU64>) -> io::Result<Arc<Self>> {
        let feed =
            Arc::new(Self { lines: Queue::new(), lead: 1.into(), whole_steps: 0.into(), has_ended: false.into() });
        let reader = feed.clone();
        thread::Builder::new().name("feed".into()).spawn(move || reader.read(script, &tick_lines))?;
        Ok(feed)
    }

    fn read(&self, mut script: Script, tick_lines: &AtomicU64) {
        let mut tick_ops = 0;
        while let Some(parsed) = script.read_op().transpose() {
            let ends_step = matches!(parsed, Ok((Op::Tick { .. }, _)));
            if ends_step {
                tick_ops += 1;
                self.lead.fetch_max(tick_ops - tick_lines.load(Ordering::SeqCst), Ordering::SeqCst);
            }
            let parsed = parsed.map_err(|mistake| text::describe(&mistake));
            let bytes = parsed.as_ref().map_or_else(String::len, |&(_, bytes)| bytes);
            self.lines.push((script.line_number(), parsed.map(|(op, _)| op)), bytes);
            self.whole_steps.fetch_add(ends_step.into(), Ordering::SeqCst);
            self.lines.wait_for_room();
        }
        self.has_ended.store(true, Ordering::SeqCst);
    }

    pub fn next(&self) -> Option<Line> {
        let line = self.lines.pop()?;
        if let (_, Ok(Op::Tick { .. })) = line {
            self.whole_steps.fetch_sub(1, Ordering::SeqCst);
        }
        Some(line)
    }

    /// Whether its next step has been read up to its `tick`.
    pub fn has_whole_step(&self) -> bool {
        self.whole_steps.load(Ordering::SeqCst) > 0
    }

    /// Whether no more of it will be read until some is taken.
    pub fn is_at_a_halt(&self) -> bool {
        self.has_ended() || self.lines.is_full()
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
