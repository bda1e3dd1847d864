//! The region publisher: which gateways get which entity, and one batch for each set of them. It has no I/O, and knows
//! nothing of what a record says.

mod families;
mod mask;
mod topics;
mod wide;

use std::collections::BTreeMap;

use foldhash::HashMap;
use kenning_core::mesh::prefetch_all;
#[doc(inline)]
pub use kenning_core::{Region, Topic};
use smallvec::SmallVec;

use families::Family;
pub use mask::Mask;
use topics::Topics;
use wide::Reach;
pub use wide::Wide;

/// The lowest and highest points of a region, in metres.
pub type Extent = [[f64; 3]; 2];

const NONE: u32 = u32::MAX;
/// How many entities ahead of its work a loop asks for what it will read.
pub(crate) const AHEAD: usize = 12;

/// What some gateways must be told of an entity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notice {
    /// The entity at this index is new to them.
    Spawn(u32),
    /// The entity at this index has changed, and they have it.
    Update(u32),
    /// They no longer want the entity at this index.
    Forget(u32),
    /// The entity with this id has been removed.
    Remove(u64),
}

/// The records for one set of gateways.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Batch {
    /// Never empty.
    pub recipients: Mask,
    /// What the encoder wrote.
    pub bytes: Vec<u8>,
}

/// How much the subscriptions spare.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Demand {
    /// Regions that some gateway wants.
    pub wanted_regions: usize,
    /// Entities in any region.
    pub entities: usize,
    /// Entities in the wanted regions.
    pub wanted_entities: usize,
}

/// An entity's place among a topic's members.
#[derive(Clone, Copy)]
struct Link {
    topic: u32,
    place: u32,
}

struct Item {
    id: u64,
    /// If it is asked for by id, that topic is the last.
    links: SmallVec<[Link; 3]>,
    /// Its place among the pending.
    pending: u32,
    /// The root of its family, which may be itself, or `NONE` if it has none.
    root: u32,
    is_asked_for: bool,
    is_wide: bool,
}

/// An entity that the next flush must look at.
struct Pending {
    /// `NONE` once it is removed.
    index: u32,
    id: u64,
    before: Mask,
    has_changed: bool,
}

/// Decides who gets each entity. It keeps the gateways' subscriptions, and no list of what any was sent.
///
/// Each entity has an *id*, by which gateways can ask for it, and an *index* of the caller's choosing, which should
/// be small, since it is a place in a table.
#[derive(Default)]
pub struct Publisher {
    slots: Mask,
    /// The slots that have been removed since the last flush.
    removed: Mask,
    topics: Topics,
    items: Vec<Option<Item>>,
    indices: HashMap<u64, u32>,
    wide: BTreeMap<u32, Reach>,
    /// By root.
    families: HashMap<u32, Family>,
    pending: Vec<Pending>,
    batches: Vec<Batch>,
    batch_of: HashMap<Mask, usize>,
    last_batch: usize,
}

impl Publisher {
    /// Puts a gateway in a slot, subscribed to `topics`.
    pub fn add_gateway(&mut self, slot: u8, topics: impl IntoIterator<Item = Topic>) {
        self.slots = self.slots | Mask::of(slot);
        self.apply(slot, topics.into_iter().map(|topic| (topic, true)));
    }

    /// Clears a slot everywhere. Its gateway is sent nothing more, and one that takes the slot starts afresh.
    pub fn remove_gateway(&mut self, slot: u8) {
        let gateway = Mask::of(slot);
        (self.slots, self.removed) = (self.slots - gateway, self.removed | gateway);
        for index in 0..self.topics.entries.len() as u32 {
            let entry = &mut self.topics[index];
            if (entry.wanted | entry.published).has(slot) {
                (entry.wanted, entry.published) = (entry.wanted - gateway, entry.published - gateway);
                self.topics.note(index);
            }
        }
        self.wide.values_mut().for_each(|reach| reach.mask = reach.mask - gateway);
    }

    /// Has a slot want a topic, and gives how many entities that brings into question.
    pub fn subscribe(&mut self, slot: u8, topic: Topic) -> usize {
        let index = self.topics.find_or_add(topic);
        if let Topic::Entity(id) = topic
            && let Some(&item) = self.indices.get(&id).filter(|_| self.topics[index].members.is_empty())
        {
            self.join(item, index);
            self.item_mut(item).is_asked_for = true;
        }
        self.slots = self.slots | Mask::of(slot);
        self.want(index, self.topics[index].wanted | Mask::of(slot))
    }

    /// Has a slot stop wanting a topic, and gives how many entities that brings into question.
    pub fn unsubscribe(&mut self, slot: u8, topic: Topic) -> usize {
        self.topics.find(topic).map_or(0, |index| self.want(index, self.topics[index].wanted - Mask::of(slot)))
    }

    /// Applies a journal: each topic, and whether the slot now wants it. The cost is that of the journal alone.
    pub fn apply(&mut self, slot: u8, journal: impl IntoIterator<Item = (Topic, bool)>) {
        for (topic, is_wanted) in journal {
            _ = if is_wanted { self.subscribe(slot, topic) } else { self.unsubscribe(slot, topic) };
        }
    }

    fn want(&mut self, index: u32, wanted: Mask) -> usize {
        if std::mem::replace(&mut self.topics[index].wanted, wanted) == wanted {
            return 0;
        }
        self.topics.note(index);
        self.topics[index].members.len()
    }

    /// The slots that want a topic.
    pub fn mask(&self, topic: Topic) -> Mask {
        self.topics.find(topic).map_or(Mask::default(), |index| self.topics[index].wanted)
    }

    /// The slots in use.
    pub fn slots(&self) -> Mask {
        self.slots
    }

    /// Counts the regions and their entities.
    pub fn demand(&self) -> Demand {
        let mut demand = Demand::default();
        for entry in &self.topics.entries {
            let Topic::Region(region) = entry.topic else { continue };
            let is_wanted = !(entry.wanted | self.mask(Topic::Space(region.space))).is_empty();
            demand.wanted_regions += usize::from(!entry.wanted.is_empty());
            demand.entities += entry.members.len();
            demand.wanted_entities += if is_wanted { entry.members.len() } else { 0 };
        }
        demand
    }

    /// The slots that have an entity or will after the flush, if it is here.
    pub fn audience(&self, id: u64) -> Option<Mask> {
        let &index = self.indices.get(&id)?;
        let before = self.pending.get(self.item(index).pending as usize).map(|pending| pending.before);
        Some(before.unwrap_or_default() | self.mask_of(index, |entry| entry.published | entry.wanted))
    }

    /// Adds an entity, or notes that it has changed. `topics` are those that it is in, each once and not its own id's.
    #[inline]
    pub fn write(&mut self, index: u32, id: u64, topics: &[Topic], wide: Option<Wide>) {
        if self.items.get(index as usize).and_then(Option::as_ref).is_none_or(|item| item.id != id) {
            self.insert(index, id);
        }
        self.note(index).has_changed = true;
        let item = self.item(index);
        let links = &item.links[..item.links.len() - usize::from(item.is_asked_for)];
        if !links.iter().map(|link| &self.topics[link.topic].topic).eq(topics) {
            self.leave_all(index);
            for &topic in topics {
                let topic = self.topics.find_or_add(topic);
                self.join(index, topic);
            }
            self.join_own_topic(index);
        }
        match (std::mem::replace(&mut self.item_mut(index).is_wide, wide.is_some()), wide) {
            (_, Some(wide)) => {
                self.note_named(index);
                self.wide.entry(index).or_insert(Reach { wide, matched: None, mask: Mask::default() }).wide = wide;
            }
            (true, None) => _ = self.wide.remove(&index),
            (false, None) => {}
        }
    }

    /// Notes that an entity has changed, and is in the same topics.
    #[inline]
    pub fn touch(&mut self, index: u32) {
        self.note(index).has_changed = true;
    }

    /// The entities in a topic.
    pub(crate) fn members(&self, topic: Topic) -> &[u32] {
        self.topics.find(topic).map_or(&[], |index| &self.topics[index].members)
    }

    /// Each region with its entities.
    pub(crate) fn regions(&self) -> impl Iterator<Item = (Region, &[u32])> {
        self.topics
            .entries
            .iter()
            .filter_map(|it| if let Topic::Region(at) = it.topic { Some((at, &it.members[..])) } else { None })
    }

    #[inline]
    pub(crate) fn prefetch(&self, index: u32) {
        self.items.get(index as usize).into_iter().for_each(prefetch_all);
    }

    #[cold]
    fn insert(&mut self, index: u32, id: u64) {
        self.remove(index);
        self.indices.get(&id).copied().into_iter().for_each(|other| self.remove(other));
        self.items.resize_with(self.items.len().max(index as usize + 1), || None);
        self.items[index as usize] =
            Some(Item { id, links: SmallVec::new(), pending: NONE, root: NONE, is_asked_for: false, is_wide: false });
        self.indices.insert(id, index);
        self.note(index);
        self.join_own_topic(index);
    }

    /// Removes the entity at an index, if there is one.
    pub fn remove(&mut self, index: u32) {
        if self.items.get(index as usize).is_some_and(Option::is_some) {
            self.leave_family(index);
            self.note(index).index = NONE;
            self.leave_all(index);
            self.wide.remove(&index);
            self.items[index as usize].take().and_then(|item| self.indices.remove(&item.id));
        }
    }

    /// Has the next flush match every wide entity afresh. Call it a few times a second.
    pub fn refresh_wide(&mut self) {
        self.wide.values_mut().for_each(|reach| reach.matched = None);
    }

    /// Ends a tick. `encode` is called once for each notice, however many gateways get it. `extent` says where a focus
    /// region is.
    pub fn flush(
        &mut self,
        extent: impl Fn(Region) -> Option<Extent>,
        mut encode: impl FnMut(Notice, &mut Vec<u8>),
    ) -> &[Batch] {
        self.note_new_masks(extent);
        if !self.families.is_empty() {
            self.note_carried();
        }
        self.batch_of.clear();
        let removed = std::mem::take(&mut self.removed);
        for place in 0..self.pending.len() {
            self.pending.get(place + AHEAD).into_iter().for_each(|later| self.prefetch(later.index));
            let Pending { index, id, before, has_changed } = self.pending[place];
            let before = before - removed;
            if index == NONE {
                self.post(before, Notice::Remove(id), &mut encode);
                continue;
            }
            self.item_mut(index).pending = NONE;
            let after = self.mask_of(index, |entry| entry.wanted);
            self.post(after - before, Notice::Spawn(index), &mut encode);
            self.post(before - after, Notice::Forget(index), &mut encode);
            if has_changed {
                self.post(before & after, Notice::Update(index), &mut encode);
            }
        }
        self.pending.clear();
        self.drop_unasked_ids();
        self.topics.settle();
        &self.batches[..self.batch_of.len()]
    }

    fn note_new_masks(&mut self, extent: impl Fn(Region) -> Option<Extent>) {
        for place in 0..self.topics.noted.len() {
            let topic = self.topics.noted[place];
            if self.topics[topic].wanted != self.topics[topic].published {
                (0..self.topics[topic].members.len())
                    .for_each(|place| _ = self.note(self.topics[topic].members[place]));
            }
        }
        let mut next = 0;
        while let Some((&index, reach)) = self.wide.range_mut(next..).next() {
            let mask = reach.rematch(&self.topics, &extent);
            if mask != reach.mask {
                self.note(index);
                self.wide.entry(index).and_modify(|reach| reach.mask = mask);
            }
            next = index + 1;
        }
    }

    fn drop_unasked_ids(&mut self) {
        for place in 0..self.topics.noted.len() {
            let entry = &mut self.topics.entries[self.topics.noted[place] as usize];
            if matches!(entry.topic, Topic::Entity(_))
                && entry.wanted.is_empty()
                && let Some(index) = entry.members.pop()
            {
                let item = self.item_mut(index);
                item.links.pop();
                item.is_asked_for = false;
            }
        }
    }

    #[inline]
    fn post(&mut self, recipients: Mask, notice: Notice, encode: &mut impl FnMut(Notice, &mut Vec<u8>)) {
        if recipients.is_empty() {
            return;
        }
        let next = self.batch_of.len();
        let is_last = self.last_batch < next && self.batches[self.last_batch].recipients == recipients;
        let place = if is_last { self.last_batch } else { *self.batch_of.entry(recipients).or_insert(next) };
        self.last_batch = place;
        if place == next {
            self.batches.resize_with(self.batches.len().max(next + 1), Batch::default);
            self.batches[place].recipients = recipients;
            self.batches[place].bytes.clear();
        }
        encode(notice, &mut self.batches[place].bytes);
    }

    #[inline]
    fn item(&self, index: u32) -> &Item {
        self.items[index as usize].as_ref().expect("members and pending entities are here")
    }

    #[inline]
    fn item_mut(&mut self, index: u32) -> &mut Item {
        self.items[index as usize].as_mut().expect("members and pending entities are here")
    }

    #[inline]
    fn mask_of(&self, index: u32, of: impl Fn(&topics::Entry) -> Mask + Copy) -> Mask {
        match self.item(index).root {
            NONE => self.own_mask(index, of),
            root => self.family_mask(root, of),
        }
    }

    #[inline]
    fn own_mask(&self, index: u32, of: impl Fn(&topics::Entry) -> Mask) -> Mask {
        let item = self.item(index);
        let wide = if item.is_wide { self.wide[&index].mask } else { Mask::default() };
        item.links.iter().fold(wide, |mask, link| mask | of(&self.topics[link.topic]))
    }

    /// Remembers who has an entity. Call it before changing what that follows from.
    #[inline]
    fn note(&mut self, index: u32) -> &mut Pending {
        if self.item(index).pending == NONE {
            let &Item { id, root, .. } = self.item(index);
            let is_carried = root != NONE && root != index;
            let before = if is_carried { self.mask_before(root) } else { self.mask_of(index, |entry| entry.published) };
            self.item_mut(index).pending = self.pending.len() as u32;
            self.pending.push(Pending { index, id, before, has_changed: false });
        }
        let place = self.item(index).pending;
        &mut self.pending[place as usize]
    }

    fn join(&mut self, index: u32, topic: u32) {
        let place = self.topics[topic].members.len() as u32;
        self.topics[topic].members.push(index);
        self.item_mut(index).links.push(Link { topic, place });
        self.note_named(index);
    }

    fn join_own_topic(&mut self, index: u32) {
        let topic = self.topics.find(Topic::Entity(self.item(index).id));
        topic.into_iter().for_each(|topic| self.join(index, topic));
        self.item_mut(index).is_asked_for = topic.is_some();
    }

    fn leave_all(&mut self, index: u32) {
        while let Some(Link { topic, place }) = self.item_mut(index).links.pop() {
            let members = &mut self.topics[topic].members;
            members.swap_remove(place as usize);
            match members.get(place as usize).copied() {
                Some(moved) => {
                    let links = self.item_mut(moved).links.iter_mut();
                    links.filter(|link| link.topic == topic).for_each(|link| link.place = place);
                }
                None if place == 0 => self.topics.note(topic),
                None => {}
            }
        }
    }
}

impl std::fmt::Debug for Publisher {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Publisher").field("slots", &self.slots).finish_non_exhaustive()
    }
}
