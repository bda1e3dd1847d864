//! The best loop that a studio would write for a game scene, and the one to beat.
//!
//! It reads inputs and acknowledgements, skips a session that is behind, and sends owner state. It sends only the fields
//! that changed, with positions in the fewest bits that keep them within the tolerance. It has no dead reckoning. A
//! studio writes for its own game, so what is in view is found in one way for an open world and in another for an arena.

mod arena;
mod client;
mod open_world;
mod wire;

use std::time::Instant;

use self::arena::Arena;
use self::client::Client;
use self::open_world::OpenWorld;
use self::wire::{ALL, Format, GOODBYE, HEALTH, HELLO, INPUT, PITCH, POSITION, Packet, State, YAW};
use super::check::Seen;
use super::motion::Body;
use super::world::{Input, World};
use super::{BANDS, Contestant, has_real_client};
use crate::Failure;
use crate::figures::Sample;
use crate::mail::Mail;
use crate::scene::RADIUS;
use crate::verify::require;

#[derive(Clone, Copy, Default)]
struct Session {
    is_open: bool,
    is_congested: bool,
    /// The tick of its last packet, which is 0 before the first, and the low bits of the last that it acknowledged.
    synced: u32,
    acknowledged: u16,
    last_input: u16,
}

/// What a view is asked for in one tick.
struct Viewer {
    player: usize,
    eye: [f32; 3],
    /// The tick of its last packet, or 0 if it is new and holds nothing.
    synced: u32,
    /// The square of the distance out to which this tick's updates go.
    due: f32,
}

enum Views {
    OpenWorld(Box<OpenWorld>),
    Arena(Box<Arena>),
}

struct Server {
    format: Format,
    /// By entity.
    states: Vec<State>,
    /// By player.
    sessions: Vec<Session>,
    inputs: Vec<Option<Input>>,
    packets: Vec<std::ops::Range<usize>>,
    views: Views,
    order: Vec<u32>,
    out: Vec<u8>,
}

impl Server {
    fn new(world: &World) -> Self {
        let (format, scene) = (Format::new(world), &world.scene);
        let is_arena = scene.props + scene.wide + scene.events_per_tick + scene.behind == 0 && scene.party == 1;
        Self {
            states: world.bodies.iter().map(|body| format.state(body)).collect(),
            format,
            sessions: vec![Session::default(); scene.players],
            inputs: vec![None; scene.players],
            packets: vec![0..0; scene.players],
            views: match is_arena {
                true => Views::Arena(Box::new(Arena::new(world))),
                false => Views::OpenWorld(Box::new(OpenWorld::new(world))),
            },
            order: (0..scene.players as u32).collect(),
            out: Vec::new(),
        }
    }

    /// Takes a player's messages, each a length, a type and a body.
    fn receive(&mut self, player: usize, mut bytes: &[u8]) -> Result<(), Failure> {
        let session = &mut self.sessions[player];
        while let Some((&length, rest)) = bytes.split_first() {
            let message;
            (message, bytes) = rest.split_at_checked(length.into()).ok_or("a message is cut short")?;
            match *message {
                [HELLO] if !session.is_open => *session = Session { is_open: true, ..Session::default() },
                [GOODBYE] => session.is_open = false,
                [INPUT, s0, s1, a0, a1, buttons, p0, p1, y0, y1]
                    if session.is_open && u16::from_le_bytes([s0, s1]) == session.last_input.wrapping_add(1) =>
                {
                    let [sequence, tick, pitch, yaw] = [[s0, s1], [a0, a1], [p0, p1], [y0, y1]].map(u16::from_le_bytes);
                    (session.last_input, session.acknowledged) = (sequence, tick);
                    self.inputs[player] = Some(Input { buttons, yaw, pitch });
                }
                _ => return Err("a message is malformed".into()),
            }
        }
        Ok(())
    }

    /// Quantizes what the game wrote, once for all sessions, and notes what that changed.
    fn write(&mut self, world: &World) {
        let (changes, format) = (&world.changes, self.format);
        self.states[..world.scene.movers()].iter_mut().for_each(State::age);
        let states = &mut self.states[..];
        note(states, world, &changes.moved, POSITION, |state| &mut state.place, |body| format.place(body.at));
        note(states, world, &changes.turned, YAW, |state| &mut state.yaw, Body::yaw_code);
        note(states, world, &changes.pitched, PITCH, |state| &mut state.pitch, Body::pitch_code);
        note(states, world, &changes.hurt, HEALTH, |state| &mut state.health, |body| body.health);
        for player in changes.reborn.iter().map(|&player| player as usize) {
            let life = states[player].life.wrapping_add(1);
            states[player] = State { life, changes: ALL.into(), ..format.state(&world.bodies[player]) };
        }
    }

    /// Writes every session's packet, and gives their total size.
    fn send(&mut self, world: &World) -> usize {
        match &mut self.views {
            Views::OpenWorld(views) => views.prepare(world, &mut self.states, &mut self.order),
            Views::Arena(views) => views.prepare(world, &self.states, &self.format),
        }
        let (mut end, most_in_flight) = (0, world.scene.tick_hz as u16 / 2);
        for player in self.order.iter().map(|&player| player as usize) {
            let session = &mut self.sessions[player];
            let is_late = session.acknowledged != session.synced as u16
                && (world.tick as u16).wrapping_sub(session.acknowledged) > most_in_flight;
            if !session.is_open || session.is_congested || is_late {
                if let Views::OpenWorld(views) = &mut self.views {
                    views.skip(player);
                }
                self.packets[player] = 0..0;
                continue;
            }
            // Sessions take turns at the far bands, which evens out the ticks.
            let phase = world.tick + player as u32;
            let waiting = BANDS.iter().find(|&&(period, _)| !phase.is_multiple_of(period.into()));
            let due = waiting.map_or(f32::INFINITY, |(_, beyond)| (beyond * RADIUS).powi(2));
            let synced = std::mem::replace(&mut session.synced, world.tick);
            let viewer = Viewer { player, eye: world.bodies[player].at, synced, due };

            let mut packet = Packet::open(&mut self.out, end, &self.format, world.tick, session.last_input, viewer.eye);
            match &mut self.views {
                Views::OpenWorld(views) => views.write(&viewer, world, &self.states, &mut packet),
                Views::Arena(views) => views.write(&viewer, &mut packet),
            }
            self.packets[player] = end..packet.close();
            end = self.packets[player].end;
        }
        end
    }
}

#[inline]
fn note<T: PartialEq>(
    states: &mut [State],
    world: &World,
    written: &[u32],
    flag: u8,
    field: impl Fn(&mut State) -> &mut T,
    value: impl Fn(&Body) -> T,
) {
    for entity in written.iter().map(|&entity| entity as usize) {
        let (state, value) = (&mut states[entity], value(&world.bodies[entity]));
        let has_changed = *field(state) != value;
        *field(state) = value;
        state.changes |= u16::from(flag * u8::from(has_changed));
    }
}

/// The server, with its clients.
pub(super) struct Baseline {
    server: Server,
    /// By player: the tick that it acknowledges, and its real client.
    peers: Vec<(u32, Option<Client>)>,
    inbound: Mail<usize>,
    copies: Vec<u8>,
}

impl Baseline {
    pub fn new(world: &World, real_clients: usize) -> Self {
        let peer = |player| (0, has_real_client(player, real_clients, &world.scene).then(Client::default));
        let peers = (0..world.scene.players).map(peer).collect();
        Self {
            server: Server::new(world),
            peers,
            inbound: Mail::with_room_for(world.scene.players),
            copies: Vec::new(),
        }
    }

    fn speak(&mut self, world: &World) {
        self.inbound.clear();
        self.server.inputs.fill(None);
        for (player, (applied, client)) in self.peers.iter_mut().enumerate() {
            self.inbound.post(player, |out| match world.input(player) {
                Some(input) => {
                    out.extend([10, INPUT]);
                    let counts = [world.tick - world.joined[player], *applied];
                    out.extend(counts.iter().flat_map(|&count| (count as u16).to_le_bytes()));
                    out.extend(input.to_bytes());
                }
                None => {
                    if world.changes.left.contains(&(player as u32)) {
                        out.extend([1, GOODBYE]);
                    }
                    out.extend([1, HELLO]);
                    (*applied, *client) = (0, client.is_some().then(Client::default));
                }
            });
        }
    }
}

impl Contestant for Baseline {
    const NAME: &str = "the baseline";

    fn tick(&mut self, world: &World) -> Result<Sample, Failure> {
        self.speak(world);

        let (started, server) = (Instant::now(), &mut self.server);
        self.inbound.iter().try_for_each(|(player, bytes)| server.receive(player, bytes))?;
        for &(player, is_congested) in &world.changes.congestion {
            server.sessions[player as usize].is_congested = is_congested;
        }
        let receive_time = started.elapsed();
        server.write(world);
        let bytes = server.send(world);
        let finished = Instant::now();

        // Kenning's bytes are copied too, so both leave their caches alike.
        self.copies.clear();
        self.copies.extend_from_slice(&server.out[..bytes]);
        let copy_time = finished.elapsed();
        for (player, (applied, client)) in self.peers.iter_mut().enumerate() {
            let packet = &self.copies[server.packets[player].clone()];
            require(server.inputs[player] == world.input(player), || "the game did not get every input".into())?;
            require(packet.is_empty() == world.is_behind(player), || "the wrong sessions were skipped".into())?;
            if !packet.is_empty() {
                *applied = world.tick;
                client.iter_mut().try_for_each(|client| client.receive(packet, &server.format, world.tick))?;
            }
        }
        Ok(Sample { time: finished - started, receive_time, bytes, copy_time })
    }

    fn seen(&self, world: &World) -> Result<Vec<Seen>, Failure> {
        let real = self.peers.iter().enumerate().filter_map(|(player, (_, client))| Some((player, client.as_ref()?)));
        let current = real.filter(|&(player, _)| !world.is_behind(player));
        current.map(|(player, client)| client.seen(player, world, &self.server.format)).collect()
    }
}
