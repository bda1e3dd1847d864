//! Subscriptions, from the request to its outcome.

use kenning::client::{ClientConfig, ClientEvent, RequestOutcome};
use kenning::{Denial, GroupRequest, Refusal, ServerEvent};

use crate::game::{Game, Listing, Player, Transport};

over_each_transport!(a_client_sees_all_four_outcomes, a_client_asks_for_1024_keys_as_it_logs_in);

fn stock(game: &mut Game, seller: u64, count: usize) {
    for _ in 0..count {
        game.server.spawn(None, &Listing { seller }).unwrap();
    }
}

fn requests(game: &mut Game) -> impl Iterator<Item = GroupRequest> {
    game.events.drain(..).filter_map(|event| match event {
        ServerEvent::GroupRequest(request) => Some(request),
        _ => None,
    })
}

/// Adds to `settled` each key, its outcome, and how many of its listings the store had at that very moment.
fn poll(player: &mut Player, settled: &mut Vec<(u64, RequestOutcome, usize)>) {
    while let Some(event) = player.connection.poll() {
        if let ClientEvent::RequestSettled { key, outcome, .. } = event {
            let store = player.connection.store();
            assert_eq!(store.groups("shops").unwrap().is_complete(key), outcome == RequestOutcome::Applied);
            let sellers = store.table_of::<Listing>().unwrap().values(Listing::SELLER);
            settled.push((key, outcome, sellers.filter(|&seller| seller == key).count()));
        }
    }
}

fn a_client_sees_all_four_outcomes(transport: Transport) {
    let mut game = Game::new(transport);
    // The first takes several frames' budgets to fill.
    for (seller, count) in [(1, 1700), (2, 5), (3, 5), (4, 5)] {
        stock(&mut game, seller, count);
    }
    let (mut player, session) = game.join();
    for (set, key) in [("shops", 1), ("shops", 2), ("secrets", 3), ("shops", 4)] {
        player.connection.client_mut().subscribe(set, key).unwrap();
    }

    let (mut settled, mut undecided) = (Vec::new(), Vec::new());
    game.run_until(|game| {
        requests(game).for_each(|request| match request.key() {
            1 => request.allow(),
            2 => request.deny(451),
            _ => undecided.push(request),
        });
        poll(&mut player, &mut settled);
        settled.len() == 3
    });
    game.server.kick(session, 100, "").unwrap();
    game.run_until(|_| {
        poll(&mut player, &mut settled);
        settled.len() == 4
    });

    settled.sort_by_key(|(key, ..)| *key);
    let expected = [
        (1, RequestOutcome::Applied, 1700),
        (2, RequestOutcome::Refused(Denial::from_code(451)), 0),
        (3, RequestOutcome::Rejected(Refusal::Invalid), 0),
        (4, RequestOutcome::Dropped, 0),
    ];
    assert_eq!(settled, expected);
}

fn a_client_asks_for_1024_keys_as_it_logs_in(transport: Transport) {
    let mut game = Game::new(transport);
    let count_of = |seller: u64| seller as usize % 3;
    (1..=1024).for_each(|seller| stock(&mut game, seller, count_of(seller)));
    let mut player = Player::new(&game.url(), ClientConfig::default());
    game.run_until(|_| matches!(player.connection.poll(), Some(ClientEvent::Welcomed { .. })));
    for key in 1..=1024 {
        player.connection.client_mut().subscribe("shops", key).unwrap();
    }

    let mut settled = Vec::new();
    game.run_until(|game| {
        requests(game).for_each(GroupRequest::allow);
        poll(&mut player, &mut settled);
        settled.len() == 1024
    });
    settled.sort_by_key(|(key, ..)| *key);
    assert_eq!(settled, (1..=1024).map(|key| (key, RequestOutcome::Applied, count_of(key))).collect::<Vec<_>>());
    assert_eq!(game.server.session_counters(game.sessions[0]).unwrap().refusals, 0);
}
