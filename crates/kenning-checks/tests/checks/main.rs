//! Tests that run cargo.

mod features;
mod mistakes;
