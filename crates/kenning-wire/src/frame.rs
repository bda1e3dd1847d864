//! The header of a frame. It says only what differs from the frame before, so it is usually one byte.

use crate::codec::{Decoded, Put, Reader, require};
use crate::update::ID_BITS;

/// The bit of a message's type that makes it a frame. The others are its flags.
pub(crate) const FRAME: u8 = 0x80;
const RESET: u8 = 1;
const COMPLETE: u8 = 2;
const STEP: u8 = 4;
const FORMAT: u8 = 8;
const BLOCKS: u8 = 16;

/// How a link's frames are to be read, until one says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FrameFormat {
    /// How many ticks a frame's leading updates cover.
    pub span: u32,
    /// The width of an id in an update.
    pub id_bits: u8,
}

impl FrameFormat {
    /// What a link starts with.
    pub const FIRST: Self = Self { span: 1, id_bits: 7 };
}

impl Default for FrameFormat {
    fn default() -> Self {
        Self::FIRST
    }
}

/// All that comes before a frame's update records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FrameHeader {
    /// The new epoch, if it is a reset.
    pub reset: Option<u8>,
    /// Whether the view is whole.
    pub complete: bool,
    /// The ticks since the link's last frame.
    pub step: u32,
    /// From this frame on.
    pub format: FrameFormat,
    /// The length of the update records, if blocks follow them.
    pub records: Option<usize>,
}

impl FrameHeader {
    /// The most bytes that one takes.
    pub const LONGEST: usize = 18;

    /// Appends it, for a link that had the format `old`.
    #[inline]
    pub fn put(&self, old: FrameFormat, out: &mut impl Put) {
        let (has_step, has_format) = (self.step != self.format.span, self.format != old);
        let flags = [
            (RESET, self.reset.is_some()),
            (COMPLETE, self.complete),
            (STEP, has_step),
            (FORMAT, has_format),
            (BLOCKS, self.records.is_some()),
        ];
        out.u8(flags.into_iter().fold(FRAME, |flags, (flag, is_set)| flags | (flag * u8::from(is_set))));
        self.reset.into_iter().for_each(|epoch| out.u8(epoch));
        if has_format {
            out.var(self.format.span);
            out.u8(self.format.id_bits);
        }
        if has_step {
            out.var(self.step);
        }
        self.records.into_iter().for_each(|length| out.size(length));
    }

    /// Reads one from the start of a frame's body, on a link that has `format`.
    pub fn read(reader: &mut Reader<'_>, mut format: FrameFormat) -> Decoded<Self> {
        let flags = reader.u8()?;
        require(flags & FRAME != 0, "parts make up something that is no frame")?;
        let reset = (flags & RESET != 0).then(|| reader.u8()).transpose()?;
        if flags & FORMAT != 0 {
            format = FrameFormat { span: reader.var32()?, id_bits: reader.u8()? };
            require(format.span != 0, "updates cover no ticks")?;
            require(u32::from(format.id_bits) <= ID_BITS, "ids are over 29 bits wide")?;
        }
        let step = if flags & STEP != 0 { reader.var32()? } else { format.span };
        require(step != 0, "a frame's tick does not advance")?;
        let records = (flags & BLOCKS != 0).then(|| reader.var32()).transpose()?.map(|length| length as usize);
        Ok(Self { reset, complete: flags & COMPLETE != 0, step, format, records })
    }
}
