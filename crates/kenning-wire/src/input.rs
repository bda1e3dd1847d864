//! A client's inputs, and what its owner state says of them.
#![allow(missing_docs, reason = "docs/reference/protocol.md describes each field")]

use crate::codec::{Decoded, Malformed, Put, Reader, require};

/// The most bytes of an input's values, so that a datagram holds several.
pub const MOST_INPUT_BYTES: usize = 112;
/// A pace counts these parts of a tick.
pub const PACE_PARTS: f64 = 16.0;
/// What an SDK's render delay adds to the time between frames, in ticks.
pub const SPARE_TICKS: f64 = 0.25;
const DRAWN_PARTS: f64 = 256.0;

/// The last input that an owner state reflects.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct AppliedInput {
    pub number: u64,
    /// How much later it could have been due, and still have come in time.
    pub pace: i8,
}

impl AppliedInput {
    /// Its number counts from `before`, which is 0 except in a step.
    #[inline]
    pub fn put(self, before: u64, out: &mut Vec<u8>) {
        out.var(self.number - before);
        out.u8(self.pace as u8);
    }

    pub fn read(before: u64, reader: &mut Reader<'_>) -> Decoded<Self> {
        let number = before + reader.var53()?;
        require(number >> 53 == 0, "the last input applied is over 53 bits")?;
        Ok(Self { number, pace: reader.u8()? as i8 })
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Input<'a> {
    pub command: u32,
    pub applied_tick: u64,
    pub drawn_tick: f64,
    /// The encoded values.
    pub fields: &'a [u8],
}

impl Input<'_> {
    /// Appends it to a message, after the one `before`.
    pub fn put(&self, before: Option<&Self>, out: &mut Vec<u8>) {
        let is_same = before.is_some_and(|before| (before.command, before.fields) == (self.command, self.fields));
        out.var(if is_same { 0 } else { self.command + 1 });
        out.var(self.applied_tick.saturating_sub(before.map_or(0, |before| before.applied_tick)));
        out.zig((((self.applied_tick as f64 - self.drawn_tick) * DRAWN_PARTS).round() as i32).into());
        out.raw(if is_same { &[] } else { self.fields });
    }
}

/// Inputs whose numbers follow each other.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct InputsMessage<'a> {
    pub first: u64,
    /// When the last was due, on the client's clock.
    pub due_ms: u16,
    pub inputs: &'a [u8],
}

impl<'a> InputsMessage<'a> {
    /// Visits each with its number. `skip_fields` reads past the values of a command.
    #[inline]
    pub fn for_each(
        &self,
        skip_fields: impl Fn(u32, &mut Reader<'_>) -> Decoded<()>,
        mut visit: impl FnMut(u64, Input<'a>),
    ) -> Decoded<()> {
        require(self.first != 0 && !self.inputs.is_empty(), "inputs are numbered from 0, or there are none")?;
        let (reader, mut before, mut number) = (&mut Reader::new(self.inputs), None::<Input<'a>>, self.first);
        while !reader.is_empty() {
            let command = reader.var32()?.checked_sub(1);
            let applied_tick = before.map_or(0, |before| before.applied_tick) + reader.var53()?;
            require((number | applied_tick) >> 53 == 0, "an input's number or tick is over 53 bits")?;
            let (drawn_tick, rest) = (applied_tick as f64 - f64::from(reader.zig32()?) / DRAWN_PARTS, reader.rest());
            let input = match (command, before) {
                (Some(command), _) => {
                    skip_fields(command, reader)?;
                    Input { command, applied_tick, drawn_tick, fields: reader.read_since(rest) }
                }
                (None, Some(before)) => Input { applied_tick, drawn_tick, ..before },
                (None, None) => return Err(Malformed("the first input of a message has no values")),
            };
            visit(number, input);
            (before, number) = (Some(input), number + 1);
        }
        Ok(())
    }
}
