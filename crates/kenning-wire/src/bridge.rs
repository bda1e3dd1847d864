//! How a client meets a catalog that differs from its own declarations: the protocol's "Binding".
//!
//! [`compare`] lists what differs between two sides, and [`Difference::effect`] says what each does to a client of either.
//! The handshake, typed commands and `kenning check` all go by that. [`convert`] carries a value across.

mod compare;
mod convert;
mod effect;

pub use self::compare::{compare, compare_archetype, compare_command, compare_event, fields_of};
pub use self::convert::{convert, convert_lossy, fallback};
pub use self::effect::Effect;
use crate::field_type::{FieldType, required};

/// Two types that do not bridge, in words. Only between a list and an array can a cap be the cause.
pub fn unbridged_words(types: &[FieldType; 2]) -> [String; 2] {
    let is_sequence = |it| matches!(required(it), FieldType::List { .. } | FieldType::Array { .. });
    types.each_ref().map(|it| if types.iter().all(is_sequence) { format!("{it:#}") } else { it.to_string() })
}

/// One of two things that were compared. It indexes each pair in a [`Change`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// The one that was given first.
    First,
    /// The other.
    Second,
}

/// A kind of declaration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is the catalog's section of the same name")]
pub enum Kind {
    World,
    Archetype,
    Command,
    Event,
    GroupSet,
    RealmKind,
    Profile,
}

impl Kind {
    /// In words.
    pub fn name(self) -> &'static str {
        match self {
            Self::World => "world",
            Self::Archetype => "archetype",
            Self::Command => "command",
            Self::Event => "event",
            Self::GroupSet => "group set",
            Self::RealmKind => "realm kind",
            Self::Profile => "profile",
        }
    }
}

/// One way in which two sides differ.
#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    /// The kind of the declaration that it is in.
    pub kind: Kind,
    /// That declaration's name, which is empty for the world.
    pub name: String,
    /// The field and the way into it, such as `bag[].count`. It is `None` for the declaration itself.
    pub path: Option<String>,
    /// What differs there.
    pub change: Change,
}

/// What differs at one place.
#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    /// Only this side has the declaration.
    Declaration(Side),
    /// Only one side has the field or the member.
    Field {
        /// The side that has it.
        side: Side,
        /// Its type.
        field_type: FieldType,
        /// Whether it has a default or is an optional, so that a command can be sent without it.
        has_fallback: bool,
        /// Whether it goes to anybody.
        travels: bool,
    },
    /// Only this side's enum has the value of this name.
    Variant(Side, String),
    /// The values that both enums have are in another order.
    Order,
    /// The types do not bridge.
    Unbridged([FieldType; 2]),
    /// The types bridge, and differ in their own parameters or in being optional. What they hold is compared apart.
    Bridged([FieldType; 2]),
    /// A setting has these values, in words.
    Setting {
        /// Its key in a world file.
        key: &'static str,
        /// Each side's value.
        values: [String; 2],
        /// What that does to a client of each side.
        effects: [Effect; 2],
    },
}
