//! Rings around a viewpoint, whose updates wait for every so many ticks.
//!
//! Ring 0 never waits. A client has everything in ring k up to that ring's `since`, so an entity that moves inwards is
//! brought up to date at once. The rings themselves move only in a frame that has sent all of them.
//!
//! Invariant: no ring's `since` is before that of a ring outside it, so an entity that moves outwards misses nothing.

use std::sync::Arc;

use smallvec::SmallVec;

use super::shape::distance_squared;
use crate::base::Tick;
use crate::base::geometry::Fine;
use crate::schema::rules::{Layout, Ring};

#[derive(Debug, Default)]
pub(crate) struct Bands {
    pub(super) anchor: Fine,
    /// In fine units. It is 1 for an observer that is no Sphere.
    pub(super) radius_squared: f32,
    layout: Option<Arc<Layout>>,
    /// For rings 1 and up.
    since: SmallVec<[Tick; 2]>,
}

impl Bands {
    /// Starts afresh, for a client that has all up to `tick`. `radius` is in fine units.
    pub(super) fn lay_out(&mut self, layout: Option<&Arc<Layout>>, anchor: Fine, radius: Option<f64>, tick: Tick) {
        if !self.has(layout) {
            self.layout = layout.cloned();
        }
        (self.anchor, self.radius_squared) = (anchor, radius.map_or(1.0, |radius| (radius * radius) as f32));
        self.since = SmallVec::from_elem(tick, self.outer().len());
    }

    #[inline]
    fn has(&self, layout: Option<&Arc<Layout>>) -> bool {
        self.layout.as_ref().map(Arc::as_ptr) == layout.map(Arc::as_ptr)
    }

    /// Whether they must be laid out afresh now: they are not these, or their viewpoint is half way to their first edge.
    #[inline]
    pub(super) fn is_outdated(&self, layout: Option<&Arc<Layout>>, anchor: Fine) -> bool {
        let has_strayed = |layout: &Arc<Layout>| {
            let is_sphere = self.radius_squared != 1.0;
            is_sphere
                && distance_squared(anchor, self.anchor) > (layout.nearest / 2.0).powi(2) as f32 * self.radius_squared
        };
        !self.has(layout) || layout.is_some_and(has_strayed)
    }

    /// Rings 1 and up.
    #[inline]
    pub(super) fn outer(&self) -> &[Ring] {
        self.layout.as_ref().map_or(&[], |layout| &layout.rings)
    }

    /// Each outer ring's edge as the square of its share of the radius, if those are the same for all classes.
    #[inline]
    pub(super) fn circles(&self) -> Option<&[f32]> {
        self.layout.as_ref().map_or(Some(&[]), |layout| layout.circles.as_deref())
    }

    #[inline(always)]
    pub(super) fn ring(&self, at: Fine, class: impl FnOnce() -> u8) -> usize {
        let Some(circles) = self.circles() else { return self.ring_of_class(at, class()) };
        let (away, mut ring) = (distance_squared(at, self.anchor), 0);
        for edge in circles {
            ring += usize::from(away > edge * self.radius_squared);
        }
        ring
    }

    fn ring_of_class(&self, at: Fine, class: u8) -> usize {
        let is_beyond = |ring: &&Ring| {
            let edge = ring.edges.iter().find(|edge| edge.classes >> class & 1 != 0);
            edge.is_some_and(|edge| distance_squared(at, self.anchor) > edge.beyond_squared * self.radius_squared)
        };
        self.outer().iter().take_while(is_beyond).count()
    }

    /// The last tick whose changes the client has for a ring.
    #[inline]
    pub(super) fn since(&self, ring: usize, synced: Tick) -> Tick {
        if ring == 0 { synced } else { self.since[ring - 1] }
    }

    #[inline]
    pub fn oldest(&self, synced: Tick) -> Tick {
        self.since.last().copied().unwrap_or(synced)
    }

    /// How many outer rings a frame of `tick` sends, from the first on. Their turns are the same for every session, so
    /// that records can be shared, and each ring's count starts over with the turn of the ring outside it.
    #[inline]
    pub fn due(&self, tick: Tick) -> usize {
        let mut since_turn = tick.0;
        let is_due = |(ring, since): (&Ring, &Tick)| {
            since_turn =
                if ring.period.is_power_of_two() { since_turn & (ring.period - 1) } else { since_turn % ring.period };
            tick - since_turn > *since
        };
        self.outer().iter().zip(&self.since).rposition(is_due).map_or(0, |ring| ring + 1)
    }

    pub(super) fn mark_sent(&mut self, ring: usize, tick: Tick) {
        self.since[ring - 1] = tick;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::schema::rules::Rules;

    fn bands(declared: &str) -> Bands {
        let schema = format!(
            r#"tick_hz = 20
            archetypes = {{ A.position = "moving", B.position = "moving" }}
            profiles.near = {{ sphere.radius = 50.0, of = ["A", "B"], bands = {declared} }}"#
        );
        let (rules, mut bands) = (Rules::compile(&toml::from_str(&schema).unwrap()).unwrap(), Bands::default());
        bands.lay_out(rules.variants[0].layout(0), [0; 3], Some(100.0), Tick(0));
        bands
    }

    #[test]
    fn an_archetype_with_bands_of_its_own_has_no_others() {
        let bands = bands(r#"[{ every = 2, beyond = 0.25 }, { every = 7, beyond = 0.5, of = ["B"] }]"#);
        assert_eq!([0, 1].map(|class| [25, 26, 51].map(|x| bands.ring([x, 0, 0], || class))), [[0, 1, 1], [0, 0, 2]]);
    }

    #[test]
    fn a_ring_goes_with_those_outside_it_and_never_waits_longer_than_its_period() {
        let mut bands = bands("[{ every = 2, beyond = 0.25 }, { every = 5, beyond = 0.5 }]");
        let mut send = |tick| {
            let due = bands.due(Tick(tick));
            (1..=due).for_each(|ring| bands.mark_sent(ring, Tick(tick)));
            due
        };
        assert_eq!([1, 2, 3, 4, 5, 6, 7, 8, 12].map(&mut send), [0, 1, 0, 1, 2, 0, 1, 0, 2]);
    }
}
