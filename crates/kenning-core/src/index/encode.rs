//! Enter and update records. They are the same bytes for every session, apart from guarded references.

use std::ops::Range;

use kenning_wire::block::update;
use kenning_wire::codec::Put;
use kenning_wire::declare::PositionKind;
use kenning_wire::motion::{Lattice, mode};

use super::{Delta, Replica, flag};
use crate::rules::Rules;
use crate::simd::ones;
use crate::write::{Entities, FieldStore, put_guarded};

/// A short start reaches 127 steps either way.
const SHORT_REACH: u32 = 120;

pub(crate) struct Encoder<'a> {
    pub rules: &'a Rules,
    pub entities: &'a Entities,
    pub stores: &'a [FieldStore],
    pub tick: u64,
}

impl Encoder<'_> {
    /// For a session with `mask`. `lattices` may be empty for a positionless entity.
    pub fn enter(&self, id: u32, replica: &Replica, mask: u32, lattices: &[Lattice], out: &mut Vec<u8>) {
        let index = usize::from(replica.archetype);
        let archetype = &self.rules.archetypes[index];
        out.var(id);
        out.var(replica.archetype);
        if archetype.referable {
            out.var(self.entities.handle(replica.slot).reference().serial());
        }
        match archetype.position {
            PositionKind::Moving => {
                let (mode, age) = self.mode(replica);
                out.u8(mode | mode::FULL);
                lattices[index].put_motion(&replica.motion, mode | mode::FULL, age, out);
            }
            PositionKind::Static => lattices[index].put_point(&replica.motion.start, out),
            _ => {}
        }
        (0..archetype.enter_end).for_each(|field| self.field(replica.archetype, replica.field_row, field, mask, out));
    }

    /// An update of some guarded `fields`, for a session with `mask`.
    pub fn disclosure(&self, id: u32, replica: &Replica, fields: u64, mask: u32, out: &mut Vec<u8>) {
        out.var(id << update::ID_SHIFT | update::HAS_FIELDS);
        let audience = 0..self.rules.archetype(replica.archetype).update_end;
        self.changed_fields((replica.archetype, replica.field_row), audience, fields, mask, out);
    }

    /// The bits and values of the `changed` fields of one audience, whose first field is bit 0, for a session with `mask`.
    #[inline]
    pub fn changed_fields(
        &self,
        (archetype, row): (u16, u32),
        audience: Range<usize>,
        changed: u64,
        mask: u32,
        out: &mut Vec<u8>,
    ) {
        out.uint(changed, audience.len().div_ceil(8));
        ones(changed).for_each(|field| self.field(archetype, row, audience.start + field, mask, out));
    }

    #[inline(always)]
    fn field(&self, archetype: u16, row: u32, field: usize, mask: u32, out: &mut Vec<u8>) {
        let (declared, store) = (self.rules.archetype(archetype), &self.stores[usize::from(archetype)]);
        if declared.guarded_fields >> field & 1 == 0 {
            store.put(row, field, out);
        } else {
            put_guarded(
                (&declared.fields[field], store.get(row, field)),
                mask,
                (self.rules, self.entities, self.stores),
                out,
            );
        }
    }

    /// Appends nothing if `delta` has nothing that travels.
    #[inline(always)]
    pub fn update(&self, id: u32, replica: &Replica, delta: Delta, lattices: &[Lattice], out: &mut Vec<u8>) {
        let index = usize::from(replica.archetype);
        let head = id << update::ID_SHIFT | if delta.fields != 0 { update::HAS_FIELDS } else { 0 };
        if delta.flags & flag::MOVED != 0 {
            let (mut mode, age) = self.mode(replica);
            mode |= if Self::is_short(delta.drift) { 0 } else { mode::FULL };
            mode |= if delta.flags & flag::TELEPORTED != 0 { mode::TELEPORT } else { 0 };
            let mut tail = Tail::of(out);
            if mode <= mode::SEGMENT {
                tail.var(head | if mode == 0 { update::SHORT_POINT } else { update::SHORT_SEGMENT });
            } else {
                tail.var(head | update::WITH_MODE);
                tail.u8(mode);
            }
            lattices[index].put_motion(&replica.motion, mode, age, &mut tail);
            let unused = tail.0.len();
            out.truncate(out.len() - unused);
        } else if delta.fields != 0 {
            out.var(head);
        }
        if delta.fields != 0 {
            let fields = 0..self.rules.archetypes[index].update_end;
            self.stores[index].put_changed(replica.field_row, fields, delta.fields, out);
        }
    }

    /// Whether a start can travel in its short form, when it is this many steps from where a client has the entity.
    #[inline(always)]
    pub fn is_short(drift: u32) -> bool {
        drift <= SHORT_REACH
    }

    /// The update that is only a short point, which is given in steps of the lattice.
    #[inline(always)]
    pub fn short_point<const AXES: usize>(id: u32, point: [u32; AXES], out: &mut Vec<u8>) {
        out.var(id << update::ID_SHIFT | update::SHORT_POINT);
        out.raw(&point.map(|steps| steps as u8));
    }

    #[inline(always)]
    fn mode(&self, replica: &Replica) -> (u8, u32) {
        let age = (self.tick as u32).wrapping_sub(replica.start_tick);
        match (replica.motion.is_segment(), age) {
            (false, _) => (0, 0),
            (true, 0) => (mode::SEGMENT, 0),
            (true, _) => (mode::SEGMENT | mode::AGED, age),
        }
    }
}

/// Room at the end of a buffer for a record's head and motion, so that it is checked once and not at every write.
struct Tail<'a>(&'a mut [u8]);

impl<'a> Tail<'a> {
    /// The longest head and motion, and a word.
    const ROOM: usize = 48;

    #[inline(always)]
    fn of(out: &'a mut Vec<u8>) -> Self {
        let start = out.len();
        out.extend_from_slice(&[0; Self::ROOM]);
        Self(&mut out[start..][..Self::ROOM])
    }
}

impl Put for Tail<'_> {
    fn raw(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.u8(byte));
    }

    #[inline(always)]
    fn uint(&mut self, value: u64, width: usize) {
        self.0[..8].copy_from_slice(&value.to_le_bytes());
        self.0 = &mut std::mem::take(&mut self.0)[width..];
    }
}
