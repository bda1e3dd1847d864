//! Carrying a value from one end's type to the other's.

use crate::catalog::FieldInfo;
use crate::field_type::{FieldType, required};
use crate::value::{self, UNKNOWN_VARIANT, Value, ValueError, wrong_type};

/// What is sent for a command's field that is given no value: its default, or none if it is an optional.
pub fn fallback(field: &FieldInfo) -> Option<&Value> {
    field.default.as_ref().or(matches!(field.field_type, FieldType::Optional(_)).then_some(&Value::Optional(None)))
}

/// A value of type `from` in the shape of type `to`. Members and enums' values go by name, and a member that only `to` has
/// is its zero. Whether the result is within the ranges and caps of `to` is left to whoever takes it.
pub fn convert(value: Value, from: &FieldType, to: &FieldType) -> Result<Value, ValueError> {
    carry(value, from, to, |error, _| Err(error))
}

/// [`convert`], for a reader that has defaults. An enum's value that `to` lacks becomes [`UNKNOWN_VARIANT`], and none stays none.
pub fn convert_lossy(value: Value, from: &FieldType, to: &FieldType) -> Option<Value> {
    carry(value, from, to, |_, stand_in| Ok(stand_in)).ok()
}

/// Decides on a part that does not fit, given why and what could stand in for it.
type Misfit = fn(ValueError, Value) -> Result<Value, ValueError>;

fn carry(value: Value, from: &FieldType, to: &FieldType, misfit: Misfit) -> Result<Value, ValueError> {
    use FieldType::*;
    Ok(match (value, required(from), to) {
        (Value::Optional(None), _, Optional(_)) => Value::Optional(None),
        (Value::Optional(None), ..) => misfit(wrong_type(to), Value::Optional(None))?,
        (Value::Optional(Some(value)), from, _) => carry(*value, from, to, misfit)?,
        (value, from, Optional(to)) => Value::Optional(Some(carry(value, from, to, misfit)?.into())),
        (Value::UInt(number), _, Int { signed: true, .. }) if number >> 63 == 0 => Value::Int(number as i64),
        (Value::Int(number @ 0..), _, Int { signed: false, .. }) => Value::UInt(number as u64),
        (Value::Enum(index), Enum(names), Enum(_)) => {
            let own = names.get(index as usize).ok_or_else(ValueError::unknown_variant).and_then(|name| {
                value::key_from_text(name, to).ok_or_else(|| ValueError::UnknownVariant(crate::excerpt::excerpt(name)))
            });
            own.or_else(|error| misfit(error, Value::Enum(UNKNOWN_VARIANT)))?
        }
        (Value::List(items), List { of: from, .. } | Array { of: from, .. }, List { of, .. } | Array { of, .. }) => {
            let item = |(index, item)| carry(item, from, of, misfit).map_err(|error| error.in_item(index));
            Value::List(items.into_iter().enumerate().map(item).collect::<Result<_, _>>()?)
        }
        (Value::Map(entries), Map { key: from_key, of: from, .. }, Map { key: to_key, of, .. }) => {
            let entry = |(key, value): (Value, Value)| {
                let value =
                    carry(value, from, of, misfit).map_err(|error| error.in_item(value::key_text(&key, from_key)))?;
                Ok((carry(key, from_key, to_key, misfit).map_err(|error| error.in_item("a key"))?, value))
            };
            Value::Map(entries.into_iter().map(entry).collect::<Result<_, _>>()?)
        }
        (Value::Struct(mut values), Struct(from), Struct(members)) => {
            let member = |(name, of): &(std::string::String, FieldType)| {
                let given = values.iter().rposition(|(other, _)| other == name).map(|index| values.remove(index).1);
                let value = match given.zip(from.iter().find(|(other, _)| other == name)) {
                    Some((value, (_, from))) => {
                        carry(value, from, of, misfit).map_err(|error| error.in_member(name))?
                    }
                    None => value::zero(of),
                };
                Ok((name.clone(), value))
            };
            Value::Struct(members.iter().map(member).collect::<Result<_, _>>()?)
        }
        (value, ..) => value,
    })
}
