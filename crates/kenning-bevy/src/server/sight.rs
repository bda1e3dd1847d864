//! From the components that name sessions to each session's hidden list and viewpoints.

use std::mem;

use bevy_app::App;
use bevy_ecs::prelude::*;
use foldhash::HashMap;
use kenning_core::{Session, SessionError, Viewpoint};
use kenning_wire::value::widen;

use super::{Host, InRealm, Replicated};

/// Hides this entity from these sessions, whatever reason they have to hold it. One that is spawned with it is never
/// sent to them. Sessions that have ended are passed over.
#[derive(Component, Clone, Debug, Default, PartialEq, Eq)]
pub struct HiddenFrom(pub Vec<Session>);

/// Makes this entity a further centre of each of these sessions' Spheres. It must be replicated, or have a [`ViewpointAt`].
#[derive(Component, Clone, Debug, Default, PartialEq, Eq)]
pub struct ViewpointOf(pub Vec<Session>);

/// Where a [`ViewpointOf`] is, in place of its entity's position. It is in the entity's [`InRealm`], or else the first.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
pub struct ViewpointAt([f64; 3]);

impl ViewpointAt {
    /// Takes two or three `f32` or `f64`.
    pub fn new<T: Into<f64> + Copy, const N: usize>(point: impl Into<[T; N]>) -> Self {
        Self(widen(point))
    }
}

/// The server refused what a [`ControlledBy`](crate::ControlledBy), a [`HiddenFrom`] or a [`ViewpointOf`] asks for a session,
/// which keeps the list that it had. The last two are tried again in each tick.
#[derive(Message, Debug)]
#[non_exhaustive]
pub struct SteerFailed {
    /// Whose list it is.
    pub session: Session,
    /// What is wrong with it.
    pub error: SessionError,
}

impl SteerFailed {
    pub(super) fn logged(session: Session, error: SessionError) -> Self {
        tracing::warn!(?session, %error, "a session could not be steered as its components say");
        Self { session, error }
    }
}

/// A list for each session. Change detection would not say which sessions a component named before, so they are compared.
#[derive(Resource)]
pub struct Lists<T: Send + Sync + 'static> {
    /// In the query's order, as of the last tick.
    pairs: Vec<(Session, T)>,
    spare: Vec<(Session, T)>,
    by_session: HashMap<Session, Vec<T>>,
    /// Those that the server has yet to take, and whether its refusal has been reported.
    due: HashMap<Session, bool>,
}

impl<T: Copy + PartialEq + Send + Sync> Lists<T> {
    fn new() -> Self {
        let (pairs, spare, by_session, due) = Default::default();
        Self { pairs, spare, by_session, due }
    }

    fn note<'a>(&mut self, items: impl Iterator<Item = (&'a [Session], T)>) {
        self.spare.clear();
        items.for_each(|(sessions, item)| self.spare.extend(sessions.iter().map(|&session| (session, item))));
        if self.spare == self.pairs {
            return;
        }
        mem::swap(&mut self.pairs, &mut self.spare);
        let before = mem::take(&mut self.by_session);
        self.pairs.iter().for_each(|&(session, item)| self.by_session.entry(session).or_default().push(item));
        let differing =
            before.keys().chain(self.by_session.keys()).filter(|it| before.get(it) != self.by_session.get(it));
        self.due.extend(differing.map(|&session| (session, false)));
    }

    fn send(
        &mut self,
        failures: &mut MessageWriter<SteerFailed>,
        mut set: impl FnMut(Session, &[T]) -> Result<(), SessionError>,
    ) {
        self.due.retain(|&session, is_reported| {
            match set(session, self.by_session.get(&session).map_or(&[], |it| it)) {
                Ok(()) | Err(SessionError::Closed(_)) => false,
                Err(error) => {
                    if !mem::replace(is_reported, true) {
                        failures.write(SteerFailed::logged(session, error));
                    }
                    true
                }
            }
        });
    }
}

pub fn build(app: &mut App) {
    forget_earlier_host(app.add_message::<SteerFailed>().world_mut());
}

pub fn forget_earlier_host(world: &mut World) {
    world.insert_resource(Lists::<kenning_core::Entity>::new());
    world.insert_resource(Lists::<Viewpoint>::new());
}

/// Runs when new entities have their handles, and before the tick that would send them.
pub fn push_hidden(
    mut host: ResMut<Host>,
    entities: Query<(&HiddenFrom, &Replicated)>,
    mut lists: ResMut<Lists<kenning_core::Entity>>,
    mut failures: MessageWriter<SteerFailed>,
) {
    lists.note(entities.iter().map(|(from, replicated)| (&from.0[..], replicated.handle)));
    lists.send(&mut failures, |session, hidden| host.set_hidden(session, hidden));
}

type Centre<'a> = (&'a ViewpointOf, Option<&'a ViewpointAt>, Option<&'a InRealm>, Option<&'a Replicated>);

pub fn push_viewpoints(
    mut host: ResMut<Host>,
    entities: Query<Centre>,
    mut lists: ResMut<Lists<Viewpoint>>,
    mut failures: MessageWriter<SteerFailed>,
) {
    // One that went with its realm must not fail the others.
    lists.note(entities.iter().filter_map(|(of, at, realm, replicated)| {
        let viewpoint = match at {
            Some(at) => Viewpoint::At(host.open_realm(realm)?, at.0),
            None => Viewpoint::Follow(replicated.map(Replicated::handle).filter(|&it| host.is_alive(it))?),
        };
        Some((&of.0[..], viewpoint))
    }));
    lists.send(&mut failures, |session, viewpoints| host.set_viewpoints(session, viewpoints));
}
