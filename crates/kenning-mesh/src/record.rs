//! The records in a batch.

use kenning_core::Entity;
use kenning_core::mesh::{Authority, CountKey, Facts, Place, Slot, WrittenPoint, entity_with_serial};
use kenning_wire::codec::{Decoded, Malformed, Put, Reader, with_length};

const STATE: u8 = 0;
const UPDATE: u8 = 1;
const FORGET: u8 = 2;
const HANDED: u8 = 3;
const COUNT: u8 = 4;
const VELOCITY: u8 = 5;
const KIND: u8 = 7;

const HAS_POINT: u8 = 8;
/// The point is two `f32`, as most are. Otherwise a byte says what it is.
const FLAT_F32: u8 = 16;
const TELEPORT: u8 = 32;
/// Only in an update, and then only in a state.
const HAS_FIELDS: u8 = 64;
const IS_WIDE: u8 = 64;
/// A state has a parent and an offset, and an update's point is an offset.
const IS_CHILD: u8 = 128;

/// An entity's `epoch` counts its handovers.
#[derive(Debug)]
pub(crate) enum Record<'a> {
    State {
        facts: Facts,
        epoch: u64,
        is_teleport: bool,
        fields: &'a [u8],
    },
    Update {
        entity: Entity,
        point: Option<WrittenPoint>,
        is_teleport: bool,
        changed: u64,
        fields: &'a [u8],
    },
    /// One that the game gave, for the point of the record before.
    Velocity {
        entity: Entity,
        velocity: [f64; 3],
    },
    /// It is gone, or no longer wanted.
    Forget {
        entity: Entity,
        epoch: u64,
    },
    /// It is the sender's handover of this `number` to another worker.
    Handed {
        entity: Entity,
        epoch: u64,
        to: u16,
        to_epoch: u64,
        number: u64,
    },
    Count {
        key: CountKey,
        count: u32,
    },
}

/// What has happened to an entity in a tick.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Delta {
    pub fields: u64,
    pub has_moved: bool,
    pub is_teleport: bool,
    pub velocity: Option<[f64; 3]>,
    /// Its realm, its parent or its radius changed, which only its whole state can say.
    pub needs_state: bool,
}

#[inline]
fn put_head(kind: u8, entity: Entity, point: Option<[f64; 3]>, out: &mut Vec<u8>) {
    let is_f32 = point.is_some_and(|point| point.iter().all(|&metres| f64::from(metres as f32) == metres));
    let is_flat = point.is_some_and(|point| point[2] == 0.0);
    out.u8(kind | if point.is_some() { HAS_POINT } else { 0 } | if is_f32 && is_flat { FLAT_F32 } else { 0 });
    out.var(entity.reference().serial());
    let Some(point) = point else { return };
    if !(is_f32 && is_flat) {
        out.u8(u8::from(is_f32) | u8::from(is_flat) << 1);
    }
    for &metres in &point[..if is_flat { 2 } else { 3 }] {
        if is_f32 { out.uint((metres as f32).to_bits().into(), 4) } else { out.f64(metres) }
    }
}

pub(crate) fn put_state(authority: &Authority, slot: Slot, epoch: u64, is_teleport: bool, out: &mut Vec<u8>) {
    let Facts { entity, archetype, place, parent, wide_radius } = authority.facts(slot);
    let kind = STATE | if is_teleport { TELEPORT } else { 0 } | if wide_radius.is_some() { IS_WIDE } else { 0 };
    put_head(kind | if parent.is_some() { IS_CHILD } else { 0 }, entity, place.map(|place| place.point), out);
    if let Some((parent, offset)) = parent {
        out.var(parent.reference().serial());
        out.point(offset, 3);
    }
    place.into_iter().for_each(|place| out.uint(place.space, 8));
    wide_radius.into_iter().for_each(|radius| out.f64(radius));
    out.var(epoch);
    out.var(archetype);
    with_length(out, |out| authority.put_fields(slot, u64::MAX, out));
}

#[inline]
pub(crate) fn put_update(authority: &Authority, slot: Slot, facts: &Facts, delta: Delta, out: &mut Vec<u8>) {
    let kind = UPDATE | if delta.is_teleport { TELEPORT } else { 0 } | if delta.fields != 0 { HAS_FIELDS } else { 0 };
    let point = facts.written_point().filter(|_| delta.has_moved || delta.is_teleport).map(|it| it.point);
    put_head(kind | if facts.parent.is_some() { IS_CHILD } else { 0 }, facts.entity, point, out);
    if delta.fields != 0 {
        out.var(delta.fields);
        with_length(out, |out| authority.put_fields(slot, delta.fields, out));
    }
}

pub(crate) fn put_velocity(entity: Entity, velocity: [f64; 3], out: &mut Vec<u8>) {
    put_head(VELOCITY, entity, Some(velocity), out);
}

pub(crate) fn put_forget(entity: Entity, epoch: u64, out: &mut Vec<u8>) {
    put_head(FORGET, entity, None, out);
    out.var(epoch);
}

pub(crate) fn put_handed(entity: Entity, epoch: u64, to: u16, [to_epoch, number]: [u64; 2], out: &mut Vec<u8>) {
    put_head(HANDED, entity, None, out);
    [epoch, to.into(), to_epoch, number].into_iter().for_each(|value| out.var(value));
}

pub(crate) fn put_count(key: CountKey, count: u32, out: &mut Vec<u8>) {
    out.u8(COUNT);
    *out = postcard::to_extend(&(key, count), std::mem::take(out)).expect("a count is plain data");
}

impl<'a> Record<'a> {
    /// The records of a batch, up to and with the first that is malformed.
    pub fn all(batch: &'a [u8]) -> impl Iterator<Item = Decoded<Self>> {
        let mut reader = Reader::new(batch);
        std::iter::from_fn(move || {
            (!reader.is_empty()).then(|| Self::read(&mut reader).inspect_err(|_| reader = Reader::new(&[])))
        })
    }

    #[inline]
    fn read(reader: &mut Reader<'a>) -> Decoded<Self> {
        let kind = reader.u8()?;
        if kind == COUNT {
            let ((key, count), rest) =
                postcard::take_from_bytes(reader.rest()).map_err(|_| Malformed("a count cannot be read"))?;
            *reader = Reader::new(rest);
            return Ok(Self::Count { key, count });
        }
        let (entity, is_teleport) = (entity_with_serial(reader.var53()?), kind & TELEPORT != 0);
        let is_child = kind & IS_CHILD != 0;
        let point = (kind & HAS_POINT != 0).then(|| read_point(kind, reader)).transpose()?;
        let fields = |reader: &mut Reader<'a>| reader.var32().and_then(|length| reader.take(length as usize));
        let index = |reader: &mut Reader<'a>| u16::try_from(reader.var32()?).map_err(|_| Malformed("a wild index"));
        Ok(match kind & KIND {
            STATE => {
                let read_parent = |reader: &mut Reader<'a>| Ok((entity_with_serial(reader.var53()?), reader.point(3)?));
                let parent = is_child.then(|| read_parent(reader)).transpose()?;
                let place = point.map(|point| reader.uint(8).map(|space| Place { space, point })).transpose()?;
                let wide_radius = (kind & IS_WIDE != 0).then(|| reader.f64()).transpose()?;
                let (epoch, archetype) = (reader.var53()?, index(reader)?);
                let facts = Facts { entity, archetype, place, parent, wide_radius };
                Self::State { facts, epoch, is_teleport, fields: fields(reader)? }
            }
            UPDATE => {
                let point = point.map(|point| WrittenPoint { point, is_offset: is_child });
                let (changed, fields) =
                    if kind & HAS_FIELDS == 0 { (0, &[][..]) } else { (reader.var64()?, fields(reader)?) };
                Self::Update { entity, point, is_teleport, changed, fields }
            }
            VELOCITY => Self::Velocity { entity, velocity: point.ok_or(Malformed("a velocity is missing"))? },
            FORGET => Self::Forget { entity, epoch: reader.var53()? },
            HANDED => {
                let (epoch, to) = (reader.var53()?, index(reader)?);
                Self::Handed { entity, epoch, to, to_epoch: reader.var64()?, number: reader.var64()? }
            }
            _ => return Err(Malformed("a record is of an unknown kind")),
        })
    }
}

#[inline]
fn read_point(kind: u8, reader: &mut Reader<'_>) -> Decoded<[f64; 3]> {
    let form = if kind & FLAT_F32 != 0 { 3 } else { reader.u8()? };
    let mut point = [0.0; 3];
    for metres in &mut point[..if form & 2 != 0 { 2 } else { 3 }] {
        *metres = if form & 1 != 0 { reader.f32()? } else { reader.f64()? };
    }
    Ok(point)
}
