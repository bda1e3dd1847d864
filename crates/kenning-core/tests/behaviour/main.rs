//! What the engine promises, a module for each behaviour, tested with real clients over links in memory.

mod harness;

mod budget;
mod commands;
mod entities;
mod events;
mod flow;
mod groups;
mod motion;
mod realms;
mod requests;
mod spheres;
mod views;
