//! A parsed JSON value, within limits. It takes a third of the memory of `serde_json::Value`, or less.

use std::cell::Cell;
use std::fmt;

use anyhow::{Result, anyhow};
use indexmap::IndexMap;
use kenning_wire::field_type::MAX_CAP;
use serde::de::value::{MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{DeserializeOwned, DeserializeSeed, Error, IntoDeserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Number;

use crate::text;

/// The items of a list, and the bytes of a string. No field takes more, and no list of keys.
const LONGEST: usize = MAX_CAP as usize;
const MOST_KEYS: usize = 1024;
/// The longest list of boxes has eleven for each.
const MOST_NODES: usize = 12 * LONGEST;

pub enum Tree {
    Null,
    Bool(bool),
    /// `20.0` has become `20`, which serde takes for an integer and a float alike.
    Number(Number),
    String(Box<str>),
    List(Box<[Tree]>),
    Object(Box<[(Box<str>, Tree)]>),
}

impl Tree {
    pub fn object(keys: IndexMap<Box<str>, Tree>) -> Self {
        Self::Object(keys.into_iter().collect())
    }

    /// The error names the key that is wrong.
    pub fn read<T: DeserializeOwned>(self) -> Result<T> {
        serde_path_to_error::deserialize(self).map_err(|error| anyhow!("{error}"))
    }
}

/// Builds a tree, and counts its values and keys.
#[derive(Clone, Copy)]
pub struct Builder<'a>(pub &'a Cell<usize>);

impl<'de> Deserialize<'de> for Tree {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Builder(&Cell::new(0)).deserialize(deserializer)
    }
}

fn require_at_most<E: Error>(count: usize, limit: usize, what: &str) -> Result<(), E> {
    if count <= limit { Ok(()) } else { Err(E::custom(format_args!("it is over the limit of {limit} {what}"))) }
}

impl<'de> DeserializeSeed<'de> for Builder<'_> {
    type Value = Tree;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Tree, D::Error> {
        self.0.set(self.0.get() + 1);
        require_at_most(self.0.get(), MOST_NODES, "values and keys in a line")?;
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Builder<'_> {
    type Value = Tree;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Tree, E> {
        Ok(Tree::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Tree, E> {
        Ok(Tree::Bool(value))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Tree, E> {
        Ok(Tree::Number(number.into()))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Tree, E> {
        Ok(Tree::Number(number.into()))
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<Tree, E> {
        let number = text::whole(number).map(Number::from).or(Number::from_f64(number));
        number.map(Tree::Number).ok_or_else(|| E::custom("a number must be finite"))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Tree, E> {
        require_at_most(text.len(), LONGEST, "bytes in a string")?;
        Ok(Tree::String(text.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Tree, A::Error> {
        let mut items = Vec::with_capacity(list.size_hint().unwrap_or(0));
        while let Some(item) = list.next_element_seed(self)? {
            require_at_most(items.len() + 1, LONGEST, "items in a list")?;
            items.push(item);
        }
        Ok(Tree::List(items.into()))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Tree, A::Error> {
        let mut keys = IndexMap::new();
        while let Some(Tree::String(key)) = object.next_key_seed(self)? {
            keys.insert(key, object.next_value_seed(self)?);
            require_at_most(keys.len(), MOST_KEYS, "keys in an object")?;
        }
        Ok(Tree::object(keys))
    }
}

impl<'de> Deserializer<'de> for Tree {
    type Error = serde_json::Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Self::Error> {
        match self {
            Self::Null => visitor.visit_unit(),
            Self::Bool(value) => visitor.visit_bool(value),
            Self::Number(number) => number.deserialize_any(visitor),
            Self::String(text) => visitor.visit_string(text.into()),
            Self::List(items) => SeqDeserializer::new(items.into_iter()).deserialize_any(visitor),
            Self::Object(keys) => entries(keys).deserialize_any(visitor),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Self::Error> {
        if matches!(self, Self::Null) { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Self::Error> {
        match self {
            Self::String(name) => visitor.visit_enum(String::from(name).into_deserializer()),
            Self::Object(keys) if keys.len() == 1 => visitor.visit_enum(MapAccessDeserializer::new(entries(keys))),
            other => other.deserialize_any(visitor),
        }
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct newtype_struct seq
        tuple tuple_struct map struct identifier ignored_any
    }
}

impl IntoDeserializer<'_, serde_json::Error> for Tree {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

fn entries<'de>(
    keys: Box<[(Box<str>, Tree)]>,
) -> MapDeserializer<'de, impl Iterator<Item = (String, Tree)>, serde_json::Error> {
    MapDeserializer::new(keys.into_iter().map(|(key, value)| (key.into(), value)))
}
