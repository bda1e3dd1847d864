//! Applying a frame's blocks. After an error the store is in no fit state, and the client replaces it.

use kenning_wire::block::{self, group_change, subject};
use kenning_wire::codec::{Decoded, Malformed, Reader, require};
use kenning_wire::codes::Refusal;
use kenning_wire::frame::FrameFormat;
use kenning_wire::input::AppliedInput;

use super::{Aggregate, Fog, GroupChangeKind, Groups, Owned, RealmInfo, Rows, Store, View, owned};
use crate::drawing::Recorder;
use crate::{ClientError, Frame, ReceivedEvent};

const MAX_NOTICES: usize = 1 << 20;
pub(super) const NO_SUCH_ARCHETYPE: &str = "the catalog has no such archetype";
pub(super) const NO_REALM: Malformed = Malformed("an entity has a position outside any realm");

/// What a frame says besides state. It is acted on only once the whole frame has proved sound.
pub enum Notice {
    Event(ReceivedEvent),
    EventsLost(u64),
    /// The last command, and the last input.
    Applied(u64, AppliedInput),
    InputRefused(Refusal),
    CommandRefused(u64, Refusal),
    RequestRefused(u64, Refusal),
    FootprintRefused(Refusal),
    Answer(u64, u32),
}

/// What a frame's header comes to.
#[derive(Clone, Copy)]
pub struct FrameHead {
    pub frame: Frame,
    pub complete: bool,
    pub format: FrameFormat,
    /// How many bytes of update records come before the blocks.
    pub records: usize,
    pub opens_link: bool,
}

impl Store {
    pub(crate) fn apply(
        &mut self,
        FrameHead { frame, complete, format, records, opens_link }: FrameHead,
        mut blocks: Reader<'_>,
        recorder: &mut Recorder<'_>,
        notices: &mut Vec<Notice>,
    ) -> Result<(), ClientError> {
        let records = &mut Reader::new(blocks.take(records)?);
        self.begin(frame.tick);
        (self.frame_tick, self.format) = (frame.tick, format);
        if frame.reset {
            require(
                !blocks.is_empty() && blocks.var32()? == block::REALM.into(),
                "a reset does not open with a realm",
            )?;
            let realm = RealmInfo::read(&mut Reader::new(blocks.bytes()?), &self.catalog)?;
            // Any other reset may be for a teleport, which must not slide.
            let ends_silence =
                recorder.paths().is_some_and(|it| opens_link || self.holds_motion() && it.has_been_silent());
            let stays = realm.as_ref().zip(self.realm.as_ref()).is_some_and(|(new, old)| new.id == old.id);
            self.reset(ends_silence && stays, recorder);
            self.realm = realm;
            if !self.former.is_empty() {
                self.end_paths_of_children(blocks, recorder)?;
            }
        }
        to_the_end(records, |reader| self.update(reader, format.span, recorder))?;
        let mut lacks_view = frame.reset;
        while !blocks.is_empty() {
            let (kind, content) = (blocks.var32()?, blocks.bytes()?);
            lacks_view &= kind != block::VIEW.into();
            if let Ok(kind) = u8::try_from(kind) {
                notices.extend(self.apply_block(kind, &mut Reader::new(content), recorder)?);
                ClientError::check_limit(notices.len(), MAX_NOTICES, "events and answers in a frame")?;
            }
        }
        require(!lacks_view, "a reset has no view")?;
        while let Some((_, (.., path))) = self.former.pop_first() {
            recorder.close(path, self.covered());
        }
        self.replay_datagrams(recorder, notices)?;
        if self.family.is_touched() {
            self.settle_parents(recorder)?;
        }
        self.tables.iter_mut().for_each(Rows::end_frame);
        self.owned.iter_mut().for_each(Owned::end_frame);
        self.complete = complete;
        Ok(())
    }

    /// Starts on a frame or a datagram.
    pub(super) fn begin(&mut self, tick: u64) {
        self.newest = self.newest.max(tick);
        self.frame += 1;
        self.tables.iter_mut().for_each(Rows::begin_frame);
        self.groups.iter_mut().for_each(Groups::begin_frame);
        self.owned.iter_mut().for_each(Owned::begin_frame);
        self.family.begin_frame();
        self.aggregate.begin_frame();
        self.fog.begin_frame();
    }

    /// The frame covers the ticks after this one.
    pub(super) fn covered(&self) -> u64 {
        self.frame_tick.saturating_sub(self.format.span.into())
    }

    fn reset(&mut self, keeps_paths: bool, recorder: &mut Recorder<'_>) {
        for (archetype, rows) in self.tables.iter().enumerate() {
            for (row, &path) in rows.paths.iter().enumerate() {
                match keeps_paths && rows.parent(row).is_none() {
                    true => _ = self.former.insert(rows.ids[row], (archetype, rows.references.get(row).copied(), path)),
                    false => recorder.close(path, self.covered()),
                }
            }
        }
        (self.segments, self.newest, self.owner_stamp) = (0, self.frame_tick, self.frame_tick);
        self.forget_datagrams();
        self.tables.iter_mut().for_each(Rows::clear);
        self.places.clear();
        self.ids_by_serial.clear();
        self.family.clear();
        self.owned.clear();
        (self.aggregate, self.fog) = (Aggregate::after_reset(), Fog::after_reset());
        self.mark_incomplete();
        self.groups.iter_mut().for_each(|groups| groups.set_left_out(0));
    }

    fn apply_block(
        &mut self,
        kind: u8,
        reader: &mut Reader<'_>,
        recorder: &mut Recorder<'_>,
    ) -> Result<Option<Notice>, ClientError> {
        match kind {
            block::REALM => return Err(Malformed("a realm comes elsewhere than first in a reset").into()),
            block::UPDATES => {
                let span = reader.var32()?;
                require(span != 0, "updates cover no ticks")?;
                to_the_end(reader, |reader| self.update(reader, span, recorder))?;
            }
            block::MOTIONS => self.take_motions(reader, self.frame_tick, self.format.id_bits, None, recorder)?,
            block::LEAVES => to_the_end(reader, |reader| self.leave(reader.var32()?, recorder))?,
            block::ENTERS => to_the_end(reader, |reader| self.enter(reader, recorder))?,
            block::TEAM => to_the_end(reader, |reader| self.take_team_record(reader))?,
            block::PARENTS => to_the_end(reader, |reader| self.take_parent_record(reader, recorder))?,
            block::FOG => self.fog.apply(reader)?,
            block::VIEW => self.view = View::read(reader, &self.catalog)?,
            block::GROUPS => to_the_end(reader, |reader| self.change_group(reader))?,
            block::AGGREGATE => self.aggregate.apply(reader, self.tables.len(), self.max_entities)?,
            block::OWNER => {
                let applied = self.read_applied(reader, self.frame_tick, false)?;
                owned::apply(&mut self.owned, reader, (&self.catalog, &self.tables), self.realm.as_ref())?;
                return Ok(Some(applied));
            }
            block::OWNER_STEP => {
                let applied = self.read_applied(reader, self.frame_tick, true)?;
                owned::step(&mut self.owned, reader)?;
                return Ok(Some(applied));
            }
            block::EVENT => return Ok(Some(Notice::Event(ReceivedEvent::read(reader, &self.catalog)?))),
            block::EVENTS_LOST => return Ok(Some(Notice::EventsLost(reader.var53()?))),
            block::REFUSAL => return Ok(read_refusal(reader)?),
            block::ANSWER => return Ok(Some(Notice::Answer(reader.var53()?, reader.var32()?))),
            _ => {}
        }
        Ok(None)
    }

    /// Reads what each block of owner state opens with. A step counts from the last.
    pub(super) fn read_applied(&mut self, reader: &mut Reader<'_>, tick: u64, is_step: bool) -> Decoded<Notice> {
        self.last_applied = self.last_applied * u64::from(is_step) + reader.var53()?;
        require(self.last_applied >> 53 == 0, "the last command applied is over 53 bits")?;
        if let Some(input) = &mut self.last_input {
            *input = AppliedInput::read(input.number * u64::from(is_step), reader)?;
        }
        (self.owner_stamp, self.owner_states) = (tick, self.owner_states + 1);
        Ok(Notice::Applied(self.last_applied, self.last_input.unwrap_or_default()))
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

pub(super) fn to_the_end<E>(
    reader: &mut Reader<'_>,
    mut record: impl FnMut(&mut Reader<'_>) -> Result<(), E>,
) -> Result<(), E> {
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
        subject::INPUT => |_, reason| Notice::InputRefused(reason),
        _ => return Ok(None),
    };
    Ok(Some(notice(reader.var53()?, Refusal::from_code(reader.var32()?))))
}
