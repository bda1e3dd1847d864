//! The fog tiles that each team lights in a realm, and which of them have changed lately.

use std::collections::VecDeque;

use crate::base::Tick;
use crate::base::simd::ones;

#[derive(Default)]
pub(crate) struct Lights {
    /// By the team's bit.
    teams: [TeamLight; u32::BITS as usize],
    /// Those that have lit anything.
    present: u32,
}

#[derive(Default)]
struct TeamLight {
    chunks: Vec<u64>,
    /// Each chunk that has changed, with the tick, oldest first.
    log: VecDeque<(Tick, u32)>,
}

impl Lights {
    /// Makes room for a team, in a realm of so many chunks.
    pub fn add_team(&mut self, team: usize, chunks: usize) {
        self.teams[team].chunks = vec![0; chunks];
        self.present |= 1 << team;
    }

    /// Gives the tiles that differ.
    #[inline]
    pub fn replace(&mut self, team: usize, chunk: usize, lit: u64) -> u64 {
        std::mem::replace(&mut self.teams[team].chunks[chunk], lit) ^ lit
    }

    #[inline]
    pub fn log(&mut self, team: usize, chunk: usize, tick: Tick) {
        self.teams[team].log.push_back((tick, chunk as u32));
    }

    pub fn forget_up_to(&mut self, tick: Tick) {
        for team in ones(self.present.into()) {
            let log = &mut self.teams[team].log;
            log.drain(..log.partition_point(|&(changed, _)| changed <= tick));
        }
    }

    /// The tiles of a chunk that any of these teams lights.
    #[inline]
    pub fn chunk(&self, teams: u32, chunk: usize) -> u64 {
        ones((teams & self.present).into()).fold(0, |lit, team| lit | self.teams[team].chunks[chunk])
    }

    /// The teams that light a tile.
    #[inline]
    pub fn teams_at(&self, (chunk, bit): (usize, u32)) -> u32 {
        ones(self.present.into()).fold(0, |teams, team| teams | (self.teams[team].chunks[chunk] >> bit & 1) << team)
            as u32
    }

    /// The chunks that have changed for these teams after tick `since`, some of them twice.
    pub fn changed(&self, teams: u32, since: Tick) -> impl Iterator<Item = u32> {
        ones((teams & self.present).into()).flat_map(move |team| {
            let log = &self.teams[team].log;
            log.range(log.partition_point(|&(changed, _)| changed <= since)..).map(|&(_, chunk)| chunk)
        })
    }
}
