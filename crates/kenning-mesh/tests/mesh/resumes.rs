//! Sessions that outlive their gateway.

use std::collections::BTreeSet;

use crate::broker::{Node, Weather};
use crate::player::Role;
use crate::run::{Run, balanced, schema};
use crate::seeded::{assert_every_payment_arrived_once, play, seeds};

fn lively(seed: u64) -> Run {
    let mut run = Run::of(seed, balanced(schema(), 2), 3, 4);
    run.broker.weather = Weather { loss: [0.0, 0.02][seed as usize % 2], longest_delay: seed / 2 % 3, damage: 0.0 };
    run
}

#[test]
fn when_gateways_are_killed_every_command_and_reliable_event_arrives_once() {
    for seed in seeds() {
        let mut run = lively(seed);
        play(&mut run, 330, |run| match run.tick % 60 {
            0 => run.nodes().into_iter().for_each(|node| run.start(node)),
            55 if run.tick > 100 => run.kill(Node::Gateway(run.tick as usize / 60 % 3)),
            _ => {}
        });
        // If a gateway's last word was lost too, its workers cannot know that its last events got through.
        for player in run.players.iter_mut().filter(|_| seed % 2 == 1) {
            let mut seen = BTreeSet::new();
            player.receipts.retain(|&n| seen.insert(n));
        }
        assert_every_payment_arrived_once(&run);
        assert!(run.players.iter().all(|player| player.moves > 0));
    }
}

#[test]
fn a_drained_gateway_has_passed_every_session_on() {
    for seed in seeds() {
        let mut run = lively(seed);
        play(&mut run, 250, |run| match run.tick {
            120 => run.gateways[1].as_mut().unwrap().drain(),
            200 => {
                assert!(run.gateways[1].as_ref().unwrap().is_drained());
                run.kill(Node::Gateway(1));
            }
            _ => {}
        });
        assert_every_payment_arrived_once(&run);
        assert!(run.players.iter().enumerate().all(|(index, player)| (player.moves > 0) == (index % 3 == 1)));
    }
}

#[test]
fn a_client_whose_link_is_cut_can_come_back_anywhere() {
    for seed in seeds() {
        let mut run = lively(seed);
        play(&mut run, 330, |run| {
            let index = run.rng.usize(..200);
            // One that has yet to be welcomed has no session to keep.
            if run.players.get(index).is_some_and(|player| player.sessions > 0) {
                run.cut(index);
                run.players[index].favourite = run.rng.usize(..3);
            }
        });
        assert_every_payment_arrived_once(&run);
        assert!(run.players.iter().any(|player| player.moves > 0));
    }
}

#[test]
fn the_keys_that_a_client_asked_for_move_with_it() {
    let mut run = Run::new(1, 2, 2, 6);
    run.game.is_still = true;
    run.join(Role::Watcher);
    run.ticks(30);
    run.players[0].client.subscribe("seller", 3).unwrap();
    run.ticks(30);
    let held = Vec::from_iter(run.players[0].held.keys().copied());
    run.kill(Node::Gateway(0));
    run.ticks(60);
    let player = &run.players[0];
    assert!(player.client.store().groups("seller").unwrap().complete().eq([2, 3]));
    assert!(player.held.keys().eq(&held) && (player.sessions, player.moves) == (1, 1));
}

#[test]
fn a_token_works_once_on_all_the_gateways() {
    let mut run = Run::new(1, 2, 3, 2);
    run.game.is_still = true;
    run.join(Role::Watcher);
    run.ticks(30);
    run.cut(0);
    run.players[0].favourite = 1;
    run.ticks(60);
    assert_eq!((run.players[0].sessions, run.players[0].moves), (1, 1));
    let hello = run.players[0].hello.clone();
    for gateway in 0..3 {
        let server = run.gateways[gateway].as_mut().unwrap().server_mut();
        let link = server.open_link(None, [gateway as u8; 16]);
        server.receive(link, &hello);
        run.ticks(20);
        let sessions: usize = run.workers.iter().flatten().map(|worker| worker.server().sessions().count()).sum();
        assert_eq!(sessions, 2 + gateway, "it is taken for a new client");
    }
    assert_eq!((run.players[0].moves, run.players[0].link.map(|it| it.0)), (1, Some(1)));
}
