//! Applying what can come in any order: motion records and owner state. Each value has a stamp, so none goes back.

use std::collections::VecDeque;

use kenning_wire::bits::BitReader;
use kenning_wire::block;
use kenning_wire::codec::{Decoded, Malformed, Reader, require};
use kenning_wire::motion::{Lattice, MotionUpdate};
use kenning_wire::update::read_id;
use kenning_wire::value;

use super::apply::to_the_end;
use super::changes::Form;
use super::{Notice, Owned, Store, owned};
use crate::drawing::{Recorder, Update};
use crate::{ClientError, Frame};

/// What a datagram's header comes to.
#[derive(Clone, Copy)]
pub struct DatagramHead {
    pub frame: Frame,
    pub id_bits: u8,
    /// The tick of the last frame that was sent before it.
    pub frame_tick: u64,
    /// If some were lost just before its tick, the last that came before them.
    pub before_gap: Option<u64>,
}

/// Datagrams that have overtaken a frame, and may speak of entities that it brings.
#[derive(Default)]
pub(super) struct Kept {
    /// Each with the count of `frames` when it came.
    datagrams: VecDeque<(DatagramHead, Vec<u8>, u64)>,
    frames: u64,
    spare: Vec<Vec<u8>>,
    bytes: usize,
}

impl Kept {
    const MOST_SPARE: usize = 64;
    /// Each frame reads them all again, so without this a server could make work out of nothing.
    const MOST_FRAMES: usize = 1024;

    fn cost(blocks: &[u8]) -> usize {
        blocks.len() + size_of::<(DatagramHead, Vec<u8>, u64)>()
    }

    fn push(&mut self, head: DatagramHead, blocks: &[u8]) {
        let mut copy = self.spare.pop().unwrap_or_default();
        blocks.clone_into(&mut copy);
        self.bytes += Self::cost(blocks);
        self.datagrams.push_back((head, copy, self.frames));
    }

    fn forget_up_to(&mut self, frame_tick: u64) {
        while let Some((_, blocks, _)) = self.datagrams.pop_front_if(|(head, ..)| head.frame_tick <= frame_tick) {
            self.bytes -= Self::cost(&blocks);
            self.spare.extend((self.spare.len() < Self::MOST_SPARE).then_some(blocks));
        }
    }
}

impl Store {
    pub(crate) fn apply_datagram(
        &mut self,
        head: DatagramHead,
        blocks: &[u8],
        recorder: &mut Recorder<'_>,
        notices: &mut Vec<Notice>,
    ) -> Result<(), ClientError> {
        self.begin(head.frame.tick);
        self.take_datagram(head, blocks, true, recorder, notices)?;
        self.owned.iter_mut().for_each(Owned::end_frame);
        if head.frame_tick > self.frame_tick {
            self.kept.push(head, blocks);
        }
        Ok(())
    }

    pub(crate) fn kept_bytes(&self) -> usize {
        self.kept.bytes
    }

    pub(crate) fn forget_datagrams(&mut self) {
        self.kept.forget_up_to(u64::MAX);
    }

    /// Ends a frame.
    pub(super) fn replay_datagrams(
        &mut self,
        recorder: &mut Recorder<'_>,
        notices: &mut Vec<Notice>,
    ) -> Result<(), ClientError> {
        if self.kept.datagrams.is_empty() {
            return Ok(());
        }
        let mut kept = std::mem::take(&mut self.kept);
        let has_new = self.family.is_touched() || self.tables.iter().any(|rows| !rows.entered.is_empty());
        for (head, blocks, _) in &kept.datagrams {
            // Only what has just entered or had a parent record can take anything more, and not from its own tick.
            if head.frame.tick >= self.frame_tick {
                self.take_datagram(*head, blocks, has_new && head.frame.tick > self.frame_tick, recorder, notices)?;
            }
        }
        kept.forget_up_to(self.frame_tick);
        kept.frames += 1;
        let outlasted = kept.datagrams.front().map_or(0, |&(.., frames)| kept.frames - frames);
        self.kept = kept;
        ClientError::check_limit(outlasted as usize, Kept::MOST_FRAMES, "frames behind a datagram")
    }

    fn take_datagram(
        &mut self,
        head: DatagramHead,
        blocks: &[u8],
        takes_motions: bool,
        recorder: &mut Recorder<'_>,
        notices: &mut Vec<Notice>,
    ) -> Decoded<()> {
        to_the_end(&mut Reader::new(blocks), |blocks| {
            let (kind, content) = (blocks.var32()?, &mut Reader::new(blocks.bytes()?));
            match u8::try_from(kind) {
                Ok(block::MOTIONS) if takes_motions => {
                    self.take_motions(content, head.frame.tick, head.id_bits, head.before_gap, recorder)
                }
                Ok(block::OWNER_STATE) => self.take_owner_state(content, head.frame.tick, notices),
                _ => Ok(()),
            }
        })
    }

    fn take_owner_state(&mut self, reader: &mut Reader<'_>, tick: u64, notices: &mut Vec<Notice>) -> Decoded<()> {
        if reader.var53()? <= self.frame_tick && tick > self.owner_stamp {
            notices.push(self.read_applied(reader, tick, false)?);
            owned::restate(&mut self.owned, reader, self.realm.as_ref())?;
        }
        Ok(())
    }

    pub(super) fn take_motions(
        &mut self,
        reader: &mut Reader<'_>,
        tick: u64,
        id_bits: u8,
        before_gap: Option<u64>,
        recorder: &mut Recorder<'_>,
    ) -> Decoded<()> {
        let (span, horizon) = (reader.var32()?, reader.var32()?);
        require(span != 0 && horizon >= span, "motions cover no ticks, or more than their horizon")?;
        let [covered, earliest] = [span, horizon].map(|ticks| tick.saturating_sub(ticks.into()));
        let update = Update { tick, covered: before_gap.unwrap_or(covered).clamp(earliest, covered), teleport: None };
        to_the_end(reader, |reader| self.take_motion_record(reader, id_bits, horizon, update, recorder))
    }

    fn take_motion_record(
        &mut self,
        reader: &mut Reader<'_>,
        id_bits: u8,
        horizon: u32,
        mut update: Update,
        recorder: &mut Recorder<'_>,
    ) -> Decoded<()> {
        let (bits, tick) = (&mut BitReader::new(reader), update.tick);
        let id = read_id(id_bits.into(), bits)?;
        let archetype = self
            .fluid
            .0
            .get(bits.bits(self.fluid.1)? as usize)
            .ok_or(Malformed("no archetype is fluid in that place"))?;
        let archetype = usize::from(*archetype);
        let row =
            self.places.get(&id).filter(|place| place.archetype as usize == archetype).map(|place| place.row as usize);
        let (info, rows) = (&self.catalog.archetypes[archetype], &mut self.tables[archetype]);
        let lattice = self.realm.as_ref().filter(|_| rows.is_moving).map(|realm| realm.lattice(archetype));

        let (mut motion, has_teleport) = match row.zip(lattice).filter(|&(row, _)| rows.stamps(row)[0] < tick) {
            Some((row, lattice)) => {
                let motion = Lattice::read_update(Some((lattice, &rows.tracks[row].motion)), tick, horizon, bits)?;
                (motion, motion.is_some_and(|it| it.is_teleport))
            }
            None => (None, Lattice::skip_update(lattice, horizon, bits)?),
        };
        let [teleported, reparented] = if has_teleport { read_breaks(bits, tick, horizon)? } else { [0; 2] };
        motion.take_if(|_| row.is_some_and(|row| reparented > rows.stamps(row)[0]));
        let (marked, mut taken) = (rows.marks.read_smooth(bits)?, 0);
        for place in 0..rows.smooth.len() {
            let field = rows.smooth[place].0;
            match row.filter(|&row| rows.stamps(row)[1 + place] < tick) {
                _ if marked >> field & 1 == 0 => {}
                Some(row) => {
                    rows.fields.read_marked(1 << field, (row, Form::Change), reader, (&mut rows.items, id))?;
                    (rows.stamps(row)[1 + place], taken) = (tick, taken | 1 << field);
                }
                None => value::skip(reader, &info.fields[field].field_type)?,
            }
        }
        let Some(row) = row.filter(|_| motion.is_some() || taken != 0) else { return Ok(()) };
        rows.mark_updated(row, taken, self.frame);
        if let Some(MotionUpdate { is_teleport, .. }) = &mut motion {
            (*is_teleport, rows.stamps(row)[0]) = (teleported > rows.tracks[row].motion.start_tick, tick);
        }
        motion.into_iter().for_each(|motion| self.turn((archetype, row), motion, &mut update, recorder));
        self.swing((archetype, row), taken, update, recorder);
        Ok(())
    }
}

/// The ticks at which an entity last teleported and last changed its parent, with 0 for either that a record omits.
fn read_breaks(bits: &mut BitReader<'_, '_>, tick: u64, horizon: u32) -> Decoded<[u64; 2]> {
    let (ago, first) = (|ticks: u32| tick.saturating_sub(ticks.into()), bits.gamma()?);
    Ok(match first.checked_sub(horizon) {
        None => [ago(first), 0],
        Some(ticks) => [if bits.flag()? { ago(bits.gamma()?) } else { 0 }, ago(ticks)],
    })
}
