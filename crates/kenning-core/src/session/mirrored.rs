//! A replicator as a gateway uses it: what its sessions need of the workers, and what of that has come.
//! `GatewayEngine` describes each call.

use kenning_wire::block::subject;
use kenning_wire::codes::Refusal;

use super::{GroupRequest, Replicator};
use crate::base::{GroupKey, RealmKey, Session};
use crate::delta::{CountKey, Source, Topic, Topics};

/// How many cells beyond its shape a session's regions are asked for, so that they are there when it moves.
const MARGIN_CELLS: i32 = 1;

impl Replicator {
    pub fn visit_wants(&mut self, session: Session, source: Source<'_>, mut visit: impl FnMut(Topic)) {
        let Some((session, readiness)) = self.sessions.get(session.0).zip(self.zones.readiness_mut()) else { return };
        let (mut wanted, steering) = (std::mem::take(&mut readiness.wanted), &session.steering);
        let mut want = |topics| {
            (!wanted.has_all(topics))
                .then(|| topics.for_each(|topic| _ = wanted.set(topic, true).then(|| visit(topic))));
        };
        steering.named().for_each(|entity| want(Topics::One(Topic::Entity(entity.reference().serial()))));
        steering.all_controlled().for_each(|entity| want(Topics::One(Topic::Exact(entity.reference().serial()))));
        session.view.visit_topics(MARGIN_CELLS, &self.zones.world_between_ticks(source, self.tick), want);
        self.zones.readiness_mut().into_iter().for_each(|readiness| std::mem::swap(&mut readiness.wanted, &mut wanted));
    }

    pub fn forget_wants(&mut self) {
        self.zones.readiness_mut().into_iter().for_each(|readiness| readiness.wanted.clear());
    }

    pub fn take_group_needs(&mut self) -> impl Iterator<Item = (Topic, bool)> {
        let needs = self.zones.readiness_mut().into_iter().flat_map(|readiness| readiness.take_needs());
        needs.map(|(group, is_held)| (Topic::Group(group.set, group.key), is_held))
    }

    pub fn set_ready(&mut self, changes: &[(Topic, bool)]) {
        let Some(readiness) = self.zones.readiness_mut() else { return };
        let changed = changes.iter().filter(|&&(topic, is_ready)| readiness.ready.set(topic, is_ready));
        let as_group =
            |&(topic, _): &_| if let Topic::Group(set, key) = topic { Some(GroupKey { set, key }) } else { None };
        let mut groups: Vec<GroupKey> = changed.filter_map(as_group).collect();
        groups.sort_unstable();
        for session in self.sessions.as_mut_slices().1.iter_mut().take_while(|_| !groups.is_empty()) {
            let (view, keys) = (&session.view, &mut session.keys);
            if view.groups().len() < groups.len() {
                view.groups().filter(|group| groups.binary_search(group).is_ok()).for_each(|group| keys.revisit(group));
            } else {
                groups.iter().filter(|&&group| view.has_group(group)).for_each(|&group| keys.revisit(group));
            }
        }
    }

    /// Changes one worker's share of a count in an open realm.
    pub fn add_count(&mut self, realm: RealmKey, key: CountKey, change: i32, source: Source<'_>) {
        self.zones.readiness_mut().into_iter().for_each(|it| it.add_count(realm, key, change, self.tick + 1, source));
    }

    /// Takes a worker's word that a session's commands up to `sequence` have their outcome.
    pub fn settle_up_to(&mut self, session: Session, sequence: u64) {
        if self.roster.has(session.0) {
            let session = &mut self.sessions[session.0];
            session.owner.last_settled = sequence.min(session.commands.last).max(session.owner.last_settled);
        }
    }

    pub fn is_complete(&self, session: Session) -> bool {
        self.sessions.get(session.0).is_some_and(|session| session.told.is_complete)
    }

    pub fn reject_as_busy(&mut self, request: GroupRequest) {
        let key = request.session().0;
        if self.roster.has(key)
            && let Some(sequence) = self.sessions[key].requests.as_mut().and_then(|it| it.withdraw(&request.decision))
        {
            self.refuse_message(key, subject::REQUEST, sequence, Refusal::Busy.code());
        }
    }
}
