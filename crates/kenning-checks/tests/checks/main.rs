//! The guards of `docs/stability.md` that read the source, and other tests that run cargo.

mod c_abi;
mod features;
mod mistakes;
mod rust_api;
