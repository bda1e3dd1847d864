//! A lost link.

use kenning::client::{ClientEvent, DisconnectCause};
use kenning::{Ending, Route, ServerEvent};
use kenning_net::NetConfig;

use crate::game::{Game, News, Say, Transport, Wolf};
use crate::relay::Relay;

over_each_transport!(the_session_resumes_with_nothing_lost_or_repeated, past_the_grace_the_session_is_a_new_one);

fn the_session_resumes_with_nothing_lost_or_repeated(transport: Transport) {
    let mut game = Game::new(transport);
    let wolf = game.wolf([100.0, 100.0], 0);
    let mut relay = Relay::to(transport, game.address());
    let (mut player, session) = game.join_at(&transport.url(relay.address()));

    // Traffic goes both ways before, during and after each cut.
    for number in 1..=60 {
        game.server.set(wolf, Wolf::HEALTH, number).unwrap();
        game.server.emit(Route::Session(session), &News { number }).unwrap();
        player.connection.client_mut().send(&Say::new(number)).unwrap();
        player.poll();
        game.tick();
        match number {
            10 | 40 => relay.cut(),
            20 | 50 => {
                relay.mend();
                game.run_until(|_| player.poll().healths() == [number]);
            }
            _ => {}
        }
    }
    game.run_until(|_| player.poll().healths() == [60] && player.connection.store().last_applied() == 60);

    let news = player.events.iter().filter_map(|event| match event {
        ClientEvent::Event(event) => event.get::<News>().map(|news| news.number),
        _ => None,
    });
    let all: Vec<_> = (1..=60).collect();
    assert_eq!((news.collect::<Vec<_>>(), game.said()), (all.clone(), all));
    assert_eq!(player.disconnection(), Some((&DisconnectCause::Lost, true)));
    assert_eq!((player.welcomes(), &game.sessions[..]), (vec![false, true, true], &[session][..]));
    assert_eq!(game.events.iter().filter(|event| matches!(event, ServerEvent::Resumed(_))).count(), 2);
}

fn past_the_grace_the_session_is_a_new_one(transport: Transport) {
    let mut game = Game::with(transport, NetConfig::default(), |limits| limits.resume_ms = 20);
    game.wolf([100.0, 100.0], 1);
    let mut relay = Relay::to(transport, game.address());
    let (mut player, session) = game.join_at(&transport.url(relay.address()));
    relay.cut();
    game.run_until(|game| game.ending(session) == Some(Ending::Lost));
    relay.mend();
    game.run_until(|_| player.poll().welcomes().len() == 2 && player.connection.store().complete());
    assert_eq!((player.welcomes(), player.healths(), game.sessions.len()), (vec![false, false], vec![1], 2));
}
