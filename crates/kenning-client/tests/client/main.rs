//! The client, through its public API.

#[macro_use]
mod assemble;
mod harness;
mod replay;
mod world;

mod clock;
mod damage;
mod limits;
mod reconnecting;
mod store;
mod typed;
mod vectors;
