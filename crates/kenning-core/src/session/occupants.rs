//! Which sessions are in each realm, so that closing many realms between two ticks takes one pass over the sessions.
//!
//! Invariant: while there is an index, it lists each session under every realm that it is in. It may list more.

use foldhash::{HashMap, HashSet};

use crate::base::{RealmKey, SessionKey};

/// The index is made when a realm closes and dropped by the next tick, so it costs nothing while none does.
#[derive(Default)]
pub(crate) struct Occupants(Option<HashMap<RealmKey, Vec<SessionKey>>>);

impl Occupants {
    /// For a tick, in which any session may follow an entity to another realm.
    pub fn forget(&mut self) {
        self.0 = None;
    }

    /// For a session that may have been put in a realm between ticks.
    #[inline]
    pub fn note(&mut self, key: SessionKey, realm: Option<RealmKey>) {
        if let Some((index, realm)) = self.0.as_mut().zip(realm) {
            index.entry(realm).or_default().push(key);
        }
    }

    /// Each session that may be in a realm, once. `all` is read only if there is no index yet.
    pub fn take(&mut self, realm: RealmKey, all: impl Iterator<Item = (SessionKey, RealmKey)>) -> Vec<SessionKey> {
        if self.0.is_none() {
            self.0 = Some(HashMap::default());
            all.for_each(|(key, realm)| self.note(key, Some(realm)));
        }
        let mut keys = self.0.as_mut().and_then(|index| index.remove(&realm)).unwrap_or_default();
        let mut seen = HashSet::default();
        keys.retain(|&key| seen.insert(key));
        keys
    }
}

#[cfg(test)]
mod tests {
    use slotmap::SlotMap;

    use super::*;

    #[test]
    fn the_sessions_are_read_once_between_ticks_and_later_arrivals_are_found() {
        let (mut sessions, mut realms) = (SlotMap::<SessionKey, ()>::default(), SlotMap::<RealmKey, ()>::default());
        let ([ann, bob], [inn, cave]) = ([(); 2].map(|()| sessions.insert(())), [(); 2].map(|()| realms.insert(())));
        let mut occupants = Occupants::default();
        assert_eq!(occupants.take(inn, [(ann, inn), (bob, cave)].into_iter()), [ann]);
        [ann, bob, ann].into_iter().for_each(|key| occupants.note(key, Some(cave)));
        assert_eq!(occupants.take(cave, std::iter::from_fn(|| panic!("a second pass"))), [bob, ann]);
        occupants.forget();
        assert_eq!(occupants.take(inn, [(bob, inn)].into_iter()), [bob]);
    }
}
