//! `kenning watch`, live and from a recording.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::Stdio;
use std::time::Duration;

use kenning_core::{Admission, Server, ServerEvent};
use kenning_wire::message::{Ack, Applied, ClientMessage, ServerMessage};
use kenning_wire::stream::{MAX_SERVER_BODY, Reassembly};
use kenning_wire::value::Value;
use serde_json::{Value as Json, json};

use crate::raw::{encode, hello};
use crate::running::{Running, Served, WORLD, wait_until};
use crate::support::Folder;

pub const HEADER: &[u8] = b"\x89KENNREC\n\x01\0\0\0";

pub fn chunk(micros: u64, bytes: &[u8]) -> Vec<u8> {
    [&micros.to_le_bytes()[..], &(bytes.len() as u32).to_le_bytes(), bytes].concat()
}

#[test]
fn lines_follow_the_session_and_its_recording_gives_the_same() {
    let mut served = Served::new(WORLD);
    served.spawn_sign("a", [8, 16], "Inn");
    served.tick();
    let url = served.url.clone();
    let flags = ["watch", &url, "--kind", "guest", "--json", "--record", "s.rec"];
    let mut watch = Running::start(&mut served.folder.command(&flags));
    let mut lines = vec![watch.next("welcome"), watch.next("frame")];
    let id = lines[1]["entered"][0]["id"].clone();
    let entered =
        json!([{ "id": id, "archetype": "Sign", "pos": [8.0, 16.0], "fields": { "count": 0, "text": "Inn" } }]);
    assert_eq!((&lines[1]["entered"], &lines[1]["profile"]), (&entered, &json!("guest")));

    served.send(json!({ "op": "set", "id": "a", "fields": { "count": 3 } }));
    lines.push(watch.next("frame"));
    assert_eq!(lines[2]["updated"], json!([{ "id": id, "archetype": "Sign", "fields": { "count": 3 } }]));
    served.send(json!({ "op": "emit", "event": "Bell", "fields": { "count": 9 }, "to": "all" }));
    lines.extend([watch.next("frame"), watch.next("event")]);
    assert_eq!(lines[4]["fields"], json!({ "count": 9 }));
    served.send(json!({ "op": "despawn", "id": "a" }));
    lines.push(watch.next("frame"));
    assert_eq!((&lines[5]["left"], &lines[5]["held"]), (&json!([id]), &json!(0)));
    served.process.signal("TERM");
    lines.extend(watch.finish().reports::<1>());
    assert_eq!(lines[6]["reason"], "the server is shutting down");

    assert_eq!(served.folder.run(&["watch", "s.rec", "--json"]).reports::<7>()[..], lines);
    assert!(served.folder.run(&["watch", "s.rec", "--once"]).output().contains("text=\"Inn\""));
    served.folder.run(&flags).assert_fails(2, &["cannot create s.rec", "exists"]);

    let recording = fs::read(served.folder.path("s.rec")).unwrap();
    assert!(recording.starts_with(HEADER));
    let cut = Folder::new().with("s.rec", &recording[..recording.len() - 1]).run(&["watch", "s.rec", "--json"]);
    cut.assert_fails(2, &["s.rec", "cut short"]);
    assert!(cut.stdout.starts_with(&format!("{}\n{}\n", lines[0], lines[1])), "what is whole is still shown");
}

#[test]
fn nested_values_and_children_are_shown() {
    let mut world: toml::Table = WORLD.parse().unwrap();
    let slot = r#"{ type = "struct", fields = { by = "ref", wear = { type = "enum", values = ["new", "worn"] } } }"#;
    let bag = format!(r#"{{ type = "map", key = "u8", of = {slot} }}"#).parse().unwrap();
    world["archetypes"]["Sign"]["fields"].as_table_mut().unwrap().insert("bag".into(), bag);
    let mut served = Served::new(&world.to_string());
    served.spawn_sign("post", [8, 16], "");
    served.spawn_sign("board", [0, 0], "");
    served.tick();
    let watch = Running::start(&mut served.folder.command(&["watch", &served.url, "--kind", "guest", "--json"]));
    let first = watch.next("frame");
    let post = first["entered"].as_array().unwrap().iter().find(|it| it["pos"][0] == 8.0).unwrap()["id"].clone();

    let fields = json!({ "bag": { "7": { "by": "post", "wear": "worn" } } });
    served.send(json!({ "op": "set", "id": "board", "parent": "post", "pos": [1, 2], "fields": fields }));
    let (change, bag) =
        (&watch.next("frame")["updated"][0], json!({ "7": { "by": format!("#{post}"), "wear": "worn" } }));
    assert_eq!((&change["parent"], &change["fields"]["bag"]), (&post, &bag));
    assert_eq!((&change["pos"], &change["offset"]), (&json!([9.0, 18.0]), &json!([1.0, 2.0])));
    let table = served.folder.run(&["watch", &served.url, "--kind", "guest", "--once"]).output();
    assert!(table.contains(&format!("9.0, 18.0 on #{post}")) && table.contains(&format!("bag={bag}")), "{table}");
}

#[test]
fn a_recording_has_no_token_however_the_welcome_is_cut() {
    let served = Served::new(WORLD);
    let mut link = std::net::TcpStream::connect(served.tcp.strip_prefix("tcp://").unwrap()).unwrap();
    link.write_all(&hello("", None)).unwrap();
    let (mut stream, mut reassembly, mut bodies) = (Vec::new(), Reassembly::default(), Vec::new());
    // The welcome and the first frame.
    while bodies.len() < 2 {
        let mut byte = [0];
        link.read_exact(&mut byte).unwrap();
        stream.extend(byte);
        bodies.extend(reassembly.next(&mut &byte[..], MAX_SERVER_BODY).unwrap().map(<[u8]>::to_vec));
    }
    let Ok(ServerMessage::Welcome(welcome)) = ServerMessage::decode(&bodies[0]) else { panic!("{bodies:?}") };
    let token = welcome.resume_token.unwrap();
    let inside_token = stream.windows(16).position(|bytes| bytes == token).unwrap() + 8;

    for cut in [0, 1, inside_token] {
        let (folder, listener) = (Folder::new(), TcpListener::bind("127.0.0.1:0").unwrap());
        let url = format!("tcp://{}", listener.local_addr().unwrap());
        let flags = ["watch", &url, "--json", "--once", "--token", "open sesame", "--record", "s.rec"];
        let mut watch = Running::start(&mut folder.command(&flags));
        let (mut link, _) = listener.accept().unwrap();
        for piece in [&stream[..cut], &stream[cut..]] {
            // The pause is the test's input: it parts the reads.
            std::thread::sleep(Duration::from_millis(100));
            link.write_all(piece).unwrap();
        }
        link.read_to_end(&mut Vec::new()).unwrap();
        drop(link);
        let lines = watch.finish().reports::<2>();

        let recording = fs::read(folder.path("s.rec")).unwrap();
        for secret in [&token[..8], &token[8..], b"open ses"] {
            assert!(!recording.windows(8).any(|bytes| bytes == secret), "cut at {cut}");
        }
        assert_eq!(folder.run(&["watch", "s.rec", "--json"]).reports::<2>(), lines);
    }
}

#[test]
fn a_table_that_is_slow_to_print_does_not_hold_up_the_session() {
    let mut served = Served::new(WORLD);
    // More than a pipe holds.
    (0..2_000).for_each(|id| served.spawn_sign(&id.to_string(), [8, 8], &"x".repeat(100)));
    served.tick();
    let (reader, writer) = std::io::pipe().unwrap();
    let flags = ["watch", &served.tcp, "--kind", "guest", "--record", "s.rec"];
    let mut watch = Running::start_with(served.folder.command(&flags).stdout(writer).stderr(Stdio::piped()));
    let mut lines = BufReader::new(reader).lines().map(Result::unwrap);
    assert!(lines.next().unwrap().starts_with("tick "));

    served.spawn_sign("late", [8, 8], "Latecomer");
    let has_arrived = || fs::read(served.folder.path("s.rec")).unwrap().windows(9).any(|it| it == b"Latecomer");
    wait_until("it has read on, with its table stuck", has_arrived);
    assert!(lines.any(|line| line.contains("Latecomer")));
    watch.signal("TERM");
    lines.for_each(drop);
    watch.finish().output();
}

#[test]
fn the_table_shows_a_footprints_entities_and_keeps_their_text_as_text() {
    let mut served = Served::new(WORLD);
    served.spawn_sign("near", [8, 16], "Café\n\u{1b}[2J\u{9b}\u{202e}");
    served.spawn_sign("far", [400, 400], "Far");
    served.tick();
    let flags = ["watch", &served.tcp, "--kind", "camera", "--footprint", "-5,-5,50,50", "--once"];
    let output = served.folder.run(&flags).output();
    let table: Vec<&str> = output.trim_end().rsplit("\n\n").next().unwrap().lines().collect();
    assert!(table[0].contains("profile camera") && table[0].ends_with("complete"), "{output}");
    assert_eq!(table[2..4], ["1 entities | 1 Sign", "ID  ARCHETYPE  POSITION   FIELDS"]);
    assert_eq!(&table[4][4..], r#"Sign       8.0, 16.0  count=0 text="Café\n\u001b[2J\u{9b}\u{202e}""#);
    assert_eq!(served.process.next("closed")["reason"], "the client left");
}

#[test]
fn the_links_quality_is_shown_and_replayed() {
    let mut served = Served::new(WORLD);
    served.spawn_sign("a", [8, 16], "Inn");
    let flags = ["watch", &served.tcp, "--kind", "guest", "--json", "--record", "s.rec"];
    let mut watch = Running::start(&mut served.folder.command(&flags));
    let (mut frame, mut count) = (watch.next("frame"), 0);
    wait_until("a ping has come", || {
        count += 1;
        served.send(json!({ "op": "set", "id": "a", "fields": { "count": count } }));
        frame = watch.next("frame");
        frame["link_quality"]["round_trip_ms"].is_number()
    });
    assert!(frame["link_quality"]["jitter_ms"].is_number() && frame["link_quality"]["loss"] == 0.0, "{frame}");
    watch.signal("TERM");
    watch.finish().output();
    assert!(served.folder.run(&["watch", "s.rec", "--json"]).output().contains(&frame.to_string()));
    let tables = served.folder.run(&["watch", "s.rec"]).output();
    assert!(tables.contains(" events | round trip ") && tables.contains(" ms | loss 0%"), "{tables}");
}

#[test]
fn the_table_draws_a_smooth_field_between_its_values_and_ends_on_the_newest() {
    let world = r#"tick_hz = 10
        realms.yard = { min = [0, 0], max = [512, 512], cell = 32 }
        archetypes.Dial = { position = "static", fields = { level = { type = "f32", smooth = true } } }
        profiles.all = { world = {}, of = ["Dial"] }"#;
    let mut server = Server::new(toml::from_str(world).unwrap()).unwrap();
    let dial = server.spawn_values("Dial", Some((server.realm("yard").unwrap(), [8.0, 8.0, 0.0])), &[]).unwrap();
    let (link, mut recording) = (server.open_link(None, [0; 16]), HEADER.to_vec());
    server.receive(link, &hello("", None));
    let Some(ServerEvent::Greeted(greeting)) = server.poll_event() else { panic!("nobody greeted") };
    server.admit(&greeting, Admission::new().profile("all")).unwrap();
    for tick in 1..=13 {
        server.set_values(dial, &[("level", Value::Float(100.0 * tick as f64))]).unwrap();
        let now = Duration::from_millis(100 * tick);
        recording.extend(server.tick(now).flat_map(|outgoing| chunk(now.as_micros() as u64, outgoing.bytes())));
        let applied = Applied { epoch: 1, tick };
        server.receive(link, &encode(&ClientMessage::Ack(Ack { applied, ..Ack::default() })));
    }
    let output = Folder::new().with("s.rec", recording).run(&["watch", "s.rec"]).output();
    let levels = output.lines().filter_map(|line| line.split_once("level=")?.1.parse::<f64>().ok());
    let [_, drawn, last] = levels.collect::<Vec<_>>()[..] else { panic!("{output}") };
    assert!(drawn > 900.0 && drawn < 1000.0 && last == 1300.0, "{output}");
}

#[test]
fn it_shows_a_token_and_asks_for_groups() {
    let mut served = Served::new(WORLD);
    served.send(json!({ "op": "spawn", "id": "note", "archetype": "Note", "fields": { "board": 7 } }));
    let flags = ["watch", &served.url, "--subscribe", "boards=7", "--subscribe", "boards=8", "--json", "--once"];
    let mut watch = Running::start(served.folder.command(&flags).env("KENNING_TOKEN", "secret"));
    assert_eq!(served.process.next("greeted")["token"], "secret");
    served.send(json!({ "op": "open", "session": "s1", "profile": "member" }));
    for (key, deny) in [(7, None), (8, Some(403))] {
        assert_eq!(served.process.next("request")["key"], key);
        served.send(json!({ "op": "answer", "session": "s1", "set": "boards", "key": key, "deny": deny }));
    }
    let run = watch.finish();
    run.assert_fails(0, &["no group 8 of \"boards\": code 403"]);
    let mut lines = run.stdout.lines().map(|line| serde_json::from_str::<Json>(line).unwrap());
    assert!(lines.any(|line| line["groups"] == json!({ "boards": [7] }) && line["held"] == 1), "{}", run.stdout);
}

#[test]
fn a_session_that_cannot_be_had_is_explained_and_leaves_no_recording() {
    let mut served = Served::new(WORLD);
    let mut watch = Running::start(&mut served.folder.command(&["watch", &served.url, "--record", "s.rec"]));
    let session = served.process.next("greeted")["session"].clone();
    served.send(json!({ "op": "kick", "session": session, "code": 401, "explanation": "log\nin" }));
    watch.finish().assert_fails(1, &["rejected", "401", r"log\nin"]);
    assert!(!served.folder.path("s.rec").exists());

    let run = |flags: &[&str]| served.folder.run(&[&["watch"], flags].concat());
    run(&[&served.url, "--seconds", "0"]).assert_fails(1, &["before the server had admitted it"]);
    run(&[&served.url, "--kind", "guest", "--subscribe", "bords=1"]).assert_fails(2, &["\"bords\"", "\"boards\""]);
    run(&[&served.url, "--footprint", "1,2,3"]).assert_fails(2, &["four numbers"]);
    run(&[&served.url.replace("ws:", "http:")]).assert_fails(2, &["ws://"]);
    run(&[served.url.strip_prefix("ws://").unwrap()]).assert_fails(2, &["ws://"]);
}

#[test]
fn a_file_that_is_no_whole_recording_is_refused_with_the_cause() {
    let unknown_message = [1, 0x7f];
    let cases: [(Vec<u8>, &str); 7] = [
        (Vec::new(), "not a recording"),
        (WORLD.into(), "not a recording"),
        (b"\x89KENNREC\r\n\x01\0\0\0".into(), "not a recording"),
        (b"\x89KENNREC\n\x02\0\0\0".into(), "version 2"),
        ([HEADER, &[0; 8], &[0xff; 4]].concat(), "at byte 13: a chunk is empty or over 1 MiB"),
        ([HEADER, &chunk(2, &unknown_message), &chunk(1, &unknown_message)].concat(), "at byte 27: time goes back"),
        ([HEADER, &chunk(u64::MAX, &[0])].concat(), "malformed"),
    ];
    for (bytes, cause) in cases {
        Folder::new().with("s.rec", bytes).run(&["watch", "s.rec"]).assert_fails(2, &["s.rec", cause]);
    }
}
