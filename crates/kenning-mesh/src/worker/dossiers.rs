//! What a worker keeps of a session, so that it can move to another worker or another gateway. The worker alone says
//! whether a token is good, so none works twice.

use std::mem::discriminant;

use kenning_core::mesh::{Closing, Order, Restoration, SessionTransfer};
use kenning_core::{Ending, ServerEvent, Session, Steer};
use kenning_wire::codec::Decoded;
use kenning_wire::codes::{CloseReason, Refusal};
use kenning_wire::message::ResumeToken;

use super::Worker;
use crate::message::{Bookmark, Dossier, Finding, SessionAddress, SessionId, Word};

/// How long a session that has gone to another worker is said to be on its way, beyond the time that it may be taken back in.
const SECONDS_ON_ITS_WAY: u64 = 2;

/// Whether the later makes the earlier of no account.
fn replaces(later: &Steer<u64>, earlier: &Steer<u64>) -> bool {
    match (later, earlier) {
        (Steer::Keys(set, _), Steer::Keys(other, _)) => set == other,
        (Steer::WithholdGroup(set, key, _), Steer::WithholdGroup(other, other_key, _)) => {
            (set, key) == (other, other_key)
        }
        _ => discriminant(later) == discriminant(earlier),
    }
}

impl Dossier {
    /// `tick` is its gateway's last.
    pub(super) fn new(address: SessionAddress, token: ResumeToken, tick: u64) -> Self {
        let SessionAddress { slot, gateway_epoch, guest, .. } = address;
        let (id, bookmark) = (SessionId(slot, gateway_epoch, guest), Bookmark { gateway: (slot, gateway_epoch), tick });
        let (patience, is_detached, spent, events, told_realm, restoration) = Default::default();
        Self { id, address, patience, is_detached, token, spent, bookmark, events, told_realm, restoration }
    }

    pub(super) fn tokens(&self) -> impl Iterator<Item = ResumeToken> + use<> {
        [self.token].into_iter().chain(self.spent.map(|(token, _)| token))
    }

    /// Says whether it is new. Those that are passed over were refused by the gateway, which alone knows why.
    pub(super) fn note_command(&mut self, sequence: u64) -> bool {
        let Restoration { last_command, refusals, .. } = &mut self.restoration;
        refusals.extend((sequence > *last_command + 1).then(|| (*last_command + 1..sequence, Refusal::Busy.code())));
        let old = refusals.iter().take_while(|(it, _)| it.end.saturating_add(Restoration::RECENT) < sequence).count();
        refusals.drain(..old);
        std::mem::replace(last_command, sequence.max(*last_command)) < sequence
    }

    pub(super) fn note_order(&mut self, order: &Order) {
        let Restoration { admission, steers, last_settled, refusals, .. } = &mut self.restoration;
        match *order {
            Order::Steer(Steer::Profile(ref profile)) => {
                let old =
                    steers.iter().find_map(|it| if let Steer::Profile(old) = it { Some(old.as_deref()) } else { None });
                let is_same = old.unwrap_or(admission.profile_name()) == profile.as_deref();
                steers.retain(|it| !matches!(it, Steer::Profile(_)) && (is_same || !matches!(it, Steer::Radius(_))));
                // The others are checked against it.
                steers.insert(0, Steer::Profile(profile.clone()));
            }
            Order::Steer(ref steer) => {
                steers.retain(|earlier| !replaces(steer, earlier));
                steers.extend((!matches!(steer, Steer::WithholdGroup(.., false))).then(|| steer.clone()));
            }
            Order::Refuse { sequence, code } => refusals.push((sequence..sequence + 1, code)),
            Order::Settled(sequence) => *last_settled = sequence,
            Order::RefuseInput { .. } | Order::Applied(_) | Order::Close(_) => {}
        }
    }
}

impl Worker {
    /// Tells the application whether a session has a link, if that is news.
    pub(super) fn note_link(&mut self, session: Session, has_link: bool) {
        let Some(dossier) = self.guests.dossiers.get_mut(&session) else { return };
        if std::mem::replace(&mut dossier.is_detached, !has_link) == has_link {
            (!has_link).then(|| self.engine.note_quality(session, None));
            self.engine.notify(if has_link { ServerEvent::Resumed(session) } else { ServerEvent::Detached(session) });
        }
    }

    /// For a session that its gateway no longer has.
    pub(super) fn abandon(&mut self, session: Session) {
        let patience @ 1.. = self.resume_ticks() else { return self.end_session(session, Ending::Lost) };
        self.note_link(session, false);
        let dossier = self.guests.take(session);
        dossier.into_iter().for_each(|it| self.guests.add(session, Dossier { patience: Some(patience), ..it }));
    }

    /// Ends the sessions that have been on no gateway for too long, and forgets the events that none can need.
    pub(super) fn review_dossiers(&mut self) {
        let mut lost = Vec::new();
        for session in &self.guests.away {
            match self.guests.dossiers.get_mut(session).and_then(|it| it.patience.as_mut()) {
                Some(left @ 1..) => *left -= 1,
                _ => lost.push(*session),
            }
        }
        lost.into_iter().for_each(|session| self.end_session(session, Ending::Lost));
        self.guests.departed.expire(self.age);
        self.log.expire(self.last_tick().saturating_sub(self.resume_ticks() + 2 * self.grace_ticks()));
    }

    fn grace_ticks(&self) -> u64 {
        (self.clock.grace().as_secs_f64() * self.tick_hz() as f64) as u64
    }

    /// Gives the session that has a token to the gateway that asks, if it is here.
    pub(super) fn seek(&mut self, to: SessionAddress, [token, next]: [ResumeToken; 2], applied_tick: u64) -> Finding {
        // A spent token is good again only once the link that it brought has been lost.
        let is_good = |it: &Dossier| it.token == token || it.is_detached || !self.can_hear_gateway(it.address.slot);
        let session = self.guests.tokens.get(&token).copied().filter(|it| is_good(&self.guests.dossiers[it]));
        let Some(session) = session.filter(|_| self.resume_ticks() > 0) else {
            return if self.guests.departed.get(token).is_some() { Finding::Later } else { Finding::Unknown };
        };
        let Dossier { address: from, patience, spent, .. } = self.guests.dossiers[&session];
        if (from.slot, from.gateway_epoch, from.guest) == (to.slot, to.gateway_epoch, to.guest) {
            // Its last worker has answered this very question.
            return Finding::Unknown;
        }
        // Its client then still counts in the ticks of the gateway before.
        let missed_a_move = spent == Some((token, true));
        let is_here =
            patience.is_none() && (from.slot, from.gateway_epoch) == (to.slot, to.gateway_epoch) && !missed_a_move;
        if !is_here {
            self.say(session, Word::Order(Order::Close(Closing::new(CloseReason::Replaced, 0, ""))));
            self.note_link(session, false);
        }
        let mut dossier = self.guests.take(session).expect("it has a token");
        (dossier.token, dossier.spent) = (next, Some((token, !is_here)));
        if applied_tick > 0 && !missed_a_move {
            dossier.bookmark = Bookmark { gateway: (from.slot, from.gateway_epoch), tick: applied_tick };
        }
        let finding = if is_here { Finding::Here(from.guest) } else { self.move_to(session, &mut dossier, to) };
        self.guests.add(session, dossier);
        self.expect_groups(session);
        finding
    }

    fn move_to(&mut self, session: Session, dossier: &mut Dossier, to: SessionAddress) -> Finding {
        (dossier.address, dossier.patience) = (to, None);
        self.engine.note_gateway(session, to.slot);
        let realm = self.server().realm_of(session).and_then(|realm| self.engine.authority().spaces().space(realm));
        let mut restoration = dossier.restoration.clone();
        restoration.has_left_realm = dossier.told_realm.is_some() && dossier.told_realm != realm;
        // It may have come there by following an entity, or by being admitted when there was no other.
        let is_there = |steer: &Steer<u64>| matches!(*steer, Steer::Place(space, _) if Some(space) == realm);
        if !restoration.steers.iter().any(is_there) {
            let last = restoration.steers.iter().rposition(|it| matches!(it, Steer::Place(..) | Steer::Enter(_)));
            restoration.steers.insert(last.map_or(0, |last| last + 1), Steer::Enter(realm));
        }
        Finding::Moved { session: dossier.id, since: dossier.bookmark, restoration }
    }

    pub(super) fn see_off(&mut self, session: Session, to: u16) -> Option<Box<(Dossier, SessionTransfer)>> {
        self.say(session, Word::LeftFor(to));
        let mut dossier = self.guests.remove(session)?;
        dossier.address.hop = dossier.address.hop.wrapping_add(1);
        let until = self.age + self.grace_ticks() + SECONDS_ON_ITS_WAY * self.tick_hz();
        dossier.tokens().for_each(|token| self.guests.departed.insert(token, (), until));
        Some((dossier, self.engine.send_away(session)).into())
    }

    /// Takes a session from a worker with these `declarations`. Its hop is raised by `leap`.
    pub(super) fn welcome(
        &mut self,
        (mut dossier, transfer): (Dossier, SessionTransfer),
        declarations: u64,
        leap: u64,
    ) -> Decoded<Option<Session>> {
        let Some(session) = self.engine.take_in(&transfer, self.dialects.of(declarations)?)? else { return Ok(None) };
        let SessionAddress { slot, gateway_epoch, guest, hop, .. } = dossier.address;
        // It can come before its gateway's first word does.
        let is_on_gateway = dossier.patience.is_none() && self.link_with(slot, gateway_epoch);
        let has_place = is_on_gateway && self.guests.session_at(slot, guest).is_none();
        dossier.patience = dossier.patience.or((!has_place).then(|| self.resume_ticks()));
        dossier.address.hop = hop.wrapping_add(leap);
        self.guests.add(session, dossier);
        self.engine.note_gateway(session, slot);
        Ok(Some(session))
    }

    /// For one that the application has been told of.
    pub(super) fn greet_arrival(&mut self, session: Session, is_taken_back: bool) {
        match self.guests.address(session).map(|address| address.taken) {
            Some(taken) => self.say(session, if is_taken_back { Word::Returned(taken) } else { Word::Arrived(taken) }),
            None => self.note_link(session, false),
        }
    }
}
