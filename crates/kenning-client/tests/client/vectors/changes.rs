//! Changes of containers in update, team and owned records, and the items that they name.

use super::datagrams::at;
use super::nested::{byte, metals, text};
use super::script::Script;
use crate::assemble::*;
use crate::world::*;

/// The head of a change that has all of a list's items or a map's entries.
fn whole(count: u8) -> u8 {
    2 * count
}

/// That of one that has some. For a list, `count` is its length.
fn patch(count: u8) -> u8 {
    2 * count + 1
}

/// Archetype A has the type in a field for all, one for its owner and one for its team.
fn declare<'a>(s: &'a mut Script, name: &str, of: &Bytes, options: &[&str]) -> &'a mut Script {
    let fields = [("v", 0), ("mine", 2), ("ours", 4)].map(|(name, audience)| field(name, audience, of.clone()));
    options.iter().fold(s.case(name).step("option items"), |s, option| s.step(format!("option {option}")));
    s.admit(Welcome { catalog: b![world_section(), archetype("A", 0, 0, &fields)], ..welcome() })
}

fn update(change: &Bytes) -> Bytes {
    updates(b![marked(1, "1"), change])
}

fn owned(change: &Bytes) -> Bytes {
    owner(0, &[b![5, 0, 2, 0, 1, change]])
}

fn team(change: &Bytes) -> Bytes {
    tagged(16, b![1, 1, change])
}

/// The changes in one frame, the value that they give, and the items that they name.
type Step<'a> = (Vec<Bytes>, &'a str, &'a str);

/// Entity 1 enters with `value`, and its other fields get the first step, which gives the same. All three get the rest.
#[track_caller]
fn follow(s: &mut Script, name: &str, of: Bytes, value: Bytes, steps: &[Step<'_>]) {
    declare(s, name, &of, &[]);
    for (number, (changes, spelled, items)) in steps.iter().enumerate() {
        let each = |record: fn(&Bytes) -> Bytes| changes.iter().map(record).collect::<Vec<_>>();
        match number {
            0 => s.reset(b![nowhere(), enters(b![1, 0, value]), each(team), each(owned)]),
            _ => s.frame(b![each(update), each(team), each(owned)]),
        };
        let lines = ["items 1 v", "items 1 ours", "owned-items 5 mine"].map(|head| format!("{head} {items}"));
        match items.is_empty() {
            true => s.lacks("items").lacks("owned-items"),
            false => s.has(&lines.each_ref().map(String::as_str)),
        };
        s.dump()
            .has(&[&format!("entity 1 A 0 - v={spelled} ours={spelled}"), &format!("owned 5 A 1 - mine={spelled}")]);
    }
    s.frame(b![]).lacks("items").lacks("owned-items");
}

fn slot() -> Bytes {
    structure(&[("count", byte()), ("name", optional(text())), ("tags", list(3, byte()))])
}

pub fn changes(s: &mut Script) {
    sequences(s);
    maps(s);
    structs(s);
    records(s);
}

fn sequences(s: &mut Script) {
    let steps = [
        (vec![b![patch(3), 3, 0, 1, 0, 2, 0, 3]], "[1;2;3]", "0 1 2"),
        (vec![b![patch(3), 1, 1, 9]], "[1;9;3]", "1"),
        (vec![b![patch(5), 3, 0, 7, 2, 4, 0, 5]], "[7;9;3;4;5]", "0 3 4"),
        (vec![b![patch(5), 3, 0, 7, 2, 4, 0, 5]], "[7;9;3;4;5]", "0 3 4"),
        (vec![b![patch(4), 0]], "[7;9;3;4]", ""),
        (vec![b![patch(4), 2, 1, 1, 1, 1], b![patch(3), 2, 0, 0, 0, 0]], "[0;0;3]", "0 1"),
        (vec![b![whole(2), 0, 8]], "[0;8]", "0 1"),
        (vec![b![whole(1), 6], b![patch(2), 1, 1, 6]], "[6;6]", "0 1"),
        (vec![b![whole(0)]], "[]", ""),
    ];
    follow(s, "a list", list(5, byte()), b![3, 1, 2, 3], &steps);

    let steps = [
        (vec![b![whole(2), sized("a"), sized("b")]], "[x61;x62]", "0 1"),
        (vec![b![patch(2), 1, 1, sized("cd")]], "[x61;x6364]", "1"),
        (vec![b![patch(2), 0]], "[x61;x6364]", ""),
        (vec![b![whole(2), 0, 0]], "[x;x]", "0 1"),
    ];
    follow(s, "an array", array(2, text()), b![sized("a"), sized("b")], &steps);

    let steps = [
        (vec![b![whole(2), 1, 1, 2, 2, 3]], "[[1];[2;3]]", "0 1"),
        (vec![b![patch(2), 1, 1, patch(2), 1, 1, 4]], "[[1];[2;4]]", "1"),
        (vec![b![patch(1), 0], b![patch(2), 1, 1, patch(1), 1, 0, 5]], "[[1];[5]]", "1"),
        (vec![b![patch(2), 1, 0, whole(0)]], "[[];[5]]", "0"),
    ];
    follow(s, "a list of lists", list(2, list(2, byte())), b![2, 1, 1, 2, 2, 3], &steps);

    let steps = [
        (vec![b![whole(2), 0, 1, 4, 0, 0]], "[-;<4;-;[]>]", "0 1"),
        (vec![b![patch(2), 1, 1, 1, 0b001, 5]], "[-;<5;-;[]>]", "1"),
        (vec![b![patch(2), 2, 0, 1, 0b111, 1, 1, sized("a"), whole(1), 2, 0, 0]], "[<1;x61;[2]>;-]", "0 1"),
    ];
    follow(s, "a bag of slots", list(9, optional(slot())), b![2, 0, 1, 4, 0, 0], &steps);

    let tail: Vec<_> = (0..200).map(|index| if index == 199 { "2" } else { "0" }).collect();
    declare(s, "a long gap", &array(200, byte()), &[]).reset(b![nowhere(), enters(b![1, 0, [0; 200]])]);
    s.frame(update(&b![var(401), 2, 9, 0, var(189), 2])).has(&["items 1 v 9 199"]).dump();
    s.has(&[&format!("entity 1 A 0 - v=[{}]", tail.join(";"))]);
}

fn maps(s: &mut Script) {
    let steps = [
        (vec![b![patch(2), 10, 1, 2, 255, 1, 1]], "(-1=1;10=2)", "-1 10"),
        (vec![b![patch(1), 9, 1, 3]], "(-1=1;9=3;10=2)", "9"),
        // It is over its cap on the way.
        (vec![b![patch(3), 4, 1, 4, 255, 0, 9, 1, 5]], "(4=4;9=5;10=2)", "-1 4 9"),
        (vec![b![patch(2), 77, 0, 10, 0]], "(4=4;9=5)", "10 77"),
        (vec![b![patch(3), 4, 0, 4, 1, 6, 4, 1, 7]], "(4=7;9=5)", "4"),
        (vec![b![whole(3), 9, 5, 1, 0, 1, 8]], "(1=8;9=5)", "1 4 9"),
        (vec![b![patch(1), 2, 1, 2], b![whole(0)]], "()", "1 2 9"),
        (vec![b![patch(0)]], "()", ""),
    ];
    follow(s, "a map", map(3, plain(6), byte()), b![2, 10, 2, 255, 1], &steps);

    let (wolf, wide) = (sized("🐺"), sized("\u{ff21}"));
    let steps = [
        (
            vec![b![whole(2), wolf, 1, 0, 0, wide, 2, 0, 0]],
            "(xefbca1=<2;-;[]>;xf09f90ba=<1;-;[]>)",
            "xefbca1 xf09f90ba",
        ),
        (vec![b![patch(1), wolf, 1, 0b100, patch(1), 1, 0, 9]], "(xefbca1=<2;-;[]>;xf09f90ba=<1;-;[9]>)", "xf09f90ba"),
        (vec![b![patch(2), wolf, 0, 0, 1, 0b111, 3, 0, patch(0), 0]], "(x=<3;-;[]>;xefbca1=<2;-;[]>)", "x xf09f90ba"),
        (vec![b![patch(1), wide, 1, 0b001, 4]], "(x=<3;-;[]>;xefbca1=<4;-;[]>)", "xefbca1"),
    ];
    follow(s, "a map of structs", map(4, text(), slot()), b![2, wolf, 1, 0, 0, wide, 2, 0, 0], &steps);

    let steps = [
        (vec![b![1, whole(1), 2, 1, 5, 6]], "(2=(5=6))", "2"),
        (vec![b![1, patch(2), 2, 1, patch(1), 7, 1, 8, 0, 1, patch(1), 1, 0]], "(0=();2=(5=6;7=8))", "0 2"),
        (vec![b![0]], "-", ""),
        (vec![b![1, patch(1), 1, 1, whole(0)]], "(1=())", "1"),
    ];
    follow(
        s,
        "an optional map of maps",
        optional(map(3, metals(), map(2, byte(), byte()))),
        b![1, 1, 2, 1, 5, 6],
        &steps,
    );

    let most = b![[255; 8]];
    let steps = [
        (vec![b![whole(1), most, 1]], "(18446744073709551615=1)", "18446744073709551615"),
        (
            vec![b![patch(2), 254, [255; 7], 1, 2, most, 0]],
            "(18446744073709551614=2)",
            "18446744073709551614 18446744073709551615",
        ),
    ];
    follow(s, "keys of 64 bits", map(2, plain(5), byte()), b![1, most, 1], &steps);
}

fn structs(s: &mut Script) {
    let steps = [
        (vec![b![0b111, 1, 0, whole(1), 2]], "<1;-;[2]>", "count name tags"),
        (vec![b![0b010, 1, sized("a")]], "<1;x61;[2]>", "name"),
        (vec![b![0b100, patch(2), 1, 1, 3], b![0b101, 4, patch(2), 0]], "<4;x61;[2;3]>", "count tags"),
        (vec![b![0]], "<4;x61;[2;3]>", ""),
    ];
    follow(s, "a struct", slot(), b![1, 0, 1, 2], &steps);

    let steps = [
        (vec![b![0]], "-", ""),
        (vec![b![1, 0b111, 1, 0, whole(2), 2, 3]], "<1;-;[2;3]>", "count name tags"),
        (vec![b![1, 0b001, 7]], "<7;-;[2;3]>", "count"),
        (vec![b![1, 0b001, 8], b![0]], "-", ""),
        (vec![b![1, 0b111, 9, 0, patch(0), 0]], "<9;-;[]>", "count name tags"),
    ];
    follow(s, "an optional struct", optional(slot()), b![0], &steps);

    let steps = [(vec![b![1, 4]], "4", ""), (vec![b![0]], "-", ""), (vec![b![1, 0]], "0", "")];
    follow(s, "an optional number", optional(byte()), b![1, 4], &steps);

    let names: Vec<_> = (0..64).map(|number| format!("m{number:02}")).collect();
    let wide = structure(&names.iter().map(|name| (&**name, byte())).collect::<Vec<_>>());
    let marked = [8, 31, 32, 63];
    let spell = |is_set: bool| {
        let digits: Vec<_> = (0..64).map(|bit| if is_set && marked.contains(&bit) { "1" } else { "0" }).collect();
        format!("<{}>", digits.join(";"))
    };
    let (mask, all) = (marked.iter().map(|bit| 1u64 << bit).sum::<u64>().to_le_bytes(), names.join(" "));
    let (before, after) = (spell(false), spell(true));
    let steps = [(vec![b![[255; 8], [0; 64]]], &*before, &*all), (vec![b![mask, [1; 4]]], &*after, "m08 m31 m32 m63")];
    follow(s, "the most members", wide, b![[0; 64]], &steps);
}

fn records(s: &mut Script) {
    let (bytes, pairs) = (list(5, byte()), map(5, byte(), byte()));
    declare(s, "rows move", &bytes, &[]).reset(b![nowhere(), enters(b![7, 0, 1, 7, 1, 0, 2, 1, 1, 2, 0, 3, 2, 2, 2])]);
    s.frame(b![
        updates(b![marked(2, "1"), patch(3), 1, 2, 9, marked(7, "1"), whole(1), 0]),
        update(&b![patch(2), 1, 0, 8]),
        leaves([7])
    ]);
    s.gives(&["frame 102", "updated A 2 1", "left A 7", "items 1 v 0", "items 2 v 2"]).dump();
    s.has(&["entity 1 A 0 - v=[8;1]", "entity 2 A 0 - v=[2;2;9]"]);

    declare(s, "what has just entered names all that it has", &pairs, &[])
        .reset(b![nowhere(), enters(b![1, 0, 1, 3, 3])]);
    s.frame(b![
        update(&b![patch(1), 9, 1, 9]),
        leaves([1]),
        enters(b![1, 0, 2, 4, 4, 5, 5]),
        update(&b![patch(2), 5, 0, 6, 1, 6])
    ]);
    s.gives(&["frame 102", "entered A 1", "left A 1", "items 1 v 4 6"]);

    declare(s, "team fields start from nothing", &pairs, &[]).reset(b![
        nowhere(),
        enters(b![1, 0, 0]),
        team(&b![whole(1), 1, 1])
    ]);
    s.frame(tagged(16, b![1, 0])).gives(&["frame 102", "updated A 1"]);
    s.frame(team(&b![whole(1), 2, 2])).gives(&["frame 103", "updated A 1", "items 1 ours 2"]);
    s.frame(tagged(16, b![1, 0])).frame(team(&b![patch(1), 3, 1, 3])).dump().has(&["entity 1 A 0 - v=() ours=(3=3)"]);

    declare(s, "so does what is owned again", &pairs, &[]).reset(b![nowhere(), owned(&b![whole(1), 1, 1])]);
    s.frame(owner(0, &[])).frame(owned(&b![patch(1), 2, 1, 2])).dump().has(&["owned 5 A 1 - mine=(2=2)"]);
    s.reset(b![nowhere(), owned(&b![patch(1), 3, 1, 3])]).gives(&["frame 104 reset", "owned-items 5 mine 3"]);
    s.dump().has(&["owned 5 A 1 - mine=(3=3)"]);

    declare(s, "owner state in datagrams", &bytes, &[])
        .reset(b![nowhere(), owned(&b![whole(3), 1, 2, 3])])
        .message(base(101));
    let state = |needs, change: Bytes| owner_state(needs, 0, b![0, 1, change]);
    s.datagram(at(103, 1).only(state(0, b![patch(4), 2, 1, 8, 1, 9]))).gives(&["frame 103", "owned-items 5 mine 1 3"]);
    s.dump().has(&["owned 5 A 1 - mine=[1;8;3;9]"]).note("This waits for its frame.");
    s.datagram(Place { frame: 104, ..at(105, 2) }.only(state(104, b![patch(4), 1, 2, 6]))).gives(&["frame 105"]);
    s.frame_after(3, owned(&b![patch(4), 1, 0, 5])).gives(&["frame 104", "owned-items 5 mine 0 2"]);
    s.dump().has(&["owned 5 A 1 - mine=[5;8;6;9]"]);

    declare(s, "a timeline has its own", &bytes, &["timeline", "delay 2"])
        .time(50)
        .reset(b![nowhere(), enters(b![1, 0, 2, 1, 2])]);
    s.time(100).frame(update(&b![patch(3), 1, 2, 3])).time(150).frame(update(&b![patch(1), 1, 0, 4]));
    s.time(225).step("timeline").gives(&[
        "frame 101 reset",
        "entered A 1",
        "items 1 v 0 1",
        "frame 102",
        "updated A 1",
        "items 1 v 2",
    ]);
    s.time(275).step("timeline").gives(&["frame 103", "updated A 1", "items 1 v 0"]);
}

pub fn malformed(s: &mut Script) {
    let (bytes, pairs, pair) =
        (|| list(3, byte()), || map(2, byte(), byte()), || structure(&[("a", byte()), ("b", byte())]));
    let cases = [
        ("a list past its cap", bytes(), b![0], b![whole(4), [0; 4]], "cap"),
        ("a patch past the cap", bytes(), b![3, 0, 0, 0], b![patch(4), 1, 3, 0], "cap"),
        ("an index past the length", bytes(), b![3, 0, 0, 0], b![patch(2), 1, 2, 0], "past the end"),
        ("a later index past the length", bytes(), b![3, 0, 0, 0], b![patch(3), 2, 2, 0, 0, 0], "past the end"),
        ("a gap that wraps", bytes(), b![3, 0, 0, 0], b![patch(3), 2, 1, 0, var(u32::MAX.into()), 0], "past the end"),
        ("a patch that only claims its items", bytes(), b![1, 0], b![patch(1), var(u32::MAX.into())], "too soon"),
        ("a last item with no value", bytes(), b![1, 0], b![patch(3), 1, 1, 0], "no value"),
        ("a hole", bytes(), b![1, 0], b![patch(3), 1, 2, 0], "no value"),
        ("a list that only claims its length", list(1 << 20, pair()), b![0], b![var((1 << 21) + 1), 0], "no value"),
        ("a shorter array", array(2, byte()), b![0, 0], b![whole(1), 0], "length"),
        ("a shorter patch of an array", array(2, byte()), b![0, 0], b![patch(1), 0], "length"),
        ("a longer array", array(2, byte()), b![0, 0], b![whole(3), 0, 0, 0], ""),
        ("a mask past the members", pair(), b![0, 0], b![0b100, 0], "mask"),
        ("a new item lacks a member", list(1, pair()), b![0], b![patch(1), 1, 0, 0b01, 0], "no value"),
        ("what was none lacks a member", optional(pair()), b![0], b![1, 0b10, 0], "no value"),
        ("what was none lacks an item", optional(array(2, byte())), b![0], b![1, patch(2), 1, 0, 0], "no value"),
        ("a new entry lacks a member", map(1, byte(), pair()), b![0], b![patch(1), 0, 1, 0b01, 0], "no value"),
        (
            "a removed entry lacks a member",
            map(2, byte(), pair()),
            b![1, 0, 0, 0],
            b![patch(2), 0, 0, 0, 1, 0b01, 0],
            "no value",
        ),
        ("an optional of 2", optional(byte()), b![0], b![2, 0], "presence"),
        ("an entry's mark of 2", pairs(), b![0], b![patch(1), 0, 2, 0], "presence"),
        ("too many entries", pairs(), b![0], b![whole(3), [0; 6]], "cap"),
        ("too many removals", pairs(), b![0], b![patch(3), [0; 6]], "cap"),
        ("a map grows past its cap", pairs(), b![2, 0, 0, 1, 0], b![patch(1), 2, 1, 0], "cap"),
        ("a bad key to remove", map(1, metals(), byte()), b![0], b![patch(1), 3, 0], "no such value"),
        ("a bad item", list(1, plain(1)), b![1, 0], b![patch(1), 1, 0, 2], "a bool"),
    ];
    for (name, of, value, change, cause) in cases {
        declare(s, name, &of, &[]).reset(b![nowhere(), enters(b![1, 0, value])]).has(&["frame 101 reset"]);
        s.frame(update(&change)).is_refused(cause);
    }
    let firsts = [("an item", bytes(), b![whole(1), 0], b![patch(1), 0]), ("a member", pair(), b![3, 0, 0], b![1, 0])];
    for (what, of, first, partial) in firsts {
        let value = if what == "an item" { b![0] } else { b![0, 0] };
        let begin = |s: &mut Script, name: &str| {
            declare(s, &format!("{name} lacks {what}"), &of, &[]);
            s.reset(b![nowhere(), enters(b![1, 0, value]), team(&first), owned(&first)]);
            s.frame(b![team(&partial), owned(&partial)]).has(&["frame 102"]);
        };
        begin(s, "a first team record");
        s.frame(tagged(16, b![1, 0])).frame(team(&partial)).is_refused("no value");
        begin(s, "a first owned record");
        s.frame(owner(0, &[])).frame(owned(&partial)).is_refused("no value");
    }
}
