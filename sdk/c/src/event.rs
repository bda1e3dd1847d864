//! Polling.

use std::ffi::{CString, c_char};
use std::time::Duration;

use kenning_client::{ClientError, ClientEvent, CommandOutcome, DisconnectCause, ReceivedEvent, RequestOutcome};
use kenning_wire::value::Value;

use crate::boundary::{Growing, describe};
use crate::catalog::CatalogCopy;
use crate::client::{Driver, KenningClient};
use crate::status::*;
use crate::timeline::{self, Which};
use crate::value::Lender;

/// Nothing more has happened.
pub const KENNING_EVENT_NONE: u32 = 0;
/// The server let the client in. Look indices up, since the catalog may be another. Unless `resumed`, the session is
/// new: subscribe again. If it was resumed on another server, the store is empty and a reset of tick 0 comes next.
pub const KENNING_EVENT_WELCOMED: u32 = 1;
/// A frame was applied, and the store's lists describe it: `tick`, `reset`, `count`. Its events and settlements follow.
/// A datagram counts as a frame, so the tick can repeat, or be below the store's.
pub const KENNING_EVENT_FRAME: u32 = 2;
/// The server's application emitted the catalog's event number `index`. Read it with kenning_event_value.
pub const KENNING_EVENT_EMITTED: u32 = 3;
/// The server dropped `count` best-effort events, because the client was behind.
pub const KENNING_EVENT_EVENTS_LOST: u32 = 4;
/// A command's fate is known: `sequence`, `outcome`, `reason`.
pub const KENNING_EVENT_COMMAND_SETTLED: u32 = 5;
/// A request's fate is known: `sequence`, `index`, `key`, `subscribe`, `outcome`, `reason`.
pub const KENNING_EVENT_REQUEST_SETTLED: u32 = 6;
/// The server turned a footprint away for `reason`. After a refusal for rate, the latest is sent again.
pub const KENNING_EVENT_FOOTPRINT_REFUSED: u32 = 7;
/// The session is over and the store is empty. Nothing is listed as having left.
pub const KENNING_EVENT_SESSION_ENDED: u32 = 8;
/// The link ended or could not be opened: `cause`, `reason`, `code`, `will_retry`, `message`.
pub const KENNING_EVENT_DISCONNECTED: u32 = 9;
/// The server has begun to pass over inputs, for `reason`. It does not say so again until it has taken one.
pub const KENNING_EVENT_INPUT_REFUSED: u32 = 10;

/// It took effect. For a subscription, the group's members are in the store.
pub const KENNING_OUTCOME_APPLIED: u32 = 1;
/// The server said no. `reason` is a command's refusal reason, or a request's answer code.
pub const KENNING_OUTCOME_REFUSED: u32 = 2;
/// The server would not consider the request. `reason` is the refusal reason.
pub const KENNING_OUTCOME_REJECTED: u32 = 3;
/// The session ended first, and the next does not inherit it. Or it moved to a server that could not take it.
pub const KENNING_OUTCOME_DROPPED: u32 = 4;

/// The link could not be opened.
pub const KENNING_CAUSE_CONNECT_FAILED: u32 = 1;
/// The link ended with no word from the server, was silent for ten seconds, or brought more than may wait to be polled.
pub const KENNING_CAUSE_LOST: u32 = 2;
/// The server closed the link. `reason` is the close reason, and `code` the application's.
pub const KENNING_CAUSE_CLOSED: u32 = 3;
/// You called kenning_close.
pub const KENNING_CAUSE_LEFT: u32 = 4;
/// The server broke the protocol.
pub const KENNING_CAUSE_MALFORMED: u32 = 5;
/// The server's welcome is of another version of the protocol.
pub const KENNING_CAUSE_VERSION: u32 = 6;
/// The server's catalog does not have the expected hash.
pub const KENNING_CAUSE_SCHEMA: u32 = 7;
/// The server sent more than the options allow.
pub const KENNING_CAUSE_LIMIT: u32 = 8;

/// Something that happened. Fields that its kind does not name are zero.
#[repr(C)]
#[derive(Default)]
pub struct KenningEvent {
    /// Its sizeof.
    pub size: usize,
    /// A KENNING_EVENT_ number.
    pub kind: u32,
    /// The index in the catalog of the event, or of the group set.
    pub index: u32,
    /// The frame's tick.
    pub tick: u64,
    /// The frame's bytes on the wire, or how many events were lost.
    pub count: u64,
    /// What sending the command or the request gave.
    pub sequence: u64,
    /// The group's key.
    pub key: u64,
    /// A KENNING_OUTCOME_ number.
    pub outcome: u32,
    /// A KENNING_CAUSE_ number.
    pub cause: u32,
    /// A number from the protocol's tables. From 100 up it is the application's.
    pub reason: u32,
    /// The application's code for a rejection or a kick.
    pub code: u32,
    /// Whether this is the same session as before the link was lost.
    pub resumed: bool,
    /// Whether the frame emptied the store first, with nothing listed as having left.
    pub reset: bool,
    /// Whether the request was a subscription.
    pub subscribe: bool,
    /// Whether the client wants another link. Otherwise it has stopped.
    pub will_retry: bool,
    /// The cause in words. It lasts until the next poll.
    pub message: *const c_char,
}

impl Growing for KenningEvent {}

/// What the last event's pointers point to.
#[derive(Default)]
pub(crate) struct LastEvent {
    message: CString,
    pub emitted: Option<ReceivedEvent>,
    /// Those that have been asked for, but for containers, which can be far larger than their bytes.
    pub values: Vec<Option<Value>>,
}

/// Gives the next thing that happened, or KENNING_EVENT_NONE, without blocking. Call it until then, at least once a
/// second.
///
/// It applies at most one frame, so that each frame's lists can be read. After kenning_connect, the call that finds no
/// event also sends what is queued.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_poll(client: Option<&mut KenningClient>, event: *mut KenningEvent) -> KenningStatus {
    let poll = |client: &mut KenningClient| {
        let next = match &mut client.driver {
            Driver::Sockets(connection, _) => connection.poll(),
            driver => driver.current().map(|(client, now)| client.poll(now))?,
        };
        arrive(client, next)
    };
    unsafe { describe(client, event, poll) }
}

/// After kenning_connect: like kenning_poll, but waits up to `timeout_ms` for an event, unless the client has stopped.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_wait(
    client: Option<&mut KenningClient>,
    timeout_ms: u32,
    event: *mut KenningEvent,
) -> KenningStatus {
    let wait = |client: &mut KenningClient| {
        let next = client.driver.connection()?.wait(Duration::from_millis(timeout_ms.into()));
        arrive(client, next)
    };
    unsafe { describe(client, event, wait) }
}

/// Keeps the catalog and the timeline in step with an event that has arrived.
fn arrive(client: &mut KenningClient, event: Option<ClientEvent>) -> Outcome<KenningEvent> {
    match event {
        Some(ClientEvent::Welcomed { resumed, moved, .. }) if moved || !resumed => {
            client.timeline.iter_mut().for_each(|timeline| timeline.endings_behind += i64::from(moved));
            let bytes = client.driver.current()?.0.cached_catalog().unwrap_or_default().1.to_vec();
            let is_another = client.catalogs.last().is_some_and(|old| old.bytes != bytes);
            if is_another {
                timeline::leave_catalog(client)?;
            }
            if !resumed {
                client.catalogs.clear();
            }
            if is_another || !resumed {
                client.catalogs.push(CatalogCopy::new(client.driver.store(Which::Newest)?.catalog(), bytes));
            }
        }
        Some(ClientEvent::SessionEnded) => client.timeline.iter_mut().for_each(|timeline| timeline.endings_behind += 1),
        _ => {}
    }
    translate(client, event)
}

pub(crate) fn translate(client: &mut KenningClient, event: Option<ClientEvent>) -> Outcome<KenningEvent> {
    let (mut out, last) = (KenningEvent::default(), &mut client.event);
    last.emitted = None;
    last.values.clear();
    (client.container, client.keys) = (Lender::default(), Lender::default());
    out.kind = match event {
        None => KENNING_EVENT_NONE,
        Some(ClientEvent::Welcomed { resumed, .. }) => {
            out.resumed = resumed;
            KENNING_EVENT_WELCOMED
        }
        Some(ClientEvent::Frame(frame)) => {
            (out.tick, out.reset, out.count) = (frame.tick, frame.reset, frame.bytes as u64);
            KENNING_EVENT_FRAME
        }
        Some(ClientEvent::Event(emitted)) => {
            out.index = emitted.index() as u32;
            last.values.resize(emitted.info().fields.len(), None);
            last.emitted = Some(emitted);
            KENNING_EVENT_EMITTED
        }
        Some(ClientEvent::EventsLost { count, .. }) => {
            out.count = count;
            KENNING_EVENT_EVENTS_LOST
        }
        Some(ClientEvent::CommandSettled { sequence, outcome, .. }) => {
            (out.sequence, (out.outcome, out.reason)) = (sequence, command_outcome(outcome));
            KENNING_EVENT_COMMAND_SETTLED
        }
        Some(ClientEvent::RequestSettled { sequence, set, key, subscribe, outcome, .. }) => {
            (out.sequence, out.index, out.key, out.subscribe) = (sequence, set as u32, key, subscribe);
            (out.outcome, out.reason) = request_outcome(outcome);
            KENNING_EVENT_REQUEST_SETTLED
        }
        Some(ClientEvent::FootprintRefused { reason, .. }) => {
            out.reason = reason.code();
            KENNING_EVENT_FOOTPRINT_REFUSED
        }
        Some(ClientEvent::InputRefused { reason, .. }) => {
            out.reason = reason.code();
            KENNING_EVENT_INPUT_REFUSED
        }
        Some(ClientEvent::SessionEnded) => KENNING_EVENT_SESSION_ENDED,
        Some(ClientEvent::Disconnected { cause, retry_at, .. }) => {
            if let DisconnectCause::Closed { reason, code, .. } = cause {
                (out.reason, out.code) = (reason.code(), code);
            }
            last.message = c_string(&cause.to_string());
            (out.cause, out.will_retry, out.message) =
                (cause_number(&cause), retry_at.is_some(), last.message.as_ptr());
            KENNING_EVENT_DISCONNECTED
        }
        Some(other) => return Err(fail(KENNING_ERROR_INTERNAL, format_args!("C has no form of {other:?}"))),
    };
    Ok(out)
}

fn command_outcome(outcome: CommandOutcome) -> (u32, u32) {
    match outcome {
        CommandOutcome::Applied => (KENNING_OUTCOME_APPLIED, 0),
        CommandOutcome::Refused(reason) => (KENNING_OUTCOME_REFUSED, reason.code()),
        _ => (KENNING_OUTCOME_DROPPED, 0),
    }
}

fn request_outcome(outcome: RequestOutcome) -> (u32, u32) {
    match outcome {
        RequestOutcome::Applied => (KENNING_OUTCOME_APPLIED, 0),
        RequestOutcome::Refused(denial) => (KENNING_OUTCOME_REFUSED, denial.code()),
        RequestOutcome::Rejected(reason) => (KENNING_OUTCOME_REJECTED, reason.code()),
        _ => (KENNING_OUTCOME_DROPPED, 0),
    }
}

fn cause_number(cause: &DisconnectCause) -> u32 {
    match cause {
        DisconnectCause::ConnectFailed(_) => KENNING_CAUSE_CONNECT_FAILED,
        DisconnectCause::Closed { .. } => KENNING_CAUSE_CLOSED,
        DisconnectCause::Left => KENNING_CAUSE_LEFT,
        DisconnectCause::Failed(ClientError::Version { .. }) => KENNING_CAUSE_VERSION,
        DisconnectCause::Failed(ClientError::CatalogHash { .. } | ClientError::Schema(_)) => KENNING_CAUSE_SCHEMA,
        DisconnectCause::Failed(ClientError::Limit { .. }) => KENNING_CAUSE_LIMIT,
        DisconnectCause::Failed(_) => KENNING_CAUSE_MALFORMED,
        _ => KENNING_CAUSE_LOST,
    }
}
