//! What a server's datagram starts with, and what a client answers.

mod receipts;

use std::time::Duration;

pub use self::receipts::Receipts;
use crate::catalog::ArchetypeInfo;
use crate::codec::{Decoded, Put, Reader, require};
use crate::declare::PositionKind;
use crate::message::{put_time, read_time};
use crate::update::ID_BITS;

/// A link whose datagrams hold less has none.
pub const LEAST_SIZE: usize = 512;
/// How many numbered datagrams one tick can have.
pub const MOST_PIECES: u8 = 64;

/// All that comes before a datagram's blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Header {
    /// It only asks for a Receipt.
    Probe {
        /// When it was sent.
        tick: u64,
    },
    /// Nothing has changed.
    Beat(Place),
    /// Blocks follow.
    Piece {
        /// What it shares with the others of its tick.
        place: Place,
        /// Which of them it is.
        piece: u8,
        /// The width of an id in its records.
        id_bits: u8,
    },
}

/// Where a tick's datagrams stand among all that a link is sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    /// The client must have this one. It is above 0.
    pub base: u64,
    /// No earlier than that.
    pub tick: u64,
    /// How many numbered datagrams came before this tick's.
    pub first: u64,
    /// The tick of the last frame that was sent.
    pub frame_tick: u64,
}

impl Header {
    /// The most bytes that one takes.
    pub const LONGEST: usize = 31;

    /// When it was sent.
    pub fn tick(&self) -> u64 {
        match *self {
            Self::Probe { tick } | Self::Beat(Place { tick, .. }) | Self::Piece { place: Place { tick, .. }, .. } => {
                tick
            }
        }
    }

    /// Appends it.
    #[inline]
    pub fn put(&self, out: &mut Vec<u8>) {
        let (Self::Beat(place) | Self::Piece { place, .. }) = self else {
            out.u8(0);
            return out.var(self.tick());
        };
        out.var(place.base);
        out.var(place.tick - place.base);
        out.var(place.first);
        out.var((place.tick - place.frame_tick).min(u32::MAX.into()));
        if let Self::Piece { piece, id_bits, .. } = *self {
            out.raw(&[piece, id_bits]);
        }
    }

    /// Reads one from the start of a datagram.
    pub fn read(reader: &mut Reader<'_>) -> Decoded<Self> {
        let base = reader.var53()?;
        let tick = base + reader.var53()?;
        require(tick >> 53 == 0, "a datagram's tick is over 53 bits")?;
        if base == 0 {
            return Ok(Self::Probe { tick });
        }
        let (first, lag) = (reader.var53()?, u64::from(reader.var32()?));
        require(lag <= tick, "a datagram follows a frame from before the first tick")?;
        let place = Place { base, tick, first, frame_tick: tick - lag };
        if reader.is_empty() {
            return Ok(Self::Beat(place));
        }
        let [piece, id_bits] = reader.array()?;
        require(piece < MOST_PIECES, "a tick has over 64 datagrams")?;
        require(u32::from(id_bits) <= ID_BITS, "ids are over 29 bits wide")?;
        Ok(Self::Piece { place, piece, id_bits })
    }
}

/// What a client has had of a link's frames and datagrams.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Receipt {
    /// The tick of the last frame.
    pub applied_tick: u64,
    /// Whether any held entity has a velocity.
    pub holds_motion: bool,
    /// The greatest tick of any datagram.
    pub heard_tick: u64,
    /// The time since that came.
    pub delay: Duration,
    /// Every number below this has come, or is lost.
    pub next: u64,
    /// None from this one on is lost.
    pub lost: u64,
    /// How many are.
    pub missing: u64,
}

impl Receipt {
    pub(crate) fn put(&self, out: &mut Vec<u8>) {
        out.var(self.applied_tick);
        out.u8(self.holds_motion.into());
        out.var(self.heard_tick);
        put_time(self.delay, out);
        [self.next, self.lost, self.missing].into_iter().for_each(|number| out.var(number));
    }

    #[inline]
    pub(crate) fn read(reader: &mut Reader<'_>) -> Decoded<Self> {
        Ok(Self {
            applied_tick: reader.var53()?,
            holds_motion: reader.u8()? & 1 != 0,
            heard_tick: reader.var53()?,
            delay: read_time(reader)?,
            next: reader.var53()?,
            lost: reader.var53()?,
            missing: reader.var53()?,
        })
    }
}

/// The indices of the archetypes that motion records can be about, and the width of a place among them.
pub fn fluid_archetypes(archetypes: &[ArchetypeInfo]) -> (Vec<u16>, u32) {
    let is_fluid =
        |it: &ArchetypeInfo| it.position == PositionKind::Moving || it.fields.iter().any(|field| field.smooth);
    let fluid: Vec<u16> = (0..).zip(archetypes).filter(|(_, it)| is_fluid(it)).map(|(index, _)| index).collect();
    let width = usize::BITS - fluid.len().saturating_sub(1).leading_zeros();
    (fluid, width)
}
