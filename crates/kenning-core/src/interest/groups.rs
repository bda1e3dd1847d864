//! Holding by group: which groups a session should hold, and the members that this brings into question.

use kenning_wire::block::group_change;

use super::holds::FILLED;
use super::select::{FrameSpec, Selector};
use super::{Moment, View};
use crate::base::{GroupKey, NetId, Tick};
use crate::replica::{Replicas, World, Zone};
use crate::schema::rules::Selection;

impl View {
    /// Whether the last tick is all that it lacks, and did nothing to any group.
    #[inline]
    pub(super) fn has_quiet_groups(&self, spec: &FrameSpec<'_>, zone: &Zone, world: &World<'_>) -> bool {
        self.groups.is_settled()
            && spec.interest.surveyed < world.tick
            && !spec.keys.has_changed()
            && self.synced + 1 == world.tick
            && [zone.replicas(), world.positionless().replicas()].iter().all(|home| home.keyed(world.tick).is_empty())
    }
}

impl Selector<'_> {
    #[inline]
    pub(super) fn advance_groups(&mut self) {
        if !self.variant.sets.is_empty() {
            self.select_groups();
            self.note_members();
        }
    }

    #[inline(never)]
    fn select_groups(&mut self) {
        // After a reset nothing was held, so nothing can blink and every member waits its turn.
        let since = if self.spec.is_reset { self.world.tick + 1 } else { self.view.synced + 1 };
        for (index, &(set, _)) in self.variant.sets.iter().enumerate() {
            let (holds, news) = (&mut self.view.groups, &mut self.scratch.news);
            match self.world.rules.sets[usize::from(set)].selection {
                Selection::Region { .. } => self.select_regions(index, since),
                Selection::Shared(key) if self.spec.is_reset => holds.select(GroupKey { set, key }, since, news),
                Selection::Explicit { .. } if self.spec.is_reset => {
                    self.spec.keys.of_set(set).for_each(|group| holds.select(group, since, news));
                }
                Selection::Shared(_) | Selection::Explicit { .. } => {}
            }
        }

        for group in self.spec.keys.changed().filter(|group| self.variant.uses(group.set)) {
            let (holds, news) = (&mut self.view.groups, &mut self.scratch.news);
            match self.world.rules.sets[usize::from(group.set)].is_explicit() {
                true if self.spec.keys.has(group) => holds.select(group, since, news),
                true => holds.deselect(group),
                false => {}
            }
            self.announce(group);
        }
    }

    /// Tells the client if a group has turned complete, or no longer is.
    fn announce(&mut self, group: GroupKey) {
        let is_lacking = !self.world.is_group_ready(group);
        self.view.groups.announce(group, is_lacking || self.spec.keys.is_withheld(group), &mut self.scratch.news);
    }

    /// Catches up with the regions that the interest selects. The nearest of the new ones fill first.
    fn select_regions(&mut self, index: usize, since: Tick) {
        if !self.spec.is_reset && self.spec.interest.surveyed <= self.view.synced {
            return;
        }
        let (set, survey) = (self.variant.sets[index].0, self.spec.interest.surveys.get(index));
        let (holds, news, held) = (&mut self.view.groups, &mut self.scratch.news, &mut self.scratch.held_keys);
        held.clear();
        held.extend(holds.selected(set));
        for &key in held.iter().filter(|&&key| !survey.is_some_and(|survey| survey.has(key))) {
            holds.deselect(GroupKey { set, key });
        }
        let fresh = &mut self.scratch.regions;
        fresh.clear();
        fresh
            .extend(survey.into_iter().flat_map(|it| &it.selected).filter(|(key, _)| held.binary_search(key).is_err()));
        fresh.sort_unstable_by(|a, b| a.1.total_cmp(&b.1).then(a.0.cmp(&b.0)));
        fresh.iter().for_each(|&(key, _)| holds.select(GroupKey { set, key }, since, news));

        let left_out = survey.map_or(0, |survey| survey.left_out);
        self.view.left_out.resize(self.variant.sets.len(), 0);
        if std::mem::replace(&mut self.view.left_out[index], left_out) != left_out || self.spec.is_reset {
            news.tell(group_change::LEFT_OUT, set, left_out as u64);
        }
    }

    /// Drops the noted entities that have not changed, and that a whole group holds wherever the view's rim goes.
    #[inline(never)]
    pub(super) fn pass_over_quiet_members(&mut self) {
        let (mut noted, holds) = (std::mem::take(&mut self.scratch.noted), &self.view.groups);
        let told_up_to = self.view.bands.oldest(self.view.synced);
        let is_kept = |id: NetId| {
            let member = self.home(id).now(id).filter(|_| !self.home(id).get(id).has_changed_since(told_up_to));
            let member = member.filter(|_| !self.home(id).may_be_related(id, self.view.synced));
            member.is_some_and(|member| member.groups(self.world.rules).any(|(group, _)| holds.stays_whole(group)))
        };
        noted.retain(|&id| !is_kept(id));
        self.scratch.noted = noted;
    }

    /// The positioned replicas and then the positionless, which is the order of their ids.
    pub(super) fn homes(&self) -> impl Iterator<Item = &'_ Replicas> + use<'_> {
        self.zone.map(Zone::replicas).into_iter().chain([self.world.positionless().replicas()])
    }

    /// Notes the members of released groups, and those of held groups that have changed.
    #[inline(never)]
    fn note_members(&mut self) {
        let mut noted = std::mem::take(&mut self.scratch.noted);
        for _ in 0..self.world.rules.enter_budget {
            let Some(group) = self.view.groups.release_next(&mut self.scratch.news) else { break };
            noted.extend(self.homes().flat_map(|home| home.members(group, NetId(0))));
        }
        self.homes().for_each(|home| self.view.groups.note_changed(home, self.view.synced, &mut noted));
        self.scratch.noted = noted;
    }

    /// Walks the members of filling groups, first come first served, on what is left of the budget.
    #[inline(never)]
    pub(super) fn fill_groups(&mut self, budget: &mut usize) {
        if self.view.clearance.is_revealing() {
            return;
        }
        let mut noted = std::mem::take(&mut self.scratch.noted);
        for _ in 0..self.view.groups.filling.len() {
            let Some(group) = self.view.groups.filling.pop_front_if(|_| *budget > 0) else { break };
            if self.view.groups.end_delay(group) {
                *budget -= 1;
                self.announce(group);
            }
            let Some(first) = self.view.groups.cursor(group) else { continue };
            if !self.world.is_group_ready(group) || !self.world.positionless().is_loaded(group, self.world.rules) {
                self.view.groups.filling.push_back(group);
                continue;
            }
            let (offered, holding) = (*budget, self.holding(Moment::After));
            let members = self.homes().flat_map(|home| home.members(group, first).filter_map(|id| home.now(id)));
            let cursor = self.take_within(budget, members.filter(|member| holding.sees(member)), &mut noted);
            drop(holding);
            self.view.groups.advance(group, cursor.unwrap_or(FILLED), &mut self.scratch.news);
            if cursor.is_some() {
                self.view.groups.filling.push_front(group);
            } else {
                *budget = (offered - 1).min(*budget);
                self.announce(group);
            }
        }
        self.scratch.noted = noted;
    }
}
