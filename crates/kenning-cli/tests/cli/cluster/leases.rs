//! Who has a worker's place, when its game or the bucket fails.

use std::time::{Duration, Instant};

use kenning::mesh::{Bus, Declarations, Layout, MeshError};

use super::{LONG_ENOUGH_TO_LOSE, Mesh};
use crate::broker::{Broker, cluster};
use crate::mesh::{config, declarations, has_signs_from, start_worker, until_all};
use crate::running::WORLD;

#[test]
fn a_broker_that_has_lost_its_store_takes_new_nodes_and_displaces_none() {
    let mut broker = Broker::new();
    let mut mesh = Mesh::new([&broker; 2], &[&broker]);
    let _standby = start_worker(&broker, "west", 300);
    mesh.assert_only_paused(Instant::now() + Duration::from_secs(1));

    broker.kill();
    std::fs::remove_dir_all(broker.folder.path("jetstream")).unwrap();
    broker.start();
    let (restarted, _new_standby) = (Instant::now(), start_worker(&broker, "east", 400));
    let (config, other) = (config(&broker), declarations(&WORLD.replace("rate = 1000", "rate = 9")));
    let stranger = std::thread::spawn(move || Bus::worker(&config, &other, "east").map(drop));
    mesh.add_gateway(&broker);
    mesh.assert_only_paused(restarted + LONG_ENOUGH_TO_LOSE);
    assert!(matches!(stranger.join().unwrap(), Err(MeshError::Declarations(_))));
}

#[test]
fn a_hung_game_gives_way_to_its_standby_and_never_plays_again() {
    let broker = Broker::new();
    let mut mesh = Mesh::new([&broker; 2], &[&broker]);
    let _standby = start_worker(&broker, "west", 300);
    mesh.west.write("hang\n");
    until_all(&mut mesh.players, "the standby has taken over", has_signs_from([200, 300]));
    mesh.west.write("go on\n");
    assert!(mesh.west.line_with("the game ").contains("stops: another process has claimed worker.0"));
}

#[test]
fn a_frozen_worker_that_was_replaced_never_plays_again() {
    let broker = Broker::new();
    let mut mesh = Mesh::new([&broker; 2], &[&broker]);
    let _standby = start_worker(&broker, "west", 300);
    mesh.west.signal("STOP");
    until_all(&mut mesh.players, "the standby has taken over", has_signs_from([200, 300]));
    mesh.west.signal("CONT");
    assert!(mesh.west.line_with("the game ").contains("stops: another process has claimed worker.0"));
}

#[test]
fn a_game_that_is_slow_to_load_keeps_its_place() {
    let broker = Broker::new();
    let join = || Bus::worker(&config(&broker), &declarations(WORLD), "west");
    let (mut bus, _) = join().unwrap();
    std::thread::sleep(LONG_ENOUGH_TO_LOSE);
    assert!(matches!(join(), Err(MeshError::Owned(_))));
    bus.receive(|_| {}).unwrap();
}

#[test]
fn a_hung_game_with_no_standby_plays_on() {
    let broker = Broker::new();
    let join = || Bus::worker(&config(&broker), &declarations(WORLD), "west");
    let (mut bus, _) = join().unwrap();
    bus.receive(|_| {}).unwrap();
    std::thread::sleep(LONG_ENOUGH_TO_LOSE);
    bus.receive(|_| {}).unwrap();
    assert!(matches!(join(), Err(MeshError::Owned(_))));
}

#[test]
fn workers_that_start_together_on_a_cluster_keep_their_handles_apart() {
    let (brokers, names) = (cluster("127.0.0.1"), ["a", "b", "c", "d", "e", "f"]);
    let layout = names.iter().fold(Layout::new(), |layout, name| layout.worker(*name, []));
    let declarations = Declarations::new(toml::from_str(WORLD).unwrap(), layout).unwrap();
    let first_handle = |index: usize| {
        let (_bus, mut worker) = Bus::worker(&config(&brokers[index % 3]), &declarations, names[index]).unwrap();
        worker.server_mut().spawn_values("Note", None, &[]).unwrap()
    };
    let mut handles = Vec::new();
    for _ in 0..4 {
        std::thread::scope(|scope| {
            let workers = [0, 1, 2, 3, 4, 5].map(|index| scope.spawn(move || first_handle(index)));
            handles.extend(workers.map(|worker| worker.join().unwrap()));
        });
    }
    assert!((0..handles.len()).all(|index| !handles[..index].contains(&handles[index])), "{handles:?}");
}
