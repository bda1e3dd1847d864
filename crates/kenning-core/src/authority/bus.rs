//! An authority as a worker's bus uses it: reading its changes out, and writing another worker's in. Realms go by
//! their space here, and what comes in is checked, since clients trust what they are sent.

use kenning_wire::codec::{Decoded, Malformed, Reader, require};
use kenning_wire::declare::PositionKind;
use kenning_wire::value::Reference;
use serde::{Deserialize, Serialize};

use super::{Authority, Edit, Spaces};
use crate::base::error::WriteError;
use crate::base::simd::ones;
use crate::base::{Entity, RealmId, Session, Slot, Visibility};
use crate::delta::{CountKey, EventSubject, LifeChange, Lookups, Region, Sighting, Target, Topic, region_of, tile_of};
use crate::fog::WallLedger;
use crate::history::Past;
use crate::motion::TeleportTest;
use crate::schema::Realm;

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

impl Facts {
    /// What the game writes as its position.
    #[inline]
    pub fn written_point(&self) -> Option<WrittenPoint> {
        let position = self.place.map(|place| WrittenPoint { point: place.point, is_offset: false });
        self.parent.map(|(_, point)| WrittenPoint { point, is_offset: true }).or(position)
    }
}

/// A position, or a child's offset.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct WrittenPoint {
    /// In metres.
    pub point: [f64; 3],
    /// Which of the two it is.
    pub is_offset: bool,
}

/// What a tick wrote to one entity.
#[derive(Clone, Copy, Debug)]
pub struct Written {
    /// Where it is.
    pub slot: Slot,
    /// The fields that changed, a bit each.
    pub fields: u64,
    /// Whether the game called its step a teleport.
    pub is_teleport: bool,
    /// The velocity that the game gave it.
    pub velocity: Option<[f64; 3]>,
}

/// A worker's tick delta, for the bus. The buffers are used again, so that they are allocated once.
#[derive(Default)]
pub struct TickExport {
    /// Each realm's space, with its name and declaration if it opened and not closed.
    pub realms: Vec<(u64, Option<(String, Realm)>)>,
    /// With the slot that each had.
    pub despawned: Vec<(Slot, Entity)>,
    /// Each entity that was spawned or written.
    pub written: Vec<Written>,
    /// In order, each with its recipients unless they were those of a realm that has closed.
    pub events: Vec<(Option<Recipients>, RelayedEvent)>,
}

/// Who is sent an event.
#[derive(Clone, Debug, PartialEq)]
pub enum Recipients {
    /// One session. Its handle is this node's own, so the bus must name it in another way.
    One(Session),
    /// Whoever a route reaches.
    Many(RelayedRoute),
}

/// A route that means the same on every node.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum RelayedRoute {
    /// Every session.
    Everyone,
    /// Those in a space.
    Realm(u64),
    /// Those in a space or below it.
    Subtree(u64),
    /// A space, and a point in its fine units.
    Near(u64, [i32; 3]),
    /// An entity, and how it was when the event was emitted and at the end of the tick.
    Holders(Entity, Box<[Option<Sighting<u64>>; 2]>),
    /// The session that controls an entity.
    Controller(Entity),
    /// A set's index, a key, and a space unless any will do.
    Group(u8, u64, Option<u64>),
    /// Those whose mask shares a bit with this.
    Mask(u32),
}

/// An encoded event.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RelayedEvent {
    pub(super) block: Vec<u8>,
    /// Those of the entities that it is about or names, as far as its worker knows. They have no light but their team's.
    pub(super) visibilities: Vec<(Entity, Visibility)>,
    /// Whether it must arrive. The receiver goes by its own catalog.
    #[serde(skip)]
    pub is_reliable: bool,
}

/// The handle that has a serial, whether or not its entity is alive or here.
#[inline]
pub fn entity_with_serial(serial: u64) -> Entity {
    Entity::named_by(Reference::from_serial(serial))
}

fn unfit(_: WriteError) -> Malformed {
    Malformed("an entity does not fit its declaration or its realm")
}

/// Reading.
impl Authority {
    /// Copies out the tick's delta.
    pub(crate) fn export(&self, export: &mut TickExport) {
        let (changes, events) = (self.store.changes(), &self.events);
        export.realms.extend(changes.realms.iter().map(|change| (change.space, change.opened.clone())));
        export.despawned.extend(changes.lives.iter().filter_map(|change| match *change {
            LifeChange::Left { slot, despawned, .. } => Some((slot, despawned?)),
            LifeChange::Arrived { .. } => None,
        }));
        export.written.extend(changes.writes.iter().filter(|write| write.slot != Slot::NONE).map(|write| Written {
            slot: write.slot,
            fields: write.fields & self.store.rules().archetype(write.archetype).all_fields(),
            is_teleport: write.is_teleport(),
            velocity: self.movers.velocity_of(write.slot, &self.store),
        }));
        export.events.extend(events.emitted.iter().map(|event| {
            let subject = match event.target {
                Target::Holders(subject) => Some(events.subjects[subject].entity),
                Target::Controller(entity, _) => Some(entity),
                _ => None,
            };
            let named = events.secrets_of(event).iter().map(|secret| secret.target).chain(subject);
            let visibilities = named.filter_map(|entity| Some((entity, self.store.last_visibility(entity)?))).collect();
            let relayed =
                RelayedEvent { block: events.block(event).to_vec(), visibilities, is_reliable: event.is_reliable };
            (self.recipients(event.target), relayed)
        }));
    }

    fn recipients(&self, target: Target) -> Option<Recipients> {
        let space = |realm| self.spaces().space(RealmId(realm));
        Some(Recipients::Many(match target {
            Target::Everyone => RelayedRoute::Everyone,
            Target::Session(session) => return Some(Recipients::One(Session(session))),
            Target::Realm(realm) => RelayedRoute::Realm(space(realm)?),
            Target::Subtree(realm) => RelayedRoute::Subtree(space(realm)?),
            Target::Near(realm, at) => RelayedRoute::Near(space(realm)?, at),
            Target::Holders(subject) => {
                let EventSubject { entity, emitted, last, .. } = self.events.subjects[subject].clone();
                RelayedRoute::Holders(entity, [emitted, last].map(|it| it?.rename_realm(space)).into())
            }
            Target::Controller(entity, _) => RelayedRoute::Controller(entity),
            Target::Group(group, None) => RelayedRoute::Group(group.set, group.key, None),
            Target::Group(group, Some(realm)) => RelayedRoute::Group(group.set, group.key, Some(space(realm)?)),
            Target::Mask(mask) => RelayedRoute::Mask(mask),
        }))
    }

    /// Where a live entity is.
    pub fn slot(&self, entity: Entity) -> Option<Slot> {
        self.store.entities().find(entity).map(|(slot, _)| slot)
    }

    /// Starts loading the record of an entity.
    #[inline]
    pub fn prefetch_slot(&self, slot: Slot) {
        self.store.entities().prefetch(slot);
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

    /// The highest ancestor of an entity that has not been handed over, or itself.
    #[inline]
    pub fn root(&self, slot: Slot) -> Slot {
        let ancestors = self.store.entities()[slot].is_child().then(|| self.store.attachments().line(slot).skip(1));
        ancestors
            .into_iter()
            .flatten()
            .take_while(|&it| !self.store.entities()[it].is_handed_over())
            .last()
            .unwrap_or(slot)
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
                    true => self.store.attachments().line(slot).map(of).fold(Visibility::ALL, Visibility::common),
                    false => of(slot),
                };
                visit(CountKey { space: realm.space, layer, tile, archetype, visibility });
            }
        }
    }

    /// What tells an entity's teleports from its steps, in metres, if it has a position.
    #[inline]
    pub fn teleport_test(&self, slot: Slot) -> Option<TeleportTest> {
        let (rules, record) = (self.store.rules(), &self.store.entities()[slot]);
        let (archetype, realm) = (rules.archetype(record.archetype()), &self.store.realms()[record.realm()?]);
        Some(TeleportTest::in_metres(archetype, rules.tick_hz, realm.metric.cell_side))
    }

    /// The velocity that an entity goes on by with no write, if it does.
    #[inline]
    pub fn coasting_velocity(&self, entity: Entity) -> Option<[f64; 3]> {
        self.movers.coasting_velocity(entity)
    }

    /// The ticks from one write of an entity to the next, as its archetype declares.
    #[inline]
    pub fn written_every(&self, slot: Slot) -> u32 {
        self.store.rules().archetype(self.store.entities()[slot].archetype()).written_every
    }

    /// How many times a second wide entities are matched with viewpoints.
    pub fn wide_match_hz(&self) -> u32 {
        self.store.rules().limits.wide_match_hz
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
}

/// Writing.
impl Authority {
    /// Opens a realm that another node has, with no parent if that is not open here.
    pub fn open_realm(&mut self, name: &str, mut realm: Realm) -> Option<RealmId> {
        realm.parent.take_if(|parent| self.store.realms().find(parent).is_none());
        self.add_realm(name, realm).ok()
    }

    /// To pass its walls on, and to heed other workers'.
    pub fn walls_mut(&mut self) -> &mut WallLedger {
        &mut self.fog.ledger
    }

    /// Notes that some gateway has a session in a space.
    pub fn observe(&mut self, space: u64) {
        self.spaces().realm(space).into_iter().for_each(|realm| self.store.observe(realm.0, self.tick));
    }

    /// Makes an entity what `facts` and all its `fields` say, whether or not it is here yet. If it has a new
    /// parent, it has none until [`link_families`](Self::link_families), since that may have yet to come.
    pub fn restate(&mut self, facts: Facts, fields: &[u8], is_teleport: bool) -> Decoded<()> {
        let Facts { entity, archetype, place, parent, wide_radius } = facts;
        let realm = |place: Place| self.spaces().realm(place.space).map(|realm| (realm, place.point));
        let place = place.map(|place| realm(place).ok_or(Malformed("an entity is in an unknown realm"))).transpose()?;
        let serial = entity.reference().serial();
        require(serial != 0 && serial >> 53 == 0, "an entity's serial is out of range")?;
        require(usize::from(archetype) < self.store.rules().archetypes.len(), "an entity has an unknown archetype")?;
        self.store.stage_encoded(archetype, u64::MAX, &mut Reader::new(fields))?;
        let mut new_parent = parent;
        match self.store.entities().find(entity) {
            Some((slot, record)) => {
                let is_same = record.archetype() == archetype && record.realm().is_some() == place.is_some();
                require(is_same, "an entity has changed its archetype")?;
                if let Some((realm, point)) = place {
                    let old_parent = self.parent_of(slot).filter(|_| record.realm() == Some(realm.0));
                    let kept = new_parent.take_if(|(new, _)| old_parent.is_some_and(|(old, _)| old == *new));
                    let (parent, point) = (Some(kept.map(|it| it.0)), Some(kept.map_or(point, |it| it.1)));
                    let to = self.destination(entity, Edit { realm: Some(realm), parent, point, ..Edit::default() });
                    to.and_then(|to| to.map_or(Ok(()), |to| self.go_to(slot, to, is_teleport))).map_err(unfit)?;
                }
                self.store.commit(slot);
                self.store.mark_for_bus(slot);
            }
            None => _ = self.store.spawn(Some(entity), archetype, place).map_err(unfit)?,
        }
        self.unlinked.extend(new_parent.map(|(parent, offset)| (entity, parent, offset)));
        self.edit(entity, Edit { wide_radius: place.map(|_| wide_radius), ..Edit::default() }).map_err(unfit)
    }

    /// Attaches the entities that have been restated with a new parent. One whose parent is not here stays where it is.
    pub fn link_families(&mut self) {
        for (child, parent, offset) in std::mem::take(&mut self.unlinked) {
            _ = self.edit(child, Edit { parent: Some(Some(parent)), point: Some(offset), ..Edit::default() });
        }
    }

    /// Notes that another worker has an entity now, or that it is back.
    pub fn set_handed_over(&mut self, slot: Slot, is_handed_over: bool) {
        self.store.set_handed_over(slot, is_handed_over);
    }

    /// Moves an entity within its realm if there is a `point`, and writes the fields that have a bit in `fields`. It does
    /// nothing if the entity is not here.
    #[inline]
    pub fn amend(
        &mut self,
        entity: Entity,
        point: Option<WrittenPoint>,
        is_teleport: bool,
        fields: u64,
        values: &[u8],
    ) -> Decoded<()> {
        point.map_or(Ok(()), |point| self.step(entity, point, is_teleport))?;
        if fields != 0
            && let Some((slot, record)) = self.store.entities().find(entity)
        {
            self.store.stage_encoded(record.archetype(), fields, &mut Reader::new(values))?;
            self.store.commit(slot);
        }
        Ok(())
    }

    #[inline]
    fn step(
        &mut self,
        entity: Entity,
        WrittenPoint { point, is_offset }: WrittenPoint,
        is_teleport: bool,
    ) -> Decoded<()> {
        // A write that follows a handover may be of the other kind by now.
        let Some(record) = self.store.entities().get(entity).filter(|it| it.is_child() == is_offset) else {
            return Ok(());
        };
        if is_teleport && record.realm().is_some() {
            self.begin_teleport(entity);
        }
        self.set_position(entity, point).map_err(unfit)
    }

    /// Has an entity go on as it did on the worker that handed it over.
    pub fn resume_coast(&mut self, slot: Slot, velocity: [f64; 3]) -> Decoded<()> {
        let (entity, archetype) = (self.store.entities().handle(slot), self.store.entities()[slot].archetype());
        let is_mover = self.store.rules().archetype(archetype).position == PositionKind::Moving;
        require(is_mover && velocity.iter().all(|it| it.is_finite()), "an entity cannot have its velocity")?;
        self.movers.hand_coast(entity, archetype, Some(velocity));
        Ok(())
    }

    /// Leaves an entity's steps to the worker that it has been handed to, and gives the velocity that it went on by.
    pub fn give_up_coast(&mut self, slot: Slot) -> Option<[f64; 3]> {
        let (entity, archetype) = (self.store.entities().handle(slot), self.store.entities()[slot].archetype());
        self.coasting_velocity(entity).inspect(|_| self.movers.hand_coast(entity, archetype, None))
    }

    /// Leaves an entity's history to the worker that it has been handed to.
    pub fn give_up_past(&mut self, slot: Slot) -> Past {
        self.history.as_mut().map(|history| history.bequeath(slot, self.tick)).unwrap_or_default()
    }

    /// Gives an entity the history that it had on the worker that handed it over.
    pub fn resume_past(&mut self, entity: Entity, past: Past) {
        if let Some(history) = &mut self.history {
            history.inherit(entity, past, self.tick, &self.store, &self.movers);
        }
    }

    /// Gives an entity the velocity that the game gave it, if it is here and can have one.
    pub fn amend_velocity(&mut self, entity: Entity, velocity: [f64; 3]) {
        _ = self.edit(entity, Edit { velocity: Some(velocity), ..Edit::default() });
    }
}
