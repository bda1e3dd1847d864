//! Kenning's client and server as a C library. The doc comments become `include/kenning.h`, in the order of these modules.
#![allow(unsafe_code, reason = "a C ABI exports symbols and follows its caller's pointers")]
#![allow(clippy::missing_safety_doc, reason = "the top of the header has the rules for every pointer")]

pub mod status;

pub mod client;

pub mod event;

pub mod catalog;

pub mod store;

pub mod entity;

pub mod pose;

pub mod value;

pub mod field;

pub mod column;

pub mod drawing;

pub mod timeline;

pub mod groups;

pub mod fog;

pub mod send;

pub mod prediction;

pub mod transport;

pub mod bare;

#[cfg(feature = "server")]
pub mod server;

mod boundary;
mod options;

pub use options::KenningOptions;
