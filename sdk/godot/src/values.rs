//! Between the values of fields and Godot's variants.

use godot::builtin::{AnyArray, AnyDictionary};
use godot::prelude::*;
use kenning::catalog::FieldInfo;
use kenning::{Ball, FieldType, LinkQuality, Reference, Value};
use kenning_wire::excerpt::excerpt;

use crate::failure::{Failure, Outcome, invalid, missing, narrow};
use crate::space::Space;

/// How one end names entities to its scripts.
pub trait Names {
    fn handle(&self, reference: Reference) -> i64;

    /// `entity` is anything but null or 0.
    fn reference(&self, entity: &Variant) -> Outcome<Reference>;
}

/// Godot's strings end at a NUL, which would hide the rest of a peer's text. It becomes U+FFFD.
pub fn text(text: &str) -> GString {
    GString::from(&text.replace('\0', "\u{fffd}"))
}

pub fn dictionary<const N: usize>(entries: [(&str, Variant); N]) -> VarDictionary {
    entries.into_iter().map(|(key, value)| (key.to_variant(), value)).collect()
}

pub fn is_none(entity: &Variant) -> bool {
    entity.is_nil() || entity.try_to::<i64>().is_ok_and(|handle| handle == 0)
}

/// The type of an optional's value, and otherwise the type itself.
pub fn required(field_type: &FieldType) -> &FieldType {
    if let FieldType::Optional(of) = field_type { of } else { field_type }
}

pub fn find<'a>(fields: &'a [FieldInfo], name: &str) -> Outcome<&'a FieldInfo> {
    fields.iter().find(|field| field.name == name).ok_or_else(|| no_field(name))
}

fn no_field(name: &str) -> Failure {
    missing(format_args!("no field is named {:?}", excerpt(name)))
}

fn vector(parts: &[f64]) -> Variant {
    match *parts {
        [x, y] => Vector2::new(x as real, y as real).to_variant(),
        [x, y, z] => Vector3::new(x as real, y as real, z as real).to_variant(),
        [x, y, z, w] => Quaternion::new(x as real, y as real, z as real, w as real).to_variant(),
        _ => Variant::nil(),
    }
}

pub fn to_variant(value: &Value, field_type: &FieldType, names: &dyn Names) -> Variant {
    let convert = |value, field_type| to_variant(value, field_type, names);
    match (value, required(field_type)) {
        (Value::Optional(value), of) => value.as_ref().map(|value| convert(value, of)).unwrap_or_default(),
        (Value::Bool(value), _) => value.to_variant(),
        (Value::UInt(value), _) => value.cast_signed().to_variant(),
        (Value::Int(value), _) => value.to_variant(),
        (Value::Float(value), _) => value.to_variant(),
        (Value::Vec2(parts), _) => vector(parts),
        (Value::Vec3(parts), _) => vector(parts),
        (Value::Quat(parts), _) => vector(parts),
        (Value::Enum(index), FieldType::Enum(all)) => text(all.get(*index as usize).map_or("", |it| it)).to_variant(),
        (Value::String(value), _) => text(value).to_variant(),
        (Value::Bytes(bytes), _) => PackedByteArray::from(&bytes[..]).to_variant(),
        (Value::Reference(reference), _) => names.handle(*reference).to_variant(),
        (Value::Box(it), _) if it.axes == 2 => Space::Screen { pixels_per_metre: 1.0 }.bounds(it.min, it.max),
        (Value::Box(it), _) => Space::Same.bounds(it.min, it.max),
        (Value::Ball(it), _) => {
            dictionary([("center", vector(&it.center[..it.axes.into()])), ("radius", it.radius.to_variant())])
                .to_variant()
        }
        (Value::List(items), FieldType::List { of, .. } | FieldType::Array { of, .. }) => {
            VarArray::from_iter(items.iter().map(|item| convert(item, of))).to_variant()
        }
        (Value::Struct(values), FieldType::Struct(members)) => {
            let pairs = values.iter().zip(members);
            VarDictionary::from_iter(pairs.map(|((name, it), (_, of))| (text(name).to_variant(), convert(it, of))))
                .to_variant()
        }
        (Value::Map(entries), FieldType::Map { key: key_type, of, .. }) => {
            VarDictionary::from_iter(entries.iter().map(|(key, it)| (convert(key, key_type), convert(it, of))))
                .to_variant()
        }
        _ => Variant::nil(),
    }
}

/// The fields of a command or an event.
pub fn to_dictionary(fields: &[FieldInfo], values: impl Iterator<Item = Value>, names: &dyn Names) -> VarDictionary {
    let pair = |(field, value): (&FieldInfo, _)| {
        (text(&field.name).to_variant(), to_variant(&value, &field.field_type, names))
    };
    fields.iter().zip(values).map(pair).collect()
}

/// The engine checks ranges and lengths. This goes no deeper than the type, so an array that holds itself is an error.
pub fn to_value(variant: &Variant, field_type: &FieldType, names: &dyn Names) -> Outcome<Value> {
    use VariantType as Is;
    let convert = |variant: &Variant, field_type| to_value(variant, field_type, names);
    let refuse = || invalid(format_args!("a field of type {field_type} cannot take {:?}", variant.get_type()));
    Ok(match (variant.get_type(), field_type) {
        (Is::NIL, FieldType::Optional(_)) => Value::Optional(None),
        (_, FieldType::Optional(of)) => convert(variant, of)?,
        (_, FieldType::Reference) if is_none(variant) => Value::Reference(Reference::NONE),
        (_, FieldType::Reference) => Value::Reference(names.reference(variant)?),
        (Is::BOOL, _) => Value::Bool(variant.to()),
        (Is::INT, FieldType::Enum(_)) => Value::Enum(narrow(variant.to(), "an enum")?),
        (Is::INT, _) => Value::Int(variant.to()),
        (Is::FLOAT, _) => Value::Float(variant.to()),
        (Is::STRING | Is::STRING_NAME, _) => Value::String(variant.stringify().to_string()),
        (Is::PACKED_BYTE_ARRAY, FieldType::Bytes { .. }) => Value::Bytes(variant.to::<PackedByteArray>().to_vec()),
        (Is::RECT2, _) => {
            let rect: Rect2 = variant.to();
            Value::Box(kenning::Aabb::new(rect.position.to_array(), rect.end().to_array()))
        }
        (Is::AABB, _) => {
            let aabb: Aabb = variant.to();
            Value::Box(kenning::Aabb::new(aabb.position.to_array(), aabb.end().to_array()))
        }
        (Is::DICTIONARY, FieldType::Ball) => Value::Ball(ball(&variant.to())?),
        (Is::DICTIONARY, FieldType::Struct(members)) => {
            let type_of = |name: &str| members.iter().find(|member| member.0 == name).map(|member| &member.1);
            Value::Struct(named(&variant.to(), type_of, names)?)
        }
        (Is::DICTIONARY, FieldType::Map { key: key_type, of, .. }) => {
            let entries: AnyDictionary = variant.to();
            let entries =
                entries.iter_shared().map(|(key, value)| Ok((convert(&key, key_type)?, convert(&value, of)?)));
            Value::Map(entries.collect::<Outcome<_>>()?)
        }
        (_, FieldType::List { of, .. } | FieldType::Array { of, .. }) if let Ok(items) = items(variant) => {
            Value::List(items.iter().map(|item| convert(item, of)).collect::<Outcome<_>>()?)
        }
        _ => reals(variant).ok_or_else(refuse)?,
    })
}

/// Those of an array of any kind.
pub fn items(array: &Variant) -> Outcome<Vec<Variant>> {
    let items = array.try_to::<AnyArray>().or_else(|_| array.try_to_relaxed());
    let items = items.map_err(|_| invalid(format_args!("an array cannot be {:?}", array.get_type())))?;
    Ok(items.iter_shared().collect())
}

fn reals(variant: &Variant) -> Option<Value> {
    let flat = variant.try_to_relaxed().map(|it: Vector2| Value::Vec2(it.to_array().map(f64::from)));
    let solid = |_| variant.try_to_relaxed().map(|it: Vector3| Value::Vec3(it.to_array().map(f64::from)));
    let turn = |_| variant.try_to().map(|Quaternion { x, y, z, w }| Value::Quat([x, y, z, w].map(f64::from)));
    flat.or_else(solid).or_else(turn).ok()
}

fn ball(given: &AnyDictionary) -> Outcome<Ball> {
    let [center, radius] = ["center", "radius"].map(|key| given.get(key).unwrap_or_default());
    match (reals(&center), radius.try_to_relaxed()) {
        (Some(Value::Vec2(center)), Ok(radius)) => Ok(Ball::new(center, radius)),
        (Some(Value::Vec3(center)), Ok(radius)) => Ok(Ball::new(center, radius)),
        _ => Err(invalid("a ball needs a vector as its \"center\", and a number as its \"radius\"")),
    }
}

fn named<'a>(
    given: &AnyDictionary,
    type_of: impl Fn(&str) -> Option<&'a FieldType>,
    names: &dyn Names,
) -> Outcome<Vec<(String, Value)>> {
    let convert = |(key, variant): (Variant, Variant)| {
        let name = key.stringify().to_string();
        let value = to_value(&variant, type_of(&name).ok_or_else(|| no_field(&name))?, names);
        value.map_err(|failure| failure.about(format_args!("{name:?}"))).map(|value| (name, value))
    };
    given.iter_shared().map(convert).collect()
}

/// Calls `write` with a script's fields, as the engine takes them.
pub fn with_fields<T>(
    given: &AnyDictionary,
    (subject, declared): (&str, &[FieldInfo]),
    names: &dyn Names,
    write: impl FnOnce(&[(&str, Value)]) -> Outcome<T>,
) -> Outcome<T> {
    let type_of = |name: &str| find(declared, name).ok().map(|field| &field.field_type);
    let pairs = named(given, type_of, names).map_err(|failure| failure.about(subject))?;
    let (keys, values): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
    write(&Vec::from_iter(keys.iter().map(String::as_str).zip(values)))
}

pub fn link_quality(quality: Option<LinkQuality>) -> VarDictionary {
    let Some(LinkQuality { round_trip, jitter, loss, .. }) = quality else { return VarDictionary::new() };
    let [round_trip, jitter] = [round_trip, jitter].map(|time| time.as_secs_f64().to_variant());
    dictionary([("round_trip", round_trip), ("jitter", jitter), ("loss", loss.to_variant())])
}
