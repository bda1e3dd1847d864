//! The shape that a search of the past is about: a ray, or a point.

use crate::base::Entity;
use crate::base::geometry::Metric;

/// An entity that a search of the past has found.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Hit {
    /// Which it is.
    pub entity: Entity,
    /// Where it was.
    pub position: [f64; 3],
    /// How far it was from the point, or how far the ray had gone when it met the ball.
    pub distance: f64,
}

pub(crate) struct Segment {
    origin: [f64; 3],
    /// Of length 1. A point has none.
    direction: Option<[f64; 3]>,
    length: f64,
}

fn dot(a: [f64; 3], b: [f64; 3]) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

impl Segment {
    /// A `ray` is a direction and a length, which may be infinite. Gives `None` for one that can meet nothing.
    pub fn new(origin: [f64; 3], ray: Option<([f64; 3], f64)>, metric: &Metric) -> Option<Self> {
        let origin = Some(metric.confine(origin)).filter(|origin| dot(*origin, *origin).is_finite())?;
        let Some((direction, length)) = ray else { return Some(Self { origin, direction: None, length: 0.0 }) };
        let direction = metric.confine(direction);
        let norm = Some(dot(direction, direction).sqrt()).filter(|norm| norm.is_normal() && length >= 0.0)?;
        Some(Self { origin, direction: Some(direction.map(|it| it / norm)), length: length.min(f64::MAX) })
    }

    /// Its lowest and highest coordinates, widened by `margin`.
    pub(super) fn bounds(&self, margin: f64) -> [[f64; 3]; 2] {
        let end = |axis: usize| self.origin[axis] + self.direction.unwrap_or_default()[axis] * self.length;
        [
            std::array::from_fn(|axis| self.origin[axis].min(end(axis)) - margin),
            std::array::from_fn(|axis| self.origin[axis].max(end(axis)) + margin),
        ]
    }

    /// The [distance](Hit::distance) of a ball, if it touches.
    #[inline]
    pub(super) fn meets(&self, centre: [f64; 3], radius: f64) -> Option<f64> {
        let (offset, direction) = (std::array::from_fn(|axis| centre[axis] - self.origin[axis]), self.direction);
        let along = dot(offset, direction.unwrap_or_default());
        let squared_from = |at: f64| {
            let aside = std::array::from_fn(|axis| offset[axis] - direction.unwrap_or_default()[axis] * at);
            dot(aside, aside)
        };
        let nearest = squared_from(along.max(0.0).min(self.length));
        (radius >= 0.0 && nearest <= radius * radius).then(|| match direction {
            Some(_) => (along - (radius * radius - squared_from(along)).max(0.0).sqrt()).max(0.0),
            None => nearest.sqrt(),
        })
    }

    /// Its shadow on the ground, for a realm whose cells have no height.
    pub(super) fn flattened(&self) -> Self {
        let ([x, y, _], [across, up, _]) = (self.origin, self.direction.unwrap_or_default());
        let (origin, norm) = ([x, y, 0.0], across.hypot(up));
        Self { origin, direction: (norm > 0.0).then(|| [across / norm, up / norm, 0.0]), length: self.length * norm }
    }
}
