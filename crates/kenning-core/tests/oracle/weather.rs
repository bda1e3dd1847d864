//! A link's datagrams, which are lost, repeated and reordered in spells.

use fastrand::Rng;

use crate::dice::Dice;
use crate::verdict::Tally;

pub const UP: usize = 0;
pub const DOWN: usize = 1;
/// The most ticks by which a datagram is late.
const LATEST: u64 = 3;

#[derive(Clone, Copy, Debug, Default)]
struct Spell {
    until: u64,
    /// For each direction.
    loss: [f64; 2],
    is_shuffled: bool,
    /// The transport says that it has no datagrams.
    is_shut: bool,
}

pub struct Weather {
    /// Whether a tick's datagrams come before its part of the stream.
    pub overtakes: bool,
    /// The last tick in which a datagram went astray.
    pub troubled_at: u64,
    delay: u64,
    size: usize,
    spell: Spell,
    flying: [Vec<(u64, Vec<u8>)>; 2],
}

impl Weather {
    pub fn new(delay: u64, rng: &mut Rng) -> Self {
        let (overtakes, size) = (rng.bool(), rng.pick(&[512, 512, 1200]));
        Self { overtakes, troubled_at: 0, delay, size, spell: Spell::default(), flying: Default::default() }
    }

    /// Now and then starts a spell, unless there is one.
    pub fn change(&mut self, tick: u64, rng: &mut Rng) {
        if tick > self.spell.until + 12 && rng.one_in(20) {
            let (mild, severe) =
                ([[0.0, 0.0], [0.1, 0.1], [0.0, 0.1]], [[0.4, 0.4], [1.0, 0.0], [0.0, 1.0], [1.0, 1.0]]);
            let loss = if rng.one_in(3) { rng.pick(&severe) } else { rng.pick(&mild) };
            let until = tick + if rng.one_in(3) { rng.u64(15..50) } else { rng.u64(1..15) };
            self.spell = Spell { until, loss, is_shuffled: rng.bool(), is_shut: rng.one_in(12) };
            self.troubled_at = if self.spell.is_shut { tick + 4 } else { self.troubled_at };
        }
    }

    /// When the last spell ends that is bad enough to hold the session up.
    pub fn severe_until(&self) -> u64 {
        let is_severe = self.spell.loss.iter().any(|&loss| loss > 0.1) || self.delay > 1;
        if is_severe { self.spell.until + LATEST } else { 0 }
    }

    pub fn size(&self, tick: u64) -> usize {
        if self.spell.is_shut && tick < self.spell.until { 0 } else { self.size }
    }

    pub fn send(&mut self, way: usize, tick: u64, datagram: &[u8], rng: &mut Rng, tally: &mut Tally) {
        let spell = if tick < self.spell.until { self.spell } else { Spell::default() };
        let copies = if rng.f64() < spell.loss[way] { 0 } else { 1 + usize::from(spell.is_shuffled && rng.one_in(4)) };
        tally.note(["datagrams lost", "datagrams", "datagrams repeated"][copies]);
        if copies == 0 || spell.is_shuffled {
            self.troubled_at = self.troubled_at.max(tick + if spell.is_shuffled { LATEST } else { 0 });
        }
        for _ in 0..copies {
            let (flying, is_late) = (&mut self.flying[way], spell.is_shuffled && rng.one_in(3));
            let place = if spell.is_shuffled { rng.usize(..=flying.len()) } else { flying.len() };
            flying
                .insert(place, (tick + self.delay + if is_late { rng.u64(1..=LATEST) } else { 0 }, datagram.to_vec()));
        }
    }

    pub fn receive(&mut self, way: usize, tick: u64) -> Option<Vec<u8>> {
        let due = self.flying[way].iter().position(|&(due, _)| due <= tick)?;
        Some(self.flying[way].remove(due).1)
    }
}
