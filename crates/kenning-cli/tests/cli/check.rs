//! `kenning check`.

use serde_json::{Value as Json, json};

use crate::manual::blocks;
use crate::running::{Served, WORLD};
use crate::support::{Folder, Run};

fn check(old: &str, new: &str, flags: &[&str]) -> Run {
    let [old, new] = [old, new].map(|declarations| format!("tick_hz = 20\n{declarations}"));
    Folder::new().with("old.toml", old).with("new.toml", new).run(&[&["check", "old.toml", "new.toml"], flags].concat())
}

#[test]
fn the_manuals_example_prints_what_the_manual_shows() {
    let page = "docs/guides/updating.md";
    let (worlds, session) = (blocks(page, "toml"), &blocks(page, "console")[0]);
    let folder = Folder::new().with("old.toml", &worlds[0]).with("new.toml", &worlds[1]);
    let run = folder.run(&["check", "old.toml", "new.toml"]);
    assert_eq!(format!("$ kenning check old.toml new.toml\n{}", run.stdout), *session, "{}", run.stderr);
    assert_eq!(run.code, Some(1));
}

#[test]
fn each_change_has_its_effect_on_older_and_newer_clients() {
    let list = |cap: u8| format!("{{ type = 'list', cap = {cap}, of = 'u8' }}");
    let array = |len: u8| format!("{{ type = 'array', len = {len}, of = 'u8' }}");
    let values = |names: &str| format!("{{ type = 'enum', values = [{names}] }}");
    let members = |more: &str| format!("{{ type = 'struct', fields = {{ a = 'u8'{more} }} }}");
    let (byte, maybe) = ("'u8'", "{ type = 'optional', of = 'u8' }");
    // The effects on older and then newer clients, in an event and then in a command. No type is no field.
    let cases: [(&str, &str, &str); 15] = [
        (byte, "'u16'", "caution none none caution"),
        (byte, "'i8'", "caution caution caution caution"),
        (byte, "{ type = 'u8', variable = true }", "none none none none"),
        (byte, "'f32'", "breaks breaks breaks breaks"),
        ("'f32'", "'angle'", "breaks breaks breaks breaks"),
        ("{ type = 'quantized', range = [0, 1] }", "'f32'", "caution none none caution"),
        (byte, maybe, "caution none none caution"),
        ("", byte, "none caution breaks caution"),
        ("", maybe, "none caution none caution"),
        (&values("'a'"), &values("'b', 'a'"), "caution none none caution"),
        (&values("'a', 'b'"), &values("'b', 'a'"), "none none none none"),
        (&array(3), &list(3), "caution none none caution"),
        (&array(3), &list(2), "breaks breaks breaks breaks"),
        (&array(3), &array(4), "breaks breaks breaks breaks"),
        (&members(", b = 'u8'"), &members(""), "caution none caution breaks"),
    ];
    for (old, new, expected) in cases {
        let effects = ["events", "commands"].map(|section| {
            let declare = |it: &str| format!("[{section}.It]\n{}{it}", if it.is_empty() { "" } else { "fields.x = " });
            let run = check(&declare(old), &declare(new), &["--json"]);
            let report: Json = serde_json::from_str(&run.stdout).expect(&run.stderr);
            let [difference] = &report["differences"].as_array().unwrap()[..] else { panic!("{report}") };
            let effects = ["older_clients", "newer_clients"].map(|who| difference[who]["effect"].as_str().unwrap());
            assert_eq!(run.code, Some(effects.contains(&"breaks").into()), "{report}");
            effects.join(" ")
        });
        assert_eq!(effects.join(" "), expected, "{old} to {new}");
    }
}

#[test]
fn a_running_server_can_be_either_side() {
    let served = Served::new(WORLD);
    let folder = Folder::new().with("same.toml", WORLD).with("new.toml", WORLD.replace("\"string\"", "\"bytes\""));
    let same = folder.run(&["check", "same.toml", &served.url, "--kind", "guest"]).output();
    assert!(same.starts_with("Nothing differs."), "{same}");
    let run = folder.run(&["check", &served.url, "new.toml", "--kind", "guest", "--json"]);
    let report: Json = serde_json::from_str(&run.stdout).unwrap();
    let breaks = json!({ "effect": "breaks", "why": "the types do not bridge" });
    let difference = json!({
        "kind": "archetype", "name": "Sign", "field": "text", "change": "was string, is bytes",
        "older_clients": breaks, "newer_clients": breaks,
    });
    assert_eq!((run.code, &report["differences"][0]), (Some(1), &difference));
}

#[test]
fn a_schema_written_from_rust_is_a_world_file() {
    let written = toml::to_string(&toml::from_str::<kenning::Schema>(WORLD).unwrap()).unwrap();
    let run = Folder::new().with("old.toml", WORLD).with("new.toml", written).run(&["check", "old.toml", "new.toml"]);
    assert!(run.output().starts_with("Nothing differs."));
}

#[test]
fn a_schema_that_cannot_be_had_is_no_verdict() {
    check("", "events.It.fields.x = 'int'", &[]).assert_fails(2, &["new.toml:2", "unknown type"]);
    let (folder, served) = (Folder::new().with("old.toml", WORLD), Served::new(WORLD));
    folder.run(&["check", "old.toml", "lost.toml"]).assert_fails(2, &["cannot read lost.toml"]);
    std::thread::scope(|scope| {
        let (url, mut served) = (served.url.clone(), served);
        let run = scope.spawn(move || folder.run(&["check", "old.toml", &url]));
        served.process.next("greeted");
        served.send(json!({ "op": "kick", "session": "s1", "code": 100 }));
        run.join().unwrap().assert_fails(2, &["no catalog from", "rejected"]);
    });
}
