//! What the engine promises, a module for each behaviour, tested with real clients over links in memory.

mod harness;

mod admission;
mod arrivals;
mod bands;
mod budget;
mod commands;
mod counters;
mod datagrams;
mod entities;
mod events;
mod extremes;
mod flow;
mod groups;
mod holders;
mod limits;
mod links;
mod motion;
mod owner;
mod realms;
mod requests;
mod resume;
mod secrets;
mod smooth;
mod spheres;
mod start;
mod views;
mod why;
