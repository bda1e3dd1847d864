//! Where movers are drawn: their paths, and the gaps that hide corrections.

use super::script::Script;
use crate::assemble::*;
use crate::world::*;

/// Where wolf 1 must be drawn at each tick, along y = 0.
#[track_caller]
fn draws(s: &mut Script, expected: &[(f64, f64)]) {
    for (tick, metres) in expected {
        s.step(format!("draw {tick}")).gives(&[&format!("at 1 * ~{metres} ~0 ~0")]);
    }
}

fn to(motion: Bits) -> Bytes {
    record(1, full(motion), "")
}

pub fn paths(s: &mut Script) {
    let at_ten = || enters(b![1, WOLF, stand(10)]);
    draws(s.play("a point that enters", at_ten()), &[(99.0, 10.0), (101.5, 10.0), (500.0, 10.0)]);

    s.play("a segment that enters goes back to its start", enters(b![1, WOLF, run(10, 1, 4)]));
    draws(s, &[(95.0, 10.0), (99.0, 12.0), (101.25, 14.25)]);

    s.play("the past is drawn as it was sent", at_ten()).records(to(stand(12))).records(to(stand(16)));
    s.records(to(run(17, 1, 0))).frame_after(2, updates(to(run(20, -1, 0))));
    draws(s, &[(100.0, 10.0), (101.5, 11.0), (102.25, 13.0), (103.5, 16.5), (104.5, 17.5), (105.5, 19.0)]);
    draws(s, &[(106.5, 19.5), (102.25, 13.0)]);

    s.play("spans", at_ten()).frame_after(9, spanning(4, to(stand(18))));
    s.note("A leg starts no earlier than the frame of the one before.").frame_after(2, spanning(4, to(stand(22))));
    s.note("It arrives at its start tick.").frame_after(8, spanning(4, to(run(30, 1, 2))));
    s.note("One that started before its span is joined over that span.");
    s.frame_after(5, updates(to(run(40, 2, 4))));
    draws(s, &[(105.0, 10.0), (107.0, 12.0), (111.0, 20.0), (115.0, 22.0), (117.0, 26.0), (119.0, 31.0)]);
    draws(s, &[(123.5, 35.5), (124.5, 42.0), (125.5, 49.0)]);

    for (name, start, age) in [("long ago", 10, 42), ("as it was held", 51, 1)] {
        s.play(&format!("a segment that began {name} is joined with no jump"), enters(b![1, WOLF, run(10, 1, 39)]));
        s.note("It is held still for a tick, and then goes on as if it had not been.");
        s.records(to(stand(50))).frame_after(2, updates(to(run(start, 1, age))));
        draws(s, &[(100.5, 48.5), (102.5, 50.0), (103.0, 50.0), (103.5, 51.0), (104.0, 52.0), (104.5, 52.5)]);
    }
    s.play("or from where it was drawn", at_ten()).records(to(stand(50))).message(heartbeat(1));
    draws(s, &[(103.5, 50.0)]);
    draws(s.frame_after(2, updates(to(run(10, 1, 42)))), &[(103.0, 50.0), (103.5, 50.0), (104.5, 52.0), (105.5, 53.5)]);

    s.play("the span of the link", at_ten());
    s.message(Frame { format: Some((3, 7)), records: to(stand(16)), ..Frame::default() }.body());
    s.message(Frame { step: Some(6), records: to(stand(10)), ..Frame::default() }.body());
    draws(s, &[(102.0, 12.0), (106.0, 16.0), (108.5, 13.0)]);

    s.play("nudges over a span make one leg", at_ten());
    s.frame_after(4, spanning(4, record(1, nudges(&[Some([16, 0]), None, Some([48, 0]), None]), "")));
    draws(s, &[(102.5, 13.0), (104.5, 18.0)]);

    s.play("a teleport does not slide", at_ten()).records(to(run(11, 1, 0)));
    s.frame_after(4, spanning(4, record(1, teleport(run(500, 1, 1)), ""))).records(record(1, teleport(stand(3)), ""));
    draws(s, &[(101.5, 10.5), (104.75, 11.0), (105.25, 500.25), (106.75, 501.0), (107.25, 3.0)]);

    s.play("the same motion again is no leg", at_ten()).frame_after(4, spanning(4, to(stand(18))));
    s.records(to(stand(18))).frame_after(2, spanning(4, to(run(24, 1, 0)))).records(to(run(24, 1, 1)));
    s.note("With another start tick it is one.").frame(spanning(4, to(run(24, 1, 0))));
    draws(s, &[(106.5, 21.0), (109.0, 24.0), (110.5, 24.5)]);

    s.play("it goes on for eight ticks past what was heard", runner());
    draws(s, &[(108.5, 17.5), (109.5, 18.0), (500.0, 18.0), (101.0, 10.0)]);
    s.note("A Heartbeat counts, though not an earlier one, and a Ping does not.");
    s.message(heartbeat(5)).message(heartbeat(2)).message(ping(130));
    draws(s, &[(500.0, 23.0), (101.0, 10.0)]);
    draws(s.frame_after(10, b![]), &[(500.0, 28.0)]);

    s.play("an id that is used again has no past", runner()).frame(b![leaves([1]), enters(b![1, WOLF, stand(50)])]);
    draws(s, &[(101.5, 50.0)]);
    draws(s.reset(b![planet(), at_ten()]), &[(102.5, 10.0)]);

    s.case("three axes").admit(welcome()).reset(b![cave(), enters(b![1, WOLF, point(WOLF_BITS, [0, 64, 640])])]);
    s.records(to(point(WOLF_BITS, [64, 0, 384]))).step("draw 101.25").gives(&["at 1 * ~-127.75 ~-63.25 ~-23"]);

    let walk = |s: &mut Script, ticks: std::ops::RangeInclusive<i64>| {
        let step = |tick| sized(Frame { records: to(stand(tick - 91)), ..Frame::default() }.body());
        s.recv(ticks.flat_map(step).collect());
    };
    walk(s.play("a second and five ticks are kept", at_ten()), 102..=140);
    draws(s, &[(110.0, 24.0), (115.5, 24.5)]);
    walk(s.play_on_time("or a longer delay and five ticks", &["delay 30.5"], at_ten()), 102..=140);
    draws(s, &[(102.0, 13.0), (104.5, 13.5)]);
    walk(s.play("what is still being drawn is kept for three seconds more", at_ten()), 102..=104);
    draws(s, &[(103.5, 12.5)]);
    walk(s, 105..=140);
    draws(s, &[(101.0, 12.0), (103.5, 12.5)]);
    draws(s.frame_after(48, updates(to(stand(0)))), &[(103.5, 12.5)]);
    draws(s.records(to(stand(1))), &[(103.5, 49.0)]);
}

fn silences(s: &mut Script) {
    let after = |s: &mut Script, name: &str, step, realm: Bytes, enter: Bytes| {
        s.play(name, runner()).message(reset(0, 2, step, b![realm, enters(enter)]));
    };
    let wolf = || b![1, WOLF, stand(50)];
    after(s, "a path is carried over a reset that ends a silence", 40, planet(), wolf());
    draws(s, &[(101.0, 10.0), (111.0, 20.0), (141.0, 50.0)]);
    after(s, "but not over a prompt one", 25, planet(), wolf());
    draws(s, &[(111.0, 50.0)]);
    after(s, "nor to another id", 40, planet(), b![2, WOLF, stand(50)]);
    s.step("draw 111").gives(&["at 2 * ~50 ~0 ~0"]);
    after(s, "nor to another archetype", 40, planet(), hero(1, 9, [3200, 0], 0));
    draws(s, &[(111.0, 50.0)]);
    after(s, "nor into another realm", 40, cave(), b![1, WOLF, point(WOLF_BITS, [64, 64, 64])]);
    s.step("draw 111").gives(&["at 1 * ~-127 ~-63 ~-31"]);

    s.play("nor if nothing was moving", enters(b![1, WOLF, stand(10)]));
    draws(s.message(reset(0, 2, 40, b![planet(), enters(wolf())])), &[(111.0, 50.0)]);

    for (name, serial, steps, metres) in [
        ("a resume carries it over", 9, 672, 10.125),
        ("unless the serial differs", 8, 672, 10.5),
        ("or it could not have got there", 9, 688, 10.75),
    ] {
        s.play(name, enters(hero(1, 9, [640, 0], 0))).step("lost").open().message(resumed(104, [1, 1]).body());
        draws(s.reset(b![planet(), enters(hero(1, serial, [steps, 0], 0))]), &[(102.0, metres)]);
    }
}

pub fn gaps(s: &mut Script) {
    silences(s);
    let overshoot = |s: &mut Script, name: &str| {
        draws(s.play(name, runner()), &[(104.0, 13.0)]);
        s.records(to(stand(10)));
    };
    overshoot(s, "a late correction fades for as long as it was late");
    draws(s, &[(104.0, 13.0), (105.5, 11.5), (107.5, 10.0), (103.5, 10.0), (106.0, 11.0)]);

    draws(s.play("and for two ticks at least", runner()), &[(101.5, 10.5)]);
    draws(s.records(to(stand(10))), &[(101.5, 10.5), (102.5, 10.25), (103.75, 10.0)]);

    draws(s.play("a change that comes in time leaves no gap", runner()), &[(100.75, 10.0)]);
    draws(s.records(to(stand(20))), &[(101.5, 15.0), (102.25, 20.0)]);

    let halt = |s: &mut Script, name: &str| draws(s.play(name, runner()), &[(121.0, 18.0)]);
    halt(s, "the end of a halt fades over ten ticks at most");
    draws(s.message(heartbeat(20)), &[(121.0, 18.0), (126.0, 29.0), (131.5, 38.0)]);

    halt(s, "a new gap takes over what is left of the old");
    draws(s.message(heartbeat(20)), &[(123.0, 22.4)]);
    draws(s.frame_after(21, updates(to(stand(31)))), &[(123.0, 22.4), (127.0, 26.7), (131.5, 31.0)]);

    halt(s, "one frame ends a halt and corrects it");
    draws(s.frame_after(20, spanning(20, to(stand(14)))), &[(121.0, 18.0), (126.0, 16.0), (131.5, 14.0)]);

    halt(s, "a halt that only moves on");
    draws(s.message(heartbeat(4)), &[(121.0, 18.0), (126.0, 20.0), (131.5, 22.0)]);

    overshoot(s, "drawing backwards drops the gaps at the next message");
    draws(s, &[(103.0, 10.0)]);
    draws(s.message(heartbeat(1)), &[(105.5, 10.0)]);

    overshoot(s, "drawing onwards keeps them");
    draws(s, &[(104.5, 12.5)]);
    draws(s.message(heartbeat(1)), &[(105.5, 11.5)]);

    overshoot(s, "a teleport that is already due drops the gap");
    draws(s.records(record(1, teleport(stand(500)), "")), &[(104.0, 500.0), (105.5, 500.0)]);

    draws(s.play("a teleport that is not yet due has one", runner()), &[(103.5, 12.5)]);
    s.frame_after(5, spanning(5, record(1, teleport(stand(500)), "")));
    draws(s, &[(103.5, 12.5), (104.5, 11.5), (106.5, 500.0)]);

    overshoot(s, "an enter has no gap");
    draws(s.frame(b![leaves([1]), runner()]), &[(104.0, 11.0)]);

    s.play("a static entity does not count as drawn", enters(house(2, [0, 0], 0))).step("draw 110");
    s.frame(b![leaves([2]), runner()]).records(to(stand(10)));
    draws(s, &[(110.5, 10.0)]);
}
