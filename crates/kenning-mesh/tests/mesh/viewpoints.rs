//! A session's viewpoints and the entities that it controls may be on any workers.

use kenning_core::mesh::{SessionTransfer, WorkerEngine, entity_with_serial};
use kenning_core::{Admission, Route, ServerEvent, Viewpoint};
use kenning_wire::message::{ClientMessage, Hello};
use kenning_wire::value::{Reference, Value};

use crate::stage::Stage;

const MORE: &str = r#"
archetypes.Boat = { position = "moving", visibility = "mask", fields = { mask = "u32", gold = { type = "u32", to = "owner" } } }
events.Note = { reliable = true, fields = { n = "u32" } }
commands.Hail = { fields = { boat = "ref" } }
profiles.skipper = { sphere = { radius = 100 }, around = "controlled", of = ["Fish", "Boat"] }
"#;

fn gold(stage: &Stage) -> Vec<(Reference, Value)> {
    stage.store().owned().iter().map(|owned| (owned.reference(), owned.value("gold").unwrap())).collect()
}

#[test]
fn a_far_viewpoint_shows_another_workers_entities_with_no_reset() {
    for mut stage in Stage::split(MORE, |_| {}) {
        let me = stage.seat("diver", 0, "sea", [100.0; 2]);
        let fish =
            [[100.0; 2], [1900.0; 2], [1900.0, 100.0], [600.0, 1500.0]].map(|at| stage.spawn("Fish", "sea", at, &[]));
        let (drone, sea) = (stage.spawn("Fish", "sea", [1880.0, 100.0], &[]), stage.worker(0).realm("sea").unwrap());
        stage.settle();
        let resets = stage.resets();
        stage.worker(0).set_viewpoints(me, &[Viewpoint::at(sea, [1900.0; 2]), Viewpoint::Follow(drone)]).unwrap();
        stage.settle_while(|stage| stage.holds(fish[0]));
        assert_eq!((fish.map(|it| stage.holds(it)), stage.store().complete()), ([true, true, true, false], true));

        stage.worker(1).teleport(drone, [620.0, 1500.0]).unwrap();
        stage.settle_while(|stage| stage.holds(fish[0]) && stage.holds(fish[1]));
        assert_eq!(fish.map(|it| stage.holds(it)), [true, true, false, true]);
        stage.worker(0).set_viewpoints(me, &[]).unwrap();
        stage.settle();
        assert_eq!((fish.map(|it| stage.holds(it)), stage.resets()), ([true, false, false, false], resets));
    }
}

#[test]
fn each_controlled_entity_has_its_owner_state_its_events_and_its_name_in_commands() {
    for mut stage in Stage::split(MORE, |_| {}) {
        let me = stage.seat("skipper", 0, "sea", [100.0; 2]);
        let boats = [[100.0; 2], [1900.0; 2], [1000.0, 1900.0]].map(|at| stage.spawn("Boat", "sea", at, &[]));
        let stranger = stage.spawn("Boat", "sea", [1900.0; 2], &[]);
        stage.worker(0).control_all(me, &boats).unwrap();
        stage.settle();
        stage.worker(0).teleport(boats[2], [1100.0, 1900.0]).unwrap();
        stage.settle_while(|stage| stage.store().owned().len() == 3);
        assert!(stage.worker(0).sessions().eq([me]), "it stays with the first");
        for (n, (boat, worker)) in (1u32..).zip(boats.into_iter().zip([0, 1, 1])) {
            stage.worker(worker).set_values(boat, &[("gold", n.into())]).unwrap();
            for teller in [worker, 1 - worker] {
                stage.worker(teller).emit_values(Route::Controller(boat), "Note", &[("n", n.into())]).unwrap();
            }
            stage.settle();
        }
        assert_eq!(gold(&stage), [0, 1, 2].map(|index| (boats[index].reference(), Value::UInt(index as u64 + 1))));
        assert_eq!(stage.heard("n"), [1u32, 1, 2, 2, 3, 3].map(Value::from));

        stage.news.clear();
        for boat in boats.into_iter().chain([stranger]) {
            stage.client.send_values("Hail", &[("boat", boat.into())]).unwrap();
        }
        stage.settle();
        let named = stage.news.iter().map(|event| match event {
            ServerEvent::Command(command) => command.values().next().unwrap().1.clone(),
            _ => panic!("{event:?} is no command"),
        });
        assert!(named.eq(boats.map(Value::from).into_iter().chain([Reference::NONE.into()])));
    }
}

#[test]
fn an_entity_has_one_controller_whichever_workers_they_are_on() {
    for mut stage in Stage::split(MORE, |_| {}) {
        let (me, mut hello) = (stage.seat("skipper", 0, "sea", [100.0; 2]), Vec::new());
        let link = stage.front().open_link(None, [0xff; 16]);
        ClientMessage::Hello(Hello::default()).put(&mut hello);
        stage.front().receive(link, &hello);
        stage.settle();
        let Some(ServerEvent::Greeted(greeting)) = stage.news.pop() else { panic!("nobody greeted") };
        let rival = stage.worker(1).admit(&greeting, Admission::new()).unwrap();
        let [west, east] = [100.0, 1900.0].map(|at| stage.spawn("Boat", "sea", [at; 2], &[]));
        for _ in 0..2 {
            stage.worker(0).control_all(me, &[west, east]).unwrap();
            stage.settle();
            assert_eq!((gold(&stage).len(), stage.worker(1).controlled(rival)), (2, None));
            stage.worker(1).control(rival, east).unwrap();
            stage.settle();
            assert_eq!((gold(&stage).len(), stage.worker(1).controlled(rival)), (1, Some(east)));
        }
    }
}

#[test]
fn a_session_that_is_handed_over_keeps_its_mask_its_lists_and_all_that_it_controls() {
    for mut stage in Stage::split(MORE, |_| {}) {
        let me = stage.seat("skipper", 1, "sea", [1000.0; 2]);
        let boats = [[1000.0; 2], [100.0; 2]].map(|at| stage.spawn("Boat", "sea", at, &[]));
        let [friend, foe, shy] =
            [1u32, 2, 0].map(|mask| stage.spawn("Boat", "sea", [1030.0; 2], &[("mask", mask.into())]));
        let (far, server) = (stage.spawn("Fish", "sea", [1900.0; 2], &[]), stage.worker(0));
        server.control_all(me, &boats).and(server.set_hidden(me, &[shy])).unwrap();
        server.set_viewpoints(me, &[Viewpoint::Follow(far)]).unwrap();
        stage.settle();
        let (resets, owned) = (stage.resets(), gold(&stage));
        let is_kept = |stage: &Stage| {
            [friend, far, foe, shy].map(|it| stage.holds(it)) == [true, true, false, false] && gold(stage) == owned
        };
        for (from, x) in [(0, 1050.0), (1, 1000.0)] {
            stage.worker(from).set_position(boats[0], [x, 1000.0]).unwrap();
            stage.settle_while(is_kept);
            assert_eq!(stage.worker(1 - from).sessions().count(), 1);
        }
        let me = stage.latest(me);
        assert!(stage.worker(0).all_controlled(me).eq(boats) && owned.len() == 2);
        stage.worker(0).set_viewpoints(me, &[Viewpoint::Follow(boats[1])]).unwrap();
        stage.worker(0).set_hidden(me, &[]).unwrap();
        stage.settle();
        assert_eq!(([far, boats[1], shy].map(|it| stage.holds(it)), stage.resets()), ([false, true, true], resets));
    }
}

#[test]
fn a_session_off_the_bus_controls_at_most_64_entities_and_each_once() {
    let mut engine = WorkerEngine::new(&crate::run::schema(), 1).unwrap();
    let mut take = |serials: Vec<u64>| {
        let mut transfer = serde_json::to_value(SessionTransfer::default()).unwrap();
        transfer["controlled"] =
            serde_json::to_value(Vec::from_iter(serials.into_iter().map(entity_with_serial))).unwrap();
        engine.take_in(&serde_json::from_value(transfer).unwrap(), None).map(|it| it.is_some()).map_err(|cause| cause.0)
    };
    assert_eq!(take((1..=65).collect()), Err("a session controls over 64 entities"));
    assert_eq!(take(vec![1, 2, 1]), Err("a session controls an entity twice"));
    assert_eq!(take((1..=64).collect()), Ok(true));
    assert_eq!(engine.server().sessions().count(), 1);
}
