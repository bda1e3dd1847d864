//! Rings around a viewpoint, whose updates wait for every 2nd, 4th or 8th tick.
//!
//! Ring 0 never waits. A client has everything in ring k up to that ring's `since`, so an entity that moves inwards is
//! brought up to date at once. The rings themselves move only in a frame that has sent all of them.

use super::shape::distance_squared;
use crate::base::Tick;
use crate::base::geometry::Fine;

/// A threshold that every entity is beyond.
pub(crate) const EVERYWHERE: f64 = -1.0;

/// Each band's period, and the fraction of the radius that it lies beyond, both rising.
pub(crate) type Layout = [Option<(u8, f64)>; 2];

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Band {
    pub beyond_squared: f32,
    period: u8,
    since: Tick,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Bands {
    pub(super) anchor: Fine,
    len: u8,
    bands: [Band; 2],
}

impl Bands {
    /// `radius` is in fine units; without one, the first band covers everything.
    pub(super) fn new(layout: Layout, anchor: Fine, radius: Option<f64>, tick: Tick) -> Self {
        let mut bands = Self { anchor, ..Self::default() };
        for (period, beyond) in layout.into_iter().flatten().take(if radius.is_some() { 2 } else { 1 }) {
            let beyond = radius.filter(|_| beyond != EVERYWHERE).map_or(EVERYWHERE, |radius| (radius * beyond).powi(2));
            bands.bands[usize::from(bands.len)] = Band { beyond_squared: beyond as f32, period, since: tick };
            bands.len += 1;
        }
        bands
    }

    /// Rings 1 and up.
    #[inline]
    pub(super) fn outer(&self) -> &[Band] {
        &self.bands[..self.len.into()]
    }

    #[inline]
    pub(super) fn ring(&self, at: Fine) -> usize {
        self.outer().iter().filter(|band| distance_squared(at, self.anchor) > band.beyond_squared).count()
    }

    /// The last tick whose changes the client has for a ring.
    #[inline]
    pub(super) fn since(&self, ring: usize, synced: Tick) -> Tick {
        if ring == 0 { synced } else { self.bands[ring - 1].since }
    }

    #[inline]
    pub fn oldest(&self, synced: Tick) -> Tick {
        self.since(self.len.into(), synced)
    }

    /// Each outer ring that a frame of `tick` sends, with its `since`.
    #[inline]
    pub fn due(self, tick: Tick) -> impl Iterator<Item = (usize, Tick)> {
        let is_due = move |band: &Band| tick.0 / u64::from(band.period) > band.since.0 / u64::from(band.period);
        (1..=self.len.into())
            .zip(self.bands)
            .filter(move |(_, band)| is_due(band))
            .map(|(ring, band)| (ring, band.since))
    }

    pub(super) fn mark_sent(&mut self, ring: usize, tick: Tick) {
        self.bands[ring - 1].since = tick;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ring_is_due_once_in_each_of_its_periods() {
        let mut bands = Bands::new([Some((2, 0.25)), Some((4, 0.5))], [0; 3], Some(100.0), Tick(4));
        assert_eq!([25, 26, 51].map(|x| bands.ring([x, 0, 0])), [0, 1, 2]);
        let mut send = |tick| {
            bands
                .due(Tick(tick))
                .map(|(ring, since)| (bands.mark_sent(ring, Tick(tick)), since.0).1)
                .collect::<Vec<_>>()
        };
        assert_eq!([5, 6, 7, 9].map(&mut send), [vec![], vec![4], vec![], vec![6, 4]]);
    }
}
