//! Getting the game's messages to the worker that owns their entity, once and in order.
//!
//! An entity has one batch on its way at a time. A worker that does not have the entity takes none, and says where to try.
//! With nowhere to try, all the workers are asked.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use kenning_core::mesh::MessageKind;
use kenning_core::mesh::Recent;
use kenning_core::{Entity, EntityMessage, Undelivered};
use kenning_wire::codec::{Decoded, Malformed};

use super::Worker;
use crate::clock::Stamp;
use crate::message::{PeerMessage, Whereabouts};

/// How long it is remembered where an entity went. Asking every worker takes far less.
const SECONDS_OF_MEMORY: u64 = 10;
const BYTES_A_BATCH: usize = 256 << 10;
const MOST_KINDS: usize = 65_536;

/// The types of message that have gone between us and one other worker, by their indices.
#[derive(Default)]
pub(super) struct Kinds {
    ours: Vec<Arc<MessageKind>>,
    theirs: Vec<Option<Arc<MessageKind>>>,
}

impl Kinds {
    pub fn learn(&mut self, name: &str, json: &str) -> Decoded<()> {
        let kind = serde_json::from_str(json).ok().and_then(|declaration| MessageKind::new(name, declaration).ok());
        let is_sound = kind.is_some() && self.theirs.len() < MOST_KINDS;
        self.theirs.extend((self.theirs.len() < MOST_KINDS).then(|| kind.map(Arc::new)));
        kenning_wire::codec::require(is_sound, "a type of message cannot be read")
    }
}

/// Our messages to one entity that may be another worker's.
#[derive(Default)]
struct Route {
    queue: VecDeque<EntityMessage>,
    round: u64,
    /// The workers that have yet to answer this round, and how many messages went to the one of them, if any did.
    asked: Vec<u16>,
    sent: usize,
    /// The worker to send to next.
    lead: Option<u16>,
    /// Whether all have been asked, and if so whether any had had it lately.
    search: Option<bool>,
    /// Those that could be asked then.
    searched: Vec<u16>,
    /// When the first was queued, or the last was taken.
    since: Stamp,
}

/// A batch from another worker, which the game has yet to poll all of.
struct Delivery {
    from: (u16, u64),
    to: Entity,
    round: u64,
    waiting: usize,
    taken: u32,
}

#[derive(Default)]
pub(super) struct Messages {
    routes: BTreeMap<Entity, Route>,
    /// By ticket.
    deliveries: BTreeMap<u64, Delivery>,
    /// The last that was given to a round or a delivery.
    last_number: u64,
    /// What became of the entities that were ours.
    fates: Recent<Entity, Whereabouts>,
    /// The worker that last took a message for each.
    owners: Recent<Entity, u16>,
}

impl Messages {
    pub fn is_idle(&self) -> bool {
        self.routes.is_empty() && self.deliveries.is_empty()
    }
}

impl Worker {
    fn memory_ends(&self) -> u64 {
        self.age + SECONDS_OF_MEMORY * self.tick_hz()
    }

    pub(super) fn note_fate(&mut self, entity: Entity, fate: Whereabouts) {
        self.messages.fates.insert(entity, fate, self.memory_ends());
    }

    fn whereabouts(&self, entity: Entity) -> Whereabouts {
        let (authority, transit) = (self.engine.authority(), self.ghosts.provenance.transits.get(&entity));
        match authority.slot(entity).map(|slot| authority.source_of(slot)) {
            Some(None) => Whereabouts::Here,
            Some(Some(source)) => Whereabouts::Near(transit.map_or(source, |transit| transit.to)),
            None => self.messages.fates.get(entity).unwrap_or(Whereabouts::Unknown),
        }
    }

    /// It follows the tick's handovers, so a message never overtakes its entity.
    pub(super) fn route_messages(&mut self) {
        self.send_receipts();
        for message in self.engine.take_messages() {
            let to = message.to();
            if !self.messages.routes.contains_key(&to) {
                let lead = match self.whereabouts(to) {
                    Whereabouts::Here => {
                        self.engine.deliver_message(message);
                        continue;
                    }
                    Whereabouts::Near(worker) => Some(worker),
                    Whereabouts::Despawned | Whereabouts::Unknown => self.messages.owners.get(to),
                };
                self.messages.routes.insert(to, Route { lead, since: self.clock.stamp, ..Route::default() });
            }
            self.messages.routes.entry(to).and_modify(|route| route.queue.push_back(message));
        }
        let mut routes = std::mem::take(&mut self.messages.routes);
        routes.retain(|&to, route| {
            route.asked.is_empty().then(|| self.go_on(to, route));
            !route.queue.is_empty()
        });
        self.messages.routes = routes;
        self.messages.fates.expire(self.age);
        self.messages.owners.expire(self.age);
    }

    /// For a route that waits for no answer.
    fn go_on(&mut self, to: Entity, route: &mut Route) {
        let (whereabouts, own) = (self.whereabouts(to), self.identity.index);
        let (lost, others) = self.plan.present().filter(|&it| it != own).partition::<Vec<_>, _>(|&it| self.is_lost(it));
        // One that has only just joined may have spawned it.
        let has_asked_all = route.search == Some(false) && route.searched == others;
        let is_unknown = has_asked_all && route.lead.is_none() && whereabouts == Whereabouts::Unknown;
        if whereabouts == Whereabouts::Here {
            return route.queue.drain(..).for_each(|message| self.engine.deliver_message(message));
        } else if whereabouts == Whereabouts::Despawned || is_unknown && lost.is_empty() {
            return self.fail(route, usize::MAX, Undelivered::Gone);
        } else if is_unknown || self.clock.is_long_gone(route.since) {
            return self.fail(route, usize::MAX, Undelivered::Unreachable);
        }
        self.messages.last_number += 1;
        let lead = route.lead.take().filter(|it| others.contains(it));
        let sizes =
            route.queue.iter().scan(0, |total, message| Some(std::mem::replace(total, *total + message.size())));
        route.sent = lead.map_or(0, |_| sizes.take_while(|&before| before < BYTES_A_BATCH).count());
        route.asked = lead.map_or_else(|| others.clone(), |it| vec![it]);
        (route.round, route.search, route.searched) =
            (self.messages.last_number, lead.is_none().then_some(false), others);
        for &worker in &route.asked {
            let batch = route
                .queue
                .range(..route.sent)
                .map(|message| (self.kind_for(worker, message), message.parts().1.to_vec()));
            let mail = PeerMessage::Messages { to, round: route.round, batch: batch.collect() };
            self.mail(worker, &mail);
        }
    }

    /// The index by which a worker knows a message's type. It is told of one that is new to it.
    fn kind_for(&mut self, worker: u16, message: &EntityMessage) -> u32 {
        let (kind, peer) = (message.parts().0, &mut self.peers[usize::from(worker)]);
        let index = peer.kinds.ours.iter().position(|it| Arc::ptr_eq(it, kind)).unwrap_or_else(|| {
            let (name, declaration) = kind.parts();
            let json = serde_json::to_string(declaration).expect("a declaration is plain data");
            peer.channel.push(&PeerMessage::MessageKind(name.to_owned(), json));
            peer.kinds.ours.push(kind.clone());
            peer.kinds.ours.len() - 1
        });
        index as u32
    }

    fn fail(&mut self, route: &mut Route, count: usize, why: Undelivered) {
        route
            .queue
            .drain(..count.min(route.queue.len()))
            .for_each(|message| self.engine.settle_message(message, Some(why)));
    }

    pub(super) fn take_receipt(&mut self, from: u16, to: Entity, round: u64, taken: u32, whereabouts: Whereabouts) {
        let is_awaited = |route: &Route| route.round == round && route.asked.contains(&from);
        let Some(mut route) =
            self.messages.routes.get(&to).is_some_and(is_awaited).then(|| self.messages.routes.remove(&to)).flatten()
        else {
            return;
        };
        route.asked.retain(|&it| it != from);
        let taken = std::mem::take(&mut route.sent).min(taken as usize);
        route.queue.drain(..taken).for_each(|message| self.engine.settle_message(message, None));
        route.since = if taken > 0 { self.clock.stamp } else { route.since };
        match whereabouts {
            Whereabouts::Here => {
                (route.lead, route.asked) = (Some(from), Vec::new());
                self.messages.owners.insert(to, from, self.memory_ends());
            }
            Whereabouts::Near(_) if route.search.is_some() => route.search = Some(true),
            Whereabouts::Near(worker) => route.lead = Some(worker),
            Whereabouts::Despawned => self.fail(&mut route, usize::MAX, Undelivered::Gone),
            Whereabouts::Unknown => {}
        }
        self.messages.routes.extend((!route.queue.is_empty()).then_some((to, route)));
    }

    /// For a worker that is lost.
    pub(super) fn fail_messages_at(&mut self, worker: u16) {
        let mut routes = std::mem::take(&mut self.messages.routes);
        for route in routes.values_mut().filter(|route| route.asked.contains(&worker)) {
            route.asked.retain(|&it| it != worker);
            let sent = std::mem::take(&mut route.sent);
            self.fail(route, sent, Undelivered::Unreachable);
        }
        routes.retain(|_, route| !route.queue.is_empty());
        self.messages.routes = routes;
    }

    pub(super) fn take_messages(
        &mut self,
        from: u16,
        to: Entity,
        round: u64,
        batch: Vec<(u32, Vec<u8>)>,
    ) -> Decoded<()> {
        self.messages.last_number += 1;
        let (ticket, peer) = (self.messages.last_number, &self.peers[usize::from(from)]);
        let read = |(kind, bytes): (u32, Vec<u8>)| {
            let kind =
                peer.kinds.theirs.get(kind as usize).cloned().flatten().ok_or(Malformed("a message is of no type"))?;
            EntityMessage::from_parts(to, kind, bytes, ticket)
        };
        let (messages, from) = (batch.into_iter().map(read).collect::<Decoded<Vec<_>>>(), (from, peer.epoch));
        let (outcome, messages) = (messages.as_ref().map(drop).map_err(|cause| *cause), messages.unwrap_or_default());
        let count = messages.len();
        let is_taken = self.whereabouts(to) == Whereabouts::Here && self.engine.accept_messages(messages);
        self.messages
            .deliveries
            .insert(ticket, Delivery { from, to, round, waiting: count * usize::from(is_taken), taken: 0 });
        outcome
    }

    fn send_receipts(&mut self) {
        for (ticket, is_taken) in self.engine.take_outcomes() {
            let delivery = self.messages.deliveries.get_mut(&ticket).into_iter();
            delivery.for_each(|it| (it.waiting, it.taken) = (it.waiting - 1, it.taken + u32::from(is_taken)));
        }
        let done: Vec<_> = self.messages.deliveries.extract_if(.., |_, delivery| delivery.waiting == 0).collect();
        for (_, Delivery { from: (from, epoch), to, round, taken, .. }) in done {
            if self.peers[usize::from(from)].epoch == epoch {
                self.mail(from, &PeerMessage::Receipt { to, round, taken, whereabouts: self.whereabouts(to) });
            }
        }
    }
}
