//! Either end starting, stopping or being replaced.

use bevy_app::{App, AppExit, Last, OnAppExitSystems};
use bevy_ecs::prelude::*;
use kenning::bevy::{ClientPlugin, ControlledBy, Host, Mirror, Remote, Tick};
use kenning::client::{ClientEvent, DisconnectCause};
use kenning::{Archetype, CloseReason, Ending};

use crate::game::{self, Game, NEAR, log, wolf};

fn game_with_a_wolf() -> Game {
    let mut game = Game::new();
    game.spawn(wolf(NEAR, 1));
    game.wait_for_healths(&[1]);
    game
}

fn disconnection(game: &mut Game) -> DisconnectCause {
    let cause = |game: &Game| {
        log(&game.client).events.iter().find_map(|event| match event {
            ClientEvent::Disconnected { cause, .. } => Some(cause.clone()),
            _ => None,
        })
    };
    game.run_until(|game| cause(game).is_some());
    cause(game).unwrap()
}

#[test]
fn a_kicked_client_loses_its_mirrors() {
    let mut game = game_with_a_wolf();
    let session = game.session();
    game.host().kick(session, 100, "").unwrap();
    assert!(matches!(disconnection(&mut game), DisconnectCause::Closed { reason: CloseReason::Kicked, .. }));
    assert_eq!(game.wolves(), []);
}

#[test]
fn removing_or_replacing_the_remote_says_goodbye_and_despawns_its_mirrors() {
    let mut game = game_with_a_wolf();
    game.connect();
    game.run_until(|game| game.remote().store().complete());
    assert_eq!(game.wolves().len(), 1);
    game.client.world_mut().remove_resource::<Remote>();
    game.run_until(|game| log(&game.server).endings == [Ending::Left; 2]);
    assert_eq!(game.wolves(), []);
}

#[test]
fn a_client_that_exits_says_goodbye() {
    let mut game = game_with_a_wolf();
    game.client.world_mut().write_message(AppExit::Success);
    game.run_until(|game| log(&game.server).endings == [Ending::Left]);
}

#[test]
fn a_server_that_exits_tells_its_clients() {
    let mut game = game_with_a_wolf();
    // The server waits for its clients to hear, so this one must be read meanwhile.
    let mut remote = game.client.world_mut().remove_resource::<Remote>().unwrap();
    let listener = std::thread::spawn(move || {
        std::iter::from_fn(|| remote.wait(game::PATIENCE))
            .find(|event| matches!(event, ClientEvent::Disconnected { .. }))
    });
    game.server.world_mut().write_message(AppExit::Success);
    game.server.update();
    let Some(ClientEvent::Disconnected { cause, .. }) = listener.join().unwrap() else { panic!("it was not told") };
    assert!(matches!(cause, DisconnectCause::Closed { reason: CloseReason::Shutdown, .. }), "{cause}");
}

/// Bevy ends an app whose last window has closed in this way, and runs no update after it.
fn exit_late_in_last(app: &mut App) {
    let exit = |mut exits: MessageWriter<AppExit>| _ = exits.write(AppExit::Success);
    // The wait puts it behind any system that is not in the set.
    app.add_systems(Last, (|_: &mut World| {}, || {}, |_: &mut World| {}, exit).chain().before(OnAppExitSystems));
    app.add_systems(Last, check_gone.after(OnAppExitSystems));
    app.update();
}

fn check_gone(world: &mut World) {
    assert!(!world.contains_resource::<Host>() && !world.contains_resource::<Remote>());
}

#[test]
fn an_exit_as_late_as_a_closed_windows_is_told_to_the_other_end() {
    let mut game = game_with_a_wolf();
    exit_late_in_last(&mut game.client);
    game.run_until(|game| log(&game.server).endings == [Ending::Left]);
    exit_late_in_last(&mut game.server);
}

#[test]
fn a_resource_scope_at_either_end_loses_nothing() {
    let mut game = game_with_a_wolf();
    let session = game.session();
    let (dead, freed) = (game.spawn(wolf(NEAR, 2)), game.spawn((wolf(NEAR, 3), ControlledBy(session))));
    game.wait_for_healths(&[1, 2, 3]);
    let mirror = game.wolves()[0].0;
    game.client.world_mut().resource_scope(|_, _: Mut<Remote>| {});
    game.server.world_mut().resource_scope(|world, _: Mut<Host>| {
        world.despawn(dead);
        world.entity_mut(freed).remove::<ControlledBy>();
    });
    game.wait_for_healths(&[1, 3]);
    assert_eq!((game.wolves()[0].0, game.host().controlled(session)), (mirror, None));
}

#[test]
fn a_new_host_replicates_the_world_as_it_stands() {
    let mut game = Game::new();
    let [dead, hurt, _] = [1, 2, 3].map(|health| game.spawn(wolf(NEAR, health)));
    game.wait_for_healths(&[1, 2, 3]);
    game.server.add_systems(Tick, |mut commands: Commands, mut is_done: Local<bool>| {
        if !std::mem::replace(&mut *is_done, true) {
            commands.remove_resource::<Host>();
        }
    });
    game.run_until(|game| !game.server.world().contains_resource::<Host>());
    game.on_server(dead).despawn();
    game.server.update();

    game.server.insert_resource(game::host());
    game.connect();
    game.wait_for_healths(&[2, 3]);
    game.edit(hurt).health = 4;
    game.wait_for_healths(&[3, 4]);
}

#[test]
fn a_server_that_declares_an_archetype_otherwise_stops_the_client_and_says_how() {
    #[derive(Component, Archetype, Mirror, Default)]
    struct Wolf {
        #[net(position)]
        at: [f32; 2],
        hp: f32,
    }
    let mut game = Game::new();
    game.client = game::client(ClientPlugin::default().mirror::<Wolf>());
    game.connect();
    let cause = disconnection(&mut game).to_string();
    assert!(cause.contains("Wolf") && cause.contains("\"hp\""), "{cause}");
}
