//! What a worker keeps of a session, so that it can move to another worker or another gateway. The worker alone says
//! whether a token is good, so none works twice.

use std::mem::discriminant;

use kenning_core::mesh::{Closing, Grant, Order, Restoration, SessionTransfer};
use kenning_core::{Ending, ServerEvent, Session, Steer};
use kenning_wire::codec::Decoded;
use kenning_wire::codes::{CloseReason, Refusal};
use kenning_wire::message::ResumeToken;

use super::Worker;
use crate::message::{Bookmark, Dossier, Finding, SessionAddress, SessionId, SessionOrder};

/// How long a session that has gone to another worker is said to be on its way, beyond the time that it may be taken back in.
const SECONDS_ON_ITS_WAY: u64 = 2;

/// Whether the later makes the earlier of no account.
pub(super) fn replaces(later: &Steer<u64>, earlier: &Steer<u64>) -> bool {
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
        let (patience, is_detached, spent, reserved_until, events, told_realm, grants, restoration) =
            Default::default();
        Self {
            id,
            address,
            patience,
            is_detached,
            token,
            spent,
            reserved_until,
            bookmark,
            arrived: tick,
            grants,
            events,
            told_realm,
            is_switching: false,
            restoration,
        }
    }

    pub(super) fn tokens(&self) -> impl Iterator<Item = ResumeToken> + use<> {
        [self.token].into_iter().chain(self.spent.map(|(token, _)| token))
    }

    /// Takes its client's word that it has applied a tick of its gateway's. That never takes the bookmark back.
    pub(super) fn note_applied(&mut self, tick: u64) {
        let gateway = (self.address.slot, self.address.gateway_epoch);
        let least = if self.bookmark.gateway == gateway { self.bookmark.tick } else { self.arrived };
        if tick > 0 {
            self.bookmark = Bookmark { gateway, tick: tick.max(least) };
        }
    }

    /// For a list of keys that its gateway has refused, unless a later one has replaced that.
    pub(super) fn undo_keys(&mut self, set: &str, refused: &[u64], kept: Vec<u64>) {
        let is_refused = |it: &&mut Steer<u64>| matches!(it, Steer::Keys(name, keys) if name == set && keys == refused);
        if let Some(steer) = self.restoration.steers.iter_mut().find(is_refused) {
            *steer = Steer::Keys(set.to_owned(), kept);
        }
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
            // A worker knows where a session is.
            Order::Steer(Steer::Place(..) | Steer::Enter(_) | Steer::Follow(_)) => {}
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
        dossier.reserved_until = 0;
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
        self.guests.kicked.expire(self.age);
        self.log.expire(self.oldest_event());
    }

    /// The tick of the oldest that a session can have missed.
    pub(super) fn oldest_event(&self) -> u64 {
        self.last_tick().saturating_sub(self.resume_ticks() + 2 * self.grace_ticks())
    }

    fn grace_ticks(&self) -> u64 {
        (self.clock.grace().as_secs_f64() * self.tick_hz() as f64) as u64
    }

    /// Gives the session that has a token to the gateway that asks, if it is here. The ticks are its client's last, and
    /// that gateway's.
    pub(super) fn seek(
        &mut self,
        to: SessionAddress,
        [token, next]: [ResumeToken; 2],
        [applied_tick, tick]: [u64; 2],
    ) -> Finding {
        // A spent token is good again only once the link that it brought has been lost.
        let is_good = |it: &Dossier| it.token == token || it.is_detached || !self.can_hear_gateway(it.address.slot);
        let session = self.guests.tokens.get(&token).copied().filter(|it| is_good(&self.guests.dossiers[it]));
        let Some(session) = session.filter(|_| self.resume_ticks() > 0) else {
            let is_on_its_way = self.guests.departed.get(token).is_some();
            let otherwise = if is_on_its_way { Finding::Later } else { Finding::Unknown };
            return self.guests.kicked.get(token).map_or(otherwise, Finding::Kicked);
        };
        let Dossier { address: from, patience, spent, reserved_until, .. } = self.guests.dossiers[&session];
        if (from.slot, from.gateway_epoch, from.guest) == (to.slot, to.gateway_epoch, to.guest) {
            // Its last worker has answered this very question.
            return Finding::Unknown;
        } else if spent.is_some_and(|(it, _)| it == token)
            && self.last_tick() < reserved_until
            && self.can_hear_gateway(from.slot)
        {
            return Finding::Later;
        }
        // Its client then still counts in the ticks of the gateway before.
        let missed_a_move = spent == Some((token, true));
        let is_here =
            patience.is_none() && (from.slot, from.gateway_epoch) == (to.slot, to.gateway_epoch) && !missed_a_move;
        if !is_here {
            self.say(session, SessionOrder::Order(Order::Close(Closing::new(CloseReason::Replaced, 0, ""))));
            self.note_link(session, false);
        }
        let mut dossier = self.guests.take(session).expect("it has a token");
        (dossier.token, dossier.spent) = (next, Some((token, !is_here)));
        dossier.reserved_until = self.last_tick() + if is_here { self.tick_hz() } else { 2 * self.grace_ticks() };
        (!missed_a_move).then(|| dossier.note_applied(applied_tick));
        if !is_here {
            (dossier.address, dossier.patience, dossier.arrived) = (to, None, tick);
        }
        self.guests.add(session, dossier);
        self.expect_groups(session);
        if is_here { Finding::Here(from.guest) } else { self.move_to(session, to.slot) }
    }

    fn move_to(&mut self, session: Session, slot: u8) -> Finding {
        self.engine.note_gateway(session, slot);
        let realm = self.server().realm_of(session).and_then(|realm| self.engine.authority().spaces().space(realm));
        let Dossier { told_realm, is_switching, .. } = self.guests.dossiers[&session];
        let has_left_realm = told_realm.is_some() && told_realm != realm;
        self.grant(session, realm.filter(|_| has_left_realm).map(Grant::Space));
        let Dossier { id, bookmark, ref grants, ref restoration, .. } = self.guests.dossiers[&session];
        let mut restoration = Restoration { has_left_realm: has_left_realm || is_switching, ..restoration.clone() };
        let after_profile = usize::from(matches!(restoration.steers.first(), Some(Steer::Profile(_))));
        restoration.steers.splice(after_profile..after_profile, self.engine.placing(session));
        Finding::Moved { session: id, since: bookmark, grants: grants.clone(), restoration: restoration.into() }
    }

    pub(super) fn see_off(&mut self, session: Session, to: u16) -> Option<Box<(Dossier, SessionTransfer)>> {
        self.say(session, SessionOrder::LeftFor(to));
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
            Some(taken) => self
                .say(session, if is_taken_back { SessionOrder::Returned(taken) } else { SessionOrder::Arrived(taken) }),
            None => self.note_link(session, false),
        }
    }
}
