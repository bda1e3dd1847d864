//! The buffers between clients' inputs, which come unevenly, and the application, which takes one of each in a tick.
//!
//! Invariants: the numbers in a queue rise, up to its `newest` at most. `turn` has a session once at most in a tick.

mod pacing;
mod received;

use std::collections::VecDeque;
use std::time::Duration;

use kenning_wire::codes::Refusal;
use slotmap::SecondaryMap;

use super::ReceivedCommand;
use crate::base::{SessionKey, Tick};
use crate::schema::rules::Rules;
use pacing::{Deadline, FIRST_SPREAD, Transits, millis};
pub use received::ReceivedInput;

/// So that a slow tick rate still has room for jitter.
const LEAST_DEPTH: usize = 3;

pub(crate) struct QueuedInput {
    /// Its sequence is the input's number.
    pub command: ReceivedCommand,
    /// In milliseconds on the client's clock, which wraps.
    pub due: f64,
    pub refusal: Option<Refusal>,
}

/// One session's inputs, in the form that goes from worker to worker.
pub(crate) struct Backlog {
    pub last: Option<ReceivedCommand>,
    pub repeats: u32,
    pub queue: VecDeque<QueuedInput>,
    /// In milliseconds, what is allowed for jitter until it has been measured.
    pub spread: f64,
}

struct Buffer {
    backlog: Backlog,
    newest: u64,
    transits: Option<Transits>,
    /// The turns that its first input has yet to wait, so that the next are in time.
    holds: u32,
    /// Whether its client has been told of the refusals that are under way.
    is_refusing: bool,
}

#[derive(Default)]
pub(crate) struct Inputs {
    buffers: SecondaryMap<SessionKey, Buffer>,
    /// The sessions that have yet to be handed out after `turn_after`, last first.
    turn: Vec<SessionKey>,
    turn_after: Option<Tick>,
    read_until: Duration,
    deadline: Deadline,
    /// In milliseconds.
    period: f64,
    depth: usize,
}

impl Inputs {
    pub fn new(rules: &Rules) -> Self {
        let depth = LEAST_DEPTH.max(rules.ticks_in(rules.limits.input_buffer_ms).ceil() as usize + 1);
        Self { period: 1e3 / f64::from(rules.tick_hz), depth, ..Self::default() }
    }

    /// The greatest number that a session has sent.
    #[inline]
    pub fn newest(&self, key: SessionKey) -> u64 {
        self.buffers.get(key).map_or(0, |buffer| buffer.newest)
    }

    /// Notes that whatever arrived by this time has been passed in.
    #[inline]
    pub fn note_read(&mut self, until: Duration) {
        self.read_until = self.read_until.max(until);
    }

    /// Ignores one that is not the newest.
    pub fn push(&mut self, input: QueuedInput, arrived: Duration) {
        self.note_read(arrived);
        let (key, number, arrived) = (input.command.session().0, input.command.sequence(), millis(arrived));
        if !self.buffers.contains_key(key) {
            let backlog = Backlog { last: None, repeats: 0, queue: VecDeque::new(), spread: FIRST_SPREAD };
            let holds = (FIRST_SPREAD / self.period).ceil() as u32;
            self.buffers.insert(key, Buffer { backlog, newest: 0, transits: None, holds, is_refusing: false });
        }
        let Some(Buffer { backlog, newest, transits, .. }) = self.buffers.get_mut(key).filter(|it| number > it.newest)
        else {
            return;
        };
        *newest = number;
        transits.get_or_insert_with(|| Transits::new(input.due, arrived, backlog.spread)).measure(input.due, arrived);
        if backlog.queue.len() >= self.depth {
            backlog.queue.pop_front();
        }
        backlog.queue.push_back(input);
    }

    /// The input of the next session that has had none since `last_tick`, and why it was refused when it came.
    pub fn next(&mut self, last_tick: Tick) -> Option<(ReceivedInput, Option<Refusal>)> {
        if self.turn_after != Some(last_tick) {
            let ticks = self.turn_after.replace(last_tick).map_or(0, |before| last_tick - before);
            self.deadline.advance(ticks, self.period, millis(self.read_until));
            self.turn.clear();
            self.turn.extend(self.buffers.keys());
            self.turn.reverse();
        }
        loop {
            let Some(Buffer { backlog, transits, holds, .. }) = self.buffers.get_mut(self.turn.pop()?) else {
                continue;
            };
            if *holds > 0 {
                *holds -= 1;
            } else if let Some(QueuedInput { command, due, refusal }) = backlog.queue.pop_front() {
                let longest_wait = (self.depth - 2) as f64 * self.period;
                let pace = transits.as_ref().map_or(0, |it| it.pace(due, self.deadline, self.period, longest_wait));
                (backlog.last, backlog.repeats) = (Some(command.clone()), 0);
                return Some((ReceivedInput { command, repeats: 0, pace }, refusal));
            } else if let Some(last) = &mut backlog.last {
                last.set_drawn_tick(last.drawn_tick() + 1.0);
                backlog.repeats = backlog.repeats.saturating_add(1);
                // They were checked when it came, and silence must not keep a lock on what has since been hidden.
                (backlog.repeats as usize == self.depth).then(|| last.empty_references());
                return Some((ReceivedInput { command: last.clone(), repeats: backlog.repeats, pace: 0 }, None));
            }
        }
    }

    /// Notes whether the input that `next` gave was refused, in which case it is never repeated. Says whether that is news.
    pub fn note_refused(&mut self, key: SessionKey, is_refused: bool) -> bool {
        let buffer = &mut self.buffers[key];
        buffer.backlog.last.take_if(|_| is_refused);
        !std::mem::replace(&mut buffer.is_refusing, is_refused) && is_refused
    }

    /// All that are waiting, for a gateway, which only passes them on.
    pub fn drain(&mut self) -> impl Iterator<Item = QueuedInput> {
        self.buffers.values_mut().flat_map(|buffer| buffer.backlog.queue.drain(..))
    }

    pub fn remove(&mut self, key: SessionKey) -> Option<Backlog> {
        let Buffer { backlog, transits, .. } = self.buffers.remove(key)?;
        Some(Backlog { spread: transits.map_or(backlog.spread, |transits| transits.spread()), ..backlog })
    }

    /// Carries on from what another worker removed.
    pub fn insert(&mut self, key: SessionKey, backlog: Backlog) {
        let commands = backlog.last.iter().chain(backlog.queue.iter().map(|input| &input.command));
        let newest = commands.map(ReceivedCommand::sequence).max().unwrap_or(0);
        self.buffers.insert(key, Buffer { backlog, newest, transits: None, holds: 0, is_refusing: false });
    }
}
