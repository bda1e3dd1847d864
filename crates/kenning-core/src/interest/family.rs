//! Holding a family. Its root stands for it in geometry. A member that is held by name brings its ancestors, since a client
//! can place no child without them. Whatever is held brings its children.
//!
//! Only what changed in a family is noted by the scans. The rest is noted here, and only when a change can reach it.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use super::Moment;
use super::judge::{Part, sort_and_dedup};
use super::reasons::Holding;
use super::select::Selector;
use crate::base::{NetId, Tick};
use crate::replica::{Presence, Replicas, Zone};

/// A realm's families at one tick.
pub(super) struct Families<'a> {
    pub replicas: &'a Replicas,
    pub tick: Tick,
    /// Whether each parent that has been asked about has a descendant that is held by name. Each of its children asks.
    named: RefCell<BTreeMap<NetId, bool>>,
}

impl<'a> Families<'a> {
    #[inline]
    pub fn of(zone: Option<&'a Zone>, tick: Tick) -> Option<Self> {
        let replicas = zone.map(Zone::replicas).filter(|replicas| replicas.has_families())?;
        Some(Self { replicas, tick, named: RefCell::default() })
    }

    pub fn parent(&self, presence: &Presence<'_>) -> Option<Presence<'a>> {
        self.replicas.presence_at(presence.parent()?, self.tick)
    }
}

impl Holding<'_> {
    #[inline(never)]
    pub(super) fn sees_ancestors(&self, presence: &Presence<'_>) -> bool {
        self.families.as_ref().and_then(|families| families.parent(presence)).is_none_or(|parent| self.sees(&parent))
    }

    #[inline(never)]
    pub(super) fn by_parent(&self, presence: &Presence<'_>) -> bool {
        let parent = || self.families.as_ref()?.parent(presence);
        self.observes(presence) && parent().is_some_and(|parent| self.holds(&parent))
    }

    #[inline(never)]
    pub(super) fn by_descendant(&self, presence: &Presence<'_>) -> bool {
        let Some(&Families { replicas, tick, ref named }) = self.families.as_ref() else { return false };
        let has_members = !self.groups.is_empty() && replicas.has_keyed_families();
        if !replicas.may_be_parent(presence.id) || !has_members && self.listed.is_empty() {
            return false;
        }
        let is_below = |it: &Presence<'_>| replicas.line(*it, tick).skip(1).any(|ancestor| ancestor.id == presence.id);
        *named.borrow_mut().entry(presence.id).or_insert_with(|| {
            let mut listed = self.listed.ids().filter_map(|id| replicas.presence_at(id, tick));
            let mut is_found = listed.any(|it| is_below(&it) && self.sees(&it));
            if has_members && !is_found {
                replicas.visit_descendants(presence.id, tick, &mut |it| {
                    let is_seen = !is_found && self.clearance.sees(&it);
                    is_found |= is_seen && self.by_group(&it).is_some();
                    is_seen
                });
            }
            is_found
        })
    }

    /// Visits the descendants that holding an entity brings.
    pub(super) fn visit_brought<'p>(&'p self, id: NetId, mut visit: impl FnMut(Presence<'p>)) {
        let Some(&Families { replicas, tick, .. }) = self.families.as_ref() else { return };
        replicas.visit_descendants(id, tick, &mut |it| {
            (self.clearance.sees(&it) && self.observes(&it)).then(|| visit(it)).is_some()
        });
    }
}

impl Selector<'_> {
    /// Notes the relatives of the noted entities, as far as those may have entered, left or changed unseen.
    #[inline(never)]
    pub(super) fn note_relatives(&mut self, replicas: &Replicas) {
        let (mut noted, synced, tick) = (std::mem::take(&mut self.scratch.noted), self.view.synced, self.world.tick);
        let ticks = if self.spec.is_reset { &[tick][..] } else { &[synced, tick] };
        let add_ancestors = |noted: &mut Vec<NetId>, from: usize| {
            for index in from..noted.len() {
                let id = Some(noted[index]).filter(|&id| replicas.may_be_related(id, ticks[0]));
                for (presence, tick) in ticks.iter().filter_map(|&tick| Some((replicas.presence_at(id?, tick)?, tick)))
                {
                    noted.extend(replicas.line(presence, tick).skip(1).map(|ancestor| ancestor.id));
                }
            }
        };
        add_ancestors(&mut noted, 0);
        sort_and_dedup(&mut noted);
        // No scan has found those of a family that is held by name.
        let count = noted.len();
        for index in 0..count {
            if !self.spec.is_reset && replicas.may_be_parent(noted[index]) {
                replicas.add_changed_descendants(noted[index], synced, &mut noted);
            }
        }
        add_ancestors(&mut noted, count);
        sort_and_dedup(&mut noted);

        let (before, after) = (self.holding(Moment::Before), self.holding(Moment::After));
        for index in 0..noted.len() {
            let id = noted[index];
            if !replicas.may_be_parent(id) {
                continue;
            }
            let parts = [self.held(&before, self.as_it_was(id)), self.held(&after, replicas.now(id))];
            let [was, is]: [Option<Part>; 2] = parts.map(|held| Some(held?.part));
            if was != is || was.is_some() && replicas.history(id).last_reparenting(synced).is_some() {
                ticks.iter().for_each(|&tick| replicas.add_descendants(id, tick, &mut noted));
            }
        }
        drop((before, after));
        self.scratch.noted = noted;
    }

    /// How many entities will enter with a candidate of a fill, or a few more. `charged` has those that have been paid for.
    pub(super) fn cost_of_family(
        &self,
        candidate: Presence<'_>,
        [before, after, revealed]: [&Holding<'_>; 3],
        charged: &mut BTreeSet<NetId>,
    ) -> usize {
        let Some(&Families { replicas, tick, .. }) = after.families.as_ref() else { return 0 };
        let was_held = |id| self.as_it_was(id).is_some_and(|was| before.holds(&was));
        let mut cost = 0;
        for member in replicas.line(candidate, tick).filter(|it| !after.holds(it)) {
            if charged.insert(member.id) {
                cost += usize::from(!was_held(member.id));
                revealed.visit_brought(member.id, |it| cost += usize::from(charged.insert(it.id) && !was_held(it.id)));
            }
        }
        cost
    }
}
