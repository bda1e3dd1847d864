//! What a worker's bus does to its own entities, realms and clock.

use kenning_wire::codec::{Decoded, require};
use serde::{Deserialize, Serialize};

use super::Authority;
use crate::base::{Slot, Tick};
use crate::fog::WallLedger;
use crate::history::Past;
use crate::schema::Dialect;

/// What goes with an entity to its next worker, beside its state.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct HandoverState {
    /// The one that it goes on by with no write, if it does.
    velocity: Option<[f64; 3]>,
    past: Past,
    census_key: Option<u64>,
}

impl Authority {
    /// Makes one of our own a ghost of what another worker has.
    pub fn give_up(&mut self, slot: Slot, to: u16) -> HandoverState {
        let velocity = self.movers.coasting_velocity(self.handle(slot));
        let past = self.history.as_mut().map(|history| history.bequeath(slot, self.tick)).unwrap_or_default();
        self.movers.give_up(slot, to, &mut self.store);
        HandoverState { velocity, past, census_key: self.strike_off(slot) }
    }

    /// Makes a ghost our own, once it has been restated as it was handed over.
    pub fn take_over(&mut self, slot: Slot, belongings: HandoverState, dialect: Option<&Dialect>) -> Decoded<()> {
        let (entity, archetype) = (self.handle(slot), self.store.entities()[slot].archetype());
        let HandoverState { velocity, mut past, census_key } = belongings;
        self.movers.take_over(slot, self.tick, &mut self.store);
        dialect.is_some().then(|| past.keep_only_position());
        self.history.iter_mut().for_each(|it| it.inherit(entity, past.clone(), self.tick, &self.store, &self.movers));
        census_key.into_iter().for_each(|key| self.enrol(slot, key));
        let is_sound = |velocity: [f64; 3]| {
            self.store.rules().archetype(archetype).is_moving() && velocity.iter().all(|it| it.is_finite())
        };
        require(velocity.is_none_or(is_sound), "an entity cannot have its velocity")?;
        self.movers.hand_coast(entity, archetype, velocity);
        Ok(())
    }

    /// To pass its walls on, and to heed other workers'.
    pub fn walls_mut(&mut self) -> &mut WallLedger {
        &mut self.fog.ledger
    }

    /// Notes that some gateway has a session in a space.
    pub fn observe(&mut self, space: u64) {
        self.spaces().realm(space).into_iter().for_each(|realm| self.store.observe(realm.0, self.tick));
    }

    /// Takes a later number for the last tick. All stood still in those between.
    pub fn skip_to(&mut self, tick: u64) {
        self.tick = self.tick.max(Tick(tick));
    }
}
