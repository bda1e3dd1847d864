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
        Value::Box(Aabb { min, max, axes }) => reals(&[&min[..*axes as usize], &max[..*axes as usize]].concat()),
        Value::Ball(Ball { center, radius, axes }) => reals(&[&center[..*axes as usize], &[*radius]].concat()),
        other => panic!("the format has no word for {other:?}"),
    }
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
        FieldType::List { of, .. } => {
            let items = word.strip_prefix('[')?.strip_suffix(']')?.split_terminator(';');
            Value::List(items.map(|item| parse_value(item, of)).collect::<Option<_>>()?)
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
    if let FieldType::Rotation(float) = of {
        return format!("27({})", field_type(&FieldType::Float(*float)));
    }
    match &as_declared(of) {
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
        other => panic!("the format has no word for {other:?}"),
    }
}
