//! A server whose links are behind the emulator.

use std::time::Duration;

use kenning::CloseReason;
use kenning::emulator::Conditions;
use kenning_net::{Net, NetConfig};

use crate::game::{ANY_PORT, Game, Say, Transport, picture};
use crate::pack::Pack;

over_each_transport!(a_game_plays_on_a_bad_link, more_than_the_link_holds_arrives_whole);

const EACH_WAY: Duration = Duration::from_millis(20);

fn game(transport: Transport, conditions: Conditions) -> Game {
    Game::with(transport, NetConfig::default().emulate(conditions.delay(EACH_WAY)), |_| {})
}

fn a_game_plays_on_a_bad_link(transport: Transport) {
    let bad = Conditions::new().jitter(EACH_WAY / 4).loss(0.1).duplicates(0.05).reordering(0.05).lateness(EACH_WAY);
    let mut game = game(transport, bad);
    let mut pack = Pack::new(&mut game, 20);
    let (mut player, session) = game.join();
    let mut numbers = 0..60;
    game.run_until(|game| {
        pack.swerve(game);
        if let Some(number) = numbers.next() {
            player.connection.client_mut().send(&Say::new(number)).unwrap();
        }
        let uses_datagrams = player.poll().connection.client().uses_datagrams();
        game.said().len() == 60 && uses_datagrams == (transport == Transport::WebTransport)
    });
    assert_eq!(game.said(), Vec::from_iter(0..60));
    assert!(game.server.link_quality(session).unwrap().round_trip >= EACH_WAY * 19 / 10);
    pack.heal(&mut game);
    game.run_until(|game| pack.is_held_by(player.poll(), game));

    game.server.kick(session, 123, "bye").unwrap();
    game.run_until(|_| player.poll().disconnection().is_some());
    assert_eq!(player.close(), (CloseReason::Kicked, 123, "bye", false));
}

fn more_than_the_link_holds_arrives_whole(transport: Transport) {
    let mut game = game(transport, Conditions::new());
    let (mut player, session) = game.join();
    let pictures = Vec::from_iter((0..3).map(picture));
    pictures.iter().for_each(|picture| _ = game.mural(picture.clone()));
    game.run_until(|_| player.poll().connection.store().len() == 3);
    assert!(player.murals() == pictures);

    // Its goodbye is still on its way when its socket ends.
    drop(player);
    game.run_until(|game| game.ending(session) == Some(kenning::Ending::Left));
}

#[test]
fn bad_conditions_are_refused() {
    let error = Net::listen(NetConfig::default().tcp(ANY_PORT).emulate(Conditions::new().loss(10.0))).unwrap_err();
    assert_eq!(error.to_string(), "cannot emulate that link: loss must be from 0 to 1, but is 10");
}
