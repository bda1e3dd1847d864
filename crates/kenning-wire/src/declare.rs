//! Declarations of archetypes, commands and events, as plain data.

mod field_spec;
mod literal;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub(crate) use self::literal::Literal;
use crate::field_type::{self, FieldType};
use crate::value::Value;

/// The cap of a string, bytes, a list or a map that declares none.
pub const DEFAULT_CAP: u32 = 255;

/// Who is sent a field.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Audience {
    /// Every holder, on enter and whenever it changes.
    #[default]
    All,
    /// Every holder, once, with the value that it has when the entity enters.
    Enter,
    /// Only the session that controls the entity.
    Owner,
    /// Nobody.
    None,
    /// The holders whose mask shares a bit with the entity's team, and its controller. For the rest it is absent.
    Team,
}

/// What kind of position an archetype has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum PositionKind {
    /// It is in no realm, and only groups deliver it.
    None,
    /// It stands still. Writing its position is a teleport.
    Static,
    /// It moves, and clients extrapolate it.
    Moving,
}

/// How the engine learns of an archetype's changes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Detection {
    /// The application writes what changed, and a tick costs only that.
    #[default]
    Explicit,
    /// The application hands over every entity each tick, and the engine finds what appeared, changed or went.
    Automatic,
}

/// One field.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct FieldDecl {
    /// How its value travels.
    pub field_type: FieldType,
    /// Who is sent it.
    pub to: Audience,
    /// The archetypes that its references, at any depth, may name; empty means any. Each of those spends four bytes or
    /// so an enter.
    pub targets: Vec<String>,
    /// Whether clients draw it between ticks. That suits a real number, an angle, a vector or a quaternion.
    pub smooth: bool,
    /// For those types, how far off a client may be before it is sent the field again: in the field's own unit, which
    /// is radians for an angle or a quaternion.
    pub tolerance: Option<f64>,
    /// For a command's field, what the server takes from a client that lacks it.
    pub default: Option<Value>,
}

impl From<FieldType> for FieldDecl {
    fn from(field_type: FieldType) -> Self {
        Self { field_type, to: Audience::All, targets: Vec::new(), smooth: false, tolerance: None, default: None }
    }
}

impl FieldDecl {
    /// Sets who is sent it.
    pub fn to(self, to: Audience) -> Self {
        Self { to, ..self }
    }

    /// Adds an archetype that a reference may name.
    pub fn target(mut self, archetype: impl Into<String>) -> Self {
        self.targets.push(archetype.into());
        self
    }

    /// Has clients draw it between ticks.
    pub fn smooth(self) -> Self {
        Self { smooth: true, ..self }
    }

    /// Sets how far off a client may be.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance: Some(tolerance), ..self }
    }

    /// Sets what the server takes from a client that lacks this field of a command.
    pub fn default(self, value: impl Into<Value>) -> Self {
        Self { default: Some(value.into()), ..self }
    }

    /// The type that it has in the catalog.
    #[doc(hidden)]
    pub fn wire_type(&self) -> FieldType {
        match self.field_type {
            FieldType::Quat(float) if self.smooth => FieldType::Rotation(float),
            _ => {
                let mut field_type = self.field_type.clone();
                field_type::sort_members(&mut field_type);
                field_type
            }
        }
    }

    /// The struct of these members. Its references may name what any member's may.
    #[doc(hidden)]
    pub fn of_members(members: FieldDecls) -> Self {
        let referring = || members.values().filter(|member| field_type::has_references(&member.field_type));
        let mut targets = Vec::new();
        if referring().all(|member| !member.targets.is_empty()) {
            for target in referring().flat_map(|member| &member.targets) {
                targets.extend((!targets.contains(target)).then(|| target.clone()));
            }
        }
        let members = members.into_iter().map(|(name, member)| (name, member.field_type));
        Self { targets, ..FieldType::Struct(members.collect()).into() }
    }
}

/// Fields by name.
pub type FieldDecls = BTreeMap<String, FieldDecl>;

/// Fields in the order that the catalog numbers them: by audience, then by name.
pub fn in_catalog_order(fields: &FieldDecls) -> Vec<(&String, &FieldDecl)> {
    let mut fields: Vec<_> = fields.iter().collect();
    fields.sort_by_key(|(_, field)| field.to);
    fields
}

/// A kind of entity.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ArchetypeDecl {
    /// Whether it moves, stands or has no position.
    pub position: PositionKind,
    /// A mover's top speed in metres a second. A faster step is a teleport. With none, only a fast and sudden one is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_speed: Option<f64>,
    /// How far a client's idea of a mover may be from the truth, 0.05 m by default. Less costs more bytes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tolerance: Option<f64>,
    /// The ticks from one write of a mover to the next, 1 by default. With more, clients see it glide to each written
    /// point over that many ticks, and not stand still between them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub written_every: Option<u32>,
    /// The angle or quaternion field that turns its children. An angle turns x towards y.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub facing: Option<String>,
    /// The `u32` field that is its visibility mask.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub visibility: Option<String>,
    /// The `u32` field that is its team, or its teams, a bit each.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub team: Option<String>,
    /// How far, in metres, it lights a realm's fog for its team.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sight: Option<f64>,
    /// Whether, in a realm with fog, it is visible only to its own team and to those that light its tile.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub fogged: bool,
    /// Whether the server keeps its recent positions and smooth fields, to find them as a client drew them.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub rewind: bool,
    /// How the engine learns of changes.
    #[serde(default)]
    pub detection: Detection,
    /// At most 64 fields.
    #[serde(default)]
    pub fields: BTreeMap<String, FieldDecl>,
}

impl ArchetypeDecl {
    /// An archetype with no fields.
    pub fn new(position: PositionKind) -> Self {
        let (max_speed, tolerance, written_every, visibility, rewind, detection, fields) = Default::default();
        let (facing, team, sight, fogged) = Default::default();
        Self {
            position,
            max_speed,
            tolerance,
            written_every,
            facing,
            visibility,
            team,
            sight,
            fogged,
            rewind,
            detection,
            fields,
        }
    }

    /// Sets a mover's top speed.
    pub fn max_speed(self, metres_per_second: f64) -> Self {
        Self { max_speed: Some(metres_per_second), ..self }
    }

    /// Sets a mover's tolerance.
    pub fn tolerance(self, metres: f64) -> Self {
        Self { tolerance: Some(metres), ..self }
    }

    /// Sets the ticks from one write of a mover to the next.
    pub fn written_every(self, ticks: u32) -> Self {
        Self { written_every: Some(ticks), ..self }
    }

    /// Names the field that turns its children.
    pub fn facing(self, field: impl Into<String>) -> Self {
        Self { facing: Some(field.into()), ..self }
    }

    /// Names the field that is its visibility mask.
    pub fn visibility(self, field: impl Into<String>) -> Self {
        Self { visibility: Some(field.into()), ..self }
    }

    /// Names the field that is its team.
    pub fn team(self, field: impl Into<String>) -> Self {
        Self { team: Some(field.into()), ..self }
    }

    /// Sets how far it lights the fog for its team.
    pub fn sight(self, metres: f64) -> Self {
        Self { sight: Some(metres), ..self }
    }

    /// Has fog hide it.
    pub fn fogged(self) -> Self {
        Self { fogged: true, ..self }
    }

    /// Has the server keep its recent past.
    pub fn rewind(self) -> Self {
        Self { rewind: true, ..self }
    }

    /// Sets how the engine learns of changes.
    pub fn detection(self, detection: Detection) -> Self {
        Self { detection, ..self }
    }
}

/// A kind of message from a client to the application.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct CommandDecl {
    /// How many a session may send a second, 120 by default. Up to a second's worth may come at once.
    pub rate: f64,
    /// The roles that may send it; empty means any.
    pub roles: Vec<String>,
    /// Whether it is taken even when the session has changed realm since it was written, as suits chat.
    pub any_realm: bool,
    /// Whether a client makes one for each tick, and the game is handed one in each. Its values take at most 112 bytes.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub input: bool,
    /// At most 64 fields.
    pub fields: BTreeMap<String, FieldDecl>,
}

impl Default for CommandDecl {
    fn default() -> Self {
        Self { rate: 120.0, roles: Vec::new(), any_realm: false, input: false, fields: FieldDecls::new() }
    }
}

impl CommandDecl {
    /// Sets how many a session may send a second.
    pub fn rate(self, per_second: f64) -> Self {
        Self { rate: per_second, ..self }
    }

    /// Adds a role that may send it.
    pub fn role(mut self, role: impl Into<String>) -> Self {
        self.roles.push(role.into());
        self
    }

    /// Takes it even when the session has changed realm since it was written.
    pub fn any_realm(self) -> Self {
        Self { any_realm: true, ..self }
    }

    /// Makes it an input.
    pub fn input(self) -> Self {
        Self { input: true, ..self }
    }
}

/// A kind of message from the application to clients.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct EventDecl {
    /// Whether it arrives once and in order or the session is closed. Otherwise a slow client loses it, and is told so.
    pub reliable: bool,
    /// At most 64 fields.
    pub fields: BTreeMap<String, FieldDecl>,
}

impl EventDecl {
    /// Makes it reliable.
    pub fn reliable(self) -> Self {
        Self { reliable: true, ..self }
    }
}

macro_rules! with_fields {
    ($($declaration:ty),*) => {$(
        impl $declaration {
            /// Adds a field, or replaces the one of that name.
            pub fn field(mut self, name: impl Into<String>, field: impl Into<FieldDecl>) -> Self {
                self.fields.insert(name.into(), field.into());
                self
            }
        }
    )*};
}

with_fields!(ArchetypeDecl, CommandDecl, EventDecl);
