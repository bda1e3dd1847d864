//! An authority as a worker's bus reads it: what changed in a tick, and all that there is to say of an entity.

use std::ops::BitOrAssign;

use kenning_wire::value::Reference;

use super::{Authority, Recipients, RelayedEvent, Spaces};
use crate::base::geometry::Fine;
use crate::base::simd::ones;
use crate::base::{Entity, Slot, Visibility};
use crate::delta::{CountKey, LifeChange, Lookups, Region, Topic, region_of, tile_of};
use crate::fog::WallLedger;
use crate::motion::Course;
use crate::schema::{Dialect, Limits, Realm};

/// A point of a realm.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Place {
    /// The realm.
    pub space: u64,
    /// In metres.
    pub point: [f64; 3],
}

/// An entity, apart from its fields.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Facts {
    /// Its handle, which is the same on every node.
    pub entity: Entity,
    /// Its archetype's index in the catalog.
    pub archetype: u16,
    /// `None` for a positionless one. For a child, it is the point of the realm that is nearest to where it is.
    pub place: Option<Place>,
    /// Its parent, and its offset from that.
    pub parent: Option<(Entity, [f64; 3])>,
    /// How far it is seen, if it is wide.
    pub wide_radius: Option<f64>,
}

/// What a tick did to one entity.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Change {
    /// The fields that changed, a bit each.
    pub fields: u64,
    /// Whether it has a new motion.
    pub has_turned: bool,
    /// Whether it has stopped or jumped, so that its exact position is worth sending.
    pub has_landed: bool,
    /// Whether it came there with no motion on the way.
    pub is_teleport: bool,
    /// Whether its realm, its parent, its radius or its worker changed, which only its whole state can say.
    pub needs_state: bool,
}

impl BitOrAssign for Change {
    #[inline]
    fn bitor_assign(&mut self, more: Self) {
        self.fields |= more.fields;
        self.has_turned |= more.has_turned;
        self.has_landed |= more.has_landed;
        self.is_teleport |= more.is_teleport;
        self.needs_state |= more.needs_state;
    }
}

/// What may have become of an entity's topics and counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Filing {
    /// Nothing.
    Same,
    /// It has only moved, and is within its slack of this region.
    Near([i32; 3]),
    /// Anything.
    Unknown,
}

/// Some of what a tick did to one entity.
#[derive(Clone, Copy, Debug)]
pub struct Written {
    /// Where it is.
    pub slot: Slot,
    /// What subscribers must be told.
    pub change: Change,
    /// What decides who those are.
    pub filing: Filing,
}

/// A worker's tick delta, for the bus. The buffers are used again, so that they are allocated once.
#[derive(Default)]
pub struct TickExport {
    /// Each realm's space, with its name and declaration if it opened and not closed.
    pub realms: Vec<(u64, Option<(String, Realm)>)>,
    /// With the slot that each had.
    pub despawned: Vec<(Slot, Entity)>,
    /// For the worker's own entities. One may come more than once.
    pub written: Vec<Written>,
    /// In order, each with its recipients unless they were those of a realm that has closed.
    pub events: Vec<(Option<Recipients>, RelayedEvent)>,
}

/// The handle that has a serial, whether or not its entity is alive or here.
#[inline]
pub fn entity_with_serial(serial: u64) -> Entity {
    Entity::named_by(Reference::from_serial(serial))
}

impl Authority {
    /// Copies out the tick's delta.
    pub(crate) fn export(&self, export: &mut TickExport) {
        let changes = self.store.changes();
        export.realms.extend(changes.realms.iter().map(|change| (change.space, change.opened.clone())));
        export.despawned.extend(changes.lives.iter().filter_map(|change| match *change {
            LifeChange::Left { slot, despawned, .. } => Some((slot, despawned?)),
            LifeChange::Arrived { .. } => None,
        }));
        export.written.extend(changes.writes.iter().filter(|write| write.slot != Slot::NONE).map(|write| {
            let archetype = self.store.rules().archetype(write.archetype);
            let change = Change {
                fields: write.fields & archetype.all_fields(),
                has_turned: write.is_placed,
                has_landed: write.is_placed,
                is_teleport: write.is_teleport(),
                needs_state: write.needs_state,
            };
            let is_plain = !write.is_placed && !write.needs_state && write.fields & archetype.deciding_fields == 0;
            Written { slot: write.slot, change, filing: if is_plain { Filing::Same } else { Filing::Unknown } }
        }));
        self.export_motion(&mut export.written);
        self.export_events(export);
    }

    fn export_motion(&self, written: &mut Vec<Written>) {
        let (motion, none) = (self.movers.changes(), Change::default());
        let turn = Change { has_turned: true, ..none };
        for run in &motion.runs {
            let metric = &self.store.realms()[run.realm].metric;
            let near = |at: Fine| Filing::Near(region_of(metric.cell_of(at)));
            written.extend(run.drifts.iter().map(|it| Written { slot: it.slot, change: none, filing: near(it.at) }));
            written.extend(run.points.iter().map(|it| Written { slot: it.slot, change: turn, filing: Filing::Same }));
            written.extend(run.turns.iter().map(|it| {
                let (has_landed, is_teleport) = (it.motion.is_some_and(|motion| !motion.is_segment()), it.is_teleport);
                let change = it.motion.map_or(none, |_| Change { has_landed, is_teleport, ..turn });
                Written { slot: it.slot, change, filing: near(it.at) }
            }));
        }
        let launches = motion.launches.iter().filter(|it| it.motion.is_some());
        written.extend(launches.map(|it| Written { slot: it.slot, change: turn, filing: Filing::Same }));
        written.extend(motion.wide.iter().map(|it| Written { slot: it.slot, change: none, filing: Filing::Unknown }));
    }

    /// Where a live entity is.
    pub fn slot(&self, entity: Entity) -> Option<Slot> {
        self.store.entities().find(entity).map(|(slot, _)| slot)
    }

    /// All of an entity but its fields.
    #[inline]
    pub fn facts(&self, slot: Slot) -> Facts {
        let record = &self.store.entities()[slot];
        let place = record.realm().map(|realm| &self.store.realms()[realm]).map(|realm| {
            let point = self.position(slot);
            Place { space: realm.space, point: if record.is_child() { realm.metric.clamp(point) } else { point } }
        });
        Facts {
            entity: self.store.entities().handle(slot),
            archetype: record.archetype(),
            place,
            parent: self.parent_of(slot),
            wide_radius: self.store.wide_radius(slot),
        }
    }

    /// How many entities there are, copies included.
    pub fn count(&self) -> usize {
        self.store.entities().len()
    }

    /// The handle of a live entity.
    #[inline]
    pub fn handle(&self, slot: Slot) -> Entity {
        self.store.entities().handle(slot)
    }

    /// The worker that a copy is here on the word of. It is `None` for an entity of our own.
    #[inline]
    pub fn source_of(&self, slot: Slot) -> Option<u16> {
        self.store.entities()[slot].is_copy().then(|| self.movers.source_of(slot))
    }

    /// Whether an entity has a parent.
    #[inline]
    pub fn is_child(&self, slot: Slot) -> bool {
        self.store.entities()[slot].is_child()
    }

    /// What the game last wrote as the position of an entity that has one: for a child, its offset.
    #[inline]
    pub fn written_point(&self, slot: Slot) -> [f64; 3] {
        if self.is_child(slot) { self.offset(slot).unwrap_or_default() } else { self.position(slot) }
    }

    /// The motion that clients are to have for one of our own, if its archetype moves.
    #[inline]
    pub fn course(&self, slot: Slot) -> Option<Course> {
        let is_moving = self.store.rules().archetype(self.store.entities()[slot].archetype()).is_moving();
        is_moving.then(|| self.movers.course(slot, self.tick, &self.store))
    }

    /// Whether one of our own has moved lately.
    #[inline]
    pub fn is_mover(&self, slot: Slot) -> bool {
        self.store.entities()[slot].mover_row().is_some()
    }

    /// Whether a worker with other declarations can hold all of an entity.
    pub fn fits(&self, slot: Slot, dialect: &Dialect) -> bool {
        let fields = self.store.fields(&self.store.entities()[slot]);
        let kind = self.store.entities()[slot].realm().and_then(|realm| self.store.realms()[realm].kind);
        kind.is_none_or(|kind| dialect.has_kind(kind))
            && dialect.can_hold(self.store.entities()[slot].archetype(), |field| fields.bytes(field))
    }

    /// The highest ancestor of an entity that is our own, or itself.
    #[inline]
    pub fn root(&self, slot: Slot) -> Slot {
        let ancestors = self.store.entities()[slot].is_child().then(|| self.store.attachments().line(slot).skip(1));
        ancestors.into_iter().flatten().take_while(|&it| !self.store.entities()[it].is_copy()).last().unwrap_or(slot)
    }

    /// Whether any entity is attached to this one.
    #[inline]
    pub fn has_children(&self, slot: Slot) -> bool {
        !self.store.attachments().is_empty() && !self.store.attachments().children(slot).is_empty()
    }

    /// Each comes after its parent.
    pub fn descendants(&self, slot: Slot) -> Vec<Slot> {
        self.store.attachments().descendants(slot)
    }

    /// Appends the fields that have a bit in `fields`.
    #[inline]
    pub fn put_fields(&self, slot: Slot, fields: u64, out: &mut Vec<u8>) {
        let values = self.store.fields(&self.store.entities()[slot]);
        ones(fields & values.archetype.all_fields()).for_each(|field| values.put(field, out));
    }

    /// Visits the topics that an entity is in, apart from its own. A child is wherever its root is.
    #[inline]
    pub fn topics(&self, slot: Slot, mut visit: impl FnMut(Topic)) {
        let record = &self.store.entities()[slot];
        let (fields, realm) = (self.store.fields(record), record.realm().map(|realm| &self.store.realms()[realm]));
        if let Some(realm) = realm.filter(|_| self.root(slot) == slot) {
            let at = region_of(realm.metric.cell_of(realm.metric.fine(self.position(slot))));
            visit(Topic::Region(Region { space: realm.space, at }));
            visit(Topic::Space(realm.space));
        }
        if !fields.archetype.regions.is_empty() {
            visit(Topic::Directory(realm.map_or(0, |realm| realm.space)));
        }
        fields.groups().for_each(|group| visit(Topic::Group(group.set, group.key)));
    }

    /// Visits the counts that an entity is in.
    #[inline]
    pub fn counts(&self, slot: Slot, visit: impl FnMut(CountKey)) {
        self.visit_counts(slot, false, visit);
    }

    /// Visits those that it would be in if every aggregate counted it. Its descendants' change only when these do.
    pub fn possible_counts(&self, slot: Slot, visit: impl FnMut(CountKey)) {
        self.visit_counts(slot, true, visit);
    }

    #[inline]
    fn visit_counts(&self, slot: Slot, takes_all: bool, mut visit: impl FnMut(CountKey)) {
        let record = &self.store.entities()[slot];
        let Some(realm) = record.realm().map(|realm| &self.store.realms()[realm]) else { return };
        let archetype = record.archetype();
        for (layer, tiling) in (0..).zip(self.store.rules().tilings(realm.kind)) {
            if takes_all || tiling.counted[usize::from(archetype)] {
                let tile = tile_of(realm.metric.fine(self.position(self.root(slot))), tiling.side, &realm.metric);
                let of = |slot| self.store.fields(&self.store.entities()[slot]).visibility();
                let visibility = match record.is_child() {
                    true => Visibility::of_all(self.store.attachments().line(slot).map(of)),
                    false => of(slot),
                };
                visit(CountKey { space: realm.space, layer, tile, archetype, visibility });
            }
        }
    }

    /// As the schema has them.
    pub fn limits(&self) -> &Limits {
        &self.store.rules().limits
    }

    /// The walls that its game has set.
    pub fn walls(&self) -> &WallLedger {
        &self.fog.ledger
    }

    /// Its open realms, as the bus knows them.
    #[inline]
    pub fn spaces(&self) -> Spaces<'_> {
        Spaces::of(self.store.realms())
    }

    /// Whether any aggregate counts entities in a space.
    pub fn has_counts(&self, space: u64) -> bool {
        self.spaces()
            .realm(space)
            .is_some_and(|it| !self.store.rules().tilings(self.store.realms()[it.0].kind).is_empty())
    }
}
