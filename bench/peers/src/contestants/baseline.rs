//! The baseline of `kenning bench`, and clients that decode its packets.

use std::collections::HashMap;

use anyhow::{Context, Result, bail};
use kenning_bench::contest::{Baseline, SCENE, Truth};

use super::{Contestant, Cost};
use crate::check::{Held, REAL_CLIENTS, check_views};
use crate::heap::freed_by_dropping;

/// The step of a 24-bit coordinate, in metres.
const QUANTUM: f32 = SCENE.side / (1 << 24) as f32;

pub struct BaselineAndClients {
    game: Truth,
    server: Baseline,
    clients: [Client; REAL_CLIENTS],
}

impl BaselineAndClients {
    pub fn new() -> Self {
        let game = Truth::default();
        Self { server: Baseline::new(&game), game, clients: Default::default() }
    }
}

impl Contestant for BaselineAndClients {
    fn tick(&mut self) -> Result<Cost> {
        self.game.step();
        let (time, packets) = self.server.tick(&self.game);
        let mut reader = Reader(packets);
        self.clients.iter_mut().try_for_each(|client| client.read_packet(&mut reader))?;
        Ok(Cost { time, grid_time: None, bytes: packets.len() })
    }

    fn check(&mut self, truth: &Truth) -> Result<()> {
        let views = self.clients.iter().map(|client| client.by_id.values().copied().collect());
        check_views(truth, views.collect(), QUANTUM.hypot(QUANTUM))
    }

    fn weigh(self: Box<Self>) -> Result<Option<usize>> {
        Ok(freed_by_dropping(self.server))
    }
}

#[derive(Default)]
struct Client {
    by_id: HashMap<u32, Held>,
}

impl Client {
    fn read_packet(&mut self, reader: &mut Reader<'_>) -> Result<()> {
        let [leaves, enters, moves, changes] = [reader.varint()?, reader.varint()?, reader.varint()?, reader.varint()?];
        for _ in 0..leaves {
            self.by_id.remove(&reader.varint()?).context("an entity left that was not held")?;
        }
        for _ in 0..enters {
            self.by_id.insert(reader.varint()?, Held { position: reader.position()?, byte: reader.byte()? });
        }
        for _ in 0..moves {
            let held = self.by_id.get_mut(&reader.varint()?).context("an entity moved that is not held")?;
            held.position = reader.position()?;
        }
        for _ in 0..changes {
            let held = self.by_id.get_mut(&reader.varint()?).context("an entity changed that is not held")?;
            held.byte = reader.byte()?;
        }
        Ok(())
    }
}

struct Reader<'a>(&'a [u8]);

impl Reader<'_> {
    fn byte(&mut self) -> Result<u8> {
        self.0.split_off_first().copied().context("a packet ends early")
    }

    fn varint(&mut self) -> Result<u32> {
        let mut value = 0;
        for shift in [0, 7, 14] {
            let byte = self.byte()?;
            value |= u32::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        bail!("a varint is too long")
    }

    fn coordinate(&mut self) -> Result<f32> {
        Ok(u32::from_le_bytes([self.byte()?, self.byte()?, self.byte()?, 0]) as f32 * QUANTUM)
    }

    fn position(&mut self) -> Result<[f32; 2]> {
        Ok([self.coordinate()?, self.coordinate()?])
    }
}
