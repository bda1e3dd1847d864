//! What both ends know of a link: that it is alive, and how good it is.

use std::time::Duration;

use crate::harness::*;

/// How many heartbeats, and pings after a hitch, it has been sent.
fn signs_of_life(player: &Player) -> (usize, usize) {
    let count =
        |is_one: fn(&ServerMessage<'_>) -> bool| messages(&player.received).iter().filter(|it| is_one(it)).count();
    (
        count(|it| matches!(it, ServerMessage::Heartbeat { .. })),
        count(|it| matches!(it, ServerMessage::Ping { after_hitch: true, .. })),
    )
}

#[test]
fn heartbeats_come_only_while_something_moves() {
    let (mut rig, me) = Rig::watching(schema(world()));
    let mover = rig.mover(MIDDLE);
    rig.run(40);
    assert_eq!(signs_of_life(&rig[me]), (0, 0));
    rig.set_velocity(mover, [1.0, 0.0]).unwrap();
    rig.run(21);
    rig.set_velocity(mover, [0.0, 0.0]).unwrap();
    rig.run(40);
    assert_eq!(signs_of_life(&rig[me]), (20, 0));
}

#[test]
fn a_hitch_is_announced_once_and_a_tick_that_is_a_little_late_is_none() {
    let (mut rig, me) = Rig::started(schema(world()));
    for (late_ms, hitches) in [(30, 0), (30, 1), (0, 1), (5000, 2), (0, 2)] {
        rig.now += Duration::from_millis(late_ms);
        rig.step();
        assert_eq!(signs_of_life(&rig[me]).1, hitches);
    }
}

#[test]
fn both_ends_read_the_round_trip_of_a_quiet_link_and_of_a_busy_one() {
    for is_busy in [false, true] {
        let (mut rig, me) = Rig::watching(schema(world()));
        let rock = rig.rock(MIDDLE);
        assert_eq!(rig.link_quality(me), None);
        rig[me].lag = Duration::from_millis(100);
        for tick in 0..100u32 {
            rig.write(rock, "hp", tick * u32::from(is_busy));
            rig.step();
        }
        for quality in [rig.link_quality(me), rig[me].client.link_quality()].map(Option::unwrap) {
            assert!((quality.round_trip.as_secs_f64() - 0.2).abs() < 0.001, "{quality:?}");
            assert!(quality.jitter < Duration::from_millis(1) && quality.loss == 0.0, "{quality:?}");
        }
    }
}

#[test]
fn an_uneven_link_has_jitter_and_a_backed_up_one_has_loss() {
    let (mut rig, me) = Rig::watching(schema(world()));
    let (rock, link) = (rig.rock(MIDDLE), rig[me].link.unwrap());
    for tick in 0..200u32 {
        rig[me].lag = Duration::from_millis(50 * u64::from(tick / 3 % 3));
        rig.set_congested(link, tick % 4 == 1);
        rig.write(rock, "hp", tick);
        rig.step();
    }
    for quality in [rig.link_quality(me), rig[me].client.link_quality()].map(Option::unwrap) {
        assert!(quality.jitter > Duration::from_millis(10) && (quality.loss - 0.25).abs() < 0.03, "{quality:?}");
    }
}
