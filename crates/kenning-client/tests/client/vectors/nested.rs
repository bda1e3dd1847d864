//! Containers as values, and the defaults of commands.

use super::script::Script;
use crate::assemble::*;
use crate::replay::spelling::hex;
use crate::world::*;

pub fn byte() -> Bytes {
    plain(2)
}

pub fn text() -> Bytes {
    tagged(21, b![8])
}

pub fn metals() -> Bytes {
    tagged(20, counted(&["tin", "gold", "iron"].map(sized)))
}

fn lists(depth: usize, of: Bytes) -> Bytes {
    (0..depth).fold(of, |inner, _| list(1, inner))
}

fn members(count: usize) -> Bytes {
    tagged(28, counted(&(0..count).map(|number| b![sized(format!("m{number:02}")), byte()]).collect::<Vec<_>>()))
}

/// Each type's name and bytes, with the bytes and spelling of two values of it.
fn types() -> Vec<(&'static str, Bytes, [Spelt; 2])> {
    let slot = || structure(&[("count", plain(3)), ("kind", metals()), ("name", optional(text()))]);
    let vec2 = || tagged(17, plain(13));
    vec![
        ("slot", slot(), [(b![1, 2, 1, 1, sized("a")], "<513;1;x61>"), (b![0, 0, 2, 0], "<0;2;->")]),
        ("maybe", optional(plain(6)), [(b![0], "-"), (b![1, 255], "-1")]),
        ("zero", optional(byte()), [(b![1, 0], "0"), (b![0], "-")]),
        ("target", optional(plain(24)), [(b![1, 0], "0"), (b![1, 9], "9")]),
        ("trio", array(3, byte()), [(b![1, 2, 3], "[1;2;3]"), (b![0, 0, 0], "[0;0;0]")]),
        (
            "grid",
            array(2, array(1, vec2())),
            [(f32s([1.0, 2.0, 3.0, 4.0]), "[[{1,2}];[{3,4}]]"), (b![[0; 16]], "[[{0,0}];[{0,0}]]")],
        ),
        ("rows", list(2, list(2, byte())), [(b![2, 0, 2, 5, 6], "[[];[5;6]]"), (b![0], "[]")]),
        ("bag", list(3, optional(slot())), [(b![2, 0, 1, 7, 0, 0, 0], "[-;<7;0;->]"), (b![1, 0], "[-]")]),
        ("some", optional(list(1, byte())), [(b![1, 0], "[]"), (b![0], "-")]),
        ("signed", map(3, plain(6), plain(1)), [(b![3, 0x80, 1, 255, 0, 2, 1], "(-128=1;-1=0;2=1)"), (b![0], "()")]),
        (
            "wide",
            map(2, tagged(10, b![64]), byte()),
            [(b![2, 9, 1, 10, 2], "(9=1;10=2)"), (b![2, 1, 3, var(u64::MAX), 4], "(1=3;18446744073709551615=4)")],
        ),
        (
            "ores",
            map(2, metals(), list(2, metals())),
            [(b![2, 0, 1, 2, 1, 0], "(0=[2];1=[])"), (b![1, 2, 0], "(2=[])")],
        ),
        (
            "names",
            map(3, text(), byte()),
            [
                // By their bytes, which is not their order in UTF-16.
                (b![3, 0, 1, sized("\u{ff21}"), 2, sized("🐺"), 3], "(x=1;xefbca1=2;xf09f90ba=3)"),
                (b![2, sized("10"), 1, sized("9"), 2], "(x3130=1;x39=2)"),
            ],
        ),
        (
            "maps",
            map(1, byte(), map(1, byte(), slot())),
            [(b![1, 1, 1, 2, 3, 0, 1, 0], "(1=(2=<3;1;->))"), (b![1, 4, 0], "(4=())")],
        ),
        ("deep", lists(8, vec2()), [(b![[1; 8], f32s([1.0, 2.0])], "[[[[[[[[{1,2}]]]]]]]]"), (b![1, 0], "[[]]")]),
        ("later", structure(&[("a", plain(200)), ("b", byte())]), [(b![1, 7, 8], "<x07;8>"), (b![0, 0], "<x;0>")]),
    ]
}

/// The client must have one command to send, which ends in these bytes.
#[track_caller]
fn sends_values(s: &mut Script, values: Bytes) {
    let sent: Vec<_> = s.step("take").yielded("sent ").filter(|body| body[0] == 3).collect();
    assert_eq!(sent.iter().map(|body| hex(&body[7..])).collect::<Vec<_>>(), [hex(values)]);
}

pub fn nested(s: &mut Script) {
    let types = types();
    let fields = || types.iter().map(|(name, of, _)| field(name, 0, of.clone())).collect::<Vec<_>>();
    let bytes = |which: usize| types.iter().flat_map(|(.., samples)| samples[which].0.clone()).collect::<Bytes>();
    let words = |which: usize| types.iter().map(|(.., samples)| format!(" {}", samples[which].1)).collect::<String>();
    let named = |id, which: usize| {
        let pairs = types.iter().map(|(name, _, samples)| format!(" {name}={}", samples[which].1));
        format!("entity {id} Held 0 -{}", pairs.collect::<String>())
    };
    let kinds =
        [archetype("Held", 0, 0, &fields()), command_kind("Tell", 1.0, &fields()), event_kind("Told", 0, &fields())];
    s.case("every container").admit(Welcome { catalog: b![world_section(), kinds], ..welcome() }).step("catalog");
    s.reset(b![nowhere(), enters(b![1, 0, bytes(1), 2, 0, bytes(1), 3, 0, bytes(0)])]).dump();
    s.has(&[&named(2, 1), &named(3, 0)]).frame(leaves([1])).dump().has(&[&named(2, 1), &named(3, 0)]);
    s.frame(b![leaves([3]), enters(b![4, 0, bytes(1)]), event(0, bytes(0)), event(0, bytes(1))]);
    s.has(&[&format!("event Told{}", words(0)), &format!("event Told{}", words(1))])
        .dump()
        .has(&[&named(4, 1)])
        .time(10);
    for which in [0, 1] {
        sends_values(s.step(format!("command {} Tell{}", which + 1, words(which))), bytes(which));
    }

    let one = |s: &mut Script, name: &str, of: Bytes| {
        let fields = [field("v", 0, of)];
        let kinds = [archetype("A", 0, 0, &fields), command_kind("C", 1.0, &fields), event_kind("E", 0, &fields)];
        s.case(name).admit(Welcome { catalog: b![world_section(), kinds], ..welcome() });
    };
    one(s, "keys in any order, of which the last counts", map(4, tagged(21, b![9]), byte()));
    let entries = b![4, sized("b"), 1, sized("__proto__"), 2, sized("b"), 3, sized("a"), 4];
    let spelled = "(x5f5f70726f746f5f5f=2;x61=4;x62=3)";
    s.step("catalog").has(&["event E 0 v:0:31(4,21(9),2)"]);
    s.reset(b![nowhere(), enters(b![1, 0, entries]), event(0, entries)]).has(&[&format!("event E {spelled}")]);
    s.dump().has(&[&format!("entity 1 A 0 - v={spelled}")]);

    one(s, "the largest size", optional(array(1024, members(64))));
    s.reset(b![nowhere(), enters(b![1, 0, 0])]).dump().has(&["entity 1 A 0 - v=-"]);
    one(s, "a list's items count as one", array(65_536, list(9, array(65_536, byte()))));
    one(
        s,
        "parameters that a later server adds",
        tagged(29, b![tagged(30, b![1, tagged(28, b![1, sized("a"), byte(), 9]), 9]), 9]),
    );
    s.step("catalog").has(&["event E 0 v:0:29(30(1,28(x61,2)))"]);

    one(
        s,
        "a command that does not fit",
        structure(&[("a", array(2, byte())), ("b", map(1, byte(), list(1, byte())))]),
    );
    for value in ["<[1];()>", "<[1;2;3];()>", "<[1;2];(1=[];2=[])>", "<[1;2];(1=[1;2])>"] {
        s.time(10).step(format!("command 1 C {value}")).gives(&["error"]);
    }
    sends_values(s.step("command 1 C <[1;2];(3=[4])>"), b![1, 2, 1, 3, 1, 4]);
    defaults(s);
}

fn with_defaults(name: &str, flags: u8, fields: &[Bytes], defaults: Bytes) -> Bytes {
    tagged(5, b![sized(name), f64s([9.0]), counted(fields), flags, defaults])
}

fn defaults(s: &mut Script) {
    let fields = [
        field("a", 0, byte()),
        field("b", 0, optional(byte())),
        field("c", 0, optional(byte())),
        field("d", 0, structure(&[("kind", metals()), ("tags", list(2, text()))])),
        field("e", 0, tagged(15, b![f64s([0.0, 3.0]), 2])),
    ];
    let many: Vec<_> = (0..9).map(|number| field(&format!("f{number}"), 0, byte())).collect();
    let catalog = b![
        world_section(),
        with_defaults("Buy", 0, &fields, b![0b11100, 1, 7, 2, 1, sized("x"), 2, b"more"]),
        with_defaults("Nine", 0, &many, b![1, 1, 5, 6]),
        with_defaults("None", 0, &fields[..1], b![0]),
    ];
    s.case("defaults").admit(Welcome { catalog, ..welcome() }).step("catalog");
    s.has(&[
        "default Buy c 7",
        "default Buy d <2;[x78]>",
        "default Buy e {2}",
        "default Nine f0 5",
        "default Nine f8 6",
    ]);
    s.lacks("default Buy a").lacks("default Buy b").lacks("default None").time(10);
    sends_values(s.step("command 1 Buy 1 * * * *"), b![1, 0, 1, 7, 2, 1, sized("x"), 2]);
    sends_values(s.step("command 2 Buy 1 2 - <0;[]> {1}"), b![1, 1, 2, 0, 0, 0, 1]);
    sends_values(s.step("command 3 Nine * 1 1 1 1 1 1 1 *"), b![5, [1; 7], 6]);
}

pub fn malformed(s: &mut Script) {
    let types = [
        ("a struct of no members", members(0), "members"),
        ("a struct of 65 members", members(65), "members"),
        ("a struct that only claims its members", tagged(28, b![2, sized("a"), byte()]), "too soon"),
        ("a member's name that is not UTF-8", tagged(28, b![1, 1, 255, byte()]), "UTF-8"),
        ("an optional of an optional", optional(optional(byte())), "optional"),
        ("an optional of nothing", plain(29), "too soon"),
        ("an array of no items", array(0, byte()), "length"),
        ("an array over the size", array(65_537, byte()), "65,536"),
        ("arrays over the size", array(257, array(256, byte())), "65,536"),
        ("arrays over 32 bits", array(1 << 16, array(1 << 16, byte())), "65,536"),
        ("a struct over the size", structure(&[("a", array(65_536, byte())), ("b", byte())]), "65,536"),
        ("an item over the size", list(1, array(65_537, byte())), "65,536"),
        ("a map over the cap", map((1 << 20) + 1, byte(), byte()), "cap"),
        ("a key that is a bool", map(1, plain(1), byte()), "key"),
        ("a key that is a real", map(1, plain(13), byte()), "key"),
        ("a key that is bytes", map(1, tagged(22, b![1]), byte()), "key"),
        ("a key that is a reference", map(1, plain(24), byte()), "key"),
        ("a key that is an extension", map(1, plain(200), byte()), "key"),
        ("a member of type 32", structure(&[("a", plain(32))]), "field type"),
        ("lists 9 deep", lists(9, byte()), "8 deep"),
        ("containers 9 deep", lists(5, optional(array(1, map(1, byte(), members(1))))), "8 deep"),
        ("lists 500 deep", lists(500, byte()), "deep"),
    ];
    let mut catalogs: Vec<_> =
        types.map(|(name, of, cause)| (name, archetype("A", 0, 0, &[field("v", 0, of)]), cause)).into();
    let command = |defaults| with_defaults("C", 0, &[field("v", 0, plain(1)), field("w", 0, byte())], defaults);
    catalogs.extend([
        ("a smooth optional", archetype("A", 0, 0, &[field("v", 128, optional(plain(13)))]), "smooth"),
        ("a default of no field", command(b![4, 0]), "mask"),
        ("a default that is missing", command(b![3, 1]), "too soon"),
        ("a default that does not fit", command(b![1, 2]), "a bool"),
    ]);
    for (name, section, cause) in catalogs {
        let catalog = b![world_section(), section];
        s.case(name).open().message(Welcome { catalog, ..welcome() }.body()).is_refused(cause);
    }

    let values = [
        ("an optional of 2", optional(byte()), b![2, 0], "presence"),
        ("an optional with no value", optional(byte()), b![1], "too soon"),
        ("a short struct", members(2), b![1], "too soon"),
        ("a bad member", structure(&[("a", plain(1))]), b![2], "a bool"),
        ("a short array", array(65_536, byte()), b![1], "too soon"),
        ("a map past its cap", map(1, byte(), byte()), b![2, 0, 0, 0, 0], "cap"),
        ("a map that only claims its entries", map(1 << 20, byte(), byte()), var(1 << 20), "too soon"),
        ("a key past its cap", map(1, text(), byte()), b![1, sized("123456789"), 0], "cap"),
        ("a key that its enum lacks", map(1, metals(), byte()), b![1, 3, 0], "no such value"),
        ("an inner list past its cap", lists(2, byte()), b![1, 2, 0, 0], "cap"),
    ];
    for (name, of, value, cause) in values {
        let fields = [field("v", 0, of)];
        let catalog = b![world_section(), archetype("A", 0, 0, &fields), event_kind("E", 0, &fields)];
        for (place, block) in [("an enter", enters(b![1, 0, value])), ("an event", event(0, value))] {
            s.case(&format!("{name} in {place}")).admit(Welcome { catalog: catalog.clone(), ..welcome() });
            s.reset(b![nowhere(), block, plain(99)]).is_refused(cause);
        }
    }
}

/// A value's bytes, and how a stream spells it.
type Spelt = (Bytes, &'static str);
