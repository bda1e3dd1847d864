//! A change of mask: what it hides leaves at once, and what it shows fills in by rising id, within the enter budget.

use super::fill::WORLD_IDS_PER_FRAME;
use super::judge::sort_and_dedup;
use super::reasons::Holding;
use super::select::Selector;
use super::{Moment, Shape};
use crate::base::NetId;
use crate::replica::{Presence, Replicas, Zone};

impl Selector<'_> {
    /// Notes all that the view holds and a mask may matter to, if its mask has changed. It comes before the view moves.
    #[inline]
    pub(super) fn note_remasked(&mut self) {
        if self.is_remasked() && self.world.rules.has_masks {
            let mut noted = std::mem::take(&mut self.scratch.noted);
            self.add_candidates(NetId(0)..NetId::NONE, &mut noted);
            self.scratch.noted = noted;
        }
    }

    #[inline]
    pub(super) fn is_remasked(&self) -> bool {
        self.scratch.clearance_before.as_ref().is_some_and(|before| before.mask != self.view.clearance.mask)
    }

    /// Adds at least the ids in a range that the view has a reason to hold, and that look different with some mask.
    #[inline(never)]
    fn add_candidates(&self, range: std::ops::Range<NetId>, ids: &mut Vec<NetId>) {
        let is_candidate = |id: NetId| {
            let archetype = || self.world.rules.archetype(self.home(id).get(id).archetype);
            let matters = || archetype().is_masked() || archetype().team_fields | archetype().guarded_fields != 0;
            range.contains(&id) && matters()
        };
        let (families, mut roots) = (self.zone.map(Zone::replicas).filter(|it| it.has_families()), Vec::new());
        let mut add = |id: NetId| {
            ids.extend(is_candidate(id).then_some(id));
            roots.extend(families.filter(|it| it.may_be_related(id, self.world.tick)).map(|it| it.root_now(id)));
        };
        for (shape, zone) in self.view.shapes().filter_map(|shape| Some((shape, self.zone?))) {
            match shape {
                Shape::World => range.start.until(range.end.min(zone.replicas().end_id())).for_each(&mut add),
                _ => shape.cells(zone.metric()).flat_map(|cell| zone.grid().members(cell)).for_each(|it| add(it.id())),
            }
        }
        self.view.listed.ids().for_each(&mut add);
        // A member with any id may bring a relative that is in the range.
        let members =
            if families.is_some_and(Replicas::has_keyed_families) { NetId(0)..NetId::NONE } else { range.clone() };
        for group in self.view.groups() {
            self.homes()
                .flat_map(|home| home.members(group, members.start))
                .take_while(|&id| id < members.end)
                .for_each(&mut add);
        }
        sort_and_dedup(&mut roots);
        let mut relatives = roots.clone();
        roots.iter().for_each(|&root| self.home(root).add_descendants(root, self.world.tick, &mut relatives));
        ids.extend(relatives.into_iter().filter(|&id| is_candidate(id)));
    }

    /// Reveals as much as the `budget` reaches. No group is complete until all has been.
    #[inline(never)]
    pub(super) fn reveal(&mut self, budget: &mut usize) {
        let Some(first) = self.view.clearance.next_to_reveal() else { return };
        let world = self.zone.filter(|_| self.view.geometry.shape == Shape::World);
        let end = Some(first + WORLD_IDS_PER_FRAME).filter(|&end| world.is_some_and(|it| end < it.replicas().end_id()));
        let (mut ids, mut noted) = (Vec::new(), std::mem::take(&mut self.scratch.noted));
        self.add_candidates(first..end.unwrap_or(NetId::NONE), &mut ids);
        sort_and_dedup(&mut ids);

        let whole = self.view.clearance.whole();
        let holding = Holding { clearance: &whole, ..self.holding(Moment::After) };
        // One that waits for a relative with a higher id enters in that one's turn.
        let mut so_far = self.view.clearance.clone();
        let mut is_due = |it: &Presence<'_>| {
            so_far.reveal_up_to(Some(it.id + 1));
            Holding { clearance: &so_far, ..self.holding(Moment::After) }.holds(it)
        };
        let is_alone = |id| !self.home(id).may_be_related(id, self.world.tick);
        let candidates = ids.iter().filter_map(|&id| self.home(id).now(id));
        let candidates = candidates.filter(|it| holding.holds(it) && (is_alone(it.id) || is_due(it)));
        let next = self.take_within(budget, candidates, &mut noted).or(end);
        drop(holding);
        self.scratch.noted = noted;
        self.view.clearance.reveal_up_to(next);
        if self.is_remasked() && next.is_some() {
            self.view.groups.delay_all(&mut self.scratch.news);
        }
    }
}
