//! The derives, as an application uses them.

mod declarations;
mod round_trip;
mod types;
