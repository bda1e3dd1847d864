//! One error type for each kind of operation.

use std::fmt;

use kenning_wire::value::ValueError;

use crate::base::{Entity, RealmId, Session};

/// Everything that is wrong with a schema.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{}", lines(.mistakes))]
pub struct SchemaError {
    pub(crate) mistakes: Vec<Mistake>,
}

impl SchemaError {
    /// Each mistake.
    pub fn mistakes(&self) -> &[Mistake] {
        &self.mistakes
    }
}

fn lines(items: &[impl ToString]) -> String {
    items.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n")
}

/// One mistake in a declaration, with its fix.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Mistake {
    /// The keys that lead to the declaration in a world file, such as `["profiles", "player"]`.
    pub path: Vec<String>,
    /// What is wrong, and how to put it right.
    pub problem: String,
}

impl fmt::Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.path.join(".").escape_debug(), self.problem)
    }
}

/// Why a realm cannot be added or used.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum RealmError {
    /// The realm was removed, or is another server's.
    #[error("{0:?} is closed: use a realm that is open, or add it again")]
    Closed(RealmId),
    /// No open realm has this name.
    #[error("no open realm is named {0:?}: declare it in the schema, or add it first")]
    Unknown(String),
    /// A session was to be put in a realm with no replication.
    #[error("realm {0:?} is simulation-only, so no session can be in it: declare it without `simulation_only`")]
    SimulationOnly(String),
    /// Walls were set in a realm with no fog.
    #[error("realm {0:?} has no fog, so it has no walls: declare it with `fog`")]
    NoFog(String),
    /// A rectangle of walls has a NaN, or a `min` above its `max`.
    #[error("the walls are no rectangle: give numbers, with `min` at or below `max`")]
    NoRectangle,
    /// The realm's declaration is wrong, or does not suit a profile.
    #[error(transparent)]
    Declaration(#[from] SchemaError),
}

/// The entity that a write was for.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Subject {
    /// `None` for one that was to be spawned.
    pub entity: Option<Entity>,
    /// The name of its archetype.
    pub archetype: String,
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.entity {
            Some(entity) => write!(f, "{entity:?} of archetype {:?}", self.archetype),
            None => write!(f, "a new entity of archetype {:?}", self.archetype),
        }
    }
}

/// Why an entity cannot have a position.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum PositionError {
    /// A coordinate is NaN or infinite.
    #[error("a coordinate is NaN or infinite")]
    NotFinite,
    /// The point is outside the realm.
    #[error("{point:?} is outside realm {realm:?}, which spans {min:?} to {max:?}")]
    #[non_exhaustive]
    OutOfBounds {
        /// The point.
        point: Vec<f64>,
        /// The realm's name.
        realm: String,
        /// The realm's lowest corner.
        min: Vec<f64>,
        /// The realm's highest corner.
        max: Vec<f64>,
    },
    /// The archetype is positionless.
    #[error("its archetype has no position, so it takes no realm, point, radius, parent or child")]
    Positionless,
    /// The archetype has a position, and none was given.
    #[error("its archetype has a position, so it needs a realm and a point")]
    Missing,
    /// A wide entity's radius is not above 0.
    #[error("a radius must be finite and above 0")]
    BadRadius,
    /// A velocity was given to an entity whose position is static.
    #[error("its position is static, so it takes no velocity: declare a moving one")]
    Static,
    /// An offset is over half of the realm's longest side.
    #[error("the offset {offset:?} is too long for realm {realm:?}: keep it within {most} m on each axis")]
    #[non_exhaustive]
    LongOffset {
        /// The offset.
        offset: Vec<f64>,
        /// The realm's name.
        realm: String,
        /// The most on any axis.
        most: f64,
    },
    /// An attached entity was to go to a realm that its parent is not in.
    #[error("it stays in its parent's realm: move the parent, or detach it first")]
    Attached,
    /// An entity was to be attached to itself, or to one of its descendants.
    #[error("attaching it to {0:?} would make it its own ancestor")]
    Cycle(Entity),
    /// An entity, or one of its descendants, would have over 8 ancestors.
    #[error("attaching it to {0:?} would nest entities over 8 deep")]
    TooDeep(Entity),
}

/// Why a write changed nothing.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum WriteError {
    /// The entity is gone.
    #[error("{0:?} has been despawned")]
    Stale(Entity),
    /// In a mesh, another worker owns the entity.
    #[error("{0:?} is a ghost, which only the worker that owns it can change: send it a message")]
    Ghost(Entity),
    /// The schema has no such archetype.
    #[error("no archetype is named {0:?}: declare it in the schema")]
    UnknownArchetype(String),
    /// The archetype has no such field.
    #[error("{subject} has no field {field:?}")]
    #[non_exhaustive]
    UnknownField {
        /// The entity.
        subject: Subject,
        /// The name that was given.
        field: String,
    },
    /// A Rust type does not stand for the entity's archetype, or its fields differ from those declared.
    #[error("{subject} is not declared as the Rust type {rust_type} is")]
    #[non_exhaustive]
    WrongType {
        /// The entity.
        subject: Subject,
        /// The type that was given.
        rust_type: &'static str,
    },
    /// A value does not fit its field.
    #[error("field {field:?} of {subject}: {cause}")]
    #[non_exhaustive]
    Value {
        /// The entity.
        subject: Subject,
        /// The field's name.
        field: String,
        /// What is wrong with the value.
        cause: Box<ValueError>,
    },
    /// A position cannot be used.
    #[error("the position of {subject}: {cause}")]
    #[non_exhaustive]
    Position {
        /// The entity.
        subject: Subject,
        /// What is wrong with the position.
        cause: Box<PositionError>,
    },
    /// A realm cannot be used.
    #[error(transparent)]
    Realm(#[from] RealmError),
    /// A census was asked of an archetype with explicit detection.
    #[error("archetype {0:?} has explicit detection: write its changes, or declare `detection = \"automatic\"`")]
    NotAutomatic(String),
    /// A limit has been reached.
    #[error("there can be no more than {limit} {what}")]
    #[non_exhaustive]
    Full {
        /// What is limited.
        what: &'static str,
        /// The limit.
        limit: usize,
    },
    /// A [`Writer`](crate::Writer) has outlived its server.
    #[error("the server has been dropped")]
    ServerGone,
}

/// The writes of a batch that failed. All the others took effect.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{}", lines(.errors))]
pub struct BulkError {
    errors: Vec<WriteError>,
}

impl BulkError {
    pub(crate) fn unless_empty(errors: Vec<WriteError>) -> Result<(), Self> {
        if errors.is_empty() { Ok(()) } else { Err(Self { errors }) }
    }
    /// Each failure, in the batch's order.
    pub fn errors(&self) -> &[WriteError] {
        &self.errors
    }
}

/// Why admitting, steering or asking about a session changed nothing.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum SessionError {
    /// The session has ended, and the application polled that before the last tick.
    #[error("{0:?} is closed")]
    Closed(Session),
    /// The greeting was already decided.
    #[error("the greeting was already decided: admit or reject each once")]
    GreetingGone,
    /// The schema has no such item.
    #[error("no {what} is named {name:?}: declare it in the schema")]
    #[non_exhaustive]
    Unknown {
        /// The kind of item.
        what: &'static str,
        /// The name that was given.
        name: String,
    },
    /// An entity is gone.
    #[error("{0:?} has been despawned")]
    Stale(Entity),
    /// An entity with no position was to be followed or pinned.
    #[error("{0:?} has no position, so it cannot be followed or pinned: deliver it through a group")]
    Positionless(Entity),
    /// A realm cannot be used.
    #[error(transparent)]
    Realm(#[from] RealmError),
    /// A point is NaN or infinite.
    #[error("a coordinate is NaN or infinite")]
    NotFinite,
    /// A radius is outside what the profile allows.
    #[error("a radius of {radius} is not above 0 and within the profile's maximum of {max}: declare a larger `max`")]
    #[non_exhaustive]
    Radius {
        /// The radius that was given.
        radius: f64,
        /// The profile's maximum, or 0 if it has no Sphere.
        max: f64,
    },
    /// Viewpoints were given to a session whose profile has no Sphere.
    #[error("only a Sphere has further viewpoints: give the session a profile with one first")]
    NoSphere,
    /// A list is over its limit.
    #[error("{count} {what} are more than the limit of {limit}")]
    #[non_exhaustive]
    TooMany {
        /// What was listed.
        what: &'static str,
        /// How many.
        count: usize,
        /// The limit.
        limit: usize,
    },
    /// Keys were listed for a set that takes none.
    #[error("group set {0:?} is not explicit, so the application cannot list its keys")]
    NotExplicit(String),
    /// A list of keys has a 0.
    #[error("key 0 means no group, and cannot be held")]
    KeyZero,
    /// A code is in the engine's range.
    #[error("code {0} is the engine's: the application's start at 100")]
    ReservedCode(u32),
    /// A command was refused or deferred after the tick that told its client it was applied.
    #[error("the command has already been acknowledged: refuse or defer it before the next tick")]
    Acknowledged,
}

/// Why an event was not emitted.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum EmitError {
    /// The schema has no such event.
    #[error("no event is named {0:?}: declare it in the schema")]
    UnknownEvent(String),
    /// The event has no such field.
    #[error("event {event:?} has no field {field:?}")]
    #[non_exhaustive]
    UnknownField {
        /// The event's name.
        event: String,
        /// The name that was given.
        field: String,
    },
    /// A Rust type's fields differ from those declared.
    #[error("event {0:?} is not declared as its Rust type is")]
    WrongType(String),
    /// A value does not fit its field.
    #[error("field {field:?} of event {event:?}: {cause}")]
    #[non_exhaustive]
    Value {
        /// The event's name.
        event: String,
        /// The field's name.
        field: String,
        /// What is wrong with the value.
        cause: Box<ValueError>,
    },
    /// The route names a session, an entity, a realm or a point that cannot be used.
    #[error(transparent)]
    Route(#[from] SessionError),
    /// The tick has as many bytes of events as its limit.
    #[error("this tick's events would pass the limit of {0} bytes")]
    Full(usize),
}

/// Why a message was not sent.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum MessageError {
    /// A field's type has a mistake, or its value does not fit.
    #[error("field {field:?} of message {message:?}: {cause}")]
    #[non_exhaustive]
    Value {
        /// The message's name.
        message: String,
        /// The field's name.
        field: String,
        /// What is wrong.
        cause: String,
    },
    /// Its values take more bytes than this.
    #[error("a message can be no longer than {0} bytes")]
    TooLong(usize),
    /// Too many are on their way, or wait to be polled.
    #[error("too many messages are waiting: poll events in every tick, and send fewer")]
    Full,
}
