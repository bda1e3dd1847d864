//! Which sessions are the holders of an event's entity. Their interest decides, so their cadence, link and budgets do not.

use slotmap::Key;

use super::kin::{Kin, Relative};
use super::reasons::Reason;
use super::{Interest, Keys, Moment, Shape};
use crate::base::geometry::Bounds;
use crate::base::{Entity, Filing, Filter, GroupKey, NetId, RealmKey, Tick, Viewer, Visibility};
use crate::delta::{EventSubject, Sighting};
use crate::replica::{Replicas, World};
use crate::schema::rules::{Observer, Rules, Variant};

/// An event's entity at one end of the tick, or its group.
#[derive(Clone)]
struct Entry {
    brings: Brings,
    sighting: Sighting,
    /// The one that a session must be in, if any.
    realm: Option<RealmKey>,
    entity: Option<(Entity, Visibility)>,
}

/// What a session hears if it has a reason to hold an entry's entity.
#[derive(Clone, Copy)]
enum Brings {
    Event(u32),
    /// Events about the family of this relative, with whether it is a child, which no shape holds by itself.
    Kin(u32, bool),
}

/// A realm and a fine x as one number, which a search compares with no branch. A closed realm may share it.
#[inline]
fn column(realm: RealmKey, x: i32) -> u64 {
    realm.data().as_ffi() << u32::BITS | u64::from(x.abs_diff(i32::MIN))
}

/// Entries, under every address at which some reason might look for them.
#[derive(Clone, Default)]
struct Entries {
    all: Vec<Entry>,
    /// The [`column`] and fine y of each that has a place, sorted.
    places: Vec<(u64, i32, u32)>,
    groups: Filing<GroupKey>,
    entities: Filing<Entity>,
    ids: Filing<NetId>,
    wide: Filing<RealmKey>,
    kin: Kin,
    /// Most of those that sessions list have no event, which these tell with no search.
    slot_filter: Filter<128>,
    id_filter: Filter<128>,
}

/// A tick's events to holders, by where their entities were before its writes and after them.
#[derive(Clone, Default)]
pub(crate) struct HolderIndex {
    moments: [Entries; 2],
    /// By subject, the id that it had when its event was emitted.
    emitted_ids: Vec<Option<NetId>>,
}

impl HolderIndex {
    /// Empties it, and looks up the ids that the subjects had at the last tick. The zones must not have had this one yet.
    pub fn begin(&mut self, subjects: &[EventSubject], world: &World<'_>) {
        let id = |it: &Sighting| Some(world.replica_in(it.settled_in?, it.place.map(|(realm, _)| realm))?.0);
        self.emitted_ids.clear();
        self.emitted_ids.extend(subjects.iter().map(|subject| subject.emitted.as_ref().and_then(id)));
        self.moments.iter_mut().for_each(Entries::clear);
    }

    /// Files an event, once the zones have had the tick.
    pub fn add(&mut self, event: u32, index: usize, subject: &EventSubject, world: &World<'_>) {
        let EventSubject { entity, emitted, last, visibility } = subject;
        // Holding goes by where its replica is, which trails where it truly is.
        let as_replicated = |sighting: &Sighting, id, replicas: &Replicas, tick| {
            let presence = replicas.presence_at(id, tick)?;
            let groups = presence.groups(world.rules).map(|(group, _)| group).collect();
            let parent = sighting.parent.filter(|_| presence.parent().is_some());
            Some(Sighting { place: sighting.place.map(|(realm, _)| (realm, presence.at)), parent, groups, ..*sighting })
        };
        let old_id = self.emitted_ids[index];
        let before = emitted.as_ref().zip(old_id).and_then(|(emitted, id)| {
            let replicas = match emitted.place {
                Some((realm, _)) => world.zone(Some(realm))?.replicas(),
                None => world.positionless().replicas(),
            };
            as_replicated(emitted, id, replicas, world.tick - 1)
        });
        // With no replica to say, it was as it was emitted, unless it has only just come to where it is.
        let is_elsewhere =
            |it: &&Sighting| it.place.is_none() || last.as_ref().is_none_or(|last| last.place != it.place);
        let before = before.or_else(|| emitted.as_ref().filter(is_elsewhere).cloned());
        let replica = world.find(*entity).and_then(|found| world.replica(&found));
        let after =
            last.as_ref().zip(replica).and_then(|(last, (id, replicas))| as_replicated(last, id, replicas, world.tick));
        let after = after.or_else(|| last.clone()).or_else(|| emitted.clone());

        let ends = [(before, old_id), (after, replica.map(|(id, _)| id))];
        for ((entries, (sighting, id)), tick) in self.moments.iter_mut().zip(ends).zip([world.tick - 1, world.tick]) {
            let Some(sighting) = sighting else { continue };
            let (realm, archetype) = (sighting.place.map(|(realm, _)| realm), sighting.archetype);
            let about = Relative { entity: *entity, visibility: *visibility, archetype, parent: None };
            let is_related =
                |id: &NetId| world.zone(realm).is_some_and(|zone| zone.replicas().may_be_related(*id, tick));
            let related = id.filter(|_| world.has_families()).filter(is_related);
            if let Some(index) = related.and_then(|id| entries.include_family((*entity, id), realm, tick, world)) {
                entries.kin.add_event(event, about, Some(index));
            } else if let Some(parent) = sighting.parent {
                entries.add_orphan(event, about, (parent, realm), tick, world);
            } else {
                let entity = Some((*entity, *visibility));
                entries.add(Entry { brings: Brings::Event(event), sighting, realm, entity }, id);
            }
        }
    }

    /// Files an event to the holders of a group.
    pub fn add_for_group(&mut self, event: u32, group: GroupKey, realm: Option<RealmKey>) {
        let sighting = Sighting {
            place: None,
            archetype: 0,
            parent: None,
            groups: [group].into(),
            wide_radius: None,
            settled_in: None,
        };
        self.moments.iter_mut().for_each(|it| {
            it.add(Entry { brings: Brings::Event(event), sighting: sighting.clone(), realm, entity: None }, None)
        });
    }

    pub fn sort(&mut self) {
        self.moments.iter_mut().for_each(Entries::sort);
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.moments.iter().all(|entries| entries.all.is_empty())
    }

    /// Adds the events of the entities that an interest covers, as they were at one end of the tick. `viewer` is the
    /// session at its end.
    #[inline(never)]
    pub fn find(
        &self,
        moment: Moment,
        (interest, keys): (&Interest, &Keys),
        viewer: Viewer<'_>,
        rules: &Rules,
        events: &mut Vec<u32>,
    ) {
        let variant = rules.variant(interest.variant).filter(|it| !matches!(it.observer, Observer::Nothing));
        let (Some(variant), entries) = (variant, &self.moments[moment as usize]) else { return };
        let mut take = |index: u32| {
            let entry = &entries.all[index as usize];
            let is_here = entry.realm.is_none() || entry.realm == interest.realm;
            let is_seen = || entry.entity.is_none_or(|(entity, visibility)| viewer.sees(entity, visibility));
            match entry.brings {
                _ if !is_here => {}
                Brings::Event(event) => events.extend(is_seen().then_some(event)),
                Brings::Kin(held, _) => entries.kin.find(held, viewer, variant, events),
            }
        };
        Reason::for_each(
            #[inline(always)]
            |reason| {
                match (reason, interest.realm) {
                    (Reason::Geometry, Some(realm)) => {
                        entries.visit_in_shape(realm, &interest.shape, variant, &mut take)
                    }
                    (Reason::Viewpoint, Some(realm)) => {
                        interest
                            .shapes()
                            .skip(1)
                            .for_each(|shape| entries.visit_in_shape(realm, shape, variant, &mut take));
                    }
                    (Reason::Group, _) => entries.visit_members(moment, (interest, keys), variant, rules, &mut take),
                    (Reason::Listed, Some(realm)) => entries.visit_listed(realm, interest, variant, &mut take),
                    (Reason::Geometry | Reason::Viewpoint | Reason::Listed, None) => {}
                    // The entries of a family bring these.
                    (Reason::Parent | Reason::Descendant, _) => {}
                }
            },
        );
    }
}

impl Entries {
    fn add(&mut self, entry: Entry, id: Option<NetId>) {
        let (index, sighting) = (self.all.len() as u32, &entry.sighting);
        if let Some(((realm, at), (entity, _))) = sighting.place.zip(entry.entity) {
            let is_root = !matches!(entry.brings, Brings::Kin(_, true));
            self.places.extend(is_root.then_some((column(realm, at[0]), at[1], index)));
            self.slot_filter.add(entity.first_slot().index());
            self.entities.add(entity, index);
            if let Some(id) = id {
                self.ids.add(id, index);
                self.id_filter.add(id.index());
            }
            sighting.wide_radius.into_iter().for_each(|_| self.wide.add(realm, index));
        }
        sighting.groups.iter().for_each(|&group| self.groups.add(group, index));
        self.all.push(entry);
    }

    /// Gives an entity's index among the relatives, if it was alive at a tick. Each of its family gets an entry.
    #[inline(never)]
    fn include_family(
        &mut self,
        (entity, id): (Entity, NetId),
        realm: Option<RealmKey>,
        tick: Tick,
        world: &World<'_>,
    ) -> Option<u32> {
        let zone = world.zone(realm)?;
        let (replicas, metric) = (zone.replicas(), zone.metric());
        let presence = replicas.presence_at(id, tick)?;
        let (realm, mut kin) = (realm?, std::mem::take(&mut self.kin));
        let index = kin.include((realm, replicas, tick), (entity, presence), |index, entity, member| {
            let wide = zone.wide().binary_search_by_key(&member.id, |it| it.id).ok().map(|place| zone.wide()[place]);
            let at = wide.filter(|_| member.parent().is_some()).map_or(member.at, |wide| metric.fine(wide.position));
            let sighting = Sighting {
                place: Some((realm, at)),
                archetype: member.archetype,
                parent: None,
                groups: member.groups(world.rules).map(|(group, _)| group).collect(),
                wide_radius: wide.map(|wide| (wide.radius * metric.scale) as f32),
                settled_in: None,
            };
            let entity = Some((entity, Visibility::ALL));
            self.add(
                Entry { brings: Brings::Kin(index, member.parent().is_some()), sighting, realm: Some(realm), entity },
                Some(member.id),
            );
        });
        self.kin = kin;
        index
    }

    /// For a child with no replica at a tick, since it has just come or gone. Its parent's holders hear of it.
    #[inline(never)]
    fn add_orphan(
        &mut self,
        event: u32,
        about: Relative,
        (parent, realm): (Entity, Option<RealmKey>),
        tick: Tick,
        world: &World<'_>,
    ) {
        let parent = world.id_in(parent, realm).and_then(|id| self.include_family((parent, id), realm, tick, world));
        parent.is_some().then(|| self.kin.add_event(event, Relative { parent, ..about }, None));
    }

    fn sort(&mut self) {
        self.kin.sort();
        self.places.sort_unstable_by_key(|&(column, ..)| column);
        self.groups.sort();
        self.entities.sort();
        self.ids.sort();
        self.wide.sort();
    }

    fn clear(&mut self) {
        if !self.all.is_empty() {
            (self.slot_filter, self.id_filter) = Default::default();
        }
        self.all.clear();
        self.kin.clear();
        self.places.clear();
        self.groups.clear();
        self.entities.clear();
        self.ids.clear();
        self.wide.clear();
    }

    fn observed(&self, index: u32, variant: &Variant) -> Option<&Sighting> {
        Some(&self.all[index as usize].sighting).filter(|it| variant.observes[usize::from(it.archetype)])
    }

    #[inline(always)]
    fn visit_in_shape(&self, realm: RealmKey, shape: &Shape, variant: &Variant, mut visit: impl FnMut(u32)) {
        let Bounds { low, high } = shape.bounds();
        let (first, last, depth) = (column(realm, low[0]), column(realm, high[0]), high[1].wrapping_sub(low[1]) as u32);
        for &(column, y, index) in &self.places[self.places.partition_point(|&(column, ..)| column < first)..] {
            if column > last {
                break;
            }
            if y.wrapping_sub(low[1]) as u32 <= depth
                && self.observed(index, variant).and_then(|it| it.place).is_some_and(|(_, at)| shape.contains(at))
            {
                visit(index);
            }
        }
    }

    #[inline(always)]
    fn visit_listed(&self, realm: RealmKey, interest: &Interest, variant: &Variant, mut visit: impl FnMut(u32)) {
        // A wide entity that is in range may not have been matched yet.
        for index in self.wide.at(realm) {
            let reach = self.observed(index, variant).and_then(|it| it.place.zip(it.wide_radius));
            if reach.is_some_and(|((_, at), radius)| interest.is_reached_from(at, radius)) {
                visit(index);
            }
        }
        for &id in interest.wide.iter().filter(|id| self.id_filter.may_have(id.index())) {
            self.ids.at(id).for_each(&mut visit);
        }
        for &pin in interest.pins.iter().filter(|pin| self.slot_filter.may_have(pin.first_slot().index())) {
            self.entities.at(pin).for_each(&mut visit);
        }
    }

    fn visit_members(
        &self,
        moment: Moment,
        (interest, keys): (&Interest, &Keys),
        variant: &Variant,
        rules: &Rules,
        visit: impl FnMut(u32),
    ) {
        if self.groups.is_empty() || variant.sets.is_empty() {
            return;
        }
        // Either list can be long, so the shorter is walked.
        let groups = || interest.groups(rules).chain(keys.at(moment).filter(|group| variant.uses(group.set)));
        if groups().nth(self.groups.all().len()).is_none() {
            groups().flat_map(|group| self.groups.at(group)).for_each(visit);
        } else {
            let has =
                |group: GroupKey| interest.selects(group, rules) || variant.uses(group.set) && keys.had(group, moment);
            self.groups.all().iter().filter(|(group, _)| has(*group)).map(|&(_, index)| index).for_each(visit);
        }
    }
}
