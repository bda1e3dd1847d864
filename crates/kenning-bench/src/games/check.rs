//! Checking a real client against the true world, by brute force. Kenning and the baseline meet the same terms.

use std::collections::VecDeque;

use super::motion::{Body, turn};
use super::sight::{Sight, Sights, team_of};
use super::world::World;
use super::{ANGLE_TOLERANCE, BANDS, LEAVE_RADIUS, WIDE_LEAVE_RADIUS, WIDE_RADIUS};
use crate::scene::{RADIUS, TOLERANCE};
use crate::verify::require;

/// The period of the slowest band.
pub(super) const SLOWEST: usize = BANDS[1].0 as usize;
/// How many ticks are remembered. That covers a fill, and the time between two matches of wide entities.
const DEPTH: usize = 10;
/// How far out the edge of a band or of a wide entity's range may be: an entity's slack and a Sphere's.
const DOUBT: f32 = 2.0 * RADIUS / 48.0;
const ROUNDING: f32 = 1e-4;

/// What a client has after a tick.
#[derive(Clone)]
pub(crate) struct Seen {
    pub player: usize,
    pub held: Vec<Held>,
    pub is_complete: bool,
    /// Its owner state: an exact position, and how many of its inputs have been applied.
    pub owner: Option<([f32; 3], u64)>,
    /// The events of this tick.
    pub hits: Vec<(u32, u8)>,
}

#[derive(Clone)]
pub(crate) struct Held {
    pub entity: usize,
    /// Where the client has it in this tick, and how far it goes in each.
    pub at: [f64; 3],
    pub step: [f64; 3],
    pub yaw: f32,
    pub pitch: f32,
    pub health: u8,
    pub ammo: Option<u8>,
}

impl Held {
    /// What is wrong with it, if it is taken for the truth of `age` ticks ago.
    pub fn fault(&self, age: usize, truth: &Body) -> Option<&'static str> {
        let miss = |axis: usize| f64::from(truth.at[axis]) - (self.at[axis] - self.step[axis] * age as f64);
        [
            ("position", (0..3).map(|axis| miss(axis).powi(2)).sum::<f64>().sqrt() <= TOLERANCE),
            ("yaw", turn(truth.yaw, self.yaw).abs() <= ANGLE_TOLERANCE + ROUNDING),
            ("pitch", (truth.pitch - self.pitch).abs() <= ANGLE_TOLERANCE + ROUNDING),
            ("health", truth.health == self.health),
        ]
        .into_iter()
        .find_map(|(what, is_right)| (!is_right).then_some(what))
    }
}

/// The bodies of the last few ticks, from the newest back.
#[derive(Default)]
pub(super) struct History(VecDeque<Vec<Body>>);

impl History {
    /// Remembers the last step, and says whether there is enough to check with.
    pub fn record(&mut self, world: &World) -> bool {
        self.0.truncate(DEPTH - 1);
        self.0.push_front(world.bodies.clone());
        self.0.len() == DEPTH
    }

    /// Says what is wrong, or else whether the view was whole.
    pub fn check(&self, world: &World, seen: &Seen) -> Result<bool, String> {
        let player = seen.player;
        require(seen.is_complete || self.may_be_filling(world, player), || "has a view that is not complete".into())?;
        let inputs = u64::from(world.tick - world.joined[player]);
        require(seen.owner == Some((world.bodies[player].at, inputs)), || "has the wrong owner state".into())?;

        let mut is_held = vec![false; world.bodies.len()];
        for held in &seen.held {
            is_held[held.entity] = true;
            self.check_values(world, player, held)?;
        }
        let centres = || Sights::followed(player, world).into_iter().chain([player]);
        let hidden = Vec::from_iter(world.sights.hidden(player, world));
        for (entity, &is_held) in is_held.iter().enumerate() {
            let away = |age: usize| centres().map(|it| self.distance(world, it, entity, age)).fold(f32::MAX, f32::min);
            let distance = away(0);
            let (mut must, mut may) = (distance < RADIUS - ROUNDING, distance <= LEAVE_RADIUS + ROUNDING);
            if world.wide().contains(&entity) {
                let mut distances = (0..DEPTH).map(away);
                must |= distances.clone().all(|distance| distance < WIDE_RADIUS - DOUBT);
                may |= distances.any(|distance| distance < WIDE_LEAVE_RADIUS + DOUBT);
            } else if entity < world.scene.players && world.pins(player).any(|pin| pin == entity) {
                (must, may) = (true, true);
            } else if hidden.contains(&entity) {
                (must, may) = (false, false);
            }
            require(is_held || !must || !seen.is_complete, || format!("lacks entity {entity}, {distance} m away"))?;
            require(may || !is_held, || format!("holds entity {entity}, {distance} m away"))?;
        }

        // One that has just left the view is heard for the last time.
        let was_in_reach =
            |entity: usize| centres().any(|it| self.distance(world, it, entity, 1) <= LEAVE_RADIUS + ROUNDING);
        let has_left = |entity: usize| !is_held[entity] && !hidden.contains(&entity) && was_in_reach(entity);
        let mut heard = seen.hits.clone();
        heard.retain(|hit| !(world.changes.hits.contains(hit) && has_left(hit.0 as usize)));
        let mut due: Vec<_> = world.changes.hits.iter().copied().filter(|hit| is_held[hit.0 as usize]).collect();
        [&mut heard, &mut due].into_iter().for_each(|hits| hits.sort_unstable());
        require(heard == due, || format!("heard the events {heard:?}, and not {due:?}"))?;
        Ok(seen.is_complete)
    }

    /// An entity must be as it was in one tick, which is no longer ago than its band allows.
    fn check_values(&self, world: &World, player: usize, held: &Held) -> Result<(), String> {
        let entity = held.entity;
        let has_teams = world.scene.sight == Some(Sight::TeamField) && entity < world.scene.movers();
        let ammo = (has_teams && team_of(entity) == team_of(player)).then_some(world.bodies[entity].health);
        require(held.ammo == ammo, || format!("has the wrong ammo for entity {entity}"))?;
        let ages = || (0..SLOWEST).flat_map(|its| (0..SLOWEST).map(move |ours| (its, ours)));
        let farthest = ages()
            .map(|(its, ours)| distance(world, self.0[its][entity].at, self.0[ours][player].at))
            .fold(0.0, f32::max);
        let period = BANDS.iter().rfind(|(_, beyond)| farthest + DOUBT > beyond * RADIUS).map_or(1, |band| band.0);
        let fault = |age: usize| held.fault(age, &self.0[age][entity]);
        match (0..usize::from(period)).map(fault).collect::<Option<Vec<_>>>() {
            Some(faults) => Err(format!("has the wrong {} for entity {entity}", faults[0])),
            None => Ok(()),
        }
    }

    /// Whether a player has lately joined, caught up or been teleported.
    fn may_be_filling(&self, world: &World, player: usize) -> bool {
        let since = world.joined[player].max(world.born[player]).max(world.behind_until[player]);
        let stride = |age: usize| distance(world, self.0[age - 1][player].at, self.0[age][player].at);
        world.tick - since < DEPTH as u32 || (1..DEPTH).any(|age| stride(age) > DOUBT / 2.0)
    }

    fn distance(&self, world: &World, player: usize, entity: usize, age: usize) -> f32 {
        distance(world, self.0[age][player].at, self.0[age][entity].at)
    }
}

pub(super) fn distance(world: &World, from: [f32; 3], to: [f32; 3]) -> f32 {
    let [x, y, z] = [to[0] - from[0], to[1] - from[1], if world.is_tall() { to[2] - from[2] } else { 0.0 }];
    (x * x + y * y + z * z).sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::games::tests::SMALL_MMO;
    use crate::games::{Contestant, Match};

    #[test]
    fn each_kind_of_mistake_is_caught() {
        let (mut game, mut history) = (Match::kenning(&SMALL_MMO, 1, SMALL_MMO.players).unwrap(), History::default());
        while !history.record(&game.world) {
            game.tick().unwrap();
        }
        let world = &game.world;
        let away = |seen: &Seen, entity: usize| history.distance(world, seen.player, entity, 0);
        let far_pin = |seen: &Seen| world.pins(seen.player).find(|&pin| away(seen, pin) > LEAVE_RADIUS);
        let far_wide = |seen: &Seen| world.wide().find(|&wide| (300.0..500.0).contains(&away(seen, wide)));
        let is_telling = |seen: &Seen| {
            let is_settled = !history.may_be_filling(world, seen.player);
            let has_moved = history.0[0][seen.player].at != history.0[1][seen.player].at;
            is_settled && has_moved && far_pin(seen).and(far_wide(seen)).is_some()
        };
        let seen = game.contestant.seen(world).unwrap().into_iter().find(is_telling).unwrap();
        assert_eq!(history.check(world, &seen), Ok(true));

        let own = seen.held.iter().position(|held| held.entity == seen.player).unwrap();
        let stranger = (world.scene.movers()..world.bodies.len()).find(|&prop| away(&seen, prop) > 300.0).unwrap();
        let as_it_was = |entity: usize, age: usize| {
            let Body { at, yaw, pitch, health } = history.0[age][entity];
            Held { entity, at: at.map(f64::from), step: [0.0; 3], yaw, pitch, health, ammo: None }
        };
        let assert_caught = |complaint: &str, spoil: &dyn Fn(&mut Seen)| {
            let mut spoilt = seen.clone();
            spoil(&mut spoilt);
            let verdict = history.check(world, &spoilt);
            assert!(verdict.as_ref().is_err_and(|wrong| wrong.contains(complaint)), "{complaint}: {verdict:?}");
        };
        assert_caught("wrong position", &|seen| seen.held[own].at[0] += 0.11);
        assert_caught("wrong position", &|seen| seen.held[own] = as_it_was(seen.player, 1));
        assert_caught("wrong yaw", &|seen| seen.held[own].yaw += 0.08);
        assert_caught("wrong pitch", &|seen| seen.held[own].pitch += 0.08);
        assert_caught("wrong health", &|seen| seen.held[own].health ^= 1);
        assert_caught("owner state", &|seen| seen.owner.as_mut().unwrap().0[0] += 0.001);
        assert_caught("owner state", &|seen| seen.owner.as_mut().unwrap().1 -= 1);
        assert_caught("not complete", &|seen| seen.is_complete = false);
        assert_caught("holds entity", &|seen| seen.held.push(as_it_was(stranger, 0)));
        assert_caught("heard the events", &|seen| seen.hits.push((0, 0)));
        for entity in [seen.player, far_pin(&seen).unwrap(), far_wide(&seen).unwrap()] {
            assert_caught("lacks entity", &|seen| seen.held.retain(|held| held.entity != entity));
        }
    }
}
