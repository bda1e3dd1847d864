//! The players of a scene, modelled or replayed, and a measure of how they move.

use fastrand::Rng;
use serde::Serialize;

use super::GameScene;
use super::motion::{Body, Runner};
use super::trace::Replay;
use crate::scene::TOLERANCE;

const SEED: u64 = 3;

#[derive(Clone)]
enum Player {
    Modelled(Runner),
    Replayed(Replay),
}

/// They have a generator of their own, so that they can be played without the rest of the world.
pub(super) struct Players {
    all: Vec<Player>,
    rng: Rng,
}

impl Players {
    pub fn new(scene: &GameScene) -> (Self, Vec<Body>) {
        let mut rng = Rng::with_seed(SEED);
        let (all, bodies) = (0..scene.players).map(|_| newcomer(scene, &mut rng)).unzip();
        (Self { all, rng }, bodies)
    }

    /// Puts another player in this one's place.
    pub fn replace(&mut self, player: usize, scene: &GameScene) -> Body {
        let body;
        (self.all[player], body) = newcomer(scene, &mut self.rng);
        body
    }

    /// Moves a player, and says whether its track ended, so that the body is that of a new entity.
    pub fn step(&mut self, player: usize, body: &mut Body, scene: &GameScene) -> bool {
        match &mut self.all[player] {
            Player::Modelled(runner) => {
                runner.step(body, scene, &mut self.rng);
                false
            }
            Player::Replayed(replay) => replay.step(body, scene.side, &mut self.rng),
        }
    }

    /// Plays all the ticks of a race. `visit` gets each player's index, its body, and whether that is new.
    pub fn rehearse(scene: &GameScene, mut visit: impl FnMut(usize, &Body, bool)) {
        let (mut players, mut bodies) = Self::new(scene);
        for tick in 0..=scene.ticks {
            for (player, body) in bodies.iter_mut().enumerate() {
                let is_new = tick == 0 || players.step(player, body, scene);
                visit(player, body, is_new);
            }
        }
    }
}

fn newcomer(scene: &GameScene, rng: &mut Rng) -> (Player, Body) {
    match &scene.trace {
        Some(trace) => {
            let replay = Replay::from_anywhere(trace, scene.side, rng);
            let body = replay.body();
            (Player::Replayed(replay), body)
        }
        None => {
            let body = Body::anywhere(scene, rng);
            (Player::Modelled(Runner::new(&body)), body)
        }
    }
}

/// How a scene's players move. The engine has no part in these, so they compare one game's motion with another's.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Habits {
    /// The share of ticks in which a player strays 5 cm from its segment, and begins one along its last step.
    pub segment_share: f64,
    /// The share of ticks in which a player's yaw changes, in 8 bits.
    pub yaw_share: f64,
    /// In metres a second.
    pub median_speed: f64,
}

impl Habits {
    pub(super) fn of(scene: &GameScene) -> Self {
        // Each player's last body, where its segment has it, and that segment's step.
        let mut reckonings = vec![(Body::default(), [0.0; 3], [0.0; 3]); scene.players];
        let (mut segments, mut yaws, mut strides) = (0, 0, Vec::new());
        Players::rehearse(scene, |player, body, is_new| {
            let (last, reckoned, step) = &mut reckonings[player];
            let from = |point: [f32; 3]| [0, 1, 2].map(|axis| body.at[axis] - point[axis]);
            let length = |vector: [f32; 3]| f64::from(vector.iter().map(|it| it * it).sum::<f32>().sqrt());
            *reckoned = [0, 1, 2].map(|axis| reckoned[axis] + step[axis]);
            if is_new {
                (*reckoned, *step) = (body.at, [0.0; 3]);
            } else {
                if length(from(*reckoned)) > TOLERANCE {
                    (*reckoned, *step, segments) = (body.at, from(last.at), segments + 1);
                }
                yaws += u32::from(body.yaw_code() != last.yaw_code());
                strides.push(length(from(last.at)));
            }
            *last = *body;
        });
        strides.sort_by(f64::total_cmp);
        let share = |count: u32| f64::from(count) / strides.len().max(1) as f64;
        let median_speed = strides.get(strides.len() / 2).map_or(0.0, |stride| stride * f64::from(scene.tick_hz));
        Self { segment_share: share(segments), yaw_share: share(yaws), median_speed }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::games::GAMES;

    #[test]
    fn the_model_is_within_a_fifth_of_the_recorded_match() {
        for scene in GAMES {
            let habits = Habits::of(&GameScene { players: 100, ..scene });
            for (modelled, recorded) in
                [(habits.segment_share, 0.607), (habits.yaw_share, 0.587), (habits.median_speed, 10.1)]
            {
                assert!((modelled / recorded - 1.0).abs() < 0.2, "{habits:?}");
            }
        }
    }
}
