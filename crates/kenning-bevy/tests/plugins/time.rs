//! `Res<Time>`, inside `Tick` and outside it.

use std::time::Duration;

use bevy_app::{App, PostUpdate};
use bevy_ecs::prelude::*;
use bevy_time::{DelayedCommandsExt, Time, TimePlugin, TimeUpdateStrategy, Virtual};
use kenning::bevy::Tick;

use crate::game::{Game, NEAR, Wolf, all, wolf};

const FRAME: Duration = Duration::from_millis(100);

#[derive(Resource, Default)]
struct Seen(Vec<Time>);

/// An app that is a second old, and whose frames are far longer than its ticks.
fn app_with_time() -> App {
    let mut app = App::new();
    app.add_plugins(TimePlugin).insert_resource(TimeUpdateStrategy::ManualDuration(FRAME));
    (0..=10).for_each(|_| app.update());
    app
}

fn times_in_ticks(app: App) -> (Game, Vec<Time>) {
    let mut game = Game::on(app);
    game.server.init_resource::<Seen>().add_systems(Tick, |time: Res<Time>, mut seen: ResMut<Seen>| seen.0.push(*time));
    for _ in 0..5 {
        // Long enough for several ticks in one update.
        std::thread::sleep(Duration::from_millis(12));
        game.tick();
    }
    let Seen(times) = game.server.world_mut().remove_resource().unwrap();
    game.server.init_resource::<Seen>();
    let period = game.host().tick_period();
    assert!(times.len() > 5);
    for pair in times.windows(2) {
        assert_eq!((pair[1].delta(), pair[1].elapsed() - pair[0].elapsed()), (period, period));
    }
    (game, times)
}

#[test]
fn time_steps_by_the_period_in_a_tick_and_is_the_frames_outside() {
    let (mut game, times) = times_in_ticks(app_with_time());
    assert!(times[0].elapsed() > Duration::from_secs(1), "the ticks' clock starts at the app's age");
    game.server.add_systems(PostUpdate, |time: Res<Time>| assert_eq!(time.delta(), FRAME));
    game.tick();
}

#[test]
fn a_tick_has_time_even_where_the_app_has_none() {
    let (game, _) = times_in_ticks(App::new());
    assert!(!game.server.world().contains_resource::<Time>());
}

#[test]
fn a_command_that_a_tick_delays_waits_as_long_as_it_was_told() {
    let mut game = Game::on(app_with_time());
    // The frame's clock is now far ahead of the tick's.
    (0..100).for_each(|_| game.server.update());
    game.server.add_systems(Tick, |mut commands: Commands, mut is_done: Local<bool>| {
        if !std::mem::replace(&mut *is_done, true) {
            commands.delayed().duration(FRAME * 10).spawn(wolf(NEAR, 1));
        }
    });
    game.tick();
    let now = |game: &Game| game.server.world().resource::<Time<Virtual>>().elapsed();
    let asked = now(&game);
    game.run_until(|game| !all::<Wolf>(&mut game.server).is_empty());
    assert_eq!(now(&game) - asked, FRAME * 10);
}
