//! The ops of a script. `docs/reference/scripts.md` describes each key.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Number, Value as Json};

use super::tree::Tree;

/// An object that is to be printed.
pub type Keys = Map<String, Json>;
/// An object that has been read, and whose keys only the world file knows.
pub type Fields = IndexMap<Box<str>, Tree>;

/// `None` if the key is left out, and `Some(None)` if it is `null`.
pub type Nullable<T> = Option<Option<T>>;

fn nullable<'de, T: Deserialize<'de>, D: Deserializer<'de>>(deserializer: D) -> Result<Nullable<T>, D::Error> {
    Option::deserialize(deserializer).map(Some)
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Op {
    Spawn(Spawn),
    Set(Set),
    Despawn { id: String },
    AddRealm(Fields),
    RemoveRealm { realm: String },
    Walls(Walls),
    Emit(Emit),
    Open(Steering),
    Steer(Steering),
    Withhold(Withhold),
    Answer(Answer),
    Kick(Kick),
    Close { session: String },
    Footprint { session: String, points: Vec<Point> },
    Subscribe(Request),
    Unsubscribe(Request),
    Command(Command),
    Stall { session: String, ticks: u32 },
    Link(LinkConditions),
    LoseLink { session: String },
    Resume { session: String },
    Tick { n: Option<u32> },
    Report { session: String, draw: Option<f64> },
    Why { session: String, id: String, field: Option<String> },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Spawn {
    pub id: String,
    pub archetype: String,
    pub parent: Option<String>,
    pub pos: Option<Point>,
    pub realm: Option<String>,
    pub velocity: Option<Point>,
    #[serde(default)]
    pub fields: Fields,
    pub radius: Option<f64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Set {
    pub id: String,
    #[serde(default, deserialize_with = "nullable")]
    pub parent: Nullable<String>,
    pub pos: Option<Point>,
    pub realm: Option<String>,
    pub velocity: Option<Point>,
    #[serde(default)]
    pub teleport: bool,
    #[serde(default)]
    pub fields: Fields,
    #[serde(default, deserialize_with = "nullable")]
    pub radius: Nullable<f64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Walls {
    pub min: Point,
    pub max: Point,
    pub opaque: bool,
    pub realm: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Emit {
    pub event: String,
    #[serde(default)]
    pub fields: Fields,
    pub to: Audience,
}

#[derive(Deserialize)]
#[serde(try_from = "Tree")]
pub enum Audience {
    All,
    Some(Recipients),
}

impl TryFrom<Tree> for Audience {
    type Error = anyhow::Error;

    fn try_from(to: Tree) -> anyhow::Result<Self> {
        match to {
            Tree::String(word) if &*word == "all" => Ok(Self::All),
            recipients => recipients.read().map(Self::Some),
        }
    }
}

impl Audience {
    pub fn session(&self) -> Option<&str> {
        if let Self::Some(recipients) = self { recipients.session.as_deref() } else { None }
    }
}

#[derive(Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "\"all\", or an object with `near`, `holders`, `owner`, `session`, `set`, `mask` or `realm`"
)]
pub struct Recipients {
    pub near: Option<Point>,
    pub holders: Option<String>,
    pub owner: Option<String>,
    pub session: Option<String>,
    pub set: Option<String>,
    pub key: Option<Number>,
    pub mask: Option<u32>,
    pub realm: Option<String>,
    pub subtree: Option<bool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Steering {
    pub session: String,
    /// Only for `open`, which takes it out.
    pub role: Option<String>,
    #[serde(default, deserialize_with = "nullable")]
    pub profile: Nullable<String>,
    pub place: Option<Point>,
    #[serde(default, deserialize_with = "nullable")]
    pub realm: Nullable<String>,
    #[serde(default, deserialize_with = "controlled")]
    pub control: Option<Vec<String>>,
    #[serde(default, deserialize_with = "nullable")]
    pub follow: Nullable<String>,
    pub radius: Option<f64>,
    pub mask: Option<u32>,
    pub pins: Option<Vec<String>>,
    pub hidden: Option<Vec<String>>,
    pub viewpoints: Option<Vec<Centre>>,
    #[serde(default)]
    pub keys: BTreeMap<String, Vec<Number>>,
    #[serde(default, deserialize_with = "nullable")]
    pub byte_budget: Nullable<u32>,
    pub stall_ms: Option<u32>,
}

/// A name, a list of them, or `null` for none.
fn controlled<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Vec<String>>, D::Error> {
    match Tree::deserialize(deserializer)? {
        Tree::Null => Ok(Some(Vec::new())),
        Tree::String(name) => Ok(Some(vec![name.into()])),
        names @ Tree::List(_) => names.read().map(Some).map_err(D::Error::custom),
        _ => Err(D::Error::custom("it takes an entity's name, a list of them, or null")),
    }
}

/// A further viewpoint.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `place` or `follow`")]
pub struct Centre {
    pub place: Option<Point>,
    pub realm: Option<String>,
    pub follow: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Withhold {
    pub session: String,
    pub set: Option<String>,
    pub key: Option<Number>,
    pub withheld: Option<bool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Answer {
    pub session: String,
    pub set: String,
    pub key: Number,
    pub deny: Option<Code>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Kick {
    pub session: String,
    pub code: Code,
    #[serde(default)]
    pub explanation: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Request {
    pub session: String,
    pub set: String,
    pub key: Number,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Command {
    pub session: String,
    pub command: String,
    #[serde(default)]
    pub fields: Fields,
    pub refuse: Option<Code>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LinkConditions {
    pub session: String,
    #[serde(default)]
    pub delay_ms: f64,
    #[serde(default)]
    pub jitter_ms: f64,
    #[serde(default)]
    pub loss: f64,
    pub burst: Option<f64>,
    #[serde(default)]
    pub duplicates: f64,
    #[serde(default)]
    pub reordering: f64,
    #[serde(default)]
    pub datagrams: bool,
    pub seed: Option<u64>,
}

/// A code in the application's range.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "u32")]
pub struct Code(pub u32);

impl TryFrom<u32> for Code {
    type Error = kenning_core::SessionError;

    fn try_from(code: u32) -> Result<Self, Self::Error> {
        let is_applications = code >= kenning_wire::codes::FIRST_APPLICATION_CODE;
        is_applications.then_some(Self(code)).ok_or(Self::Error::ReservedCode(code))
    }
}

/// Two or three coordinates.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Vec<f64>")]
pub struct Point {
    /// With z = 0 if there is none.
    pub xyz: [f64; 3],
    pub axes: u8,
}

impl TryFrom<Vec<f64>> for Point {
    type Error = String;

    fn try_from(numbers: Vec<f64>) -> Result<Self, String> {
        match numbers[..] {
            [x, y] => Ok(Self { xyz: [x, y, 0.0], axes: 2 }),
            [x, y, z] => Ok(Self { xyz: [x, y, z], axes: 3 }),
            _ => Err(format!("a point has two or three numbers, and this has {}", numbers.len())),
        }
    }
}
