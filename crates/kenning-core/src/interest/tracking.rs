//! What a session is to be shown. It moves on in every tick, whatever the session's cadence, link and budgets, so it
//! decides who hears an event. The session's [`View`](super::View) catches up with it in each frame.

use std::sync::Arc;

use super::hull::Hull;
use super::reasons::FewIds;
use super::shape::{Shape, UNCUT, distance_squared};
use super::viewpoints::{self, Lookout};
use super::{List, Steering};
use crate::base::geometry::{Fine, Metric};
use crate::base::{Entity, GroupKey, NetId, RealmKey, Tick, Viewer};
use crate::delta::Topic;
use crate::replica::{GroupExtent, Life, WideReplica, World, Zone};
use crate::schema::rules::{Observer, Rules, Selection, Variant};

/// A wide entity that is held is kept out to this multiple of its radius.
const WIDE_HYSTERESIS: f64 = 1.05;
/// How far past the distance at which a region is released a survey looks, in metres.
const SURVEY_MARGIN: f64 = 32.0;

#[derive(Debug, Default)]
pub(crate) struct Interest {
    pub(super) realm: Option<RealmKey>,
    /// `None` with no profile.
    pub(super) variant: Option<u32>,
    pub(super) mask: u32,
    hidden: List<Entity>,
    /// The anchor in metres.
    pub(super) centre: Option<[f64; 3]>,
    /// A Sphere's radius and shape with no budget, or a footprint with no near budget.
    pub(super) radius: f64,
    pub(super) shape: Shape,
    pub(super) lookouts: Vec<Lookout>,
    pub(super) pins: List<Entity>,
    /// The ids of the wide entities that reach it, rising.
    pub(super) wide: FewIds,
    next_wide_match: Tick,
    /// By the variant's sets.
    pub(super) surveys: Vec<Survey>,
    /// Of the world's regions when they were last surveyed, or 0 to have them surveyed again.
    regions_version: u64,
    /// The last tick in which the regions that it selects may have changed.
    pub(super) surveyed: Tick,
    /// The tick in which it started over, or came to follow another entity.
    since: Tick,
    leader: Option<Entity>,
}

/// The last look at a set's regions.
#[derive(Debug, Default)]
pub(super) struct Survey {
    /// By rising key, each with how far away it was when it was selected.
    pub selected: Vec<(u64, f64)>,
    pub left_out: usize,
    from: [f64; 3],
    /// Nearer than this to `from`, no region has come within reach or gone beyond it.
    leeway: f64,
}

impl Survey {
    pub fn has(&self, key: u64) -> bool {
        self.selected.binary_search_by_key(&key, |&(key, _)| key).is_ok()
    }

    fn holds_at(&self, centre: [f64; 3]) -> bool {
        (0..3).map(|axis| (centre[axis] - self.from[axis]).powi(2)).sum::<f64>() < self.leeway * self.leeway
    }
}

/// The buffers that a thread uses for one session after another.
#[derive(Default)]
pub(crate) struct InterestScratch {
    wide: Vec<NetId>,
    regions: Vec<(u64, f64)>,
}

impl Interest {
    #[inline]
    pub fn realm(&self) -> Option<RealmKey> {
        self.realm
    }

    #[inline]
    pub fn shapes(&self) -> impl Iterator<Item = &Shape> {
        std::iter::once(&self.shape).chain(self.lookouts.iter().map(|lookout| &lookout.shape))
    }

    #[inline]
    fn centres(&self) -> impl Iterator<Item = [f64; 3]> + use<'_> {
        self.centre.into_iter().chain(self.lookouts.iter().filter_map(|lookout| lookout.centre))
    }

    /// Whether its observer holds the entity that the session controls, by the place of its root.
    #[inline(never)]
    pub fn covers_root_of(&self, controlled: Entity, world: &World<'_>) -> bool {
        let covers = || {
            let (id, replicas) = (world.id_in(controlled, self.realm)?, world.zone(self.realm)?.replicas());
            let observes = &world.rules.variant(self.variant)?.observes;
            let is_observed = |id| observes[usize::from(replicas.get(id).archetype)];
            Some(replicas.line_now(id).all(is_observed) && self.shape.contains(replicas.get(replicas.root_now(id)).at))
        };
        covers().unwrap_or(false)
    }

    /// Whether it reaches a controlled child, whose root is out of reach or not observed. That is then pinned.
    #[inline(never)]
    fn reaches_only_child(&self, controlled: Entity, variant: &Variant, world: &World<'_>) -> bool {
        let Some((id, zone)) = world.id_in(controlled, self.realm).zip(world.zone(self.realm)) else { return false };
        let (replica, metric) = (zone.replicas().get(id), zone.metric());
        replica.parent().is_some()
            && variant.observes[usize::from(replica.archetype)]
            && !self.covers_root_of(controlled, world)
            && self.shape.contains(metric.fine(metric.clamp(world.source.lookups.position(replica.slot))))
    }

    /// Starts over if the session has jumped, or has another realm or variant, and says whether it did.
    #[inline]
    pub fn restart(&mut self, steering: &Steering, variant: Option<u32>, has_jumped: bool, tick: Tick) -> bool {
        let starts_over = has_jumped || (steering.realm, variant) != (self.realm, self.variant);
        if starts_over {
            *self = Self { realm: steering.realm, variant, since: tick, surveyed: tick, ..Self::default() };
        }
        if self.mask != steering.mask || !self.hidden.is_same(&steering.hidden) {
            (self.mask, self.hidden, self.regions_version) = (steering.mask, steering.hidden.clone(), 0);
        }
        starts_over
    }

    #[inline]
    pub fn advance(
        &mut self,
        world: &World<'_>,
        steering: &Steering,
        hull: Option<&Arc<Hull>>,
        it: &mut InterestScratch,
    ) {
        let Some(variant) = world.rules.variant(self.variant) else { return };
        let Some(realm) = world.realm(self.realm) else { return };
        if matches!(variant.observer, Observer::Nothing) {
            return;
        }
        let has_moved = self.move_anchor(variant, steering, hull, &realm.metric);
        if !(self.lookouts.is_empty() && steering.viewpoints.is_empty())
            && let (Observer::Sphere { radius, margin, max, slack }, Some(key)) = (variant.observer, self.realm)
        {
            let reach = steering.radius.map_or(radius, |chosen| chosen.min(max)) + margin / 2.0;
            if viewpoints::locate(&mut self.lookouts, steering, (key, &realm.metric), (reach, slack), world.source) {
                self.regions_version = 0;
            }
        }
        match steering.controlled.filter(|&it| world.has_families() && self.reaches_only_child(it, variant, world)) {
            Some(child) if self.pins.split_last() == Some((&child, &steering.pins[..])) => {}
            Some(child) => self.pins.set(&[&steering.pins[..], &[child]].concat()),
            None if self.pins.is_same(&steering.pins) => {}
            None => self.pins.clone_from(&steering.pins),
        }
        if let Some(zone) = world.zone(self.realm)
            && !(self.wide.is_empty() && zone.wide().is_empty())
        {
            self.match_wide(variant, zone, world, &mut it.wide);
        }
        if !variant.sets.is_empty() && (has_moved || self.regions_version != world.regions().version) {
            self.survey(variant, has_moved, world, &mut it.regions);
        }
    }

    /// Says whether a Sphere's anchor moved.
    #[inline]
    fn move_anchor(
        &mut self,
        variant: &Variant,
        steering: &Steering,
        hull: Option<&Arc<Hull>>,
        metric: &Metric,
    ) -> bool {
        match (variant.observer, steering.point, hull) {
            (Observer::Sphere { radius, margin, max, slack }, Some(point), _) => {
                let radius = steering.radius.map_or(radius, |chosen| chosen.min(max));
                let trailing = self.centre.filter(|&centre| metric.is_within_slack(centre, point, slack));
                if trailing.is_none() || radius != self.radius {
                    let centre = *self.centre.insert(trailing.unwrap_or(point));
                    self.shape = Shape::sphere(metric.fine(centre), (radius + margin / 2.0) * metric.scale);
                    self.radius = radius;
                }
                trailing.is_none()
            }
            (Observer::Footprint { .. }, _, Some(hull)) => {
                (self.centre, self.shape) = (Some(hull.centroid), Shape::Hull { hull: hull.clone(), cut: UNCUT });
                false
            }
            (Observer::World, point, _) => {
                (self.centre, self.shape) = (point, Shape::World);
                false
            }
            (Observer::Nothing | Observer::Sphere { .. } | Observer::Footprint { .. }, ..) => {
                self.shape = Shape::Nothing;
                self.centre.take().is_some()
            }
        }
    }

    fn match_wide(&mut self, variant: &Variant, zone: &Zone, world: &World<'_>, before: &mut Vec<NetId>) {
        if world.tick < self.next_wide_match {
            return self.wide.retain(|id| zone.replicas().get(*id).life == Life::Alive);
        }
        self.next_wide_match = world.tick + u64::from(world.rules.tick_hz.div_ceil(world.rules.limits.wide_match_hz));
        before.clear();
        before.extend_from_slice(&self.wide);
        self.wide.clear();
        let mut reaching = std::mem::take(&mut self.wide);
        for centre in self.centres().filter(|_| !matches!(variant.observer, Observer::World)) {
            let is_in_range = |wide: &&WideReplica| {
                let away = zone.metric().distance_squared(centre, wide.position);
                let is_within = |range: f64| away <= range * range;
                is_within(wide.radius * WIDE_HYSTERESIS)
                    && (is_within(wide.radius) || before.binary_search(&wide.id).is_ok())
                    && variant.observes[usize::from(zone.replicas().get(wide.id).archetype)]
            };
            reaching.extend(zone.wide().iter().filter(is_in_range).map(|wide| wide.id));
        }
        if !self.lookouts.is_empty() {
            reaching.sort_unstable();
            reaching.dedup();
        }
        self.wide = reaching;
    }

    /// Regions that are selected come first and the nearest next, up to the limit.
    #[inline(never)]
    fn survey(&mut self, variant: &Variant, has_moved: bool, world: &World<'_>, found: &mut Vec<(u64, f64)>) {
        let Some(realm) = self.realm else { return };
        let version = std::mem::replace(&mut self.regions_version, world.regions().version);
        self.surveys.resize_with(variant.sets.len(), Survey::default);
        let (mut surveys, viewer) =
            (std::mem::take(&mut self.surveys), Viewer { mask: self.mask, hidden: &self.hidden });
        let is_seen = |it: &&GroupExtent| {
            let lineage = || world.source.lookups.lineage(world.source.lookups.entity(it.slot)?);
            let needs_lineage = world.rules.guards_lineages || !viewer.hidden.is_empty();
            it.visibility.admits(viewer.mask) && (!needs_lineage || lineage().is_none_or(|it| it.is_seen_by(viewer)))
        };
        for (survey, &(set, reach)) in surveys.iter_mut().zip(&variant.sets) {
            let Selection::Region { leave } = world.rules.sets[usize::from(set)].selection else { continue };
            let listing = world.regions().seen_from(realm, world.source.lookups.first_realm() == Some(realm), set);
            let has_strayed = has_moved && !self.centre.is_some_and(|centre| survey.holds_at(centre));
            if !has_strayed && !listing.has_changed_since(version) {
                continue;
            }
            self.surveyed = world.tick;
            found.clear();
            for centre in self.centres() {
                let near = listing.near(centre, reach + leave + SURVEY_MARGIN).filter(is_seen);
                found.extend(
                    near.map(|region| (region.key, region.distance(centre, &world.source.realms[realm].metric))),
                );
            }
            let gaps = found.iter().flat_map(|&(_, distance)| [reach, reach + leave].map(|rim| (distance - rim).abs()));
            // Half, to be clear of any rounding.
            let leeway = gaps.fold(SURVEY_MARGIN, f64::min) / 2.0;
            (survey.from, survey.leeway) = self.centre.map_or(([0.0; 3], 0.0), |centre| (centre, leeway));
            found.retain(|&(_, distance)| distance <= reach + leave);
            found.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
            found.dedup_by_key(|&mut (key, _)| key);

            survey.selected.retain(|(key, _)| found.binary_search_by_key(key, |&(key, _)| key).is_ok());
            found.retain(|&(key, distance)| distance <= reach && !survey.has(key));
            found.sort_unstable_by(|a, b| a.1.total_cmp(&b.1).then(a.0.cmp(&b.0)));
            let room = world.rules.group_limit - survey.selected.len();
            survey.selected.extend(found.iter().take(room));
            survey.selected.sort_unstable_by_key(|&(key, _)| key);
            survey.left_out = found.len().saturating_sub(room);
        }
        self.surveys = surveys;
    }

    /// Whether a wide entity at this point, with this radius in fine units, reaches it.
    pub fn is_reached_from(&self, at: Fine, radius: f32) -> bool {
        let mut centred = self.shapes().filter(|shape| matches!(shape, Shape::Sphere { .. } | Shape::Hull { .. }));
        centred.any(|shape| distance_squared(at, shape.anchor()) <= radius * radius)
    }

    /// Whether it selects a group of a region set or a shared one.
    pub fn selects(&self, group: GroupKey, rules: &Rules) -> bool {
        let index = rules.variant(self.variant).and_then(|it| it.sets.iter().position(|&(set, _)| set == group.set));
        index.is_some_and(|index| match rules.sets[usize::from(group.set)].selection {
            Selection::Shared(key) => key == group.key,
            _ => self.surveys.get(index).is_some_and(|survey| survey.has(group.key)),
        })
    }

    /// The groups that it [selects](Self::selects).
    pub fn groups<'a>(&'a self, rules: &'a Rules) -> impl Iterator<Item = GroupKey> {
        let sets = rules.variant(self.variant).into_iter().flat_map(|variant| variant.sets.iter().enumerate());
        sets.flat_map(move |(index, &(set, _))| {
            let shared =
                if let Selection::Shared(key) = rules.sets[usize::from(set)].selection { Some(key) } else { None };
            let regions = self.surveys.get(index).into_iter().flat_map(|survey| &survey.selected).map(|&(key, _)| key);
            regions.chain(shared).map(move |key| GroupKey { set, key })
        })
    }

    /// Whether a gateway has yet to be sent what decides it: the entity that it follows, or its realm's regions. It
    /// waits a second at most, since the worker that has them may be silent.
    pub fn is_pending(&mut self, world: &World<'_>, steering: &Steering) -> bool {
        let leader = steering.leader(world.source);
        if std::mem::replace(&mut self.leader, leader) != leader {
            self.since = world.tick;
        }
        let has_regions = world.rules.variant(self.variant).is_some_and(|it| !it.sets.is_empty());
        let lacks_regions =
            |realm| [world.source.realms[realm].space, 0].iter().any(|&it| !world.is_ready(Topic::Directory(it)));
        world.tick - self.since < world.rules.tick_hz.into()
            && (leader.is_some_and(|leader| !world.is_entity_ready(leader))
                || has_regions && self.realm.is_some_and(lacks_regions))
    }
}
