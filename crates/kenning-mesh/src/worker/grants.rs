//! What a session has lately been given, so that a replay tells it nothing from before it was entitled.

use std::collections::VecDeque;

use kenning_core::mesh::{Grant, RelayedEvent, RelayedRoute};
use kenning_core::{Session, Steer};
use serde::{Deserialize, Serialize};

use super::Worker;

/// Past it the oldest is forgotten, and so is every event from before that.
const MOST_GRANTS: usize = 4096;

/// In the workers' ticks.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Grants {
    /// No event from before this is replayed.
    since: u64,
    recent: VecDeque<(u64, Grant)>,
}

impl Grants {
    pub fn new(since: u64) -> Self {
        Self { since, recent: VecDeque::new() }
    }

    pub fn allow(&self, tick: u64, route: &RelayedRoute, event: &RelayedEvent) -> bool {
        let mut later = self.recent.iter().rev().take_while(|&&(at, _)| at > tick);
        tick >= self.since && !later.any(|(_, grant)| grant.may_reveal(route, event))
    }
}

fn gained<T: Copy + Ord>(old: &[T], new: &[T]) -> impl Iterator<Item = T> + use<T> {
    let (mut old, mut new) = (old.to_vec(), new.to_vec());
    old.sort_unstable();
    new.retain(|item| old.binary_search(item).is_err());
    new.into_iter()
}

impl Worker {
    pub(super) fn grant(&mut self, session: Session, new: impl IntoIterator<Item = Grant>) {
        let (tick, oldest) = (self.last_tick(), self.oldest_event());
        let Some(Grants { since, recent }) = self.guests.dossiers.get_mut(&session).map(|it| &mut it.grants) else {
            return;
        };
        let tick = recent.back().map_or(tick, |&(last, _)| last.max(tick));
        recent.extend(new.into_iter().map(|grant| (tick, grant)));
        let old = recent.partition_point(|&(at, _)| at < oldest).max(recent.len().saturating_sub(MOST_GRANTS));
        *since = recent.drain(..old).fold(*since, |since, (at, _)| since.max(at));
    }

    /// For a steer that is not yet in the dossier.
    pub(super) fn grant_steer(&mut self, session: Session, steer: &Steer<u64>) {
        let Some(dossier) = self.guests.dossiers.get(&session) else { return };
        let earlier = dossier.restoration.steers.iter().find(|it| super::dossiers::replaces(steer, it));
        let (mask, entities, keys) = match earlier {
            Some(&Steer::Mask(mask)) => (mask, &[][..], &[][..]),
            Some(Steer::Control(all) | Steer::Pins(all) | Steer::Hidden(all)) => (0, &all[..], &[][..]),
            Some(Steer::Keys(_, keys)) => (0, &[][..], &keys[..]),
            _ => Default::default(),
        };
        let new: Vec<Grant> = match steer {
            Steer::Mask(new) if new & !mask != 0 => vec![Grant::Mask(mask)],
            Steer::Control(new) | Steer::Pins(new) => gained(entities, new).map(Grant::Entity).collect(),
            Steer::Hidden(new) => gained(new, entities).map(Grant::Entity).collect(),
            Steer::Keys(name, new) => {
                let Some(set) = self.engine.set_named(name) else { return };
                gained(keys, new).map(|key| Grant::Key(set, key)).collect()
            }
            Steer::Profile(_) if earlier != Some(steer) => vec![Grant::Profile],
            _ => return,
        };
        self.grant(session, new);
    }

    /// For the keys that its client has chosen, by set.
    pub(super) fn grant_client_keys(&mut self, session: Session, all: Vec<Vec<u64>>) {
        let Some(dossier) = self.guests.dossiers.get_mut(&session) else { return };
        let old = std::mem::replace(&mut dossier.restoration.client_keys, all.clone());
        for (set, new) in (0..=u8::MAX).zip(all) {
            let old = old.get(usize::from(set)).map_or(&[][..], Vec::as_slice);
            self.grant(session, gained(old, &new).map(|key| Grant::Key(set, key)));
        }
    }
}
