//! Events reach the same sessions through a mesh as on a single server, although a gateway's mirror trails the workers.

use kenning_core::{Admission, Realm, Route, ServerEvent, Session};
use kenning_wire::codes::CloseReason;
use kenning_wire::value::{Aabb, Reference, Value};

use crate::stage::Stage;

const MORE: &str = r#"
archetypes.Spy = { position = "moving", visibility = "mask", fields = { mask = "u32" } }
archetypes.Reef = { position = "static", fields = { key = "u32", extent = "box" } }
archetypes.Pearl = { position = "none", fields = { reef = "u32" } }
groups.reefs = { members = { Pearl = "reef" }, region = { archetype = "Reef", key = "key", extent = "extent" } }
events.Note = { reliable = true, fields = { n = "u32", about = "ref" } }
events.Splash = { fields = { n = "u32", about = "ref" } }
profiles.rider = { sphere = { radius = 100 }, around = "controlled", of = ["Fish"], groups = { reefs = { reach = 50 } } }
"#;

fn tell(stage: &mut Stage, route: Route, n: u32) {
    stage.server().emit_values(route, "Note", &[("n", n.into())]).unwrap();
}

fn numbers(numbers: impl IntoIterator<Item = u64>) -> Vec<Value> {
    numbers.into_iter().map(Value::UInt).collect()
}

fn admit(stage: &mut Stage, profile: &str) -> Session {
    stage.dial();
    let Some(ServerEvent::Greeted(greeting)) = stage.news.pop() else { panic!("nobody greeted") };
    stage.server().admit(&greeting, Admission::new().profile(profile)).unwrap()
}

#[test]
fn a_session_hears_by_place_from_the_tick_in_which_it_opens() {
    for mut stage in Stage::both(MORE) {
        let (fish, far, sea) = (stage.fish(10.0), stage.fish(500.0), stage.server().realm("sea").unwrap());
        let me = admit(&mut stage, "diver");
        stage.server().place(me, sea, [1024.0; 2]).unwrap();
        stage.server().emit_values(Route::near(sea, [1030.0; 2]), "Splash", &[]).unwrap();
        let routes = [Route::near(sea, [1030.0; 2]), Route::Holders(fish), Route::Realm(sea), Route::Holders(far)];
        (1..).zip(routes).for_each(|(n, route)| tell(&mut stage, route, n));
        stage.settle();
        assert_eq!(stage.heard("n"), numbers(0..4));
    }
}

#[test]
fn so_does_one_that_goes_with_an_entity_or_by_regions_and_in_order() {
    for mut stage in Stage::both(MORE) {
        let (hero, far, sea) = (stage.fish(0.0), stage.fish(500.0), stage.server().realm("sea").unwrap());
        let reef = [("key", 4u32.into()), ("extent", Aabb::new([1000.0; 2], [1010.0; 2]).into())];
        stage.server().spawn_values("Reef", Some((sea, [5.0; 3])), &reef).unwrap();
        let pearl = stage.server().spawn_values("Pearl", None, &[("reef", 4u32.into())]).unwrap();
        let me = admit(&mut stage, "rider");
        stage.server().control(me, hero).unwrap();
        for first in (0..24).step_by(4) {
            let routes =
                [Route::near(sea, [1030.0; 2]), Route::Holders(pearl), Route::Session(me), Route::Holders(hero)];
            (first..).zip(routes).for_each(|(n, route)| tell(&mut stage, route, n));
            tell(&mut stage, Route::Holders(far), 99);
            stage.step();
        }
        stage.settle();
        assert_eq!(stage.heard("n"), numbers(0..24));
    }
}

#[test]
fn holders_hear_of_an_entity_that_comes_goes_or_dies_in_that_tick() {
    for mut stage in Stage::both(MORE) {
        stage.join();
        let (fish, sea) = ([(); 3].map(|()| stage.fish(0.0)), stage.server().realm("sea").unwrap());
        let cave = stage.server().add_realm("cave", Realm::flat([0.0; 2], [2048.0; 2])).unwrap();
        stage.settle();
        let mayfly = stage.fish(0.0);
        (0..).zip(fish.into_iter().chain([mayfly])).for_each(|(n, it)| tell(&mut stage, Route::Holders(it), n));
        let server = stage.server();
        server.move_to_realm(fish[0], sea, [5.0; 2]).and(server.move_to_realm(fish[1], cave, [1024.0; 2])).unwrap();
        server.despawn(fish[2]).and(server.despawn(mayfly)).unwrap();
        stage.settle();
        fish[..2].iter().for_each(|&gone| tell(&mut stage, Route::Holders(gone), 99));
        stage.settle();
        assert_eq!(stage.heard("n"), numbers(0..4));
    }
}

#[test]
fn a_last_word_comes_before_the_kick_and_a_later_one_does_not() {
    for mut stage in Stage::both(MORE) {
        let me = stage.join();
        tell(&mut stage, Route::Session(me), 0);
        tell(&mut stage, Route::Everyone, 1);
        stage.server().kick(me, 100, "").unwrap();
        tell(&mut stage, Route::Everyone, 2);
        stage.settle();
        assert_eq!((stage.heard("n"), stage.closed()), (numbers(0..2), Some((CloseReason::Kicked, 100, ""))));
    }
}

#[test]
fn an_event_names_a_far_entity_unless_it_is_hidden() {
    for mut stage in Stage::both(MORE) {
        let (me, sea) = (stage.join(), stage.server().realm("sea").unwrap());
        let spies = [0u32, 2]
            .map(|it| stage.server().spawn_values("Spy", Some((sea, [5.0; 3])), &[("mask", it.into())]).unwrap());
        for spy in spies {
            stage.server().emit_values(Route::Session(me), "Note", &[("about", spy.into())]).unwrap();
        }
        stage.settle();
        assert_eq!(stage.heard("about"), [spies[0].into(), Reference::NONE.into()]);
    }
}

#[test]
fn a_group_or_a_mask_is_heard_from_any_worker() {
    for mut stage in Stage::split(MORE, |_| {}) {
        let me = stage.seat("diver", 0b011, "sea", [100.0; 2]);
        stage.worker(0).set_keys(me, "shoals", &[7]).unwrap();
        stage.settle();
        let server = stage.worker(1);
        let (sea, cave) =
            (server.realm("sea").unwrap(), server.add_realm("cave", Realm::flat([0.0; 2], [64.0; 2])).unwrap());
        let group = |key, realm| server.group_route("shoals", key, realm).unwrap();
        let routes = [
            group(7, None),
            group(7, Some(sea)),
            Route::Mask(0b110),
            group(8, None),
            group(7, Some(cave)),
            Route::Mask(0b100),
        ];
        (0..).zip(routes).for_each(|(n, route)| server.emit_values(route, "Note", &[("n", Value::UInt(n))]).unwrap());
        stage.settle();
        assert_eq!(stage.heard("n"), numbers(0..3));
    }
}

#[test]
fn a_group_is_heard_from_the_tick_in_which_it_is_given() {
    for mut stage in Stage::both(MORE) {
        let me = stage.join();
        stage.run(30);
        stage.server().set_keys(me, "shoals", &[7]).unwrap();
        let route = stage.server().group_route("shoals", 7, None).unwrap();
        for n in 0..30u32 {
            stage.server().emit_values(route, "Splash", &[("n", n.into())]).unwrap();
            stage.step();
        }
        stage.settle();
        assert_eq!(stage.heard("n"), numbers(0..30));
    }
}

#[test]
fn a_best_effort_event_goes_to_no_gateway_that_lacks_its_group() {
    let mut stage = Stage::meshed(MORE, 1);
    let me = stage.join();
    stage.server().set_keys(me, "shoals", &[7]).unwrap();
    stage.run(30);
    let [held, other] = [7, 8].map(|key| {
        let (before, route) =
            (stage.mesh().workers[0].counters().bytes, stage.server().group_route("shoals", key, None));
        (0..1000).for_each(|_| stage.server().emit_values(*route.as_ref().unwrap(), "Splash", &[]).unwrap());
        stage.step();
        stage.mesh().workers[0].counters().bytes - before
    });
    assert!(held > 1000 && other < 1000, "{held} and {other} bytes");
}
