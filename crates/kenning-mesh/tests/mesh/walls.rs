//! Workers' walls reach every gateway, and add up to what a single server would have.

use fastrand::Rng;
use kenning_core::mesh::WallChunk;
use kenning_core::{Entity, Realm, Server};
use serde_json::json;

use crate::broker::Node;
use crate::fog::{MOOR, lit, unit};
use crate::stage::Stage;

const WEST: [f64; 2] = [1002.0, 1022.0];
const EAST: [f64; 2] = [1062.0, 1022.0];

/// A wall from north to south in the east, with its door shut.
fn build(server: &mut Server) {
    server.set_walls(server.realm("moor").unwrap(), [1040.0, 0.0], [1044.0, 2048.0], true).unwrap();
}

fn set_door(server: &mut Server, is_open: bool) {
    server.set_walls(server.realm("moor").unwrap(), [1040.0, 1008.0], [1044.0, 1040.0], !is_open).unwrap();
}

/// Seats the client, with a scout before the door, and gives a hare behind it.
fn watch_door(stage: &mut Stage) -> Entity {
    stage.seat("general", 1, "moor", WEST);
    unit(stage, "Scout", 1, WEST);
    unit(stage, "Hare", 2, EAST)
}

/// It is in the west, on the far side of a wall of its own.
fn watch_west(stage: &mut Stage) -> Entity {
    unit(stage, "Scout", 1, [502.0, 502.0]);
    unit(stage, "Hare", 2, [562.0, 502.0])
}

#[test]
fn a_door_is_as_the_last_worker_to_touch_it_left_it() {
    for mut stage in Stage::split(MOOR, build) {
        let hare = watch_door(&mut stage);
        stage.settle_while(|stage| !stage.holds(hare));
        for (worker, is_open) in [(1, true), (0, false), (1, true), (1, false), (0, true), (1, false), (0, true)] {
            set_door(stage.worker(worker), is_open);
            stage.settle();
            assert_eq!((stage.holds(hare), stage.store().complete()), (is_open, true), "after worker {worker}");
        }
    }
}

#[test]
fn random_walls_light_the_tiles_that_they_do_on_a_single_server() {
    fn scatter(server: &mut Server, rng: &mut Rng, count: u32) {
        for _ in 0..count {
            let low = [(); 2].map(|()| 940.0 + rng.f64() * 160.0);
            let (is_opaque, realm) = (rng.bool(), server.realm("moor").unwrap());
            let high = low.map(|metres| metres + rng.f64() * if is_opaque { 12.0 } else { 50.0 });
            server.set_walls(realm, low, high, is_opaque).unwrap();
        }
    }
    let mut on_a_single_server = Vec::new();
    for mut stage in Stage::split(MOOR, |server| scatter(server, &mut Rng::with_seed(1), 60)) {
        let (mut rng, _) = (Rng::with_seed(2), watch_door(&mut stage));
        unit(&mut stage, "Scout", 1, EAST);
        for round in 0..8 {
            stage.settle();
            on_a_single_server.extend((round == on_a_single_server.len()).then(|| lit(&stage)));
            assert_eq!(lit(&stage), on_a_single_server[round], "round {round}");
            scatter(stage.worker(rng.usize(..2)), &mut rng, 20);
        }
    }
    assert!(on_a_single_server.windows(2).all(|pair| pair[0] != pair[1]));
}

#[test]
fn what_steps_behind_a_door_as_it_shuts_is_not_shown_whichever_messages_are_lost() {
    for mut stage in Stage::split(MOOR, build) {
        let hare = watch_door(&mut stage);
        for _ in 0..4 {
            set_door(stage.worker(1), true);
            stage.settle();
            assert!(stage.holds(hare));
            set_door(stage.worker(1), false);
            let late = unit(&mut stage, "Hare", 2, EAST);
            stage.settle_while(|stage| !stage.holds(late));
        }
    }
}

#[test]
fn a_worker_that_starts_again_shuts_its_own_door_and_not_anothers() {
    for (opener, stays_open) in [(0, true), (1, false)] {
        let mut stage = Stage::started(MOOR, 2, build);
        watch_door(&mut stage);
        set_door(stage.worker(opener), true);
        stage.settle();
        build(stage.mesh().replace_worker(1));
        let hare = unit(&mut stage, "Hare", 2, EAST);
        stage.settle_while(|stage| stays_open || !stage.holds(hare));
        assert_eq!((stage.holds(hare), stage.store().complete()), (stays_open, true));
    }
}

#[test]
fn a_door_that_a_worker_opens_as_it_starts_is_open() {
    let mut stage = Stage::started(MOOR, 2, build);
    let server = stage.mesh().replace_worker(1);
    build(server);
    set_door(server, true);
    let hare = watch_door(&mut stage);
    stage.settle();
    assert!(stage.holds(hare));
}

#[test]
fn an_opening_that_was_undone_does_not_come_back_when_its_undoer_dies() {
    let mut stage = Stage::started(MOOR, 2, build);
    watch_door(&mut stage);
    for (worker, is_open) in [(0, true), (1, false)] {
        set_door(stage.worker(worker), is_open);
        stage.settle();
    }
    build(stage.mesh().replace_worker(1));
    let hare = unit(&mut stage, "Hare", 2, EAST);
    stage.settle_while(|stage| !stage.holds(hare));
    assert!(stage.store().complete());
    set_door(stage.worker(1), true);
    stage.settle();
    assert!(stage.holds(hare));
}

#[test]
fn a_dead_workers_walls_stand_and_a_gateway_that_never_had_them_lights_nothing() {
    let mut stage = Stage::meshed(MOOR, 2);
    let (hare, server) = (watch_west(&mut stage), stage.worker(1));
    server.set_walls(server.realm("moor").unwrap(), [540.0, 400.0], [544.0, 600.0], true).unwrap();
    stage.seat("general", 1, "moor", [500.0; 2]);
    stage.settle();
    let tiles = lit(&stage);
    stage.mesh().broker.cut_off = vec![Node::Worker(1)];
    (0..12).for_each(|_| stage.settle_while(|stage| !stage.holds(hare) && lit(stage) == tiles));

    stage.replace_gateway();
    stage.seat("general", 1, "moor", [500.0; 2]);
    (0..12).for_each(|_| stage.settle_while(|stage| !stage.holds(hare) && lit(stage).is_empty()));
    assert!(!stage.store().complete() && stage.store().len() == 1);
    stage.mesh().broker.cut_off.clear();
    stage.settle_while(|stage| !stage.holds(hare));
    assert!(stage.store().complete() && !tiles.is_empty() && lit(&stage) == tiles);
}

#[test]
fn the_largest_map_comes_in_pieces_and_nothing_is_lit_until_the_last() {
    let mut stage = Stage::meshed(MOOR, 1);
    let server = stage.server();
    let maze = server.add_realm("maze", Realm::flat([0.0; 2], [16384.0; 2]).fog(4.0)).unwrap();
    server.set_walls(maze, [0.0; 2], [16384.0; 2], true).unwrap();
    server.set_walls(maze, [16300.0; 2], [16340.0; 2], false).unwrap();
    let [_, seen, walled_in] =
        [("Scout", 1u32, 16310.0), ("Hare", 2, 16330.0), ("Hare", 2, 16360.0)].map(|(archetype, side, x)| {
            server.spawn_values(archetype, Some((maze, [x, 16320.0, 0.0])), &[("side", side.into())]).unwrap()
        });
    stage.seat("general", 1, "maze", [16320.0; 2]);
    let (mut ticks, mut bytes) = (0, stage.mesh().workers[0].counters().bytes);
    while !stage.store().complete() {
        assert!(lit(&stage).is_empty() && ticks < 40);
        stage.step();
        let before = std::mem::replace(&mut bytes, stage.mesh().workers[0].counters().bytes);
        assert!(bytes - before < 200_000 && !stage.holds(walled_in));
        ticks += 1;
    }
    println!("{bytes} bytes in {ticks} ticks");
    assert!(stage.holds(seen) && ticks > 30);
}

#[test]
fn a_realm_that_is_opened_again_has_none_of_its_old_walls() {
    for ticks_closed in [0, 5] {
        let mut stage = Stage::meshed(MOOR, 1);
        let me = stage.seat("general", 1, "moor", WEST);
        for is_walled in [true, false] {
            let server = stage.server();
            let yard = server.add_realm("yard", Realm::flat([0.0; 2], [250.0; 2]).fog(4.0)).unwrap();
            is_walled.then(|| server.set_walls(yard, [200.0, 0.0], [204.0, 250.0], true).unwrap());
            server.place(me, yard, [200.0; 2]).unwrap();
            stage.spawn("Scout", "yard", [180.0, 249.0], &[("side", 1u32.into())]);
            let hare = stage.spawn("Hare", "yard", [220.0, 249.0], &[("side", 2u32.into())]);
            stage.settle();
            assert_eq!((stage.holds(hare), stage.store().complete()), (!is_walled, true));
            stage.server().remove_realm(yard).unwrap();
            stage.run(ticks_closed);
        }
    }
}

#[test]
fn a_chunk_off_the_bus_is_checked() {
    let is_sound = |index, tiles: &[u64]| {
        let layers: Vec<_> = tiles.iter().map(|tiles| json!({ "version": 1, "tiles": tiles })).collect();
        serde_json::from_value::<WallChunk>(layers.into()).unwrap().check(index).is_ok()
    };
    assert!(is_sound(512 * 512 - 1, &[1, 6]) && is_sound(0, &[]));
    assert!(!is_sound(512 * 512, &[1]) && !is_sound(0, &[3, 6]) && !is_sound(0, &[0]));
}
