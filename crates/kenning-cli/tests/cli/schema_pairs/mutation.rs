//! Seeded schemas, and the changes that a game's update makes to them.

use std::collections::BTreeMap;

use fastrand::Rng;
use kenning::{ArchetypeDecl, Audience, CommandDecl, EventDecl, FieldDecl, FieldType, FloatType, PositionKind};
use kenning_wire::declare::FieldDecls;
use kenning_wire::field_type::required;
use serde::Serialize;

use super::samples::{SHARED_VARIANT, sample};

pub const NAMES: [&str; 3] = ["A", "B", "C"];
/// The only command that is ever an input, since that must be small.
pub const STEP: &str = "Step";
/// The field by which a group delivers a positionless archetype.
pub const KEY: &str = "key";

#[derive(Clone, Default, Serialize)]
pub struct World {
    pub archetypes: BTreeMap<String, ArchetypeDecl>,
    pub commands: BTreeMap<String, CommandDecl>,
    pub events: BTreeMap<String, EventDecl>,
}

impl World {
    pub fn random(rng: &mut Rng) -> Self {
        let mut world = Self::default();
        (0..6).for_each(|index| world.toggle(rng, index % 3, NAMES[index / 3]));
        let mut step = CommandDecl::default().field("far", FieldType::Bool);
        step.input = rng.bool();
        world.commands.insert(STEP.into(), step);
        world
    }

    pub fn file(&self) -> String {
        format!(
            "tick_hz = 20\nrealms.land = {{ min = [0, 0], max = [64, 64], cell = 16 }}\n{}",
            toml::to_string(self).unwrap()
        )
    }

    /// Adds an archetype, a command or an event, or removes the one of that name.
    fn toggle(&mut self, rng: &mut Rng, kind: usize, name: &str) {
        fn toggle<T>(items: &mut BTreeMap<String, T>, name: &str, item: T) {
            if items.remove(name).is_none() {
                items.insert(name.into(), item);
            }
        }
        let fields: FieldDecls = (0..3).map(|_| (part_name(rng), field_type(rng, 3).into())).collect();
        let (mut archetype, mut command) = (ArchetypeDecl::new(position(rng)), CommandDecl::default());
        let mut event = EventDecl::default();
        [archetype.fields, command.fields, event.fields] = [fields.clone(), fields.clone(), fields];
        let key = FieldDecl::from(FieldType::Int { bits: 32, signed: false, variable: false }).to(Audience::None);
        match kind {
            0 => toggle(&mut self.archetypes, name, archetype.field(KEY, key)),
            1 => toggle(&mut self.commands, name, command),
            _ => toggle(&mut self.events, name, event),
        }
    }

    pub fn mutated(mut self, rng: &mut Rng) -> Self {
        let (kind, name, roll) = ([0, 1, 1, 2][rng.usize(..4)], NAMES[rng.usize(..2)], rng.u8(..40));
        let fields = match (roll, kind) {
            (0, _) => {
                self.commands.entry(STEP.into()).and_modify(|step| step.input ^= true);
                None
            }
            (1 | 2, _) => {
                self.archetypes.entry(name.into()).and_modify(|archetype| archetype.position = position(rng));
                None
            }
            (3..6, _) => {
                let name = NAMES[rng.usize(..3)];
                self.toggle(rng, kind, name);
                None
            }
            (_, 0) => self.archetypes.get_mut(name).map(|it| &mut it.fields),
            (_, 1) => self.commands.get_mut(name).map(|it| &mut it.fields),
            _ => self.events.get_mut(name).map(|it| &mut it.fields),
        };
        let Some(fields) = fields else { return self };
        let name = part_name(rng);
        let mut field = match fields.remove(&name) {
            Some(_) if roll < 12 => return self,
            Some(mut field) => {
                mutate(rng, &mut field.field_type);
                field
            }
            None => field_type(rng, 2).into(),
        };
        field.default = (kind == 1 && rng.bool()).then(|| sample(&field.field_type, None, "default", false));
        if kind == 0 && rng.u8(..3) == 0 {
            field.to = [Audience::All, Audience::Enter, Audience::None][rng.usize(..3)];
        }
        fields.insert(name, field);
        self
    }
}

fn part_name(rng: &mut Rng) -> String {
    rng.char('p'..='s').into()
}

fn position(rng: &mut Rng) -> PositionKind {
    [PositionKind::None, PositionKind::Static, PositionKind::Moving][rng.usize(..3)]
}

fn float(rng: &mut Rng) -> FloatType {
    let quantized = FloatType::Quantized { min: rng.i8(-9..0).into(), max: 2.0, bits: rng.u8(12..20) };
    [FloatType::F16, FloatType::F32, FloatType::F64, quantized][rng.usize(..4)]
}

/// The first three kinds can be keys.
fn plain_type(rng: &mut Rng, kind: u8) -> FieldType {
    match kind {
        0 => FieldType::Int { bits: 8 << rng.u8(..4), signed: rng.bool(), variable: rng.bool() },
        1 => {
            let mut names = Vec::from_iter(["x", "y", "z"].into_iter().filter(|_| rng.bool()).map(str::to_owned));
            names.push(SHARED_VARIANT.into());
            rng.shuffle(&mut names);
            FieldType::Enum(names)
        }
        2 => FieldType::String { cap: rng.u32(8..20) },
        3 => FieldType::Float(float(rng)),
        4 => FieldType::Angle { bits: rng.u8(8..20) },
        5 => FieldType::Vec2(float(rng)),
        6 => FieldType::Vec3(float(rng)),
        7 => FieldType::Quat(float(rng)),
        8 => FieldType::Bytes { cap: rng.u32(8..20) },
        9 => FieldType::Bool,
        10 => FieldType::Reference,
        11 => FieldType::Box,
        _ => FieldType::Ball,
    }
}

fn key_type(rng: &mut Rng) -> Box<FieldType> {
    let kind = rng.u8(..3);
    plain_type(rng, kind).into()
}

fn sequence(rng: &mut Rng, of: Box<FieldType>) -> FieldType {
    if rng.bool() { FieldType::List { cap: rng.u32(1..5), of } } else { FieldType::Array { len: rng.u32(2..4), of } }
}

fn field_type(rng: &mut Rng, depth: u8) -> FieldType {
    let inner = |rng: &mut Rng| field_type(rng, depth - 1);
    match if depth == 0 { 9 } else { rng.u8(..10) } {
        0 | 1 => {
            let of = inner(rng).into();
            sequence(rng, of)
        }
        2 | 3 => FieldType::Struct(Vec::from_iter(BTreeMap::from_iter((0..3).map(|_| (part_name(rng), inner(rng)))))),
        4 => FieldType::Map { cap: rng.u32(1..5), key: key_type(rng), of: inner(rng).into() },
        5 => FieldType::Optional(required(&inner(rng)).clone().into()),
        _ => {
            let kind = if rng.bool() { rng.u8(..4) } else { rng.u8(..13) };
            plain_type(rng, kind)
        }
    }
}

/// Changes one part of a type, most often within its kind.
fn mutate(rng: &mut Rng, it: &mut FieldType) {
    use FieldType::*;
    match (&mut *it, rng.u8(..12)) {
        (_, 0) => *it = field_type(rng, 1),
        (Optional(of), 1..4) => *it = (**of).clone(),
        (Optional(of), _) => {
            mutate(rng, of);
            **of = required(of).clone();
        }
        (_, 1) => *it = Optional(it.clone().into()),
        (List { of, .. } | Array { of, .. }, 2..7) => *it = sequence(rng, of.clone()),
        (Map { key, .. }, 2..4) => *key = key_type(rng),
        (Map { key, cap, .. }, 4..6) => (**key, *cap) = (same_kind(rng, key), rng.u32(1..5)),
        (List { of, .. } | Array { of, .. } | Map { of, .. }, _) => mutate(rng, of),
        (Struct(members), roll) => {
            let name = part_name(rng);
            match members.binary_search_by(|(other, _)| other.cmp(&name)) {
                Ok(index) if roll < 5 && members.len() > 1 => _ = members.remove(index),
                Ok(index) => mutate(rng, &mut members[index].1),
                Err(index) => members.insert(index, (name, field_type(rng, 1))),
            }
        }
        _ => *it = same_kind(rng, it),
    }
}

fn same_kind(rng: &mut Rng, plain: &FieldType) -> FieldType {
    let mut others = (0..13).map(|kind| plain_type(rng, kind));
    others.find(|other| std::mem::discriminant(other) == std::mem::discriminant(plain)).unwrap()
}
