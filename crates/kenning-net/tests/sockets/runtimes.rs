//! Both ends in async code, and a game loop that never yields to its runtime.

use std::time::Duration;

use kenning::client::{ClientConfig, ClientEvent, DisconnectCause};
use kenning::{CloseReason, Route};
use kenning_net::{Connection, NetConfig};
use tokio::runtime::{Builder, Handle, Runtime};

use crate::game::{Game, News, PATIENCE, Player, Say, Transport, Wolf};
use crate::relay::Relay;

over_each_transport!(
    both_ends_share_one_thread_of_the_callers,
    a_waiting_client_reconnects_by_itself,
    async_code_can_drop_a_connection_whose_link_is_dead,
    a_game_loop_under_tokio_main_is_never_starved,
    links_that_come_and_go_on_several_threads_each_get_their_own_bytes,
);

fn both_ends_share_one_thread_of_the_callers(transport: Transport) {
    let test = async {
        let mut game = Game::with(transport, NetConfig::default().runtime(Handle::current()), |_| {});
        let config = ClientConfig::default().reconnect(false);
        let mut connection = Connection::open_any_on(&Handle::current(), [game.url()], config).unwrap();
        let client = tokio::spawn(async move {
            let mut last = None;
            while let Some(event) = connection.next().await {
                if let ClientEvent::Welcomed { .. } = event {
                    connection.client_mut().send(&Say::new(5)).unwrap();
                }
                last = Some(event);
            }
            last
        });
        while game.said() != [5] {
            game.tick();
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        game.net.shut_down(&mut game.server, game.started.elapsed()).await;
        client.await.unwrap()
    };
    let runtime = Builder::new_current_thread().enable_all().build().unwrap();
    let last = runtime.block_on(async { tokio::time::timeout(PATIENCE, test).await }).unwrap();
    let Some(ClientEvent::Disconnected { cause: DisconnectCause::Closed { reason, .. }, .. }) = last else {
        panic!("expected a Close, and got {last:?}")
    };
    assert_eq!(reason, CloseReason::Shutdown);
}

fn a_waiting_client_reconnects_by_itself(transport: Transport) {
    let mut game = Game::new(transport);
    let mut relay = Relay::to(transport, game.address());
    let (mut player, session) = game.join_at(&transport.url(relay.address()));
    relay.cut();
    relay.mend();
    game.server.emit(Route::Session(session), &News { number: 1 }).unwrap();
    let player = game.run_during(move || {
        while !matches!(player.events.last(), Some(ClientEvent::Event(_))) {
            player.events.push(player.connection.wait(PATIENCE).unwrap());
        }
        player
    });
    assert_eq!(player.welcomes(), [false, true]);
}

fn async_code_can_drop_a_connection_whose_link_is_dead(transport: Transport) {
    let mut game = Game::new(transport);
    let mut relay = Relay::to(transport, game.address());
    let (mut player, _) = game.join_at(&transport.url(relay.address()));
    relay.cut();
    player.connection.client_mut().send(&Say::new(1)).unwrap();
    game.run_during(move || Builder::new_current_thread().build().unwrap().block_on(async { drop(player) }));
    assert_eq!(game.said(), [0; 0]);
}

/// tokio lets a task make 128 reads and writes between yields.
fn a_game_loop_under_tokio_main_is_never_starved(transport: Transport) {
    Runtime::new().unwrap().block_on(async {
        let mut game = Game::new(transport);
        let wolf = game.wolf([100.0, 100.0], 0);
        let (mut player, _) = game.join();
        for health in 1..150 {
            game.server.set(wolf, Wolf::HEALTH, health).unwrap();
            game.run_until(|_| player.poll().healths() == [health]);
        }
    });
}

fn links_that_come_and_go_on_several_threads_each_get_their_own_bytes(transport: Transport) {
    let mut game = Game::with(transport, NetConfig::default().threads(3), |_| {});
    let mut players = Vec::new();
    for round in 0..3 {
        players.extend((0..5).map(|_| game.join()));
        for (number, (_, session)) in (round * 100..).zip(&players) {
            game.server.emit(Route::Session(*session), &News { number }).unwrap();
        }
        for (number, (player, _)) in (round * 100..).zip(&mut players) {
            game.run_until(|_| last_news(player.poll()) == Some(number));
        }
        // The next to come take their places.
        players.drain(..3);
        game.run_until(|game| game.net.link_count() == players.len());
    }
}

fn last_news(player: &Player) -> Option<u32> {
    player.events.iter().rev().find_map(|event| match event {
        ClientEvent::Event(event) => event.get::<News>().map(|news| news.number),
        _ => None,
    })
}

/// With this many, the thread dozes between reads.
#[test]
fn a_crowd_is_heard_and_answered() {
    let mut game = Game::new(Transport::Tcp);
    let mut players = Vec::from_iter((0..140).map(|_| Player::new(&game.url(), ClientConfig::default())));
    game.run_until(|_| players.iter_mut().filter_map(|it| it.poll().welcomes().pop()).count() == 140);
    (0..).zip(&mut players).for_each(|(number, it)| _ = it.connection.client_mut().send(&Say::new(number)).unwrap());
    game.server.emit(Route::Everyone, &News { number: 7 }).unwrap();
    game.run_until(|game| players.iter_mut().all(|it| last_news(it.poll()) == Some(7)) && game.said().len() == 140);
    let mut said = game.said();
    said.sort_unstable();
    assert_eq!(said, Vec::from_iter(0..140));
}
