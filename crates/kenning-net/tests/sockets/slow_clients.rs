//! A client that does not read, beside one that does. A connection reads only when it is polled.

use std::time::Duration;

use kenning::client::DisconnectCause;
use kenning::{Limits, ServerEvent};
use kenning_net::NetConfig;

use crate::game::{Game, Mural, Say, Transport, Wolf, picture};

over_each_transport!(
    a_full_socket_alone_gets_a_client_skipped_and_it_catches_up,
    a_client_that_stops_reading_loses_its_link_and_resumes,
    a_backlog_past_the_limit_loses_the_link,
    input_past_the_limit_waits_and_none_is_lost,
);

fn ignore_acknowledgements(limits: &mut Limits) {
    (limits.in_flight_ms, limits.in_flight_bytes) = (u32::MAX, u32::MAX);
}

fn a_full_socket_alone_gets_a_client_skipped_and_it_catches_up(transport: Transport) {
    let mut game = Game::with(transport, NetConfig::default(), ignore_acknowledgements);
    let (mural, pictures) = (game.mural(Vec::new()), [picture(0), picture(1)]);
    let ((mut slow, slow_session), (mut healthy, _)) = (game.join(), game.join());
    let mut paint = |game: &mut Game, turn: usize| {
        game.server.set(mural, Mural::PIXELS, pictures[turn % 2].clone()).unwrap();
        let tick = game.server.last_tick();
        game.run_until(|_| healthy.poll().connection.store().tick() > tick);
        assert!(healthy.murals()[0] == pictures[turn % 2]);
        game.server.session_counters(slow_session).unwrap().frames
    };

    // The system's buffers take some megabytes first. After that, ten changes in a row send it nothing.
    let mut frames = Vec::new();
    while frames.len() < 10 || frames[frames.len() - 10] != frames[frames.len() - 1] {
        assert!(frames.len() < 200, "the slow client was sent 100 MB");
        frames.push(paint(&mut game, frames.len()));
    }

    game.server.set(mural, Mural::PIXELS, vec![7]).unwrap();
    game.run_until(|_| slow.poll().murals() == [[7]]);
    assert_eq!((slow.disconnection(), healthy.disconnection()), (None, None));
}

fn a_client_that_stops_reading_loses_its_link_and_resumes(transport: Transport) {
    let mut game = Game::new(transport);
    let wolf = game.wolf([100.0, 100.0], 0);
    let ((mut slow, slow_session), (mut healthy, _)) = (game.join(), game.join());
    game.server.set_stall_timeout(slow_session, Duration::from_millis(700)).unwrap();
    let mut health = 0;
    game.run_until(|game| {
        health += 1;
        game.server.set(wolf, Wolf::HEALTH, health).unwrap();
        healthy.poll();
        matches!(game.events[..], [.., ServerEvent::Detached(it)] if it == slow_session)
    });
    game.run_until(|_| healthy.poll().healths() == [health] && slow.poll().healths() == [health]);
    assert_eq!((slow.welcomes(), game.ending(slow_session), healthy.disconnection()), (vec![false, true], None, None));
}

fn a_backlog_past_the_limit_loses_the_link(transport: Transport) {
    let config = NetConfig::default().congested_bytes(usize::MAX).max_outbound_bytes(2 << 20);
    let mut game = Game::with(transport, config, ignore_acknowledgements);
    let (mural, pictures) = (game.mural(Vec::new()), [picture(0), picture(1)]);
    let (mut slow, _) = game.join();
    game.run_until(|game| {
        game.server.set(mural, Mural::PIXELS, pictures[game.server.last_tick() as usize % 2].clone()).unwrap();
        game.events.iter().any(|event| matches!(event, ServerEvent::Detached(_)))
    });
    game.server.set(mural, Mural::PIXELS, vec![7]).unwrap();
    game.run_until(|_| slow.poll().murals() == [[7]]);
    assert_eq!((slow.disconnection(), slow.welcomes()), (Some((&DisconnectCause::Lost, true)), vec![false, true]));
}

fn input_past_the_limit_waits_and_none_is_lost(transport: Transport) {
    let mut game = Game::with(transport, NetConfig::default().max_inbound_bytes(16 << 10), |_| {});
    let (mut player, _) = game.join();
    for number in 0..900 {
        player.connection.client_mut().send(&Say { number, padding: vec![0; 200] }).unwrap();
        player.connection.flush();
    }
    let mut counts = Vec::new();
    game.run_until(|game| {
        player.poll();
        counts.push(game.said().len());
        counts.last() == Some(&900)
    });
    assert_eq!(game.said(), (0..900).collect::<Vec<_>>());
    let most_in_a_tick = counts.windows(2).map(|pair| pair[1] - pair[0]).max().unwrap();
    assert!(most_in_a_tick * 200 <= 48 << 10, "{most_in_a_tick} commands is more than the limit and one read");
}
