//! Field values, group keys and links' measures, from JSON and to it.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use kenning_wire::catalog::{FieldInfo, SetInfo};
use kenning_wire::excerpt::excerpt;
use kenning_wire::field_type::{FieldType, FloatType};
use kenning_wire::message::LinkQuality;
use kenning_wire::value::{self, Aabb, Ball, Reference, Value};
use serde::Deserialize;
use serde_json::{Number, Value as Json, json};

use super::op::{Fields, Keys, Point};
use super::tree::Tree;

pub type Names = Vec<Box<str>>;
/// Finds the entity that a script names.
pub type Lookup<'a> = &'a dyn Fn(&str) -> Result<Reference>;
/// Names the entity that a reference resolves to, if it does.
pub type Naming<'a> = &'a dyn Fn(Reference) -> Option<String>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a box, with `min` and `max`")]
struct BoxKeys {
    min: Point,
    max: Point,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a ball, with `center` and `radius`")]
struct BallKeys {
    center: Point,
    radius: f64,
}

/// The index of the declaration that has this name.
pub fn find<T>(what: &str, name: &str, declared: &[T], name_of: fn(&T) -> &str) -> Result<usize> {
    declared.iter().position(|item| name_of(item) == name).with_context(|| {
        let names: Vec<&str> = declared.iter().map(name_of).collect();
        format!("there is no {what} {name:?}: declare it, or use one of {names:?}")
    })
}

/// The values of the fields that are given, each within its type's range and cap.
pub fn read_fields(given: Fields, declared: &[FieldInfo], lookup: Lookup<'_>) -> Result<(Names, Vec<Value>)> {
    let read_field = |(name, json): (Box<str>, Tree)| {
        let field_type = &declared[find("field", &name, declared, |field| &field.name)?].field_type;
        let value = read(json, field_type, lookup).and_then(|value| {
            value::encode(&value, field_type, &mut Vec::new()).map_err(|error| error.in_field(&name))?;
            Ok(value)
        });
        let value = value.with_context(|| format!("field {name:?}"))?;
        Ok((name, value))
    };
    given.into_iter().map(read_field).collect()
}

/// Fields as the engine and the client take them.
pub fn by_name(names: &Names, values: Vec<Value>) -> Vec<(&str, Value)> {
    names.iter().map(|name| &**name).zip(values).collect()
}

fn read(json: Tree, field_type: &FieldType, lookup: Lookup<'_>) -> Result<Value> {
    Ok(match field_type {
        FieldType::Bool => Value::Bool(json.read()?),
        FieldType::Int { .. } => {
            let number: Number = json.read()?;
            (number.as_u64().map(Value::UInt).or(number.as_i64().map(Value::Int)))
                .with_context(|| format!("it takes an integer of at most 64 bits, and not {number}"))?
        }
        FieldType::Float(_) | FieldType::Angle { .. } => Value::Float(json.read()?),
        FieldType::Vec2(_) => Value::Vec2(numbers(json)?),
        FieldType::Vec3(_) => Value::Vec3(numbers(json)?),
        FieldType::Quat(_) | FieldType::Rotation(_) => Value::Quat(numbers(json)?),
        FieldType::Enum(names) => Value::Enum(find("value", &json.read::<String>()?, names, |name| name)? as u32),
        FieldType::String { .. } => Value::String(json.read()?),
        FieldType::Bytes { .. } => Value::Bytes(json.read()?),
        FieldType::Optional(_) if matches!(json, Tree::Null) => Value::Optional(None),
        FieldType::Optional(of) => Value::Optional(Some(read(json, of, lookup)?.into())),
        FieldType::Struct(members) => {
            let read_member = |(name, json): (Box<str>, Tree)| {
                let (name, of) = &members[find("member", &name, members, |(name, _)| name)?];
                Ok((name.clone(), read(json, of, lookup).with_context(|| format!("member {name:?}"))?))
            };
            Value::Struct(object(json)?.into_iter().map(read_member).collect::<Result<_>>()?)
        }
        FieldType::Map { key: key_type, of, .. } => {
            let read_entry = |(text, json): (Box<str>, Tree)| {
                let place = || format!("key {:?}", excerpt(&text));
                let key =
                    value::key_from_text(&text, key_type).with_context(|| format!("{} is no {key_type}", place()))?;
                Ok((key, read(json, of, lookup).with_context(place)?))
            };
            Value::Map(object(json)?.into_iter().map(read_entry).collect::<Result<_>>()?)
        }
        FieldType::List { of, .. } | FieldType::Array { of, .. } => {
            let read_item = |(index, item)| read(item, of, lookup).with_context(|| format!("item {index}"));
            Value::List(json.read::<Vec<Tree>>()?.into_iter().enumerate().map(read_item).collect::<Result<_>>()?)
        }
        FieldType::Reference => {
            Value::Reference(json.read::<Option<String>>()?.map_or(Ok(Reference::NONE), |name| lookup(&name))?)
        }
        FieldType::Box => {
            let BoxKeys { min, max } = json.read()?;
            ensure!(min.axes == max.axes, "give `min` and `max` two numbers each, or three");
            Value::Box(Aabb { min: min.xyz, max: max.xyz, axes: min.axes })
        }
        FieldType::Ball => {
            let BallKeys { center, radius } = json.read()?;
            Value::Ball(Ball { center: center.xyz, radius, axes: center.axes })
        }
        _ => bail!("a script cannot write its type"),
    })
}

type Members = Box<[(Box<str>, Tree)]>;

fn object(json: Tree) -> Result<Members> {
    if let Tree::Object(keys) = json { Ok(keys) } else { bail!("it takes an object") }
}

fn numbers<const N: usize>(json: Tree) -> Result<[f64; N]> {
    let numbers: Vec<f64> = json.read()?;
    numbers.try_into().map_err(|given: Vec<f64>| anyhow!("it takes {N} numbers, and not {}", given.len()))
}

/// The fields for which `value_of` has a value, given their index.
pub fn write_fields(declared: &[FieldInfo], value_of: impl Fn(usize) -> Option<Value>, naming: Naming<'_>) -> Keys {
    let write_field = |(index, field): (usize, &FieldInfo)| {
        Some((field.name.clone(), write(&value_of(index)?, &field.field_type, naming)))
    };
    declared.iter().enumerate().filter_map(write_field).collect()
}

fn write(value: &Value, field_type: &FieldType, naming: Naming<'_>) -> Json {
    let real = |&number: &f64| match field_type {
        FieldType::Float(FloatType::F32)
        | FieldType::Vec2(FloatType::F32)
        | FieldType::Vec3(FloatType::F32)
        | FieldType::Quat(FloatType::F32)
        | FieldType::Rotation(FloatType::F32) => shortest_decimal(number as f32),
        _ => json!(number),
    };
    match (value, field_type) {
        (Value::Bool(value), _) => json!(value),
        (Value::UInt(value), _) => json!(value),
        (Value::Int(value), _) => json!(value),
        (Value::Float(number), _) => real(number),
        (Value::Vec2(numbers), _) => numbers.iter().map(real).collect(),
        (Value::Vec3(numbers), _) => numbers.iter().map(real).collect(),
        (Value::Quat(numbers), _) => numbers.iter().map(real).collect(),
        (Value::Enum(index), FieldType::Enum(names)) => json!(names.get(*index as usize)),
        (Value::String(text), _) => json!(text),
        (Value::Bytes(bytes), _) => json!(bytes),
        (Value::List(items), FieldType::List { of, .. } | FieldType::Array { of, .. }) => {
            items.iter().map(|item| write(item, of, naming)).collect()
        }
        (Value::Optional(value), FieldType::Optional(of)) => {
            value.as_ref().map_or(Json::Null, |value| write(value, of, naming))
        }
        (Value::Struct(values), FieldType::Struct(members)) => {
            values.iter().zip(members).map(|((name, value), (_, of))| (name, write(value, of, naming))).collect()
        }
        (Value::Map(entries), FieldType::Map { key: key_type, of, .. }) => {
            entries.iter().map(|(key, value)| (value::key_text(key, key_type), write(value, of, naming))).collect()
        }
        (Value::Reference(reference), _) => json!(naming(*reference)),
        (Value::Box(Aabb { min, max, axes }), _) => json!({ "min": on_axes(min, *axes), "max": on_axes(max, *axes) }),
        (Value::Ball(ball), _) => json!({ "center": on_axes(&ball.center, ball.axes), "radius": ball.radius }),
        _ => json!(format!("{value:?}")),
    }
}

/// Widening alone would print an `f32` of 0.1 as 0.10000000149011612.
fn shortest_decimal(number: f32) -> Json {
    json!(number.to_string().parse::<f64>().ok())
}

/// The first two coordinates, or all three.
pub fn on_axes<T>(point: &[T; 3], axes: u8) -> &[T] {
    &point[..axes.into()]
}

/// A key as it travels, which is in two's complement if the set is signed.
pub fn read_key(set: &SetInfo, key: &Number) -> Result<u64> {
    let (bits, kind) =
        if set.signed { (key.as_i64().map(|key| key as u64), "a signed") } else { (key.as_u64(), "an unsigned") };
    bits.with_context(|| format!("a key of group set {:?} is {kind} integer, and {key} is not", set.name))
}

pub fn write_key(set: &SetInfo, key: u64) -> Json {
    if set.signed { json!(key as i64) } else { json!(key) }
}

/// Each key is `null` for a link that has not been measured.
pub fn write_aggregate(store: &kenning_client::Store) -> Vec<Json> {
    let (aggregate, archetypes) = (store.aggregate(), &store.catalog().archetypes);
    let describe = |tile: kenning_client::Tile| {
        let archetype = &archetypes[tile.archetype].name;
        json!({ "tile": on_axes(&tile.tile, aggregate.axes()), "archetype": archetype, "count": tile.count })
    };
    aggregate.tiles().map(describe).collect()
}

pub fn write_quality(quality: Option<LinkQuality>) -> Keys {
    let milliseconds = |time: Duration| time.as_micros() as f64 / 1e3;
    let measures = [
        ("round_trip_ms", quality.map(|it| milliseconds(it.round_trip))),
        ("jitter_ms", quality.map(|it| milliseconds(it.jitter))),
        ("loss", quality.map(|it| (it.loss * 1e3).round() / 1e3)),
    ];
    measures.into_iter().map(|(key, measure)| (key.to_owned(), json!(measure))).collect()
}
