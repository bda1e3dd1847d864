//! Which realm is below which, for events that are routed to a subtree.

use std::collections::BTreeSet;

use foldhash::HashMap;

use crate::handles::RealmKey;

#[derive(Default)]
pub(crate) struct Lineage {
    parents: HashMap<RealmKey, RealmKey>,
    /// Each parent with each of its children.
    children: BTreeSet<(RealmKey, Option<RealmKey>)>,
    /// Realms that have closed since the last tick, whose events have yet to be routed.
    closed: Vec<RealmKey>,
}

impl Lineage {
    pub(super) fn link(&mut self, child: RealmKey, parent: RealmKey) {
        self.parents.insert(child, parent);
        self.children.insert((parent, Some(child)));
    }

    pub(super) fn close(&mut self, realm: RealmKey) {
        self.closed.push(realm);
    }

    /// A realm, and then those above it.
    pub fn upwards(&self, realm: RealmKey) -> impl Iterator<Item = RealmKey> {
        std::iter::successors(Some(realm), |realm| self.parents.get(realm).copied())
    }

    /// Gives each closed realm's children to its parent, so that a subtree stays whole.
    pub fn forget_closed(&mut self) {
        while let Some(realm) = self.closed.pop() {
            let above = self.parents.remove(&realm).inspect(|&above| _ = self.children.remove(&(above, Some(realm))));
            while let Some(&(_, Some(child))) = self.children.range((realm, None)..).next().filter(|it| it.0 == realm) {
                self.children.remove(&(realm, Some(child)));
                self.parents.remove(&child);
                above.into_iter().for_each(|above| self.link(child, above));
            }
        }
    }
}
