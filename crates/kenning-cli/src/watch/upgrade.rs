//! Recordings of wire version 1, translated to the version that the client speaks.
//!
//! Only what differs is read here: the catalog's fields, pings, frames' headers, and the blocks Realm, View, Enters, Updates,
//! Leaves and Owner. The rest is copied, and the client checks it.

use std::collections::HashMap;
use std::mem;
use std::ops::Range;

use kenning_wire::bits::BitWriter;
use kenning_wire::block::{self, ID_LIMIT};
use kenning_wire::catalog::{self, ArchetypeInfo, FieldInfo};
use kenning_wire::codec::{Decoded, Malformed, Put, Reader, require};
use kenning_wire::declare::{Audience, PositionKind};
use kenning_wire::exact::ExactPosition;
use kenning_wire::frame::{FrameFormat, FrameHeader};
use kenning_wire::message::{ServerMessage, Welcome};
use kenning_wire::motion::{Lattice, Motion, TimedMotion};
use kenning_wire::stream::{MAX_SERVER_BODY, Reassembly};
use kenning_wire::update::{Marks, put_id};
use kenning_wire::{VERSION, change, value};

/// The defaults of the client that made such recordings.
const MAX_OLD_FRAME_BYTES: usize = 64 << 20;
const MAX_ENTITIES: usize = 1 << 22;
/// Full motions are longer than short ones, so the client must allow this.
pub const MAX_FRAME_BYTES: usize = 256 << 20;

const WELCOME: u8 = 1;
const PING: u8 = 2;
const CLOSE: u8 = 3;
const PART: u8 = 4;
const LAST_PART: u8 = 5;
/// Version 1 skips it.
const HEARTBEAT: u8 = 6;
const FRAME: u8 = 128;
const RESET: u8 = 1;
const COMPLETE: u8 = 2;

const ARCHETYPE_SECTION: u32 = 3;
const UNKNOWN_AUDIENCE: u8 = 3;
const LATER_TYPES: Range<u32> = 27..128;

// The bits of a motion's mode.
const SEGMENT: u8 = 1;
const FULL: u8 = 4;
const TELEPORT: u8 = 8;
const AGED: u8 = 16;

const NO_REALM: Malformed = Malformed("an entity has a position outside any realm");

/// A piece of the stream, for the client.
pub struct Piece<'a> {
    pub bytes: &'a [u8],
    /// If it is a translated frame, the size that this had on the wire.
    pub frame_bytes: Option<usize>,
}

/// Passes a server's stream on, and translates it if its Welcome is of version 1.
#[derive(Default)]
pub struct Upgrade {
    stage: Stage,
    reassembly: Reassembly,
    /// Of the message so far.
    wire_bytes: usize,
    out: Vec<u8>,
}

#[derive(Default)]
enum Stage {
    #[default]
    BeforeWelcome,
    Current,
    Old(Box<Link>),
}

impl Upgrade {
    /// Takes the next piece from the front of `input`. With `None`, all of that has been taken.
    pub fn next<'a, 'input: 'a>(&'a mut self, input: &mut &'input [u8]) -> Decoded<Option<Piece<'a>>> {
        if matches!(self.stage, Stage::Current) {
            return Ok((!input.is_empty()).then(|| Piece { bytes: mem::take(input), frame_bytes: None }));
        }
        let mut frame_bytes = None;
        self.out.clear();
        while self.out.is_empty() {
            let before = input.len();
            let body = self.reassembly.next(input, MAX_SERVER_BODY)?;
            self.wire_bytes += before - input.len();
            let Some(body) = body else { return Ok(None) };
            let wire_bytes = mem::take(&mut self.wire_bytes);
            if let Stage::Old(link) = &mut self.stage {
                frame_bytes = link.translate(body, wire_bytes, &mut self.out)?;
                continue;
            }
            let mut reader = Reader::new(body);
            match reader.u8()? {
                WELCOME if reader.var32()? == 1 => self.stage = Stage::Old(Link::open(reader, &mut self.out)?.into()),
                HEARTBEAT => {}
                kind => {
                    self.stage = if kind == WELCOME { Stage::Current } else { Stage::BeforeWelcome };
                    self.out.bytes(body);
                }
            }
        }
        Ok(Some(Piece { bytes: &self.out, frame_bytes }))
    }
}

/// What a client of version 1 would know.
struct Link {
    archetypes: Vec<ArchetypeInfo>,
    /// By archetype, or none outside any realm.
    lattices: Vec<Lattice>,
    held: HashMap<u32, Held>,
    tick: u64,
    epoch: u8,
    max_frame_bytes: usize,
    parts: Vec<u8>,
    parts_wire_bytes: usize,
}

#[derive(Clone, Copy)]
struct Held {
    archetype: usize,
    /// Its start counts quanta, and its velocity parts of a step.
    motion: TimedMotion,
    /// The tick of the frame with its last teleport.
    teleported_at: u64,
}

/// What a frame has made of each entity that it names, which is `None` for one that has left.
type Changes = HashMap<u32, Option<Held>>;

impl Link {
    /// `welcome` is at the field after the version.
    fn open(welcome: Reader<'_>, out: &mut Vec<u8>) -> Decoded<Self> {
        let mut body = vec![WELCOME];
        body.var(VERSION);
        body.raw(welcome.rest());
        let ServerMessage::Welcome(old) = ServerMessage::decode(&body)? else { return Err(Malformed("no welcome")) };
        let catalog = translate_catalog(Reader::new(old.catalog))?;
        ServerMessage::Welcome(Welcome { catalog: &catalog, max_frame: MAX_FRAME_BYTES as u32, ..old }).put(out);
        let (lattices, held, epoch, parts, parts_wire_bytes) = Default::default();
        let (archetypes, max_frame_bytes) =
            (catalog::decode(&catalog)?.archetypes, MAX_OLD_FRAME_BYTES.min(old.max_frame as usize));
        Ok(Self { archetypes, lattices, held, tick: old.tick, epoch, max_frame_bytes, parts, parts_wire_bytes })
    }

    /// If the message ends a frame, gives the size that this had on the wire.
    fn translate(&mut self, body: &[u8], wire_bytes: usize, out: &mut Vec<u8>) -> Decoded<Option<usize>> {
        const TOO_LARGE: &str = "a frame is larger than the welcome allows, or over 64 MiB";
        let mut reader = Reader::new(body);
        match reader.u8()? {
            WELCOME => return Err(Malformed("a second welcome came on one link")),
            PING => ServerMessage::Ping { tick: reader.var53()?, after_hitch: false, quality: None }.put(out),
            CLOSE => out.bytes(body),
            kind @ (PART | LAST_PART) => {
                require(self.parts.len() + reader.rest().len() <= self.max_frame_bytes, TOO_LARGE)?;
                self.parts.raw(reader.rest());
                self.parts_wire_bytes = self.parts_wire_bytes.saturating_add(wire_bytes);
                if kind == LAST_PART {
                    let body = mem::take(&mut self.parts);
                    self.translate_frame(Reader::new(&body), out)?;
                    return Ok(Some(mem::take(&mut self.parts_wire_bytes)));
                }
            }
            FRAME.. => {
                require(self.parts_wire_bytes == 0, "a frame came between the parts of another")?;
                require(body.len() <= self.max_frame_bytes, TOO_LARGE)?;
                self.translate_frame(Reader::new(body), out)?;
                return Ok(Some(wire_bytes));
            }
            // Version 1 skips the others, which may mean something by now.
            _ => {}
        }
        Ok(None)
    }

    fn translate_frame(&mut self, mut reader: Reader<'_>, out: &mut Vec<u8>) -> Decoded<()> {
        let (flags, epoch, step) = (reader.u8()?, reader.u8()?, reader.var32()?);
        let (reset, complete) = ((flags & RESET != 0).then_some(epoch), flags & COMPLETE != 0);
        require(flags & FRAME != 0, "parts make up something that is no frame")?;
        require(reset.is_some() || epoch == self.epoch, "a frame has the wrong epoch")?;
        (self.tick, self.epoch) = (self.tick + u64::from(step), epoch);
        require(step != 0 && self.tick >> 53 == 0, "a frame's tick does not advance, or is over 53 bits")?;

        let (mut body, format) = (Vec::new(), FrameFormat::FIRST);
        FrameHeader { reset, complete, step, format, records: Some(0) }.put(format, &mut body);
        if reset.is_some() {
            require(reader.var32() == Ok(block::REALM.into()), "a reset does not open with a realm")?;
            let mut realm = Vec::new();
            self.translate_realm(Reader::new(reader.bytes()?), &mut realm)?;
            body.u8(block::REALM);
            body.bytes(realm);
            self.held.clear();
        }
        // Version 1 keeps an entity's last motion of a frame, and version 2 its first. So a first pass finds the last.
        let last = self.translate_blocks(reader, &Changes::new(), &mut Vec::new())?;
        self.translate_blocks(reader, &last, &mut body)?;
        for (id, held) in last {
            match held {
                Some(held) => self.held.insert(id, held),
                None => self.held.remove(&id),
            };
        }

        let pieces = body.chunks(MAX_SERVER_BODY - 1);
        let count = pieces.len();
        (1..).zip(pieces).for_each(|(number, piece)| ServerMessage::Part { last: number == count, piece }.put(out));
        Ok(())
    }

    fn translate_realm(&mut self, mut reader: Reader<'_>, out: &mut Vec<u8>) -> Decoded<()> {
        self.lattices.clear();
        let start = reader;
        if start.rest().first() == Some(&0) {
            out.u8(0);
            return Ok(());
        }
        let (axes, _id, _kind, _tag) = (reader.axes()?, reader.var64()?, reader.var32()?, reader.var64()?);
        let (bits, _min, _max, _cell) = (reader.u8()?, reader.point(axes)?, reader.point(axes)?, reader.f64()?);
        require((8..=32).contains(&bits), "a realm's position width is not from 8 to 32")?;
        out.raw(reader.read_since(start.rest()));
        for &shift in reader.take(self.archetypes.len())? {
            require(shift < bits, "a step is as long as the realm")?;
            self.lattices.push(Lattice::new(axes, bits, 1 << shift));
            out.var(1u32 << shift);
        }
        Ok(())
    }

    fn translate_blocks(&self, mut blocks: Reader<'_>, last: &Changes, out: &mut Vec<u8>) -> Decoded<Changes> {
        let mut pass = Pass { link: self, last, changes: Changes::new(), count: self.held.len() };
        let mut content = Vec::new();
        while !blocks.is_empty() {
            let (kind, mut reader) = (blocks.var32()?, Reader::new(blocks.bytes()?));
            let Ok(kind @ ..=block::AGGREGATE) = u8::try_from(kind) else { continue };
            content.clear();
            match kind {
                block::UPDATES | block::LEAVES | block::ENTERS => {
                    content.extend((kind == block::UPDATES).then_some(FrameFormat::FIRST.span as u8));
                    while !reader.is_empty() {
                        match kind {
                            block::UPDATES => pass.update(&mut reader, &mut content)?,
                            block::LEAVES => pass.leave(&mut reader, &mut content)?,
                            _ => pass.enter(&mut reader, &mut content)?,
                        }
                        require(out.len() + content.len() <= MAX_FRAME_BYTES, "a frame translates to over 256 MiB")?;
                    }
                }
                block::VIEW => {
                    let start = reader;
                    let _profile_observer_radii_detail = (reader.var32()?, reader.take(1 + 8 + 8 + 1)?);
                    content.raw(reader.read_since(start.rest()));
                    // The cadence, which version 1 does not tell.
                    content.u8(1);
                }
                block::OWNER => self.translate_owner(reader, &mut content)?,
                _ => content.raw(reader.rest()),
            }
            out.u8(kind);
            out.bytes(&content);
        }
        Ok(pass.changes)
    }

    fn translate_owner(&self, mut reader: Reader<'_>, out: &mut Vec<u8>) -> Decoded<()> {
        out.var(reader.var53()?);
        let count = reader.var32()?;
        out.var(count);
        for _ in 0..count {
            let (start, _serial) = (reader, reader.var53()?);
            let info = &self.archetypes[reader.index(self.archetypes.len(), "the catalog has no such archetype")?];
            let _id = reader.var32()?;
            ExactPosition::read(&mut reader, self.lattices.first().map(|lattice| lattice.axes))?;
            let fields = || info.fields.iter().filter(|field| field.audience == Audience::Owner);
            let mask = change::read_mask(&mut reader, fields().count())?;
            out.raw(reader.read_since(start.rest()));
            for (_, field) in fields().enumerate().filter(|(bit, _)| mask >> bit & 1 != 0) {
                translate_value(&mut reader, field, out)?;
            }
        }
        out.raw(reader.rest());
        Ok(())
    }

    fn lattice(&self, archetype: usize) -> Decoded<Lattice> {
        self.lattices.get(archetype).copied().ok_or(NO_REALM)
    }
}

/// One reading of a frame's records.
struct Pass<'a> {
    link: &'a Link,
    /// As of the frame's end.
    last: &'a Changes,
    changes: Changes,
    /// Of the entities that are held.
    count: usize,
}

impl Pass<'_> {
    fn find(&self, id: u32) -> Option<Held> {
        self.changes.get(&id).copied().unwrap_or_else(|| self.link.held.get(&id).copied())
    }

    /// Notes what an entity has become, and gives its motion as of the frame's end: in steps, with its age and whether
    /// it is a teleport.
    fn settle(&mut self, id: u32, held: Held, lattice: Lattice) -> Decoded<(Motion, u32, bool)> {
        self.changes.insert(id, Some(held));
        // If the id has passed to another entity by then, this one is never seen.
        let Held { motion: TimedMotion { motion, start_tick }, teleported_at, .. } =
            self.last.get(&id).copied().flatten().filter(|last| last.archetype == held.archetype).unwrap_or(held);
        // The protocol allowed a start between steps, but no server wrote one.
        let nearest =
            |quanta: u32| ((u64::from(quanta) + u64::from(lattice.step / 2)) / u64::from(lattice.step)) as u32;
        let age = u32::try_from(self.link.tick - start_tick).ok().filter(|&age| age < u32::MAX);
        let age = age.ok_or(Malformed("a motion is over 4,294,967,294 ticks old"))?;
        Ok((Motion { start: motion.start.map(nearest), ..motion }, age, teleported_at == self.link.tick))
    }

    fn enter(&mut self, reader: &mut Reader<'_>, out: &mut Vec<u8>) -> Decoded<()> {
        let (link, start, id) = (self.link, *reader, reader.var32()?);
        let archetype = reader.index(link.archetypes.len(), "the catalog has no such archetype")?;
        let info = &link.archetypes[archetype];
        let _serial = info.referable.then(|| reader.var53()).transpose()?;
        out.raw(reader.read_since(start.rest()));
        require(id < ID_LIMIT, "a network id is over 29 bits")?;
        require(self.find(id).is_none(), "an id enters that is already held")?;
        self.count += 1;
        require(self.count <= MAX_ENTITIES, "over 4,194,304 entities are held")?;

        let mut held = Held { archetype, motion: TimedMotion::default(), teleported_at: 0 };
        self.changes.insert(id, Some(held));
        if info.position != PositionKind::None {
            let (lattice, is_moving) = (link.lattice(archetype)?, info.position == PositionKind::Moving);
            let mode = if is_moving { reader.u8()? } else { FULL };
            require(mode & FULL != 0, "an enter has a short start")?;
            held.motion = read_motion(reader, mode, &held.motion, lattice, link.tick)?;
            let (motion, age, _) = self.settle(id, held, lattice)?;
            if is_moving {
                let mut bits = BitWriter::new(out);
                lattice.put_full(&motion, age, &mut bits);
                bits.finish();
            } else {
                lattice.put_point(&motion.start, out);
            }
        }
        let start = *reader;
        for field in info.fields.iter().filter(|field| matches!(field.audience, Audience::All | Audience::Enter)) {
            value::skip(reader, &field.field_type)?;
        }
        out.raw(reader.read_since(start.rest()));
        Ok(())
    }

    fn update(&mut self, reader: &mut Reader<'_>, out: &mut Vec<u8>) -> Decoded<()> {
        let (link, head) = (self.link, reader.var32()?);
        let (id, has_fields, form) = (head >> 3, head & 4 != 0, head & 3);
        let mut held = self.find(id).ok_or(Malformed("an update names an id that is not held"))?;
        let (info, mut bits) = (&link.archetypes[held.archetype], BitWriter::new(out));
        put_id(id, FrameFormat::FIRST.id_bits.into(), &mut bits);
        if form == 0 {
            Lattice::put_unchanged(&mut bits);
        } else {
            require(info.position != PositionKind::None, "a positionless entity moves")?;
            let mode = match form {
                1 => 0,
                2 => SEGMENT,
                _ => reader.u8()?,
            };
            let lattice = link.lattice(held.archetype)?;
            held.motion = read_motion(reader, mode, &held.motion, lattice, link.tick)?;
            held.teleported_at = if mode & TELEPORT != 0 { link.tick } else { held.teleported_at };
            let (motion, age, is_teleport) = self.settle(id, held, lattice)?;
            lattice.put_far(&motion, age, is_teleport, &mut bits);
        }

        let fields = || info.fields.iter().enumerate().filter(|(_, field)| field.audience == Audience::All);
        let count = fields().count();
        let mask = if has_fields { reader.uint(count.div_ceil(8))? } else { 0 };
        require(mask.unbounded_shr(count as u32) == 0, "a mask marks a field that does not exist")?;
        let mut marked = fields().enumerate().filter(|(bit, _)| mask >> bit & 1 != 0).map(|(_, field)| field);
        Marks::new(&info.fields).put(marked.clone().fold(0, |changed, (index, _)| changed | 1 << index), &mut bits);
        bits.finish();
        marked.try_for_each(|(_, field)| translate_value(reader, field, out))
    }

    fn leave(&mut self, reader: &mut Reader<'_>, out: &mut Vec<u8>) -> Decoded<()> {
        let id = reader.var32()?;
        require(self.find(id).is_some(), "a leave names an id that is not held")?;
        self.changes.insert(id, None);
        self.count -= 1;
        out.var(id);
        Ok(())
    }
}

/// Version 1 has a value where version 2 has a change.
fn translate_value(reader: &mut Reader<'_>, field: &FieldInfo, out: &mut Vec<u8>) -> Decoded<()> {
    let start = *reader;
    value::skip(reader, &field.field_type)?;
    change::put(&field.field_type, reader.read_since(start.rest()), &[], out);
    Ok(())
}

/// Reads what follows a mode, in the frame of `tick`. Starts count quanta.
fn read_motion(
    reader: &mut Reader<'_>,
    mode: u8,
    held: &TimedMotion,
    Lattice { axes, bits, step, .. }: Lattice,
    tick: u64,
) -> Decoded<TimedMotion> {
    const OUTSIDE: &str = "a short start is outside the realm";
    require(mode & !(SEGMENT | FULL | TELEPORT | AGED) == 0, "a motion has a reserved mode")?;
    let (mut motion, axes, is_short) = (Motion::default(), usize::from(axes), mode & FULL == 0);
    for start in &mut motion.start[..axes] {
        *start = reader.bits(if is_short { 8 } else { bits })?;
    }
    for velocity in motion.velocity[..axes].iter_mut().filter(|_| mode & SEGMENT != 0) {
        *velocity = reader.zig32()?;
    }
    let age = if mode & AGED != 0 { reader.var32()? } else { 0 };
    let start_tick = tick.checked_sub(age.into()).ok_or(Malformed("a motion starts before the first tick"))?;
    for (axis, start) in motion.start[..axes].iter_mut().enumerate().filter(|_| is_short) {
        let pace = f64::from(held.motion.velocity[axis]) * f64::from(step) / 256.0;
        let quanta = f64::from(held.motion.start[axis]) + pace * (start_tick as f64 - held.start_tick as f64);
        let near = (quanta / f64::from(step)).floor();
        require(near.abs() < (1u64 << 40) as f64, OUTSIDE)?;
        let steps = near as i64 + i64::from((*start as u8).wrapping_sub(near as i64 as u8) as i8);
        require((0..(1 << bits) / i64::from(step)).contains(&steps), OUTSIDE)?;
        *start = steps as u32 * step;
    }
    Ok(TimedMotion { motion, start_tick })
}

/// Leaves out of each archetype what version 1 ignores, and version 2 gives a meaning.
fn translate_catalog(mut sections: Reader<'_>) -> Decoded<Vec<u8>> {
    let mut out = Vec::new();
    while !sections.is_empty() {
        let (tag, content) = (sections.var32()?, sections.bytes()?);
        out.var(tag);
        if tag != ARCHETYPE_SECTION {
            out.bytes(content);
            continue;
        }
        let mut reader = Reader::new(content);
        let (_name, _position_and_flags, count) = (reader.bytes()?, reader.take(2)?, reader.var32()?);
        let mut section = reader.read_since(content).to_vec();
        for _ in 0..count {
            let (name, audience, code, parameters) = (reader.bytes()?, reader.u8()?, reader.var32()?, reader.bytes()?);
            require(!LATER_TYPES.contains(&code), "the catalog needs a field type that version 1 does not have")?;
            section.bytes(name);
            section.u8(audience.min(UNKNOWN_AUDIENCE));
            section.var(code);
            section.bytes(parameters);
        }
        out.bytes(section);
    }
    Ok(out)
}
