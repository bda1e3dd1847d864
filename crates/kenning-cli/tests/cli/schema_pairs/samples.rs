//! What a game writes to a field, and whether two values mean the same.

use kenning::{Aabb, Ball, FieldType, Reference, Value};
use kenning_wire::codec::Reader;
use kenning_wire::field_type::required;
use kenning_wire::value;

/// Every enum has it, at any index.
pub const SHARED_VARIANT: &str = "shared";

/// The value at `path` of a game that declares it as `ours`. It is one that fits the other end's type too, if any does.
/// With `trims`, members that the other end lacks are left out.
pub fn sample(ours: &FieldType, theirs: Option<&FieldType>, path: &str, trims: bool) -> Value {
    use FieldType as Type;
    let theirs = theirs.map(required);
    let their_items = match theirs {
        Some(Type::List { of, .. } | Type::Array { of, .. } | Type::Map { of, .. }) => Some(&**of),
        _ => None,
    };
    let item = |of, index: u32| sample(of, their_items, &format!("{path}{index}"), trims);
    match required(ours) {
        Type::Int { .. } => Value::UInt(path.bytes().fold(0, |sum, byte| (sum * 7 + u64::from(byte)) % 101)),
        // An angle wraps this, and a real number does not.
        Type::Float(_) | Type::Angle { .. } => Value::Float(-1.0),
        Type::Vec2(_) => Value::Vec2([0.5, 1.0]),
        Type::Vec3(_) => Value::Vec3([0.5, 1.0, 1.5]),
        Type::Quat(_) => Value::Quat([0.5; 4]),
        Type::Enum(_) => SHARED_VARIANT.into(),
        Type::String { .. } => "text".into(),
        Type::Bytes { .. } => Value::Bytes(vec![1, 2]),
        Type::Bool => true.into(),
        Type::Reference => Reference::NONE.into(),
        Type::Box => Aabb::new([0.0; 2], [1.0; 2]).into(),
        Type::Ball => Ball::new([0.0; 2], 1.0).into(),
        Type::Array { len, of } => Value::List((0..*len).map(|index| item(of, index)).collect()),
        Type::List { cap, of } => {
            let length = if let Some(Type::Array { len, .. }) = theirs { *len.min(cap) } else { 1 };
            Value::List((0..length).map(|index| item(of, index)).collect())
        }
        Type::Map { key, of, .. } => Value::Map(vec![(sample(key, None, path, trims), item(of, 0))]),
        Type::Struct(members) => {
            let member = |(name, of): &(String, Type)| {
                let theirs = theirs.and_then(|theirs| member_type(theirs, name));
                (theirs.is_some() || !trims)
                    .then(|| (name.clone(), sample(of, theirs, &format!("{path}{name}"), trims)))
            };
            Value::Struct(members.iter().filter_map(member).collect())
        }
        other => panic!("{other} is never declared"),
    }
}

fn member_type<'a>(field_type: &'a FieldType, name: &str) -> Option<&'a FieldType> {
    let FieldType::Struct(members) = required(field_type) else { return None };
    members.iter().find(|(other, _)| other == name).map(|(_, of)| of)
}

/// A value as an end with this type would read it back.
pub fn settled(value: &Value, field_type: &FieldType) -> Value {
    let mut bytes = Vec::new();
    value::encode(value, field_type, &mut bytes).unwrap();
    value::decode(&mut Reader::new(&bytes), field_type).unwrap()
}

/// Whether `got` is what was `awaited`, in each member that `sender` has. Enums' values are compared by name.
pub fn agree(got: (&Value, &FieldType), awaited: (&Value, &FieldType), sender: &FieldType) -> bool {
    use FieldType as Type;
    let near = |a: &[f64], b: &[f64]| a.iter().zip(b).all(|(a, b)| (a - b).abs() < 0.05);
    let types = [got.1, awaited.1, sender].map(required);
    let inside = |a, b, pick: &dyn Fn(&Type) -> Option<&Type>| match types.map(pick) {
        [Some(got), Some(awaited), Some(sender)] => agree((a, got), (b, awaited), sender),
        _ => false,
    };
    match (got.0, awaited.0) {
        (Value::Optional(Some(value)), _) => agree((value, got.1), awaited, sender),
        (_, Value::Optional(Some(value))) => agree(got, (value, awaited.1), sender),
        (&Value::UInt(a), &Value::Int(b)) | (&Value::Int(b), &Value::UInt(a)) => i128::from(a) == b.into(),
        (Value::Float(a), Value::Float(b)) => near(&[*a], &[*b]),
        (Value::Vec2(a), Value::Vec2(b)) => near(a, b),
        (Value::Vec3(a), Value::Vec3(b)) => near(a, b),
        (Value::Quat(a), Value::Quat(b)) => near(a, b),
        (a @ Value::Enum(_), b @ Value::Enum(_)) => value::key_text(a, types[0]) == value::key_text(b, types[1]),
        (Value::List(a), Value::List(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| inside(a, b, &items)),
        (Value::Map(a), Value::Map(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| inside(&a.0, &b.0, &keys) && inside(&a.1, &b.1, &items))
        }
        (Value::Struct(_), Value::Struct(members)) => {
            let mut sent = members.iter().filter(|(name, _)| member_type(sender, name).is_some());
            sent.all(|(name, b)| got.0.member(name).is_some_and(|a| inside(a, b, &|it| member_type(it, name))))
        }
        (a, b) => a == b,
    }
}

fn items(container: &FieldType) -> Option<&FieldType> {
    match container {
        FieldType::List { of, .. } | FieldType::Array { of, .. } | FieldType::Map { of, .. } => Some(of),
        _ => None,
    }
}

fn keys(map: &FieldType) -> Option<&FieldType> {
    if let FieldType::Map { key, .. } = map { Some(key) } else { None }
}
