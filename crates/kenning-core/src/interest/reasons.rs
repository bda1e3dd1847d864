//! The one formula for whether a session holds an entity: it can see it, and has a reason to.
//!
//! A new reason is a new case of [`Reason`]. The compiler then asks for all that follows from one: whom it holds, when it
//! has work, what it does for a frame and a fill, whose events it hears (`holders.rs`), and how it is explained (`why.rs`). It may
//! keep state in the session's interest and view, and read the [`World`]. It never writes a record: it notes the ids that
//! it may have changed its mind about, and they are judged by this formula.

use smallvec::SmallVec;

use super::View;
use super::clearance::Clearance;
use super::family::Families;
use super::geometry::Geometry;
use super::holds::{Holds, Moment};
use super::select::{FrameSpec, Selector};
use super::steering::List;
use crate::base::{Entity, GroupKey, NetId};
use crate::replica::{Life, Presence, World, Zone};
use crate::schema::rules::{Rules, Variant};

/// Declares the cases and their list together, so that none can be left out.
macro_rules! reasons {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(super) enum Reason {
            $($(#[$doc])* $name,)*
        }

        impl Reason {
            /// The first that passes a test. Each case is written out, so that an inlined test's match folds away.
            #[inline(always)]
            pub fn find(mut test: impl FnMut(Self) -> bool) -> Option<Self> {
                $(if test(Self::$name) {
                    return Some(Self::$name);
                })*
                None
            }

            #[inline(always)]
            pub fn for_each(mut visit: impl FnMut(Self)) {
                $(visit(Self::$name);)*
            }
        }
    };
}

reasons! {
    /// The observer covers it, and its cell has been delivered.
    Geometry,
    /// The same, for one of its further viewpoints.
    Viewpoint,
    /// It is a member of a group that the session holds.
    Group,
    /// It is pinned, or wide and in range. These are few, and the only ones that a session lists.
    Listed,
    /// Its parent is held, and its archetype is observed.
    Parent,
    /// One of its descendants is a member of a group that the session holds, or is listed.
    Descendant,
}

impl Reason {
    #[inline(always)]
    fn holds(self, holding: &Holding<'_>, presence: &Presence<'_>) -> bool {
        match self {
            Self::Geometry => holding.by_geometry(presence),
            Self::Viewpoint => !holding.viewpoints.is_empty() && holding.by_viewpoint(presence).is_some(),
            Self::Group => holding.by_group(presence).is_some(),
            Self::Listed => holding.listed.contains(presence.id),
            Self::Parent => holding.families.is_some() && holding.by_parent(presence),
            Self::Descendant => holding.families.is_some() && holding.by_descendant(presence),
        }
    }

    /// Whether it has nothing to do for this frame, but for the updates that a scan of the unchanged shape finds. It may
    /// say no when in doubt. A frame in which every reason is at rest is that scan alone.
    #[inline(always)]
    pub fn is_at_rest(
        self,
        view: &View,
        spec: &FrameSpec<'_>,
        variant: &Variant,
        zone: &Zone,
        world: &World<'_>,
    ) -> bool {
        match self {
            Self::Geometry => view.keeps_its_geometry(spec, variant),
            Self::Viewpoint => view.viewpoints.is_empty() && spec.interest.lookouts.is_empty(),
            Self::Group => variant.sets.is_empty() || view.has_quiet_groups(spec, zone, world),
            Self::Listed => view.listed.is_empty() && !spec.has_lists(),
            // These follow from what the others note.
            Self::Parent | Self::Descendant => true,
        }
    }

    /// Moves its part of the view on to this frame, and notes the entities that this brings into question.
    #[inline(always)]
    pub fn advance(self, selector: &mut Selector<'_>) {
        match (self, selector.zone) {
            (Self::Geometry, Some(zone)) => selector.advance_geometry(zone),
            (Self::Viewpoint, Some(zone)) => selector.advance_viewpoints(zone),
            (Self::Group, _) => selector.advance_groups(),
            (Self::Listed, Some(zone)) => selector.relist(zone),
            (Self::Geometry | Self::Viewpoint | Self::Listed, None) | (Self::Parent | Self::Descendant, _) => {}
        }
    }

    /// Notes as much of what it has yet to deliver as the `budget` of enters reaches.
    #[inline]
    pub fn fill(self, selector: &mut Selector<'_>, budget: &mut usize) {
        match (self, selector.zone) {
            (Self::Geometry, Some(zone)) => selector.fill_geometry(zone, budget),
            (Self::Viewpoint, Some(zone)) => selector.fill_viewpoints(zone, budget),
            (Self::Group, _) => selector.fill_groups(budget),
            (Self::Geometry | Self::Viewpoint, None) | (Self::Listed | Self::Parent | Self::Descendant, _) => {}
        }
    }

    /// Whether it has anything left to deliver.
    #[inline]
    pub fn is_filling(self, view: &View) -> bool {
        match self {
            Self::Geometry => !view.geometry.is_whole(),
            Self::Viewpoint => !view.viewpoints.iter().all(Geometry::is_whole),
            Self::Group => !view.groups.filling.is_empty(),
            Self::Listed | Self::Parent | Self::Descendant => false,
        }
    }
}

/// A session's view at one moment.
pub(super) struct Holding<'a> {
    pub rules: &'a Rules,
    pub variant: &'a Variant,
    pub clearance: &'a Clearance,
    pub geometry: &'a Geometry,
    pub viewpoints: &'a [Geometry],
    pub listed: &'a Listed,
    pub groups: &'a Holds,
    pub moment: Moment,
    /// `None` while nothing in the realm is attached.
    pub families: Option<Families<'a>>,
}

impl Holding<'_> {
    #[inline(always)]
    pub fn holds(&self, presence: &Presence<'_>) -> bool {
        self.reason(presence).is_some()
    }

    /// The first reason for which the session holds an entity.
    #[inline(always)]
    pub fn reason(&self, presence: &Presence<'_>) -> Option<Reason> {
        if !self.sees(presence) {
            return None;
        }
        Reason::find(
            #[inline(always)]
            |reason| reason.holds(self, presence),
        )
    }

    #[inline(always)]
    pub fn sees(&self, presence: &Presence<'_>) -> bool {
        !self.rules.has_guards
            || self.clearance.sees(presence) && (self.families.is_none() || self.sees_ancestors(presence))
    }

    #[inline]
    pub fn observes(&self, presence: &Presence<'_>) -> bool {
        self.variant.observes[usize::from(presence.archetype)]
    }

    #[inline(always)]
    pub fn by_geometry(&self, presence: &Presence<'_>) -> bool {
        self.observes(presence)
            && presence.parent().is_none()
            && self.geometry.shape.contains(presence.at)
            && self.geometry.has_delivered(presence)
    }

    /// The first that holds it.
    #[inline(never)]
    pub fn by_viewpoint(&self, presence: &Presence<'_>) -> Option<usize> {
        let holds =
            |it: &Geometry| it.shape.contains(presence.at) && it.has_delivered(presence) && self.observes(presence);
        self.viewpoints.iter().position(holds).filter(|_| presence.parent().is_none())
    }

    #[inline]
    pub fn by_group(&self, presence: &Presence<'_>) -> Option<GroupKey> {
        if self.groups.is_empty() {
            return None;
        }
        let covers = |&(group, rekeyed): &(GroupKey, _)| self.groups.covers(group, presence.id, rekeyed, self.moment);
        presence.groups(self.rules).find(covers).map(|(group, _)| group)
    }
}

/// The ids that a session holds by name. Each list is sorted.
#[derive(Debug, Default)]
pub(super) struct Listed {
    pub pins: FewIds,
    pub wide: FewIds,
    /// The entities that `pins` are the ids of, if each had one.
    pinned: Option<List<Entity>>,
}

/// A party or so fits in the session itself, which spares a cache miss.
pub(super) type FewIds = SmallVec<[NetId; 4]>;

impl Listed {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.pins.is_empty() && self.wide.is_empty()
    }

    pub fn ids(&self) -> impl Iterator<Item = NetId> {
        self.pins.iter().chain(&self.wide).copied()
    }

    #[inline(always)]
    pub fn contains(&self, id: NetId) -> bool {
        self.pins.binary_search(&id).is_ok() || self.wide.binary_search(&id).is_ok()
    }
}

impl Selector<'_> {
    /// Brings the lists up to date, and notes whatever joined one, left one or changed while on one.
    #[inline]
    fn relist(&mut self, zone: &Zone) {
        let (listed, interest) = (&self.view.listed, self.spec.interest);
        if listed.is_empty() && !self.spec.has_lists() {
            return;
        }
        // An id stays an entity's for as long as its replica lives.
        let mut is_current = self.spec.kept.is_none()
            && listed.pinned.as_ref().is_some_and(|pinned| pinned.is_same(&interest.pins))
            && listed.wide.iter().eq(&interest.wide);
        for list in [&listed.pins, &listed.wide] {
            for &id in list {
                let (replica, noted) = (zone.replicas().get(id), &mut self.scratch.noted);
                is_current &= replica.life == Life::Alive;
                noted.push(id);
                let is_quiet = !replica.has_changed_since(self.view.synced)
                    && !zone.replicas().may_be_related(id, self.view.synced);
                noted.truncate(noted.len() - usize::from(is_quiet));
            }
        }
        if !is_current {
            self.list_afresh();
        }
    }

    #[inline(never)]
    fn list_afresh(&mut self) {
        let (before, after, interest) = (&mut self.scratch.listed_before, &mut self.view.listed, self.spec.interest);
        std::mem::swap(before, after);
        self.has_relisted = true;
        after.pins.clear();
        let pinned = interest.pins.iter().chain(&self.spec.kept);
        after.pins.extend(pinned.filter_map(|&entity| self.world.id_in(entity, self.view.realm)));
        after.pins.sort_unstable();
        after.pinned =
            (self.spec.kept.is_none() && after.pins.len() == interest.pins.len()).then(|| interest.pins.clone());
        after.wide.clone_from(&interest.wide);
        debug_assert!(after.wide.is_sorted());
        self.scratch
            .noted
            .extend(before.ids().chain(after.ids()).filter(|&id| before.contains(id) != after.contains(id)));
    }
}
