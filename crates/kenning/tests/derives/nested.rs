//! Structs, options, arrays and maps as fields.

use std::collections::{BTreeMap, HashMap};

use kenning::client::ClientConfig;
use kenning::{Archetype, ArchetypeDecl, Command, FieldValue, Profile, Realm, Reference, Schema, Value};

use crate::pair::Pair;
use crate::types::{Mood, Vec2};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, FieldValue)]
struct Item(#[net(variable)] u32);

#[derive(Clone, Debug, Default, PartialEq, FieldValue)]
struct Slot {
    item: Item,
    #[net(range = 0.0..=1.0, bits = 8, name = "Wear")]
    wear: Option<f32>,
    #[net(targets = [Hero])]
    maker: Reference,
    #[net(skip)]
    cached: u8,
}

#[derive(Clone, Debug, Default, PartialEq, FieldValue)]
struct Trail {
    #[net(as = [f32; 2])]
    start: Vec2,
    #[net(f16, item_cap = 3)]
    legs: Vec<Vec<[f32; 2]>>,
}

#[derive(Clone, Default, Archetype)]
struct Hero {
    #[net(position)]
    at: [f32; 2],
    #[net(angle, facing)]
    yaw: f32,
    #[net(cap = 100)]
    bag: Vec<Slot>,
    trail: Option<Trail>,
    #[net(angle, bits = 2)]
    joints: [f64; 3],
    dyes: [u8; 3],
    #[net(cap = 9, key_cap = 4, item_cap = 5)]
    notes: BTreeMap<String, Option<String>>,
    prices: HashMap<Item, [f32; 5]>,
}

#[derive(Clone, Debug, PartialEq, Command)]
struct Trade {
    offer: [Option<Slot>; 2],
    #[net(default = "hi")]
    words: String,
    #[net(default = Mood::Hungry)]
    mood: Mood,
    #[net(default, as = [f32; 2])]
    spot: Vec2,
}

fn pair() -> Pair {
    let schema = Schema::new(20).realm("land", Realm::flat([0.0; 2], [64.0; 2])).archetype::<Hero>().command::<Trade>();
    Pair::new(schema.profile("all", Profile::world().of::<Hero>()), ClientConfig::default().expect_archetype::<Hero>())
}

#[test]
fn they_declare_what_a_world_file_would() {
    let file = r#"
        position = "moving"
        facing = "yaw"
        [fields]
        yaw = "angle"
        joints = { type = "array", len = 3, of = { type = "angle", bits = 2 } }
        dyes = { type = "array", len = 3, of = "u8" }
        prices = { type = "map", key = { type = "u32", variable = true }, of = { type = "array", len = 5, of = "f32" } }
        notes.type = "map"
        notes.cap = 9
        notes.key = { type = "string", cap = 4 }
        notes.of = { type = "optional", of = { type = "string", cap = 5 } }
        bag.type = "list"
        bag.cap = 100
        bag.of.type = "struct"
        bag.of.fields.item = { type = "u32", variable = true }
        bag.of.fields.maker = { type = "ref", targets = ["Hero"] }
        bag.of.fields.Wear = { type = "optional", of = { type = "quantized", range = [0, 1], bits = 8 } }
        trail.type = "optional"
        trail.of.type = "struct"
        trail.of.fields.start = "vec2"
        trail.of.fields.legs = { type = "list", of = { type = "list", cap = 3, of = { type = "vec2", of = "f16" } } }
    "#;
    assert_eq!(Hero::declaration(), toml::from_str::<ArchetypeDecl>(file).unwrap());
    let defaults = Trade::declaration().fields.into_values().map(|field| field.default);
    assert!(defaults.eq([Some(Value::Enum(1)), None, Some(Value::Vec2([0.0; 2])), Some("hi".into())]));
}

#[test]
fn they_reach_a_client_and_one_slot_costs_about_that_slot() {
    let mut pair = pair();
    let maker = pair.spawn(&Hero::default()).into();
    let mut hero = Hero {
        bag: (0..100)
            .map(|item| Slot { item: Item(item), wear: (item % 2 == 0).then_some(1.0), maker, cached: 0 })
            .collect(),
        trail: Some(Trail { start: Vec2(1.0, 2.0), legs: vec![vec![], vec![[0.5, 3.0]]] }),
        joints: [0.0, std::f64::consts::PI, 0.0],
        dyes: [1, 2, 3],
        notes: [("a".into(), None), ("b".into(), Some("bee".into()))].into(),
        prices: (0..20).map(|item| (Item(item * 99), [item as f32; 5])).collect(),
        ..Hero::default()
    };
    let entity = pair.spawn(&hero);
    let assert_seen = |pair: &mut Pair, hero: &Hero| {
        pair.tick();
        let seen = pair.held(entity).unwrap();
        assert_eq!((seen.get(Hero::BAG), seen.get(Hero::TRAIL)), (Some(hero.bag.clone()), Some(hero.trail.clone())));
        assert_eq!((seen.get(Hero::JOINTS), seen.get(Hero::DYES)), (Some(hero.joints), Some(hero.dyes)));
        assert_eq!(
            (seen.get(Hero::NOTES), seen.get(Hero::PRICES)),
            (Some(hero.notes.clone()), Some(hero.prices.clone()))
        );
        assert_eq!(pair.server.get(entity, Hero::BAG).as_ref(), Some(&hero.bag));
    };
    assert_seen(&mut pair, &hero);

    hero.bag[70].item = Item(5);
    // An equal map whose keys come in another order is no change.
    hero.prices = hero.prices.drain().collect();
    pair.server.update(entity, &hero).unwrap();
    assert_seen(&mut pair, &hero);
    let Some(kenning::client::ClientEvent::Frame(frame)) = pair.events.last() else { panic!("{:?}", pair.events) };
    assert!(frame.bytes < 20, "{frame:?}");

    (hero.trail, _) = (None, hero.notes.remove("a"));
    pair.server.update(entity, &hero).unwrap();
    assert_seen(&mut pair, &hero);

    hero.bag[70].wear = Some(1.5);
    let error = pair.server.update(entity, &hero).unwrap_err().to_string();
    assert!(error.contains("[70].Wear: 1.5 is outside its range, 0 to 1"), "{error}");
}

#[test]
fn they_reach_the_server_in_a_command() {
    let mut pair = pair();
    let slot = Slot { item: Item(300), wear: Some(0.0), ..Slot::default() };
    let mut trade = Trade { offer: [None, Some(slot)], words: "hi".into(), mood: Mood::Hungry, spot: Vec2(0.0, 0.0) };
    pair.client.send(&trade).unwrap();
    pair.client.send_values("Trade", &[("offer", trade.offer.clone().into())]).unwrap();
    pair.tick();
    assert_eq!(
        Vec::from_iter(pair.commands.iter().map(|it| it.get::<Trade>().unwrap())),
        [trade.clone(), trade.clone()]
    );

    trade.offer[1].as_mut().unwrap().wear = Some(2.0);
    let error = pair.client.send(&trade).unwrap_err().to_string();
    assert!(error.ends_with("offer[1].Wear: 2 is outside its range, 0 to 1"), "{error}");
}
