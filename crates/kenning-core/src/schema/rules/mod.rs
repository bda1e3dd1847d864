//! A schema, checked and compiled once into the form that a tick reads.

mod bands;
mod fog;
mod groups;
mod profiles;
mod realms;
mod records;
mod tilings;

use std::collections::BTreeSet;

use kenning_wire::catalog::{self, Catalog, MAX_ITEMS, MAX_SETS, MAX_TICK_HZ};
use kenning_wire::declare::Audience;
use kenning_wire::excerpt::excerpt;
use kenning_wire::message::CatalogHash;

use crate::base::Tick;
use crate::base::error::{Mistake, SchemaError};
use crate::schema::{Limits, Schema};
pub(crate) use bands::{FRESH_LEVEL, HALF_SECOND_LEVEL, Layout, Ring, SLOWEST_LEVEL, half_second};
pub(crate) use fog::{FARTHEST_SIGHT, FogGrid};
pub(crate) use groups::{Selection, SetRules};
pub(crate) use profiles::{AggregateRules, Centre, Observer, ProfileRules, Variant};
pub(crate) use realms::{RealmRules, USABLE_TOLERANCE};
pub(crate) use records::{ArchetypeRules, CommandRules, EventRules, FieldRules, has_fields};
pub(crate) use tilings::Tiling;

const MAX_GROUP_LIMIT: usize = 1 << 20;
const MOST_SUGGESTIONS: usize = 20;
const REQUESTS_PER_SECOND: u32 = 5;

#[derive(Clone)]
pub(crate) struct Rules {
    pub tick_hz: u32,
    pub enter_budget: usize,
    pub group_limit: usize,
    pub limits: Limits,
    /// The longest period of any declared band, or half a second if that is longer.
    pub longest_period: u64,
    /// How many ticks the shared log keeps: a power of two, and a second more than any band defers.
    pub log_ticks: u64,
    pub archetypes: Vec<ArchetypeRules>,
    pub commands: Vec<CommandRules>,
    pub events: Vec<EventRules>,
    pub sets: Vec<SetRules>,
    pub profiles: Vec<ProfileRules>,
    pub variants: Vec<Variant>,
    /// For realms of no kind, and then for each kind.
    tilings: Vec<Vec<Tiling>>,
    /// The words that hold one entity's marks; 0 if no archetype has any.
    pub mark_words: usize,
    /// Whether a session's mask decides anything that it holds.
    pub has_masks: bool,
    /// Whether it decides which entities, and not only which fields.
    pub has_masked: bool,
    pub has_fogged: bool,
    pub has_team_fields: bool,
    /// Whether anything can be hidden from a session.
    pub has_guards: bool,
    /// Whether any entity can be, by name.
    pub guards_all: bool,
    /// Whether any reference may name an entity that an ancestor hides.
    pub guards_lineages: bool,
    pub has_owner_fields: bool,
    pub has_containers: bool,
    pub has_inputs: bool,
    pub catalog: Catalog,
    pub catalog_bytes: Vec<u8>,
    pub catalog_hash: CatalogHash,
}

impl Rules {
    pub fn compile(schema: &Schema) -> Result<Self, SchemaError> {
        let mistakes = &mut Mistakes::default();
        check_settings(schema, mistakes);
        let kinds = schema.realms.values().filter_map(|realm| realm.kind.as_ref()).chain(&schema.realm_kinds);
        let kinds: Vec<String> = kinds.cloned().collect::<BTreeSet<_>>().into_iter().collect();
        mistakes.at(&["realm_kinds"]).require(kinds.len() <= MAX_ITEMS, "declare at most 1,024");

        let mut archetypes = records::archetypes(schema, mistakes);
        let commands = records::commands(schema, mistakes);
        let events = records::events(schema, mistakes);
        let fields = archetypes.iter().map(|archetype| &archetype.fields);
        let fields = fields.chain(commands.iter().map(|command| &command.fields));
        let referable = records::referable(fields.chain(events.iter().map(|event| &event.fields)), archetypes.len());
        archetypes.iter_mut().zip(referable).for_each(|(archetype, referable)| archetype.referable = referable);
        let sets = groups::sets(schema, &mut archetypes, mistakes);
        archetypes.iter_mut().for_each(ArchetypeRules::find_deciding_fields);
        let (profiles, mut variants) = profiles::profiles(schema, &kinds, &sets, mistakes);
        profiles::assign_classes(&mut archetypes, &mut variants, schema.tick_hz);
        let periods = variants.iter().flat_map(|variant| &variant.bands).flatten().map(|&(period, _)| period);
        let longest_period = u64::from(periods.fold(half_second(schema.tick_hz), u32::max));

        let group_limit = schema.max_groups_per_session.unwrap_or(0);
        let mut catalog = Catalog::default();
        catalog.tick_hz = schema.tick_hz;
        catalog.request_rate = REQUESTS_PER_SECOND;
        catalog.request_depth = group_limit.clamp(5, 1024) as u32;
        catalog.group_limit = group_limit as u32;
        catalog.archetypes = archetypes.iter().map(ArchetypeRules::info).collect();
        catalog.commands = commands.iter().map(CommandRules::info).collect();
        catalog.events = events.iter().map(EventRules::info).collect();
        catalog.sets = sets.iter().map(SetRules::info).collect();
        catalog.realm_kinds = kinds;
        catalog.profiles = schema.profiles.keys().cloned().collect();
        let catalog_bytes = catalog::encode(&catalog);
        mistakes.at(&["archetypes"]).require(
            catalog_bytes.len() + 1024 <= kenning_wire::stream::MAX_SERVER_BODY,
            "the catalog is over 255 KiB: declare fewer or shorter names",
        );

        let has_masks = archetypes.iter().any(|archetype| archetype.is_masked() || archetype.team_fields != 0);
        let mut rules = Self {
            tick_hz: schema.tick_hz,
            enter_budget: schema.enter_budget,
            group_limit,
            limits: schema.limits.clone(),
            longest_period,
            log_ticks: (2 * u64::from(schema.tick_hz.max(4)) + 2).next_power_of_two(),
            mark_words: archetypes.iter().map(ArchetypeRules::mark_words).max().unwrap_or(0),
            has_masks,
            has_masked: archetypes.iter().any(ArchetypeRules::is_masked),
            has_fogged: archetypes.iter().any(|archetype| archetype.light_column.is_some()),
            has_team_fields: archetypes.iter().any(|archetype| archetype.team_fields != 0),
            has_guards: has_masks,
            guards_all: false,
            guards_lineages: false,
            has_owner_fields: archetypes.iter().any(|archetype| archetype.owner_fields(u64::MAX) != 0),
            has_containers: archetypes.iter().any(|archetype| archetype.container_fields != 0),
            has_inputs: catalog.has_inputs(),
            archetypes,
            commands,
            events,
            sets,
            profiles,
            variants,
            tilings: Vec::new(),
            catalog_hash: xxhash_rust::xxh3::xxh3_64(&catalog_bytes).to_le_bytes(),
            catalog,
            catalog_bytes,
        };
        rules.check_declared_realms(schema, mistakes);
        std::mem::take(mistakes).or(())?;
        let kinds = [None].into_iter().chain((0..rules.catalog.realm_kinds.len() as u16).map(Some));
        rules.tilings = kinds.map(|kind| rules.find_tilings(kind)).collect();
        Ok(rules)
    }

    /// The same with every reference guarded, and `with_lineages` by its target's ancestors too. Any entity can be hidden
    /// by name or ride on a hidden one, but a game that does neither is spared the cost.
    pub fn guarding_all(&self, with_lineages: bool) -> Self {
        let mut rules = Self { has_guards: true, guards_all: true, guards_lineages: with_lineages, ..self.clone() };
        let is_positioned = |&archetype: &u16| self.archetype(archetype).is_positioned();
        let of_events = rules.events.iter_mut().flat_map(|event| &mut event.fields);
        for field in rules.archetypes.iter_mut().flat_map(|archetype| &mut archetype.fields).chain(of_events) {
            field.is_guarded = field.targets.is_some() && field.to != Audience::None;
            field.may_name_masked |=
                with_lineages && field.targets.as_ref().is_some_and(|it| it.is_empty() || it.iter().any(is_positioned));
        }
        for archetype in &mut rules.archetypes {
            archetype.guarded_fields = records::bits_of(&archetype.fields, |field| field.is_guarded);
        }
        rules
    }

    #[inline]
    pub fn archetype(&self, index: u16) -> &ArchetypeRules {
        &self.archetypes[usize::from(index)]
    }

    #[inline]
    pub fn ticks_in(&self, millis: u32) -> f64 {
        f64::from(millis) * f64::from(self.tick_hz) / 1e3
    }

    /// The nearest tick to `claimed` that is within the rewinding limit, when `last_tick` has run.
    #[inline]
    pub fn within_rewind(&self, claimed: f64, last_tick: Tick) -> f64 {
        claimed.min(last_tick.0 as f64).max(last_tick.0 as f64 - self.ticks_in(self.limits.rewind_ms)).max(0.0)
    }

    pub fn archetype_named(&self, name: &str) -> Option<u16> {
        self.archetypes.binary_search_by(|archetype| archetype.name.as_str().cmp(name)).ok().map(|index| index as u16)
    }

    pub fn profile_named(&self, name: &str) -> Option<u16> {
        self.catalog.profiles.binary_search_by(|profile| profile.as_str().cmp(name)).ok().map(|index| index as u16)
    }

    pub fn set_named(&self, name: &str) -> Option<u8> {
        self.sets.iter().position(|set| set.name == name).map(|index| index as u8)
    }

    #[inline]
    pub fn variant(&self, index: Option<u32>) -> Option<&Variant> {
        index.map(|index| &self.variants[index as usize])
    }

    /// The variant that each profile uses in realms of `kind`.
    pub fn variants_in(&self, kind: Option<u16>) -> impl Iterator<Item = &Variant> {
        self.profiles.iter().map(move |profile| &self.variants[profile.variant_in(kind) as usize])
    }
}

fn check_settings(schema: &Schema, mistakes: &mut Mistakes) {
    mistakes.at(&["tick_hz"]).require((1..=MAX_TICK_HZ).contains(&schema.tick_hz), "make it from 1 to 1,000");
    mistakes.at(&["enter_budget"]).require(schema.enter_budget > 0, "make it at least 1");
    let mut limit = mistakes.at(&["max_groups_per_session"]);
    match schema.max_groups_per_session {
        Some(groups) => limit.require((1..=MAX_GROUP_LIMIT).contains(&groups), "make it from 1 to 1,048,576"),
        None => limit.require(schema.groups.is_empty(), "it is required once a group set is declared: set it"),
    }
    for (name, least) in schema.limits.too_low() {
        mistakes.at(&["limits", name]).add(format!("make it at least {least}"));
    }
    for (section, name) in &schema.repeated {
        mistakes.at(&[section, name]).add("it is declared twice: remove or rename one");
    }
    for (section, count, most) in [
        ("archetypes", schema.archetypes.len(), MAX_ITEMS),
        ("commands", schema.commands.len(), MAX_ITEMS),
        ("events", schema.events.len(), MAX_ITEMS),
        ("profiles", schema.profiles.len(), MAX_ITEMS),
        ("groups", schema.groups.len(), MAX_SETS),
    ] {
        mistakes.at(&[section]).require(count <= most, format!("there are {count}: declare at most {most}"));
    }
}

#[derive(Default)]
struct Mistakes(Vec<Mistake>);

impl Mistakes {
    fn at(&mut self, path: &[&str]) -> Blame<'_> {
        Blame { mistakes: self, path: path.iter().map(|&key| key.to_owned()).collect() }
    }

    fn or<T>(self, value: T) -> Result<T, SchemaError> {
        if self.0.is_empty() { Ok(value) } else { Err(SchemaError { mistakes: self.0 }) }
    }
}

/// Collects the mistakes of one declaration.
struct Blame<'a> {
    mistakes: &'a mut Mistakes,
    path: Vec<String>,
}

impl Blame<'_> {
    fn add(&mut self, problem: impl Into<String>) {
        self.mistakes.0.push(Mistake { path: self.path.clone(), problem: problem.into() });
    }

    fn require(&mut self, condition: bool, problem: impl Into<String>) {
        if !condition {
            self.add(problem);
        }
    }

    fn require_positive(&mut self, key: &str, value: f64) {
        self.require(value > 0.0 && value.is_finite(), format!("`{key}` is {value}: make it finite and above 0"));
    }

    fn require_distance(&mut self, key: &str, value: f64) {
        self.require(value >= 0.0 && value.is_finite(), format!("`{key}` is {value}: make it finite and 0 or more"));
    }

    /// Where `name` comes among the `declared` names.
    fn find<'n>(&mut self, what: &str, name: &str, declared: impl IntoIterator<Item = &'n String>) -> Option<usize> {
        let declared: Vec<&String> = declared.into_iter().collect();
        let index = declared.iter().position(|other| *other == name);
        if index.is_none() {
            let (some, name) = (&declared[..declared.len().min(MOST_SUGGESTIONS)], excerpt(name));
            let more = if some.len() < declared.len() { ", among others" } else { "" };
            self.add(format!("there is no {what} {name:?}: declare it, or use one of {some:?}{more}"));
        }
        index
    }
}

#[cfg(test)]
impl Rules {
    /// At 20 Hz, with one archetype: a mover whose only field is its visibility mask.
    pub fn example() -> Self {
        let schema = r#"
            tick_hz = 20
            archetypes.Mover = { position = "moving", visibility = "mask", fields = { mask = "u32" } }
            profiles.near = { sphere = { radius = 50.0 } }
        "#;
        Self::compile(&toml::from_str(schema).unwrap()).unwrap()
    }

    /// A flat realm, 1 km a side.
    pub fn example_realm(&self) -> RealmRules {
        self.compile_realm("field", &crate::schema::Realm::flat([0.0; 2], [1000.0; 2])).unwrap()
    }
}
