//! Bad input exits with 2, and the message has the file, the line and the cause.

use crate::support::{Folder, read, sim};

const WORLD: &str = r#"tick_hz = 20
[realms.valley]
min = [0, 0]
max = [512, 512]
cell = 32
[archetypes.Person]
position = "moving"
fields.health = "u8"
[profiles.player]
sphere = { radius = 96 }
of = ["Person"]
"#;

#[test]
fn in_a_world_file() {
    let cases: &[(&str, &str, &[&str])] = &[
        ("tick_hz = 20", "", &["world.toml:1: ", "tick_hz"]),
        ("20", "20.5", &["world.toml:1: tick_hz", "20.5"]),
        ("cell = 32", "cell =", &["world.toml:5: ", "in \"cell =\""]),
        ("cell = 32", "cell =\u{a0}32", &["world.toml:5: ", "\\u{a0}"]),
        ("cell = 32", "cell = 32\ncell = 64", &["world.toml:6: duplicate key", "cell = 64"]),
        ("cell = 32", "cel = 32", &["world.toml:5: realms.valley", "`cel`", "`cell`"]),
        ("cell = 32", "cell = \"32\"", &["world.toml:5: realms.valley.cell: ", "string \"32\""]),
        ("[512, 512]", "[512, '512']", &["world.toml:4: realms.valley.max[1]: "]),
        ("96", "\"96\"", &["world.toml:10: profiles.player.sphere.radius: "]),
        ("\"u8\"", "{ type = \"string\", cap = \"9\" }", &["world.toml:8: archetypes.Person.fields.health.cap: "]),
        ("cell = 32", "cell = nan", &["world.toml:2: realms.valley", "`cell` is NaN"]),
        ("cell = 32", "cell = 4", &["world.toml:9: profiles.player", "\"valley\"", "at least 19.2"]),
        ("\"moving\"", "“moving”", &["world.toml:7: ", "“moving”"]),
        ("\"u8\"", "\"u9\"", &["world.toml:8: archetypes.Person", "\"u9\""]),
        ("[\"Person\"]", "[\"Persn\"]", &["world.toml:9: profiles.player", "\"Persn\"", "\"Person\""]),
        ("[\"Person\"]\n", "[\"Person\",", &["world.toml:11: ", "of = ["]),
        ("[profiles.", "[profile.", &["world.toml:9: ", "`profile`"]),
    ];
    for (right, wrong, parts) in cases {
        let world = WORLD.replacen(right, wrong, 1);
        sim(&world, "").assert_fails(2, parts);
        sim(format!("\u{feff}{}", world.replace('\n', "\r\n")), "").assert_fails(2, parts);
    }
}

#[test]
fn several_declarations_are_blamed_at_once() {
    let misspelt = WORLD.replace("cell", "cel").replace("radius", "radios");
    sim(misspelt, "").assert_fails(2, &["world.toml:5: realms.valley", "world.toml:10: profiles.player"]);
    let unsound = WORLD.replace("20", "0").replace("96", "-1");
    sim(unsound, "").assert_fails(2, &["world.toml:1: tick_hz", "world.toml:9: profiles.player"]);
}

#[test]
fn in_a_script() {
    let opening = r#"{"op": "spawn", "id": "hero", "archetype": "Person", "pos": [5, 5]}
        {"op": "open", "session": "ann", "profile": "player"}

        {"op": "report", "session": "ann"}"#;
    let too_deep = "[".repeat(10_000);
    let cases: &[(&str, &[&str])] = &[
        (r#"{"op": "tick""#, &["one JSON object", "column"]),
        (&too_deep, &["recursion limit"]),
        ("[1]", &["expected a JSON object"]),
        ("{}", &["needs an `op`"]),
        (r#"{"op": "tik"}"#, &["`tik`", "`tick`"]),
        (r#"{"op": "tick", "m": 1}"#, &["unknown field `m`"]),
        (r#"{"op": "tick", "n": -1}"#, &["tick.n", "-1"]),
        (r#"{"op": "spawn", "id": "hero", "archetype": "Person", "pos": [5, 5]}"#, &["\"hero\"", "already alive"]),
        (r#"{"op": "spawn", "id": "x", "archetype": "Persn"}"#, &["\"Persn\"", "\"Person\""]),
        (r#"{"op": "spawn", "id": "x", "archetype": "Person"}"#, &["\"x\"", "position"]),
        (r#"{"op": "set", "id": "a\nb\u001b"}"#, &[r#"named "a\nb\u{1b}""#]),
        (r#"{"op": "set", "id": "hero", "pos": [1]}"#, &["pos", "two or three numbers"]),
        (r#"{"op": "set", "id": "hero", "pos": [513, 0]}"#, &["\"hero\"", "outside realm \"valley\""]),
        (r#"{"op": "set", "id": "hero", "fields": {"helth": 1}}"#, &["\"helth\"", "\"health\""]),
        (r#"{"op": "set", "id": "hero", "fields": {"health": 256}}"#, &["\"hero\"", "\"health\"", "0 to 255"]),
        (r#"{"op": "set", "id": "hero", "fields": {"health": 1.5}}"#, &["\"health\"", "integer"]),
        (r#"{"op": "open", "session": "ann", "profile": "player"}"#, &["\"ann\"", "already open"]),
        (r#"{"op": "set", "id": "hero", "fields": {"health": "1"}}"#, &["\"health\"", "string \"1\""]),
        (r#"{"op": "set", "id": "hero", "pos": [1, NaN]}"#, &["pos[1]: ", "finite", "NaN"]),
        (r#"{"op": "set", "id": "hero", "pos": [-Infinity, 1]}"#, &["pos[0]: ", "finite", "-Infinity"]),
        (r#"{"op": "set", "id": "hero", "fields": {"health": nan}}"#, &["fields.health: ", "finite"]),
        (r#"{"op": "set", "id": "hero", "radius": 1e999}"#, &["radius: ", "finite", "1e999"]),
        (r#"{"op": "set", "id": "hero", "teleport": True}"#, &["near \"True}\""]),
        (r#"{"op": "set", "id": "hero", "teleport": true}"#, &["`teleport` needs a `pos`"]),
        (r#"{"op": "emit", "event": "Bell", "to": "everyone"}"#, &["emit.to: ", "\"all\""]),
        (r#"{"op": "\u001b[2J"}"#, &[r"\u{1b}[2J"]),
        (r#"{"op": "link", "session": "ann", "loss": 10}"#, &["loss must be from 0 to 1"]),
        (r#"{"op": "link", "session": "ann", "delay_ms": -1}"#, &["`delay_ms`", "60,000"]),
        (r#"{"op": "link", "session": "ann", "jitter_ms": 1e9}"#, &["jitter must be at most 60 s"]),
        (r#"{"op": "link", "session": "bo"}"#, &["no session is named \"bo\""]),
        (r#"{"op": "open", "session": "bo"}"#, &["\"bo\"", "`profile`"]),
        (r#"{"op": "steer", "session": "ann", "radius": 97}"#, &["\"ann\"", "maximum of 96"]),
        (r#"{"op": "steer", "session": "ann", "realm": "moon"}"#, &["\"moon\""]),
        (r#"{"op": "subscribe", "session": "ann", "set": "towns", "key": 1}"#, &["no group set \"towns\""]),
        (r#"{"op": "kick", "session": "ann", "code": 4}"#, &["kick.code", "start at 100"]),
        (r#"{"op": "resume", "session": "ann"}"#, &["has not lost its link"]),
        (r#"{"op": "report", "session": "bo"}"#, &["no session is named \"bo\""]),
        (r#"{"op": "add_realm", "realm": "r", "min": [0, 0], "max": [9, 9], "cell": 1}"#, &["profiles.player"]),
    ];
    for (line, parts) in cases {
        let run = sim(WORLD, format!("{opening}\n{line}\n{{\"op\": \"report\", \"session\": \"ann\"}}"));
        run.assert_fails(2, &[&["error: script.jsonl:5: "], *parts].concat());
        assert_eq!(run.stdout.lines().count(), 1, "only the report before the mistake is printed");
    }
}

#[test]
fn only_a_short_piece_of_the_input_is_quoted() {
    let long = "é".repeat(100_000);
    let lines = [
        (r#"{"op": "LONG"}"#, "`tick`"),
        (r#"{"op": "tick", "LONG": 1}"#, "expected `n`"),
        (r#"{"op": "tick", "n": "LONG"}"#, "expected u32"),
        (r#"{"op": "tick", "LONG": NaN}"#, "finite"),
        (r#"{"op": LONG}"#, "expected value"),
        (r#"{"op": "despawn", "id": "LONG"}"#, "spawn it first"),
        (r#"{"op": "spawn", "id": "LONG", "archetype": "LONG"}"#, "[\"Person\"]"),
        (r#"{"op": "open", "session": "LONG", "profile": "LONG"}"#, "declare it"),
    ];
    let worlds = [
        ("cell", "LONG", "key"),
        ("cell", "\"LONG\"", "`cell`"),
        ("\"u8\"", "\"LONG\"", "ball"),
        ("[\"Person\"]", "[\"LONG\"]", "[\"Person\"]"),
    ];
    let scripts = lines.map(|(line, cause)| (sim(WORLD, line.replace("LONG", &long)), cause));
    let worlds =
        worlds.map(|(right, wrong, cause)| (sim(WORLD.replace(right, &wrong.replace("LONG", &long)), ""), cause));
    for (run, cause) in scripts.iter().chain(&worlds) {
        assert!(run.stderr.chars().count() < 1100, "{cause}: {} bytes", run.stderr.len());
        run.assert_fails(2, &[cause]);
    }
    let many = (0..1000).fold(WORLD.to_owned(), |world, index| world + &format!("[realms.r{index}]\n"));
    let run = sim(many, "");
    run.assert_fails(2, &["realms.r0: ", "more mistakes"]);
    assert_eq!(run.stderr.lines().count(), 101);
}

#[test]
fn in_the_encoding() {
    let utf16 = |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    sim(utf16(WORLD), "").assert_fails(2, &["world.toml", "save it as UTF-8"]);
    sim(WORLD, utf16(r#"{"op": "tick"}"#)).assert_fails(2, &["script.jsonl:1: ", "save it as UTF-8"]);
    sim(WORLD, b"\n{\"op\": \"despawn\", \"id\": \"\xe9\"}").assert_fails(2, &["script.jsonl:2: ", "UTF-8"]);
}

#[test]
fn in_the_names_of_the_files() {
    let folder = Folder::new().with("world.toml", WORLD).with("script.jsonl", read("examples/village.jsonl"));
    folder.run(&["sim", "lost.toml", "script.jsonl"]).assert_fails(2, &["cannot read lost.toml"]);
    folder.run(&["sim", "world.toml", "lost.jsonl"]).assert_fails(2, &["cannot read lost.jsonl"]);
    folder.run(&["sim", "script.jsonl", "world.toml"]).assert_fails(2, &["script.jsonl:1: "]);
}
