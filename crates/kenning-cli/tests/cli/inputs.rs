//! Inputs and rewinding, in `kenning serve`, `kenning sim` and `kenning bots`.

use std::time::Instant;

use kenning_client::{Owned, Prediction};
use kenning_wire::value::Value;
use serde_json::{Value as Json, json};

use crate::running::{PATIENCE, Player, Running, Served, wait_until};
use crate::support::{Folder, sim};

/// Its limits keep a busy machine from closing anyone, dropping an input or forgetting the past.
const WORLD: &str = r#"tick_hz = 50
realms.yard = { min = [0, 0], max = [512, 512], cell = 32 }
archetypes.Hero = { position = "moving", rewind = true, fields.lean = { type = "f32", smooth = true }, fields.hp = "u8" }
archetypes.Rock = { position = "static" }
commands.Walk = { input = true, fields = { x = "i8" } }
commands.Fly = { input = true, roles = ["admin"] }
profiles.player = { world = {}, of = ["Hero"] }
[limits]
stall_ms = 60000
in_flight_ms = 60000
input_buffer_ms = 60000
rewind_ms = 60000
"#;
const START: f64 = 100.0;
const STRIDE: f64 = 0.25;

/// A feed that walks one hero, and a client that predicts it.
struct Game {
    served: Served,
    player: Player,
    prediction: Prediction<[f64; 3]>,
    sent: u64,
    /// Where the feed has the hero, and the last input that took it there.
    x: f64,
    stepped: u64,
}

impl Game {
    fn new() -> Self {
        let mut served = Served::new(WORLD);
        let mut player = Player::connect(&served.url, "", "");
        player.until(|_| served.process.has_said("greeted"));
        served.send(json!({ "op": "spawn", "id": "hero", "archetype": "Hero", "pos": [START, 100] }));
        served.send(json!({ "op": "open", "session": "s1", "profile": "player", "control": "hero" }));
        player.until(|player| player.store().owned().iter().any(|owned| owned.position().is_some()));
        Self { served, player, prediction: Prediction::new(|at| *at), sent: 0, x: START, stepped: 0 }
    }

    /// A frame of the client's, which sends the inputs that are due up to number `last`.
    fn draw(&mut self, last: u64) {
        let connection = &mut self.player.connection;
        while connection.poll().is_some() {}
        for _ in 0..u64::from(connection.inputs_due()).min(last - self.sent) {
            let x = [("x", Value::Int(1 + self.sent as i64 % 3))];
            self.sent = connection.client_mut().send_values("Walk", &x).unwrap();
        }
        connection.flush();
        self.prediction.update(connection.client(), connection.now(), Owned::position, |at, input| {
            at[0] += STRIDE * integer(input.value("x"));
        });
    }

    /// Ends the feed's step, and gives the inputs of the next.
    fn next_step(&mut self) -> Vec<Json> {
        self.served.send(json!({ "op": "tick" }));
        let lines = std::iter::repeat_with(|| self.served.process.line_with("").parse::<Json>().unwrap());
        let lines = lines.take_while(|line| line["type"] != "tick");
        lines.inspect(|line| assert_eq!(line["type"], "input", "{line}")).collect()
    }

    fn step(&mut self, last: u64) {
        let inputs = self.next_step();
        assert!(inputs.len() == 1 || (inputs.is_empty() && self.stepped == 0), "{inputs:?}");
        for input in inputs.iter().filter(|input| input["repeats"] == 0) {
            self.stepped += 1;
            assert_eq!(input["number"], self.stepped);
            self.x += STRIDE * input["fields"]["x"].as_f64().unwrap();
            self.served.send(json!({ "op": "set", "id": "hero", "pos": [self.x, 100] }));
        }
        self.draw(last);
    }

    fn dawdle(&mut self, last: u64) {
        let ticks = self.served.metric("ticks_total");
        wait_until("more ticks have run", || {
            self.draw(last);
            self.served.metric("ticks_total") > ticks + 3.0
        });
    }
}

fn integer(value: Option<Value>) -> f64 {
    let Some(Value::Int(integer)) = value else { panic!("{value:?}") };
    integer as f64
}

/// The feed is late between a step's `set` and its `tick`, which is the worst place.
fn walk(is_late: impl Fn(u64) -> bool) {
    const INPUTS: u64 = 60;
    let (mut game, deadline) = (Game::new(), Instant::now() + PATIENCE);
    while game.player.store().last_input() < INPUTS {
        assert!(Instant::now() < deadline, "the feed has stepped through {}", game.stepped);
        let before = game.stepped;
        game.step(INPUTS);
        if game.stepped > before && is_late(game.stepped) {
            game.dawdle(INPUTS);
            assert!(game.player.store().last_input() < game.stepped);
        }
    }
    assert_eq!((game.prediction.corrections(), game.x), (0, START + STRIDE * 2.0 * INPUTS as f64));
    assert_eq!(game.prediction.state(), Some(&[game.x, 100.0, 0.0]));
}

#[test]
fn a_feed_that_keeps_up_never_corrects_a_client() {
    walk(|_| false);
}

#[test]
fn nor_does_one_that_is_sometimes_late() {
    walk(|input| input % 10 == 5);
}

#[test]
fn the_last_input_is_repeated_and_a_feed_that_has_ended_has_none() {
    let mut game = Game::new();
    game.draw(1);
    wait_until("the input has come", || {
        game.step(1);
        game.stepped == 1
    });
    let [repeat] = &game.next_step()[..] else { panic!("a step has one input") };
    let drawn_tick = repeat["drawn_tick"].as_f64().unwrap();
    let expected = json!({
        "type": "input", "session": "s1", "command": "Walk", "number": 1, "repeats": 1, "realm": "yard",
        "drawn_tick": drawn_tick, "fields": { "x": 1 },
    });
    assert_eq!(*repeat, expected);

    game.served.process.close_input();
    wait_until("inputs are passed over", || {
        game.draw(5);
        game.player.store().last_input() == 5
    });
    assert_eq!(game.prediction.state(), Some(&[START + STRIDE, 100.0, 0.0]));
    assert!(!game.served.process.has_said("input"));
}

#[test]
fn a_feed_finds_entities_where_they_were() {
    let Game { mut served, player: _player, .. } = Game::new();
    for (id, x) in [("far", 130), ("near", 110)] {
        let fields = json!({ "lean": 0.5, "hp": 9 });
        served.send(json!({ "op": "spawn", "id": id, "archetype": "Hero", "pos": [x, 100], "fields": fields }));
    }
    served.send(json!({ "op": "spawn", "id": "rock", "archetype": "Rock", "pos": [105, 100] }));
    served.send(json!({ "op": "tick", "n": 3 }));
    let then = served.process.next("tick")["tick"].as_f64().unwrap() - 1.0;
    served.send(json!({ "op": "set", "id": "near", "pos": [110, 300], "fields": { "lean": 2 } }));
    served.send(json!({ "op": "tick", "n": 3 }));

    let mut ask = |answer: &str, keys: Json| {
        let mut op = json!({ "op": "rewind", "session": "s1", "tick": then, "tag": 7 });
        op.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
        served.send(op);
        served.process.next(answer)
    };
    let hit = |id: &str, x: f64, distance: Option<f64>| {
        let pos = [x, 100.0, 0.0];
        json!({ "id": id, "pos": pos, "fields": { "lean": 0.5 }, "distance": distance })
    };
    let ray = json!({ "origin": [100, 100], "direction": [2, 0], "length": 50, "radius": 1 });
    let entities = [hit("near", 110.0, Some(9.0)), hit("far", 130.0, Some(29.0))];
    let expected = json!({ "type": "rewind", "session": "s1", "tag": 7, "tick": then, "entities": entities });
    assert_eq!(ask("rewind", ray), expected);
    let near = json!({ "near": [100, 100], "radius": 15 });
    assert_eq!(ask("rewind", near)["entities"], json!([hit("near", 110.0, Some(10.0))]));
    assert_eq!(ask("rewind", json!({ "ids": ["near"] }))["entities"], json!([hit("near", 110.0, None)]));
    let now = ask("rewind", json!({ "ids": ["near"], "tick": 1e9 }));
    assert!(now["tick"].as_f64().unwrap() < 1e9 && now["entities"][0]["pos"][1] == 300.0, "{now}");

    for (keys, cause) in [
        (json!({}), "give `ids`, or"),
        (json!({ "near": [1, 1] }), "give `ids`, or"),
        (json!({ "ids": ["far"], "near": [1, 1], "radius": 1 }), "give `ids`, or"),
        (json!({ "near": [1, 1], "radius": -1 }), "`radius` must be 0 or more"),
        (json!({ "ids": [], "tick": -1 }), "`tick` must be 0 or more"),
        (json!({ "origin": [1, 1], "direction": [0, 0], "length": 1, "radius": 1 }), "`direction` must not be zero"),
        (json!({ "origin": [1, 1], "direction": [1, 0], "length": -1, "radius": 1 }), "`length` must be 0 or more"),
        (json!({ "ids": ["ghost"] }), "no live entity is named \"ghost\""),
        (json!({ "ids": ["rock"] }), "declare \"Rock\" with `rewind = true`"),
        (json!({ "ids": [], "session": "s9" }), "no session is named \"s9\""),
    ] {
        let error = ask("error", keys);
        assert!(error["cause"].as_str().unwrap().contains(cause), "{error}");
    }
}

const OPENING: &str = r#"{"op": "spawn", "id": "hero", "archetype": "Hero", "pos": [400, 100]}
{"op": "open", "session": "ann", "profile": "player", "control": "hero"}
{"op": "tick", "n": 5}
"#;

#[test]
fn a_scripts_application_takes_an_input_in_each_tick() {
    let rest = r#"{"op": "command", "session": "ann", "command": "Walk", "fields": {"x": 1}}
{"op": "command", "session": "ann", "command": "Walk", "fields": {"x": 2}}
{"op": "report", "session": "ann"}
{"op": "tick", "n": 20}
{"op": "report", "session": "ann"}
{"op": "command", "session": "ann", "command": "Fly"}
{"op": "tick", "n": 20}
{"op": "report", "session": "ann"}
"#;
    let folder = Folder::new().with("world.toml", WORLD).with("script.jsonl", [OPENING, rest].concat());
    for flags in [&[][..], &["--workers", "2", "--gateways", "2"]] {
        let [sent, taken, refused] = folder.run(&[&["sim", "world.toml", "script.jsonl"], flags].concat()).reports();
        assert_eq!(sent["inputs"], json!({ "applied": 0, "pending": 2 }));
        assert_eq!(taken["inputs"], json!({ "applied": 2, "pending": 0 }));
        let told = taken["application"]["inputs"].as_array().unwrap();
        let gist = told.iter().map(|it| json!([it["command"], it["number"], it["fields"]["x"], it["repeats"] != 0]));
        assert_eq!(Json::from_iter(gist), json!([["Walk", 1, 1, false], ["Walk", 2, 2, false], ["Walk", 2, 2, true]]));
        assert!(told[2]["repeats"].as_u64().unwrap() > 10 && taken["application"]["commands"] == json!([]));
        assert!(refused["since"]["notices"][0].as_str().unwrap().starts_with("input refused: "), "{refused}");
    }
}

#[test]
fn a_script_cannot_refuse_an_input() {
    let line = r#"{"op": "command", "session": "ann", "command": "Walk", "refuse": 100}"#;
    sim(WORLD, [OPENING, line].concat()).assert_fails(2, &["script.jsonl:4", "\"Walk\" is an input"]);
}

fn bot(command: &str, mode: &[&str]) -> (Served, Running) {
    let mut served = Served::new(&WORLD.replace("[limits]", &format!("commands.WalkTo = {command}\n[limits]")));
    let flags = ["bots", &served.tcp, "--count", "1", "--seconds", "600"];
    let bots = Running::start(&mut served.folder.command(&[&flags, mode].concat()));
    served.process.next("greeted");
    served.send(json!({ "op": "spawn", "id": "hero", "archetype": "Hero", "pos": [400, 400] }));
    served.send(json!({ "op": "open", "session": "s1", "profile": "player", "control": "hero" }));
    (served, bots)
}

#[test]
fn a_bot_sends_its_goal_in_each_tick_if_that_is_an_input() {
    let (mut served, mut bots) = bot("{ input = true, fields.point = \"vec3\" }", &[]);
    served.process.write("{\"op\": \"tick\"}\n".repeat(5_000));
    // With one for each whim, these would outlast the test's patience.
    let input: Json = served.process.line_with("\"number\":50,").parse().unwrap();
    assert!(input["command"] == "WalkTo" && input["fields"]["point"][0].as_f64().unwrap() >= 310.0, "{input}");
    bots.signal("INT");
    assert!(bots.finish().output().contains("1 connected, 0 closed, 0 errors"));
}

#[test]
fn a_bot_that_does_not_decode_finds_its_entity_in_a_world_with_inputs() {
    let (served, _bots) = bot("{ fields.point = \"vec3\" }", &["--no-decode"]);
    let command = served.process.next("command");
    assert!(command["fields"]["point"][0].as_f64().unwrap() >= 310.0, "{command}");
}
