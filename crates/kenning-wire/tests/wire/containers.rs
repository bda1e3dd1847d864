//! Structs, optionals, arrays and maps: their limits, their forms and their references.

use std::collections::BTreeMap;

use kenning_wire::codec::Reader;
use kenning_wire::field_type::{self, FieldType};
use kenning_wire::typed::FieldValue;
use kenning_wire::value::{self, Reference, Value};

use crate::random::{self, seeds};

fn encode(value: &Value, field_type: &FieldType) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    value::encode(value, field_type, &mut bytes).map(|()| bytes).map_err(|error| error.in_field("it").to_string())
}

fn members<T: Clone>(members: &[(&str, T)]) -> Vec<(String, T)> {
    members.iter().map(|(name, it)| ((*name).to_owned(), it.clone())).collect()
}

#[test]
fn each_limit_can_be_reached_and_not_passed() {
    type Make = fn(usize) -> FieldType;
    let limits: [(usize, Make); 4] = [
        (8, |n| (0..n).fold(<[f32; 2]>::field_type(), |of, _| FieldType::List { cap: 1, of: of.into() })),
        (64, |n| FieldType::Struct((0..n).map(|index| (format!("{index:02}"), FieldType::Bool)).collect())),
        (256, |n| FieldType::Optional(FieldType::Array { len: n as u32, of: <[u8; 256]>::field_type().into() }.into())),
        (1 << 20, |n| FieldType::Map { cap: n as u32, key: u8::field_type().into(), of: FieldType::Bool.into() }),
    ];
    for (most, make) in limits {
        assert_eq!([most, most + 1].map(|n| field_type::check(&make(n)).is_ok()), [true, false], "{}", make(most));
    }
    let twice = FieldType::Struct(members(&[("a", FieldType::Bool), ("a", FieldType::Bool)]));
    for wrong in
        [twice, Option::<Option<u8>>::field_type(), <[u8; 0]>::field_type(), BTreeMap::<bool, u8>::field_type()]
    {
        assert!(field_type::check(&wrong).is_err(), "{wrong}");
    }
}

#[test]
fn equal_maps_have_equal_bytes_and_the_last_of_equal_keys_counts() {
    let map_type = FieldType::Map { cap: 3, key: i8::field_type().into(), of: u8::field_type().into() };
    let map = |entries: &[(i8, u8)]| Value::Map(entries.iter().map(|&(key, it)| (key.into(), it.into())).collect());
    assert_eq!(encode(&map(&[(1, 5), (-1, 6), (1, 7), (0, 8)]), &map_type), Ok(vec![3, 255, 6, 0, 8, 1, 7]));
    assert_eq!(value::decode(&mut Reader::new(&[3, 1, 5, 255, 6, 1, 7]), &map_type), Ok(map(&[(-1, 6), (1, 7)])));
    assert!(encode(&map(&[(1, 0), (2, 0), (3, 0), (4, 0)]), &map_type).unwrap_err().contains("past its cap of 3"));
}

#[test]
fn writing_is_forgiving_where_that_is_clear_and_otherwise_says_where() {
    let slot = FieldType::Struct(members(&[("count", u8::field_type()), ("dye", Option::<[u8; 2]>::field_type())]));
    let bag_type = FieldType::Map { cap: 9, key: String::field_type().into(), of: slot.into() };
    let bag = |slot: &[(&str, Value)]| encode(&Value::Map(vec![("k".into(), Value::Struct(members(slot)))]), &bag_type);
    let one = || ("count", Value::from(1u8));
    assert_eq!(bag(&[one()]), Ok(vec![1, 1, b'k', 1, 0]));
    assert_eq!(bag(&[("dye", [2u8, 3].into()), one()]), Ok(vec![1, 1, b'k', 1, 1, 2, 3]));
    for (slot, error) in [
        (vec![], r#"it["k"]: its member "count" needs a value"#),
        (vec![one(), ("die", true.into())], r#"it["k"]: it has no member "die""#),
        (vec![one(), ("dye", [2u8].into())], r#"it["k"].dye: it takes 2 items, and not 1"#),
        (vec![one(), ("dye", [2, 300].into())], r#"it["k"].dye[1]: 300 is outside its range, 0 to 255"#),
        (vec![("count", None::<u8>.into())], r#"it["k"].count: it takes an integer"#),
    ] {
        assert_eq!(bag(&slot), Err(error.to_owned()));
    }
}

fn references(value: &Value) -> Vec<Reference> {
    match value {
        Value::Reference(reference) => vec![*reference],
        Value::List(items) => items.iter().flat_map(references).collect(),
        Value::Struct(members) => members.iter().flat_map(|(_, value)| references(value)).collect(),
        Value::Map(entries) => entries.iter().flat_map(|(_, value)| references(value)).collect(),
        Value::Optional(Some(value)) => references(value),
        _ => Vec::new(),
    }
}

#[test]
fn each_reference_is_found_with_its_bytes_and_skipping_agrees_with_decoding() {
    let mut count = 0;
    for mut rng in seeds(3000) {
        let field_type = random::container(&mut rng, 3);
        let value = random::value(&mut rng, &field_type);
        let (bytes, mut found) = (encode(&value, &field_type).unwrap(), Vec::new());
        value::for_each_reference(&field_type, &bytes, |range, reference| {
            assert_eq!(encode(&reference.into(), &FieldType::Reference).unwrap(), bytes[range]);
            found.push(reference);
        });
        assert_eq!(found, references(&value));
        assert!(found.is_empty() || field_type::has_references(&field_type));
        count += found.len();

        let damaged = random::damaged(&mut rng, &bytes);
        let (mut skipped, mut decoded) = (Reader::new(&damaged), Reader::new(&damaged));
        assert_eq!(value::skip(&mut skipped, &field_type), value::decode(&mut decoded, &field_type).map(drop));
        assert_eq!(skipped.rest(), decoded.rest());
    }
    assert!(count > 500, "{count}");
}
