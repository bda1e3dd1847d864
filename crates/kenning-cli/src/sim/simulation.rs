//! The application, its players and the clock.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use indexmap::IndexMap;
use kenning_client::SendError;
use kenning_core::{Admission, Ending, Greeting, Link, Outgoing, Server, ServerEvent, Session};
use kenning_wire::codes::FIRST_APPLICATION_CODE;
use serde_json::{Value as Json, json};

use super::player::{Delivery, Message, Player};
use super::report::report;
use crate::script::Application;
use crate::script::op::{Answer, Command, Op, Point, Request, Steer};
use crate::script::values::{find, write_key};

pub struct Simulation {
    application: Application,
    /// One whose session has ended stays, to be reported on, until its name is opened again.
    players: IndexMap<String, Player>,
    names: HashMap<Session, String>,
    links_opened: u128,
    now: Duration,
}

impl Simulation {
    pub fn new(server: Server) -> Self {
        let (players, names, links_opened, now) = Default::default();
        Self { application: Application::new(server), players, names, links_opened, now }
    }

    /// Carries out an op, and gives the line that it prints, if any.
    pub fn apply(&mut self, op: Op) -> Result<Option<Json>> {
        let application = &mut self.application;
        match op {
            Op::Spawn(op) => application.spawn(op)?,
            Op::Set(op) => application.set(op)?,
            Op::Despawn { id } => application.despawn(&id)?,
            Op::AddRealm(keys) => application.add_realm(keys)?,
            Op::RemoveRealm { realm } => application.remove_realm(&realm)?,
            Op::Emit(op) => application.emit(op)?,
            Op::Steer(op) => application.steer(op)?,
            Op::Withhold(op) => application.withhold(op)?,
            Op::Kick(op) => application.kick(op)?,
            Op::Open(op) => self.open(op)?,
            Op::Answer(op) => self.answer(op)?,
            Op::Close { session } => self.close(&session)?,
            Op::Footprint { session, points } => self.footprint(&session, points)?,
            Op::Subscribe(op) => self.request(op, Message::Subscribe)?,
            Op::Unsubscribe(op) => self.request(op, Message::Unsubscribe)?,
            Op::Command(op) => self.command(op)?,
            Op::Stall { session, ticks } => {
                player(&mut self.players, &session)?.stalled_until = application.server.last_tick() + u64::from(ticks);
            }
            Op::LoseLink { session } => player(&mut self.players, &session)?.hang_up(application, self.now),
            Op::Resume { session } => self.resume(&session)?,
            Op::Tick { n } => (0..n.unwrap_or(1)).try_for_each(|_| self.tick())?,
            Op::Report { session } => {
                return Ok(Some(report(&session, player(&mut self.players, &session)?, application)));
            }
            Op::Why { session, id } => return self.why(&session, &id).map(Some),
        }
        self.poll_server()?;
        Ok(None)
    }

    fn tick(&mut self) -> Result<()> {
        let server = &mut self.application.server;
        self.now = Duration::from_secs(server.last_tick() + 1) / server.catalog().tick_hz;
        self.players.values_mut().for_each(|player| player.write(server, self.now));
        self.poll_server()?;

        let copy = |it: Outgoing<'_>| (it.link(), Delivery { bytes: it.bytes().to_vec(), is_last: it.is_last() });
        let mut deliveries: HashMap<Link, Delivery> = self.application.server.tick(self.now).map(copy).collect();
        self.application.note_arrivals();
        for (name, player) in &mut self.players {
            let delivery = player.link.and_then(|link| deliveries.remove(&link));
            let realm = self.application.session(name).ok().and_then(|it| self.application.server.realm_of(it));
            player.read(delivery, &self.application, realm, self.now).with_context(|| format!("session {name:?}"))?;
            if player.link.is_some() && !player.is_linked() {
                player.write(&mut self.application.server, self.now);
                player.hang_up(&mut self.application, self.now);
            }
        }
        self.poll_server().map(drop)
    }

    /// Takes what the server has for the application, and gives back a greeting if there is one.
    fn poll_server(&mut self) -> Result<Option<Greeting>> {
        let mut greeting = None;
        while let Some(event) = self.application.server.poll_event() {
            match event {
                ServerEvent::Greeted(new) => greeting = Some(new),
                ServerEvent::Detached(session) => self.tell(session, "detached"),
                ServerEvent::Resumed(session) => self.tell(session, "resumed"),
                ServerEvent::RealmClosed(session, _) => self.tell(session, "realm closed"),
                ServerEvent::Closed(session, ending) => {
                    self.tell(session, &describe(ending));
                    if let Some(name) = self.names.remove(&session) {
                        self.application.forget_session(&name);
                    }
                }
                ServerEvent::Command(command) => {
                    let player = &mut self.players[&self.names[&command.session()]];
                    player.journal.note_received(&command, &self.application);
                    if let Some(code) = player.refusals.remove(&command.sequence()) {
                        // It fails only if the session has just ended, and then there is nobody to tell.
                        let _ = self.application.server.refuse(&command, code.0);
                    }
                }
                ServerEvent::GroupRequest(request) => {
                    let sets = &self.application.server.catalog().sets;
                    let key = write_key(&sets[find("group set", request.set(), sets, |set| &set.name)?], request.key());
                    let player = &mut self.players[&self.names[&request.session()]];
                    player.journal.told.requests.push(json!({ "set": request.set(), "key": key }));
                    player.requests.push(request);
                }
                _ => {}
            }
        }
        Ok(greeting)
    }

    fn tell(&mut self, session: Session, notice: &str) {
        self.players[&self.names[&session]].journal.told.notices.push(notice.to_owned());
    }

    /// Gives a player a new link, and returns its greeting unless the server resumed it or turned it away.
    fn connect(&mut self, name: &str) -> Result<Option<Greeting>> {
        self.links_opened += 1;
        let server = &mut self.application.server;
        let link = server.open_link(None, self.links_opened.to_le_bytes());
        player(&mut self.players, name)?.connect(server, link, self.now);
        self.poll_server()
    }

    fn open(&mut self, mut op: Steer) -> Result<()> {
        let name = op.session.clone();
        ensure!(self.application.session(&name).is_err(), "session {name:?} is already open: close it first");
        ensure!(op.profile.is_some(), "session {name:?} needs a `profile`, which may be null");
        self.players.insert(name.clone(), Player::new());
        let greeting = self.connect(&name)?;
        let greeting =
            greeting.with_context(|| format!("session {name:?} was turned away: raise `limits.sessions`"))?;
        let admission = Admission::new().role(op.role.take().unwrap_or_default());
        let session = self.application.server.admit(&greeting, admission)?;
        self.application.name_session(name.clone(), session);
        self.names.insert(session, name);
        self.application.steer(op)
    }

    fn close(&mut self, name: &str) -> Result<()> {
        let player = player(&mut self.players, name)?;
        player.client.close();
        player.write(&mut self.application.server, self.now);
        player.hang_up(&mut self.application, self.now);
        self.poll_server()?;
        // A client with no link, or no welcome yet, could not say goodbye.
        if let Ok(session) = self.application.session(name) {
            self.application.server.kick(session, FIRST_APPLICATION_CODE, "")?;
        }
        Ok(())
    }

    fn resume(&mut self, name: &str) -> Result<()> {
        self.application.session(name)?;
        ensure!(!player(&mut self.players, name)?.is_linked(), "session {name:?} has not lost its link");
        if self.connect(name)?.is_some() {
            bail!("session {name:?} cannot be resumed: its client has no token for it, or `limits.resume_ms` is over");
        }
        Ok(())
    }

    fn send(&mut self, name: &str, message: Message) -> Result<()> {
        player(&mut self.players, name)?.send(message).with_context(|| format!("session {name:?}"))
    }

    fn footprint(&mut self, name: &str, points: Vec<Point>) -> Result<()> {
        // The client would say so too, but not on this line if it still waits for its welcome.
        ensure!((3..=16).contains(&points.len()), SendError::BadFootprint);
        self.send(name, Message::Footprint(points))
    }

    fn request(&mut self, Request { session, set, key }: Request, message: fn(usize, u64) -> Message) -> Result<()> {
        let (set, key) = self.application.group(&set, &key)?;
        self.send(&session, message(set, key))
    }

    fn command(&mut self, Command { session, command: name, fields, refuse }: Command) -> Result<()> {
        let commands = &self.application.server.catalog().commands;
        let declared = &commands[find("command", &name, commands, |command| &command.name)?].fields;
        let fields = self.application.read_fields(fields, declared).with_context(|| format!("command {name:?}"))?;
        self.send(&session, Message::Command { name, fields, refuse })
    }

    fn answer(&mut self, Answer { session, set, key, deny }: Answer) -> Result<()> {
        let (_, bits) = self.application.group(&set, &key)?;
        let waiting = &mut player(&mut self.players, &session)?.requests;
        let mut requests = waiting.extract_if(.., |it| it.set() == set && it.key() == bits).peekable();
        ensure!(
            requests.peek().is_some(),
            "no request of session {session:?} for key {key} of {set:?} is waiting: it takes a set with \
             `requests = \"ask\"`, a `subscribe` and a `tick`"
        );
        requests.for_each(|request| match deny {
            Some(code) => request.deny(code.0),
            None => request.allow(),
        });
        Ok(())
    }

    fn why(&self, session: &str, id: &str) -> Result<Json> {
        let server = &self.application.server;
        let why = server.why(self.application.session(session)?, self.application.entity(id)?)?;
        let (tick, text) = (server.last_tick(), why.to_string());
        Ok(json!({ "session": session, "tick": tick, "id": id, "held": why.is_held(), "why": text }))
    }
}

fn player<'a>(players: &'a mut IndexMap<String, Player>, name: &str) -> Result<&'a mut Player> {
    players.get_mut(name).with_context(|| format!("no session is named {name:?}: open it first"))
}

fn describe(ending: Ending) -> String {
    match ending {
        Ending::Left => "closed: the client left".to_owned(),
        Ending::Closed(reason) => format!("closed: {reason}"),
        _ => "closed: it was not resumed in time".to_owned(),
    }
}
