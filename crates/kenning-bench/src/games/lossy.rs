//! Streams and datagrams on links that lose packets: what each costs the server, and how far off each draws.

use std::collections::VecDeque;
use std::time::Duration;

use kenning::emulator::Conditions;
use serde::Serialize;

use super::check::distance;
use super::engine::Engine;
use super::{BANDS, GameScene, Match, REAL_CLIENTS, time_of};
use crate::Failure;
use crate::figures::{Records, bytes_per_session_s, mean_ms};
use crate::race::{BLOCKS, TICKS_PER_BLOCK};
use crate::scene::RADIUS;
use crate::verify::require;

/// A round trip of 100 ms.
const FOR_COST: Conditions = Conditions::new().delay(Duration::from_millis(50)).loss(0.02);
/// And of about 150 ms.
const FOR_DRAWING: Conditions = Conditions::new().delay(Duration::from_millis(70)).jitter(Duration::from_millis(10));
const LOSSES: [f64; 6] = [0.0, 0.01, 0.02, 0.05, 0.1, 0.2];
/// A stream, and then datagrams.
const DATAGRAM_SIZES: [usize; 2] = [0, 1200];
const DRAWN_PLAYERS: usize = 64;
const DRAWN_SECONDS: u32 = 60;
/// How far back a client may draw, in seconds.
const REMEMBERED: u32 = 4;
/// How many seconds a client has to become exact.
const MENDING: u32 = 2;

/// Each pair is for a stream, and then for datagrams.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[allow(missing_docs, reason = "docs/performance.md describes each")]
pub enum LinkResult {
    Cost { scene: &'static str, ms_per_tick: [f64; 2], bytes_per_session_s: [f64; 2], bytes_per_mover_tick: [f64; 2] },
    Drawn { loss: f64, median_cm: [f64; 2], p99_cm: [f64; 2], behind_ms: [f64; 2] },
}

/// Measures the cost of each scene, and then the drawing of a match with the last one's players.
pub fn on_lossy_links(
    scenes: &[GameScene],
    mut report: impl FnMut(LinkResult) -> Result<(), Failure>,
) -> Result<(), Failure> {
    scenes.iter().try_for_each(|scene| report(cost(scene)?))?;
    let Some(last) = scenes.last() else { return Ok(()) };
    let ticks = last.ticks + ((REMEMBERED + DRAWN_SECONDS) * last.tick_hz) as usize;
    let scene = GameScene { players: DRAWN_PLAYERS, creatures: 0, ticks, ..last.clone() };
    LOSSES.into_iter().try_for_each(|loss| report(drawn(&scene, loss, DRAWN_SECONDS)?))
}

fn start(scene: &GameScene, conditions: Conditions, size: usize) -> Result<Match<Engine>, Failure> {
    let ticks = scene.ticks + (MENDING * scene.tick_hz) as usize;
    let scene = GameScene { conditions: Some(conditions.datagram_size(size)), ticks, ..scene.clone() };
    let mut game = Match::kenning(&scene, 1, REAL_CLIENTS)?;
    let is_as_meant = size == 0 || game.contestant.sessions_on_datagrams() * 10 >= scene.players * 9;
    require(is_as_meant, || "the sessions do not use datagrams".into())?;
    game.contestant.records = Records::default();
    Ok(game)
}

/// Mends the links, and checks that every real client comes to be exact.
fn finish(mut game: Match<Engine>) -> Result<(), Failure> {
    game.contestant.mend_links(&game.world)?;
    (0..MENDING * game.world.scene.tick_hz).try_for_each(|_| game.tick().map(drop))?;
    game.verify()
}

fn cost(scene: &GameScene) -> Result<LinkResult, Failure> {
    let [stream, datagrams] = DATAGRAM_SIZES.map(|size| start(scene, FOR_COST, size));
    let mut runs = [(stream?, Vec::new()), (datagrams?, Vec::new())];
    for _ in 0..BLOCKS {
        for (game, samples) in &mut runs {
            (0..TICKS_PER_BLOCK).try_for_each(|_| game.tick().map(|sample| samples.push(sample)))?;
        }
    }
    let per_mover = |records: Records| records.bytes as f64 / records.mover_ticks as f64;
    let result = LinkResult::Cost {
        scene: scene.name,
        ms_per_tick: runs.each_ref().map(|(_, samples)| mean_ms(samples, |sample| sample.time)),
        bytes_per_session_s: runs.each_ref().map(|(_, it)| bytes_per_session_s(it, scene.tick_hz, scene.players)),
        bytes_per_mover_tick: runs.each_ref().map(|(game, _)| per_mover(game.contestant.records)),
    };
    runs.into_iter().try_for_each(|(game, _)| finish(game)).map(|()| result)
}

fn drawn(scene: &GameScene, loss: f64, seconds: u32) -> Result<LinkResult, Failure> {
    let [stream, datagrams] = DATAGRAM_SIZES.map(|size| errors(start(scene, FOR_DRAWING.loss(loss), size)?, seconds));
    let runs = [stream?, datagrams?];
    let centimetres =
        |share: f64| runs.each_ref().map(|(errors, _)| 100.0 * errors[(share * errors.len() as f64) as usize]);
    Ok(LinkResult::Drawn {
        loss,
        median_cm: centimetres(0.5),
        p99_cm: centimetres(0.99),
        behind_ms: runs.each_ref().map(|(_, behind)| 1e3 * behind / f64::from(scene.tick_hz)),
    })
}

/// How far each near player is drawn from where it was at the render time, sorted, and the mean ticks to that time.
fn errors(mut game: Match<Engine>, seconds: u32) -> Result<(Vec<f64>, f64), Failure> {
    let (mut errors, mut behind, mut past) = (Vec::new(), Vec::new(), VecDeque::new());
    let (tick_hz, near) = (game.world.scene.tick_hz, 0.9 * BANDS[0].1 * RADIUS);
    for _ in 0..(REMEMBERED + seconds) * tick_hz {
        game.tick()?;
        let (world, tick) = (&game.world, game.contestant.server.last_tick() as f64);
        past.truncate((REMEMBERED * tick_hz) as usize);
        past.push_front(world.bodies.clone());
        let ids: Vec<_> = (0..world.scene.players).map(|player| game.contestant.network_id(player)).collect();
        for (viewer, client) in game.contestant.real_clients() {
            let render_tick = client.render_tick(time_of(world));
            if past.len() <= (REMEMBERED * tick_hz) as usize {
                continue;
            }
            let (age, share) = ((tick - render_tick) as usize, (tick - render_tick).fract());
            let (later, earlier) = past.get(age).zip(past.get(age + 1)).ok_or("a client draws too far back")?;
            behind.push(tick - render_tick);
            for (player, id) in ids.iter().enumerate().filter(|&(player, _)| player != viewer) {
                let (from, to) = (later[player].at, earlier[player].at);
                let has_path = world.tick - world.born[player] > age as u32 + 1
                    && distance(world, from, to) < world.top_speed / tick_hz as f32
                    && distance(world, from, later[viewer].at) < near;
                let drawn = id.and_then(|id| client.store().entity(id)?.drawn_position(render_tick));
                if let Some(drawn) = drawn.filter(|_| has_path) {
                    let truth = |axis: usize| f64::from(from[axis]) + share * f64::from(to[axis] - from[axis]);
                    errors.push((0..world.axes()).map(|axis| (drawn[axis] - truth(axis)).powi(2)).sum::<f64>().sqrt());
                }
            }
        }
    }
    require(!errors.is_empty(), || "no player was near another".into())?;
    errors.sort_by(f64::total_cmp);
    finish(game).map(|()| (errors, behind.iter().sum::<f64>() / behind.len() as f64))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::games::tests::{SMALL_MMO, SMALL_SIEGE};

    #[test]
    fn clients_are_exact_once_lossy_links_mend() {
        let LinkResult::Cost { bytes_per_session_s: [stream, datagrams], .. } = cost(&SMALL_MMO).unwrap() else {
            unreachable!()
        };
        assert!(stream < datagrams && datagrams < 2.0 * stream, "{stream} and {datagrams}");
    }

    #[test]
    fn under_loss_datagrams_draw_nearer_to_the_truth_and_to_the_present() {
        let scene = GameScene { players: 16, creatures: 0, ..SMALL_SIEGE };
        let LinkResult::Drawn { p99_cm, behind_ms, .. } = drawn(&scene, 0.1, 10).unwrap() else { unreachable!() };
        assert!(p99_cm[1] < 0.6 * p99_cm[0] && behind_ms[1] < 0.6 * behind_ms[0], "{p99_cm:?} cm, {behind_ms:?} ms");
    }
}
