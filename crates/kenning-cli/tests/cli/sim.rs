//! Scripts that run.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value as Json, json};

use crate::files::sim_within;
use crate::support::{Folder, Run, at_about, held, read, sim};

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
    let it = json!({ "archetype": "Every", "pos": [1.0, 2.0, 3.0], "fields": fields });
    assert_eq!(at_about(&report["entities"]["it"], &it["pos"]), it);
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
fn stalled_clients_do_not_each_keep_the_names_of_the_whole_world() {
    let spawn =
        |n| json!({ "op": "spawn", "id": format!("e{n}"), "archetype": "Person", "pos": [n % 100 * 20, n / 100 * 20] });
    let open = |n| json!({ "op": "open", "session": format!("s{n}"), "profile": "player", "control": format!("e{n}") });
    let stall = |n| json!({ "op": "stall", "session": format!("s{n}"), "ticks": 12 });
    let mut ops: Vec<Json> = (0..10_000).map(spawn).chain((0..100).map(open)).chain((0..100).map(stall)).collect();
    for health in 0..13 {
        ops.extend((0..100).map(|n| json!({ "op": "set", "id": format!("e{n}"), "fields": { "health": health } })));
        ops.push(json!({ "op": "tick" }));
    }
    ops.push(json!({ "op": "report", "session": "s0" }));
    let script: String = ops.iter().map(|op| format!("{op}\n")).collect();
    let [report] = sim_within(150, &read("examples/village.toml"), &script).reports();
    assert!(held(&report).contains(&"e101") && held(&report).iter().all(|name| name.starts_with('e')), "{report}");
}

/// What a script prints alone, and through a mesh.
fn alone_and_on_a_mesh(world: &str, script: &str) -> [Run; 2] {
    let folder = Folder::new().with("world.toml", world).with("script.jsonl", script);
    [&[][..], &["--workers", "2"]].map(|flags| folder.run(&[&["sim", "world.toml", "script.jsonl"], flags].concat()))
}

#[test]
fn a_client_that_stalls_for_long_comes_back_as_the_same_session_until_that_has_ended() {
    let script = r#"
        {"op": "spawn", "id": "flour", "archetype": "Listing", "fields": {"seller": 7}}
        {"op": "open", "session": "bo", "profile": "shopper", "place": [9, 9], "keys": {"sellers": [7]}}
        {"op": "tick", "n": 9}
        {"op": "stall", "session": "bo", "ticks": 100}
        {"op": "set", "id": "flour", "fields": {"price": 1}}
        {"op": "tick", "n": 90}
        {"op": "emit", "event": "Bell", "to": {"session": "bo"}}
        {"op": "set", "id": "flour", "fields": {"price": 2}}
        {"op": "tick", "n": 20}
        {"op": "report", "session": "bo"}
        {"op": "stall", "session": "bo", "ticks": 1400}
        {"op": "set", "id": "flour", "fields": {"price": 3}}
        {"op": "tick", "n": 1410}
        {"op": "report", "session": "bo"}"#;
    for run in alone_and_on_a_mesh(&read("examples/market.toml"), script) {
        let [back, gone] = run.reports();
        assert_eq!((&back["link"], &back["application"]["notices"]), (&json!("open"), &json!(["detached", "resumed"])));
        assert_eq!(back["entities"]["flour"]["fields"]["price"], 2);
        assert_eq!(back["since"]["events"].as_array().unwrap().len(), 1);
        assert_eq!((&gone["link"], &gone["entities"]), (&json!("closed"), &json!({})));
    }
}

const AT_THE_MARKET: &str = r#"
    {"op": "spawn", "id": "flour", "archetype": "Listing", "fields": {"seller": 7}}
    {"op": "open", "session": "bo", "profile": "shopper", "place": [9, 9]}
    {"op": "tick", "n": 5}
    {"op": "subscribe", "session": "bo", "set": "sellers", "key": 7}"#;

#[test]
fn each_request_takes_one_answer_and_is_denied_without_one() {
    let script = r#"
        {"op": "tick", "n": 110}
        {"op": "answer", "session": "bo", "set": "sellers", "key": 7}
        {"op": "tick", "n": 5}
        {"op": "report", "session": "bo"}
        {"op": "subscribe", "session": "bo", "set": "sellers", "key": 7}
        {"op": "subscribe", "session": "bo", "set": "sellers", "key": 7}
        {"op": "tick", "n": 10}
        {"op": "answer", "session": "bo", "set": "sellers", "key": 7, "deny": 403}
        {"op": "answer", "session": "bo", "set": "sellers", "key": 7}
        {"op": "tick", "n": 10}
        {"op": "report", "session": "bo"}"#;
    for run in alone_and_on_a_mesh(&read("examples/market.toml"), &format!("{AT_THE_MARKET}{script}")) {
        let [late, twice] = run.reports();
        let outcomes = |report: &Json| -> Json {
            report["since"]["answers"].as_array().unwrap().iter().map(|it| it["outcome"].clone()).collect()
        };
        assert_eq!((outcomes(&late), held(&late)), (json!(["refused"]), vec![]));
        assert_eq!((outcomes(&twice), held(&twice)), (json!(["refused", "applied"]), vec!["flour"]));
    }
}

#[test]
fn keys_that_the_clients_own_take_past_the_limit_stop_the_script() {
    let script = r#"
        {"op": "tick", "n": 5}
        {"op": "answer", "session": "bo", "set": "sellers", "key": 7}
        {"op": "tick", "n": 5}
        {"op": "steer", "session": "bo", "mask": 1, "keys": {"sellers": [11, 12, 13, 14, 15, 16, 17, 18]}}
        {"op": "tick"}
        {"op": "report", "session": "bo"}"#;
    let [alone, mesh] = alone_and_on_a_mesh(&read("examples/market.toml"), &format!("{AT_THE_MARKET}{script}"));
    alone.assert_fails(2, &["script.jsonl:9: session \"bo\"", "limit of 8"]);
    mesh.assert_fails(2, &["script.jsonl:10: session \"bo\"", "\"sellers\"", "max_groups_per_session"]);
    assert_eq!(mesh.stdout, "");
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
fn a_field_that_a_command_leaves_out_has_its_default() {
    let script = r#"
        {"op": "command", "session": "ann", "command": "Tip"}
        {"op": "tick", "n": 2}
        {"op": "report", "session": "ann"}"#;
    let [ann] = in_village("[commands.Tip]\nfields = { coins = { type = \"u8\", default = 7 }, n = \"u8\" }", script);
    assert_eq!(ann["application"]["commands"][0]["fields"], json!({ "coins": 7, "n": 0 }));
}

#[test]
fn a_spawn_and_a_teleport_carry_a_velocity() {
    // The client stalls, so that its report shows where it expects the entity to be a second later.
    let drift = r#"
        {"op": "tick"}
        {"op": "stall", "session": "ann", "ticks": 20}
        {"op": "tick", "n": 20}
        {"op": "report", "session": "ann"}
        {"op": "tick", "n": 5}"#;
    let spawn = r#"{"op": "spawn", "id": "arrow", "archetype": "Person", "pos": [520, 512], "velocity": [6, 0]}"#;
    let teleport = r#"{"op": "set", "id": "arrow", "pos": [530, 512], "teleport": true, "velocity": [0, -4]}"#;
    let reports = in_village::<2>("", &format!("\n{spawn}{drift}\n{teleport}{drift}"));
    let rounded = |report: Json| [0, 1].map(|axis| report["entities"]["arrow"]["pos"][axis].as_f64().unwrap().round());
    assert_eq!(reports.map(rounded), [[526.0, 512.0], [530.0, 508.0]]);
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

const KITES: &str = r#"tick_hz = 20
    realms.sky = { min = [0, 0], max = [512, 512], cell = 32 }
    profiles.all = { world = {}, of = ["Kite"] }
    [archetypes.Kite]
    position = "moving"
    fields = { hue = "u8", lift = { type = "f32", smooth = true }, pose = { type = "quat", smooth = true } }"#;

#[test]
fn a_report_draws_the_past_when_it_is_given_a_delay() {
    let script = r#"
        {"op": "spawn", "id": "kite", "archetype": "Kite", "pos": [100, 100], "velocity": [10, 0]}
        {"op": "open", "session": "ann", "profile": "all"}
        {"op": "tick", "n": 5}
        {"op": "set", "id": "kite", "velocity": [0, 0], "fields": {"hue": 3, "lift": 8, "pose": [0, 0, 2, 0]}}
        {"op": "tick"}
        {"op": "report", "session": "ann"}
        {"op": "report", "session": "ann", "draw": 0.5}
        {"op": "report", "session": "ann", "draw": 3}"#;
    let [plain, recent, earlier] = sim(KITES, script).reports().map(|report| report["entities"]["kite"].clone());
    let assert_near = |numbers: &Json, wanted: &[f64], within: f64| {
        let numbers: Vec<f64> = serde_json::from_value(numbers.clone()).unwrap();
        let is_near = |(number, wanted): (&f64, &f64)| (number - wanted).abs() <= within;
        assert!(numbers.len() == wanted.len() && numbers.iter().zip(wanted).all(is_near), "{numbers:?}");
    };
    assert_eq!(plain["fields"], json!({ "hue": 3, "lift": 8.0, "pose": [0.0, 0.0, 1.0, 0.0] }));
    assert!(plain.get("drawn").is_none() && recent["fields"] == plain["fields"]);
    assert_near(&recent["drawn"]["pos"], &[102.0, 100.0], 0.05);
    assert_near(&recent["drawn"]["fields"]["pose"], &[0.0, 0.0, 0.5f64.sqrt(), 0.5f64.sqrt()], 1e-6);
    assert_eq!(recent["drawn"]["fields"]["lift"], 4.0);
    assert_near(&earlier["drawn"]["pos"], &[101.0, 100.0], 0.05);
    assert_eq!(earlier["drawn"]["fields"], json!({ "lift": 0.0, "pose": [0.0, 0.0, 0.0, 1.0] }));

    let script = format!("{script}\n{}", json!({ "op": "report", "session": "ann", "draw": -1 }));
    sim(KITES, script).assert_fails(2, &["`draw`", "0 or more"]);
}
