//! What attachments cost: ships that sail in circles, each watched from the middle of its own.

use std::f32::consts::TAU;
use std::time::Duration;

use kenning::{Archetype, Entity, Profile, Realm, Schema, Server};

use crate::Failure;
use crate::growth::Row;
use crate::race::{BLOCKS, TICKS_PER_BLOCK};
use crate::spectators::Spectators;
use crate::verify::require;

const TICK_HZ: u32 = 20;
const SIGHT: f32 = 192.0;
/// A ship goes round at 10 m/s.
const COURSE: f32 = 100.0;
const RADIANS_A_TICK: f32 = 10.0 / COURSE / TICK_HZ as f32;
const SESSIONS_A_BAY: usize = 20;
const WARM_UP_TICKS: usize = 100;

#[derive(Archetype)]
struct Body {
    #[net(position)]
    at: [f32; 2],
    #[net(angle, smooth, facing)]
    yaw: f32,
}

/// What is in each bay.
#[derive(Clone, Copy)]
struct Cast {
    ships: usize,
    /// On each ship.
    passengers: usize,
    are_walking: bool,
}

struct Sea {
    server: Server,
    spectators: Spectators,
    /// Each with the middle of its circle, that circle's radius, and how far round it starts.
    movers: Vec<(Entity, [f32; 2], f32, f32)>,
    cast: Cast,
    /// Since the warm-up.
    time: Duration,
    bytes_before: u64,
}

impl Sea {
    fn new(bays: usize, cast: Cast) -> Result<Self, Failure> {
        let sea = Realm::flat([0.0; 2], [4.0 * f64::from(SIGHT) * bays as f64, 4.0 * f64::from(SIGHT)]);
        let profile = Profile::sphere(SIGHT.into()).of::<Body>();
        let mut server =
            Server::new(Schema::new(TICK_HZ).archetype::<Body>().realm("sea", sea).profile("watch", profile))?;
        let (realm, mut spectators, mut movers) = (server.realm("sea")?, Spectators::new(), Vec::new());
        for middle in (0..bays).map(|bay| [(4 * bay + 2) as f32 * SIGHT, 2.0 * SIGHT]) {
            for index in 0..cast.ships {
                let ship = server.spawn(realm, &Body { at: middle, yaw: 0.0 })?;
                movers.push((ship, middle, COURSE, TAU * index as f32 / cast.ships as f32));
                for seat in 0..cast.passengers {
                    let at = [(seat / 8) as f32 - 12.0, (seat % 8) as f32 - 4.0];
                    let passenger = server.spawn_child(ship, &Body { at, yaw: 0.0 })?;
                    movers.extend(cast.are_walking.then_some((passenger, [0.0; 2], COURSE, seat as f32)));
                }
            }
            for _ in 0..SESSIONS_A_BAY {
                let session = spectators.join(&mut server, "watch")?;
                server.place(session, realm, middle)?;
            }
        }
        let mut sea = Self { server, spectators, movers, cast, time: Duration::ZERO, bytes_before: 0 };
        (0..WARM_UP_TICKS).try_for_each(|_| sea.tick())?;
        Ok(Self { time: Duration::ZERO, bytes_before: sea.bytes(), ..sea })
    }

    fn bytes(&self) -> u64 {
        self.server.counters().totals.bytes - self.bytes_before
    }

    fn tick(&mut self) -> Result<(), Failure> {
        let turned = self.server.last_tick() as f32 * RADIANS_A_TICK;
        let body = |&(entity, [x, y], radius, start): &(Entity, [f32; 2], f32, f32)| {
            let (sin, cos) = (start + turned).sin_cos();
            (entity, Body { at: [x + radius * cos, y + radius * sin], yaw: start + turned + TAU / 4.0 })
        };
        let bodies: Vec<_> = self.movers.iter().map(body).collect();
        self.time += self.spectators.tick(&mut self.server, |server| {
            server.set_positions(bodies.iter().map(|(entity, body)| (*entity, body.at)))?;
            server.set_many(Body::YAW, bodies.iter().map(|(entity, body)| (*entity, body.yaw)))
        })?;
        Ok(())
    }

    /// The real client must hold all of its bay, each within its own tolerance and its parent's.
    fn verify(&self) -> Result<(), Failure> {
        let (store, tick) = (self.spectators.client.store(), self.server.last_tick() as f64);
        let is_right = |held: kenning::client::EntityRef<'_>| {
            let entity = self.server.entity_with_network_id(self.server.first_realm(), held.id());
            let both = entity.and_then(|entity| Some((self.server.position(entity)?.1, held.position(tick)?)));
            both.is_some_and(|(truth, shown)| (truth[0] - shown[0]).hypot(truth[1] - shown[1]) <= 0.1)
        };
        let is_whole = store.len() == self.cast.ships * (1 + self.cast.passengers);
        Ok(require(is_whole && store.entities().all(is_right), || "a client has a ship or a passenger wrong".into())?)
    }
}

/// Reports the time and the bytes of each cast, side by side.
pub fn measure(mut report: impl FnMut(Row) -> Result<(), Failure>) -> Result<(), Failure> {
    const BAYS: usize = 50;
    let cast = |ships, passengers, are_walking| Cast { ships, passengers, are_walking };
    let casts = [
        ("a ship by itself", cast(1, 0, false)),
        ("a ship with 200 still passengers", cast(1, 200, false)),
        ("20 free movers", cast(20, 0, false)),
        ("a ship with 200 walking passengers", cast(1, 200, true)),
        ("201 free movers", cast(201, 0, false)),
    ];
    let mut seas = casts.iter().map(|&(_, cast)| Sea::new(BAYS, cast)).collect::<Result<Vec<_>, _>>()?;
    for _ in 0..BLOCKS {
        seas.iter_mut().try_for_each(|sea| (0..TICKS_PER_BLOCK).try_for_each(|_| sea.tick()))?;
    }
    let ticks = (BLOCKS * TICKS_PER_BLOCK) as f64;
    for ((what, _), sea) in casts.into_iter().zip(&seas) {
        sea.verify()?;
        report(Row { what, value: 1e6 * sea.time.as_secs_f64() / ticks, unit: "µs" })?;
        let seconds = ticks / f64::from(TICK_HZ) * (BAYS * SESSIONS_A_BAY) as f64;
        report(Row { what, value: sea.bytes() as f64 / seconds, unit: "B/s a session" })?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_check_passes_and_notices_a_passenger_that_has_moved() {
        let mut sea = Sea::new(2, Cast { ships: 1, passengers: 30, are_walking: true }).unwrap();
        sea.verify().unwrap();
        sea.server.set_position(sea.movers[1].0, [0.0; 2]).unwrap();
        assert!(sea.verify().is_err());
    }
}
