//! A tick's events, each encoded once and filed under every address at which a session might look for it.

use std::ops::Range;

use kenning_wire::codec::Reader;
use kenning_wire::value;

use super::subject::{Sighting, Subject};
use crate::handles::{Entity, RealmKey, SessionKey};
use crate::index::GroupKey;
use crate::metric::Fine;
use crate::rules::Rules;
use crate::session::Notice;
use crate::write::{World, targets};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Target {
    Everyone,
    Session(SessionKey),
    Realm(RealmKey),
    Subtree(RealmKey),
    Near(RealmKey, Fine),
    /// An index into the subjects.
    Holders(usize),
    /// With the mask that it had.
    Controller {
        entity: Entity,
        mask: u32,
    },
}

#[derive(Clone)]
pub(crate) struct Emitted {
    /// A whole Event block.
    pub block: Range<usize>,
    pub notice: Notice,
    pub target: Target,
    /// Among the tick's.
    secrets: Range<usize>,
}

/// A reference in an event that some session may not be shown.
#[derive(Clone)]
pub(super) struct Secret {
    /// Where it is in the block's content.
    pub place: Range<usize>,
    /// The target's, unless that is unknown.
    pub mask: Option<u32>,
}

/// Events' indices, sorted by an address.
#[derive(Clone)]
pub(super) struct Filing<K>(Vec<(K, u32)>);

impl<K> Default for Filing<K> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<K: Ord + Copy> Filing<K> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn all(&self) -> &[(K, u32)] {
        &self.0
    }

    #[inline]
    pub fn between(&self, low: K, high: K) -> impl Iterator<Item = u32> {
        let from = &self.0[self.0.partition_point(|&(address, _)| address < low)..];
        from.iter().take_while(move |&&(address, _)| address <= high).map(|&(_, index)| index)
    }

    #[inline]
    pub fn at(&self, address: K) -> impl Iterator<Item = u32> {
        self.between(address, address)
    }
}

/// The events of entities, by where each entity was at one end of the tick.
#[derive(Clone, Default)]
pub(super) struct Sightings {
    /// By realm and fine x coordinate.
    pub places: Filing<(RealmKey, i32)>,
    pub entities: Filing<Entity>,
    pub ids: Filing<u32>,
    pub wide: Filing<RealmKey>,
    pub groups: Filing<GroupKey>,
}

#[derive(Clone, Default)]
pub(super) struct Addresses {
    pub everyone: Vec<u32>,
    pub sessions: Filing<SessionKey>,
    pub controllers: Filing<Entity>,
    pub realms: Filing<RealmKey>,
    pub subtrees: Filing<RealmKey>,
    pub points: Filing<(RealmKey, i32)>,
    /// Before the tick's writes, and after them.
    pub sightings: [Sightings; 2],
}

#[derive(Clone, Default)]
pub(crate) struct Events {
    pub bytes: Vec<u8>,
    pub emitted: Vec<Emitted>,
    pub subjects: Vec<Subject>,
    secrets: Vec<Secret>,
    pub(super) addresses: Addresses,
}

impl Events {
    /// Takes the block that runs from `start` to the end of the bytes.
    pub fn add(&mut self, start: usize, notice: Notice, target: Target) {
        self.emitted.push(Emitted { block: start..self.bytes.len(), notice, target, secrets: 0..0 });
    }

    pub fn add_subject(&mut self, subject: Subject) -> Target {
        self.subjects.push(subject);
        Target::Holders(self.subjects.len() - 1)
    }

    pub(super) fn secrets(&self, event: &Emitted) -> &[Secret] {
        &self.secrets[event.secrets.clone()]
    }

    /// Whether any goes to sessions by where they are.
    pub(super) fn has_placed(&self) -> bool {
        let Addresses { realms, subtrees, points, .. } = &self.addresses;
        !(realms.is_empty() && subtrees.is_empty() && points.is_empty() && self.subjects.is_empty())
    }

    pub fn clear(&mut self) {
        /// What a burst took beyond this is given back.
        const KEPT_BYTES: usize = 1 << 20;
        if self.bytes.capacity() > KEPT_BYTES.max(8 * self.bytes.len()) {
            *self = Self::default();
        }
        self.bytes.clear();
        self.emitted.clear();
        self.subjects.clear();
        self.secrets.clear();
        self.addresses.everyone.clear();
        self.addresses.for_each_filing(&Clear);
    }

    /// Settles where each event goes, once the tick's writes are in.
    pub fn file(&mut self, world: &World) {
        self.subjects.iter_mut().for_each(|subject| subject.settle(world));
        let addresses = &mut self.addresses;
        for (index, event) in (0..).zip(&mut self.emitted) {
            match &mut event.target {
                Target::Everyone => addresses.everyone.push(index),
                Target::Session(session) => addresses.sessions.0.push((*session, index)),
                Target::Realm(realm) => addresses.realms.0.push((*realm, index)),
                Target::Subtree(realm) => addresses.subtrees.0.push((*realm, index)),
                Target::Near(realm, at) => addresses.points.0.push(((*realm, at[0]), index)),
                Target::Controller { entity, mask } => {
                    *mask = world.last_mask(*entity).unwrap_or(*mask);
                    addresses.controllers.0.push((*entity, index));
                }
                Target::Holders(subject) => {
                    let Subject { entity, sightings, .. } = &self.subjects[*subject];
                    for (filed, sighting) in addresses.sightings.iter_mut().zip(sightings) {
                        sighting.iter().for_each(|sighting| filed.add(*entity, sighting, index));
                    }
                }
            }
            let first = self.secrets.len();
            for_each_guarded(&self.bytes[event.block.clone()], &world.rules, |place, target| {
                let mask = world.last_mask(target);
                self.secrets.extend((mask != Some(0)).then_some(Secret { place, mask }));
            });
            event.secrets = first..self.secrets.len();
        }
        addresses.for_each_filing(&Sort);
    }
}

impl Sightings {
    fn add(&mut self, entity: Entity, sighting: &Sighting, index: u32) {
        if let Some((realm, at)) = sighting.place {
            self.places.0.push(((realm, at[0]), index));
            self.entities.0.push((entity, index));
            self.ids.0.extend(sighting.id.map(|id| (id, index)));
            self.wide.0.extend(sighting.wide_radius.map(|_| (realm, index)));
        }
        self.groups.0.extend(sighting.groups.iter().map(|&group| (group, index)));
    }
}

/// Something to do to a filing, whatever its addresses are.
trait Chore {
    fn run<K: Ord>(&self, filing: &mut Filing<K>);
}

struct Clear;
struct Sort;

impl Chore for Clear {
    fn run<K: Ord>(&self, filing: &mut Filing<K>) {
        filing.0.clear();
    }
}

impl Chore for Sort {
    fn run<K: Ord>(&self, filing: &mut Filing<K>) {
        filing.0.sort_unstable();
    }
}

impl Addresses {
    fn for_each_filing(&mut self, chore: &impl Chore) {
        let Self { everyone: _, sessions, controllers, realms, subtrees, points, sightings } = self;
        chore.run(sessions);
        chore.run(controllers);
        chore.run(realms);
        chore.run(subtrees);
        chore.run(points);
        for Sightings { places, entities, ids, wide, groups } in sightings {
            chore.run(places);
            chore.run(entities);
            chore.run(ids);
            chore.run(wide);
            chore.run(groups);
        }
    }
}

/// What follows a block's type and length.
pub(super) fn content(block: &[u8]) -> &[u8] {
    let mut reader = Reader::new(&block[1..]);
    reader.var32().expect("an event's block has been checked");
    reader.rest()
}

/// Visits each guarded reference of an Event block, with where it is in the block's content.
pub(crate) fn for_each_guarded(block: &[u8], rules: &Rules, mut visit: impl FnMut(Range<usize>, Entity)) {
    const CHECKED: &str = "an event's block has been checked";
    if !rules.has_masks {
        return;
    }
    let content = content(block);
    let reader = &mut Reader::new(content);
    let fields = &rules.events[reader.var32().expect(CHECKED) as usize].fields;
    for field in &fields[..fields.iter().rposition(|field| field.is_guarded).map_or(0, |last| last + 1)] {
        let start = content.len() - reader.rest().len();
        value::decode(reader, &field.field_type).expect(CHECKED);
        let bytes = &content[start..content.len() - reader.rest().len()];
        for (place, target) in targets(field, bytes).filter(|_| field.is_guarded) {
            visit(start + place.start..start + place.end, target);
        }
    }
}
