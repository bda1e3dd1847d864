//! Runs the built `kenning` command as a user would.

mod codegen;
mod examples;
mod mistakes;
mod sim;
mod support;
