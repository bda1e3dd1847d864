//! A bad network for tests: delay, jitter, loss, bursts, duplicates and reordering, all from a seed.
//!
//! A [`Pipe`] is one direction of a link, and a [`Duplex`] is both. Neither does any I/O or reads a clock, so the same calls
//! always give the same packets at the same times.
//!
//! ```
//! # use kenning_emulator::{Conditions, Pipe};
//! use std::time::Duration;
//!
//! let mut pipe = Pipe::new(Conditions::new().delay(Duration::from_millis(75)).loss(0.1).seed(7))?;
//! pipe.send_stream(b"always arrives", Duration::ZERO)?;
//! pipe.send_datagram(b"may be lost", Duration::ZERO);
//!
//! while let Some(now) = pipe.wake_at() {
//!     while let Some(packet) = pipe.receive(now) {
//!         assert!(packet.arrived >= Duration::from_millis(75));
//!     }
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod conditions;
mod duplex;
mod path;
mod pipe;

pub use conditions::{Conditions, ConditionsError};
pub use duplex::Duplex;
pub use pipe::{Full, Kind, Packet, Pipe};
