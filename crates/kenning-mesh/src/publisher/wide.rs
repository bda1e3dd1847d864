//! Which gateways a wide entity reaches.

use super::topics::Topics;
use super::{Extent, Mask, Region, Topic};

/// The radius is stretched by this much, for the engine's hysteresis and for the way that it goes between matches.
const STRETCH: f64 = 1.1;
const WAY_BETWEEN_MATCHES: f64 = 0.04;

/// A wide entity's place and radius.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Wide {
    /// The space that it is in.
    pub space: u64,
    /// In metres.
    pub point: [f64; 3],
    /// In metres.
    pub radius: f64,
}

impl Wide {
    fn distance_squared(&self, [low, high]: Extent) -> f64 {
        (0..3).map(|axis| (low[axis] - self.point[axis]).max(self.point[axis] - high[axis]).max(0.0).powi(2)).sum()
    }

    fn touches(&self, region: Region, extent: impl Fn(Region) -> Option<Extent>) -> bool {
        region.space == self.space
            && extent(region).is_some_and(|extent| self.distance_squared(extent) <= (self.radius * STRETCH).powi(2))
    }
}

pub(super) struct Reach {
    pub wide: Wide,
    pub matched: Option<Wide>,
    pub mask: Mask,
}

impl Reach {
    /// Its mask now. Unless it has changed or is due, only the foci that have just been subscribed are tried.
    pub fn rematch(&mut self, topics: &Topics, extent: impl Fn(Region) -> Option<Extent>) -> Mask {
        let wide = self.wide;
        let still_holds = self.matched.is_some_and(|old| {
            (old.space, old.radius) == (wide.space, wide.radius)
                && wide.distance_squared([old.point; 2]) <= (wide.radius * WAY_BETWEEN_MATCHES).powi(2)
        });
        let add = |mask: Mask, (region, wanted): (Region, Mask)| match (wanted - mask).is_empty() {
            false if wide.touches(region, &extent) => mask | wanted,
            _ => mask,
        };
        if !still_holds {
            self.matched = Some(wide);
            return topics.foci_in(wide.space).fold(Mask::default(), add);
        }
        let new_foci = topics.noted.iter().filter_map(|&index| match topics[index].topic {
            Topic::Focus(region) => Some((region, topics[index].wanted)),
            _ => None,
        });
        new_foci.fold(self.mask, add)
    }
}
