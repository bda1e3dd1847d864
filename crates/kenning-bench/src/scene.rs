//! The scenes.

/// The side of a cell, in metres.
pub(crate) const CELL: f32 = 64.0;
/// The radius of a session's Sphere.
pub(crate) const RADIUS: f32 = 192.0;
/// How far a camera's footprint reaches from its middle, along x and y.
pub(crate) const CAMERA_REACH: [f32; 2] = [256.0, 144.0];
/// A camera sends its footprint on one tick in this many.
pub(crate) const CAMERA_TICKS: usize = 4;
pub(crate) const TOLERANCE: f64 = 0.05;

/// A world to measure. An entity has a position and a byte, and each session follows one mover.
#[derive(Clone, Copy, Debug)]
pub struct Scene {
    /// What `--scene` calls it.
    pub name: &'static str,
    /// How many entities there are.
    pub entities: usize,
    /// How many sessions there are.
    pub sessions: usize,
    /// The side of the square or cube that the entities are in, in metres.
    pub side: f32,
    /// Ticks a second.
    pub tick_hz: u32,
    /// The share of the entities that move.
    pub movers: f64,
    /// The chance in each tick that a mover picks a new heading.
    pub turn_chance: f32,
    /// Whether it has three axes.
    pub is_volumetric: bool,
    /// Whether sessions have a camera's footprint in place of a Sphere.
    pub has_cameras: bool,
}

pub(crate) const BIG: Scene = Scene {
    name: "big",
    entities: 100_000,
    sessions: 1_000,
    side: 8_192.0,
    tick_hz: 20,
    movers: 0.3,
    turn_chance: 0.025,
    is_volumetric: false,
    has_cameras: false,
};
pub(crate) const PLAINS: Scene = Scene { name: "plains", entities: 20_000, sessions: 200, side: 4_096.0, ..BIG };
pub(crate) const PLANET: Scene =
    Scene { name: "planet", entities: 269_000, side: 4_096.0, tick_hz: 50, turn_chance: 0.01, ..BIG };
pub(crate) const MILLION: Scene =
    Scene { name: "million", entities: 1_000_000, sessions: 10_000, side: 25_900.0, ..BIG };
pub(crate) const CROWD: Scene =
    Scene { name: "crowd", entities: 2_000, side: 300.0, movers: 1.0, turn_chance: 1.0, ..BIG };

/// Every scene.
pub const SCENES: [Scene; 8] = [
    PLAINS,
    BIG,
    PLANET,
    MILLION,
    Scene { name: "jitter", turn_chance: 1.0, ..BIG },
    CROWD,
    Scene { name: "camera", has_cameras: true, ..BIG },
    Scene { name: "space", side: 2_560.0, is_volumetric: true, ..BIG },
];
