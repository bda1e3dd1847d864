//! The rules. Kenning knows none of them.

use std::collections::HashMap;
use std::error::Error;

use kenning::{Aabb, Admission, Entity, RealmId, ReceivedCommand, Server, ServerEvent, Session};

use crate::schema::{Door, Hero, House, Open, Town, Walk};

const SPEED: f64 = 12.0;
const ARMS_LENGTH: f64 = 6.0;
const TOO_FAR: u32 = 100;

struct Player {
    hero: Entity,
    heading: [f64; 2],
}

pub struct Game {
    land: RealmId,
    players: HashMap<Session, Player>,
    /// Where each door leads.
    doors: HashMap<Entity, (RealmId, [f32; 2])>,
}

impl Game {
    pub fn new(server: &mut Server) -> Result<Self, Box<dyn Error>> {
        let (land, inn) = (server.realm("land")?, server.realm("inn")?);
        server.spawn(None, &Town { key: 1, extent: Aabb::new([280.0, 200.0], [400.0, 320.0]) })?;
        for plot in 0..36u8 {
            let at = [290.0 + 20.0 * f32::from(plot % 6), 210.0 + 20.0 * f32::from(plot / 6)];
            server.spawn(land, &House { at, town: 1 })?;
        }

        let (outside, inside) = ([240.0, 256.0], [12.5, 20.0]);
        let doors = HashMap::from([
            (server.spawn(land, &Door { at: outside })?, (inn, inside)),
            (server.spawn(inn, &Door { at: inside })?, (land, outside)),
        ]);
        Ok(Self { land, players: HashMap::new(), doors })
    }

    pub fn handle(&mut self, server: &mut Server, event: ServerEvent) -> Result<(), Box<dyn Error>> {
        match event {
            ServerEvent::Greeted(greeting) => {
                let session = server.admit(&greeting, Admission::new().profile("player"))?;
                let hero = server.spawn(self.land, &Hero { at: [237.0, 256.0] })?;
                server.control(session, hero)?;
                self.players.insert(session, Player { hero, heading: [0.0; 2] });
            }
            ServerEvent::Command(command) => self.obey(server, &command)?,
            ServerEvent::Closed(session, _) => {
                if let Some(player) = self.players.remove(&session) {
                    server.despawn(player.hero)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn obey(&mut self, server: &mut Server, command: &ReceivedCommand) -> Result<(), Box<dyn Error>> {
        let Some(player) = self.players.get_mut(&command.session()) else { return Ok(()) };
        if let Some(Walk { east, south }) = command.get() {
            player.heading = [east, south].map(|way| way.signum().into());
        }
        if let Some(Open { door }) = command.get() {
            match server.resolve(door).filter(|&door| is_in_reach(server, player.hero, door)) {
                Some(door) => {
                    let (realm, at) = self.doors[&door];
                    server.move_to_realm(player.hero, realm, at)?;
                }
                None => _ = server.refuse(command, TOO_FAR),
            }
        }
        Ok(())
    }

    pub fn step(&self, server: &mut Server) {
        let stride = SPEED * server.tick_period().as_secs_f64();
        for &Player { hero, heading: [east, south] } in self.players.values() {
            if let Some((_, [x, y, _])) = server.position(hero) {
                // A step out of the realm is refused, which makes its edges walls.
                _ = server.set_position(hero, [x + stride * east, y + stride * south]);
            }
        }
    }
}

fn is_in_reach(server: &Server, hero: Entity, door: Entity) -> bool {
    let Some(((realm, from), (other, to))) = server.position(hero).zip(server.position(door)) else { return false };
    realm == other && (to[0] - from[0]).hypot(to[1] - from[1]) <= ARMS_LENGTH
}
