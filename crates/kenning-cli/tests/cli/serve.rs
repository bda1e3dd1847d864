//! `kenning serve`, with the test as its feed.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use kenning_client::{ClientEvent, CommandOutcome, RequestOutcome, State};
use kenning_wire::codes::{CloseReason, Denial, Refusal};
use kenning_wire::message::{ClientMessage, Hello};
use kenning_wire::value::Value;
use serde_json::{Value as Json, json};

use crate::raw::{Raw, encode};
use crate::running::{ANY_PORTS, Player, Running, Served, WORLD, get, metric, wait_until};
use crate::support::{Folder, read};

pub fn knock(served: &Served, token: &str) -> (Player, Json) {
    let mut player = Player::connect(&served.url, "member", token);
    player.until(|player| player.connection.client().state() == State::Greeting);
    player.connection.flush();
    (player, served.process.next("greeted"))
}

pub fn member(served: &mut Served) -> Player {
    let (mut player, greeted) = knock(served, "");
    served.send(json!({ "op": "open", "session": greeted["session"], "profile": "member" }));
    player.until(|player| player.store().complete());
    player
}

#[test]
fn only_the_feed_admits_to_a_profile_that_is_not_public() {
    let mut served = Served::new(WORLD);
    served.spawn_sign("a", [5, 5], "");
    let (mut ann, greeted) = knock(&served, "pass\nword");
    let expected =
        json!({ "type": "greeted", "session": "s1", "kind": "member", "token": "pass\nword", "address": "127.0.0.1" });
    assert_eq!(greeted, expected);
    served.send(json!({ "op": "open", "session": "s1", "profile": "membr" }));
    assert!(served.process.next("error")["cause"].as_str().unwrap().contains("\"membr\""));
    assert_eq!(served.metric("sessions"), 0.0);
    served.send(json!({ "op": "open", "session": "s1", "profile": "member" }));
    ann.until(|ann| ann.store().len() == 1);
    served.send(json!({ "op": "why", "session": "s1", "id": "a" }));
    assert_eq!(served.process.next("why")["held"], true);

    let (mut bo, _) = knock(&served, "");
    for (player, name, reason) in [(&mut bo, "s2", CloseReason::Rejected), (&mut ann, "s1", CloseReason::Kicked)] {
        served.send(json!({ "op": "kick", "session": name, "code": 401, "explanation": "go" }));
        assert_eq!(player.farewell(), (reason, 401, "go".to_owned()));
        let closed = json!({ "type": "closed", "session": name, "reason": reason.to_string() });
        assert_eq!(served.process.next("closed"), closed);
    }
}

#[test]
fn a_greeting_that_is_never_answered_ends_for_the_client_and_for_the_feed() {
    let served = Served::new(&format!("{WORLD}admission_ms = 100"));
    let (mut player, greeted) = knock(&served, "");
    assert_eq!(player.farewell().0, CloseReason::HandshakeTimeout);
    assert_eq!(served.process.next("closed")["session"], greeted["session"]);
}

#[test]
fn the_feed_answers_requests() {
    let mut served = Served::new(WORLD);
    served.send(json!({ "op": "spawn", "id": "note", "archetype": "Note", "fields": { "board": 7 } }));
    let mut player = member(&mut served);
    for (key, deny, expected) in
        [(7, None, RequestOutcome::Applied), (8, Some(403), RequestOutcome::Refused(Denial::from_code(403)))]
    {
        player.events.clear();
        player.connection.client_mut().subscribe("boards", key).unwrap();
        player.connection.flush();
        let request = json!({ "type": "request", "session": "s1", "set": "boards", "key": key });
        assert_eq!(served.process.next("request"), request);
        served.send(json!({ "op": "answer", "session": "s1", "set": "boards", "key": key, "deny": deny }));
        player.until(|player| matches!(player.events.last(), Some(ClientEvent::RequestSettled { .. })));
        assert!(
            matches!(player.events.pop(), Some(ClientEvent::RequestSettled { outcome, .. }) if outcome == expected)
        );
    }
    assert_eq!(player.store().len(), 1);
}

#[test]
fn a_bad_line_is_reported_and_skipped_and_the_end_of_the_feed_stops_nothing() {
    let mut served = Served::new(WORLD);
    served
        .process
        .write(b"\xef\xbb\xbf{\"op\": \"spawn\", \"id\": \"a\", \"archetype\": \"Sign\", \"pos\": [5, 5]}\r\n\r\n");
    let too_long = vec![b'x'; (64 << 20) + 1000];
    let cases: [(&[u8], &str); 6] = [
        (b"{", "one JSON object"),
        (b"\xff", "UTF-8"),
        (&too_long, "64 MiB"),
        (br#"{"op": "report\u001b[2J"}"#, "`spawn`"),
        (br#"{"op": "set", "id": "a", "pos": [9, 9], "fields": {"count": -1}}"#, "\"count\""),
        (br#"{"op": "open", "session": "ann", "profile": "guest"}"#, "no greeting"),
    ];
    for (number, (line, cause)) in (3..).zip(cases) {
        served.process.write([line, b"\n"].concat());
        let error = served.process.next("error");
        assert!(error["line"] == number && error["cause"].as_str().unwrap().contains(cause), "{error}");
    }
    served.process.write(r#"{"op": "set", "id": "a", "fields": {"count": 4}}"#);
    served.process.close_input();
    Player::guest(&served.url).until(|player| player.counts() == [4]);
    served.process.signal("TERM");
    let run = served.process.finish();
    run.assert_fails(0, &["error: <stdin>:3: ", "error: <stdin>:6: ", r"\u{1b}[2J", "/?kind=guest"]);
}

#[test]
fn a_file_is_played_by_its_ticks() {
    let script = r#"{"op": "spawn", "id": "a", "archetype": "Sign", "pos": [5, 5]}
        {"op": "tick", "n": 25}
        {"op": "set", "id": "a", "fields": {"count": 1}}
        {"op": "tick", "n": 4000000000}
        {"op": "despawn", "id": "a"}"#;
    let folder = Folder::new().with("world.toml", WORLD).with("feed.jsonl", script);
    let served = Served::with(folder, &["--feed", "feed.jsonl"]);
    let mut player = Player::guest(&served.url);
    player.until(|player| player.counts() == [1]);
    let tick = player.store().tick();
    assert!(tick > 25, "{tick}");
    wait_until("more ticks have run", || served.metric("ticks_total") > tick as f64 + 3.0);
    assert_eq!(served.metric("entities"), 1.0);
    served.folder.run(&["serve", "world.toml", "--feed", "lost.jsonl"]).assert_fails(2, &["cannot read lost.jsonl"]);
}

/// A server whose lines are read only when the test asks for one.
fn serve_unread(folder: &Folder) -> (Child, impl Iterator<Item = Json> + use<>) {
    let mut command = folder.command(&["serve", "world.toml", "--seconds", "120"]);
    command.args(ANY_PORTS).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn().unwrap();
    let lines = BufReader::new(child.stdout.take().unwrap()).lines();
    (child, lines.map(|line| serde_json::from_str(&line.unwrap()).unwrap()))
}

#[test]
fn a_feed_that_does_not_read_stops_no_tick_and_loses_no_line_and_one_that_has_gone_stops_the_server() {
    const LINES: usize = 40;
    let folder = Folder::new().with("world.toml", WORLD);
    let (mut child, mut lines) = serve_unread(&folder);
    let mut stdin = child.stdin.take().unwrap();
    let url = lines.next().unwrap()["url"].as_str().unwrap().to_owned();

    // Each is answered with its long name, which in all is more than the queue holds.
    let (_player, id) = (Player::guest(&url), "x".repeat(512 << 10));
    assert_eq!(lines.next().unwrap()["type"], "admitted");
    writeln!(stdin, "{}", json!({ "op": "spawn", "id": id, "archetype": "Note" })).unwrap();
    let question = format!("{}\n", json!({ "op": "why", "session": "s1", "id": id }));
    stdin.write_all(question.repeat(LINES).as_bytes()).unwrap();
    writeln!(stdin, "{}", json!({ "op": "spawn", "id": "a", "archetype": "Note" })).unwrap();
    wait_until("the output fills", || get(&url, "/health").contains("the feed is not reading"));
    let ticks = metric(&url, "ticks_total");
    wait_until("more ticks have run", || metric(&url, "ticks_total") > ticks + LINES as f64 + 5.0);
    assert_eq!(metric(&url, "entities"), 1.0, "ops wait while the output is full");
    assert_eq!(lines.by_ref().filter(|line| line["id"] == id).take(LINES).count(), LINES);
    wait_until("the last op is carried out", || metric(&url, "entities") == 2.0);

    drop(lines);
    writeln!(stdin, "{}", json!({ "op": "tick" })).unwrap();
    wait_until("it exits", || child.try_wait().unwrap().is_some());
    assert!(child.wait().unwrap().success());
}

#[test]
fn clients_whose_commands_go_unread_cannot_keep_the_feed_from_being_obeyed() {
    let folder = Folder::new().with(
        "world.toml",
        WORLD.replace("sign = \"ref\"", "text = { type = \"string\", cap = 60000 }")
            + "inbound_bytes_per_second = 100000000",
    );
    let (mut child, mut lines) = serve_unread(&folder);
    let url = lines.next().unwrap()["url"].as_str().unwrap().to_owned();
    let mut player = Player::guest(&url);
    // Each byte takes six in JSON, so together they are over the whole queue.
    let text = [("text", Value::String("\u{1}".repeat(60_000)))];
    (0..60).for_each(|_| _ = player.connection.client_mut().send_values("Poke", &text).unwrap());
    player.until(|_| get(&url, "/health").contains("the feed is not reading"));
    let ticks = metric(&url, "ticks_total");
    player.until(|_| metric(&url, "ticks_total") > ticks + 10.0);

    let spawn = json!({ "op": "spawn", "id": "a", "archetype": "Sign", "pos": [5, 5] });
    writeln!(child.stdin.as_mut().unwrap(), "{spawn}").unwrap();
    player.until(|player| player.store().len() == 1);
    assert_eq!(lines.filter(|line| line["type"] == "command").take(60).count(), 60);
    child.kill().unwrap();
    child.wait().unwrap();
}

#[test]
fn the_python_example_walks_a_shepherd_and_survives_any_client() {
    let binaries = Path::new(env!("CARGO_BIN_EXE_kenning")).parent().unwrap();
    let path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
    // The example keeps the server's output to itself, and the address on standard error is for a person.
    let world = read("examples/pasture.toml") + "[limits]\nresume_ms = 0";
    let folder = Folder::new().with("pasture.py", read("examples/pasture.py")).with("pasture.toml", world);
    let mut python = Command::new("sh");
    python.args(["-c", "exec python3 \"$@\" 2>&1", "sh"]).arg(folder.path("pasture.py"));
    let mut example = Running::start(python.args(ANY_PORTS).args(["--seconds", "120"]).env("PATH", path));
    let url = example.line_with("ws://").rsplit(' ').next().unwrap().to_owned();

    let mut shepherd = Player::connect(&url, "", "");
    shepherd.until(|player| player.store().complete() && !player.store().owned().is_empty());
    shepherd.connection.client_mut().send_values("WalkTo", &[("point", Value::Vec3([258.0, 256.0, 0.0]))]).unwrap();
    shepherd.until(|player| player.store().owned()[0].position() == Some([258.0, 256.0, 0.0]));
    let mut spectator = Player::connect(&url, "spectator", "");
    spectator.until(|player| player.store().complete());
    let huge = f32::MAX.into();
    for (player, point, is_applied) in
        [(0, [512.0, 0.0, huge], true), (0, [huge, -0.0, 0.0], false), (1, [1.0; 3], false)]
    {
        let player = &mut *[&mut shepherd, &mut spectator][player];
        let sent = player.connection.client_mut().send_values("WalkTo", &[("point", Value::Vec3(point))]).unwrap();
        let expected =
            if is_applied { CommandOutcome::Applied } else { CommandOutcome::Refused(Refusal::from_code(100)) };
        let is_it = |event: &ClientEvent| matches!(*event, ClientEvent::CommandSettled { sequence, outcome, .. } if (sequence, outcome) == (sent, expected));
        player.until(|player| player.events.iter().any(is_it));
    }
    // Clients that hang up at each stage, and one that leaves before its command is refused.
    for wait in 0..8 {
        let token = b"\xff\r\n\"";
        let mut client = Raw::connect(&url);
        client.send(&encode(&ClientMessage::Hello(Hello { kind: "\u{2028}\0", token, ..Hello::default() })));
        std::thread::sleep(Duration::from_millis(wait * 20));
        client.send(&encode(&ClientMessage::Goodbye));
    }
    shepherd.connection.client_mut().send_values("WalkTo", &[("point", Value::Vec3([-1.0; 3]))]).unwrap();
    drop(shepherd);
    spectator.until(|player| player.store().len() == 300);

    example.signal("INT");
    assert_eq!(spectator.farewell().0, CloseReason::Shutdown);
    let said = example.finish().output();
    assert!(!said.contains("error"), "{said}");
}

#[test]
fn the_feed_can_ask_how_good_a_link_is() {
    let mut served = Served::new(WORLD);
    let mut ann = member(&mut served);
    ann.until(|ann| ann.connection.client().link_quality().is_some());
    served.send(json!({ "op": "link_quality", "session": "s1" }));
    let answer = served.process.next("link_quality");
    assert!(answer["round_trip_ms"].is_number() && answer["jitter_ms"].is_number(), "{answer}");
    assert_eq!((&answer["session"], &answer["loss"]), (&json!("s1"), &json!(0.0)));

    // One that acknowledges nothing is never measured.
    let mut mute = Raw::connect(&served.tcp);
    mute.send(&encode(&ClientMessage::Hello(Hello { kind: "guest", ..Hello::default() }))).welcome();
    served.send(json!({ "op": "link_quality", "session": "s2" }));
    let unknown =
        json!({ "type": "link_quality", "session": "s2", "round_trip_ms": null, "jitter_ms": null, "loss": null });
    assert_eq!(served.process.next("link_quality"), unknown);
    served.send(json!({ "op": "link_quality", "session": "s3" }));
    assert!(served.process.next("error")["cause"].as_str().unwrap().contains("\"s3\""));
}
