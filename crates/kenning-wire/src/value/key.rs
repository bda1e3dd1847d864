//! The keys of maps: their order, and their spelling as text.

use super::{Value, decode};
use crate::codec::Reader;
use crate::excerpt::excerpt;
use crate::field_type::FieldType;

/// Integers are in order of value, an enum's values of index, and strings of bytes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key<'a> {
    Number(i128),
    Text(&'a [u8]),
}

impl<'a> Key<'a> {
    pub fn of(value: &'a Value) -> Self {
        if let Value::String(text) = value { Self::Text(text.as_bytes()) } else { Self::Number(number(value)) }
    }

    /// From a checked encoding.
    pub fn read(bytes: &'a [u8], key_type: &FieldType) -> Self {
        let reader = &mut Reader::new(bytes);
        match key_type {
            FieldType::String { .. } => Self::Text(reader.bytes().unwrap_or_default()),
            _ => Self::Number(decode(reader, key_type).map_or(0, |value| number(&value))),
        }
    }

    pub fn describe(self, key_type: &FieldType) -> String {
        match (self, key_type) {
            (Self::Text(text), _) => format!("{:?}", excerpt(&String::from_utf8_lossy(text))),
            (Self::Number(index), FieldType::Enum(_)) => key_text(&Value::Enum(index as u32), key_type),
            (Self::Number(number), _) => number.to_string(),
        }
    }
}

fn number(value: &Value) -> i128 {
    match *value {
        Value::UInt(number) => number.into(),
        Value::Int(number) => number.into(),
        Value::Enum(index) => index.into(),
        _ => 0,
    }
}

/// A map's key as the key of a JSON object or a TOML table.
pub fn key_text(key: &Value, key_type: &FieldType) -> String {
    match (key, key_type) {
        (Value::String(text), _) => text.clone(),
        (&Value::Enum(index), FieldType::Enum(names)) if (index as usize) < names.len() => {
            names[index as usize].clone()
        }
        _ => number(key).to_string(),
    }
}

/// The reverse of [`key_text`], if the text is of that type.
pub fn key_from_text(text: &str, key_type: &FieldType) -> Option<Value> {
    match key_type {
        FieldType::Int { signed: true, .. } => text.parse().ok().map(Value::Int),
        FieldType::Int { .. } => text.parse().ok().map(Value::UInt),
        FieldType::Enum(names) => names.iter().position(|name| name == text).map(|index| Value::Enum(index as u32)),
        _ => Some(text.into()),
    }
}
