//! When the client's world shows what the server did.

use bevy_ecs::prelude::*;
use kenning::Route;
use kenning::bevy::{Replicated, Tick};
use kenning::client::ClientEvent;

use crate::game::{Game, Howl, NEAR, Wave, Wolf, delayed, log, mirrors, wolf};

/// Runs until `is_shown`, which must become so in the update in which the render tick reaches the server's next.
#[track_caller]
fn is_shown_at_the_next_tick(game: &mut Game, mut is_shown: impl FnMut(&mut Game) -> bool) {
    let next = game.host().last_tick() + 1;
    game.run_until(|game| {
        let (ahead, is_shown) = (game.remote().render_tick() - next as f64, is_shown(game));
        // The render tick is read just after the timeline is polled, so it may have gone on.
        assert!(ahead >= 0.0 || !is_shown, "it is shown {} ticks early", -ahead);
        if ahead >= 0.0 && !is_shown {
            game.client.update();
        }
        ahead >= 0.0
    });
    assert!(is_shown(game));
}

#[test]
fn entities_appear_change_and_vanish_and_events_come_at_their_tick() {
    let mut game = Game::with(mirrors(), delayed());
    let ash = game.spawn(wolf(NEAR, 1));
    is_shown_at_the_next_tick(&mut game, |game| !game.wolves().is_empty());
    game.edit(ash).health = 2;
    is_shown_at_the_next_tick(&mut game, |game| game.wolves()[0].1.health == 2);
    let session = game.session();
    game.host().emit(Route::Session(session), &Howl { loudness: 3 }).unwrap();
    is_shown_at_the_next_tick(&mut game, |game| log(&game.client).howls == [3]);

    let (reference, mirror) = (game.on_server(ash).get::<Replicated>().unwrap().reference(), game.wolves()[0].0);
    game.on_server(ash).despawn();
    is_shown_at_the_next_tick(&mut game, |game| {
        let is_gone = game.wolves().is_empty();
        assert_eq!(game.remote().entity(reference), (!is_gone).then_some(mirror));
        is_gone
    });
}

#[test]
fn a_bullet_flies_on_to_the_wall_after_the_newest_frame_has_lost_it() {
    let mut game = Game::with(mirrors(), delayed());
    game.spawn(wolf(NEAR, 1));
    game.wait_for_healths(&[1]);
    let first = game.host().last_tick() as f64;
    game.server.add_systems(Tick, |bullet: Single<(Entity, &mut Wolf)>, mut commands: Commands| {
        let (entity, mut bullet) = bullet.into_inner();
        bullet.at.x += 0.25;
        if bullet.at.x > 150.0 {
            commands.entity(entity).despawn();
        }
    });
    let mut was_drawn_after_it_left = false;
    game.run_until(|game| {
        let Some((_, bullet)) = game.wolves().pop() else { return true };
        let flown = 0.25 * (game.remote().render_tick() - first).clamp(0.0, 201.0);
        assert!((f64::from(bullet.at.x) - 100.0 - flown).abs() <= 0.06, "{bullet:?} after {flown} m");
        was_drawn_after_it_left |= game.remote().newest().is_empty();
        false
    });
    assert!(was_drawn_after_it_left && game.remote().render_tick() >= first + 201.0);
}

#[test]
fn messages_keep_their_order_and_wait_for_their_frame() {
    let mut game = Game::with(mirrors(), delayed());
    let sequence = game.remote().client_mut().send(&Wave {}).unwrap();
    game.run_until(|game| matches!(log(&game.client).events.last(), Some(ClientEvent::CommandSettled { .. })));
    assert_eq!(game.remote().store().last_applied(), sequence);

    // What is left of a session is due as soon as it ends.
    let session = game.session();
    game.spawn(wolf(NEAR, 1));
    game.host().emit(Route::Session(session), &Howl { loudness: 3 }).unwrap();
    game.run_until(|game| !game.remote().newest().is_empty());
    game.remote().close();
    game.client.update();
    let log = log(&game.client);
    assert!(matches!(log.events[..], [.., ClientEvent::SessionEnded, ClientEvent::Disconnected { .. }]));
    assert_eq!(log.howls, [3]);
    assert_eq!(game.wolves(), []);
}

#[test]
fn without_the_timeline_the_mirrors_are_the_newest_frame() {
    for config in [delayed(), delayed().timeline()] {
        let mut game = Game::with(mirrors().without_timeline(), config);
        let ash = game.spawn(wolf(NEAR, 1));
        game.run_until(|game| !game.remote().newest().is_empty());
        assert_eq!((game.wolves().len(), game.remote().store().len()), (1, 1));
        game.on_server(ash).despawn();
        game.run_until(|game| game.remote().newest().is_empty());
        assert_eq!(game.wolves(), []);
    }
}
