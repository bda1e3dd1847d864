//! Sessions from their greeting to their end.

use std::time::Duration;

use kenning_wire::codes::CloseReason;
use kenning_wire::message::{Hello, ResumeToken, ServerMessage, Welcome};
use serde::{Deserialize, Deserializer, Serialize};

use super::budget::Budget;
use super::links::{LinkState, Links, Phase};
use super::writer::{FrameWriter, Shared};
use super::{Ending, Greeting, Replicator, ServerEvent, SessionState};
use crate::base::{Link, LinkKey, Session, SessionKey, Tick};
use crate::delta::Source;
use crate::interest::Steering;

const LONGEST_EXPLANATION: usize = 1024;

/// The terms on which a client is admitted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[must_use]
pub struct Admission {
    role: String,
    profile: Option<String>,
    byte_budget: Option<u32>,
}

impl Admission {
    /// With no role, no profile and no byte budget.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives the session a role, which decides the commands that it may send.
    pub fn role(self, role: impl Into<String>) -> Self {
        Self { role: role.into(), ..self }
    }

    /// Binds the session to a profile from the start.
    pub fn profile(self, profile: impl Into<String>) -> Self {
        Self { profile: Some(profile.into()), ..self }
    }

    /// Gives the session a [byte budget](crate::Server::set_byte_budget) from the start.
    pub fn byte_budget(self, bytes_per_second: u32) -> Self {
        Self { byte_budget: Some(bytes_per_second), ..self }
    }

    #[doc(hidden)]
    pub fn profile_name(&self) -> Option<&str> {
        self.profile.as_deref()
    }
}

/// What a client is told when its link is closed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Closing {
    reason: u32,
    code: u32,
    /// Never longer than a client is sent, even if it came over a bus.
    #[serde(deserialize_with = "read_explanation")]
    explanation: String,
}

fn cut(explanation: &str) -> String {
    explanation[..explanation.floor_char_boundary(LONGEST_EXPLANATION)].to_owned()
}

fn read_explanation<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    Ok(cut(&String::deserialize(deserializer)?))
}

impl Closing {
    /// `code` is the application's, or 0. The explanation is cut to what a client is sent.
    pub fn new(reason: CloseReason, code: u32, explanation: &str) -> Self {
        Self { reason: reason.code(), code, explanation: cut(explanation) }
    }

    /// Why it is closed.
    pub fn reason(&self) -> CloseReason {
        CloseReason::from_code(self.reason)
    }

    pub(super) fn put(&self, out: &mut Vec<u8>) {
        ServerMessage::Close { reason: self.reason(), code: self.code, explanation: &self.explanation }.put(out);
    }
}

/// How a client comes to a link.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Entry {
    New,
    Resumed,
    /// Its session was on another gateway.
    Moved,
}

/// A session that the application has ended, whose client has yet to be sent its last events.
pub(super) struct Dismissed {
    key: SessionKey,
    session: SessionState,
    link: LinkKey,
    /// How many of the tick's events were emitted before its end.
    events: usize,
    closing: Closing,
}

impl Dismissed {
    pub fn see_off(mut self, shared: &Shared<'_>, writer: &mut FrameWriter, links: &mut Links) {
        links.close(self.link, |out| {
            out.append(&mut self.session.cold.preamble);
            writer.put_last_events(shared, self.events, self.key, &mut self.session, out);
            self.closing.put(out);
        });
    }
}

impl Replicator {
    pub(super) fn greet(&mut self, link: LinkKey, hello: &Hello<'_>) {
        let has_catalog = hello.catalog_hash == Some(self.rules.catalog_hash);
        // A gateway leaves it to the session's worker to say whether a token is good, so that it works on only one.
        let resumes = hello.resume_token.filter(|_| self.zones.is_mirrored()).map(|token| (token, hello.applied_tick));
        let own = hello.resume_token.and_then(|token| Some((token, *self.resumable.get(&token)?)));
        if let Some(closing) = hello.resume_token.and_then(|token| self.kicked.get(token)) {
            self.say_farewell(link, &[], &closing);
        } else if self.roster.is_backlogged() {
            self.close_link(link, CloseReason::Full, "the application is not keeping up");
        } else if let Some((token, key)) = own.filter(|_| resumes.is_none()) {
            self.resume(key, (link, has_catalog), token, Tick(hello.applied_tick));
        } else if self.roster.len() >= self.rules.limits.sessions as usize && own.is_none() {
            self.close_link(link, CloseReason::Full, "");
        } else {
            let address = self.links.enter_phase(link, Phase::Deciding { has_catalog }, self.now).address;
            let mut greeting = Greeting::new(link, hello.kind.to_owned(), hello.token.to_owned(), address);
            greeting.resumes = resumes;
            self.roster.push_greeting(greeting, self.links.handshakes(), |link| self.links.deciding(link).is_some());
        }
    }

    /// Puts a session on a new link, whose client has `token` and has applied the frames up to `applied_tick`.
    pub(super) fn resume(
        &mut self,
        key: SessionKey,
        (link, has_catalog): (LinkKey, bool),
        token: ResumeToken,
        applied_tick: Tick,
    ) {
        self.revoke_tokens(key);
        (self.sessions[key].cold.spent_token, self.sessions[key].may_lack_token) = (token, true);
        if let Some(old) = self.sessions[key].link.take() {
            self.say_farewell(old, &[], &Closing::new(CloseReason::Replaced, 0, ""));
            self.roster.push(ServerEvent::Detached(Session(key)));
        }
        self.attach(key, link, applied_tick);
        self.welcome(key, has_catalog, Entry::Resumed);
        self.roster.push(ServerEvent::Resumed(Session(key)));
    }

    pub(super) fn open_session(&mut self, link: LinkKey, key: SessionKey, admission: Admission, steering: Steering) {
        self.occupants.note(key, steering.realm);
        let mut session = SessionState::new(admission.role, steering, self.tick, &self.rules);
        session.budget = admission.byte_budget.map(|budget| Budget::new(budget).into());
        self.sessions.insert(key, session);
        let has_catalog = self.links.deciding(link) == Some(true);
        self.attach(key, link, Tick(0));
        self.welcome(key, has_catalog, Entry::New);
    }

    /// Joins a link to a session, whose client has applied the frames up to `applied_tick`.
    fn attach(&mut self, key: SessionKey, link: LinkKey, applied_tick: Tick) {
        let session = &mut self.sessions[key];
        let &LinkState { entropy, datagram_size, .. } = self.links.enter_phase(link, Phase::Open(key), self.now);
        session.attach(link, applied_tick, self.tick);
        session.set_datagram_size(datagram_size);
        if self.rules.limits.resume_ms > 0 {
            session.cold.resume_token = entropy;
            self.resumable.insert(entropy, key);
        }
    }

    /// Makes a Welcome the first that a session's link is sent.
    pub(super) fn welcome(&mut self, key: SessionKey, has_catalog: bool, entry: Entry) {
        let (session, limits) = (&mut self.sessions[key], &self.rules.limits);
        // All that a client wrote during an outage comes at once, which is no abuse.
        let longest = Duration::from_millis(u64::from(limits.resume_ms) + u64::from(limits.silence_ms));
        let outage = session.commands.take_silence(&self.rules, self.now);
        let outage = if entry == Entry::Moved { longest } else { outage.min(longest) };
        if let Some(link) = session.link.filter(|_| entry != Entry::New).and_then(|link| self.links.get_mut(link)) {
            link.inbound.credit(outage.as_secs_f64() * f64::from(limits.inbound_bytes_per_second));
        }
        session.has_preamble = true;
        session.cold.preamble.clear();
        let welcome = Welcome {
            resumed: entry != Entry::New,
            moved: entry == Entry::Moved,
            tick: self.tick.0,
            catalog_hash: self.rules.catalog_hash,
            catalog: if has_catalog { &[] } else { &self.rules.catalog_bytes },
            resume_token: (limits.resume_ms > 0).then_some(session.cold.resume_token),
            resume_grace_ms: limits.resume_ms,
            max_client_body: limits.message_bytes,
            max_frame: limits.frame_bytes,
            next_command: session.commands.last + 1,
            next_request: session.requests.as_ref().map_or(0, |requests| requests.last_taken) + 1,
        };
        ServerMessage::Welcome(welcome).put(&mut session.cold.preamble);
    }

    /// Gives up the link of a client that has stopped answering. With no Close, the client knows to resume.
    pub(super) fn drop_link(&mut self, key: SessionKey) {
        self.sessions[key].link.into_iter().for_each(|link| self.links.close(link, |_| {}));
        self.detach(key);
    }

    pub(super) fn detach(&mut self, key: SessionKey) {
        let session = &mut self.sessions[key];
        (session.link, session.needs_reset, session.has_preamble) = (None, true, false);
        (session.cold.preamble, session.cold.detached_at, session.datagrams) = (Vec::new(), self.now, None);
        if session.may_lack_token {
            self.resumable.insert(session.cold.spent_token, key);
        }
        if self.rules.limits.resume_ms == 0 {
            self.end_session(key, Ending::Lost);
        } else {
            self.roster.push(ServerEvent::Detached(Session(key)));
        }
    }

    /// Closes a link for a fault, and ends its session if it has one.
    pub(super) fn close_link(&mut self, link: LinkKey, reason: CloseReason, explanation: &str) {
        match self.links.phase(link) {
            Some(Phase::Open(session)) => self.close_session(session, reason, explanation),
            Some(_) => self.say_farewell(link, &[], &Closing::new(reason, 0, explanation)),
            None => {}
        }
    }

    pub(super) fn close_session(&mut self, key: SessionKey, reason: CloseReason, explanation: &str) {
        let preamble = std::mem::take(&mut self.sessions[key].cold.preamble);
        if let Some(link) = self.sessions[key].link.take() {
            self.say_farewell(link, &preamble, &Closing::new(reason, 0, explanation));
        }
        self.end_session(key, Ending::Closed(reason));
    }

    pub(super) fn dismiss_session(&mut self, key: SessionKey, closing: Closing, events: usize, source: Source<'_>) {
        let link = self.sessions[key].link.take().inspect(|&link| _ = self.links.remove(link));
        let mut session = self.end_session(key, Ending::Closed(closing.reason()));
        let limits = &self.rules.limits;
        if closing.reason() == CloseReason::Kicked
            && limits.resume_ms > 0
            && self.kicked.count() < limits.sessions as usize
        {
            let until = self.tick.0 + self.rules.ticks_in(limits.resume_ms) as u64;
            let spent = session.may_lack_token.then_some(session.cold.spent_token);
            spent
                .into_iter()
                .chain([session.cold.resume_token])
                .for_each(|it| self.kicked.insert(it, closing.clone(), until));
        }
        let Some(link) = link else { return };
        self.note_close(link, &closing);
        self.writers[0].settle_interest(&mut session, &self.zones.world_between_ticks(source, self.tick), self.now);
        self.dismissed.push(Dismissed { key, session, link, events, closing });
    }

    pub(super) fn say_farewell(&mut self, link: LinkKey, preamble: &[u8], closing: &Closing) {
        self.note_close(link, closing);
        self.links.close(link, |out| {
            out.extend_from_slice(preamble);
            closing.put(out);
        });
    }

    fn note_close(&mut self, link: LinkKey, closing @ Closing { code, explanation, .. }: &Closing) {
        tracing::debug!(link = ?Link(link), reason = %closing.reason(), code, ?explanation, "closing a link");
        self.totals.links_closed += 1;
    }

    fn revoke_tokens(&mut self, key: SessionKey) {
        for token in [self.sessions[key].cold.resume_token, self.sessions[key].cold.spent_token] {
            if self.resumable.get(&token) == Some(&key) {
                self.resumable.remove(&token);
            }
        }
    }

    pub(super) fn end_session(&mut self, key: SessionKey, ending: Ending) -> SessionState {
        self.revoke_tokens(key);
        let session = self.sessions.remove(key).expect("a session ends once");
        session.link.into_iter().for_each(|link| self.links.close(link, |_| {}));
        session.view.groups().for_each(|group| self.zones.change_need(group, false, &self.rules));
        self.roster.end(key, ending);
        session
    }
}

#[cfg(test)]
mod tests {
    use serde::de::IntoDeserializer;
    use serde::de::value::{Error, StrDeserializer};

    use super::*;

    #[test]
    fn an_explanation_that_is_read_is_cut_like_one_that_is_given() {
        let long = "€".repeat(LONGEST_EXPLANATION);
        let text: StrDeserializer<'_, Error> = long.as_str().into_deserializer();
        let (read, given) = (read_explanation(text).unwrap(), Closing::new(CloseReason::Kicked, 100, &long));
        assert_eq!(read, "€".repeat(LONGEST_EXPLANATION / 3));
        assert_eq!(read, given.explanation);
    }
}
