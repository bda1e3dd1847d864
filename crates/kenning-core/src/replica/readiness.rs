//! What a replicator keeps besides, when its authority is a mirror that holds only what it has asked for.

use foldhash::HashMap;

use super::Tiles;
use crate::base::{GroupKey, RealmKey, Tick};
use crate::delta::{CountKey, Source, TopicSet};

#[derive(Default)]
pub(crate) struct Readiness {
    /// The topics whose content has all arrived.
    pub ready: TopicSet,
    /// Those that sessions have been found to need, since it was last cleared.
    pub wanted: TopicSet,
    /// The workers' counts, which stand in for the zones' own.
    tiles: HashMap<RealmKey, Vec<Tiles>>,
    /// Each group that a session has come to hold, or ceased to.
    needs: Vec<(GroupKey, bool)>,
}

impl Readiness {
    pub(super) fn note_need(&mut self, group: GroupKey, is_held: bool) {
        self.needs.push((group, is_held));
    }

    pub fn take_needs(&mut self) -> impl Iterator<Item = (GroupKey, bool)> {
        self.needs.drain(..)
    }

    pub(super) fn tiles(&self, realm: RealmKey) -> &[Tiles] {
        self.tiles.get(&realm).map_or(&[], Vec::as_slice)
    }

    /// Changes one worker's share of a count, as of `tick`.
    pub fn add_count(&mut self, realm: RealmKey, key: CountKey, change: i32, tick: Tick, source: Source<'_>) {
        let layers = self.tiles.entry(realm).or_insert_with(|| Tiles::layers(source.rules, source.realms[realm].kind));
        if let Some(tiles) = layers.get_mut(usize::from(key.layer))
            && usize::from(key.archetype) < source.rules.archetypes.len()
        {
            tiles.add((key.tile, key.archetype, key.visibility), change, tick);
        }
    }

    pub(super) fn forget_realm(&mut self, realm: RealmKey) {
        self.tiles.remove(&realm);
    }

    pub(super) fn end_tick(&mut self, tick: Tick) {
        self.tiles.values_mut().flatten().for_each(|tiles| tiles.forget_old_zeros(tick));
    }
}
