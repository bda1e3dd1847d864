//! Profiles and their variants.

use std::sync::Arc;

use indexmap::IndexSet;

use super::bands::{self, Declared, Layout};
use super::{ArchetypeRules, Blame, Mistakes, Selection, SetRules};
use crate::schema::profile::{Around, FixedPoint};
use crate::schema::{Aggregate, Profile, Schema};
use kenning_wire::declare::PositionKind;

const LAST_CLASS: usize = 31;

#[derive(Clone)]
pub(crate) struct ProfileRules {
    base: u32,
    by_kind: Vec<u32>,
    /// The largest radius of any of its Spheres, or 0.
    pub max_radius: f64,
}

impl ProfileRules {
    /// An index into the variants.
    #[inline]
    pub fn variant_in(&self, kind: Option<u16>) -> u32 {
        kind.map_or(self.base, |kind| self.by_kind[usize::from(kind)])
    }
}

/// What a profile shows in one kind of realm.
#[derive(Clone, Default)]
pub(crate) struct Variant {
    /// Where it is declared, for messages.
    pub path: Vec<String>,
    pub observer: Observer,
    pub centre: Centre,
    /// By archetype.
    pub observes: Vec<bool>,
    /// The classes with an archetype that it observes, a bit each.
    pub classes: u32,
    /// Whether it observes every archetype of those classes, which fails only if there are too many to tell apart.
    pub classes_are_exact: bool,
    /// Whether it observes every archetype that has a position.
    pub observes_all: bool,
    pub every: u64,
    /// By archetype.
    pub(super) bands: Vec<Declared>,
    /// By level of detail, up to the slowest.
    pub(super) layouts: Vec<Option<Arc<Layout>>>,
    /// Each set that it uses, rising, with its reach.
    pub sets: Vec<(u8, f64)>,
    pub aggregate: Option<AggregateRules>,
    pub sends_fog: bool,
}

impl Variant {
    /// Its bands at a level of detail, if anything waits there.
    #[inline]
    pub fn layout(&self, level: u8) -> Option<&Arc<Layout>> {
        self.layouts[usize::from(level.min(bands::SLOWEST_LEVEL))].as_ref()
    }

    pub fn uses(&self, set: u8) -> bool {
        self.sets.iter().any(|&(used, _)| used == set)
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) enum Observer {
    #[default]
    Nothing,
    World,
    Sphere {
        radius: f64,
        /// How far the leave radius lies beyond the radius.
        margin: f64,
        max: f64,
        slack: f64,
    },
    Footprint {
        max_edge: f64,
        near: Option<usize>,
    },
}

#[derive(Clone, Default)]
pub(crate) enum Centre {
    #[default]
    Placed,
    Controlled,
    Fixed {
        realm: String,
        point: [f64; 3],
    },
}

#[derive(Clone)]
pub(crate) struct AggregateRules {
    pub tile: f64,
    pub period_ticks: u64,
    /// By archetype.
    pub counts: Vec<bool>,
    pub radius: Option<f64>,
}

pub(super) fn profiles(
    schema: &Schema,
    kinds: &[String],
    sets: &[SetRules],
    mistakes: &mut Mistakes,
) -> (Vec<ProfileRules>, Vec<Variant>) {
    let (mut profiles, mut variants) = (Vec::new(), Vec::new());
    for (name, profile) in &schema.profiles {
        let first = variants.len();
        let mut rules = ProfileRules { base: first as u32, by_kind: vec![first as u32; kinds.len()], max_radius: 0.0 };
        let blame = &mut mistakes.at(&["profiles", name]);
        let base = variant(schema, profile, sets, blame);
        variants.push(base.clone());
        let mut use_in = |kind: &str, variant: Variant, blame: &mut Blame<'_>| {
            if let Some(kind) = blame.find("realm kind", kind, kinds) {
                rules.by_kind[kind] = variants.len() as u32;
                variants.push(variant);
            }
        };
        for kind in &profile.not_in {
            let problem = format!("kind {kind:?} has a variant and is in `not_in`: remove one");
            blame.require(!profile.variants.contains_key(kind), problem);
            let observes = vec![false; schema.archetypes.len()];
            let (centre, bands) = (base.centre.clone(), vec![Declared::new(); observes.len()]);
            use_in(kind, Variant { centre, every: base.every, observes, bands, ..Variant::default() }, blame);
        }
        for (kind, declared) in &profile.variants {
            let blame = &mut mistakes.at(&["profiles", name, "in", kind]);
            let variant = variant(schema, declared, sets, blame);
            let explicit = |variant: &Variant| -> Vec<&String> {
                let used = variant.sets.iter().map(|&(set, _)| &sets[usize::from(set)]);
                used.filter(|set| set.is_explicit()).map(|set| &set.name).collect()
            };
            let problem = format!("its explicit group sets differ from its profile's: use {:?}", explicit(&base));
            blame.require(explicit(&variant) == explicit(&base), problem);
            let is_leaf = declared.variants.is_empty() && declared.not_in.is_empty();
            blame.require(is_leaf, "a variant has no `in` or `not_in` of its own: move them to the profile");
            blame.require(!declared.public, "a variant cannot be `public`: move that to the profile");
            let fixed_in = declared.at.as_ref().and_then(|at| schema.realms.get(&at.realm));
            let stays = fixed_in.is_none_or(|realm| realm.kind.as_ref() == Some(kind));
            blame.require(stays, "its `at` is in a realm of another kind: name a realm of this one");
            use_in(kind, variant, blame);
        }
        for variant in &variants[first..] {
            if let Observer::Sphere { max, .. } = variant.observer {
                rules.max_radius = rules.max_radius.max(max);
            }
        }
        profiles.push(rules);
    }
    (profiles, variants)
}

fn variant(schema: &Schema, profile: &Profile, sets: &[SetRules], blame: &mut Blame<'_>) -> Variant {
    profile.misuses.iter().for_each(|&misuse| blame.add(misuse));
    let observer = observer(profile, blame);
    let every = profile.every.unwrap_or(1);
    blame.require(matches!(every, 1 | 2 | 4), format!("`every` is {every}: make it 1, 2 or 4"));
    let centre = match (profile.around, &profile.at) {
        (Some(_), Some(_)) => {
            blame.add("it has two centres: remove `around` or `at`");
            Centre::Placed
        }
        (_, Some(at)) => fixed_centre(schema, at, blame),
        (Some(Around::Controlled), None) => Centre::Controlled,
        (Some(Around::Placed) | None, None) => Centre::Placed,
    };
    Variant {
        path: blame.path.clone(),
        observer,
        centre,
        observes: positioned_archetypes(schema, &profile.of, blame),
        every: every.into(),
        bands: bands::declared(schema, profile, blame),
        sends_fog: profile.fog,
        sets: used_sets(profile, sets, blame),
        aggregate: profile.aggregate.as_ref().map(|declared| aggregate(schema, declared, blame)),
        ..Variant::default()
    }
}

fn observer(profile: &Profile, blame: &mut Blame<'_>) -> Observer {
    let observers = [profile.world.is_some(), profile.sphere.is_some(), profile.region.is_some()];
    let count = observers.into_iter().filter(|&given| given).count();
    blame.require(count == 1, format!("it has {count} observers: give it one of `world`, `sphere` and `region`"));
    if let Some(sphere) = &profile.sphere {
        let radius = sphere.radius;
        blame.require_positive("radius", radius);
        let mut at_least_radius = |key: &str, value: Option<f64>| {
            let fits = value.is_none_or(|value| value >= radius && value.is_finite());
            blame.require(fits, format!("`{key}` is below the radius, or not finite: make it {radius} or more"));
            value.unwrap_or(radius)
        };
        let margin = at_least_radius("leave", sphere.leave) - radius;
        let slack = if sphere.leave.is_some() { (radius / 48.0).min(margin / 4.0) } else { radius / 48.0 };
        let max = at_least_radius("max", sphere.max);
        let overflows = max.is_finite() && margin.is_finite() && (max + margin).is_infinite();
        blame.require(!overflows, "its leave radius at `max` is too large to be a number: make them smaller");
        Observer::Sphere { radius, margin, max, slack }
    } else if let Some(region) = &profile.region {
        blame.require_positive("max_edge", region.max_edge);
        blame.require(region.near != Some(0), "`near` is 0: make it at least 1, or remove it");
        Observer::Footprint { max_edge: region.max_edge, near: region.near }
    } else {
        Observer::World
    }
}

fn fixed_centre(schema: &Schema, at: &FixedPoint, blame: &mut Blame<'_>) -> Centre {
    if let Some(index) = blame.find("realm", &at.realm, schema.realms.keys()) {
        let problem = format!("realm {:?} is simulation-only: fix the centre in another", at.realm);
        blame.require(!schema.realms[index].simulation_only, problem);
    }
    let is_point = matches!(at.point.len(), 2 | 3) && at.point.iter().all(|coordinate| coordinate.is_finite());
    blame.require(is_point, "the point of `at` is not one: give it two or three finite numbers");
    let point = std::array::from_fn(|axis| at.point.get(axis).copied().unwrap_or(0.0));
    Centre::Fixed { realm: at.realm.clone(), point }
}

fn positioned_archetypes(schema: &Schema, names: &[String], blame: &mut Blame<'_>) -> Vec<bool> {
    let mut listed = vec![false; schema.archetypes.len()];
    for name in names {
        if let Some(index) = blame.find("archetype", name, schema.archetypes.keys()) {
            let problem = format!("{name:?} has no position, so it cannot be observed: deliver it through a group");
            blame.require(schema.archetypes[name].position != PositionKind::None, problem);
            listed[index] = true;
        }
    }
    listed
}

fn used_sets(profile: &Profile, sets: &[SetRules], blame: &mut Blame<'_>) -> Vec<(u8, f64)> {
    let mut used = Vec::new();
    for (name, usage) in &profile.groups {
        let Some(index) = blame.find("group set", name, sets.iter().map(|set| &set.name)) else { continue };
        if matches!(sets[index].selection, Selection::Region { .. }) {
            blame.require(
                profile.sphere.is_some(),
                format!("region set {name:?} needs a Sphere: use one, or drop the set"),
            );
            blame.require(usage.reach.is_some(), format!("region set {name:?} has no `reach`: give it one"));
            blame.require_distance("reach", usage.reach.unwrap_or(0.0));
        } else {
            blame.require(usage.reach.is_none(), format!("{name:?} is no region set: remove its `reach`"));
        }
        used.push((index as u8, usage.reach.unwrap_or(0.0)));
    }
    used
}

fn aggregate(schema: &Schema, declared: &Aggregate, blame: &mut Blame<'_>) -> AggregateRules {
    blame.require_positive("tile", declared.tile);
    blame.require_positive("rate_hz", declared.rate_hz);
    declared.radius.into_iter().for_each(|radius| blame.require_positive("radius", radius));
    blame.require(!declared.of.is_empty(), "its aggregate counts nothing: list archetypes in `of`");
    AggregateRules {
        tile: declared.tile,
        period_ticks: ((f64::from(schema.tick_hz) / declared.rate_hz).ceil() as u32).into(),
        counts: positioned_archetypes(schema, &declared.of, blame),
        radius: declared.radius,
    }
}

pub(super) fn assign_classes(archetypes: &mut [ArchetypeRules], variants: &mut [Variant], tick_hz: u32) {
    let mut audiences = IndexSet::new();
    for (index, archetype) in archetypes.iter_mut().enumerate() {
        let bands =
            |variant: &Variant| Vec::from_iter(variant.bands[index].iter().map(|band| (band.0, band.1.to_bits())));
        let observers: Vec<_> =
            variants.iter().map(|variant| variant.observes[index].then(|| bands(variant))).collect();
        let word = |some: &[Option<_>]| (0..).zip(some).map(|(bit, it)| u64::from(it.is_some()) << bit).sum::<u64>();
        archetype.observers = observers.chunks(u64::BITS as usize).map(word).collect();
        archetype.class = audiences.insert_full(observers).0.min(LAST_CLASS) as u8;
    }
    for variant in variants {
        let classes_where = |observed: bool| {
            let listed = archetypes.iter().zip(&variant.observes);
            let matching = listed.filter(|&(archetype, &is)| archetype.is_positioned() && is == observed);
            matching.fold(0, |classes, (archetype, _)| classes | 1 << archetype.class)
        };
        let (observed, others): (u32, u32) = (classes_where(true), classes_where(false));
        variant.classes = observed;
        variant.classes_are_exact = observed & others == 0;
        variant.observes_all = others == 0;
        variant.layouts = bands::layouts(variant, archetypes, tick_hz);
    }
}
