//! Lists, maps and structs. The model's 64 bits are a length, and then fifteen items of four bits.

use fastrand::Rng;
use kenning_wire::field_type::FieldType;
use kenning_wire::value::Value;

use crate::dice::Dice;
use crate::kinds::Field;

pub fn field_type(field: Field) -> FieldType {
    let integer = |bits| FieldType::Int { bits, signed: false, variable: false };
    let slot =
        FieldType::Struct(vec![("charm".into(), FieldType::Optional(integer(8).into())), ("item".into(), integer(32))]);
    match field {
        Field::Bag => FieldType::List { cap: 15, of: slot.into() },
        Field::Locker => FieldType::Map { cap: 15, key: integer(8).into(), of: slot.into() },
        _ => FieldType::Struct(vec![
            ("bag".into(), field_type(Field::Bag)),
            ("locker".into(), field_type(Field::Locker)),
        ]),
    }
}

pub fn value(field: Field, bits: u64) -> Value {
    let item = |index: u64| bits >> (4 + 4 * index) & 15;
    let slot = |index| {
        let charm = (item(index) & 3 != 0).then(|| Value::UInt(item(index) & 3).into());
        Value::Struct(vec![("charm".into(), Value::Optional(charm)), ("item".into(), Value::UInt(item(index) >> 2))])
    };
    match field {
        Field::Bag => Value::List((0..bits & 15).map(slot).collect()),
        Field::Locker => Value::Map((0..15).filter(|&it| item(it) > 4).map(|it| (Value::UInt(it), slot(it))).collect()),
        _ => {
            Value::Struct(vec![("bag".into(), value(Field::Bag, bits)), ("locker".into(), value(Field::Locker, bits))])
        }
    }
}

/// Most often one item changes, or the length. One of the first few often goes back to what it was.
pub fn rewrite(bits: u64, rng: &mut Rng) -> u64 {
    let place = rng.pick(&[3, 15]);
    if rng.one_in(12) { rng.u64(..) } else { bits ^ rng.pick(&[1, 1, 4, 13]) << (4 * rng.u64(..=place)) }
}

/// The indices, keys or members in which two values differ, apart from the indices that a list has lost.
pub fn differences(old: &Value, new: &Value) -> Vec<Value> {
    let items = |value: &Value| match value.clone() {
        Value::List(items) => (0..).map(Value::UInt).zip(items).collect(),
        Value::Map(entries) => entries,
        Value::Struct(members) => members.into_iter().map(|(name, it)| (Value::String(name), it)).collect(),
        _ => unreachable!(),
    };
    let (olds, news): (Vec<_>, Vec<_>) = (items(old), items(new));
    let gone = olds.iter().filter(|old| matches!(new, Value::Map(_)) && !news.contains(old));
    news.iter().filter(|new| !olds.contains(new)).chain(gone).map(|(key, _)| key.clone()).collect()
}
