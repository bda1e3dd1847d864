//! Values and types as the golden streams spell them.

use kenning_wire::field_type::{FieldType, FloatType, as_declared};
use kenning_wire::value::{Aabb, Ball, Reference, Value};

pub fn join<T: ToString>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

pub fn hex(bytes: impl AsRef<[u8]>) -> String {
    let digits = bytes.as_ref().iter().flat_map(|byte| [byte >> 4, byte & 15]);
    std::iter::once('x').chain(digits.map(|digit| char::from_digit(digit.into(), 16).unwrap())).collect()
}

pub fn unhex(word: &str) -> Vec<u8> {
    (1..word.len()).step_by(2).map(|at| u8::from_str_radix(&word[at..at + 2], 16).unwrap()).collect()
}

pub fn reals(values: &[f64]) -> String {
    join(values.iter().map(|value| format!("{:016x}", value.to_bits())), ",")
}

pub fn roughly(values: &[f64]) -> String {
    join(values.iter().map(|value| format!("~{value:.7}")), " ")
}

pub fn parse_reals(word: &str) -> Option<Vec<f64>> {
    word.split(',').map(|bits| u64::from_str_radix(bits, 16).ok().map(f64::from_bits)).collect()
}

pub fn value(of: &Value) -> String {
    match of {
        Value::Bool(value) => u8::from(*value).to_string(),
        Value::UInt(value) => value.to_string(),
        Value::Int(value) => value.to_string(),
        Value::Enum(index) => index.to_string(),
        Value::Reference(reference) => reference.serial().to_string(),
        Value::Float(value) => reals(&[*value]),
        Value::Vec2(values) => reals(values),
        Value::Vec3(values) => reals(values),
        Value::Quat(values) => reals(values),
        Value::String(text) => hex(text),
        Value::Bytes(bytes) => hex(bytes),
        Value::List(items) => format!("[{}]", join(items.iter().map(value), ";")),
        Value::Struct(members) => format!("{{{}}}", join(members.iter().map(|(_, member)| value(member)), ";")),
        Value::Optional(inner) => inner.as_deref().map_or("-".into(), value),
        Value::Map(entries) => {
            format!("({})", join(entries.iter().map(|(key, of)| format!("{}={}", value(key), value(of))), ";"))
        }
        Value::Box(Aabb { min, max, axes }) => reals(&[&min[..*axes as usize], &max[..*axes as usize]].concat()),
        Value::Ball(Ball { center, radius, axes }) => reals(&[&center[..*axes as usize], &[*radius]].concat()),
        other => panic!("the format has no word for {other:?}"),
    }
}

/// What a container's outermost semicolons part.
fn parts(word: &str, open: char, close: char) -> Option<impl Iterator<Item = &str>> {
    let mut depth = 0;
    Some(word.strip_prefix(open)?.strip_suffix(close)?.split_terminator(move |letter| {
        depth += i32::from("[{(".contains(letter)) - i32::from("]})".contains(letter));
        letter == ';' && depth == 0
    }))
}

/// `None` if it is spelled for another type, as under a damaged catalog.
pub fn parse_value(word: &str, field_type: &FieldType) -> Option<Value> {
    Some(match field_type {
        FieldType::Bool => Value::Bool(word == "1"),
        FieldType::Int { signed: false, .. } => Value::UInt(word.parse().ok()?),
        FieldType::Int { .. } => Value::Int(word.parse().ok()?),
        FieldType::Enum(_) => Value::Enum(word.parse().ok()?),
        FieldType::Reference => Value::Reference(Reference::from_serial(word.parse().ok()?)),
        FieldType::String { .. } | FieldType::Bytes { .. } if !word.starts_with('x') => return None,
        FieldType::String { .. } => Value::String(String::from_utf8(unhex(word)).ok()?),
        FieldType::Bytes { .. } => Value::Bytes(unhex(word)),
        FieldType::List { of, .. } | FieldType::Array { of, .. } => {
            Value::List(parts(word, '[', ']')?.map(|item| parse_value(item, of)).collect::<Option<_>>()?)
        }
        FieldType::Struct(members) => {
            let pairs = members.iter().zip(parts(word, '{', '}')?);
            let values = pairs.map(|((name, of), word)| Some((name.clone(), parse_value(word, of)?)));
            Value::Struct(values.collect::<Option<_>>()?)
        }
        FieldType::Optional(_) if word == "-" => Value::Optional(None),
        FieldType::Optional(of) => Value::Optional(Some(parse_value(word, of)?.into())),
        FieldType::Map { key, of, .. } => {
            let pairs = parts(word, '(', ')')?.map(|entry| entry.split_once('='));
            let entries = pairs.map(|pair| parse_value(pair?.0, key).zip(parse_value(pair?.1, of)));
            Value::Map(entries.collect::<Option<_>>()?)
        }
        _ => match (field_type, &parse_reals(word)?[..]) {
            (FieldType::Box, &[a, b, c, d]) => Value::Box(Aabb::new([a, b], [c, d])),
            (FieldType::Box, &[a, b, c, d, e, f]) => Value::Box(Aabb::new([a, b, c], [d, e, f])),
            (FieldType::Ball, &[x, y, radius]) => Value::Ball(Ball::new([x, y], radius)),
            (FieldType::Ball, &[x, y, z, radius]) => Value::Ball(Ball::new([x, y, z], radius)),
            (_, &[x]) => Value::Float(x),
            (_, &[x, y]) => Value::Vec2([x, y]),
            (_, &[x, y, z]) => Value::Vec3([x, y, z]),
            (_, values) => Value::Quat(values.try_into().ok()?),
        },
    })
}

pub fn field_type(of: &FieldType) -> String {
    match of {
        FieldType::Float(_) if as_declared(of) != *of => field_type(&as_declared(of)),
        FieldType::Rotation(float) => format!("27({})", field_type(&FieldType::Float(*float))),
        FieldType::Bool => "1".into(),
        FieldType::Int { bits, signed, variable: true } => format!("{}({bits})", 10 + u8::from(*signed)),
        FieldType::Int { bits, signed, .. } => (2 + 4 * u32::from(*signed) + (bits / 8).ilog2()).to_string(),
        FieldType::Float(FloatType::F16) => "12".into(),
        FieldType::Float(FloatType::F32) => "13".into(),
        FieldType::Float(FloatType::F64) => "14".into(),
        FieldType::Float(FloatType::Quantized { min, max, bits }) => format!("15({},{bits})", reals(&[*min, *max])),
        FieldType::Angle { bits } => format!("16({bits})"),
        FieldType::Vec2(float) => format!("17({})", field_type(&FieldType::Float(*float))),
        FieldType::Vec3(float) => format!("18({})", field_type(&FieldType::Float(*float))),
        FieldType::Quat(float) => format!("19({})", field_type(&FieldType::Float(*float))),
        FieldType::Enum(names) => format!("20({})", join(names.iter().map(hex), ",")),
        FieldType::String { cap } => format!("21({cap})"),
        FieldType::Bytes { cap } => format!("22({cap})"),
        FieldType::List { cap, of } => format!("23({cap},{})", field_type(of)),
        FieldType::Reference => "24".into(),
        FieldType::Box => "25".into(),
        FieldType::Ball => "26".into(),
        FieldType::Struct(members) => {
            format!("28({})", join(members.iter().map(|(name, of)| format!("{},{}", hex(name), field_type(of))), ","))
        }
        FieldType::Optional(of) => format!("29({})", field_type(of)),
        FieldType::Array { len, of } => format!("30({len},{})", field_type(of)),
        FieldType::Map { cap, key, of } => format!("31({cap},{},{})", field_type(key), field_type(of)),
        other => panic!("the format has no word for {other:?}"),
    }
}
