//! What datagrams do to a store, in whatever order they and the frames come.

use super::script::Script;
use crate::assemble::*;
use crate::world::*;

/// Starts a case that is on the planet at tick 101, with that as its base.
#[track_caller]
pub fn begin<'a>(s: &'a mut Script, name: &str, blocks: Bytes) -> &'a mut Script {
    s.play(name, blocks).message(base(101))
}

pub fn at(tick: u64, first: u64) -> Place {
    Place { base: 101, tick, first, frame: 101 }
}

fn of_wolf(id: u64, motion: Bits) -> Bytes {
    b![id_of(7, id).flag(true).then(motion)]
}

/// A block with one record of a wolf, and a span and a horizon of 1.
pub fn moves(id: u64, motion: Bits) -> Bytes {
    motions(1, 1, of_wolf(id, motion))
}

fn jump(metres: i64, ticks_ago: i64) -> Bits {
    teleport(stand(metres)).gamma(ticks_ago)
}

#[track_caller]
fn is_at(s: &mut Script, id: u64, metres: f64) {
    s.dump().has(&[&format!("entity {id} Wolf 0 {{{metres},0}}")]);
}

#[track_caller]
fn draws(s: &mut Script, step: &str, expected: &[(f64, f64)]) {
    for (tick, metres) in expected {
        s.step(format!("{step} {tick}")).has(&[&format!("at 1 * ~{metres} ~0 ~0")]);
    }
}

fn stands() -> Bytes {
    enters(b![1, WOLF, stand(10)])
}

pub fn datagrams(s: &mut Script) {
    stamps(s);
    overtaking(s);
    paths(s);
    smooth(s);
    owner_states(s);
    timelines(s);
}

fn stamps(s: &mut Script) {
    begin(s, "a record needs no other", runner());
    s.note("Ticks 102 and 103 each nudged it by a metre, and the first is lost.");
    let r = Some([16, 0]);
    s.datagram(at(103, 1).only(motions(1, 2, of_wolf(1, nudges(&[r, r]))))).gives(&["frame 103", "updated Wolf 1"]);
    s.dump().has(&["store tick=103 complete=1 applied=0 lost=0 repeats=0", "entity 1 Wolf 0 {15,0}"]);
    s.note("Those that it has had are passed over.");
    is_at(s.datagram(at(104, 2).only(motions(1, 3, of_wolf(1, nudges(&[r, r, r]))))), 1, 19.0);
    is_at(s.datagram(at(105, 3).only(motions(1, 4, of_wolf(1, near_point(8, [400, 0]))))), 1, 25.0);

    begin(s, "nothing goes back", stands()).datagram(at(105, 0).only(moves(1, full(stand(20)))));
    s.note("A repair that was held up on the stream.").frame(moves(1, full(stand(12)))).gives(&["frame 102"]);
    s.dump().has(&["store tick=105 complete=1 applied=0 lost=0 repeats=0", "entity 1 Wolf 0 {20,0}"]);
    s.frame_after(3, moves(1, full(stand(13)))).gives(&["frame 105"]);
    is_at(s.frame_after(2, moves(1, full(stand(14)))).gives(&["frame 107", "updated Wolf 1"]), 1, 14.0);
    s.note("And a datagram that was held up.").datagram(at(106, 1).only(moves(1, full(stand(15)))));
    is_at(s.gives(&["frame 106"]), 1, 14.0);

    begin(s, "records that are passed over", b![stands(), enters(b![hero(2, 500, [64, 0], 0), house(3, [0, 0], 1)])]);
    let forms = [
        unchanged(),
        nudges(&[None, Some([-900, 7]), Some([0, 0])]),
        hop([1, 2]),
        near_point(9, [3, 4]),
        near_segment([5, 16, 8], [Some((1, 256)), Some((2, 512))], 70),
        full(run(3, 1, 9)),
        jump(4, 2),
        jump(4, 1000).flag(false),
        jump(4, 3).flag(true).gamma(900),
    ];
    s.note("Every form, for an id that is not held and for two that have other archetypes.");
    let others = forms.map(|form| [9, 2, 3].map(|id| of_wolf(id, form.clone())));
    s.datagram(at(104, 0).only(motions(1, 3, b![others, of_wolf(1, full(stand(11)))])));
    s.gives(&["frame 104", "updated Wolf 1"]).dump().has(&["entity 1 Wolf 0 {11,0}"]);
    s.note("Other blocks are skipped, and ids have the datagram's own width.");
    let wide =
        b![id_of(2, 2).flag(false).then(full(point(16, [128, 0]))), escaped_id(2, 1).flag(true).then(hop([177, 0]))];
    s.datagram(b![at(105, 1).beat(), 0, 2, leaves([1]), plain(99), motions(1, 1, wide), event(1, b![])]);
    s.gives(&["frame 105", "updated Hero 2", "updated Wolf 1"]).dump().has(&["entity 1 Wolf 0 {11.0625,0}"]);

    s.case("completeness stays as it is").admit(welcome()).message(reset(0, 1, 1, b![planet(), stands()]));
    s.message(base(101)).datagram(at(102, 0).only(moves(1, full(stand(1))))).dump();
    s.has(&["store tick=102 complete=0 applied=0 lost=0 repeats=0"]);
}

fn overtaking(s: &mut Script) {
    let after = |frame, tick, first| Place { frame, ..at(tick, first) };
    begin(s, "an enter is brought up to date", b![]);
    s.datagram(after(102, 102, 0).only(moves(1, full(stand(99))))).gives(&["frame 102"]);
    s.datagram(after(102, 103, 1).only(moves(1, full(stand(11)))));
    s.datagram(after(104, 104, 2).only(moves(1, near_point(6, [192, 0]))));
    s.datagram(after(104, 105, 3).only(motions(1, 1, b![of_wolf(2, full(stand(31))), of_wolf(1, unchanged())])));
    is_at(s.frame(stands()).gives(&["frame 102", "entered Wolf 1"]), 1, 12.0);
    draws(s, "draw", &[(102.0, 10.0), (102.5, 10.5), (103.5, 11.5)]);
    is_at(s.frame_after(2, enters(b![2, WOLF, stand(30)])).gives(&["frame 104", "entered Wolf 2"]), 2, 31.0);

    begin(s, "an id is used again", stands());
    s.note("The server lets a leave be acknowledged before it gives the id to another entity.");
    s.frame(leaves([1])).frame_after(3, enters(b![1, WOLF, stand(50)]));
    is_at(s.datagram(at(102, 0).only(moves(1, full(stand(11))))).gives(&["frame 102"]), 1, 50.0);

    for (name, drop) in [("a base", base(101)), ("a reset", reset(COMPLETE, 2, 1, planet()))] {
        begin(s, &format!("{name} drops what was kept"), b![]);
        s.datagram(after(104, 106, 0).only(moves(1, full(stand(11))))).message(drop).frame(stands());
        is_at(s, 1, 10.0);
    }

    begin(s, "a reset takes the store's tick back", b![]).datagram(at(106, 0).only(b![])).reset(planet()).dump();
    s.has(&["store tick=102 complete=1 applied=0 lost=0 repeats=0"]);
}

fn paths(s: &mut Script) {
    let to_twenty = |span, horizon| motions(span, horizon, of_wolf(1, full(stand(20))));
    let start = |s: &mut Script, name| _ = begin(s, name, stands()).datagram(at(103, 0).only(b![]));
    start(s, "a record is drawn over its span");
    draws(s.datagram(at(108, 1).only(to_twenty(2, 7))), "draw", &[(105.0, 10.0), (107.0, 15.0)]);
    start(s, "a segment that began long ago is joined with no jump");
    s.datagram(at(104, 1).only(moves(1, full(run(2, 1, 10)))));
    s.note("It comes again until it is acknowledged.");
    s.datagram(at(105, 2).only(motions(2, 2, of_wolf(1, full(run(2, 1, 11))))));
    draws(s, "draw", &[(102.0, 10.0), (103.0, 10.0), (103.5, 11.0), (104.0, 12.0), (104.5, 12.5)]);
    start(s, "a record is drawn over a gap");
    s.datagram(at(108, 3).piece(1, b![])).datagram(at(108, 3).only(to_twenty(2, 7)));
    draws(s, "draw", &[(103.0, 10.0), (104.0, 12.0), (107.0, 18.0)]);
    start(s, "but not past its horizon");
    draws(s.datagram(at(108, 3).only(to_twenty(1, 4))), "draw", &[(104.0, 10.0), (105.0, 12.5)]);

    start(s, "nor past the base");
    s.message(base(0)).frame_after(5, b![]).message(base(106));
    s.datagram(Place { base: 106, tick: 108, first: 3, frame: 106 }.only(to_twenty(1, 7)));
    draws(s, "draw", &[(106.0, 10.0), (107.0, 15.0)]);

    s.play("a teleport that it had on the stream", stands()).records(record(1, teleport(stand(90)), ""));
    s.message(base(102)).datagram(Place { base: 102, tick: 103, first: 0, frame: 102 }.only(motions(
        1,
        4,
        of_wolf(1, jump(92, 1)),
    )));
    draws(s, "draw", &[(101.5, 10.0), (102.5, 91.0)]);
    start(s, "a teleport that it has not had");
    draws(s.datagram(at(108, 1).only(motions(1, 7, of_wolf(1, jump(90, 6))))), "draw", &[(107.5, 10.0), (108.0, 90.0)]);
    s.note("The same again is no teleport.").datagram(at(109, 2).only(motions(1, 8, of_wolf(1, jump(92, 1)))));
    draws(s, "draw", &[(108.5, 91.0)]);
}

/// Of four archetypes three are fluid, so a place has two bits.
fn flock<'a>(s: &'a mut Script, name: &str, has_realm: bool) -> &'a mut Script {
    let smooth = |name| field(name, 128, plain(13));
    let kinds = b![
        archetype("Bird", 2, 0, &[smooth("a"), field("hp", 0, plain(2)), smooth("b")]),
        archetype("Rock", 1, 0, &[]),
        archetype("Vane", 1, 0, &[smooth("v")]),
        archetype("Wind", 0, 0, &[smooth("w")]),
    ];
    let realm = tagged(1, b![2, 7, 0, 0, 8, f64s([0.0, 0.0, 256.0, 256.0, 64.0]), [1; 4]]);
    let placed = b![1, 0, point(8, [5, 5]), f32s([1.0]), 7, f32s([2.0]), 2, 2, 9, 9, f32s([3.0])];
    let blocks = if has_realm { b![realm, view(0, 1, [0.0; 2], 0), enters(placed)] } else { nowhere() };
    s.case(name).admit(Welcome { catalog: b![world_section(), kinds], ..welcome() });
    s.reset(b![blocks, enters(b![3, 3, f32s([4.0])])]).message(base(101))
}

fn of_place<const N: usize>(id: u64, place: i64, motion: Bits, marks: &str, values: [f32; N]) -> Bytes {
    b![id_of(7, id).u(2, place).then(motion).then(bits(marks)), f32s(values)]
}

fn smooth(s: &mut Script) {
    flock(s, "smooth fields", true);
    let records = b![
        of_place(9, 0, hop([1, 1]), "11", [0.0; 2]),
        of_place(1, 0, unchanged(), "01", [6.0]),
        of_place(2, 1, unchanged(), "1", [5.0]),
        of_place(3, 2, unchanged(), "1", [8.0]),
    ];
    s.datagram(at(105, 0).only(motions(2, 4, records)));
    s.gives(&["frame 105", "updated Bird 1", "updated Vane 2", "updated Wind 3"]).step("draw 104");
    s.has(&["smooth 1 a ~1", "smooth 1 b ~4", "smooth 2 v ~4", "smooth 3 w ~6"]);
    s.note("The motion and each field have stamps of their own.");
    s.frame_after(2, b![updates(b![marked(1, "00 1"), 8]), motions(1, 2, of_place(1, 0, hop([6, 5]), "11", [9.0; 2]))]);
    s.gives(&["frame 103", "updated Bird 1"]).dump().has(&["entity 1 Bird 0 {6,5} a={9} hp=8 b={6}"]);

    flock(s, "smooth fields in no realm", false).datagram(at(102, 0).only(motions(
        1,
        1,
        of_place(3, 2, unchanged(), "1", [8.0]),
    )));
    s.datagram(at(103, 1).only(motions(1, 1, of_place(1, 0, unchanged(), "10", [8.0])))).gives(&["frame 103"]);
    s.dump().has(&["entity 3 Wind 0 - w={8}"]);
}

fn owner_states(s: &mut Script) {
    let listed = |applied, gold: u8| owner(applied, &[b![var(500), HERO, 0, 0, 0b11, gold, 9], b![7, WOLF, 0, 0]]);
    let state = |needs, applied, gold: u8| owner_state(needs, applied, b![2, f32s([1.5, 2.5]), 0b01, gold, 0]);
    let has_gold = |s: &mut Script, gold: u8| _ = s.dump().has(&[&format!("owned 500 Hero - * gold={gold} mana=9")]);
    begin(s, "owner state", listed(0, 1)).time(10).step("command 1 Move 0 0").step("command 2 Move 0 0").step("take");
    s.datagram(at(103, 0).only(state(0, 1, 2))).gives(&["frame 103", "command 1 applied"]);
    s.dump().has(&["owned 500 Hero - {1.5,2.5} gold=2 mana=9", "owned 7 Wolf - -"]);
    s.note("This waits for the frame with the refusal.");
    has_gold(s.datagram(Place { frame: 104, ..at(105, 1) }.only(state(104, 2, 4))).gives(&["frame 105"]), 2);
    has_gold(s.frame_after(3, b![refusal(0, 2, 100), listed(2, 3)]).gives(&["frame 104", "command 2 refused 100"]), 4);
    s.note("This is no newer than the last Owner block.").frame_after(2, listed(2, 5));
    has_gold(s.datagram(Place { frame: 106, ..at(106, 2) }.only(state(0, 2, 6))), 5);
    s.note("A frame has none.").frame(state(0, 2, 7));
    has_gold(s, 5);
}

fn timelines(s: &mut Script) {
    s.play_on_time("a timeline", &["timeline", "delay 2"], stands()).message(base(101));
    s.time(100).datagram(at(102, 0).only(moves(1, full(stand(11)))));
    s.time(200)
        .datagram(Place { frame: 103, ..at(104, 1) }.only(b![moves(1, full(stand(13))), moves(2, full(stand(31)))]));
    s.time(225).step("timeline").gives(&["frame 101 reset", "entered Wolf 1", "frame 102", "updated Wolf 1"]);
    draws(s, "draw-timeline", &[(102.5, 11.0)]);
    s.note("It takes them in the order that they came.").frame_after(2, enters(b![2, WOLF, stand(30)]));
    s.time(250).datagram(Place { frame: 103, ..at(105, 2) }.beat()).time(275);
    s.note("A datagram does not hold up a frame that is due.").step("timeline").gives(&[
        "frame 104",
        "updated Wolf 1",
        "frame 103",
        "entered Wolf 2",
    ]);
    s.step("draw-timeline 103.5").gives(&["at 1 {13,0} ~12 ~0 ~0", "at 2 {31,0} ~30.5 ~0 ~0"]);
}

pub fn malformed(s: &mut Script) {
    let only = |blocks| at(103, 5).only(blocks);
    let cases = [
        ("empty", b![], "too soon"),
        ("short probe", b![0], "too soon"),
        ("tick over 53 bits", b![101, var((1 << 53) - 101), 0, 0], "53 bits"),
        ("short beat", b![101, 2, 5], "too soon"),
        ("lag above the tick", b![101, 2, 5, 104], "first tick"),
        ("no id width", b![at(103, 5).beat(), 0], "too soon"),
        ("piece 64", at(103, 5).piece(64, b![]), "64"),
        ("id width 30", b![at(103, 5).beat(), 0, 30], "29 bits"),
        ("a number that was used", at(103, 4).only(b![]), "used"),
        ("another first in a tick", at(102, 3).piece(1, b![]), "disagree"),
        ("short block", only(b![14, 9, 1]), "too soon"),
        ("span of 0", only(motions(0, 1, b![])), "no ticks"),
        ("horizon below the span", only(motions(2, 1, b![])), "horizon"),
        ("short record", only(motions(1, 1, b![of_wolf(1, full(stand(1)))[..3]])), "too soon"),
        (
            "short record of an id that is not held",
            only(motions(1, 1, b![of_wolf(9, full(stand(1)))[..3]])),
            "too soon",
        ),
        ("short owner state", only(owner_state(0, 0, b![2, 0])), "too soon"),
        ("owned position of form 3", only(owner_state(0, 0, b![3, f64s([0.0; 2])])), "form"),
    ];
    for (name, datagram, cause) in cases {
        begin(s, name, b![stands(), owner(0, &[b![7, WOLF, 0, 0]])]).datagram(at(102, 4).only(b![]));
        s.datagram(datagram).is_refused(cause);
    }
    let records = [
        ("no such place", true, of_place(1, 3, unchanged(), "", []), "fluid"),
        ("a static entity moves", true, of_place(2, 1, hop([1, 1]), "0", []), "mo"),
        ("a mover in no realm", false, of_place(1, 0, hop([1, 1]), "00", []), "realm"),
        ("short value", true, of_place(9, 0, unchanged(), "11", [1.0]), "too soon"),
    ];
    for (name, has_realm, record, cause) in records {
        flock(s, name, has_realm).datagram(at(102, 0).only(motions(1, 1, record))).is_refused(cause);
    }
    begin(s, "a frame that never comes", b![]).datagram(Place { frame: 9000, ..at(9000, 0) }.only(b![]));
    s.recv(sized(frame(COMPLETE, 1, b![])).repeat(1024))
        .has(&["frame 1125"])
        .frame(b![])
        .is_refused("behind a datagram");
    s.case("a base before the welcome").open().message(base(1)).is_refused("before the welcome");
    s.play("short base", b![]).message(b![7]).is_refused("too soon");
}
