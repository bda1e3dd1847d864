//! Inputs, from when they are due until an owner state reflects them. Times are in seconds.

use std::collections::VecDeque;
use std::fmt;
use std::ops::Range;

use kenning_wire::catalog::{Catalog, CommandInfo};
use kenning_wire::codec::Reader;
use kenning_wire::input::{AppliedInput, Input, InputsMessage, PACE_PARTS};
use kenning_wire::message::ClientMessage;
use kenning_wire::typed::Command;
use kenning_wire::value::{self, Value};
use smallvec::SmallVec;

use crate::NameOrIndex;

/// The inputs of a longer pause are never made. The server has repeated others in their place.
const LATEST: f64 = 0.1;
/// One input makes up this share of the steering that is owed, and no more ticks than can go unseen.
const STEERING_GAIN: f64 = 0.25;
const MOST_STEERING: f64 = 1.0 / 16.0;
/// What a message's inputs may count for, so that it fits the least datagram beside a Receipt.
const MESSAGE_BYTES: usize = 384;
const BYTES_AN_INPUT: usize = 16;
const SECONDS_KEPT: usize = 2;
const MORE_KEPT: usize = 16;

struct Made {
    command: u32,
    applied_tick: u64,
    drawn_tick: f64,
    fields: SmallVec<[u8; 32]>,
    due: f64,
    /// The steering before it, in ticks.
    steered: f64,
}

impl Made {
    fn on_the_wire(&self) -> Input<'_> {
        Input {
            command: self.command,
            applied_tick: self.applied_tick,
            drawn_tick: self.drawn_tick,
            fields: &self.fields,
        }
    }
}

pub struct Inputs {
    tick_hz: u32,
    /// Their numbers run up to `last`.
    pending: VecDeque<Made>,
    last: u64,
    /// How many of the newest have not been sent.
    unsent: usize,
    /// When the last was due, and when the next is.
    due: Option<[f64; 2]>,
    /// The ticks by which inputs have been put off in all, and by which the server would have them.
    steered: f64,
    target: f64,
    scratch: Vec<u8>,
}

impl Inputs {
    /// Their numbers go on from `last`.
    pub fn new(tick_hz: u32, last: u64) -> Self {
        let (pending, unsent, due, steered, target, scratch) = Default::default();
        Self { tick_hz, pending, last, unsent, due, steered, target, scratch }
    }

    fn next_due(&self, now: f64) -> f64 {
        self.due.map_or(now, |[_, next]| next.max(now - LATEST))
    }

    pub fn count_due(&self, now: f64) -> u32 {
        (((now - self.next_due(now)) * f64::from(self.tick_hz)).floor() + 1.0) as u32
    }

    /// How far the time has come from the last input to the next, from 0 to 1.
    pub fn progress(&self, now: f64) -> f64 {
        self.due.map_or(1.0, |[last, next]| ((now - last) / (next - last)).clamp(0.0, 1.0))
    }

    pub fn last(&self) -> u64 {
        self.last
    }

    /// Gives its number.
    pub fn push(&mut self, Input { command, applied_tick, drawn_tick, fields }: Input<'_>, now: f64) -> u64 {
        let period = 1.0 / f64::from(self.tick_hz);
        let due = self.next_due(now).min(now + period);
        if self.pending.len() == SECONDS_KEPT * self.tick_hz as usize + MORE_KEPT {
            self.pending.pop_front();
        }
        let (fields, steered) = (SmallVec::from_slice(fields), self.steered);
        self.pending.push_back(Made { command, applied_tick, drawn_tick, fields, due, steered });
        let steering = ((self.target - self.steered) * STEERING_GAIN).clamp(-MOST_STEERING, MOST_STEERING);
        (self.due, self.steered) = (Some([due, due + (1.0 + steering) * period]), self.steered + steering);
        (self.last, self.unsent) = (self.last + 1, self.pending.len().min(self.unsent + 1));
        self.last
    }

    fn first(&self) -> u64 {
        self.last + 1 - self.pending.len() as u64
    }

    pub fn settle(&mut self, AppliedInput { number, pace }: AppliedInput) {
        let Some(index) = number.checked_sub(self.first()) else { return };
        let index = index.min(self.pending.len() as u64) as usize;
        if let Some(made) = self.pending.get(index) {
            self.target = made.steered + f64::from(pace) / PACE_PARTS;
        }
        self.pending.drain(..self.pending.len().min(index + 1));
        self.unsent = self.unsent.min(self.pending.len());
    }

    /// For a new link, on which they would be stale.
    pub fn forget(&mut self) {
        self.pending.clear();
        (self.unsent, self.due, self.target) = (0, None, self.steered);
    }

    pub fn has_unsent(&self) -> bool {
        self.unsent > 0
    }

    /// For when the datagrams that had them may not have got through.
    pub fn resend(&mut self) {
        self.unsent = self.pending.len();
    }

    /// Appends a message with the next that are unsent, and with `repeats` as many before them as fit. There may be none.
    pub fn write(&mut self, repeats: bool, out: &mut Vec<u8>) {
        let (next, mut bytes) = (self.pending.len() - self.unsent, 0);
        let mut fits = |made: &&Made| {
            bytes += BYTES_AN_INPUT + made.fields.len();
            bytes <= MESSAGE_BYTES
        };
        let fresh = self.pending.range(next..).take_while(&mut fits).count();
        let repeated = self.pending.range(..next).rev().take_while(|made| repeats && fits(made)).count();
        self.unsent -= fresh;
        self.put(next - repeated..next + fresh, out);
    }

    fn put(&mut self, places: Range<usize>, out: &mut Vec<u8>) {
        let Some(last) = self.pending.range(places.clone()).next_back() else { return };
        self.scratch.clear();
        let mut before = None;
        for input in self.pending.range(places.clone()).map(Made::on_the_wire) {
            input.put(before.replace(input).as_ref(), &mut self.scratch);
        }
        let (first, due_ms) = (self.first() + places.start as u64, (last.due * 1e3).round() as u64 as u16);
        ClientMessage::Inputs(InputsMessage { first, due_ms, inputs: &self.scratch }).put(out);
    }

    /// Those up to `replayed` are marked as replays.
    pub fn pending<'a>(&'a self, catalog: &'a Catalog, replayed: u64) -> impl Iterator<Item = PendingInput<'a>> {
        (self.first()..).zip(&self.pending).map(move |(number, made)| PendingInput {
            number,
            is_replay: number <= replayed,
            command: made.command as usize,
            info: &catalog.commands[made.command as usize],
            fields: &made.fields,
        })
    }
}

/// An input that no owner state reflects yet. Its values are rounded as they travel, so they are the server's to the bit.
#[derive(Clone, Copy)]
pub struct PendingInput<'a> {
    number: u64,
    is_replay: bool,
    command: usize,
    info: &'a CommandInfo,
    fields: &'a [u8],
}

impl<'a> PendingInput<'a> {
    /// What sending it returned.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// Whether a [`Prediction`](crate::Prediction) has stepped through it before. Play a sound only if it has not.
    pub fn is_replay(&self) -> bool {
        self.is_replay
    }

    /// Its command's index in the catalog.
    pub fn command(&self) -> usize {
        self.command
    }

    /// Its command's entry in the catalog.
    pub fn info(&self) -> &'a CommandInfo {
        self.info
    }

    /// Its values, in catalog order.
    pub fn values(&self) -> impl Iterator<Item = Value> + use<'a> {
        let mut reader = Reader::new(self.fields);
        self.info.fields.iter().map(move |field| value::decode(&mut reader, &field.field_type).expect("we encoded it"))
    }

    /// One field's value.
    pub fn value<'n>(&self, field: impl Into<NameOrIndex<'n>>) -> Option<Value> {
        self.values().nth(field.into().find_field(&self.info.fields)?)
    }

    /// The input as a `C`, if that is what it is. It is as the server takes it, so a field that the server lacks is its zero.
    pub fn get<C: Command>(&self) -> Option<C> {
        let values = || SmallVec::<[Value; 8]>::from_iter(self.values());
        (self.info.name == C::NAME).then(|| C::read_fields(&self.info.fields, &mut values()))?
    }
}

impl fmt::Debug for PendingInput<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut input = f.debug_struct("PendingInput");
        input.field("name", &self.info.name).field("number", &self.number);
        input.field("values", &Vec::from_iter(self.values())).finish_non_exhaustive()
    }
}
