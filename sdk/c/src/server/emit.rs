//! Emitting events.

use std::ffi::c_char;

use kenning::{EmitError, Entity, RealmId, Route, Server, Session};

use super::arguments::{field_values, optional_realm};
use super::handles::*;
use super::registry::write;
use crate::boundary::{Growing, read_sized, text};
use crate::status::*;
use crate::value::KenningValue;

/// Every session.
pub const KENNING_ROUTE_EVERYONE: u32 = 1;
/// `session`.
pub const KENNING_ROUTE_SESSION: u32 = 2;
/// The sessions in `realm`.
pub const KENNING_ROUTE_REALM: u32 = 3;
/// The sessions in `realm` and in all below it.
pub const KENNING_ROUTE_SUBTREE: u32 = 4;
/// The sessions of `realm` whose observer covers `point`.
pub const KENNING_ROUTE_NEAR: u32 = 5;
/// The sessions that are shown `entity`.
pub const KENNING_ROUTE_HOLDERS: u32 = 6;
/// The session that controls `entity`.
pub const KENNING_ROUTE_CONTROLLER: u32 = 7;
/// The sessions that hold group `key` of `set`. If `realm` is not 0, only those that are there.
pub const KENNING_ROUTE_GROUP: u32 = 8;
/// The sessions whose mask shares a bit with `mask`.
pub const KENNING_ROUTE_MASK: u32 = 9;

/// Who is sent an event. Its kind says which members count.
#[repr(C)]
#[allow(missing_docs, reason = "each kind describes those that it uses")]
pub struct KenningRoute {
    /// Its sizeof.
    pub size: usize,
    /// A KENNING_ROUTE_ number.
    pub kind: u32,
    pub mask: u32,
    pub session: KenningSession,
    pub realm: KenningRealmId,
    pub entity: KenningEntityId,
    pub point: KenningPoint,
    pub set: *const c_char,
    pub key: u64,
}

impl Growing for KenningRoute {}

impl KenningRoute {
    unsafe fn to_route(&self, engine: &Server) -> Outcome<Route> {
        let (realm, entity) = (RealmId::from_bits(self.realm), Entity::from_bits(self.entity));
        Ok(match self.kind {
            KENNING_ROUTE_EVERYONE => Route::Everyone,
            KENNING_ROUTE_SESSION => Route::Session(Session::from_bits(self.session)),
            KENNING_ROUTE_REALM => Route::Realm(realm),
            KENNING_ROUTE_SUBTREE => Route::Subtree(realm),
            KENNING_ROUTE_NEAR => Route::near(realm, self.point),
            KENNING_ROUTE_HOLDERS => Route::Holders(entity),
            KENNING_ROUTE_CONTROLLER => Route::Controller(entity),
            KENNING_ROUTE_GROUP => {
                engine.group_route(unsafe { text(self.set) }?, self.key, optional_realm(self.realm))?
            }
            KENNING_ROUTE_MASK => Route::Mask(self.mask),
            other => return Err(fail(KENNING_ERROR_ARGUMENT, format_args!("{other} is no kind of route"))),
        })
    }
}

/// Sends an event with the next tick. Its fields are given as for kenning_server_spawn.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_server_emit(
    server: KenningServer,
    route: *const KenningRoute,
    event: *const c_char,
    fields: *const KenningValue,
    count: usize,
) -> KenningStatus {
    write(server, |engine| unsafe {
        let (route, name) = (read_sized(route)?.to_route(engine)?, text(event)?);
        let declared = engine.catalog().events.iter().find(|event| event.name == name);
        let declared = declared.ok_or_else(|| EmitError::UnknownEvent(name.to_owned()))?;
        let values = field_values(&declared.fields, fields, count)?;
        Ok(engine.emit_values(route, name, &values)?)
    })
}
