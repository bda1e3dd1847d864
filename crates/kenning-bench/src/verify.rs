//! Checking what sessions ended up with against the true world, by brute force.

use kenning::client::Store;

use crate::Failure;
use crate::baseline::Baseline;
use crate::game::Game;
use crate::rig::{Building, Rig, TOWN_BUILDINGS, Thing};
use crate::scene::{CAMERA_REACH, CELL, RADIUS, TOLERANCE};

/// How many real clients are checked at most, since each check visits every entity.
pub(crate) const MOST_CHECKED: usize = 100;
/// How many of the baseline's sessions are checked.
const BASELINE_SESSIONS: usize = 8;

/// How far outside a session's view an entity is, in metres. It is negative inside.
fn overshoot<const AXES: usize>(game: &Game<AXES>, session: usize, entity: usize, radius: f32) -> f32 {
    let offset = |axis: usize| game.positions[entity][axis] - game.viewpoints[session][axis];
    if game.scene.has_cameras {
        (offset(0).abs() - CAMERA_REACH[0]).max(offset(1).abs() - CAMERA_REACH[1])
    } else {
        (0..AXES).map(|axis| offset(axis).powi(2)).sum::<f32>().sqrt() - radius
    }
}

impl<const AXES: usize> Rig<AXES> {
    /// For a run in which nothing disturbed the sessions.
    pub fn verify(&self) -> Result<(), Failure> {
        let totals = self.server.counters().totals;
        let waits: u64 = self.peers.iter().map(|peer| peer.waits).sum();
        require(totals.skips == waits && totals.resets == self.peers.len() as u64, || {
            "a session was skipped or reset".to_owned()
        })?;
        self.verify_stores()
    }

    pub fn verify_stores(&self) -> Result<(), Failure> {
        let stores = self.peers.iter().map_while(|peer| Some(peer.client.as_ref()?.store()));
        stores.take(MOST_CHECKED).enumerate().try_for_each(|(session, store)| {
            self.verify_store(session, store)
                .map_err(|wrong| format!("in {}, session {session} {wrong}", self.game.scene.name).into())
        })
    }

    fn verify_store(&self, session: usize, store: &Store) -> Result<(), String> {
        // The entity's slack, and a Sphere's anchor's as well.
        let doubt = if self.game.scene.has_cameras { CELL / 16.0 } else { 2.0 * self.setup.radius / 48.0 };
        let mut found = 0;
        for (index, &entity) in self.entities.iter().enumerate() {
            let overshoot = overshoot(&self.game, session, index, self.setup.radius);
            let Some(held) = self.server.network_id(entity).and_then(|id| store.entity(id)) else {
                require(overshoot > -doubt, || format!("lacks entity {index}"))?;
                continue;
            };
            let drawn = held.position(self.server.last_tick() as f64).unwrap_or([f64::INFINITY; 3]);
            let error =
                self.game.positions[index].iter().zip(drawn).map(|(&truth, drawn)| (f64::from(truth) - drawn).powi(2));
            let error = error.sum::<f64>().sqrt();
            require(overshoot <= doubt, || format!("holds entity {index}, {overshoot} m out of view"))?;
            require(error <= TOLERANCE, || format!("has entity {index} {error} m from where it is"))?;
            require(held.get(Thing::BYTE) == Some(self.game.bytes[index]), || {
                format!("has the wrong byte for entity {index}")
            })?;
            found += 1;
        }
        let buildings = store.table_of::<Building>().map_or(0, |table| table.len());
        require(self.setup.group_limit.is_none() || buildings == TOWN_BUILDINGS, || {
            "lacks part of the town".to_owned()
        })?;
        require(store.len() == found + buildings, || "holds an entity that it should not".to_owned())?;
        require(store.complete(), || "has a view that is not complete".to_owned())
    }
}

impl<const AXES: usize> Baseline<AXES> {
    pub fn verify(&self, game: &Game<AXES>) -> Result<(), Failure> {
        const ROUNDING: f32 = 0.01;
        for (session, held) in self.held.iter().enumerate().take(BASELINE_SESSIONS) {
            let mut held = held.clone();
            held.sort_unstable();
            let is_wrong = |&entity: &usize| {
                let overshoot = overshoot(game, session, entity, RADIUS);
                overshoot.abs() > ROUNDING && (overshoot < 0.0) != held.binary_search(&(entity as u32)).is_ok()
            };
            if let Some(entity) = (0..game.scene.entities).find(is_wrong) {
                return Err(format!(
                    "in {}, the baseline's session {session} is wrong about entity {entity}",
                    game.scene.name
                )
                .into());
            }
        }
        Ok(())
    }
}

pub(crate) fn require(condition: bool, wrong: impl FnOnce() -> String) -> Result<(), String> {
    if condition { Ok(()) } else { Err(wrong()) }
}
