//! A gateway has each realm that any worker has.

use std::collections::{BTreeMap, BTreeSet};

use kenning_core::Realm;
use kenning_core::mesh::GatewayEngine;
use kenning_wire::codec::Decoded;

use super::Gateway;
use crate::layout::Territory;
use crate::message::{RealmListing, WorkerMessage};
use crate::{Layout, Plan, WorkerState};

/// The areas that one worker had before a version of the plan. It may have entities there until it has carried that out.
pub(super) struct OldAreas {
    pub space: u64,
    pub territory: Territory,
    worker: u16,
    version: u64,
}

pub(super) struct Realms {
    pub old_areas: Vec<OldAreas>,
    /// By space, for those that are open here.
    pub territories: BTreeMap<u64, Territory>,
    /// By worker, the spaces that it has.
    listed: Vec<BTreeSet<u64>>,
    /// Those that some worker has closed in the tick that is being applied.
    delisted: Vec<u64>,
    /// Those whose name is taken, until the realm that has it has closed on every worker.
    waiting: BTreeMap<u64, (String, Realm)>,
    /// The spaces of the realms that have just closed here, by handle.
    pub closed: BTreeMap<kenning_core::RealmId, u64>,
}

impl Realms {
    pub fn new(engine: &GatewayEngine, layout: &Layout, plan: &Plan) -> Self {
        let spaces: BTreeSet<u64> = engine.server().realms().filter_map(|realm| engine.spaces().space(realm)).collect();
        let territories = spaces.iter().map(|&space| (space, layout.territory(engine.spaces(), space, plan))).collect();
        let (old_areas, delisted, waiting, closed) = Default::default();
        Self { old_areas, territories, listed: vec![spaces; plan.workers().len()], delisted, waiting, closed }
    }

    pub fn is_listed_by(&self, worker: u16, space: u64) -> bool {
        self.listed[usize::from(worker)].contains(&space)
    }
}

impl Gateway {
    /// For a new plan.
    pub(super) fn follow_borders(&mut self) {
        let Realms { old_areas, territories, listed, .. } = &mut self.realms;
        listed.resize_with(self.feeds.len(), BTreeSet::new);
        for (&space, territory) in territories {
            let old = std::mem::replace(
                territory,
                self.dialects.own.layout.territory(self.engine.spaces(), space, &self.plan),
            );
            for lost @ (worker, _) in old.0.into_iter().filter(|area| !territory.0.contains(area)) {
                old_areas.push(OldAreas {
                    space,
                    territory: Territory(vec![lost]),
                    worker,
                    version: self.plan.version(),
                });
            }
        }
        self.subscriptions.has_lost_ground = true;
    }

    pub(super) fn forget_old_areas(&mut self) {
        let before = self.realms.old_areas.len();
        let is_in_use = |&OldAreas { worker, version, .. }: &OldAreas| {
            self.feeds[usize::from(worker)].plan < version && self.plan.state(worker) != WorkerState::Left
        };
        self.realms.old_areas.retain(is_in_use);
        self.subscriptions.has_gained_ground |= self.realms.old_areas.len() < before;
    }

    /// For a worker that has left.
    pub(super) fn delist_realms_of(&mut self, worker: u16) {
        self.realms.delisted.extend(std::mem::take(&mut self.realms.listed[usize::from(worker)]));
        self.close_unlisted_realms();
    }

    /// Takes the notes that are about realms out of `notes`.
    pub(super) fn take_realm_notes(&mut self, worker: u16, notes: &mut Vec<WorkerMessage>) -> Decoded<()> {
        let mut outcome = Ok(());
        for note in notes.extract_if(.., |note| {
            matches!(note, WorkerMessage::Realms(_) | WorkerMessage::RealmOpened(_) | WorkerMessage::RealmClosed(_))
        }) {
            let (listed, delisted) = (&mut self.realms.listed[usize::from(worker)], &mut self.realms.delisted);
            let opened = match note {
                WorkerMessage::Realms(listings) => {
                    delisted.extend(std::mem::take(listed));
                    listings
                }
                WorkerMessage::RealmOpened(listing) => vec![listing],
                WorkerMessage::RealmClosed(space) => {
                    delisted.extend(listed.take(&space));
                    continue;
                }
                _ => continue,
            };
            outcome = opened.into_iter().map(|listing| self.list_realm(worker, listing)).fold(outcome, Result::and);
        }
        outcome
    }

    fn list_realm(&mut self, worker: u16, listing: RealmListing) -> Decoded<()> {
        let space = listing.space;
        self.realms.listed[usize::from(worker)].insert(space);
        self.walls.expect(worker, space);
        if self.engine.spaces().realm(space).is_none() {
            let realm = listing.realm()?;
            self.open_realm(space, listing.name, realm);
        }
        Ok(())
    }

    fn open_realm(&mut self, space: u64, name: String, realm: Realm) {
        match self.engine.mirror().open_realm(&name, realm.clone()) {
            Some(_) => {
                _ = self
                    .realms
                    .territories
                    .insert(space, self.layout().territory(self.engine.spaces(), space, &self.plan))
            }
            None => _ = self.realms.waiting.insert(space, (name, realm)),
        }
    }

    pub(super) fn close_unlisted_realms(&mut self) {
        let mut unlisted = std::mem::take(&mut self.realms.delisted);
        unlisted.retain(|space| self.realms.listed.iter().all(|listed| !listed.contains(space)));
        for &space in &unlisted {
            self.realms.waiting.remove(&space);
            self.realms.territories.remove(&space);
            self.forget_counts_in(space);
            self.walls.forget(space);
            if let Some(realm) = self.engine.spaces().realm(space) {
                self.realms.closed.insert(realm, space);
                _ = self.engine.server_mut().remove_realm(realm);
            }
        }
        if !unlisted.is_empty() {
            for (space, (name, realm)) in std::mem::take(&mut self.realms.waiting) {
                self.open_realm(space, name, realm);
            }
        }
    }
}
