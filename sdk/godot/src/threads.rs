//! The goodbyes that outlast their nodes.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{Builder, JoinHandle};

static GOODBYES: Mutex<Vec<JoinHandle<()>>> = Mutex::new(Vec::new());

fn goodbyes() -> MutexGuard<'static, Vec<JoinHandle<()>>> {
    let mut goodbyes = GOODBYES.lock().unwrap_or_else(PoisonError::into_inner);
    goodbyes.retain(|thread| !thread.is_finished());
    goodbyes
}

/// Runs `wait`, which has a time limit, without holding the game up.
pub fn say_goodbye(wait: impl FnOnce() + Send + 'static) {
    goodbyes().extend(Builder::new().name("kenning-goodbye".into()).spawn(wait));
}

pub fn is_saying_goodbye() -> bool {
    !goodbyes().is_empty()
}

/// Lets the last bytes go before the process ends.
pub fn finish() {
    for thread in std::mem::take(&mut *goodbyes()) {
        _ = thread.join();
    }
    #[cfg(windows)]
    stay_loaded();
}

/// Godot is about to unload the library, in which the network's threads may still be ending. Elsewhere the loader keeps
/// a library whose threads have locals to destroy.
#[cfg(windows)]
#[expect(unsafe_code, reason = "the standard library has no such call")]
fn stay_loaded() {
    const PIN_FROM_ADDRESS: u32 = 0x1 | 0x4;
    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn GetModuleHandleExW(flags: u32, address: *const u16, module: *mut usize) -> i32;
    }
    // SAFETY: the address is in this library and is not read, and the handle has a place to be written.
    unsafe { GetModuleHandleExW(PIN_FROM_ADDRESS, (&raw const GOODBYES).cast(), &mut 0) };
}
