//! World files and scripts as editors and other systems save them, and those that are past the limits.

use crate::support::{Folder, read, sim};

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
    folder.run(&["sim", "/dev/zero", "script.jsonl"]).assert_fails(2, &["/dev/zero: ", "limit of 64 MiB"]);
    folder.run(&["sim", "world.toml", "/dev/zero"]).assert_fails(2, &["/dev/zero:1: ", "limit of 64 MiB"]);
    sim(format!("tick_hz = {}", "[".repeat(100_000)), "").assert_fails(2, &["world.toml:1: "]);
}

#[test]
fn the_manual_has_each_of_the_engines_limits_with_its_default() {
    let manual = read("docs/limits.md").replace(',', "");
    let limits = serde_json::to_value(kenning_core::Limits::default()).unwrap();
    for (name, default) in limits.as_object().unwrap() {
        assert!(manual.contains(&format!("\n| `{name}` | {default} |")), "{name} is {default}");
    }
}
