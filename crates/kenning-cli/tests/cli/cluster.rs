//! A mesh on a cluster of brokers.

mod connections;
mod leases;
mod operations;

use std::time::{Duration, Instant};

use kenning::mesh::Bus;
use kenning_client::{ClientConfig, ClientEvent};
use kenning_net::Connection;

use crate::broker::{Broker, Observer, cluster};
use crate::mesh::{config, declarations, has_signs_from, start_gateway, start_worker, until_all};
use crate::running::{Player, Running, WORLD};

/// Longer than a lease, and than the grace.
const LONG_ENOUGH_TO_LOSE: Duration = Duration::from_secs(7);

/// Two workers, and some gateways with a player each.
struct Mesh {
    players: Vec<Player>,
    gateways: Vec<Running>,
    west: Running,
    east: Running,
}

impl Mesh {
    /// Each node is told of one server.
    fn new([west, east]: [&Broker; 2], gateways: &[&Broker]) -> Self {
        let (west, east) = (start_worker(west, "west", 100), start_worker(east, "east", 200));
        let mut mesh = Self { players: Vec::new(), gateways: Vec::new(), west, east };
        gateways.iter().for_each(|broker| mesh.add_gateway(broker));
        mesh
    }

    fn add_gateway(&mut self, broker: &Broker) {
        // It may wait for an election, and a player that is not polled for so long loses its session.
        let (gateway, url) = std::thread::scope(|scope| {
            let starting = scope.spawn(|| start_gateway(broker, "127.0.0.1:0"));
            until_all(&mut self.players, "the gateway has started", |_| starting.is_finished());
            starting.join().unwrap()
        });
        let connection = Connection::open(&url, ClientConfig::default()).unwrap();
        self.gateways.push(gateway);
        self.players.push(Player { connection, events: Vec::new() });
        until_all(&mut self.players, "they have the world", has_signs_from([100, 200]));
        self.players.last_mut().unwrap().events.clear();
    }

    /// Plays until `end`, and then until all is whole. No player may have lost its session, or a sign.
    #[track_caller]
    fn assert_only_paused(&mut self, end: Instant) {
        until_all(&mut self.players, "the world is whole", |player| {
            let is_frame = |event: &_| matches!(event, ClientEvent::Frame(frame) if !frame.reset);
            assert_eq!(player.events.iter().find(|event| !is_frame(event)).map(|it| format!("{it:?}")), None);
            assert_eq!(player.counts().len(), 40);
            Instant::now() >= end && has_signs_from([100, 200])(player)
        });
    }
}

/// Shows what each node said, if the test has failed.
impl Drop for Mesh {
    fn drop(&mut self) {
        if std::thread::panicking() {
            for player in &self.players {
                println!("a player has {:?}, after {:?}", player.counts(), player.events.last());
            }
            for node in self.gateways.iter_mut().chain([&mut self.west, &mut self.east]) {
                node.signal("KILL");
                println!("{:?}", node.finish());
            }
        }
    }
}

/// The server that fails has the bucket's lead, a worker and a gateway. Its worker has a standby elsewhere.
fn outlive_a_server(host: &str, signal: &str) {
    let mut brokers = cluster(host);
    drop(Bus::worker(&config(&brokers[0]), &declarations(WORLD), "west").unwrap());
    let leader = Observer::new(&brokers[0]).leader_of_three();
    brokers.swap(0, leader);
    let mut mesh = Mesh::new([&brokers[0], &brokers[1]], &[&brokers[0], &brokers[2]]);
    let _standbys = [start_worker(&brokers[1], "west", 300), start_worker(&brokers[2], "east", 400)];
    mesh.assert_only_paused(Instant::now() + Duration::from_secs(1));

    brokers[0].signal(signal);
    let failed = Instant::now();
    if signal == "STOP" {
        until_all(&mut mesh.players[1..], "it is missed", |player| !player.store().complete());
        mesh.assert_only_paused(failed);
        println!("recovery from a silent server: {:.1?}", failed.elapsed());
    }
    mesh.add_gateway(&brokers[1]);
    println!("a gateway has joined after the loss of the bucket's leader: {:.1?}", failed.elapsed());
    mesh.assert_only_paused((failed + LONG_ENOUGH_TO_LOSE).max(Instant::now() + Duration::from_secs(2)));
    if signal == "STOP" {
        brokers[0].signal("CONT");
        mesh.assert_only_paused(Instant::now() + Duration::from_secs(2));
    }

    mesh.west.signal("KILL");
    until_all(&mut mesh.players, "the standby has taken over", has_signs_from([200, 300]));
}

#[test]
fn a_silent_server_costs_only_a_pause() {
    outlive_a_server("127.0.0.1", "STOP");
}

#[test]
fn a_dead_server_costs_only_a_pause_when_the_url_has_a_host_name() {
    outlive_a_server("localhost", "KILL");
}
