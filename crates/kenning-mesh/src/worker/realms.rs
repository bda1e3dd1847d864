//! The realms that are open on a worker, and who has which part of each.

use std::collections::BTreeMap;

use foldhash::HashMap;
use kenning_core::RealmId;
use kenning_core::mesh::TickExport;
use kenning_wire::codec::Decoded;

use super::Worker;
use crate::layout::Territory;
use crate::message::{RealmListing, WorkerMessage};

pub(super) struct OpenRealm {
    pub listing: RealmListing,
    /// Parents come before their children in this order.
    order: u64,
    pub territory: Territory,
    /// In metres, how far a mover can be from where it was last filed.
    pub slack: f64,
    pub has_counts: bool,
}

#[derive(Default)]
pub(super) struct Realms {
    /// By space.
    pub open: HashMap<u64, OpenRealm>,
    /// The handles of open realms and of some that have closed, since news may name one after it has.
    pub handles: BTreeMap<u64, RealmId>,
    opened: u64,
}

impl Realms {
    pub fn listings(&self) -> Vec<RealmListing> {
        let mut realms: Vec<_> = self.open.values().collect();
        realms.sort_unstable_by_key(|realm| realm.order);
        realms.into_iter().map(|realm| realm.listing.clone()).collect()
    }
}

impl Worker {
    pub(super) fn follow_realms(&mut self, export: &mut TickExport) {
        for (space, opened) in export.realms.drain(..) {
            let note = match opened {
                Some((name, realm)) => {
                    let declaration = serde_json::to_string(&realm).expect("a realm is plain data");
                    let (listing, authority) = (RealmListing { space, name, declaration }, self.engine.authority());
                    let (spaces, order) = (authority.spaces(), self.realms.opened);
                    let territory = self.layout().territory(spaces, space, &self.plan);
                    // Its ghosts were passed over while it was not open here.
                    if territory.0.iter().any(|&(worker, _)| worker == self.identity.index) {
                        territory.0.iter().for_each(|&(worker, _)| self.peers[usize::from(worker)].ghosts.ask_afresh());
                    }
                    let (slack, has_counts) = (spaces.slack(space), authority.has_counts(space));
                    self.realms.opened += 1;
                    self.realms
                        .open
                        .insert(space, OpenRealm { listing: listing.clone(), order, territory, slack, has_counts });
                    self.realms.handles.extend(spaces.realm(space).map(|realm| (space, realm)));
                    WorkerMessage::RealmOpened(listing)
                }
                None => {
                    self.realms.open.remove(&space);
                    self.gateways.values_mut().for_each(|link| link.walls.forget(space));
                    WorkerMessage::RealmClosed(space)
                }
            };
            self.tell(self.publisher.slots(), &note);
        }
        // Forgetting in batches keeps the cost of a closed realm constant.
        let Realms { open, handles, .. } = &mut self.realms;
        if handles.len() > 2 * open.len() + 1024 {
            handles.retain(|space, _| open.contains_key(space));
        }
    }

    /// Opens a realm that another worker has, unless it is open here.
    pub(super) fn open_realm(&mut self, realm: &RealmListing) -> Decoded<()> {
        if self.engine.authority().spaces().realm(realm.space).is_none() {
            self.engine.mirror().open_realm(&realm.name, realm.realm()?);
        }
        Ok(())
    }
}
