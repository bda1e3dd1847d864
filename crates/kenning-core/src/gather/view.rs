//! What a session's client holds, as of its last frame: a formula's inputs, and no list of entities.

use super::aggregate::Told;
use super::bands::Bands;
use super::geometry::Geometry;
use super::holding::{Holding, Listed};
use super::holds::{Holds, Moment};
use super::shape::Shape;
use crate::handles::RealmKey;
use crate::index::{Presence, Replicas};
use crate::memory::Stage;
use crate::rules::{Observer, Rules};
use crate::write::World;

#[derive(Debug, Default)]
pub(crate) struct View {
    /// The tick that the client's store stands for, apart from what bands defer.
    pub synced: u64,
    pub realm: Option<RealmKey>,
    /// `None` with no profile.
    pub variant: Option<u32>,
    pub mask: u32,
    pub geometry: Geometry,
    /// The anchor in metres.
    pub centre: Option<[f64; 3]>,
    pub radius: f64,
    pub bands: Bands,
    pub listed: Listed,
    pub groups: Holds,
    /// By the variant's sets, how many regions the client was told are left out.
    pub(super) left_out: Vec<usize>,
    pub(super) next_near_count: u64,
    pub(super) aggregate: Option<Told>,
}

impl View {
    /// A view that waits for a realm, a centre or a footprint is not whole.
    #[inline]
    pub fn is_whole(&self, rules: &Rules) -> bool {
        match self.geometry.shape {
            Shape::Nothing => rules.variant(self.variant).is_some_and(|it| matches!(it.observer, Observer::Nothing)),
            _ => self.geometry.is_whole(),
        }
    }

    #[inline]
    pub fn is_filling(&self) -> bool {
        !self.geometry.is_whole() || !self.groups.filling.is_empty()
    }

    /// Whether the log still has everything that the client lacks, in a frame of `tick`.
    #[inline]
    pub fn is_within_log(&self, tick: u64, rules: &Rules) -> bool {
        tick - self.bands.oldest(self.synced) < rules.log_ticks
    }

    /// The tick after which it needs the log in `tick`, as far as the log can reach.
    #[inline]
    pub fn floor(&self, tick: u64, rules: &Rules) -> u64 {
        let within = |since: u64| if tick - since < rules.log_ticks { since } else { tick };
        within(self.synced).min(within(self.bands.oldest(self.synced)))
    }

    /// Starts loading part of what its next frame will read, if that is likely to miss the cache.
    #[inline(always)]
    pub fn prefetch(&self, world: &World, stage: Stage) {
        if let Some(space) = self.realm.and_then(|realm| world.realms.space(realm))
            && let digest = space.digests.of_tick(world.tick)
            && digest.is_large()
        {
            digest.prefetch(self.geometry.shape.bounds(), stage);
        }
    }

    pub fn holding<'a>(&'a self, rules: &'a Rules) -> Option<Holding<'a>> {
        let Self { mask, geometry, listed, groups, .. } = self;
        Some(Holding {
            rules,
            variant: rules.variant(self.variant)?,
            mask: *mask,
            geometry,
            listed,
            groups,
            moment: Moment::After,
        })
    }

    /// An entity as this client knows it, or as it is now if the client is further behind than the log.
    pub fn presence<'a>(&self, id: u32, replicas: &'a Replicas) -> Option<Presence<'a>> {
        if self.synced >= replicas.log.floor() { replicas.history(id, self.synced).0 } else { replicas.now(id) }
    }

    /// For a replica that is positionless or in the view's realm.
    pub fn holds(&self, id: u32, replicas: &Replicas, rules: &Rules) -> bool {
        self.holding(rules).zip(self.presence(id, replicas)).is_some_and(|(holding, presence)| holding.holds(&presence))
    }
}
