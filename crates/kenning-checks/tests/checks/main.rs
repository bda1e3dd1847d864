//! The guards of `docs/stability.md` that read the source.

mod c_abi;
mod features;
mod rust_api;
