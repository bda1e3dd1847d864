//! Steering sessions. Each change shows in the session's next frame.

use std::ffi::c_char;
use std::time::Duration;

use kenning::{RealmId, Server, Session, Viewpoint};

use super::arguments::*;
use super::handles::*;
use super::registry::write;
use crate::boundary::{array, text};
use crate::status::*;

fn steer(
    server: KenningServer,
    session: KenningSession,
    work: impl FnOnce(&mut Server, Session) -> Outcome,
) -> KenningStatus {
    write(server, |engine| work(engine, Session::from_bits(session)))
}

/// Binds a session to a profile. A different one resets its view.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_server_set_profile(
    server: KenningServer,
    session: KenningSession,
    profile: *const c_char,
) -> KenningStatus {
    steer(server, session, |engine, session| Ok(engine.set_profile(session, unsafe { text(profile) }?)?))
}

/// Leaves a session with no profile, so that it holds nothing.
#[unsafe(no_mangle)]
pub extern "C" fn kenning_server_clear_profile(server: KenningServer, session: KenningSession) -> KenningStatus {
    steer(server, session, |engine, session| Ok(engine.clear_profile(session)?))
}

/// Gives a session control of an entity, or with 0 of none. An entity has one controller, so any other loses it.
#[unsafe(no_mangle)]
pub extern "C" fn kenning_server_control(
    server: KenningServer,
    session: KenningSession,
    entity: KenningEntityId,
) -> KenningStatus {
    steer(server, session, |engine, session| Ok(engine.control(session, optional_entity(entity))?))
}

/// Gives a session control of up to 64 entities, in place of those that it had. Its profile goes with the first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_server_control_all(
    server: KenningServer,
    session: KenningSession,
    entities: *const KenningEntityId,
    count: usize,
) -> KenningStatus {
    steer(
        server,
        session,
        |engine, session| Ok(engine.control_all(session, &unsafe { entity_list(entities, count) }?)?),
    )
}

/// Keeps a session wherever an entity is, in any realm. 0 ends that, and so does placing the session.
#[unsafe(no_mangle)]
pub extern "C" fn kenning_server_follow(
    server: KenningServer,
    session: KenningSession,
    entity: KenningEntityId,
) -> KenningStatus {
    steer(server, session, |engine, session| Ok(engine.follow(session, optional_entity(entity))?))
}

/// Puts a session's viewpoint at a point of a realm, unless its profile has a centre of its own.
#[unsafe(no_mangle)]
pub extern "C" fn kenning_server_place(
    server: KenningServer,
    session: KenningSession,
    realm: KenningRealmId,
    point: KenningPoint,
) -> KenningStatus {
    steer(server, session, |engine, session| Ok(engine.place(session, RealmId::from_bits(realm), point)?))
}

/// Puts a session in a realm, or with 0 in none.
#[unsafe(no_mangle)]
pub extern "C" fn kenning_server_enter_realm(
    server: KenningServer,
    session: KenningSession,
    realm: KenningRealmId,
) -> KenningStatus {
    steer(server, session, |engine, session| Ok(engine.enter_realm(session, optional_realm(realm))?))
}

/// Changes the radius of a session's Sphere, up to its profile's maximum, with no reset.
#[unsafe(no_mangle)]
pub extern "C" fn kenning_server_set_radius(
    server: KenningServer,
    session: KenningSession,
    radius: f64,
) -> KenningStatus {
    steer(server, session, |engine, session| Ok(engine.set_radius(session, radius)?))
}

/// Sets a session's visibility mask, which is 0 at first. Its bits are also the teams that it is in.
#[unsafe(no_mangle)]
pub extern "C" fn kenning_server_set_mask(server: KenningServer, session: KenningSession, mask: u32) -> KenningStatus {
    steer(server, session, |engine, session| Ok(engine.set_mask(session, mask)?))
}

/// Replaces the entities that are hidden from a session. Here a stale one is no error, since the rest must stay hidden.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_server_set_hidden(
    server: KenningServer,
    session: KenningSession,
    entities: *const KenningEntityId,
    count: usize,
) -> KenningStatus {
    steer(server, session, |engine, session| Ok(engine.set_hidden(session, &unsafe { entity_list(entities, count) }?)?))
}

/// Replaces the entities that a session holds wherever they are in its realm.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_server_set_pins(
    server: KenningServer,
    session: KenningSession,
    entities: *const KenningEntityId,
    count: usize,
) -> KenningStatus {
    steer(server, session, |engine, session| Ok(engine.set_pins(session, &unsafe { entity_list(entities, count) }?)?))
}

/// A further centre of a session's Sphere.
#[repr(C)]
pub struct KenningViewpoint {
    /// The entity that it follows. With 0 it stays at `point` of `realm`.
    pub entity: KenningEntityId,
    /// That realm.
    pub realm: KenningRealmId,
    /// That point.
    pub point: KenningPoint,
}

/// Replaces the further centres of a session's Sphere, with no reset. It holds what any of them covers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_server_set_viewpoints(
    server: KenningServer,
    session: KenningSession,
    viewpoints: *const KenningViewpoint,
    count: usize,
) -> KenningStatus {
    let convert = |it: &KenningViewpoint| {
        optional_entity(it.entity).map_or(Viewpoint::at(RealmId::from_bits(it.realm), it.point), Viewpoint::Follow)
    };
    steer(server, session, |engine, session| {
        let viewpoints = Vec::from_iter(unsafe { array(viewpoints, count) }?.iter().map(convert));
        Ok(engine.set_viewpoints(session, &viewpoints)?)
    })
}

/// Replaces your keys for one of a session's explicit group sets. Its client's own keys stay.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_server_set_keys(
    server: KenningServer,
    session: KenningSession,
    set: *const c_char,
    keys: *const u64,
    count: usize,
) -> KenningStatus {
    steer(server, session, |engine, session| unsafe { Ok(engine.set_keys(session, text(set)?, array(keys, count)?)?) })
}

/// Lowers a session's detail while it is sent more than this. 0 lifts it.
#[unsafe(no_mangle)]
pub extern "C" fn kenning_server_set_byte_budget(
    server: KenningServer,
    session: KenningSession,
    bytes_per_second: u32,
) -> KenningStatus {
    let budget = (bytes_per_second != 0).then_some(bytes_per_second);
    steer(server, session, |engine, session| Ok(engine.set_byte_budget(session, budget)?))
}

/// Sets how long a session's frames may go unacknowledged before its link is dropped. It can then resume.
#[unsafe(no_mangle)]
pub extern "C" fn kenning_server_set_stall_timeout(
    server: KenningServer,
    session: KenningSession,
    timeout_ms: u32,
) -> KenningStatus {
    let timeout = Duration::from_millis(timeout_ms.into());
    steer(server, session, |engine, session| Ok(engine.set_stall_timeout(session, timeout)?))
}

/// Withdraws "view complete" from a session while your entities are not all there yet, or lets it be said again.
#[unsafe(no_mangle)]
pub extern "C" fn kenning_server_withhold_view(
    server: KenningServer,
    session: KenningSession,
    is_withheld: bool,
) -> KenningStatus {
    steer(server, session, |engine, session| Ok(engine.withhold_view(session, is_withheld)?))
}

/// The same for one group.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_server_withhold_group(
    server: KenningServer,
    session: KenningSession,
    set: *const c_char,
    key: u64,
    is_withheld: bool,
) -> KenningStatus {
    steer(server, session, |engine, session| {
        Ok(engine.withhold_group(session, unsafe { text(set) }?, key, is_withheld)?)
    })
}
