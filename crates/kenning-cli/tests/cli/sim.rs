//! Scripts that run.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value as Json, json};

use crate::support::{Folder, Run, held, read, sim};

/// The village with a hero, whom the session "ann" controls and already holds, and then `script`.
fn in_village<const N: usize>(more_world: &str, script: &str) -> [Json; N] {
    let opening = r#"
        {"op": "spawn", "id": "hero", "archetype": "Person", "pos": [512, 512]}
        {"op": "open", "session": "ann", "profile": "player", "control": "hero"}
        {"op": "tick"}"#;
    sim(read("examples/village.toml") + more_world, format!("{opening}{script}")).reports()
}

#[test]
fn every_type_of_value_comes_back_as_it_was_written() {
    let fields = json!({
        "bool": true, "u8": 255, "u16": 65535, "u32": u32::MAX, "u64": u64::MAX, "i8": -128, "i16": -32768,
        "i32": i32::MIN, "i64": i64::MIN, "short": -3, "f16": 1.5, "f32": 0.1, "f64": 0.1 + 0.2, "quantized": 7.0,
        "angle": 0.0, "vec2": [0.1, -2.0], "vec3": [1e300, 2.0, 3.0], "quat": [0.0, 0.0, 0.5, 1.0], "enum": "angry",
        "string": "\"é\"\n🐺", "bytes": [0, 255], "ref": "pet", "box": { "min": [0.0, 1.0], "max": [2.0, 3.0] },
        "ball": { "center": [1.0, 2.0, 3.0], "radius": 4.0 }, "moods": ["angry", "calm"], "blobs": [[1], []],
        "pets": ["pet", null],
    });
    let script = [
        json!({ "op": "spawn", "id": "pet", "archetype": "Every", "pos": [1, 1, 1] }),
        json!({ "op": "spawn", "id": "it", "archetype": "Every", "pos": [1, 2, 3], "fields": fields }),
        json!({ "op": "open", "session": "ann", "profile": "all" }),
        json!({ "op": "tick" }),
        json!({ "op": "emit", "event": "Every", "fields": fields, "to": "all" }),
        json!({ "op": "command", "session": "ann", "command": "Every", "fields": fields }),
        json!({ "op": "tick" }),
        json!({ "op": "report", "session": "ann" }),
    ];
    let script = script.map(|op| op.to_string()).join("\n");
    let [report] = sim(read("crates/kenning-cli/tests/worlds/types.toml"), script).reports();
    assert_eq!(report["entities"]["it"], json!({ "archetype": "Every", "pos": [1.0, 2.0, 3.0], "fields": fields }));
    assert_eq!(report["since"]["events"][0]["fields"], fields);
    assert_eq!(report["application"]["commands"][0]["fields"], fields);
}

#[test]
fn files_read_the_same_however_they_were_saved() {
    let (world, script) = (read("examples/market.toml"), read("examples/market.jsonl"));
    let expected = sim(&world, &script).output();
    let ways: [fn(&str) -> String; 5] = [
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")),
        |text| text.trim_end().to_owned(),
        |text| text.replace('\n', " \t\n\n  "),
        |text| text.replace("20\n", "20.0\n").replace(" 32", " 32.0").replace(": 7", ": 7.0"),
        |text| text.replace("2048", "2.048e3").replace("700", "7e2"),
    ];
    for (index, save) in ways.iter().enumerate() {
        assert_eq!(sim(save(&world), save(&script)).output(), expected, "way {index}");
    }
}

#[test]
fn a_program_can_await_each_report_and_hang_up_when_it_likes() {
    let folder = Folder::new().with("world.toml", read("examples/village.toml"));
    let mut command = folder.command(&["sim", "world.toml", "-"]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let (mut input, output) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()));
    let mut send = |op: Json| writeln!(input, "{op}").unwrap();
    let mut lines = output.lines();
    send(json!({ "op": "open", "session": "ann", "profile": null }));
    for tick in 1..=2 {
        send(json!({ "op": "tick" }));
        send(json!({ "op": "report", "session": "ann" }));
        assert_eq!(serde_json::from_str::<Json>(&lines.next().unwrap().unwrap()).unwrap()["tick"], tick);
    }
    drop(lines);
    send(json!({ "op": "report", "session": "ann" }));
    drop(input);
    let run = Run::from(child.wait_with_output().unwrap());
    assert_eq!(run.stderr, "");
    run.output();
}

#[test]
fn a_stalled_client_later_reads_of_entities_that_are_gone() {
    let script = r#"
        {"op": "stall", "session": "ann", "ticks": 3}
        {"op": "spawn", "id": "ghost", "archetype": "Person", "pos": [520, 512]}
        {"op": "tick"}
        {"op": "despawn", "id": "ghost"}
        {"op": "tick", "n": 2}
        {"op": "report", "session": "ann"}
        {"op": "tick"}
        {"op": "report", "session": "ann"}"#;
    let [during, after] = in_village("", script);
    assert_eq!(during["since"]["entered"], json!(["hero"]));
    assert_eq!((&after["since"]["entered"], &after["since"]["left"]), (&json!(["ghost"]), &json!(["ghost"])));
}

#[test]
fn a_session_that_has_ended_says_why_and_frees_its_name() {
    let endings = [
        (r#"{"op": "close", "session": "ann"}"#, "the client left"),
        (r#"{"op": "kick", "session": "ann", "code": 400, "explanation": "rude"}"#, "(code 400): rude"),
        (r#"{"op": "lose_link", "session": "ann"}"#, "not resumed in time"),
    ];
    for (ending, notice) in endings {
        let script = format!(
            r#"
            {ending}
            {{"op": "tick", "n": 10}}
            {{"op": "report", "session": "ann"}}
            {{"op": "open", "session": "ann", "profile": "player", "control": "hero"}}
            {{"op": "tick"}}
            {{"op": "report", "session": "ann"}}"#
        );
        let [ended, reopened] = in_village("[limits]\nresume_ms = 200", &script);
        assert_eq!((&ended["link"], &ended["entities"]), (&json!("closed"), &json!({})));
        assert!(ended.to_string().contains(notice), "{ended}");
        assert_eq!(held(&reopened), ["hero"]);
    }
}

#[test]
fn commands_are_refused_by_role_and_by_the_script() {
    let script = r#"
        {"op": "open", "session": "bo", "profile": null, "role": "mayor"}
        {"op": "command", "session": "ann", "command": "Tax"}
        {"op": "command", "session": "bo", "command": "Tax", "refuse": 150}
        {"op": "tick", "n": 2}
        {"op": "report", "session": "ann"}
        {"op": "report", "session": "bo"}"#;
    let [ann, bo] = in_village("[commands.Tax]\nroles = [\"mayor\"]\nany_realm = true", script);
    assert_eq!(ann["since"]["commands"][0]["outcome"], "refused");
    assert_eq!(ann["application"]["commands"], json!([]));
    assert_eq!(
        bo["since"]["commands"],
        json!([{ "command": "Tax", "sequence": 1, "outcome": "refused", "code": 150 }])
    );
}

#[test]
fn realms_come_and_go() {
    let script = r#"
        {"op": "add_realm", "realm": "cellar", "kind": "interior", "min": [0, 0], "max": [16, 16], "cell": 16}
        {"op": "set", "id": "hero", "realm": "cellar", "pos": [1, 1]}
        {"op": "tick"}
        {"op": "report", "session": "ann"}
        {"op": "remove_realm", "realm": "cellar"}
        {"op": "spawn", "id": "hero", "archetype": "Person", "pos": [1, 1]}
        {"op": "tick"}
        {"op": "report", "session": "ann"}"#;
    let [inside, after] = in_village("", script);
    assert_eq!((&inside["realm"], held(&inside)), (&json!("cellar"), vec!["hero"]));
    assert_eq!((&after["realm"], &after["application"]["notices"]), (&Json::Null, &json!(["realm closed"])));
}

#[test]
fn completeness_is_withheld_and_given_back() {
    let script = r#"
        {"op": "withhold", "session": "ann"}
        {"op": "tick"}
        {"op": "report", "session": "ann"}
        {"op": "withhold", "session": "ann", "withheld": false}
        {"op": "tick"}
        {"op": "report", "session": "ann"}"#;
    assert_eq!(in_village::<2>("", script).map(|report| report["complete"].clone()), [false, true]);
}

#[test]
fn a_session_follows_an_entity_that_it_does_not_control() {
    let script = r#"
        {"op": "spawn", "id": "host", "archetype": "Person", "realm": "inn", "pos": [16, 16]}
        {"op": "steer", "session": "ann", "follow": "host"}
        {"op": "tick"}
        {"op": "report", "session": "ann"}"#;
    let [report] = in_village("", script);
    assert_eq!((&report["realm"], held(&report)), (&json!("inn"), vec!["host"]));
}
