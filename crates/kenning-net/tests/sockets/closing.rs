//! Each end learns why the other has gone.

use std::env;
use std::process::{self, Command, Stdio};
use std::time::Instant;

use kenning::client::{ClientConfig, DisconnectCause};
use kenning::{CloseReason, Ending};
use kenning_net::{Net, NetConfig};

use crate::game::{BANNED, Game, PATIENCE, Player, Say, Transport, picture};

over_each_transport!(
    a_rejected_client_is_told_the_code_and_stops,
    a_kick_arrives_behind_all_that_was_sent_before_it,
    dropping_a_connection_sends_its_commands_and_a_goodbye,
    a_process_that_exits_at_once_loses_neither,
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

const VISITED_URL: &str = "KENNING_TEST_VISITED_URL";

#[test]
#[ignore = "it is the child process of another test"]
fn visitor() {
    let Ok(url) = env::var(VISITED_URL) else { return };
    let mut player = Player::new(&url, ClientConfig::default());
    while player.welcomes().is_empty() {
        player.events.push(player.connection.wait(PATIENCE).unwrap());
    }
    player.connection.client_mut().send(&Say::new(8)).unwrap();
    drop(player);
    process::exit(0);
}

/// An exit only races the last bytes, so there are several visits.
fn a_process_that_exits_at_once_loses_neither(transport: Transport) {
    let mut game = Game::new(transport);
    for visits in 1..=8 {
        let mut visitor = Command::new(env::current_exe().unwrap());
        visitor.args(["--ignored", "--exact", "closing::visitor"]).env(VISITED_URL, game.url()).stdout(Stdio::null());
        assert!(game.run_during(move || visitor.status()).unwrap().success());
        let session = game.sessions[visits - 1];
        game.run_until(|game| game.ending(session).is_some());
        assert_eq!((game.ending(session), game.said()), (Some(Ending::Left), vec![8; visits]));
    }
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
    // quinn lets go of its socket in a task of its own, and another test can have any free port for a moment.
    let started = Instant::now();
    while let Err(error) = Net::listen(transport.listen(NetConfig::default(), address)) {
        assert!(started.elapsed() < PATIENCE, "{error}");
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
