//! What a session's client holds, as of its last frame: the formula's inputs, and no list of entities.
//!
//! Invariant: the client's store has exactly the entities that [`View::holding`] holds as they were at tick `synced`.

use super::aggregate::LastAggregate;
use super::bands::Bands;
use super::clearance::Clearance;
use super::family::Families;
use super::geometry::Geometry;
use super::holds::{Holds, Moment};
use super::reasons::{Holding, Listed, Reason};
use super::{Interest, Shape};
use crate::base::memory::Stage;
use crate::base::{Entity, GroupKey, NetId, RealmKey, Tick, Viewer};
use crate::delta::{Topic, Topics};
use crate::replica::{Life, Presence, Reading, Replicas, World};
use crate::schema::rules::{Observer, Rules};

#[derive(Debug, Default)]
pub(crate) struct View {
    /// The tick that the client's store stands for, apart from what bands defer.
    pub(super) synced: Tick,
    pub(super) realm: Option<RealmKey>,
    /// `None` with no profile.
    pub(super) variant: Option<u32>,
    pub(super) clearance: Clearance,
    pub(super) geometry: Geometry,
    /// By the interest's lookouts.
    pub(super) viewpoints: Vec<Geometry>,
    /// The anchor in metres.
    pub(super) centre: Option<[f64; 3]>,
    pub(super) radius: f64,
    pub(super) bands: Bands,
    /// The entity that no band delayed in the last frame.
    pub(super) controlled: Option<Entity>,
    /// Its id, if it was then in the realm.
    pub(super) controlled_id: Option<NetId>,
    pub(super) listed: Listed,
    pub(super) groups: Holds,
    /// By the variant's sets, how many regions the client was told are left out.
    pub(super) left_out: Vec<usize>,
    pub(super) next_near_count: Tick,
    pub(super) aggregate: Option<Box<LastAggregate>>,
}

impl View {
    /// One that holds nothing yet.
    pub fn empty(&Interest { realm, variant, mask, .. }: &Interest, synced: Tick) -> Self {
        Self { synced, realm, variant, clearance: Clearance::new(mask), ..Self::default() }
    }

    #[inline]
    pub fn synced(&self) -> Tick {
        self.synced
    }

    #[inline]
    pub fn realm(&self) -> Option<RealmKey> {
        self.realm
    }

    #[inline]
    pub fn viewer(&self) -> Viewer<'_> {
        self.clearance.viewer()
    }

    /// The observer's, and then each further viewpoint's.
    pub(super) fn shapes(&self) -> impl Iterator<Item = &Shape> {
        std::iter::once(&self.geometry).chain(&self.viewpoints).map(|geometry| &geometry.shape)
    }

    pub(super) fn geometry_mut(&mut self, viewpoint: Option<usize>) -> &mut Geometry {
        viewpoint.map_or(&mut self.geometry, |index| &mut self.viewpoints[index])
    }

    #[inline]
    pub fn controlled_id(&self) -> Option<NetId> {
        self.controlled_id
    }

    /// An id stays an entity's for as long as its replica lives, and rests for longer than a view can lag.
    #[inline]
    pub(super) fn find_controlled(&mut self, controlled: Option<Entity>, world: &World<'_>) {
        let is_alive =
            |&id: &NetId| world.zone(self.realm).is_some_and(|zone| zone.replicas().get(id).life == Life::Alive);
        let kept = self.controlled_id.filter(|_| controlled == self.controlled).filter(is_alive);
        self.controlled_id = kept.or_else(|| world.id_in(controlled?, self.realm));
    }

    /// Whether it can become a view of these with no reset.
    #[inline]
    pub fn is_of(&self, realm: Option<RealmKey>, variant: Option<u32>) -> bool {
        (realm, variant) == (self.realm, self.variant)
    }

    /// A view that waits for a realm, a centre or a footprint is not whole, nor one whose topics have not all come.
    #[inline]
    pub fn is_whole(&self, world: &World<'_>) -> bool {
        let is_delivered = match self.geometry.shape {
            Shape::Nothing => {
                world.rules.variant(self.variant).is_some_and(|it| matches!(it.observer, Observer::Nothing))
            }
            _ => self.geometry.is_whole(),
        };
        is_delivered
            && self.viewpoints.iter().all(Geometry::is_whole)
            && !self.clearance.is_revealing()
            && (!world.is_mirrored() || self.is_ready(world))
    }

    fn is_ready(&self, world: &World<'_>) -> bool {
        let foggy = world.realm(self.realm).filter(|realm| realm.fog.is_some());
        self.shapes().all(|shape| shape.is_ready(self.realm, world))
            && foggy.is_none_or(|realm| world.is_ready(Topic::Space(realm.space)))
    }

    #[inline]
    pub fn is_filling(&self) -> bool {
        Reason::find(|reason| reason.is_filling(self)).is_some() || self.clearance.is_revealing()
    }

    pub fn groups(&self) -> impl ExactSizeIterator<Item = GroupKey> {
        self.groups.keys()
    }

    pub fn has_group(&self, group: GroupKey) -> bool {
        self.groups.has(group)
    }

    pub fn is_group_complete(&self, group: GroupKey) -> bool {
        self.groups.is_complete(group)
    }

    /// Whether the log still has everything that the client lacks, in a frame of `tick`.
    #[inline]
    pub fn is_within_log(&self, tick: Tick, rules: &Rules) -> bool {
        tick - self.bands.oldest(self.synced) < rules.log_ticks
    }

    /// The tick after which it needs the log in `tick`, as far as the log can reach.
    #[inline]
    pub fn floor(&self, tick: Tick, rules: &Rules) -> Tick {
        let within = |since: Tick| if tick - since < rules.log_ticks { since } else { tick };
        within(self.synced).min(within(self.bands.oldest(self.synced)))
    }

    /// The client has every change up to this tick, whatever its bands have deferred.
    #[inline]
    pub fn oldest(&self) -> Tick {
        self.bands.oldest(self.synced)
    }

    /// Visits what a frame of `tick` will read, apart from the tick's own update records.
    #[inline]
    pub fn visit_readings(&self, tick: Tick, baseline: Option<Tick>, mut visit: impl FnMut(Reading)) {
        let own = Reading::since(self.synced, baseline, tick);
        if own != Reading::TICK && self.geometry.is_whole() {
            visit(own);
        }
        (1..=self.bands.due(tick))
            .for_each(|ring| visit(Reading::since(self.bands.since(ring, self.synced), baseline, tick)));
    }

    /// Visits the topics that it needs now, or may once it has moved `margin` cells. Its groups are not among them.
    pub fn visit_topics(&self, margin: i32, world: &World<'_>, mut visit: impl FnMut(Topics)) {
        let Some((key, realm)) = self.realm.zip(world.realm(self.realm)) else { return };
        self.shapes().for_each(|shape| shape.visit_topics(realm, margin, &mut visit));
        let mut visit = |topic| visit(Topics::One(topic));
        // What lights a tile may be anywhere, and so may the tiles that the client draws.
        realm.fog.into_iter().for_each(|_| visit(Topic::Space(realm.space)));
        [realm.space, 0].into_iter().for_each(|space| visit(Topic::Directory(space)));
        if world.rules.variant(self.variant).is_some_and(|variant| variant.aggregate.is_some()) {
            visit(world.counted_topic(key));
            self.viewer().hidden.iter().for_each(|entity| visit(Topic::Entity(entity.reference().serial())));
        }
    }

    /// Starts loading part of what its next frame will read, if that is likely to miss the cache.
    #[inline]
    pub fn prefetch(&self, world: &World<'_>, stage: Stage) {
        if let Some(zone) = world.zone(self.realm)
            && let sorted = zone.sorted().of_tick(world.tick)
            && sorted.is_large()
        {
            sorted.prefetch(self.geometry.shape.bounds(), stage);
        }
    }

    pub(super) fn holding<'a>(&'a self, world: &World<'a>) -> Option<Holding<'a>> {
        let (Self { clearance, geometry, viewpoints, listed, groups, .. }, rules) = (self, world.rules);
        let (variant, zone) = (rules.variant(self.variant)?, world.zone(self.realm));
        let families = zone.and_then(|it| Families::of(zone, self.known_tick(it.replicas())));
        Some(Holding {
            rules,
            variant,
            clearance,
            geometry,
            viewpoints,
            listed,
            groups,
            moment: Moment::After,
            families,
        })
    }

    /// That of the client's store, or the present one if the client is further behind than the log.
    fn known_tick(&self, replicas: &Replicas) -> Tick {
        if self.synced >= replicas.floor() { self.synced } else { replicas.tick() }
    }

    /// An entity as this client knows it.
    pub(super) fn presence<'a>(&self, id: NetId, replicas: &'a Replicas) -> Option<Presence<'a>> {
        replicas.presence_at(id, self.known_tick(replicas))
    }

    /// Whether an entity's root is within one of its shapes, and of an archetype that it observes.
    pub fn surrounds(&self, id: NetId, world: &World<'_>) -> bool {
        let both = world.zone(self.realm).filter(|_| id.is_positioned()).zip(world.rules.variant(self.variant));
        both.is_some_and(|(zone, variant)| {
            let root = zone.replicas().get(zone.replicas().root_now(id));
            variant.observes[usize::from(root.archetype)] && self.shapes().any(|shape| shape.contains(root.at))
        })
    }

    /// For a replica that is positionless or in the view's realm.
    pub fn holds(&self, id: NetId, replicas: &Replicas, world: &World<'_>) -> bool {
        self.holding(world).zip(self.presence(id, replicas)).is_some_and(|(holding, presence)| holding.holds(&presence))
    }
}
