//! What a byte budget leaves of `siege`: how much of each view, and how fresh.

use std::collections::VecDeque;

use super::check::distance;
use super::{Contestant, GameScene, Match, REAL_CLIENTS, SIEGE};
use crate::Failure;
use crate::growth::Row;
use crate::scene::RADIUS;

const SETTLING_SECONDS: u32 = 5;
const SECONDS: u32 = 20;
/// In metres.
const NEAR: f32 = 20.0;

/// Summed over ticks and real clients.
#[derive(Default)]
struct Tally {
    bytes: usize,
    in_range: usize,
    held: usize,
    near: usize,
    fresh: usize,
    /// In ticks.
    oldest: usize,
}

/// Plays `siege` with this many bytes a second for each session, and compares the real clients with the truth.
pub fn under_budget(bytes_per_second: u32) -> Result<Vec<Row>, Failure> {
    let scene = GameScene { byte_budget: Some(bytes_per_second), ..SIEGE };
    let tally = measure(&scene, SECONDS)?;
    let percent = |part: usize, whole: usize| 100.0 * part as f64 / whole.max(1) as f64;
    let rows = [
        ("sent to a session", tally.bytes as f64 / f64::from(SECONDS) / scene.players as f64, "B/s"),
        ("held, of those in range", percent(tally.held, tally.in_range), "%"),
        ("fresh, of those within 20 m", percent(tally.fresh, tally.near), "%"),
        ("the oldest that is held", 1e3 * tally.oldest as f64 / f64::from(scene.tick_hz), "ms"),
    ];
    Ok(rows.into_iter().map(|(what, value, unit)| Row { what, value, unit }).collect())
}

fn measure(scene: &GameScene, seconds: u32) -> Result<Tally, Failure> {
    let (mut game, mut tally, mut past) = (Match::kenning(scene, 1, REAL_CLIENTS)?, Tally::default(), VecDeque::new());
    for tick in 0..(SETTLING_SECONDS + seconds) * scene.tick_hz {
        let bytes = game.tick()?.bytes;
        past.truncate(scene.tick_hz as usize);
        past.push_front(game.world.bodies.clone());
        if tick < SETTLING_SECONDS * scene.tick_hz {
            continue;
        }
        tally.bytes += bytes;
        for seen in game.contestant.seen(&game.world)? {
            let away = |entity: usize| distance(&game.world, past[0][seen.player].at, past[0][entity].at);
            tally.in_range += (0..past[0].len()).filter(|&entity| away(entity) < RADIUS).count();
            tally.near += (0..past[0].len()).filter(|&entity| away(entity) < NEAR).count();
            for held in &seen.held {
                let age = (0..past.len()).find(|&age| held.fault(age, &past[age][held.entity]).is_none());
                let age = age.ok_or_else(|| game.blame(format!("session {} is wrong", seen.player).into()))?;
                tally.held += usize::from(away(held.entity) < RADIUS);
                tally.fresh += usize::from(away(held.entity) < NEAR && age == 0);
                tally.oldest = tally.oldest.max(age);
            }
        }
    }
    Ok(tally)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn far_things_get_slower_and_none_is_dropped() {
        let scene = |byte_budget| GameScene { players: 40, creatures: 40, byte_budget, trace: None, ..SIEGE };
        let free = measure(&scene(None), 2).unwrap();
        let tight = measure(&scene(Some((free.bytes * 6 / 10 / 2 / 40) as u32)), 2).unwrap();
        assert!(tight.bytes < free.bytes * 6 / 10, "{} of {}", tight.bytes, free.bytes);
        assert!((free.oldest + 1..SIEGE.tick_hz as usize).contains(&tight.oldest), "{} ticks old", tight.oldest);
        assert_eq!((tight.held, tight.fresh), (free.held, free.fresh));
    }
}
