//! Tests of the repository as a whole.

mod features;
mod layers;
mod links;
mod tutorials;
