//! What each session holds, and the records that its frames need.
//!
//! A session's [`Steering`] is what the application asked for. Its [`Interest`] follows that in every tick, and its
//! [`View`] catches up in each frame. No list of held entities is kept: [`reasons`] has the formula. All of it reads only
//! shared data, so sessions run in parallel.

mod aggregate;
mod bands;
mod clearance;
mod family;
mod fill;
mod findings;
mod fog;
mod geometry;
mod groups;
mod holders;
mod holds;
mod hull;
mod judge;
mod keys;
mod kin;
mod motions;
mod observer;
mod outline;
mod reasons;
mod repair;
mod reveal;
mod scan;
mod select;
mod shape;
mod steering;
mod sweep;
mod tracking;
mod view;
mod viewpoints;
mod why;

pub(crate) use holders::HolderIndex;
pub(crate) use holds::Moment;
pub(crate) use hull::Hull;
pub(crate) use keys::{Keys, Side};
pub(crate) use motions::Motions;
pub(crate) use repair::repair;
pub(crate) use select::{FrameSpec, Scratch, select};
use shape::Shape;
pub use steering::Viewpoint;
pub(crate) use steering::{List, Steering};
pub(crate) use tracking::{Interest, InterestScratch};
pub(crate) use view::View;
pub use why::Why;
