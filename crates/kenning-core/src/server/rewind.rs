//! The world as a session drew it.

use std::fmt;

use kenning_wire::typed::{Archetype, Field, FieldValue};
use kenning_wire::value::{Value, widen};

use super::{Clients, Server};
use crate::base::{Entity, RealmKey, Session};
use crate::history::{Hit, Moment, Segment};

/// The entities of a session's realm at a past moment, as far as their archetypes ask for `rewind`.
///
/// One that had yet to come is not there, and nor is one that has since gone.
#[derive(Clone, Copy)]
pub struct Rewound<'a> {
    server: &'a Server,
    realm: Option<RealmKey>,
    controlled: Option<Entity>,
    moment: Moment<'a>,
}

impl Server {
    /// The world as a session drew it at `tick`, which is a [command's](crate::ReceivedCommand::drawn_tick) or an
    /// [input's](crate::ReceivedInput::drawn_tick). That is clamped between [`rewind_ms`](crate::Limits::rewind_ms) ago and
    /// the last tick. Nothing is moved, and a session that has ended finds nothing.
    pub fn rewind(&self, session: Session, tick: f64) -> Rewound<'_> {
        let (clients, tick) = (self.clients.get(), self.rules.within_rewind(tick, self.authority.tick()));
        let controlled = clients.steering(session.0).and_then(|steering| steering.controlled);
        let lags = if let Clients::Elsewhere(relay) = &self.clients { relay.lags(session.0) } else { &[] };
        let moment = Moment { tick, lags, movers: self.authority.movers() };
        Rewound { server: self, realm: clients.realm_of(session.0), controlled, moment }
    }
}

impl Rewound<'_> {
    /// The moment, after clamping.
    pub fn tick(&self) -> f64 {
        self.moment.tick
    }

    /// Where an entity was.
    pub fn position(&self, entity: Entity) -> Option<[f64; 3]> {
        self.server.authority.history()?.position(entity, self.realm?, self.moment, self.server.store())
    }

    /// What a smooth field was. Other fields have no past.
    pub fn get<A: Archetype, T: FieldValue>(&self, entity: Entity, field: Field<A, T>) -> Option<T> {
        let archetype = self.server.store().entities().get(entity)?.archetype();
        T::from_value(
            self.value(entity, field.name()).filter(|_| self.server.rules.archetype(archetype).name == A::NAME)?,
        )
    }

    /// [`get`](Self::get), by name.
    pub fn value(&self, entity: Entity, field: &str) -> Option<Value> {
        self.server.authority.history()?.value(entity, field, self.realm?, self.moment, self.server.store())
    }

    /// Those that were within `radius` of a point, nearest first.
    ///
    /// The session's own entity is left out, since its client draws that ahead and not behind.
    pub fn near<T: Into<f64> + Copy, const N: usize>(&self, point: impl Into<[T; N]>, radius: f64) -> Vec<Hit> {
        self.find(widen(point), None, radius)
    }

    /// Those that a ray met within `length`, taking each for a ball of `radius`. The first that it met comes first.
    ///
    /// The session's own entity is left out. A ray with no direction, or with a NaN, meets nothing.
    pub fn along_ray<T: Into<f64> + Copy, const N: usize>(
        &self,
        origin: impl Into<[T; N]>,
        direction: impl Into<[T; N]>,
        length: f64,
        radius: f64,
    ) -> Vec<Hit> {
        self.find(widen(origin), Some((widen(direction), length)), radius)
    }

    fn find(&self, origin: [f64; 3], ray: Option<([f64; 3], f64)>, radius: f64) -> Vec<Hit> {
        let find = || {
            let (history, realm) = self.server.authority.history().zip(self.realm)?;
            let metric = &self.server.store().realms().get(realm)?.metric;
            let mut hits = history.find(&Segment::new(origin, ray, metric)?, radius, (realm, metric), self.moment);
            // The history is as of the last tick, and some may have gone since.
            let is_here =
                |entity| self.server.store().entities().get(entity).is_some_and(|it| it.realm() == Some(realm));
            hits.retain(|hit| Some(hit.entity) != self.controlled && is_here(hit.entity));
            Some(hits)
        };
        find().unwrap_or_default()
    }
}

impl fmt::Debug for Rewound<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rewound").field("tick", &self.tick()).finish_non_exhaustive()
    }
}
