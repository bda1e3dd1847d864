//! The records in a batch.

use kenning_core::Entity;
use kenning_core::mesh::{Authority, Change, CountKey, Course, Facts, Place, Slot, State, Update, entity_with_serial};
use kenning_wire::codec::{Decoded, Malformed, Put, Reader, with_length};
use kenning_wire::motion::Motion;

const STATE: u8 = 0;
const UPDATE: u8 = 1;
const FORGET: u8 = 2;
/// Like a `FORGET`, with a flag.
const HANDED: u8 = FORGET | HAS_COURSE;
const COUNT: u8 = 3;
const KIND: u8 = 3;

const HAS_COURSE: u8 = 4;
const HAS_POINT: u8 = 8;
/// The point is two `f32`, as most are. Otherwise a byte says what it is.
const FLAT_F32: u8 = 16;
const TELEPORT: u8 = 32;
/// Only in an update, and then only in a state.
const HAS_FIELDS: u8 = 64;
const IS_WIDE: u8 = 64;
/// A state has a parent and an offset, and an update's point is an offset.
const IS_CHILD: u8 = 128;

/// The low bits of a course's first number, whose others are its age.
const HAS_HEIGHT: u64 = 1;
const IS_SEGMENT: u64 = 2;
const FORM_BITS: u32 = 2;

/// An entity's `epoch` counts its handovers.
#[derive(Debug)]
pub(crate) enum Record<'a> {
    State {
        state: State<'a>,
        epoch: u64,
    },
    Update(Entity, Update<'a>),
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

#[inline]
fn flag(flag: u8, is_set: bool) -> u8 {
    flag * u8::from(is_set)
}

#[inline]
fn put_head(kind: u8, entity: Entity, point: Option<[f64; 3]>, course: Option<Course>, out: &mut Vec<u8>) {
    let is_f32 = point.is_some_and(|point| point.iter().all(|&metres| f64::from(metres as f32) == metres));
    let is_flat = point.is_some_and(|point| point[2] == 0.0);
    out.u8(kind
        | flag(HAS_POINT, point.is_some())
        | flag(FLAT_F32, is_f32 && is_flat)
        | flag(HAS_COURSE, course.is_some()));
    out.var(entity.reference().serial());
    if let Some(point) = point {
        if !(is_f32 && is_flat) {
            out.u8(u8::from(is_f32) | u8::from(is_flat) << 1);
        }
        for &metres in &point[..if is_flat { 2 } else { 3 }] {
            if is_f32 { out.uint((metres as f32).to_bits().into(), 4) } else { out.f64(metres) }
        }
    }
    let Some(Course { motion: motion @ Motion { start, velocity }, age }) = course else { return };
    let axes = if (start[2], velocity[2]) == (0, 0) { 2 } else { 3 };
    out.var(
        u64::from(age) << FORM_BITS
            | (IS_SEGMENT * u64::from(motion.is_segment()))
            | (HAS_HEIGHT * u64::from(axes == 3)),
    );
    start[..axes].iter().for_each(|&steps| out.var(steps));
    velocity[..axes].iter().filter(|_| motion.is_segment()).for_each(|&parts| out.zig(parts.into()));
}

pub(crate) fn put_state(authority: &Authority, slot: Slot, epoch: u64, is_teleport: bool, out: &mut Vec<u8>) {
    let Facts { entity, archetype, place, parent, wide_radius } = authority.facts(slot);
    let kind =
        STATE | flag(TELEPORT, is_teleport) | flag(IS_WIDE, wide_radius.is_some()) | flag(IS_CHILD, parent.is_some());
    put_head(kind, entity, place.map(|place| place.point), authority.course(slot), out);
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
pub(crate) fn put_update(authority: &Authority, slot: Slot, entity: Entity, change: Change, out: &mut Vec<u8>) {
    let Change { fields, has_turned, has_landed, is_teleport, .. } = change;
    let kind =
        UPDATE | flag(TELEPORT, is_teleport) | flag(HAS_FIELDS, fields != 0) | flag(IS_CHILD, authority.is_child(slot));
    let point = (has_landed || is_teleport).then(|| authority.written_point(slot));
    put_head(kind, entity, point, has_turned.then(|| authority.course(slot)).flatten(), out);
    if fields != 0 {
        out.var(fields);
        with_length(out, |out| authority.put_fields(slot, fields, out));
    }
}

pub(crate) fn put_forget(entity: Entity, epoch: u64, out: &mut Vec<u8>) {
    put_head(FORGET, entity, None, None, out);
    out.var(epoch);
}

pub(crate) fn put_handed(entity: Entity, epoch: u64, to: u16, [to_epoch, number]: [u64; 2], out: &mut Vec<u8>) {
    put_head(HANDED, entity, None, None, out);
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
        if kind & KIND == COUNT {
            let ((key, count), rest) =
                postcard::take_from_bytes(reader.rest()).map_err(|_| Malformed("a count cannot be read"))?;
            *reader = Reader::new(rest);
            return Ok(Self::Count { key, count });
        }
        let entity = entity_with_serial(reader.var53()?);
        let index = |reader: &mut Reader<'a>| u16::try_from(reader.var32()?).map_err(|_| Malformed("a wild index"));
        match kind {
            FORGET => return Ok(Self::Forget { entity, epoch: reader.var53()? }),
            HANDED => {
                let (epoch, to) = (reader.var53()?, index(reader)?);
                return Ok(Self::Handed { entity, epoch, to, to_epoch: reader.var64()?, number: reader.var64()? });
            }
            _ => {}
        }
        let (is_teleport, is_child) = (kind & TELEPORT != 0, kind & IS_CHILD != 0);
        let point = (kind & HAS_POINT != 0).then(|| read_point(kind, reader)).transpose()?;
        let course = (kind & HAS_COURSE != 0).then(|| read_course(reader)).transpose()?;
        let fields = |reader: &mut Reader<'a>| reader.var32().and_then(|length| reader.take(length as usize));
        Ok(match kind & KIND {
            STATE => {
                let read_parent = |reader: &mut Reader<'a>| Ok((entity_with_serial(reader.var53()?), reader.point(3)?));
                let parent = is_child.then(|| read_parent(reader)).transpose()?;
                let place = point.map(|point| reader.uint(8).map(|space| Place { space, point })).transpose()?;
                let wide_radius = (kind & IS_WIDE != 0).then(|| reader.f64()).transpose()?;
                let (epoch, archetype) = (reader.var53()?, index(reader)?);
                let facts = Facts { entity, archetype, place, parent, wide_radius };
                Self::State { state: State { facts, course, is_teleport, fields: fields(reader)? }, epoch }
            }
            UPDATE => {
                let (changed, fields) =
                    if kind & HAS_FIELDS == 0 { (0, &[][..]) } else { (reader.var64()?, fields(reader)?) };
                Self::Update(entity, Update { point, course, is_offset: is_child, is_teleport, changed, fields })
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

#[inline]
fn read_course(reader: &mut Reader<'_>) -> Decoded<Course> {
    let (form, mut motion) = (reader.var53()?, Motion::default());
    let axes = if form & HAS_HEIGHT != 0 { 3 } else { 2 };
    for steps in &mut motion.start[..axes] {
        *steps = reader.var32()?;
    }
    for parts in motion.velocity[..axes].iter_mut().filter(|_| form & IS_SEGMENT != 0) {
        *parts = reader.zig32()?;
    }
    Ok(Course { motion, age: (form >> FORM_BITS) as u32 })
}
