//! Each end learns why the other has gone.

use std::time::Instant;

use kenning::client::{ClientConfig, DisconnectCause};
use kenning::{CloseReason, Ending};
use kenning_net::{Net, NetConfig};

use crate::game::{BANNED, Game, PATIENCE, Player, Say, Transport, picture};

over_each_transport!(
    a_rejected_client_is_told_the_code_and_stops,
    a_kick_arrives_behind_all_that_was_sent_before_it,
    dropping_a_connection_sends_its_commands_and_a_goodbye,
    a_shutdown_tells_every_client,
    dropping_the_net_loses_the_link,
);

fn a_rejected_client_is_told_the_code_and_stops(transport: Transport) {
    let mut game = Game::new(transport);
    let mut player = Player::new(&game.url(), ClientConfig::default().token("banned"));
    game.run_until(|_| player.poll().disconnection().is_some());
    assert_eq!(player.close(), (CloseReason::Rejected, BANNED, "not you", false));
    assert_eq!(game.net.link_count(), 0);
}

fn a_kick_arrives_behind_all_that_was_sent_before_it(transport: Transport) {
    let mut game = Game::new(transport);
    let (mut player, session) = game.join();
    for seed in 0..14 {
        game.mural(picture(seed));
    }
    game.tick();
    game.server.kick(session, 117, "cheating").unwrap();
    game.tick();
    // Input that a server leaves unread makes its system reset the connection.
    player.connection.client_mut().send(&Say::new(1)).unwrap();
    player.connection.flush();
    game.run_until(|_| player.poll().disconnection().is_some());
    assert_eq!(player.close(), (CloseReason::Kicked, 117, "cheating", false));
}

fn dropping_a_connection_sends_its_commands_and_a_goodbye(transport: Transport) {
    let mut game = Game::new(transport);
    let (mut player, session) = game.join();
    player.connection.client_mut().send(&Say::new(8)).unwrap();
    drop(player);
    game.run_until(|game| game.ending(session).is_some());
    assert_eq!((game.ending(session), game.said(), game.net.link_count()), (Some(Ending::Left), vec![8], 0));
}

fn a_shutdown_tells_every_client(transport: Transport) {
    let mut game = Game::new(transport);
    let (welcomed, _) = game.join();
    let silent = Player::new(&game.url(), ClientConfig::default());
    game.run_until(|game| game.net.link_count() == 2);
    let address = game.address();

    let closing = game.net.shut_down(&mut game.server, game.started.elapsed());
    let waiter = std::thread::spawn(|| closing.wait());
    for mut player in [welcomed, silent] {
        while player.disconnection().is_none() {
            player.events.push(player.connection.wait(PATIENCE).unwrap());
        }
        assert_eq!(player.close(), (CloseReason::Shutdown, 0, "", true));
    }
    waiter.join().unwrap();
    // quinn lets go of its socket in a task of its own.
    let started = Instant::now();
    while let Err(error) = Net::listen(transport.listen(NetConfig::default(), address)) {
        assert!(transport == Transport::WebTransport && started.elapsed() < PATIENCE, "{error}");
        std::thread::yield_now();
    }
}

fn dropping_the_net_loses_the_link(transport: Transport) {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    for config in [NetConfig::default(), NetConfig::default().runtime(runtime.handle().clone())] {
        let mut game = Game::with(transport, config, |_| {});
        let (mut player, _) = game.join();
        drop(game);
        while player.disconnection().is_none() {
            player.events.push(player.connection.wait(PATIENCE).unwrap());
        }
        assert_eq!(player.disconnection(), Some((&DisconnectCause::Lost, true)));
    }
}
