//! `kenning bench`.
