//! What the application learns from the server, and the outcomes that it gives commands.

use kenning_wire::codes::Refusal;

use super::Server;
use super::links::require_application_code;
use crate::base::Session;
use crate::base::error::SessionError;
use crate::session::{ReceivedCommand, ServerEvent};

impl Server {
    /// The next thing that the application should know. Take them all before each tick.
    pub fn poll_event(&mut self) -> Option<ServerEvent> {
        loop {
            let mut event = match self.clients.get_mut().roster_mut().pop()? {
                ServerEvent::Message(message) => match self.open_message(message) {
                    None => continue,
                    event => return event,
                },
                event => event,
            };
            let is_current = match &mut event {
                ServerEvent::Command(command) => self.hand_over(command),
                ServerEvent::Greeted(greeting) => self.clients.get().is_deciding(greeting.link()),
                _ => true,
            };
            if is_current {
                return Some(event);
            }
        }
    }

    /// Tells a command's client that it was not applied, with a code of 100 or more.
    pub fn refuse(&mut self, command: &ReceivedCommand, code: u32) -> Result<(), SessionError> {
        require_application_code(code)?;
        self.refuse_with(command.session(), command.sequence(), code)
    }

    /// Tells a command's client that it was not applied, since the application cannot take it now.
    pub fn refuse_as_busy(&mut self, command: &ReceivedCommand) -> Result<(), SessionError> {
        self.refuse_with(command.session(), command.sequence(), Refusal::Busy.code())
    }

    /// Puts a command's outcome off, until it is [confirmed](Self::confirm) or [refused](Self::refuse). Call it before
    /// the next tick. Its client is told of no later command as applied until then.
    pub fn defer(&mut self, command: &ReceivedCommand) -> Result<(), SessionError> {
        if self.is_untold(command.session(), command.sequence())? {
            let (clients, key) = (self.clients.get_mut(), command.session().0);
            clients.roster_mut().defer(key, command.sequence());
            clients.note_settled(key);
        }
        Ok(())
    }

    /// Counts a [deferred](Self::defer) command as applied.
    pub fn confirm(&mut self, command: &ReceivedCommand) -> Result<(), SessionError> {
        self.settle(command.session(), command.sequence())
    }

    fn settle(&mut self, session: Session, sequence: u64) -> Result<(), SessionError> {
        if self.session(session)?.is_some() {
            let clients = self.clients.get_mut();
            clients.roster_mut().settle(session.0, sequence);
            clients.note_settled(session.0);
        }
        Ok(())
    }

    pub(super) fn refuse_with(&mut self, session: Session, sequence: u64, code: u32) -> Result<(), SessionError> {
        if self.is_untold(session, sequence)? {
            self.clients.get_mut().refuse(session.0, sequence, code);
        }
        self.settle(session, sequence)
    }

    /// Whether a command's client can still be told its outcome. It is an error if it has been told.
    fn is_untold(&self, session: Session, sequence: u64) -> Result<bool, SessionError> {
        match self.session(session)? {
            Some(_) if self.clients.get().told_settled(session.0) >= sequence => Err(SessionError::Acknowledged),
            steering => Ok(steering.is_some()),
        }
    }

    /// Counts a command as applied, unless its session has changed realm while it waited.
    fn hand_over(&mut self, command: &mut ReceivedCommand) -> bool {
        command.set_drawn_tick(self.rules.within_rewind(command.drawn_tick(), self.authority.tick()));
        let (clients, key) = (self.clients.get_mut(), command.session().0);
        if !clients.roster().has(key) {
            return true;
        }
        if !command.is_for_any_realm() && clients.has_left_realm(command) {
            clients.refuse(key, command.sequence(), Refusal::RealmChanged.code());
            return false;
        }
        clients.roster_mut().take(key, command.sequence());
        clients.note_settled(key);
        true
    }
}
