//! An input as the application is handed it.

use kenning_wire::input::AppliedInput;
use kenning_wire::typed::Command;
use kenning_wire::value::Value;

use crate::base::{RealmId, Session};
use crate::session::ReceivedCommand;

/// What a session's player does in one tick, from [`Server::poll_input`](crate::Server::poll_input).
#[derive(Clone, Debug)]
pub struct ReceivedInput {
    /// Its sequence is the input's number.
    pub(crate) command: ReceivedCommand,
    pub(super) repeats: u32,
    pub(super) pace: i8,
}

impl ReceivedInput {
    /// What its client is told once it is applied. A repeat applies nothing new.
    pub(crate) fn applied(&self) -> Option<AppliedInput> {
        (!self.is_repeat()).then(|| AppliedInput { number: self.number(), pace: self.pace })
    }

    /// Who sent it.
    pub fn session(&self) -> Session {
        self.command.session()
    }

    /// The session's realm when it arrived, which its positions are in.
    pub fn realm(&self) -> Option<RealmId> {
        self.command.realm()
    }

    /// The name of its declaration.
    pub fn name(&self) -> &str {
        self.command.name()
    }

    /// Its number among the session's inputs, from 1. There is a gap where some were lost or dropped.
    pub fn number(&self) -> u64 {
        self.command.sequence()
    }

    /// Whether none came in time, so that this is the last one again. Do not fire a second shot for it.
    pub fn is_repeat(&self) -> bool {
        self.repeats > 0
    }

    /// How many times in a row it has now been repeated. Many mean that the client has paused, or lost its link.
    pub fn repeats(&self) -> u32 {
        self.repeats
    }

    /// The moment that its client was drawing, as for a [command](ReceivedCommand::drawn_tick). A repeat's is a tick later.
    pub fn drawn_tick(&self) -> f64 {
        self.command.drawn_tick()
    }

    /// The input as a `C`, if that is what it is. A reference to an entity that the session neither held nor controlled
    /// has been emptied.
    pub fn get<C: Command>(&self) -> Option<C> {
        self.command.get()
    }

    /// The value of each field, with no copy kept.
    #[doc(hidden)]
    pub fn decode(&self) -> impl Iterator<Item = Value> {
        self.command.decode()
    }

    /// The name and value of each field.
    pub fn values(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.command.values()
    }
}
