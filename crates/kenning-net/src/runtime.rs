//! The tokio runtime under a server or a connection: the caller's, or one of our own.

use std::sync::{Arc, Mutex, PoisonError, Weak};

use tokio::runtime::{self, Handle};

use crate::NetError;
#[cfg(windows)]
use crate::timer_resolution::TimerResolution;

#[derive(Clone)]
pub struct Runtime {
    pub handle: Handle,
    owned: Option<Arc<Owned>>,
    #[cfg(windows)]
    _resolution: Arc<TimerResolution>,
}

struct Owned(Option<runtime::Runtime>);

impl Drop for Owned {
    // A plain drop blocks, which panics in async code.
    fn drop(&mut self) {
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}

impl Runtime {
    fn new(handle: Handle, owned: Option<Arc<Owned>>) -> Self {
        Self {
            handle,
            owned,
            #[cfg(windows)]
            _resolution: Arc::new(TimerResolution::raise()),
        }
    }

    pub fn borrowed(handle: Handle) -> Self {
        Self::new(handle, None)
    }

    pub fn is_owned(&self) -> bool {
        self.owned.is_some()
    }

    /// A thread calls `when_idle` before it waits for more to do.
    pub fn owned(threads: usize, when_idle: impl Fn() + Send + Sync + 'static) -> Result<Self, NetError> {
        let mut builder = runtime::Builder::new_multi_thread();
        let built =
            builder.worker_threads(threads).thread_name("kenning-net").on_thread_park(when_idle).enable_all().build();
        let runtime = built.map_err(NetError::System)?;
        Ok(Self::new(runtime.handle().clone(), Some(Arc::new(Owned(Some(runtime))))))
    }

    /// The one thread that a process's connections share. It ends with the last of them.
    pub fn shared() -> Result<Self, NetError> {
        static SHARED: Mutex<Weak<Owned>> = Mutex::new(Weak::new());
        let mut shared = SHARED.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(owned) = shared.upgrade()
            && let Some(runtime) = &owned.0
        {
            return Ok(Self::new(runtime.handle().clone(), Some(owned)));
        }
        let runtime = Self::owned(1, || {})?;
        *shared = runtime.owned.as_ref().map_or_else(Weak::new, Arc::downgrade);
        Ok(runtime)
    }
}
