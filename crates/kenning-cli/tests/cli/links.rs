//! Bad links: the `link` op of `kenning sim`, the hosting flags, and tools that are given several URLs.

use std::time::Duration;

use serde_json::{Value as Json, json};

use crate::running::{Player, Running, Served, WORLD};
use crate::support::{Folder, at_about, held};

/// A tick is 50 ms.
const FIELDS: &str = r#"tick_hz = 20
realms.meadow = { min = [0, 0], max = [512, 512], cell = 32 }
realms.cave = { min = [0, 0], max = [512, 512], cell = 32 }
archetypes.Wolf = { position = "moving", fields = { number = "u32" } }
commands.Howl = {}
profiles.all = { world = {}, of = ["Wolf"] }
"#;
const MESH: [&str; 2] = ["--workers=2", "--gateways=2"];

/// A script whose session "ann" is open and settled.
struct Script(Vec<Json>);

impl Script {
    fn new() -> Self {
        let mut script = Self(Vec::new());
        script.ann("open", json!({ "profile": "all", "realm": "meadow" })).tick(6).report();
        script
    }

    fn op(&mut self, op: &str, mut keys: Json) -> &mut Self {
        keys["op"] = op.into();
        self.0.push(keys);
        self
    }

    fn ann(&mut self, op: &str, mut keys: Json) -> &mut Self {
        keys["session"] = "ann".into();
        self.op(op, keys)
    }

    fn tick(&mut self, n: u32) -> &mut Self {
        self.op("tick", json!({ "n": n }))
    }

    fn report(&mut self) -> &mut Self {
        self.ann("report", json!({}))
    }

    fn spawn(&mut self, number: u32, realm: &str) -> &mut Self {
        let (id, fields) = (format!("w{number}"), json!({ "number": number }));
        self.op("spawn", json!({ "id": id, "archetype": "Wolf", "pos": [9, 9], "realm": realm, "fields": fields }))
    }

    /// Moves the wolf "w0" to and fro for some ticks, and gives where it ends.
    fn swerve(&mut self, ticks: u32) -> Json {
        let place = |step: u32| json!([9.0 + f64::from(step) / 4.0, 9.0 + f64::from(step % 3) / 2.0]);
        (1..=ticks).for_each(|step| _ = self.op("set", json!({ "id": "w0", "pos": place(step) })).tick(1).report());
        place(ticks)
    }

    /// The reports after the first.
    fn run(&self, flags: &[&str]) -> Vec<Json> {
        let script = String::from_iter(self.0.iter().map(|op| format!("{op}\n")));
        let folder = Folder::new().with("world.toml", FIELDS).with("script.jsonl", script);
        let output = folder.run(&[&["sim", "world.toml", "script.jsonl"], flags].concat()).output();
        output.lines().skip(1).map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

fn bad_link(datagrams: bool, seed: u64) -> Json {
    json!({ "delay_ms": 75, "jitter_ms": 20, "loss": 0.2, "burst": 2, "duplicates": 0.1, "reordering": 0.1,
            "datagrams": datagrams, "seed": seed })
}

#[test]
fn a_report_has_what_has_arrived_by_its_ticks_time() {
    for (delay_ms, ticks) in [(0, 0), (1, 1), (100, 2), (101, 3)] {
        let mut script = Script::new();
        script.ann("link", json!({ "delay_ms": delay_ms })).spawn(0, "meadow");
        script.ann("command", json!({ "command": "Howl" }));
        (0..8).for_each(|_| _ = script.tick(1).report());
        let reports = script.run(&[]);
        let first_with = |pointer| reports.iter().position(|report| report.pointer(pointer).is_some());
        assert_eq!(first_with("/entities/w0"), Some(ticks), "{delay_ms} ms");
        // The command leaves a tick before the wolf does.
        assert_eq!(first_with("/application/commands/0"), Some(ticks.max(1) - 1), "{delay_ms} ms");
    }
}

#[test]
fn entities_have_their_own_names_in_frames_that_come_late() {
    for (flags, datagrams) in [(&[][..], false), (&[], true), (&MESH, true)] {
        let mut script = Script::new();
        script.ann("link", bad_link(datagrams, 1));
        for number in 0..120 {
            let realm = ["meadow", "cave"][number as usize / 30 % 2];
            if number % 30 == 0 {
                script.ann("steer", json!({ "realm": realm }));
            }
            if number >= 3 {
                script.op("despawn", json!({ "id": format!("w{}", number - 3) }));
            }
            script.spawn(number, realm).tick(1).report();
        }
        let reports = script.tick(60).report().run(flags);
        let entities = Vec::from_iter(reports.iter().flat_map(|report| report["entities"].as_object().unwrap()));
        assert!(entities.len() > 100);
        for (name, entity) in entities {
            assert_eq!(*name, format!("w{}", entity["fields"]["number"]), "{flags:?}");
        }
        assert_eq!(held(reports.last().unwrap()), ["w117", "w118", "w119"]);
    }
}

#[test]
fn datagrams_keep_a_mover_going_where_a_stream_stalls_and_both_end_exact() {
    for flags in [&[][..], &MESH] {
        let [stream, datagrams] = [false, true].map(|datagrams| {
            let mut script = Script::new();
            script.spawn(0, "meadow").ann("link", bad_link(datagrams, 2)).tick(40).report();
            let end = script.swerve(200);
            let reports = script.tick(60).report().run(flags);
            at_about(&reports.last().unwrap()["entities"]["w0"], &end);
            reports.iter().filter(|report| report["since"]["frames"] == 0).count()
        });
        assert!(datagrams * 3 < stream * 2, "{datagrams} ticks with no frame, against {stream} on a stream");
    }
}

#[test]
fn a_seed_gives_one_run() {
    let [first, again, other] = [3, 3, 4].map(|seed| {
        let mut script = Script::new();
        script.spawn(0, "meadow").ann("link", bad_link(true, seed)).swerve(40);
        script.run(&[])
    });
    assert!(first == again && first != other);
}

#[test]
fn bytes_count_datagrams_that_make_no_frame() {
    let [stream, datagrams] = [false, true].map(|datagrams| {
        let mut script = Script::new();
        script.spawn(0, "meadow").op("set", json!({ "id": "w0", "velocity": [1, 0] }));
        script.ann("link", json!({ "datagrams": datagrams })).tick(20).report().tick(10).report();
        let since = &script.run(&[])[1]["since"];
        ["frames", "bytes"].map(|key| since[key].as_u64().unwrap())
    });
    assert!(stream == [0, 0] && datagrams[0] == 0 && (40..100).contains(&datagrams[1]), "{stream:?}, {datagrams:?}");
}

#[test]
fn a_link_lasts_through_stalls_cuts_and_resumes_and_its_last_words_arrive() {
    let link = |loss, datagrams| json!({ "delay_ms": 200, "loss": loss, "datagrams": datagrams });
    let mut script = Script::new();
    script.spawn(0, "meadow").ann("link", link(0, true)).tick(20);
    script.ann("stall", json!({ "ticks": 10 })).spawn(1, "meadow").tick(10).report().tick(1).report();
    script.ann("lose_link", json!({})).ann("resume", json!({})).spawn(2, "meadow").tick(3).report().tick(20).report();
    script.ann("link", link(1, true)).spawn(3, "meadow").tick(20).report();
    script.ann("link", link(0, false)).tick(20).report();
    let end = script.swerve(3);
    script.tick(20).ann("command", json!({ "command": "Howl" })).tick(1).report().ann("close", json!({})).report();

    let reports = script.run(&[]);
    let counts = Vec::from_iter(reports[..6].iter().map(|report| held(report).len()));
    assert_eq!(counts, [1, 2, 2, 3, 3, 4]);
    let [.., before, after] = &reports[..] else { unreachable!() };
    at_about(&before["entities"]["w0"], &end);
    assert_eq!(after["application"]["notices"], json!(["closed: the client left"]));
}

#[test]
fn flags_put_a_delay_in_front_of_a_server_and_say_so() {
    let mut served = Served::with(Folder::new().with("world.toml", WORLD), &["--delay=40", "--jitter=5"]);
    let mut player = Player::guest(&served.url);
    player.until(|player| player.connection.client().link_quality().is_some());
    assert!(player.connection.client().link_quality().unwrap().round_trip >= Duration::from_millis(79));
    drop(player);
    served.process.signal("INT");
    served.process.finish().assert_fails(0, &["Every link is emulated: 40 ms of delay"]);

    let mut bad = served.folder.command(&["serve", "world.toml", "--listen=127.0.0.1:0", "--loss=5"]);
    Running::start(&mut bad).finish().assert_fails(2, &["loss must be from 0 to 1, but is 5"]);
}

#[test]
fn tools_use_the_first_url_that_works() {
    let served = Served::new(WORLD);
    // This port speaks no TLS.
    let wrong = format!("{}#sha256={}", served.url.replace("ws:", "tls:"), "0".repeat(64));
    let watched = served.folder.run(&["watch", &wrong, &served.url, "--kind=guest", "--once", "--json"]).output();
    assert!(watched.contains("\"complete\":true"), "{watched}");
    let flags = ["bots", &wrong, &served.tcp, "--kind=guest", "--count=2", "--seconds=1", "--json", "--no-decode"];
    let [report] = served.folder.run(&flags).reports();
    assert_eq!(report["connected"], 2);
    served.folder.run(&["watch", "world.toml", &served.url]).assert_fails(2, &["no URL can follow"]);
}
