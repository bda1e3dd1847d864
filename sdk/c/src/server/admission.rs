//! Letting clients in, and sending them away.

use std::ffi::c_char;

use kenning::{Admission, Session};

use super::arguments::optional_text;
use super::handles::*;
use super::lifecycle::Embedded;
use super::registry::{call, give, write};
use crate::boundary::output;
use crate::status::*;

/// Lets a client in. If exactly one realm exists the session begins there, and otherwise in none.
///
/// `profile` says what it sees, and `role` which commands it may send. Both are optional. If the client has gone or the
/// server is full, the session is closed at once. The ticket goes stale a second after the world's `admission_ms`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_server_admit(
    server: KenningServer,
    greeting: KenningTicket,
    profile: *const c_char,
    role: *const c_char,
    session: *mut KenningSession,
) -> KenningStatus {
    let session = unsafe { output(session) };
    give(server, session, |Embedded { engine, pending, .. }| {
        let (profile, role) = unsafe { (optional_text(profile)?, optional_text(role)?) };
        let admission = profile.into_iter().fold(Admission::new().role(role.unwrap_or_default()), Admission::profile);
        let session = engine.admit(pending.greetings.get(greeting)?, admission)?;
        pending.greetings.take(greeting).map(|_| session.to_bits())
    })
}

/// Turns a client away, with a code of 100 or more. It is sent the first 1,024 bytes of the optional `explanation`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_server_reject(
    server: KenningServer,
    greeting: KenningTicket,
    code: u32,
    explanation: *const c_char,
) -> KenningStatus {
    call(server, |Embedded { engine, pending, .. }| {
        let explanation = unsafe { optional_text(explanation) }?.unwrap_or_default();
        engine.reject(pending.greetings.get(greeting)?, code, explanation)?;
        pending.greetings.take(greeting).map(drop)
    })
}

/// Closes a session in the same way. The events that were emitted before arrive first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_server_kick(
    server: KenningServer,
    session: KenningSession,
    code: u32,
    explanation: *const c_char,
) -> KenningStatus {
    write(server, |engine| {
        let explanation = unsafe { optional_text(explanation) }?.unwrap_or_default();
        Ok(engine.kick(Session::from_bits(session), code, explanation)?)
    })
}
