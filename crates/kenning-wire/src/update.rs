//! The parts of an update record around its motion: the id before it, and the marks of changed fields after it.

use crate::bits::{BitReader, BitWriter};
use crate::block::ID_LIMIT;
use crate::catalog::FieldInfo;
use crate::codec::Decoded;
use crate::declare::Audience;

/// The width that any id fits.
pub const ID_BITS: u32 = ID_LIMIT.ilog2();

/// Appends an id, for a link whose ids are `width` bits. One that does not fit is escaped.
#[inline(always)]
pub fn put_id(id: u32, width: u32, out: &mut BitWriter<'_>) {
    if (id + 1) >> width == 0 {
        out.bits(id + 1, width);
    } else {
        out.bits(0, width);
        out.bits(id, ID_BITS);
    }
}

/// Reads an id.
#[inline]
pub fn read_id(width: u32, bits: &mut BitReader<'_, '_>) -> Decoded<u32> {
    bits.bits(width)?.checked_sub(1).map_or_else(|| bits.bits(ID_BITS), Ok)
}

/// Which of an archetype's fields an update can bring, a bit each by their index in the catalog. Smooth ones change
/// often, so each has its own mark. The others share one, and have their own only when that is set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Marks {
    smooth: u64,
    others: u64,
}

impl Marks {
    /// For at most 64 fields.
    pub fn new(fields: &[FieldInfo]) -> Self {
        let mut marks = Self::default();
        for (index, field) in (0..u64::BITS).zip(fields).filter(|(_, field)| field.audience == Audience::All) {
            *(if field.smooth { &mut marks.smooth } else { &mut marks.others }) |= 1 << index;
        }
        marks
    }

    /// Appends the marks of the `changed` fields.
    #[inline(always)]
    pub fn put(self, changed: u64, out: &mut BitWriter<'_>) {
        self.put_smooth(changed, out);
        if self.others != 0 {
            out.flag(changed & self.others != 0);
        }
        if !self.others.is_power_of_two() && changed & self.others != 0 {
            for field in each(self.others) {
                out.flag(changed & field != 0);
            }
        }
    }

    /// The same for a motion record, which can have only smooth fields.
    #[inline(always)]
    pub fn put_smooth(self, changed: u64, out: &mut BitWriter<'_>) {
        for field in each(self.smooth) {
            out.flag(changed & field != 0);
        }
    }

    /// Reads the marks of a motion record.
    #[inline]
    pub fn read_smooth(self, bits: &mut BitReader<'_, '_>) -> Decoded<u64> {
        Self { others: 0, ..self }.read(bits)
    }

    /// Reads marks, and gives the fields that they name.
    #[inline]
    pub fn read(self, bits: &mut BitReader<'_, '_>) -> Decoded<u64> {
        let marked = |fields: u64, bits: &mut BitReader<'_, '_>| {
            each(fields).try_fold(0, |changed, field| Ok(if bits.flag()? { changed | field } else { changed }))
        };
        let smooth = marked(self.smooth, bits)?;
        Ok(match self.others {
            others if others == 0 || !bits.flag()? => smooth,
            others if others.is_power_of_two() => smooth | others,
            others => smooth | marked(others, bits)?,
        })
    }
}

/// Each set bit by itself, lowest first.
#[inline(always)]
fn each(mut bits: u64) -> impl Iterator<Item = u64> {
    std::iter::from_fn(move || {
        let lowest = bits & bits.wrapping_neg();
        bits ^= lowest;
        (lowest != 0).then_some(lowest)
    })
}
