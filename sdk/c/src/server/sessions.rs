//! Asking about sessions.

use std::ffi::c_char;

use kenning::{Entity, Session};

use super::arguments::*;
use super::handles::*;
use super::lifecycle::Embedded;
use super::registry::{call, give, write};
use crate::boundary::{Growing, checked_size, output, write_sized};
use crate::status::*;

/// Lists every session, with those that wait for a resume.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_server_sessions(
    server: KenningServer,
    sessions: *mut KenningSession,
    capacity: usize,
    count: *mut usize,
) -> KenningStatus {
    let count = unsafe { output(count) };
    write(server, |engine| unsafe { list((sessions, capacity, count), engine.sessions().map(Session::to_bits)) })
}

/// Gives the entity that a session controls, the first of several, or 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_server_controlled(
    server: KenningServer,
    session: KenningSession,
    entity: *mut KenningEntityId,
) -> KenningStatus {
    let entity = unsafe { output(entity) };
    give(server, entity, |Embedded { engine, .. }| {
        let session = known_session(engine, session)?;
        Ok(engine.controlled(session).map_or(0, entity_id))
    })
}

/// Lists the entities that a session controls, in order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_server_all_controlled(
    server: KenningServer,
    session: KenningSession,
    entities: *mut KenningEntityId,
    capacity: usize,
    count: *mut usize,
) -> KenningStatus {
    let count = unsafe { output(count) };
    write(server, |engine| {
        let session = known_session(engine, session)?;
        unsafe { list((entities, capacity, count), engine.all_controlled(session).map(entity_id)) }
    })
}

/// Gives the realm that a session's client was last told it is in, or 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_server_realm_of(
    server: KenningServer,
    session: KenningSession,
    realm: *mut KenningRealmId,
) -> KenningStatus {
    let realm = unsafe { output(realm) };
    give(server, realm, |Embedded { engine, .. }| {
        let session = known_session(engine, session)?;
        Ok(engine.realm_of(session).map_or(0, |realm| realm.to_bits()))
    })
}

/// Says whether a session holds an entity, or its optional `field`, and gives the reason as a sentence. That lasts until you
/// ask why again, or for the name of an archetype or a realm.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_server_why(
    server: KenningServer,
    session: KenningSession,
    entity: KenningEntityId,
    field: *const c_char,
    is_held: *mut bool,
    reason: *mut *const c_char,
) -> KenningStatus {
    let (is_held, reason) = unsafe { (output(is_held), output(reason)) };
    call(server, |Embedded { engine, lent, .. }| {
        let (is_held, reason) = (is_held?, reason?);
        let (session, entity) = (Session::from_bits(session), Entity::from_bits(entity));
        let why = match unsafe { optional_text(field) }? {
            Some(field) => engine.why_field(session, entity, field),
            None => engine.why(session, entity),
        }?;
        is_held.write(why.is_held());
        reason.write(lent.text(&why.to_string()));
        Ok(())
    })
}

/// A session's link, and what it has been sent.
#[repr(C)]
pub struct KenningSessionState {
    /// Its sizeof.
    pub size: usize,
    /// Frames sent.
    pub frames: u64,
    /// The bytes of those frames, and of datagrams.
    pub bytes: u64,
    /// Ticks without a frame, because its link was behind or lost.
    pub skips: u64,
    /// Frames that started its view over, the first included.
    pub resets: u64,
    /// Commands, requests and footprints turned away.
    pub refusals: u64,
    /// Events dropped.
    pub events_lost: u64,
    /// The link's smoothed round trip.
    pub round_trip_us: u64,
    /// How far a round trip typically is from that.
    pub jitter_us: u64,
    /// The share of recent frames that did not get through, from 0 to 1.
    pub loss: f64,
    /// Whether those three are known, which they are once the link has acknowledged something.
    pub has_link_quality: bool,
    /// Whether its motion is going in datagrams.
    pub uses_datagrams: bool,
}

impl Growing for KenningSessionState {}

/// Describes a session as it is now.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_server_session_state(
    server: KenningServer,
    session: KenningSession,
    state: *mut KenningSessionState,
) -> KenningStatus {
    write(server, |engine| unsafe {
        let (size, session) = (checked_size(state)?, known_session(engine, session)?);
        let (counters, quality) = (engine.session_counters(session).unwrap_or_default(), engine.link_quality(session));
        let made = KenningSessionState {
            size,
            frames: counters.frames,
            bytes: counters.bytes,
            skips: counters.skips,
            resets: counters.resets,
            refusals: counters.refusals,
            events_lost: counters.events_lost,
            round_trip_us: quality.map_or(0, |it| it.round_trip.as_micros() as u64),
            jitter_us: quality.map_or(0, |it| it.jitter.as_micros() as u64),
            loss: quality.map_or(0.0, |it| it.loss),
            has_link_quality: quality.is_some(),
            uses_datagrams: engine.uses_datagrams(session),
        };
        write_sized(state, size, &made);
        Ok(())
    })
}
