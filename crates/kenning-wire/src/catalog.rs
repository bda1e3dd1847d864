//! The description of everything declared, from which clients decode.

use crate::blend::Blend;
use crate::change::read_mask;
use crate::codec::{Decoded, Malformed, Put, Reader, require, with_length};
use crate::declare::{Audience, PositionKind};
use crate::field_type::{self, FieldType};
use crate::pose::Facing;
use crate::value::{self, Value};

/// The most fields of an archetype, a command or an event.
pub const MAX_FIELDS: usize = 64;
/// The most archetypes, commands, events, realm kinds or profiles.
pub const MAX_ITEMS: usize = 1024;
/// The most group sets.
pub const MAX_SETS: usize = 256;
/// The fastest tick rate.
pub const MAX_TICK_HZ: u32 = 1000;

const WORLD: u32 = 1;
const ARCHETYPE: u32 = 3;
const COMMAND: u32 = 5;
const EVENT: u32 = 7;
const GROUP_SET: u32 = 9;
const REALM_KIND: u32 = 11;
const PROFILE: u32 = 13;
/// Set beside a field's audience.
const SMOOTH: u8 = 128;

/// Everything that a server declared. Each list is sorted by name, and the wire names an item by its index.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Catalog {
    /// Ticks a second.
    pub tick_hz: u32,
    /// Subscription requests that a session may send a second.
    pub request_rate: u32,
    /// Subscription requests that a session may send at once.
    pub request_depth: u32,
    /// The most groups of one set that a session may hold.
    pub group_limit: u32,
    /// The archetypes.
    pub archetypes: Vec<ArchetypeInfo>,
    /// The commands.
    pub commands: Vec<CommandInfo>,
    /// The events.
    pub events: Vec<EventInfo>,
    /// The group sets.
    pub sets: Vec<SetInfo>,
    /// The names of the realm kinds.
    pub realm_kinds: Vec<String>,
    /// The names of the profiles.
    pub profiles: Vec<String>,
}

impl Catalog {
    /// Whether any command is an input.
    pub fn has_inputs(&self) -> bool {
        self.commands.iter().any(|command| command.input)
    }
}

/// Where a session's keys for a group set come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Selector {
    /// The extents that its Sphere comes near.
    Region,
    /// Its client's requests and the application's list.
    Explicit,
    /// One key, the same for everybody.
    Shared,
}

// The items can gain fields, so other crates make them with a constructor that the docs leave out.
macro_rules! items {
    ($($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq)]
        #[non_exhaustive]
        pub struct $name {
            /// Its name.
            pub name: String,
            $($(#[$field_doc])* pub $field: $type,)*
        }

        impl $name {
            #[doc(hidden)]
            pub fn new(name: &str, $($field: $type),*) -> Self {
                Self { name: name.to_owned(), $($field),* }
            }
        }
    )*};
}

/// A field in a catalog.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct FieldInfo {
    /// Its name.
    pub name: String,
    /// Who is sent it. One that this version does not know reads as `None`.
    pub audience: Audience,
    /// How its value travels.
    pub field_type: FieldType,
    /// Whether it is drawn between ticks.
    pub smooth: bool,
    /// For a command's field, what a client that lacks it sends.
    pub default: Option<Value>,
}

impl FieldInfo {
    #[doc(hidden)]
    pub fn new(name: &str, audience: Audience, field_type: FieldType, smooth: bool) -> Self {
        Self { name: name.to_owned(), audience, field_type, smooth, default: None }
    }
}

items! {
    /// An archetype in a catalog.
    ArchetypeInfo {
        /// Whether it moves, stands or has no position.
        position: PositionKind,
        /// Whether a reference can name its entities.
        referable: bool,
        /// Its fields.
        fields: Vec<FieldInfo>,
        /// The ticks from one write of its entities to the next, over which a change of a smooth field is drawn.
        written_every: u32,
        /// The index of the angle or quaternion field that turns its children.
        facing: Option<usize>,
    }
    /// A command in a catalog.
    CommandInfo {
        /// How many a session may send a second.
        rate: f64,
        /// Its fields.
        fields: Vec<FieldInfo>,
        /// Whether a client makes one for each tick, and the server hands the game one in each.
        input: bool,
    }
    /// An event in a catalog.
    EventInfo {
        /// Whether it arrives once and in order.
        reliable: bool,
        /// Its fields.
        fields: Vec<FieldInfo>,
    }
    /// A group set in a catalog.
    SetInfo {
        /// Where a session's keys come from.
        selector: Selector,
        /// Whether its keys are signed.
        signed: bool,
        /// Whether clients may ask for keys.
        requestable: bool,
        /// The index of each member archetype, and that of its key field.
        members: Vec<(usize, usize)>,
    }
}

/// The canonical bytes of a catalog.
pub fn encode(catalog: &Catalog) -> Vec<u8> {
    let mut out = Vec::new();
    out.var(WORLD);
    with_length(&mut out, |out| {
        for number in [catalog.tick_hz, catalog.request_rate, catalog.request_depth, catalog.group_limit] {
            out.var(number);
        }
    });
    let mut section = |tag: u32, name: &str, rest: &dyn Fn(&mut Vec<u8>)| {
        out.var(tag);
        with_length(&mut out, |out| {
            out.bytes(name);
            rest(out);
        });
    };
    for archetype in &catalog.archetypes {
        section(ARCHETYPE, &archetype.name, &|out| {
            out.raw(&[archetype.position as u8, archetype.referable.into()]);
            put_fields(&archetype.fields, out);
            if archetype.written_every != 1 || archetype.facing.is_some() {
                out.var(archetype.written_every);
            }
            archetype.facing.into_iter().for_each(|field| out.size(field));
        });
    }
    for command in &catalog.commands {
        section(COMMAND, &command.name, &|out| {
            out.f64(command.rate);
            put_fields(&command.fields, out);
            let (mask, defaults) = encode_defaults(&command.fields);
            if command.input || mask != 0 {
                out.u8(command.input.into());
            }
            if mask != 0 {
                out.uint(mask, command.fields.len().div_ceil(8));
                out.raw(&defaults);
            }
        });
    }
    for event in &catalog.events {
        section(EVENT, &event.name, &|out| {
            out.u8(event.reliable.into());
            put_fields(&event.fields, out);
        });
    }
    for set in &catalog.sets {
        section(GROUP_SET, &set.name, &|out| {
            out.raw(&[set.selector as u8, u8::from(set.signed) | u8::from(set.requestable) << 1]);
            out.size(set.members.len());
            for &(archetype, field) in &set.members {
                out.size(archetype);
                out.size(field);
            }
        });
    }
    catalog.realm_kinds.iter().for_each(|name| section(REALM_KIND, name, &|_| {}));
    catalog.profiles.iter().for_each(|name| section(PROFILE, name, &|_| {}));
    out
}

/// Which fields have a default that fits them, and those defaults.
fn encode_defaults(fields: &[FieldInfo]) -> (u64, Vec<u8>) {
    let (mut mask, mut values) = (0, Vec::new());
    for (index, field) in (0..u64::BITS).zip(fields) {
        let start = values.len();
        match field.default.as_ref().map(|default| value::encode(default, &field.field_type, &mut values)) {
            Some(Ok(())) => mask |= 1 << index,
            _ => values.truncate(start),
        }
    }
    (mask, values)
}

fn put_fields(fields: &[FieldInfo], out: &mut Vec<u8>) {
    out.size(fields.len());
    for field in fields {
        out.bytes(&field.name);
        out.u8(field.audience as u8 | if field.smooth { SMOOTH } else { 0 });
        field_type::put(&field.field_type, out);
    }
}

/// Reads and checks a catalog.
pub fn decode(bytes: &[u8]) -> Decoded<Catalog> {
    let mut catalog = Catalog::default();
    let mut sections = Reader::new(bytes);
    while !sections.is_empty() {
        let tag = sections.var32()?;
        read_section(tag, &mut Reader::new(sections.bytes()?), &mut catalog)?;
    }
    require(catalog.tick_hz != 0, "the catalog has no World section")?;
    require(catalog.sets.len() <= MAX_SETS, TOO_MANY)?;
    let is_field = |&(archetype, field): &(usize, usize)| {
        catalog.archetypes.get(archetype).is_some_and(|archetype| field < archetype.fields.len())
    };
    require(catalog.sets.iter().flat_map(|set| &set.members).all(is_field), "a group set has an unknown member")?;
    Ok(catalog)
}

const NO_FACING: &str = "a facing is no angle or quaternion that goes to all";
const TOO_MANY: &str = "the catalog has too many items of one kind";

fn add<T>(items: &mut Vec<T>, item: T) -> Decoded<()> {
    items.push(item);
    require(items.len() <= MAX_ITEMS, TOO_MANY)
}

fn read_section(tag: u32, reader: &mut Reader<'_>, catalog: &mut Catalog) -> Decoded<()> {
    match tag {
        WORLD => {
            require(catalog.tick_hz == 0, "the catalog has two World sections")?;
            catalog.tick_hz = reader.var32()?;
            catalog.request_rate = reader.var32()?;
            catalog.request_depth = reader.var32()?;
            catalog.group_limit = reader.var32()?;
            require((1..=MAX_TICK_HZ).contains(&catalog.tick_hz), "the tick rate is not from 1 to 1,000")?;
            require(catalog.request_rate != 0 && catalog.request_depth != 0, "the request rate or depth is 0")
        }
        ARCHETYPE => {
            let name = reader.string()?;
            let kinds = [PositionKind::None, PositionKind::Static, PositionKind::Moving];
            let position = *kinds.get(usize::from(reader.u8()?)).ok_or(Malformed("an unknown kind of position"))?;
            let referable = reader.u8()? & 1 != 0;
            let fields = read_fields(reader)?;
            let written_every = if reader.is_empty() { 1 } else { reader.var32()? };
            require((1..=MAX_TICK_HZ).contains(&written_every), "the ticks between writes are not from 1 to 1,000")?;
            let facing = (!reader.is_empty()).then(|| reader.index(fields.len(), NO_FACING)).transpose()?;
            let can_face =
                |field: &FieldInfo| field.audience == Audience::All && Facing::of(&field.field_type).is_some();
            require(facing.is_none_or(|field| can_face(&fields[field])), NO_FACING)?;
            add(&mut catalog.archetypes, ArchetypeInfo::new(name, position, referable, fields, written_every, facing))
        }
        COMMAND => {
            let (name, rate, mut fields) = (reader.string()?, reader.f64()?, read_fields(reader)?);
            let input = !reader.is_empty() && reader.u8()? & 1 != 0;
            let defaults = if reader.is_empty() { 0 } else { read_mask(reader, fields.len())? };
            for (_, field) in fields.iter_mut().enumerate().filter(|(index, _)| defaults >> index & 1 != 0) {
                // Only smooth fields have one, and it need not pack as it came, so it could not be sent.
                let has_rotation = field_type::has_leaf(&field.field_type, |it| matches!(it, FieldType::Rotation(_)));
                require(!has_rotation, "a command's default has a packed rotation")?;
                field.default = Some(value::decode(reader, &field.field_type)?);
            }
            add(&mut catalog.commands, CommandInfo::new(name, rate, fields, input))
        }
        EVENT => {
            add(&mut catalog.events, EventInfo::new(reader.string()?, reader.u8()? & 1 != 0, read_fields(reader)?))
        }
        GROUP_SET => {
            let name = reader.string()?;
            let selectors = [Selector::Region, Selector::Explicit, Selector::Shared];
            let selector = *selectors.get(usize::from(reader.u8()?)).ok_or(Malformed("an unknown selector"))?;
            let flags = reader.u8()?;
            let members = (0..reader.index(MAX_ITEMS + 1, TOO_MANY)?)
                .map(|_| Ok((reader.var32()? as usize, reader.var32()? as usize)))
                .collect::<Decoded<_>>()?;
            add(&mut catalog.sets, SetInfo::new(name, selector, flags & 1 != 0, flags & 2 != 0, members))
        }
        REALM_KIND => add(&mut catalog.realm_kinds, reader.string()?.to_owned()),
        PROFILE => add(&mut catalog.profiles, reader.string()?.to_owned()),
        _ => require(tag.is_multiple_of(2), "the catalog has a required section that this client does not know"),
    }
}

fn read_fields(reader: &mut Reader<'_>) -> Decoded<Vec<FieldInfo>> {
    (0..reader.index(MAX_FIELDS + 1, "an item has over 64 fields")?)
        .map(|_| {
            let name = reader.string()?;
            let audiences = [Audience::All, Audience::Enter, Audience::Owner, Audience::None, Audience::Team];
            let (audience, field_type) = (reader.u8()?, field_type::read(reader)?);
            let to = audiences.get(usize::from(audience & !SMOOTH)).copied().unwrap_or(Audience::None);
            let (smooth, has_four) = (audience == SMOOTH, matches!(field_type, FieldType::Quat(_)));
            require(!smooth || Blend::of(&field_type).is_some() && !has_four, "a field of this type cannot be smooth")?;
            Ok(FieldInfo::new(name, to, field_type, smooth))
        })
        .collect()
}
