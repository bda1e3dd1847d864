//! The client's copy of the world.

mod aggregate;
mod apply;
mod changes;
mod column;
mod containers;
mod datagrams;
mod family;
mod fields;
mod fog;
mod groups;
mod items;
mod owned;
mod parents;
mod poses;
mod realm;
mod records;
mod rows;
mod shape;
mod table;
mod team;
mod value_ref;

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::sync::Arc;

use foldhash::fast::FixedState;
use kenning_wire::catalog::Catalog;
use kenning_wire::datagram::fluid_archetypes;
use kenning_wire::frame::FrameFormat;
use kenning_wire::input::AppliedInput;
use kenning_wire::typed::Archetype;
use kenning_wire::value::Reference;

pub use self::aggregate::{Aggregate, Tile};
pub(crate) use self::apply::{FrameHead, Notice};
pub use self::column::Column;
pub use self::containers::{List, Map, Members, Optional};
pub(crate) use self::datagrams::DatagramHead;
use self::datagrams::Kept;
use self::family::Family;
pub use self::fog::Fog;
pub use self::groups::{GroupChange, GroupChangeKind, Groups};
pub use self::owned::Owned;
pub use self::realm::{Observer, RealmInfo, View};
use self::rows::Rows;
pub use self::table::{EntityRef, Table};
pub use self::value_ref::ValueRef;
use crate::drawing::{PathKey, Paths};
use crate::{ClientConfig, NameOrIndex};

#[derive(Clone, Copy)]
struct Place {
    archetype: u32,
    row: u32,
}

/// Everything that the server has sent and not taken back, as of the last frame applied.
///
/// An entity goes by its network id, which means nothing after it leaves or after a reset. To name one for longer, keep
/// its [`reference`](EntityRef::reference).
pub struct Store {
    catalog: Arc<Catalog>,
    max_entities: usize,
    tables: Vec<Rows>,
    places: HashMap<u32, Place, FixedState>,
    ids_by_serial: HashMap<Reference, u32, FixedState>,
    family: Family,
    /// Within a reset that ends a silence: the archetype, reference and path that each id had, until it enters again.
    former: BTreeMap<u32, (usize, Option<Reference>, PathKey)>,
    /// That of the last frame on the stream, and the greatest of any frame or datagram.
    frame_tick: u64,
    newest: u64,
    /// The archetypes that motion records can be about, and the width of a place among them.
    fluid: (Vec<u16>, u32),
    kept: Kept,
    owner_stamp: u64,
    /// Counts frames and datagrams, to tell a row's listing from stale ones.
    frame: u64,
    format: FrameFormat,
    /// How many held entities have a velocity.
    segments: usize,
    /// Shared with the timeline's store, except while they change.
    paths: Option<Arc<Paths>>,
    complete: bool,
    realm: Option<RealmInfo>,
    view: View,
    owned: Vec<Owned>,
    last_applied: u64,
    /// `None` if the catalog has no input.
    last_input: Option<AppliedInput>,
    /// How many have been taken.
    owner_states: u64,
    aggregate: Aggregate,
    fog: Fog,
    groups: Vec<Groups>,
    complete_groups: usize,
}

impl Store {
    pub(crate) fn new(catalog: Arc<Catalog>, config: &ClientConfig) -> Self {
        Self {
            max_entities: config.max_entities,
            tables: catalog.archetypes.iter().map(Rows::new).collect(),
            places: HashMap::with_hasher(FixedState::with_seed(config.seed)),
            ids_by_serial: HashMap::with_hasher(FixedState::with_seed(config.seed)),
            family: Family::new(config.seed),
            former: BTreeMap::new(),
            frame_tick: 0,
            newest: 0,
            fluid: fluid_archetypes(&catalog.archetypes),
            kept: Kept::default(),
            owner_stamp: 0,
            frame: 0,
            format: FrameFormat::default(),
            segments: 0,
            paths: None,
            complete: false,
            realm: None,
            view: View::default(),
            owned: Vec::new(),
            last_applied: 0,
            last_input: catalog.has_inputs().then(AppliedInput::default),
            owner_states: 0,
            aggregate: Aggregate::default(),
            fog: Fog::default(),
            groups: catalog.sets.iter().map(|set| Groups::new(set.signed)).collect(),
            complete_groups: 0,
            catalog,
        }
    }

    /// An empty one whose aggregate and fog say that they have changed.
    pub(crate) fn after_reset(catalog: Arc<Catalog>, config: &ClientConfig) -> Self {
        Self { aggregate: Aggregate::after_reset(), fog: Fog::after_reset(), ..Self::new(catalog, config) }
    }

    pub(crate) fn shared_catalog(&self) -> Arc<Catalog> {
        self.catalog.clone()
    }

    pub(crate) fn paths(&self) -> Option<&Arc<Paths>> {
        self.paths.as_ref()
    }

    /// Gives those that it had.
    pub(crate) fn set_paths(&mut self, paths: Option<Arc<Paths>>) -> Option<Arc<Paths>> {
        std::mem::replace(&mut self.paths, paths)
    }

    pub(crate) fn frames(&self) -> u64 {
        self.frame
    }

    pub(crate) fn holds_motion(&self) -> bool {
        self.segments > 0
    }

    pub(crate) fn mark_incomplete(&mut self) {
        self.complete = false;
        self.groups.iter_mut().for_each(Groups::forget_completions);
        self.complete_groups = 0;
    }

    /// What the server declared. It is empty until the first welcome.
    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    /// The greatest tick of any frame, or 0 before the first. The server sends none while nothing changes.
    pub fn tick(&self) -> u64 {
        self.newest
    }

    /// Whether the view is whole. It is not while it fills, or while the link is lost.
    pub fn complete(&self) -> bool {
        self.complete
    }

    /// The realm that the session is in.
    pub fn realm(&self) -> Option<&RealmInfo> {
        self.realm.as_ref()
    }

    /// What the server is showing the session.
    pub fn view(&self) -> &View {
        &self.view
    }

    /// How many entities are held.
    pub fn len(&self) -> usize {
        self.places.len()
    }

    /// Whether no entity is held.
    pub fn is_empty(&self) -> bool {
        self.places.is_empty()
    }

    /// A table for each archetype, in catalog order.
    pub fn tables(&self) -> impl ExactSizeIterator<Item = Table<'_>> {
        (0..self.tables.len()).map(|archetype| Table::new(self, archetype))
    }

    /// The table of an archetype, if the catalog has it.
    pub fn table<'n>(&self, archetype: impl Into<NameOrIndex<'n>>) -> Option<Table<'_>> {
        let archetype = archetype.into().find(&self.catalog.archetypes, |archetype| &archetype.name)?;
        Some(Table::new(self, archetype))
    }

    /// The table of a derived archetype, if the catalog has it.
    pub fn table_of<A: Archetype>(&self) -> Option<Table<'_>> {
        self.table(A::NAME)
    }

    /// Every held entity, table by table.
    pub fn entities(&self) -> impl Iterator<Item = EntityRef<'_>> {
        self.tables().flat_map(Table::entities)
    }

    /// The held entity with this network id.
    pub fn entity(&self, id: u32) -> Option<EntityRef<'_>> {
        let place = self.places.get(&id)?;
        Table::new(self, place.archetype as usize).row(place.row as usize)
    }

    /// The entity that a reference names, while it is held.
    pub fn resolve(&self, reference: Reference) -> Option<EntityRef<'_>> {
        self.entity(*self.ids_by_serial.get(&reference)?)
    }

    /// The held ids whose [parent](EntityRef::parent) the last frame changed, rising. One that entered with a parent is
    /// among them.
    pub fn reparented(&self) -> &[u32] {
        self.family.changed()
    }

    /// The entities that the session controls, held or not.
    pub fn owned(&self) -> &[Owned] {
        &self.owned
    }

    /// The sequence of the last command that the owned entities' state reflects, or 0.
    pub fn last_applied(&self) -> u64 {
        self.last_applied
    }

    /// The number of the last input that the owned entities' state reflects, or 0.
    pub fn last_input(&self) -> u64 {
        self.last_input.map_or(0, |input| input.number)
    }

    pub(crate) fn owner_states(&self) -> u64 {
        self.owner_states
    }

    /// How many entities stand in each tile, if the profile has an aggregate.
    pub fn aggregate(&self) -> &Aggregate {
        &self.aggregate
    }

    /// The tiles that are lit for the session, if the profile asks for fog and the realm has it.
    pub fn fog(&self) -> &Fog {
        &self.fog
    }

    /// The groups of a set, if the catalog has it.
    pub fn groups<'n>(&self, set: impl Into<NameOrIndex<'n>>) -> Option<&Groups> {
        self.groups.get(set.into().find(&self.catalog.sets, |set| &set.name)?)
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut store = f.debug_struct("Store");
        store.field("tick", &self.newest).field("entities", &self.len()).field("complete", &self.complete);
        store.finish_non_exhaustive()
    }
}
