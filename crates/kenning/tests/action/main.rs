//! Inputs, prediction and rewinding, between a real server and a real client.

mod game;
mod inputs;
mod rewinding;
