//! The counters and the log.

use std::sync::Mutex;
use std::time::Duration;

use tracing::span::{Attributes, Id, Record};

use crate::harness::*;

#[test]
fn a_sessions_counters_agree_with_its_client_and_the_totals_outlive_it() {
    for threads in [1, 2] {
        let (mut rig, me) = Rig::watching(schema(world()).profile("same", world()));
        rig.set_threads(threads).unwrap();
        let (other, rock, link) = (rig.join("p"), rig.rock(MIDDLE), rig[me].link.unwrap());
        rig.step();
        rig[me].client.send_values("Ban", &[]).unwrap();
        for tick in 1..=10 {
            rig.set_congested(link, (4..7).contains(&tick));
            rig.set_profile(me, if tick < 8 { "p" } else { "same" }).unwrap();
            rig.write(rock, "hp", tick);
            rig.step();
        }
        let [mine, theirs] = [me, other].map(|session| {
            let (counters, frames) = (rig.session_counters(session).unwrap(), &rig[session].frames);
            assert_eq!(counters.bytes, frames.iter().map(|frame| frame.bytes as u64).sum::<u64>());
            counters
        });
        assert_eq!(
            [mine, theirs].map(|it| (it.frames, it.skips, it.resets, it.refusals)),
            [(8, 3, 2, 1), (11, 0, 1, 0)]
        );
        rig.kick(me, 100, "").unwrap();
        let Counters { totals, links_closed, sessions, entities, realms, .. } = rig.counters();
        assert_eq!((totals.frames, totals.skips, totals.resets, totals.refusals), (19, 3, 3, 1));
        assert_eq!((totals.bytes, rig.session_counters(me)), (mine.bytes + theirs.bytes, None));
        assert_eq!((links_closed, sessions, entities, realms), (1, 1, 1, 1));
    }
}

#[test]
fn bytes_by_archetype_are_those_of_its_records() {
    for profile in [world(), sphere(50.0).band(4, 0.0)] {
        let (mut rig, me) = Rig::started(schema(profile));
        rig.count_bytes_by_archetype(true);
        let (rock, mover, before) = (rig.rock(MIDDLE), rig.mover(MIDDLE), rig.counters().totals.bytes);
        for round in 1..=5u8 {
            rig.write(rock, "note", vec![round; 1000]);
            rig.write(mover, "hp", round);
            rig.run(4);
        }
        let (counters, frames) = (rig.counters(), rig[me].frames.len() as u64 - 1);
        let [0, movers, rocks, 0, 0] = counters.bytes_by_archetype[..] else { panic!("{counters:?}") };
        assert!((5000..5100).contains(&rocks) && (25..70).contains(&movers), "{counters:?}");
        assert!((4 * frames..12 * frames).contains(&(counters.totals.bytes - before - rocks - movers)));
    }
}

#[test]
fn the_stages_of_each_tick_add_up_to_those_of_all() {
    let (mut rig, _) = Rig::watching(schema(world()));
    let stages = |times: StageTimes| [times.write, times.aim, times.fog, times.project, times.index, times.gather];
    let mut sums = [Duration::ZERO; 6];
    for _ in 0..50 {
        rig.rock(MIDDLE);
        rig.step();
        sums.iter_mut().zip(stages(rig.counters().last_tick)).for_each(|(sum, time)| *sum += time);
    }
    let all = rig.counters().all_ticks;
    assert_eq!((stages(all), all.total()), (sums, sums.iter().sum()));
    assert!(!sums.contains(&Duration::ZERO));
}

static LOG: Mutex<String> = Mutex::new(String::new());

struct Logger;

impl tracing::Subscriber for Logger {
    fn event(&self, event: &tracing::Event<'_>) {
        let mut log = LOG.lock().unwrap();
        event.record(&mut |field: &tracing::field::Field, value: &dyn std::fmt::Debug| {
            *log += &format!("{field}={value:?} ");
        });
    }

    fn enabled(&self, _: &tracing::Metadata<'_>) -> bool {
        true
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

#[test]
fn a_close_is_logged_through_tracing() {
    tracing::subscriber::set_global_default(Logger).unwrap();
    let (mut rig, me) = Rig::started(schema(world()));
    // Another test may be meeting the same call for the first time, and caching that nobody listens.
    rig.kick(me, 100, "").unwrap();
    tracing::callsite::rebuild_interest_cache();
    let other = rig.join("p");
    rig.kick(other, 418, "a teapot").unwrap();
    let has_line = LOG.lock().unwrap().contains("kicked the session code=418 explanation=\"a teapot\"");
    assert!(has_line);
}
