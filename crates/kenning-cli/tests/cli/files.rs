//! World files and scripts as editors and other systems save them, and those that are past the limits.

use std::process::Command;

use serde_json::json;

use crate::support::{Folder, Run, read, sim};

/// Runs `kenning sim`, which on Linux aborts if it takes more memory than this.
pub fn sim_within(mebibytes: u32, world: &str, script: &str) -> Run {
    let folder = Folder::new().with("world.toml", world).with("script.jsonl", script);
    let line = format!("ulimit -d {}; exec \"$0\" sim world.toml script.jsonl", mebibytes << 10);
    let mut shell = Command::new("sh");
    shell.args(["-c", &line, env!("CARGO_BIN_EXE_kenning")]).current_dir(folder.path(""));
    shell.output().unwrap().into()
}

#[test]
fn scripts_that_were_saved_apart_and_joined_read_the_same() {
    let (world, script) = (read("examples/village.toml"), read("examples/village.jsonl"));
    let joined: String = script.lines().map(|line| format!("\u{feff}{line}\r\n")).collect();
    assert_eq!(sim(&world, joined).output(), sim(&world, script).output());
}

#[test]
fn what_cannot_be_read_is_refused_with_its_cause() {
    let (world, script) = (read("examples/village.toml"), read("examples/village.jsonl"));
    sim(world.replace('\n', "\r"), "").assert_fails(2, &["world.toml:1: ", "carriage return"]);
    sim(&world, script.replace('\n', "\r")).assert_fails(2, &["script.jsonl:1: ", "carriage return"]);
    sim("tick_hz = 20\nlimits = 5", "").assert_fails(2, &["world.toml:2: limits", "`5`, expected a table"]);
    let cases = [
        ("{\n  \"op\": \"tick\"\n}", "one JSON object on the line"),
        ("[{\"op\": \"tick\"}]", "expected a JSON object"),
        ("{\"op\": \"tick\"},", "trailing characters"),
        ("{'op': 'tick'}", "key must be a string"),
        ("{\"op\": \"tick\", \"n\": \"2\"}", "tick.n"),
        ("{\"op\": \"tick\", \"n\": NaN}", "column 21"),
    ];
    for (line, cause) in cases {
        sim(&world, line).assert_fails(2, &["script.jsonl:1: ", cause]);
    }
}

#[test]
fn a_file_or_a_line_with_no_end_is_refused_at_its_limit() {
    let folder = Folder::new().with("world.toml", "tick_hz = 20").with("script.jsonl", "");
    folder.run(&["sim", "/dev/zero", "script.jsonl"]).assert_fails(2, &["/dev/zero: ", "limit of 16 MiB"]);
    folder.run(&["sim", "world.toml", "/dev/zero"]).assert_fails(2, &["/dev/zero:1: ", "limit of 64 MiB"]);
    sim(format!("tick_hz = {}", "[".repeat(100_000)), "").assert_fails(2, &["world.toml:1: "]);
}

#[test]
fn a_line_or_a_file_that_is_too_much_to_parse_is_refused_within_little_memory() {
    let spawn =
        |value: String| format!(r#"{{"op": "spawn", "id": "a", "archetype": "A", "fields": {{"it": {value}}}}}"#);
    let keys: Vec<String> = (0..2000).map(|key| format!("\"{key}\": 0")).collect();
    let lists = format!("[{}0],", "0,".repeat(1 << 19)).repeat(25);
    let lines = [
        (format!("[{}0]", "0,".repeat(31 << 20)), "fields.it: it is over the limit of 1048576 items in a list"),
        (format!("\"{}\"", "x".repeat(2 << 20)), "fields.it: it is over the limit of 1048576 bytes in a string"),
        (format!("{{{}}}", keys.join(",")), "limit of 1024 keys in an object"),
        (format!("[{lists}0]"), "limit of 12582912 values and keys in a line"),
    ];
    for (value, cause) in lines {
        sim_within(600, "tick_hz = 20", &spawn(value)).assert_fails(2, &["script.jsonl:1: ", cause]);
    }
    let files = [
        (format!("x = [{}]", "0,".repeat(7 << 20)), "limit of 4194304 words, signs and spaces"),
        (format!("x = [{}]", "[],".repeat(1 << 20)), "limit of 1048576 opening brackets and dots"),
    ];
    for (world, cause) in files {
        sim_within(100, &world, "").assert_fails(2, &["world.toml: ", cause]);
    }
}

#[test]
fn the_longest_values_fit_a_line() {
    const CAP: usize = 1 << 20;
    let world = format!(
        r#"tick_hz = 20
        [archetypes.Chest]
        position = "none"
        fields.text = {{ type = "string", cap = {CAP} }}
        fields.bytes = {{ type = "bytes", cap = {CAP} }}
        fields.list = {{ type = "list", cap = {CAP}, of = "bool" }}"#
    );
    let list = json!(vec![true; CAP]);
    let (text, bytes) = (json!("\u{1}".repeat(CAP)), json!(vec![255; CAP]));
    let script = format!(
        r#"{{"op": "spawn", "id": "a", "archetype": "Chest", "fields": {{"text": {text}, "bytes": {bytes}}}}}
        {{"op": "set", "id": "a", "fields": {{"list": {list}}}}}"#
    );
    assert_eq!(sim_within(300, &world, &script).output(), "");
}

#[test]
fn the_manual_has_each_of_the_engines_limits_with_its_default() {
    let manual = read("docs/reference/limits.md").replace(',', "");
    let limits = serde_json::to_value(kenning_core::Limits::default()).unwrap();
    for (name, default) in limits.as_object().unwrap() {
        assert!(manual.contains(&format!("\n| `{name}` | {default} |")), "{name} is {default}");
    }
}
