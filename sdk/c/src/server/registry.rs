//! The servers behind their handles, and what every call on one goes through.
//!
//! Invariant: a slot's generation rises with each server that it gets, so no handle is given twice.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::sync::{Mutex, MutexGuard, PoisonError};

use kenning::Server;

use super::handles::KenningServer;
use super::lifecycle::Embedded;
use crate::boundary::{Out, guard};
use crate::status::*;

const MAX_SERVERS: usize = 4096;

/// A cache line, so that servers on different threads do not slow each other.
#[repr(align(64))]
struct Slot(Mutex<Tenant>);

struct Tenant {
    generation: u64,
    server: Option<Box<Embedded>>,
    is_broken: bool,
}

static SLOTS: [Slot; MAX_SERVERS] =
    [const { Slot(Mutex::new(Tenant { generation: 0, server: None, is_broken: false })) }; MAX_SERVERS];

thread_local! {
    static MESSAGE: RefCell<CString> = RefCell::default();
}

pub fn insert(server: Embedded) -> Outcome<KenningServer> {
    // One that is locked most likely has a server, which may be in a long tick.
    let vacant = |slot: &'static Slot| slot.0.try_lock().ok().filter(|tenant| tenant.server.is_none());
    let full = || fail(KENNING_ERROR_LIMIT, format_args!("there can be no more than {MAX_SERVERS} servers at once"));
    let (index, mut tenant) =
        (0..).zip(&SLOTS).find_map(|(index, slot)| Some((index, vacant(slot)?))).ok_or_else(full)?;
    *tenant = Tenant { generation: tenant.generation + 1, server: Some(server.into()), is_broken: false };
    Ok(tenant.generation * MAX_SERVERS as u64 + index)
}

pub fn remove(handle: KenningServer) -> Outcome<Box<Embedded>> {
    lock(handle)?.server.take().ok_or_else(stale)
}

fn lock(handle: KenningServer) -> Outcome<MutexGuard<'static, Tenant>> {
    let tenant = SLOTS[handle as usize % MAX_SERVERS].0.lock().unwrap_or_else(PoisonError::into_inner);
    if tenant.generation == handle / MAX_SERVERS as u64 { Ok(tenant) } else { Err(stale()) }
}

fn stale() -> Failure {
    fail(KENNING_ERROR_STALE, "the server has been freed, or was never made")
}

/// Runs `work`, turning its failure or its panic into a number and the thread's message.
pub fn report(work: impl FnOnce() -> Outcome) -> KenningStatus {
    let Err(failure) = guard(work) else { return KENNING_OK };
    // A thread that is ending may have dropped its message already.
    _ = MESSAGE.try_with(|message| message.replace(c_string(&failure.message)));
    failure.status
}

pub fn message() -> *const c_char {
    MESSAGE.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// [`report`], with a server to itself.
pub fn call(handle: KenningServer, work: impl FnOnce(&mut Embedded) -> Outcome) -> KenningStatus {
    report(|| {
        let Tenant { server, is_broken, .. } = &mut *lock(handle)?;
        let server = server.as_mut().ok_or_else(stale)?;
        if *is_broken {
            return Err(fail(KENNING_ERROR_INTERNAL, "an earlier call met a fault in Kenning: free the server"));
        }
        guard(|| work(server)).inspect_err(|failure| *is_broken = failure.status == KENNING_ERROR_INTERNAL)
    })
}

/// A call that needs only the engine, and gives nothing.
pub fn write(handle: KenningServer, work: impl FnOnce(&mut Server) -> Outcome) -> KenningStatus {
    call(handle, |embedded| work(&mut embedded.engine))
}

/// A call that gives one thing. `work` runs only if there is somewhere to put that.
pub fn give<T>(
    handle: KenningServer,
    out: Out<'_, T>,
    work: impl FnOnce(&mut Embedded) -> Outcome<T>,
) -> KenningStatus {
    call(handle, |embedded| {
        out?.write(work(embedded)?);
        Ok(())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error_and_breaks_only_its_own_server() {
        let [broken, other] = [(); 2].map(|()| insert(Embedded::new(b"tick_hz = 20").unwrap()).unwrap());
        assert_eq!(call(broken, |_| panic!("out of order")), KENNING_ERROR_INTERNAL);
        assert_eq!(MESSAGE.take().to_str(), Ok("a fault in Kenning: out of order"));
        assert_eq!(call(broken, |_| Ok(())), KENNING_ERROR_INTERNAL);
        assert_eq!(call(other, |_| Ok(())), KENNING_OK);
        assert!(remove(broken).is_ok());
        let next = insert(Embedded::new(b"tick_hz = 20").unwrap()).unwrap();
        assert_eq!([broken, next].map(|server| call(server, |_| Ok(()))), [KENNING_ERROR_STALE, KENNING_OK]);
    }
}
