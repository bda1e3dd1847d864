//! Changing one item of a list or a map.

use crate::harness::*;

fn packs(profile: Profile) -> Schema {
    const MULE: &str = r#"
        [archetypes.Mule]
        position = "moving"
        team = "side"
        fields.side = "u32"
        fields.shown = { type = "list", cap = 100, of = "u32" }
        fields.owned = { type = "list", cap = 100, of = "u32", to = "owner" }
        fields.shared = { type = "list", cap = 100, of = "u32", to = "team" }
        fields.escort = { type = "struct", fields = { rank = "u8", guards = { type = "map", key = "u8", of = "ref" } } }
    "#;
    declared(20, MULE).realm("land", land()).profile("p", profile.of_named("Mule"))
}

#[test]
fn it_sends_about_that_item_to_each_audience_whatever_was_skipped_or_lost() {
    for field in ["shown", "owned", "shared"] {
        for (profile, has_datagrams) in [(sphere(50.0), false), (sphere(50.0).every(4), false), (sphere(50.0), true)] {
            let (mut rig, me) = Rig::watching(packs(profile));
            let (mule, link, mut bag) =
                (rig.add_in(rig.land(), "Mule", MIDDLE), rig[me].link.unwrap(), vec![7u32; 100]);
            has_datagrams.then(|| rig.set_datagram_size(link, 1200));
            rig.control(me, mule).unwrap();
            rig.write(mule, field, bag.clone());
            rig.run(12);
            let bytes = rig.session_counters(me).unwrap().bytes;
            for (slot, item) in [(70, 1), (3, 2), (70, 7), (99, 3)] {
                rig[me].loses_datagrams_from = (slot == 3).then_some(0);
                bag[slot] = item;
                rig.write(mule, field, bag.clone());
                rig.step();
            }
            rig.run(4);
            let (store, cost) = (rig[me].store(), rig.session_counters(me).unwrap().bytes - bytes);
            let held = store.owned()[0].value(field).or(rig[me].entity(mule).value(field));
            assert!(held == Some(bag.into()) && cost < 200, "{field}: {cost} bytes, {held:?}");
        }
    }
}

#[test]
fn a_reference_deep_in_a_field_tells_nothing_of_a_hidden_entity() {
    let escort = |rank: u8, guard: Reference| {
        Value::Struct(vec![
            ("guards".into(), Value::Map(vec![(1u8.into(), guard.into())])),
            ("rank".into(), rank.into()),
        ])
    };
    let (mut rig, me) = Rig::watching(packs(sphere(50.0)));
    let (mule, ghost) = (rig.add_in(rig.land(), "Mule", MIDDLE), rig.mover(MIDDLE));
    rig.write(ghost, "mask", 4);
    rig.write(mule, "escort", escort(1, Reference::NONE));
    rig.run(2);
    let frames = rig[me].frames.len();
    rig.write(mule, "escort", escort(1, ghost.reference()));
    rig.step();
    assert_eq!(rig[me].frames.len(), frames);
    rig.write(mule, "escort", escort(2, ghost.reference()));
    rig.step();
    assert_eq!(rig[me].entity(mule).value("escort"), Some(escort(2, Reference::NONE)));
    rig.write(ghost, "mask", 0);
    rig.step();
    assert_eq!(rig[me].entity(mule).value("escort"), Some(escort(2, ghost.reference())));
}

#[test]
fn a_default_is_only_for_a_command() {
    let schema = declared(
        20,
        r#"
        [archetypes]
        A = { position = "none", fields.n = { type = "u8", default = 1 } }
        [events.E]
        fields.n = { type = "u8", default = 1 }
    "#,
    );
    let message = Server::new(schema).unwrap_err().to_string();
    assert_eq!(message.matches("`default` is only for commands").count(), 2, "{message}");
}
