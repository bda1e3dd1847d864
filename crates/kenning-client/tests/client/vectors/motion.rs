//! Motion, blending and the clock.

use super::script::Script;
use crate::assemble::*;
use crate::world::*;

const SEGMENT: u8 = 1;
const FULL: u8 = 4;
const TELEPORT: u8 = 8;
const AGED: u8 = 16;

fn velocity<const N: usize>(parts: [i64; N]) -> Bytes {
    b![parts.map(zig)]
}

pub fn motion(s: &mut Script) {
    s.play("forms", enters(wolf(1, [6400, 3200])));
    s.note("A wolf has 16 steps a metre, so it starts at steps 1600, 800, which end in 64, 32.");
    let mut update = |record: Bytes, at: &str| {
        s.frame(updates(record)).dump().has(&[&format!("entity 1 Wolf 0 {at}")]);
    };
    update(b![head(1, 1), 80, 16], "{101,49}");
    update(b![head(1, 2), 80, 16, velocity([4096, -2048])], "{101,49}");
    update(head(1, 0), "{102,48.5}");
    update(b![head(1, 3), 0, 112, 0], "{103,48}");
    update(b![head(1, 3), FULL, u16s([1, 65535])], "{0.015625,1023.984375}");
    update(b![head(1, 3), FULL | TELEPORT, u16s([6400, 3200])], "{100,50}");
    update(b![head(1, 3), SEGMENT | AGED, 64, 32, velocity([4096, 0]), 3], "{103,50}");
    update(b![head(1, 3), SEGMENT | FULL | TELEPORT | AGED, u16s([64, 64]), velocity([0, 1024]), 100], "{1,26}");
    update(b![head(1, 3), FULL | AGED, u16s([128, 128]), 110], "{2,2}");
    update(b![head(1, 3), SEGMENT, 32, 32, velocity([0, 0])], "{2,2}");

    s.play("enters", enters(b![1, WOLF, SEGMENT | FULL | AGED, u16s([640, 640]), velocity([1, -4096]), 4]));
    s.frame(enters(b![2, WOLF, SEGMENT | FULL | TELEPORT, u16s([0, 0]), velocity([i32::MAX.into(), i32::MIN.into()])]));
    s.step("draw 102.5").has(&["at 1 {10.0013427734375,4.5} ~10.0013428 ~4.5 ~0"]);
    s.has(&["at 2 {262143.9998779296875,-262144} ~262143.9998779 ~-262144 ~0"]);

    s.play("short starts", enters(hero(1, 500, [1000, 1000], 0)));
    let mut step_to = |bytes: [u8; 2], [x, y]: [f64; 2]| {
        s.frame(updates(b![head(1, 1), bytes])).step("draw 1000");
        s.gives(&[&format!("at 1 {{{0},{1}}} ~{0} ~{1} ~0", x / 64.0, y / 64.0)]);
    };
    // The furthest that one reaches is 127 steps up and 128 down, across a multiple of 256 or not.
    step_to([103, 104], [1127.0, 872.0]);
    step_to([231, 232], [999.0, 744.0]);
    step_to([0, 255], [1024.0, 767.0]);
    step_to([255, 0], [1023.0, 768.0]);

    s.play("a short start is near the held motion at its start tick", enters(wolf(1, [0, 0])));
    s.frame(updates(b![head(1, 2), 0, 0, velocity([100 * 256, 0])]));
    s.note("Ten ticks on it is at step 1000, and six ticks before that at 400.");
    s.frame_after(10, updates(b![head(1, 3), SEGMENT | AGED, 160, 0, velocity([4096, 0]), 6]));
    s.dump().has(&["entity 1 Wolf 0 {32,0}"]);
    s.note("A second update in one frame builds on the first.");
    s.frame(updates(b![head(1, 1), 128, 0, head(1, 1), 240, 0])).dump().has(&["entity 1 Wolf 0 {47,0}"]);

    s.play("near is floored, also below the realm", enters(wolf(1, [0, 1024])));
    s.frame(updates(b![head(1, 2), 0, 0, velocity([-1, -1])]));
    s.note("Near is -1, 255, so these are steps 126, 127. Rounded, the second would be 383.");
    s.frame(updates(b![head(1, 1), 126, 127])).dump().has(&["entity 1 Wolf 0 {7.875,7.9375}"]);

    s.play("a static entity is moved", enters(house(1, [64, 64], 0)));
    s.frame(updates(b![head(1, 7), FULL | TELEPORT, u16s([640, 640]), 1, 6]));
    s.dump().has(&["entity 1 House 0 {10,10} town=6"]);

    s.case("three axes").admit(welcome());
    s.reset(b![cave(), enters(b![1, WOLF, FULL, [0, 0, 1], [0, 0, 2], [0, 0, 3]])]);
    s.dump().has(&["entity 1 Wolf 0 {-112,-32,16}"]);
    s.frame(updates(b![head(1, 2), 64, 192, 0, velocity([0, 16384, -8192])]));
    s.step("draw 104.5").gives(&["at 1 {-111,-30.5,14.75} ~-111 ~-30.5 ~14.75"]);

    let late = (1 << 53) - 3;
    s.case("the last ticks").admit(Welcome { tick: late - u64::from(u32::MAX), ..welcome() });
    let runner = enters(b![1, WOLF, SEGMENT | FULL, u16s([0, 0]), velocity([4096, 0])]);
    s.message(frame(RESET, 0, u32::MAX.into(), b![planet(), runner])).message(frame(0, 0, 2, b![]));
    s.gives(&["frame 9007199254740991"]).sends(&[ack(0, late + 2)]).dump().has(&["entity 1 Wolf 0 {2,0}"]);
}

/// Where wolf 1 must be, exactly and as drawn, along y = 0.
#[track_caller]
fn draws(s: &mut Script, expected: &[(f64, f64, f64)]) {
    for (tick, exact, drawn) in expected {
        s.step(format!("draw {tick}")).gives(&[&format!("at 1 {{{exact},0}} ~{drawn} ~0 ~0")]);
    }
}

pub fn drawing(s: &mut Script) {
    let point = |mode: u8, metres: u16| updates(b![head(1, 3), FULL | mode, u16s([64 * metres, 0])]);
    let run = |mode: u8, metres: u16, per_tick: i64| {
        updates(b![head(1, 3), FULL | SEGMENT | mode, u16s([64 * metres, 0]), velocity([4096 * per_tick, 0])])
    };
    let at_ten = enters(wolf(1, [640, 0]));

    s.play("an enter has no gap", at_ten.clone());
    draws(s, &[(99.0, 10.0, 10.0), (101.5, 10.0, 10.0)]);

    s.play("a segment fades in over two ticks", at_ten.clone()).frame_after(9, run(0, 14, 1));
    s.note("The gap at tick 109 is -3. Before that it grows, to twice its size at most.");
    draws(s, &[(109.0, 13.0, 10.0), (110.0, 14.0, 12.5), (110.5, 14.5, 13.75), (111.0, 15.0, 15.0)]);
    draws(s, &[(120.0, 24.0, 24.0), (108.0, 12.0, 7.5), (100.0, 4.0, -2.0)]);
    s.note("A change during a fade starts from what was being drawn.");
    s.frame(run(0, 15, -1));
    draws(s, &[(110.0, 16.0, 12.5), (111.0, 15.0, 13.25), (112.0, 14.0, 14.0)]);

    s.play("a point fades over its interval", at_ten.clone()).frame(point(0, 12));
    draws(s, &[(101.0, 12.0, 10.0), (102.0, 12.0, 11.0), (103.0, 12.0, 12.0)]);
    s.frame_after(3, point(0, 16));
    draws(s, &[(104.0, 16.0, 12.0), (105.0, 16.0, 13.0), (108.0, 16.0, 16.0)]);
    s.frame_after(50, point(0, 26));
    draws(s, &[(154.0, 26.0, 16.0), (156.5, 26.0, 21.0), (159.0, 26.0, 26.0)]);

    s.play("a teleport does not slide", at_ten.clone()).frame(point(0, 12)).frame(point(TELEPORT, 500));
    draws(s, &[(101.0, 500.0, 500.0), (102.5, 500.0, 500.0), (103.0, 500.0, 500.0)]);
    s.frame(run(TELEPORT, 20, 1));
    draws(s, &[(103.0, 19.0, 19.0), (104.25, 20.25, 20.25)]);

    s.play("the same motion again changes nothing", at_ten).frame_after(4, point(0, 20)).frame(point(0, 20));
    draws(s, &[(106.0, 20.0, 14.0), (108.0, 20.0, 18.0)]);
    s.frame_after(10, run(0, 22, 1));
    s.frame(updates(b![head(1, 3), FULL | SEGMENT | AGED, u16s([64 * 22, 0]), velocity([4096, 0]), 1]));
    draws(s, &[(116.5, 22.5, 22.25), (117.0, 23.0, 23.0)]);
    s.note("With another start tick it is a change.");
    s.frame(run(0, 22, 1));
    draws(s, &[(117.0, 21.0, 23.0), (118.0, 22.0, 23.0), (119.0, 23.0, 23.0)]);
}

#[track_caller]
fn reads(s: &mut Script, expected: &[(u64, f64)]) {
    for &(ms, tick) in expected {
        s.time(ms).step("clock").gives(&[&format!("render ~{tick}")]);
    }
}

pub fn clock(s: &mut Script) {
    s.case("it runs on from the welcome").time(5000).admit(welcome());
    reads(s, &[(5000, 99.0), (5025, 99.5), (7000, 139.0)]);

    s.case("it gains by a twentieth").admit(welcome()).time(1000).message(ping(122));
    reads(s, &[(1000, 119.0), (2000, 140.0), (3000, 161.0), (4000, 181.0)]);

    s.case("a frame is a sample").admit(welcome()).message(frame(RESET, 0, 4, planet()));
    reads(s, &[(0, 99.0), (1000, 120.0), (5000, 203.0)]);

    s.case("far behind it jumps").admit(welcome()).time(1000).message(ping(126));
    reads(s, &[(1000, 125.0), (2000, 145.0)]);

    s.case("a late sample counts once the better ones are old").admit(welcome()).time(2000).message(ping(138));
    reads(s, &[(2900, 157.0), (3500, 169.0)]);
    s.message(ping(167));
    reads(s, &[(4500, 188.0), (5500, 207.0), (6500, 227.0)]);

    s.case("after a stall it slows and never turns back").admit(welcome());
    s.note("The server stood still for a second: 1.5 s at half speed, and then 5 s at 95%.");
    s.time(4000).message(ping(160));
    reads(s, &[(4000, 179.0), (5000, 189.0), (6500, 213.0), (10_500, 289.0), (11_500, 309.0)]);

    s.case("a resume keeps it and a new session does not").admit(welcome()).time(1000).step("lost");
    reads(s, &[(2000, 139.0)]);
    s.open().message(resumed(130, [1, 1]).body());
    reads(s, &[(2000, 139.0), (2500, 149.0)]);
    s.step("lost").open().message(Welcome { tick: 10, ..welcome() }.body());
    reads(s, &[(2500, 9.0), (3000, 19.0)]);
}
