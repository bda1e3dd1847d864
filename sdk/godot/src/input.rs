//! An input, and the step function that both ends give it to.

use godot::prelude::*;

use crate::failure::{Outcome, invalid};

const STEP: &str = "_kenning_step";

/// What a player's hands did in one tick.
///
/// The server, and the client that predicts it, both give it to `_kenning_step(input, delta)` of the controlled node.
#[derive(GodotClass)]
#[class(no_init)]
pub struct KenningInput {
    /// The name of its command.
    #[var(no_set)]
    pub name: GString,
    /// The value of each field, by name.
    #[var(no_set)]
    pub fields: VarDictionary,
    /// Its number among the session's inputs, from 1.
    #[var(no_set)]
    pub number: i64,
    /// Who sent it. It is 0 on a client.
    #[var(no_set)]
    pub session: i64,
    /// On the server, how many times in a row it has stood in for one that came late. Fire no second shot for a repeat.
    #[var(no_set)]
    pub repeats: i64,
    /// On the server, the moment that its client was drawing, to rewind to.
    #[var(no_set)]
    pub drawn_tick: f64,
    /// On a client, whether it has been stepped before. Play sounds and effects only if not.
    #[var(no_set)]
    pub is_replay: bool,
}

pub fn has_step(node: &Gd<Node>) -> bool {
    node.has_method(STEP)
}

pub fn step(node: &Gd<Node>, input: &Gd<KenningInput>, tick_hz: u32) -> Outcome {
    let called = node.clone().try_call(STEP, vslice![*input, 1.0 / f64::from(tick_hz)]);
    called.map(drop).map_err(|_| invalid(format_args!("{node}: {STEP} must take a KenningInput and a float")))
}
