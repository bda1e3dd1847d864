//! Adding, removing and asking about realms.

use std::ffi::c_char;

use kenning::{RealmId, Session};

use super::arguments::*;
use super::failures::declaration;
use super::handles::*;
use super::lifecycle::Embedded;
use super::registry::{give, write};
use crate::boundary::{output, text, text_bytes};
use crate::status::*;

/// Finds an open realm by name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_server_realm(
    server: KenningServer,
    name: *const c_char,
    realm: *mut KenningRealmId,
) -> KenningStatus {
    let realm = unsafe { output(realm) };
    give(server, realm, |embedded| Ok(embedded.engine.realm(unsafe { text(name) }?)?.to_bits()))
}

/// Opens a realm, under a name that no open realm has. `keys` are the lines that a world file has under [realms.NAME], such
/// as "min = [0, 0]\nmax = [64, 64]\ncell = 16".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_server_add_realm(
    server: KenningServer,
    name: *const c_char,
    keys: *const c_char,
    realm: *mut KenningRealmId,
) -> KenningStatus {
    let realm = unsafe { output(realm) };
    give(server, realm, |embedded| unsafe {
        let declared = kenning_world::realm("realm", text_bytes(keys)?).map_err(declaration)?;
        Ok(embedded.engine.add_realm(text(name)?, declared)?.to_bits())
    })
}

/// Closes a realm and despawns its entities. Each session in it is taken out, with a KENNING_SERVER_REALM_CLOSED.
#[unsafe(no_mangle)]
pub extern "C" fn kenning_server_remove_realm(server: KenningServer, realm: KenningRealmId) -> KenningStatus {
    write(server, |engine| Ok(engine.remove_realm(RealmId::from_bits(realm))?))
}

/// Makes the fog tiles that a rectangle overlaps opaque, or clear again. Nothing is lit behind an opaque tile, at any z.
#[unsafe(no_mangle)]
pub extern "C" fn kenning_server_set_walls(
    server: KenningServer,
    realm: KenningRealmId,
    min: KenningPoint,
    max: KenningPoint,
    is_opaque: bool,
) -> KenningStatus {
    write(server, |engine| {
        Ok(engine.set_walls(RealmId::from_bits(realm), [min.x, min.y], [max.x, max.y], is_opaque)?)
    })
}

/// Gives a realm's name. It lasts until you ask for another realm's name, an archetype's, or why.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_server_realm_name(
    server: KenningServer,
    realm: KenningRealmId,
    name: *mut *const c_char,
) -> KenningStatus {
    let name = unsafe { output(name) };
    give(server, name, |Embedded { engine, lent, .. }| {
        Ok(lent.text(engine.realm_name(open_realm(engine, realm)?).unwrap_or_default()))
    })
}

/// Lists the open realms, by name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_server_realms(
    server: KenningServer,
    realms: *mut KenningRealmId,
    capacity: usize,
    count: *mut usize,
) -> KenningStatus {
    let count = unsafe { output(count) };
    write(server, |engine| unsafe { list((realms, capacity, count), engine.realms().map(RealmId::to_bits)) })
}

/// Lists the realms to simulate before the next tick: those with a session, and the others as their `unobserved` says.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_server_realms_to_step(
    server: KenningServer,
    realms: *mut KenningRealmId,
    capacity: usize,
    count: *mut usize,
) -> KenningStatus {
    let count = unsafe { output(count) };
    write(server, |engine| unsafe { list((realms, capacity, count), engine.realms_to_step().map(RealmId::to_bits)) })
}

/// Lists a realm's entities, in no order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_server_entities_in(
    server: KenningServer,
    realm: KenningRealmId,
    entities: *mut KenningEntityId,
    capacity: usize,
    count: *mut usize,
) -> KenningStatus {
    let count = unsafe { output(count) };
    write(server, |engine| unsafe {
        list((entities, capacity, count), engine.entities_in(open_realm(engine, realm)?).map(entity_id))
    })
}

/// Lists a realm's sessions.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_server_sessions_in(
    server: KenningServer,
    realm: KenningRealmId,
    sessions: *mut KenningSession,
    capacity: usize,
    count: *mut usize,
) -> KenningStatus {
    let count = unsafe { output(count) };
    write(server, |engine| unsafe {
        list((sessions, capacity, count), engine.sessions_in(open_realm(engine, realm)?).map(Session::to_bits))
    })
}
