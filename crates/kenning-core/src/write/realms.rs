//! The open realms.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Index, IndexMut};

use slotmap::SlotMap;

use super::lineage::Lineage;
use crate::error::{Mistake, PositionError, RealmError, SchemaError};
use crate::handles::{RealmId, RealmKey};
use crate::index::Space;
use crate::metric::Metric;
use crate::project::Replication;
use crate::rules::Rules;
use crate::schema::{Realm, Unobserved};

pub(crate) struct RealmState {
    pub id: RealmId,
    pub name: String,
    /// What every node of a mesh knows it by.
    pub space: u64,
    pub metric: Metric,
    pub kind: Option<u16>,
    pub tag: u64,
    pub simulation_only: bool,
    unobserved: Unobserved,
    /// The last tick in which it had a session, or that it was added after.
    pub last_observed: u64,
    /// The slots of its entities, while it has no replication state.
    pub residents: Vec<u32>,
    /// The radius of each wide entity, by slot.
    pub wide: BTreeMap<u32, f64>,
    pub replication: Option<Box<Replication>>,
}

impl RealmState {
    #[inline]
    pub fn replicated(&self) -> &Replication {
        self.replication.as_ref().expect("the realm has replication state")
    }

    #[inline]
    pub fn check(&self, point: [f64; 3]) -> Result<(), PositionError> {
        if self.metric.contains(point) { Ok(()) } else { Err(self.refusal(point)) }
    }

    #[cold]
    fn refusal(&self, point: [f64; 3]) -> PositionError {
        if !point.iter().all(|coordinate| coordinate.is_finite()) {
            return PositionError::NotFinite;
        }
        let [point, min, max] =
            [point, self.metric.min, self.metric.max].map(|point| point[..self.metric.axes.into()].into());
        PositionError::OutOfBounds { point, realm: self.name.clone(), min, max }
    }
}

#[derive(Default)]
pub(crate) struct Realms {
    states: SlotMap<RealmKey, RealmState>,
    by_name: BTreeMap<String, RealmKey>,
    by_space: BTreeMap<u64, RealmKey>,
    /// The one that was added first, which positionless regions belong to.
    pub first: Option<RealmKey>,
    /// Those with replication state.
    pub replicated: Vec<RealmKey>,
    /// Those whose simulation has not been found asleep, so that sleepers cost nothing.
    awake: BTreeSet<RealmKey>,
    pub lineage: Lineage,
}

impl Realms {
    pub fn add(&mut self, name: &str, realm: &Realm, rules: &Rules, tick: u64) -> Result<RealmId, RealmError> {
        if self.by_name.contains_key(name) {
            let problem = "an open realm has this name: remove it, or choose another".to_owned();
            return Err(
                SchemaError { mistakes: vec![Mistake { path: vec!["realms".into(), name.into()], problem }] }.into()
            );
        }
        let (metric, kind) = rules.check_realm(name, realm)?;
        let parent = realm.parent.as_ref().map(|parent| self.named(parent)).transpose()?;
        let key = self.states.insert_with_key(|key| RealmState {
            id: RealmId(key),
            name: name.to_owned(),
            space: realm.space(name),
            metric,
            kind,
            tag: realm.tag,
            simulation_only: realm.simulation_only,
            unobserved: realm.unobserved,
            last_observed: tick,
            residents: Vec::new(),
            wide: BTreeMap::new(),
            replication: None,
        });
        self.by_name.insert(name.to_owned(), key);
        self.by_space.insert(self.states[key].space, key);
        parent.into_iter().for_each(|parent| self.lineage.link(key, parent.0));
        self.first.get_or_insert(key);
        self.awake.insert(key);
        Ok(RealmId(key))
    }

    pub fn remove(&mut self, key: RealmKey) {
        if let Some(state) = self.states.remove(key) {
            self.by_name.remove(&state.name);
            self.by_space.remove(&state.space);
            self.awake.remove(&key);
            self.lineage.close(key);
        }
    }

    pub fn len(&self) -> usize {
        self.states.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &RealmState> {
        self.by_name.values().map(|&key| &self[key])
    }

    #[inline]
    pub fn get(&self, key: RealmKey) -> Option<&RealmState> {
        self.states.get(key)
    }

    #[inline]
    pub fn space(&self, key: RealmKey) -> Option<&Space> {
        Some(&self.get(key)?.replication.as_ref()?.space)
    }

    #[inline(always)]
    pub fn replication(&self, key: Option<RealmKey>) -> Option<&Replication> {
        self.get(key?)?.replication.as_deref()
    }

    pub fn open(&self, realm: RealmId) -> Result<&RealmState, RealmError> {
        self.get(realm.0).ok_or(RealmError::Closed(realm))
    }

    /// A realm that a session can be put in.
    pub fn habitable(&self, realm: RealmId) -> Result<&RealmState, RealmError> {
        let state = self.open(realm)?;
        if state.simulation_only { Err(RealmError::SimulationOnly(state.name.clone())) } else { Ok(state) }
    }

    pub fn find(&self, name: &str) -> Option<RealmKey> {
        self.by_name.get(name).copied()
    }

    pub fn in_space(&self, space: u64) -> Option<RealmKey> {
        self.by_space.get(&space).copied()
    }

    pub fn named(&self, name: &str) -> Result<RealmId, RealmError> {
        self.find(name).map(RealmId).ok_or_else(|| RealmError::Unknown(name.to_owned()))
    }

    /// Calls `visit` with the wide entities and the replication state of each realm that has any.
    pub fn for_each_replicated(&mut self, mut visit: impl FnMut(&BTreeMap<u32, f64>, &mut Replication)) {
        for &key in &self.replicated {
            let state = &mut self.states[key];
            visit(&state.wide, state.replication.as_mut().expect("it is listed as replicated"));
        }
    }

    /// Notes that a realm has a session in `tick`.
    #[inline]
    pub fn observe(&mut self, key: RealmKey, tick: u64) {
        if std::mem::replace(&mut self.states[key].last_observed, tick) + 1 < tick {
            self.awake.insert(key);
        }
    }

    /// The realms to simulate for the tick after `last_tick`.
    pub fn due(&mut self, last_tick: u64) -> impl Iterator<Item = RealmId> {
        let Self { awake, states, .. } = self;
        awake.retain(|&key| match states[key].unobserved {
            Unobserved::SleepAfter(ticks) => last_tick - states[key].last_observed <= ticks.into(),
            _ => true,
        });
        awake.iter().map(|&key| &states[key]).filter_map(move |state| match state.unobserved {
            // Staggered by handle, so that the realms do not all run in one tick.
            Unobserved::Every(ticks) if state.last_observed != last_tick => {
                (last_tick + u64::from(state.id.to_bits() as u32)).is_multiple_of(ticks.into()).then_some(state.id)
            }
            _ => Some(state.id),
        })
    }
}

impl Index<RealmKey> for Realms {
    type Output = RealmState;

    #[inline]
    fn index(&self, key: RealmKey) -> &RealmState {
        &self.states[key]
    }
}

impl IndexMut<RealmKey> for Realms {
    #[inline]
    fn index_mut(&mut self, key: RealmKey) -> &mut RealmState {
        &mut self.states[key]
    }
}
