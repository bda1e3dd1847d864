//! The client, through its public API.

#[macro_use]
mod assemble;
mod game;
mod harbour;
mod harness;
mod replay;
mod world;

mod children;
mod clock;
mod damage;
mod drawing;
mod limits;
mod nested;
mod reconnecting;
mod store;
mod typed;
mod vectors;
