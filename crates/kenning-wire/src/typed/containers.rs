//! The Rust types that hold other values.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, Hash};

use super::FieldValue;
use super::reading::present;
use crate::blend;
use crate::codec::Put;
use crate::declare::DEFAULT_CAP;
use crate::field_type::{FieldType, required};
use crate::value::containers::{encode_entries, encode_items};
use crate::value::{self, Value, ValueError};

/// What a container takes from the type that it holds.
macro_rules! holds {
    ($inner:ty) => {
        const DOES_NOT_HOLD_ITSELF: bool = <$inner>::DOES_NOT_HOLD_ITSELF;

        fn targets() -> Vec<String> {
            <$inner>::targets()
        }
    };
}

impl<T: FieldValue> FieldValue for Vec<T> {
    holds!(T);

    fn field_type() -> FieldType {
        match T::as_bytes(&[]) {
            Some(_) => FieldType::Bytes { cap: DEFAULT_CAP },
            None => FieldType::List { cap: DEFAULT_CAP, of: T::field_type().into() },
        }
    }

    fn to_value(&self) -> Value {
        match T::as_bytes(self) {
            Some(bytes) => Value::Bytes(bytes.to_owned()),
            None => Value::List(self.iter().map(T::to_value).collect()),
        }
    }

    fn from_value(value: Value) -> Option<Self> {
        match value {
            Value::Bytes(bytes) => bytes.into_iter().map(|byte| T::from_value(byte.into())).collect(),
            Value::List(items) => items.into_iter().map(T::from_value).collect(),
            _ => None,
        }
    }

    fn read(value: Value, from: &FieldType) -> Option<Self> {
        match (present(value)?, required(from)) {
            (Value::List(items), FieldType::List { of, .. } | FieldType::Array { of, .. }) => {
                items.into_iter().map(|item| T::read(item, of)).collect()
            }
            (value, _) => Self::from_value(value),
        }
    }

    fn encode(&self, field_type: &FieldType, out: &mut Vec<u8>) -> Result<(), ValueError> {
        match (field_type, T::as_bytes(self)) {
            (FieldType::Bytes { cap }, Some(bytes)) => value::encode_capped(bytes, *cap, out),
            _ => encode_items(self, field_type, out, T::encode),
        }
    }
}

impl<T: FieldValue, const N: usize> FieldValue for [T; N] {
    holds!(T);

    fn field_type() -> FieldType {
        match (T::FLOAT, N) {
            (Some(float), 2) => FieldType::Vec2(float),
            (Some(float), 3) => FieldType::Vec3(float),
            (Some(float), 4) => FieldType::Quat(float),
            _ => FieldType::Array { len: N.try_into().unwrap_or(u32::MAX), of: T::field_type().into() },
        }
    }

    #[inline]
    fn to_value(&self) -> Value {
        let real = |index: usize| blend::components(&self[index].to_value())[0];
        match (T::FLOAT, N) {
            (Some(_), 2) => Value::Vec2(std::array::from_fn(real)),
            (Some(_), 3) => Value::Vec3(std::array::from_fn(real)),
            (Some(_), 4) => Value::Quat(std::array::from_fn(real)),
            _ => Value::List(self.iter().map(T::to_value).collect()),
        }
    }

    #[inline]
    fn from_value(value: Value) -> Option<Self> {
        match (value, N) {
            (Value::List(items), _) => {
                items.into_iter().map(T::from_value).collect::<Option<Vec<_>>>()?.try_into().ok()
            }
            (value @ Value::Vec2(_), 2) | (value @ Value::Vec3(_), 3) | (value @ Value::Quat(_), 4) => {
                let reals = blend::components(&value);
                let items: [_; N] = std::array::from_fn(|index| T::from_value(Value::Float(reals[index])));
                items.iter().all(Option::is_some).then(|| items.map(|item| item.expect("each was checked")))
            }
            _ => None,
        }
    }

    #[inline]
    fn read(value: Value, from: &FieldType) -> Option<Self> {
        match present(value)? {
            items @ Value::List(_) => Vec::read(items, from)?.try_into().ok(),
            vector => Self::from_value(vector),
        }
    }

    #[inline]
    fn encode(&self, field_type: &FieldType, out: &mut Vec<u8>) -> Result<(), ValueError> {
        match (T::FLOAT, N) {
            (Some(_), 2..=4) => value::encode(&self.to_value(), field_type, out),
            _ => encode_items(self, field_type, out, T::encode),
        }
    }
}

impl<T: FieldValue> FieldValue for Option<T> {
    holds!(T);

    fn field_type() -> FieldType {
        FieldType::Optional(T::field_type().into())
    }

    fn to_value(&self) -> Value {
        Value::Optional(self.as_ref().map(|value| value.to_value().into()))
    }

    fn from_value(value: Value) -> Option<Self> {
        present(value).map_or(Some(None), |value| T::from_value(value).map(Some))
    }

    fn read(value: Value, from: &FieldType) -> Option<Self> {
        present(value).map_or(Some(None), |value| T::read(value, required(from)).map(Some))
    }

    #[inline]
    fn encode(&self, field_type: &FieldType, out: &mut Vec<u8>) -> Result<(), ValueError> {
        let FieldType::Optional(of) = field_type else { return value::encode(&self.to_value(), field_type, out) };
        out.u8(self.is_some().into());
        self.as_ref().map_or(Ok(()), |value| value.encode(of, out))
    }
}

macro_rules! maps {
    ($([$($bounds:tt)*] $map:ty),*) => {$(
        impl<$($bounds)*> FieldValue for $map {
            holds!(V);

            fn field_type() -> FieldType {
                FieldType::Map { cap: DEFAULT_CAP, key: K::field_type().into(), of: V::field_type().into() }
            }

            fn to_value(&self) -> Value {
                Value::Map(self.iter().map(|(key, value)| (key.to_value(), value.to_value())).collect())
            }

            fn from_value(value: Value) -> Option<Self> {
                let Value::Map(entries) = value else { return None };
                entries.into_iter().map(|(key, value)| Some((K::from_value(key)?, V::from_value(value)?))).collect()
            }

            fn read(value: Value, from: &FieldType) -> Option<Self> {
                let (Value::Map(entries), FieldType::Map { key, of, .. }) = (present(value)?, required(from)) else {
                    return None;
                };
                entries.into_iter().map(|entry| Some((K::read(entry.0, key)?, V::read(entry.1, of)?))).collect()
            }

            fn encode(&self, field_type: &FieldType, out: &mut Vec<u8>) -> Result<(), ValueError> {
                encode_entries(self.iter(), field_type, out, K::encode, V::encode)
            }
        }

        into_value!([$($bounds)*] $map);
    )*};
}

macro_rules! into_value {
    ($([$($bounds:tt)*] $type:ty),*) => {$(
        impl<$($bounds)*> From<$type> for Value {
            #[inline]
            fn from(value: $type) -> Self {
                value.to_value()
            }
        }
    )*};
}

maps!(
    [K: FieldValue + Ord, V: FieldValue] BTreeMap<K, V>,
    [K: FieldValue + Eq + Hash, V: FieldValue, S: BuildHasher + Default] HashMap<K, V, S>
);
into_value!([T: FieldValue] Vec<T>, [T: FieldValue] Option<T>, [T: FieldValue, const N: usize] [T; N]);
