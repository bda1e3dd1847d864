//! What a client draws of the last second.

use std::collections::{BTreeMap, VecDeque};
use std::f64::consts::{PI, TAU};

use kenning_client::EntityRef;
use kenning_wire::declare::PositionKind;
use kenning_wire::value::Value;

use super::{Judge, Scene};
use crate::kinds::{Field, TOP_SPEED};
use crate::plan::TICK_HZ;
use crate::space::{length, minus};
use crate::verdict::{Checked, Tally, ensure};
use crate::world::{Thing, Uid};

/// For each held entity, the client's latest turns in all of which no band can have deferred it.
pub type FreshTurns = BTreeMap<Uid, VecDeque<u64>>;

impl Judge {
    pub(super) fn check_drawing(&mut self, scene: &Scene<'_>, tally: &mut Tally) -> Checked {
        let mut fresh = std::mem::take(&mut self.fresh);
        fresh.retain(|&uid, _| scene.entities.contains_key(&uid) && self.held[&uid].since < scene.tick);
        for (&uid, &entity) in &scene.entities {
            let turns = fresh.entry(uid).or_default();
            // A frame after a skip still goes by the bands of before it, and its records cover their spans.
            let bands_as_of = turns.back().map_or(scene.tick, |last| last + 1);
            turns.push_back(scene.tick);
            turns.retain(|&turn| turn + u64::from(TICK_HZ) >= scene.tick);
            if self.lag(scene, uid, bands_as_of) > 0 {
                turns.clear();
            }
            // The newest pair of turns, and one that differs from tick to tick.
            for end in
                [turns.len(), (scene.tick + uid) as usize % (turns.len() + 1)].into_iter().filter(|&end| end >= 2)
            {
                let ticks = [turns[end - 2], turns[end - 1]];
                let things = ticks.map(|tick| &scene.history[&tick][&uid]);
                if scene.things[&uid].reparented > ticks[0] {
                    continue;
                }
                check_between(scene, entity, ticks, things, tally)
                    .map_err(|fault| format!("entity {uid} {fault}, between {ticks:?}\n{things:?}"))?;
            }
        }
        // What is drawn past a band's last word would be faded out later, which is for other tests.
        scene.entities.values().for_each(|entity| _ = (entity.drawn_position(0.0), entity.drawn_value("yaw", 0.0)));
        self.fresh = fresh;
        Ok(())
    }
}

fn check_between(
    scene: &Scene<'_>,
    entity: EntityRef<'_>,
    ticks: [u64; 2],
    [was, is]: [&Thing; 2],
    tally: &mut Tally,
) -> Checked {
    let (kind, step) = (&scene.plan.kinds[is.kind], minus(is.written(), was.written()));
    let top_step = TOP_SPEED / f64::from(TICK_HZ);
    let is_one_tick = ticks[1] - ticks[0] == 1;
    // Each share of the way at which it is drawn, with the share that it must then have come.
    let mut shares = vec![(0.0, 0.0), (1.0, 1.0)];
    if is_one_tick && length(step) > 1.1 * top_step && kind.position == PositionKind::Moving {
        shares.push((0.75, 0.0));
        tally.note("teleports seen");
    } else if is_one_tick && length(step) < 0.9 * top_step {
        shares.push((0.25, 0.25));
        tally.note_if(step != [0.0; 3], "steps drawn");
    }
    for (share, come) in shares {
        let tick = ticks[0] as f64 + share * (ticks[1] - ticks[0]) as f64;
        if let Some(space) = scene.space.filter(|_| kind.position == PositionKind::Moving) {
            let truth = std::array::from_fn(|axis| was.written()[axis] + come * step[axis]);
            let error = length(minus(entity.drawn_offset(tick).or(entity.drawn_position(tick)).unwrap(), truth));
            tally.note_if(is.parent.is_some() && step != [0.0; 3], "offsets drawn");
            let tolerance = kind.tolerance.max(space.quantum() * (space.axes as f64).sqrt()) + 1e-9;
            ensure!(error <= tolerance, "is drawn {error} off at {tick}");
        }
        let [from, to] = [was, is].map(|thing| TAU * thing.get(Field::Yaw) as f64 / 256.0);
        let arc = |from: f64, to: f64| (to - from + PI).rem_euclid(TAU) - PI;
        if let Some(Value::Float(yaw)) = entity.drawn_value("yaw", tick).filter(|_| arc(from, to).abs() < 3.1) {
            ensure!(arc(from + come * arc(from, to), yaw).abs() < 1e-9, "is drawn with a yaw of {yaw} at {tick}");
            tally.note_if(from != to && share == 0.25, "turns drawn");
        }
    }
    Ok(())
}
