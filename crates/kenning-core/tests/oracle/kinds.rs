//! The archetypes. The model keeps every field as a `u64`.

use fastrand::Rng;
use kenning_wire::declare::{ArchetypeDecl, Audience, Detection, FieldDecl, PositionKind};
use kenning_wire::field_type::FieldType;
use kenning_wire::value::{Reference, Value};

use crate::dice::Dice;

pub const WALKER: usize = 0;
pub const DRONE: usize = 1;
pub const HOUSE: usize = 2;
pub const ITEM: usize = 3;
pub const TOWN: usize = 4;
pub const REFERABLE: [usize; 3] = [WALKER, HOUSE, ITEM];
/// In metres a second.
pub const TOP_SPEED: f64 = 40.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Field {
    /// The model's own name for the entity.
    Uid,
    Stamp,
    Secret,
    Health,
    /// Smooth, in 256ths of a turn.
    Yaw,
    Name,
    Big,
    Friend,
    Mask,
    /// The key of the region set.
    Town,
    /// The key of the explicit set, which is signed.
    Stall,
    /// The key of the shared set.
    Bazaar,
}

pub const FIELDS: usize = Field::Bazaar as usize + 1;
/// Each set is named for its key.
pub const SETS: [Field; 3] = [Field::Town, Field::Stall, Field::Bazaar];
pub const SHARED_KEY: u64 = 2;
pub const TOWN_KEYS: u64 = 14;

impl Field {
    pub fn name(self) -> &'static str {
        ["uid", "stamp", "secret", "health", "yaw", "name", "big", "friend", "mask", "town", "stall", "bazaar"]
            [self as usize]
    }

    pub fn value(self, bits: u64) -> Value {
        match self {
            Self::Name => Value::String("é".repeat(bits as usize)),
            Self::Yaw => Value::Float(std::f64::consts::TAU * (bits as f64 / 256.0)),
            Self::Big | Self::Stall => Value::Int(bits as i64),
            Self::Friend => Value::Reference(Reference::from_serial(bits)),
            _ => Value::UInt(bits),
        }
    }

    /// Most ranges are small, so that a field often goes back to a value that it had.
    pub fn draw(self, rng: &mut Rng) -> u64 {
        match self {
            Self::Uid | Self::Friend => 0,
            Self::Stamp | Self::Secret => rng.u64(..1000),
            Self::Health | Self::Bazaar => rng.u64(..4),
            Self::Yaw => rng.u64(..256),
            Self::Name => rng.u64(..9),
            Self::Big => rng.u64(..),
            Self::Mask => rng.pick(&[0, 0, 0, 0, 1, 2, 3, 1 << 31]),
            Self::Town => rng.u64(..=TOWN_KEYS) * u64::from(rng.bool()),
            Self::Stall => (rng.i64(-6..=6) * i64::from(rng.bool())) as u64,
        }
    }

    pub fn declaration(self) -> FieldDecl {
        let integer = |bits, signed, variable| FieldType::Int { bits, signed, variable }.into();
        match self {
            Self::Uid | Self::Stamp | Self::Town => integer(32, false, true),
            Self::Secret | Self::Health => integer(16, false, false),
            Self::Yaw => FieldDecl::from(FieldType::Angle { bits: 8 }).smooth(),
            Self::Name => FieldType::String { cap: 16 }.into(),
            Self::Big => integer(64, true, false),
            Self::Friend => {
                ["walker", "house", "item"].into_iter().fold(FieldType::Reference.into(), FieldDecl::target)
            }
            Self::Mask => integer(32, false, false),
            Self::Stall => integer(64, true, true),
            Self::Bazaar => integer(8, false, false),
        }
    }
}

#[derive(Debug)]
pub struct Kind {
    pub name: String,
    pub position: PositionKind,
    pub tolerance: f64,
    pub fields: Vec<(Field, Audience)>,
}

impl Kind {
    pub fn draw_all(rng: &mut Rng, has_masks: bool, extras: usize) -> Vec<Self> {
        use Field::*;
        use PositionKind::{Moving, Static};
        let town_position = rng.pick(&[Static, Static, PositionKind::None]);
        let mut kind = |name: &str, position, fields: &[Field]| {
            let tolerance = if position == Moving { rng.pick(&[0.05, 0.05, 0.01, 0.5]) } else { 0.05 };
            let audience = |&field| match field {
                Uid | Stamp => (field, Audience::Enter),
                Secret => (field, Audience::Owner),
                Mask | Town | Stall | Bazaar => (field, rng.pick(&[Audience::All, Audience::None])),
                _ => (field, Audience::All),
            };
            let fields =
                fields.iter().filter(|&&field| has_masks || field != Mask).chain(&[Uid]).map(audience).collect();
            Self { name: name.to_owned(), position, tolerance, fields }
        };
        let mut kinds = vec![
            kind("walker", Moving, &[Stamp, Secret, Health, Yaw, Name, Big, Friend, Mask, Town, Stall]),
            kind("drone", Moving, &[Yaw, Health, Mask, Town]),
            kind("house", Static, &[Stamp, Secret, Health, Name, Mask, Town, Bazaar]),
            kind("item", PositionKind::None, &[Stamp, Secret, Health, Yaw, Name, Friend, Mask, Town, Stall, Bazaar]),
            kind("town", town_position, &[Town]),
            kind("bird", Moving, &[]),
        ];
        kinds.extend((0..extras).map(|extra| kind(&format!("extra{extra}"), [Moving, Static][extra % 2], &[Health])));
        kinds
    }

    pub fn has(&self, field: Field) -> bool {
        self.fields.iter().any(|&(other, _)| other == field)
    }

    pub fn declaration(&self, index: usize) -> ArchetypeDecl {
        let mut archetype = ArchetypeDecl::new(self.position);
        for &(field, audience) in &self.fields {
            archetype = archetype.field(field.name(), field.declaration().to(audience));
        }
        if self.position == PositionKind::Moving {
            archetype = archetype.max_speed(TOP_SPEED).tolerance(self.tolerance);
        }
        if self.has(Field::Mask) {
            archetype = archetype.visibility(Field::Mask.name());
        }
        archetype.detection(if index == DRONE { Detection::Automatic } else { Detection::Explicit })
    }
}
