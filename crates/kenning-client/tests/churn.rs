//! A client's memory while movers come and go. It counts the whole heap, so it is a program of its own.

#[path = "client/game.rs"]
mod game;

use std::alloc::System;
use std::collections::VecDeque;

use kenning_client::ClientConfig;
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

use self::game::{Game, spawn};

#[global_allocator]
static HEAP: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

/// What the client holds after some seconds in which one bird circles throughout, and 40 others live two seconds each.
fn bytes_after(seconds: u32, config: ClientConfig, draws: bool) -> usize {
    let mut game = Game::new(config, 1);
    let mut birds = VecDeque::from([game.spawn([500.0; 2])]);
    for _ in 0..60 * seconds {
        game.advance(|server, tick| {
            birds.push_back(spawn(server, [500.0; 2]));
            if birds.len() > 41 {
                server.despawn(birds.remove(1).unwrap()).unwrap();
            }
            for &bird in &birds {
                server.set_position(bird, [500.0 + tick.sin(), 500.0 + tick.cos()]).unwrap();
                server.set_values(bird, &[("heading", tick.into())]).unwrap();
            }
        });
        let now = game.now();
        while game.client.poll_timeline(now).is_some() {}
        let tick = game.client.render_tick(now);
        assert!(!draws || game.client.timeline().entities().all(|bird| bird.drawn_position(tick).is_some()));
    }
    assert_eq!(game.client.timeline().len(), 41);
    let region = Region::new(HEAP);
    drop(game.client);
    region.change().bytes_deallocated
}

#[test]
fn paths_and_the_timeline_do_not_grow() {
    let config = ClientConfig::default;
    for (config, draws) in [(config(), false), (config(), true), (config().timeline().render_delay(10.0), true)] {
        let [early, late] = [10, 40].map(|seconds| bytes_after(seconds, config.clone(), draws));
        assert!(late < early + early / 10 && late < 1 << 20, "{early} bytes and then {late}");
    }
}
