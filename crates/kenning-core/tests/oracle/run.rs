//! One seed, from the first tick to the calm at its end.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use kenning_client::State;
use kenning_core::{Admission, Channel, Ending, Link, ServerEvent, Session};
use kenning_wire::codes::CloseReason;

use crate::dice::Dice;
use crate::mail::Emitted;
use crate::plan::TICK_HZ;
use crate::player::Player;
use crate::sabotage::{Sabotage, Saboteur};
use crate::seat::Seat;
use crate::verdict::{Checked, Tally, Verdict, ensure};
use crate::weather::DOWN;
use crate::world::World;

/// How long after the last write every client must have all that it should and be sent no more frames, besides a fill's time.
const LONGEST_CALM: u64 = 1200;
/// The slowest client has three frames in 24 ticks.
const MOST_TICKS_PER_FRAME: u64 = 8;
const SILENT_TICKS: u64 = 24;

pub fn time_of(tick: u64) -> Duration {
    Duration::from_secs(tick) / TICK_HZ
}

pub fn is_denied(key: u64) -> bool {
    key == 5
}

#[derive(Clone, Copy, Debug)]
pub struct Setup {
    pub is_vectorized: bool,
    pub threads: usize,
    pub sabotage: Option<Sabotage>,
}

pub struct Outcome {
    pub tally: Tally,
    /// A hash of each tick's bytes.
    pub digests: Vec<u64>,
}

struct Run {
    seed: u64,
    world: World,
    players: BTreeMap<u64, Player>,
    joined: u64,
    replicated_realms: usize,
    digests: Vec<u64>,
}

impl Drop for Run {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("the panic was in seed {}, tick {}", self.seed, self.world.tick);
        }
    }
}

pub fn run(seed: u64, setup: Setup) -> Checked<Outcome> {
    let mut world = World::new(seed, Saboteur { planned: setup.sabotage, ..Saboteur::default() });
    world.server.set_vectorized(setup.is_vectorized);
    world.server.set_threads(setup.threads).unwrap();
    let mut run = Run { seed, world, players: BTreeMap::new(), joined: 0, replicated_realms: 0, digests: Vec::new() };
    run.play().map_err(|fault| format!("seed {seed}, tick {}: {fault}", run.world.tick))?;
    Ok(Outcome { tally: std::mem::take(&mut run.world.tally), digests: std::mem::take(&mut run.digests) })
}

impl Run {
    fn play(&mut self) -> Checked {
        (1..self.world.plan.most_realms).for_each(|_| self.world.open_realm());
        self.world.tally.note_if(self.world.plan.kinds.len() > 40, "seeds with over 32 archetypes");
        (0..self.world.plan.ticks).try_for_each(|_| self.step(false))?;
        let fill_frames = (self.world.plan.population / self.world.plan.least_enter_budget()) as u64;
        for _ in 0..LONGEST_CALM + fill_frames * MOST_TICKS_PER_FRAME {
            self.step(true)?;
            if self.players.values().all(|player| player.judge.silent_since + SILENT_TICKS < player.judge.tick)
                && self.world.tick > self.world.plan.ticks + 2 * SILENT_TICKS
                && self.players.values().all(|it| it.targets.is_empty() && it.judge.groups.is_settled())
            {
                return Ok(());
            }
        }
        Err("the world is still, yet frames keep coming or a command or request is unsettled".to_owned())
    }

    fn step(&mut self, is_calm: bool) -> Checked {
        if !is_calm && self.players.len() < self.world.plan.players && self.world.rng.one_in(3) {
            self.players.insert(self.joined, Player::new(self.joined));
            self.joined += 1;
        }
        for (number, player) in &mut self.players {
            player.play(&mut self.world, is_calm).map_err(|fault| format!("player {number}, {fault}"))?;
        }
        while let Some(event) = self.world.server.poll_event() {
            self.handle(event)?;
        }
        let events = if is_calm { self.lift_budgets() } else { self.write() };
        self.tick(&events)?;
        self.world.tick += 1;
        Ok(())
    }

    fn seats(players: &mut BTreeMap<u64, Player>) -> impl Iterator<Item = &mut Seat> {
        players.values_mut().filter_map(|player| player.seat.as_mut())
    }

    fn number_of(&self, session: Session) -> u64 {
        *self.players.iter().find(|(_, it)| it.seat.as_ref().is_some_and(|seat| seat.session == session)).unwrap().0
    }

    fn handle(&mut self, event: ServerEvent) -> Checked {
        match event {
            ServerEvent::Greeted(greeting) => {
                let number = u64::from_le_bytes(greeting.token().try_into().unwrap());
                let player = self.players.get_mut(&number).unwrap();
                ensure!(player.seat.is_none(), "player {number} could not resume");
                let session = self.world.server.admit(&greeting, Admission::new()).unwrap();
                player.seat = Some(Seat::new(session, &self.world));
                player.connection.as_mut().unwrap().is_attached = true;
                self.steer(number, true);
            }
            ServerEvent::Resumed(session) => {
                let player = self.players.get_mut(&self.number_of(session)).unwrap();
                player.connection.as_mut().unwrap().is_attached = true;
                player.seat.as_mut().unwrap().must_reset = true;
                player.mailbox.forgive_lost_link();
                self.world.tally.note("resumes");
            }
            ServerEvent::Closed(session, ending) => {
                let player = self.players.remove(&self.number_of(session)).unwrap();
                let is_expected = match ending {
                    Ending::Left => player.client.state() == State::Stopped,
                    Ending::Closed(CloseReason::Overflow) => self.world.plan.frame_limit.is_some(),
                    _ => false,
                };
                ensure!(is_expected, "{session:?} ended as {ending:?}");
                self.world.tally.note("closes");
            }
            ServerEvent::Command(command) => {
                let player = self.players.get_mut(&self.number_of(command.session())).unwrap();
                let target = *player.targets.get(&command.sequence()).ok_or(format!("{command:?} came again"))?;
                player.applied.insert(command.sequence());
                if self.world.server.session_counters(command.session()).is_some() {
                    player.seat.as_mut().unwrap().take_command(&mut self.world, &command, target)?;
                }
            }
            ServerEvent::GroupRequest(request) if is_denied(request.key()) => request.deny(100),
            ServerEvent::GroupRequest(request) => request.allow(),
            ServerEvent::RealmClosed(..) => self.world.tally.note("realms closed on a session"),
            ServerEvent::WriteFailed(error) => return Err(error.to_string()),
            _ => {}
        }
        Ok(())
    }

    fn steer(&mut self, number: u64, is_new: bool) {
        let Some(seat) = &mut self.players.get_mut(&number).unwrap().seat else { return };
        let (session, taken) = (seat.session, seat.steer(&mut self.world, is_new));
        for other in Self::seats(&mut self.players).filter(|other| other.session != session) {
            let controlled = &mut other.steering.controlled;
            let has_lost = controlled.extract_if(.., |uid| taken.contains(uid)).count() > 0;
            self.world.tally.note_if(has_lost, "changes of owner");
            self.world.tally.note_if(has_lost && !controlled.is_empty(), "some of several taken");
        }
    }

    fn lift_budgets(&mut self) -> Vec<Emitted> {
        self.world.stop_coasting();
        Self::seats(&mut self.players).for_each(|seat| seat.set_budget(&mut self.world, None));
        Vec::new()
    }

    fn write(&mut self) -> Vec<Emitted> {
        let (realm, world) = (self.world.any_realm(), &mut self.world);
        if realm != 0 && world.rng.one_in(70) {
            world.close_realm(realm);
            for seat in Self::seats(&mut self.players).filter(|seat| seat.steering.realm == Some(realm)) {
                (seat.steering.realm, seat.steering.point) = (None, None);
            }
        }
        if world.open_realms.len() < world.plan.most_realms && world.rng.one_in(4) {
            world.open_realm();
        }
        world.live();
        self.players.keys().copied().collect::<Vec<_>>().into_iter().for_each(|number| self.steer(number, false));
        let (world, seats) = (&mut self.world, Self::seats(&mut self.players).collect::<Vec<_>>());
        let emit = |index| world.rng.choice(&seats).map(|seat| Emitted::draw(world, index, seat));
        let events = (0..3).filter_map(emit).collect();
        world.finish_writing();
        events
    }

    fn tick(&mut self, events: &[Emitted]) -> Checked {
        let (world, mut hasher) = (&mut self.world, DefaultHasher::new());
        let mut sent: BTreeMap<Link, (Vec<u8>, Vec<Vec<u8>>)> = BTreeMap::new();
        let repairs = world.server.counters().totals.repairs;
        for outgoing in world.server.tick(time_of(world.tick)).filter(|outgoing| !outgoing.is_last()) {
            let ((stream, datagrams), bytes) = (sent.entry(outgoing.link()).or_default(), outgoing.bytes());
            if outgoing.channel() == Channel::Reliable { stream.extend(bytes) } else { datagrams.push(bytes.to_vec()) }
        }
        world.tally.note_if(world.server.counters().totals.repairs > repairs, "repairs");
        sent.hash(&mut hasher);
        self.digests.push(hasher.finish());
        Self::seats(&mut self.players).for_each(|seat| seat.locate(world));
        // One that is on its way out of a realm is there until its client is told.
        let observed = Self::seats(&mut self.players).flat_map(|seat| [seat.steering.realm, seat.told.realm]);
        world.shine(&observed.flatten().collect());
        world.stir_families();
        world.remember();
        world.saboteur.watched.clear();
        let replicated = world.server.counters().replicated_realms;
        world
            .tally
            .note_if(replicated < std::mem::replace(&mut self.replicated_realms, replicated), "replication dropped");

        for (number, player) in &mut self.players {
            let Some(seat) = &mut player.seat else { continue };
            let mut turn = seat.advance(world).map_err(|fault| format!("player {number}: {fault}"))?;
            player.mailbox.expect(world, seat, events, turn.is_some());
            let Some(connection) = player.connection.as_mut().filter(|it| it.is_attached) else { continue };
            let (is_healthy, (mut bytes, mut datagrams)) =
                (connection.is_healthy(world.tick), sent.remove(&connection.link).unwrap_or_default());
            let is_queued = is_healthy && seat.was_skipped;
            let may_queue = world.plan.has_queue() && (seat.must_reset || seat.is_past_log);
            // A few losses in a row at a slow cadence are as long as a stall.
            let every = seat.steering.lens.as_ref().map_or(1, |lens| lens.every);
            let is_unlucky = every > 1 && connection.weather.is_some() && !connection.is_mended(world.tick, every);
            ensure!(!is_queued || may_queue || is_unlucky, "player {number} was skipped on a healthy link");
            world.tally.note_if(is_queued, "waits in a rush");
            if is_healthy && world.saboteur.planned.is_some() && world.tick > 40 && turn.is_some() {
                world.saboteur.watched.extend(&seat.held);
                world.saboteur.damage(&mut bytes);
                datagrams.iter_mut().for_each(|datagram| world.saboteur.hollow(datagram));
            }
            if let Some(turn) = turn.as_mut().filter(|_| connection.weather.is_some()) {
                // What a client has not acknowledged for a second has left the log.
                turn.reset = turn.reset.max(Verdict::perhaps(!is_healthy));
            }
            for datagram in datagrams {
                let weather = connection.weather.as_mut().ok_or("a link with no datagrams is sent one")?;
                ensure!(datagram.len() <= weather.size(world.tick), "a datagram has {} bytes", datagram.len());
                weather.send(DOWN, world.tick, &datagram, &mut world.rng, &mut world.tally);
            }
            connection.down.send(world.tick, (bytes, turn));
        }
        Ok(())
    }
}
