//! The derives, as an application uses them.

mod compile_errors;
mod declarations;
mod round_trip;
mod types;
