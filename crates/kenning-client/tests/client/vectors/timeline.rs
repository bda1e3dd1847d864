//! The store as of the render time. Frames come on time, and the render tick is two behind.

use super::script::Script;
use crate::assemble::*;
use crate::world::*;

fn play<'a>(s: &'a mut Script, name: &str, blocks: Bytes) -> &'a mut Script {
    s.play_on_time(name, &["timeline", "delay 2"], blocks)
}

#[track_caller]
fn is_due(s: &mut Script, ms: u64, lines: &[&str]) {
    s.time(ms).step("timeline").gives(lines);
}

/// Where the timeline's wolf 1 must be drawn at each tick, along y = 0.
#[track_caller]
fn draws(s: &mut Script, expected: &[(f64, f64)]) {
    for (tick, metres) in expected {
        s.step(format!("draw-timeline {tick}")).gives(&[&format!("at 1 * ~{metres} ~0 ~0")]);
    }
}

const ENTERED: &[&str] = &["frame 101 reset", "entered Wolf 1"];

pub fn timeline(s: &mut Script) {
    departures(s);
    sessions(s);

    let chat = event(0, b![0, sized("hi")]);
    play(s, "events and groups wait for their tick", b![]);
    s.time(100).frame(b![chat, tagged(8, b![3]), groups([(0, TOWNS, 3)]), enters(house(1, [64, 0], 3))]);
    s.time(150).frame(b![event(1, b![]), updates(b![marked(1, "1"), 4])]);
    is_due(s, 175, &["frame 101 reset"]);
    s.step("draw-timeline 101.5").gives(&[]);
    is_due(s, 225, &["frame 102", "entered House 1", "group towns complete 3", "event Chat 0 x6869"]);
    is_due(s, 225, &[]);
    s.step("draw-timeline 102.5").gives(&["at 1 {1,0} ~1 ~0 ~0"]);
    is_due(s, 1000, &["frame 103", "updated House 1", "event Spark"]);
    s.dump().has(&["store tick=103 complete=1 applied=0 lost=3 repeats=0"]);

    play(s, "it draws from the newest paths", runner());
    s.time(100).records(record(1, full(stand(20)), "")).time(150).records(record(1, nudge([16, 0]), ""));
    is_due(s, 175, ENTERED);
    s.note("The unblended point is still its own.").step("draw-timeline 101.5").gives(&["at 1 {10.5,0} ~15 ~0 ~0"]);
    s.time(250).message(heartbeat(2));
    is_due(s, 275, &["frame 102", "updated Wolf 1", "frame 103", "updated Wolf 1"]);
    s.step("draw-timeline 103.5").gives(&["at 1 {21.5,0} ~21.5 ~0 ~0"]);
}

fn departures(s: &mut Script) {
    is_due(play(s, "a mover is drawn until the render time reaches its leave", runner()), 125, &[]);
    is_due(s.time(150).message(heartbeat(2)), 175, ENTERED);
    s.time(200).frame_after(3, leaves([1])).gives(&["frame 104", "left Wolf 1"]);
    is_due(s, 275, &[]);
    s.step("draw 103.5").gives(&[]);
    draws(s, &[(103.5, 12.5), (105.5, 13.0)]);
    is_due(s, 325, &["frame 104", "left Wolf 1"]);
    s.step("draw-timeline 104.5").gives(&[]);

    let leave_after = |span| Frame { format: Some((span, 7)), blocks: Some(leaves([1])), ..Frame::default() }.body();
    is_due(play(s, "it stops where the span begins", runner()).time(150).message(heartbeat(2)), 175, ENTERED);
    draws(s.time(300).message(leave_after(5)), &[(101.5, 10.5), (104.5, 11.0)]);

    is_due(play(s, "but not short of where it was drawn", runner()).time(150).message(heartbeat(2)), 175, ENTERED);
    draws(s, &[(103.5, 12.5)]);
    draws(s.time(300).message(leave_after(5)), &[(103.5, 12.5), (104.5, 12.5)]);

    play(s, "an id is used again", runner()).time(100).frame(b![leaves([1]), enters(b![1, WOLF, run(50, -1, 0)])]);
    is_due(s.time(150).frame(b![leaves([1]), enters(b![1, WOLF, stand(90)])]), 175, ENTERED);
    draws(s, &[(101.5, 10.5)]);
    is_due(s, 225, &["frame 102", "entered Wolf 1", "left Wolf 1"]);
    s.note("The first wolf's path is free now, and the second's is not.");
    s.frame(enters(b![2, WOLF, stand(7), 3, WOLF, stand(8)]));
    draws(s, &[(102.5, 49.5)]);
    s.step("draw 102.5").gives(&["at 1 * ~90 ~0 ~0", "at 2 * ~7 ~0 ~0", "at 3 * ~8 ~0 ~0"]);

    play(s, "a reset into another realm", runner()).time(100).message(heartbeat(1));
    s.time(150).message(reset(0, 2, 2, b![cave(), enters(b![1, WOLF, point(WOLF_BITS, [64, 64, 64])])]));
    is_due(s, 225, ENTERED);
    draws(s, &[(102.5, 11.5), (104.5, 12.0)]);
    is_due(s, 275, &["frame 103 reset", "entered Wolf 1"]);
    s.step("draw-timeline 103.5").gives(&["at 1 {-127,-63,-31} ~-127 ~-63 ~-31"]);
}

fn sessions(s: &mut Script) {
    is_due(play(s, "both stores draw a path that is carried over a reset", runner()), 175, ENTERED);
    s.time(2050).message(reset(0, 2, 40, b![planet(), enters(b![1, WOLF, stand(50)])]));
    draws(s, &[(121.0, 30.0)]);
    is_due(s, 4000, &["frame 141 reset", "entered Wolf 1"]);
    s.note("It is not free, so these get others.").frame(enters(b![2, WOLF, stand(7)])).frame(enters(b![
        3,
        WOLF,
        stand(8)
    ]));
    draws(s, &[(131.0, 40.0)]);

    is_due(
        play(s, "a mover does not run on through a lost link", runner()).time(150).message(heartbeat(2)),
        175,
        ENTERED,
    );
    s.step("lost").time(2000).open().message(resumed(140, [1, 1]).body()).time(2050).reset(planet());
    draws(s, &[(103.5, 12.5), (130.0, 13.0)]);
    is_due(s, 4000, &["frame 141 reset"]);

    play(s, "all is due when the session ends", runner()).time(100).frame(event(1, b![])).message(close(7, 0, ""));
    is_due(s, 100, &[ENTERED, &["frame 102", "event Spark", "ended"]].concat());
    s.step("draw-timeline 102").gives(&[]);
    is_due(s, 1000, &[]);

    play(s, "the next session waits its turn", runner()).message(close(9, 0, ""));
    s.admit(Welcome { tick: 10, ..welcome() }).time(100).reset(b![planet(), enters(b![1, WOLF, stand(30)])]);
    is_due(s, 125, &[ENTERED, &["ended"]].concat());
    is_due(s, 225, &["frame 11 reset", "entered Wolf 1"]);
    draws(s, &[(11.5, 30.0)]);

    play(s, "a refused frame never reaches it", runner()).frame(b![event(1, b![]), leaves([1, 9])]);
    is_due(s.gives(&["ended", "down malformed stop"]), 50, &[ENTERED, &["ended"]].concat());
}
