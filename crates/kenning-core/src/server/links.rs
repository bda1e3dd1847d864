//! What a transport calls, and letting its clients in. A worker of a mesh has no links of its own.

use std::net::IpAddr;
use std::time::Duration;

use kenning_wire::codes::{CloseReason, FIRST_APPLICATION_CODE};
use kenning_wire::message::LinkQuality;

use super::{Clients, Server};
use crate::base::error::SessionError;
use crate::base::{Link, Session};
use crate::interest::Steering;
use crate::session::{Admission, Closing, Ending, Greeting, Steer};

pub(super) fn require_application_code(code: u32) -> Result<(), SessionError> {
    if code >= FIRST_APPLICATION_CODE { Ok(()) } else { Err(SessionError::ReservedCode(code)) }
}

impl Server {
    /// Notes a new connection. `entropy` must be secret and random, since it becomes the token that resumes the session.
    pub fn open_link(&mut self, address: Option<IpAddr>, entropy: [u8; 16]) -> Link {
        Link(self.clients.replicator_mut().map(|replicator| replicator.open_link(address, entropy)).unwrap_or_default())
    }

    /// Takes bytes that arrived on a link, cut anywhere. Bad ones close that link with a reason.
    pub fn receive(&mut self, link: Link, bytes: &[u8]) {
        self.receive_timed(link, bytes, Duration::ZERO);
    }

    /// [`receive`](Self::receive), for a transport that knows how long after it sent the last tick's output they came.
    /// Without that, a [round trip](Self::link_quality) is rounded down to whole ticks.
    pub fn receive_timed(&mut self, link: Link, bytes: &[u8], after_tick: Duration) {
        if let Some(replicator) = self.clients.replicator_mut() {
            replicator.receive(link.0, bytes, after_tick, self.authority.source());
        }
    }

    /// Says that a link also has datagrams, which hold up to this many bytes. Call it again if that changes. With 0, which
    /// is the default, or under 512, it has none.
    ///
    /// The link is then probed. If its client answers, motion, smooth fields and owner state go in datagrams, so that a lost
    /// packet holds up nothing else.
    pub fn set_datagram_size(&mut self, link: Link, bytes: usize) {
        self.clients.replicator_mut().into_iter().for_each(|replicator| replicator.set_datagram_size(link.0, bytes));
    }

    /// [`receive_timed`](Self::receive_timed), for one datagram. They may be lost, repeated or reordered.
    pub fn receive_datagram(&mut self, link: Link, datagram: &[u8], after_tick: Duration) {
        if let Some(replicator) = self.clients.replicator_mut() {
            replicator.receive_datagram(link.0, datagram, after_tick, self.authority.source());
        }
    }

    /// Says that all has been passed in that came up to this long after the last tick's output was sent. Without that,
    /// [inputs](Self::poll_input) wait up to a tick longer than they need to.
    pub fn note_read(&mut self, after_tick: Duration) {
        self.clients.replicator_mut().into_iter().for_each(|replicator| replicator.note_read(after_tick));
    }

    /// Whether a session's motion is going in datagrams. A worker of a mesh does not know, and says no.
    pub fn uses_datagrams(&self, session: Session) -> bool {
        self.clients.replicator().is_some_and(|replicator| replicator.uses_datagrams(session.0))
    }

    /// The round trip, jitter and loss of a session's link, once it has one that has acknowledged something. On a
    /// worker of a mesh, they are what the gateway said within about the last second.
    pub fn link_quality(&self, session: Session) -> Option<LinkQuality> {
        match &self.clients {
            Clients::Here(replicator) => replicator.link_quality(session.0),
            Clients::Elsewhere(relay) => relay.link_quality(session.0),
        }
    }

    /// Notes that a connection has ended. Its session waits to be resumed.
    pub fn link_lost(&mut self, link: Link) {
        self.clients.replicator_mut().into_iter().for_each(|replicator| replicator.link_lost(link.0));
    }

    /// The session that is on a link, once its client has been admitted.
    pub fn session_on(&self, link: Link) -> Option<Session> {
        self.clients.replicator()?.session_on(link.0).map(Session)
    }

    /// Notes whether a link's socket is backed up. While it is, its session is skipped.
    pub fn set_congested(&mut self, link: Link, is_congested: bool) {
        self.clients.replicator_mut().into_iter().for_each(|replicator| replicator.set_congested(link.0, is_congested));
    }

    /// Lets a client in. If exactly one realm exists the session begins there, and otherwise in none.
    ///
    /// It fails only for a mistake of the application's. If the client has gone or the server is full, the session is
    /// [closed](crate::ServerEvent::Closed) at once.
    pub fn admit(&mut self, greeting: &Greeting, admission: Admission) -> Result<Session, SessionError> {
        self.admit_steered(greeting, admission, &[])
    }

    /// [`admit`](Self::admit) and then [`steer`](Self::steer), or neither.
    #[doc(hidden)]
    pub fn admit_steered(
        &mut self,
        greeting: &Greeting,
        admission: Admission,
        steers: &[Steer],
    ) -> Result<Session, SessionError> {
        let realms = self.authority.store().realms();
        let steering = Steering {
            realm: realms.keys().next().filter(|&realm| realms.all().len() == 1 && !realms[realm].simulation_only),
            profile: admission.profile_name().map(|name| self.profile_named(name)).transpose()?,
            ..Steering::default()
        };
        self.check_steers(None, &steering, steers)?;
        greeting.decide()?;
        let (clients, link) = (self.clients.get_mut(), greeting.link());
        let key = clients.roster_mut().insert(0);
        if !clients.is_deciding(link) {
            clients.roster_mut().end(key, Ending::Left);
        } else if clients.roster().len() > self.rules.limits.sessions as usize {
            clients.reject(link, Closing::new(CloseReason::Full, 0, ""));
            clients.roster_mut().end(key, Ending::Closed(CloseReason::Full));
        } else {
            clients.admit(link, key, admission, steering);
            steers.iter().for_each(|steer| self.apply_steer(key, steer));
        }
        Ok(Session(key))
    }

    /// Turns a client away, with a code of 100 or more and an explanation, of which it is sent the first 1,024 bytes.
    pub fn reject(&mut self, greeting: &Greeting, code: u32, explanation: &str) -> Result<(), SessionError> {
        require_application_code(code)?;
        greeting.decide()?;
        self.clients.get_mut().reject(greeting.link(), Closing::new(CloseReason::Rejected, code, explanation));
        Ok(())
    }

    /// Closes a session, with a code of 100 or more and an explanation, of which it is sent the first 1,024 bytes.
    /// The events that were emitted before arrive first.
    pub fn kick(&mut self, session: Session, code: u32, explanation: &str) -> Result<(), SessionError> {
        self.session(session)?;
        require_application_code(code)?;
        self.dismiss(session, Closing::new(CloseReason::Kicked, code, explanation));
        Ok(())
    }

    /// Closes every link and session, and any that comes later. The next tick tells the clients why.
    pub fn shut_down(&mut self) {
        for session in self.sessions().collect::<Vec<_>>() {
            self.dismiss(session, Closing::new(CloseReason::Shutdown, 0, ""));
        }
        self.clients.get_mut().stop_admitting();
    }

    pub(super) fn dismiss(&mut self, session: Session, closing: Closing) {
        if self.clients.get().roster().has(session.0) {
            self.clients.get_mut().dismiss(session.0, closing, self.authority.emitted(), self.authority.source());
        }
    }
}
