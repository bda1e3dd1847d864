//! A client's footprint as a convex hull, clamped to its profile's maximum edge.

use super::shape::{Cover, cells_apart_squared};
use crate::base::geometry::{Bounds, Fine, Metric};

/// A point this near a plane is on it, in a footprint that has been scaled to a size of 1.
const FLAT: f64 = 1e-9;
/// Fine units added to every side, so that rounding loses nothing that lies on it.
const ALLOWANCE: i32 = 2;

type Vector = [f64; 3];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Plane {
    pub normal: [f32; 3],
    /// How far out from the anchor it is.
    pub offset: f32,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Hull {
    /// In metres.
    pub centroid: [f64; 3],
    pub(super) anchor: Fine,
    pub(super) bounds: Bounds,
    pub(super) planes: Vec<Plane>,
    pub(super) cell_shift: u32,
}

impl Hull {
    /// `None` if the footprint has no area, or in a volumetric realm no volume.
    pub fn new(vertices: &[Vector], max_edge: f64, metric: &Metric) -> Option<Self> {
        let points: Vec<Vector> =
            vertices.iter().map(|&[x, y, z]| [x, y, if metric.volumetric { z } else { 0.0 }]).collect();
        let extreme =
            |pick: fn(f64, f64) -> f64| points.iter().copied().reduce(|a, b| each(|axis| pick(a[axis], b[axis])));
        let (low, high) = (extreme(f64::min)?, extreme(f64::max)?);
        let size = minus(high, low).into_iter().fold(0.0, f64::max);
        if !size.is_normal() {
            return None;
        }
        let unit: Vec<Vector> = points.iter().map(|&point| scaled(minus(point, low), 1.0 / size)).collect();
        let within = (!metric.volumetric).then_some([0.0, 0.0, 1.0]);
        let (_, middle) = measure(&unit, within)?;

        let fine_per_unit = size.min(max_edge) * metric.scale;
        let centroid = each(|axis| low[axis] + middle[axis] * size);
        let anchor = metric.fine(centroid);
        let corner = |corner: Vector, outwards: i32| {
            let offset = minus(scaled(minus(corner, low), 1.0 / size), middle);
            [0, 1, 2].map(|axis| anchor[axis] + (offset[axis] * fine_per_unit) as i32 + outwards)
        };
        let plane = |face: &Face| Plane {
            normal: face.normal.map(|component| component as f32),
            offset: (face.height_above(middle) * fine_per_unit * 1.000_001) as f32 + ALLOWANCE as f32,
        };
        // The bounds stand for a face that is square to an axis.
        let is_slanted = |face: &&Face| face.normal.iter().filter(|&&component| component != 0.0).count() > 1;
        Some(Self {
            centroid,
            anchor,
            bounds: Bounds { low: corner(low, -ALLOWANCE), high: corner(high, ALLOWANCE) },
            planes: faces(&unit, within).iter().filter(is_slanted).map(plane).collect(),
            cell_shift: metric.cell_shift,
        })
    }

    #[inline]
    fn is_behind(&self, plane: &Plane, at: Fine) -> bool {
        let [x, y, z] = [0, 1, 2].map(|axis| (at[axis] - self.anchor[axis]) as f32 * plane.normal[axis]);
        x + y + z <= plane.offset
    }

    #[inline]
    pub fn contains(&self, at: Fine) -> bool {
        self.bounds.contains(at) && self.planes.iter().all(|plane| self.is_behind(plane, at))
    }

    /// For a point in or beside its bounds.
    #[inline]
    pub(super) fn cells_from_middle_squared(&self, at: Fine) -> i32 {
        cells_apart_squared(at.map(|fine| fine >> self.cell_shift), self.anchor.map(|fine| fine >> self.cell_shift))
    }

    pub(super) fn cover(&self, cell: Bounds) -> Cover {
        let corner = |plane: &Plane, is_outer: bool| {
            [0, 1, 2].map(|axis| if (plane.normal[axis] > 0.0) == is_outer { cell.high[axis] } else { cell.low[axis] })
        };
        let all_behind =
            |is_outer: bool| self.planes.iter().all(|plane| self.is_behind(plane, corner(plane, is_outer)));
        if !self.bounds.contains(cell.nearest(self.anchor)) || !all_behind(false) {
            Cover::Outside
        } else if self.bounds.contains(cell.low) && self.bounds.contains(cell.high) && all_behind(true) {
            Cover::Inside
        } else {
            Cover::Edge
        }
    }
}

/// A side of a polygon, or a face of a solid.
struct Face {
    normal: Vector,
    points: Vec<Vector>,
}

impl Face {
    fn height_above(&self, point: Vector) -> f64 {
        dot(self.normal, minus(self.points[0], point))
    }
}

/// The faces of the hull of `points`, or its sides if they lie `within` a plane with that normal. With 16 points at
/// most, trying every candidate is quick, and repeated, collinear and coplanar points need no special case.
fn faces(points: &[Vector], within: Option<Vector>) -> Vec<Face> {
    let mut faces: Vec<Face> = Vec::new();
    for (first, &a) in points.iter().enumerate() {
        for (second, &b) in points.iter().enumerate().skip(first + 1) {
            let thirds = points[second + 1..].iter().filter(|_| within.is_none()).map(|&c| minus(c, a));
            for across in thirds.chain(within) {
                let normal = cross(minus(b, a), across);
                let length = dot(normal, normal).sqrt();
                for normal in [1.0, -1.0].map(|sign| scaled(normal, sign / length)) {
                    let height = |point: &Vector| dot(normal, minus(*point, a));
                    let is_new = || faces.iter().all(|face| dot(face.normal, normal) < 1.0 - f64::EPSILON * 16.0);
                    if length > FLAT && points.iter().all(|point| height(point) <= FLAT) && is_new() {
                        faces.push(Face {
                            normal,
                            points: points.iter().copied().filter(|point| height(point) >= -FLAT).collect(),
                        });
                    }
                }
            }
        }
    }
    faces
}

/// The hull's area or volume and its centroid, as the sum of a cone on each face.
fn measure(points: &[Vector], within: Option<Vector>) -> Option<(f64, Vector)> {
    let apex = each(|axis| points.iter().map(|point| point[axis]).sum::<f64>() / points.len() as f64);
    let dimensions = if within.is_some() { 2.0 } else { 3.0 };
    let (mut total, mut moment) = (0.0, [0.0; 3]);
    for face in faces(points, within) {
        let base = match within {
            Some(normal) => measure_side(&face.points, cross(normal, face.normal)),
            None => measure(&face.points, Some(face.normal)),
        };
        let Some((size, middle)) = base else { continue };
        let cone = size * face.height_above(apex) / dimensions;
        total += cone;
        moment = each(|axis| moment[axis] + cone * (apex[axis] + dimensions * middle[axis]) / (dimensions + 1.0));
    }
    (total > 4.0 * FLAT).then(|| (total, scaled(moment, 1.0 / total)))
}

fn measure_side(points: &[Vector], along: Vector) -> Option<(f64, Vector)> {
    let order = |a: &&Vector, b: &&Vector| dot(**a, along).total_cmp(&dot(**b, along));
    let (&start, &end) = (points.iter().min_by(order)?, points.iter().max_by(order)?);
    Some((dot(minus(end, start), along), each(|axis| (start[axis] + end[axis]) / 2.0)))
}

fn each(component: impl FnMut(usize) -> f64) -> Vector {
    std::array::from_fn(component)
}

fn minus(a: Vector, b: Vector) -> Vector {
    each(|axis| a[axis] - b[axis])
}

fn scaled(a: Vector, factor: f64) -> Vector {
    a.map(|component| component * factor)
}

fn dot(a: Vector, b: Vector) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

fn cross(a: Vector, b: Vector) -> Vector {
    each(|axis| a[(axis + 1) % 3] * b[(axis + 2) % 3] - a[(axis + 2) % 3] * b[(axis + 1) % 3])
}
