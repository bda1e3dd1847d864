//! Passes the server's events to the feed, and keeps each question until the feed has answered it.

use std::collections::{HashMap, HashSet, VecDeque};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use kenning_core::{
    Admission, Ending, Greeting, GroupRequest, Limits, ReceivedCommand, Schema, Server, ServerEvent, Session,
    SessionError,
};
use kenning_wire::codes::CloseReason;
use serde_json::{Value as Json, json};

use super::feed::Op;
use super::output::Output;
use crate::script::op::{Answer, Kick, Steer};
use crate::script::values::{write_fields, write_key};
use crate::script::{Application, Servers};

pub struct Desk {
    application: Application,
    public_profiles: HashSet<String>,
    limits: Limits,
    names: HashMap<Session, String>,
    greeted: u64,
    greetings: HashMap<String, Greeting>,
    /// Oldest first, with those that have been answered since.
    greeting_deadlines: VecDeque<(Duration, String)>,
    /// Oldest first, each with its deadline.
    requests: HashMap<Session, VecDeque<(Duration, GroupRequest)>>,
    /// Those that the next tick acknowledges, by sequence.
    commands: HashMap<(Session, u64), ReceivedCommand>,
    now: Duration,
    /// The feed's next op waits until this tick has run.
    pub awaited_tick: Option<u64>,
}

impl Desk {
    pub fn new(server: Server, schema: Schema) -> Self {
        let public_profiles = schema.public_profiles().map(str::to_owned).collect();
        let mut limits = Limits::default();
        _ = schema.limits(|declared| limits.clone_from(declared));
        let (names, greeted, greetings, greeting_deadlines, requests, commands, now) = Default::default();
        let application = Application::new(Servers::One(server.into()));
        Self {
            application,
            public_profiles,
            limits,
            names,
            greeted,
            greetings,
            greeting_deadlines,
            requests,
            commands,
            now,
            awaited_tick: None,
        }
    }

    pub fn server(&mut self) -> &mut Server {
        &mut self.application.servers[0]
    }

    /// While the output has no room, events stay with the server, whose own limits then turn clients away with a reason.
    pub fn after_tick(&mut self, now: Duration, output: &Output) {
        self.now = now;
        self.application.note_arrivals();
        self.commands.clear();
        self.requests.retain(|_, requests| {
            while requests.pop_front_if(|(deadline, _)| *deadline <= now).is_some() {}
            !requests.is_empty()
        });
        self.expire_greetings(now, CloseReason::HandshakeTimeout, output);
        while output.has_room_for_events()
            && let Some(event) = self.server().poll_event()
        {
            self.tell(event, output);
        }
    }

    /// Tells the feed the rest, once the server has shut down.
    pub fn close(&mut self, output: &Output) {
        while let Some(event) = self.server().poll_event() {
            self.tell(event, output);
        }
        self.expire_greetings(Duration::MAX, CloseReason::Shutdown, output);
    }

    fn expire_greetings(&mut self, now: Duration, reason: CloseReason, output: &Output) {
        while let Some((_, name)) = self.greeting_deadlines.pop_front_if(|(deadline, _)| *deadline <= now) {
            if self.greetings.remove(&name).is_some() {
                output.print(closed(&name, Ending::Closed(reason)));
            }
        }
    }

    fn tell(&mut self, event: ServerEvent, output: &Output) {
        let about = |kind: &str, session| json!({ "type": kind, "session": self.names.get(&session) });
        match event {
            ServerEvent::Greeted(greeting) => self.greet(greeting, output),
            ServerEvent::Detached(session) => output.print(about("detached", session)),
            ServerEvent::Resumed(session) => output.print(about("resumed", session)),
            ServerEvent::RealmClosed(session, _) => output.print(about("realm_closed", session)),
            ServerEvent::Closed(session, ending) => {
                self.requests.remove(&session);
                if let Some(name) = self.names.remove(&session) {
                    self.application.forget_session(&name);
                    output.print(closed(&name, ending));
                }
            }
            ServerEvent::Command(command) => {
                output.print(self.describe(&command));
                self.commands.insert((command.session(), command.sequence()), command);
            }
            ServerEvent::GroupRequest(request) => {
                let mut line = about("request", request.session());
                let set = self.application.server().catalog().sets.iter().find(|set| set.name == request.set());
                line["set"] = request.set().into();
                line["key"] = set.map(|set| write_key(set, request.key())).into();
                output.print(line);
                let deadline = self.now + Duration::from_millis(self.limits.request_ms.into());
                self.requests.entry(request.session()).or_default().push_back((deadline, request));
            }
            _ => {}
        }
    }

    fn greet(&mut self, greeting: Greeting, output: &Output) {
        self.greeted += 1;
        let (name, kind) = (format!("s{}", self.greeted), greeting.kind());
        let token = str::from_utf8(greeting.token()).map_or_else(|_| json!(greeting.token()), |text| json!(text));
        let line = |what: &str| json!({ "type": what, "session": name, "kind": kind, "token": token, "address": greeting.address() });
        if self.public_profiles.contains(kind) {
            // If this fails the client has gone or been told that the server is full, and the feed never knew of it.
            if let Ok(session) = self.application.servers[0].admit(&greeting, Admission::new().profile(kind)) {
                output.print(line("admitted"));
                self.seat(name, session);
            }
        } else {
            output.print(line("greeted"));
            let deadline = self.now + Duration::from_millis(self.limits.admission_ms.into());
            self.greeting_deadlines.push_back((deadline, name.clone()));
            self.greetings.insert(name, greeting);
        }
    }

    fn seat(&mut self, name: String, session: Session) {
        self.application.name_session(name.clone(), session, 0);
        self.names.insert(session, name);
    }

    fn describe(&self, command: &ReceivedCommand) -> Json {
        let (application, server) = (&self.application, self.application.server());
        let declared = server.catalog().commands.iter().find(|declared| declared.name == command.name());
        let fields = write_fields(
            declared.map_or(&[], |declared| &declared.fields),
            |index| command.values().nth(index).map(|(_, value)| value.clone()),
            &|reference| application.entity_name(server.resolve(reference)?),
        );
        json!({
            "type": "command",
            "session": self.names.get(&command.session()),
            "command": command.name(),
            "sequence": command.sequence(),
            "realm": command.realm().and_then(|realm| application.realm_name(realm.to_bits())),
            "applied_tick": command.applied_tick(),
            "drawn_tick": command.drawn_tick(),
            "fields": fields,
        })
    }

    pub fn apply(&mut self, op: Op, output: &Output) -> Result<()> {
        let application = &mut self.application;
        match op {
            Op::Spawn(op) => application.spawn(op),
            Op::Set(op) => application.set(op),
            Op::Despawn { id } => application.despawn(&id),
            Op::AddRealm(keys) => application.add_realm(keys),
            Op::RemoveRealm { realm: name } => {
                let realm = application.server().realm(&name)?;
                application.remove_realm(&name).map(|()| application.forget_realm(realm))
            }
            Op::Emit(op) => application.emit(op),
            Op::Steer(op) => application.steer(op),
            Op::Withhold(op) => application.withhold(op),
            Op::Open(op) => self.open(op, output),
            Op::Kick(op) => self.kick(op, output),
            Op::Answer(op) => self.answer(op),
            Op::Refuse { session, sequence, code } => self.refuse(&session, sequence, code.0),
            Op::Why { session, id } => {
                let why = application.server().why(application.session(&session)?, application.entity(&id)?)?;
                let (held, why) = (why.is_held(), why.to_string());
                output.print(json!({ "type": "why", "session": session, "id": id, "held": held, "why": why }));
                Ok(())
            }
            Op::Tick { n } => {
                self.awaited_tick = Some(application.server().last_tick() + u64::from(n.unwrap_or(1)));
                Ok(())
            }
        }
    }

    fn open(&mut self, mut op: Steer, output: &Output) -> Result<()> {
        let name = op.session.clone();
        let greeting = self.greetings.get(&name).with_context(|| {
            format!("no greeting of session {name:?} is waiting: `open` answers a \"greeted\" line, once and in time")
        })?;
        ensure!(op.profile.is_some(), "session {name:?} needs a `profile`, which may be null");
        let admission = Admission::new().role(op.role.take().unwrap_or_default());
        let admission = op.profile.iter().flatten().fold(admission, Admission::profile);
        let admitted = match self.application.servers[0].admit(greeting, admission) {
            Ok(session) => Ok(session),
            Err(SessionError::GreetingGone) => Err(Ending::Left),
            Err(mistake) => return Err(mistake.into()),
        };
        self.greetings.remove(&name);
        match admitted {
            Ok(session) => {
                self.seat(name, session);
                self.application.steer(op)
            }
            Err(ending) => {
                output.print(closed(&name, ending));
                Ok(())
            }
        }
    }

    fn kick(&mut self, op: Kick, output: &Output) -> Result<()> {
        let Some(greeting) = self.greetings.remove(&op.session) else { return self.application.kick(op) };
        let rejected = self.server().reject(&greeting, op.code.0, &op.explanation);
        output.print(closed(&op.session, rejected.map_or(Ending::Left, |()| Ending::Closed(CloseReason::Rejected))));
        Ok(())
    }

    fn answer(&mut self, Answer { session, set, key, deny }: Answer) -> Result<()> {
        let (_, bits) = self.application.group(&set, &key)?;
        let waiting = self.requests.get_mut(&self.application.session(&session)?);
        let oldest = waiting.and_then(|waiting| {
            waiting.remove(waiting.iter().position(|(_, request)| request.set() == set && request.key() == bits)?)
        });
        let (_, request) = oldest.with_context(|| {
            format!("no request of session {session:?} for key {key} of {set:?} is waiting: answer each once, in time")
        })?;
        match deny {
            Some(code) => request.deny(code.0),
            None => request.allow(),
        }
        Ok(())
    }

    fn refuse(&mut self, name: &str, sequence: u64, code: u32) -> Result<()> {
        let command = self.commands.remove(&(self.application.session(name)?, sequence)).with_context(|| {
            format!("command {sequence} of session {name:?} is not waiting: refuse one before the next tick")
        })?;
        Ok(self.server().refuse(&command, code)?)
    }
}

fn closed(name: &str, ending: Ending) -> Json {
    let reason = match ending {
        Ending::Left => "the client left".to_owned(),
        Ending::Closed(reason) => reason.to_string(),
        _ => "its link was lost, and it was not resumed in time".to_owned(),
    };
    json!({ "type": "closed", "session": name, "reason": reason })
}
