//! Changes, against an applier that follows the protocol's table.

use fastrand::Rng;
use kenning_wire::change;
use kenning_wire::codec::Reader;
use kenning_wire::field_type::FieldType;
use kenning_wire::typed::FieldValue;
use kenning_wire::value::{self, Value};

use crate::random::{self, seeds};

fn encode(value: &Value, field_type: &FieldType) -> Vec<u8> {
    let mut bytes = Vec::new();
    value::encode(value, field_type, &mut bytes).unwrap();
    bytes
}

fn change(field_type: &FieldType, new: &Value, olds: &[Value]) -> Vec<u8> {
    let olds: Vec<_> = olds.iter().map(|old| encode(old, field_type)).collect();
    let mut out = vec![0xee];
    change::put(field_type, &encode(new, field_type), &Vec::from_iter(olds.iter().map(Vec::as_slice)), &mut out);
    out.split_off(1)
}

fn apply(reader: &mut Reader<'_>, field_type: &FieldType, held: Option<&Value>) -> Value {
    let decode = |reader: &mut Reader<'_>, of| value::decode(reader, of).unwrap();
    match field_type {
        FieldType::List { of, .. } | FieldType::Array { of, .. } => {
            let head = reader.var32().unwrap() as usize;
            if head.is_multiple_of(2) {
                return Value::List((0..head / 2).map(|_| decode(reader, of)).collect());
            }
            let held = if let Some(Value::List(items)) = held { &items[..] } else { &[] };
            let mut items: Vec<_> = (0..head / 2).map(|index| held.get(index).cloned()).collect();
            let mut next = 0;
            for _ in 0..reader.var32().unwrap() {
                let index = next + reader.var32().unwrap() as usize;
                items[index] = Some(apply(reader, of, held.get(index)));
                next = index + 1;
            }
            Value::List(items.into_iter().map(Option::unwrap).collect())
        }
        FieldType::Map { cap, key, of } => {
            let head = reader.var32().unwrap();
            assert!(head / 2 <= *cap);
            if head.is_multiple_of(2) {
                return Value::Map((0..head / 2).map(|_| (decode(reader, key), decode(reader, of))).collect());
            }
            let mut entries = if let Some(Value::Map(entries)) = held { entries.clone() } else { Vec::new() };
            for _ in 0..head / 2 {
                let key = decode(reader, key);
                let old = entries.iter().position(|(other, _)| *other == key).map(|index| entries.remove(index).1);
                if reader.u8().unwrap() == 1 {
                    entries.push((key, apply(reader, of, old.as_ref())));
                }
            }
            random::sorted_map(entries)
        }
        FieldType::Struct(members) => {
            let mask = reader.uint(members.len().div_ceil(8)).unwrap();
            let member = |(index, (name, of)): (usize, &(String, FieldType))| {
                let old = held.and_then(|held| held.member(name));
                (name.clone(), if mask >> index & 1 == 1 { apply(reader, of, old) } else { old.unwrap().clone() })
            };
            Value::Struct(members.iter().enumerate().map(member).collect())
        }
        FieldType::Optional(of) => {
            let held = if let Some(Value::Optional(held)) = held { held.as_deref() } else { None };
            Value::Optional((reader.u8().unwrap() == 1).then(|| apply(reader, of, held).into()))
        }
        _ => decode(reader, field_type),
    }
}

/// Changes about one part of a value.
fn edit(rng: &mut Rng, value: &mut Value, field_type: &FieldType) {
    match (&mut *value, field_type, rng.u8(..8)) {
        (Value::List(items), FieldType::List { .. }, 1) => _ = items.pop(),
        (Value::List(items), FieldType::List { cap, of }, 2) if items.len() < *cap as usize => {
            items.push(random::value(rng, of));
        }
        (Value::List(items), FieldType::List { of, .. } | FieldType::Array { of, .. }, 1..) if !items.is_empty() => {
            let index = rng.usize(..items.len());
            edit(rng, &mut items[index], of);
        }
        (Value::Map(entries), FieldType::Map { cap, key, of }, 1 | 2) if entries.len() < *cap as usize => {
            entries.push((random::value(rng, key), random::value(rng, of)));
        }
        (Value::Map(entries), FieldType::Map { of, .. }, roll @ 1..) if !entries.is_empty() => {
            let index = rng.usize(..entries.len());
            if roll < 5 { _ = entries.remove(index) } else { edit(rng, &mut entries[index].1, of) }
        }
        (Value::Struct(values), FieldType::Struct(members), 1..) => {
            let index = rng.usize(..values.len());
            edit(rng, &mut values[index].1, &members[index].1);
        }
        (Value::Optional(Some(inner)), FieldType::Optional(of), 2..) => edit(rng, inner, of),
        _ => *value = random::value(rng, field_type),
    }
}

#[test]
fn a_change_gives_the_new_value_from_any_that_a_client_could_hold() {
    let mut shorter = 0;
    for mut rng in seeds(4000) {
        let field_type = random::container(&mut rng, 3);
        let (mut new, mut olds) = (random::value(&mut rng, &field_type), Vec::new());
        let settled =
            |value: &Value| value::decode(&mut Reader::new(&encode(value, &field_type)), &field_type).unwrap();
        for _ in 0..rng.usize(1..5) {
            olds.push(settled(&new));
            edit(&mut rng, &mut new, &field_type);
        }
        let new = settled(&new);
        let (patch, whole) = (change(&field_type, &new, &olds), change(&field_type, &new, &[]));
        assert!(patch.len() <= whole.len());
        shorter += usize::from(2 * patch.len() < whole.len());
        let cases = olds.iter().chain([&new]).map(|held| (&patch, Some(held)));
        for (bytes, held) in cases.chain([(&whole, None), (&whole, olds.first())]) {
            let (mut applied, mut skipped) = (Reader::new(bytes), Reader::new(bytes));
            assert_eq!(apply(&mut applied, &field_type, held), new, "{field_type:?}");
            assert_eq!(change::skip(&mut skipped, &field_type), Ok(()));
            assert!(applied.is_empty() && skipped.is_empty());
        }
    }
    assert!(shorter > 500, "{shorter}");
}

#[test]
fn one_slot_of_a_bag_costs_about_that_slot() {
    let slot = FieldType::Struct(vec![("count".into(), u8::field_type()), ("item".into(), u16::field_type())]);
    let bag_type = FieldType::List { cap: 100, of: slot.into() };
    let slot = |count: u8| Value::Struct(vec![("count".into(), count.into()), ("item".into(), 9u16.into())]);
    let bag = |count| Value::List((0..100).map(|index| slot(if index == 70 { count } else { 1 })).collect());
    assert_eq!(change(&bag_type, &bag(5), &[bag(1)]), [201, 1, 1, 70, 0b01, 5]);
}

#[test]
fn a_malformed_change_is_refused() {
    let (list, array) = (FieldType::List { cap: 3, of: FieldType::Bool.into() }, <[bool; 2]>::field_type());
    let map = FieldType::Map { cap: 1, key: u8::field_type().into(), of: FieldType::Bool.into() };
    let cases: [(&FieldType, &[u8], &str); 8] = [
        (&list, &[8, 0, 0, 0, 0], "past its cap"),
        (&list, &[5, 1, 2, 0], "past the end"),
        (&list, &[5, 2, 1, 0, 0, 0], "past the end"),
        (&array, &[2, 0], "another length"),
        (&map, &[5, 1, 0, 2, 0], "past its cap"),
        (&map, &[3, 1, 2], "neither 0 nor 1"),
        (&FieldType::Struct(vec![("a".into(), FieldType::Bool)]), &[2, 0], "does not exist"),
        (&Option::<bool>::field_type(), &[1], "ends too soon"),
    ];
    for (field_type, bytes, words) in cases {
        let error = change::skip(&mut Reader::new(bytes), field_type).unwrap_err().0;
        assert!(error.contains(words), "{bytes:?}: {error}");
    }
}
