//! A realm's declaration, compiled once it has been found sound and to suit every profile that serves it.

use kenning_wire::declare::PositionKind;
use kenning_wire::motion::Lattice;

use super::{ArchetypeRules, Blame, FogGrid, Mistakes, Observer, Rules, Variant};
use crate::base::error::{PositionError, SchemaError};
use crate::base::geometry::{CELL_BITS, Metric};
use crate::schema::{Realm, Schema, Unobserved};

/// The cells that a window has on an axis besides those that its observer spans.
const WINDOW_MARGIN: u32 = 5;
/// The widest window of a Sphere, in the plane and in 3D.
const SPHERE_WINDOWS: [u32; 2] = [15, 13];
/// The widest window of a ClientRegion that has at most 2,809 cells.
const REGION_WINDOWS: [u32; 2] = [53, 14];
const LEAST_DEFAULT_BITS: u8 = 24;
const MOST_BITS: u8 = 32;
const MAX_CELLS: f64 = ((1u32 << CELL_BITS) - 1) as f64;

/// The part of a mover's tolerance that we use. The rest is for the rounding of our own arithmetic.
pub(crate) const USABLE_TOLERANCE: f64 = 0.97;

pub(crate) struct RealmRules {
    pub name: String,
    /// What every node of a mesh knows it by.
    pub space: u64,
    pub metric: Metric,
    pub kind: Option<u16>,
    pub tag: u64,
    pub simulation_only: bool,
    pub unobserved: Unobserved,
    pub fog: Option<FogGrid>,
}

impl RealmRules {
    /// Whether an entity can stand at `point`.
    #[inline]
    pub fn check(&self, point: [f64; 3]) -> Result<(), PositionError> {
        if self.metric.contains(point) { Ok(()) } else { Err(self.refusal(point)) }
    }

    pub fn check_offset(&self, offset: [f64; 3]) -> Result<(), PositionError> {
        let (most, travelling) = (self.metric.longest_offset(), &offset[..self.metric.axes.into()]);
        match offset.iter().all(|metres| metres.is_finite()) {
            true if travelling.iter().all(|metres| metres.abs() <= most) => Ok(()),
            true => Err(PositionError::LongOffset { offset: travelling.into(), realm: self.name.clone(), most }),
            false => Err(PositionError::NotFinite),
        }
    }

    #[cold]
    fn refusal(&self, point: [f64; 3]) -> PositionError {
        if !point.iter().all(|coordinate| coordinate.is_finite()) {
            return PositionError::NotFinite;
        }
        let [point, min, max] =
            [point, self.metric.min, self.metric.max].map(|point| point[..self.metric.axes.into()].into());
        PositionError::OutOfBounds { point, realm: self.name.clone(), min, max }
    }

    /// The points that an archetype's positions are rounded to here.
    pub fn lattice(&self, archetype: &ArchetypeRules) -> Lattice {
        let Metric { axes, bits, quantum, .. } = self.metric;
        let is_moving = archetype.position == PositionKind::Moving;
        // Rounding is off by half a step on each axis, at most.
        let step = 2.0 * archetype.rounding * coarsest_quantum(archetype.tolerance, axes);
        Lattice::new(axes, bits, if is_moving { ((step / quantum) as u32).clamp(1, 1 << (bits - 1)) } else { 1 })
    }
}

/// The coarsest quantum that fits a tolerance even at a realm's far corner, which is a whole one from the last position.
fn coarsest_quantum(tolerance: f64, axes: u8) -> f64 {
    USABLE_TOLERANCE * tolerance / f64::from(axes).sqrt()
}

impl Rules {
    pub fn compile_realm(&self, name: &str, realm: &Realm) -> Result<RealmRules, SchemaError> {
        let mut mistakes = Mistakes::default();
        let checked = self.blame_realm(name, realm, &mut mistakes);
        let (metric, kind, fog) = mistakes.or(checked)?.expect("a realm with no mistake has a metric");
        let Realm { tag, simulation_only, unobserved, .. } = *realm;
        Ok(RealmRules {
            name: name.to_owned(),
            space: realm.space(name),
            metric,
            kind,
            tag,
            simulation_only,
            unobserved,
            fog,
        })
    }

    pub(super) fn check_declared_realms(&self, schema: &Schema, mistakes: &mut Mistakes) {
        for (index, (name, realm)) in schema.realms.iter().enumerate() {
            self.blame_realm(name, realm, mistakes);
            if let Some(parent) = &realm.parent {
                let is_earlier = schema.realms.get_index_of(parent).is_some_and(|parent| parent < index);
                let problem = format!("no realm before it is named {parent:?}: declare its parent first");
                mistakes.at(&["realms", name]).require(is_earlier, problem);
            }
        }
    }

    fn blame_realm(
        &self,
        name: &str,
        realm: &Realm,
        mistakes: &mut Mistakes,
    ) -> Option<(Metric, Option<u16>, Option<FogGrid>)> {
        let blame = &mut mistakes.at(&["realms", name]);
        blame.require(realm.unobserved != Unobserved::Every(0), "it would run one tick in 0: make `every` at least 1");
        let metric = metric(realm, &self.archetypes, blame);
        let kind = match &realm.kind {
            Some(kind) => Some(blame.find("realm kind", kind, &self.catalog.realm_kinds)? as u16),
            None => None,
        };
        let metric = metric?;
        let fog = realm.fog.map(|fog| FogGrid::new(fog.tile, &metric, &self.archetypes, blame));
        for variant in self.variants_in(kind).filter(|_| !realm.simulation_only) {
            let path: Vec<&str> = variant.path.iter().map(String::as_str).collect();
            check_fit(variant, name, &metric, &mut mistakes.at(&path));
        }
        Some((metric, kind, fog))
    }
}

fn metric(realm: &Realm, archetypes: &[ArchetypeRules], blame: &mut Blame<'_>) -> Option<Metric> {
    let before = blame.mistakes.0.len();
    let axes = realm.min.len();
    blame.require(matches!(axes, 2 | 3) && realm.max.len() == axes, "give `min` and `max` two numbers each, or three");
    let sides = realm.min.iter().zip(&realm.max).map(|(min, max)| max - min);
    let rises = sides.clone().all(|side| side.is_normal() && side > 0.0);
    blame.require(rises, "its bounds are empty or not finite: put `max` above `min` on every axis");
    blame.require_positive("cell", realm.cell);
    let is_width = realm.position_bits.is_none_or(|bits| (8..=MOST_BITS).contains(&bits));
    blame.require(is_width, "make `position_bits` from 8 to 32");
    let longest = sides.fold(0.0, f64::max);
    let least = longest / MAX_CELLS;
    if blame.mistakes.0.len() == before {
        let problem = format!("it is over {MAX_CELLS} cells across: make `cell` at least {}", round_up(least));
        blame.require(realm.cell >= least, problem);
    }
    if blame.mistakes.0.len() > before {
        return None;
    }
    let seen = if realm.simulation_only { &[] } else { archetypes };
    let bits = realm.position_bits.unwrap_or_else(|| default_bits(longest, axes as u8, seen, blame));
    let widen = |corner: &[f64]| std::array::from_fn(|axis| corner.get(axis).copied().unwrap_or(0.0));
    let metric = || Metric::new(widen(&realm.min), widen(&realm.max), axes as u8, realm.cell, bits);
    (blame.mistakes.0.len() == before).then(metric)
}

/// The narrowest width that keeps every position within its tolerance. A static one has the default tolerance, as far
/// as the widest can give it.
fn default_bits(longest: f64, axes: u8, archetypes: &[ArchetypeRules], blame: &mut Blame<'_>) -> u8 {
    let mut widest = LEAST_DEFAULT_BITS;
    for archetype in archetypes.iter().filter(|archetype| archetype.is_positioned() && archetype.tolerance > 0.0) {
        let suits = |&bits: &u8| longest / (1u64 << bits) as f64 <= coarsest_quantum(archetype.tolerance, axes);
        let bits = (LEAST_DEFAULT_BITS..=MOST_BITS).find(suits);
        if bits.is_none() && archetype.position == PositionKind::Moving {
            let least = longest / (1u64 << MOST_BITS) as f64 / coarsest_quantum(1.0, axes);
            blame.add(format!(
                "it is too large to keep {:?} within {} m: make that `tolerance` at least {}, make the realm smaller, \
                 or accept the error with `position_bits = 32`",
                archetype.name,
                archetype.tolerance,
                round_up(least)
            ));
        }
        widest = widest.max(bits.unwrap_or(MOST_BITS));
    }
    widest
}

fn check_fit(variant: &Variant, realm: &str, metric: &Metric, blame: &mut Blame<'_>) {
    let least_side = |volumetric: bool| match variant.observer {
        Observer::Sphere { max, margin, .. } => {
            (max + margin / 2.0) / f64::from((SPHERE_WINDOWS[usize::from(volumetric)] - WINDOW_MARGIN) / 2)
        }
        Observer::Footprint { max_edge, .. } => {
            max_edge / f64::from(REGION_WINDOWS[usize::from(volumetric)] - WINDOW_MARGIN)
        }
        Observer::World | Observer::Nothing => 0.0,
    };
    if metric.cell_side < least_side(metric.volumetric) {
        // Cells as tall as the realm make it planar, where the window may be wider.
        let least = least_side(true).min(least_side(false).max(metric.max[2] - metric.min[2]));
        blame.add(format!(
            "its view spans too many of the {} m cells of realm {realm:?}: make that realm's `cell` at least {}, \
             shrink the view, or give the realm a kind with its own variant",
            metric.cell_side,
            round_up(least)
        ));
    }
    if let Some(aggregate) = &variant.aggregate {
        let least = metric.quantum * (1u64 << metric.bits) as f64 / MAX_CELLS;
        let problem = format!("its tiles are too small for realm {realm:?}: make `tile` at least {}", round_up(least));
        blame.require(aggregate.tile >= least, problem);
    }
}

/// Up to the next millimetre.
pub(super) fn round_up(metres: f64) -> f64 {
    let millimetres = (metres * 1000.0).ceil();
    // The product may have been rounded down to a whole number.
    (millimetres + f64::from(millimetres / 1000.0 < metres)) / 1000.0
}
