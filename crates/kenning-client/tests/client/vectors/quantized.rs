//! Quantized ranges, with and without the q that means zero.

use super::script::Script;
use crate::assemble::*;
use crate::world::*;

fn range(ends: [f64; 2], bits: u8, zero: Option<u64>) -> Bytes {
    tagged(15, b![f64s(ends), bits, zero.map_or(b![], var)])
}

/// Starts a case whose archetype, command and event each have one field.
fn start(s: &mut Script, name: &str, field_type: Bytes) {
    let fields = [field("v", 0, field_type)];
    let items = b![archetype("A", 0, 0, &fields), command_kind("C", 1.0, &fields), event_kind("E", 0, &fields)];
    s.case(name).admit(Welcome { catalog: b![world_section(), items], ..welcome() }).step("catalog");
    s.reset(nowhere()).time(10).step("take");
}

/// Checks that a command with this value has these bytes.
#[track_caller]
fn sends(s: &mut Script, sequence: usize, value: &str, bytes: &[u8]) {
    let sent = s.step(format!("command {sequence} C {value}")).take();
    assert!(sent.ends_with(&b![0, bytes]), "{value} went as {sent:?}");
}

/// Each value's bytes must give its spelling, in an entity and in an event, and a command must give them back.
#[track_caller]
fn both_ways(s: &mut Script, name: &str, field_type: Bytes, values: &[(Bytes, String)]) {
    start(s, name, field_type);
    for (id, (bytes, value)) in (1..).zip(values) {
        s.frame(b![enters(b![id, 0, bytes]), event(0, bytes.clone())]).has(&[&format!("event E {value}")]);
        s.dump().has(&[&format!("entity {id} A 0 - v={value}")]).step("take");
        sends(s, id.into(), value, bytes);
    }
}

pub fn quantized(s: &mut Script) {
    let reals = |values: &[(u8, f64)]| values.iter().map(|&(q, real)| (b![q], format!("{{{real:e}}}"))).collect();
    let cases: [(_, _, Vec<_>); 8] = [
        (
            "each side of zero has its own steps",
            range([-1.0, 1.0], 8, Some(128)),
            reals(&[(0, -1.0), (127, -1.0 / 128.0), (128, 0.0), (129, 1.0 / 127.0), (255, 1.0)]),
        ),
        (
            "uneven sides",
            range([-0.3, 0.9], 4, Some(4)),
            reals(&[(0, -0.3), (1, -0.3 * 0.75), (4, 0.0), (9, 0.9 * (5.0 / 11.0)), (15, 0.9)]),
        ),
        ("any q may mean zero", range([-1.0, 1.0], 2, Some(1)), reals(&[(0, -1.0), (1, 0.0), (2, 0.5), (3, 1.0)])),
        (
            "zero outside the range",
            range([0.3, 0.9], 8, Some(0)),
            reals(&[(0, 0.3), (51, 0.3 + (0.9 - 0.3) * (51.0 / 255.0)), (255, 0.9)]),
        ),
        ("one bit holds the ends", range([-0.3, 0.9], 1, Some(0)), reals(&[(0, -0.3), (1, 0.9)])),
        ("with no zero the steps are even", range([-1.0, 1.0], 8, None), reals(&[(128, -1.0 + 2.0 * (128.0 / 255.0))])),
        ("with no zero the top is computed", range([0.3, 0.9], 8, None), reals(&[(255, 0.9f64.next_up())])),
        ("bytes after the zero", tagged(15, b![f64s([-1.0, 1.0]), 2, 2, b"more"]), reals(&[(2, 0.0)])),
    ];
    for (name, field_type, values) in cases {
        both_ways(s, name, field_type, &values);
    }

    let unit = || range([-1.0, 1.0], 8, Some(128));
    let wide = tagged(18, range([-5.0, 0.7], 32, Some(3_767_515_171)));
    let steps = b![[0, 3_767_515_171, u32::MAX].map(u32::to_le_bytes)];
    both_ways(s, "a vector of 32 bits", wide, &[(steps, "{-5,0,0.7}".into())]);
    both_ways(s, "a quaternion", tagged(19, unit()), &[(b![128, 64, 128, 255], "{0,-0.5,0,1}".into())]);
    both_ways(s, "a list", tagged(23, b![3, unit()]), &[(b![3, 0, 128, 255], "[{-1};{0};{1}]".into())]);

    start(s, "rounding past an end gives that end", tagged(19, unit()));
    sends(s, 1, "{-1.0000002,-0,-1e-9,1.0000001}", &[0, 128, 128, 255]);
    s.note("Halfway between two steps, the one further from zero is taken.");
    sends(s, 2, "{-0.00390625,0.5,0,0}", &[127, 192, 128, 128]);
    s.step("command 3 C {0,0,0,1.000001}").gives(&["error"]).step("command 3 C {-1.000001,0,0,0}").gives(&["error"]);

    start(s, "an end as an f32", tagged(17, range([0.0, 0.1], 32, None)));
    sends(s, 1, &format!("{{-1e-17,{}}}", f64::from(0.1f32)), &b![[0; 4], [255; 4]]);

    start(s, "a narrow range far from zero", range([1e9 + 1.0, 1e9 + 11.0], 8, None));
    s.note("The first is min as an f32.");
    sends(s, 1, "{1e9}", &[0]);
    sends(s, 2, "{1000000011.002}", &[255]);
    s.step("command 3 C {1000000011.003}").gives(&["error"]).step("command 3 C {1000000000.5}").gives(&["error"]);
}
