//! Movers that go on by the velocity that the game gave them, until it writes a position with none.

use indexmap::IndexMap;

use super::Movers;
use crate::base::{Entity, Tick};
use crate::store::Store;

#[derive(Clone, Copy)]
struct Coast {
    /// In metres a second.
    velocity: [f64; 3],
    archetype: u16,
    /// Whether the game has written its position since the last tick.
    is_written: bool,
}

#[derive(Default)]
pub(super) struct Coasts {
    coasts: IndexMap<Entity, Coast, foldhash::fast::RandomState>,
    /// By archetype, up to the last that has had one, so that writes to the others need no look here.
    counts: Vec<u32>,
}

impl Coasts {
    #[inline]
    pub fn has_any(&self, archetype: u16) -> bool {
        self.counts.get(usize::from(archetype)).is_some_and(|&count| count != 0)
    }

    #[inline(never)]
    pub fn note_write(&mut self, entity: Entity) {
        self.coasts.get_mut(&entity).into_iter().for_each(|coast| coast.is_written = true);
    }

    pub fn velocity(&self, entity: Entity) -> Option<[f64; 3]> {
        self.coasts.get(&entity).map(|coast| coast.velocity)
    }

    fn insert(&mut self, entity: Entity, coast: Coast) {
        let archetype = usize::from(coast.archetype);
        self.counts.resize(self.counts.len().max(archetype + 1), 0);
        self.counts[archetype] += u32::from(self.coasts.insert(entity, coast).is_none());
    }

    fn remove(&mut self, entity: Entity) {
        self.coasts.swap_remove(&entity).into_iter().for_each(|coast| self.counts[usize::from(coast.archetype)] -= 1);
    }
}

impl Movers {
    /// Has an entity go on by a velocity from its next step, or stand, with no word to clients. It is for a handover.
    pub fn hand_coast(&mut self, entity: Entity, archetype: u16, velocity: Option<[f64; 3]>) {
        match velocity {
            Some(velocity) => self.coasts.insert(entity, Coast { velocity, archetype, is_written: false }),
            None => self.coasts.remove(entity),
        }
    }

    /// Takes the step of each coasting mover, as the last of the writes after `last_tick`. Of the velocities that were
    /// given it keeps those that clients could not tell from positions: where a coast begins or ends, or after a jump.
    pub fn coast(&mut self, last_tick: Tick, store: &mut Store) {
        for index in (0..self.coasts.coasts.len()).rev() {
            let (&entity, &coast) = self.coasts.coasts.get_index(index).expect("it is within the length");
            let goes_on = match self.velocities.get(&entity).copied() {
                given if coast.is_written => given.is_some(),
                given => self.step(entity, given.unwrap_or(coast.velocity), last_tick, store),
            };
            match goes_on {
                true => self.coasts.coasts[index].is_written = false,
                false => self.coasts.remove(entity),
            }
        }
        self.velocities.retain(|&entity, &mut velocity| {
            let Some((slot, record)) = store.entities().find(entity) else { return false };
            let is_news = self.coasts.velocity(entity).is_none() || store.is_placed(slot) || velocity == [0.0; 3];
            match velocity == [0.0; 3] {
                true => self.coasts.remove(entity),
                false => {
                    self.coasts.insert(entity, Coast { velocity, archetype: record.archetype(), is_written: false })
                }
            }
            is_news
        });
    }

    /// Says whether it went anywhere. It slides along the realm's edge.
    fn step(&mut self, entity: Entity, velocity: [f64; 3], last_tick: Tick, store: &mut Store) -> bool {
        let Some((slot, realm)) = store.entities().find(entity).and_then(|(slot, it)| Some((slot, it.realm()?))) else {
            return false;
        };
        let (offset, metric) = (self.offset(slot, store), &store.realms()[realm].metric);
        let (from, most) = (offset.unwrap_or_else(|| self.position(slot, store)), metric.longest_offset());
        let on = std::array::from_fn(|axis| from[axis] + velocity[axis] / f64::from(store.rules().tick_hz));
        let to = if offset.is_some() { metric.confine(on.map(|it| it.clamp(-most, most))) } else { metric.clamp(on) };
        to != from && self.set_position(entity, to, last_tick, store).is_ok()
    }
}
