//! Running the controlled mirror ahead of the server.

use bevy_ecs::prelude::*;
use kenning_client::{Owned, PendingInput, Prediction, Store};
use kenning_wire::value::Reference;

use super::remote::Remote;

/// The systems in `PostUpdate` that update a [`Predicted`], by when the update's inputs have been sent.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub struct Predict;

/// The systems that then write the `Transform` of the controlled mirror and of each child, before those are propagated.
/// Turn and scale a parent before them, and move a camera after them.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub struct PlacePredicted;

/// The controlled entity as it will be once the server has applied every input. `S` is all that your step function changes.
///
/// [`ClientPlugin::predict`](crate::ClientPlugin::predict) keeps one. For a step that needs the world, insert your own, and
/// [`update`](Self::update) it from a system in [`Predict`].
#[derive(Resource, Debug)]
pub struct Predicted<S: Send + Sync + 'static> {
    prediction: Prediction<S>,
    position: fn(&S) -> [f64; 3],
    snap_distance: Option<f64>,
    /// The number of the [`Remote`] that it was last updated with.
    remote: Option<u64>,
    place: Option<Place>,
}

/// Where a prediction has an entity drawn.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    entity: Reference,
    realm: Option<u64>,
    /// It is an offset if there is a parent.
    point: [f64; 3],
    parent: Option<u32>,
}

impl Place {
    /// Its entity's network id in the store that the mirrors show, and where in the realm that is to be drawn.
    pub fn find(&self, store: &Store, tick: f64) -> Option<(u32, [f64; 3])> {
        let owned = store.owned().iter().find(|owned| owned.reference() == self.entity)?;
        let id = owned.id().filter(|_| realm_of(store) == self.realm)?;
        let Some(parent) = self.parent else { return Some((id, self.point)) };
        Some((id, store.entity(parent)?.drawn_pose(tick)?.place(self.point)))
    }
}

fn realm_of(store: &Store) -> Option<u64> {
    store.realm().map(|realm| realm.id)
}

impl<S: Send + Sync + 'static> Predicted<S> {
    /// `position` says where a state is, on the realm's axes and with z = 0 in a flat realm. While the entity has a
    /// parent, that is its [offset](Owned::offset).
    pub fn new(position: fn(&S) -> [f64; 3]) -> Self {
        Self { prediction: Prediction::new(position), position, snap_distance: None, remote: None, place: None }
    }

    /// A longer correction than this is a teleport, and is not faded. The default is 5 m.
    pub fn snap_distance(self, metres: f64) -> Self {
        Self { prediction: self.prediction.snap_distance(metres), snap_distance: Some(metres), ..self }
    }

    /// Runs [`Prediction::update`], and has the controlled mirror's `Transform` follow. Call it in [`Predict`].
    pub fn update(
        &mut self,
        remote: &mut Remote,
        read: impl FnOnce(&Owned) -> Option<S>,
        step: impl FnMut(&mut S, &PendingInput<'_>),
    ) {
        self.follow(Some(remote.number));
        self.prediction.update(remote.client(), remote.now(), read, step);
        let (newest, realm) = (remote.newest(), realm_of(remote.newest()));
        // Until the mirrors reach a change of realm, the mirror stays where it was last drawn.
        if realm == realm_of(remote.store()) {
            let drawn = newest.owned().first().zip(self.prediction.drawn_position());
            self.place =
                drawn.map(|(owned, point)| Place { entity: owned.reference(), realm, point, parent: owned.parent() });
        }
        remote.predicted = self.place;
    }

    /// Starts afresh for another connection, whose sessions and inputs are numbered anew.
    pub(super) fn follow(&mut self, remote: Option<u64>) {
        if self.remote != remote {
            let fresh = self.snap_distance.into_iter().fold(Self::new(self.position), Self::snap_distance);
            *self = Self { remote, ..fresh };
        }
    }

    /// The state after the newest input. There is none while the session controls nothing.
    pub fn state(&self) -> Option<&S> {
        self.prediction.state()
    }

    /// Where to draw it, on the realm's axes: between its last two steps, with what is left of any corrections. For
    /// a passenger it is an offset.
    pub fn drawn_position(&self) -> Option<[f64; 3]> {
        self.prediction.drawn_position()
    }

    /// [`drawn_position`](Self::drawn_position), placed by the parent as the mirrors show it, if there is a parent.
    pub fn drawn_in_realm(&self, remote: &Remote) -> Option<[f64; 3]> {
        self.prediction.drawn_in_realm(remote.store(), remote.render_tick())
    }

    /// How many owner states of this [`Remote`] have moved it by more than a millimetre.
    pub fn corrections(&self) -> u64 {
        self.prediction.corrections()
    }
}

/// So that the mirror goes back to the render tick if the game stops predicting.
pub fn forget_place(mut remote: If<ResMut<Remote>>) {
    remote.predicted = None;
}
