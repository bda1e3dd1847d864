//! What a bot does every few seconds.

use std::time::Duration;

use kenning_wire::catalog::{Catalog, CommandInfo, FieldInfo};
use kenning_wire::field_type::{FieldType, required};
use kenning_wire::value::{self, Value};

/// The viewer's command for a double click, which the demo obeys.
const WALK: &str = "WalkTo";
const GOAL: &str = "point";
const STROLL_METRES: f64 = 90.0;

pub fn first_pause() -> Duration {
    Duration::from_millis(fastrand::u64(100..1_000))
}

pub fn next_pause() -> Duration {
    Duration::from_millis(fastrand::u64(2_000..7_000))
}

/// The command to walk and its index, if the server has it.
pub fn find_walk(catalog: &Catalog) -> Option<(usize, &CommandInfo)> {
    let is_goal = |field: &FieldInfo| field.name == GOAL && matches!(required(&field.field_type), FieldType::Vec3(_));
    catalog.commands.iter().enumerate().find(|(_, command)| command.name == WALK && command.fields.iter().any(is_goal))
}

/// A value for each field of the command to walk. Any beside the goal gets its default, or else its zero.
pub fn walk_to(goal: [f64; 3], walk: &CommandInfo) -> impl Iterator<Item = (&FieldInfo, Value)> {
    walk.fields.iter().map(move |field| match &field.default {
        _ if field.name == GOAL => (field, Value::Vec3(goal)),
        Some(default) => (field, default.clone()),
        None => (field, value::zero(&field.field_type)),
    })
}

/// A realm's corners.
#[derive(Clone, Copy)]
pub struct Bounds {
    pub min: [f64; 3],
    pub max: [f64; 3],
}

impl Bounds {
    /// Somewhere to point a camera, since a ClientRegion shows nothing without a footprint.
    pub fn footprint(self, max_edge: f64) -> [[f64; 2]; 4] {
        let [x, y] = [0, 1].map(|axis| self.min[axis] + fastrand::f64() * (self.max[axis] - self.min[axis]));
        let half = max_edge / 4.0;
        [[x - half, y - half], [x + half, y - half], [x + half, y + half], [x - half, y + half]]
    }

    pub fn goal_near(self, home: [f64; 3]) -> [f64; 3] {
        let strayed = home.map(|at| at + (fastrand::f64() * 2.0 - 1.0) * STROLL_METRES);
        [0, 1, 2].map(|axis| strayed[axis].max(self.min[axis]).min(self.max[axis]))
    }
}
