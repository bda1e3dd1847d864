//! A node's copies of what other nodes own: all of a gateway's entities, and a worker's ghosts.
//!
//! A replicator reads field values and positions where they lie, and so does a game. So copies are in an authority's
//! tables, and the tick's delta is found by the code that a single server runs.

use kenning_wire::codec::{Decoded, Malformed, Reader, require};
use kenning_wire::motion::VELOCITY_PARTS;
use smallvec::SmallVec;

use super::{Authority, Edit, Facts, Place};
use crate::base::error::WriteError;
use crate::base::memory::Stage;
use crate::base::{Entity, RealmId, Slot};
use crate::delta::Lookups;
use crate::motion::{Course, LastTick, TeleportTest};
use crate::schema::{Dialect, Realm};

/// All of an entity.
#[derive(Clone, Copy, Debug)]
pub struct State<'a> {
    /// All but its motion and its fields.
    pub facts: Facts,
    /// If its archetype moves.
    pub course: Option<Course>,
    /// Whether it came to where it is with no motion on the way.
    pub is_teleport: bool,
    /// Every value, in order.
    pub fields: &'a [u8],
}

/// Some of an entity.
#[derive(Clone, Copy, Debug)]
pub struct Update<'a> {
    /// Its exact position.
    pub point: Option<[f64; 3]>,
    /// Its new motion.
    pub course: Option<Course>,
    /// Whether those two are of its offset from a parent.
    pub is_offset: bool,
    /// Whether it came to `point` with no motion on the way.
    pub is_teleport: bool,
    /// The fields that have a value in `fields`, a bit each.
    pub changed: u64,
    /// In order.
    pub fields: &'a [u8],
}

/// A copy that waits to be attached, since its parent may have yet to come.
pub(super) struct Unlinked {
    child: Entity,
    parent: Entity,
    offset: [f64; 3],
    course: Option<Course>,
}

/// All that a bus may do to a node's copies. What it writes between two ticks is the next one's delta.
///
/// It is checked, since clients trust what they are sent. A `dialect` is that of a worker with other declarations.
pub struct Mirror<'a>(pub(super) &'a mut Authority);

fn unfit(_: WriteError) -> Malformed {
    Malformed("an entity does not fit its declaration or its realm")
}

impl<'a> Mirror<'a> {
    #[inline]
    pub(crate) fn of(authority: &'a mut Authority) -> Self {
        Self(authority)
    }

    /// To read.
    #[inline]
    pub fn authority(&self) -> &Authority {
        self.0
    }

    /// Opens a realm that another node has, with no parent if that is not open here.
    pub fn open_realm(&mut self, name: &str, mut realm: Realm) -> Option<RealmId> {
        realm.parent.take_if(|parent| self.0.store.realms().find(parent).is_none());
        self.0.add_realm(name, realm).ok()
    }

    /// Begins one of a worker's ticks. Its copies go on by their courses.
    pub fn advance(&mut self, worker: u16, tick: u64) {
        self.0.movers.advance(worker, tick);
    }

    /// Stops a copy where it was before its worker's latest tick, which no longer had it.
    pub fn halt(&mut self, slot: Slot) {
        self.0.movers.halt_earlier(slot, &mut self.0.store);
    }

    /// Stops all of a worker's copies where they are.
    pub fn halt_all(&mut self, worker: u16) {
        self.0.movers.halt_all(worker, &mut self.0.store);
    }

    /// Those that are here on a worker's word, by rising slot.
    pub fn copies_from(&self, worker: u16) -> Vec<Slot> {
        self.0.store.entities().slots().filter(|&slot| self.0.source_of(slot) == Some(worker)).collect()
    }

    /// Whether a copy that has been out of touch has teleported to where it now is. It has not if it could have walked there in
    /// so many `steps`, or if that is one step of its course.
    pub fn has_jumped(&self, slot: Slot, State { facts, course, .. }: &State<'_>, steps: f32) -> bool {
        // A child goes as fast as its parent does, and a change of parent has a test of its own.
        let is_root = facts.parent.is_none() && !self.0.is_child(slot);
        let (store, record) = (&self.0.store, &self.0.store.entities()[slot]);
        let Some((Place { point, .. }, realm)) = facts.place.zip(record.realm()).filter(|_| is_root) else {
            return false;
        };
        let (archetype, realm) = (store.rules().archetype(record.archetype()), &store.realms()[realm]);
        let test = TeleportTest::in_metres(archetype, store.rules().tick_hz, realm.metric.cell_side);
        let (old, part) =
            (self.0.position(slot), realm.metric.quantum * f64::from(realm.lattice(archetype).step) / VELOCITY_PARTS);
        let way = [0, 1, 2].map(|axis| (point[axis] - old[axis]) as f32);
        let last = course.unwrap_or_default().motion.velocity.map(|parts| (f64::from(parts) * part) as f32);
        test.is_teleport(way.map(|metres| metres / steps), LastTick::Stepped([0.0; 3]))
            && test.is_teleport(way, LastTick::Stepped(last.map(|metres| metres * archetype.written_every as f32)))
    }

    /// Starts loading what it takes to amend some entities, so that the cache misses overlap.
    #[inline]
    pub fn prefetch<'u>(&self, updates: impl Iterator<Item = (Entity, &'u Update<'u>)>) {
        let (store, mut changed) = (&self.0.store, SmallVec::<[Entity; 64]>::new());
        for (entity, update) in updates {
            let Some(slot) = self.0.slot(entity) else { continue };
            store.entities().prefetch(slot);
            self.0.movers.prefetch_copy(slot);
            changed.extend((update.changed != 0).then_some(entity));
        }
        changed.into_iter().for_each(|entity| store.prefetch(entity, Stage::Contents));
    }

    /// Makes an entity a copy of what a worker has, whether or not it is here yet. If it has a new parent, it has none until
    /// [`link_families`](Self::link_families). It gives `None` for an archetype that only the dialect has.
    pub fn restate(&mut self, state: &State<'_>, worker: u16, dialect: Option<&Dialect>) -> Decoded<Option<Slot>> {
        let (&State { facts: Facts { entity, place, parent, wide_radius, .. }, course, is_teleport, .. }, it) =
            (state, &mut *self.0);
        let Some(archetype) = dialect.map_or(Some(state.facts.archetype), |it| it.archetype(state.facts.archetype))
        else {
            return Ok(None);
        };
        let realm = |place: Place| it.spaces().realm(place.space).map(|realm| (realm, place.point));
        let place = place.map(|place| realm(place).ok_or(Malformed("an entity is in an unknown realm"))).transpose()?;
        let serial = entity.reference().serial();
        require(serial != 0 && serial >> 53 == 0, "an entity's serial is out of range")?;
        require(usize::from(archetype) < it.store.rules().archetypes.len(), "an entity has an unknown archetype")?;
        it.stage_theirs(archetype, u64::MAX, state.fields, dialect)?;
        let mut new_parent = parent;
        let slot = match it.store.entities().find(entity) {
            Some((slot, &record)) => {
                require(record.is_copy(), "an entity is this worker's own")?;
                let is_same = record.archetype() == archetype && record.realm().is_some() == place.is_some();
                require(is_same, "an entity has changed its archetype")?;
                it.movers.copy(slot, worker, &mut it.store);
                if let Some((realm, point)) = place {
                    let old_parent = it.parent_of(slot).filter(|_| record.realm() == Some(realm.0));
                    let kept = new_parent.take_if(|(new, _)| old_parent.is_some_and(|(old, _)| old == *new));
                    let (parent, point) = (Some(kept.map(|it| it.0)), Some(kept.map_or(point, |it| it.1)));
                    it.put_copy(entity, Edit { realm: Some(realm), parent, point, is_teleport, ..Edit::default() })?;
                }
                it.store.commit(slot);
                it.history.iter_mut().for_each(|history| history.revive(slot));
                slot
            }
            None => {
                it.store.spawn(Some(entity), archetype, place).map_err(unfit)?;
                let slot = it.store.entities().slot(entity);
                it.movers.copy(slot, worker, &mut it.store);
                slot
            }
        };
        match new_parent {
            Some((parent, offset)) => it.unlinked.push(Unlinked { child: entity, parent, offset, course }),
            None => course.map_or(Ok(()), |course| it.steer_copy(slot, course, true))?,
        }
        if let Some((realm, _)) = place {
            it.store.check_wide_radius(entity, Some(realm), wide_radius).map_err(unfit)?;
            it.store.set_wide_radius(slot, wide_radius);
        }
        Ok(Some(slot))
    }

    /// Attaches the copies that have been restated with a new parent. One whose parent is not here stays where it is.
    pub fn link_families(&mut self) {
        for Unlinked { child, parent, offset, course } in std::mem::take(&mut self.0.unlinked) {
            let edit = Edit { parent: Some(Some(parent)), point: Some(offset), ..Edit::default() };
            let slot = self
                .0
                .slot(child)
                .filter(|&slot| self.0.source_of(slot).is_some() && self.0.put_copy(child, edit).is_ok());
            _ = slot.zip(course).map(|(slot, course)| self.0.steer_copy(slot, course, true));
        }
    }

    /// Changes some of a copy, within its realm.
    #[inline]
    pub fn amend(&mut self, slot: Slot, update: &Update<'_>, dialect: Option<&Dialect>) -> Decoded<()> {
        let (record, it) = (self.0.store.entities()[slot], &mut *self.0);
        if update.changed != 0 {
            it.stage_theirs(record.archetype(), update.changed, update.fields, dialect)?;
            it.store.commit(slot);
        }
        // A child whose parent is not here has no use for an offset.
        let Some(realm) = record.realm().filter(|_| record.is_child() == update.is_offset) else { return Ok(()) };
        if let Some(point) = update.point {
            let rules = &it.store.realms()[realm];
            let checked = if update.is_offset { rules.check_offset(point) } else { rules.check(point) };
            require(checked.is_ok(), "an entity is outside its realm")?;
            if update.is_teleport {
                it.store.mark_placed(slot);
                it.movers.stand_copy(slot, point, &mut it.store);
            } else {
                it.movers.set_exact(slot, point, &mut it.store);
            }
        }
        update.course.map_or(Ok(()), |course| it.steer_copy(slot, course, update.point.is_some()))
    }

    /// Drops a copy.
    pub fn forget(&mut self, slot: Slot) {
        debug_assert!(self.0.source_of(slot).is_some());
        self.0.destroy(slot);
    }

    /// Replaces the opaque tiles of one chunk of a realm's fog.
    pub fn set_walls(&mut self, realm: RealmId, chunk: u32, opaque: u64) -> Decoded<()> {
        let grid = self.0.store.realms().get(realm.0).and_then(|rules| rules.fog);
        self.0.fog.set_wall_chunk(realm.0, &grid.ok_or(Malformed("a wall is in a realm with no fog"))?, chunk, opaque)
    }

    /// Says whether all the walls of a realm are here. While they are not, as at first, nothing is lit there.
    pub fn set_charted(&mut self, realm: RealmId, is_charted: bool) {
        let grid = self.0.store.realms().get(realm.0).and_then(|rules| rules.fog);
        grid.into_iter().for_each(|grid| self.0.fog.set_charted(realm.0, &grid, is_charted));
    }
}

impl Authority {
    #[inline]
    fn stage_theirs(&mut self, archetype: u16, fields: u64, bytes: &[u8], dialect: Option<&Dialect>) -> Decoded<()> {
        let translated = dialect.map(|it| it.fields(archetype, fields, &mut Reader::new(bytes))).transpose()?;
        let (fields, bytes) = translated.as_ref().map_or((fields, bytes), |(fields, bytes)| (*fields, bytes));
        self.store.stage_encoded(archetype, fields, &mut Reader::new(bytes))
    }

    fn put_copy(&mut self, entity: Entity, edit: Edit<'_>) -> Decoded<()> {
        let (slot, to) = (self.store.entities().slot(entity), self.destination(entity, edit).map_err(unfit)?);
        to.map_or(Ok(()), |to| self.go_to(slot, to, edit.is_teleport)).map_err(unfit)
    }

    /// With `is_exact`, it has just been given its exact position.
    #[inline]
    fn steer_copy(&mut self, slot: Slot, course: Course, is_exact: bool) -> Decoded<()> {
        let record = &self.store.entities()[slot];
        let archetype = self.store.rules().archetype(record.archetype());
        let realm =
            record.realm().filter(|_| archetype.is_moving()).ok_or(Malformed("what cannot move has a motion"))?;
        require(course.is_on(self.store.realms()[realm].lattice(archetype)), "a motion is outside its realm")?;
        self.movers.steer_copy(slot, course, is_exact, &mut self.store);
        Ok(())
    }
}
