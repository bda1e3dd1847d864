//! Commands, events and requests, as Bevy's messages.

use bevy_ecs::prelude::*;
use kenning::bevy::{FromClient, GroupAsked, Host, Mirrored, Tick};
use kenning::client::{ClientEvent, CommandOutcome};
use kenning::{Reference, Refusal, Route};

use crate::game::{Feed, Game, Howl, Listing, NEAR, Wave, Wolf, all, log, wolf};

fn feed(mut orders: MessageReader<FromClient<Feed>>, mut host: ResMut<Host>, mut wolves: Query<&mut Wolf>) {
    for order in orders.read() {
        match host.entity(order.command.wolf) {
            Some(wolf) => {
                wolves.get_mut(wolf).unwrap().health += 10;
                host.emit(Route::Session(order.session), &Howl { loudness: 3 }).unwrap();
            }
            None => host.refuse(&order.received, 404).unwrap(),
        }
    }
}

#[test]
fn a_command_is_applied_or_refused_and_an_event_comes_back() {
    let mut game = Game::new();
    game.server.add_systems(Tick, feed);
    game.spawn(wolf(NEAR, 1));
    game.wait_for_healths(&[1]);
    let mirror = game.wolves()[0].0;
    let wolf = game.client.world().get::<Mirrored>(mirror).unwrap().reference().unwrap();
    game.remote().client_mut().send(&Feed { wolf }).unwrap();
    game.remote().client_mut().send(&Feed { wolf: Reference::NONE }).unwrap();
    game.remote().client_mut().send(&Wave {}).unwrap();

    let outcomes = |game: &Game| -> std::collections::BTreeMap<_, _> {
        let settled = |event: &ClientEvent| match event {
            ClientEvent::CommandSettled { sequence, outcome, .. } => Some((*sequence, *outcome)),
            _ => None,
        };
        log(&game.client).events.iter().filter_map(settled).collect()
    };
    game.run_until(|game| outcomes(game).len() == 3);
    let expected = [CommandOutcome::Applied, CommandOutcome::Refused(Refusal::from_code(404)), CommandOutcome::Applied];
    assert_eq!(outcomes(&game).into_values().collect::<Vec<_>>(), expected);
    assert_eq!((game.wolves()[0].1.health, &log(&game.client).howls[..]), (11, &[3][..]));
    assert_eq!(log(&game.server).untyped_commands, ["Wave"]);
}

#[test]
fn an_allowed_group_brings_entities_that_have_no_position() {
    let mut game = Game::new();
    game.server.add_systems(Tick, |mut requests: ResMut<Messages<GroupAsked>>| {
        requests.drain().filter(|asked| asked.0.key() == 1).for_each(|asked| asked.0.allow());
    });
    for seller in [1, 2] {
        game.spawn(Listing { seller });
        game.remote().client_mut().subscribe("shops", seller).unwrap();
    }
    let is_answer = |event: &&ClientEvent| matches!(event, ClientEvent::RequestSettled { .. });
    game.run_until(|game| log(&game.client).events.iter().filter(is_answer).count() == 2);
    assert!(all::<Listing>(&mut game.client).iter().map(|(_, listing)| listing.seller).eq([1]));
}
