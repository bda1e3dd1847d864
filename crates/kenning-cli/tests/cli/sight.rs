//! Who may see what, in scripts, in feeds and in `watch`.

use serde_json::{Value as Json, json};

use crate::running::{Running, Served};
use crate::support::{Folder, Run, held, sim};

const WORLD: &str = r#"tick_hz = 50
max_groups_per_session = 4
realms.field = { min = [0, 0], max = [512, 256], cell = 32, fog = { tile = 4 } }
realms.cave = { min = [0, 0], max = [512, 256], cell = 32 }
archetypes.Note = { position = "none", fields = { board = "i32" } }
groups.boards = { explicit = {}, members = { Note = "board" } }
events.Bell = { fields = { count = "u8" } }
profiles.general = { world = {}, of = ["Unit"], fog = true, groups = { boards = {} } }
profiles.player = { sphere = { radius = 50 }, of = ["Unit"], around = "controlled" }
limits = { stall_ms = 60000, in_flight_ms = 60000 }
[archetypes.Unit]
position = "moving"
team = "side"
sight = 40
fogged = true
fields = { side = "u32", ammo = { type = "u8", to = "team" }, gold = { type = "u8", to = "owner" } }
"#;

const ARMIES: &str = r#"
    {"op": "spawn", "id": "red", "archetype": "Unit", "pos": [102, 102], "fields": {"side": 1, "ammo": 3, "gold": 7}}
    {"op": "spawn", "id": "blue", "archetype": "Unit", "pos": [126, 102], "fields": {"side": 2, "ammo": 4, "gold": 8}}
"#;

/// The session "ann" is the general of the red side, and has its view.
fn play(script: &str) -> Run {
    let opening = r#"
        {"op": "open", "session": "ann", "profile": "general", "realm": "field", "mask": 1}
        {"op": "tick", "n": 3}"#;
    sim(WORLD, format!("{ARMIES}{opening}{script}"))
}

#[test]
fn a_team_field_is_left_out_for_others_and_why_says_so() {
    let script = r#"
        {"op": "report", "session": "ann"}
        {"op": "why", "session": "ann", "id": "blue", "field": "ammo"}
        {"op": "steer", "session": "ann", "mask": 2}
        {"op": "tick", "n": 3}
        {"op": "report", "session": "ann"}
        {"op": "why", "session": "ann", "id": "blue", "field": "ammo"}"#;
    let [as_red, lacks, as_blue, has] = play(script).reports();
    let fields = |report: &Json| ["red", "blue"].map(|name| report["entities"][name]["fields"].clone());
    assert_eq!(fields(&as_red), [json!({ "side": 1, "ammo": 3 }), json!({ "side": 2 })]);
    assert_eq!(fields(&as_blue), [json!({ "side": 1 }), json!({ "side": 2, "ammo": 4 })]);
    assert_eq!(as_blue["since"]["resets"], 0);
    assert_eq!((&lacks["field"], &lacks["why"]), (&json!("ammo"), &json!("not held: the field is another team's")));
    assert_eq!(has["held"], true);
}

#[test]
fn walls_darken_the_tiles_behind_them_until_they_are_cleared() {
    let script = r#"
        {"op": "report", "session": "ann"}
        {"op": "walls", "min": [113, 0], "max": [115, 256], "opaque": true}
        {"op": "tick", "n": 2}
        {"op": "report", "session": "ann"}
        {"op": "walls", "min": [0, 0, 0], "max": [512, 256, 9], "opaque": false, "realm": "field"}
        {"op": "tick", "n": 2}
        {"op": "report", "session": "ann"}
        {"op": "steer", "session": "ann", "realm": "cave"}
        {"op": "tick", "n": 2}
        {"op": "report", "session": "ann"}"#;
    let [open, walled, cleared, indoors] = play(script).reports();
    let are_lit = |report: &Json| [25, 31].map(|x| report["fog"]["lit"].as_array().unwrap().contains(&json!([x, 25])));
    assert_eq!((&open["fog"]["tile"], &open["fog"]["size"]), (&json!(4.0), &json!([128, 64])));
    assert_eq!((held(&open), are_lit(&open)), (vec!["blue", "red"], [true, true]));
    assert_eq!((held(&walled), are_lit(&walled)), (vec!["red"], [true, false]));
    assert_eq!((held(&cleared), &cleared["fog"]), (held(&open), &open["fog"]));
    assert_eq!(indoors.get("fog"), None);
}

#[test]
fn a_hidden_list_may_name_the_dead() {
    let script = r#"
        {"op": "spawn", "id": "ghost", "archetype": "Unit", "pos": [1, 1]}
        {"op": "spawn", "id": "bat", "archetype": "Unit", "pos": [1, 1], "realm": "cave"}
        {"op": "despawn", "id": "ghost"}
        {"op": "remove_realm", "realm": "cave"}
        {"op": "steer", "session": "ann", "hidden": ["ghost", "blue", "bat"]}
        {"op": "tick"}
        {"op": "report", "session": "ann"}
        {"op": "steer", "session": "ann", "hidden": []}
        {"op": "tick", "n": 2}
        {"op": "report", "session": "ann"}"#;
    let [hiding, showing] = play(script).reports();
    assert_eq!([held(&hiding), held(&showing)], [vec!["red"], vec!["blue", "red"]]);
}

#[test]
fn a_placed_viewpoint_is_in_the_sessions_realm_unless_it_names_one() {
    let spawn = |(id, x)| json!({ "op": "spawn", "id": id, "archetype": "Unit", "pos": [x, 9], "realm": "cave" });
    let spawns = [("hero", 9), ("bat", 200), ("drone", 300), ("rat", 400)].map(|it| format!("{}\n", spawn(it)));
    let viewpoints = json!([{ "place": [200, 9] }, { "follow": "drone" }, { "place": [400, 9], "realm": "field" }]);
    let open =
        json!({ "op": "open", "session": "bo", "profile": "player", "control": "hero", "viewpoints": viewpoints });
    let end = r#"
        {"op": "tick", "n": 3}
        {"op": "report", "session": "bo"}"#;
    let [report] = sim(WORLD, format!("{}{open}{end}", spawns.concat())).reports();
    assert_eq!(held(&report), ["bat", "drone", "hero"]);
}

#[test]
fn a_report_has_each_controlled_entity() {
    let script = r#"
        {"op": "steer", "session": "ann", "control": ["blue", "red"]}
        {"op": "tick"}
        {"op": "report", "session": "ann"}
        {"op": "steer", "session": "ann", "control": null}
        {"op": "tick"}
        {"op": "report", "session": "ann"}"#;
    let [both, none] = play(script).reports();
    assert_eq!(both["owned"], json!({ "blue": { "gold": 8 }, "red": { "gold": 7 } }));
    assert_eq!((&both["own"], &none["owned"]), (&json!({ "gold": 8 }), &json!({})));
}

#[test]
fn events_go_to_a_group_and_to_a_mask() {
    let script = r#"
        {"op": "open", "session": "bo", "profile": "general", "realm": "cave", "mask": 6, "keys": {"boards": [-7]}}
        {"op": "tick", "n": 3}
        {"op": "emit", "event": "Bell", "fields": {"count": 1}, "to": {"mask": 1}}
        {"op": "emit", "event": "Bell", "fields": {"count": 2}, "to": {"mask": 3}}
        {"op": "emit", "event": "Bell", "fields": {"count": 3}, "to": {"set": "boards", "key": -7}}
        {"op": "emit", "event": "Bell", "fields": {"count": 4}, "to": {"set": "boards", "key": -7, "realm": "field"}}
        {"op": "emit", "event": "Bell", "fields": {"count": 5}, "to": {"set": "boards", "key": -7, "realm": "cave"}}
        {"op": "tick"}
        {"op": "report", "session": "ann"}
        {"op": "report", "session": "bo"}"#;
    let counts = |report: Json| -> Json {
        report["since"]["events"].as_array().unwrap().iter().map(|event| event["fields"]["count"].clone()).collect()
    };
    assert_eq!(play(script).reports().map(counts), [json!([1, 2]), json!([2, 3, 5])]);
}

#[test]
fn mistakes_are_named() {
    let steer = |key: &str, value: Json| json!({ "op": "steer", "session": "ann", key: value });
    let emit = |to: Json| json!({ "op": "emit", "event": "Bell", "to": to });
    let cases = [
        (steer("hidden", json!(["bleu"])), "`hidden`: no live entity is named \"bleu\""),
        (steer("control", json!(7)), "a list of them"),
        (steer("control", json!(["red", 7])), "control"),
        (steer("viewpoints", json!([{ "place": [1, 1], "follow": "red" }])), "either `place`"),
        (steer("viewpoints", json!([{ "follow": "red" }])), "only a Sphere"),
        (emit(json!({ "set": "boards" })), "`set` with `key`"),
        (emit(json!({ "mask": 1, "realm": "cave" })), "give one of"),
        (emit(json!({ "set": "bords", "key": 1 })), "no group set \"bords\""),
        (json!({ "op": "walls", "min": [9, 9], "max": [1, 1], "opaque": true }), "no rectangle"),
        (json!({ "op": "walls", "min": [1, 1], "max": [9, 9], "opaque": true, "realm": "cave" }), "has no fog"),
        (json!({ "op": "why", "session": "ann", "id": "red", "field": "amo" }), "\"amo\""),
    ];
    for (op, cause) in cases {
        play(&format!("\n{op}")).assert_fails(2, &[cause]);
    }
}

#[test]
fn a_gateway_says_why_a_field_is_absent() {
    let script = r#"
        {"op": "steer", "session": "ann", "mask": 1}
        {"op": "tick", "n": 10}
        {"op": "why", "session": "ann", "id": "red", "field": "gold"}"#;
    let open = json!({ "op": "open", "session": "ann", "profile": "general", "realm": "field" });
    let folder = Folder::new().with("world.toml", WORLD).with("script.jsonl", format!("{ARMIES}{open}{script}"));
    let [line] = folder.run(&["sim", "world.toml", "script.jsonl", "--workers", "2"]).reports();
    assert_eq!(line["why"], "not held: the field is its controller's alone");
}

#[test]
fn watch_shows_what_a_feed_lets_it_see() {
    let mut served = Served::new(WORLD);
    served.process.write(ARMIES);
    let mut watch = Running::start(&mut served.folder.command(&["watch", &served.tcp, "--json", "--record", "s.rec"]));
    served.process.next("greeted");
    let control = ["red", "blue"];
    served.send(
        json!({ "op": "open", "session": "s1", "profile": "general", "realm": "field", "mask": 1, "control": control }),
    );
    let line_with = |part| serde_json::from_str::<Json>(&watch.line_with(part)).unwrap();
    let first = line_with("\"fog\"");
    assert_eq!((&first["fog"]["size"], &first["owned"][1]["fields"]), (&json!([128, 64]), &json!({ "gold": 8 })));

    served.send(json!({ "op": "steer", "session": "s1", "control": "red" }));
    assert_eq!(line_with("\"cleared\"")["updated"][0]["cleared"], json!(["ammo"]));
    served.send(json!({ "op": "why", "session": "s1", "id": "blue", "field": "ammo" }));
    let why = served.process.next("why");
    assert_eq!((&why["field"], &why["held"]), (&json!("ammo"), &json!(false)));

    served.send(json!({ "op": "walls", "min": [113, 0], "max": [115, 256], "opaque": true }));
    let lit = line_with("\"fog\"")["fog"]["lit_count"].as_u64().unwrap();
    assert!(lit > 0 && lit < first["fog"]["lit_count"].as_u64().unwrap(), "{lit} after {first}");
    assert!(served.metric(r#"stage_seconds_total{stage="fog"}"#) > 0.0);
    watch.signal("TERM");
    watch.finish().output();
    let tables = served.folder.run(&["watch", "s.rec"]).output();
    assert!(tables.contains(&format!("\n{lit} of 128 by 64 fog tiles lit\n")), "{tables}");
}
