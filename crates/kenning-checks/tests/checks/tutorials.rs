//! Each release's tutorial server, built on today's crates.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use kenning::Value;
use kenning::client::{ClientConfig, Store};
use kenning::net::Connection;
use kenning_checks::releases;

struct Game(Child);

impl Drop for Game {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

#[track_caller]
fn wait_until(player: &mut Connection, condition: impl Fn(&Store) -> bool) {
    let started = Instant::now();
    while !condition(player.store()) {
        assert!(started.elapsed() < Duration::from_secs(60), "it never happened");
        player.wait(Duration::from_millis(10));
    }
}

#[test]
fn each_released_tutorial_lets_a_hero_walk() {
    for release in releases() {
        let name = format!("hamlet-{}", release.file_name().unwrap().display()).replace('.', "_");
        let binary = Path::new(env!("CARGO_BIN_EXE_hamlet-0_1_0")).with_file_name(name);
        let mut game = Game(Command::new(binary).arg("127.0.0.1:0").stdout(Stdio::piped()).spawn().unwrap());
        let said = BufReader::new(game.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let mut player = Connection::open(said.rsplit(' ').next().unwrap(), ClientConfig::default()).unwrap();

        wait_until(&mut player, |store| store.complete() && !store.owned().is_empty());
        let east = |store: &Store| store.owned()[0].position().unwrap()[0];
        let start = east(player.store());
        player.client_mut().send_values("Walk", &[("east", Value::Int(1)), ("south", Value::Int(0))]).unwrap();
        wait_until(&mut player, |store| east(store) > start + 1.0);
    }
}
