//! What the application learns from the server.

use std::ffi::c_char;

use kenning::{Ending, Server, ServerEvent};

use super::handles::*;
use super::lifecycle::{Embedded, Transport};
use super::registry::call;
use crate::boundary::{Growing, checked_size, write_sized};
use crate::status::*;
use crate::value::KenningValue;

/// There is nothing more for now.
pub const KENNING_SERVER_NONE: u32 = 0;
/// A client wants in. Admit or reject its `ticket`, now or in a later tick. It has `name`, `token` and `address`.
pub const KENNING_SERVER_GREETED: u32 = 1;
/// The link of `session` was lost. It stays a session until it is resumed or closed.
pub const KENNING_SERVER_DETACHED: u32 = 2;
/// The client of `session` is back on a new link.
pub const KENNING_SERVER_RESUMED: u32 = 3;
/// `session` has ended for good. It has `ending` and `close_reason`.
pub const KENNING_SERVER_CLOSED: u32 = 4;
/// `session` sent a command. It counts as applied, unless its `ticket` is refused or deferred before the next tick. It has
/// `name`, `index`, `fields`, `realm`, `sequence`, `applied_tick` and `drawn_tick`.
pub const KENNING_SERVER_COMMAND: u32 = 5;
/// `session` asks for group `key` of the set `name`. Allow or deny its `ticket`, now or in a later tick.
pub const KENNING_SERVER_GROUP_REQUEST: u32 = 6;
/// `session` was in `realm`, which has been removed.
pub const KENNING_SERVER_REALM_CLOSED: u32 = 7;

/// The client said goodbye.
pub const KENNING_ENDING_LEFT: u32 = 1;
/// Its link was lost, and it was not resumed in time.
pub const KENNING_ENDING_LOST: u32 = 2;
/// The server closed it.
pub const KENNING_ENDING_CLOSED: u32 = 3;

/// Something that has happened on a server. Its kind says which members count, and the others are zero or "". All that it
/// points to lasts until the next kenning_server_poll_event.
#[repr(C)]
#[derive(Default)]
pub struct KenningServerEvent {
    /// Its sizeof.
    pub size: usize,
    /// A KENNING_SERVER_ number.
    pub kind: u32,
    /// A command's place among the world's commands, in order of name.
    pub index: u32,
    /// Whom it is about.
    pub session: KenningSession,
    /// What to answer it by.
    pub ticket: KenningTicket,
    /// The realm that a command's positions are in, or the one that closed.
    pub realm: KenningRealmId,
    /// The name of a command or a group set, or the kind of session that a client says it is.
    pub name: *const c_char,
    /// The client's credential, for you to check.
    pub token: *const u8,
    /// Its length.
    pub token_length: usize,
    /// The IP address that the client connected from, if that is known.
    pub address: *const c_char,
    /// The group's key.
    pub key: u64,
    /// A command's number among its session's, from 1.
    pub sequence: u64,
    /// The tick of the last frame that the client had applied.
    pub applied_tick: u64,
    /// The moment that the client was drawing, for rewinding.
    pub drawn_tick: f64,
    /// A KENNING_ENDING_ number.
    pub ending: u32,
    /// Why the server closed the session, as the protocol numbers it.
    pub close_reason: u32,
    /// A command's fields, as a struct for kenning_member. A reference to an entity that the session neither holds nor
    /// controls has been emptied.
    pub fields: KenningValue,
}

impl Growing for KenningServerEvent {}

impl KenningServerEvent {
    fn about(kind: u32, session: KenningSession) -> Self {
        Self { kind, session, name: c"".as_ptr(), address: c"".as_ptr(), ..Self::default() }
    }
}

impl Embedded {
    fn poll(&mut self) -> Option<ServerEvent> {
        match &mut self.transport {
            Transport::Sockets(listener) => listener.poll(&mut self.engine, Server::poll_event),
            _ => self.engine.poll_event(),
        }
    }

    /// `None` for what only a mesh or a `Writer` can cause.
    fn describe(&mut self, event: ServerEvent) -> Option<KenningServerEvent> {
        let (Self { catalog, pending, lent, .. }, about) = (self, KenningServerEvent::about);
        Some(match event {
            ServerEvent::Greeted(greeting) => {
                let address = greeting.address().map(|address| address.to_string()).unwrap_or_default();
                (lent.event_texts, lent.token) = ([greeting.kind(), &address].map(c_string), greeting.token().into());
                KenningServerEvent {
                    name: lent.event_texts[0].as_ptr(),
                    address: lent.event_texts[1].as_ptr(),
                    token: lent.token.as_ptr(),
                    token_length: lent.token.len(),
                    ticket: pending.add_greeting(greeting),
                    ..about(KENNING_SERVER_GREETED, 0)
                }
            }
            ServerEvent::Detached(session) => about(KENNING_SERVER_DETACHED, session.to_bits()),
            ServerEvent::Resumed(session) => about(KENNING_SERVER_RESUMED, session.to_bits()),
            ServerEvent::Closed(session, ending) => {
                pending.forget_session(session);
                let (ending, close_reason) = match ending {
                    Ending::Left => (KENNING_ENDING_LEFT, 0),
                    Ending::Closed(reason) => (KENNING_ENDING_CLOSED, reason.code()),
                    _ => (KENNING_ENDING_LOST, 0),
                };
                KenningServerEvent { ending, close_reason, ..about(KENNING_SERVER_CLOSED, session.to_bits()) }
            }
            ServerEvent::Command(command) => {
                let (index, name, fields) = lent.command.lend(catalog, command.name(), command.decode());
                let base = about(KENNING_SERVER_COMMAND, command.session().to_bits());
                KenningServerEvent {
                    index,
                    name,
                    fields,
                    realm: command.realm().map_or(0, |realm| realm.to_bits()),
                    sequence: command.sequence(),
                    applied_tick: command.applied_tick(),
                    drawn_tick: command.drawn_tick(),
                    ticket: pending.add_command(command),
                    ..base
                }
            }
            ServerEvent::GroupRequest(request) => {
                lent.event_texts[0] = c_string(request.set());
                let base = about(KENNING_SERVER_GROUP_REQUEST, request.session().to_bits());
                let (name, key) = (lent.event_texts[0].as_ptr(), request.key());
                KenningServerEvent { name, key, ticket: pending.add_request(request), ..base }
            }
            ServerEvent::RealmClosed(session, realm) => {
                KenningServerEvent { realm: realm.to_bits(), ..about(KENNING_SERVER_REALM_CLOSED, session.to_bits()) }
            }
            _ => return None,
        })
    }
}

/// Gives the next thing that you should know. Poll until the kind is KENNING_SERVER_NONE before each tick. The first poll
/// of each such round reads the sockets.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_server_poll_event(
    server: KenningServer,
    event: *mut KenningServerEvent,
) -> KenningStatus {
    call(server, |embedded| unsafe {
        let size = checked_size(event)?;
        let made = loop {
            let Some(next) = embedded.poll() else { break KenningServerEvent::about(KENNING_SERVER_NONE, 0) };
            if let Some(made) = embedded.describe(next) {
                break made;
            }
        };
        write_sized(event, size, &made);
        Ok(())
    })
}
