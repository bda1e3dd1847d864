//! A link with no client on it, for a client that is written in another language.

use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Duration;

use kenning_net::{BareLink, BareStage};

use crate::boundary::{Growing, array, checked_size, guard, output, room, text, write_sized};
use crate::status::*;

/// A write is refused while this much is waiting.
const MAX_UNSENT_BYTES: usize = 1 << 20;

/// One link's stream and datagrams, with no client on it. A client in another language can use it for TLS and
/// WebTransport. It does not reconnect.
///
/// One thread at a time may use it, but another may be in kenning_bare_wait during any call except kenning_bare_free.
#[derive(Default)]
pub struct KenningBareLink {
    link: OnceLock<BareLink>,
    ending: OnceLock<CString>,
    message: Mutex<CString>,
    is_broken: AtomicBool,
}

impl KenningBareLink {
    fn begun(&self) -> Outcome<&BareLink> {
        self.link.get().ok_or_else(|| fail(KENNING_ERROR_STATE, "call kenning_bare_connect first"))
    }

    fn open(&self) -> Outcome<&BareLink> {
        let link = self.begun()?;
        if link.stage() == BareStage::Open { Ok(link) } else { Err(fail(KENNING_ERROR_STATE, "the link is not open")) }
    }
}

fn call(link: Option<&KenningBareLink>, work: impl FnOnce(&KenningBareLink) -> Outcome) -> KenningStatus {
    let Some(link) = link else { return KENNING_ERROR_NULL };
    if link.is_broken.load(Ordering::Relaxed) {
        return KENNING_ERROR_INTERNAL;
    }
    let Err(failure) = guard(|| work(link)) else { return KENNING_OK };
    link.is_broken.fetch_or(failure.status == KENNING_ERROR_INTERNAL, Ordering::Relaxed);
    *link.message.lock().unwrap_or_else(PoisonError::into_inner) = c_string(&failure.message);
    failure.status
}

/// Makes a bare link. Begin it with kenning_bare_connect, and end it with kenning_bare_free.
#[unsafe(no_mangle)]
pub extern "C" fn kenning_bare_new() -> Box<KenningBareLink> {
    Box::default()
}

/// Closes a bare link, which may be null, and frees it. It waits for the last bytes as kenning_free does.
#[unsafe(no_mangle)]
pub extern "C" fn kenning_bare_free(link: Option<Box<KenningBareLink>>) {
    _ = catch_unwind(AssertUnwindSafe(|| drop(link)));
}

/// As kenning_error_message, for a bare link.
#[unsafe(no_mangle)]
pub extern "C" fn kenning_bare_error_message(link: Option<&KenningBareLink>) -> *const c_char {
    let Some(link) = link else { return c"the link is null".as_ptr() };
    link.message.lock().unwrap_or_else(PoisonError::into_inner).as_ptr()
}

/// Begins connecting to a URL of a kind that kenning_connect takes, without blocking. It gives up after ten seconds.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_bare_connect(link: Option<&KenningBareLink>, url: *const c_char) -> KenningStatus {
    call(link, |link| {
        if link.link.get().is_some() {
            return Err(fail(KENNING_ERROR_STATE, "the link has been begun already"));
        }
        let opened = BareLink::open(unsafe { text(url) }?)?;
        link.link.get_or_init(|| opened);
        Ok(())
    })
}

/// It is not open yet.
pub const KENNING_BARE_CONNECTING: u32 = 0;
/// It can be read and written.
pub const KENNING_BARE_OPEN: u32 = 1;
/// It was closed, and is sending what is left.
pub const KENNING_BARE_CLOSING: u32 = 2;
/// It could not be opened, was closed, or has been read to its end.
pub const KENNING_BARE_ENDED: u32 = 3;

/// Where a bare link is.
#[repr(C)]
pub struct KenningBareState {
    /// Its sizeof.
    pub size: usize,
    /// A KENNING_BARE_ number.
    pub stage: u32,
    /// How much was written that the system has yet to take.
    pub unsent_bytes: usize,
    /// Why it ended, and until then "". It lasts until the link is freed.
    pub message: *const c_char,
}

impl Growing for KenningBareState {}

/// Gives a bare link's state as it is now.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_bare_state(
    link: Option<&KenningBareLink>,
    state: *mut KenningBareState,
) -> KenningStatus {
    call(link, |link| unsafe {
        let (size, begun) = (checked_size(state)?, link.begun()?);
        let (stage, message) = match begun.stage() {
            BareStage::Connecting => (KENNING_BARE_CONNECTING, c""),
            BareStage::Open => (KENNING_BARE_OPEN, c""),
            BareStage::Closing => (KENNING_BARE_CLOSING, c""),
            BareStage::Ended(why) => (KENNING_BARE_ENDED, link.ending.get_or_init(|| c_string(&why)).as_c_str()),
        };
        let unsent_bytes = begun.unsent_bytes();
        write_sized(state, size, &KenningBareState { size, stage, unsent_bytes, message: message.as_ptr() });
        Ok(())
    })
}

/// Copies the stream's next bytes, as many as fit, or else one datagram. The length is 0 if nothing is waiting, or the
/// link is not open. A datagram that does not fit is lost, and 65,536 bytes hold any.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_bare_read(
    link: Option<&KenningBareLink>,
    buffer: *mut u8,
    capacity: usize,
    length: *mut usize,
    is_datagram: *mut bool,
) -> KenningStatus {
    let (length, is_datagram) = unsafe { (output(length), output(is_datagram)) };
    call(link, |link| {
        let (link, length, is_datagram) = (link.begun()?, length?, is_datagram?);
        let (buffer, mut read) = (unsafe { room(buffer, capacity) }?, (0, false));
        link.read(capacity, |bytes, is_datagram| {
            buffer[..bytes.len()].write_copy_of_slice(bytes);
            read = (bytes.len(), is_datagram);
        });
        length.write(read.0);
        is_datagram.write(read.1);
        Ok(())
    })
}

/// Writes to an open link's stream. It takes all of the bytes, or fails with KENNING_ERROR_QUEUE_FULL if 1 MiB is
/// unsent. What the system has no room for goes out during later calls.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_bare_write(
    link: Option<&KenningBareLink>,
    bytes: *const u8,
    length: usize,
) -> KenningStatus {
    call(link, |link| {
        let (bytes, link) = (unsafe { array(bytes, length) }?, link.open()?);
        if link.unsent_bytes() >= MAX_UNSENT_BYTES {
            return Err(fail(KENNING_ERROR_QUEUE_FULL, "1 MiB is waiting to be sent"));
        }
        link.write(bytes);
        Ok(())
    })
}

/// Sends a datagram on an open link. It is lost if the link has no datagrams, or no room for this one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_bare_write_datagram(
    link: Option<&KenningBareLink>,
    bytes: *const u8,
    length: usize,
) -> KenningStatus {
    call(link, |link| {
        let bytes = unsafe { array(bytes, length) }?;
        link.open()?.write_datagram(bytes);
        Ok(())
    })
}

/// Waits up to `timeout_ms` for the link's stage to change, for input, or for room to send. Call it once a read has
/// given nothing. It may return for no reason, and returns at once if the link has ended.
#[unsafe(no_mangle)]
pub extern "C" fn kenning_bare_wait(link: Option<&KenningBareLink>, timeout_ms: u32) -> KenningStatus {
    call(link, |link| link.begun().map(|link| link.wait(Duration::from_millis(timeout_ms.into()))))
}

/// Sends what is left and hangs up, without blocking. The link ends when its peer follows, or after three seconds.
#[unsafe(no_mangle)]
pub extern "C" fn kenning_bare_close(link: Option<&KenningBareLink>) -> KenningStatus {
    call(link, |link| link.begun().map(BareLink::close))
}
