//! The catalog as plain structs, and finding its items by name.

use std::any::Any;
use std::ffi::c_char;
use std::ptr;

use kenning_wire::catalog::{Catalog, FieldInfo};
use kenning_wire::excerpt::excerpt;
use kenning_wire::field_type::{FieldType, FloatType};
use kenning_wire::value::Value;

use crate::boundary::{Out, call, output, text};
use crate::client::KenningClient;
use crate::status::*;
use crate::store::KENNING_NONE;
use crate::timeline::Which;
use crate::value::{KenningValue, Lender};

/// A field's type.
#[repr(C)]
#[derive(Default)]
pub struct KenningType {
    /// Its code in the protocol's table of values. An extension is bytes, 22, and a rotation is a quaternion, 19.
    pub code: u32,
    /// The width of an integer, a quantized number or an angle.
    pub bits: u32,
    /// The cap of a string, bytes, a list or a map, or the length of an array.
    pub cap: u32,
    /// How many names an enum has, or members a struct.
    pub name_count: u32,
    /// An enum's names, or those of a struct's members.
    pub names: *const *const c_char,
    /// A quantized number's lowest value.
    pub min: f64,
    /// Its highest.
    pub max: f64,
    /// The type of a vector's components, the items of a list or an array, an optional's value or a map's values.
    /// Otherwise null.
    pub element: *const KenningType,
    /// Whether a quaternion travels as a rotation, as a smooth one does. It then reads with length 1, and either sign.
    pub is_rotation: bool,
    /// The type of a map's keys.
    pub key: *const KenningType,
    /// The type of each of a struct's members.
    pub members: *const *const KenningType,
}

/// A field of an archetype, a command or an event.
#[repr(C)]
pub struct KenningField {
    /// Its name.
    pub name: *const c_char,
    /// Who is sent it: 0 every holder, 1 every holder on enter only, 2 its owner, 3 nobody, 4 its team and its owner.
    pub audience: u32,
    /// Its type.
    pub field_type: *const KenningType,
    /// Whether kenning_drawn_value draws it between ticks.
    pub smooth: bool,
    /// What kenning_send_named gives a command's field that is left out. It is null if there is no default.
    pub default_value: *const KenningValue,
}

/// An archetype, a command, an event or a group set. What belongs to the others is zero.
#[repr(C)]
#[derive(Default)]
pub struct KenningDeclaration {
    /// Its name.
    pub name: *const c_char,
    /// How many fields it has.
    pub field_count: u32,
    /// Its fields.
    pub fields: *const *const KenningField,
    /// An archetype's position: 0 none, 1 static, 2 moving.
    pub position: u32,
    /// Whether an archetype's entities have serials.
    pub referable: bool,
    /// Whether an event arrives once and in order.
    pub reliable: bool,
    /// Whether a set's keys are signed. Cast those to and from uint64_t.
    pub signed_keys: bool,
    /// Whether clients may ask for a set's keys.
    pub requestable: bool,
    /// How many of a command a session may send a second.
    pub rate: f64,
    /// Where a set's keys come from: 0 region, 1 explicit, 2 shared.
    pub selector: u32,
    /// How many archetypes are members of a set.
    pub member_count: u32,
    /// Two numbers for each member: its archetype's index, and that of its key field.
    pub members: *const u32,
    /// The ticks from one write of an archetype's entities to the next.
    pub written_every: u32,
    /// Whether a command is an input, of which the client sends one for each tick.
    pub is_input: bool,
    /// The index of the field that turns an archetype's children. It is KENNING_NONE if there is none.
    pub facing: u32,
}

/// Everything that the server declared. An index elsewhere is a place in one of these arrays.
#[repr(C)]
pub struct KenningCatalog {
    /// Ticks a second.
    pub tick_hz: u32,
    /// Subscription requests that a session may send a second.
    pub request_rate: u32,
    /// Subscription requests that a session may send at once.
    pub request_depth: u32,
    /// The most groups of one set that a session may hold.
    pub group_limit: u32,
    /// How many archetypes there are.
    pub archetype_count: u32,
    /// How many commands.
    pub command_count: u32,
    /// How many events.
    pub event_count: u32,
    /// How many group sets.
    pub set_count: u32,
    /// How many realm kinds.
    pub realm_kind_count: u32,
    /// How many profiles.
    pub profile_count: u32,
    /// The archetypes.
    pub archetypes: *const *const KenningDeclaration,
    /// The commands.
    pub commands: *const *const KenningDeclaration,
    /// The events.
    pub events: *const *const KenningDeclaration,
    /// The group sets.
    pub sets: *const *const KenningDeclaration,
    /// The names of the realm kinds.
    pub realm_kinds: *const *const c_char,
    /// The names of the profiles.
    pub profiles: *const *const c_char,
}

pub(crate) struct CatalogCopy {
    /// As it travelled.
    pub bytes: Vec<u8>,
    root: *const KenningCatalog,
    /// What every pointer under the root points into.
    arrays: Vec<Box<dyn Any>>,
}

impl CatalogCopy {
    pub fn new(catalog: &Catalog, bytes: Vec<u8>) -> Self {
        let mut copy = Self { bytes, root: ptr::null(), arrays: Vec::new() };
        let root = KenningCatalog {
            tick_hz: catalog.tick_hz,
            request_rate: catalog.request_rate,
            request_depth: catalog.request_depth,
            group_limit: catalog.group_limit,
            archetype_count: catalog.archetypes.len() as u32,
            command_count: catalog.commands.len() as u32,
            event_count: catalog.events.len() as u32,
            set_count: catalog.sets.len() as u32,
            realm_kind_count: catalog.realm_kinds.len() as u32,
            profile_count: catalog.profiles.len() as u32,
            archetypes: copy.each(&catalog.archetypes, |copy, it| KenningDeclaration {
                position: it.position as u32,
                referable: it.referable,
                written_every: it.written_every,
                facing: it.facing.map_or(KENNING_NONE, |field| field as u32),
                ..copy.declaration(&it.name, &it.fields)
            }),
            commands: copy.each(&catalog.commands, |copy, it| KenningDeclaration {
                rate: it.rate,
                is_input: it.input,
                ..copy.declaration(&it.name, &it.fields)
            }),
            events: copy.each(&catalog.events, |copy, it| KenningDeclaration {
                reliable: it.reliable,
                ..copy.declaration(&it.name, &it.fields)
            }),
            sets: copy.each(&catalog.sets, |copy, it| KenningDeclaration {
                selector: it.selector as u32,
                signed_keys: it.signed,
                requestable: it.requestable,
                member_count: it.members.len() as u32,
                members: copy.keep(it.members.iter().flat_map(|&(of, key)| [of as u32, key as u32]).collect()),
                ..copy.declaration(&it.name, &[])
            }),
            realm_kinds: copy.names(&catalog.realm_kinds),
            profiles: copy.names(&catalog.profiles),
        };
        copy.root = copy.keep(vec![root]);
        copy
    }

    fn keep<T: 'static>(&mut self, items: Vec<T>) -> *const T {
        let first = items.as_ptr();
        self.arrays.push(Box::new(items));
        first
    }

    /// An array of pointers, so that the structs can grow.
    fn each<T, C: 'static>(&mut self, items: &[T], convert: impl Fn(&mut Self, &T) -> C) -> *const *const C {
        let converted = items.iter().map(|item| convert(self, item)).collect();
        let first = self.keep(converted);
        self.keep((0..items.len()).map(|index| first.wrapping_add(index)).collect())
    }

    fn name(&mut self, name: &str) -> *const c_char {
        self.keep(c_string(name).into_bytes_with_nul()).cast()
    }

    fn names(&mut self, names: &[String]) -> *const *const c_char {
        let pointers = names.iter().map(|name| self.name(name)).collect();
        self.keep(pointers)
    }

    fn declaration(&mut self, name: &str, fields: &[FieldInfo]) -> KenningDeclaration {
        KenningDeclaration {
            name: self.name(name),
            field_count: fields.len() as u32,
            fields: self.each(fields, |copy, field| KenningField {
                name: copy.name(&field.name),
                audience: field.audience as u32,
                field_type: copy.field_type(&field.field_type),
                smooth: field.smooth,
                default_value: field.default.as_ref().map_or(ptr::null(), |value| copy.value(value, &field.field_type)),
            }),
            facing: KENNING_NONE,
            ..KenningDeclaration::default()
        }
    }

    fn value(&mut self, value: &Value, field_type: &FieldType) -> *const KenningValue {
        let (mut lender, field_type) = (Lender::default(), field_type.clone());
        let lent = lender.lend_all([value.clone()].into_iter(), [&field_type].into_iter()).as_ptr();
        self.arrays.push(Box::new((lender, field_type)));
        lent
    }

    fn field_type(&mut self, field_type: &FieldType) -> *const KenningType {
        let declared = kenning_wire::field_type::as_declared(field_type);
        let mut out = KenningType {
            code: kenning_wire::field_type::code(&declared).into(),
            is_rotation: matches!(field_type, FieldType::Rotation(_)),
            ..KenningType::default()
        };
        match declared {
            FieldType::Int { bits, .. } | FieldType::Angle { bits } => out.bits = bits.into(),
            FieldType::Float(FloatType::Quantized { min, max, bits }) => {
                (out.min, out.max, out.bits) = (min, max, bits.into());
            }
            FieldType::Vec2(float) | FieldType::Vec3(float) | FieldType::Quat(float) => {
                out.element = self.field_type(&FieldType::Float(float));
            }
            FieldType::Enum(ref names) => (out.name_count, out.names) = (names.len() as u32, self.names(names)),
            FieldType::String { cap } | FieldType::Bytes { cap } => out.cap = cap,
            _ => {}
        }
        // What it holds may be a rotation, which `declared` hides.
        match field_type {
            FieldType::List { cap, of } | FieldType::Array { len: cap, of } => {
                (out.cap, out.element) = (*cap, self.field_type(of));
            }
            FieldType::Optional(of) => out.element = self.field_type(of),
            FieldType::Map { cap, key, of } => {
                (out.cap, out.key, out.element) = (*cap, self.field_type(key), self.field_type(of));
            }
            FieldType::Struct(members) => {
                let (names, types) = members.iter().map(|(name, of)| (self.name(name), self.field_type(of))).unzip();
                (out.name_count, out.names, out.members) = (members.len() as u32, self.keep(names), self.keep(types));
            }
            _ => {}
        }
        self.keep(vec![out])
    }
}

fn unwelcomed() -> Failure {
    fail(KENNING_ERROR_NO_SESSION, "there is no catalog: wait to be welcomed")
}

/// Gives the catalog. It lasts, with all that it points to, until the next KENNING_EVENT_WELCOMED that is not
/// `resumed`. Ask again after one that is, since a session that moves to another server may get another.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_catalog(
    client: Option<&mut KenningClient>,
    catalog: *mut *const KenningCatalog,
) -> KenningStatus {
    let catalog = unsafe { output(catalog) };
    call(client, |client| {
        catalog?.write(client.catalogs.last().ok_or_else(unwelcomed)?.root);
        Ok(())
    })
}

/// Gives the latest catalog's hash and bytes, to save for the options of a later run. They last until the store
/// changes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_cached_catalog(
    client: Option<&mut KenningClient>,
    hash: *mut [u8; 8],
    bytes: *mut *const u8,
    length: *mut usize,
) -> KenningStatus {
    let (hash, bytes, length) = unsafe { (output(hash), output(bytes), output(length)) };
    call(client, |client| {
        let (hash, bytes, length) = (hash?, bytes?, length?);
        let (known_hash, known) = client.driver.current()?.0.cached_catalog().ok_or_else(unwelcomed)?;
        hash.write(known_hash);
        bytes.write(known.as_ptr());
        length.write(known.len());
        Ok(())
    })
}

/// An archetype, for kenning_index_of.
pub const KENNING_ARCHETYPE: u32 = 1;
/// A command.
pub const KENNING_COMMAND: u32 = 2;
/// An event.
pub const KENNING_EVENT: u32 = 3;
/// A group set.
pub const KENNING_GROUP_SET: u32 = 4;

/// A name and its fields.
type Item<'a> = (&'a str, &'a [FieldInfo]);

fn items(catalog: &Catalog, what: u32) -> Outcome<(&'static str, Vec<Item<'_>>)> {
    Ok(match what {
        KENNING_ARCHETYPE => ("archetype", catalog.archetypes.iter().map(|it| (&*it.name, &*it.fields)).collect()),
        KENNING_COMMAND => ("command", catalog.commands.iter().map(|it| (&*it.name, &*it.fields)).collect()),
        KENNING_EVENT => ("event", catalog.events.iter().map(|it| (&*it.name, &*it.fields)).collect()),
        KENNING_GROUP_SET => ("group set", catalog.sets.iter().map(|it| (&*it.name, &[][..])).collect()),
        _ => return Err(fail(KENNING_ERROR_ARGUMENT, format_args!("{what} is no kind of declaration"))),
    })
}

fn position<'a>(mut names: impl Iterator<Item = &'a str>, noun: &str, name: &str) -> Outcome<u32> {
    let missing = || fail(KENNING_ERROR_NOT_FOUND, format_args!("the catalog has no {noun} {:?}", excerpt(name)));
    Ok(names.position(|other| other == name).ok_or_else(missing)? as u32)
}

/// Reads the latest catalog, which the timeline's store may not have yet.
fn look_up(
    client: Option<&mut KenningClient>,
    out: Out<'_, u32>,
    find: impl FnOnce(&Catalog) -> Outcome<u32>,
) -> KenningStatus {
    call(client, |client| {
        out?.write(find(client.driver.store(Which::Newest)?.catalog())?);
        Ok(())
    })
}

/// Finds a KENNING_ARCHETYPE, KENNING_COMMAND, KENNING_EVENT or KENNING_GROUP_SET by name. Do it after each welcome.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_index_of(
    client: Option<&mut KenningClient>,
    what: u32,
    name: *const c_char,
    index: *mut u32,
) -> KenningStatus {
    let index = unsafe { output(index) };
    look_up(client, index, |catalog| {
        let (noun, items) = items(catalog, what)?;
        position(items.iter().map(|(name, _)| *name), noun, unsafe { text(name) }?)
    })
}

/// Finds a field of the archetype, command or event number `index` by name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_field_of(
    client: Option<&mut KenningClient>,
    what: u32,
    index: u32,
    name: *const c_char,
    field: *mut u32,
) -> KenningStatus {
    let field = unsafe { output(field) };
    look_up(client, field, |catalog| {
        let (noun, items) = items(catalog, what)?;
        let (owner, fields) = items.get(index as usize).ok_or_else(|| no_such(noun, index))?;
        position(fields.iter().map(|field| &*field.name), &format!("{owner} field"), unsafe { text(name) }?)
    })
}
