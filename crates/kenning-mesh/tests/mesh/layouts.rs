//! Layouts, and the workers that they make.

use std::time::Duration;

use kenning_core::ServerEvent;
use kenning_mesh::{Address, Declarations, Gateway, Identity, Layout, Shard, Worker};
use kenning_wire::value::Value;

use crate::run::{declarations, schema};

fn pair() -> [Worker; 2] {
    [0, 1].map(|index| Worker::new(&declarations(2), Identity::new(index, 1), index.into()).unwrap())
}

fn tick(workers: &mut [Worker; 2]) {
    for from in 0..2 {
        let now = Duration::from_millis(50 * workers[from].server().last_tick());
        let parcels = workers[from].tick(now, |_, _| b"luggage".into());
        for (to, message) in parcels.map(|(to, message)| (to, message.to_vec())).collect::<Vec<_>>() {
            let Address::Worker(to) = to else { panic!("there is no gateway") };
            workers[usize::from(to)].receive(&message);
        }
    }
}

#[test]
fn a_mistake_in_a_layout_is_named() {
    let whole = || [Shard::other_realms()];
    for (layout, part) in [
        (Layout::new(), "1 to 256 workers"),
        (Layout::new().worker("a", whole()).worker("a", []), "two workers are named \"a\""),
        (Layout::new().worker("a", [Shard::realm("sea").slice(2, 2)]), "a shard of \"a\" is empty"),
        (Layout::new().worker("a", [Shard::realm("sea").area([5.0, 0.0], [1.0, 9.0])]), "a shard of \"a\" is empty"),
        (Layout::new().worker("a", whole()).hysteresis(f64::NAN), "hysteresis"),
        (Layout::new().worker("a", whole()).grace_ms(5), "grace_ms"),
    ] {
        let error = Declarations::new(schema(), layout).unwrap_err().to_string();
        assert!(error.contains(part), "{error}");
    }
}

#[test]
fn a_border_has_hysteresis_and_a_handover_carries_its_payload() {
    let mut workers = pair();
    let sea = workers[0].server().realm("sea").unwrap();
    let fish = workers[0]
        .server_mut()
        .spawn_values("Fish", Some((sea, [1020.0, 9.0, 0.0])), &[("hp", Value::UInt(3))])
        .unwrap();
    for x in [1025.9, 1020.0].repeat(4) {
        workers[0].server_mut().set_position(fish, [x, 9.0]).unwrap();
        tick(&mut workers);
    }
    assert_eq!(workers[0].counters().handovers, 0);

    workers[0].server_mut().set_position(fish, [1026.1, 9.0]).unwrap();
    tick(&mut workers);
    let Some(ServerEvent::Adopted(adopted)) = workers[1].server_mut().poll_event() else {
        panic!("it was not adopted")
    };
    assert_eq!((adopted.entity, &adopted.payload[..]), (Some(fish), &b"luggage"[..]));
    assert_eq!(workers[1].server().value(fish, "hp"), Some(Value::UInt(3)));
    (0..25).for_each(|_| tick(&mut workers));
    assert_eq!(workers.each_ref().map(|worker| worker.server().is_alive(fish)), [false, true]);
}

#[test]
fn an_entity_of_a_census_keeps_its_key_on_its_next_worker() {
    let mut workers = pair();
    let report = |worker: &mut Worker, x: Option<f64>| {
        let sea = worker.server().realm("sea").unwrap();
        let mut census = worker.server_mut().census_named("Drone", sea).unwrap();
        x.map(|x| census.report_values(77, Some([x, 9.0, 0.0]), &[]).unwrap())
    };
    (0..2).for_each(|_| tick(&mut workers));
    let drone = report(&mut workers[0], Some(1030.0));
    tick(&mut workers);
    for _ in 0..30 {
        assert_eq!([report(&mut workers[0], None), report(&mut workers[1], Some(1031.0))], [None, drone]);
        tick(&mut workers);
    }
}

#[test]
fn a_node_with_other_declarations_is_not_heeded() {
    let mut gateway = Gateway::new(&declarations(3), Identity::new(0, 1)).unwrap();
    let [mut worker, _] = pair();
    gateway.post().filter(|(to, _)| *to == Address::Worker(0)).for_each(|(_, message)| worker.receive(message));
    assert_eq!(worker.counters().malformed, 1);
    assert!(worker.tick(Duration::ZERO, |_, _| Vec::new()).all(|(to, _)| matches!(to, Address::Worker(_))));
}
