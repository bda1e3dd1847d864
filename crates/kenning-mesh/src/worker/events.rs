//! Sending the game's events to the gateways that have a session that hears them.

use kenning_core::mesh::{Recipients, RelayedEvent, RelayedRoute};
use kenning_core::{Region, Session, Topic};

use super::Worker;
use super::event_log::Addressee;
use crate::message::{SessionAddress, SessionOrder, WorkerMessage};
use crate::publisher::Mask;

impl Worker {
    /// `behind` keeps what is worked out once in a tick.
    pub(super) fn send_event(&mut self, to: Recipients, event: RelayedEvent, behind: &mut Option<Mask>) {
        let (tick, is_logged) = (self.last_tick(), event.is_reliable && self.resume_ticks() > 0);
        let route = match to {
            Recipients::Many(route) => route,
            Recipients::One(session) | Recipients::OneOf(session, _) => {
                if let Some(dossier) = self.guests.dossiers.get_mut(&session).filter(|_| is_logged) {
                    let to = Addressee::One { id: dossier.id, number: dossier.events, address: dossier.address };
                    self.log.push(tick, to, &event);
                    dossier.events += 1;
                }
                return self.say(session, SessionOrder::Event(event));
            }
        };
        let gateways = match route {
            // Subscriptions trail the sessions by a round trip, which a reliable event cannot allow for.
            RelayedRoute::Near(..) | RelayedRoute::Holders(..) | RelayedRoute::Group(..) if event.is_reliable => {
                self.publisher.slots()
            }
            RelayedRoute::Near(..) | RelayedRoute::Holders(..) | RelayedRoute::Group(..) => {
                self.gateways_of(&route) | *behind.get_or_insert_with(|| self.gateways_behind())
            }
            _ => self.gateways_of(&route),
        };
        is_logged.then(|| self.log.push(tick, Addressee::Many(route.clone()), &event));
        self.tell(gateways, &WorkerMessage::Event(route, event));
    }

    /// Allows a session's gateway a second to subscribe to the groups that the session may have come to hold.
    pub(super) fn expect_groups(&mut self, session: Session) {
        let (server, origin) = (self.engine.server(), self.guests.address(session));
        if let Some(link) = origin.and_then(|origin| self.gateways.get_mut(&origin.slot)) {
            link.regrouping_until = server.last_tick() + u64::from(server.catalog().tick_hz);
        }
    }

    /// The gateways that have yet to subscribe to where one of our sessions is.
    fn gateways_behind(&self) -> Mask {
        let is_behind = |&(session, origin): &(Session, SessionAddress)| {
            let subscribers =
                |it: Region| self.publisher.mask(Topic::Region(it)) | self.publisher.mask(Topic::Space(it.space));
            self.engine
                .region_of(session)
                .is_some_and(|region| !subscribers(region).slots().any(|it| it == origin.slot))
        };
        self.guests.addresses().filter(is_behind).fold(Mask::default(), |all, (_, origin)| all | Mask::of(origin.slot))
    }

    /// The gateways whose subscriptions say that they have a session that hears an event.
    fn gateways_of(&self, route: &RelayedRoute) -> Mask {
        let (publisher, all) = (&self.publisher, self.publisher.slots());
        match *route {
            RelayedRoute::Near(space, at) => {
                let region = self.engine.authority().spaces().region_near(space, at);
                let near = region.map(|region| publisher.mask(Topic::Region(region)));
                near.unwrap_or_default() | publisher.mask(Topic::Space(space))
            }
            RelayedRoute::Holders(entity, ..) => publisher.audience(entity.reference().serial()).unwrap_or(all),
            RelayedRoute::Controller(entity) => {
                let origin = self.engine.controller(entity).and_then(|session| self.guests.address(session));
                origin.map_or(all, |origin| Mask::of(origin.slot))
            }
            RelayedRoute::Group(set, key, _) => {
                let tick = self.engine.server().last_tick();
                let regrouping = self.gateways.iter().filter(|(_, link)| tick < link.regrouping_until);
                regrouping.fold(publisher.mask(Topic::Group(set, key)), |mask, (&slot, _)| mask | Mask::of(slot))
            }
            RelayedRoute::Everyone | RelayedRoute::Mask(_) | RelayedRoute::Realm(_) | RelayedRoute::Subtree(_) => all,
        }
    }
}
