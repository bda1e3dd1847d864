//! Enter and update records. They are the same bytes for every session, apart from guarded references. And
//! team records, which are each session's own.

use std::ops::Range;

use kenning_wire::bits::BitWriter;
use kenning_wire::codec::Put;
use kenning_wire::declare::PositionKind;
use kenning_wire::frame::FrameFormat;
use kenning_wire::motion::{Lattice, ShortMotion};
use kenning_wire::update::{Marks, put_id};
use kenning_wire::{block, change};
use smallvec::SmallVec;

use super::{History, NetChange, Replica, Versions, flag};
use crate::base::simd::ones;
use crate::base::{FieldRow, NetId, Tick, Viewer};
use crate::delta::{Fields, Source, put_without, targets};
use crate::schema::rules::Rules;

/// How the records of one realm are written in this tick.
pub(crate) struct RecordFormat {
    /// By archetype.
    pub lattices: Vec<Lattice>,
    pub id_bits: u8,
}

impl RecordFormat {
    /// For a session that is in no realm.
    pub const NOWHERE: &Self = &Self { lattices: Vec::new(), id_bits: FrameFormat::FIRST.id_bits };

    /// Widens ids until those below `end` need no escape.
    pub(super) fn cover(&mut self, end: NetId) {
        self.id_bits = self.id_bits.max((end.0 | 1).ilog2() as u8 + 1);
    }
}

/// Some fields, a bit each.
#[derive(Clone, Copy)]
pub(crate) struct ChangedFields {
    pub fields: u64,
    /// The client has values of theirs from this tick or later. With `None` it may have none.
    pub since: Option<Tick>,
}

pub(crate) struct Encoder<'a> {
    pub rules: &'a Rules,
    pub source: Source<'a>,
    versions: &'a Versions,
    pub tick: Tick,
}

impl<'a> Encoder<'a> {
    #[inline]
    pub(super) fn new(source: Source<'a>, versions: &'a Versions, tick: Tick) -> Self {
        Self { rules: source.rules, source, versions, tick }
    }

    pub fn enter(&self, id: NetId, replica: &Replica, viewer: Viewer<'_>, format: &RecordFormat, out: &mut Vec<u8>) {
        let archetype = self.rules.archetype(replica.archetype);
        out.var(id.0);
        out.var(replica.archetype);
        if archetype.referable {
            out.var(self.source.lookups.entity(replica.slot).expect("it is alive").reference().serial());
        }
        self.position(replica, format, out);
        let fields = self.source.fields(replica.archetype, replica.field_row);
        (0..archetype.enter_end).for_each(|field| self.field(fields, field, viewer, out));
    }

    #[inline(always)]
    fn position(&self, replica: &Replica, format: &RecordFormat, out: &mut Vec<u8>) {
        let index = usize::from(replica.archetype);
        match self.rules.archetypes[index].position {
            PositionKind::Moving => {
                let mut bits = BitWriter::new(out);
                format.lattices[index].put_full(&replica.motion, self.age(replica), &mut bits);
                bits.finish();
            }
            PositionKind::Static => format.lattices[index].put_point(&replica.motion.start, out),
            _ => {}
        }
    }

    /// A parent record, for a client that has had the entity since a tick, or that it has just entered.
    pub fn parent(&self, history: History<'_>, since: Option<Tick>, format: &RecordFormat, out: &mut Vec<u8>) {
        out.var(history.id.0);
        out.var(history.replica.parent().map_or(0, |parent| parent.0 + 1));
        if let Some(since) = since {
            out.u8(if history.net_change(since).flags & flag::TELEPORTED != 0 { block::TELEPORT } else { 0 });
            self.position(history.replica, format, out);
        }
    }

    /// An update of some guarded fields.
    pub fn disclosure(
        &self,
        id: NetId,
        replica: &Replica,
        changed: u64,
        viewer: Viewer<'_>,
        format: &RecordFormat,
        out: &mut Vec<u8>,
    ) {
        let (fields, mut bits) = (self.source.fields(replica.archetype, replica.field_row), BitWriter::new(out));
        put_id(id.0, format.id_bits.into(), &mut bits);
        Lattice::put_unchanged(&mut bits);
        fields.archetype.marks.put(changed, &mut bits);
        bits.finish();
        ones(changed).for_each(|field| self.change((replica.archetype, replica.field_row), field, None, viewer, out));
    }

    /// A team record. With no field changed, it clears them all.
    pub fn team_record(
        &self,
        id: NetId,
        replica: &Replica,
        changed: ChangedFields,
        viewer: Viewer<'_>,
        out: &mut Vec<u8>,
    ) {
        let archetype = self.rules.archetype(replica.archetype);
        let first = archetype.team_fields.trailing_zeros() as usize;
        let changed = ChangedFields { fields: changed.fields >> first, ..changed };
        out.var(id.0);
        self.changed_fields(
            (replica.archetype, replica.field_row),
            first..archetype.fields.len(),
            changed,
            viewer,
            out,
        );
    }

    /// The bits and changes of the `changed` fields of one audience, whose first field is bit 0.
    #[inline]
    pub fn changed_fields(
        &self,
        row: (u16, FieldRow),
        audience: Range<usize>,
        ChangedFields { fields, since }: ChangedFields,
        viewer: Viewer<'_>,
        out: &mut Vec<u8>,
    ) {
        out.uint(fields, audience.len().div_ceil(8));
        ones(fields).for_each(|field| self.change(row, audience.start + field, since, viewer, out));
    }

    /// A field's change, for one viewer that has had it since a tick, or that has not.
    #[inline]
    fn change(
        &self,
        (archetype, row): (u16, FieldRow),
        field: usize,
        since: Option<Tick>,
        viewer: Viewer<'_>,
        out: &mut Vec<u8>,
    ) {
        let (fields, bit) = (self.source.fields(archetype, row), 1 << field);
        match (fields.archetype.container_fields & bit != 0, fields.archetype.guarded_fields & bit != 0) {
            (false, _) => self.field(fields, field, viewer, out),
            (true, false) => self.container((archetype, row), field, since, out),
            // Which of its items have changed could tell of a hidden entity, so it goes whole.
            (true, true) => {
                let start = out.len();
                self.guarded_field(fields, field, viewer, out);
                let shown = SmallVec::<[u8; 256]>::from_slice(&out[start..]);
                out.truncate(start);
                change::put(&fields.archetype.fields[field].field_type, &shown, &[], out);
            }
        }
    }

    #[inline(never)]
    fn container(&self, (archetype, row): (u16, FieldRow), field: usize, since: Option<Tick>, out: &mut Vec<u8>) {
        let fields = self.source.fields(archetype, row);
        let olds = since.map(|since| self.versions.since((archetype, row, field as u8), since)).unwrap_or_default();
        change::put(&fields.archetype.fields[field].field_type, fields.bytes(field), &olds, out);
    }

    #[inline]
    fn field(&self, fields: Fields<'_>, field: usize, viewer: Viewer<'_>, out: &mut Vec<u8>) {
        if fields.archetype.guarded_fields >> field & 1 == 0 {
            fields.put(field, out);
        } else {
            self.guarded_field(fields, field, viewer, out);
        }
    }

    /// A reference is empty unless the viewer can see its target.
    #[inline(never)]
    fn guarded_field(&self, fields: Fields<'_>, field: usize, viewer: Viewer<'_>, out: &mut Vec<u8>) {
        let (declared, bytes) = (&fields.archetype.fields[field], fields.bytes(field));
        let hidden =
            targets(declared, bytes).filter(|&(_, it)| !self.source.lineage_in(declared, it).is_seen_by(viewer));
        put_without(bytes, hidden.map(|(place, _)| place), out);
    }

    /// The guarded fields that two viewers are shown differently, a bit each.
    pub fn differences(&self, fields: Fields<'_>, [one, other]: [Viewer<'_>; 2]) -> u64 {
        let differs = |&field: &usize| {
            let declared = &fields.archetype.fields[field];
            let mut named = targets(declared, fields.bytes(field)).map(|(_, it)| self.source.lineage_in(declared, it));
            named.any(|lineage| lineage.is_seen_by(one) != lineage.is_seen_by(other))
        };
        ones(fields.archetype.guarded_fields).filter(differs).map(|field| 1 << field).sum()
    }

    /// Appends nothing if `net` has nothing that travels.
    #[inline(always)]
    pub fn update(&self, history: History<'_>, net: NetChange, format: &RecordFormat, out: &mut Vec<u8>) {
        if net.flags & flag::MOVED == 0 && net.fields == 0 {
            return;
        }
        let mut bits = BitWriter::new(out);
        put_id(history.id.0, format.id_bits.into(), &mut bits);
        self.motion(history, net, format, &mut bits);
        let archetype = self.rules.archetype(history.replica.archetype);
        archetype.marks.put(net.fields, &mut bits);
        bits.finish();
        match net.fields & archetype.container_fields {
            0 => self.values(history.replica, net.fields, out),
            _ => self.changes(history.replica, net.fields, net.since, out),
        }
    }

    /// An update of no field.
    #[inline(always)]
    pub fn short_update(id: NetId, marks: Marks, motion: ShortMotion, format: &RecordFormat, out: &mut Vec<u8>) {
        let mut bits = BitWriter::new(out);
        put_id(id.0, format.id_bits.into(), &mut bits);
        motion.put(&mut bits);
        marks.put(0, &mut bits);
        bits.finish();
    }

    /// Of shared fields.
    #[inline(never)]
    fn changes(&self, replica: &Replica, fields: u64, since: Tick, out: &mut Vec<u8>) {
        for field in ones(fields) {
            match self.rules.archetype(replica.archetype).container_fields >> field & 1 {
                0 => self.values(replica, 1 << field, out),
                _ => self.container((replica.archetype, replica.field_row), field, Some(since), out),
            }
        }
    }

    /// The part of `net` that can go in a datagram, if it has any, for a client that was right at tick `baseline`.
    #[inline(always)]
    pub fn motion_record(
        &self,
        history: History<'_>,
        net: NetChange,
        baseline: Tick,
        format: &RecordFormat,
        out: &mut Vec<u8>,
    ) {
        let archetype = self.rules.archetype(history.replica.archetype);
        let has_moved = net.flags & flag::MOVED != 0 && archetype.position == PositionKind::Moving;
        let fields = net.fields & archetype.fluid_fields;
        if !has_moved && fields == 0 {
            return;
        }
        let mut bits = BitWriter::new(out);
        put_id(history.id.0, format.id_bits.into(), &mut bits);
        bits.bits(archetype.fluid_place.0, archetype.fluid_place.1);
        if has_moved {
            let net = if baseline == net.since { net } else { history.net_change(baseline) };
            let reparented = (net.flags & flag::FAR != 0).then(|| history.last_reparenting(baseline)).flatten();
            match reparented {
                None => self.motion(history, net, format, &mut bits),
                // The client must not take it before the parent record, which is on the stream.
                Some(tick) => {
                    let lattice = format.lattices[usize::from(history.replica.archetype)];
                    lattice.put_far(&history.replica.motion, self.age(history.replica), true, &mut bits);
                    bits.gamma((self.tick - baseline + (self.tick - tick)) as u32);
                    bits.flag(history.last_teleport(net).is_some());
                }
            }
            if let Some(teleported) = history.last_teleport(net) {
                bits.gamma((self.tick - teleported) as u32);
            }
        } else {
            Lattice::put_unchanged(&mut bits);
        }
        archetype.marks.put_smooth(fields, &mut bits);
        bits.finish();
        self.values(history.replica, fields, out);
    }

    /// The update with what a [motion record](Self::motion_record) leaves out, if there is anything.
    #[inline(always)]
    pub fn rest(&self, history: History<'_>, net: NetChange, format: &RecordFormat, out: &mut Vec<u8>) {
        let archetype = self.rules.archetype(history.replica.archetype);
        let rest = NetChange { fields: net.fields & !archetype.fluid_fields, ..net };
        let rest = if archetype.position == PositionKind::Moving { rest.without_motion() } else { rest };
        if rest.flags & flag::MOVED != 0 || rest.fields != 0 {
            self.update_apart(history, rest, format, out);
        }
    }

    #[inline(never)]
    fn update_apart(&self, history: History<'_>, net: NetChange, format: &RecordFormat, out: &mut Vec<u8>) {
        self.update(history, net, format, out);
    }

    #[inline(always)]
    fn motion(&self, history: History<'_>, net: NetChange, format: &RecordFormat, bits: &mut BitWriter<'_>) {
        let replica = history.replica;
        let (lattice, age) = (|| format.lattices[usize::from(replica.archetype)], self.age(replica));
        if net.short != ShortMotion::NONE {
            net.short.put(bits);
        } else if net.flags & flag::MOVED == 0 {
            Lattice::put_unchanged(bits);
        } else if net.flags & (flag::TELEPORTED | flag::FAR | history.veil) != 0 {
            lattice().put_far(&replica.motion, age, history.last_teleport(net).is_some(), bits);
        } else {
            lattice().put_update(
                &replica.motion,
                age,
                net.nudges,
                #[inline(always)]
                || history.spread(net.since),
                bits,
            );
        }
    }

    #[inline(always)]
    fn values(&self, replica: &Replica, fields: u64, out: &mut Vec<u8>) {
        for field in ones(fields) {
            self.source.tables[usize::from(replica.archetype)].put(replica.field_row, field, out);
        }
    }

    #[inline(always)]
    pub fn prefetch_fields(&self, replica: &Replica) {
        self.source.tables[usize::from(replica.archetype)].prefetch(replica.field_row);
    }

    /// Only a segment's travels.
    #[inline]
    fn age(&self, replica: &Replica) -> u32 {
        self.tick.low_bits().wrapping_sub(replica.start_tick).min(u32::MAX - 1)
    }
}
