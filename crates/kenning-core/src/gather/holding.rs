//! The one formula for whether a session holds an entity. Gathering, events, command targets and *why* all use it.

use super::geometry::Geometry;
use super::holds::{Holds, Moment};
use crate::index::{GroupKey, Presence};
use crate::rules::{Rules, Variant};

/// The ids that a session holds by name, each list sorted.
#[derive(Debug, Default)]
pub(crate) struct Listed {
    pub pins: Vec<u32>,
    pub wide: Vec<u32>,
}

impl Listed {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.pins.is_empty() && self.wide.is_empty()
    }

    pub fn ids(&self) -> impl Iterator<Item = u32> {
        self.pins.iter().chain(&self.wide).copied()
    }

    #[inline]
    pub fn contains(&self, id: u32) -> bool {
        self.pins.binary_search(&id).is_ok() || self.wide.binary_search(&id).is_ok()
    }
}

#[inline(always)]
pub(crate) fn is_visible(entity_mask: u32, session_mask: u32) -> bool {
    entity_mask == 0 || entity_mask & session_mask != 0
}

/// A session's view at one moment.
#[derive(Clone, Copy)]
pub(crate) struct Holding<'a> {
    pub rules: &'a Rules,
    pub variant: &'a Variant,
    pub mask: u32,
    pub geometry: &'a Geometry,
    pub listed: &'a Listed,
    pub groups: &'a Holds,
    pub moment: Moment,
}

impl Holding<'_> {
    #[inline(always)]
    pub fn holds(&self, presence: &Presence<'_>) -> bool {
        self.sees(presence)
            && (self.by_geometry(presence) || self.listed.contains(presence.id) || self.by_group(presence).is_some())
    }

    #[inline(always)]
    pub fn sees(&self, presence: &Presence<'_>) -> bool {
        is_visible(presence.mask(), self.mask)
    }

    #[inline(always)]
    pub fn observes(&self, presence: &Presence<'_>) -> bool {
        self.variant.observes[usize::from(presence.archetype)]
    }

    #[inline(always)]
    pub fn by_geometry(&self, presence: &Presence<'_>) -> bool {
        self.observes(presence) && self.geometry.shape.contains(presence.at) && self.geometry.has_delivered(presence)
    }

    #[inline(always)]
    pub fn by_group(&self, presence: &Presence<'_>) -> Option<GroupKey> {
        if self.groups.is_empty() {
            return None;
        }
        let covers = |&(group, rekeyed): &(GroupKey, u64)| self.groups.covers(group, presence.id, rekeyed, self.moment);
        presence.groups(self.rules).find(covers).map(|(group, _)| group)
    }
}
