//! Carrying a value from one end's type to the other's.

use crate::catalog::FieldInfo;
use crate::field_type::{FieldType, required};
use crate::value::{self, Value, ValueError, wrong_type};

/// What is sent for a command's field that is given no value: its default, or none if it is an optional.
pub fn fallback(field: &FieldInfo) -> Option<&Value> {
    field.default.as_ref().or(matches!(field.field_type, FieldType::Optional(_)).then_some(&Value::Optional(None)))
}

/// A value of type `from` in the shape of type `to`. Members and enums' values go by name, and a member that only `to` has
/// is its zero. Whether the result is within the ranges and caps of `to` is left to whoever takes it.
pub fn convert(value: Value, from: &FieldType, to: &FieldType) -> Result<Value, ValueError> {
    use FieldType::*;
    Ok(match (value, required(from), to) {
        (Value::Optional(None), _, Optional(_)) => Value::Optional(None),
        (Value::Optional(None), ..) => return Err(wrong_type(to)),
        (Value::Optional(Some(value)), from, _) => convert(*value, from, to)?,
        (value, from, Optional(to)) => Value::Optional(Some(convert(value, from, to)?.into())),
        (Value::UInt(number), _, Int { signed: true, .. }) if number >> 63 == 0 => Value::Int(number as i64),
        (Value::Int(number @ 0..), _, Int { signed: false, .. }) => Value::UInt(number as u64),
        (Value::Enum(index), Enum(names), Enum(_)) => {
            let name = names.get(index as usize).ok_or_else(ValueError::unknown_variant)?;
            value::key_from_text(name, to).ok_or_else(|| ValueError::UnknownVariant(crate::excerpt::excerpt(name)))?
        }
        (Value::List(items), List { of: from, .. } | Array { of: from, .. }, List { of, .. } | Array { of, .. }) => {
            let item = |(index, item)| convert(item, from, of).map_err(|error| error.in_item(index));
            Value::List(items.into_iter().enumerate().map(item).collect::<Result<_, _>>()?)
        }
        (Value::Map(entries), Map { key: from_key, of: from, .. }, Map { key: to_key, of, .. }) => {
            let entry = |(key, value): (Value, Value)| {
                let value = convert(value, from, of).map_err(|error| error.in_item(value::key_text(&key, from_key)))?;
                Ok((convert(key, from_key, to_key).map_err(|error| error.in_item("a key"))?, value))
            };
            Value::Map(entries.into_iter().map(entry).collect::<Result<_, _>>()?)
        }
        (Value::Struct(mut values), Struct(from), Struct(members)) => {
            let member = |(name, of): &(std::string::String, FieldType)| {
                let given = values.iter().rposition(|(other, _)| other == name).map(|index| values.remove(index).1);
                let value = match given.zip(from.iter().find(|(other, _)| other == name)) {
                    Some((value, (_, from))) => convert(value, from, of).map_err(|error| error.in_member(name))?,
                    None => value::zero(of),
                };
                Ok((name.clone(), value))
            };
            Value::Struct(members.iter().map(member).collect::<Result<_, _>>()?)
        }
        (value, ..) => value,
    })
}
