//! The Owner block: what only the session that controls an entity is told.

use kenning_wire::block::{self, owned_position};
use kenning_wire::codec::Put;

use crate::base::{Entity, NetId};
use crate::interest::View;
use crate::replica::World;

#[derive(Clone, Copy, Debug, PartialEq)]
struct Owned {
    entity: Entity,
    /// Its network id and exact position, if it is in the session's realm.
    place: Option<(NetId, [f64; 3])>,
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
    pub fn put(
        &mut self,
        world: &World<'_>,
        controlled: Option<Entity>,
        view: &View,
        is_reset: bool,
        out: &mut Vec<u8>,
    ) {
        let realm = view.realm();
        if is_reset {
            (self.told, self.told_settled) = (None, 0);
        }
        let controlled = controlled.and_then(|entity| Some((entity, world.find(entity)?)));
        let owned = controlled.map(|(entity, found)| {
            let replica = world.replica(&found).filter(|_| found.realm.is_some() && found.realm == realm);
            Owned { entity, place: replica.map(|(id, _)| (id, world.source.lookups.position(found.slot))) }
        });
        if owned == self.told && self.last_settled == self.told_settled && (self.changed == 0 || owned.is_none()) {
            return;
        }
        let is_new = owned.map(|owned| owned.entity) != self.told.map(|told| told.entity);
        let changed = std::mem::take(&mut self.changed);
        (self.told, self.told_settled) = (owned, self.last_settled);
        block::put(out, block::OWNER, |out| {
            out.var(self.last_settled);
            out.u8(owned.is_some().into());
            let (Some(owned), Some((entity, found))) = (owned, controlled) else { return };
            out.var(entity.reference().serial());
            out.var(found.archetype);
            match owned.place.zip(realm) {
                Some(((id, position), realm)) => {
                    out.var(id.0 + 1);
                    put_exact(&position[..world.source.realms[realm].metric.axes.into()], out);
                }
                None => out.raw(&[0, owned_position::ABSENT]),
            }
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

fn put_exact(position: &[f64], out: &mut Vec<u8>) {
    if position.iter().all(|&coordinate| f64::from(coordinate as f32) == coordinate) {
        out.u8(owned_position::F32);
        position.iter().for_each(|&coordinate| out.raw(&(coordinate as f32).to_le_bytes()));
    } else {
        out.u8(owned_position::F64);
        position.iter().for_each(|&coordinate| out.f64(coordinate));
    }
}
