//! Reading containers in place, and random changes of them.

use fastrand::Rng;
use kenning_client::{ClientConfig, Column};
use kenning_wire::change;
use kenning_wire::field_type::FieldType;
use kenning_wire::value::{self, Value};

use crate::assemble::*;
use crate::harness::Harness;
use crate::world::*;

fn holding(fields: &[Bytes], records: Bytes) -> Harness {
    let mut harness = Harness::greeting(ClientConfig::default());
    harness.message(Welcome { catalog: b![world_section(), archetype("A", 0, 1, fields)], ..welcome() }.body());
    harness.message(reset(COMPLETE, 1, 1, b![nowhere(), enters(records)]));
    harness
}

fn metals() -> Bytes {
    tagged(20, counted(&["tin", "gold"].map(sized)))
}

fn slot() -> Bytes {
    structure(&[("count", plain(2)), ("kind", metals())])
}

#[test]
fn a_part_of_a_field_is_read_by_itself_and_an_enum_by_name() {
    let fields = [
        field("bag", 0, list(4, optional(slot()))),
        field("best", 0, optional(metals())),
        field("friend", 0, optional(plain(24))),
        field("ores", 0, map(2, metals(), plain(7))),
    ];
    let game = holding(&fields, b![1, 0, 9, [2, 0, 1, 5, 1], [1, 0], [1, 9], 2, 1, u16s([65535]), 0, u16s([3])]);
    let entity = game.client.store().entity(1).unwrap();
    let (bag, ores) = (entity.field("bag").unwrap(), entity.field("ores").unwrap());
    assert_eq!(bag.items().map(|slot| slot.some().is_some()).collect::<Vec<_>>(), [false, true]);
    assert!(bag.item(0).unwrap().member("count").is_none() && bag.item(2).is_none() && bag.member(0).is_none());
    assert_eq!(bag.item(1).unwrap().member("count").unwrap().get(), Some(5u8));
    assert_eq!(bag.item(1).unwrap().member("kind").unwrap().enum_name(), Some("gold"));
    assert_eq!((entity.enum_name("best"), entity.enum_name("bag")), (Some("tin"), None));
    assert_eq!(entity.follow("friend").unwrap().id(), 1);
    assert_eq!(
        (ores.entry("gold").unwrap().get(), ores.entry(Value::Enum(0)).unwrap().get()),
        (Some(-1i16), Some(3i16))
    );
    assert!(ores.entry("lead").is_none());
    assert_eq!(ores.entries().map(|(key, _)| key.enum_name().unwrap()).collect::<Vec<_>>(), ["tin", "gold"]);
    assert_eq!(entity.changed_items("ores").collect::<Vec<_>>(), [Value::Enum(0), Value::Enum(1)]);
}

#[test]
fn a_struct_has_a_column_for_each_member() {
    let mut game = holding(&[field("slot", 0, slot())], b![]);
    let counts = |game: &Harness| {
        let Some(Column::Struct(slots)) = game.client.store().table("A").unwrap().column("slot") else { panic!() };
        let Some(Column::U8(counts)) = slots.column("count") else { panic!() };
        counts.to_vec()
    };
    assert_eq!(counts(&game), []);
    game.frame(b![enters(b![1, 0, 1, 10, 0, 2, 0, 2, 20, 1, 3, 0, 3, 30, 0]), leaves([1])]);
    assert_eq!(counts(&game), [30, 20]);
}

/// A value that has some parts in common with `old`.
fn vary(rng: &mut Rng, of: &FieldType, old: Option<&Value>) -> Value {
    if let Some(old) = old.filter(|_| rng.u8(..3) == 0) {
        return old.clone();
    }
    match (of, old) {
        (FieldType::List { cap: most, of: item } | FieldType::Array { len: most, of: item }, old) => {
            let olds = if let Some(Value::List(items)) = old { &items[..] } else { &[] };
            let length = if matches!(of, FieldType::List { .. }) { rng.u32(..=most) } else { *most };
            Value::List((0..length as usize).map(|index| vary(rng, item, olds.get(index))).collect())
        }
        (FieldType::Map { cap, of, .. }, old) => {
            let olds = if let Some(Value::Map(entries)) = old { &entries[..] } else { &[] };
            let entry = |key: Value| {
                let old = olds.iter().find(|entry| entry.0 == key).map(|entry| &entry.1);
                (rng.u8(..4) != 0).then(|| (key, vary(rng, of, old)))
            };
            Value::Map((0..*cap).map(|key| key.to_string().into()).filter_map(entry).collect())
        }
        (FieldType::Struct(members), old) => {
            let member = |(name, of): &(String, _)| (name.clone(), vary(rng, of, old.and_then(|old| old.member(name))));
            Value::Struct(members.iter().map(member).collect())
        }
        (FieldType::Optional(of), old) => {
            let old = if let Some(Value::Optional(old)) = old { old.as_deref() } else { None };
            Value::Optional((rng.u8(..4) != 0).then(|| vary(rng, of, old).into()))
        }
        _ => Value::UInt(rng.u64(..3)),
    }
}

#[test]
fn the_servers_changes_give_the_new_value_from_any_that_may_be_held() {
    let inner = structure(&[("a", array(2, plain(4))), ("b", optional(list(3, plain(4))))]);
    let mut game = holding(&[field("v", 0, map(4, tagged(21, b![1]), list(4, optional(inner))))], b![1, 0, 1, 0]);
    let of = game.client.store().catalog().archetypes[0].fields[0].field_type.clone();
    let encode = |value: &Value| {
        let mut bytes = Vec::new();
        value::encode(value, &of, &mut bytes).map(|()| bytes).unwrap()
    };
    let (mut rng, mut held) = (Rng::with_seed(2), Value::Map(vec![]));
    for _ in 0..3000 {
        let [other, new] = [(); 2].map(|()| vary(&mut rng, &of, Some(&held)));
        let mut bytes = Vec::new();
        change::put(&of, &encode(&new), &[&encode(&held)[..], &encode(&other)][..rng.usize(1..=2)], &mut bytes);
        game.frame(updates(b![marked(1, "1"), bytes].repeat(rng.usize(1..=2))));
        let entity = game.client.store().entity(1).unwrap();
        assert_eq!(entity.value("v").as_ref(), Some(&new));
        let (Value::Map(before), Value::Map(after)) = (&held, &new) else { panic!() };
        let mut differing = before.iter().chain(after).filter(|it| !(before.contains(it) && after.contains(it)));
        assert!(differing.all(|(key, _)| entity.changed_items("v").any(|named| named == *key)));
        held = new;
    }
}
