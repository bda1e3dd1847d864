//! A small game that uses every option.

use kenning::{Aabb, Archetype, Ball, Command, Event, FieldValue, Reference};

/// Stands for the vector of a maths library.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Vec2(pub f32, pub f32);

impl From<Vec2> for [f32; 2] {
    fn from(Vec2(x, y): Vec2) -> Self {
        [x, y]
    }
}

impl From<[f32; 2]> for Vec2 {
    fn from([x, y]: [f32; 2]) -> Self {
        Self(x, y)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, FieldValue)]
pub enum Mood {
    #[default]
    Calm = 7,
    #[net(name = "very hungry")]
    Hungry = 3,
}

const NAME_CAP: u32 = 12;

#[derive(Archetype, Clone, Default)]
#[net(max_speed = 12, tolerance = 0.1)]
pub struct Wolf {
    #[net(position)]
    pub at: Vec2,
    #[net(to = "none", visibility)]
    pub pack: u32,
    #[net(to = "owner", variable)]
    pub bones: i64,
    #[net(to = "enter", cap = NAME_CAP)]
    pub name: String,
    #[net(range = 0.0..=100.0, bits = 8)]
    pub health: f32,
    #[net(angle)]
    pub facing: f64,
    pub r#type: Mood,
    #[net(targets = [Self, Den, "Sheep"])]
    pub goal: Reference,
    #[net(as = [f32; 2], f16, name = "Gaze")]
    pub gaze: Vec2,
    #[net(skip)]
    pub _brain: std::cell::Cell<usize>,
}

#[derive(Archetype, Clone, Default)]
#[net(name = "Lair")]
pub struct Den {
    #[net(position, fixed)]
    pub at: [f64; 3],
    pub ground: Aabb,
    pub scent: Ball,
    #[net(range = -1..=1)]
    pub tilt: [f32; 4],
    #[net(cap = 3, item_cap = 5)]
    pub signs: Vec<String>,
    #[net(cap = 1000)]
    pub map: Vec<u8>,
    #[net(variable)]
    pub visits: Vec<u64>,
}

#[derive(Archetype)]
#[net(detection = "automatic")]
pub struct Sheep {
    #[net(position)]
    pub at: (f32, f32),
}

#[derive(Archetype)]
pub struct Rumour;

#[derive(Command, Debug, PartialEq)]
#[net(rate = 5, roles = ["alpha", "beta"], any_realm)]
pub struct Hunt {
    #[net(as = [f32; 2])]
    pub towards: Vec2,
    pub moods: Vec<Mood>,
    pub eager: bool,
    #[net(skip)]
    pub local: u8,
}

#[derive(Event, Debug, PartialEq)]
#[net(reliable, name = "howl")]
pub struct Howl {
    pub words: String,
    pub echo: u64,
}
