//! What it costs when all of a scene's sessions need much at once.

use std::time::{Duration, Instant};

use crate::Failure;
use crate::rig::{Rig, Setup, WARM_UP_TICKS};
use crate::scene::Scene;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Rush {
    /// They join a running world, after the first few.
    Join { already_there: usize },
    /// They lose their links, and come back in one tick.
    Resume,
    /// Their links back up for some ticks, and clear in one.
    Lag { ticks: u32 },
}

pub(crate) struct Outcome {
    /// The server's part in starting the rush counts towards its first tick.
    pub worst: Duration,
    /// The mean once it is over.
    pub steady: Duration,
    /// Until every real client has had a whole view.
    pub until_whole: Duration,
}

impl Rush {
    pub fn measure(self, scene: Scene) -> Result<Outcome, Failure> {
        let watched = self.run(Setup { real_clients: scene.sessions, ..Setup::of(scene) })?;
        // Real clients empty the caches, which slows a steady tick most. Only they can resume.
        let timed = if self == Self::Resume { None } else { Some(self.run(Setup::of(scene))?) };
        Ok(Outcome { until_whole: watched.until_whole, ..timed.unwrap_or(watched) })
    }

    fn run(self, setup: Setup) -> Result<Outcome, Failure> {
        let (mut rig, sessions) = (Rig::<2>::empty(setup)?, setup.scene.sessions);
        rig.populate()?;
        let already_there = if let Self::Join { already_there } = self { already_there } else { sessions };
        (0..already_there).try_for_each(|_| rig.join())?;
        rig.settle()?;
        let mut carried = match self {
            Self::Join { .. } => {
                let started = Instant::now();
                (already_there..sessions).try_for_each(|_| rig.join())?;
                started.elapsed()
            }
            Self::Resume => rig.resume_all()?,
            Self::Lag { ticks } => {
                rig.set_congested(true);
                (0..ticks).try_for_each(|_| rig.tick().map(drop))?;
                rig.set_congested(false);
                Duration::ZERO
            }
        };
        let (began, mut filling) = (rig.server.last_tick(), Vec::from_iter(0..setup.real_clients.min(sessions)));
        let (mut worst, mut until_whole) = (Duration::ZERO, Duration::ZERO);
        for _ in 0..WARM_UP_TICKS {
            worst = worst.max(std::mem::take(&mut carried) + rig.tick()?.time);
            until_whole += rig.server.tick_period() * u32::from(!filling.is_empty());
            let store = |peer: usize| rig.peers[peer].client.as_ref().map(|client| client.store());
            filling.retain(|&peer| !store(peer).is_some_and(|store| store.complete() && store.tick() > began));
        }
        if !filling.is_empty() {
            return Err("a view was never whole".into());
        }
        let steady = (0..WARM_UP_TICKS).map(|_| Ok(rig.tick()?.time)).sum::<Result<Duration, Failure>>()?;
        if matches!(self, Self::Join { .. }) { rig.verify() } else { rig.verify_stores() }?;
        Ok(Outcome { worst, steady: steady / WARM_UP_TICKS, until_whole })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scene::BIG;

    #[test]
    fn sessions_take_turns_after_a_join_a_resume_or_a_long_lag_and_not_after_a_short_one() {
        let scene = Scene { name: "rush", entities: 600, sessions: 100, side: 500.0, ..BIG };
        let ticks = |rush: Rush| {
            let outcome = rush.run(Setup { real_clients: scene.sessions, ..Setup::of(scene) }).unwrap();
            outcome.until_whole.as_millis() / 50
        };
        let rushes = [Rush::Join { already_there: 0 }, Rush::Resume, Rush::Lag { ticks: 70 }, Rush::Lag { ticks: 10 }];
        assert_eq!(rushes.map(ticks), [3, 3, 3, 1]);
    }
}
