//! Applying the records of entities: enters, updates, team fields and leaves.

use kenning_wire::bits::BitReader;
use kenning_wire::block::ID_LIMIT;
use kenning_wire::codec::{Decoded, Malformed, Reader, require};
use kenning_wire::declare::PositionKind;
use kenning_wire::motion::{Lattice, Motion, MotionUpdate, TimedMotion};
use kenning_wire::update::read_id;
use kenning_wire::value::Reference;

use super::apply::{NO_REALM, NO_SUCH_ARCHETYPE};
use super::changes::Form;
use super::rows::Track;
use super::{Place, Store};
use crate::ClientError;
use crate::drawing::{PathKey, Recorder, Update};

impl Store {
    pub(super) fn enter(&mut self, reader: &mut Reader<'_>, recorder: &mut Recorder<'_>) -> Result<(), ClientError> {
        ClientError::check_limit(self.places.len() + 1, self.max_entities, "entities")?;
        let id = reader.var32()?;
        require(id < ID_LIMIT, "a network id is over 29 bits")?;
        let archetype = reader.index(self.tables.len(), NO_SUCH_ARCHETYPE)?;
        let (info, rows) = (&self.catalog.archetypes[archetype], &mut self.tables[archetype]);
        let row = rows.ids.len();
        let place = Place { archetype: archetype as u32, row: row as u32 };
        require(self.places.insert(id, place).is_none(), "an id enters that is already held")?;
        if info.referable {
            let reference = Reference::from_serial(reader.var53()?);
            require(reference != Reference::NONE, "an entity has serial 0")?;
            require(self.ids_by_serial.insert(reference, id).is_none(), "a serial enters that is already held")?;
            rows.references.push(reference);
        }
        if info.position != PositionKind::None {
            let motion = self.read_position(archetype, reader)?;
            self.segments += usize::from(motion.motion.is_segment());
            self.tables[archetype].tracks.push(Track { motion, changed_in: self.frame });
        }
        let rows = &mut self.tables[archetype];
        rows.push(id, (self.frame, self.frame_tick), reader)?;
        if rows.is_moving || !rows.smooth.is_empty() {
            let path = self.open_path(archetype, row, recorder);
            self.tables[archetype].paths.extend(path);
        }
        Ok(())
    }

    /// That of an enter record or a parent record.
    #[inline]
    pub(super) fn read_position(&self, archetype: usize, reader: &mut Reader<'_>) -> Decoded<TimedMotion> {
        let lattice = self.realm.as_ref().ok_or(NO_REALM)?.lattice(archetype);
        if self.tables[archetype].is_moving {
            return lattice.read_full(&mut BitReader::new(reader), self.frame_tick);
        }
        let motion = Motion { start: lattice.read_point(reader)?, velocity: [0; 3] };
        Ok(TimedMotion { motion, start_tick: self.frame_tick })
    }

    /// The path of a row that has just entered: the one that it had before this frame's reset, or a new one.
    fn open_path(&mut self, archetype: usize, row: usize, recorder: &mut Recorder<'_>) -> Option<PathKey> {
        let rows = &self.tables[archetype];
        let motion = rows.tracks.get(row).filter(|_| rows.is_moving).map(|track| track.motion);
        let values = rows.smooth.iter().map(|&(field, _)| rows.fields.components(field, row));
        let is_same = |former: &&(usize, _, _)| (former.0, former.1) == (archetype, rows.references.get(row).copied());
        let former = self.former.get(&rows.ids[row]).filter(is_same).map(|former| former.2).zip(recorder.paths());
        let Some((path, paths)) =
            former.filter(|(path, paths)| motion.is_none_or(|it| paths.could_reach(*path, it, self.frame_tick)))
        else {
            return recorder.open(motion, values, self.frame_tick);
        };
        self.former.remove(&rows.ids[row]);
        let update = paths.carry(path, self.frame_tick);
        motion.into_iter().for_each(|motion| paths.turn(path, motion, update));
        for (place, (value, &(_, blend))) in values.zip(&rows.smooth).enumerate() {
            paths.swing(path, (place, blend), value, self.catalog.archetypes[archetype].written_every, update);
        }
        Some(path)
    }

    /// For a record that covers the last `span` ticks.
    pub(super) fn update(&mut self, reader: &mut Reader<'_>, span: u32, recorder: &mut Recorder<'_>) -> Decoded<()> {
        let bits = &mut BitReader::new(reader);
        let id = read_id(self.format.id_bits.into(), bits)?;
        let place = self.places.get(&id).ok_or(Malformed("an update names an id that is not held"))?;
        let (archetype, row, tick) = (place.archetype as usize, place.row as usize, self.frame_tick);
        let rows = &mut self.tables[archetype];
        let lattice = self.realm.as_ref().map(|realm| realm.lattice(archetype));
        let held = lattice.zip(rows.tracks.get(row).map(|track| &track.motion));
        let (motion, changed) = (Lattice::read_update(held, tick, span, bits)?, rows.marks.read(bits)?);
        rows.fields.read_marked(changed, (row, Form::Change), reader, (&mut rows.items, id))?;
        rows.mark_updated(row, changed, self.frame);

        let mut update = Update { tick, covered: tick.saturating_sub(span.into()), teleport: None };
        // Every record of a frame comes to the same motion, so a history needs only one.
        if let Some(motion) = motion.filter(|_| rows.tracks[row].changed_in != self.frame) {
            self.turn((archetype, row), motion, &mut update, recorder);
        }
        self.swing((archetype, row), changed, update, recorder);
        Ok(())
    }

    pub(super) fn take_team_record(&mut self, reader: &mut Reader<'_>) -> Decoded<()> {
        let id = reader.var32()?;
        let place = self.places.get(&id).ok_or(Malformed("a team record names an id that is not held"))?;
        let (archetype, row) = (place.archetype as usize, place.row as usize);
        let rows = &mut self.tables[archetype];
        let changed = rows.team.read(row, reader, (&mut rows.items, id))?;
        rows.mark_updated(row, changed, self.frame);
        Ok(())
    }

    /// Gives a row a motion, and tells `update` if that is a teleport.
    #[inline]
    pub(super) fn turn(
        &mut self,
        (archetype, row): (usize, usize),
        MotionUpdate { motion: new, is_teleport }: MotionUpdate,
        update: &mut Update,
        recorder: &mut Recorder<'_>,
    ) {
        let rows = &mut self.tables[archetype];
        let old = std::mem::replace(&mut rows.tracks[row].motion, new);
        if new.motion != old.motion || new.motion.is_segment() && new.start_tick != old.start_tick {
            rows.tracks[row].changed_in = self.frame;
            self.segments += usize::from(new.motion.is_segment());
            self.segments -= usize::from(old.motion.is_segment());
            update.teleport = is_teleport.then_some(new.start_tick);
            if let Some(paths) = recorder.paths().filter(|_| rows.is_moving) {
                paths.turn(rows.paths[row], new, *update);
            }
        }
    }

    /// Adds the smooth ones among a row's `changed` fields to its history.
    #[inline]
    pub(super) fn swing(
        &self,
        (archetype, row): (usize, usize),
        changed: u64,
        update: Update,
        recorder: &mut Recorder<'_>,
    ) {
        let (Some(paths), rows) = (recorder.paths(), &self.tables[archetype]) else { return };
        for (place, &(field, blend)) in rows.smooth.iter().enumerate().filter(|(_, it)| changed >> it.0 & 1 != 0) {
            let value = rows.fields.components(field, row);
            paths.swing(
                rows.paths[row],
                (place, blend),
                value,
                self.catalog.archetypes[archetype].written_every,
                update,
            );
        }
    }

    pub(super) fn leave(&mut self, id: u32, recorder: &mut Recorder<'_>) -> Decoded<()> {
        let place = self.places.remove(&id).ok_or(Malformed("a leave names an id that is not held"))?;
        self.family.leave(id);
        let covered = self.covered();
        let (rows, row) = (&mut self.tables[place.archetype as usize], place.row as usize);
        if let Some(reference) = rows.references.get(row) {
            self.ids_by_serial.remove(reference);
        }
        self.segments -= usize::from(rows.tracks.get(row).is_some_and(|track| track.motion.motion.is_segment()));
        if let Some(&path) = rows.paths.get(row) {
            recorder.close(path, covered);
        }
        rows.swap_remove(row, self.frame);
        if let Some(moved) = rows.ids.get(row).and_then(|moved| self.places.get_mut(moved)) {
            *moved = place;
        }
        Ok(())
    }
}
