//! Runs the built `kenning` command as a user would.

mod bad_clients;
mod bots;
mod broker;
mod codegen;
mod encryption;
mod examples;
mod files;
mod hosting;
mod mesh;
mod mesh_sim;
mod mistakes;
mod raw;
mod released;
mod running;
mod serve;
mod sim;
mod support;
mod watch;
