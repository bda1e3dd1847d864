//! A tick's events, each encoded once, with all that decides who is sent it and what of it they are shown.

use std::ops::Range;

use kenning_wire::codec::{Put, Reader};
use kenning_wire::value;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::targets;
use crate::base::geometry::Fine;
use crate::base::memory::Recycled;
use crate::base::{Entity, GroupKey, Lineage, RealmKey, SessionKey, Slot, Visibility};
use crate::schema::rules::{FieldRules, Rules};

const CHECKED: &str = "an event's block has been checked";

#[derive(Clone, Default)]
pub(crate) struct Events {
    pub bytes: Recycled<u8>,
    /// In order.
    pub emitted: Recycled<Emitted>,
    pub subjects: Recycled<EventSubject>,
    pub secrets: Recycled<Secret>,
    /// For each event to a controller, the last of its entity.
    pub controlled: Recycled<Lineage>,
}

#[derive(Clone)]
pub(crate) struct Emitted {
    /// A whole Event block, among the bytes.
    pub block: Range<usize>,
    pub is_reliable: bool,
    pub target: Target,
    /// The one session of those that is to hear it, since it missed it on another gateway.
    pub only: Option<SessionKey>,
    /// Among the secrets.
    pub secrets: Range<usize>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Target {
    Everyone,
    Session(SessionKey),
    Realm(RealmKey),
    Subtree(RealmKey),
    Near(RealmKey, Fine),
    /// An index into the subjects.
    Holders(usize),
    /// With an index into the `controlled`, once the tick's writes are in.
    Controller(Entity, usize),
    /// Its holders, in one realm or in any.
    Group(GroupKey, Option<RealmKey>),
    Mask(u32),
}

/// A reference in an event that some session may not be shown.
#[derive(Clone)]
pub(crate) struct Secret {
    /// Where it is in the block's content.
    pub place: Range<usize>,
    pub lineage: Lineage,
}

/// The entity whose holders an event is for. It outlives the entity.
#[derive(Clone)]
pub(crate) struct EventSubject {
    pub entity: Entity,
    /// As it was when the event was emitted.
    pub emitted: Option<Sighting>,
    /// As it is at the end of the tick.
    pub last: Option<Sighting>,
    /// Its last. What a tick hides is hidden from all that tick's events.
    pub visibility: Visibility,
}

/// All that decides who holds an entity, at one moment. `R` names its realm.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sighting<R = RealmKey> {
    pub(crate) place: Option<(R, Fine)>,
    pub(crate) archetype: u16,
    pub(crate) parent: Option<Entity>,
    pub(crate) groups: SmallVec<[GroupKey; 1]>,
    /// In fine units.
    pub(crate) wide_radius: Option<f32>,
    /// Its slot, if it had been in that realm since the last tick or longer.
    #[serde(skip)]
    pub(crate) settled_in: Option<Slot>,
}

impl<R> Sighting<R> {
    /// The same for another node, with its realm named in another way.
    pub(crate) fn rename_realm<S>(self, rename: impl FnOnce(R) -> Option<S>) -> Option<Sighting<S>> {
        let Self { place, archetype, parent, groups, wide_radius, .. } = self;
        let place = match place {
            Some((realm, at)) => Some((rename(realm)?, at)),
            None => None,
        };
        Some(Sighting { place, archetype, parent, groups, wide_radius, settled_in: None })
    }
}

impl Events {
    pub fn block(&self, event: &Emitted) -> &[u8] {
        &self.bytes[event.block.clone()]
    }

    pub fn secrets_of(&self, event: &Emitted) -> &[Secret] {
        &self.secrets[event.secrets.clone()]
    }

    pub fn clear(&mut self) {
        self.bytes.recycle();
        self.emitted.recycle();
        self.subjects.recycle();
        self.secrets.recycle();
        self.controlled.recycle();
    }
}

/// What follows an Event block's type and length.
pub(crate) fn content_of(block: &[u8]) -> &[u8] {
    let mut reader = Reader::new(&block[1..]);
    reader.var32().expect(CHECKED);
    reader.rest()
}

/// Visits each guarded reference of an Event block, with where it is in the block's content.
pub(crate) fn for_each_guarded(block: &[u8], rules: &Rules, mut visit: impl FnMut(&FieldRules, Range<usize>, Entity)) {
    if !rules.has_guards {
        return;
    }
    let content = content_of(block);
    let reader = &mut Reader::new(content);
    let fields = &rules.events[reader.var32().expect(CHECKED) as usize].fields;
    for field in &fields[..fields.iter().rposition(|field| field.is_guarded).map_or(0, |last| last + 1)] {
        let start = content.len() - reader.rest().len();
        value::skip(reader, &field.field_type).expect(CHECKED);
        let bytes = reader.read_since(&content[start..]);
        for (place, target) in field.is_guarded.then(|| targets(field, bytes)).into_iter().flatten() {
            visit(field, start + place.start..start + place.end, target);
        }
    }
}

/// Appends `bytes` with an empty reference in each of the `hidden` places, which rise.
pub(crate) fn put_without(bytes: &[u8], hidden: impl Iterator<Item = Range<usize>>, out: &mut Vec<u8>) {
    let mut copied = 0;
    for place in hidden {
        out.raw(&bytes[copied..place.start]);
        out.u8(0);
        copied = place.end;
    }
    out.raw(&bytes[copied..]);
}
