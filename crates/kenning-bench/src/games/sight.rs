//! What it costs to say who sees what: `mmo` with one tool added, against `mmo` without.

use kenning::{Archetype, Entity, Server, Session, Viewpoint};

use super::check::distance;
use super::world::World;
use super::{ANGLE_TOLERANCE, GameScene, MMO, Match, REAL_CLIENTS};
use crate::figures::mean_ms;
use crate::growth::Row;
use crate::race::{BLOCKS, TICKS_PER_BLOCK};
use crate::{Failure, fog};

const TEAMS: usize = 4;
const HIDDEN: usize = 20;
/// A session's hidden entities are drawn from this many of the movers that start nearest to it.
const HIDEABLE: usize = 40;
const SESSIONS_PER_VIEWPOINT: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Sight {
    /// Each mover is in one of four teams, and has a field for it that changes whenever its health does.
    TeamField,
    /// Each session has 20 movers hidden from it, of which one is replaced each second.
    Hiding,
    /// Every tenth session also sees around a creature of its own, wherever that goes.
    Viewpoints,
}

pub(super) fn team_of(index: usize) -> u32 {
    1 << (index % TEAMS)
}

/// A `Walker` with a team field.
#[derive(Archetype)]
#[net(name = "Walker")]
pub(super) struct Teammate {
    #[net(position)]
    pub at: [f32; 3],
    #[net(angle, bits = 8, smooth, tolerance = ANGLE_TOLERANCE)]
    pub yaw: f32,
    pub health: u8,
    #[net(team, to = "none")]
    pub side: u32,
    #[net(to = "team")]
    pub ammo: u8,
}

/// What each player's session is steered to see, by the world's indices.
#[derive(Default)]
pub(super) struct Sights {
    hideable: Vec<Vec<usize>>,
}

impl Sights {
    pub fn new(world: &World) -> Self {
        let nearest = |player: usize| {
            let mut creatures = Vec::from_iter(world.scene.players + world.scene.wide..world.scene.movers());
            let away = |&it: &usize| distance(world, world.bodies[player].at, world.bodies[it].at).to_bits();
            creatures.select_nth_unstable_by_key(HIDEABLE, away);
            creatures.into_iter().take(HIDEABLE).collect()
        };
        let players = 0..if world.scene.sight == Some(Sight::Hiding) { world.scene.players } else { 0 };
        Self { hideable: players.map(nearest).collect() }
    }

    /// Sessions take turns to have theirs changed.
    pub fn hidden(&self, player: usize, world: &World) -> impl Iterator<Item = usize> {
        let first = (world.tick as usize + player) / world.scene.tick_hz as usize;
        self.hideable.get(player).into_iter().flatten().copied().cycle().skip(first % HIDEABLE).take(HIDDEN)
    }

    pub fn followed(player: usize, world: &World) -> Option<usize> {
        let has_one = world.scene.sight == Some(Sight::Viewpoints) && player.is_multiple_of(SESSIONS_PER_VIEWPOINT);
        has_one.then(|| world.scene.players + world.scene.wide + player)
    }

    pub fn steer(
        &self,
        server: &mut Server,
        (sessions, entities): (&[Option<Session>], &[Entity]),
        world: &World,
    ) -> Result<(), Failure> {
        let (Some(sight), period) = (world.scene.sight, world.scene.tick_hz as usize) else { return Ok(()) };
        let turns = (period - world.tick as usize % period) % period..self.hideable.len();
        for player in world.changes.joined.iter().map(|&it| it as usize).chain(turns.step_by(period)) {
            let session = sessions[player].ok_or("a player has no session")?;
            match sight {
                Sight::TeamField => server.set_mask(session, team_of(player)),
                Sight::Hiding => {
                    server.set_hidden(session, &Vec::from_iter(self.hidden(player, world).map(|it| entities[it])))
                }
                Sight::Viewpoints => {
                    let followed = Self::followed(player, world).map(|it| Viewpoint::Follow(entities[it]));
                    server.set_viewpoints(session, followed.as_slice())
                }
            }?;
        }
        Ok(())
    }
}

/// Measures each tool, and gives each row to `report` as it is ready.
pub fn cost_of_sight(mut report: impl FnMut(Row) -> Result<(), Failure>) -> Result<(), Failure> {
    for (what, sight) in [
        ("mmo with a team field on every mover", Sight::TeamField),
        ("mmo with 20 hidden entities a session", Sight::Hiding),
        ("mmo with a second viewpoint for a tenth of the sessions", Sight::Viewpoints),
    ] {
        report(Row { what, value: compare(&MMO, sight)?, unit: "x time" })?;
    }
    fog::measure(report)
}

fn compare(scene: &GameScene, sight: Sight) -> Result<f64, Failure> {
    let [with, without] =
        [Some(sight), None].map(|sight| Match::kenning(&GameScene { sight, ..scene.clone() }, 1, REAL_CLIENTS));
    let mut runs = [(with?, Vec::new()), (without?, Vec::new())];
    for _ in 0..BLOCKS {
        for (game, samples) in &mut runs {
            (0..TICKS_PER_BLOCK).try_for_each(|_| game.tick().map(|sample| samples.push(sample)))?;
        }
    }
    runs.iter_mut().try_for_each(|(game, _)| game.verify())?;
    let [with, without] = runs.map(|(_, samples)| mean_ms(&samples, |sample| sample.time));
    Ok(with / without)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::games::tests::SMALL_MMO;

    #[test]
    fn each_tool_changes_what_is_sent_and_leaves_every_client_right() {
        let mut hashes = [None, Some(Sight::TeamField), Some(Sight::Hiding), Some(Sight::Viewpoints)].map(|sight| {
            let mut game = Match::kenning(&GameScene { sight, ..SMALL_MMO }, 1, SMALL_MMO.players).unwrap();
            game.verify().unwrap();
            game.hash()
        });
        hashes.sort_unstable();
        assert!(hashes.windows(2).all(|pair| pair[0] != pair[1]));
    }
}
