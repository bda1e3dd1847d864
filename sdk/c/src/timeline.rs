//! The timeline: polling it, and having the other calls read its store.

use std::collections::VecDeque;

use kenning_client::{ClientEvent, Frame};

use crate::boundary::{call, describe};
use crate::client::KenningClient;
use crate::event::{KenningEvent, translate};
use crate::status::*;

/// The store as of the last frame that kenning_poll gave.
pub const KENNING_STORE_NEWEST: u32 = 0;
/// The store as of the last frame that kenning_poll_timeline gave.
pub const KENNING_STORE_TIMELINE: u32 = 1;

#[derive(Clone, Copy, Default)]
pub(crate) enum Which {
    #[default]
    Newest,
    Timeline,
}

/// Keeps the timeline from speaking of a catalog that the caller can no longer see.
#[derive(Default)]
pub(crate) struct Timeline {
    /// How many more sessions have ended or moved for kenning_poll than on the timeline.
    pub endings_behind: i64,
    /// What is still to be told of the time before the catalog was replaced.
    owed: VecDeque<ClientEvent>,
}

fn is_ending(event: &ClientEvent) -> bool {
    matches!(event, ClientEvent::SessionEnded | ClientEvent::Frame(Frame::MOVE_RESET))
}

/// For when the catalog is replaced by another. Frames are passed over, and so are the events of a session that ended.
pub(crate) fn leave_catalog(client: &mut KenningClient) -> Outcome {
    let Some(timeline) = &mut client.timeline else { return Ok(()) };
    let ((inner, now), mut emitted) = (client.driver.current()?, Vec::new());
    while timeline.endings_behind > 0
        && let Some(event) = inner.poll_timeline(now)
    {
        if is_ending(&event) {
            timeline.endings_behind -= 1;
            timeline.owed.extend(emitted.drain(..).filter(|_| event != ClientEvent::SessionEnded));
            timeline.owed.push_back(event);
        } else if !matches!(event, ClientEvent::Frame(_)) {
            emitted.push(event);
        }
    }
    let renumber = |event| match event {
        ClientEvent::Event(emitted) => emitted.for_store(inner.store()).map(ClientEvent::Event),
        other => Some(other),
    };
    timeline.owed = timeline.owed.drain(..).filter_map(renumber).collect();
    Ok(())
}

fn unkept() -> Failure {
    fail(KENNING_ERROR_STATE, "this call is for a client begun with the option `timeline`")
}

/// With the option `timeline`: gives the next thing that the render tick has reached, or KENNING_EVENT_NONE. Call it
/// until then in each frame of the game, once kenning_poll has no more.
///
/// It is a KENNING_EVENT_FRAME, which the timeline's store then shows, a KENNING_EVENT_EMITTED, a
/// KENNING_EVENT_EVENTS_LOST or a KENNING_EVENT_SESSION_ENDED. kenning_poll gave each when it arrived. When a session
/// ends, what is left of it is due at once. That is dropped, all but its end, if a welcome first brings another catalog.
///
/// What is waiting is also due at once when the session moves to another server. If that has another catalog, the frames
/// are dropped, and the emitted events come with its indices and a zero in each new field.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_poll_timeline(
    client: Option<&mut KenningClient>,
    event: *mut KenningEvent,
) -> KenningStatus {
    let poll = |client: &mut KenningClient| {
        let ((inner, now), timeline) = (client.driver.current()?, client.timeline.as_mut().ok_or_else(unkept)?);
        let next = timeline.owed.pop_front().or_else(|| {
            inner.poll_timeline(now).inspect(|event| timeline.endings_behind -= i64::from(is_ending(event)))
        });
        translate(client, next)
    };
    unsafe { describe(client, event, poll) }
}

/// Chooses the store that every later call reads: KENNING_STORE_NEWEST, as at first, or with the option `timeline`,
/// KENNING_STORE_TIMELINE. An entity that has since left can still be drawn from that.
///
/// Rows and network ids belong to the store that gave them. Pointers into either last as long as they would have.
#[unsafe(no_mangle)]
pub extern "C" fn kenning_select_store(client: Option<&mut KenningClient>, store: u32) -> KenningStatus {
    call(client, |client| {
        client.driver.store(Which::Newest)?;
        client.reads = match store {
            KENNING_STORE_NEWEST => Which::Newest,
            KENNING_STORE_TIMELINE => client.timeline.as_ref().map(|_| Which::Timeline).ok_or_else(unkept)?,
            _ => return Err(fail(KENNING_ERROR_ARGUMENT, format_args!("{store} is no store"))),
        };
        Ok(())
    })
}
