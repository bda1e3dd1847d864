//! Emitting events.

use std::any::TypeId;

use kenning_wire::typed::Event;
use kenning_wire::value::{self, Value, ValueError, widen};

use super::Server;
use super::steering::finite;
use crate::base::error::{EmitError, SessionError};
use crate::base::{Entity, GroupKey, RealmId, Session};
use crate::delta::Target;
use crate::schema::rules::{FieldRules, has_fields};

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
    /// The sessions that hold a group, before this tick or after it: see [`Server::group_route`].
    Group(GroupRoute),
    /// The sessions whose mask shares a bit with this one, wherever they are.
    Mask(u32),
}

/// A group, and perhaps a realm that its holders must be in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct GroupRoute(GroupKey, Option<RealmId>);

impl Route {
    /// [`Route::Near`], from two or three `f32` or `f64`.
    pub fn near<T: Into<f64> + Copy, const N: usize>(realm: RealmId, point: impl Into<[T; N]>) -> Self {
        Self::Near(realm, widen(point))
    }
}

impl Server {
    /// The route to the holders of a group. With a realm, it is only to those that are there, as suits a region's key
    /// that each instance uses. In a signed set, pass the `i64` as a `u64`.
    pub fn group_route(&self, set: &str, key: u64, realm: impl Into<Option<RealmId>>) -> Result<Route, SessionError> {
        let group = GroupKey { set: self.set_named(set)?, key };
        if key == 0 { Err(SessionError::KeyZero) } else { Ok(Route::Group(GroupRoute(group, realm.into()))) }
    }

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
        let realm = |realm| self.store().realms().open(realm).map_err(SessionError::from);
        let target = match route {
            Route::Everyone => Target::Everyone,
            Route::Session(session) => self.session(session).map(|_| Target::Session(session.0))?,
            Route::Realm(id) => realm(id).map(|_| Target::Realm(id.0))?,
            Route::Subtree(id) => realm(id).map(|_| Target::Subtree(id.0))?,
            Route::Near(id, point) => Target::Near(id.0, realm(id)?.metric.fine(finite(point)?)),
            Route::Holders(entity) => {
                self.named(entity)?;
                return self.authority.emit(index, encode, |authority| authority.holders(entity));
            }
            Route::Controller(entity) => self.named(entity).map(|_| Target::Controller(entity, 0))?,
            Route::Group(GroupRoute(group, _)) if usize::from(group.set) >= self.rules.sets.len() => {
                return Err(SessionError::Unknown { what: "group set", name: "another server's".to_owned() }.into());
            }
            Route::Group(GroupRoute(group, within)) => {
                within.map(realm).transpose()?;
                Target::Group(group, within.map(|id| id.0))
            }
            Route::Mask(mask) => Target::Mask(mask),
        };
        self.authority.emit(index, encode, |_| target)
    }
}
