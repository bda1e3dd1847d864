//! The archetypes. The model keeps every field as a `u64`.

use fastrand::Rng;
use kenning_wire::declare::{ArchetypeDecl, Audience, Detection, FieldDecl, PositionKind};
use kenning_wire::field_type::FieldType;
use kenning_wire::value::{Reference, Value};

use crate::bags;
use crate::dice::Dice;
use crate::features::Features;

pub const WALKER: usize = 0;
pub const DRONE: usize = 1;
pub const HOUSE: usize = 2;
pub const ITEM: usize = 3;
pub const TOWN: usize = 4;
/// Nothing but its name ever hides it.
pub const BIRD: usize = 5;
/// These two see far, and are few.
pub const SCOUT: usize = 6;
pub const TOWER: usize = 7;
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
    /// Up to two references: see [`Field::slots`].
    Crew,
    /// A reference that travels only on enter.
    Maker,
    /// A reference to a bird.
    Omen,
    /// A reference for the owner.
    Pet,
    /// For the team.
    Ammo,
    /// A reference for the team.
    Prey,
    /// See [`bags`](crate::bags). These are for all, for the owner and for the team.
    Bag,
    Pouch,
    Locker,
    Mask,
    Team,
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
        [
            "uid", "stamp", "secret", "health", "yaw", "name", "big", "friend", "crew", "maker", "omen", "pet", "ammo",
            "prey", "bag", "pouch", "locker", "mask", "team", "town", "stall", "bazaar",
        ][self as usize]
    }

    /// The kinds that it may name, if it is a reference.
    pub fn targets(self) -> &'static [usize] {
        match self {
            Self::Friend | Self::Crew | Self::Maker | Self::Pet | Self::Prey => &REFERABLE,
            Self::Omen => &[BIRD],
            _ => &[],
        }
    }

    /// The serials in a reference, or in a list of them, which has its length in two bits and then each in 31.
    pub fn slots(self, bits: u64) -> impl Iterator<Item = u64> {
        let count = if self == Self::Crew { bits & 3 } else { 1 };
        (0..count).map(move |slot| if self == Self::Crew { bits >> (2 + 31 * slot) & ((1 << 31) - 1) } else { bits })
    }

    pub fn with_slots(self, serials: impl Iterator<Item = u64>) -> u64 {
        let pack =
            |(slot, serial): (u64, u64)| if self == Self::Crew { 1 + (serial << (2 + 31 * slot)) } else { serial };
        (0..).zip(serials).map(pack).sum()
    }

    pub fn value(self, bits: u64) -> Value {
        match self {
            Self::Name => Value::String("é".repeat(bits as usize)),
            Self::Yaw => Value::Float(std::f64::consts::TAU * (bits as f64 / 256.0)),
            Self::Bag | Self::Pouch | Self::Locker => bags::value(self, bits),
            Self::Big | Self::Stall => Value::Int(bits as i64),
            Self::Crew => Value::List(self.slots(bits).map(|serial| Self::Friend.value(serial)).collect()),
            Self::Friend | Self::Maker | Self::Omen | Self::Pet | Self::Prey => {
                Value::Reference(Reference::from_serial(bits))
            }
            _ => Value::UInt(bits),
        }
    }

    /// Most ranges are small, so that a field often goes back to a value that it had.
    pub fn draw(self, rng: &mut Rng) -> u64 {
        match self {
            Self::Uid | Self::Friend | Self::Crew | Self::Maker | Self::Omen | Self::Pet | Self::Prey => 0,
            Self::Stamp | Self::Secret => rng.u64(..1000),
            Self::Health | Self::Ammo | Self::Bazaar => rng.u64(..4),
            Self::Yaw => rng.u64(..256),
            Self::Name => rng.u64(..9),
            Self::Big | Self::Bag | Self::Pouch | Self::Locker => rng.u64(..),
            Self::Mask => rng.pick(&[0, 0, 0, 0, 1, 2, 3, 1 << 31]),
            Self::Team if rng.one_in(60) => u32::MAX.into(),
            Self::Team => rng.pick(&[0, 0, 1, 1, 2, 2, 3, 4, 1 << 31]),
            Self::Town => rng.u64(..=TOWN_KEYS) * u64::from(rng.bool()),
            Self::Stall => (rng.i64(-6..=6) * i64::from(rng.bool())) as u64,
        }
    }

    pub fn declaration(self) -> FieldDecl {
        let integer = |bits, signed, variable| FieldType::Int { bits, signed, variable }.into();
        match self {
            Self::Uid | Self::Stamp | Self::Town => integer(32, false, true),
            Self::Secret | Self::Health | Self::Ammo => integer(16, false, false),
            Self::Yaw => FieldDecl::from(FieldType::Angle { bits: 8 }).smooth(),
            Self::Name => FieldType::String { cap: 16 }.into(),
            Self::Big => integer(64, true, false),
            Self::Bag | Self::Pouch | Self::Locker => bags::field_type(self).into(),
            Self::Omen => FieldDecl::from(FieldType::Reference).target("bird"),
            Self::Crew => {
                let list = FieldType::List { cap: 2, of: FieldType::Reference.into() };
                ["walker", "house", "item"].into_iter().fold(list.into(), FieldDecl::target)
            }
            Self::Friend | Self::Maker | Self::Pet | Self::Prey => {
                ["walker", "house", "item"].into_iter().fold(FieldType::Reference.into(), FieldDecl::target)
            }
            Self::Mask | Self::Team => integer(32, false, false),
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
    pub sight: Option<f64>,
    pub is_fogged: bool,
}

impl Kind {
    pub fn draw_all(rng: &mut Rng, has_masks: bool, features: Features, extras: usize) -> Vec<Self> {
        use Field::*;
        use PositionKind::{Moving, Static};
        let town_position = rng.pick(&[Static, Static, PositionKind::None]);
        let mut kind = |name: &str, position, fields: &[Field], sights: &[f64]| {
            let tolerance = if position == Moving { rng.pick(&[0.05, 0.05, 0.01, 0.5]) } else { 0.05 };
            let audience = |&field| match field {
                Uid | Stamp | Maker => (field, Audience::Enter),
                Secret | Pet | Pouch => (field, Audience::Owner),
                Ammo | Prey | Locker => (field, Audience::Team),
                Team if features.team_fields && rng.one_in(3) => (field, Audience::Team),
                Mask | Team | Town | Stall | Bazaar => (field, rng.pick(&[Audience::All, Audience::None])),
                _ => (field, Audience::All),
            };
            let is_used = |field: &&Field| match field {
                Mask => has_masks,
                Team => features.team_fields || features.fog,
                Ammo | Prey => features.team_fields,
                Bag | Pouch => features.bags,
                Locker => features.bags && features.team_fields,
                _ => true,
            };
            let bags = if fields.contains(&Secret) { &[Bag, Pouch, Locker][..] } else { &[] };
            let fields = fields.iter().chain(bags).filter(is_used).chain(&[Uid]).map(audience).collect();
            let sight = rng.choice(sights).copied().filter(|&sight| features.fog && sight > 0.0);
            let is_fogged = features.fog && position != PositionKind::None && name != "bird" && !rng.one_in(3);
            Self { name: name.to_owned(), position, tolerance, fields, sight, is_fogged }
        };
        let walker =
            [Stamp, Secret, Health, Yaw, Name, Big, Friend, Maker, Omen, Pet, Ammo, Prey, Mask, Team, Town, Stall];
        let item = [Stamp, Secret, Health, Yaw, Name, Friend, Crew, Pet, Ammo, Prey, Mask, Team, Town, Stall, Bazaar];
        let house = [Stamp, Secret, Health, Name, Crew, Omen, Pet, Ammo, Mask, Team, Town, Bazaar];
        let mut kinds = vec![
            kind("walker", Moving, &walker, &[0.0, 1.5, 6.0]),
            kind("drone", Moving, &[Yaw, Health, Ammo, Mask, Team, Town], &[0.0, 8.0]),
            kind("house", Static, &house, &[0.0, 0.0, 4.0]),
            kind("item", PositionKind::None, &item, &[]),
            kind("town", town_position, &[Mask, Team, Town], &[]),
            kind("bird", Moving, &[], &[]),
            kind("scout", Moving, &[Team], &[10.0, 21.0, 35.0]),
            kind("tower", Static, &[Ammo, Team], &[20.0, 63.0, 112.0, 113.5]),
        ];
        let extra = |extra: usize| kind(&format!("extra{extra}"), [Moving, Static][extra % 2], &[Health], &[]);
        kinds.extend((0..extras).map(extra));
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
        if self.has(Field::Team) {
            archetype = archetype.team(Field::Team.name());
        }
        if self.has(Field::Yaw) && self.position != PositionKind::None {
            archetype = archetype.facing(Field::Yaw.name());
        }
        if self.is_fogged {
            archetype = archetype.fogged();
        }
        archetype = self.sight.into_iter().fold(archetype, ArchetypeDecl::sight);
        archetype.detection(if index == DRONE { Detection::Automatic } else { Detection::Explicit })
    }
}
