//! The values of fields, in C's form and back.

use std::ffi::c_char;
use std::ptr;

use kenning_client::{Column, ValueRef};
use kenning_wire::excerpt::excerpt;
use kenning_wire::field_type::{FieldType, MAX_CAP, required};
use kenning_wire::value::{Aabb, Ball, Reference, Value};

use crate::boundary::{array, one, text_bytes};
use crate::status::*;

/// `number` is 0 or 1.
pub const KENNING_VALUE_BOOL: u32 = 1;
/// `number`. It can be sent in any number field whose range holds it.
pub const KENNING_VALUE_UNSIGNED: u32 = 2;
/// `signed_number`. It can be sent likewise.
pub const KENNING_VALUE_SIGNED: u32 = 3;
/// `count` of `reals`: 1 for a real number or an angle, 2 or 3 for a vector, 4 for a quaternion's x, y, z and w.
pub const KENNING_VALUE_REALS: u32 = 4;
/// `number` is the index of one of the enum's names. One that you are given also has that name, as `count` of `bytes`.
pub const KENNING_VALUE_ENUM: u32 = 5;
/// `count` of `bytes`, which are UTF-8 with no NUL after them. It can be sent in an enum field that has it as a name.
pub const KENNING_VALUE_STRING: u32 = 6;
/// `count` of `bytes`.
pub const KENNING_VALUE_BYTES: u32 = 7;
/// `count` of `items`, for a list or an array.
pub const KENNING_VALUE_LIST: u32 = 8;
/// `number` is a serial, or 0 for none. On a server, a serial is a KenningEntityId.
pub const KENNING_VALUE_REFERENCE: u32 = 9;
/// 4 or 6 `reals`: the lowest corner, and then the highest.
pub const KENNING_VALUE_BOX: u32 = 10;
/// 3 or 4 `reals`: the centre, and then the radius.
pub const KENNING_VALUE_BALL: u32 = 11;
/// `count` members, as twice as many `items`: each one's name as a string, and then its value. See kenning_member. You can
/// send them in any order. An optional one that you leave out is none. One that the server lacks is left out by a client,
/// and is an error on a server.
pub const KENNING_VALUE_STRUCT: u32 = 12;
/// `count` entries, as twice as many `items`: each one's key, and then its value. You are given them in order of key.
pub const KENNING_VALUE_MAP: u32 = 13;
/// An optional that is none. One that has a value is just that value.
pub const KENNING_VALUE_NONE: u32 = 14;

/// The value of a field of any type. Its kind says which members count.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct KenningValue {
    /// A KENNING_VALUE_ number.
    pub kind: u32,
    /// How many reals, bytes, items, members or entries it has.
    pub count: u32,
    /// A bool, an unsigned integer, an enum's index or a serial.
    pub number: u64,
    /// A signed integer.
    pub signed_number: i64,
    /// Real numbers.
    pub reals: [f64; 6],
    /// Text or bytes. Those that you are given last until the store changes.
    pub bytes: *const u8,
    /// What a list, a struct or a map holds. Those that you are given last, with all that they point to, until the store
    /// changes or you are given another such field or item.
    pub items: *const KenningValue,
}

/// A name or a key, and its value.
pub(crate) type Pair = [KenningValue; 2];

/// What becomes of a name that a type lacks.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Undeclared {
    /// A client may be newer than its server.
    Skip,
    #[cfg_attr(not(feature = "server"), expect(dead_code))]
    Refuse,
}

/// Keeps all that the values which it last gave point to, but for the names in their types.
#[derive(Default)]
pub(crate) struct Lender {
    values: Vec<Value>,
    arrays: Vec<Vec<KenningValue>>,
    lent: Vec<KenningValue>,
}

impl Lender {
    /// For a container, or a value that points to nothing of its own.
    pub fn lend(&mut self, value: Value, of: &FieldType) -> KenningValue {
        let inner = if let Value::Optional(Some(inner)) = &value { inner } else { &value };
        match inner {
            Value::List(_) | Value::Struct(_) | Value::Map(_) => {
                self.lend_all([value].into_iter(), [of].into_iter())[0]
            }
            _ => KenningValue::plain(inner, of),
        }
    }

    pub fn lend_all<'t>(
        &mut self,
        values: impl Iterator<Item = Value>,
        types: impl Iterator<Item = &'t FieldType>,
    ) -> &[KenningValue] {
        self.lent.clear();
        self.arrays.clear();
        self.values.clear();
        self.values.extend(values);
        self.lent
            .extend(self.values.iter().zip(types).map(|(value, of)| KenningValue::of(value, of, &mut self.arrays)));
        &self.lent
    }

    /// Text and bytes stay in the store.
    pub fn cell(&mut self, value: ValueRef<'_>) -> KenningValue {
        let value = value.some().unwrap_or(value);
        match value.column() {
            Column::String(cells) => KenningValue::of_bytes(KENNING_VALUE_STRING, cells[value.row()].as_bytes()),
            Column::Bytes(cells) => KenningValue::of_bytes(KENNING_VALUE_BYTES, &cells[value.row()]),
            _ => self.lend(value.value(), value.field_type()),
        }
    }
}

impl KenningValue {
    pub(crate) fn of(value: &Value, of: &FieldType, arrays: &mut Vec<Vec<Self>>) -> Self {
        let mut inner = |value, of| Self::of(value, of, arrays);
        let (kind, count, items): (_, _, Vec<_>) = match (value, required(of)) {
            (Value::Optional(Some(value)), of) => return inner(value, of),
            (Value::List(items), FieldType::List { of, .. } | FieldType::Array { of, .. }) => {
                (KENNING_VALUE_LIST, items.len(), items.iter().map(|item| inner(item, of)).collect())
            }
            (Value::Struct(values), FieldType::Struct(members)) => {
                let pairs = values.iter().zip(members).flat_map(|((name, value), (_, of))| {
                    [Self::of_bytes(KENNING_VALUE_STRING, name.as_bytes()), inner(value, of)]
                });
                (KENNING_VALUE_STRUCT, values.len(), pairs.collect())
            }
            (Value::Map(entries), FieldType::Map { key: key_type, of, .. }) => {
                let pairs = entries.iter().flat_map(|(key, value)| [inner(key, key_type), inner(value, of)]);
                (KENNING_VALUE_MAP, entries.len(), pairs.collect())
            }
            _ => return Self::plain(value, of),
        };
        let made = Self { kind, count: count as u32, items: items.as_ptr(), ..Self::default() };
        arrays.push(items);
        made
    }

    /// For what is no list, struct or map.
    pub(crate) fn plain(value: &Value, of: &FieldType) -> Self {
        let number = |kind, number| Self { kind, number, ..Self::default() };
        match value {
            Value::Bool(value) => number(KENNING_VALUE_BOOL, (*value).into()),
            Value::UInt(value) => number(KENNING_VALUE_UNSIGNED, *value),
            Value::Int(value) => Self { signed_number: *value, ..number(KENNING_VALUE_SIGNED, 0) },
            Value::Enum(index) => {
                let name = if let FieldType::Enum(names) = required(of) { &names[*index as usize] } else { "" };
                Self { number: (*index).into(), ..Self::of_bytes(KENNING_VALUE_ENUM, name.as_bytes()) }
            }
            Value::Optional(inner) => inner.as_ref().map_or(number(KENNING_VALUE_NONE, 0), |it| Self::plain(it, of)),
            Value::Reference(reference) => number(KENNING_VALUE_REFERENCE, reference.serial()),
            Value::Float(real) => Self::of_reals(KENNING_VALUE_REALS, &[*real], &[]),
            Value::Vec2(reals) => Self::of_reals(KENNING_VALUE_REALS, reals, &[]),
            Value::Vec3(reals) => Self::of_reals(KENNING_VALUE_REALS, reals, &[]),
            Value::Quat(reals) => Self::of_reals(KENNING_VALUE_REALS, reals, &[]),
            Value::Box(it) => Self::of_reals(KENNING_VALUE_BOX, &it.min[..it.axes.into()], &it.max[..it.axes.into()]),
            Value::Ball(it) => Self::of_reals(KENNING_VALUE_BALL, &it.center[..it.axes.into()], &[it.radius]),
            Value::String(text) => Self::of_bytes(KENNING_VALUE_STRING, text.as_bytes()),
            Value::Bytes(bytes) => Self::of_bytes(KENNING_VALUE_BYTES, bytes),
            _ => Self::default(),
        }
    }

    fn of_reals(kind: u32, first: &[f64], second: &[f64]) -> Self {
        let mut value = Self { kind, count: (first.len() + second.len()) as u32, ..Self::default() };
        value.reals.iter_mut().zip(first.iter().chain(second)).for_each(|(slot, real)| *slot = *real);
        value
    }

    pub(crate) fn list(items: &[Self]) -> Self {
        Self { kind: KENNING_VALUE_LIST, count: items.len() as u32, items: items.as_ptr(), ..Self::default() }
    }

    pub(crate) fn of_bytes(kind: u32, bytes: &[u8]) -> Self {
        Self { kind, count: bytes.len() as u32, bytes: bytes.as_ptr(), ..Self::default() }
    }

    unsafe fn byte_slice(&self) -> Outcome<&[u8]> {
        unsafe { array(self.bytes, self.count as usize) }
    }

    /// The name in a [`Pair`].
    unsafe fn name(&self) -> Outcome<&str> {
        if self.kind != KENNING_VALUE_STRING || self.count > MAX_CAP {
            return Err(fail(KENNING_ERROR_VALUE, "the name of a field or a member is no string"));
        }
        unsafe { self.text() }
    }

    unsafe fn text(&self) -> Outcome<&str> {
        str::from_utf8(unsafe { self.byte_slice() }?).map_err(|_| fail(KENNING_ERROR_VALUE, "a string is not UTF-8"))
    }

    /// It goes no deeper than the type does, so one that points to itself is an error like any other.
    pub(crate) unsafe fn to_value(self, of: &FieldType, undeclared: Undeclared) -> Outcome<Value> {
        let count = self.count as usize;
        let pairs = || unsafe { array(self.items.cast::<Pair>(), count) };
        Ok(match (self.kind, self.count, required(of)) {
            (KENNING_VALUE_LIST, ..=MAX_CAP, FieldType::List { of, .. } | FieldType::Array { of, .. }) => {
                let items = unsafe { array(self.items, count) }?;
                Value::List(items.iter().map(|item| unsafe { item.to_value(of, undeclared) }).collect::<Outcome<_>>()?)
            }
            (KENNING_VALUE_STRUCT, ..=MAX_CAP, FieldType::Struct(members)) => {
                let owned = |(name, value): (&str, _)| (name.to_owned(), value);
                let type_of = |name: &str| members.iter().find(|member| member.0 == name).map(|member| &member.1);
                Value::Struct(unsafe { named_values(pairs()?, type_of, undeclared) }?.into_iter().map(owned).collect())
            }
            (KENNING_VALUE_MAP, ..=MAX_CAP, FieldType::Map { of, .. }) => {
                let entries = pairs()?
                    .iter()
                    .map(|[key, value]| unsafe { Ok((key.to_plain()?, value.to_value(of, undeclared)?)) });
                Value::Map(entries.collect::<Outcome<_>>()?)
            }
            _ => unsafe { self.to_plain() }?,
        })
    }

    pub(crate) unsafe fn to_plain(self) -> Outcome<Value> {
        let Self { kind, count, number, reals: [a, b, c, d, e, f], .. } = self;
        let bytes = || unsafe { self.byte_slice() };
        Ok(match (kind, count) {
            (KENNING_VALUE_BOOL, _) => Value::Bool(number != 0),
            (KENNING_VALUE_UNSIGNED, _) => Value::UInt(number),
            (KENNING_VALUE_SIGNED, _) => Value::Int(self.signed_number),
            (KENNING_VALUE_ENUM, _) => Value::Enum(number.try_into().unwrap_or(u32::MAX)),
            (KENNING_VALUE_REFERENCE, _) => Value::Reference(Reference::from_serial(number)),
            (KENNING_VALUE_REALS, 1) => Value::Float(a),
            (KENNING_VALUE_REALS, 2) => Value::Vec2([a, b]),
            (KENNING_VALUE_REALS, 3) => Value::Vec3([a, b, c]),
            (KENNING_VALUE_REALS, 4) => Value::Quat([a, b, c, d]),
            (KENNING_VALUE_BOX, 4) => Value::Box(Aabb::new([a, b], [c, d])),
            (KENNING_VALUE_BOX, 6) => Value::Box(Aabb::new([a, b, c], [d, e, f])),
            (KENNING_VALUE_BALL, 3) => Value::Ball(Ball::new([a, b], c)),
            (KENNING_VALUE_BALL, 4) => Value::Ball(Ball::new([a, b, c], d)),
            (KENNING_VALUE_BYTES, ..=MAX_CAP) => Value::Bytes(bytes()?.to_vec()),
            (KENNING_VALUE_STRING, ..=MAX_CAP) => unsafe { self.text() }?.into(),
            (KENNING_VALUE_NONE, _) => Value::Optional(None),
            (KENNING_VALUE_LIST | KENNING_VALUE_STRUCT | KENNING_VALUE_MAP, ..=MAX_CAP) => {
                return Err(fail(KENNING_ERROR_VALUE, "a list, a struct or a map stands where the type has none"));
            }
            _ => return Err(fail(KENNING_ERROR_VALUE, format_args!("no value has kind {kind} and count {count}"))),
        })
    }
}

pub(crate) unsafe fn named_values<'p, 't>(
    pairs: &'p [Pair],
    type_of: impl Fn(&str) -> Option<&'t FieldType>,
    undeclared: Undeclared,
) -> Outcome<Vec<(&'p str, Value)>> {
    let convert = |[name, value]: &'p Pair| unsafe {
        let name = name.name()?;
        let named = |cause: Failure| fail(cause.status, format_args!("{:?}: {}", excerpt(name), cause.message));
        match type_of(name) {
            Some(of) => Ok(Some((name, value.to_value(of, undeclared).map_err(named)?))),
            None if undeclared == Undeclared::Skip => Ok(None),
            None => Err(fail(KENNING_ERROR_NOT_FOUND, format_args!("no field or member is named {:?}", excerpt(name)))),
        }
    };
    pairs.iter().filter_map(|pair| convert(pair).transpose()).collect()
}

/// A string value that points to your `text`, such as a name for kenning_item or kenning_send_named. If that is null, no
/// call takes the value.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_string(text: *const c_char) -> KenningValue {
    let bytes = unsafe { text_bytes(text) }.ok().filter(|bytes| bytes.len() <= MAX_CAP as usize);
    bytes.map(|bytes| KenningValue::of_bytes(KENNING_VALUE_STRING, bytes)).unwrap_or_default()
}

/// Finds a struct's member by name. It is null if there is none, as on an older server, and if `value` is null or no
/// struct.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_member(value: *const KenningValue, name: *const c_char) -> *const KenningValue {
    let find = || unsafe {
        let (value, name) =
            (one(value).ok().filter(|value| value.kind == KENNING_VALUE_STRUCT)?, text_bytes(name).ok()?);
        let mut members = array(value.items.cast::<Pair>(), value.count as usize).ok()?.iter();
        members.find(|[key, _]| key.kind == KENNING_VALUE_STRING && key.byte_slice().is_ok_and(|key| key == name))
    };
    find().map_or(ptr::null(), |[_, member]| member)
}
