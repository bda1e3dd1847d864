//! Realms and shapes, by brute force.

use std::array::from_fn;

use fastrand::Rng;
use kenning_core::Realm;

use crate::dice::Dice;
use crate::families::LONGEST_OFFSET;

pub type Point = [f64; 3];

pub const FIRST_REALM: &str = "first";
pub const INDOORS: &str = "indoors";
pub const VOID: &str = "void";

#[derive(Clone, Debug)]
pub struct Space {
    pub min: Point,
    pub max: Point,
    pub axes: usize,
    /// How many axes distances are measured on.
    pub tested_axes: usize,
    pub cell: f64,
    pub bits: u8,
    pub kind: Option<&'static str>,
    pub is_below_first: bool,
    /// The side of its fog tiles.
    pub fog: Option<f64>,
    /// Where most of what lives here gathers, and how far it spreads.
    crowd: (Point, f64),
}

impl Space {
    pub fn draw(rng: &mut Rng, is_first: bool, may_have_fog: bool) -> Self {
        let (cell, side) = (rng.pick(&[20.0, 25.0, 32.0]), rng.pick(&[90.0, 200.0, 256.0, 333.0, 1500.0]));
        let (axes, tested_axes, height) = rng.pick(&[(2, 2, 0.0), (2, 2, 0.0), (3, 2, cell * 0.75), (3, 3, 85.0)]);
        let corner = rng.pick(&[0.0, -100.0, 70_000.5]);
        let min = [corner, -corner, if axes == 3 { -10.0 } else { 0.0 }];
        let max = [min[0] + side, min[1] + side * rng.pick(&[1.0, 0.7]), min[2] + height];
        Self {
            min,
            max,
            axes,
            tested_axes,
            cell,
            bits: rng.pick(&[24, 24, 32, 16, 12]),
            kind: rng.pick(&[None, None, None, Some(INDOORS), Some(INDOORS), Some(VOID)]).filter(|_| !is_first),
            is_below_first: !is_first && rng.bool(),
            fog: (may_have_fog && !rng.one_in(5))
                .then(|| rng.pick(&[2.0, 3.0, 7.0, 16.0f64]).max((side / 170.0).ceil())),
            crowd: (from_fn(|axis| rng.between(min[axis], max[axis])), rng.pick(&[15.0, 80.0, 150.0])),
        }
    }

    pub fn declaration(&self) -> Realm {
        let (min, max) = (self.min, self.max);
        let realm =
            if self.axes == 2 { Realm::flat([min[0], min[1]], [max[0], max[1]]) } else { Realm::volume(min, max) };
        let realm = self.kind.into_iter().fold(realm.cell(self.cell).position_bits(self.bits), Realm::kind);
        let realm = self.fog.into_iter().fold(realm, Realm::fog);
        if self.is_below_first { realm.parent(FIRST_REALM) } else { realm }
    }

    pub fn quantum(&self) -> f64 {
        (self.max[0] - self.min[0]) / 2f64.powi(self.bits.into())
    }

    /// How far rounding may move a distance.
    pub fn rounding(&self) -> f64 {
        0.005
    }

    pub fn distance(&self, from: Point, to: Point) -> f64 {
        length(from_fn(|axis| if axis < self.tested_axes { to[axis] - from[axis] } else { 0.0 }))
    }

    pub fn distance_to_box(&self, from: Point, low: Point, high: Point) -> f64 {
        self.distance(from, from_fn(|axis| from[axis].clamp(low[axis], high[axis])))
    }

    pub fn clamp(&self, point: Point) -> Point {
        from_fn(|axis| point[axis].clamp(self.min[axis], self.max[axis]))
    }

    /// The offsets that a child may have here.
    pub fn deck(&self) -> Self {
        let max = from_fn(|axis| if axis < self.axes { LONGEST_OFFSET } else { 0.0 });
        Self { min: max.map(|it| 0.0 - it), max, ..self.clone() }
    }

    pub fn near(&self, rng: &mut Rng, point: Point, spread: f64) -> Point {
        self.clamp(point.map(|coordinate| coordinate + rng.between(-spread, spread)))
    }

    pub fn somewhere(&self, rng: &mut Rng) -> Point {
        match rng.u32(..10) {
            0..=5 => self.near(rng, self.crowd.0, self.crowd.1),
            6 => {
                let point = self.near(rng, self.crowd.0, self.crowd.1);
                let corner = |axis: usize| ((point[axis] - self.min[axis]) / self.cell).round() * self.cell;
                self.clamp(from_fn(|axis| self.min[axis] + corner(axis)))
            }
            _ => from_fn(|axis| rng.between(self.min[axis], self.max[axis])),
        }
    }
}

pub fn minus(a: Point, b: Point) -> Point {
    from_fn(|axis| a[axis] - b[axis])
}

fn dot(a: Point, b: Point) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

pub fn length(a: Point) -> f64 {
    dot(a, a).sqrt()
}

/// A footprint's convex hull, as every plane through its vertices that has them all on one side.
#[derive(Debug)]
pub struct Hull {
    pub centre: Point,
    pub low: Point,
    pub high: Point,
    planes: Vec<(Point, Point)>,
}

impl Hull {
    /// `None` if it is degenerate. Footprints are symmetric about their centre, so that every centroid is the same.
    pub fn new(vertices: &[Point], max_edge: f64, space: &Space) -> Option<Self> {
        let flatten = |vertex: &Point| from_fn(|axis| if axis < space.tested_axes { vertex[axis] } else { 0.0 });
        let vertices: Vec<Point> = vertices.iter().map(flatten).collect();
        let extreme = |choose: fn(f64, f64) -> f64| -> Point {
            from_fn(|axis| vertices.iter().map(|vertex| vertex[axis]).reduce(choose).unwrap())
        };
        let (low, high) = (extreme(f64::min), extreme(f64::max));
        let (centre, sides): (Point, _) = (from_fn(|axis| (low[axis] + high[axis]) / 2.0), minus(high, low));
        if sides[..space.tested_axes].contains(&0.0) {
            return None;
        }
        let scale = (max_edge / sides.into_iter().fold(0.0, f64::max)).min(1.0);
        let shrink = |point: Point| from_fn(|axis| centre[axis] + (point[axis] - centre[axis]) * scale);
        let vertices: Vec<Point> = vertices.iter().copied().map(shrink).collect();
        let mut planes = Vec::new();
        for &a in &vertices {
            let edges: Vec<Point> = vertices.iter().map(|&vertex| minus(vertex, a)).collect();
            let others = if space.tested_axes == 2 { &[[0.0, 0.0, 1.0]][..] } else { &edges };
            for (u, v) in edges.iter().flat_map(|u| others.iter().map(move |v| (u, v))) {
                let normal: Point = from_fn(|i| u[(i + 1) % 3] * v[(i + 2) % 3] - u[(i + 2) % 3] * v[(i + 1) % 3]);
                let unit = normal.map(|part| part / length(normal));
                if length(normal) > 1e-6 && edges.iter().all(|&edge| dot(edge, unit) < 1e-6) {
                    planes.push((a, unit));
                }
            }
        }
        Some(Self { centre, low: shrink(low), high: shrink(high), planes })
    }

    /// How far a point is past the plane that it is farthest past. It is negative inside.
    pub fn excess(&self, point: Point) -> f64 {
        self.planes.iter().map(|&(on, normal)| dot(minus(point, on), normal)).fold(f64::MIN, f64::max)
    }
}
