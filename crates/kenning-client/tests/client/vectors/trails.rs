//! Where children are drawn, and whatever has just changed its parent.

use super::attachments::{LEFT, UNTURNED, begin, crewed};
use super::script::Script;
use crate::assemble::*;
use crate::harbour::*;

#[track_caller]
fn shows<'a>(s: &'a mut Script, step: &str, id: u64, expected: &[(f64, f64, f64)]) -> &'a mut Script {
    for (tick, x, y) in expected {
        s.step(format!("{step} {tick}")).has(&[&format!("at {id} * ~{x} ~{y} ~0")]);
    }
    s
}

#[track_caller]
fn draws<'a>(s: &'a mut Script, id: u64, expected: &[(f64, f64, f64)]) -> &'a mut Script {
    shows(s, "draw", id, expected)
}

/// Ship 1 lies at (100, 50) and faces north. Sailor 2 walks east from (90, 50) at a metre a tick.
fn approach<'a>(s: &'a mut Script, name: &str, options: &[&str]) -> &'a mut Script {
    begin(s, name, options, b![sea(), ship(1, sails([100, 50], [0, 0]), NORTH), sailor(2, walks([90, 50], [1, 0]))])
}

/// It is then at (96, 52).
fn boards(flags: u8) -> Bytes {
    hands(2, Some(1), flags, stands(off([2, 4])))
}

pub fn trails(s: &mut Script) {
    children(s);
    changes(s);
    late_frames(s);
    timelines(s);
    resets(s);
}

fn children(s: &mut Script) {
    draws(begin(s, "a child follows its drawn parent", &[], b![sea(), crewed()]), 2, &[(101.0, 100.0, 53.0)]);
    s.note("It swings round the parent, and takes no short cut.").records(b![marked(1, "1"), WEST]);
    let side = 3.0 * 0.5f64.sqrt();
    draws(s, 2, &[(101.5, 100.5 - side, 50.0 + side)]).has(&["turned 2 ~0 ~0 ~0.9238795 ~0.3826834"]);
    s.note("It stops where the parent's guess does, and shares its gap.");
    draws(s, 2, &[(120.0, 106.0, 50.0), (105.0, 101.0, 50.0)]).records(record(1, full(sails([101, 50], [0, 0])), "0"));
    draws(s, 2, &[(105.0, 101.0, 50.0), (106.5, 99.5, 50.0)]);

    let edge = b![ship(1, sails([2, 2], [-1, 0]), EAST), sailor(2, walks(off([-126, -5]), [-1, 0])), aboard(2, 1)];
    begin(s, "only a root is kept within the realm", &[], b![sea(), edge]);
    draws(s, 2, &[(105.0, -130.0, -3.0)]).has(&["at 1 {-2,2} ~0 ~2 ~0"]);

    begin(s, "a child's own path is blended", &[], b![sea(), crewed()]).records(record(
        2,
        full(stands(off([5, 0]))),
        "",
    ));
    draws(s, 2, &[(101.5, 100.5, 54.0)]).records(record(2, teleport(stands(off([9, 0]))), ""));
    draws(s, 2, &[(102.5, 101.5, 55.0), (103.0, 102.0, 59.0)]);
}

fn changes(s: &mut Script) {
    approach(s, "boarding", &[]).frame_after(5, boards(0));
    draws(s, 2, &[(80.0, 90.0, 50.0), (103.25, 92.25, 50.0)]).has(&[&format!("turned 2 {UNTURNED}")]);
    draws(s, 2, &[(105.5, 95.0, 51.0)]).has(&["turned 2 ~0 ~0 ~0.3826834 ~0.9238795"]);
    draws(s, 2, &[(106.0, 96.0, 52.0)]).has(&[&format!("turned 2 {LEFT}")]);
    s.note("A second trail starts with the first.").frame_after(2, hands(2, None, 0, walks([98, 52], [0, 1])));
    draws(s, 2, &[(104.0, 93.0, 50.0), (105.5, 95.0, 51.0), (107.5, 97.0, 52.0), (109.0, 98.0, 53.0)])
        .lacks("turned 2");

    approach(s, "a teleport", &[]).frame_after(5, boards(1));
    draws(s, 2, &[(104.5, 93.5, 50.0), (105.75, 94.0, 50.0), (106.0, 96.0, 52.0)]);

    approach(s, "a span of four", &[]);
    s.message(
        Frame { flags: COMPLETE, format: Some((4, 7)), step: Some(5), blocks: Some(boards(0)), ..Frame::default() }
            .body(),
    );
    draws(s, 2, &[(101.5, 90.5, 50.0), (103.0, 92.25, 50.5), (105.0, 94.75, 51.5)]);

    approach(s, "a trail reaches back a second and five ticks", &[]).frame_after(40, boards(0));
    draws(s, 2, &[(110.0, 104.0, 50.0), (115.5, 104.5, 50.0)]);
    approach(s, "or the delay", &["delay 29.5"]).frame_after(40, boards(0));
    draws(s, 2, &[(103.0, 94.0, 50.0), (105.5, 94.5, 50.0)]);

    approach(s, "two records in a frame", &[]).frame_after(5, b![hands(2, None, 1, stands([1, 1])), boards(0)]);
    draws(s, 2, &[(103.0, 92.0, 50.0), (105.5, 95.0, 51.0)]);

    begin(s, "a static entity has a trail", &[], b![sea(), crewed(), lamp(3, [100, 40])]);
    s.frame(hands(3, Some(1), 0, spot(off([-8, 0]))));
    draws(s, 3, &[(100.0, 100.0, 40.0), (101.5, 100.5, 41.0), (104.0, 103.0, 42.0)])
        .frame_after(4, hands(3, None, 0, spot([105, 42])));
    draws(s, 3, &[(104.5, 103.5, 42.0), (105.5, 104.5, 42.0), (108.0, 105.0, 42.0)]);

    let sinks = [hands(2, None, 0, stands([104, 53])), leaves([1])];
    begin(s, "a parent is destroyed", &[], b![sea(), crewed()]).frame_after(4, b![sinks]);
    draws(s, 2, &[(102.5, 101.5, 53.0), (104.5, 103.5, 53.0), (107.0, 104.0, 53.0)]);
    begin(s, "there is no trail if it left first", &[], b![sea(), crewed()]).frame_after(4, b![sinks[1], sinks[0]]);
    draws(s, 2, &[(102.5, 104.0, 53.0)]);

    approach(s, "children ride on a trail", &[])
        .frame(b![lamp(3, off([2, 0])), aboard(3, 2)])
        .frame_after(4, boards(0));
    let side = 2.0 * 0.5f64.sqrt();
    draws(s, 3, &[(103.0, 94.0, 50.0), (105.5, 95.0 + side, 51.0 + side), (106.0, 96.0, 54.0)]);
    let dropped = hands(3, None, 0, spot([96, 54]));
    for (name, blocks) in [("before", b![boards(0), dropped]), ("after", b![dropped, boards(0)])] {
        approach(s, &format!("a parent's record comes {name} its child's"), &[])
            .frame(b![lamp(3, off([2, 0])), aboard(3, 2)]);
        draws(s.frame_after(4, blocks), 3, &[(103.0, 94.0, 50.0), (105.5, 96.0, 52.0)]);
    }

    approach(s, "smooth fields go on", &[]).frame_after(4, lamp(3, [100, 40]));
    s.frame(b![updates(b![marked(1, "1"), WEST]), hands(1, Some(3), 0, sails(off([0, 12]), [0, 0]))]);
    draws(s, 1, &[(105.5, 100.0, 51.0)]).has(&["turned 1 ~0 ~0 ~0.9238795 ~0.3826834", "smooth 1 heading ~2.3561945"]);

    approach(s, "an id that is used again has no trail", &[]).frame(boards(0)).frame(leaves([2]));
    draws(s.frame(sailor(2, stands([5, 5]))), 2, &[(101.5, 5.0, 5.0)]);
}

fn late_frames(s: &mut Script) {
    draws(approach(s, "a late frame", &[]), 2, &[(104.5, 93.5, 50.0)]).frame(boards(0));
    draws(s, 2, &[(104.5, 93.5, 50.0), (105.0, 94.0, 50.0), (106.0, 95.0, 51.0), (107.0, 96.0, 52.0)]);
    draws(approach(s, "one that is only just late", &[]), 2, &[(101.25, 90.25, 50.0)]).frame(boards(0));
    draws(s, 2, &[(102.0, 91.0, 50.0), (103.0, 93.5, 51.0)]);
    draws(approach(s, "a late teleport", &[]), 2, &[(104.5, 93.5, 50.0)]).frame(boards(1));
    draws(s, 2, &[(106.5, 94.0, 50.0), (107.0, 96.0, 52.0)]);
    draws(approach(s, "one that is later than any guess", &[]), 2, &[(130.0, 98.0, 50.0)]).frame(boards(0));
    draws(s, 2, &[(111.0, 97.5, 51.0), (130.0, 96.0, 52.0)]);

    approach(s, "making a trail is not drawing", &[]).frame_after(5, boards(0));
    s.note("Had it been, this change would leave a gap.")
        .frame(spanning(6, record(1, full(sails([106, 50], [0, 0])), "0")));
    draws(s, 1, &[(106.0, 105.0, 50.0)]);
}

fn timelines(s: &mut Script) {
    const OPTIONS: &[&str] = &["timeline", "delay 4"];
    approach(s, "a timeline shares trails", OPTIONS).time(300).frame_after(5, boards(0)).time(320).step("timeline");
    s.gives(&["frame 101 reset", "entered Sailor 2", "entered Ship 1"]);
    s.note("It stops at the trail's end until it has the record.");
    shows(s, "draw-timeline", 2, &[(103.0, 92.0, 50.0), (108.0, 96.0, 52.0), (105.5, 95.0, 51.0)]).lacks("turned 2");
    s.time(350).records(record(2, full(stands(off([4, 4]))), "")).time(520).step("timeline").has(&["frame 106"]);
    shows(s, "draw-timeline", 2, &[(105.5, 95.0, 51.0), (106.5, 96.0, 53.0)]);

    begin(s, "a timeline still has the parent", OPTIONS, b![sea(), crewed(), lamp(3, off([1, 0])), aboard(3, 1)]);
    let ashore = b![hands(2, None, 0, stands([104, 53])), hands(3, None, 0, spot([104, 51]))];
    s.time(250).frame_after(4, b![ashore, leaves([1])]).time(270).step("timeline").lacks("frame 105");
    shows(s, "draw-timeline", 2, &[(102.5, 101.5, 53.0), (104.5, 103.5, 53.0)]).has(&["at 3 {1,0} ~103.5 ~51 ~0"]);

    approach(s, "a timeline keeps the trail of what has left", OPTIONS).time(300).frame_after(5, boards(0));
    s.frame(leaves([2])).frame(sailor(2, stands([5, 5]))).frame(hands(2, Some(1), 0, stands(off([0, 0]))));
    shows(
        s.time(320).step("timeline").lacks("frame 106"),
        "draw-timeline",
        2,
        &[(103.0, 92.0, 50.0), (105.5, 95.0, 51.0)],
    );
}

fn resets(s: &mut Script) {
    // In the middle of the realm a position and an offset have much the same steps.
    let (hull, near) = (|| ship(1, sails([100, 50], [0, 0]), EAST), || sailor(2, stands([130, 120])));
    let walker = || sailor(2, walks([120, 120], [1, 0]));
    let cases = [
        ("a silence ends on a free mover", walker(), near(), (122.5, 120.0)),
        ("on one that has a parent", walker(), b![near(), aboard(2, 1)], (102.0, 42.0)),
        ("on one that had a parent", b![walker(), aboard(2, 1)], near(), (130.0, 120.0)),
        ("on one that keeps its parent", b![walker(), aboard(2, 1)], b![near(), aboard(2, 1)], (102.0, 42.0)),
    ];
    for (name, before, after, (x, y)) in cases {
        begin(s, name, &[], b![sea(), hull(), before]).message(reset(0, 2, 40, b![sea(), hull(), after]));
        draws(s, 2, &[(111.0, x, y)]);
    }
    approach(s, "a reset ends a trail", &[]).frame(boards(0)).reset(b![sea(), sailor(2, stands([5, 5]))]);
    draws(s, 2, &[(101.5, 5.0, 5.0)]);
}
