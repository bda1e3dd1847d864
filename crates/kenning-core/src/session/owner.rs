//! The Owner block: what only the session that controls an entity is told.

use kenning_wire::block::{self, owned_position};
use kenning_wire::codec::Put;

use crate::gather::View;
use crate::handles::Entity;
use crate::write::World;

#[derive(Clone, Copy, Debug, PartialEq)]
struct Owned {
    entity: Entity,
    /// Its network id and exact position, if it is in the session's realm.
    place: Option<(u32, [f64; 3])>,
}

#[derive(Debug, Default)]
pub(crate) struct Owner {
    /// The sequence of the last command that the application has taken.
    pub last_applied: u64,
    pub told_applied: u64,
    /// The owner's fields that have changed, a bit each.
    pub changed: u64,
    told: Option<Owned>,
}

impl Owner {
    /// Control went away and came back, so the client's copy may have missed changes.
    pub fn mark_all_changed(&mut self) {
        self.changed = u64::MAX;
    }

    /// Appends the block, if it would say anything new.
    #[inline(always)]
    pub fn put(&mut self, world: &World, controlled: Option<Entity>, view: &View, is_reset: bool, out: &mut Vec<u8>) {
        let realm = view.realm;
        if is_reset {
            (self.told, self.told_applied) = (None, 0);
        }
        let controlled = controlled.and_then(|entity| Some((entity, world.entities.get(entity)?)));
        let owned = controlled.map(|(entity, record)| {
            let is_here = record.realm.is_some() && record.realm == realm;
            Owned { entity, place: is_here.then(|| (record.id, world.position_of(entity))) }
        });
        if owned == self.told && self.last_applied == self.told_applied && (self.changed == 0 || owned.is_none()) {
            return;
        }
        let is_new = owned.map(|owned| owned.entity) != self.told.map(|told| told.entity);
        let changed = std::mem::take(&mut self.changed);
        (self.told, self.told_applied) = (owned, self.last_applied);
        block::put(out, block::OWNER, |out| {
            out.var(self.last_applied);
            out.u8(owned.is_some().into());
            let (Some(owned), Some((entity, record))) = (owned, controlled) else { return };
            out.var(entity.reference().serial());
            out.var(record.archetype);
            match owned.place.zip(realm) {
                Some(((id, position), realm)) => {
                    out.var(id + 1);
                    put_exact(&position[..world.realms[realm].metric.axes.into()], out);
                }
                None => out.raw(&[0, owned_position::ABSENT]),
            }
            let archetype = world.rules.archetype(record.archetype);
            let all = archetype.owner_fields(u64::MAX);
            let (fields, changed) =
                (archetype.enter_end..archetype.owner_end, if is_new { all } else { changed & all });
            world.encoder().changed_fields((record.archetype, record.field_row), fields, changed, view.mask, out);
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
