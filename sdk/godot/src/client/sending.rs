//! Commands, inputs, requests and footprints.

use godot::builtin::AnyDictionary;
use godot::prelude::*;
use kenning_client::{Client, SendError};

use super::KenningClient;
use super::link::{Link, References};
use crate::failure::Outcome;
use crate::values;

/// Queues something, and sends it at once.
fn send<T>(link: &Link, queue: impl FnOnce(&mut Client) -> Result<T, SendError>) -> Outcome<T> {
    let sent = link.write(|connection| queue(connection.client_mut()).inspect(|_| connection.flush()));
    Ok(sent.ok_or(SendError::NoSession)??)
}

#[godot_api(secondary)]
impl KenningClient {
    /// Sends a command or an input, and gives its sequence. Each field needs a value, unless it has a default.
    #[func]
    fn send(&self, command: GString, fields: AnyDictionary) -> Outcome<i64> {
        let (link, name) =
            (self.link().filter(|_| self.has_session()).ok_or(SendError::NoSession)?, command.to_string());
        let declared = link.read(|it| it.store().catalog().commands.iter().find(|it| it.name == name).cloned());
        let declared = declared.ok_or_else(|| SendError::Unknown(format!("command {name:?}")))?;
        values::with_fields(&fields, (&name, &declared.fields), &References, |values| {
            send(&link, |client| client.send_values(&name, values)).map(u64::cast_signed)
        })
    }

    /// Asks for a group, and gives the request's sequence.
    #[func]
    fn subscribe(&self, group_set: GString, key: i64) -> Outcome<i64> {
        let link = self.link().ok_or(SendError::NoSession)?;
        send(&link, |client| client.subscribe(&group_set.to_string(), key.cast_unsigned())).map(u64::cast_signed)
    }

    /// Gives a group up, and gives the request's sequence.
    #[func]
    fn unsubscribe(&self, group_set: GString, key: i64) -> Outcome<i64> {
        let link = self.link().ok_or(SendError::NoSession)?;
        send(&link, |client| client.unsubscribe(&group_set.to_string(), key.cast_unsigned())).map(u64::cast_signed)
    }

    /// Sets the ground that the camera sees, as an array of 3 to 16 points. Call it as often as you like, and again in
    /// each new realm and session.
    #[func]
    fn set_footprint(&self, points: Variant) -> Outcome {
        let link = self.link().ok_or(SendError::NoSession)?;
        let points: Vec<_> = values::items(&points)?.iter().map(|it| link.space.point(it)).collect::<Outcome<_>>()?;
        send(&link, |client| match client.store().realm().is_some_and(|realm| realm.axes == 3) {
            true => client.set_footprint(&points),
            false => client.set_footprint(&Vec::from_iter(points.iter().map(|&[x, y, _]| [x, y]))),
        })
    }
}
