//! Entities that are hidden from one session by name.

use crate::groups::explicit;
use crate::harness::*;

#[test]
fn it_beats_every_reason_for_holding() {
    let mut rig = Rig::new(explicit(Group::explicit_closed(), 8));
    let ([me, other], far) = ([0; 2].map(|mask| rig.join_as(mask)), east(300.0));
    let all @ [hero, pinned, wide, ..] =
        [rig.mover(MIDDLE), rig.rock(far), rig.rock(far), rig.member(7, far), rig.item(7)];
    rig.set_wide_radius(wide, 400.0).unwrap();
    for session in [other, me] {
        rig.set_pins(session, &[pinned])
            .and(rig.set_keys(session, "set", &[7]))
            .and(rig.control(session, hero))
            .unwrap();
    }
    rig.run(2);
    for (hidden, is_held) in [(&all[..], false), (&[], true)] {
        rig.set_hidden(me, hidden).unwrap();
        all.into_iter().for_each(|entity| rig.tell(Route::Holders(entity), "Chat", is_held.into()));
        rig.step();
        assert_eq!([me, other].map(|it| rig[it].holds_each(all)), [[is_held; 5], [true; 5]]);
        assert!(all.iter().all(|&entity| (rig.why(me, entity).unwrap() == Why::HiddenByName) != is_held));
        assert!(rig[me].store().complete() && rig[me].complete_groups("set") == [7] && rig[me].resets() == 1);
    }
    assert_eq!((rig[me].heard(), rig[other].heard().len()), (vec![1; 5], 10));
}

#[test]
fn it_follows_an_entity_into_the_realm_and_outlasts_a_reset() {
    let (mut rig, me) = Rig::started(schema(sphere(50.0)).realm("cave", land()));
    let (land, cave) = (rig.land(), rig.realm("cave").unwrap());
    let [rogue, dead] = [(); 2].map(|()| rig.add_in(cave, "Mover", MIDDLE));
    rig.despawn(dead).unwrap();
    rig.set_hidden(me, &[dead, rogue]).unwrap();
    rig.step();
    rig.move_to_realm(rogue, land, MIDDLE).unwrap();
    rig.step();
    rig.cut(me);
    rig.resume(me);
    rig.run(2);
    assert_eq!((rig[me].traffic(), rig[me].resets()), ((0, 0), 2));
    assert!(matches!(rig.set_hidden(me, &[rogue; 1025]), Err(SessionError::TooMany { limit: 1024, .. })));
}

/// Nothing here has a mask, so no reference is guarded until something is hidden.
#[test]
fn references_to_it_are_empty_from_the_first_time_that_anything_is_hidden() {
    const PLAIN: &str = r#"
        tick_hz = 20
        archetypes.Wolf = { position = "moving", fields = { prey = "ref", grudge = { type = "ref", to = "owner" } } }
        events.Bite.fields.prey = "ref"
    "#;
    let profile = || Profile::sphere(50.0).of_named("Wolf");
    for profile in [profile(), profile().every(4), profile().band(8, 0.1)] {
        let mut rig = Rig::new(toml::from_str::<Schema>(PLAIN).unwrap().realm("land", land()).profile("p", profile));
        let (sessions @ [me, _], land) = ([0; 2].map(|mask| rig.join_as(mask)), rig.land());
        let [wolf, cub, rogue] = [(); 3].map(|()| rig.add_in(land, "Wolf", east(30.0)));
        rig.control(me, cub).unwrap();
        rig.run(8);
        rig.write(wolf, "prey", rogue);
        rig.step();
        rig.write(cub, "grudge", rogue);
        for (hidden, shown) in [(&[rogue][..], Reference::NONE), (&[], rogue.reference()), (&[rogue], Reference::NONE)]
        {
            rig.set_hidden(me, hidden).unwrap();
            rig.emit_values(Route::Everyone, "Bite", &[("prey", rogue.into())]).unwrap();
            rig.run(8);
            for (session, shown) in sessions.into_iter().zip([shown, rogue.reference()]) {
                let Some(ClientEvent::Event(bite)) = rig[session].events.last() else { panic!("no event came") };
                assert_eq!(
                    [rig[session].entity(wolf).value("prey"), bite.value("prey")],
                    [(); 2].map(|()| Some(shown.into()))
                );
            }
            assert_eq!(rig[me].store().owned()[0].value("grudge"), Some(shown.into()));
        }
    }
}

#[test]
fn an_aggregate_does_not_count_it() {
    let (mut rig, me) = Rig::watching(schema(sphere(50.0).aggregate(Aggregate::new(100.0, 20.0).of_named("Rock"))));
    let rocks = [300.0, 301.0, 500.0].map(|x| rig.rock(east(x)));
    for (hidden, counts) in [(&rocks[..0], &[2, 1][..]), (&rocks[1..], &[1]), (&rocks[..1], &[1, 1]), (&[], &[2, 1])] {
        rig.set_hidden(me, hidden).unwrap();
        rig.step();
        assert_eq!(Vec::from_iter(rig[me].store().aggregate().tiles().map(|tile| tile.count)), counts);
    }
}
