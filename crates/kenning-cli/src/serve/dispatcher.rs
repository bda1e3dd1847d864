//! Passes the server's events to the feed, and keeps each question until the feed has answered it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use anyhow::{Context, Result};
use kenning_core::{Admission, Ending, Greeting, Limits, ReceivedCommand, Schema, Server, ServerEvent, Session};
use kenning_wire::codes::CloseReason;
use serde_json::{Value as Json, json};

use super::commands::Unsettled;
use super::feed::Op;
use super::inputs::Unapplied;
use super::output::Output;
use crate::script::op::{Keys, Kick, Steering};
use crate::script::values::write_quality;
use crate::script::{Application, Servers};

pub struct Dispatcher {
    application: Application,
    public_profiles: HashSet<String>,
    limits: Limits,
    names: HashMap<Session, String>,
    /// Sessions are named by their number, from 1.
    greeted: u64,
    /// By number, each with its deadline.
    greetings: BTreeMap<u64, (Duration, Greeting)>,
    commands: Unsettled,
    inputs: Unapplied,
    /// While it cannot, new commands are refused.
    pub can_feed_answer: bool,
    /// The feed's next op waits until this tick has run.
    pub awaited_tick: Option<u64>,
}

impl Dispatcher {
    pub fn new(server: Server, schema: Schema) -> Self {
        let public_profiles = schema.public_profiles().map(str::to_owned).collect();
        let limits = server.limits().clone();
        Self {
            application: Application::new(Servers::One(server.into())),
            public_profiles,
            limits,
            names: HashMap::new(),
            greeted: 0,
            greetings: BTreeMap::new(),
            commands: Unsettled::default(),
            inputs: Unapplied::default(),
            can_feed_answer: true,
            awaited_tick: None,
        }
    }

    pub fn server(&mut self) -> &mut Server {
        &mut self.application.servers[0]
    }

    /// While the output has no room, events stay with the server, whose own limits then turn clients away with a reason.
    pub fn after_tick(&mut self, now: Duration, output: &Output) {
        self.application.after_tick(now);
        self.expire_greetings(now, CloseReason::HandshakeTimeout, output);
        while output.has_room_for_events()
            && let Some(event) = self.server().poll_event()
        {
            self.tell(event, output);
        }
    }

    /// Tells the feed the rest, once the server has shut down.
    pub fn close(&mut self, output: &Output) {
        self.can_feed_answer = false;
        while let Some(event) = self.server().poll_event() {
            self.tell(event, output);
        }
        self.expire_greetings(Duration::MAX, CloseReason::Shutdown, output);
    }

    /// Begins a step with each session's next input. Between steps they wait with the server, so they never pile up.
    pub fn pass_inputs_on(&mut self, output: &Output) {
        let mut inputs = Vec::new();
        while output.has_room_for_events()
            && let Some(input) = self.server().poll_deferred_input()
        {
            output.print(self.about("input", input.session(), self.application.describe_input(&input)));
            inputs.push(input);
        }
        self.inputs.add(inputs, output.tick_lines(), self.application.now(), &mut self.application.servers[0]);
    }

    /// With no feed to step through them, inputs count as applied and do nothing. Predictions then return to the truth.
    pub fn pass_over_inputs(&mut self) {
        self.inputs.confirm_before(u64::MAX, &mut self.application.servers[0]);
        while self.server().poll_input().is_some() {}
    }

    /// How long the oldest input has waited for its step to end, if any is waiting.
    pub fn input_wait(&self) -> Option<Duration> {
        self.inputs.oldest_sent_at().map(|sent_at| self.application.now() - sent_at)
    }

    /// Counts as applied the commands and inputs that came before this many `tick` lines had.
    pub fn confirm(&mut self, tick_lines: u64) {
        self.inputs.confirm_before(tick_lines, &mut self.application.servers[0]);
        while let Some(command) = self.commands.take_before(tick_lines) {
            // Here and below, settling fails only for a session that has ended, and then there is nobody to tell.
            _ = self.server().confirm(&command);
        }
    }

    pub fn refuse_commands(&mut self) {
        while let Some(command) = self.commands.take_before(u64::MAX) {
            _ = self.server().refuse_as_busy(&command);
        }
    }

    /// How long the oldest command has waited for the feed.
    pub fn longest_wait(&self) -> Duration {
        self.commands.oldest_sent_at().map_or(Duration::ZERO, |sent_at| self.application.now() - sent_at)
    }

    fn expire_greetings(&mut self, now: Duration, reason: CloseReason, output: &Output) {
        while self.greetings.values().next().is_some_and(|(deadline, _)| *deadline <= now) {
            self.expire_oldest_greeting(reason, output);
        }
    }

    fn expire_oldest_greeting(&mut self, reason: CloseReason, output: &Output) {
        if let Some((number, _)) = self.greetings.pop_first() {
            output.print(closed(&name_of(number), Ending::Closed(reason)));
        }
    }

    fn tell(&mut self, event: ServerEvent, output: &Output) {
        match event {
            ServerEvent::Greeted(greeting) => self.greet(greeting, output),
            ServerEvent::Detached(session) => output.print(self.about("detached", session, Keys::new())),
            ServerEvent::Resumed(session) => output.print(self.about("resumed", session, Keys::new())),
            ServerEvent::RealmClosed(session, _) => output.print(self.about("realm_closed", session, Keys::new())),
            ServerEvent::Closed(session, ending) => {
                self.commands.forget(session);
                if let Some(name) = self.names.remove(&session) {
                    self.application.forget_session(&name);
                    output.print(closed(&name, ending));
                }
            }
            ServerEvent::Command(command) => self.pass_on(command, output),
            ServerEvent::GroupRequest(request) => {
                let session = request.session();
                if let Some(name) = self.names.get(&session) {
                    let request = self.application.ask(name, request);
                    output.print(self.about("request", session, request));
                }
            }
            _ => {}
        }
    }

    fn about(&self, kind: &str, session: Session, rest: Keys) -> Json {
        let head = [("type".to_owned(), json!(kind)), ("session".to_owned(), json!(self.names.get(&session)))];
        head.into_iter().chain(rest).collect()
    }

    fn pass_on(&mut self, command: ReceivedCommand, output: &Output) {
        let kind = if self.can_feed_answer { "command" } else { "refused" };
        let mut line = self.about(kind, command.session(), self.application.describe(&command));
        line["drawn_tick"] = command.drawn_tick().into();
        output.print(line);
        if !self.can_feed_answer {
            _ = self.server().refuse_as_busy(&command);
        } else if self.server().defer(&command).is_ok() {
            self.commands.add(command, output.tick_lines(), self.application.now());
        }
    }

    fn greet(&mut self, greeting: Greeting, output: &Output) {
        self.greeted += 1;
        let (name, kind) = (name_of(self.greeted), greeting.kind());
        let token = str::from_utf8(greeting.token()).map_or_else(|_| json!(greeting.token()), |text| json!(text));
        let line = |what: &str| json!({ "type": what, "session": name, "kind": kind, "token": token, "address": greeting.address() });
        if !self.public_profiles.contains(kind) {
            output.print(line("greeted"));
            let deadline = self.application.now() + Duration::from_millis(self.limits.admission_ms.into());
            self.greetings.insert(self.greeted, (deadline, greeting));
            // At most `handshakes` of their clients are still there.
            if self.greetings.len() > 2 * self.limits.handshakes as usize {
                self.expire_oldest_greeting(CloseReason::HandshakeTimeout, output);
            }
        } else if let Ok(session) = self.application.servers[0].admit(&greeting, Admission::new().profile(kind)) {
            output.print(line("admitted"));
            self.application.name_session(name.clone(), session, 0);
            self.names.insert(session, name);
        }
    }

    pub fn apply(&mut self, op: Op, output: &Output) -> Result<()> {
        // A client can leave at any moment, so the feed cannot help naming one that has.
        if op.session().is_some_and(|name| self.has_ended(name)) {
            return Ok(());
        }
        let application = &mut self.application;
        match op {
            Op::Spawn(op) => application.spawn(op),
            Op::Set(op) => application.set(op),
            Op::Despawn { id } => application.despawn(&id),
            Op::AddRealm(keys) => application.add_realm(keys),
            Op::RemoveRealm { realm } => application.remove_realm(&realm).map(|realm| application.forget_realm(realm)),
            Op::Walls(op) => application.set_walls(op),
            Op::Emit(op) => application.emit(op),
            Op::Steer(op) => application.steer(op),
            Op::Withhold(op) => application.withhold(op),
            Op::Answer(op) => application.answer(op),
            Op::Open(op) => self.open(op),
            Op::Kick(op) => self.kick(op, output),
            Op::Confirm { session, sequence } => {
                self.take_command(&session, sequence).map(|command| _ = self.server().confirm(&command))
            }
            Op::Refuse { session, sequence, code } => {
                self.take_command(&session, sequence).map(|command| _ = self.server().refuse(&command, code.0))
            }
            Op::Why { session, id, field } => {
                let why = application.why(&session, &id, field.as_deref())?;
                let (held, why) = (why.is_held(), why.to_string());
                let mut line = json!({ "type": "why", "session": session, "id": id, "held": held, "why": why });
                field.into_iter().for_each(|field| line["field"] = field.into());
                output.print(line);
                Ok(())
            }
            Op::LinkQuality { session } => {
                let session = application.session_named(&session)?.session;
                let quality = write_quality(application.server().link_quality(session));
                output.print(self.about("link_quality", session, quality));
                Ok(())
            }
            Op::Rewind(op) => op.answer(application).map(|line| output.print(line)),
            Op::Tick { n } => {
                self.awaited_tick = Some(application.server().last_tick() + u64::from(n.unwrap_or(1)));
                Ok(())
            }
        }
    }

    fn has_ended(&self, name: &str) -> bool {
        !self.application.is_open(name)
            && number_of(name).is_some_and(|it| (1..=self.greeted).contains(&it) && !self.greetings.contains_key(&it))
    }

    fn open(&mut self, op: Steering) -> Result<()> {
        let name = op.session.clone();
        let waiting = number_of(&name).and_then(|number| self.greetings.get_key_value(&number));
        let (&number, (_, greeting)) = waiting.with_context(|| {
            format!("no greeting of session {name:?} is waiting: `open` answers a \"greeted\" line, once")
        })?;
        self.names.insert(self.application.open(0, greeting, op)?, name);
        self.greetings.remove(&number);
        Ok(())
    }

    fn kick(&mut self, op: Kick, output: &Output) -> Result<()> {
        let waiting = number_of(&op.session).and_then(|number| self.greetings.remove(&number));
        let Some((_, greeting)) = waiting else { return self.application.kick(op) };
        output.print(closed(&op.session, Ending::Closed(CloseReason::Rejected)));
        Ok(self.server().reject(&greeting, op.code.0, &op.explanation)?)
    }

    fn take_command(&mut self, name: &str, sequence: u64) -> Result<ReceivedCommand> {
        self.commands.take(self.application.session_named(name)?.session, sequence).with_context(|| {
            format!("command {sequence} of session {name:?} is not waiting: settle one once, before its step's `tick`")
        })
    }
}

fn name_of(number: u64) -> String {
    format!("s{number}")
}

fn number_of(name: &str) -> Option<u64> {
    name.strip_prefix('s')?.parse().ok().filter(|&number| name_of(number) == name)
}

fn closed(name: &str, ending: Ending) -> Json {
    json!({ "type": "closed", "session": name, "reason": ending.to_string() })
}
