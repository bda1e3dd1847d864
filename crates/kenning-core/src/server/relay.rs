//! A worker's sessions, whose clients are on gateways. It keeps a stand-in for each, so that the application's calls can
//! be checked, and passes those calls on.
//!
//! Invariant: `stand_ins` has exactly the sessions of the roster.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use kenning_wire::codec::Decoded;
use kenning_wire::codes::{CloseReason, Refusal};
use kenning_wire::input::AppliedInput;
use kenning_wire::message::LinkQuality;
use slotmap::{SecondaryMap, SlotMap};

use super::relayed::{
    Claim, Order, Relayed, RelayedBacklog, RelayedCommand, RelayedInput, RelayedQuality, Sender, SessionTransfer,
};
use crate::authority::{Authority, TickExport};
use crate::base::{Entity, Link, LinkKey, RealmId, RealmKey, Session, SessionKey};
use crate::delta::{Lookups, Source};
use crate::interest::Steering;
use crate::schema::Dialect;
use crate::schema::rules::Rules;
use crate::session::{
    Admission, Closing, Ending, Greeting, Occupants, ReceivedCommand, Roster, ServerEvent, SessionHost, Steer, pause_in,
};

struct StandIn {
    steering: Steering,
    /// As of the last tick, or of its gateway's last word.
    realm: Option<RealmKey>,
    /// The last command whose outcome its gateway has been told.
    told_settled: u64,
    /// As of its gateway's last word.
    quality: Option<RelayedQuality>,
    /// The slot of that gateway.
    gateway: u8,
}

/// The sessions of a worker of a mesh. The bus calls it through [`WorkerEngine`](super::WorkerEngine), which describes each call.
pub(super) struct Relay {
    rules: Arc<Rules>,
    roster: Roster,
    stand_ins: SecondaryMap<SessionKey, StandIn>,
    occupants: Occupants,
    /// When each greeting that waits for a decision came.
    greetings: SlotMap<LinkKey, Duration>,
    is_admitting: bool,
    now: Duration,
    relayed: Vec<Relayed>,
    export: TickExport,
    /// By gateway, as in a history's `Moment`.
    pub lags: BTreeMap<u8, Vec<f64>>,
}

impl Relay {
    pub(super) fn new(rules: Arc<Rules>) -> Self {
        let (stand_ins, greetings, now, relayed, export) = Default::default();
        Self {
            roster: Roster::new(&rules),
            stand_ins,
            occupants: Occupants::default(),
            greetings,
            is_admitting: true,
            now,
            relayed,
            export,
            lags: BTreeMap::new(),
            rules,
        }
    }

    /// All that a tick does for the sessions, once the authority has found what changed.
    pub(super) fn take_tick(&mut self, authority: &Authority, now: Duration) {
        let pause = pause_in(now - std::mem::replace(&mut self.now, now));
        self.greetings.values_mut().for_each(|since| *since += pause);
        let patience = Duration::from_millis(self.rules.limits.admission_ms.into());
        for link in
            self.greetings.iter().filter(|&(_, &since)| now - since >= patience).map(|it| it.0).collect::<Vec<_>>()
        {
            self.reject(link, Closing::new(CloseReason::HandshakeTimeout, 0, "the application did not decide"));
        }
        self.occupants.forget();
        self.roster.inputs.note_read(now);
        for key in self.roster.keys() {
            let (stand_in, settled) = (&mut self.stand_ins[key], self.roster.last_settled(key));
            stand_in.steering.locate(authority.source());
            stand_in.realm = stand_in.steering.realm;
            if std::mem::replace(&mut stand_in.told_settled, settled) != settled {
                self.relayed.push(Relayed::Order(Session(key), Order::Settled(settled)));
            }
        }
        authority.export(&mut self.export);
    }

    /// Swaps what the last tick gave for buffers that have been read.
    pub fn take_output(&mut self, export: &mut TickExport, relayed: &mut Vec<Relayed>) {
        debug_assert!(export.realms.is_empty() && export.events.is_empty() && relayed.is_empty());
        export.despawned.clear();
        export.written.clear();
        std::mem::swap(&mut self.export, export);
        std::mem::swap(&mut self.relayed, relayed);
    }

    pub fn greet(&mut self, kind: String, token: Vec<u8>, address: Option<IpAddr>) -> Link {
        let link = self.greetings.insert(self.now);
        if !self.is_admitting {
            self.reject(link, Closing::new(CloseReason::Shutdown, 0, ""));
        } else if let Err(closing) = self.roster.check_handshake(self.greetings.len()) {
            self.reject(link, closing);
        } else {
            let greeting = Greeting::new(link, kind, token, address);
            self.roster.push_greeting(greeting, self.greetings.len(), |link| self.greetings.contains_key(link));
        }
        Link(link)
    }

    pub fn deliver(
        &mut self,
        session: Session,
        command: &RelayedCommand,
        authority: &Authority,
        sender: Sender<'_>,
    ) -> Decoded<()> {
        self.note_realm(session, command.realm, authority);
        match command.receive(session, &self.rules, authority, sender)? {
            _ if !self.roster.has(session.0) => {}
            None => self.refuse(session.0, command.sequence(), Refusal::Invalid.code()),
            Some(_) if self.roster.is_backlogged() || !self.roster.has_room_for_command(session.0) => {
                self.refuse(session.0, command.sequence(), Refusal::Busy.code());
            }
            Some(command) => self.roster.push(ServerEvent::Command(command)),
        }
        Ok(())
    }

    pub fn deliver_input(
        &mut self,
        session: Session,
        input: &RelayedInput,
        authority: &Authority,
        sender: Sender<'_>,
    ) -> Decoded<()> {
        self.note_realm(session, input.command.realm, authority);
        let input = input.receive(session, &self.rules, authority, sender)?;
        if let Some(input) = input.filter(|_| self.roster.has(session.0)) {
            self.roster.inputs.push(input, self.now);
        }
        Ok(())
    }

    pub fn note_realm(&mut self, session: Session, space: Option<u64>, authority: &Authority) {
        if let Some(stand_in) = self.stand_ins.get_mut(session.0)
            && stand_in.steering.leader(authority.source()).is_some_and(|leader| authority.find(leader).is_none())
        {
            stand_in.realm = space.and_then(|space| authority.spaces().realm(space)).map(|realm| realm.0);
            stand_in.steering.realm = stand_in.realm;
            self.occupants.note(session.0, stand_in.realm);
        }
    }

    pub fn note_quality(&mut self, session: Session, quality: Option<RelayedQuality>) {
        self.stand_ins.get_mut(session.0).into_iter().for_each(|stand_in| stand_in.quality = quality);
    }

    pub fn note_gateway(&mut self, session: Session, slot: u8) {
        self.stand_ins.get_mut(session.0).into_iter().for_each(|stand_in| stand_in.gateway = slot);
    }

    pub fn lags(&self, key: SessionKey) -> &[f64] {
        self.stand_ins.get(key).and_then(|stand_in| self.lags.get(&stand_in.gateway)).map_or(&[], Vec::as_slice)
    }

    pub fn link_quality(&self, key: SessionKey) -> Option<LinkQuality> {
        self.stand_ins.get(key)?.quality.map(Into::into)
    }

    pub fn end(&mut self, session: Session, ending: Ending) {
        self.stand_ins.remove(session.0).into_iter().for_each(|_| self.roster.end(session.0, ending));
    }

    pub fn send_away(&mut self, session: Session, authority: &Authority) -> Option<SessionTransfer> {
        let StandIn { steering, quality, .. } = self.stand_ins.remove(session.0)?;
        let (Steering { profile, followed, realm, .. }, controlled) = (&steering, steering.all_controlled().collect());
        let (profile, followed) = (*profile, *followed);
        let (realm, last_settled) =
            (realm.and_then(|it| authority.spaces().space(RealmId(it))), self.roster.last_settled(session.0));
        let inputs = self.roster.inputs.remove(session.0).map(|backlog| RelayedBacklog::new(backlog, authority).into());
        self.roster.remove(session.0);
        Some(SessionTransfer {
            profile,
            controlled,
            followed,
            realm,
            point: steering.point,
            last_settled,
            quality,
            inputs,
        })
    }

    pub fn take_in(&mut self, transfer: &SessionTransfer, authority: &Authority, dialect: Option<&Dialect>) -> Session {
        let &SessionTransfer { profile, ref controlled, followed, realm, point, last_settled, quality, ref inputs } =
            transfer;
        let realm = realm.and_then(|space| authority.spaces().realm(space)).map(|realm| realm.0);
        let profile = profile.and_then(|profile| dialect.map_or(Some(profile), |it| it.profile(profile)));
        let profile = profile.filter(|&profile| usize::from(profile) < self.rules.profiles.len());
        let (key, mut steering) = (
            self.roster.insert(last_settled),
            Steering { profile, followed, realm, point: realm.and(point), ..Steering::default() },
        );
        steering.control(controlled);
        self.occupants.note(key, realm);
        if let Some(inputs) = inputs {
            self.roster.inputs.insert(key, inputs.receive(Session(key), &self.rules, authority, dialect));
        }
        self.stand_ins.insert(key, StandIn { steering, realm, told_settled: last_settled, quality, gateway: 0 });
        for (former, kept) in self.roster.give_control(key, controlled) {
            self.steer(former, &Steer::Control(kept), authority.source());
        }
        Session(key)
    }
}

impl SessionHost for Relay {
    fn roster(&self) -> &Roster {
        &self.roster
    }

    fn roster_mut(&mut self) -> &mut Roster {
        &mut self.roster
    }

    fn is_deciding(&self, link: LinkKey) -> bool {
        self.greetings.contains_key(link)
    }

    fn admit(&mut self, link: LinkKey, key: SessionKey, admission: Admission, steering: Steering) {
        self.greetings.remove(link);
        self.occupants.note(key, steering.realm);
        self.stand_ins.insert(key, StandIn { steering, realm: None, told_settled: 0, quality: None, gateway: 0 });
        self.relayed.push(Relayed::Admitted(Link(link), Session(key), admission));
    }

    fn reject(&mut self, link: LinkKey, closing: Closing) {
        self.relayed.extend(self.greetings.remove(link).map(|_| Relayed::Rejected(Link(link), closing)));
    }

    fn steering(&self, key: SessionKey) -> Option<&Steering> {
        Some(&self.stand_ins.get(key)?.steering)
    }

    fn steer(&mut self, key: SessionKey, steer: &Steer, source: Source<'_>) {
        if let Steer::Control(entities) = steer {
            let is_new =
                |&(entity, _): &(Entity, _)| self.stand_ins[key].steering.all_controlled().all(|it| it != entity);
            let entities: Vec<_> = (0..).zip(entities).map(|(rank, &it)| (it, rank == 0)).filter(is_new).collect();
            self.relayed.extend((!entities.is_empty()).then_some(Relayed::Claimed(Session(key), Claim { entities })));
        }
        steer.apply_to(&mut self.stand_ins[key].steering, source.rules);
        if matches!(steer, Steer::Enter(_) | Steer::Place(..)) {
            self.occupants.note(key, self.stand_ins[key].steering.realm);
        }
        let steer = steer.clone().rename_realm(|realm| Some(source.realms.get(realm.0)?.space));
        self.relayed.extend(steer.map(|steer| Relayed::Order(Session(key), Order::Steer(steer))));
    }

    fn client_keys(&self, _: SessionKey, _: u8) -> Vec<u64> {
        Vec::new()
    }

    fn realm_of(&self, key: SessionKey) -> Option<RealmKey> {
        self.stand_ins.get(key)?.realm
    }

    fn has_left_realm(&self, command: &ReceivedCommand) -> bool {
        command.realm().is_some_and(|realm| Some(realm.0) != self.realm_of(command.session().0))
    }

    fn refuse(&mut self, key: SessionKey, sequence: u64, code: u32) {
        self.relayed.push(Relayed::Order(Session(key), Order::Refuse { sequence, code }));
    }

    fn refuse_input(&mut self, key: SessionKey, number: u64, code: u32) {
        self.relayed.push(Relayed::Order(Session(key), Order::RefuseInput { number, code }));
    }

    fn apply_input(&mut self, key: SessionKey, input: AppliedInput) {
        self.relayed.push(Relayed::Order(Session(key), Order::Applied(input)));
    }

    /// The tick passes it on, once for all of a tick's commands.
    fn note_settled(&mut self, _: SessionKey) {}

    fn told_settled(&self, key: SessionKey) -> u64 {
        self.stand_ins[key].told_settled
    }

    fn dismiss(&mut self, key: SessionKey, closing: Closing, events: usize, _: Source<'_>) {
        self.end(Session(key), Ending::Closed(closing.reason()));
        self.relayed.push(Relayed::Closed(Session(key), closing, events));
    }

    fn stop_admitting(&mut self) {
        self.is_admitting = false;
        for link in self.greetings.keys().collect::<Vec<_>>() {
            self.reject(link, Closing::new(CloseReason::Shutdown, 0, ""));
        }
    }

    /// Their gateways tell the application, once no worker has the realm.
    fn evacuate(&mut self, realm: RealmKey) {
        let all = self.stand_ins.iter().filter_map(|(key, stand_in)| Some((key, stand_in.steering.realm?)));
        for key in self.occupants.take(realm, all) {
            self.stand_ins.get_mut(key).into_iter().for_each(|stand_in| _ = stand_in.steering.leave(realm));
        }
        debug_assert!(self.stand_ins.values().all(|stand_in| stand_in.steering.realm != Some(realm)));
    }
}
