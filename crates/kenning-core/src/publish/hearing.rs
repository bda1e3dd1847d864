//! Which of a tick's events one session hears. Its interest decides, so its cadence, link and budgets do not.

use kenning_wire::block;

use super::events::{Events, Target, content};
use super::subject::Sighting;
use crate::gather::{Moment, is_visible};
use crate::handles::SessionKey;
use crate::index::GroupKey;
use crate::rules::{Observer, Rules};
use crate::session::{Notice, Plan, SessionState};
use crate::write::{World, put_without};

/// The events that one session has been found to hear.
#[derive(Default)]
pub(super) struct Heard {
    indices: Vec<u32>,
    censored: Vec<u8>,
}

impl Heard {
    /// Adds the events of entities that the session's interest covers, as they were at one end of the tick.
    #[inline(always)]
    pub fn sift_subjects(&mut self, events: &Events, moment: Moment, session: &SessionState, rules: &Rules) {
        if !events.subjects.is_empty() {
            self.look_up_subjects(events, moment, session, rules);
        }
    }

    #[inline(never)]
    fn look_up_subjects(&mut self, events: &Events, moment: Moment, session: &SessionState, rules: &Rules) {
        let (interest, filed) = (&session.interest, &events.addresses.sightings[moment as usize]);
        let variant = rules.variant(interest.variant).filter(|it| !matches!(it.observer, Observer::Nothing));
        let Some(variant) = variant else { return };
        let mut take = |index: u32, covers: &dyn Fn(&Sighting) -> bool| {
            let Target::Holders(subject) = events.emitted[index as usize].target else { return };
            let subject = &events.subjects[subject];
            let is_here = |sighting: &Sighting| sighting.place.is_none_or(|(realm, _)| Some(realm) == interest.realm);
            let is_covered = subject.sightings[moment as usize].as_ref().is_some_and(|it| is_here(it) && covers(it));
            self.indices.extend((is_covered && is_visible(subject.mask, session.steering.mask)).then_some(index));
        };
        if let Some(realm) = interest.realm {
            let observed = |it: &Sighting| it.place.filter(|_| variant.observes[usize::from(it.archetype)]);
            let is_in_shape = |it: &Sighting| observed(it).is_some_and(|(_, at)| interest.shape.contains(at));
            // A wide entity that is in range may not have been matched yet.
            let is_in_range = |it: &Sighting| {
                observed(it).zip(it.wide_radius).is_some_and(|((_, at), radius)| interest.is_reached_from(at, radius))
            };
            let bounds = interest.shape.bounds();
            filed.places.between((realm, bounds.low[0]), (realm, bounds.high[0])).for_each(|it| take(it, &is_in_shape));
            filed.wide.at(realm).for_each(|index| take(index, &is_in_range));
            interest.wide.iter().flat_map(|&id| filed.ids.at(id)).for_each(|index| take(index, &|_| true));
            interest.pins.iter().flat_map(|&pin| filed.entities.at(pin)).for_each(|index| take(index, &|_| true));
        }
        if filed.groups.is_empty() || variant.sets.is_empty() {
            return;
        }
        // Either list can be long, so the shorter is walked.
        let (keys, most) = (&session.keys, filed.groups.all().len());
        let groups = || interest.groups(rules).chain(keys.at(moment).filter(|group| variant.uses(group.set)));
        if groups().nth(most).is_none() {
            groups().flat_map(|group| filed.groups.at(group)).for_each(|index| take(index, &|_| true));
        } else {
            let has =
                |group: GroupKey| interest.selects(group, rules) || variant.uses(group.set) && keys.had(group, moment);
            filed.groups.all().iter().filter(|(group, _)| has(*group)).for_each(|&(_, index)| take(index, &|_| true));
        }
    }

    /// Adds the events that are about no entity's holders.
    pub fn sift_others(&mut self, events: &Events, key: SessionKey, session: &SessionState, world: &World) {
        let (filed, interest, heard) = (&events.addresses, &session.interest, &mut self.indices);
        let reaches = |&index: &u32| match events.emitted[index as usize].target {
            Target::Near(_, at) => interest.shape.contains(at),
            Target::Controller { mask, .. } => is_visible(mask, session.steering.mask),
            _ => true,
        };
        heard.extend(&filed.everyone);
        heard.extend(filed.sessions.at(key));
        heard.extend(session.steering.controlled.into_iter().flat_map(|it| filed.controllers.at(it)).filter(reaches));
        if let Some(realm) = interest.realm {
            heard.extend(filed.realms.at(realm));
            let bounds = interest.shape.bounds();
            heard.extend(filed.points.between((realm, bounds.low[0]), (realm, bounds.high[0])).filter(reaches));
            if !filed.subtrees.is_empty() {
                heard.extend(world.realms.lineage.upwards(realm).flat_map(|root| filed.subtrees.at(root)));
            }
        }
    }

    /// Takes all that a session hears of the first `count` events, for one whose interest before the tick is unknown.
    pub fn take_late(
        &mut self,
        events: &Events,
        count: usize,
        key: SessionKey,
        session: &mut SessionState,
        world: &World,
    ) {
        for moment in [Moment::Before, Moment::After] {
            self.sift_subjects(events, moment, session, &world.rules);
        }
        self.sift_others(events, key, session, world);
        self.indices.retain(|&index| (index as usize) < count);
        self.deliver(events, session, &world.rules);
    }

    pub fn forget(&mut self) {
        self.indices.clear();
    }

    /// Queues what a session has heard, in the order of emission.
    pub fn deliver(&mut self, events: &Events, session: &mut SessionState, rules: &Rules) {
        self.indices.sort_unstable();
        self.indices.dedup();
        for event in self.indices.drain(..).map(|index| &events.emitted[index as usize]) {
            if session.plan == Plan::Skip && event.notice == Notice::BestEffort {
                session.notices.lose_one();
                continue;
            }
            let mut block = &events.bytes[event.block.clone()];
            let is_shown = |mask: Option<u32>| mask.is_some_and(|mask| is_visible(mask, session.steering.mask));
            let mut hidden = events.secrets(event).iter().filter(|secret| !is_shown(secret.mask)).peekable();
            if hidden.peek().is_some() {
                self.censored.clear();
                let places = hidden.map(|secret| secret.place.clone());
                block::put(&mut self.censored, block::EVENT, |out| put_without(content(block), places, out));
                block = &self.censored;
            }
            session.notices.push(block, event.notice, &rules.limits);
        }
    }
}
