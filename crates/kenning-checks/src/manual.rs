//! Makes the manual's examples doc tests. They are here, since a published crate cannot reach the pages.

// A module for each page, from build.rs.
include!(concat!(env!("OUT_DIR"), "/pages.rs"));

// Each release's manual. scripts/freeze adds to these.

#[doc = include_str!("../../../released/0.1.0/programs/rust.md")]
mod release_0_1_0 {}
#[doc = include_str!("../../../released/0.2.0/programs/rust.md")]
mod release_0_2_0 {}
