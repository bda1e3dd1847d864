//! Checking what clients ended up with against the true world, by brute force.

use anyhow::{Context, Result, bail, ensure};
use kenning_bench::contest::{RADIUS, Truth};
use serde::Deserialize;

/// How many sessions have a real client, at the least.
pub const REAL_CLIENTS: usize = 8;
/// An entity this near a view's rim, in metres, may be rounded to either side.
const RIM: f32 = 0.01;

/// An entity as a client has it. It is recognised by its position, so that no library sends an id just for the check.
#[derive(Clone, Copy, Deserialize)]
pub struct Held {
    pub position: [f32; 2],
    pub byte: u8,
}

/// `views` are those of the first sessions. A position may be `tolerance` metres off.
pub fn check_views(truth: &Truth, views: Vec<Vec<Held>>, tolerance: f32) -> Result<()> {
    ensure!(views.len() >= REAL_CLIENTS, "only {} sessions have a client", views.len());
    views.into_iter().enumerate().try_for_each(|(session, view)| {
        check_view(truth, truth.viewpoints()[session], view, tolerance).with_context(|| format!("session {session}"))
    })
}

fn check_view(truth: &Truth, eye: [f32; 2], mut unmatched: Vec<Held>, tolerance: f32) -> Result<()> {
    for (entity, (&position, &byte)) in truth.positions().iter().zip(truth.bytes()).enumerate() {
        let overshoot = distance(position, eye) - RADIUS;
        if overshoot > RIM {
            continue;
        }
        match unmatched.iter().position(|held| distance(held.position, position) <= tolerance) {
            Some(index) => ensure!(unmatched.swap_remove(index).byte == byte, "has the wrong byte for entity {entity}"),
            None => ensure!(overshoot > -RIM, "lacks entity {entity}, or has it in the wrong place"),
        }
    }
    match unmatched.first() {
        Some(held) => bail!("holds an entity at {:?} that it should not", held.position),
        None => Ok(()),
    }
}

fn distance(from: [f32; 2], to: [f32; 2]) -> f32 {
    (to[0] - from[0]).hypot(to[1] - from[1])
}
