//! Kenning against the baseline. They take turns, so that a machine whose speed drifts treats both alike.

use std::time::Instant;

use foldhash::HashSet;

use crate::Failure;
use crate::baseline::Baseline;
use crate::figures::{Figures, Records, Run, Sample, StageClock};
use crate::rig::{Rig, Setup};
use crate::scene::Scene;

pub(crate) const BLOCKS: usize = 10;
pub(crate) const TICKS_PER_BLOCK: usize = 20;

/// Measures a scene with Kenning on `threads`, and the baseline on one.
pub fn race(scene: Scene, threads: usize) -> Result<Figures, Failure> {
    let setup = Setup { threads, ..Setup::of(scene) };
    if scene.is_volumetric { race_in::<3>(setup) } else { race_in::<2>(setup) }
}

fn race_in<const AXES: usize>(setup: Setup) -> Result<Figures, Failure> {
    let mut rig = Rig::<AXES>::warm(setup)?;
    let mut game = rig.game.clone();
    let mut baseline = Baseline::new(&game);
    baseline.tick(&game);

    let movers = game.movers.iter().filter_map(|mover| rig.server.network_id(rig.entities[mover.entity])).collect();
    let (clock, mut records) = (StageClock::start(&rig.server), Records::default());
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..BLOCKS {
        for _ in 0..TICKS_PER_BLOCK {
            ours.push(rig.tick()?);
            count_records(&rig, &movers, &mut records);
        }
        for _ in 0..TICKS_PER_BLOCK {
            game.step();
            let started = Instant::now();
            let bytes = baseline.tick(&game);
            theirs.push(Sample { time: started.elapsed(), bytes, ..Sample::default() });
        }
    }
    rig.verify()?;
    baseline.verify(&game)?;

    let (Scene { name: scene, tick_hz, sessions, .. }, threads) = (setup.scene, setup.threads);
    let (stages, samples) = (clock.stop(&rig.server, &ours), [ours, theirs]);
    Ok(Run { scene, threads, tick_hz, sessions, samples, stages, records, players: None, hash: rig.hash }.into())
}

/// Adds what the real clients were sent in the last tick. `movers` are network ids.
fn count_records<const AXES: usize>(rig: &Rig<AXES>, movers: &HashSet<u32>, records: &mut Records) {
    let movers_among = |ids: &[u32]| ids.iter().filter(|id| movers.contains(id)).count();
    for (peer, store) in rig.peers.iter().map_while(|peer| Some((peer, peer.client.as_ref()?.store()))) {
        records.mover_ticks += store.tables().map(|table| movers_among(table.ids())).sum::<usize>();
        if store.tick() == rig.server.last_tick() {
            records.updates += store.tables().map(|table| movers_among(table.updated())).sum::<usize>();
        }
        records.bytes += peer.last_bytes;
    }
}
