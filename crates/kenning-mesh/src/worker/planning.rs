//! Following the plan, measuring the load, and on one worker moving the borders.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use kenning_core::Topic;
use kenning_core::mesh::Slot;
use kenning_wire::codec::{Decoded, Malformed};

use super::Worker;
use super::peers::Peer;
use crate::plan::{QUANTILES, Report, Spread};
use crate::{MeshError, Plan, WorkerState};

/// How many of a realm's entities stand for all.
const SAMPLES: usize = 16 * QUANTILES;
/// Borders that are at rest go by this long a time, so that noise does not set them off.
const SECONDS_OF_TIMES: u64 = 8;

#[derive(Default)]
pub(super) struct Planning {
    /// The version that the realms' territories are of, and the latest whose displaced entities have all been adopted.
    applied: u64,
    pub carried_out: u64,
    /// The times of the latest ticks since the plan changed, and how many of them are in no report.
    times: VecDeque<Duration>,
    new_times: u64,
    pub report: Option<Report>,
    /// The worker's age when it last asked for the plan to change.
    proposed_at: Option<u64>,
}

impl Worker {
    /// The version of the layout that it goes by.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// Takes up a later version of the layout, and passes it on to the other nodes. A bus calls it.
    pub fn follow(&mut self, plan: &Plan) -> Result<(), MeshError> {
        if plan.version() > self.plan.version() {
            plan.check(&self.dialects.own)?;
            self.plan = plan.clone().into();
            self.peers.resize_with(self.peers.len().max(plan.workers().len()), || Peer::awaited(self.clock.stamp));
            (self.planning.report, self.planning.proposed_at, self.planning.new_times) = (None, None, 0);
            self.planning.times.clear();
        }
        Ok(())
    }

    /// Says how long the last turn of the loop took, game and all. Borders move by that. A bus calls it.
    pub fn note_tick_time(&mut self, time: Duration) {
        if !self.layout().balanced.is_empty() {
            self.planning.times.truncate((SECONDS_OF_TIMES * self.tick_hz()) as usize - 1);
            self.planning.times.push_front(time);
            self.planning.new_times += 1;
        }
    }

    pub(super) fn take_plan(&mut self, plan: &Plan) -> Decoded<()> {
        self.follow(plan).map_err(|_| Malformed("a plan is for other declarations"))
    }

    /// The one that moves the borders: the first that is active, and can be heard.
    pub(super) fn leader(&self) -> Option<u16> {
        self.plan.in_state(WorkerState::Active).find(|&it| it == self.identity.index || self.can_hear(it))
    }

    /// Files again whatever is near a border that a new plan has moved.
    pub(super) fn follow_borders(&mut self) {
        if std::mem::replace(&mut self.planning.applied, self.plan.version()) == self.plan.version() {
            return;
        }
        let (spaces, mut moved) = (self.engine.authority().spaces(), BTreeMap::new());
        for (&space, realm) in &mut self.realms.open {
            let territory = self.dialects.own.layout.territory(spaces, space, &self.plan);
            moved.extend(
                (territory != realm.territory).then(|| (space, std::mem::replace(&mut realm.territory, territory))),
            );
        }
        let is_affected = |region: kenning_core::Region| {
            let (old, realm) = (moved.get(&region.space)?, self.realms.open.get(&region.space)?);
            Some(![old, &realm.territory].into_iter().all(|territory| self.is_inland(region, territory, realm.slack)))
        };
        let slots: Vec<Slot> = match self.is_draining() {
            true => self.entities.slots().collect(),
            false => {
                let affected = self.publisher.regions().filter(|&(region, _)| is_affected(region) == Some(true));
                affected.flat_map(|(_, members)| members).map(|&index| Slot(index)).collect()
            }
        };
        for slot in slots {
            self.file(slot);
            let facts = self.engine.authority().facts(slot);
            if facts.place.is_some_and(|it| moved.contains_key(&it.space)) && self.destination(facts, 0.0).is_some() {
                [&mut self.entities.strays, &mut self.entities.displaced]
                    .into_iter()
                    .for_each(|it| _ = it.insert(slot));
            }
        }
    }

    pub(super) fn steer_plan(&mut self) {
        let is_confirmed = |(index, peer): (u16, &Peer)| peer.unconfirmed.is_empty() || self.can_hear(index);
        if self.entities.displaced.is_empty() && (0..).zip(&self.peers).all(is_confirmed) {
            self.planning.carried_out = self.planning.applied;
        }
        if self.planning.new_times >= self.tick_hz().max(3) * 4 / 5 {
            (self.planning.report, self.planning.new_times) = (Some(self.report()), 0);
        }
        self.go_on_draining();
        if self.planning.proposed_at.is_none_or(|at| self.age - at >= self.tick_hz()) {
            self.post.bulletin.proposal = self.wish_for_itself().or_else(|| self.wish_as_leader());
            self.planning.proposed_at = self.post.bulletin.proposal.is_some().then_some(self.age);
        }
    }

    fn wish_for_itself(&self) -> Option<Plan> {
        let own = self.identity.index;
        match self.plan.state(own) {
            WorkerState::Joining | WorkerState::Active if self.drain.is_wanted => {
                self.plan.draining(self.plan.name(own)).ok()
            }
            // By then the gateways are in step with it.
            WorkerState::Joining if self.age > self.tick_hz() => Some(self.plan.activating(own)),
            WorkerState::Draining if self.is_empty() => Some(self.plan.without(own)),
            _ => None,
        }
    }

    fn wish_as_leader(&self) -> Option<Plan> {
        let own = self.leader().filter(|&it| it == self.identity.index && self.is_due(8))?;
        if let Some(lost) = self.plan.in_state(WorkerState::Draining).find(|&it| self.is_lost(it)) {
            return Some(self.plan.without(lost));
        }
        let theirs = (0..).zip(&self.peers).filter(|&(index, _)| self.can_hear(index));
        let theirs = theirs.filter_map(|(index, peer)| Some((index, peer.report.as_ref()?)));
        self.plan.balanced(&theirs.chain([(own, self.planning.report.as_ref()?)]).collect())
    }

    /// The median leaves out the ticks that were busy with handovers, or kept waiting by the system.
    fn report(&self) -> Report {
        let mut times = Vec::from(self.planning.times.clone());
        times.sort_unstable();
        let spreads = self.layout().balanced.iter().map(|realm| self.spread(realm).unwrap_or_default()).collect();
        Report { plan: self.plan.version(), load: times[times.len() / 2].as_secs_f32(), spreads }
    }

    fn spread(&self, realm: &str) -> Option<Spread> {
        let authority = self.engine.authority();
        let members = self.publisher.members(Topic::Space(authority.spaces().space(self.server().realm(realm).ok()?)?));
        let sample = members.iter().step_by(members.len().div_ceil(SAMPLES).max(1));
        let points: Vec<_> = sample.map(|&index| authority.written_point(Slot(index))).collect();
        let last = points.len().checked_sub(1)?;
        let quantiles = [0, 1].map(|axis| {
            let mut all: Vec<f32> = points.iter().map(|point| point[axis] as f32).collect();
            all.sort_unstable_by(f32::total_cmp);
            std::array::from_fn(|index| all[index * last / (QUANTILES - 1)])
        });
        Some(Spread { share: members.len() as f32 / self.entities.len() as f32, quantiles })
    }
}
