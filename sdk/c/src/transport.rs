//! Being driven by the host's own transport.

use std::ffi::c_char;
use std::time::Duration;

use kenning_client::{Client, State};

use crate::boundary::{array, call, output, text};
use crate::client::{Driver, KenningClient, Time};
use crate::status::*;

fn drive(client: Option<&mut KenningClient>, work: impl FnOnce(&mut Client, Duration) -> Outcome) -> KenningStatus {
    call(client, |client| {
        client.driver.check_not_lent()?;
        if !matches!(client.driver, Driver::Host(..)) {
            return Err(fail(KENNING_ERROR_STATE, "this call is for a client begun with kenning_start"));
        }
        let (client, now) = client.driver.current()?;
        work(client, now)
    })
}

/// After kenning_start: greets the server on a new link, resuming if it can. A link before it counts as lost.
/// A client that has stopped takes none.
#[unsafe(no_mangle)]
pub extern "C" fn kenning_link_opened(client: Option<&mut KenningClient>) -> KenningStatus {
    drive(client, |client, now| {
        if client.state() == State::Stopped {
            return Err(fail(KENNING_ERROR_STATE, "the client has stopped"));
        }
        client.link_opened(now);
        Ok(())
    })
}

/// After kenning_start: reports that the link that it was waiting for could not be opened, and why.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_connect_failed(
    client: Option<&mut KenningClient>,
    reason: *const c_char,
) -> KenningStatus {
    drive(client, |client, now| unsafe { text(reason) }.map(|reason| client.connect_failed(reason, now)))
}

/// After kenning_start: copies bytes from the link, cut anywhere. Nothing is applied until kenning_poll.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_receive(
    client: Option<&mut KenningClient>,
    bytes: *const u8,
    length: usize,
) -> KenningStatus {
    drive(client, |client, now| unsafe { array(bytes, length) }.map(|bytes| client.receive(bytes, now)))
}

/// After kenning_start: copies one whole datagram from the link. Nothing is applied until kenning_poll. Datagrams may be
/// lost, repeated or reordered, but not damaged, cut, or given to a later link.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_receive_datagram(
    client: Option<&mut KenningClient>,
    bytes: *const u8,
    length: usize,
) -> KenningStatus {
    drive(client, |client, now| unsafe { array(bytes, length) }.map(|bytes| client.receive_datagram(bytes, now)))
}

/// After kenning_start: reports that the link has ended. kenning_poll first applies what came before.
#[unsafe(no_mangle)]
pub extern "C" fn kenning_link_lost(client: Option<&mut KenningClient>) -> KenningStatus {
    drive(client, |client, _| {
        client.link_lost();
        Ok(())
    })
}

/// After kenning_start: gives the bytes to write now, often none. Each is given once. They last until this is called
/// again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_take_outgoing(
    client: Option<&mut KenningClient>,
    bytes: *mut *const u8,
    length: *mut usize,
) -> KenningStatus {
    let (bytes, length) = unsafe { (output(bytes), output(length)) };
    drive(client, |client, now| {
        let (bytes, length) = (bytes?, length?);
        let outgoing = client.take_outgoing(now);
        bytes.write(outgoing.as_ptr());
        length.write(outgoing.len());
        Ok(())
    })
}

/// After kenning_start: gives a datagram to send now, or a length of 0. Call it after kenning_take_outgoing, until it
/// gives none. Each is given once, and lasts until this is called again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_take_datagram(
    client: Option<&mut KenningClient>,
    bytes: *mut *const u8,
    length: *mut usize,
) -> KenningStatus {
    let (bytes, length) = unsafe { (output(bytes), output(length)) };
    drive(client, |client, now| {
        let (bytes, length) = (bytes?, length?);
        let datagram = client.take_datagram(now).unwrap_or_default();
        bytes.write(datagram.as_ptr());
        length.write(datagram.len());
        Ok(())
    })
}

/// After kenning_start with `host_time`: sets the time, in microseconds. It starts at 0, and an earlier one is ignored.
#[unsafe(no_mangle)]
pub extern "C" fn kenning_set_time(client: Option<&mut KenningClient>, now_us: u64) -> KenningStatus {
    call(client, |client| {
        client.driver.check_not_lent()?;
        let Driver::Host(_, Time::Set(now)) = &mut client.driver else {
            return Err(fail(KENNING_ERROR_STATE, "this call is for a client begun with host_time"));
        };
        *now = Duration::from_micros(now_us).max(*now);
        Ok(())
    })
}
