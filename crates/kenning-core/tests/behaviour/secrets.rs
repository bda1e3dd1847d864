//! References to hidden entities, which tell an outsider nothing.

use crate::harness::*;

const MORE: &str = r#"
[archetypes.Tower]
position = "static"
fields.hp = "u16"
fields.target = "ref"
fields.builder = { type = "ref", to = "enter" }
fields.spy = { type = "ref", to = "owner" }
fields.queue = { type = "list", of = "ref", cap = 4 }

[events.Hit]
fields = { by = "ref", note = { type = "string", cap = 8 }, others = { type = "list", of = "ref", cap = 4 } }
"#;

/// An outsider and an insider, who can see mask 2.
fn rig(profile: Profile) -> (Rig, [Session; 2]) {
    let mut rig = Rig::new(declared(20, MORE).realm("land", land()).profile("p", profile.of_named("Tower")));
    let sessions = [(); 2].map(|()| rig.join_at(MIDDLE));
    rig.set_mask(sessions[0], 1).and(rig.set_mask(sessions[1], 2)).unwrap();
    (rig, sessions)
}

fn hidden(rig: &mut Rig) -> Entity {
    let place = Some((rig.land(), [1000.0; 3]));
    rig.spawn_values("Mover", place, &[("mask", 2u32.into())]).unwrap()
}

fn list(entities: [Option<Entity>; 2]) -> Value {
    Value::List(entities.map(named).into())
}

fn named(entity: Option<Entity>) -> Value {
    entity.map_or(Reference::NONE, Entity::reference).into()
}

#[test]
fn an_event_names_a_hidden_entity_only_to_those_who_can_see_it_alive_or_just_dead() {
    for is_dead in [false, true] {
        let (mut rig, sessions) = rig(sphere(50.0));
        let (spy, rock, near) = (hidden(&mut rig), rig.rock(MIDDLE), Route::near(rig.land(), MIDDLE));
        rig.step();
        if is_dead {
            rig.despawn(spy).and(rig.despawn(rock)).unwrap();
        }
        let values = [("by", spy.into()), ("note", "ouch".into()), ("others", list([Some(spy), Some(rock)]))];
        rig.emit_values(near, "Hit", &values).unwrap();
        rig.step();
        for (session, shown) in sessions.into_iter().zip([None, Some(spy)]) {
            let Some(ClientEvent::Event(hit)) = rig[session].events.last() else { panic!("no event came") };
            let fields = ["by", "note", "others"].map(|field| hit.value(field).unwrap());
            assert_eq!(fields, [named(shown), "ouch".into(), list([shown, Some(rock)])]);
        }
    }
}

#[test]
fn a_field_names_a_hidden_entity_only_while_the_session_can_see_it() {
    for profile in [sphere(50.0), sphere(50.0).every(4), sphere(50.0).band(4, 0.1), world()] {
        let (mut rig, sessions @ [outsider, _]) = rig(profile);
        let (spy, rock, place) = (hidden(&mut rig), rig.rock(MIDDLE), Some((rig.land(), [1030.0, 1000.0, 0.0])));
        let values = ["target", "builder", "spy"].map(|field| (field, spy.into()));
        let tower = rig.spawn_values("Tower", place, &values).unwrap();
        rig.write(tower, "queue", list([Some(rock), Some(spy)]));
        rig.control(outsider, tower).unwrap();
        let expect = |rig: &mut Rig, shown: [Option<Entity>; 2]| {
            rig.run(4);
            for (session, shown) in sessions.into_iter().zip(shown) {
                let fields = ["target", "queue"].map(|field| rig[session].entity(tower).value(field).unwrap());
                assert_eq!(fields, [named(shown), list([Some(rock), shown])]);
            }
            assert_eq!(rig[outsider].store().owned()[0].value("spy"), Some(named(shown[0])));
        };
        expect(&mut rig, [None, Some(spy)]);
        assert_eq!(sessions.map(|it| rig[it].entity(tower).value("builder").unwrap()), [None, Some(spy)].map(named));
        for (mask, shown) in [(0u32, [Some(spy); 2]), (1, [Some(spy), None]), (2, [None, Some(spy)])] {
            rig.write(spy, "mask", mask);
            rig.write(tower, "hp", mask);
            expect(&mut rig, shown);
        }
        rig.despawn(spy).unwrap();
        expect(&mut rig, [None; 2]);
    }
}

#[test]
fn an_outsider_is_sent_the_same_bytes_whatever_the_hidden_entities_are_to_those_it_holds() {
    let [quiet, busy] = [false, true].map(|is_busy| {
        let (mut rig, [outsider, insider]) = rig(sphere(50.0));
        let (tower, [one, other]) = (rig.add_in(rig.land(), "Tower", MIDDLE), [(); 2].map(|()| hidden(&mut rig)));
        rig.write(tower, "queue", list([None; 2]));
        rig.control(outsider, tower).unwrap();
        rig.step();
        let frames = rig[insider].frames.len();
        for (step, target) in [Some(one), Some(other), None, Some(one), Some(one), None].into_iter().enumerate() {
            match step {
                _ if !is_busy => {}
                4 => rig.write(one, "mask", 6u32),
                5 => rig.despawn(one).unwrap(),
                _ => rig
                    .set_values(
                        tower,
                        &[("target", named(target)), ("spy", named(target)), ("queue", list([None, target]))],
                    )
                    .unwrap(),
            }
            rig.step();
        }
        assert_eq!(rig[insider].frames.len() - frames, if is_busy { 5 } else { 0 });
        std::mem::take(&mut rig[outsider].received)
    });
    assert_eq!(quiet, busy);
}

#[test]
fn a_reference_to_a_rider_is_hidden_with_its_mount_whatever_its_field_may_name() {
    const RIDERS: &str = r#"
        [archetypes.Rider]
        position = "moving"
        [archetypes.Post]
        position = "static"
        fields.wanted = { type = "ref", targets = ["Rider"] }
        [events.Cry]
        fields.of = { type = "ref", targets = ["Rider"] }
    "#;
    let mut rig = Rig::new(declared(20, RIDERS).realm("land", land()).profile("p", world().of_named("Post")));
    let (me, land) = (rig.join_at(MIDDLE), rig.land());
    let [rider, post, mount] = ["Rider", "Post", "Mover"].map(|name| rig.add_in(land, name, MIDDLE));
    rig.write(post, "wanted", rider);
    let assert_shown = |rig: &mut Rig, is_shown: bool| {
        rig.emit_values(Route::Everyone, "Cry", &[("of", rider.into())]).unwrap();
        rig.run(2);
        let expected = Some(Value::Reference(if is_shown { rider.reference() } else { Reference::NONE }));
        let cry =
            rig[me].events.iter().rev().find_map(|it| if let ClientEvent::Event(it) = it { Some(it) } else { None });
        assert_eq!((rig[me].entity(post).value("wanted"), cry.unwrap().value("of")), (expected.clone(), expected));
    };
    assert_shown(&mut rig, true);
    rig.write(mount, "mask", 2u32);
    rig.attach(rider, mount, [0.0; 2]).unwrap();
    assert_shown(&mut rig, false);
    rig.write(mount, "mask", 0u32);
    assert_shown(&mut rig, true);
    rig.set_hidden(me, &[mount]).unwrap();
    assert_shown(&mut rig, false);
    rig.detach(rider).unwrap();
    assert_shown(&mut rig, true);
}

#[test]
fn a_target_that_is_revealed_while_its_field_names_another_for_part_of_a_tick_is_shown() {
    let (mut rig, [outsider, _]) = rig(world());
    let (hunter, target) = (rig.mover(MIDDLE), hidden(&mut rig));
    rig.write(hunter, "target", target);
    rig.run(2);
    rig.write(hunter, "target", Reference::NONE);
    rig.write(target, "mask", 0u32);
    rig.write(hunter, "target", target);
    rig.step();
    assert_eq!(rig[outsider].entity(hunter).value("target"), Some(target.into()));
}
