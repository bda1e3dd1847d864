//! Enter and update records. They are the same bytes for every session, apart from guarded references.

use std::ops::Range;

use kenning_wire::block::update;
use kenning_wire::codec::Put;
use kenning_wire::declare::PositionKind;
use kenning_wire::motion::{Lattice, mode};

use super::{NetChange, Replica, flag};
use crate::base::simd::ones;
use crate::base::{NetId, Tick, is_visible};
use crate::delta::{Fields, Source, put_without, targets};
use crate::schema::rules::Rules;

/// A short start reaches 127 steps either way.
const SHORT_REACH: u32 = 120;

pub(crate) struct Encoder<'a> {
    pub rules: &'a Rules,
    pub source: Source<'a>,
    pub tick: Tick,
}

impl<'a> Encoder<'a> {
    #[inline]
    pub fn new(source: Source<'a>, tick: Tick) -> Self {
        Self { rules: source.rules, source, tick }
    }

    /// For a session with `mask`. `lattices` may be empty for a positionless entity.
    pub fn enter(&self, id: NetId, replica: &Replica, mask: u32, lattices: &[Lattice], out: &mut Vec<u8>) {
        let index = usize::from(replica.archetype);
        let archetype = &self.rules.archetypes[index];
        out.var(id.0);
        out.var(replica.archetype);
        if archetype.referable {
            out.var(self.source.lookups.entity(replica.slot).expect("it is alive").reference().serial());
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
        let fields = self.source.fields(replica.archetype, replica.field_row);
        (0..archetype.enter_end).for_each(|field| self.field(fields, field, mask, out));
    }

    /// An update of some guarded fields, for a session with `mask`.
    pub fn disclosure(&self, id: NetId, replica: &Replica, changed: u64, mask: u32, out: &mut Vec<u8>) {
        out.var(id.0 << update::ID_SHIFT | update::HAS_FIELDS);
        let fields = self.source.fields(replica.archetype, replica.field_row);
        self.changed_fields(fields, 0..fields.archetype.update_end, changed, mask, out);
    }

    /// The bits and values of the `changed` fields of one audience, whose first field is bit 0, for a session with `mask`.
    #[inline]
    pub fn changed_fields(
        &self,
        fields: Fields<'_>,
        audience: Range<usize>,
        changed: u64,
        mask: u32,
        out: &mut Vec<u8>,
    ) {
        out.uint(changed, audience.len().div_ceil(8));
        ones(changed).for_each(|field| self.field(fields, audience.start + field, mask, out));
    }

    #[inline]
    fn field(&self, fields: Fields<'_>, field: usize, mask: u32, out: &mut Vec<u8>) {
        if fields.archetype.guarded_fields >> field & 1 == 0 {
            fields.put(field, out);
        } else {
            self.guarded_field(fields, field, mask, out);
        }
    }

    /// A reference is empty unless its target is alive, and visible with `mask`.
    #[inline(never)]
    fn guarded_field(&self, fields: Fields<'_>, field: usize, mask: u32, out: &mut Vec<u8>) {
        let is_shown = |target| self.source.mask(target).is_some_and(|theirs| is_visible(theirs, mask));
        let hidden =
            targets(&fields.archetype.fields[field], fields.bytes(field)).filter(|&(_, target)| !is_shown(target));
        put_without(fields.bytes(field), hidden.map(|(place, _)| place), out);
    }

    /// Appends nothing if `delta` has nothing that travels.
    #[inline(always)]
    pub fn update(&self, id: NetId, replica: &Replica, delta: NetChange, lattices: &[Lattice], out: &mut Vec<u8>) {
        let index = usize::from(replica.archetype);
        let head = id.0 << update::ID_SHIFT | if delta.fields != 0 { update::HAS_FIELDS } else { 0 };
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
            let fields = self.source.fields(replica.archetype, replica.field_row);
            out.uint(delta.fields, fields.archetype.update_end.div_ceil(8));
            ones(delta.fields).for_each(|field| fields.put(field, out));
        }
    }

    /// Whether a start can travel in its short form, when it is this many steps from where a client has the entity.
    #[inline]
    pub fn is_short(drift: u32) -> bool {
        drift <= SHORT_REACH
    }

    /// The update that is only a short point, which is given in steps of the lattice.
    #[inline]
    pub fn short_point<const AXES: usize>(id: NetId, point: [u32; AXES], out: &mut Vec<u8>) {
        out.var(id.0 << update::ID_SHIFT | update::SHORT_POINT);
        out.raw(&point.map(|steps| steps as u8));
    }

    #[inline]
    fn mode(&self, replica: &Replica) -> (u8, u32) {
        let age = self.tick.low_bits().wrapping_sub(replica.start_tick);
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

    #[inline]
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

    #[inline]
    fn uint(&mut self, value: u64, width: usize) {
        self.0[..8].copy_from_slice(&value.to_le_bytes());
        self.0 = &mut std::mem::take(&mut self.0)[width..];
    }
}
