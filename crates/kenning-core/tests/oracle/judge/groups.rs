//! Which groups a client must have whole, and which it may have any of.

use std::collections::{BTreeMap, BTreeSet};

use kenning_client::{Client, GroupChangeKind, RequestOutcome, Store};
use kenning_wire::codes::Denial;

use super::Scene;
use crate::kinds::{Field, SETS, SHARED_KEY};
use crate::run::is_denied;
use crate::verdict::{Checked, Tally, Verdict, ensure};
use crate::world::{GroupKey, World};

#[derive(Default)]
pub struct GroupJudge {
    /// The client's own keys. One with a request on its way may be held.
    asked: BTreeMap<u64, Verdict>,
    /// The groups that the session may be holding, filled or not.
    begun: BTreeSet<GroupKey>,
    complete: BTreeSet<GroupKey>,
    /// Those that were complete until a change of mask, and lack only what that shows.
    withdrawn: BTreeSet<GroupKey>,
    /// Those that were selected and incomplete at the last turn.
    waiting: BTreeSet<GroupKey>,
}

impl GroupJudge {
    /// Subscribes to a key or gives it up, unless a request for it is on its way.
    pub fn toggle(&mut self, client: &mut Client, key: u64) {
        if key != 0 {
            match self.asked.insert(key, Verdict::May) {
                None => _ = client.subscribe(Field::Stall.name(), key).unwrap(),
                Some(Verdict::Must) => _ = client.unsubscribe(Field::Stall.name(), key).unwrap(),
                Some(_) => {}
            }
        }
    }

    pub fn settle(
        &mut self,
        world: &mut World,
        store: &Store,
        key: u64,
        subscribe: bool,
        outcome: RequestOutcome,
    ) -> Checked {
        let is_right = match outcome {
            RequestOutcome::Applied if subscribe => !is_denied(key) && store.groups("stall").unwrap().is_complete(key),
            RequestOutcome::Applied | RequestOutcome::Dropped => true,
            RequestOutcome::Refused(Denial::NotInProfile) => subscribe,
            RequestOutcome::Refused(Denial::GroupLimit) => subscribe && world.plan.group_limit < 12,
            RequestOutcome::Refused(denial) => denial.code() == 100 && is_denied(key),
            _ => false,
        };
        ensure!(is_right, "the request for {key} ({subscribe}) was wrongly settled as {outcome:?}");
        self.asked.remove(&key);
        if subscribe && outcome == RequestOutcome::Applied {
            self.asked.insert(key, Verdict::Must);
            world.tally.note("subscriptions applied");
        }
        Ok(())
    }

    pub fn is_settled(&self) -> bool {
        self.asked.values().all(|&verdict| verdict == Verdict::Must)
    }

    pub fn members_verdict(&self, group: GroupKey) -> Verdict {
        Verdict::exactly(self.complete.contains(&group) || self.withdrawn.contains(&group))
            .max(Verdict::perhaps(self.begun.contains(&group)))
    }

    pub(super) fn check(
        &mut self,
        scene: &Scene<'_>,
        last_turn: u64,
        is_revealing: Verdict,
        tally: &mut Tally,
    ) -> Checked {
        if !scene.plan.has_groups {
            return Ok(());
        }
        if scene.is_reset {
            (self.begun, self.complete, self.withdrawn, self.waiting) = Default::default();
        }
        let mut selected = self.regions(scene, last_turn, tally)?;
        if let Some(lens) = &scene.steering.lens {
            let listed = scene.steering.keys.iter().map(|&key| (key, Verdict::Must));
            let asked = self.asked.iter().map(|(&key, &verdict)| (key, verdict)).filter(|&(key, _)| !is_denied(key));
            selected.extend(asked.chain(listed).filter(|_| lens.has_stalls).map(|(key, it)| ((Field::Stall, key), it)));
            selected.extend(lens.has_bazaar.then_some(((Field::Bazaar, SHARED_KEY), Verdict::Must)));
        }

        let (mut completions, mut releases) = (0, 0);
        for set in SETS.into_iter().filter(|_| scene.has_frame) {
            for change in scene.store.groups(set.name()).unwrap().changes() {
                let group = (set, change.key);
                if change.kind == GroupChangeKind::Withdrawn && is_revealing != Verdict::No {
                    self.withdrawn.insert(group);
                    tally.note("groups withdrawn for a mask");
                    continue;
                }
                self.withdrawn.remove(&group);
                if change.kind == GroupChangeKind::Complete {
                    completions += 1;
                    tally.note(
                        ["regions completed", "explicit groups completed", "shared groups completed"]
                            [set as usize - Field::Town as usize],
                    );
                    continue;
                }
                let is_needless = selected.get(&group) == Some(&Verdict::Must) && scene.tick == last_turn + 1;
                ensure!(
                    change.kind == GroupChangeKind::Released && !is_needless,
                    "{change:?} of {set:?} is uncalled for, among {:?}",
                    scene.store.groups(set.name()).unwrap().changes()
                );
                ensure!(self.begun.remove(&group), "{group:?} was released, and never held");
                releases += 1;
            }
        }
        let (budget, is_thinned) = (scene.plan.enter_budget, scene.store.view().detail > 0);
        ensure!(
            completions.max(releases) <= budget,
            "{completions} completions and {releases} releases are over budget"
        );
        tally.add("groups released", releases);
        if releases < budget && !is_thinned {
            self.begun.retain(|group| selected.contains_key(group));
        }
        self.begun.extend(selected.keys());
        let complete = |set: Field| scene.store.groups(set.name()).unwrap().complete().map(move |key| (set, key));
        self.complete = SETS.into_iter().flat_map(complete).collect();
        ensure!(is_revealing != Verdict::Must || self.complete.is_empty(), "a group is complete while a mask fills in");
        if let Some(group) = self.complete.difference(&self.begun).next() {
            return Err(format!("{group:?} is complete, and should not be held\n{:?}", scene.steering));
        }
        selected.retain(|group, verdict| *verdict == Verdict::Must && !self.complete.contains(group));
        // A group has one tick in which its positionless members are given replication state.
        let overdue = selected.keys().find(|group| self.waiting.contains(group));
        let has_room = scene.enters() + scene.most_descendants() + completions < scene.plan.least_enter_budget()
            && releases < budget
            && !is_thinned;
        ensure!(
            overdue.is_none() || !has_room,
            "{overdue:?} is incomplete, with budget to spare\n{:?}",
            scene.steering
        );
        tally.note_if(overdue.is_some(), "group fills over several frames");
        self.waiting = selected.into_keys().collect();
        Ok(())
    }

    fn regions(&self, scene: &Scene<'_>, last_turn: u64, tally: &mut Tally) -> Checked<BTreeMap<GroupKey, Verdict>> {
        let towns = &scene.steering.reach.towns;
        let (limit, left_out) = (scene.plan.group_limit, scene.store.groups("town").unwrap().left_out() as usize);
        let least = towns.values().filter(|town| town.qualifies == Verdict::Must).count().saturating_sub(limit);
        let most = towns.len().saturating_sub(limit);
        ensure!((least..=most).contains(&left_out), "{left_out} regions are left out, not {least} to {most}");
        tally.note_if(left_out > 0, "regions left out");
        let selected = towns.iter().map(|(&key, town)| {
            let was_held = Verdict::exactly(scene.tick == last_turn + 1 && self.complete.contains(&(Field::Town, key)));
            ((Field::Town, key), town.is_selected.max(town.is_within_margin.min(was_held)))
        });
        Ok(selected.collect())
    }
}
