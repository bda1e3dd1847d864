//! What a profile shows in one kind of realm.

use fastrand::Rng;
use kenning_core::{Aggregate, Profile};
use kenning_wire::declare::PositionKind;

use crate::dice::Dice;
use crate::kinds::{DRONE, Field, Kind, WALKER};
use crate::plan::TICK_HZ;
use crate::space::{FIRST_REALM, Point};

pub const LARGEST_RADIUS: f64 = 60.0;
/// A sixteenth of the largest cell, for archetypes that no Sphere observes.
pub const LARGEST_SLACK: f64 = 2.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Observer {
    Nothing,
    World,
    Sphere { radius: f64, margin: Option<f64>, max: f64 },
    Region { max_edge: f64, near: Option<usize> },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Centre {
    Placed,
    Controlled,
    /// In the first realm.
    Fixed(Point),
}

#[derive(Clone, Debug)]
pub struct Tiling {
    pub side: f64,
    /// In ticks.
    pub period: u64,
    pub radius: Option<f64>,
    pub kinds: Vec<usize>,
}

#[derive(Clone, Debug)]
pub struct Lens {
    pub observer: Observer,
    pub centre: Centre,
    pub kinds: Vec<usize>,
    pub every: u64,
    /// Each period, the fraction of the radius beyond which it applies, and the kind that it is for, if only one.
    pub bands: Vec<(u64, f64, Option<usize>)>,
    pub reach: Option<f64>,
    pub has_stalls: bool,
    pub has_bazaar: bool,
    pub has_fog: bool,
    pub tiling: Option<Tiling>,
}

impl Lens {
    /// `share` is the chance that it observes each archetype.
    pub fn draw(rng: &mut Rng, kinds: &[Kind], share: f64, centre: Centre, has_groups: bool) -> Self {
        let radius = rng.between(15.0, LARGEST_RADIUS);
        let observer = match rng.u32(..8) {
            0 => Observer::World,
            1 | 2 => Observer::Region { max_edge: 2.0 * radius, near: rng.one_in(3).then(|| rng.usize(5..80)) },
            _ => Observer::Sphere {
                radius,
                margin: rng.pick(&[None, Some(1.0), Some(4.0), Some(12.0)]),
                max: rng.pick(&[radius, LARGEST_RADIUS]),
            },
        };
        let is_sphere = matches!(observer, Observer::Sphere { .. });
        let positioned = (0..kinds.len()).filter(|&kind| kinds[kind].position != PositionKind::None);
        let bands: &[_] = rng.pick(&[
            &[][..],
            &[],
            &[(2, 0.5, None), (4, 0.75, None)],
            &[(4, 0.3, None)],
            &[(2, 0.2, None), (3, 0.4, None), (20, 0.8, None)],
            &[(7, 0.3, None), (2, 0.6, Some(WALKER)), (1, 0.0, Some(DRONE))],
        ]);
        let is_only_groups = has_groups && rng.one_in(12);
        let observed: Vec<_> = positioned.clone().filter(|_| !is_only_groups && rng.f64() < share).collect();
        let bands = bands.iter().filter(|band| is_sphere && band.2.is_none_or(|kind| observed.contains(&kind)));
        Self {
            observer,
            centre,
            bands: bands.copied().collect(),
            kinds: observed,
            every: rng.pick(&[1, 1, 1, 2, 4]),
            reach: (has_groups && is_sphere && !rng.one_in(3)).then(|| rng.between(0.0, 70.0)),
            has_stalls: has_groups && !rng.one_in(3),
            has_bazaar: has_groups && rng.one_in(3),
            has_fog: kinds.iter().any(|kind| kind.sight.is_some()) && rng.bool(),
            tiling: rng.one_in(4).then(|| Tiling {
                side: rng.pick(&[37.0, 64.0, 100.0]),
                period: rng.pick(&[1, 4, 10]),
                radius: (is_sphere && rng.bool()).then(|| rng.between(30.0, 150.0)),
                kinds: positioned.filter(|&kind| kind == 0 || rng.bool()).collect(),
            }),
        }
    }

    /// The periods and fractions that apply to a kind.
    pub fn bands_of(&self, kind: usize) -> impl Iterator<Item = (u64, f64)> {
        let owner = self.bands.iter().any(|band| band.2 == Some(kind)).then_some(kind);
        self.bands.iter().filter(move |band| band.2 == owner).map(|&(period, beyond, _)| (period, beyond))
    }

    /// What is left of it in a kind of realm where it shows nothing.
    pub fn blinded(&self) -> Self {
        let (observer, kinds, bands) = (Observer::Nothing, Vec::new(), Vec::new());
        let (has_stalls, has_bazaar, has_fog) = (false, false, false);
        Self { observer, kinds, bands, reach: None, has_stalls, has_bazaar, has_fog, tiling: None, ..*self }
    }

    /// How far the anchor, and each visibility position, may trail the truth.
    pub fn slack(&self) -> f64 {
        match self.observer {
            Observer::Sphere { radius, margin, .. } => (radius / 48.0).min(margin.map_or(f64::MAX, |it| it / 4.0)),
            Observer::Region { .. } => LARGEST_SLACK,
            Observer::Nothing | Observer::World => 0.0,
        }
    }

    pub fn declaration(&self, kinds: &[Kind]) -> Profile {
        let mut profile = match self.observer {
            Observer::Sphere { radius, margin, max } => {
                margin.map(|it| radius + it).into_iter().fold(Profile::sphere(radius).max_radius(max), Profile::leave)
            }
            Observer::Region { max_edge, near } => {
                near.into_iter().fold(Profile::client_region(max_edge), Profile::near_budget)
            }
            Observer::Nothing | Observer::World => Profile::world(),
        };
        profile = match self.centre {
            Centre::Placed => profile,
            Centre::Controlled => profile.around_controlled(),
            Centre::Fixed(point) => profile.at(FIRST_REALM, point),
        };
        profile = self.kinds.iter().map(|&kind| &kinds[kind].name).fold(profile, Profile::of_named);
        profile = self.bands.iter().fold(profile, |profile, &(every, beyond, kind)| match kind {
            Some(kind) => profile.band_of_named(&kinds[kind].name, every as u32, beyond),
            None => profile.band(every as u32, beyond),
        });
        if let Some(reach) = self.reach {
            profile = profile.group_within(Field::Town.name(), reach);
        }
        let sets = [self.has_stalls.then_some(Field::Stall), self.has_bazaar.then_some(Field::Bazaar)];
        profile = sets.into_iter().flatten().map(Field::name).fold(profile, Profile::group);
        if let Some(tiling) = &self.tiling {
            let aggregate = Aggregate::new(tiling.side, f64::from(TICK_HZ) / tiling.period as f64);
            let aggregate = tiling.kinds.iter().map(|&kind| &kinds[kind].name).fold(aggregate, Aggregate::of_named);
            profile = profile.aggregate(tiling.radius.into_iter().fold(aggregate, Aggregate::within));
        }
        if self.has_fog {
            profile = profile.fog();
        }
        profile.every(self.every as u32)
    }
}
