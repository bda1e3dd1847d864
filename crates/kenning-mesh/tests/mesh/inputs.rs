//! Inputs, prediction and rewinding, through a gateway and a handover.

use kenning_client::{ClientEvent, Owned, PendingInput, Prediction};
use kenning_core::{Entity, Session};
use kenning_mesh::Layout;
use kenning_wire::codes::Refusal;
use kenning_wire::value::Value;

use crate::stage::Stage;

const WORLD: &str = r#"
profiles.all = { world = {}, of = ["Seal"] }
archetypes.Seal = { position = "moving", rewind = true, fields.yaw = { type = "angle", smooth = true } }
commands.Swim = { input = true, fields = { east = "f64", seen = "f64" } }
commands.Fly = { input = true, roles = ["bird"] }
"#;

/// The client's seal, and another that swims beside it. The border of two workers is at x = 1024.
fn begin(stage: &mut Stage, x: f64) -> (Session, [Entity; 2]) {
    let (me, sea) = (stage.join(), stage.server().realm("sea").unwrap());
    let seals = [0.0, 5.0].map(|y| stage.server().spawn_values("Seal", Some((sea, [x, y, 0.0])), &[]).unwrap());
    stage.server().set_profile(me, "all").unwrap();
    stage.server().control(me, seals[0]).unwrap();
    stage.run(30);
    (me, seals)
}

fn float(value: Option<Value>) -> f64 {
    let Some(Value::Float(number)) = value else { panic!("{value:?}") };
    number
}

#[test]
fn a_player_is_predicted_and_rewound_as_on_one_server() {
    for mut stage in Stage::both(WORLD).take(1).chain([Stage::meshed(WORLD, 2)]) {
        let ((_, [mine, other]), mut prediction) = (begin(&mut stage, 990.0), Prediction::new(|at: &[f64; 3]| *at));
        let (mut numbers, mut repeats, mut worst) = (Vec::new(), 0, 0.0f64);
        for _ in 0..160 {
            let (now, client) = (stage.now(), &mut stage.client);
            let tick = client.render_tick(now);
            let seen = client.store().resolve(other.reference()).unwrap().drawn_position(tick).unwrap()[0];
            for _ in 0..client.inputs_due(now) {
                client.send_values("Swim", &[("east", Value::Float(0.5)), ("seen", Value::Float(seen))]).unwrap();
            }
            let step = |at: &mut [f64; 3], input: &PendingInput| at[0] += float(input.value("east"));
            prediction.update(client, now, Owned::position, step);
            stage.step();

            let server = stage.server();
            let Some(input) = server.poll_input() else { continue };
            assert!(server.poll_input().is_none());
            if input.is_repeat() {
                repeats += 1;
                continue;
            }
            numbers.push(input.number());
            let value = |name| float(input.values().find(|(it, _)| *it == name).map(|(_, value)| value.clone()));
            let past = server.rewind(input.session(), input.drawn_tick());
            let [x, ..] = past.position(other).unwrap();
            assert_eq!(past.near([x, 5.0], 0.01).first().map(|hit| hit.entity), Some(other));
            worst = worst.max((x - value("seen")).abs());
            for seal in [mine, other] {
                let [x, y, _] = server.position(seal).unwrap().1;
                server.set_position(seal, [x + value("east"), y]).unwrap();
            }
        }
        assert!(numbers.len() > 150 && numbers.iter().copied().eq(1..=numbers.len() as u64), "{numbers:?}");
        assert!(repeats == 0 && prediction.corrections() == 0 && worst <= 0.05, "{repeats} repeats, {worst} m off");
        assert!(stage.has_handed_over());
    }
}

#[test]
fn inputs_go_on_at_the_next_gateway() {
    let mut stage = Stage::meshed(WORLD, 2);
    begin(&mut stage, 500.0);
    let swim = |stage: &mut Stage| {
        let tick = |_| {
            let now = stage.now();
            for _ in 0..stage.client.inputs_due(now) {
                stage.client.send_values("Swim", &[("east", Value::Float(0.5)), ("seen", Value::Float(0.0))]).unwrap();
            }
            stage.step();
            stage.server().poll_input().filter(|input| !input.is_repeat()).map(|input| input.number())
        };
        Vec::from_iter((0..60).filter_map(tick))
    };
    let before = swim(&mut stage);
    stage.restart_gateway();
    stage.dial();
    let after = swim(&mut stage);
    assert!(before.len() > 50 && after.len() > 50 && after.is_sorted() && after.first() > before.last(), "{after:?}");
    assert!(stage.store().last_input() + 5 >= after[after.len() - 1]);
}

#[test]
fn a_refusal_reaches_the_client() {
    for mut stage in Stage::both(WORLD) {
        begin(&mut stage, 500.0);
        for _ in 0..10 {
            stage.client.send_values("Fly", &[]).unwrap();
            stage.step();
            assert!(stage.server().poll_input().is_none());
        }
        let is_refusal =
            |event: &&ClientEvent| matches!(event, ClientEvent::InputRefused { reason: Refusal::Role, .. });
        assert_eq!(stage.events.iter().filter(is_refusal).count(), 1);
        assert!(stage.store().last_input() > 5);
    }
}

#[test]
fn a_ghost_is_rewound_to_where_the_client_drew_it() {
    let mut stage = Stage::laid_out(WORLD, 2, |_| {}, Layout::new().ghost_margin(100.0));
    begin(&mut stage, 990.0);
    let ghost = stage.spawn("Seal", "sea", [1040.0, 20.0], &[]);
    stage.run(60);
    let mut misses = Vec::new();
    for tick in 1..=120 {
        let (now, client) = (stage.now(), &mut stage.client);
        let render_tick = client.render_tick(now);
        let seen = client.store().resolve(ghost.reference()).unwrap().drawn_position(render_tick).unwrap()[0];
        for _ in 0..client.inputs_due(now) {
            client.send_values("Swim", &[("east", Value::Float(0.0)), ("seen", Value::Float(seen))]).unwrap();
        }
        stage.worker(1).set_position(ghost, [1040.0 + 0.5 * f64::from(tick), 20.0]).unwrap();
        stage.step();

        let server = stage.worker(0);
        let Some(input) = server.poll_input().filter(|input| !input.is_repeat()) else { continue };
        let seen = float(input.values().find(|(it, _)| *it == "seen").map(|(_, value)| value.clone()));
        let past = server.rewind(input.session(), input.drawn_tick());
        let [x, ..] = past.position(ghost).unwrap();
        assert!(server.is_ghost(ghost) && past.near([x, 20.0], 0.01).iter().any(|hit| hit.entity == ghost));
        misses.push((x - seen).abs());
    }
    assert!(misses.len() > 100 && misses.iter().all(|&metres| metres <= 0.05), "{misses:?}");
}
