//! Every type of field.

use std::f64::consts::{PI, TAU};

use super::script::Script;
use super::sending::{command, drawn_at};
use crate::assemble::*;
use crate::world::*;

fn quantized(min: f64, max: f64, bits: u8) -> Bytes {
    tagged(15, b![f64s([min, max]), bits])
}

fn colours() -> Bytes {
    tagged(20, counted(&["red", "grün", ""].map(sized)))
}

/// A value's bytes, and its spelling.
type Sample = (Bytes, String);

fn is(bytes: Bytes, spelling: &str) -> Sample {
    (bytes, spelling.to_owned())
}

fn real(bytes: Bytes, value: f64) -> Sample {
    (bytes, format!("{{{value:e}}}"))
}

/// Each type's name and bytes, with two values of it.
fn types() -> Vec<(&'static str, Bytes, [Sample; 2])> {
    let (u64_max, i64_min, i64_max) = ("18446744073709551615", "-9223372036854775808", "9223372036854775807");
    let vec2 = tagged(17, plain(13));
    let many = tagged(20, counted(&(0..130).map(|n| sized(n.to_string())).collect::<Vec<_>>()));
    vec![
        ("bool", plain(1), [is(b![1], "1"), is(b![0], "0")]),
        ("u8", plain(2), [is(b![255], "255"), is(b![0], "0")]),
        ("u16", plain(3), [is(b![255, 255], "65535"), is(b![1, 2], "513")]),
        ("u32", plain(4), [is(b![[255; 4]], "4294967295"), is(b![1, 0, 0, 2], "33554433")]),
        ("u64", plain(5), [is(b![[255; 8]], u64_max), is(b![1, [0; 5], 32, 0], "9007199254740993")]),
        ("i8", plain(6), [is(b![128], "-128"), is(b![127], "127")]),
        ("i16", plain(7), [is(b![0, 128], "-32768"), is(b![255, 127], "32767")]),
        ("i32", plain(8), [is(b![0, 0, 0, 128], "-2147483648"), is(b![[255; 4]], "-1")]),
        ("i64", plain(9), [is(b![[0; 7], 128], i64_min), is(b![[255; 7], 127], i64_max)]),
        ("vu8", tagged(10, b![8]), [is(b![255, 1], "255"), is(b![127], "127")]),
        ("vu16", tagged(10, b![16]), [is(var(65535), "65535"), is(b![128, 1], "128")]),
        ("vu32", tagged(10, b![32]), [is(b![[255; 4], 15], "4294967295"), is(b![0], "0")]),
        ("vu64", tagged(10, b![64]), [is(b![[255; 9], 1], u64_max), is(var((1 << 53) + 1), "9007199254740993")]),
        ("vi8", tagged(11, b![8]), [is(b![255, 1], "-128"), is(b![254, 1], "127")]),
        ("vi16", tagged(11, b![16]), [is(zig(-32768), "-32768"), is(b![1], "-1")]),
        ("vi32", tagged(11, b![32]), [is(zig(-2147483648), "-2147483648"), is(zig(2147483647), "2147483647")]),
        ("vi64", tagged(11, b![64]), [is(b![[255; 9], 1], i64_min), is(b![254, [255; 8], 1], i64_max)]),
        ("f16", plain(12), [real(u16s([0xfbff]), -65504.0), real(u16s([1]), 2f64.powi(-24))]),
        ("f32", plain(13), [real(f32s([0.1]), 0.1f32.into()), real(f32s([-0.0]), -0.0)]),
        ("f64", plain(14), [real(f64s([f64::MAX]), f64::MAX), real(b![1, [0; 7]], 5e-324)]),
        ("q1", quantized(-1.0, 3.0, 1), [real(b![1], 3.0), real(b![0], -1.0)]),
        ("q8", quantized(0.0, 100.0, 8), [real(b![255], 100.0), real(b![77], 100.0 * (77.0 / 255.0))]),
        (
            "q12",
            quantized(-0.3, 0.9, 12),
            [1234, 7].map(|q| real(u16s([q]), -0.3 + (0.9 + 0.3) * (f64::from(q) / 4095.0))),
        ),
        ("q32", quantized(0.0, 1.0, 32), [real(b![[255; 4]], 1.0), real(b![1, 0, 0, 0], 1.0 / 4294967295.0)]),
        ("a1", tagged(16, b![1]), [real(b![1], PI), real(b![0], 0.0)]),
        (
            "a17",
            tagged(16, b![17]),
            [real(b![0, 128, 0], PI / 2.0), real(b![255, 255, 1], TAU * (131071.0 / 131072.0))],
        ),
        ("a32", tagged(16, b![32]), [real(b![0, 0, 0, 128], PI), real(b![3, 0, 0, 0], TAU * (3.0 / 4294967296.0))]),
        ("vec2", vec2.clone(), [is(f32s([1.5, -2.0]), "{1.5,-2}"), is(f32s([0.0, 8.0]), "{0,8}")]),
        ("vec3", tagged(18, plain(14)), [is(f64s([0.1, 0.2, 0.3]), "{0.1,0.2,0.3}"), is(f64s([0.0; 3]), "{0,0,0}")]),
        ("qvec", tagged(17, quantized(-4.0, 4.0, 9)), [is(u16s([0, 511]), "{-4,4}"), is(u16s([511, 0]), "{4,-4}")]),
        (
            "quat",
            tagged(19, plain(12)),
            [
                is(u16s([0, 0, 0, 0x3c00]), "{0,0,0,1}"),
                is(u16s([0x3800, 0xb800, 0x3400, 0x8000]), "{0.5,-0.5,0.25,-0}"),
            ],
        ),
        ("enum", colours(), [is(b![2], "2"), is(b![0], "0")]),
        ("many", many, [is(var(129), "129"), is(b![1], "1")]),
        ("string", tagged(21, b![10]), [is(sized("\u{feff}\0é🐺"), "xefbbbf00c3a9f09f90ba"), is(b![0], "x")]),
        ("bytes", tagged(22, b![3]), [is(b![0], "x"), is(b![3, 0, 255, 128], "x00ff80")]),
        ("ref", plain(24), [is(var((1 << 53) - 1), "9007199254740991"), is(b![0], "0")]),
        (
            "box",
            plain(25),
            [
                is(b![2, f64s([-1.0, 2.0, 3.0, 2.0])], "{-1,2,3,2}"),
                is(b![3, f64s([1.0, 2.0, 3.0, 4.0, 5.0, 6.0])], "{1,2,3,4,5,6}"),
            ],
        ),
        (
            "ball",
            plain(26),
            [is(b![3, f64s([1.0, 2.0, 3.0, 4.0])], "{1,2,3,4}"), is(b![2, f64s([-1.0, 2.0, 0.0])], "{-1,2,0}")],
        ),
        ("ints", list(3, plain(7)), [is(b![3, u16s([1, 65535, 3])], "[1;-1;3]"), is(b![0], "[]")]),
        ("longs", list(2, plain(5)), [is(b![0], "[]"), is(b![1, [255; 8]], &format!("[{u64_max}]"))]),
        ("flags", list(2, plain(1)), [is(b![1, 1], "[1]"), is(b![2, 0, 1], "[0;1]")]),
        ("texts", list(2, tagged(21, b![4])), [is(b![2, 0, sized("ab")], "[x;x6162]"), is(b![1, sized("c")], "[x63]")]),
        (
            "path",
            list(2, vec2),
            [is(b![1, f32s([1.0, 2.0])], "[{1,2}]"), is(b![2, f32s([3.0, 4.0, 5.0, 6.0])], "[{3,4};{5,6}]")],
        ),
        ("refs", list(1 << 20, plain(24)), [is(b![2, 9, 0], "[9;0]"), is(b![1, 8], "[8]")]),
        ("balls", list(1, plain(26)), [is(b![1, 2, f64s([1.0, 2.0, 3.0])], "[{1,2,3}]"), is(b![0], "[]")]),
        ("later", plain(200), [is(b![2, 1, 2], "x0102"), is(b![0], "x")]),
    ]
}

fn mask(count: usize, is_marked: impl Fn(usize) -> bool) -> Bytes {
    let bits: u64 = (0..count).filter(|&bit| is_marked(bit)).map(|bit| 1 << bit).sum();
    bits.to_le_bytes()[..count.div_ceil(8)].into()
}

/// For an archetype with many fields, none of them smooth.
fn marks(count: usize, is_marked: impl Fn(usize) -> bool) -> String {
    std::iter::once('1').chain((0..count).map(|bit| if is_marked(bit) { '1' } else { '0' })).collect()
}

pub fn values(s: &mut Script) {
    let types = types();
    let fields = |audience| types.iter().map(|(name, of, _)| field(name, audience, of.clone())).collect::<Vec<_>>();
    let bytes = |which: usize| types.iter().flat_map(|(.., samples)| samples[which].0.clone()).collect::<Bytes>();
    let words = |which: usize| types.iter().map(|(.., samples)| format!(" {}", samples[which].1)).collect::<String>();
    let named = |which: fn(usize) -> usize| {
        let pairs =
            types.iter().enumerate().map(|(at, (name, _, samples))| format!(" {name}={}", samples[which(at)].1));
        pairs.collect::<String>()
    };
    // A list's change has twice its length.
    let change = |of: &Bytes, value: &Bytes| b![value[0] << u8::from(of[0] == 23), value[1..]];
    let all_changes: Vec<_> = types.iter().map(|(_, of, samples)| change(of, &samples[0].0)).collect();
    let odd_ones: Vec<_> = types.iter().skip(1).step_by(2).map(|(_, of, samples)| change(of, &samples[1].0)).collect();
    let is_odd = |bit| bit % 2 == 1;
    let catalog = b![
        world_section(),
        archetype("Held", 0, 0, &fields(0)),
        archetype("Mine", 0, 0, &fields(2)),
        command_kind("Tell", 1.0, &fields(0)),
        event_kind("Told", 0, &fields(0)),
    ];
    s.case("every type").admit(Welcome { catalog, ..welcome() }).step("catalog");
    s.reset(b![nowhere(), enters(b![1, 0, bytes(1), 2, 0, bytes(0), 3, 0, bytes(0)])]).dump();
    s.has(&[&format!("entity 1 Held 0 -{}", named(|_| 1)), &format!("entity 2 Held 0 -{}", named(|_| 0))]);
    s.frame(b![updates(b![marked(3, &marks(types.len(), is_odd)), odd_ones]), leaves([1])]).dump();
    s.has(&[&format!("entity 2 Held 0 -{}", named(|_| 0)), &format!("entity 3 Held 0 -{}", named(|at| at % 2))]);
    s.frame(owner(0, &[b![5, 1, 0, 0, mask(types.len(), |_| true), all_changes]]));
    s.frame(owner(0, &[b![5, 1, 0, 0, mask(types.len(), is_odd), odd_ones]]));
    s.dump().has(&[&format!("owned 5 Mine - -{}", named(|at| at % 2))]);
    s.frame(b![event(0, bytes(0)), event(0, bytes(1))]);
    s.gives(&["frame 105", &format!("event Told{}", words(0)), &format!("event Told{}", words(1))]).step("take");
    s.time(10).step(format!("command 1 Tell{}", words(0))).step(format!("command 2 Tell{}", words(1)));
    // The frames after the reset came early, and the offset has gained a twentieth of the time.
    let drawn = drawn_at(10) + 0.01;
    s.sends(&[0, 1].map(|which| command(which as u64 + 1, 105, drawn, b![0, bytes(which)])));

    let most: Vec<_> = (0..64).map(|number| field(&format!("f{number:02}"), 0, plain(2))).collect();
    let catalog = b![world_section(), archetype("Wide", 0, 0, &most)];
    s.case("the most fields").admit(Welcome { catalog, ..welcome() }).reset(b![nowhere(), enters(b![1, 0, [0; 64]])]);
    let changed = [0, 31, 32, 63];
    s.frame(updates(b![marked(1, &marks(64, |bit| changed.contains(&bit))), [1; 4]])).dump();
    let values: String = (0..64).map(|bit| format!(" f{bit:02}={}", u8::from(changed.contains(&bit)))).collect();
    s.has(&[&format!("entity 1 Wide 0 -{values}")]);

    let turns = [field("exact", 0, tagged(27, plain(14))), field("small", 128, tagged(27, quantized(-1.0, 1.0, 8)))];
    let catalog = b![world_section(), archetype("Top", 0, 0, &turns)];
    s.case("rotations").admit(Welcome { catalog, ..welcome() }).step("catalog");
    s.has(&["archetype Top 0 0 1 exact:0:27(14) small:0s:27(15({-1,1},8))"]);
    s.reset(b![nowhere(), enters(b![1, 0, f64s([0.0; 3]), [255, 0, 255]])]).dump();
    s.has(&["entity 1 Top 0 - exact={0,0,0,1} small={0.5,-0.5,0.5,-0.5}"]);
    s.records(b![marked(1, "0 1"), f64s([0.0, -0.5, 0.0])]).dump().has(&["entity 1 Top 0 - exact={0,-0.8,0,0.6} *"]);
    let [a, b, c] = [0.1, -0.7, 0.3];
    let n = a * a + b * b + c * c;
    let [x, y, z, w] = [2.0 * a, 2.0 * b, 2.0 * c, 1.0 - n].map(|number| number / (1.0 + n));
    s.records(b![marked(1, "0 1"), f64s([a, b, c])]).dump();
    s.has(&[&format!("entity 1 Top 0 - exact={{{x},{y},{z},{w}}} *")]);

    let rounded = [field("a", 0, tagged(16, b![8])), field("h", 0, plain(12)), field("q", 0, quantized(0.0, 10.0, 4))];
    let catalog = b![world_section(), command_kind("Aim", 1.0, &rounded)];
    s.case("a command's numbers round to the nearest").admit(Welcome { catalog, ..welcome() }).time(10);
    s.step("command 1 Aim {-1.57} {0.1} {3.1}").step("command 2 Aim {6.28} {2049.1} {9.6}");
    s.sends(&[b![3, 1, 0, 0, 98, 243, 0, 192, u16s([0x2e66]), 5], b![3, 2, 0, 0, 98, 243, 0, 0, u16s([0x6801]), 14]]);
}

pub fn malformed(s: &mut Script) {
    let text = || tagged(21, b![4]);
    let cases = [
        ("bool of 2", plain(1), b![2], "a bool"),
        ("short u32", plain(4), b![1, 2, 3], "too soon"),
        ("wide unsigned", tagged(10, b![8]), var(256), "wider"),
        ("wide unsigned 32", tagged(10, b![32]), var(1 << 32), "wider"),
        ("wide signed", tagged(11, b![16]), zig(-32769), "wider"),
        ("wide positive", tagged(11, b![32]), zig(1 << 31), "wider"),
        ("65 bits", tagged(10, b![64]), b![[255; 9], 2], "over 64 bits"),
        ("11 bytes", tagged(10, b![64]), b![[128; 10], 0], "over 64 bits"),
        ("infinite f16", plain(12), u16s([0x7c00]), "NaN"),
        ("NaN f16", plain(12), u16s([0xfe00]), "NaN"),
        ("NaN f32", plain(13), f32s([f32::NAN]), "NaN"),
        ("infinite f64", plain(14), f64s([f64::NEG_INFINITY]), "NaN"),
        ("wide quantized", quantized(0.0, 1.0, 12), u16s([4096]), "wider"),
        ("wide angle", tagged(16, b![1]), b![2], "wider"),
        ("NaN in a vector", tagged(18, plain(13)), f32s([0.0, 0.0, f32::NAN]), "NaN"),
        ("enum past its end", colours(), b![3], "no such value"),
        ("string past its cap", text(), sized("ééa"), "cap"),
        ("string past its block", text(), b![3, b"ab"], "too soon"),
        ("stray continuation", text(), b![1, 0x80], "UTF-8"),
        ("overlong character", text(), b![2, 0xc0, 0x80], "UTF-8"),
        ("surrogate", text(), b![3, 0xed, 0xa0, 0x80], "UTF-8"),
        ("cut character", text(), b![2, 0xe2, 0x82], "UTF-8"),
        ("bytes past their cap", tagged(22, b![0]), b![1, 0], "cap"),
        ("list past its cap", list(1, plain(2)), b![2, 0, 0], "cap"),
        ("list that only claims its items", list(1 << 20, plain(25)), var(1 << 20), "too soon"),
        ("bad item", list(2, plain(1)), b![2, 1, 9], "a bool"),
        ("wide reference", plain(24), var(1 << 53), "53 bits"),
        ("box of 4 axes", plain(25), b![4, f64s([0.0; 8])], "axes"),
        ("box inside out", plain(25), b![3, f64s([0.0, 0.0, 1.0, 1.0, 1.0, 0.5])], "inside out"),
        ("ball of 1 axis", plain(26), b![1, f64s([0.0; 2])], "axes"),
        ("negative radius", plain(26), b![2, f64s([0.0, 0.0, -1.0])], "negative"),
    ];
    for (name, field_type, value, cause) in cases {
        let fields = [field("v", 0, field_type)];
        let catalog = b![world_section(), archetype("A", 0, 0, &fields), event_kind("E", 0, &fields)];
        for (place, block) in [("an enter", enters(b![1, 0, value])), ("an event", event(0, value))] {
            s.case(&format!("{name} in {place}")).admit(Welcome { catalog: catalog.clone(), ..welcome() });
            s.reset(b![nowhere(), block, plain(99)]).is_refused(cause);
        }
    }
    let catalog = b![world_section(), archetype("A", 0, 0, &[field("v", 128, tagged(27, plain(14)))])];
    s.case("rotation that overflows").admit(Welcome { catalog, ..welcome() });
    s.reset(b![nowhere(), enters(b![1, 0, f64s([1e200, 0.0, 0.0])])]).is_refused("rotation");
}
