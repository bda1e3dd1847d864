//! What every other folder builds on: ids, fixed-point geometry, vector instructions, buffers and errors.

mod dense_map;
pub mod error;
mod field_table;
mod filing;
mod filter;
pub mod geometry;
mod handles;
mod ids;
pub mod memory;
mod recent;
pub mod simd;
mod thread_pool;
mod token_bucket;
mod visibility;

pub(crate) use dense_map::DenseMap;
pub(crate) use field_table::{FieldTable, Width};
pub(crate) use filing::Filing;
pub(crate) use filter::{Filter, IdFilter};
pub use handles::{Entity, Link, RealmId, Session};
pub(crate) use handles::{LinkKey, RealmKey, SessionKey};
pub use ids::Slot;
pub(crate) use ids::{FieldRow, GroupKey, MoverRow, NetId, Tick};
pub(crate) use thread_pool::ThreadPool;
pub(crate) use token_bucket::{Rate, TokenBucket};

pub use recent::Recent;
pub use visibility::Visibility;
pub(crate) use visibility::{Lineage, Viewer};
