//! A real client, what it does at random, and its link.

use std::array::from_fn;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use kenning_client::{Client, ClientConfig, ClientEvent, CommandOutcome, DisconnectCause, Frame, State};
use kenning_wire::codes::Refusal;
use kenning_wire::message::ClientMessage;
use kenning_wire::stream::Reassembly;

use crate::dice::Dice;
use crate::judge::Judge;
use crate::kinds::Field;
use crate::lens::Observer;
use crate::link::Connection;
use crate::mail::Mailbox;
use crate::run::time_of;
use crate::seat::Seat;
use crate::space::Point;
use crate::verdict::{Checked, ensure};
use crate::weather::{DOWN, UP};
use crate::world::{Uid, World};

pub struct Player {
    pub client: Client,
    pub connection: Option<Connection>,
    pub seat: Option<Seat>,
    pub judge: Judge,
    pub mailbox: Mailbox,
    /// The target of each unsettled command.
    pub targets: BTreeMap<u64, Uid>,
    /// The commands that the application has been handed.
    pub applied: BTreeSet<u64>,
    /// Those that arrived after the session had left their realm.
    raced: BTreeSet<u64>,
    pub away_until: u64,
    next_footprint: u64,
    camera: Option<Point>,
}

impl Player {
    pub fn new(number: u64) -> Self {
        Self {
            client: Client::new(ClientConfig::default().token(number.to_le_bytes()).seed(number)),
            connection: None,
            seat: None,
            judge: Judge::default(),
            mailbox: Mailbox::default(),
            targets: BTreeMap::new(),
            applied: BTreeSet::new(),
            raced: BTreeSet::new(),
            away_until: 0,
            next_footprint: 0,
            camera: None,
        }
    }

    /// Takes what has arrived, acts unless the run is calming down, and passes on what reaches the server.
    pub fn play(&mut self, world: &mut World, is_calm: bool) -> Checked {
        let (tick, now) = (world.tick, time_of(world.tick));
        if matches!(self.client.state(), State::Waiting { retry_at, .. } if retry_at <= now) && tick >= self.away_until
        {
            let link = world.server.open_link(None, world.rng.u128(..).to_le_bytes());
            self.connection = Some(Connection::new(link, world.is_lossy, &mut world.rng));
            self.client.link_opened(now);
        }
        self.receive(world)?;
        if !is_calm && self.client.state() == State::Open {
            self.act(world);
            self.suffer(world)?;
        }
        let Some(connection) = &mut self.connection else { return Ok(()) };
        connection.up.send(tick, self.client.take_outgoing(now).to_vec());
        world.server.set_congested(connection.link, tick < connection.congested_until);
        if let Some(weather) = &mut connection.weather {
            if !is_calm {
                weather.change(tick, &mut world.rng);
            }
            world.server.set_datagram_size(connection.link, weather.size(tick));
            while let Some(receipt) = self.client.take_datagram(now) {
                weather.send(UP, tick, receipt, &mut world.rng, &mut world.tally);
            }
            while let Some(receipt) = weather.receive(UP, tick) {
                world.server.receive_datagram(connection.link, &receipt, Duration::ZERO);
            }
        }
        while let Some(bytes) = connection.up.receive(tick) {
            world.server.receive(connection.link, &bytes);
            let (mut rest, mut messages) = (&bytes[..], Reassembly::default());
            while let (Some(body), Some(seat)) = (messages.next(&mut rest, bytes.len()).unwrap(), &mut self.seat) {
                match ClientMessage::decode(body).unwrap() {
                    ClientMessage::Footprint { applied, vertices, .. } => seat.offer_footprint(applied.tick, vertices),
                    ClientMessage::Command(command) if seat.has_moved_on_since(command.applied.tick) => {
                        self.raced.insert(command.sequence);
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }

    fn receive(&mut self, world: &mut World) -> Checked {
        let Some(connection) = &self.connection else { return Ok(()) };
        let (has_datagrams, overtakes) = connection.weather.as_ref().map_or((false, false), |it| (true, it.overtakes));
        let (tick, last_turn, had_base) = (world.tick, self.judge.tick, self.client.uses_datagrams());
        self.judge.has_datagrams = has_datagrams;
        if overtakes {
            self.receive_datagrams(world)?;
        }
        while let Some((bytes, turn)) = self.connection.as_mut().and_then(|it| it.down.receive(tick - 1)) {
            let (first, rest) = bytes.split_at(world.rng.usize(..=bytes.len()));
            self.client.receive(first, time_of(tick));
            self.client.receive(rest, time_of(tick));
            let frame = self.digest(world)?;
            let is_due = |frame: &Frame| turn.as_ref().is_some_and(|turn| turn.tick == frame.tick);
            ensure!(frame.as_ref().is_none_or(is_due), "{frame:?} came out of turn");
            let Some(turn) = turn.filter(|_| self.client.has_session()) else { continue };
            let tick = turn.tick;
            let judged = world.judged(|world, tally| self.judge.check(world, self.client.store(), turn, frame, tally));
            judged.and_then(|()| self.mailbox.settle(tick)).map_err(|fault| format!("as of tick {tick}: {fault}"))?;
        }
        self.receive_datagrams(world)?;
        let Some(connection) = self.connection.as_mut().filter(|_| has_datagrams && self.client.has_session()) else {
            return Ok(());
        };
        world.tally.note_if(had_base && !self.client.uses_datagrams(), "datagrams given up");
        if overtakes && !had_base && self.client.uses_datagrams() {
            // Those that came before their base were as good as lost.
            connection.weather.iter_mut().for_each(|it| it.troubled_at = it.troubled_at.max(self.judge.tick));
        }
        if self.judge.tick == last_turn {
            return Ok(());
        }
        let every = self.judge.steering.lens.as_ref().map_or(1, |lens| lens.every);
        let is_mended = connection.is_mended(self.judge.tick, every);
        let judged = world.judged(|world, tally| self.judge.check_mended(world, self.client.store(), is_mended, tally));
        judged.map_err(|fault| format!("as of tick {}, once its link is mended: {fault}", self.judge.tick))
    }

    fn receive_datagrams(&mut self, world: &mut World) -> Checked {
        while let Some(datagram) =
            self.connection.as_mut().and_then(|it| it.weather.as_mut()?.receive(DOWN, world.tick - 1))
        {
            self.client.receive_datagram(&datagram, time_of(world.tick));
            if let Some(frame) = self.digest(world)? {
                let judged = world
                    .judged(|world, tally| self.judge.check_datagram(world, self.client.store(), frame.tick, tally));
                judged.map_err(|fault| format!("in a datagram of tick {}: {fault}", frame.tick))?;
            }
        }
        Ok(())
    }

    /// Takes the client's events, and gives the frame among them.
    fn digest(&mut self, world: &mut World) -> Checked<Option<Frame>> {
        let mut frame = None;
        while let Some(event) = self.client.poll(time_of(world.tick)) {
            match event {
                ClientEvent::Frame(applied) => {
                    ensure!(frame.replace(applied).is_none(), "{applied:?} follows another");
                }
                ClientEvent::Event(event) => {
                    self.mailbox.hear(event.value("number"), event.value("about"), &mut world.tally)?
                }
                ClientEvent::EventsLost { count, .. } => {
                    self.mailbox.reported_lost += count;
                    world.tally.note("events lost");
                }
                ClientEvent::CommandSettled { sequence, outcome, .. } => {
                    let is_right = match outcome {
                        CommandOutcome::Applied => self.applied.remove(&sequence),
                        CommandOutcome::Refused(Refusal::RealmChanged) => self.raced.remove(&sequence),
                        _ => !self.client.has_session(),
                    };
                    ensure!(is_right, "command {sequence} was wrongly settled as {outcome:?}");
                    world.tally.note_if(matches!(outcome, CommandOutcome::Refused(_)), "commands that raced a switch");
                    if outcome != CommandOutcome::Dropped {
                        self.targets.remove(&sequence);
                    }
                }
                ClientEvent::RequestSettled { key, subscribe, outcome, .. } => {
                    self.judge.groups.settle(world, self.client.store(), key, subscribe, outcome)?;
                }
                ClientEvent::FootprintRefused { reason, .. } => {
                    world.tally.note_if(reason == Refusal::Degenerate, "degenerate footprints");
                }
                ClientEvent::Disconnected { cause, .. } => {
                    ensure!(matches!(cause, DisconnectCause::Lost | DisconnectCause::Left), "disconnected: {cause}");
                }
                _ => {}
            }
        }
        Ok(frame)
    }

    fn act(&mut self, world: &mut World) {
        if world.rng.one_in(3) {
            let held = world.rng.choice(self.judge.held.keys()).copied().filter(|_| world.rng.bool());
            let owned = world.rng.choice(&self.judge.steering.controlled).copied().filter(|_| world.rng.one_in(4));
            let target = owned.or(held).unwrap_or(world.rng.u64(..world.handles.len() as u64));
            let sequence = self.client.send_values("use", &[("target", world.handles[target as usize].into())]);
            self.targets.insert(sequence.unwrap(), target);
        }
        if world.plan.has_groups && world.rng.one_in(6) {
            self.judge.groups.toggle(&mut self.client, Field::Stall.draw(&mut world.rng));
        }
        if world.tick >= self.next_footprint {
            self.look_around(world);
        }
    }

    fn look_around(&mut self, world: &mut World) {
        let (steering, rng) = (&self.judge.steering, &mut world.rng);
        let (Observer::Region { max_edge, .. }, Some(realm)) = (steering.observer(), steering.realm) else { return };
        let space = &world.spaces[realm];
        let centre = match self.camera.filter(|&camera| space.clamp(camera) == camera && !rng.one_in(6)) {
            Some(camera) => space.near(rng, camera, 12.0),
            None => space.somewhere(rng),
        };
        let (size, width) = (max_edge * rng.pick(&[0.2, 0.45, 0.45, 1.5]), if rng.one_in(12) { 0.0 } else { 1.0 });
        let mut vertices: Vec<Point> = Vec::new();
        for _ in 0..rng.usize(space.tested_axes + 1..=8) {
            let arm = [width, 1.0, 1.0].map(|scale| scale * rng.between(-size, size));
            vertices.extend([1.0, -1.0].map(|sign| from_fn(|axis| centre[axis] + sign * arm[axis])));
        }
        self.client.set_footprint(&vertices).unwrap();
        (self.camera, self.next_footprint) = (Some(centre), world.tick + rng.pick(&[5, 5, 9, 40]));
    }

    fn suffer(&mut self, world: &mut World) -> Checked {
        let Some(connection) = &mut self.connection else { return Ok(()) };
        match world.rng.u32(..900) {
            0..=19 if connection.is_healthy(world.tick) => connection.stall(world.tick, &mut world.rng),
            20..=24 => {
                // Otherwise the server learns of it only when the client resumes.
                if world.rng.bool() {
                    world.server.link_lost(connection.link);
                }
                self.client.link_lost();
                (self.connection, self.away_until) = (None, world.tick + world.rng.pick(&[0, 0, 15, 40]));
                self.digest(world)?;
            }
            25 => {
                self.client.close();
                self.digest(world)?;
            }
            _ => {}
        }
        Ok(())
    }
}
