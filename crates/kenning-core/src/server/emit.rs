//! Emitting events.

use std::any::TypeId;

use kenning_wire::block;
use kenning_wire::codec::Put;
use kenning_wire::typed::Event;
use kenning_wire::value::{self, Value, ValueError, widen};

use super::Server;
use super::steer::finite;
use crate::error::{EmitError, SessionError};
use crate::handles::{Entity, RealmId, Session};
use crate::publish::{Sighting, Subject, Target};
use crate::rules::{FieldRules, has_fields};
use crate::session::Notice;

/// Who is sent an event. It is settled at the tick, and is the same whatever a session's cadence, link and budgets.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Route {
    /// Every session.
    Everyone,
    /// One session.
    Session(Session),
    /// The sessions in a realm.
    Realm(RealmId),
    /// The sessions in a realm and in all below it.
    Subtree(RealmId),
    /// The sessions of a realm whose observer covers a point: see [`Route::near`].
    Near(RealmId, [f64; 3]),
    /// The sessions that are shown an entity, for any reason, before this tick's writes or after them. That includes
    /// those whose client it has yet to reach.
    Holders(Entity),
    /// The session that controls an entity.
    Controller(Entity),
}

impl Route {
    /// [`Route::Near`], from two or three `f32` or `f64`.
    pub fn near<T: Into<f64> + Copy, const N: usize>(realm: RealmId, point: impl Into<[T; N]>) -> Self {
        Self::Near(realm, widen(point))
    }
}

impl Server {
    /// Sends an event with the next tick.
    pub fn emit<E: Event>(&mut self, route: Route, event: &E) -> Result<(), EmitError> {
        let index = self.event_named(E::NAME)?;
        if !self.event_types.contains(&TypeId::of::<E>()) {
            if !has_fields(&self.rules.events[index].fields, &E::declaration().fields) {
                return Err(EmitError::WrongType(E::NAME.to_owned()));
            }
            self.event_types.insert(TypeId::of::<E>());
        }
        self.encode_event(route, index, |index, field, out| event.encode_field(index, &field.field_type, out))
    }

    /// [`emit`](Self::emit), by name. Fields that are left out are zero or empty.
    pub fn emit_values(&mut self, route: Route, event: &str, values: &[(&str, Value)]) -> Result<(), EmitError> {
        let index = self.event_named(event)?;
        let fields = &self.rules.events[index].fields;
        if let Some((name, _)) = values.iter().find(|(name, _)| fields.iter().all(|field| field.name != *name)) {
            return Err(EmitError::UnknownField { event: event.to_owned(), field: (*name).to_owned() });
        }
        self.encode_event(route, index, |_, field, out| match values.iter().rfind(|(name, _)| field.name == *name) {
            Some((_, value)) => value::encode(value, &field.field_type, out),
            None => value::encode(&value::zero(&field.field_type), &field.field_type, out),
        })
    }

    fn event_named(&self, name: &str) -> Result<usize, EmitError> {
        let index = self.rules.events.binary_search_by(|event| event.name.as_str().cmp(name));
        index.map_err(|_| EmitError::UnknownEvent(name.to_owned()))
    }

    fn encode_event(
        &mut self,
        route: Route,
        index: usize,
        encode: impl Fn(usize, &FieldRules, &mut Vec<u8>) -> Result<(), ValueError>,
    ) -> Result<(), EmitError> {
        let subjects = self.events.subjects.len();
        let (target, event, start) = (self.target(route)?, &self.rules.events[index], self.events.bytes.len());
        let mut encoded = Ok(());
        block::put(&mut self.events.bytes, block::EVENT, |out| {
            out.size(index);
            encoded = event.fields.iter().enumerate().try_for_each(|(index, field)| {
                let start = out.len();
                let checked =
                    encode(index, field, out).and_then(|()| self.world.check_references(field, &out[start..], true));
                checked.map_err(|cause| EmitError::Value {
                    event: event.name.clone(),
                    field: field.name.clone(),
                    cause: cause.into(),
                })
            });
        });
        let limit = self.rules.limits.event_bytes_per_tick as usize;
        if encoded.is_ok() && self.events.bytes.len() > limit {
            encoded = Err(EmitError::Full(limit));
        }
        match encoded {
            Ok(()) => {
                self.events.add(start, if event.reliable { Notice::Reliable } else { Notice::BestEffort }, target)
            }
            Err(_) => {
                self.events.bytes.truncate(start);
                self.events.subjects.truncate(subjects);
            }
        }
        encoded
    }

    fn target(&mut self, route: Route) -> Result<Target, SessionError> {
        Ok(match route {
            Route::Everyone => Target::Everyone,
            Route::Session(session) => self.session(session).map(|_| Target::Session(session.0))?,
            Route::Realm(realm) => Target::Realm(self.world.realms.open(realm)?.id.0),
            Route::Subtree(realm) => Target::Subtree(self.world.realms.open(realm)?.id.0),
            Route::Near(realm, point) => {
                Target::Near(realm.0, self.world.realms.open(realm)?.metric.fine(finite(point)?))
            }
            Route::Holders(entity) => {
                self.named(entity)?;
                self.events.add_subject(Subject::new(entity, Sighting::of(entity, &self.world), None))
            }
            Route::Controller(entity) => {
                Target::Controller { entity, mask: self.named(entity)?.map_or(0, |record| self.world.mask(record)) }
            }
        })
    }
}
