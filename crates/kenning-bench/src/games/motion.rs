//! Bodies, and how creatures and modelled players move.

use std::f32::consts::{FRAC_PI_2, FRAC_PI_4, PI, TAU};

use fastrand::Rng;

use super::{GameScene, PITCH_LIMIT};

/// In a scene with height, the floors that movers stand on are up to this high.
const HIGHEST_FLOOR: f32 = 16.0;

/// What holders are told of an entity. Angles are in radians.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Body {
    pub at: [f32; 3],
    pub yaw: f32,
    pub pitch: f32,
    pub health: u8,
}

impl Body {
    pub fn anywhere(scene: &GameScene, rng: &mut Rng) -> Self {
        let height = if scene.has_height { HIGHEST_FLOOR } else { 0.0 };
        let at = [scene.side, scene.side, height].map(|extent| extent * rng.f32());
        Self { at, yaw: TAU * rng.f32(), pitch: 0.0, health: 100 }
    }

    /// The yaw in 8 bits.
    #[inline]
    pub fn yaw_code(&self) -> u8 {
        (self.yaw * (256.0 / TAU) + 0.5) as u32 as u8
    }

    /// The pitch in 8 bits.
    #[inline]
    pub fn pitch_code(&self) -> u8 {
        ((self.pitch + PITCH_LIMIT) * (127.5 / PITCH_LIMIT) + 0.5) as u8
    }
}

/// The shorter turn from one direction to another.
pub(super) fn turn(from: f32, to: f32) -> f32 {
    (to - from + PI).rem_euclid(TAU) - PI
}

#[derive(Clone)]
pub(super) struct Creature {
    heading: f32,
    is_moving: bool,
}

impl Creature {
    const SPEED: f32 = 5.0;
    const TURN_RATE: f32 = 4.0;
    const HEADINGS_A_SECOND: f32 = 0.5;
    /// The share of creatures that stop or start in a second.
    const SWITCH_RATE: f32 = 0.1;
    /// The share that is standing at any time.
    const STANDING: f32 = 0.1;
    /// It turns back this far from the edge, which is more than it needs to turn round.
    const MARGIN: f32 = 3.0;

    pub fn new(body: &Body, rng: &mut Rng) -> Self {
        Self { heading: body.yaw, is_moving: rng.f32() >= Self::STANDING }
    }

    pub fn step(&mut self, body: &mut Body, scene: &GameScene, rng: &mut Rng) {
        let seconds = 1.0 / scene.tick_hz as f32;
        // Half the switches are stops and half are starts, so the share that stands stays as it is.
        let share_like_it = if self.is_moving { 1.0 - Self::STANDING } else { Self::STANDING };
        self.is_moving ^= rng.f32() < seconds * Self::SWITCH_RATE / 2.0 / share_like_it;
        if !self.is_moving {
            return;
        }
        let ([x, y, z], middle) = (body.at, scene.side / 2.0);
        if (x - middle).abs().max((y - middle).abs()) > middle - Self::MARGIN {
            self.heading = (middle - y).atan2(middle - x).rem_euclid(TAU);
        } else if rng.f32() < seconds * Self::HEADINGS_A_SECOND {
            self.heading = TAU * rng.f32();
        }
        let (wanted, most) = (turn(body.yaw, self.heading), seconds * Self::TURN_RATE);
        body.yaw = if wanted.abs() <= most { self.heading } else { (body.yaw + most.copysign(wanted)).rem_euclid(TAU) };
        let ((sin, cos), stride) = (body.yaw.sin_cos(), seconds * Self::SPEED);
        body.at = [(x + stride * cos).clamp(0.0, scene.side), (y + stride * sin).clamp(0.0, scene.side), z];
    }
}

/// A player of a fast shooter, with a mouse and keys. The constants are fitted to a recorded QuakeWorld match.
#[derive(Clone, Default)]
pub(super) struct Runner {
    velocity: [f32; 3],
    floor: f32,
    /// The speed that its keys ask for, and the direction, from where it faces.
    pace: f32,
    strafe: f32,
    yaw_rate: f32,
    pitch_rate: f32,
}

impl Runner {
    const SPEED: f32 = 11.0;
    const ACCELERATION: f32 = 60.0;
    const JUMP_SPEED: f32 = 8.4;
    const GRAVITY: f32 = 25.0;
    const STRAFES: [f32; 8] = [0.0, 0.0, 0.0, FRAC_PI_4, -FRAC_PI_4, FRAC_PI_2, -FRAC_PI_2, PI];
    // The mean time between two of each, in seconds.
    const NEW_KEYS: f32 = 0.45;
    const NEW_SWEEP: f32 = 0.25;
    const JUMP: f32 = 1.25;
    const TELEPORT: f32 = 12.0;

    pub fn new(body: &Body) -> Self {
        Self { floor: body.at[2], ..Self::default() }
    }

    pub fn step(&mut self, body: &mut Body, scene: &GameScene, rng: &mut Rng) {
        let seconds = 1.0 / scene.tick_hz as f32;
        if rng.f32() < seconds / Self::NEW_SWEEP {
            let is_at_rest = rng.f32() < 0.2;
            [self.yaw_rate, self.pitch_rate] = [2.0, 0.45].map(|typical| {
                // Most sweeps of a mouse are slow, and a few are very fast.
                let rate = typical * (-(1.0 - rng.f32()).ln()).powf(1.3);
                if is_at_rest { 0.0 } else { rate.copysign(rng.f32() - 0.5) }
            });
        }
        body.yaw = (body.yaw + seconds * self.yaw_rate).rem_euclid(TAU);
        if scene.has_height {
            // The further it looks from level, the sooner it looks back.
            if rng.f32() < 20.0 * seconds * body.pitch * self.pitch_rate.signum() {
                self.pitch_rate = -self.pitch_rate;
            }
            body.pitch = (body.pitch + seconds * self.pitch_rate).clamp(-FRAC_PI_2, FRAC_PI_2);
            self.jump_or_fall(body, seconds, rng);
        }

        if rng.f32() < seconds / Self::NEW_KEYS {
            self.pace = if rng.f32() < 0.15 { 0.0 } else { Self::SPEED };
            self.strafe = Self::STRAFES[rng.usize(..Self::STRAFES.len())];
        }
        let (sin, cos) = (body.yaw + self.strafe).sin_cos();
        let lack = [self.pace * cos - self.velocity[0], self.pace * sin - self.velocity[1]];
        let share = (seconds * Self::ACCELERATION / lack[0].hypot(lack[1])).min(1.0);
        let hop = if rng.f32() < seconds / Self::TELEPORT { 7.0 + 63.0 * rng.f32() } else { 0.0 };
        for (axis, direction) in [cos, sin].into_iter().enumerate() {
            self.velocity[axis] += share * lack[axis];
            // It slides along a wall.
            body.at[axis] = (body.at[axis] + seconds * self.velocity[axis]).clamp(0.0, scene.side);
            let is_clear = (0.0..scene.side).contains(&(body.at[axis] + hop * direction));
            body.at[axis] += if is_clear { hop * direction } else { -hop * direction };
        }
    }

    fn jump_or_fall(&mut self, body: &mut Body, seconds: f32, rng: &mut Rng) {
        self.velocity[2] = match body.at[2] > self.floor {
            true => self.velocity[2] - seconds * Self::GRAVITY,
            false if rng.f32() < seconds / Self::JUMP => Self::JUMP_SPEED,
            false => 0.0,
        };
        body.at[2] = (body.at[2] + seconds * self.velocity[2]).max(self.floor);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::games::MMO;

    #[test]
    fn a_tenth_of_creatures_stop_or_start_in_each_second() {
        let (rng, mut switches, mut metres) = (&mut Rng::with_seed(1), 0, 0.0);
        for _ in 0..1_000 {
            let mut body = Body::anywhere(&MMO, rng);
            let mut creature = Creature::new(&body, rng);
            for _ in 0..10 * MMO.tick_hz {
                let (was_moving, before) = (creature.is_moving, body);
                creature.step(&mut body, &MMO, rng);
                switches += usize::from(was_moving != creature.is_moving);
                metres += (body.at[0] - before.at[0]).hypot(body.at[1] - before.at[1]);
                assert!(turn(before.yaw, body.yaw).abs() <= 4.001 / MMO.tick_hz as f32);
            }
        }
        assert!((900..1_100).contains(&switches), "{switches}");
        assert!((44_000.0..46_000.0).contains(&metres), "{metres}");
    }
}
