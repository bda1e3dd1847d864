//! Between a realm's metres and axes, and a scene's.

use godot::prelude::*;
use kenning_client::Pose;
use kenning_wire::pose::Facing;

use crate::failure::{Outcome, invalid};

pub const AXES_2D: i64 = 0;
pub const AXES_Z_UP: i64 = 1;
pub const AXES_SAME: i64 = 2;
pub const AXES_HINT: &str = "2D,3D with the realm's z up,3D with the same axes";
pub const PIXELS_PER_METRE: f64 = 100.0;
pub const ORIGIN: Pose = Pose { position: [0.0; 3], rotation: Pose::UNTURNED };

#[derive(Clone, Copy)]
pub enum Space {
    Screen { pixels_per_metre: f64 },
    ZUp,
    Same,
}

/// A node that has a place.
#[derive(Clone)]
pub enum Body {
    Flat(Gd<Node2D>),
    Solid(Gd<Node3D>),
}

impl Space {
    pub fn new(axes: i64, pixels_per_metre: f64) -> Outcome<Self> {
        match axes {
            AXES_2D if pixels_per_metre.is_normal() && pixels_per_metre > 0.0 => Ok(Self::Screen { pixels_per_metre }),
            AXES_2D => Err(invalid("`pixels_per_metre` must be above 0")),
            AXES_Z_UP => Ok(Self::ZUp),
            AXES_SAME => Ok(Self::Same),
            _ => Err(invalid("`axes` must be AXES_2D, AXES_Z_UP or AXES_SAME")),
        }
    }

    pub fn units_per_metre(self) -> f64 {
        if let Self::Screen { pixels_per_metre } = self { pixels_per_metre } else { 1.0 }
    }

    pub fn metres(self, length: f64) -> f64 {
        length / self.units_per_metre()
    }

    fn in_realm(self, [x, y, z]: [real; 3]) -> [f64; 3] {
        if let Self::ZUp = self { [x, -z, y] } else { [x, y, z] }.map(|length| self.metres(length.into()))
    }

    fn in_scene(self, [x, y, z]: [f64; 3]) -> [real; 3] {
        if let Self::ZUp = self { [x, z, -y] } else { [x, y, z] }.map(|it| (it * self.units_per_metre()) as real)
    }

    /// A script's point, offset or direction.
    pub fn point(self, point: &Variant) -> Outcome<[f64; 3]> {
        let (found, wanted) = match self {
            Self::Screen { .. } => (point.try_to_relaxed().map(|Vector2 { x, y }| [x, y, 0.0]), "2D, so a Vector2"),
            _ => (point.try_to_relaxed().map(|Vector3 { x, y, z }| [x, y, z]), "3D, so a Vector3"),
        };
        let refuse = |_| invalid(format_args!("a point cannot be {:?}: `axes` is {wanted}", point.get_type()));
        found.map(|point| self.in_realm(point)).map_err(refuse)
    }

    pub fn vector(self, point: [f64; 3]) -> Variant {
        match (self, self.in_scene(point)) {
            (Self::Screen { .. }, [x, y, _]) => Vector2::new(x, y).to_variant(),
            (_, point) => Vector3::from_array(point).to_variant(),
        }
    }

    /// A `Rect2` or an `AABB`.
    pub fn bounds(self, min: [f64; 3], max: [f64; 3]) -> Variant {
        let [a, b] = [min, max].map(|corner| Vector3::from_array(self.in_scene(corner)));
        match self {
            Self::Screen { .. } => Rect2::new(Vector2::new(a.x, a.y), Vector2::new(b.x - a.x, b.y - a.y)).to_variant(),
            _ => Aabb::new(a, b - a).abs().to_variant(),
        }
    }

    fn quaternion(self, [x, y, z, w]: [f64; 4]) -> Quaternion {
        let [x, y, z] = self.in_scene([x, y, z]);
        Quaternion::new(x, y, z, w as real)
    }

    /// A `Transform2D` or a `Transform3D`.
    pub fn transform(self, pose: Pose) -> Variant {
        let [x, y, z] = self.in_scene(pose.position);
        match self {
            Self::Screen { .. } => Transform2D::from_angle_origin(angle(pose) as real, Vector2::new(x, y)).to_variant(),
            _ => Transform3D::new(Basis::from_quaternion(self.quaternion(pose.rotation)), Vector3::new(x, y, z))
                .to_variant(),
        }
    }

    /// `None` for a node that is neither 2D nor 3D.
    pub fn body(self, node: &Gd<Node>) -> Outcome<Option<Body>> {
        let flat = node.clone().try_cast().map(Body::Flat);
        match (self, flat.or_else(|node| node.try_cast().map(Body::Solid))) {
            (Self::Screen { .. }, Ok(Body::Solid(_))) => Err(invalid("it is a Node3D, and `axes` is 2D")),
            (Self::ZUp | Self::Same, Ok(Body::Flat(_))) => Err(invalid("it is a Node2D, and `axes` is 3D")),
            (_, body) => Ok(body.ok()),
        }
    }

    pub fn global_pose(self, body: &Body) -> Pose {
        match body {
            Body::Flat(node) => self.flat_pose(node.get_global_position(), node.get_global_rotation()),
            Body::Solid(node) => self.solid_pose(node.get_global_transform()),
        }
    }

    pub fn local_pose(self, body: &Body) -> Pose {
        match body {
            Body::Flat(node) => self.flat_pose(node.get_position(), node.get_rotation()),
            Body::Solid(node) => self.solid_pose(node.get_transform()),
        }
    }

    fn flat_pose(self, Vector2 { x, y }: Vector2, angle: real) -> Pose {
        Pose { position: self.in_realm([x, y, 0.0]), rotation: turn(angle.into()) }
    }

    fn solid_pose(self, Transform3D { basis, origin }: Transform3D) -> Pose {
        // A node that is scaled to nothing has no rotation.
        let rotation = basis.determinant().is_normal().then(|| basis.get_quaternion());
        let Quaternion { x, y, z, w } = rotation.unwrap_or_default();
        let [x, y, z] = self.in_realm([x, y, z]);
        Pose { position: self.in_realm(origin.to_array()), rotation: [x, y, z, w.into()] }
    }

    /// Sets a node's own position. A flat realm leaves it its height.
    pub fn place(self, body: &Body, [x, y, z]: [f64; 3], is_flat: bool) {
        match body.clone() {
            Body::Flat(mut node) => {
                let [x, y, _] = self.in_scene([x, y, z]);
                node.set_position(Vector2::new(x, y));
            }
            Body::Solid(mut node) => {
                let z = if is_flat { self.in_realm(node.get_position().to_array())[2] } else { z };
                node.set_position(Vector3::from_array(self.in_scene([x, y, z])));
            }
        }
    }

    /// Sets a node's own rotation.
    pub fn turn(self, body: &Body, pose: Pose) {
        match body.clone() {
            Body::Flat(mut node) if node.is_instance_valid() => node.set_rotation(angle(pose) as real),
            Body::Solid(mut node) if node.is_instance_valid() => node.set_quaternion(self.quaternion(pose.rotation)),
            _ => {}
        }
    }
}

/// The rotation that turns x towards y by an angle.
pub fn turn(angle: f64) -> [f64; 4] {
    Facing::Angle.rotation([angle, 0.0, 0.0, 0.0])
}

/// How far a pose has turned x towards y.
pub fn angle(pose: Pose) -> f64 {
    let [x, y, _] = pose.turn([1.0, 0.0, 0.0]);
    y.atan2(x)
}

/// What `parent` would have to [carry](Pose::carry) to give `child`.
pub fn relative(parent: Pose, child: Pose) -> Pose {
    let [x, y, z, w] = parent.rotation;
    let back = Pose { rotation: [-x, -y, -z, w], ..ORIGIN };
    Pose { position: parent.offset_of(child.position), ..back.carry(child, 3) }
}

/// A share of the way from one rotation to another, by the shorter arc.
pub fn turn_towards(from: [f64; 4], to: [f64; 4], share: f64) -> [f64; 4] {
    let side = (0..4).map(|part| from[part] * to[part]).sum::<f64>().signum();
    Facing::Quaternion.rotation(std::array::from_fn(|part| from[part] + (to[part] * side - from[part]) * share))
}
