//! Declarations that are taken up one worker at a time.

use kenning_core::Schema;
use kenning_mesh::{Declarations, Identity, MeshError, Worker};
use kenning_wire::value::Value;

use crate::broker::{Node, Weather};
use crate::player::Role;
use crate::run::{Run, balanced, schema};
use crate::seeded::{assert_every_payment_arrived_once, play, seeds};

const WORLD: &str = include_str!("world.toml");

fn edited(edits: &[(&str, &str)]) -> Schema {
    let edit = |world: String, (old, new): &(&str, &str)| {
        assert!(world.contains(old), "{old}");
        world.replace(old, new)
    };
    toml::from_str(&edits.iter().fold(WORLD.to_owned(), edit)).unwrap()
}

/// What it adds comes first, so that every index changes.
fn newer(workers: usize) -> Declarations {
    let edits = [
        ("[archetypes.Fish]", "[archetypes.Crab]\nposition = \"moving\"\nfields.uid = \"u32\"\n[archetypes.Fish]"),
        ("max_speed = 200\n", "max_speed = 200\nfields.age = \"u8\"\n"),
        ("[commands]\n", "[commands]\nBow = {}\n"),
        ("any_realm = true, fields = { n", "any_realm = true, fields = { tip = { type = \"u8\", default = 0 }, n"),
        ("[events]\n", "[events]\nGong = {}\n"),
        ("reliable = true, fields = { n", "reliable = true, fields = { stamp = \"u64\", n"),
    ];
    balanced(edited(&edits), workers)
}

#[test]
fn a_deploy_that_adds_rolls_through_the_workers_with_no_session_lost() {
    for seed in seeds() {
        let mut run = Run::of(seed, balanced(schema(), 2), 2, 4);
        (run.game.has_bites, run.game.has_riders) = (true, seed / 2 % 2 == 1);
        run.broker.weather = Weather { loss: [0.0, 0.01][seed as usize % 2], longest_delay: 2, damage: 0.0 };
        play(&mut run, 400, |run| match run.tick {
            120 => {
                run.declare(newer(2));
                run.add_worker();
            }
            170 => run.plan = run.plan.draining("w0").unwrap(),
            230 => run.add_worker(),
            280 => run.plan = run.plan.draining("w1").unwrap(),
            _ => {}
        });
        assert_every_payment_arrived_once(&run);
        assert!(run.game.things.values().all(|thing| thing.home > 1));
        let fish = run.players[0].client.store().table("Fish").unwrap();
        assert!(!fish.is_empty() && fish.entities().all(|it| it.value("age") == Some(Value::UInt(0))));
    }
}

#[test]
fn an_entity_with_newer_data_waits_for_a_worker_that_can_hold_it() {
    let mut run = Run::of(1, balanced(schema(), 2), 1, 0);
    run.game.is_still = true;
    run.kill(Node::Worker(1));
    run.declare(newer(2));
    run.start(Node::Worker(1));
    let server = run.workers[1].as_mut().unwrap().server_mut();
    let west = Some((server.realm("sea").unwrap(), [1010.0, 5.0, 0.0]));
    let all = [("Fish", 0u8), ("Fish", 9)]
        .map(|(name, age)| server.spawn_values(name, west, &[("age", age.into())]).unwrap());
    let all = [all[0], all[1], server.spawn_values("Crab", west, &[]).unwrap()];
    let have_stayed = |run: &Run| {
        let server = run.workers[1].as_ref().unwrap().server();
        all.map(|it| server.is_alive(it) && !server.is_ghost(it))
    };
    run.ticks(10);
    assert_eq!(have_stayed(&run), [false, true, true]);

    run.kill(Node::Worker(0));
    run.start(Node::Worker(0));
    run.ticks(10);
    assert_eq!(have_stayed(&run), [false; 3]);
    assert_eq!(run.workers[0].as_ref().unwrap().server().value(all[1], "age"), Some(Value::UInt(9)));
}

#[test]
fn declarations_that_do_more_than_add_are_refused_by_key() {
    let mut worker = Worker::new(&balanced(schema(), 2), Identity::new(0, 1), 0).unwrap();
    for (edit, key) in [
        (("fields.hp = \"u16\"\nfields.town", "fields.hp = \"u32\"\nfields.town"), "archetypes.Fish.fields.hp"),
        (("fields.bag = {", "fields.sack = {"), "archetypes.Fish.fields"),
        (("max = [2048, 2048]", "max = [4096, 2048]"), "realms.sea.max"),
        (("tick_hz = 20", "tick_hz = 30"), "tick_hz"),
    ] {
        let error = worker.learn(&balanced(edited(&[edit]), 2)).unwrap_err();
        assert!(matches!(&error, MeshError::Declarations(path) if path.contains(key)), "{error}");
    }
    let joining = edited(&[("members = { Item = \"seller\" }", "members = { Item = \"seller\", Drone = \"uid\" }")]);
    assert!(worker.learn(&balanced(joining, 2)).unwrap_err().to_string().contains("joins a group set"));
    assert!(worker.learn(&balanced(schema(), 3)).unwrap_err().to_string().contains("layout.workers"));
}

#[test]
fn a_gateway_goes_on_counting_bytes_by_archetype_under_newer_declarations() {
    let mut run = Run::of(1, balanced(schema(), 2), 1, 4);
    run.gateways[0].as_mut().unwrap().server_mut().count_bytes_by_archetype(true);
    run.declare(newer(2));
    run.join(Role::Watcher);
    run.ticks(40);
    let server = run.gateways[0].as_ref().unwrap().server();
    let bytes = server.catalog().archetypes.iter().zip(server.counters().bytes_by_archetype);
    let sent = Vec::from_iter(bytes.filter(|(_, bytes)| *bytes > 0).map(|(archetype, _)| archetype.name.as_str()));
    assert!(sent.contains(&"Fish") && !sent.contains(&"Crab"), "{sent:?}");
}
