//! The wire crate, through its public API. `vectors/` checks its decoders against bytes that it did not write.

mod catalogs;
mod changes;
mod containers;
mod messages;
mod motions;
mod packing;
mod primitives;
mod quantized;
mod random;
mod rotations;
mod values;
mod world_files;
