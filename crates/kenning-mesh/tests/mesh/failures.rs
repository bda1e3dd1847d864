//! What each failure looks like to a client.

use crate::broker::Node;
use crate::game::Kind;
use crate::player::Role;
use crate::run::Run;
use crate::stage::Stage;

/// With a watcher on each gateway, whose session is on the first worker, and a world that stands still.
fn settled() -> Run {
    let mut run = Run::new(1, 2, 2, 6);
    run.game.is_still = true;
    (0..2).for_each(|_| run.join(Role::Watcher));
    run.settle();
    run
}

fn completions(run: &Run) -> [bool; 2] {
    [run.players[0].client.store().complete(), run.players[0].is_town_complete()]
}

fn held(run: &Run) -> Vec<u64> {
    run.players[0].held.keys().copied().collect()
}

#[test]
fn a_silent_workers_entities_freeze_and_then_leave_and_come_back_with_it() {
    let mut run = settled();
    let all = held(&run);
    (run.broker.cut_off, run.has_lost_worker) = (vec![Node::Worker(1)], true);
    run.ticks(15);
    assert_eq!((completions(&run), held(&run)), ([false; 2], all.clone()));

    run.ticks(100);
    let others: Vec<_> = all.iter().copied().filter(|uid| run.game.things[uid].home == 0).collect();
    assert!(others.len() < all.len());
    assert_eq!((completions(&run), held(&run)), ([false; 2], others));

    run.settle();
    assert_eq!((held(&run), run.players[0].sessions), (all, 1));
}

#[test]
fn a_broker_outage_of_any_length_drops_no_entity_and_no_session() {
    let mut run = settled();
    run.join(Role::Walker);
    run.settle();
    let all = held(&run);
    run.broker.cut_off = run.nodes();
    run.ticks(5);
    run.players[2].pay();
    run.ticks(600);
    assert_eq!((completions(&run), held(&run)), ([false; 2], all));
    run.settle();
    assert!(run.players.iter().all(|player| (player.sessions, player.resets) == (1, 1)));
    assert_eq!(run.players[2].receipts, [0]);
}

#[test]
fn what_a_frozen_server_delivers_late_does_no_harm() {
    for seed in 0..8 {
        let mut run = Run::new(seed, 2, 2, 4);
        [Role::ALL; 2].concat().into_iter().for_each(|role| run.join(role));
        // The first messages of a link are late too, in every other round.
        run.ticks([40, 0][seed as usize / 4 % 2]);
        run.broker.frozen = Some(run.nodes()[seed as usize % 4]);
        run.ticks(25);
        run.broker.frozen = None;
        run.ticks(seed as u32 % 3 * 20);
        for _ in 0..60 {
            run.broker.thaw();
            run.step();
        }
        run.settle();
        for player in &run.players {
            assert_eq!((player.sessions, player.applied), (1, player.payments), "seed {seed}");
            assert!(player.receipts.iter().copied().eq(0..player.payments), "seed {seed}");
        }
    }
}

#[test]
fn a_dead_gateways_clients_resume_on_another_and_workers_drop_what_it_had() {
    let mut run = Run::new(1, 2, 2, 6);
    run.join(Role::Walker);
    run.ticks(40);
    let avatars = |run: &Run| run.game.things.values().filter(|thing| thing.kind == Kind::Avatar(0)).count();
    run.kill(Node::Gateway(0));
    run.ticks(60);
    assert_eq!((run.players[0].link.map(|link| link.0), run.players[0].sessions, avatars(&run)), (Some(1), 1, 1));

    run.kill(Node::Gateway(1));
    run.ticks(130);
    assert!(run.workers.iter().flatten().all(|worker| worker.demand().wanted_regions == 0));
}

#[test]
fn a_gateway_that_has_fallen_behind_takes_a_snapshot_and_loses_no_event() {
    let mut run = Run::new(1, 2, 1, 4);
    Role::ALL.into_iter().for_each(|role| run.join(role));
    run.ticks(40);
    let paused = run.gateways[0].take();
    run.ticks(40);
    run.gateways[0] = paused;
    run.settle();
    assert_eq!(run.gateways[0].as_ref().unwrap().counters().resyncs, 2);
    assert!(run.players[1].receipts.iter().copied().eq(0..run.players[1].payments));
}

#[test]
fn commands_that_a_workers_game_does_not_poll_are_refused_past_the_limit() {
    let mut run = settled();
    run.join(Role::Walker);
    run.settle();
    run.game.is_stuck = true;
    for _ in 0..100 {
        run.players[2].pay();
        run.step();
    }
    run.ticks(5);
    run.game.is_stuck = false;
    run.settle();
    assert!(run.players[2].receipts.iter().copied().eq(0..64));
    assert_eq!((run.players[2].payments, run.players[2].applied), (100, 64));
}

#[test]
fn a_gateway_is_sent_only_what_its_sessions_need() {
    let mut run = Run::new(1, 2, 2, 100);
    run.game.is_still = true;
    run.join(Role::Walker);
    run.settle();
    let [busy, idle] = [0, 1].map(|index| run.gateways[index].as_ref().unwrap().server().counters().entities);
    assert!(idle == 0 && busy >= run.players[0].held.len() && busy < run.game.things.len() * 6 / 10, "{busy}, {idle}");
}

#[test]
fn no_pattern_of_losses_has_one_ticks_batches_taken_for_anothers() {
    let mut stage = Stage::meshed("", 1);
    let (_, [busy, still]) = (stage.join(), [0.0, 1.0].map(|metres| stage.fish(metres)));
    stage.settle();
    // A tick has a batch, a marker and an answer.
    for losses in 0..1 << 9 {
        stage.mesh().broker.losses = losses;
        for hp in 0..10u16 {
            stage.server().set_values(busy, &[("hp", hp.into())]).unwrap();
            stage.step();
            assert!(stage.holds(still), "{losses:#b}");
        }
    }
}
