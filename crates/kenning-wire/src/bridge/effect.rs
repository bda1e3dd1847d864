//! What a difference does to a client.

use super::{Change, Difference, Kind, Side};
use crate::field_type::{FieldType, FloatType, required};
use crate::value::integer_range;

/// What a difference does to a client, with the cause in words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// It plays as it was built to.
    None,
    /// It plays, and something is missing or can fail.
    Degrades(&'static str),
    /// Its handshake fails.
    Breaks(&'static str),
}

impl Difference {
    /// What it does to a client with the declarations of one side, on a server with the other's.
    pub fn effect(&self, client: Side) -> Effect {
        let is_sent = self.kind == Kind::Command;
        let writer = if is_sent { client as usize } else { 1 - client as usize };
        match &self.change {
            Change::Declaration(side) if *side == client => match self.kind {
                Kind::Archetype => Effect::Degrades("it has no entities"),
                Kind::Command => Effect::Degrades("sending it fails at once, by name"),
                Kind::Event => Effect::Degrades("it never comes"),
                Kind::GroupSet => Effect::Degrades("asking for it fails at once, by name"),
                Kind::World | Kind::RealmKind | Kind::Profile => Effect::None,
            },
            Change::Field { side, travels: true, .. } if *side == client => {
                Effect::Degrades(if is_sent { "it is left out of what they send" } else { "it is absent" })
            }
            Change::Field { has_fallback: false, .. } if is_sent => {
                Effect::Breaks("the server needs a value, and it has no default and is no optional")
            }
            Change::Variant(side, _) if *side as usize == writer => {
                Effect::Degrades(if is_sent { "sending that value fails at once" } else { "that value is unknown" })
            }
            Change::Unbridged(_) => Effect::Breaks("the types do not bridge"),
            Change::Bridged(types) => match (excess(&types[writer], &types[1 - writer]), is_sent) {
                (Excess::None, _) => Effect::None,
                (_, true) => Effect::Degrades("sending a value that does not fit the server's type fails at once"),
                (Excess::PastType, _) => Effect::Degrades("a value that their own type cannot hold is absent"),
                (Excess::PastLimit, _) => Effect::Degrades("they can read values past their own cap or range"),
            },
            Change::Setting { effects, .. } => effects[client as usize],
            Change::Declaration(_) | Change::Field { .. } | Change::Variant(..) | Change::Order => Effect::None,
        }
    }
}

/// How far one type's values can go past another's that it bridges to.
enum Excess {
    None,
    /// Past a cap or a range, which a language's types do not have.
    PastLimit,
    PastType,
}

fn excess(from: &FieldType, to: &FieldType) -> Excess {
    use FieldType::*;
    let past = |is_past, excess| if is_past { excess } else { Excess::None };
    match (from, required(to)) {
        (Optional(_), _) if !matches!(to, Optional(_)) => Excess::PastType,
        (Optional(from), to) => excess(from, to),
        (&Int { bits, signed, .. }, &Int { bits: to_bits, signed: to_signed, .. }) => {
            past(!is_within(integer_range(bits, signed), integer_range(to_bits, to_signed)), Excess::PastType)
        }
        (Float(from) | Vec2(from) | Vec3(from) | Quat(from), Float(to) | Vec2(to) | Vec3(to) | Quat(to)) => {
            let is_past_f32 = *to != FloatType::F64 && !is_within(range(*from), range(FloatType::F32));
            past(!is_within(range(*from), range(*to)), if is_past_f32 { Excess::PastType } else { Excess::PastLimit })
        }
        (List { .. }, Array { .. }) => Excess::PastType,
        (
            String { cap } | Bytes { cap } | List { cap, .. } | Map { cap, .. },
            String { cap: most } | Bytes { cap: most } | List { cap: most, .. } | Map { cap: most, .. },
        ) => past(cap > most, Excess::PastLimit),
        _ => Excess::None,
    }
}

fn is_within<T: PartialOrd>((min, max): (T, T), (outer_min, outer_max): (T, T)) -> bool {
    outer_min <= min && max <= outer_max
}

fn range(float: FloatType) -> (f64, f64) {
    let most = match float.as_declared() {
        FloatType::Quantized { min, max, .. } => return (min, max),
        FloatType::F16 => half::f16::MAX.into(),
        FloatType::F32 => f32::MAX.into(),
        _ => f64::MAX,
    };
    (-most, most)
}
