//! The catalog, codecs and messages that both ends of a Kenning link share. `docs/reference/protocol.md` is their specification.
//!
//! Applications use the `kenning` crate, which re-exports the stable part of this one.

pub mod bits;
pub mod blend;
pub mod block;
pub mod bridge;
pub mod catalog;
pub mod change;
pub mod codec;
pub mod codes;
pub mod datagram;
pub mod declare;
pub mod exact;
pub mod excerpt;
pub mod field_type;
pub mod frame;
pub mod input;
pub mod message;
pub mod motion;
pub mod pose;
pub mod quantized;
pub mod stream;
pub mod typed;
pub mod update;
pub mod value;

/// The protocol version that this crate speaks.
pub const VERSION: u32 = 2;
