//! Text that people give us, and text that we show them.

pub use kenning_world::text::{abridge, printable, whole};

/// The text of a line, without a byte-order mark.
pub fn decode(bytes: &[u8], limit: u64) -> anyhow::Result<&str> {
    kenning_world::text::decode(bytes, limit).map_err(anyhow::Error::msg)
}

/// A mistake and its causes, each abridged.
pub fn describe(mistake: &anyhow::Error) -> String {
    mistake.chain().map(|cause| abridge(&cause.to_string())).collect::<Vec<_>>().join(": ")
}
