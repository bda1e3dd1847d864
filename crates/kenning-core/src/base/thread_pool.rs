//! The threads that share a tick's jobs: the caller's, and perhaps some helpers.

use std::io;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

/// A helper is done with a scope a moment after its last job. This many pauses outlast that, and save a sleep.
const PAUSES_FOR_A_SCOPE: u32 = 32;

#[derive(Default)]
pub(crate) struct ThreadPool {
    helpers: Option<rayon::ThreadPool>,
    /// How often they have been let sleep.
    releases: Arc<AtomicU64>,
}

/// Keeps the helpers awake until it is dropped.
pub(crate) struct Awake<'a>(&'a AtomicU64);

impl Drop for Awake<'_> {
    fn drop(&mut self) {
        self.0.fetch_add(1, Ordering::Relaxed);
    }
}

impl ThreadPool {
    /// The caller is one of `threads`.
    pub fn new(threads: usize) -> io::Result<Self> {
        let pool = || rayon::ThreadPoolBuilder::new().num_threads(threads - 1);
        let helpers = (threads > 1).then(|| pool().thread_name(|index| format!("kenning-{index}")).build());
        Ok(Self { helpers: helpers.transpose().map_err(io::Error::other)?, releases: Arc::default() })
    }

    pub fn threads(&self) -> usize {
        1 + self.helpers.as_ref().map_or(0, rayon::ThreadPool::current_num_threads)
    }

    /// A helper that sleeps between a tick's stages can take longer to wake than a stage lasts.
    pub fn keep_awake(&self) -> Option<Awake<'_>> {
        let (helpers, releases, this) =
            (self.helpers.as_ref()?, self.releases.clone(), self.releases.load(Ordering::Relaxed));
        helpers.spawn_broadcast(move |_| {
            while releases.load(Ordering::Relaxed) == this {
                if rayon::yield_now() == Some(rayon::Yield::Idle) {
                    std::thread::yield_now();
                }
            }
        });
        Some(Awake(&self.releases))
    }

    /// Does every job, in any order.
    #[inline]
    pub fn share<J: Send>(&self, jobs: impl Iterator<Item = J>, work: impl Fn(J) + Sync) {
        let Some(helpers) = &self.helpers else { return jobs.for_each(work) };
        let jobs: Vec<_> = jobs.map(|job| Mutex::new(Some(job))).collect();
        let take = |job: &Mutex<Option<J>>| job.lock().unwrap_or_else(PoisonError::into_inner).take();
        if jobs.len() <= 1 {
            return jobs.iter().filter_map(take).for_each(work);
        }
        let (threads, working) = (self.threads(), AtomicUsize::new(helpers.current_num_threads()));
        // Each thread has its own stretch, so a job tends to stay with the cache that had it in the last tick. Then it takes
        // from the far ends of the others.
        let work_from = |thread: usize| {
            let [start, end] = [thread, thread + 1].map(|bound| (bound * jobs.len()).div_ceil(threads));
            let others = jobs[end..].iter().chain(&jobs[..start]).rev();
            jobs[start..end].iter().chain(others).filter_map(take).for_each(&work);
        };
        helpers.in_place_scope(|scope| {
            scope.spawn_broadcast(|_, helper| {
                let _even_after_a_panic = Leaving(&working);
                work_from(1 + helper.index());
            });
            work_from(0);
            while working.load(Ordering::Relaxed) > 0 {
                std::thread::yield_now();
            }
            (0..PAUSES_FOR_A_SCOPE).for_each(|_| std::hint::spin_loop());
        });
    }
}

struct Leaving<'a>(&'a AtomicUsize);

impl Drop for Leaving<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_job_is_done_once_whether_or_not_helpers_are_kept_awake() {
        for (threads, jobs) in [(1, 5), (2, 0), (2, 1), (3, 2), (4, 100)] {
            let (pool, mut counts) = (ThreadPool::new(threads).unwrap(), vec![0; jobs]);
            pool.share(counts.iter_mut(), |count| *count += 1);
            let _awake = pool.keep_awake();
            pool.share(counts.iter_mut(), |count| *count += 1);
            assert_eq!(counts, vec![2; jobs]);
        }
    }
}
