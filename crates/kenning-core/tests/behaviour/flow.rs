//! Slow links, large frames and the clock.

use std::time::Duration;

use crate::harness::*;

fn busy(schema: Schema) -> (Rig, Session, Entity) {
    let (mut rig, me) = Rig::watching(schema);
    let rock = rig.rock(MIDDLE);
    rig.step();
    (rig, me, rock)
}

fn churn(rig: &mut Rig, rock: Entity, ticks: usize) {
    for _ in 0..ticks {
        rig.write(rock, "hp", rig.last_tick() + 1);
        rig.step();
    }
}

#[test]
fn a_round_trip_of_300_ms_is_never_skipped() {
    for tick_hz in [4, 20, 50, 128] {
        let (mut rig, me, rock) = busy(declared(tick_hz, "").realm("land", land()).profile("p", world()));
        rig[me].lag = Duration::from_millis(150);
        churn(&mut rig, rock, 5 * tick_hz as usize);
        let counters = rig.session_counters(me).unwrap();
        assert_eq!((counters.skips, counters.frames), (0, rig.last_tick()), "{tick_hz} Hz");
    }
}

#[test]
fn a_slow_client_is_skipped_and_then_sent_the_union_while_others_go_on() {
    let (mut rig, me, rock) = busy(schema(sphere(50.0)));
    let (other, doomed) = (rig.join_at(MIDDLE), rig.rock(MIDDLE));
    rig.run(2);
    rig[me].is_frozen = true;
    churn(&mut rig, rock, 12);
    let (sent, newcomer) = (rig.session_counters(me).unwrap().frames, rig.rock(MIDDLE));
    rig.despawn(doomed).unwrap();
    churn(&mut rig, rock, 16);
    assert_eq!((rig.session_counters(me).unwrap().frames, rig[other].hp(rock)), (sent, 31));
    rig[me].is_frozen = false;
    rig.run(2);
    let frame = rig[me].last_frame();
    assert_eq!((frame.reset, frame.entered, frame.updated, frame.left), (false, 1, 1, 1));
    assert!(rig[me].hp(rock) == 31 && rig[me].holds(newcomer) && rig.session_counters(other).unwrap().skips == 0);
}

#[test]
fn a_field_that_goes_0_1_0_across_skipped_frames_ends_at_0() {
    for skipped_from in 0..2 {
        let (mut rig, me, rock) = busy(schema(sphere(50.0)));
        let link = rig[me].link.unwrap();
        for (tick, hp) in [1, 0].into_iter().enumerate() {
            rig.set_congested(link, tick >= skipped_from);
            rig.write(rock, "hp", hp);
            rig.step();
        }
        rig.set_congested(link, false);
        rig.step();
        assert_eq!((rig[me].hp(rock), rig.session_counters(me).unwrap().skips), (0, 2 - skipped_from as u64));
    }
}

#[test]
fn the_log_covers_a_second_and_past_it_comes_a_reset() {
    for (ticks, resets) in [(20, 1), (100, 2)] {
        let (mut rig, me, rock) = busy(schema(sphere(50.0).band(4, 0.0)));
        let link = rig[me].link.unwrap();
        rig.set_congested(link, true);
        churn(&mut rig, rock, ticks);
        rig.set_congested(link, false);
        rig.run(4);
        assert_eq!((rig[me].resets(), rig[me].hp(rock)), (resets, ticks as u64 + 1));
    }
}

#[test]
fn bytes_in_flight_are_bounded_too() {
    let (mut rig, me, rock) = busy(schema(world()).limits(|limits| limits.in_flight_bytes = 2500));
    rig[me].is_frozen = true;
    for byte in 1..=8u8 {
        rig.write(rock, "note", vec![byte; 1000]);
        rig.step();
    }
    assert_eq!(rig.session_counters(me).unwrap().skips, 5);
}

#[test]
fn a_client_that_stops_acknowledging_loses_its_link_after_its_own_timeout_and_resumes() {
    for (timeout_ms, ticks) in [(None, 60), (Some(200), 4), (Some(6000), 120), (Some(30_000), 600)] {
        let (mut rig, me, rock) = busy(schema(world()));
        timeout_ms.into_iter().for_each(|ms| rig.set_stall_timeout(me, Duration::from_millis(ms)).unwrap());
        rig.step();
        rig[me].is_frozen = true;
        churn(&mut rig, rock, ticks + 1);
        assert!(rig.news.is_empty(), "{timeout_ms:?}: {:?}", rig.news);
        churn(&mut rig, rock, 2);
        assert!(matches!(rig.news[..], [ServerEvent::Detached(it)] if it == me), "{timeout_ms:?}");
        rig.tell(Route::Session(me), "Chat", 7);
        rig[me].act(1);
        rig.run(100);
        rig[me].is_frozen = false;
        rig.step();
        rig.resume(me);
        rig.run(3);
        assert!(matches!(rig.news[1..], [ServerEvent::Resumed(it), ServerEvent::Command(_)] if it == me));
        assert_eq!((rig[me].heard(), rig[me].outcomes()), (vec![7], vec![CommandOutcome::Applied]));
    }
}

#[test]
fn where_no_session_can_resume_a_stalled_client_is_told_why_it_is_closed() {
    let (mut rig, me, rock) = busy(schema(world()).limits(|limits| limits.resume_ms = 0));
    rig[me].is_frozen = true;
    churn(&mut rig, rock, 64);
    rig[me].is_frozen = false;
    rig.step();
    assert_eq!(rig[me].close_reason(), Some(CloseReason::Stalled));
}

#[test]
fn a_pause_of_the_servers_own_closes_nobody() {
    let (mut rig, _, rock) = busy(schema(sphere(50.0)));
    let idle = rig.join_at([1.0; 2]);
    churn(&mut rig, rock, 2);
    rig.dial(Player::default());
    let greeting = rig.greeting();
    // The clients' own patience is not in question here.
    rig.players.iter_mut().for_each(|player| player.is_frozen = true);
    rig.now += Duration::from_secs(30);
    churn(&mut rig, rock, 10);
    assert!(rig.news.is_empty(), "{:?}", rig.news);
    assert!(rig.set_mask(idle, 1).is_ok() && rig.admit(&greeting, Admission::new()).is_ok());
}

fn heavy(rig: &mut Rig, count: usize, bytes: usize) -> Vec<Entity> {
    let place = Some((rig.land(), [1000.0; 3]));
    (0..count).map(|_| rig.spawn_values("Rock", place, &[("note", vec![7u8; bytes].into())]).unwrap()).collect()
}

#[test]
fn a_tick_too_large_for_a_message_is_applied_whole() {
    let (mut rig, me, _) = busy(schema(world()));
    let rocks = heavy(&mut rig, 12, 100_000);
    rig.step();
    assert!(rig[me].last_frame().bytes > 1_200_000 && rig[me].last_frame().entered == 12);
    assert_eq!(rig[me].entity(rocks[11]).value("note"), Some(vec![7u8; 100_000].into()));
}

#[test]
fn a_frame_past_the_cap_becomes_a_reset_that_fills_again() {
    let (mut rig, me, _) = busy(schema(sphere(50.0)).enter_budget(5).limits(|limits| limits.frame_bytes = 8000));
    heavy(&mut rig, 20, 1000);
    rig.tell(Route::Everyone, "Chat", 1);
    rig.run(6);
    assert_eq!((rig[me].resets(), rig[me].store().len(), rig[me].store().complete()), (2, 21, true));
    assert_eq!(rig[me].heard(), [1]);
}

#[test]
fn a_fill_of_heavy_entities_slows_down_to_fit_the_cap() {
    for light in [0, 500] {
        let mut rig = Rig::new(schema(world()).limits(|limits| limits.frame_bytes = 20_000));
        heavy(&mut rig, light, 0);
        heavy(&mut rig, 100, 1000);
        let me = rig.join("p");
        rig.run_until(200, |rig| rig[me].store().complete());
        assert_eq!(rig[me].store().len(), light + 100);
    }
}

#[test]
fn an_entity_that_fits_no_frame_closes_its_session_alone() {
    let (mut rig, me, _) = busy(schema(sphere(50.0)).limits(|limits| limits.frame_bytes = 8000));
    let other = rig.join_at([1.0; 2]);
    heavy(&mut rig, 1, 9000);
    rig.run(20);
    assert_eq!((rig[me].close_reason(), rig[other].close_reason()), (Some(CloseReason::Overflow), None));
}

#[test]
fn best_effort_events_that_fit_no_frame_are_lost_and_close_nobody() {
    let (mut rig, me, rock) = busy(schema(world()).limits(|limits| limits.frame_bytes = 8000));
    rig.emit_values(Route::Everyone, "Spark", &[("text", vec![0u8; 9000].into())]).unwrap();
    rig.tell(Route::Everyone, "Chat", 1);
    rig.step();
    assert_eq!((rig[me].events_lost(), rig[me].heard(), rig[me].holds(rock)), (1, vec![1], true));
}

#[test]
fn best_effort_events_do_not_close_a_session_that_is_filling() {
    let mut rig = Rig::new(schema(world()).enter_budget(1).limits(|limits| limits.frame_bytes = 8000));
    heavy(&mut rig, 5, 0);
    let me = rig.join("p");
    for _ in 0..20 {
        rig.emit_values(Route::Everyone, "Spark", &[("text", vec![0u8; 9000].into())]).unwrap();
        rig.step();
    }
    rig.run_until(10, |rig| rig[me].store().complete());
    assert_eq!((rig[me].events_lost(), rig[me].store().len()), (20, 5));
}

#[test]
fn an_idle_clients_clock_follows_a_drifting_server_through_a_stall_and_never_runs_back() {
    for drift in [0.99, 1.01] {
        let mut server = Server::new(schema(world())).unwrap();
        let (mut client, link, mut held) =
            (Client::new(ClientConfig::default()), server.open_link(None, [1; 16]), vec![]);
        client.link_opened(Duration::ZERO);
        let mut last = 0.0;
        for tick in 1..=2400 {
            let (now, local) = (server.tick_period() * tick, (server.tick_period() * tick).mul_f64(drift));
            server.receive(link, client.take_outgoing(local));
            if let Some(ServerEvent::Greeted(greeting)) = server.poll_event() {
                server.admit(&greeting, Admission::new()).unwrap();
            }
            server.tick(now).for_each(|outgoing| held.extend(outgoing.bytes()));
            if !(1000..1050).contains(&tick) {
                client.receive(&std::mem::take(&mut held), local);
            }
            while client.poll(local).is_some() {}
            let clock = client.server_tick(local);
            // The pings that end the stall are old, so the clock holds back until a fresh one comes.
            let most_behind = if (1050..1200).contains(&tick) { 10.5 } else { 1.5 };
            assert!(clock >= last && (-1.5..most_behind).contains(&(f64::from(tick) - clock)), "{clock} at {tick}");
            last = clock;
        }
    }
}
