//! Distance bands: those that a profile declares, and the slower ones that a byte budget goes through.

use std::sync::Arc;

use super::{ArchetypeRules, Blame, Observer, Variant};
use crate::schema::{Profile, Schema};

const MOST_BANDS: usize = 32;
/// A period that any tick rate allows.
const SHORT_PERIOD: u32 = 4;
/// The share of a Sphere's radius that a byte budget leaves fresh while it can, and the least that it settles for before
/// all beyond is at its slowest.
const FRESH: f64 = 0.2;
const BARELY: f64 = 0.16;
const NEVER: f64 = f64::INFINITY;
/// For each level of a budget: where periods of a sixteenth of a second, an eighth, a quarter, a half and a whole begin,
/// and how far the declared bands close in.
const LEVELS: [([f64; 5], f64); 10] = [
    ([0.35, 0.5, 0.75, NEVER, NEVER], 0.75),
    ([0.25, 0.35, 0.5, 0.7, NEVER], 0.55),
    ([FRESH, 0.25, 0.35, 0.45, NEVER], 0.4),
    ([FRESH, FRESH, 0.25, 0.3, NEVER], 0.3),
    ([BARELY, BARELY, BARELY, BARELY, NEVER], 0.0),
    ([BARELY, BARELY, BARELY, BARELY, 0.5], 0.0),
    ([BARELY; 5], 0.0),
    ([0.05, 0.08, 0.1, 0.12, BARELY], 0.0),
    ([0.0, 0.0, 0.0, 0.0, BARELY], 0.0),
    ([0.0; 5], 0.0),
];
/// The last level of detail at which nothing waits for over half a second, and the last with a fresh middle.
pub(crate) const HALF_SECOND_LEVEL: u8 = 5;
pub(crate) const FRESH_LEVEL: u8 = 7;
/// The last that only slows updates.
pub(crate) const SLOWEST_LEVEL: u8 = LEVELS.len() as u8;

/// One archetype's bands: each period above 1, and the share of the radius that it lies beyond.
pub(super) type Declared = Vec<(u32, f64)>;

/// The rings around a viewpoint, apart from the innermost.
///
/// Invariants: periods rise from ring to ring, and no class has an edge nearer than the one it has in the ring before.
#[derive(Debug)]
pub(crate) struct Layout {
    pub rings: Vec<Ring>,
    /// The least share of the radius at which an edge lies, apart from any at the centre.
    pub nearest: f64,
    /// Each ring's one edge, if all classes have the same.
    pub circles: Option<Vec<f32>>,
}

#[derive(Debug)]
pub(crate) struct Ring {
    pub period: u64,
    /// A class that is in none of them never comes this far out.
    pub edges: Vec<Edge>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Edge {
    /// A bit each, or all bits if it is the same for every class that is observed.
    pub classes: u32,
    /// The square of its share of the radius. It is negative if everything is beyond it.
    pub beyond_squared: f32,
}

/// In ticks. A byte budget defers an update for twice that at most.
pub(crate) fn half_second(tick_hz: u32) -> u32 {
    (tick_hz / 2).max(2)
}

/// By archetype.
pub(super) fn declared(schema: &Schema, profile: &Profile, blame: &mut Blame<'_>) -> Vec<Declared> {
    blame.require(profile.bands.is_empty() || profile.sphere.is_some(), "only a Sphere has bands: remove them");
    if profile.bands.len() > MOST_BANDS {
        blame.add(format!("it has {} bands: declare at most {MOST_BANDS}", profile.bands.len()));
        return vec![Declared::new(); schema.archetypes.len()];
    }
    let longest = schema.tick_hz.max(SHORT_PERIOD);
    for band in &profile.bands {
        let problem = format!("a band's `every` is {}: make it from 1 to {longest}", band.every);
        blame.require((1..=longest).contains(&band.every), problem);
        let problem = format!("a band's `beyond` is {}: make it a fraction from 0 to 1", band.beyond);
        blame.require((0.0..=1.0).contains(&band.beyond), problem);
        for name in &band.of {
            blame.require(
                profile.of.contains(name),
                format!("a band is for {name:?}, which is not observed: add it to `of`"),
            );
        }
        let shares = |of: &Vec<String>| of.is_empty() && band.of.is_empty() || of.iter().any(|it| band.of.contains(it));
        let mut outside = profile.bands.iter().filter(|other| shares(&other.of) && other.beyond >= band.beyond);
        let slows_outwards = outside.all(|other| other.every >= band.every);
        blame.require(slows_outwards, "a band is faster than one inside it: make periods rise with distance");
    }
    let of_archetype = |name: &String| {
        let has_own = profile.bands.iter().any(|band| band.of.contains(name));
        let bands =
            profile.bands.iter().filter(|band| if has_own { band.of.contains(name) } else { band.of.is_empty() });
        let waiting = bands.filter(|band| (2..=longest).contains(&band.every) && profile.of.contains(name));
        waiting.map(|band| (band.every, band.beyond)).collect()
    };
    schema.archetypes.keys().map(of_archetype).collect()
}

/// By level of detail, with `None` where nothing waits.
pub(super) fn layouts(variant: &Variant, archetypes: &[ArchetypeRules], tick_hz: u32) -> Vec<Option<Arc<Layout>>> {
    let periods = [16, 8, 4, 2, 1].map(|share| (2 * half_second(tick_hz)).div_ceil(share).max(2));
    let bands_at = |level: usize, declared: &Declared| -> Declared {
        let Some((edges, closing)) = level.checked_sub(1).map(|index| LEVELS[index]) else { return declared.clone() };
        if !matches!(variant.observer, Observer::Sphere { .. }) {
            let slowest = edges.iter().rposition(|edge| edge.is_finite()).unwrap_or(0);
            return vec![(periods[slowest.min(level - 1)], -1.0)];
        }
        let closer = declared.iter().map(|&(period, beyond)| (period, (beyond * closing).max(beyond.min(FRESH))));
        closer.chain(periods.into_iter().zip(edges).filter(|(_, beyond)| beyond.is_finite())).collect()
    };
    let layout_at = |level: usize| {
        let observed = archetypes.iter().zip(&variant.bands).zip(&variant.observes).filter(|(_, is)| **is);
        layout(&Vec::from_iter(observed.map(|((archetype, declared), _)| (archetype.class, bands_at(level, declared)))))
    };
    (0..=LEVELS.len()).map(layout_at).collect()
}

/// From the class and the bands of each archetype.
fn layout(archetypes: &[(u8, Declared)]) -> Option<Arc<Layout>> {
    let mut periods: Vec<u32> = archetypes.iter().flat_map(|(_, bands)| bands).map(|&(period, _)| period).collect();
    periods.sort_unstable();
    periods.dedup();
    // Archetypes that had to share a class get the freshest of their bands.
    let edges_of = |period: u32| {
        let mut edges = [None::<f64>; u32::BITS as usize];
        for (class, bands) in archetypes {
            let beyond = bands.iter().filter(|band| band.0 >= period).map(|band| band.1).fold(f64::INFINITY, f64::min);
            let edge = &mut edges[usize::from(*class)];
            *edge = Some(edge.map_or(beyond, |other| other.max(beyond)));
        }
        edges
    };
    let edges: Vec<_> = periods.iter().map(|&period| edges_of(period)).collect();
    let is_empty = |ring: usize| {
        edges.get(ring + 1) == Some(&edges[ring]) || edges[ring].iter().flatten().all(|beyond| beyond.is_infinite())
    };
    let ring = |ring: usize| {
        let mut merged = Vec::<Edge>::new();
        for (class, beyond) in edges[ring].iter().enumerate().filter_map(|(class, edge)| Some((class, (*edge)?))) {
            let beyond_squared = (beyond * beyond.abs()) as f32;
            match merged.iter_mut().find(|edge| edge.beyond_squared == beyond_squared) {
                Some(edge) => edge.classes |= 1 << class,
                None => merged.push(Edge { classes: 1 << class, beyond_squared }),
            }
        }
        if let [only] = &mut merged[..] {
            only.classes = u32::MAX;
        }
        merged.retain(|edge| edge.beyond_squared.is_finite());
        Ring { period: periods[ring].into(), edges: merged }
    };
    let rings: Vec<Ring> = (0..periods.len()).filter(|&ring| !is_empty(ring)).map(ring).collect();
    let nearest = edges.iter().flatten().flatten().copied().filter(|&beyond| beyond > 0.0).fold(1.0, f64::min);
    let circle = |ring: &Ring| match ring.edges[..] {
        [Edge { classes: u32::MAX, beyond_squared }] => Some(beyond_squared),
        _ => None,
    };
    let circles = rings.iter().map(circle).collect();
    (!rings.is_empty()).then(|| Layout { rings, nearest, circles }.into())
}
