//! Wolves that swerve in every tick, and so always have motion to send.

use kenning::Entity;

use crate::game::{Game, Player, Wolf};

const TOLERANCE: f64 = 0.06;

pub struct Pack {
    /// Each with where it is.
    wolves: Vec<(Entity, [f32; 2])>,
    whims: fastrand::Rng,
    health: u32,
}

impl Pack {
    pub fn new(game: &mut Game, count: usize) -> Self {
        let wolves = (0..count).map(|_| (game.wolf([100.0, 100.0], 0), [100.0, 100.0])).collect();
        Self { wolves, whims: fastrand::Rng::with_seed(1), health: 0 }
    }

    pub fn swerve(&mut self, game: &mut Game) {
        for (wolf, at) in &mut self.wolves {
            *at = at.map(|x| (x + self.whims.f32() - 0.5).clamp(50.0, 150.0));
            game.server.set_position(*wolf, *at).unwrap();
        }
    }

    /// Changes what goes on the stream.
    pub fn heal(&mut self, game: &mut Game) {
        self.health += 1;
        self.wolves.iter().for_each(|&(wolf, _)| game.server.set(wolf, Wolf::HEALTH, self.health).unwrap());
    }

    /// Whether a player has each of them as it is, and at rest.
    pub fn is_held_by(&self, player: &Player, game: &Game) -> bool {
        let store = player.connection.store();
        self.wolves.iter().all(|&(wolf, at)| {
            game.server.network_id(wolf).and_then(|id| store.entity(id)).is_some_and(|held| {
                let [x, y, _] = held.position(store.tick() as f64 + 1000.0).unwrap();
                let miss = (x - f64::from(at[0])).hypot(y - f64::from(at[1]));
                miss <= TOLERANCE && held.get(Wolf::HEALTH) == Some(self.health)
            })
        })
    }
}
