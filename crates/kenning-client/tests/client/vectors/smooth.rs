//! Smooth fields, and how they are drawn.

use std::f64::consts::PI;

use super::script::Script;
use crate::assemble::*;
use crate::replay::spelling::roughly;
use crate::world::*;

/// Starts a case with entity 1, whose one field is smooth. `record` is what its enter has after the archetype.
fn start(s: &mut Script, name: &str, (position, written_every): (u8, u8), field_type: Bytes, record: Bytes) {
    let kind = tagged(3, b![sized("A"), position, 0, counted(&[field("v", 128, field_type)]), written_every]);
    let realm = tagged(1, b![2, 7, 0, 0, 8, f64s([0.0, 0.0, 256.0, 256.0, 64.0]), 1]);
    s.case(name).step("option timeline").admit(Welcome { catalog: b![world_section(), kind], ..welcome() });
    s.step("catalog").reset(b![realm, view(0, 1, [0.0; 2], 0), enters(b![1, 0, record])]);
}

const POSITIONLESS: (u8, u8) = (0, 1);

fn set(value: Bytes) -> Bytes {
    b![marked(1, "1"), value]
}

#[track_caller]
fn draws<const N: usize>(s: &mut Script, expected: &[(f64, [f64; N])]) {
    for (tick, numbers) in expected {
        s.step(format!("draw {tick}")).has(&[&format!("smooth 1 v {}", roughly(numbers))]);
    }
}

pub fn smooth(s: &mut Script) {
    numbers(s);
    arcs(s);
}

fn numbers(s: &mut Script) {
    let to = |number: f32| set(f32s([number]));
    let from_ten = |s: &mut Script, name: &str| start(s, name, POSITIONLESS, plain(13), f32s([10.0]));

    from_ten(s, "a number");
    s.records(to(12.0)).records(to(20.0)).frame_after(7, spanning(4, to(0.0))).frame_after(2, spanning(4, to(1.0)));
    s.step("draw 90").gives(&["smooth 1 v ~10"]);
    draws(s, &[(101.5, [11.0]), (102.25, [14.0]), (105.0, [20.0]), (107.0, [15.0]), (111.0, [0.5]), (500.0, [1.0])]);

    start(s, "a vector of two", POSITIONLESS, tagged(17, plain(14)), f64s([1.0, 2.0]));
    draws(s.records(set(f64s([3.0, -2.0]))), &[(101.25, [1.5, 1.0])]);
    start(s, "a vector of three", POSITIONLESS, tagged(18, plain(12)), u16s([0, 0x3c00, 0x4000]));
    draws(s.records(set(u16s([0x4400, 0x3c00, 0]))), &[(101.75, [3.0, 1.0, 0.5])]);
    start(s, "a static entity with a quantized number", (1, 1), tagged(15, b![f64s([0.0, 51.0]), 8]), b![3, 4, 0]);
    s.records(set(b![255])).step("draw 101.5").gives(&["at 1 {3,4} ~3 ~4 ~0", "smooth 1 v ~25.5"]);

    from_ten(s, "a second value in a frame makes no swing");
    s.records(b![to(12.0), to(50.0)]).dump().has(&["entity 1 A 0 - v={50}"]);
    draws(s.frame_after(2, updates(to(14.0))), &[(101.5, [11.0]), (102.5, [12.0]), (103.5, [13.0])]);

    start(s, "written every four ticks", (2, 4), plain(13), b![point(8, [0, 0]), f32s([10.0])]);
    s.records(to(18.0)).frame_after(4, updates(to(10.0)));
    s.note("A swing that comes early starts from where the last had come to.").frame_after(2, updates(to(30.0)));
    draws(s, &[(102.0, [12.0]), (104.5, [17.0]), (106.0, [16.0]), (108.0, [18.0]), (111.5, [30.0])]);

    start(s, "a teleport does not smooth it", (2, 1), plain(13), b![point(8, [0, 0]), f32s([10.0])]);
    let jump =
        |x, age, number: f32| b![record(1, teleport(segment(8, [x, 0], 10, [256, 0], age)), "1"), f32s([number])];
    s.frame_after(4, spanning(4, jump(100, 1, 50.0)));
    s.note("A teleport that changes nothing is none.").records(jump(100, 2, 60.0));
    draws(s, &[(103.75, [10.0]), (104.25, [50.0]), (105.5, [55.0]), (110.0, [60.0])]);
    s.note("One that is already due drops the gap.");
    draws(s.records(to(0.0)), &[(110.0, [60.0]), (111.0, [45.0])]);
    draws(s.records(jump(200, 0, 5.0)), &[(111.0, [5.0])]);

    from_ten(s, "a late value fades in");
    draws(s, &[(105.0, [10.0])]);
    draws(s.records(to(18.0)), &[(105.0, [10.0]), (106.0, [12.0])]);
    s.note("The second gap is -8, and lasts four ticks.");
    draws(s.records(to(20.0)), &[(106.0, [12.0]), (108.0, [16.0]), (110.5, [20.0]), (104.0, [20.0])]);
    s.note("Drawing backwards drops it.");
    draws(s.message(heartbeat(1)), &[(108.0, [20.0])]);

    let most = f64::MAX;
    start(s, "between numbers whose difference overflows", POSITIONLESS, plain(14), f64s([-most]));
    draws(s.records(set(f64s([most]))), &[(101.5, [0.0]), (105.0, [most])]);
    s.note("A gap that overflows is left out.");
    draws(s.records(set(f64s([-most]))), &[(105.0, [-most]), (106.0, [-most])]);

    from_ten(s, "old swings are forgotten");
    let swing = |tick: u8| sized(Frame { records: to(f32::from(tick - 91)), ..Frame::default() }.body());
    draws(s.recv((102..=140).flat_map(swing).collect()), &[(110.0, [24.0]), (115.5, [24.5])]);

    from_ten(s, "the timeline draws what comes next");
    s.time(50).records(to(12.0)).time(90).step("timeline").gives(&["frame 101 reset", "entered A 1"]);
    s.frame(leaves([1])).step("draw-timeline 101.5").gives(&["smooth 1 v ~11"]).step("draw 101.5").gives(&[]);
}

fn arcs(s: &mut Script) {
    let turn = |in_256ths: f64| [in_256ths * PI / 128.0];
    start(s, "an angle takes the shorter arc", POSITIONLESS, tagged(16, b![8]), b![240]);
    s.records(set(b![16])).records(set(b![224])).records(set(b![100]));
    draws(s, &[(101.25, turn(248.0)), (101.75, turn(8.0)), (102.25, turn(4.0)), (102.5, turn(248.0))]);
    draws(s, &[(103.5, turn(162.0))]);

    start(s, "so does an angle's gap", POSITIONLESS, tagged(16, b![8]), b![240]);
    draws(s, &[(105.0, turn(240.0))]);
    draws(s.records(set(b![16])), &[(105.0, turn(240.0)), (106.0, turn(248.0)), (108.0, turn(8.0))]);

    // A turn of some degrees about one axis, as it travels and as a quaternion.
    let axis = [2.0 / 7.0, -3.0 / 7.0, 6.0 / 7.0];
    let packed = |degrees: f64| f64s(axis.map(|part| part * (degrees.to_radians() / 4.0).tan()));
    let turned = |degrees: f64| {
        let (sin, cos) = (degrees.to_radians() / 2.0).sin_cos();
        [axis[0] * sin, axis[1] * sin, axis[2] * sin, cos]
    };
    let rotation = || tagged(27, plain(14));
    start(s, "a rotation turns at an even pace", POSITIONLESS, rotation(), packed(0.0));
    s.records(set(packed(160.0))).note("The next is given the nearer sign, and keeps it.");
    s.records(set(packed(-160.0))).records(set(packed(-160.0))).records(set(packed(-60.0)));
    draws(s, &[(101.25, turned(40.0)), (102.25, turned(170.0)), (103.5, turned(200.0)), (106.0, turned(300.0))]);

    start(s, "between two axes", POSITIONLESS, rotation(), f64s([1.0, 0.0, 0.0]));
    s.records(set(f64s([0.6, 0.8, 0.0])));
    let (sin, cos) = (0.6f64.acos() / 4.0).sin_cos();
    draws(s, &[(101.25, [cos, sin, 0.0, 0.0])]);

    start(s, "a rotation's gap", POSITIONLESS, rotation(), packed(150.0));
    draws(s, &[(105.0, turned(150.0))]);
    let sum: [f64; 4] = std::array::from_fn(|part| 0.75 * turned(150.0)[part] + 0.25 * turned(250.0)[part]);
    let length = sum.iter().map(|part| part * part).sum::<f64>().sqrt();
    draws(s.records(set(packed(-110.0))), &[(105.0, turned(150.0)), (106.0, sum.map(|part| part / length))]);
    draws(s, &[(107.0, turned(200.0)), (109.5, turned(250.0))]);
}
