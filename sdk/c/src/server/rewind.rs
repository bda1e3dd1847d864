//! The world as a session drew it.

use std::ffi::c_char;

use kenning::{Hit, Server};

use super::arguments::*;
use super::entities::lend_field;
use super::handles::*;
use super::lifecycle::Embedded;
use super::registry::{give, write};
use crate::boundary::output;
use crate::status::*;
use crate::value::KenningValue;

/// An entity that was near a point, or that a ray met.
#[repr(C)]
pub struct KenningHit {
    /// Which it is.
    pub entity: KenningEntityId,
    /// Where it was.
    pub position: KenningPoint,
    /// How far it was from the point, or how far the ray had gone.
    pub distance: f64,
}

fn convert(hits: Vec<Hit>) -> impl Iterator<Item = KenningHit> {
    hits.into_iter().map(|hit| KenningHit {
        entity: entity_id(hit.entity),
        position: hit.position.into(),
        distance: hit.distance,
    })
}

/// Gives where an entity was as a session drew it at `tick`, which is the `drawn_tick` of a command or an input. That is
/// clamped between the world's `rewind_ms` ago and the last tick.
///
/// It gives KENNING_ERROR_ABSENT unless the entity was in the session's realm then, and its archetype asks for `rewind`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_server_rewind_position(
    server: KenningServer,
    session: KenningSession,
    tick: f64,
    entity: KenningEntityId,
    point: *mut KenningPoint,
) -> KenningStatus {
    let point = unsafe { output(point) };
    give(server, point, |Embedded { engine, .. }| {
        let (session, entity) = (known_session(engine, session)?, live_entity(engine, entity)?);
        let cause = "the entity was not in the session's realm then, or its archetype lacks `rewind`";
        present(engine.rewind(session, tick).position(entity), cause).map(Into::into)
    })
}

/// The same for a smooth field. Other fields have no past.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_server_rewind_value(
    server: KenningServer,
    session: KenningSession,
    tick: f64,
    entity: KenningEntityId,
    field: *const c_char,
    value: *mut KenningValue,
) -> KenningStatus {
    let value = unsafe { output(value) };
    give(server, value, |embedded| {
        let session = known_session(&mut embedded.engine, session)?;
        let cause =
            "the field is not smooth, its archetype lacks `rewind`, or the entity was not in the session's realm";
        let read =
            |engine: &Server, entity, field: &str| present(engine.rewind(session, tick).value(entity, field), cause);
        unsafe { lend_field(embedded, (entity, field), read) }
    })
}

/// Lists the entities that were then within `radius` of a point, nearest first. The session's own is left out.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_server_rewind_near(
    server: KenningServer,
    session: KenningSession,
    tick: f64,
    point: KenningPoint,
    radius: f64,
    hits: *mut KenningHit,
    capacity: usize,
    count: *mut usize,
) -> KenningStatus {
    let count = unsafe { output(count) };
    write(server, |engine| {
        let session = known_session(engine, session)?;
        unsafe { list((hits, capacity, count), convert(engine.rewind(session, tick).near(point, radius))) }
    })
}

/// Lists those that a ray met within `length`, taking each for a ball of `radius`. The first that it met comes first. The
/// session's own is left out.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_server_rewind_along_ray(
    server: KenningServer,
    session: KenningSession,
    tick: f64,
    origin: KenningPoint,
    direction: KenningPoint,
    length: f64,
    radius: f64,
    hits: *mut KenningHit,
    capacity: usize,
    count: *mut usize,
) -> KenningStatus {
    let count = unsafe { output(count) };
    write(server, |engine| {
        let session = known_session(engine, session)?;
        let found = engine.rewind(session, tick).along_ray(origin, direction, length, radius);
        unsafe { list((hits, capacity, count), convert(found)) }
    })
}
