//! What the nodes of a mesh agree on, and how far they may differ while a deploy rolls.

use std::collections::BTreeMap;

use kenning_core::mesh::Dialect;
use kenning_core::{Schema, Server};
use kenning_wire::codec::{Decoded, Malformed};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::{Layout, MeshError};

/// The tables that may gain keys, and the lists that may gain names.
const OPEN_TABLES: [&str; 7] = ["archetypes", "commands", "events", "profiles", "realms", "fields", "members"];
const OPEN_LISTS: [&str; 5] = ["values", "of", "targets", "roles", "realm_kinds"];

/// All that the nodes of a mesh must agree on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Declarations {
    pub(crate) schema: Schema,
    pub(crate) layout: Layout,
}

impl Declarations {
    /// Checks a schema and a layout.
    pub fn new(schema: Schema, layout: Layout) -> Result<Self, MeshError> {
        let declarations = Self { schema, layout };
        declarations.check()?;
        Ok(declarations)
    }

    pub(crate) fn check(&self) -> Result<(), MeshError> {
        Server::new(self.schema.clone())?;
        self.layout.check(&self.schema).map_err(MeshError::Layout)
    }

    /// The names of the workers that the layout lists, in the order of their indices.
    pub fn workers(&self) -> impl ExactSizeIterator<Item = &str> {
        self.layout.names()
    }

    pub(crate) fn to_json(&self) -> Json {
        serde_json::to_value(self).expect("declarations are plain data")
    }

    pub(crate) fn hash(&self) -> u64 {
        xxhash_rust::xxh3::xxh3_64(self.to_json().to_string().as_bytes())
    }

    /// Fails unless these only add to `older`, so that nodes with either can run side by side.
    pub(crate) fn check_addition(&self, older: &Self) -> Result<(), MeshError> {
        if let Some(path) = first_loss(&older.to_json(), &self.to_json(), false, "") {
            return Err(MeshError::Declarations(format!("`{path}`")));
        }
        let obstacle = Dialect::new(&older.schema, &self.schema)?.obstacle();
        obstacle.map_or(Ok(()), |obstacle| Err(MeshError::Declarations(format!("`schema`, where {obstacle}"))))
    }
}

/// The path to the first place at which `new` does more than add to `old`. Both are the value of `key`, which is the
/// game's own name for something if `is_name`.
fn first_loss(old: &Json, new: &Json, is_name: bool, key: &str) -> Option<String> {
    let is_among = |keys: &[&str]| !is_name && keys.contains(&key);
    match (old, new) {
        (Json::Object(old), Json::Object(new)) => {
            let is_open = is_among(&OPEN_TABLES);
            let within = |name: &String| {
                let [old, new] = [old, new].map(|it| it.get(name).unwrap_or(&Json::Null));
                let rest = first_loss(old, new, is_open || is_among(&["groups", "in"]), name)?;
                Some(format!("{}{}{rest}", name.escape_debug(), if rest.is_empty() { "" } else { "." }))
            };
            // The first realm is the default one.
            let is_reordered =
                is_among(&["realms"]) && old.keys().next().is_some_and(|it| new.keys().next() != Some(it));
            old.keys().chain(new.keys().filter(|_| !is_open)).find_map(within).or(is_reordered.then(String::new))
        }
        // With no targets a reference may name anything, and with no roles anybody may send a command.
        (Json::Array(old), Json::Array(new))
            if is_among(&OPEN_LISTS) && !(old.is_empty() && is_among(&["targets", "roles"])) =>
        {
            (!old.iter().all(|item| new.contains(item))).then(String::new)
        }
        (Json::Null, Json::Object(_)) if is_among(&OPEN_TABLES) => None,
        _ => (old != new).then(String::new),
    }
}

/// A node's own declarations, and the others that it can read.
pub(crate) struct Dialects {
    pub own: Declarations,
    pub own_hash: u64,
    /// By hash.
    others: BTreeMap<u64, (Declarations, Dialect)>,
}

impl Dialects {
    pub fn new(own: &Declarations) -> Self {
        Self { own: own.clone(), own_hash: own.hash(), others: BTreeMap::new() }
    }

    /// It is `None` for our own.
    #[inline]
    pub fn of(&self, hash: u64) -> Decoded<Option<&Dialect>> {
        let other =
            || self.others.get(&hash).map(|(_, dialect)| dialect).ok_or(Malformed("its sender has other declarations"));
        (hash != self.own_hash).then(other).transpose()
    }

    /// Says whether they are newer than our own, and new to us.
    pub fn learn(&mut self, theirs: &Declarations) -> Result<bool, MeshError> {
        if self.of(theirs.hash()).is_ok() {
            return Ok(false);
        }
        let is_older = self.own.check_addition(theirs).is_ok();
        if !is_older {
            theirs.check_addition(&self.own)?;
        }
        self.others.insert(theirs.hash(), (theirs.clone(), Dialect::new(&theirs.schema, &self.own.schema)?));
        Ok(!is_older)
    }

    /// The same with newer ones for its own.
    pub fn renewed(&self, own: &Declarations) -> Result<Self, MeshError> {
        let mut new = Self::new(own);
        self.others.values().map(|(it, _)| it).chain([&self.own]).try_for_each(|it| new.learn(it).map(drop))?;
        Ok(new)
    }
}
