//! The application, its players and the clock.

use std::collections::{BTreeSet, HashMap};
use std::mem;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use indexmap::IndexMap;
use kenning_client::SendError;
use kenning_core::{Greeting, ServerEvent, Session, Why};
use kenning_wire::bridge::fallback;
use kenning_wire::codes::FIRST_APPLICATION_CODE;
use serde_json::{Value as Json, json};

use super::cluster::Cluster;
use super::conditions;
use super::naming::Histories;
use super::player::{Message, Player};
use super::report::report;
use crate::script::op::{Command, LinkConditions, Op, Point, Request, Steering};
use crate::script::values::find;

pub struct Simulation {
    cluster: Cluster,
    /// One whose session has ended stays, to be reported on, until its name is opened again.
    players: IndexMap<String, Player>,
    /// The indices of the players that are not done.
    active: BTreeSet<usize>,
    /// Those whose link the server has dropped. Each comes back in the next tick, as a real client does.
    returning: Vec<usize>,
    histories: Histories,
    /// Whether a list of keys has been given since the last tick.
    has_new_keys: bool,
    /// By the index of the server that has the session, and its handle there.
    names: HashMap<(usize, Session), String>,
    sessions_opened: usize,
    links_opened: u128,
    now: Duration,
}

impl Simulation {
    pub fn new(cluster: Cluster) -> Self {
        let (players, active, returning, histories, has_new_keys, names, sessions_opened, links_opened, now) =
            Default::default();
        Self { cluster, players, active, returning, histories, has_new_keys, names, sessions_opened, links_opened, now }
    }

    /// Carries out an op, and gives the line that it prints, if any.
    pub fn apply(&mut self, op: Op) -> Result<Option<Json>> {
        let application = &mut self.cluster.application;
        match op {
            Op::Spawn(op) => application.spawn(op)?,
            Op::Set(op) => application.set(op)?,
            Op::Despawn { id } => application.despawn(&id)?,
            Op::AddRealm(keys) => application.add_realm(keys)?,
            Op::RemoveRealm { realm } => _ = application.remove_realm(&realm)?,
            Op::Walls(op) => application.set_walls(op)?,
            Op::Emit(op) => application.emit(op)?,
            Op::Steer(op) => {
                self.has_new_keys |= !op.keys.is_empty();
                application.steer(op)?;
            }
            Op::Withhold(op) => application.withhold(op)?,
            Op::Kick(op) => application.kick(op)?,
            Op::Open(op) => self.open(op)?,
            // Its requests ended with it.
            Op::Answer(op) if self.players.contains_key(&op.session) && !application.is_open(&op.session) => {}
            Op::Answer(op) => application.answer(op)?,
            Op::Close { session } => self.close(&session)?,
            Op::Footprint { session, points } => self.footprint(&session, points)?,
            Op::Subscribe(op) => self.request(op, Message::Subscribe)?,
            Op::Unsubscribe(op) => self.request(op, Message::Unsubscribe)?,
            Op::Command(op) => self.command(op)?,
            Op::Stall { session, ticks } => {
                player(&mut self.players, &session)?.stalled_until =
                    application.server().last_tick() + u64::from(ticks);
            }
            Op::Link(op) => self.set_link(&op)?,
            Op::LoseLink { session } => player(&mut self.players, &session)?.hang_up(&mut self.cluster, self.now),
            Op::Resume { session } => self.resume(&session)?,
            Op::Tick { n } => (0..n.unwrap_or(1)).try_for_each(|_| self.tick())?,
            Op::Report { session, draw } => {
                ensure!(draw.is_none_or(|ticks| ticks >= 0.0), "`draw` is a render delay: make it 0 or more ticks");
                return Ok(Some(report(&session, draw, player(&mut self.players, &session)?, application)));
            }
            Op::Why { session, id, field } => return self.why(&session, &id, field.as_deref()).map(Some),
        }
        self.poll_servers()?;
        Ok(None)
    }

    fn tick(&mut self) -> Result<()> {
        let server = self.cluster.application.server();
        let span = self.now..Duration::from_secs(server.last_tick() + 1) / server.catalog().tick_hz;
        self.now = span.end;
        mem::take(&mut self.returning).into_iter().for_each(|index| self.reconnect(index));
        for &index in &self.active {
            let (name, player) = self.players.get_index_mut(index).expect("no player is ever removed");
            let lived = player.approach_tick(&mut self.cluster, &self.histories, span.clone());
            lived.with_context(|| format!("session {name:?}"))?;
        }
        self.cluster.relay();
        self.poll_servers()?;
        self.take_inputs();

        let pack = |home, session| self.names.remove(&(home, session)).unwrap_or_default().into_bytes();
        let mut deliveries = self.cluster.tick(self.now, pack);
        self.cluster.application.after_tick(self.now);
        for &index in &self.active {
            let (name, player) = self.players.get_index_mut(index).expect("no player is ever removed");
            let delivery = player.link.and_then(|link| deliveries[player.front].remove(&link));
            let read = player.read(delivery, &self.cluster, &mut self.histories, self.now);
            read.with_context(|| format!("session {name:?}"))?;
            if player.link.is_some() && !player.is_linked() {
                player.sign_off(&mut self.cluster, self.now);
                player.was_dropped = true;
                self.returning.push(index);
            }
        }
        self.active.retain(|&index| !self.players[index].is_done());
        if !self.active.iter().any(|&index| self.players[index].has_unread()) {
            self.histories.clear();
        }
        // If a gateway has refused a list, the script stops here, before a report can show the rest of that line.
        if mem::take(&mut self.has_new_keys) {
            self.cluster.relay();
        }
        self.poll_servers().map(drop)
    }

    fn take_inputs(&mut self) {
        let application = &mut self.cluster.application;
        for home in 0..application.servers.count() {
            while let Some(input) = application.servers[home].poll_input() {
                let player = &mut self.players[&self.names[&(home, input.session())]];
                player.journal.told.note_input(application.describe_input(&input));
            }
        }
    }

    /// Takes what the servers have for the application, and gives back a greeting if there is one, with its server.
    fn poll_servers(&mut self) -> Result<Option<(usize, Greeting)>> {
        let mut greeting = None;
        for home in 0..self.cluster.application.servers.count() {
            while let Some(event) = self.cluster.application.servers[home].poll_event() {
                match event {
                    ServerEvent::Greeted(new) => greeting = Some((home, new)),
                    event => self.heed(home, event)?,
                }
            }
        }
        Ok(greeting)
    }

    fn heed(&mut self, home: usize, event: ServerEvent) -> Result<()> {
        let application = &mut self.cluster.application;
        match event {
            ServerEvent::Detached(session) => self.tell((home, session), "detached"),
            ServerEvent::Resumed(session) => self.tell((home, session), "resumed"),
            ServerEvent::RealmClosed(session, _) => self.tell((home, session), "realm closed"),
            ServerEvent::Closed(session, ending) => {
                self.tell((home, session), &format!("closed: {ending}"));
                if let Some(name) = self.names.remove(&(home, session)) {
                    self.cluster.application.forget_session(&name);
                }
            }
            ServerEvent::Adopted(adopted) => {
                adopted.entity.into_iter().for_each(|entity| application.note_adoption(entity, home));
                if let Some(session) = adopted.session {
                    let name = String::from_utf8(adopted.payload)?;
                    application.name_session(name.clone(), session, home);
                    self.names.insert((home, session), name);
                }
            }
            ServerEvent::Command(command) => {
                let player = &mut self.players[&self.names[&(home, command.session())]];
                player.journal.told.commands.push(application.describe(&command));
                if let Some(code) = player.refusals.remove(&command.sequence()) {
                    // It fails only if the session has just ended, and then there is nobody to tell.
                    let _ = application.servers[home].refuse(&command, code.0);
                }
            }
            ServerEvent::GroupRequest(request) => {
                let name = &self.names[&(home, request.session())];
                self.players[name].journal.told.requests.push(application.ask(name, request));
            }
            ServerEvent::KeysRefused { session, set, .. } => bail!(
                "session {:?}: its gateway refused the keys of {set:?} that an earlier line gave: with its client's own \
                 they are more than `max_groups_per_session`",
                self.names[&(home, session)]
            ),
            _ => {}
        }
        Ok(())
    }

    fn tell(&mut self, named: (usize, Session), notice: &str) {
        self.players[&self.names[&named]].journal.told.notices.push(notice.to_owned());
    }

    /// Gives a player a new link, and returns its greeting unless the server resumed it or turned it away.
    fn connect(&mut self, name: &str) -> Result<Option<(usize, Greeting)>> {
        self.links_opened += 1;
        player(&mut self.players, name)?.connect(&mut self.cluster, self.links_opened.to_le_bytes(), self.now);
        self.cluster.relay();
        self.poll_servers()
    }

    fn reconnect(&mut self, index: usize) {
        let (name, player) = self.players.get_index_mut(index).expect("no player is ever removed");
        if player.link.is_some() || !player.client.has_session() {
            return;
        }
        self.links_opened += 1;
        player.connect(&mut self.cluster, self.links_opened.to_le_bytes(), self.now);
        // A gateway has yet to ask the workers.
        let is_sought = self.cluster.is_mesh() && self.cluster.application.session_named(name).is_ok();
        // Its session is over, and only `open` makes another.
        if !is_sought && player.link.and_then(|link| self.cluster.front(player.front).session_on(link)).is_none() {
            player.client.close();
            player.hang_up(&mut self.cluster, self.now);
        }
    }

    fn open(&mut self, op: Steering) -> Result<()> {
        let name = op.session.clone();
        if self.cluster.application.is_open(&name) {
            ensure!(self.players[&name].was_dropped, "session {name:?} is already open: close it first");
            self.close(&name)?;
        }
        let player = Player::new(self.sessions_opened % self.cluster.fronts());
        self.active.insert(self.players.insert_full(name.clone(), player).0);
        self.sessions_opened += 1;
        let greeting = self.connect(&name)?;
        let (home, greeting) = greeting.with_context(|| {
            format!(
                "session {name:?} was turned away: raise `limits.sessions`, or on a mesh `limits.handshakes`, which \
                 bounds the sessions opened between two ticks"
            )
        })?;
        let session = self.cluster.application.open(home, &greeting, op)?;
        self.names.insert((home, session), name);
        Ok(())
    }

    fn close(&mut self, name: &str) -> Result<()> {
        let player = player(&mut self.players, name)?;
        player.client.close();
        player.sign_off(&mut self.cluster, self.now);
        self.cluster.relay();
        self.poll_servers()?;
        // A client with no link, or no welcome yet, could not say goodbye.
        if let Ok(named) = self.cluster.application.session_named(name) {
            self.cluster.application.servers[named.home].kick(named.session, FIRST_APPLICATION_CODE, "")?;
            self.poll_servers()?;
        }
        Ok(())
    }

    fn resume(&mut self, name: &str) -> Result<()> {
        self.cluster.application.session_named(name)?;
        let (index, _, player) = self.players.get_full(name).expect("each session has a player");
        if player.is_linked() {
            ensure!(player.was_dropped, "session {name:?} has not lost its link");
            return Ok(());
        }
        self.active.insert(index);
        if self.connect(name)?.is_some() {
            bail!("session {name:?} cannot be resumed: its client has no token for it, or `limits.resume_ms` is over");
        }
        Ok(())
    }

    fn set_link(&mut self, op: &LinkConditions) -> Result<()> {
        // So that sessions with no seed do not lose the same packets.
        let conditions = conditions::conditions(op, self.players.get_index_of(&op.session).unwrap_or(0) as u64)?;
        player(&mut self.players, &op.session)?.set_conditions(conditions, &mut self.cluster, self.now);
        Ok(())
    }

    fn send(&mut self, name: &str, message: Message) -> Result<()> {
        player(&mut self.players, name)?.send(message).with_context(|| format!("session {name:?}"))
    }

    fn footprint(&mut self, name: &str, points: Vec<Point>) -> Result<()> {
        // The client would say so too, but not on this line if it still waits for its welcome.
        ensure!(kenning_wire::message::FOOTPRINT_VERTICES.contains(&points.len()), SendError::BadFootprint);
        self.send(name, Message::Footprint(points))
    }

    fn request(&mut self, Request { session, set, key }: Request, message: fn(usize, u64) -> Message) -> Result<()> {
        let (set, key) = self.cluster.application.group(&set, &key)?;
        self.send(&session, message(set, key))
    }

    fn command(&mut self, Command { session, command: name, fields, refuse }: Command) -> Result<()> {
        let commands = &self.cluster.application.server().catalog().commands;
        let command = &commands[find("command", &name, commands, |command| &command.name)?];
        let (declared, is_input) = (&command.fields, command.input);
        ensure!(!is_input || refuse.is_none(), "{name:?} is an input, which has no outcome: leave `refuse` out");
        let (names, values) =
            self.cluster.application.read_fields(fields, declared).with_context(|| format!("command {name:?}"))?;
        // A script may leave fields out, as in its other ops. The last value of a field counts.
        let zeros = declared.iter().map(|field| {
            (
                field.name.as_str().into(),
                fallback(field).cloned().unwrap_or_else(|| kenning_wire::value::zero(&field.field_type)),
            )
        });
        let fields = zeros.chain(names.into_iter().zip(values)).collect();
        let message =
            if is_input { Message::Input { name, fields } } else { Message::Command { name, fields, refuse } };
        self.send(&session, message)
    }

    fn why(&mut self, session: &str, id: &str, field: Option<&str>) -> Result<Json> {
        let application = &self.cluster.application;
        let why = application.why(session, id, field)?;
        let player = player(&mut self.players, session)?;
        let why = match why {
            Why::AtGateway => player.session.map_or(Ok(Why::NotDelivered), |it| {
                application.why_on(self.cluster.front(player.front), it, id, field)
            })?,
            why => why,
        };
        let tick = application.server().last_tick();
        let mut line =
            json!({ "session": session, "tick": tick, "id": id, "held": why.is_held(), "why": why.to_string() });
        field.into_iter().for_each(|field| line["field"] = field.into());
        Ok(line)
    }
}

fn player<'a>(players: &'a mut IndexMap<String, Player>, name: &str) -> Result<&'a mut Player> {
    players.get_mut(name).with_context(|| format!("no session is named {name:?}: open it first"))
}
