//! The steps that look at inputs and at a prediction.

use std::time::Duration;

use kenning_client::{Client, Prediction};
use kenning_wire::blend::components;

use super::spelling::roughly;

pub fn inputs(client: &mut Client, now: Duration) -> Vec<String> {
    let (due, applied) = (client.inputs_due(now), client.store().last_input());
    vec![format!("inputs due={due} applied={applied} pending={}", client.pending_inputs().count())]
}

pub fn predict(prediction: &mut Prediction<[f64; 3]>, client: &Client, now: Duration) -> Vec<String> {
    let mut lines = Vec::new();
    prediction.update(
        client,
        now,
        |owned| owned.offset().or(owned.position()),
        |at, input| {
            lines.push(format!("{} {}", if input.is_replay() { "replay" } else { "step" }, input.number()));
            at.iter_mut().zip(input.values()).for_each(|(coordinate, value)| *coordinate += components(&value)[0]);
        },
    );
    let found = prediction.state().zip(prediction.drawn_position());
    let found = found.map_or("-".into(), |(state, drawn)| format!("{} {}", roughly(state), roughly(&drawn)));
    lines.push(format!("predicted {} {found}", prediction.corrections()));
    lines
}
