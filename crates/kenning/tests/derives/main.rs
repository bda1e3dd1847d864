//! The derives, as an application uses them.

mod declarations;
mod nested;
mod pair;
mod round_trip;
mod types;
mod updating;
