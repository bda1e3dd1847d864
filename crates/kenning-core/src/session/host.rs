//! What the application's calls about sessions come to. A [`Replicator`] carries them out. On a worker of a mesh a
//! relay passes them on to the replicator of a gateway.

use kenning_wire::block::subject;
use kenning_wire::input::AppliedInput;

use super::budget::Budget;
use super::{Admission, Closing, ReceivedCommand, Replicator, Roster, ServerEvent, Steer};
use crate::base::{GroupKey, LinkKey, RealmId, RealmKey, Session, SessionKey, Tick};
use crate::delta::Source;
use crate::interest::{Side, Steering};

/// The server has checked each call, and a `key` is of a session on the roster unless the method says otherwise.
pub(crate) trait SessionHost {
    fn roster(&self) -> &Roster;

    fn roster_mut(&mut self) -> &mut Roster;

    /// Whether a link's greeting waits for a decision.
    fn is_deciding(&self, link: LinkKey) -> bool;

    /// Joins a link that is deciding to a session that has just been put on the roster.
    fn admit(&mut self, link: LinkKey, key: SessionKey, admission: Admission, steering: Steering);

    /// Does nothing if the link is not deciding.
    fn reject(&mut self, link: LinkKey, closing: Closing);

    /// `None` for a session that is not on the roster.
    fn steering(&self, key: SessionKey) -> Option<&Steering>;

    fn steer(&mut self, key: SessionKey, steer: &Steer, source: Source<'_>);

    /// The keys that a session's client has asked for in a set, as far as they are known here.
    fn client_keys(&self, key: SessionKey, set: u8) -> Vec<u64>;

    /// The realm that a session's client was last told it is in.
    fn realm_of(&self, key: SessionKey) -> Option<RealmKey>;

    /// Whether a command's session has left the realm that it was written in.
    fn has_left_realm(&self, command: &ReceivedCommand) -> bool;

    fn refuse(&mut self, key: SessionKey, sequence: u64, code: u32);

    /// Tells a client that the inputs from this one on are passed over.
    fn refuse_input(&mut self, key: SessionKey, number: u64, code: u32);

    /// Has the next owner state reflect an input.
    fn apply_input(&mut self, key: SessionKey, input: AppliedInput);

    /// Passes on how far the roster has come with a session's commands.
    fn note_settled(&mut self, key: SessionKey);

    /// The last command that a session's client has been told the outcome of.
    fn told_settled(&self, key: SessionKey) -> u64;

    /// Ends a session. Its client is sent the first `events` of this tick that are for it, and then why.
    fn dismiss(&mut self, key: SessionKey, closing: Closing, events: usize, source: Source<'_>);

    /// Turns away every link that is not yet a session, and any that comes later.
    fn stop_admitting(&mut self);

    /// Takes the sessions out of a realm that is closing.
    fn evacuate(&mut self, realm: RealmKey);
}

impl SessionHost for Replicator {
    fn roster(&self) -> &Roster {
        &self.roster
    }

    fn roster_mut(&mut self) -> &mut Roster {
        &mut self.roster
    }

    fn is_deciding(&self, link: LinkKey) -> bool {
        self.links.deciding(link).is_some()
    }

    fn admit(&mut self, link: LinkKey, key: SessionKey, admission: Admission, steering: Steering) {
        self.open_session(link, key, admission, steering);
    }

    fn reject(&mut self, link: LinkKey, closing: Closing) {
        if self.is_deciding(link) {
            self.say_farewell(link, &[], &closing);
        }
    }

    fn steering(&self, key: SessionKey) -> Option<&Steering> {
        Some(&self.sessions.get(key)?.steering)
    }

    fn steer(&mut self, key: SessionKey, steer: &Steer, source: Source<'_>) {
        let (session, set_named) =
            (&mut self.sessions[key], |name| source.rules.set_named(name).expect("it has been checked"));
        steer.apply_to(&mut session.steering, source.rules);
        match *steer {
            Steer::Enter(_) | Steer::Place(..) => self.occupants.note(key, session.steering.realm),
            Steer::Control(_) => session.owner.mark_all_changed(),
            Steer::Keys(ref set, ref keys) => session.keys.replace(set_named(set), Side::Application, keys),
            Steer::ByteBudget(bytes_per_second) => match (&mut session.budget, bytes_per_second) {
                (Some(budget), Some(bytes_per_second)) => budget.bytes_per_second = bytes_per_second,
                (budget, bytes_per_second) => *budget = bytes_per_second.map(|it| Budget::new(it).into()),
            },
            Steer::StallTimeout(timeout) => session.flow.stall_timeout = timeout,
            Steer::WithholdGroup(ref set, key, is_withheld) => {
                session.keys.withhold(GroupKey { set: set_named(set), key }, is_withheld)
            }
            _ => {}
        }
    }

    fn client_keys(&self, key: SessionKey, set: u8) -> Vec<u64> {
        self.sessions[key].keys.of_side(set, Side::Client).collect()
    }

    fn realm_of(&self, key: SessionKey) -> Option<RealmKey> {
        self.sessions.get(key)?.view.realm()
    }

    fn has_left_realm(&self, command: &ReceivedCommand) -> bool {
        self.sessions[command.session().0].commands.has_left_realm_since(Tick(command.applied_tick()))
    }

    fn refuse(&mut self, key: SessionKey, sequence: u64, code: u32) {
        if sequence <= self.sessions[key].commands.last {
            self.refuse_message(key, subject::COMMAND, sequence, code);
        }
    }

    fn refuse_input(&mut self, key: SessionKey, number: u64, code: u32) {
        self.refuse_message(key, subject::INPUT, number, code);
    }

    fn apply_input(&mut self, key: SessionKey, input: AppliedInput) {
        if input.number <= self.roster.inputs.newest(key) {
            self.sessions[key].owner.apply_input(input);
        }
    }

    fn note_settled(&mut self, key: SessionKey) {
        // A gateway only passes commands on, so their outcome is its worker's to give.
        if !self.zones.is_mirrored() {
            self.sessions[key].owner.last_settled = self.roster.last_settled(key);
        }
    }

    fn told_settled(&self, key: SessionKey) -> u64 {
        self.sessions[key].owner.told_settled
    }

    fn dismiss(&mut self, key: SessionKey, closing: Closing, events: usize, source: Source<'_>) {
        self.dismiss_session(key, closing, events, source);
    }

    fn stop_admitting(&mut self) {
        self.close_all_links();
    }

    fn evacuate(&mut self, realm: RealmKey) {
        let (keys, sessions) = self.sessions.as_mut_slices();
        let all = keys.iter().zip(&*sessions).flat_map(|(&key, session)| {
            let (next, told) = (session.steering.realm, session.view.realm());
            next.into_iter().chain(told.filter(|_| told != next)).map(move |realm| (key, realm))
        });
        for key in self.occupants.take(realm, all) {
            if self.roster.has(key)
                && (self.sessions[key].steering.leave(realm) || self.sessions[key].view.realm() == Some(realm))
            {
                self.roster.push(ServerEvent::RealmClosed(Session(key), RealmId(realm)));
            }
        }
        debug_assert!(self.sessions.as_mut_slices().1.iter().all(|session| session.steering.realm != Some(realm)));
    }
}
