//! What must hold whatever is lost: each motion, yaw and owner state was true of its entity, and none goes back.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use kenning_client::EntityRef;
use kenning_wire::declare::PositionKind;

use super::Scene;
use crate::kinds::Field;
use crate::verdict::{Checked, Tally, ensure};
use crate::world::{Thing, Uid};

/// For each value, the earliest tick that it can be from.
#[derive(Default)]
pub struct AsOf {
    /// Whether a loss was recent at the last turn.
    pub is_troubled: bool,
    /// Each held entity's motion, and then its yaw.
    entities: BTreeMap<Uid, [u64; 2]>,
    owned: BTreeMap<Uid, u64>,
    last_applied: u64,
}

impl AsOf {
    /// After a turn. Its frame brings what was true in its tick, or in that of a datagram which overtook it.
    pub(super) fn check(&mut self, scene: &Scene<'_>, tally: &mut Tally) -> Checked {
        if scene.is_reset {
            self.owned.clear();
        }
        self.entities.retain(|uid, _| scene.entities.contains_key(uid));
        for (&uid, &entity) in scene.entities.iter().filter(|_| scene.has_frame) {
            let has_entered = scene.has_entered(entity);
            if has_entered {
                self.entities.remove(&uid);
            }
            self.check_entity(scene, uid, entity, has_entered, scene.tick..=scene.store.tick())?;
            let is_ahead = self.entities[&uid].iter().any(|&tick| tick > scene.tick);
            tally.note_if(has_entered && is_ahead, "enters brought up to date");
        }
        self.check_owner(scene).map(drop)
    }

    pub(super) fn check_datagram(&mut self, scene: &Scene<'_>, tally: &mut Tally) -> Checked {
        for (&uid, &entity) in &scene.entities {
            self.check_entity(scene, uid, entity, false, scene.tick..=scene.tick)?;
        }
        let has_moved_on = self.check_owner(scene)?;
        tally.note_if(has_moved_on, "owner state in datagrams");
        tally.note_if(has_moved_on && self.owned.len() > 1, "several owned in datagrams");
        Ok(())
    }

    /// What has just been brought must be from one of these ticks.
    fn check_entity(
        &mut self,
        scene: &Scene<'_>,
        uid: Uid,
        entity: EntityRef<'_>,
        has_entered: bool,
        ticks: RangeInclusive<u64>,
    ) -> Checked {
        let (as_of, yaw) = (self.entities.entry(uid).or_default(), Field::Yaw.name());
        let is_moving = entity.table().info().position == PositionKind::Moving;
        let is_brought = [
            is_moving && (has_entered || entity.moved()),
            has_entered && entity.value(yaw).is_some() || entity.changed(yaw),
        ];
        let is_true = |which: usize, tick: u64, then: &Thing| match which {
            0 => scene.error_of(entity, then, tick).is_some_and(|(error, tolerance)| error <= tolerance),
            _ => entity.value(yaw) == Some(Field::Yaw.value(then.get(Field::Yaw))),
        };
        for which in (0..2).filter(|&which| is_brought[which]) {
            let found = ticks.clone().filter(|&tick| tick >= as_of[which]).find(|tick| {
                let then = scene.history[tick].get(&uid);
                then.is_some_and(|then| {
                    then.realm.is_none_or(|it| Some(it) == scene.steering.realm) && is_true(which, *tick, then)
                })
            });
            let name = ["motion", "yaw"][which];
            as_of[which] =
                found.ok_or_else(|| format!("entity {uid} has a {name} from none of {ticks:?}, after {as_of:?}"))?;
        }
        Ok(())
    }

    /// Says whether the owner state is from a later tick than it was.
    fn check_owner(&mut self, scene: &Scene<'_>) -> Checked<bool> {
        let (store, before) = (scene.store, std::mem::replace(&mut self.last_applied, scene.store.last_applied()));
        ensure!(store.last_applied() >= before, "the last command applied goes back from {before}");
        let (earlier, mut has_moved_on) = (std::mem::take(&mut self.owned), false);
        for owned in store.owned() {
            let uid = scene.serials[&owned.reference().serial()];
            let since = earlier.get(&uid).copied().unwrap_or(0);
            let mut past = scene.history.range(since..).take_while(|&(&tick, _)| tick <= store.tick().max(scene.tick));
            let found =
                past.find(|(_, things)| things.get(&uid).is_some_and(|then| scene.is_owner_state_of(owned, then)));
            let (&tick, _) = found.ok_or_else(|| format!("{owned:?} was not true from tick {since} on"))?;
            self.owned.insert(uid, tick);
            has_moved_on |= tick > since;
        }
        Ok(has_moved_on)
    }
}
