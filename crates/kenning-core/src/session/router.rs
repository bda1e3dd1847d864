//! Which of a tick's events each session hears. They are filed once, under every address at which one might look.

use kenning_wire::block;

use super::notices::Notice;
use super::{Plan, SessionState};
use crate::base::{Entity, Filing, RealmKey, SessionKey, is_visible};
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
        self.holders.begin(&events.subjects, world);
    }

    pub fn file(&mut self, events: &Events, world: &World<'_>) {
        for (index, event) in (0..).zip(events.emitted.iter()) {
            match event.target {
                Target::Everyone => self.everyone.push(index),
                Target::Session(session) => self.sessions.add(session, index),
                Target::Controller { entity, .. } => self.controllers.add(entity, index),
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
                session.steering.mask,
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
        let (shape, heard) = (session.interest.shape(), &mut self.indices);
        let reaches = |&index: &u32| match events.emitted[index as usize].target {
            Target::Near(_, at) => shape.contains(at),
            Target::Controller { mask, .. } => is_visible(mask, session.steering.mask),
            _ => true,
        };
        heard.extend(&router.everyone);
        heard.extend(router.sessions.at(key));
        heard.extend(session.steering.controlled.into_iter().flat_map(|it| router.controllers.at(it)).filter(reaches));
        let Some(realm) = session.interest.realm() else { return };
        heard.extend(router.realms.at(realm));
        let bounds = shape.bounds();
        heard.extend(router.points.between((realm, bounds.low[0]), (realm, bounds.high[0])).filter(reaches));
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
        self.deliver(routed.0, session, world.rules);
    }

    pub fn forget(&mut self) {
        self.indices.clear();
    }

    /// Queues what a session has heard, in the order of emission.
    pub fn deliver(&mut self, events: &Events, session: &mut SessionState, rules: &Rules) {
        self.indices.sort_unstable();
        self.indices.dedup();
        for event in self.indices.drain(..).map(|index| &events.emitted[index as usize]) {
            if session.plan == Plan::Skip && !event.is_reliable {
                session.notices.lose_one();
                continue;
            }
            let mut block = events.block(event);
            let is_shown = |mask: Option<u32>| mask.is_some_and(|mask| is_visible(mask, session.steering.mask));
            let mut hidden = events.secrets_of(event).iter().filter(|secret| !is_shown(secret.mask)).peekable();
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
