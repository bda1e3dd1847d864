//! The server. Each function has the name of the method of Rust's `Server` that it calls.

pub mod handles;

pub mod lifecycle;

pub mod listen;

pub mod events;

pub mod admission;

pub mod commands;

pub mod entities;

pub mod batch;

pub mod attachments;

pub mod steering;

pub mod sessions;

pub mod emit;

pub mod realms;

pub mod rewind;

pub mod links;

mod arguments;
mod failures;
mod pending;
mod registry;
