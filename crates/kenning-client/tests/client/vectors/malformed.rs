//! Streams to refuse. Each names a word of the cause that the Rust client must give.

use super::script::Script;
use crate::assemble::*;
use crate::world::*;

pub fn messages(s: &mut Script) {
    let greet = |welcome: Welcome| sized(welcome.body());
    let whole = welcome().body();
    let before_welcome = [
        ("empty body", b![0], "empty"),
        ("length over the limit", var(262_145), "size limit"),
        ("length over 32 bits", var(1 << 32), "32 bits"),
        ("endless length", b![[0x80; 10]], "64 bits"),
        ("ping", sized(ping(1)), "before the welcome"),
        ("heartbeat", sized(heartbeat(1)), "before the welcome"),
        ("part", sized(b![4, 128]), "before the welcome"),
        ("frame", sized(reset(0, 0, 1, nowhere())), "before the welcome"),
        ("short welcome", sized(&whole[..whole.len() - 1]), "too soon"),
        ("tick over 53 bits", greet(Welcome { tick: 1 << 53, ..welcome() }), "53 bits"),
        ("token of 15 bytes", greet(Welcome { token: vec![0; 15], ..welcome() }), "wrong length"),
        ("no catalog", greet(Welcome { catalog: b![], ..welcome() }), "leaves out"),
        ("resumed unasked", greet(Welcome { flags: 1, ..welcome() }), "unasked"),
        ("short close", sized(b![3, 7]), "too soon"),
        ("close that is not UTF-8", sized(b![3, 7, 0, 1, 255]), "UTF-8"),
    ];
    for (name, stream, cause) in before_welcome {
        s.case(&format!("greeting {name}")).open().recv(stream).is_refused(cause);
    }

    let first = reset(0, 0, 1, planet());
    let after_welcome = [
        ("second welcome", greet(welcome()), "second welcome"),
        ("short ping", sized(b![2]), "too soon"),
        ("ping with no flags", sized(b![2, 100]), "too soon"),
        ("short measure", sized(b![2, 100, 2, 0, 0]), "too soon"),
        ("round trip over 32 bits", sized(measure(100, 1 << 32, 0, 0)), "32 bits"),
        ("short heartbeat", sized(b![6]), "too soon"),
        ("heartbeat past the last tick", sized(heartbeat((1 << 53) - 100)), "53 bits"),
        ("ping over 53 bits", sized(ping(1 << 53)), "53 bits"),
        ("first frame is no reset", sized(frame(0, 1, b![])), "no reset"),
        ("frame between parts", b![sized(b![4]), sized(&first)], "between"),
        ("parts of no frame", sized(b![5, 1, &first[1..]]), "no frame"),
        ("parts of nothing", sized(b![5]), "too soon"),
    ];
    for (name, stream, cause) in after_welcome {
        s.case(name).admit(welcome()).recv(stream).is_refused(cause);
    }

    let tight = Welcome { max_frame: first.len() as u64 - 1, ..welcome() };
    s.case("frame larger than promised").admit(tight.clone()).message(first.clone()).is_refused("larger");
    s.case("parts larger than promised").admit(tight).message(b![4, &first[1..]]).gives(&[]);
    s.message(b![4, 0]).is_refused("larger");
    s.case("frame past the last tick").admit(Welcome { tick: (1 << 53) - 1, ..welcome() });
    s.message(first).is_refused("53 bits");
    s.case("the longest length is taken").admit(welcome()).recv(var(262_144)).gives(&[]);

    s.play("frames before the fault count", b![]).recv(b![sized(frame(0, 1, b![])), 0]);
    s.gives(&["frame 102", "ended", "down malformed stop"]);
    s.play("no catalog under another hash", b![]).message(close(9, 0, "")).open();
    s.recv(greet(Welcome { hash: *b"catalog2", catalog: b![], ..welcome() })).is_refused("leaves out");
    s.play("resumed with another catalog", b![]).step("lost").open();
    s.recv(greet(Welcome { hash: *b"catalog2", catalog: catalog(), ..resumed(110, [1, 1]) })).is_refused("another");
    s.play("resumed with no reset", b![]).step("lost").open().recv(greet(resumed(110, [1, 1])));
    s.frame(b![]).is_refused("no reset");
}

pub fn catalogs(s: &mut Script) {
    let with = |sections: Bytes| b![world_section(), sections];
    let typed = |field_type| with(archetype("A", 0, 0, &[field("v", 0, field_type)]));
    let smooth = |field_type| with(archetype("A", 0, 0, &[field("v", 128, field_type)]));
    let quantized = |range, bits: u8| typed(tagged(15, b![f64s::<2>(range), bits]));
    let names = |count: usize| (0..count).map(|number| format!("{number:04}"));
    let fields: Vec<_> = names(65).map(|name| field(&name, 0, plain(1))).collect();
    let one_field = archetype("A", 0, 0, &fields[..1]);
    let deep = (0..500).fold(plain(13), |inner, _| tagged(17, inner));
    let cases = [
        ("no world", archetype("A", 0, 0, &[]), "no World"),
        ("two worlds", with(world_section()), "two World"),
        ("0 ticks a second", tagged(1, b![0, 1, 1, 1]), "tick rate"),
        ("1001 ticks a second", tagged(1, b![var(1001), 1, 1, 1]), "tick rate"),
        ("0 requests a second", tagged(1, b![20, 0, 1, 1]), "request rate"),
        ("depth of 0", tagged(1, b![20, 1, 0, 1]), "depth"),
        ("short section", b![tagged(1, b![20, 1, 1]), plain(2)], "too soon"),
        ("section past the end", with(b![2, 5, 0]), "too soon"),
        ("required section", with(plain(15)), "required section"),
        ("name that is not UTF-8", with(tagged(13, b![1, 255])), "UTF-8"),
        ("position 3", with(archetype("A", 3, 0, &[])), "position"),
        ("65 fields", with(archetype("A", 0, 0, &fields)), "64 fields"),
        ("1025 profiles", with(names(1025).flat_map(|name| tagged(13, sized(name))).collect()), "too many"),
        ("257 sets", with(names(257).flat_map(|name| group_set(&name, 0, 0, &[])).collect()), "too many"),
        ("NaN rate", with(command_kind("C", f64::NAN, &[])), "NaN"),
        ("selector 3", with(group_set("s", 3, 0, &[])), "selector"),
        ("member of no archetype", with(b![one_field, group_set("s", 0, 0, &[b![1, 0]])]), "member"),
        ("member of no field", with(b![one_field, group_set("s", 0, 0, &[b![0, 1]])]), "member"),
        ("type 0", typed(plain(0)), "field type"),
        ("type 32", typed(plain(32)), "field type"),
        ("type 127", typed(plain(127)), "field type"),
        ("integer of 12 bits", typed(tagged(10, b![12])), "bits"),
        ("no parameters", typed(plain(11)), "too soon"),
        ("empty range", quantized([1.0, 1.0], 8), "range"),
        ("endless range", quantized([f64::MIN, f64::MAX], 8), "range"),
        ("zero at the top", typed(tagged(15, b![f64s([-1.0, 1.0]), 8, var(255)])), "zero"),
        ("zero in a range above it", typed(tagged(15, b![f64s([0.0, 1.0]), 8, 1])), "zero"),
        ("zero in a range below it", typed(tagged(15, b![f64s([-1.0, 0.0]), 8, 1])), "zero"),
        ("zero cut short", typed(tagged(15, b![f64s([-1.0, 1.0]), 8, 128])), "too soon"),
        ("quantized to 0 bits", quantized([0.0, 1.0], 0), "bits"),
        ("angle of 33 bits", typed(tagged(16, b![33])), "bits"),
        ("vector of integers", typed(tagged(17, plain(2))), "components"),
        ("vector of angles", typed(tagged(19, tagged(16, b![8]))), "components"),
        ("vectors 500 deep", typed(deep), "nested"),
        ("rotation of integers", typed(tagged(27, plain(2))), "components"),
        ("smooth integer", smooth(tagged(11, b![8])), "smooth"),
        ("smooth quaternion", smooth(tagged(19, plain(13))), "smooth"),
        ("smooth list", smooth(tagged(23, b![1, plain(13)])), "smooth"),
        ("smooth extension", smooth(plain(128)), "smooth"),
        ("written every 0", with(tagged(3, b![sized("A"), 2, 0, 0, 0])), "between writes"),
        ("written every 1001", with(tagged(3, b![sized("A"), 2, 0, 0, var(1001)])), "between writes"),
        ("empty enum", typed(tagged(20, b![0])), "values"),
        ("enum that only claims its names", typed(tagged(20, var(65_536))), "too soon"),
        ("cap over the limit", typed(tagged(21, var((1 << 20) + 1))), "cap"),
    ];
    for (name, catalog, cause) in cases {
        s.case(name).open().message(Welcome { catalog, ..welcome() }.body()).is_refused(cause);
    }
}

pub fn frames(s: &mut Script) {
    let held = b![
        enters(b![hero(1, 500, [10, 65_500], 0), item(2, 501, 0), wolf(3, [0, 0])]),
        owner(0, &[b![var(500), HERO, 0, 0, 0b11, 0, 0]]),
    ];
    let next_reset = Frame { epoch: Some(2), blocks: Some(planet()), ..Frame::default() };
    let headers = [
        ("no epoch", b![129], "too soon"),
        ("no step", b![132], "too soon"),
        ("no id width", b![136, 1], "too soon"),
        ("no length", b![144], "too soon"),
        ("records past the end", b![144, 3, marked(3, "")], "too soon"),
        ("record past its length", b![144, 1, marked(3, "")], "too soon"),
        ("span of 0", Frame { format: Some((0, 7)), step: Some(1), ..Frame::default() }.body(), "no ticks"),
        ("ids of 30 bits", Frame { format: Some((1, 30)), ..Frame::default() }.body(), "29 bits"),
        ("reset with leading records", Frame { records: marked(3, ""), ..next_reset }.body(), "not held"),
        ("step of 0", frame(0, 0, b![]), "advance"),
        ("step over 32 bits", frame(0, 1 << 32, b![]), "32 bits"),
        ("reset in the same epoch", reset(0, 1, 1, planet()), "epoch"),
        ("reset that skips an epoch", reset(0, 3, 1, planet()), "epoch"),
    ];
    for (name, body, cause) in headers {
        s.play(name, held.clone()).message(body).is_refused(cause);
    }
    for (name, blocks, cause) in resets() {
        s.play(name, held.clone()).reset(blocks).is_refused(cause);
    }
    for (name, blocks, cause) in blocks() {
        s.play(name, held.clone()).frame(blocks).is_refused(cause);
    }
    let fastest = enters(b![1, WOLF, segment(WOLF_BITS, [0, 0], 32, [i32::MAX.into(), 0], 0)]);
    s.play("hop too far from anywhere", fastest.clone());
    s.frame_after(1 << 18, updates(record(1, hop([0, 0]), ""))).is_refused("outside the realm");
    s.play("velocity over 32 bits", fastest);
    s.records(record(1, near_segment([2, 9, 0], [Some((0, 1 << 31)), Some((0, 0))], 1), "")).is_refused("32 bits");
    s.play("a discarded motion is still checked", b![]);
    s.frame(b![enters(wolf(1, [0, 0])), updates(record(1, hop([-1, 0]), ""))]).is_refused("outside the realm");
}

fn resets() -> Vec<(&'static str, Bytes, &'static str)> {
    let realm = |kind: u8, bits: u8, bounds: [f64; 5], steps: &[u8]| {
        b![tagged(1, b![2, 7, kind, 0, bits, f64s(bounds), steps]), sphere()]
    };
    let unit = [0.0, 0.0, 1.0, 1.0, 1.0];
    vec![
        ("empty reset", b![], "open with a realm"),
        ("realm that is not first", b![plain(99), planet()], "open with a realm"),
        ("two realms", b![planet(), planet()], "elsewhere"),
        ("reset with no view", tagged(1, b![0]), "no view"),
        ("empty realm block", b![plain(1), sphere()], "too soon"),
        ("realm of 1 axis", b![tagged(1, b![1, 7, 0, 0, 8, f64s([0.0, 1.0, 1.0]), [1; 4]]), sphere()], "axes"),
        ("unknown kind", realm(3, 16, unit, &[1; 4]), "realm kind"),
        ("7 bits", realm(0, 7, unit, &[1; 4]), "width"),
        ("33 bits", realm(0, 33, unit, &[1; 4]), "width"),
        ("empty bounds", realm(0, 16, [0.0, 1.0, 1.0, 1.0, 1.0], &[1; 4]), "bounds"),
        ("endless bounds", realm(0, 16, [f64::MIN, 0.0, f64::MAX, 1.0, 1.0], &[1; 4]), "bounds"),
        ("cell of 0", realm(0, 16, [0.0, 0.0, 1.0, 1.0, 0.0], &[1; 4]), "cell"),
        ("lattice step of 0", realm(0, 16, unit, &[1, 1, 1, 0]), "a step"),
        ("step as long as the realm", realm(0, 16, unit, &b![1, 1, 1, var(65_536)]), "a step"),
        ("point past the last", b![realm(0, 16, unit, &[1, 3, 1, 1]), enters(house(1, [21_847, 0], 0))], "outside"),
        ("too few steps", realm(0, 16, unit, &[1; 3]), "too soon"),
        ("point wider than the bits", b![realm(0, 12, unit, &[1; 4]), enters(house(1, [0, 4096], 0))], "wider"),
        ("position with no realm", b![nowhere(), enters(house(1, [0, 0], 0))], "outside any realm"),
        ("owned position with no realm", b![nowhere(), owner(0, &[b![9, WOLF, 0, 1, f64s([0.0; 2])]])], "outside any"),
        ("update of an id from before a reset", b![planet(), updates(marked(1, "0"))], "not held"),
        ("owner fields from before a reset", b![planet(), owner(0, &[b![var(500), HERO, 0, 0, 0]])], "lacks"),
    ]
}

fn blocks() -> Vec<(&'static str, Bytes, &'static str)> {
    let moves = |motion| updates(record(3, motion, ""));
    let placed = |form: u8, position: Bytes| owner(0, &[b![9, WOLF, 0, form, position]]);
    let owns = |record| owner(0, &[record]);
    let owned_wolf = |serial| b![var(serial), WOLF, 0, 0];
    vec![
        ("realm with no reset", planet(), "elsewhere"),
        ("block with no length", b![3], "too soon"),
        ("unknown block past the end", b![99, 2, 0], "too soon"),
        ("block type over 32 bits", plain(1 << 32), "32 bits"),
        ("record that runs into the next block", b![enters(b![9, HOUSE, 0, 0]), leaves([3])], "too soon"),
        ("enter of a held id", enters(wolf(1, [0, 0])), "already held"),
        ("enter twice", enters(b![wolf(9, [0, 0]), wolf(9, [0, 0])]), "already held"),
        ("enter of a held serial", enters(item(9, 500, 0)), "serial"),
        ("serial of 0", enters(item(9, 0, 0)), "serial 0"),
        ("serial over 53 bits", enters(item(9, 1 << 53, 0)), "53 bits"),
        ("id over 29 bits", enters(wolf(1 << 29, [0, 0])), "29 bits"),
        ("unknown archetype", enters(b![9, 4]), "archetype"),
        ("enter past the last", enters(b![9, WOLF, point(WOLF_BITS, [0, 16_385])]), "outside the realm"),
        ("enter with an age above the tick", enters(b![9, WOLF, run(0, 1, 103)]), "first tick"),
        ("updates with no span", plain(2), "too soon"),
        ("updates with a span of 0", spanning(0, b![]), "no ticks"),
        ("update of an id not held", updates(marked(9, "")), "not held"),
        ("update after a leave", b![leaves([3]), updates(marked(3, ""))], "not held"),
        ("escaped id that is not held", updates(marked((1 << 28) + 3, "")), "not held"),
        ("leave of an id not held", leaves([9]), "not held"),
        ("leave twice", leaves([3, 3]), "not held"),
        ("leave of a held id plus 2^29", leaves([(1 << 29) + 3]), "not held"),
        ("positionless entity hops", updates(record(2, hop([0, 0]), "0")), "positionless"),
        ("positionless entity is nudged", updates(record(2, nudge([0, 0]), "0")), "positionless"),
        ("marked value that is missing", updates(marked(1, "1 10")), "too soon"),
        ("motion cut short", moves(bits("0111")), "too soon"),
        ("nudges cut short", spanning(u32::MAX.into(), record(3, bits("1"), "")), "too soon"),
        ("gamma of 32 zeros", moves(bits("1").gamma((1 << 32) - 1).gamma(0)), "gamma"),
        ("k of 12", moves(near_segment([2, 16, 12], [Some((0, 0)); 2], 0)), "keeps"),
        ("age above the tick", moves(full(run(0, 1, 103))), "first tick"),
        ("near age above the tick", moves(near_segment([2, 9, 0], [Some((0, 1)); 2], 103)), "first tick"),
        ("full start past the last", moves(full(point(WOLF_BITS, [16_385, 0]))), "outside the realm"),
        ("hop below the realm", moves(hop([0, -1])), "outside the realm"),
        ("nudge below the realm", moves(nudge([-1, 0])), "outside the realm"),
        ("near point above the realm", updates(record(1, near_point(9, [10, 65_536]), "0")), "outside the realm"),
        ("near segment below the realm", moves(near_segment([2, 9, 0], [Some((-1, 1)); 2], 0)), "outside the realm"),
        ("unknown profile", view(3, 0, [0.0; 2], 0), "profile"),
        ("cadence of 0", tagged(5, b![0, 0, f64s([0.0; 2]), 0, 0]), "cadence"),
        ("view with no cadence", tagged(5, b![0, 0, f64s([0.0; 2]), 0]), "too soon"),
        ("NaN radius", view(0, 2, [f64::NAN, 0.0], 0), "NaN"),
        ("65 owned", owner(0, &(1..=65).map(owned_wolf).collect::<Vec<_>>()), "over 64"),
        ("owned twice", owner(0, &[owned_wolf(9), owned_wolf(9)]), "twice"),
        ("owned of no archetype", owns(b![9, 4, 0, 0]), "archetype"),
        ("owned changes archetype", owns(owned_wolf(500)), "changes archetype"),
        ("newly owned lacks a field", owns(b![9, HERO, 0, 0, 0b10, 0]), "lacks"),
        ("owned again lacks a field", b![owner(0, &[]), owns(b![var(500), HERO, 0, 0, 0])], "lacks"),
        ("owned mask past the fields", owns(b![var(500), HERO, 0, 0, 0b100, 0]), "mask"),
        ("owned id over 29 bits", owns(b![9, WOLF, var((1 << 29) + 1), 0]), "29 bits"),
        ("owned position of form 3", owns(b![9, WOLF, 0, 3, f64s([0.0; 2])]), "form"),
        ("owned position that is NaN", owns(b![9, WOLF, 0, 2, f32s([0.0, f32::NAN])]), "NaN"),
        ("empty owner step", plain(13), "too soon"),
        ("owner step past 53 bits", b![owner_step((1 << 53) - 1, &[]), owner_step(1, &[])], "53 bits"),
        ("short owner step", b![placed(1, f64s([0.0; 2])), owner_step(0, &[0; 3])], "too soon"),
        ("owner step over 32 bits", b![placed(2, f32s([0.0; 2])), tagged(13, b![0, var(1 << 32), 0])], "32 bits"),
        ("owner step to infinity", b![placed(2, f32s([0.0, f32::MAX])), owner_step(0, &[0, 1])], "infinite"),
        ("owner step to NaN", b![placed(1, f64s([0.0; 2])), owner_step(0, &[0, -1, 0, 0])], "NaN"),
        ("unknown event", event(2, b![]), "event"),
        ("empty events lost", plain(8), "too soon"),
        ("short refusal", tagged(9, b![0, 1]), "too soon"),
        ("short answer", tagged(10, b![1]), "too soon"),
        ("unknown set", groups([(0, 3, 1)]), "group set"),
        ("short group change", tagged(11, b![0, 0]), "too soon"),
        ("tile side of 0", aggregate(0, 0.0, 2, b![]), "side"),
        ("tiles of 4 axes", aggregate(0, 1.0, 4, b![]), "axes"),
        ("tile of no archetype", aggregate(0, 1.0, 2, b![0, 0, 4, 1]), "archetype"),
        ("short tile", aggregate(0, 1.0, 3, b![0, 0, 0, 1]), "too soon"),
    ]
}

pub fn limits(s: &mut Script) {
    let limit = |s: &mut Script, name: &str, [first, second, third]: [Bytes; 3], remove_first: Bytes| {
        s.case(name).step("option max-entities 2").admit(welcome()).reset(b![planet(), first, second]);
        s.frame(b![remove_first, third]).has(&["frame 102"]).frame(first).is_refused(&format!("2 {name}"));
    };
    limit(s, "entities", [1, 2, 3].map(|id| enters(wolf(id, [0, 0]))), leaves([1]));
    let tile = |x: u8, count: u8| aggregate(0, 1.0, 2, b![x, 0, WOLF, count]);
    limit(s, "tiles", [1, 2, 3].map(|x| tile(x, 1)), tile(1, 0));
    limit(s, "complete groups", [BAGS, NEWS, TOWNS].map(|set| groups([(0, set, 1)])), groups([(2, BAGS, 1)]));

    let padded = |size: usize| frame(0, 1, tagged(99, vec![0; size - 4]));
    for (name, too_large) in [("a frame", padded(121)), ("parts", b![4, padded(121)])] {
        s.case(name).step("option max-frame 120").admit(welcome()).reset(planet());
        s.message(padded(120)).gives(&["frame 102"]).message(too_large).is_refused("120 bytes");
    }
}
