//! What an observer covers. The scalar and vector tests do the same arithmetic in the same order, so they agree to the
//! bit.

use std::sync::Arc;

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16};

use super::hull::Hull;
use crate::base::RealmKey;
use crate::base::geometry::{Bounds, Cell, Fine, Metric};
use crate::delta::{Topic, Topics, regions_around};
use crate::replica::World;
use crate::schema::rules::RealmRules;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Shape {
    #[default]
    Nothing,
    World,
    Sphere {
        anchor: Fine,
        radius_squared: f32,
        reach: i32,
    },
    Hull {
        hull: Arc<Hull>,
        /// The near budget keeps the cells whose squared distance from the anchor's, in cells, is at most this.
        cut: i32,
    },
}

pub(super) const UNCUT: i32 = i32::MAX;

/// How much of a cell a shape covers. `Edge` is always a safe answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cover {
    Outside,
    Edge,
    Inside,
}

#[inline(always)]
pub(super) fn distance_squared(a: Fine, b: Fine) -> f32 {
    let [x, y, z] = [0, 1, 2].map(|axis| (a[axis] - b[axis]) as f32);
    x * x + y * y + z * z
}

#[inline(always)]
pub(super) fn cells_apart_squared(a: Cell, b: Cell) -> i32 {
    (0..3).map(|axis| (a[axis] - b[axis]).pow(2)).sum()
}

impl Shape {
    pub fn sphere(anchor: Fine, radius: f64) -> Self {
        Self::Sphere { anchor, radius_squared: (radius * radius) as f32, reach: (radius * 1.0001) as i32 + 1 }
    }

    #[inline]
    pub fn bounds(&self) -> Bounds {
        match self {
            Self::Nothing => Bounds::EMPTY,
            Self::World => Bounds::EVERYWHERE,
            Self::Sphere { anchor, reach, .. } => Bounds::around(*anchor, *reach),
            Self::Hull { hull, .. } => hull.bounds,
        }
    }

    /// A Sphere's anchor and squared radius.
    #[inline(always)]
    pub(super) fn as_ball(&self) -> Option<(Fine, f32)> {
        match *self {
            Self::Sphere { anchor, radius_squared, .. } => Some((anchor, radius_squared)),
            _ => None,
        }
    }

    pub fn anchor(&self) -> Fine {
        match self {
            Self::Nothing | Self::World => [0; 3],
            Self::Sphere { anchor, .. } => *anchor,
            Self::Hull { hull, .. } => hull.anchor,
        }
    }

    #[inline(always)]
    pub fn contains(&self, at: Fine) -> bool {
        match self {
            Self::Nothing => false,
            Self::World => true,
            Self::Sphere { anchor, radius_squared, .. } => distance_squared(at, *anchor) <= *radius_squared,
            Self::Hull { hull, cut } => hull.contains(at) && hull.cells_from_middle_squared(at) <= *cut,
        }
    }

    #[inline(always)]
    pub(super) fn cover(&self, cell: Cell, metric: &Metric) -> Cover {
        let cell = metric.cell_bounds(cell);
        match self {
            Self::Nothing => Cover::Outside,
            Self::World => Cover::Inside,
            Self::Sphere { anchor, .. } if !self.contains(cell.nearest(*anchor)) => Cover::Outside,
            Self::Sphere { anchor, .. } if self.contains(cell.farthest(*anchor)) => Cover::Inside,
            Self::Sphere { .. } => Cover::Edge,
            Self::Hull { hull, cut } => match hull.cover(cell) {
                Cover::Edge | Cover::Inside if hull.cells_from_middle_squared(cell.low) > *cut => Cover::Outside,
                cover => cover,
            },
        }
    }

    /// The cells that it may cover part of.
    pub(super) fn cells(&self, metric: &Metric) -> impl Iterator<Item = Cell> {
        metric.cells_in(self.bounds()).points().filter(|&cell| self.cover(cell, metric) != Cover::Outside)
    }

    /// Visits the topics that make up what it covers, and `margin` cells around it.
    #[inline]
    pub(super) fn visit_topics(&self, realm: &RealmRules, margin: i32, mut visit: impl FnMut(Topics)) {
        match self {
            Self::Nothing => {}
            Self::World => visit(Topics::One(Topic::Space(realm.space))),
            Self::Sphere { .. } | Self::Hull { .. } => {
                visit(Topics::Regions(realm.space, regions_around(&realm.metric, self.bounds(), margin)));
                visit(Topics::Foci(
                    realm.space,
                    regions_around(&realm.metric, Bounds::around(self.anchor(), 0), margin),
                ));
            }
        }
    }

    /// Whether all that it covers is here.
    #[inline]
    pub(super) fn is_ready(&self, realm: Option<RealmKey>, world: &World<'_>) -> bool {
        let mut is_ready = true;
        if let Some(realm) = world.realm(realm.filter(|_| world.is_mirrored())) {
            self.visit_topics(realm, 0, |topics| is_ready &= world.are_ready(topics));
        }
        is_ready
    }

    /// A bit for each of `points` that it contains.
    #[inline(always)]
    pub(super) fn test<S: Simd, const DIMENSIONS: usize>(&self, points: &Points<S, DIMENSIONS>) -> u64 {
        match self {
            Self::Nothing => 0,
            Self::World => points.0[0].simd_ge(0).to_bitmask(),
            Self::Sphere { anchor, radius_squared, .. } => points.within((*anchor, *radius_squared)),
            Self::Hull { hull, cut } => points.in_hull(hull, *cut),
        }
    }
}

/// A vector of positions.
#[derive(Clone, Copy)]
pub(super) struct Points<S: Simd, const DIMENSIONS: usize>(pub [i32x16<S>; DIMENSIONS]);

impl<S: Simd, const DIMENSIONS: usize> Points<S, DIMENSIONS> {
    #[inline(always)]
    fn offset(&self, anchor: Fine, axis: usize) -> f32x16<S> {
        (self.0[axis] - anchor[axis]).to_float()
    }

    #[inline(always)]
    pub fn distance_squared(&self, anchor: Fine) -> f32x16<S> {
        let mut sum = self.offset(anchor, 0) * self.offset(anchor, 0);
        for axis in 1..DIMENSIONS {
            sum += self.offset(anchor, axis) * self.offset(anchor, axis);
        }
        sum
    }

    #[inline(always)]
    pub fn within(&self, (anchor, radius_squared): (Fine, f32)) -> u64 {
        self.distance_squared(anchor).simd_le(radius_squared).to_bitmask()
    }

    /// How far out from `anchor` each is along a normal.
    #[inline(always)]
    pub fn height(&self, anchor: Fine, normal: [f32; 3]) -> f32x16<S> {
        let mut height = self.offset(anchor, 0) * normal[0];
        for (axis, &component) in normal[..DIMENSIONS].iter().enumerate().skip(1) {
            height += self.offset(anchor, axis) * component;
        }
        height
    }

    /// With `margin` added to every side.
    #[inline(always)]
    pub fn within_bounds(&self, Bounds { low, high }: Bounds, margin: i32) -> u64 {
        let mut inside = u64::MAX;
        for (axis, along) in self.0.iter().enumerate() {
            inside &= (along.simd_ge(low[axis] - margin) & along.simd_le(high[axis] + margin)).to_bitmask();
        }
        inside
    }

    #[inline(always)]
    pub fn within_cut(&self, hull: &Hull, cut: i32) -> u64 {
        let mut apart = i32x16::splat(self.0[0].token(), 0);
        for (axis, along) in self.0.iter().enumerate() {
            let cells = (*along >> hull.cell_shift) - (hull.anchor[axis] >> hull.cell_shift);
            apart += cells * cells;
        }
        apart.simd_le(cut).to_bitmask()
    }

    #[inline(always)]
    fn in_hull(&self, hull: &Hull, cut: i32) -> u64 {
        let mut inside = self.within_bounds(hull.bounds, 0);
        for plane in &hull.planes {
            inside &= self.height(hull.anchor, plane.normal).simd_le(plane.offset).to_bitmask();
        }
        if cut == UNCUT { inside } else { inside & self.within_cut(hull, cut) }
    }
}
