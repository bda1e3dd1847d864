//! Commands, inputs, subscription requests and footprints.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use kenning_client::{Client, SendError};
use kenning_wire::excerpt::excerpt;

use crate::boundary::{Growing, array, call, describe, optional_output, text};
use crate::client::KenningClient;
use crate::status::*;
use crate::value::{KenningValue, Pair, Undeclared, named_values};

fn queue(
    client: Option<&mut KenningClient>,
    sequence: Outcome<Option<&mut MaybeUninit<u64>>>,
    add: impl FnOnce(&mut Client) -> Outcome<u64>,
) -> KenningStatus {
    call(client, |client| {
        let (sequence, added) = (sequence?, add(client.driver.current()?.0)?);
        if let Some(sequence) = sequence {
            sequence.write(added);
        }
        Ok(())
    })
}

/// Queues a command, with a value for each of its fields in catalog order. While a lost link is being resumed, it
/// waits. The optional `sequence` is how KENNING_EVENT_COMMAND_SETTLED will name it.
///
/// An input has a number of its own kind in `sequence`, and no outcome. Send as many as kenning_inputs says are due.
///
/// It fails once the server adds a field to the command. kenning_send_named does not.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_send(
    client: Option<&mut KenningClient>,
    command: u32,
    values: *const KenningValue,
    count: usize,
    sequence: *mut u64,
) -> KenningStatus {
    let sequence = unsafe { optional_output(sequence) };
    queue(client, sequence, |client| {
        if !client.has_session() {
            return Err(SendError::NoSession.into());
        }
        let info =
            client.store().catalog().commands.get(command as usize).ok_or_else(|| no_such("command", command))?;
        let (name, fields) = (&info.name, info.fields.len());
        if count != fields {
            return Err(fail(
                KENNING_ERROR_ARGUMENT,
                format_args!("command {name:?} has {fields} fields, not {count}"),
            ));
        }
        let pairs = info.fields.iter().zip(unsafe { array(values, count) }?);
        let values = pairs.map(|(field, value)| unsafe { value.to_value(&field.field_type, Undeclared::Skip) });
        let values: Vec<_> = values.collect::<Outcome<_>>()?;
        let names: Vec<_> = info.fields.iter().map(|field| field.name.clone()).collect();
        Ok(client.send_values(command as usize, &Vec::from_iter(names.iter().map(String::as_str).zip(values)))?)
    })
}

/// Like kenning_send, but by name, so that it outlasts changes to the server's schema. `fields` has 2 × `count` values: each
/// field's name as a string, and then its value. They may be in any order.
///
/// A field that you leave out gets its default, or none if it is an optional. One that the server lacks is left out. A
/// command that it lacks gives KENNING_ERROR_NOT_FOUND.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_send_named(
    client: Option<&mut KenningClient>,
    command: *const c_char,
    fields: *const KenningValue,
    count: usize,
    sequence: *mut u64,
) -> KenningStatus {
    let sequence = unsafe { optional_output(sequence) };
    queue(client, sequence, |client| {
        let (name, pairs) = unsafe { (text(command)?, array(fields.cast::<Pair>(), count)?) };
        if !client.has_session() {
            return Err(SendError::NoSession.into());
        }
        let commands = &client.store().catalog().commands;
        let missing = || fail(KENNING_ERROR_NOT_FOUND, format_args!("the server has no command {:?}", excerpt(name)));
        let index = commands.iter().position(|command| command.name == name).ok_or_else(missing)?;
        let field = |name: &str| commands[index].fields.iter().find(|field| field.name == name);
        let named = unsafe { named_values(pairs, |name| Some(&field(name)?.field_type), Undeclared::Skip) }?;
        Ok(client.send_values(index, &named)?)
    })
}

/// Where a client is with its inputs.
#[repr(C)]
pub struct KenningInputs {
    /// Its sizeof.
    pub size: usize,
    /// How many to send now: one for each tick that has come due, at a pace that the server steers. 0 with no link.
    pub due: u32,
    /// How many the newest owner state does not reflect yet.
    pub pending: u32,
    /// The number of the last that it does reflect, or 0.
    pub last_input: u64,
}

impl Growing for KenningInputs {}

/// Describes the inputs as they are now. Ask in each drawn frame.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_inputs(
    client: Option<&mut KenningClient>,
    inputs: *mut KenningInputs,
) -> KenningStatus {
    let make = |client: &mut KenningClient| {
        let (client, now) = client.driver.current()?;
        let (due, pending) = (client.inputs_due(now), client.pending_inputs().count() as u32);
        Ok(KenningInputs { size: 0, due, pending, last_input: client.store().last_input() })
    };
    unsafe { describe(client, inputs, make) }
}

/// Asks for a group. Requests go first in, first out, at the rate that the server allows. The optional `sequence` is
/// how KENNING_EVENT_REQUEST_SETTLED will name it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_subscribe(
    client: Option<&mut KenningClient>,
    set: u32,
    key: u64,
    sequence: *mut u64,
) -> KenningStatus {
    let sequence = unsafe { optional_output(sequence) };
    queue(client, sequence, |client| Ok(client.subscribe(set as usize, key)?))
}

/// Gives a group up, in the same way.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_unsubscribe(
    client: Option<&mut KenningClient>,
    set: u32,
    key: u64,
    sequence: *mut u64,
) -> KenningStatus {
    let sequence = unsafe { optional_output(sequence) };
    queue(client, sequence, |client| Ok(client.unsubscribe(set as usize, key)?))
}

/// Sets the ground that the camera sees: 3 to 16 vertices, of 2 or 3 `axes` each, end to end. Call it as often as you
/// like: the latest is sent, at most five times a second. Set it again in each new realm and each new session.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_set_footprint(
    client: Option<&mut KenningClient>,
    coordinates: *const f64,
    vertex_count: usize,
    axes: u32,
) -> KenningStatus {
    call(client, |client| {
        let client = client.driver.current()?.0;
        Ok(match axes {
            2 => client.set_footprint::<f64, 2>(unsafe { array(coordinates.cast::<[f64; 2]>(), vertex_count) }?),
            3 => client.set_footprint::<f64, 3>(unsafe { array(coordinates.cast::<[f64; 3]>(), vertex_count) }?),
            _ => return Err(fail(KENNING_ERROR_ARGUMENT, "a footprint has 2 or 3 axes")),
        }?)
    })
}

/// After kenning_connect: sends what is queued now, and not at the next poll.
#[unsafe(no_mangle)]
pub extern "C" fn kenning_flush(client: Option<&mut KenningClient>) -> KenningStatus {
    call(client, |client| client.driver.connection().map(|connection| connection.flush()))
}
