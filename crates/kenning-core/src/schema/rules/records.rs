//! Archetypes, commands and events.

use kenning_wire::blend::Blend;
use kenning_wire::catalog::{ArchetypeInfo, CommandInfo, EventInfo, FieldInfo, MAX_FIELDS};
use kenning_wire::codec::Reader;
use kenning_wire::datagram::fluid_archetypes;
use kenning_wire::declare::{
    ArchetypeDecl, Audience, Detection, FieldDecl, FieldDecls, PositionKind, in_catalog_order,
};
use kenning_wire::field_type::{self, FieldType, FloatType};
use kenning_wire::input::MOST_INPUT_BYTES;
use kenning_wire::motion::VELOCITY_PARTS;
use kenning_wire::pose::Facing;
use kenning_wire::update::Marks;
use kenning_wire::value::{self, Reference, Value};

use super::{Blame, Mistakes};
use crate::base::{Entity, Lineage, Rate, Visibility};
use crate::schema::Schema;

/// With this much of values, a motion record is under half of the least datagram.
const MOST_FLUID_BYTES: usize = 128;
const DEFAULT_TOLERANCE: f64 = 0.05;
/// The share of its tolerance that rounding a mover's start may use. More makes each record shorter, and its life too.
const MOST_ROUNDING: f64 = 0.7;

#[derive(Clone)]
pub(crate) struct FieldRules {
    pub name: String,
    pub field_type: FieldType,
    pub to: Audience,
    pub is_smooth: bool,
    /// How far a written value must be from the one that it has, to replace that.
    pub tolerance: Option<(Blend, f64)>,
    /// What a client that lacks it sends, for a command's.
    pub default: Option<Value>,
    /// If it has references, the archetypes that they may name; empty means any.
    pub targets: Option<Vec<u16>>,
    /// Whether it may name an entity that a mask, fog or an ancestor hides.
    pub may_name_masked: bool,
    /// Whether it travels, and may name an entity that is hidden from some session.
    pub is_guarded: bool,
    /// The encoding of what it holds until it is written.
    pub zero: Vec<u8>,
}

impl FieldRules {
    /// What a session must see to be shown a reference in it, to a `target` that has this `lineage` if it is alive.
    pub fn shown_to(&self, target: Entity, lineage: impl FnOnce() -> Option<Lineage>) -> Lineage {
        match self.may_name_masked {
            true => lineage().unwrap_or_else(|| Lineage::of(target, Visibility::NOBODY)),
            false => Lineage::of(target, Visibility::ALL),
        }
    }
}

/// Fields are ordered by audience, so each audience is a range of them.
#[derive(Clone)]
pub(crate) struct ArchetypeRules {
    pub name: String,
    pub position: PositionKind,
    pub detection: Detection,
    pub max_speed: Option<f64>,
    pub tolerance: f64,
    /// The share of that which rounding to its lattice may use.
    pub rounding: f64,
    pub written_every: u32,
    pub is_rewound: bool,
    pub fields: Vec<FieldRules>,
    pub marks: Marks,
    /// The fields that go in motion records, a bit each: the smooth ones, as far as those stay short.
    pub fluid_fields: u64,
    /// Its place among the archetypes that motion records can be about, and the width of that.
    pub fluid_place: (u32, u32),
    /// The fields before this one travel in updates.
    pub update_end: usize,
    /// The fields before this one travel in enters.
    pub enter_end: usize,
    /// The fields from `enter_end` to here travel to the owner.
    pub owner_end: usize,
    pub referable: bool,
    /// The field that turns its children.
    pub facing: Option<(usize, Facing)>,
    pub mask_field: Option<usize>,
    pub team_field: Option<usize>,
    /// The fields that go to its team, a bit each.
    pub team_fields: u64,
    /// Likewise for its lists, maps and other containers, whose updates can leave out what a client has.
    pub container_fields: u64,
    pub sight: Option<f64>,
    /// If it is fogged: the column after its fields, which has the teams that light its tile.
    pub light_column: Option<usize>,
    /// Each set that its entities are members of, with the key field.
    pub memberships: Vec<(u8, usize)>,
    /// Each set whose regions its entities stand for, with the key and extent fields.
    pub regions: Vec<(u8, usize, usize)>,
    /// Archetypes that the same profiles observe, with the same bands, share a class, so that one bit test tells them from the rest.
    pub class: u8,
    /// The variants that observe it, a bit each.
    pub observers: Vec<u64>,
    /// The fields that decide who holds an entity or its group, a bit each.
    pub deciding_fields: u64,
    /// Likewise for its guarded fields, whose changes are encoded for each session.
    pub guarded_fields: u64,
}

impl ArchetypeRules {
    pub fn field_named(&self, name: &str) -> Option<usize> {
        self.fields.iter().position(|field| field.name == name)
    }

    /// A bit for each field.
    #[inline]
    pub fn all_fields(&self) -> u64 {
        !u64::MAX.unbounded_shl(self.fields.len() as u32)
    }

    #[inline]
    pub fn is_positioned(&self) -> bool {
        self.position != PositionKind::None
    }

    #[inline]
    pub fn is_moving(&self) -> bool {
        self.position == PositionKind::Moving
    }

    /// Whether a mask or fog can hide its entities.
    #[inline]
    pub fn is_masked(&self) -> bool {
        self.mask_field.is_some() || self.light_column.is_some()
    }

    /// Whether fog or rewinding must know where its entities are in each tick.
    pub fn is_tracked(&self) -> bool {
        self.is_rewound || self.sight.is_some() || self.light_column.is_some()
    }

    /// Whether every session that holds a `root` by geometry has a child of this archetype too, unless that is hidden by name.
    pub fn goes_with(&self, root: &Self) -> bool {
        !self.is_masked() && root.observers.iter().zip(&self.observers).all(|(theirs, ours)| theirs & !ours == 0)
    }

    /// One word for the visibility, two for each key, and one for the team if it has team fields.
    #[inline]
    pub fn mark_words(&self) -> usize {
        let others = 2 * self.memberships.len() + usize::from(self.team_fields != 0);
        if self.is_masked() || others > 0 { 1 + others } else { 0 }
    }

    pub(super) fn find_deciding_fields(&mut self) {
        let keys = self.memberships.iter().map(|&(_, key)| key);
        let regions = self.regions.iter().flat_map(|&(_, key, extent)| [key, extent]);
        let team = self.team_field.filter(|_| self.team_fields != 0 || self.light_column.is_some());
        let fields = keys.chain(regions).chain(self.mask_field).chain(team).chain(self.light_column);
        self.deciding_fields = fields.fold(0, |bits, field| bits | 1u64.unbounded_shl(field as u32));
    }

    /// The fields whose updates are the same for every holder.
    #[inline]
    pub fn shared_fields(&self) -> u64 {
        low_bits(self.update_end) & !self.guarded_fields
    }

    /// The fields whose changes some holders are sent.
    #[inline]
    pub fn updated_fields(&self) -> u64 {
        low_bits(self.update_end) | self.team_fields
    }

    /// The owner's fields among `fields`, renumbered from the first of them.
    #[inline]
    pub fn owner_fields(&self, fields: u64) -> u64 {
        (fields & low_bits(self.owner_end)).unbounded_shr(self.enter_end as u32)
    }

    pub(super) fn info(&self) -> ArchetypeInfo {
        let (fields, facing) = (infos(&self.fields), self.facing.map(|(field, _)| field));
        ArchetypeInfo::new(&self.name, self.position, self.referable, fields, self.written_every, facing)
    }
}

#[inline]
fn low_bits(count: usize) -> u64 {
    !u64::MAX.unbounded_shl(count as u32)
}

#[derive(Clone)]
pub(crate) struct CommandRules {
    pub name: String,
    pub rate: Rate,
    pub roles: Vec<String>,
    pub any_realm: bool,
    pub is_input: bool,
    pub fields: Vec<FieldRules>,
}

impl CommandRules {
    pub(super) fn info(&self) -> CommandInfo {
        CommandInfo::new(&self.name, self.rate.per_second, infos(&self.fields), self.is_input)
    }
}

#[derive(Clone)]
pub(crate) struct EventRules {
    pub name: String,
    pub reliable: bool,
    pub fields: Vec<FieldRules>,
}

impl EventRules {
    pub(super) fn info(&self) -> EventInfo {
        EventInfo::new(&self.name, self.reliable, infos(&self.fields))
    }
}

fn infos(fields: &[FieldRules]) -> Vec<FieldInfo> {
    let info = |field: &FieldRules| {
        let mut info = FieldInfo::new(&field.name, field.to, field.field_type.clone(), field.is_smooth);
        info.default = field.default.clone();
        info
    };
    fields.iter().map(info).collect()
}

/// Whether a Rust type's declaration has the same fields, so that its indices are ours.
pub(crate) fn has_fields(ours: &[FieldRules], declared: &FieldDecls) -> bool {
    let declared = in_catalog_order(declared).into_iter().map(|(name, field)| (name, field.field_type.clone()));
    declared.eq(ours.iter().map(|field| (&field.name, field_type::as_declared(&field.field_type))))
}

pub(super) fn archetypes(schema: &Schema, mistakes: &mut Mistakes) -> Vec<ArchetypeRules> {
    let compile = |(name, declaration): (&String, &ArchetypeDecl)| {
        let blame = &mut mistakes.at(&["archetypes", name]);
        let fields = fields(schema, &declaration.fields, blame);
        refuse_defaults(&declaration.fields, blame);
        let end_of = |audience: Audience| fields.partition_point(|field| field.to <= audience);
        let mut motion_setting = |key: &str, value: Option<f64>| {
            let suits = value.is_none() || declaration.position == PositionKind::Moving;
            blame.require(suits, format!("`{key}` is only for a moving position: remove it"));
            value.inspect(|&value| blame.require_positive(key, value))
        };
        let max_speed = motion_setting("max_speed", declaration.max_speed);
        let tolerance = motion_setting("tolerance", declaration.tolerance).unwrap_or(DEFAULT_TOLERANCE);
        let written_every =
            motion_setting("written_every", declaration.written_every.map(f64::from)).unwrap_or(1.0) as u32;
        let problem = format!("`written_every` is over a second: make it at most {}", schema.tick_hz);
        blame.require(written_every <= schema.tick_hz.max(1), problem);
        let is_positioned = declaration.position != PositionKind::None;
        blame.require(is_positioned || !declaration.rewind, "`rewind` is only for a position: remove it");
        let team_fields = bits_of(&fields, |field| field.to == Audience::Team);
        check_sight(declaration, team_fields, blame);
        ArchetypeRules {
            name: name.clone(),
            is_rewound: declaration.rewind,
            position: declaration.position,
            detection: declaration.detection,
            max_speed,
            tolerance,
            // What is left must outlast a second of the rounding of a velocity.
            rounding: MOST_ROUNDING.min(VELOCITY_PARTS / (VELOCITY_PARTS + f64::from(schema.tick_hz))),
            written_every,
            marks: Marks::new(&infos(&fields)),
            fluid_fields: fluid_fields(&fields),
            fluid_place: (0, 0),
            update_end: end_of(Audience::All),
            enter_end: end_of(Audience::Enter),
            owner_end: end_of(Audience::Owner),
            referable: false,
            facing: declaration.facing.as_ref().and_then(|field| facing(field, is_positioned, &fields, blame)),
            mask_field: declaration
                .visibility
                .as_ref()
                .and_then(|it| mask_field("visibility mask", it, &fields, blame)),
            team_field: declaration.team.as_ref().and_then(|field| mask_field("team", field, &fields, blame)),
            team_fields,
            container_fields: bits_of(&fields, |field| field_type::is_container(&field.field_type)),
            sight: declaration.sight,
            light_column: declaration.fogged.then_some(fields.len()),
            memberships: Vec::new(),
            regions: Vec::new(),
            class: 0,
            observers: Vec::new(),
            deciding_fields: 0,
            guarded_fields: bits_of(&fields, |field| field.is_guarded),
            fields,
        }
    };
    let mut archetypes: Vec<_> = schema.archetypes.iter().map(compile).collect();
    let (fluid, width) =
        fluid_archetypes(&Vec::from_iter(archetypes.iter().take(u16::MAX.into()).map(ArchetypeRules::info)));
    (0..).zip(fluid).for_each(|(place, index)| archetypes[usize::from(index)].fluid_place = (place, width));
    archetypes
}

pub(super) fn bits_of(fields: &[FieldRules], is_wanted: impl Fn(&FieldRules) -> bool) -> u64 {
    (0..u64::BITS).zip(fields).filter(|(_, field)| is_wanted(field)).map(|(index, _)| 1 << index).sum()
}

fn check_sight(declaration: &ArchetypeDecl, team_fields: u64, blame: &mut Blame<'_>) {
    let &ArchetypeDecl { position, sight, fogged, ref team, ref fields, .. } = declaration;
    sight.into_iter().for_each(|sight| blame.require_positive("sight", sight));
    for (key, is_given) in [("sight", sight.is_some()), ("fogged", fogged)] {
        blame
            .require(!is_given || position != PositionKind::None, format!("`{key}` is only for a position: remove it"));
    }
    for (what, is_given) in [("`sight`", sight.is_some()), ("a field for the team", team_fields != 0)] {
        blame
            .require(!is_given || team.is_some(), format!("it has {what} and no team: name a u32 field as its `team`"));
    }
    blame.require(!fogged || fields.len() != MAX_FIELDS, "it is fogged, and has 64 fields: declare at most 63");
}

fn fluid_fields(fields: &[FieldRules]) -> u64 {
    let smooth = (0..u64::BITS).zip(fields).filter(|(_, field)| field.is_smooth && field.to == Audience::All);
    let (mut bits, mut bytes) = (0, 0);
    for (index, field) in smooth {
        bytes += field_type::max_width(&field.field_type);
        bits |= u64::from(bytes <= MOST_FLUID_BYTES) << index;
    }
    bits
}

fn facing(name: &str, is_positioned: bool, fields: &[FieldRules], blame: &mut Blame<'_>) -> Option<(usize, Facing)> {
    blame.require(is_positioned, "`facing` is only for a position: remove it");
    let index = blame.find("field", name, fields.iter().map(|field| &field.name))?;
    let facing = Facing::of(&fields[index].field_type);
    blame.require(
        facing.is_some(),
        format!("its facing, {name:?}, is of another type: make it an angle or a quaternion"),
    );
    blame.require(fields[index].to == Audience::All, format!("its facing, {name:?}, must go to all: remove its `to`"));
    Some((index, facing?))
}

fn mask_field(what: &str, name: &str, fields: &[FieldRules], blame: &mut Blame<'_>) -> Option<usize> {
    let index = blame.find("field", name, fields.iter().map(|field| &field.name))?;
    let is_mask = matches!(fields[index].field_type, FieldType::Int { bits: 32, signed: false, .. });
    blame.require(is_mask, format!("its {what}, {name:?}, is of another type: make it a u32"));
    Some(index)
}

pub(super) fn commands(schema: &Schema, mistakes: &mut Mistakes) -> Vec<CommandRules> {
    let mut commands = Vec::new();
    for (name, declaration) in &schema.commands {
        let blame = &mut mistakes.at(&["commands", name]);
        blame.require_positive("rate", declaration.rate);
        let fields = message_fields(schema, &declaration.fields, blame);
        let bytes = fields.iter().fold(0, |sum, field| field_type::max_width(&field.field_type).saturating_add(sum));
        blame.require(
            !declaration.input || bytes <= MOST_INPUT_BYTES,
            format!("its values can take {bytes} bytes, and an input's at most {MOST_INPUT_BYTES}: lower its caps"),
        );
        commands.push(CommandRules {
            name: name.clone(),
            rate: Rate { per_second: declaration.rate, depth: declaration.rate.max(1.0) },
            roles: declaration.roles.clone(),
            any_realm: declaration.any_realm,
            is_input: declaration.input,
            fields,
        });
    }
    commands
}

pub(super) fn events(schema: &Schema, mistakes: &mut Mistakes) -> Vec<EventRules> {
    let mut events = Vec::new();
    for (name, declaration) in &schema.events {
        let blame = &mut mistakes.at(&["events", name]);
        let fields = message_fields(schema, &declaration.fields, blame);
        refuse_defaults(&declaration.fields, blame);
        events.push(EventRules { name: name.clone(), reliable: declaration.reliable, fields });
    }
    events
}

fn message_fields(schema: &Schema, declared: &FieldDecls, blame: &mut Blame<'_>) -> Vec<FieldRules> {
    for (name, field) in declared {
        blame.require(field.to == Audience::All, format!("field {name:?}: `to` is only for archetypes: remove it"));
        let problem = format!("field {name:?}: `smooth` and `tolerance` are only for archetypes: remove them");
        blame.require(!field.smooth && field.tolerance.is_none(), problem);
    }
    fields(schema, declared, blame)
}

fn fields(schema: &Schema, declared: &FieldDecls, blame: &mut Blame<'_>) -> Vec<FieldRules> {
    blame.require(declared.len() <= MAX_FIELDS, format!("it has {} fields: declare at most 64", declared.len()));
    let mut fields = Vec::new();
    for (name, field) in in_catalog_order(declared) {
        let (mut zero, field_type) = (Vec::new(), field.wire_type());
        let checked = field_type::check(&field_type).map_err(|malformed| malformed.0.to_owned()).and_then(|()| {
            value::encode(&value::zero(&field_type), &field_type, &mut zero).map_err(|error| error.to_string())
        });
        let default = checked.and_then(|()| field.default.as_ref().map(|it| default_of(it, &field_type)).transpose());
        let default = default.map_err(|problem| blame.add(format!("field {name:?}: {problem}"))).unwrap_or_default();
        let refers = field_type::has_references(&field.field_type);
        blame
            .require(refers || field.targets.is_empty(), format!("field {name:?} is no reference: remove its targets"));
        let targets =
            field.targets.iter().filter_map(|target| blame.find("archetype", target, schema.archetypes.keys()));
        let targets = refers.then(|| targets.map(|index| index as u16).collect());
        let may_name = |name| field.targets.is_empty() || field.targets.contains(name);
        let is_masked = |target: &ArchetypeDecl| target.visibility.is_some() || target.fogged;
        let may_name_masked = refers && schema.archetypes.iter().any(|(name, it)| is_masked(it) && may_name(name));
        fields.push(FieldRules {
            may_name_masked,
            is_guarded: may_name_masked && field.to != Audience::None,
            name: name.clone(),
            field_type,
            to: field.to,
            is_smooth: field.smooth,
            tolerance: blend(name, field, blame).zip(field.tolerance),
            default,
            targets,
            zero,
        });
    }
    fields
}

/// A declared default, as a client reads it from the catalog.
fn default_of(declared: &Value, field_type: &FieldType) -> Result<Value, String> {
    let (mut bytes, mut names_any) = (Vec::new(), false);
    value::encode(declared, field_type, &mut bytes).map_err(|error| format!("its `default` does not fit: {error}"))?;
    value::for_each_reference(field_type, &bytes, |_, reference| names_any |= reference != Reference::NONE);
    if names_any {
        return Err("its `default` names an entity: leave that empty".to_owned());
    }
    value::decode(&mut Reader::new(&bytes), field_type).map_err(|malformed| malformed.0.to_owned())
}

fn refuse_defaults(declared: &FieldDecls, blame: &mut Blame<'_>) {
    for (name, _) in declared.iter().filter(|(_, field)| field.default.is_some()) {
        blame.add(format!("field {name:?}: `default` is only for commands: remove it"));
    }
}

/// Checks `smooth` and `tolerance`.
fn blend(name: &str, field: &FieldDecl, blame: &mut Blame<'_>) -> Option<Blend> {
    let blend = Blend::of(&field.field_type);
    let mut require = |is_right: bool, problem: &str| blame.require(is_right, format!("field {name:?}: {problem}"));
    require(
        blend.is_some() || !field.smooth && field.tolerance.is_none(),
        "`smooth` and `tolerance` are for a real number, an angle, a vector or a quaternion: remove them",
    );
    require(
        !field.smooth || field.to == Audience::All,
        "only a field that goes to all is drawn: remove `smooth` or `to`",
    );
    require(field.tolerance.is_none_or(|it| it >= 0.0 && it.is_finite()), "make `tolerance` finite and 0 or more");
    if let FieldType::Rotation(FloatType::Quantized { min, max, .. }) = field.wire_type() {
        require(min <= -1.0 && max >= 1.0, "a smooth quaternion needs the range from -1 to 1: widen it");
    }
    blend
}

/// Which of `count` archetypes some reference that travels can name.
pub(super) fn referable<'a>(records: impl Iterator<Item = &'a Vec<FieldRules>>, count: usize) -> Vec<bool> {
    let mut referable = vec![false; count];
    let travelling = records.flatten().filter(|field| field.to != Audience::None);
    for targets in travelling.filter_map(|field| field.targets.as_ref()) {
        if targets.is_empty() {
            referable.fill(true);
        }
        targets.iter().for_each(|&target| referable[usize::from(target)] = true);
    }
    referable
}
