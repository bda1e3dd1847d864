//! What decides who holds an entity, besides where it is. Its *marks* are its visibility, and then for each membership
//! its key and the tick in which it last changed from one key to another. Its team comes last, if it has team fields.

use std::ops::Range;

use super::Replica;
use super::families::parent_in;
use crate::base::geometry::Fine;
use crate::base::{GroupKey, NetId, Tick, Visibility};
use crate::delta::Fields;
use crate::schema::rules::{ArchetypeRules, Rules};

/// With no ticks in them.
pub(super) fn marks_of(fields: Fields<'_>) -> [u64; 10] {
    let mut marks = [0; _];
    marks[0] = fields.visibility().to_bits();
    marks[1 + 2 * fields.archetype.memberships.len()] = fields.team().into();
    for (index, &(_, key)) in fields.archetype.memberships.iter().enumerate() {
        marks[1 + 2 * index] = fields.integer(key);
    }
    marks
}

#[inline]
pub(super) fn groups_in<'a>(marks: &'a [u64], archetype: &'a ArchetypeRules) -> impl Iterator<Item = (GroupKey, Tick)> {
    let pairs = marks.get(1..).unwrap_or_default().as_chunks().0.iter().zip(&archetype.memberships);
    pairs.filter(|([key, _], _)| *key != 0).map(|(&[key, rekeyed], &(set, _))| (GroupKey { set, key }, Tick(rekeyed)))
}

pub(super) struct Marks {
    first_id: NetId,
    /// `stride` for each replica, up to the last that has any.
    words: Vec<u64>,
    stride: usize,
}

impl Marks {
    pub fn new(first_id: NetId, rules: &Rules) -> Self {
        Self { first_id, words: Vec::new(), stride: rules.mark_words }
    }

    #[inline(always)]
    fn range(&self, id: NetId, replica: &Replica) -> Range<usize> {
        let start = (id.index() - self.first_id.index()) * self.stride;
        start..start + usize::from(replica.mark_words)
    }

    #[inline(always)]
    pub fn of(&self, id: NetId, replica: &Replica) -> &[u64] {
        if replica.mark_words == 0 { &[] } else { &self.words[self.range(id, replica)] }
    }

    /// Makes room for them if need be.
    pub fn of_mut(&mut self, id: NetId, replica: &Replica) -> &mut [u64] {
        let range = if replica.mark_words == 0 { 0..0 } else { self.range(id, replica) };
        self.words.resize(self.words.len().max(range.end), 0);
        &mut self.words[range]
    }
}

/// All that decides whether a session holds an entity.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Presence<'a> {
    pub id: NetId,
    pub archetype: u16,
    pub at: Fine,
    pub(super) marks: &'a [u64],
}

impl<'a> Presence<'a> {
    #[inline(always)]
    pub(super) fn of(id: NetId, replica: &Replica, marks: &'a [u64]) -> Self {
        Self { id, archetype: replica.archetype, at: replica.at, marks }
    }

    #[inline]
    pub fn visibility(&self) -> Visibility {
        self.marks.first().map_or(Visibility::ALL, |&bits| Visibility::from_bits(bits))
    }

    /// For an archetype with team fields.
    #[inline]
    pub fn team(&self) -> u32 {
        self.marks.last().map_or(0, |&team| team as u32)
    }

    /// If it has one, `at` is no position.
    #[inline(always)]
    pub fn parent(&self) -> Option<NetId> {
        parent_in(self.at)
    }

    #[inline]
    pub fn is_positioned(&self) -> bool {
        self.id.is_positioned()
    }

    /// Its groups, each with the tick in which it came there from another.
    #[inline]
    pub fn groups(&self, rules: &'a Rules) -> impl Iterator<Item = (GroupKey, Tick)> + use<'a> {
        groups_in(self.marks, rules.archetype(self.archetype))
    }
}
