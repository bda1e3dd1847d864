//! Inputs, and the answers to commands and group requests.

use std::ffi::{CString, c_char};

use kenning::catalog::Catalog;
use kenning::{FIRST_APPLICATION_CODE, GroupRequest, ReceivedCommand, Server, SessionError, Value};

use super::handles::*;
use super::lifecycle::{Embedded, Transport};
use super::registry::call;
use crate::boundary::{Growing, checked_size, write_sized};
use crate::status::*;
use crate::value::{KENNING_VALUE_STRING, KENNING_VALUE_STRUCT, KenningValue};

/// Keeps what the last command, or the last input, points to, but for the names in the catalog.
#[derive(Default)]
pub(crate) struct LentFields {
    /// Of every command, from the first time that one is needed.
    names: Vec<CString>,
    values: Vec<Value>,
    pairs: Vec<KenningValue>,
    arrays: Vec<Vec<KenningValue>>,
}

impl LentFields {
    /// Gives a command's index, its name and its fields.
    pub fn lend(
        &mut self,
        catalog: &Catalog,
        name: &str,
        values: impl Iterator<Item = Value>,
    ) -> (u32, *const c_char, KenningValue) {
        if self.names.is_empty() {
            self.names.extend(catalog.commands.iter().map(|command| c_string(&command.name)));
        }
        let index = catalog.commands.iter().position(|command| command.name == name).expect("it was declared");
        self.pairs.clear();
        self.arrays.clear();
        self.values.clear();
        self.values.extend(values);
        for (field, value) in catalog.commands[index].fields.iter().zip(&self.values) {
            self.pairs.push(KenningValue::of_bytes(KENNING_VALUE_STRING, field.name.as_bytes()));
            self.pairs.push(KenningValue::of(value, &field.field_type, &mut self.arrays));
        }
        let (kind, count, items) = (KENNING_VALUE_STRUCT, self.values.len() as u32, self.pairs.as_ptr());
        (index as u32, self.names[index].as_ptr(), KenningValue { kind, count, items, ..KenningValue::default() })
    }
}

/// What a session's player does in one tick. All that it points to lasts until the next kenning_server_poll_input.
#[repr(C)]
#[derive(Default)]
pub struct KenningServerInput {
    /// Its sizeof.
    pub size: usize,
    /// Who sent it. It is 0 when there are no more for this tick.
    pub session: KenningSession,
    /// The realm that its positions are in.
    pub realm: KenningRealmId,
    /// The name of its declaration.
    pub name: *const c_char,
    /// Its place among the world's commands, in order of name.
    pub index: u32,
    /// How many times in a row none has come in time, so that this is the last one again. Fire no second shot for it.
    pub repeats: u32,
    /// Its number among the session's inputs, from 1.
    pub number: u64,
    /// The moment that its client was drawing, for rewinding.
    pub drawn_tick: f64,
    /// As for a command.
    pub fields: KenningValue,
}

impl Growing for KenningServerInput {}

/// Gives the next session's input for the coming tick. Take them all in each tick, after the events. From its first input
/// on, each session has exactly one in a tick. It counts as applied once it is taken.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_server_poll_input(
    server: KenningServer,
    input: *mut KenningServerInput,
) -> KenningStatus {
    call(server, |Embedded { engine, catalog, transport, lent, .. }| unsafe {
        let size = checked_size(input)?;
        if let Transport::Sockets(listener) = transport {
            listener.read_once(engine);
        }
        let made = engine.poll_input().map(|input| {
            let (index, name, fields) = lent.input.lend(catalog, input.name(), input.decode());
            KenningServerInput {
                size,
                session: input.session().to_bits(),
                realm: input.realm().map_or(0, |realm| realm.to_bits()),
                name,
                index,
                repeats: input.repeats(),
                number: input.number(),
                drawn_tick: input.drawn_tick(),
                fields,
            }
        });
        write_sized(input, size, &made.unwrap_or(KenningServerInput { name: c"".as_ptr(), ..Default::default() }));
        Ok(())
    })
}

fn settle(
    server: KenningServer,
    command: KenningTicket,
    answer: impl FnOnce(&mut Server, &ReceivedCommand) -> Result<(), SessionError>,
) -> KenningStatus {
    call(server, |Embedded { engine, pending, .. }| {
        answer(engine, pending.command(command)?)?;
        pending.settle(command);
        Ok(())
    })
}

/// Tells a command's client that it was not applied, with a code of 100 or more.
#[unsafe(no_mangle)]
pub extern "C" fn kenning_server_refuse(server: KenningServer, command: KenningTicket, code: u32) -> KenningStatus {
    settle(server, command, |engine, command| engine.refuse(command, code))
}

/// Tells a command's client that it was not applied, since you cannot take it now.
#[unsafe(no_mangle)]
pub extern "C" fn kenning_server_refuse_as_busy(server: KenningServer, command: KenningTicket) -> KenningStatus {
    settle(server, command, Server::refuse_as_busy)
}

/// Puts a command's outcome off. Call it before the next tick. The ticket then lasts until you confirm or refuse it, or
/// poll its session's end. Its client is told of no later command as applied until then.
#[unsafe(no_mangle)]
pub extern "C" fn kenning_server_defer(server: KenningServer, command: KenningTicket) -> KenningStatus {
    call(server, |Embedded { engine, pending, .. }| {
        let received = pending.command(command)?;
        engine.defer(received)?;
        // If its session has ended, that may have been polled already, and nothing else would let it go.
        if engine.session_counters(received.session()).is_some() {
            pending.defer(command);
        }
        Ok(())
    })
}

/// Counts a deferred command as applied.
#[unsafe(no_mangle)]
pub extern "C" fn kenning_server_confirm(server: KenningServer, command: KenningTicket) -> KenningStatus {
    settle(server, command, Server::confirm)
}

/// Lets a session hold the group that it asked for. A request that waits for longer than the world's `request_ms` is
/// denied, and its ticket goes stale a second later.
#[unsafe(no_mangle)]
pub extern "C" fn kenning_server_allow(server: KenningServer, request: KenningTicket) -> KenningStatus {
    call(server, |embedded| embedded.pending.requests.take(request).map(GroupRequest::allow))
}

/// Denies a group request, with a code of 100 or more, or with 0 for the engine's plain "denied".
#[unsafe(no_mangle)]
pub extern "C" fn kenning_server_deny(server: KenningServer, request: KenningTicket, code: u32) -> KenningStatus {
    call(server, |embedded| match code {
        1..FIRST_APPLICATION_CODE => Err(SessionError::ReservedCode(code).into()),
        _ => embedded.pending.requests.take(request).map(|request| request.deny(code)),
    })
}
