//! Fog hides the same things through a mesh as on a single server, whichever workers have the seer and the seen.

use kenning_core::{Entity, Route};
use kenning_wire::value::{Reference, Value};

use crate::stage::Stage;

pub const MOOR: &str = r#"
realms.moor = { min = [0, 0], max = [2048, 2048], cell = 64, fog = { tile = 4 } }
archetypes.Scout = { position = "moving", team = "side", sight = 80, fogged = true, fields = { side = "u32" } }
archetypes.Hare = { position = "moving", team = "side", fogged = true, fields = { side = "u32" } }
events.Note = { reliable = true, fields = { n = "u32", about = "ref" } }

[profiles.general]
sphere = { radius = 200 }
of = ["Scout", "Hare"]
fog = true
aggregate = { tile = 256, rate_hz = 20, of = ["Hare"] }
"#;

/// The client is of team 1.
pub fn unit(stage: &mut Stage, archetype: &str, side: u32, point: [f64; 2]) -> Entity {
    stage.spawn(archetype, "moor", point, &[("side", side.into())])
}

pub fn lit(stage: &Stage) -> Vec<[u32; 2]> {
    stage.store().fog().lit().collect()
}

#[test]
fn a_seer_on_one_worker_lights_what_is_on_another_however_far_from_the_session() {
    let mut on_a_single_server = None;
    for mut stage in Stage::split(MOOR, |_| {}) {
        stage.seat("general", 1, "moor", [1024.0; 2]);
        let [near, dark, _, _] = [[1050.0, 1024.0], [1150.0, 1024.0], [1050.0, 100.0], [1150.0, 100.0]]
            .map(|at| unit(&mut stage, "Hare", 2, at));
        let scouts = [1024.0, 100.0].map(|y| unit(&mut stage, "Scout", 1, [1000.0, y]));
        let counted = |stage: &Stage| stage.store().aggregate().tiles().map(|tile| tile.count).sum::<u32>();
        stage.settle_while(|stage| !stage.holds(dark) && counted(stage) <= 2);
        assert!(stage.store().complete() && stage.holds(near) && counted(&stage) == 2);
        assert_eq!(lit(&stage), *on_a_single_server.get_or_insert_with(|| lit(&stage)));
        scouts.into_iter().for_each(|scout| stage.worker(0).despawn(scout).unwrap());
        stage.settle();
        assert_eq!((stage.holds(near), counted(&stage), lit(&stage).len()), (false, 0, 0));
    }
}

#[test]
fn nothing_blinks_as_the_seer_and_the_seen_are_handed_over() {
    for mut stage in Stage::split(MOOR, |_| {}) {
        stage.seat("general", 1, "moor", [1024.0; 2]);
        let scout = unit(&mut stage, "Scout", 1, [1005.0, 1024.0]);
        let [hare, dark] = [1024.0, 1150.0].map(|y| unit(&mut stage, "Hare", 2, [1045.0, y]));
        stage.settle();
        stage.worker(0).set_position(scout, [1045.0, 1024.0]).unwrap();
        [(hare, 1024.0), (dark, 1150.0)]
            .into_iter()
            .for_each(|(it, y)| stage.worker(1).set_position(it, [1005.0, y]).unwrap());
        stage.settle_while(|stage| stage.holds(hare) && !stage.holds(dark));
        stage.worker(1).set_position(scout, [1150.0, 1024.0]).unwrap();
        stage.settle();
        assert!(stage.holds(scout) && !stage.holds(hare));
    }
}

#[test]
fn an_event_about_a_fogged_entity_is_for_those_that_see_it_even_as_it_dies() {
    for mut stage in Stage::split(MOOR, |_| {}) {
        stage.seat("general", 1, "moor", [1024.0; 2]);
        unit(&mut stage, "Scout", 1, [1000.0, 1024.0]);
        // The last is in the dark, and leaves the client's team as it dies.
        let hares = [(2, 1050.0), (0, 1050.0), (2, 1150.0), (1, 1150.0), (1, 1150.0)];
        let hares = hares.map(|(side, x)| unit(&mut stage, "Hare", side, [x, 1024.0]));
        stage.settle();
        for (dies, seen) in [(false, [true, true, false, true, true]), (true, [true, true, false, true, false])] {
            let (server, mut wanted) = (stage.worker(1), Vec::<Value>::new());
            dies.then(|| server.set_values(hares[4], &[("side", 2u32.into())]).unwrap());
            for (hare, is_seen) in hares.into_iter().zip(seen) {
                for route in [Route::Everyone, Route::Holders(hare)] {
                    server.emit_values(route, "Note", &[("about", hare.into())]).unwrap();
                }
                dies.then(|| server.despawn(hare).unwrap());
                wanted.extend(if is_seen { vec![hare.into(); 2] } else { vec![Reference::NONE.into()] });
            }
            stage.events.clear();
            stage.settle();
            assert_eq!(stage.heard("about"), wanted);
        }
    }
}
