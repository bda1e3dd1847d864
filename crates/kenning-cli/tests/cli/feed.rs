//! What `kenning serve` promises of its feed.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use kenning_client::{ClientEvent, CommandOutcome, RequestOutcome};
use kenning_wire::codes::{Denial, Refusal};
use kenning_wire::message::{ClientMessage, Hello};
use kenning_wire::value::{Reference, Value};
use serde_json::{Value as Json, json};

use crate::raw::{Raw, encode};
use crate::running::{ANY_PORTS, Player, Served, WORLD, get, metric, wait_until};
use crate::serve::{knock, member};
use crate::support::Folder;

const BUSY: CommandOutcome = CommandOutcome::Refused(Refusal::Busy);

fn poke(player: &mut Player) -> u64 {
    let sign = [("sign", Value::Reference(Reference::NONE))];
    let sequence = player.connection.client_mut().send_values("Poke", &sign).unwrap();
    player.connection.flush();
    sequence
}

fn outcome_so_far(player: &Player, of: u64) -> Option<CommandOutcome> {
    player.events.iter().find_map(|event| match *event {
        ClientEvent::CommandSettled { sequence, outcome, .. } if sequence == of => Some(outcome),
        _ => None,
    })
}

#[track_caller]
fn outcome(player: &mut Player, sequence: u64) -> CommandOutcome {
    player.until(|player| outcome_so_far(player, sequence).is_some());
    outcome_so_far(player, sequence).unwrap()
}

fn let_ticks_run(url: &str) {
    let ticks = metric(url, "ticks_total");
    wait_until("more ticks have run", || metric(url, "ticks_total") > ticks + 5.0);
}

#[track_caller]
fn assert_can_be_refused(served: &mut Served, player: &mut Player, sequence: u64) {
    let_ticks_run(&served.url);
    served.send(json!({ "op": "refuse", "session": "s1", "sequence": sequence, "code": 409 }));
    assert_eq!(outcome(player, sequence), CommandOutcome::Refused(Refusal::from_code(409)));
}

#[track_caller]
fn await_health(url: &str, status: u16, cause: &str) {
    let is_so = |page: String| page.starts_with(&format!("HTTP/1.1 {status}")) && page.contains(cause);
    wait_until(cause, || is_so(get(url, "/health")));
}

#[track_caller]
fn assert_refused(served: &mut Served, op: Json, cause: &str) {
    served.send(op);
    let error = served.process.next("error");
    assert!(error["cause"].as_str().unwrap().contains(cause), "{error}");
}

#[test]
fn a_command_is_applied_when_the_step_that_read_it_ends_however_slow_that_is() {
    let mut served = Served::new(WORLD);
    served.spawn_sign("a", [5, 5], "");
    let mut player = Player::guest(&served.url);
    served.tick();
    // They come while the feed is in a step, so its `tick` says nothing of them.
    let [first, second] = [(); 2].map(|()| poke(&mut player));
    (0..2).for_each(|_| _ = served.process.next("command"));
    served.tick();
    assert_can_be_refused(&mut served, &mut player, first);
    assert_eq!(outcome_so_far(&player, second), None);

    served.send(json!({ "op": "set", "id": "a", "fields": { "count": 1 } }));
    served.tick();
    assert_eq!((outcome(&mut player, second), player.counts()), (CommandOutcome::Applied, vec![1]));
    assert_refused(&mut served, json!({ "op": "refuse", "session": "s1", "sequence": 2, "code": 409 }), "not waiting");
}

#[test]
fn a_feed_that_runs_ahead_has_as_many_more_steps_for_a_command() {
    let mut served = Served::new(WORLD);
    let mut player = Player::guest(&served.url);
    served.process.write("{\"op\": \"tick\", \"n\": 50}\n{\"op\": \"tick\"}\n{\"op\": \"tick\"}\n");
    (0..3).for_each(|_| _ = served.process.next("tick"));
    let [first, second] = [(); 2].map(|()| poke(&mut player));
    (0..2).for_each(|_| _ = served.process.next("command"));
    // It could have written these for the three lines that came before the commands.
    (0..3).for_each(|_| served.tick());
    assert_can_be_refused(&mut served, &mut player, first);
    served.tick();
    assert_eq!(outcome(&mut player, second), CommandOutcome::Applied);
}

#[test]
fn a_feed_with_no_steps_settles_each_command_and_is_unhealthy_until_it_does() {
    let mut served = Served::new(WORLD);
    let mut player = Player::guest(&served.url);
    let sequence = poke(&mut player);
    served.process.next("command");
    player.until(|_| get(&served.url, "/health").contains("a command has waited"));
    assert_eq!(outcome_so_far(&player, sequence), None);
    served.send(json!({ "op": "confirm", "session": "s1", "sequence": sequence }));
    assert_eq!(outcome(&mut player, sequence), CommandOutcome::Applied);
    await_health(&served.url, 200, "ok");
}

#[test]
fn once_the_feed_has_ended_commands_are_refused_and_the_world_is_still_shown() {
    let mut served = Served::new(WORLD);
    served.spawn_sign("a", [5, 5], "");
    let mut player = Player::guest(&served.url);
    let before = poke(&mut player);
    served.process.next("command");
    served.process.close_input();
    assert_eq!(outcome(&mut player, before), BUSY);
    let after = poke(&mut player);
    assert_eq!(outcome(&mut player, after), BUSY);
    assert_eq!(served.process.next("refused")["sequence"], after);
    await_health(&served.url, 503, "the feed has ended");
    assert_eq!(Player::guest(&served.url).store().len(), 1);
}

#[test]
fn a_file_answers_no_command_and_is_healthy_only_in_a_world_with_none() {
    let play = |world: &str| {
        let folder = Folder::new().with("world.toml", world).with("feed.jsonl", "{\"op\": \"tick\"}\n".repeat(9999));
        Served::with(folder, &["--feed", "feed.jsonl"])
    };
    let served = play(WORLD);
    let mut player = Player::guest(&served.url);
    let sequence = poke(&mut player);
    assert_eq!(outcome(&mut player, sequence), BUSY);
    await_health(&served.url, 503, "commands are refused");

    let served = play(&WORLD.replace("commands.Poke", "# commands.Poke"));
    let_ticks_run(&served.url);
    await_health(&served.url, 200, "ok");
}

#[test]
fn a_feed_that_cannot_be_reading_answers_no_command() {
    let folder = Folder::new().with("world.toml", WORLD);
    for output in [Stdio::null(), std::fs::File::create(folder.path("log")).unwrap().into()] {
        let mut command = folder.command(&["serve", "world.toml", "--seconds", "120"]);
        command.args(ANY_PORTS).stdin(Stdio::piped()).stdout(output).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
        let line = lines.find(|line| line.contains("ws://")).unwrap();
        let mut player = Player::guest(line.rsplit(' ').next().unwrap());
        let sequence = poke(&mut player);
        assert_eq!(outcome(&mut player, sequence), BUSY);
        child.kill().unwrap();
        child.wait().unwrap();
    }
}

#[test]
fn a_bad_line_changes_nothing() {
    let mut served = Served::new(WORLD);
    served.spawn_sign("a", [5, 5], "");
    let (mut player, _) = knock(&served, "");
    assert_refused(&mut served, json!({ "op": "open", "session": "s1", "profile": "guest", "radius": 9 }), "radius");
    let_ticks_run(&served.url);
    assert_eq!(served.metric("sessions"), 0.0);
    served.send(json!({ "op": "open", "session": "s1", "profile": "member" }));
    player.until(|player| player.store().len() == 1);

    let cases = [
        (json!({ "op": "steer", "session": "s1", "profile": "camera", "radius": 9, "mask": 1 }), "radius"),
        (json!({ "op": "steer", "session": "s1", "profile": null, "pins": ["b"] }), "\"b\""),
        (json!({ "op": "steer", "session": "s1", "realm": null, "control": "a", "keys": { "boards": [0] } }), "key 0"),
        (json!({ "op": "set", "id": "a", "pos": [9, 9], "fields": { "count": 7 }, "radius": -1 }), "radius"),
        (json!({ "op": "spawn", "id": "b", "archetype": "Sign", "pos": [9, 9], "radius": -1 }), "radius"),
        (json!({ "op": "despawn", "id": "b" }), "no live entity"),
    ];
    cases.into_iter().for_each(|(op, cause)| assert_refused(&mut served, op, cause));
    served.send(json!({ "op": "set", "id": "a", "fields": { "text": "last" } }));
    let text = Some(Value::String("last".into()));
    player.until(|player| player.store().entities().any(|sign| sign.value("text") == text));
    let store = player.store();
    assert_eq!((player.counts(), store.owned().len()), (vec![0], 0));
    assert_eq!(store.entities().next().unwrap().position(store.tick() as f64), Some([5.0, 5.0, 0.0]));
    assert_eq!(player.events.iter().filter(|it| matches!(it, ClientEvent::Frame(frame) if frame.reset)).count(), 1);
}

#[test]
fn a_request_that_is_not_answered_in_time_is_denied_by_default() {
    let world = WORLD.replace("{ requests = \"ask\" }", "{}").replace("request_ms = 60000", "request_ms = 100");
    let mut served = Served::new(&world);
    served.send(json!({ "op": "spawn", "id": "note", "archetype": "Note", "fields": { "board": 7 } }));
    let mut player = member(&mut served);
    player.connection.client_mut().subscribe("boards", 7).unwrap();
    let denied = RequestOutcome::Refused(Denial::Denied);
    let is_denial = |it: &ClientEvent| matches!(it, ClientEvent::RequestSettled { outcome, .. } if *outcome == denied);
    player.until(|player| player.events.iter().any(is_denial));
    served.send(json!({ "op": "answer", "session": "s1", "set": "boards", "key": 7 }));
    assert_refused(&mut served, json!({ "op": "answer", "session": "s1", "set": "boards", "key": 8 }), "for key 8");
    served.send(json!({ "op": "why", "session": "s1", "id": "note" }));
    assert_eq!(served.process.next("why")["held"], false);
}

#[test]
fn an_op_about_a_session_that_has_ended_is_no_mistake() {
    let mut served = Served::new(WORLD);
    drop(member(&mut served));
    served.process.next("closed");
    served.send(json!({ "op": "refuse", "session": "s1", "sequence": 1, "code": 409 }));
    served.send(json!({ "op": "steer", "session": "s1", "mask": 1 }));
    served.send(json!({ "op": "emit", "event": "Bell", "to": { "session": "s1" } }));
    served.send(json!({ "op": "kick", "session": "s1", "code": 400 }));
    assert_refused(&mut served, json!({ "op": "steer", "session": "s2", "mask": 1 }), "no session is named \"s2\"");
}

#[test]
fn greetings_whose_clients_have_gone_do_not_pile_up() {
    let served = Served::new(&format!("{WORLD}handshakes = 4\nadmission_ms = 600000"));
    for _ in 0..9 {
        let mut client = Raw::connect(&served.tcp);
        client.send(&encode(&ClientMessage::Hello(Hello::default())));
        served.process.next("greeted");
        drop(client);
        wait_until("its link has gone", || served.metric("links") == 0.0);
    }
    assert_eq!(served.process.next("closed")["session"], "s1");
}

#[test]
fn a_standard_error_that_is_closed_or_never_read_costs_the_feed_nothing() {
    const MISTAKES: usize = 10_000;
    let folder = Folder::new().with("world.toml", WORLD);
    for is_closed in [false, true] {
        let (reader, writer) = std::io::pipe().unwrap();
        let _reader = (!is_closed).then_some(reader);
        let mut command = folder.command(&["serve", "world.toml", "--seconds", "60"]);
        let mut child =
            command.args(ANY_PORTS).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(writer).spawn().unwrap();
        let mistake = format!("{}\n", json!({ "op": "despawn", "id": "x".repeat(100) }));
        child.stdin.as_mut().unwrap().write_all(mistake.repeat(MISTAKES).as_bytes()).unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
        assert_eq!(lines.filter(|line| line.starts_with("{\"type\":\"error\"")).take(MISTAKES).count(), MISTAKES);
        child.kill().unwrap();
        child.wait().unwrap();
    }
}
