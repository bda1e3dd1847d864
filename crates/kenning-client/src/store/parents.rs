//! Applying parent records, and keeping the trails that hide them from the screen.

use kenning_wire::block;
use kenning_wire::block::TELEPORT;
use kenning_wire::codec::{Decoded, Malformed, Reader, require};
use kenning_wire::pose::MAX_DEPTH;

use super::apply::to_the_end;
use super::rows::Track;
use super::{EntityRef, Store};
use crate::drawing::{Paths, Recorder};

impl Store {
    pub(super) fn take_parent_record(&mut self, reader: &mut Reader<'_>, recorder: &mut Recorder<'_>) -> Decoded<()> {
        let (id, parent) = (reader.var32()?, reader.var32()?.checked_sub(1));
        let entity = self.entity(id).ok_or(Malformed("a parent record names an id that is not held"))?;
        let (archetype, row) = (entity.table().index(), entity.row());
        require(!self.tables[archetype].tracks.is_empty(), "a positionless entity has a parent record")?;
        if !entity.has_entered() {
            let (is_teleport, motion) = (reader.u8()? & TELEPORT != 0, self.read_position(archetype, reader)?);
            if let Some(paths) = recorder.paths() {
                self.start_trail(entity, is_teleport, paths);
            }
            let rows = &mut self.tables[archetype];
            let old = std::mem::replace(&mut rows.tracks[row], Track { motion, changed_in: self.frame });
            self.segments += usize::from(motion.motion.is_segment());
            self.segments -= usize::from(old.motion.motion.is_segment());
            rows.mark_updated(row, 0, self.frame);
            rows.stamps(row).iter_mut().take(1).for_each(|stamp| *stamp = self.frame_tick);
            if let Some(paths) = recorder.paths().filter(|_| rows.is_moving) {
                paths.start_afresh(rows.paths[row], motion, self.frame_tick);
            }
        }
        self.tables[archetype].set_parent(row, parent);
        self.family.touch(id);
        Ok(())
    }

    fn start_trail(&self, entity: EntityRef<'_>, is_teleport: bool, paths: &mut Paths) {
        if paths.trails.repeat(entity.trail_key(), self.frame, is_teleport) {
            return;
        }
        let mut trail = paths.plan_trail([self.covered(), self.frame_tick], self.frame, is_teleport);
        let mut line = std::iter::successors(Some(entity), |it| it.parent()).take(MAX_DEPTH + 1);
        if line.any(|it| it.parent_id().is_none() && it.position(0.0).is_some()) {
            paths.unseen(|paths| trail.fill(|tick| entity.pose_from(Some(paths), tick, MAX_DEPTH)));
        }
        paths.trails.insert(entity.trail_key(), trail);
    }

    /// Ends a frame that has changed who is attached to whom.
    pub(super) fn settle_parents(&mut self, recorder: &mut Recorder<'_>) -> Decoded<()> {
        self.family.settle(|id| {
            let place = self.places.get(&id)?;
            let (rows, row) = (&self.tables[place.archetype as usize], place.row as usize);
            rows.tracks.get(row).map(|_| (rows.parent(row), rows.has_entered(row, self.frame)))
        })?;
        let Some(paths) = recorder.paths() else { return Ok(()) };
        while let Some((key, arrival)) = paths.trails.next_unfinished() {
            let entity = self.entity(key.id).filter(|entity| entity.trail_key() == key);
            let end = entity.and_then(|entity| paths.unseen(|paths| entity.pose_from(Some(paths), arrival, MAX_DEPTH)));
            paths.trails.finish(key, end);
        }
        Ok(())
    }

    /// Keeps whatever a reset's `blocks` attach from taking over a path, which is in the realm's coordinates.
    pub(super) fn end_paths_of_children(&mut self, mut blocks: Reader<'_>, recorder: &mut Recorder<'_>) -> Decoded<()> {
        to_the_end(&mut blocks, |blocks| {
            let (kind, records) = (blocks.var32()?, blocks.bytes()?);
            // Each entity of a reset has just entered, so no record has a position.
            to_the_end(&mut Reader::new(if kind == block::PARENTS.into() { records } else { &[] }), |record| {
                if let (id, 1..) = (record.var32()?, record.var32()?)
                    && let Some((.., path)) = self.former.remove(&id)
                {
                    recorder.close(path, self.covered());
                }
                Ok(())
            })
        })
    }
}
