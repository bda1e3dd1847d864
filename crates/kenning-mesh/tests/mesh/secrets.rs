//! Masks, team fields and hidden lists keep the same things from a client through a mesh as on a single server.

use kenning_core::{Entity, Route};
use kenning_wire::value::{Reference, Value};

use crate::broker::Node;
use crate::stage::Stage;

const MORE: &str = r#"
archetypes.Spy = { position = "moving", visibility = "mask", fields = { mask = "u32" } }
archetypes.Sub = { position = "moving", team = "side", fields = { side = "u32", ammo = { type = "u8", to = "team" } } }
events.Note = { reliable = true, fields = { n = "u32", about = "ref" } }
profiles.scout = { sphere = { radius = 100 }, of = ["Fish", "Spy", "Sub"], aggregate = { tile = 256, rate_hz = 20, of = ["Fish"] } }
"#;
/// With no masks, no reference is guarded until something is hidden.
const PLAIN: &str = r#"
events.Note = { reliable = true, fields = { n = "u32", about = "ref" } }
"#;
const WEST: [f64; 2] = [1000.0, 1024.0];
const EAST: [f64; 2] = [1050.0, 1024.0];

fn tell(stage: &mut Stage, worker: usize, route: Route, n: u32, about: Entity) {
    stage.worker(worker).emit_values(route, "Note", &[("n", n.into()), ("about", about.into())]).unwrap();
}

fn counted(stage: &Stage) -> u32 {
    stage.store().aggregate().tiles().map(|tile| tile.count).sum()
}

#[test]
fn a_mask_changes_with_no_reset() {
    for mut stage in Stage::split(MORE, |_| {}) {
        let me = stage.seat("scout", 1, "sea", WEST);
        let [fish, red, blue] = [0u32, 1, 2].map(|mask| stage.spawn("Spy", "sea", EAST, &[("mask", mask.into())]));
        stage.settle_while(|stage| !stage.holds(blue));
        let resets = stage.resets();
        assert!(stage.holds(red));
        stage.worker(0).set_mask(me, 2).unwrap();
        stage.settle_while(|stage| stage.holds(fish) && !(stage.holds(red) && stage.holds(blue)));
        assert!(stage.holds(blue) && stage.store().complete() && stage.resets() == resets);
    }
}

#[test]
fn team_fields_come_and_go_with_the_team_the_mask_and_control() {
    for mut stage in Stage::split(MORE, |_| {}) {
        let me = stage.seat("scout", 1, "sea", WEST);
        let sub = stage.spawn("Sub", "sea", EAST, &[("side", 2u32.into()), ("ammo", 5u32.into())]);
        stage.settle();
        assert_eq!(stage.value(sub, "ammo"), None);
        stage.worker(1).set_values(sub, &[("side", 1u32.into()), ("ammo", 6u32.into())]).unwrap();
        stage.settle();
        assert_eq!(stage.value(sub, "ammo"), Some(6u32.into()));
        stage.worker(1).teleport(sub, WEST).unwrap();
        stage.settle_while(|stage| stage.value(sub, "ammo") == Some(6u32.into()));
        stage.worker(0).set_mask(me, 2).unwrap();
        stage.worker(0).set_values(sub, &[("ammo", 7u32.into())]).unwrap();
        stage.settle_while(|stage| stage.value(sub, "ammo") != Some(7u32.into()));
        assert_eq!(stage.value(sub, "ammo"), None);
        stage.worker(0).control(me, sub).unwrap();
        stage.settle();
        assert_eq!(stage.value(sub, "ammo"), Some(7u32.into()));
    }
}

#[test]
fn what_is_hidden_is_not_held_named_or_heard() {
    for mut stage in [MORE, PLAIN].into_iter().flat_map(|more| Stage::split(more, |_| {})) {
        let me = stage.seat("diver", 0, "sea", WEST);
        let shy = stage.spawn("Fish", "sea", EAST, &[]);
        let mate = stage.spawn("Fish", "sea", WEST, &[("mate", shy.into())]);
        for (n, hidden) in (0..).zip([&[][..], &[shy], &[]]) {
            stage.worker(0).set_hidden(me, hidden).unwrap();
            stage.settle();
            stage.events.clear();
            tell(&mut stage, 1, Route::Everyone, n, shy);
            tell(&mut stage, 1, Route::Holders(shy), n, mate);
            stage.settle();
            let (named, heard): (Value, _) = match hidden {
                [] => (shy.into(), vec![shy.into(), mate.into()]),
                _ => (Reference::NONE.into(), vec![Reference::NONE.into()]),
            };
            assert_eq!((stage.holds(shy), stage.value(mate, "mate")), (hidden.is_empty(), Some(named)));
            assert_eq!(stage.heard("about"), heard);
        }
    }
}

#[test]
fn what_is_hidden_as_it_is_spawned_is_never_held_or_counted() {
    for mut stage in Stage::split(MORE, |_| {}) {
        let me = stage.seat("scout", 0, "sea", WEST);
        stage.spawn("Fish", "sea", [2000.0; 2], &[]);
        stage.settle();
        let shy = [WEST, [10.0; 2]].map(|point| stage.spawn("Fish", "sea", point, &[]));
        stage.worker(0).set_hidden(me, &shy).unwrap();
        stage.settle_while(|stage| !stage.holds(shy[0]) && counted(stage) == 1);
        stage.worker(0).teleport(shy[1], [1500.0; 2]).unwrap();
        stage.spawn("Fish", "sea", [10.0; 2], &[]);
        // Counts are as of one tick of each worker, and on a late bus the two ticks can both have one that has crossed.
        let most = 2 + u32::from(stage.is_stormy());
        stage.settle_while(|stage| counted(stage) <= most);
        assert_eq!(counted(&stage), 2);
        stage.worker(0).set_hidden(me, &[]).unwrap();
        stage.settle();
        assert_eq!((stage.holds(shy[0]), counted(&stage)), (true, 4));
    }
}

#[test]
fn a_snapshot_does_not_overtake_the_list_that_hides_part_of_it() {
    for gap in 1..6 {
        let mut stage = Stage::meshed(MORE, 1);
        let (me, mut shy) = (stage.join(), Vec::new());
        // The second loss comes while the worker will not yet send its notes again.
        for ticks in [gap, 10] {
            shy.push(stage.fish(0.0));
            stage.server().set_hidden(me, &shy).unwrap();
            stage.mesh().broker.cut_off = vec![Node::Worker(0)];
            for _ in 0..=ticks {
                stage.step();
                stage.mesh().broker.cut_off.clear();
                assert!(shy.iter().all(|&it| !stage.holds(it)), "with a gap of {gap}");
            }
        }
        assert!(stage.store().complete());
    }
}

#[test]
fn an_entity_that_is_masked_and_despawned_in_one_tick_goes_by_its_last_mask() {
    for mut stage in Stage::split(MORE, |_| {}) {
        let me = stage.seat("scout", 1, "sea", WEST);
        let spies = [1u32, 2].map(|mask| stage.spawn("Spy", "sea", WEST, &[("mask", mask.into())]));
        stage.worker(0).control_all(me, &spies).unwrap();
        stage.settle();
        for (n, (spy, mask)) in (0..).zip(spies.into_iter().zip([2u32, 1])) {
            stage.worker(0).set_values(spy, &[("mask", mask.into())]).unwrap();
            [Route::Everyone, Route::Holders(spy), Route::Controller(spy)]
                .into_iter()
                .for_each(|route| tell(&mut stage, 0, route, n, spy));
            stage.worker(0).despawn(spy).unwrap();
        }
        stage.settle();
        assert_eq!(stage.heard("n"), [0u32, 1, 1, 1].map(Value::from));
        assert_eq!(stage.heard("about"), [Reference::NONE.into(), spies[1].into(), spies[1].into(), spies[1].into()]);
    }
}

#[test]
fn a_workers_old_copy_of_an_entity_does_not_unmask_it() {
    let mut stage = Stage::meshed(MORE, 2);
    stage.seat("scout", 1, "sea", WEST);
    let spy = stage.spawn("Spy", "sea", WEST, &[("mask", 1u32.into())]);
    stage.settle();
    stage.worker(0).teleport(spy, EAST).unwrap();
    stage.run(3);
    stage.worker(1).set_values(spy, &[("mask", 2u32.into())]).unwrap();
    stage.run(3);
    assert!(stage.worker(0).is_alive(spy));
    [Route::Everyone, Route::Holders(spy)].into_iter().for_each(|route| tell(&mut stage, 0, route, 0, spy));
    stage.settle();
    assert_eq!(stage.heard("about"), [Reference::NONE.into()]);
}

#[test]
fn an_entity_does_not_overtake_the_order_that_hides_it_while_that_waits_behind_events() {
    let more = format!("{MORE}events.Bulk.fields.data = {{ type = \"bytes\", cap = 100000 }}");
    for mut stage in Stage::split(&more, |_| {}) {
        let me = stage.seat("scout", 0, "sea", WEST);
        stage.settle();
        for _ in 0..30 {
            stage.worker(0).emit_values(Route::Mask(0), "Bulk", &[("data", Value::Bytes(vec![7; 100_000]))]).unwrap();
        }
        stage.step();
        let [shy, bold] = [(); 2].map(|()| stage.spawn("Fish", "sea", WEST, &[]));
        stage.worker(0).set_hidden(me, &[shy]).unwrap();
        for _ in 0..60 {
            stage.step();
            assert!(!stage.holds(shy));
        }
        assert!(stage.holds(bold));
    }
}
