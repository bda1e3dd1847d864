//! Processor time, in the kernel and out of it.

#[cfg(unix)]
mod system {
    use std::time::Duration;

    use rustix::time::{ClockId, clock_gettime};

    use crate::Failure;

    pub fn process_time() -> Result<Duration, Failure> {
        Ok(clock_gettime(ClockId::ProcessCPUTime).try_into()?)
    }

    pub fn thread_time() -> Result<Duration, Failure> {
        Ok(clock_gettime(ClockId::ThreadCPUTime).try_into()?)
    }
}

#[cfg(not(unix))]
mod system {
    pub use self::process_time as thread_time;

    pub fn process_time() -> Result<std::time::Duration, crate::Failure> {
        Err("it needs the processor clocks of a Unix system".into())
    }
}

pub use system::{process_time, thread_time};
