//! The store against a plain map, and what it offers besides the golden streams' dump.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use kenning_client::{ClientConfig, Column};
use kenning_wire::value::{Reference, Value};

use crate::assemble::*;
use crate::harness::Harness;
use crate::world::*;

#[derive(Clone, Copy, Debug, PartialEq)]
struct Hero {
    serial: u64,
    x: u16,
    health: u8,
}

#[test]
fn random_frames_leave_it_equal_to_a_map_with_their_net_effect_listed() {
    for seed in 0..30 {
        let (mut rng, mut harness) = (Rng::with_seed(seed), Harness::playing(ClientConfig::default(), b![]));
        let (mut model, mut last_serial) = (BTreeMap::<u32, Hero>::new(), 0);
        for _ in 0..60 {
            let (before, mut blocks, mut touched) = (model.clone(), b![], BTreeSet::new());
            for _ in 0..rng.u8(..25) {
                let (id, x, health) = (rng.u32(..20) * 1_000_003, rng.u16(..), rng.u8(..));
                blocks.extend(match model.get_mut(&id) {
                    None => {
                        last_serial += 1;
                        model.insert(id, Hero { serial: last_serial, x, health: 100 });
                        enters(hero(id.into(), last_serial, [x, 0], 0))
                    }
                    Some(held) if rng.bool() => {
                        // Only an entity's first change of motion in a frame counts.
                        held.x = if before.get(&id).is_some_and(|old| (old.serial, old.x) == (held.serial, held.x)) {
                            x
                        } else {
                            held.x
                        };
                        held.health = health;
                        touched.insert(held.serial);
                        updates(b![record(id.into(), full(point(16, [x.into(), 0])), "1 10"), health])
                    }
                    Some(_) => {
                        model.remove(&id);
                        leaves([id.into()])
                    }
                });
            }
            harness.frame(blocks);

            let store = harness.client.store();
            let table = store.table("Hero").unwrap();
            let Some(Column::U8(healths)) = table.column("health") else { panic!() };
            let held = table.entities().zip(healths).map(|(entity, &health)| {
                let x = (entity.position(0.0).unwrap()[0] * 64.0) as u16;
                (entity.id(), Hero { serial: entity.reference().unwrap().serial(), x, health })
            });
            assert_eq!(held.collect::<BTreeMap<_, _>>(), model);
            for serial in last_serial.saturating_sub(40)..=last_serial {
                let id = model.iter().find(|(_, hero)| hero.serial == serial).map(|(&id, _)| id);
                assert_eq!(store.resolve(Reference::from_serial(serial)).map(|entity| entity.id()), id);
            }
            let stayed = |id: &u32| before.get(id).map(|hero| hero.serial) == model.get(id).map(|hero| hero.serial);
            let lists = [table.entered(), table.updated(), table.left()].map(|ids| {
                let mut ids = ids.to_vec();
                ids.sort();
                ids
            });
            assert!(lists[0].iter().eq(model.keys().filter(|id| !stayed(id))));
            assert!(lists[1].iter().eq(model.keys().filter(|id| stayed(id) && touched.contains(&model[id].serial))));
            assert!(lists[2].iter().eq(before.keys().filter(|id| !stayed(id))));
        }
    }
}

#[test]
fn a_correction_never_jumps_and_a_teleport_never_slides() {
    for seed in 0..20 {
        let mut rng = Rng::with_seed(seed);
        let mut harness = Harness::playing(ClientConfig::default(), enters(wolf(1, [0, 0])));
        let mut drawn_tick = 0.0;
        for _ in 0..100 {
            let (step, is_teleport) = (rng.u64(1..14), rng.u8(..4) == 0);
            let tick = (harness.client.store().tick() + step) as f64;
            drawn_tick = f64::max(drawn_tick, tick - 4.0 + 6.0 * rng.f64());
            let before = harness.client.store().entity(1).unwrap().drawn_position(drawn_tick).unwrap();
            let velocity = [rng.i64(-9999..9999) * i64::from(rng.bool()), 0];
            let motion = segment(WOLF_BITS, [rng.i64(0..16_384), rng.i64(0..16_384)], 16, velocity, 0);
            let motion = if is_teleport { teleport(motion) } else { full(motion) };
            harness.message(frame(0, step, spanning(rng.u64(1..=step), record(1, motion, ""))));
            let wolf = harness.client.store().entity(1).unwrap();
            let after = wolf.drawn_position(drawn_tick).unwrap();
            let [x, y, z] = wolf.position(drawn_tick).unwrap();
            let landed = [x.clamp(0.0, 1024.0), y.clamp(0.0, 512.0), z];
            let expected = if is_teleport && drawn_tick >= tick { landed } else { before };
            assert!((0..3).all(|axis| (after[axis] - expected[axis]).abs() < 1e-9), "seed {seed}, tick {tick}");
        }
    }
}

#[test]
fn an_entity_says_what_the_last_frame_changed() {
    let mut harness = Harness::playing(ClientConfig::default(), enters(b![hero(1, 500, [0, 0], 0), item(2, 501, 7)]));
    let changes = |harness: &Harness| {
        let hero = harness.client.store().entity(1).unwrap();
        (["health", "target", "name", "gold", "wings"].map(|field| u8::from(hero.changed(field))), hero.moved())
    };
    assert_eq!(changes(&harness), ([1, 1, 1, 0, 0], true));
    harness.frame(updates(b![marked(1, "1 01"), var(501)]));
    assert_eq!(changes(&harness), ([0, 1, 0, 0, 0], false));
    harness.frame(updates(record(1, full(segment(16, [0, 0], 16, [256 * 64, -256 * 16], 0)), "0")));
    assert_eq!(changes(&harness), ([0; 5], true));

    let hero = harness.client.store().entity(1).unwrap();
    assert_eq!(hero.velocity(), Some([20.0, -5.0, 0.0]));
    let target = hero.follow("target").unwrap();
    assert_eq!((target.value("bag"), target.position(0.0), target.velocity()), (Some(Value::Int(7)), None, None));
    assert!(hero.follow("health").is_none() && hero.value("gold").is_none() && hero.value(99).is_none());
}

#[test]
fn tiles_and_groups_can_be_looked_up() {
    let state = b![aggregate(0, 8.0, 2, b![1, 2, WOLF, 9]), groups([(0, BAGS, -4)])];
    let mut harness = Harness::playing(ClientConfig::default(), state);
    let store = harness.client.store();
    assert_eq!([3, 0, usize::MAX].map(|archetype| store.aggregate().count([1, 2, 0], archetype)), [9, 0, 0]);
    assert_eq!([-4, 4].map(|key: i64| store.groups("bags").unwrap().is_complete(key as u64)), [true, false]);
    assert!(store.aggregate().changed() && store.groups(3).is_none() && store.table(4).is_none());
    harness.frame(b![]);
    assert!(!harness.client.store().aggregate().changed());
}
