//! Windows rounds every timeout up to its clock's tick, which is 15.6 ms unless a process asks for less. That would
//! stretch a doze, QUIC's pacing and an emulated link's delays.

#![allow(unsafe_code)]

use windows_sys::Win32::Media::{timeBeginPeriod, timeEndPeriod};

/// That of tokio's own timers.
const MILLISECONDS: u32 = 1;

/// Keeps the clock's tick short while it lives. Windows counts the requests, so a game's own are not disturbed.
pub struct TimerResolution(());

impl TimerResolution {
    pub fn raise() -> Self {
        // SAFETY: it takes a number, and refuses one that it cannot keep to.
        unsafe { timeBeginPeriod(MILLISECONDS) };
        Self(())
    }
}

impl Drop for TimerResolution {
    fn drop(&mut self) {
        // SAFETY: as above.
        unsafe { timeEndPeriod(MILLISECONDS) };
    }
}
