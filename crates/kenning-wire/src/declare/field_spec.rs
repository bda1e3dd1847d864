//! A field as a world file spells it: `"u8"`, or a table with a `type` and its options.

use std::fmt;

use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::literal::Literal;
use super::{Audience, DEFAULT_CAP, FieldDecl, FieldDecls};
use crate::excerpt::excerpt;
use crate::field_type::{FieldType, FloatType};

const DEFAULT_BITS: u8 = 16;
const TYPE_NAMES: &str = "bool, u8, u16, u32, u64, i8, i16, i32, i64, f16, f32, f64, quantized, angle, vec2, vec3, \
                          quat, enum, string, bytes, list, array, map, struct, optional, ref, box, ball";

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct FieldSpec {
    #[serde(rename = "type")]
    name: String,
    #[serde(default)]
    to: Audience,
    #[serde(skip_serializing_if = "Option::is_none")]
    variable: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    range: Option<[f64; 2]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bits: Option<u8>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cap: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    values: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    of: Option<Box<FieldDecl>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    targets: Option<Vec<String>>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    smooth: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    tolerance: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    len: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<Box<FieldDecl>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fields: Option<FieldDecls>,
    #[serde(default, deserialize_with = "even_if_null", skip_serializing_if = "Option::is_none")]
    default: Option<Literal>,
}

fn even_if_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Literal>, D::Error> {
    Literal::deserialize(deserializer).map(Some)
}

/// Refuses the options of a whole field on a part of it, which is under the key `place`.
fn check_inner(inner: &FieldDecl, place: &str) -> Result<(), String> {
    let misplaced = [
        ("`to` belongs", inner.to != Audience::All),
        ("`smooth` and `tolerance` belong", inner.smooth || inner.tolerance.is_some()),
        ("`default` belongs", inner.default.is_some()),
    ];
    let found = misplaced.iter().find(|(_, given)| *given);
    found.map_or(Ok(()), |(options, _)| Err(format!("{options} on the field, not inside `{place}`")))
}

impl FieldSpec {
    /// Each type takes the options that it understands, so any left over are mistakes.
    fn into_declaration(mut self) -> Result<FieldDecl, String> {
        let name = std::mem::take(&mut self.name);
        let needs = |option: &str| format!("type `{name}` needs `{option}`");
        let mut targets = Vec::new();
        let field_type = match name.as_str() {
            "bool" => FieldType::Bool,
            "u8" | "u16" | "u32" | "u64" | "i8" | "i16" | "i32" | "i64" => FieldType::Int {
                bits: name[1..].parse().map_err(|_| needs("bits"))?,
                signed: name.starts_with('i'),
                variable: self.variable.take().unwrap_or(false),
            },
            "f16" => FieldType::Float(FloatType::F16),
            "f32" => FieldType::Float(FloatType::F32),
            "f64" => FieldType::Float(FloatType::F64),
            "quantized" => {
                let [min, max] = self.range.take().ok_or_else(|| needs("range"))?;
                FieldType::Float(FloatType::Quantized { min, max, bits: self.bits.take().unwrap_or(DEFAULT_BITS) })
            }
            "angle" => FieldType::Angle { bits: self.bits.take().unwrap_or(DEFAULT_BITS) },
            "vec2" => FieldType::Vec2(self.take_component()?),
            "vec3" => FieldType::Vec3(self.take_component()?),
            "quat" => FieldType::Quat(self.take_component()?),
            "enum" => FieldType::Enum(self.values.take().ok_or_else(|| needs("values"))?),
            "string" => FieldType::String { cap: self.cap.take().unwrap_or(DEFAULT_CAP) },
            "bytes" => FieldType::Bytes { cap: self.cap.take().unwrap_or(DEFAULT_CAP) },
            "list" | "array" | "map" | "optional" => {
                let item = self.take_inner()?.ok_or_else(|| needs("of"))?;
                let of = item.field_type.into();
                targets = item.targets;
                match name.as_str() {
                    "list" => FieldType::List { cap: self.cap.take().unwrap_or(DEFAULT_CAP), of },
                    "array" => FieldType::Array { len: self.len.take().ok_or_else(|| needs("len"))?, of },
                    "map" => {
                        let key = self.key.take().ok_or_else(|| needs("key"))?;
                        check_inner(&key, "key")?;
                        FieldType::Map { cap: self.cap.take().unwrap_or(DEFAULT_CAP), key: key.field_type.into(), of }
                    }
                    _ => FieldType::Optional(of),
                }
            }
            "struct" => {
                let members = self.fields.take().ok_or_else(|| needs("fields"))?;
                members.values().try_for_each(|member| check_inner(member, "fields"))?;
                let whole = FieldDecl::of_members(members);
                targets = whole.targets;
                whole.field_type
            }
            "ref" => {
                targets = self.targets.take().unwrap_or_default();
                FieldType::Reference
            }
            "box" => FieldType::Box,
            "ball" => FieldType::Ball,
            _ => return Err(format!("unknown type {:?}, expected one of {TYPE_NAMES}", excerpt(&name))),
        };
        let left_over = [
            ("variable", self.variable.is_some()),
            ("range", self.range.is_some()),
            ("bits", self.bits.is_some()),
            ("cap", self.cap.is_some()),
            ("values", self.values.is_some()),
            ("of", self.of.is_some()),
            ("targets", self.targets.is_some()),
            ("len", self.len.is_some()),
            ("key", self.key.is_some()),
            ("fields", self.fields.is_some()),
        ];
        if let Some((option, _)) = left_over.iter().find(|(_, given)| *given) {
            return Err(format!("type `{name}` takes no `{option}`"));
        }
        let default = self.default.map(|default| default.read(&field_type)).transpose();
        let default = default.map_err(|error| format!("its default: {}", error.in_field("default")))?;
        Ok(FieldDecl { field_type, to: self.to, targets, smooth: self.smooth, tolerance: self.tolerance, default })
    }

    fn take_inner(&mut self) -> Result<Option<Box<FieldDecl>>, String> {
        self.of.take().map(|inner| check_inner(&inner, "of").map(|()| inner)).transpose()
    }

    fn take_component(&mut self) -> Result<FloatType, String> {
        match self.take_inner()?.map(|inner| inner.field_type) {
            None => Ok(FloatType::F32),
            Some(FieldType::Float(float)) => Ok(float),
            Some(_) => Err("`of` must be f16, f32, f64 or quantized".into()),
        }
    }

    fn of(field: &FieldDecl) -> Self {
        let FieldDecl { to, smooth, tolerance, .. } = *field;
        let default = || field.default.as_ref().map(|default| Literal::of(default, &field.field_type));
        let named =
            |name: &str| Self { name: name.into(), to, smooth, tolerance, default: default(), ..Self::default() };
        let part = |field_type: FieldType| FieldDecl { targets: field.targets.clone(), ..field_type.into() };
        let inner = |field_type| Some(Box::new(part(field_type)));
        match field.field_type.clone() {
            FieldType::Bool => named("bool"),
            FieldType::Int { bits, signed, variable } => {
                Self { variable: Some(variable), ..named(&format!("{}{bits}", if signed { 'i' } else { 'u' })) }
            }
            FieldType::Float(FloatType::F16) => named("f16"),
            FieldType::Float(FloatType::F32) => named("f32"),
            FieldType::Float(FloatType::F64) => named("f64"),
            FieldType::Float(FloatType::Quantized { min, max, bits }) => {
                Self { range: Some([min, max]), bits: Some(bits), ..named("quantized") }
            }
            FieldType::Float(float @ FloatType::Scaled(_)) => {
                Self::of(&FieldDecl { field_type: FieldType::Float(float.as_declared()), ..field.clone() })
            }
            FieldType::Angle { bits } => Self { bits: Some(bits), ..named("angle") },
            FieldType::Vec2(float) => Self { of: inner(FieldType::Float(float)), ..named("vec2") },
            FieldType::Vec3(float) => Self { of: inner(FieldType::Float(float)), ..named("vec3") },
            FieldType::Quat(float) | FieldType::Rotation(float) => {
                Self { of: inner(FieldType::Float(float)), ..named("quat") }
            }
            FieldType::Enum(names) => Self { values: Some(names), ..named("enum") },
            FieldType::String { cap } => Self { cap: Some(cap), ..named("string") },
            FieldType::Bytes { cap } => Self { cap: Some(cap), ..named("bytes") },
            FieldType::List { cap, of } => Self { cap: Some(cap), of: inner(*of), ..named("list") },
            FieldType::Array { len, of } => Self { len: Some(len), of: inner(*of), ..named("array") },
            FieldType::Map { cap, key, of } => {
                Self { cap: Some(cap), key: inner(*key), of: inner(*of), ..named("map") }
            }
            FieldType::Optional(of) => Self { of: inner(*of), ..named("optional") },
            FieldType::Struct(members) => Self {
                fields: Some(members.into_iter().map(|(name, of)| (name, part(of))).collect()),
                ..named("struct")
            },
            FieldType::Reference => Self { targets: Some(field.targets.clone()), ..named("ref") },
            FieldType::Box => named("box"),
            FieldType::Ball => named("ball"),
        }
    }
}

impl Serialize for FieldDecl {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        FieldSpec::of(self).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for FieldDecl {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NameOrTable)
    }
}

// An untagged enum would hide which key was wrong.
struct NameOrTable;

impl<'de> Visitor<'de> for NameOrTable {
    type Value = FieldDecl;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a type's name, or a table with a `type`")
    }

    fn visit_str<E: Error>(self, name: &str) -> Result<FieldDecl, E> {
        FieldSpec { name: name.into(), ..FieldSpec::default() }.into_declaration().map_err(E::custom)
    }

    fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<FieldDecl, A::Error> {
        FieldSpec::deserialize(MapAccessDeserializer::new(table))?.into_declaration().map_err(A::Error::custom)
    }
}
