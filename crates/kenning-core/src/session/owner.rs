//! The Owner block: what only the session that controls an entity is told.

use kenning_wire::block;
use kenning_wire::codec::Put;
use kenning_wire::exact::ExactPosition;

use crate::base::{Entity, NetId};
use crate::interest::{Steering, View};
use crate::replica::World;

#[derive(Clone, Copy, Debug, PartialEq)]
struct Owned {
    entity: Entity,
    /// Its network id and exact position, if it is in the session's realm.
    place: Option<(NetId, ExactPosition)>,
}

#[derive(Debug, Default)]
pub(super) struct Owner {
    /// The sequence up to which every command has its outcome.
    pub last_settled: u64,
    pub told_settled: u64,
    /// The owner's fields that have changed, a bit each.
    changed: u64,
    told: Option<Owned>,
}

impl Owner {
    /// Notes that the client's copy of some fields may be out of date.
    pub fn mark_changed(&mut self, fields: u64) {
        self.changed |= fields;
    }

    /// Appends the block, if it would say anything new.
    #[inline]
    pub fn put(&mut self, world: &World<'_>, steering: &Steering, view: &View, is_reset: bool, out: &mut Vec<u8>) {
        if is_reset {
            (self.told, self.told_settled) = (None, 0);
        }
        let owned = steering.controlled.and_then(|entity| {
            let Some((id, zone)) = view.controlled_id().zip(world.zone(view.realm())) else {
                return world.find(entity).map(|_| Owned { entity, place: None });
            };
            let followed = steering.point.filter(|_| steering.leader(world.source) == Some(entity));
            let position = followed.unwrap_or_else(|| world.source.lookups.position(zone.replicas().get(id).slot));
            Some(Owned { entity, place: Some((id, ExactPosition::new(position, zone.metric().axes))) })
        });
        if owned == self.told && self.last_settled == self.told_settled && (self.changed == 0 || owned.is_none()) {
            return;
        }
        let is_new = owned.map(|owned| owned.entity) != self.told.map(|told| told.entity);
        let changed = std::mem::take(&mut self.changed);
        let step = step_between(self.told, owned).filter(|_| !is_reset && (changed == 0 || owned.is_none()));
        let step = step.zip(self.last_settled.checked_sub(self.told_settled));
        (self.told, self.told_settled) = (owned, self.last_settled);
        if let Some((positions, settled)) = step {
            return block::put(out, block::OWNER_STEP, |out| {
                out.var(settled);
                positions.into_iter().for_each(|[from, to]| to.put_step(from, out));
            });
        }
        block::put(out, block::OWNER, |out| {
            out.var(self.last_settled);
            out.u8(owned.is_some().into());
            let Some((owned, found)) = owned.and_then(|owned| Some((owned, world.find(owned.entity)?))) else { return };
            out.var(owned.entity.reference().serial());
            out.var(found.archetype);
            out.var(owned.place.map_or(0, |(id, _)| id.0 + 1));
            ExactPosition::put(owned.place.map(|(_, position)| position), out);
            let archetype = world.rules.archetype(found.archetype);
            let all = archetype.owner_fields(u64::MAX);
            let (fields, changed) =
                (archetype.enter_end..archetype.owner_end, if is_new { all } else { changed & all });
            world.encoder().changed_fields(
                world.source.fields(found.archetype, found.row),
                fields,
                changed,
                view.mask(),
                out,
            );
        });
    }
}

/// The positions of the step from `old` to `new`, if an Owner step block can say all that differs between them.
#[inline]
fn step_between(old: Option<Owned>, new: Option<Owned>) -> Option<Option<[ExactPosition; 2]>> {
    if old == new {
        return Some(None);
    }
    let ((old_id, from), (id, to)) = old?.place.zip(new?.place)?;
    (old?.entity == new?.entity && old_id == id && to.can_step_from(from)).then_some(Some([from, to]))
}
