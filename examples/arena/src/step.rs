//! What one input does to a player. `web/step.ts` does the same sums in the same order, so the two agree to the bit.

use crate::schema::{Controls, Player, SIZE, TICK_HZ};
use crate::walls::is_blocked;

pub const RADIUS: f64 = 0.6;
const SPEED: f64 = 9.0;
const GRIP: f64 = 0.25;

pub enum Weapon {
    Rifle,
    Rocket,
}

/// Gives the weapon that it fires.
pub fn step(player: &mut Player, controls: &Controls) -> Option<Weapon> {
    // A client can send any number, so only its sign counts.
    let keys = [controls.east, controls.south].map(|key| f64::from(key.signum()));
    let speed = SPEED / (keys[0] * keys[0] + keys[1] * keys[1]).sqrt().max(1.0);
    for axis in 0..2 {
        player.velocity[axis] += (keys[axis] * speed - player.velocity[axis]) * GRIP;
        if player.velocity[axis].abs() < 0.01 {
            player.velocity[axis] = 0.0;
        }
        let mut to = player.at;
        to[axis] = (to[axis] + player.velocity[axis] / f64::from(TICK_HZ)).clamp(RADIUS, SIZE[axis] - RADIUS);
        if !is_blocked(to, RADIUS) {
            player.at = to;
        }
    }
    player.reload = player.reload.saturating_sub(1);
    if player.reload > 0 || !(controls.rifle || controls.rocket) {
        return None;
    }
    player.reload = if controls.rocket { 24 } else { 9 };
    Some(if controls.rocket { Weapon::Rocket } else { Weapon::Rifle })
}
