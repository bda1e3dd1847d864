//! The open realms.
//!
//! Invariants: `rules`, `states`, `by_name` and `by_space` have the same realms. A record's `resident` is its slot's
//! place in its realm's `residents`. `parents` and `children` are each other's inverse, and form a forest.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Index;

use foldhash::HashMap;
use slotmap::{SecondaryMap, SlotMap};

use crate::base::error::{Mistake, RealmError, SchemaError};
use crate::base::{NetId, RealmId, RealmKey, Slot, Tick};
use crate::schema::rules::{RealmRules, Rules};
use crate::schema::{Realm, Unobserved};

#[derive(Default)]
pub(super) struct RealmState {
    pub residents: Vec<Slot>,
    /// The radius of each wide entity.
    pub wide: BTreeMap<Slot, f64>,
    /// The last tick in which it had a session, or that it was added after.
    last_observed: Tick,
    /// Whether a replicator follows it, so that all its changes are journalled.
    is_watched: bool,
    /// How many entities have left it in this stretch of ticks and in the last. Their network ids may still be resting.
    pub departures: [usize; 2],
}

#[derive(Default)]
pub(crate) struct Realms {
    rules: SlotMap<RealmKey, RealmRules>,
    states: SecondaryMap<RealmKey, RealmState>,
    by_name: BTreeMap<String, RealmKey>,
    by_space: BTreeMap<u64, RealmKey>,
    first: Option<RealmKey>,
    /// Those whose simulation has not been found asleep, so that sleepers cost nothing.
    awake: BTreeSet<RealmKey>,
    parents: HashMap<RealmKey, RealmKey>,
    /// Each parent with each of its children.
    children: BTreeSet<(RealmKey, Option<RealmKey>)>,
    /// Those that have closed since the last tick. They keep their place in the tree until their events are routed.
    closed: Vec<RealmKey>,
}

impl Realms {
    pub(super) fn add(&mut self, name: &str, realm: &Realm, rules: &Rules, tick: Tick) -> Result<RealmKey, RealmError> {
        if self.by_name.contains_key(name) {
            let problem = "an open realm has this name: remove it, or choose another".to_owned();
            let mistakes = vec![Mistake { path: vec!["realms".into(), name.into()], problem }];
            return Err(SchemaError { mistakes }.into());
        }
        let compiled = rules.compile_realm(name, realm)?;
        let parent = realm.parent.as_ref().map(|parent| self.named(parent)).transpose()?;
        let key = self.rules.insert(compiled);
        self.states.insert(key, RealmState { last_observed: tick, ..RealmState::default() });
        self.by_name.insert(name.to_owned(), key);
        self.by_space.insert(self.rules[key].space, key);
        parent.into_iter().for_each(|parent| self.link(key, parent.0));
        self.first.get_or_insert(key);
        self.awake.insert(key);
        Ok(key)
    }

    pub(super) fn remove(&mut self, key: RealmKey) {
        let (Some(rules), Some(state)) = (self.rules.remove(key), self.states.remove(key)) else { return };
        debug_assert!(state.residents.is_empty() && state.wide.is_empty());
        self.by_name.remove(&rules.name);
        self.by_space.remove(&rules.space);
        self.awake.remove(&key);
        self.closed.push(key);
    }

    #[inline]
    pub(super) fn state_mut(&mut self, key: RealmKey) -> &mut RealmState {
        &mut self.states[key]
    }

    #[inline]
    pub fn all(&self) -> &SlotMap<RealmKey, RealmRules> {
        &self.rules
    }

    /// By name.
    pub fn keys(&self) -> impl Iterator<Item = RealmKey> {
        self.by_name.values().copied()
    }

    #[inline]
    pub fn get(&self, key: RealmKey) -> Option<&RealmRules> {
        self.rules.get(key)
    }

    #[inline]
    pub fn open(&self, realm: RealmId) -> Result<&RealmRules, RealmError> {
        self.get(realm.0).ok_or(RealmError::Closed(realm))
    }

    /// A realm that a session can be put in.
    #[inline]
    pub fn habitable(&self, realm: RealmId) -> Result<&RealmRules, RealmError> {
        let rules = self.open(realm)?;
        if rules.simulation_only { Err(RealmError::SimulationOnly(rules.name.clone())) } else { Ok(rules) }
    }

    pub fn find(&self, name: &str) -> Option<RealmKey> {
        self.by_name.get(name).copied()
    }

    pub fn named(&self, name: &str) -> Result<RealmId, RealmError> {
        self.find(name).map(RealmId).ok_or_else(|| RealmError::Unknown(name.to_owned()))
    }

    pub fn in_space(&self, space: u64) -> Option<RealmKey> {
        self.by_space.get(&space).copied()
    }

    /// The one that was added first, while it is open.
    pub fn first(&self) -> Option<RealmKey> {
        self.first.filter(|&first| self.rules.contains_key(first))
    }

    pub fn residents(&self, key: RealmKey) -> &[Slot] {
        self.states.get(key).map_or(&[], |state| &state.residents)
    }

    /// The radius of each wide entity of an open realm.
    pub fn wide(&self, key: RealmKey) -> &BTreeMap<Slot, f64> {
        &self.states[key].wide
    }

    #[inline]
    pub fn is_watched(&self, key: RealmKey) -> bool {
        self.states[key].is_watched
    }

    pub(super) fn set_watched(&mut self, key: RealmKey, is_watched: bool) {
        (self.states[key].is_watched, self.states[key].departures) = (is_watched, [0; 2]);
    }

    /// Whether one more entity might find no network id.
    pub(super) fn is_out_of_ids(&self, key: RealmKey) -> bool {
        let RealmState { residents, departures: [recent, earlier], is_watched, .. } = &self.states[key];
        *is_watched && residents.len() + recent + earlier >= NetId::FIRST_POSITIONLESS.index()
    }

    pub(super) fn age_departures(&mut self, key: RealmKey) {
        let [recent, earlier] = &mut self.states[key].departures;
        *earlier = std::mem::take(recent);
    }

    pub fn last_observed(&self, key: RealmKey) -> Tick {
        self.states[key].last_observed
    }

    pub(super) fn observe(&mut self, key: RealmKey, tick: Tick) {
        if std::mem::replace(&mut self.states[key].last_observed, tick) + 1 < tick {
            self.awake.insert(key);
        }
    }

    pub(super) fn due(&mut self, last_tick: Tick) -> impl Iterator<Item = RealmId> {
        let Self { awake, states, rules, .. } = self;
        awake.retain(|&key| match rules[key].unobserved {
            Unobserved::SleepAfter(ticks) => last_tick - states[key].last_observed <= ticks.into(),
            _ => true,
        });
        awake.iter().map(|&key| RealmId(key)).filter(move |realm| match rules[realm.0].unobserved {
            // Staggered by handle, so that the realms do not all run in one tick.
            Unobserved::Every(ticks) if states[realm.0].last_observed != last_tick => {
                (last_tick + u64::from(realm.to_bits() as u32)).is_multiple_of(ticks.into())
            }
            _ => true,
        })
    }

    pub fn parent(&self, key: RealmKey) -> Option<RealmKey> {
        self.parents.get(&key).copied()
    }

    fn link(&mut self, child: RealmKey, parent: RealmKey) {
        self.parents.insert(child, parent);
        self.children.insert((parent, Some(child)));
    }

    /// Gives each closed realm's children to its parent, so that a subtree stays whole.
    pub(super) fn forget_closed(&mut self) {
        while let Some(realm) = self.closed.pop() {
            let above = self.parents.remove(&realm).inspect(|&above| _ = self.children.remove(&(above, Some(realm))));
            while let Some(&(_, Some(child))) = self.children.range((realm, None)..).next().filter(|it| it.0 == realm) {
                self.children.remove(&(realm, Some(child)));
                self.parents.remove(&child);
                above.into_iter().for_each(|above| self.link(child, above));
            }
        }
        debug_assert_eq!(self.parents.len(), self.children.len());
    }
}

impl Index<RealmKey> for Realms {
    type Output = RealmRules;

    #[inline]
    fn index(&self, key: RealmKey) -> &RealmRules {
        &self.rules[key]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_children_of_closed_realms_go_to_the_nearest_open_ancestor() {
        let (rules, mut realms, flat) = (Rules::example(), Realms::default(), Realm::flat([0.0; 2], [100.0; 2]));
        let top = realms.add("top", &flat, &rules, Tick(0)).unwrap();
        let [upper, lower, leaf] = [("upper", "top"), ("lower", "upper"), ("leaf", "lower")]
            .map(|(name, parent)| realms.add(name, &flat.clone().parent(parent), &rules, Tick(0)).unwrap());
        realms.remove(lower);
        realms.remove(upper);
        assert_eq!(realms.parent(leaf), Some(lower), "until the tick's events are routed");
        realms.forget_closed();
        assert_eq!([leaf, top].map(|realm| realms.parent(realm)), [Some(top), None]);
    }
}
