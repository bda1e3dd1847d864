//! Applying a frame's blocks. After an error the store is in no fit state, and the client replaces it.

use kenning_wire::block::{self, ID_LIMIT, group_change, subject, update};
use kenning_wire::codec::{Decoded, Malformed, Reader, require};
use kenning_wire::codes::Refusal;
use kenning_wire::declare::PositionKind;
use kenning_wire::motion::mode;
use kenning_wire::value::Reference;

use super::track::Track;
use super::{Aggregate, GroupChangeKind, Groups, Place, RealmInfo, Rows, Store, View, owned};
use crate::{ClientError, Frame, ReceivedEvent};

const MAX_NOTICES: usize = 1 << 20;
pub(super) const NO_SUCH_ARCHETYPE: &str = "the catalog has no such archetype";
pub(super) const NO_REALM: Malformed = Malformed("an entity has a position outside any realm");

/// What a frame says besides state. It is acted on only once the whole frame has proved sound.
pub enum Notice {
    Event(ReceivedEvent),
    EventsLost(u64),
    CommandsApplied(u64),
    CommandRefused(u64, Refusal),
    RequestRefused(u64, Refusal),
    FootprintRefused(Refusal),
    Answer(u64, u32),
}

impl Store {
    pub(crate) fn apply(
        &mut self,
        frame: Frame,
        complete: bool,
        mut blocks: Reader<'_>,
        notices: &mut Vec<Notice>,
    ) -> Result<(), ClientError> {
        self.begin(frame.tick);
        if frame.reset {
            self.reset();
            require(
                !blocks.is_empty() && blocks.var32()? == block::REALM.into(),
                "a reset does not open with a realm",
            )?;
            self.realm = RealmInfo::read(&mut Reader::new(blocks.bytes()?), &self.catalog)?;
        }
        let mut lacks_view = frame.reset;
        while !blocks.is_empty() {
            let (kind, content) = (blocks.var32()?, blocks.bytes()?);
            lacks_view &= kind != block::VIEW.into();
            if let Ok(kind) = u8::try_from(kind) {
                notices.extend(self.apply_block(kind, &mut Reader::new(content))?);
                ClientError::check_limit(notices.len(), MAX_NOTICES, "events and answers in a frame")?;
            }
        }
        require(!lacks_view, "a reset has no view")?;
        self.tables.iter_mut().for_each(Rows::end_frame);
        self.complete = complete;
        Ok(())
    }

    fn begin(&mut self, tick: u64) {
        self.tick = tick;
        self.frame += 1;
        self.tables.iter_mut().for_each(Rows::begin_frame);
        self.groups.iter_mut().for_each(Groups::begin_frame);
        self.aggregate.begin_frame();
    }

    fn reset(&mut self) {
        self.tables.iter_mut().for_each(Rows::clear);
        self.places.clear();
        self.ids_by_serial.clear();
        self.owned.clear();
        self.aggregate = Aggregate::after_reset();
        self.mark_incomplete();
        self.groups.iter_mut().for_each(|groups| groups.set_left_out(0));
    }

    fn apply_block(&mut self, kind: u8, reader: &mut Reader<'_>) -> Result<Option<Notice>, ClientError> {
        match kind {
            block::REALM => return Err(Malformed("a realm comes elsewhere than first in a reset").into()),
            block::UPDATES => to_the_end(reader, |reader| self.update(reader))?,
            block::LEAVES => to_the_end(reader, |reader| self.leave(reader.var32()?))?,
            block::ENTERS => to_the_end(reader, |reader| self.enter(reader))?,
            block::VIEW => self.view = View::read(reader, &self.catalog)?,
            block::GROUPS => to_the_end(reader, |reader| self.change_group(reader))?,
            block::AGGREGATE => self.aggregate.apply(reader, self.tables.len(), self.max_entities)?,
            block::OWNER => {
                self.last_applied = reader.var53()?;
                owned::apply(&mut self.owned, reader, &self.catalog, self.realm.as_ref())?;
                return Ok(Some(Notice::CommandsApplied(self.last_applied)));
            }
            block::EVENT => return Ok(Some(Notice::Event(ReceivedEvent::read(reader, &self.catalog)?))),
            block::EVENTS_LOST => return Ok(Some(Notice::EventsLost(reader.var53()?))),
            block::REFUSAL => return Ok(read_refusal(reader)?),
            block::ANSWER => return Ok(Some(Notice::Answer(reader.var53()?, reader.var32()?))),
            _ => {}
        }
        Ok(None)
    }

    fn enter(&mut self, reader: &mut Reader<'_>) -> Result<(), ClientError> {
        ClientError::check_limit(self.places.len() + 1, self.max_entities, "entities")?;
        let id = reader.var32()?;
        require(id < ID_LIMIT, "a network id is over 29 bits")?;
        let archetype = reader.index(self.tables.len(), NO_SUCH_ARCHETYPE)?;
        let (info, rows) = (&self.catalog.archetypes[archetype], &mut self.tables[archetype]);
        let place = Place { archetype: archetype as u32, row: rows.ids.len() as u32 };
        require(self.places.insert(id, place).is_none(), "an id enters that is already held")?;
        if info.referable {
            let reference = Reference::from_serial(reader.var53()?);
            require(reference != Reference::NONE, "an entity has serial 0")?;
            require(self.ids_by_serial.insert(reference, id).is_none(), "a serial enters that is already held")?;
            rows.references.push(reference);
        }
        if info.position != PositionKind::None {
            let lattice = self.realm.as_ref().ok_or(NO_REALM)?.lattice(archetype);
            let mode = if info.position == PositionKind::Moving { reader.u8()? } else { mode::FULL };
            rows.tracks.push(Track::new(lattice.read_motion(reader, mode, self.tick, None)?, self.tick));
        }
        Ok(rows.push(id, self.frame, reader, &info.fields)?)
    }

    fn update(&mut self, reader: &mut Reader<'_>) -> Decoded<()> {
        let head = reader.var32()?;
        let place =
            self.places.get(&(head >> update::ID_SHIFT)).ok_or(Malformed("an update names an id that is not held"))?;
        let (archetype, row) = (place.archetype as usize, place.row as usize);
        let rows = &mut self.tables[archetype];
        let mode = match head & update::FORM_MASK {
            update::NO_MOTION => None,
            update::SHORT_POINT => Some(0),
            update::SHORT_SEGMENT => Some(mode::SEGMENT),
            _ => Some(reader.u8()?),
        };
        if let Some(mode) = mode {
            let track = rows.tracks.get_mut(row).ok_or(Malformed("a positionless entity moves"))?;
            let lattice = self.realm.as_ref().ok_or(NO_REALM)?.lattice(archetype);
            let motion = lattice.read_motion(reader, mode, self.tick, Some(track.motion()))?;
            track.change(motion, mode & mode::TELEPORT != 0, self.tick, lattice);
        }
        let changed = match head & update::HAS_FIELDS {
            0 => 0,
            _ => rows.fields.read_changed(row, reader, &self.catalog.archetypes[archetype].fields)?,
        };
        rows.mark_updated(row, changed, self.frame);
        Ok(())
    }

    fn leave(&mut self, id: u32) -> Decoded<()> {
        let place = self.places.remove(&id).ok_or(Malformed("a leave names an id that is not held"))?;
        let (rows, row) = (&mut self.tables[place.archetype as usize], place.row as usize);
        if let Some(reference) = rows.references.get(row) {
            self.ids_by_serial.remove(reference);
        }
        rows.swap_remove(row, self.frame);
        if let Some(moved) = rows.ids.get(row).and_then(|moved| self.places.get_mut(moved)) {
            *moved = place;
        }
        Ok(())
    }

    fn change_group(&mut self, reader: &mut Reader<'_>) -> Result<(), ClientError> {
        let (change, set, value) = (reader.u8()?, reader.var32()?, reader.var64()?);
        let kind = match change {
            group_change::COMPLETE => Some(GroupChangeKind::Complete),
            group_change::WITHDRAWN => Some(GroupChangeKind::Withdrawn),
            group_change::RELEASED => Some(GroupChangeKind::Released),
            group_change::LEFT_OUT => None,
            _ => return Ok(()),
        };
        let groups = self.groups.get_mut(set as usize).ok_or(Malformed("the catalog has no such group set"))?;
        self.complete_groups -= groups.complete().len();
        match kind {
            Some(kind) => groups.change(value, kind),
            None => groups.set_left_out(value),
        }
        self.complete_groups += groups.complete().len();
        ClientError::check_limit(self.complete_groups, self.max_entities, "complete groups")
    }
}

fn to_the_end<E>(reader: &mut Reader<'_>, mut record: impl FnMut(&mut Reader<'_>) -> Result<(), E>) -> Result<(), E> {
    while !reader.is_empty() {
        record(reader)?;
    }
    Ok(())
}

fn read_refusal(reader: &mut Reader<'_>) -> Decoded<Option<Notice>> {
    let notice: fn(u64, Refusal) -> Notice = match reader.u8()? {
        subject::COMMAND => Notice::CommandRefused,
        subject::REQUEST => Notice::RequestRefused,
        subject::FOOTPRINT => |_, reason| Notice::FootprintRefused(reason),
        _ => return Ok(None),
    };
    Ok(Some(notice(reader.var53()?, Refusal::from_code(reader.var32()?))))
}
