//! The map. Kenning knows of walls only for the fog, so stopping players and shots is the game's.

use std::sync::LazyLock;

/// Each one's lowest and highest corner. The page reads the same file.
pub static WALLS: LazyLock<Vec<[[f64; 2]; 2]>> =
    LazyLock::new(|| serde_json::from_str(include_str!("../walls.json")).expect("it is a list of rectangles"));

/// Whether a point is within `margin` of a wall.
pub fn is_blocked(at: [f64; 2], margin: f64) -> bool {
    WALLS.iter().any(|[min, max]| (0..2).all(|axis| at[axis] > min[axis] - margin && at[axis] < max[axis] + margin))
}

/// How far a shot flies, up to `range`.
pub fn free_length(from: [f64; 2], heading: [f64; 2], range: f64) -> f64 {
    let mut lengths = (0..).map(|step| f64::from(step) / 10.0).take_while(|&length| length < range);
    lengths.find(|length| is_blocked([0, 1].map(|axis| from[axis] + heading[axis] * length), 0.0)).unwrap_or(range)
}
