//! The declarations, as plain data. Their serde form is the world file.

mod dialect;
pub(crate) mod group;
mod limits;
pub(crate) mod profile;
mod realm;
pub(crate) mod rules;

use std::collections::BTreeMap;

use indexmap::IndexMap;
use kenning_wire::declare::{ArchetypeDecl, CommandDecl, EventDecl};
use kenning_wire::typed::{Archetype, Command, Event};
use serde::{Deserialize, Serialize};

pub use dialect::Dialect;
pub use group::Group;
pub use limits::Limits;
pub use profile::{Aggregate, Profile};
pub use realm::{Realm, Unobserved};

/// Everything that a server declares before it starts. [`Server::new`](crate::Server::new) checks it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct Schema {
    pub(crate) tick_hz: u32,
    #[serde(default = "default_enter_budget")]
    pub(crate) enter_budget: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) max_groups_per_session: Option<usize>,
    #[serde(default)]
    pub(crate) realm_kinds: Vec<String>,
    #[serde(default)]
    pub(crate) limits: Limits,
    #[serde(default)]
    pub(crate) realms: IndexMap<String, Realm>,
    #[serde(default)]
    pub(crate) archetypes: BTreeMap<String, ArchetypeDecl>,
    #[serde(default)]
    pub(crate) groups: BTreeMap<String, Group>,
    #[serde(default)]
    pub(crate) commands: BTreeMap<String, CommandDecl>,
    #[serde(default)]
    pub(crate) events: BTreeMap<String, EventDecl>,
    #[serde(default)]
    pub(crate) profiles: BTreeMap<String, Profile>,
    /// The section and name of whatever was declared twice.
    #[serde(skip)]
    pub(crate) repeated: Vec<(&'static str, String)>,
}

fn default_enter_budget() -> usize {
    500
}

macro_rules! declare {
    ($($(#[$doc:meta])* $method:ident($section:ident: $type:ty);)*) => {$(
        $(#[$doc])*
        pub fn $method(mut self, name: impl Into<String>, declaration: $type) -> Self {
            let name = name.into();
            if self.$section.insert(name.clone(), declaration).is_some() {
                self.repeated.push((stringify!($section), name));
            }
            self
        }
    )*};
}

impl Schema {
    /// The lowest and highest corners of a realm that it declares, along x and y.
    #[doc(hidden)]
    pub fn bounds_of(&self, realm: &str) -> Option<[[f64; 2]; 2]> {
        let realm = self.realms.get(realm)?;
        Some([*realm.min.first_chunk()?, *realm.max.first_chunk()?])
    }

    /// An empty schema for a server that ticks `tick_hz` times a second, from 1 to 1,000.
    pub fn new(tick_hz: u32) -> Self {
        Self {
            tick_hz,
            enter_budget: default_enter_budget(),
            max_groups_per_session: None,
            realm_kinds: Vec::new(),
            limits: Limits::default(),
            realms: IndexMap::new(),
            archetypes: BTreeMap::new(),
            groups: BTreeMap::new(),
            commands: BTreeMap::new(),
            events: BTreeMap::new(),
            profiles: BTreeMap::new(),
            repeated: Vec::new(),
        }
    }

    /// Sets how many entities a frame takes from cells and groups that are filling, 500 by default.
    pub fn enter_budget(self, enter_budget: usize) -> Self {
        Self { enter_budget, ..self }
    }

    /// Sets how many groups of one set a session may hold, at most 1,048,576. It is required with any group set, and
    /// raising it costs nothing.
    pub fn max_groups_per_session(self, limit: usize) -> Self {
        Self { max_groups_per_session: Some(limit), ..self }
    }

    /// Changes limits and timeouts from their defaults.
    pub fn limits(mut self, change: impl FnOnce(&mut Limits)) -> Self {
        change(&mut self.limits);
        self
    }

    /// The profiles that are open to any client whose greeting gives one's name as its kind, as in `kenning serve`.
    pub fn public_profiles(&self) -> impl Iterator<Item = &str> {
        self.profiles.iter().filter(|(_, profile)| profile.public).map(|(name, _)| name.as_str())
    }

    /// Declares a kind of realm. The kinds of the schema's own realms need no declaring.
    pub fn realm_kind(mut self, name: impl Into<String>) -> Self {
        self.realm_kinds.push(name.into());
        self
    }

    /// Declares the archetype that `A` stands for.
    pub fn archetype<A: Archetype>(self) -> Self {
        self.archetype_named(A::NAME, A::declaration())
    }

    /// Declares the command that `C` stands for.
    pub fn command<C: Command>(self) -> Self {
        self.command_named(C::NAME, C::declaration())
    }

    /// Declares the event that `E` stands for.
    pub fn event<E: Event>(self) -> Self {
        self.event_named(E::NAME, E::declaration())
    }

    declare! {
        /// Declares an archetype with no Rust type.
        archetype_named(archetypes: ArchetypeDecl);
        /// Declares a command with no Rust type.
        command_named(commands: CommandDecl);
        /// Declares an event with no Rust type.
        event_named(events: EventDecl);
        /// Declares a realm that exists from the start. More can be added while the server runs.
        realm(realms: Realm);
        /// Declares a group set.
        group(groups: Group);
        /// Declares a profile.
        profile(profiles: Profile);
    }
}
