//! What an authority tells a replicator: lists of what changed in a tick, which it fills in and lends. Field values and
//! exact positions are not copied into them, but read through a [`Source`].

mod events;
mod light;
mod source;
mod topic;
mod topic_set;

use std::ops::Range;

use kenning_wire::motion::Motion;

use crate::base::geometry::Fine;
use crate::base::memory::Recycled;
use crate::base::{Entity, FieldRow, GroupKey, Lineage, RealmKey, Slot, Tick, Viewer, Visibility};
use crate::schema::Realm;
pub use events::Sighting;
pub(crate) use events::{Emitted, EventSubject, Events, Secret, Target, content_of, for_each_guarded, put_without};
pub(crate) use light::Lights;
pub(crate) use source::{Fields, Found, LIGHT_BYTES, Lookups, MoverHint, Source, encode_light, targets};
pub use topic::{CountKey, Region, Topic};
pub(crate) use topic::{Tile, region_extent, region_of, regions_around, tile_of};
pub(crate) use topic_set::{TopicSet, Topics};

#[derive(Clone, Copy)]
pub(crate) struct TickDelta<'a> {
    pub tick: Tick,
    /// The authority as it stands after the tick's writes.
    pub source: Source<'a>,
    pub entities: &'a EntityChanges,
    pub motion: &'a MotionChanges,
    pub events: &'a Events,
}

/// What the application did.
#[derive(Default)]
pub(crate) struct EntityChanges {
    /// In order.
    pub realms: Vec<RealmChange>,
    /// In order. Unless they are for a bus, those of realms that are not watched are left out.
    pub lives: Recycled<LifeChange>,
    /// One for each entity that was written, in the order of their first writes.
    pub writes: Recycled<Write>,
    /// In order.
    pub group_entries: Recycled<GroupEntry>,
    pub disclosures: Recycled<Disclosure>,
    /// The containers that changed, each with where its old value is among the `old_values`.
    pub replaced: Recycled<(FieldCell, Range<usize>)>,
    pub old_values: Recycled<u8>,
}

/// One entity's field: its archetype, its row, and the field's index.
pub(crate) type FieldCell = (u16, FieldRow, u8);

pub(crate) struct RealmChange {
    pub realm: RealmKey,
    /// What every node of a mesh knows it by.
    pub space: u64,
    /// Its name and declaration, unless it closed.
    pub opened: Option<(String, Realm)>,
}

/// `realm` is `None` for a positionless entity.
#[derive(Clone, Copy, Debug)]
pub(crate) enum LifeChange {
    /// It was spawned, or came from another realm.
    Arrived { slot: Slot, realm: Option<RealmKey>, archetype: u16, row: FieldRow },
    /// With its handle if it was despawned.
    Left { slot: Slot, realm: Option<RealmKey>, despawned: Option<Entity> },
}

/// All that was written to one entity. Half a cache line.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Write {
    /// `NONE` if the entity has gone since.
    pub slot: Slot,
    pub row: FieldRow,
    pub realm: Option<RealmKey>,
    /// The fields whose values differ from the last tick's, a bit each.
    pub fields: u64,
    pub archetype: u16,
    /// Whether it has [arrived](LifeChange::Arrived) since the last tick.
    pub is_new: bool,
    /// Whether a mirror has only now been sent it.
    pub is_fetched: bool,
    /// Whether it was put where it is with no motion on the way. In a watched realm it then has a [`Placement`].
    pub is_placed: bool,
    /// Whether that was only for a change of parent, which is drawn with no jump.
    pub is_smooth: bool,
    /// Whether its realm, its parent, its radius or its worker changed, which a bus says with its whole state.
    pub needs_state: bool,
}

impl Write {
    pub fn is_teleport(&self) -> bool {
        self.is_placed && !self.is_smooth
    }
}

/// An entry comes into an index of groups, or goes from it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct GroupEntry {
    pub slot: Slot,
    pub group: GroupKey,
    pub is_listed: bool,
    pub role: GroupRole,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum GroupRole {
    /// A member with no position. Those with one are found through their replicas.
    Member,
    /// The entity that gives a region its extent.
    Region { realm: Option<RealmKey>, visibility: Visibility, extent: Extent },
}

/// The points within `radius` of a box. With two axes it stands at every height.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Extent {
    pub min: [f64; 3],
    pub max: [f64; 3],
    pub radius: f64,
    pub axes: u8,
}

/// A guarded field looks different to some sessions.
#[derive(Clone, Debug)]
pub(crate) struct Disclosure {
    pub referrer: Entity,
    pub field: u8,
    pub witnesses: Witnesses,
}

/// The sessions that notice a change.
#[derive(Clone, Debug)]
pub(crate) enum Witnesses {
    All,
    /// Those that see an entity.
    Of(Lineage),
    /// Those that see an entity on one side of the change, and not on the other.
    Between(Lineage, Lineage),
}

impl Witnesses {
    #[inline]
    pub fn include(&self, viewer: Viewer<'_>) -> bool {
        match self {
            Self::All => true,
            Self::Of(lineage) => lineage.is_seen_by(viewer),
            Self::Between(before, after) => before.is_seen_by(viewer) != after.is_seen_by(viewer),
        }
    }
}

/// Where entities of watched realms went.
#[derive(Default)]
pub(crate) struct MotionChanges {
    /// The realms that are watched from this tick on, each with all its entities by rising slot.
    pub watched: Vec<(RealmKey, Vec<Resident>)>,
    pub unwatched: Vec<RealmKey>,
    /// One for each write that is placed, in their order.
    pub placements: Recycled<Placement>,
    /// Between ticks they only keep their memory.
    pub runs: Vec<Run>,
    /// These come after all the runs.
    pub launches: Recycled<Launch>,
    /// All the wide entities, whether or not they changed.
    pub wide: Vec<Wide>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Resident {
    pub slot: Slot,
    pub row: FieldRow,
    pub archetype: u16,
    pub placement: Placement,
}

/// Where an entity stands.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Placement {
    /// Its visibility position.
    pub at: Fine,
    /// The point that clients are told, in steps of its lattice.
    pub point: [u32; 3],
    /// If it has one, `point` is its offset and `at` means nothing.
    pub parent: Slot,
}

/// Some movers of one realm. An entity is in one list of one run at most.
#[derive(Default)]
pub(crate) struct Run {
    pub realm: RealmKey,
    pub drifts: Recycled<Drift>,
    pub points: Recycled<Point>,
    pub turns: Recycled<Turn>,
}

/// A mover has a new visibility position, and its motion still holds.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Drift {
    pub slot: Slot,
    pub at: Fine,
}

/// A mover goes from one bare point to another, which is given in steps of its lattice.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Point {
    pub slot: Slot,
    pub steps: [u32; 3],
}

/// A mover has a new motion, which starts in this tick.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Turn {
    pub slot: Slot,
    pub at: Fine,
    /// `None` if it comes to the point that clients already have.
    pub motion: Option<Motion>,
    pub is_teleport: bool,
}

/// The game gave a mover a velocity, or a mirror has a segment that began before this tick.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Launch {
    pub realm: RealmKey,
    pub slot: Slot,
    /// `None` if it already had that one.
    pub motion: Option<Motion>,
    /// How many ticks ago it was at its start.
    pub age: u32,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Wide {
    pub realm: RealmKey,
    pub slot: Slot,
    pub position: [f64; 3],
    pub radius: f64,
}

impl EntityChanges {
    pub fn clear(&mut self) {
        self.realms = Vec::new();
        self.lives.recycle();
        self.writes.recycle();
        self.group_entries.recycle();
        self.disclosures.recycle();
        self.replaced.recycle();
        self.old_values.recycle();
    }
}

impl MotionChanges {
    pub fn clear(&mut self) {
        self.watched.clear();
        self.unwatched.clear();
        self.placements.recycle();
        for run in &mut self.runs {
            run.drifts.recycle();
            run.points.recycle();
            run.turns.recycle();
        }
        self.launches.recycle();
        self.wide.clear();
    }
}
