//! What the engine promises, a module for each behaviour, tested with real clients over links in memory.

mod harness;

mod admission;
mod arrivals;
mod attachments;
mod bands;
mod budget;
mod commands;
mod counters;
mod datagrams;
mod entities;
mod events;
mod extremes;
mod flow;
mod fog;
mod groups;
mod hiding;
mod holders;
mod items;
mod limits;
mod links;
mod masks;
mod motion;
mod owner;
mod realms;
mod requests;
mod resume;
mod secrets;
mod smooth;
mod spheres;
mod start;
mod teams;
mod unseen;
mod viewpoints;
mod views;
mod why;
