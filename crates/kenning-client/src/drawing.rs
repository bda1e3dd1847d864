//! What to draw, and when: the clock, the recent past of each entity, and the store as of the render time.

mod clock;
mod history;
mod paths;
mod timeline;
mod trails;

pub use self::clock::Clock;
pub use self::paths::{PathKey, Paths, Recorder, Update};
pub use self::timeline::{Head, Timeline};
pub use self::trails::{Trail, TrailKey};
