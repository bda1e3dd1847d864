//! Which of a tick's events each session hears. They are filed once, under every address at which one might look.

use kenning_wire::block;

use super::notices::Notice;
use super::{Plan, SessionState};
use crate::base::simd::ones;
use crate::base::{Entity, Filing, RealmKey, SessionKey};
use crate::delta::{Events, Target, content_of, put_without};
use crate::interest::{HolderIndex, Moment};
use crate::replica::World;
use crate::schema::rules::Rules;

#[derive(Clone, Default)]
pub(super) struct Router {
    everyone: Vec<u32>,
    sessions: Filing<SessionKey>,
    controllers: Filing<Entity>,
    realms: Filing<RealmKey>,
    subtrees: Filing<RealmKey>,
    /// By realm and fine x coordinate.
    points: Filing<(RealmKey, i32)>,
    /// By each bit of the mask.
    masks: Filing<usize>,
    holders: HolderIndex,
}

impl Router {
    /// Empties it for a tick that the zones have not had yet.
    pub fn begin(&mut self, events: &Events, world: &World<'_>) {
        self.everyone.clear();
        self.sessions.clear();
        self.controllers.clear();
        self.realms.clear();
        self.subtrees.clear();
        self.points.clear();
        self.masks.clear();
        self.holders.begin(&events.subjects, world);
    }

    pub fn file(&mut self, events: &Events, world: &World<'_>) {
        for (index, event) in (0..).zip(events.emitted.iter()) {
            match event.target {
                Target::Everyone => self.everyone.push(index),
                Target::Session(session) => self.sessions.add(session, index),
                Target::Controller(entity, _) => self.controllers.add(entity, index),
                Target::Mask(mask) => ones(mask.into()).for_each(|bit| self.masks.add(bit, index)),
                Target::Group(group, realm) => self.holders.add_for_group(index, group, realm),
                Target::Realm(realm) => self.realms.add(realm, index),
                Target::Subtree(realm) => self.subtrees.add(realm, index),
                Target::Near(realm, at) => self.points.add((realm, at[0]), index),
                Target::Holders(subject) => self.holders.add(index, subject, &events.subjects[subject], world),
            }
        }
        self.sessions.sort();
        self.controllers.sort();
        self.realms.sort();
        self.subtrees.sort();
        self.points.sort();
        self.masks.sort();
        self.holders.sort();
    }

    /// Whether any event goes to sessions by where they are.
    pub fn has_placed(&self) -> bool {
        !(self.realms.is_empty() && self.subtrees.is_empty() && self.points.is_empty() && self.holders.is_empty())
    }
}

/// The events that one session has been found to hear.
#[derive(Default)]
pub(super) struct Heard {
    indices: Vec<u32>,
    censored: Vec<u8>,
}

impl Heard {
    /// Adds the events of entities that the session's interest covers, as they were at one end of the tick.
    #[inline]
    pub fn add_as_holder(&mut self, router: &Router, moment: Moment, session: &SessionState, rules: &Rules) {
        if !router.holders.is_empty() {
            router.holders.find(
                moment,
                (&session.interest, &session.keys),
                session.steering.viewer(),
                rules,
                &mut self.indices,
            );
        }
    }

    /// Adds the events of every other route.
    pub fn add_others(
        &mut self,
        (events, router): (&Events, &Router),
        key: SessionKey,
        session: &SessionState,
        world: &World<'_>,
    ) {
        let (steering, heard) = (&session.steering, &mut self.indices);
        let target = |index: &u32| events.emitted[*index as usize].target;
        let is_seen = |index: &u32| matches!(target(index), Target::Controller(_, it) if events.controlled[it].is_seen_by(steering.viewer()));
        heard.extend(&router.everyone);
        heard.extend(router.sessions.at(key));
        if !router.controllers.is_empty() {
            heard.extend(steering.all_controlled().flat_map(|it| router.controllers.at(it)).filter(is_seen));
        }
        if !router.masks.is_empty() {
            heard.extend(ones(steering.mask.into()).flat_map(|bit| router.masks.at(bit)));
        }
        let Some(realm) = session.interest.realm() else { return };
        heard.extend(router.realms.at(realm));
        if !router.points.is_empty() {
            for (shape, bounds) in session.interest.shapes().map(|shape| (shape, shape.bounds())) {
                let is_near = |index: &u32| matches!(target(index), Target::Near(_, at) if shape.contains(at));
                heard.extend(router.points.between((realm, bounds.low[0]), (realm, bounds.high[0])).filter(is_near));
            }
        }
        if !router.subtrees.is_empty() {
            let upwards = std::iter::successors(Some(realm), |&realm| world.source.lookups.parent(realm));
            heard.extend(upwards.flat_map(|root| router.subtrees.at(root)));
        }
    }

    /// Takes all that a session hears of the first `count` events, for one whose interest before the tick is unknown.
    pub fn take_late(
        &mut self,
        routed: (&Events, &Router),
        count: usize,
        key: SessionKey,
        session: &mut SessionState,
        world: &World<'_>,
    ) {
        for moment in [Moment::Before, Moment::After] {
            self.add_as_holder(routed.1, moment, session, world.rules);
        }
        self.add_others(routed, key, session, world);
        self.indices.retain(|&index| (index as usize) < count);
        self.deliver(routed.0, key, session, world.rules);
    }

    pub fn forget(&mut self) {
        self.indices.clear();
    }

    /// Queues what a session has heard, in the order of emission.
    pub fn deliver(&mut self, events: &Events, key: SessionKey, session: &mut SessionState, rules: &Rules) {
        self.indices.sort_unstable();
        self.indices.dedup();
        let heard = self.indices.drain(..).map(|index| &events.emitted[index as usize]);
        for event in heard.filter(|event| event.only.is_none_or(|only| only == key)) {
            if session.plan == Plan::Skip && !event.is_reliable {
                session.notices.lose_one();
                continue;
            }
            let mut block = events.block(event);
            let viewer = session.steering.viewer();
            let mut hidden = events.secrets_of(event).iter().filter(|it| !it.lineage.is_seen_by(viewer)).peekable();
            if hidden.peek().is_some() {
                self.censored.clear();
                let places = hidden.map(|secret| secret.place.clone());
                block::put(&mut self.censored, block::EVENT, |out| put_without(content_of(block), places, out));
                block = &self.censored;
            }
            session.notices.push(
                block,
                if event.is_reliable { Notice::Reliable } else { Notice::BestEffort },
                &rules.limits,
            );
        }
    }
}
