//! What a healthy client sees and does.

use kenning::client::{ClientConfig, ClientEvent, CommandOutcome};

use crate::game::{Game, Player, Say, Transport, Wolf, picture};

over_each_transport!(
    a_client_holds_what_is_near_it,
    updates_moves_and_deaths_arrive,
    a_frame_of_megabytes_arrives_whole,
    commands_arrive_once_and_in_order,
    a_crowd_joins_at_once,
);

fn a_client_holds_what_is_near_it(transport: Transport) {
    let mut game = Game::new(transport);
    for (at, health) in [([100.0, 100.0], 1), ([200.0, 150.0], 2), ([900.0, 900.0], 3)] {
        game.wolf(at, health);
    }
    let (player, _) = game.join();
    assert_eq!(player.healths(), [1, 2]);
    assert_eq!((player.welcomes(), game.net.link_count()), (vec![false], 1));
}

fn updates_moves_and_deaths_arrive(transport: Transport) {
    let mut game = Game::new(transport);
    let [hurt, leaver, comer, dead] =
        [(100.0, 1), (110.0, 2), (900.0, 3), (120.0, 4)].map(|(x, health)| game.wolf([x, 100.0], health));
    let (mut player, _) = game.join();
    game.server.set(hurt, Wolf::HEALTH, 9).unwrap();
    game.server.set_position(leaver, [800.0, 100.0]).unwrap();
    game.server.set_position(comer, [50.0, 60.0]).unwrap();
    game.server.despawn(dead).unwrap();
    game.run_until(|_| player.poll().healths() != [1, 2, 4]);
    assert_eq!(player.healths(), [3, 9]);
    let store = player.connection.store();
    let comer = store.entity(game.server.network_id(comer).unwrap()).unwrap();
    let [x, y, _] = comer.position(store.tick() as f64).unwrap();
    assert!((x - 50.0).hypot(y - 60.0) <= 0.05, "{x}, {y}");
}

fn a_frame_of_megabytes_arrives_whole(transport: Transport) {
    let mut game = Game::new(transport);
    let (mut player, _) = game.join();
    let pictures: Vec<_> = (0..12).map(picture).collect();
    for picture in &pictures {
        game.mural(picture.clone());
    }
    game.run_until(|_| !player.poll().connection.store().is_empty());
    assert!(player.events.iter().any(|event| matches!(event, ClientEvent::Frame(frame) if frame.bytes > 6 << 20)));

    game.wolf([100.0, 100.0], 5);
    game.run_until(|_| player.poll().healths() == [5]);
    assert_eq!(player.disconnection(), None);
    // It comes last, since on a busy machine it takes longer than a link may be silent.
    assert!(player.murals() == pictures);
}

fn commands_arrive_once_and_in_order(transport: Transport) {
    let mut game = Game::new(transport);
    let (mut player, _) = game.join();
    let mut numbers = 0..500;
    game.run_until(|game| {
        for number in numbers.by_ref().take(37) {
            player.connection.client_mut().send(&Say::new(number)).unwrap();
        }
        player.poll().connection.store().last_applied() == 500 && game.said().len() == 500
    });
    assert_eq!(game.said(), (0..500).collect::<Vec<_>>());
    let is_applied = |event: &&_| matches!(event, ClientEvent::CommandSettled { outcome: CommandOutcome::Applied, .. });
    assert_eq!(player.events.iter().filter(is_applied).count(), 500);
}

fn a_crowd_joins_at_once(transport: Transport) {
    let mut game = Game::new(transport);
    game.wolf([100.0, 100.0], 7);
    let mut players: Vec<_> = (0..100).map(|_| Player::new(&game.url(), ClientConfig::default())).collect();
    game.run_until(|_| {
        players.iter_mut().map(|player| player.poll().healths()).filter(|seen| seen == &[7]).count() == 100
    });
    assert_eq!(game.sessions.len(), 100);
    drop(players);
    game.run_until(|game| game.net.link_count() == 0 && game.server.sessions().count() == 0);
}
