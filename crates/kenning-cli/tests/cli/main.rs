//! Runs the built `kenning` command as a user would.

mod bad_clients;
mod bench;
mod bots;
mod broker;
mod cluster;
mod codegen;
mod encryption;
mod examples;
mod feed;
mod files;
mod hosting;
mod inputs;
mod links;
mod logging;
mod mesh;
mod mesh_sim;
mod mistakes;
mod old_recordings;
mod raw;
mod released;
mod running;
mod serve;
mod sight;
mod sim;
mod support;
mod watch;
