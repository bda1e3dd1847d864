//! The client, through its public API.

#[macro_use]
mod assemble;
mod game;
mod harness;
mod replay;
mod world;

mod clock;
mod damage;
mod drawing;
mod limits;
mod reconnecting;
mod store;
mod typed;
mod vectors;
