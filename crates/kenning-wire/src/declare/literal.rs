//! A default as a world file spells it. It is kept as written until its field's type is known.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::excerpt::excerpt;
use crate::field_type::{FieldType, required};
use crate::value::{self, Aabb, Ball, Reference, Value, ValueError, wrong_type};

/// TOML has no null, and a default can name no entity.
const NO_ENTITY: &str = "none";

#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "a default: true, false, a number, a string, a list or a table")]
pub enum Literal {
    Null,
    Bool(bool),
    UInt(u64),
    Int(i64),
    Float(f64),
    Text(String),
    List(Vec<Literal>),
    Table(BTreeMap<String, Literal>),
}

impl fmt::Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("none"),
            Self::Bool(value) => value.fmt(f),
            Self::UInt(number) => number.fmt(f),
            Self::Int(number) => number.fmt(f),
            Self::Float(number) => number.fmt(f),
            Self::Text(text) => write!(f, "{text:?}"),
            Self::List(items) => write!(f, "[{}]", Vec::from_iter(items.iter().map(Self::to_string)).join(", ")),
            Self::Table(keys) => {
                let keys = Vec::from_iter(keys.iter().map(|(key, value)| format!("{key} = {value}")));
                write!(f, "{{ {} }}", keys.join(", "))
            }
        }
    }
}

impl Literal {
    /// Whether the value is within the type's ranges and caps is left to encoding.
    pub fn read(&self, field_type: &FieldType) -> Result<Value, ValueError> {
        let wrong = || wrong_type(field_type);
        Ok(match (self, field_type) {
            (Self::Null, FieldType::Optional(_)) => Value::Optional(None),
            (_, FieldType::Optional(of)) => Value::Optional(Some(self.read(of)?.into())),
            (Self::Text(name), FieldType::Enum(_)) => {
                value::key_from_text(name, field_type).ok_or_else(|| ValueError::UnknownVariant(excerpt(name)))?
            }
            (Self::Text(text), FieldType::Reference) if text == NO_ENTITY => Reference::NONE.into(),
            (_, FieldType::Reference) => return Err(ValueError::WrongType { expected: "only \"none\"" }),
            (Self::List(items), FieldType::List { of, .. } | FieldType::Array { of, .. }) => {
                let item = |(index, item): (usize, &Self)| item.read(of).map_err(|error| error.in_item(index));
                Value::List(items.iter().enumerate().map(item).collect::<Result<_, _>>()?)
            }
            (Self::Table(given), FieldType::Struct(members)) => {
                let member = |(name, given): (&String, &Self)| {
                    let found = members.iter().find(|(other, _)| other == name);
                    let (_, of) = found.ok_or_else(|| ValueError::UnknownMember(excerpt(name)))?;
                    Ok((name.clone(), given.read(of).map_err(|error| error.in_member(name))?))
                };
                Value::Struct(given.iter().map(member).collect::<Result<_, _>>()?)
            }
            (Self::Table(entries), FieldType::Map { key, of, .. }) => {
                let entry = |(text, given): (&String, &Self)| {
                    let key = value::key_from_text(text, key).ok_or_else(|| wrong_type(key));
                    key.and_then(|key| Ok((key, given.read(of)?))).map_err(|error| error.in_item(excerpt(text)))
                };
                Value::Map(entries.iter().map(entry).collect::<Result<_, _>>()?)
            }
            _ => self.read_plain(field_type).ok_or_else(wrong)?,
        })
    }

    fn read_plain(&self, field_type: &FieldType) -> Option<Value> {
        Some(match (self, field_type) {
            (&Self::Bool(value), FieldType::Bool) => Value::Bool(value),
            (&Self::UInt(number), FieldType::Int { signed: true, .. }) if number >> 63 == 0 => {
                Value::Int(number as i64)
            }
            (&Self::UInt(number), FieldType::Int { .. }) => Value::UInt(number),
            (&Self::Int(number), FieldType::Int { .. }) => Value::Int(number),
            (_, FieldType::Float(_) | FieldType::Angle { .. }) => Value::Float(self.real()?),
            (_, FieldType::Vec2(_)) => Value::Vec2(self.reals()?),
            (_, FieldType::Vec3(_)) => Value::Vec3(self.reals()?),
            (_, FieldType::Quat(_)) => Value::Quat(self.reals()?),
            (Self::Text(text), FieldType::String { .. }) => Value::String(text.clone()),
            (Self::List(items), FieldType::Bytes { .. }) => {
                let byte = |item: &Self| if let Self::UInt(byte) = *item { byte.try_into().ok() } else { None };
                Value::Bytes(items.iter().map(byte).collect::<Option<_>>()?)
            }
            (Self::Table(keys), FieldType::Box) if keys.len() == 2 => {
                let ((min, axes), (max, max_axes)) = (keys.get("min")?.point()?, keys.get("max")?.point()?);
                (axes == max_axes).then_some(Value::Box(Aabb { min, max, axes }))?
            }
            (Self::Table(keys), FieldType::Ball) if keys.len() == 2 => {
                let (center, axes) = keys.get("center")?.point()?;
                Value::Ball(Ball { center, radius: keys.get("radius")?.real()?, axes })
            }
            _ => return None,
        })
    }

    fn real(&self) -> Option<f64> {
        match *self {
            Self::UInt(number) => Some(number as f64),
            Self::Int(number) => Some(number as f64),
            Self::Float(number) => Some(number),
            _ => None,
        }
    }

    fn reals<const N: usize>(&self) -> Option<[f64; N]> {
        let Self::List(items) = self else { return None };
        items.iter().map(Self::real).collect::<Option<Vec<_>>>()?.try_into().ok()
    }

    fn point(&self) -> Option<([f64; 3], u8)> {
        self.reals().map(|point| (point, 3)).or_else(|| self.reals().map(|[x, y]| ([x, y, 0.0], 2)))
    }

    pub fn of(value: &Value, field_type: &FieldType) -> Self {
        let reals = |numbers: &[f64]| Self::List(numbers.iter().copied().map(Self::Float).collect());
        let point = |point: &[f64; 3], axes: u8| reals(&point[..axes.min(3).into()]);
        let table = |keys: [(&str, Self); 2]| Self::Table(keys.map(|(key, value)| (key.to_owned(), value)).into());
        match (value, required(field_type)) {
            (Value::Optional(value), of) => value.as_ref().map_or(Self::Null, |value| Self::of(value, of)),
            (&Value::UInt(number), FieldType::Int { .. }) => Self::UInt(number),
            (&Value::Int(number), FieldType::Int { .. }) => Self::Int(number),
            (&Value::UInt(number), _) => Self::Float(number as f64),
            (&Value::Int(number), _) => Self::Float(number as f64),
            (&Value::Float(number), _) => Self::Float(number),
            (&Value::Bool(value), _) => Self::Bool(value),
            (Value::Vec2(numbers), _) => reals(numbers),
            (Value::Vec3(numbers), _) => reals(numbers),
            (Value::Quat(numbers), _) => reals(numbers),
            (Value::Enum(_) | Value::String(_), of) => Self::Text(value::key_text(value, of)),
            (Value::Bytes(bytes), _) => Self::List(bytes.iter().map(|&byte| Self::UInt(byte.into())).collect()),
            (Value::Reference(Reference::NONE), _) => Self::Text(NO_ENTITY.into()),
            (Value::Reference(reference), _) => Self::UInt(reference.serial()),
            (Value::Box(Aabb { min, max, axes }), _) => table([("min", point(min, *axes)), ("max", point(max, *axes))]),
            (Value::Ball(ball), _) => {
                table([("center", point(&ball.center, ball.axes)), ("radius", Self::Float(ball.radius))])
            }
            (Value::List(items), FieldType::List { of, .. } | FieldType::Array { of, .. }) => {
                Self::List(items.iter().map(|item| Self::of(item, of)).collect())
            }
            (Value::Map(entries), FieldType::Map { key: key_type, of, .. }) => Self::Table(
                entries.iter().map(|(key, value)| (value::key_text(key, key_type), Self::of(value, of))).collect(),
            ),
            (Value::Struct(_), FieldType::Struct(members)) => {
                let member = |(name, of): &(String, _)| Some((name.clone(), Self::of(value.member(name)?, of)));
                Self::Table(members.iter().filter_map(member).filter(|(_, it)| !matches!(it, Self::Null)).collect())
            }
            // It does not fit its type, so no server starts with it.
            (Value::List(_) | Value::Map(_) | Value::Struct(_), _) => Self::Null,
        }
    }
}
