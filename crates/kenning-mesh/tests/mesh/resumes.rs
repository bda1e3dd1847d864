//! Sessions that outlive their gateway.

use std::collections::BTreeSet;

use kenning_client::{Client, ClientConfig, ClientEvent, CommandOutcome};
use kenning_core::{Admission, Route, ServerEvent, Viewpoint};
use kenning_wire::codes::{CloseReason, Refusal};
use kenning_wire::value::Value;

use crate::broker::{Node, Weather};
use crate::player::Role;
use crate::run::{Run, balanced, schema};
use crate::seeded::{assert_every_payment_arrived_once, play, seeds};
use crate::stage::Stage;

fn lively(seed: u64) -> Run {
    let mut run = Run::of(seed, balanced(schema(), 2), 3, 4);
    run.broker.weather = Weather { loss: [0.0, 0.02][seed as usize % 2], longest_delay: seed / 2 % 3, damage: 0.0 };
    run
}

/// A world that stands still, with a watcher on the first gateway.
fn watched(gateways: usize, each: u64) -> Run {
    let mut run = Run::new(1, 2, gateways, each);
    run.game.is_still = true;
    run.join(Role::Watcher);
    run.ticks(30);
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
    let mut run = watched(2, 6);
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
    let mut run = watched(3, 2);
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

#[test]
fn a_token_is_of_no_use_to_another_while_its_session_moves() {
    for ticks in 1..5 {
        let mut run = watched(3, 2);
        run.cut(0);
        run.players[0].favourite = 1;
        while run.players[0].link.is_none() {
            run.step();
        }
        run.ticks(ticks);
        let server = run.gateways[2].as_mut().unwrap().server_mut();
        let link = server.open_link(None, [7; 16]);
        server.receive(link, &run.players[0].hello);
        run.ticks(30);
        assert_eq!(
            (run.players[0].sessions, run.players[0].moves, run.players[0].link.map(|it| it.0)),
            (1, 1, Some(1))
        );
    }
}

#[test]
fn a_replay_has_nothing_from_before_the_session_was_entitled_to_it() {
    let mut stage = Stage::meshed("events.Note = { reliable = true, fields = { n = \"u32\" } }", 2);
    let me = stage.join();
    stage.worker(0).set_mask(me, 1).and(stage.worker(0).set_keys(me, "shoals", &[1])).unwrap();
    stage.settle();
    stage.restart_gateway();
    let tell = |stage: &mut Stage, first: u32| {
        let [old, new] = [1, 2].map(|key| stage.worker(1).group_route("shoals", key, None).unwrap());
        let routes = [Route::Everyone, Route::Mask(1), Route::Mask(2), old, new];
        for (n, route) in (first..).zip(routes) {
            stage.worker(1).emit_values(route, "Note", &[("n", n.into())]).unwrap();
        }
        stage.settle();
    };
    tell(&mut stage, 0);
    stage.worker(0).set_mask(me, 3).and(stage.worker(0).set_keys(me, "shoals", &[1, 2])).unwrap();
    stage.settle();
    tell(&mut stage, 10);
    stage.dial();
    assert_eq!(stage.heard("n"), [0, 1, 3, 10, 11, 12, 13, 14].map(Value::UInt));
}

#[test]
fn a_session_that_moves_is_where_its_leader_left_it_with_the_keys_that_stood() {
    let mut stage = Stage::meshed("", 2);
    let me = stage.join();
    let [leader, neighbour] = [-500.0, -510.0].map(|metres| stage.fish(metres));
    stage.worker(0).follow(me, leader).and(stage.worker(0).set_keys(me, "shoals", &[1])).unwrap();
    stage.client.subscribe("shoals", 9).unwrap();
    stage.settle();
    let Some(ServerEvent::GroupRequest(request)) = stage.news.pop() else { panic!("nothing was asked") };
    request.allow();
    stage.worker(0).despawn(leader).unwrap();
    stage.settle();
    stage.worker(0).set_keys(me, "shoals", &[2, 3]).unwrap();
    stage.settle();
    assert!(matches!(stage.news.last(), Some(ServerEvent::KeysRefused { .. })));

    stage.restart_gateway();
    stage.dial();
    stage.run(20);
    assert!(stage.holds(neighbour) && stage.store().groups("shoals").unwrap().complete().eq([1, 9]));
}

#[test]
fn a_session_between_gateways_loses_an_entity_that_another_worker_gives_away() {
    let mut stage = Stage::meshed("", 2);
    let me = stage.join();
    let [near, far] = [1000.0, 1100.0].map(|x| stage.spawn("Fish", "sea", [x, 1024.0], &[]));
    stage.worker(0).control_all(me, &[near, far]).unwrap();
    stage.settle();
    assert_eq!(stage.store().owned().len(), 2);
    stage.client.link_lost();
    let away = std::mem::replace(&mut stage.client, Client::new(ClientConfig::default()));
    stage.restart_gateway();
    // The first greeting is dealt to the first worker.
    stage.dial();
    stage.client = Client::new(ClientConfig::default());
    stage.dial();
    let Some(ServerEvent::Greeted(greeting)) = stage.news.pop() else { panic!("nobody greeted") };
    let rival = stage.worker(1).admit(&greeting, Admission::new().profile("diver")).unwrap();
    stage.worker(1).control(rival, far).unwrap();
    stage.settle();
    stage.restart_gateway();
    stage.client = away;
    stage.dial();
    stage.run(20);
    assert!(stage.holds(far) && stage.store().owned().len() == 1);
}

#[test]
fn a_command_that_was_written_before_an_unheard_switch_of_realm_is_refused_at_the_next_gateway() {
    for has_heard in [false, true] {
        let mut stage = Stage::meshed("realms.cave = { min = [0, 0], max = [2048, 2048], cell = 64 }", 1);
        let me = stage.join();
        // Its link is dead one way, and then both.
        (stage.is_frozen, stage.is_deaf) = (!has_heard, !has_heard);
        let cave = stage.worker(0).realm("cave").unwrap();
        stage.worker(0).place(me, cave, [5.0; 2]).unwrap();
        stage.settle();
        stage.is_frozen = true;
        stage.client.send_values("Wave", &[]).unwrap();
        stage.restart_gateway();
        (stage.is_frozen, stage.is_deaf) = (false, false);
        stage.dial();
        stage.run(20);
        let outcome = stage.events.iter().find_map(|event| match event {
            ClientEvent::CommandSettled { outcome, .. } => Some(*outcome),
            _ => None,
        });
        let is_polled = stage.news.iter().any(|it| matches!(it, ServerEvent::Command(_)));
        let expected = if has_heard { CommandOutcome::Applied } else { CommandOutcome::Refused(Refusal::RealmChanged) };
        assert_eq!((outcome, is_polled), (Some(expected), has_heard));
    }
}

#[test]
fn what_is_hidden_and_its_viewpoints_go_with_a_session_to_another_gateway() {
    let mut stage = Stage::meshed("profiles.blind = { world = {}, of = [] }", 2);
    let me = stage.join();
    let [rogue, far] = [[1030.0; 2], [100.0; 2]].map(|at| stage.spawn("Fish", "sea", at, &[]));
    let server = stage.worker(0);
    let viewpoint = Viewpoint::at(server.realm("sea").unwrap(), [100.0; 2]);
    server.set_hidden(me, &[rogue]).and(server.set_viewpoints(me, &[viewpoint])).unwrap();
    server.set_profile(me, "blind").unwrap();
    stage.settle();
    stage.restart_gateway();
    stage.dial();
    let me = stage.latest(me);
    stage.server().set_profile(me, "diver").unwrap();
    stage.settle_while(|stage| !stage.holds(rogue));
    assert!(stage.holds(far) && stage.store().complete());
}

#[test]
fn a_client_that_is_kicked_between_gateways_is_told_at_the_next() {
    let mut stage = Stage::meshed("", 2);
    let me = stage.join();
    stage.restart_gateway();
    stage.worker(0).kick(me, 100, "idle").unwrap();
    stage.settle();
    stage.dial();
    assert_eq!(stage.closed(), Some((CloseReason::Kicked, 100, "idle")));
}
