//! The client, through its public API.

#[macro_use]
mod assemble;
mod replay;
mod vectors;
mod world;
