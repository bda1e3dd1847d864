//! Sharing a tick's jobs between the caller's thread and some helpers.

use std::io;
use std::sync::{Mutex, PoisonError};

pub(crate) struct ThreadPool {
    helpers: rayon::ThreadPool,
}

impl ThreadPool {
    /// The caller is one of `threads`.
    pub fn new(threads: usize) -> io::Result<Self> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads - 1);
        let helpers = pool.thread_name(|index| format!("kenning-{index}")).build().map_err(io::Error::other)?;
        Ok(Self { helpers })
    }

    /// The caller starts at once, since a helper can take a tenth of a tick to wake. It works from the front and they
    /// from the back, so that a job tends to stay with the cache that had it in the last tick.
    pub fn share<J: DoubleEndedIterator + Send>(&self, jobs: J, work: impl Fn(J::Item) + Sync) {
        let jobs = Mutex::new(jobs);
        let work_through = |take: fn(&mut J) -> Option<J::Item>| {
            std::iter::from_fn(|| take(&mut jobs.lock().unwrap_or_else(PoisonError::into_inner))).for_each(&work);
        };
        self.helpers.in_place_scope(|scope| {
            scope.spawn_broadcast(|_, _| work_through(J::next_back));
            work_through(J::next);
        });
    }
}
