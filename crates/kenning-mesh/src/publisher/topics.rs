//! The topics that have a member or a subscriber.

use std::collections::BTreeMap;
use std::ops::{Index, IndexMut};

use foldhash::HashMap;

use super::{Mask, Region, Topic};

pub(super) struct Entry {
    pub topic: Topic,
    pub wanted: Mask,
    /// Those that have been sent its members.
    pub published: Mask,
    pub members: Vec<u32>,
    pub is_noted: bool,
}

#[derive(Default)]
pub(super) struct Topics {
    index: HashMap<Topic, u32>,
    /// Those that are free have no subscriber and no member.
    pub entries: Vec<Entry>,
    free: Vec<u32>,
    /// Those that have gained or lost a subscriber, or lost their last member, since the last flush.
    pub noted: Vec<u32>,
    foci: BTreeMap<Region, u32>,
}

impl Topics {
    pub fn find(&self, topic: Topic) -> Option<u32> {
        self.index.get(&topic).copied()
    }

    pub fn find_or_add(&mut self, topic: Topic) -> u32 {
        *self.index.entry(topic).or_insert_with(|| {
            let index = self.free.pop().unwrap_or_else(|| {
                let (wanted, published, members, is_noted) = Default::default();
                self.entries.push(Entry { topic, wanted, published, members, is_noted });
                self.free.reserve(self.entries.len());
                self.entries.len() as u32 - 1
            });
            self.entries[index as usize].topic = topic;
            if let Topic::Focus(region) = topic {
                self.foci.insert(region, index);
            }
            index
        })
    }

    pub fn note(&mut self, index: u32) {
        if !std::mem::replace(&mut self[index].is_noted, true) {
            self.noted.push(index);
        }
    }

    pub fn foci_in(&self, space: u64) -> impl Iterator<Item = (Region, Mask)> {
        let all = Region { space, at: [i32::MIN; 3] }..=Region { space, at: [i32::MAX; 3] };
        self.foci.range(all).map(|(&region, &index)| (region, self[index].wanted))
    }

    /// Makes what is wanted what has been published, and frees the topics that nothing needs.
    pub fn settle(&mut self) {
        while let Some(index) = self.noted.pop() {
            let entry = &mut self.entries[index as usize];
            (entry.published, entry.is_noted) = (entry.wanted, false);
            if entry.wanted.is_empty() && entry.members.is_empty() {
                self.index.remove(&entry.topic);
                self.free.push(index);
                if let Topic::Focus(region) = entry.topic {
                    self.foci.remove(&region);
                }
            }
        }
    }
}

impl Index<u32> for Topics {
    type Output = Entry;

    #[inline]
    fn index(&self, index: u32) -> &Entry {
        &self.entries[index as usize]
    }
}

impl IndexMut<u32> for Topics {
    #[inline]
    fn index_mut(&mut self, index: u32) -> &mut Entry {
        &mut self.entries[index as usize]
    }
}
