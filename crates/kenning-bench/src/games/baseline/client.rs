//! A client of the baseline, which knows only what its packets say.

use std::collections::BTreeMap;
use std::f32::consts::TAU;

use kenning_wire::codec::{Reader, require};

use super::wire::{FLAG_BITS, Format, HEALTH, PITCH, POSITION, State, YAW};
use crate::Failure;
use crate::games::PITCH_LIMIT;
use crate::games::check::{Held, Seen};
use crate::games::world::World;

#[derive(Default)]
pub struct Client {
    /// Each entity, and the tick in which it entered.
    held: BTreeMap<usize, (State, u32)>,
    position: [f32; 3],
    last_input: u64,
    hits: Vec<(u32, u8)>,
}

impl Client {
    pub fn receive(&mut self, packet: &[u8], format: &Format, tick: u32) -> Result<(), Failure> {
        self.read(&mut Reader::new(packet), format, tick).map_err(|malformed| malformed.0.into())
    }

    fn read(&mut self, reader: &mut Reader<'_>, format: &Format, tick: u32) -> kenning_wire::codec::Decoded<()> {
        require(reader.rest().len() as u64 == reader.uint(2)?, "a packet has the wrong length")?;
        require(reader.u8()? == tick as u8, "a packet has the wrong tick")?;
        self.last_input = reader.uint(2)?;
        for coordinate in &mut self.position[..format.axes] {
            *coordinate = reader.f32()? as f32;
        }
        let event_bytes = reader.uint(2)? as usize;
        while reader.rest().len() > event_bytes {
            let head = reader.uint(format.head_bytes)?;
            let (id, flags) = ((head >> FLAG_BITS) as usize, head as u8 % (1 << FLAG_BITS));
            if flags == 0 {
                require(self.held.remove(&id).is_some(), "an entity leaves that is not held")?;
                continue;
            }
            let (state, entered) = self.held.entry(id).or_insert((State::default(), tick));
            require(*entered < tick || flags & (POSITION | HEALTH) == POSITION | HEALTH, "an enter lacks fields")?;
            if flags & POSITION != 0 {
                state.place = reader.uint(format.place_bytes)?;
            }
            for (flag, field) in [(YAW, &mut state.yaw), (PITCH, &mut state.pitch), (HEALTH, &mut state.health)] {
                *field = if flags & flag != 0 { reader.u8()? } else { *field };
            }
        }
        self.hits.clear();
        while !reader.is_empty() {
            self.hits.push((reader.uint(format.head_bytes)? as u32, reader.u8()?));
        }
        Ok(())
    }

    pub fn seen(&self, player: usize, world: &World, format: &Format) -> Result<Seen, Failure> {
        let held = self.held.iter().map(|(&entity, (state, entered))| {
            if entity >= world.bodies.len() || world.born.get(entity).is_some_and(|born| born > entered) {
                return Err(format!("session {player} holds an entity that is gone"));
            }
            let has_pitch = format.fields_of(entity as u32) & PITCH != 0;
            Ok(Held {
                ammo: None,
                entity,
                at: format.position(state.place),
                step: [0.0; 3],
                yaw: f32::from(state.yaw) * TAU / 256.0,
                pitch: if has_pitch { (f32::from(state.pitch) / 127.5 - 1.0) * PITCH_LIMIT } else { 0.0 },
                health: state.health,
            })
        });
        let (held, owner) = (held.collect::<Result<_, _>>()?, Some((self.position, self.last_input)));
        Ok(Seen { player, held, is_complete: true, owner, hits: self.hits.clone() })
    }
}
