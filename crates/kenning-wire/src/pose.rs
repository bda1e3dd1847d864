//! Where an attached entity is: its offset, turned and moved by its ancestors. Server and clients work it out alike.

use crate::blend::{self, Components};
use crate::field_type::FieldType;

/// The most ancestors that an entity can have.
pub const MAX_DEPTH: usize = 8;

/// How a facing field is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Facing {
    /// It turns x towards y.
    Angle,
    /// One that cannot be scaled to length 1 does not turn.
    Quaternion,
}

impl Facing {
    /// `None` for a type that cannot be a facing.
    pub fn of(field_type: &FieldType) -> Option<Self> {
        match field_type {
            FieldType::Angle { .. } => Some(Self::Angle),
            FieldType::Quat(_) | FieldType::Rotation(_) => Some(Self::Quaternion),
            _ => None,
        }
    }

    /// A value of the field, as a quaternion of length 1.
    pub fn rotation(self, value: Components) -> [f64; 4] {
        match (self, blend::length(value)) {
            (Self::Angle, _) => [0.0, 0.0, (value[0] / 2.0).sin(), (value[0] / 2.0).cos()],
            (Self::Quaternion, length) if length.is_normal() => value.map(|component| component / length),
            (Self::Quaternion, _) => Pose::UNTURNED,
        }
    }
}

/// Where an entity is, and which way it faces.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pose {
    /// In metres.
    pub position: [f64; 3],
    /// A quaternion of length 1: x, y, z and w.
    pub rotation: [f64; 4],
}

impl Pose {
    /// The rotation of an entity with no facing.
    pub const UNTURNED: [f64; 4] = [0.0, 0.0, 0.0, 1.0];

    /// A direction in its own space, as one in the space around it.
    pub fn turn(&self, vector: [f64; 3]) -> [f64; 3] {
        let [x, y, z, w] = self.rotation;
        let twice = cross([x, y, z], vector).map(|component| 2.0 * component);
        let around = cross([x, y, z], twice);
        std::array::from_fn(|axis| vector[axis] + w * twice[axis] + around[axis])
    }

    /// Where an offset from it is.
    pub fn place(&self, offset: [f64; 3]) -> [f64; 3] {
        let turned = self.turn(offset);
        std::array::from_fn(|axis| self.position[axis] + turned[axis])
    }

    /// The offset from it at which a point is.
    pub fn offset_of(&self, point: [f64; 3]) -> [f64; 3] {
        let [x, y, z, w] = self.rotation;
        Self { rotation: [-x, -y, -z, w], ..*self }.turn(std::array::from_fn(|axis| point[axis] - self.position[axis]))
    }

    /// The pose of a child whose own offset and facing are `local`. With two `axes` its z is 0.
    pub fn carry(&self, local: Self, axes: u8) -> Self {
        let ([ax, ay, az, aw], [bx, by, bz, bw]) = (self.rotation, local.rotation);
        let [x, y, z] = self.place(local.position);
        Self {
            position: [x, y, if axes == 3 { z } else { 0.0 }],
            rotation: [
                aw * bx + ax * bw + ay * bz - az * by,
                aw * by - ax * bz + ay * bw + az * bx,
                aw * bz + ax * by - ay * bx + az * bw,
                aw * bw - ax * bx - ay * by - az * bz,
            ],
        }
    }
}

fn cross([ax, ay, az]: [f64; 3], [bx, by, bz]: [f64; 3]) -> [f64; 3] {
    [ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx]
}
