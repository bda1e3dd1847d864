//! The families that a tick's events are about, as they were at one end of it. A session that has a reason to hold any
//! member may hear of the others. It is a copy, since a gateway may route the events some ticks later.

use foldhash::HashMap;

use crate::base::{Entity, Filing, NetId, RealmKey, Tick, Viewer, Visibility};
use crate::replica::{Presence, Replicas};
use crate::schema::rules::Variant;

#[derive(Clone, Copy)]
pub(super) struct Relative {
    pub entity: Entity,
    /// Its last. What a tick hides is hidden from all that tick's events.
    pub visibility: Visibility,
    pub archetype: u16,
    /// An index among the relatives.
    pub parent: Option<u32>,
}

#[derive(Clone, Default)]
pub(super) struct Kin {
    relatives: Vec<Relative>,
    places: HashMap<(RealmKey, NetId), u32>,
    /// Each event with the relative that it is about, filed under the root.
    events: Vec<(u32, u32)>,
    by_root: Filing<u32>,
}

impl Kin {
    /// Gives an entity's index. If its family at `tick` is new here, `on_new` is given each member with its own.
    pub fn include<'a>(
        &mut self,
        (realm, replicas, tick): (RealmKey, &'a Replicas, Tick),
        (entity, presence): (Entity, Presence<'a>),
        mut on_new: impl FnMut(u32, Entity, Presence<'a>),
    ) -> Option<u32> {
        if let Some(&index) = self.places.get(&(realm, presence.id)) {
            return Some(index);
        }
        let root = replicas.line(presence, tick).last()?;
        let handle = replicas.children(root.id, tick).next().map_or(entity, |(_, [root, _])| root);
        let mut waiting = vec![(root, handle, None)];
        while let Some((member, entity, parent)) = waiting.pop() {
            let (index, visibility) =
                (self.relatives.len() as u32, replicas.now(member.id).unwrap_or(member).visibility());
            self.relatives.push(Relative { entity, visibility, archetype: member.archetype, parent });
            self.places.insert((realm, member.id), index);
            on_new(index, entity, member);
            waiting.extend(replicas.children(member.id, tick).map(|(child, [_, entity])| (child, entity, Some(index))));
        }
        self.places.get(&(realm, presence.id)).copied()
    }

    /// Files an event about the relative with this index, or about a child that has no replica.
    pub fn add_event(&mut self, event: u32, about: Relative, index: Option<u32>) {
        let index = index.unwrap_or(self.relatives.len() as u32);
        match self.relatives.get_mut(index as usize) {
            Some(known) => known.visibility = about.visibility,
            None => self.relatives.push(about),
        }
        self.by_root.add(self.line(index).last().unwrap_or(index), self.events.len() as u32);
        self.events.push((event, index));
    }

    fn line(&self, index: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(Some(index), |&index| self.relatives[index as usize].parent)
    }

    /// Adds the events of the entities that a session holds because it has a reason to hold the relative `held`.
    #[inline(never)]
    pub fn find(&self, held: u32, viewer: Viewer<'_>, variant: &Variant, events: &mut Vec<u32>) {
        let is_seen =
            |index: u32| viewer.sees(self.relatives[index as usize].entity, self.relatives[index as usize].visibility);
        let is_brought =
            |index: u32| is_seen(index) && variant.observes[usize::from(self.relatives[index as usize].archetype)];
        if let Some(root) = self.line(held).last().filter(|_| self.line(held).all(is_seen)) {
            for (event, about) in self.by_root.at(root).map(|index| self.events[index as usize]) {
                let mut below = self.line(about).take_while(|&index| self.line(held).all(|shared| shared != index));
                events.extend(below.all(is_brought).then_some(event));
            }
        }
    }

    pub fn sort(&mut self) {
        self.by_root.sort();
    }

    pub fn clear(&mut self) {
        if !self.relatives.is_empty() {
            self.relatives.clear();
            self.places.clear();
            self.events.clear();
            self.by_root.clear();
        }
    }
}
