//! All that a seed declares.

use std::rc::Rc;

use fastrand::Rng;
use kenning_core::{Group, Schema};
use kenning_wire::declare::{Audience, CommandDecl, EventDecl, FieldDecl};
use kenning_wire::field_type::FieldType;

use crate::dice::Dice;
use crate::features::Features;
use crate::kinds::{Field, Kind, SETS, SHARED_KEY, TOWN};
use crate::lens::{Centre, Lens};
use crate::space::{FIRST_REALM, INDOORS, Space, VOID};

pub const TICK_HZ: u32 = 20;
pub const PROFILES: usize = 8;

#[derive(Debug)]
pub struct Variants {
    base: Rc<Lens>,
    indoors: Option<Rc<Lens>>,
    void: Option<Rc<Lens>>,
}

impl Variants {
    pub fn lens(&self, space: Option<&Space>) -> &Rc<Lens> {
        let variant = match space.and_then(|space| space.kind) {
            Some(INDOORS) => &self.indoors,
            Some(VOID) => &self.void,
            _ => &None,
        };
        variant.as_ref().unwrap_or(&self.base)
    }
}

#[derive(Debug)]
pub struct Plan {
    pub features: Features,
    pub kinds: Vec<Kind>,
    pub profiles: Vec<Variants>,
    pub first_space: Space,
    pub most_realms: usize,
    pub has_groups: bool,
    pub has_round_towns: bool,
    pub town_margin: f64,
    pub group_limit: usize,
    pub enter_budget: usize,
    pub frame_limit: Option<u32>,
    pub population: usize,
    pub players: usize,
    /// How many writes other than steps a tick has, at most.
    pub churn: usize,
    /// One session in this many is steered in some way in a tick.
    pub patience: u32,
    pub ticks: u64,
    /// The first tick in which anything is hidden by name.
    pub hides_from: u64,
    /// How many ticks a realm is watched for after its last session.
    pub linger: u64,
}

impl Plan {
    /// Some seeds leave a feature out, since the engine has faster paths for those who do not declare it.
    pub fn draw(seed: u64, rng: &mut Rng) -> Self {
        let features = Features::draw(seed, rng);
        let (has_masks, has_groups, extras) = (!rng.one_in(3), !rng.one_in(4), rng.pick(&[0, 0, 0, 44]));
        let (kinds, first_space) =
            (Kind::draw_all(rng, has_masks, features, extras), Space::draw(rng, true, features.fog));
        let share = if extras > 0 { 0.55 } else { rng.pick(&[0.8, 1.0]) };
        let variants = |_| {
            let fixed = Centre::Fixed(first_space.somewhere(rng));
            let centre = rng.pick(&[
                [Centre::Placed; 4],
                [Centre::Controlled; 4],
                [fixed, fixed, Centre::Placed, Centre::Controlled],
            ]);
            let centre = rng.pick(&centre);
            let base = Lens::draw(rng, &kinds, share, centre, has_groups);
            let indoors = (centre != fixed && rng.bool())
                .then(|| Lens { has_stalls: base.has_stalls, ..Lens::draw(rng, &kinds, share, centre, has_groups) });
            Variants {
                indoors: indoors.map(Rc::new),
                void: rng.bool().then(|| base.blinded().into()),
                base: base.into(),
            }
        };
        let profiles = (0..PROFILES).map(variants).collect();
        let frame_limit = rng.one_in(6).then(|| rng.pick(&[1024, 2048]));
        let population = rng.pick(&[25, 150, 300, 300, 900]);
        // A small world would seldom pass the limit.
        let population = if frame_limit == Some(1024) { 900 } else { population };
        Self {
            features,
            kinds,
            profiles,
            first_space,
            most_realms: rng.pick(&[1, 2, 3, 4]),
            has_groups,
            has_round_towns: rng.bool(),
            town_margin: rng.pick(&[0.0, 5.0, 20.0]),
            group_limit: rng.pick(&[3, 64, 64]),
            enter_budget: if frame_limit.is_some() { 8 } else { rng.pick(&[2, 7, 30, 500]).max(population / 40) },
            frame_limit,
            population,
            players: rng.pick(&[2, 6, 9]),
            churn: rng.pick(&[2, 12, 40]),
            patience: rng.pick(&[4, 12, 40]),
            ticks: if population < 200 { 500 } else { 220 },
            hides_from: rng.pick(&[0, 40, 90, 150]),
            linger: rng.pick(&[64, 64, 3]),
        }
    }

    /// A fill that passes the frame limit slows down.
    pub fn least_enter_budget(&self) -> usize {
        if self.frame_limit.is_some() { 1 } else { self.enter_budget }
    }

    /// Whether a mask or fog can hide what a reference names.
    pub fn may_name_masked(&self, field: Field) -> bool {
        field.targets().iter().any(|&kind| self.kinds[kind].has(Field::Mask) || self.kinds[kind].is_fogged)
    }

    /// Whether sessions arrive one a tick.
    pub fn has_queue(&self) -> bool {
        self.patience == 12
    }

    pub fn schema(&self) -> Schema {
        let event = || {
            EventDecl::default().field("number", Field::Uid.declaration()).field("about", Field::Friend.declaration())
        };
        let mut schema = Schema::new(TICK_HZ)
            .enter_budget(self.enter_budget)
            .realm_kind(INDOORS)
            .realm_kind(VOID)
            .realm(FIRST_REALM, self.first_space.declaration())
            .command_named("use", CommandDecl::default().field("target", Field::Friend.declaration()))
            .event_named("letter", event().reliable())
            .event_named("shout", event())
            .limits(|limits| {
                (limits.stall_ms, limits.resume_ms) = (9_000, 5_000);
                limits.arrival_enters = if self.has_queue() { 1 } else { limits.arrival_enters };
                limits.realm_linger_ticks = self.linger as u32;
                limits.frame_bytes = self.frame_limit.unwrap_or(limits.frame_bytes);
            });
        for (index, kind) in self.kinds.iter().enumerate() {
            let mut archetype = kind.declaration(index);
            if index == TOWN {
                let extent = if self.has_round_towns { FieldType::Ball } else { FieldType::Box };
                archetype = archetype.field("extent", FieldDecl::from(extent).to(Audience::None));
            }
            schema = schema.archetype_named(&kind.name, archetype);
        }
        if self.has_groups {
            let towns = Group::region_named("town", "town", "extent").leave(self.town_margin);
            for (set, group) in SETS.into_iter().zip([towns, Group::explicit(), Group::shared(SHARED_KEY)]) {
                let members = self.kinds.iter().filter(|kind| kind.has(set) && kind.name != "town");
                let group = members.fold(group, |group, kind| group.member_named(&kind.name, set.name()));
                schema = schema.group(set.name(), group).max_groups_per_session(self.group_limit);
            }
        }
        for (index, variants) in self.profiles.iter().enumerate() {
            let mut profile = variants.base.declaration(&self.kinds);
            if let Some(indoors) = &variants.indoors {
                profile = profile.in_kind(INDOORS, indoors.declaration(&self.kinds));
            }
            schema =
                schema.profile(index.to_string(), if variants.void.is_some() { profile.not_in(VOID) } else { profile });
        }
        schema
    }
}
