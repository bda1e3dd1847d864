//! A session that is resumed on another server.

use super::inputs;
use super::script::{EMPTY, Script};
use crate::assemble::*;
use crate::replay::spelling::hex;
use crate::world::*;

const MOVED: &[&str] = &["welcome resumed", "frame 0 reset"];

/// A command as it is sent again. `rest` is its index and values.
fn restamped(sequence: u8, tick: u64, rest: Bytes) -> Bytes {
    b![3, sequence, 0, 0, var(tick), 0, rest]
}

fn with_catalog(catalog: Bytes, welcome: Welcome) -> Welcome {
    Welcome { hash: *b"catalog2", catalog, ..welcome }
}

fn text(cap: u64) -> Bytes {
    tagged(21, var(cap))
}

pub fn moving(s: &mut Script) {
    same_catalog(s);
    timeline(s);
    another_catalog(s);
    values(s);
    inputs::moving(s);
    refused(s);
}

fn same_catalog(s: &mut Script) {
    for (name, tick) in [("lower ticks", 7), ("higher ticks", 90_000)] {
        s.play_on_time(name, &["delay 2.3"], b![runner(), groups([(0, TOWNS, 3)]), tagged(8, b![4])]);
        s.step("command 1 Move 1 1").step("command 2 Move 2 2").step("command 3 Move 3 3");
        s.step("subscribe 1 bags 1").step("subscribe 2 bags 2").step("subscribe 3 bags 3");
        s.step("footprint {0,0} {9,0} {0,9}").step("take").message(measure(101, 800, 0, 0));
        s.frame(b![refusal(0, 1, 2), owner(1, &[]), answer(2, 0)]).step("lost").time(1000).step("command 4 Move 4 4");
        s.step("open").sends(&[hello("", b"", &HASH, &TOKEN, 102)]).message(moved(tick, 3).body()).gives(MOVED);
        s.dump().gives(&["store tick=0 complete=0 applied=0 lost=4 repeats=0"]).step("link").gives(&["link -"]);
        s.step("clock").gives(&[&format!("clock ~{tick} ~{}.7 ~2.3", tick - 3)]);
        s.step("command 5 Move 5 5").message(ping(tick)).sends(&[
            ack_with(0, 0, 0, tick, 0),
            restamped(3, tick, b![0, 3, 3]),
            restamped(4, tick, b![0, 4, 4]),
            b![3, 5, 0, 0, var(tick - 3), 179, 0, 5, 5],
            request(1, 1, BAGS, 1),
            request(3, 1, BAGS, 3),
            b![5, 0, 0, 2, 3, f64s([0.0, 0.0, 9.0, 0.0, 0.0, 9.0])],
        ]);
        s.note("What is already settled is ignored, and the wolf's old path is not carried over.");
        s.time(1050).message(reset(
            COMPLETE,
            9,
            1,
            b![planet(), enters(b![1, WOLF, stand(12)]), owner(0, &[]), refusal(0, 1, 2), answer(2, 1)],
        ));
        s.gives(&[&format!("frame {} reset", tick + 1), "entered Wolf 1"]).sends(&[ack(9, tick + 1)]);
        s.step(format!("draw {}", tick - 1)).gives(&["at 1 * ~12 ~0 ~0"]);
        s.frame(b![owner(3, &[]), answer(3, 0)]);
        s.gives(&["frame *", "command 2 applied", "command 3 applied", "request 3 applied"]);
    }

    s.play("lost again before the first frame", b![])
        .step("command 1 Move 1 1")
        .step("command 2 Move 2 2")
        .step("take");
    s.step("lost").open().message(moved(7, 2).body()).sends(&[restamped(2, 7, b![0, 2, 2])]).step("lost");
    s.step("open").sends(&[hello("", b"", &HASH, b"resume-token-two", 0)]);
    s.message(resumed(9, [2, 1]).body()).gives(&["welcome resumed"]).sends(&[restamped(2, 7, b![0, 2, 2])]);
    s.note("A third server may have had fewer.").step("lost").open().message(moved(500, 1).body()).gives(MOVED);
    s.sends(&[restamped(1, 500, b![0, 1, 1]), restamped(2, 500, b![0, 2, 2])]);
}

fn timeline(s: &mut Script) {
    s.play_on_time("the timeline hands over what waits", &["timeline", "delay 2"], runner());
    s.time(100).frame(event(1, b![])).step("lost").open().message(moved(7, 1).body()).gives(MOVED);
    s.time(150).reset(b![planet(), enters(b![1, WOLF, run(30, 1, 0)])]).step("timeline");
    s.gives(&["frame 101 reset", "entered Wolf 1", "frame 102", "event Spark", "frame 0 reset"]);
    s.step("draw-timeline 6").gives(&[]);
    s.time(275).step("timeline").gives(&["frame 8 reset", "entered Wolf 1"]);
    s.step("draw-timeline 8.5").gives(&["at 1 * ~30.5 ~0 ~0"]);
}

fn another_catalog(s: &mut Script) {
    let walk = [field("pace", 0, plain(2)), field("x", 0, plain(6)), field("y", 0, plain(6))];
    let chat = [field("from", 0, plain(24)), field("loud", 0, plain(1)), field("text", 0, text(64))];
    let newer = b![
        tagged(1, b![50, 10, 1, 8]),
        archetype("Bird", 0, 0, &[]),
        command_kind("Jump", 1.0, &[]),
        tagged(5, b![sized("Move"), f64s([30.0]), counted(&walk), 0, 0b001, 7]),
        command_kind("Say", 2.5, &[field("text", 0, text(4)), field("to", 0, optional(plain(2)))]),
        event_kind("Caw", 0, &[]),
        event_kind("Chat", 1, &chat),
        group_set("aviaries", 1, 2, &[]),
        group_set("bags", 1, 3, &[]),
    ];
    s.play("another catalog", enters(wolf(1, [0, 0]))).frame(event(0, b![0, sized("hi")]));
    let say = |sequence: u8, text: &str| format!("command {sequence} Say {}", hex(text));
    s.step(say(1, "it arrived")).step("command 2 Move 1 2").step(say(3, "too long")).step(say(4, "hi"));
    s.step("subscribe 1 bags 5").step("subscribe 2 news 1").step("unsubscribe 3 bags 6").step("take");
    s.step("lost").open().message(with_catalog(newer, moved(7, 2)).body());
    s.gives(&[MOVED, &["command 3 dropped", "request 2 dropped"]].concat()).dump().gives(&[EMPTY]);
    s.note("Requests go at the new catalog's pace.");
    s.sends(&[restamped(2, 7, b![1, 7, 1, 2]), restamped(4, 7, b![2, sized("hi"), 0]), request(1, 1, 1, 5)]);
    s.time(105).sends(&[request(3, 0, 1, 6)]);
    s.reset(b![nowhere(), enters(b![1, 0]), owner(2, &[])]);
    s.gives(&["frame 8 reset", "entered Bird 1", "command 1 applied", "command 2 applied"]);
    s.step("lost").step("open").sends(&[hello("", b"", b"catalog2", b"resume-token-two", 8)]);
    s.message(Welcome { hash: *b"catalog2", ..resumed(20, [5, 4]) }.body()).gives(&["welcome resumed"]).sends(&[]);
}

fn values(s: &mut Script) {
    let names = |names: &[&str]| tagged(20, counted(&names.iter().map(sized).collect::<Vec<_>>()));
    let declaring = |fields: &[Bytes]| b![world_section(), command_kind("Do", 1.0, fields)];
    let send = |s: &mut Script, name: &str, old: Bytes, value: &str, new: Bytes| {
        s.case(name).admit(Welcome { catalog: declaring(&[field("it", 0, old)]), ..welcome() });
        s.step(format!("command 1 Do {value}")).gives(&[]).step("lost").open();
        s.message(with_catalog(new, moved(7, 1)).body());
    };
    let (few, more) = (names(&["b", "c"]), names(&["a", "b", "c"]));
    let item = |more: &[(&str, Bytes)], kind: &Bytes| structure(&[more, &[("kind", kind.clone())]].concat());
    let plains = structure(&[
        ("a", plain(1)),
        ("b", plain(5)),
        ("c", tagged(11, b![64])),
        ("d", plain(12)),
        ("e", tagged(15, b![f64s([0.0, 3.0]), 2])),
        ("f", tagged(16, b![8])),
        ("g", tagged(17, plain(13))),
        ("h", tagged(22, var(4))),
        ("i", plain(24)),
        ("j", plain(26)),
        ("k", map(2, text(4), array(2, plain(6)))),
    ]);
    for (name, old, value, new, sent) in [
        ("an enum's value goes by name", few.clone(), "1", more.clone(), b![2]),
        (
            "and so does a key",
            map(4, few.clone(), few.clone()),
            "(0=1)",
            map(4, more.clone(), more.clone()),
            b![1, 1, 2],
        ),
        (
            "a new member is none",
            list(4, item(&[], &few)),
            "[<0>;<1>]",
            list(4, item(&[("a", optional(plain(2)))], &more)),
            b![2, 0, 1, 0, 2],
        ),
        ("a wider optional", plain(2), "200", optional(plain(7)), b![1, 200, 0]),
        ("none stays none", optional(few.clone()), "-", optional(more.clone()), b![0]),
        (
            "other values are as they were",
            plains.clone(),
            "<1;18446744073709551615;-2;{1.5};{2};{3.141592653589793};{1,2};x0102;9;{1,2,3};(x61=[-1;2])>",
            plains,
            b![
                1,
                [255; 8],
                3,
                0,
                0x3e,
                2,
                128,
                f32s([1.0, 2.0]),
                2,
                1,
                2,
                9,
                2,
                f64s([1.0, 2.0, 3.0]),
                1,
                sized("a"),
                255,
                2
            ],
        ),
    ] {
        send(s, name, old, value, declaring(&[field("it", 0, new)]));
        s.gives(MOVED).sends(&[restamped(1, 7, b![0, sent])]);
    }

    let it = |of: Bytes| field("it", 0, of);
    let input = tagged(5, b![sized("Do"), f64s([1.0]), counted(&[it(plain(2))]), 1]);
    for (name, old, value, new) in [
        ("the command is gone", plain(2), "1", world_section()),
        ("it has become an input", plain(2), "1", b![world_section(), input]),
        ("a new field has no default", plain(2), "1", declaring(&[field("a", 0, plain(2)), it(plain(2))])),
        ("a new member is no optional", item(&[], &few), "<0>", declaring(&[it(item(&[("a", plain(2))], &few))])),
        ("the types do not bridge", plain(2), "1", declaring(&[it(plain(13))])),
        ("the enum's value is gone", more, "0", declaring(&[it(few)])),
        ("the number does not fit", plain(2), "200", declaring(&[it(plain(6))])),
    ] {
        send(s, &format!("dropped if {name}"), old, value, new);
        s.gives(&[MOVED, &["command 1 dropped"]].concat()).sends(&[]);
    }

    s.play("dropped if it is too large", b![]).step("command 1 Say x616263").step("command 2 Move 1 2").step("lost");
    s.open().message(Welcome { max_body: 9, ..moved(7, 1) }.body()).has(&["command 1 dropped"]);
    s.sends(&[restamped(2, 7, b![0, 1, 2])]);
}

fn refused(s: &mut Script) {
    s.play("moved and not resumed", b![]).step("lost").open();
    s.message(Welcome { flags: 2, ..welcome() }.body()).is_refused("not resumed").sends(&[b![6]]);
    s.case("moved with no session").open().message(Welcome { flags: 3, ..welcome() }.body()).is_refused("unasked");
    s.play("moved with commands that were never made", b![]).step("lost").open();
    s.message(moved(7, 2).body()).is_refused("never sent");
    s.play("moved with an unknown catalog left out", b![]).step("lost").open();
    s.message(with_catalog(b![], moved(7, 1)).body()).is_refused("leaves out");
    s.play("moved with no reset", b![]).step("lost").open().message(moved(7, 1).body());
    s.frame(b![]).is_refused("no reset");

    s.play_on_time("moved to an unexpected catalog", &[&format!("expect {}", hex(HASH))], b![]);
    s.step("lost").step("command 1 Move 1 1").open().message(with_catalog(catalog(), moved(7, 1)).body());
    s.gives(&["ended", "command 1 dropped", "down schema stop"]);
    s.note("The command is not sent, since its index might name another.").sends(&[b![6]]);
}
