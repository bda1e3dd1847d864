//! The client's plugin, and what it does with a connection's events.

mod binding;
mod children;
mod fog;
mod mirror;
mod pose;
mod predicted;
mod remote;

use std::fmt;
use std::time::{Duration, Instant};

use bevy_app::{App, AppExit, Last, OnAppExitSystems, Plugin, PostUpdate, PreUpdate};
use bevy_ecs::prelude::{If, IntoScheduleConfigs, Message, ResMut, Resource, SystemSet, World, on_message};
use bevy_transform::TransformSystems;
use kenning_client::{ClientConfig, ClientEvent, Owned, PendingInput, ReceivedEvent};
use kenning_wire::typed::Event;

pub use self::fog::FogOfWar;
pub use self::mirror::{Controlled, HasTeamFields, Mirror, Mirrored, narrow};
pub use self::pose::{Axes, TransformMapping, Turning};
pub use self::predicted::{PlacePredicted, Predict, Predicted};
pub use self::remote::Remote;

/// How long an app that is exiting waits for its goodbye to go.
const GOODBYE_TIMEOUT: Duration = Duration::from_secs(1);

/// The systems in `PreUpdate` that read the connection and bring the mirrored entities up to date.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub struct Receive;

/// The part of [`Receive`] that writes the mirrors' components.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
struct Refresh;

/// The part that then writes the `Transform` of each mirror that is no child.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
struct Drive;

/// An event of a type that was given to [`ClientPlugin::event`].
#[derive(Message, Debug)]
pub struct FromServer<E: Send + Sync + 'static>(pub E);

/// Every event of the connection's that is not a [`FromServer`]: welcomes, frames, settled commands and disconnections.
#[derive(Message, Debug)]
pub struct RemoteEvent(pub ClientEvent);

/// Keeps the world in step with the [`Remote`] resource, while there is one. On `AppExit` it says goodbye.
///
/// The world shows one moment, the render tick. Entities appear, change and vanish, and messages are written, when that
/// reaches the tick in which the server sent them.
#[derive(Default)]
pub struct ClientPlugin {
    registrations: Vec<Box<Registration>>,
}

type Registration = dyn Fn(&mut App) + Send + Sync;

impl ClientPlugin {
    /// Spawns an entity with this component for each of its archetype that the client holds.
    pub fn mirror<A: Mirror>(self) -> Self {
        self.with(|app| {
            app.world_mut().resource_mut::<Settings>().expectations.push(ClientConfig::expect_archetype::<A>);
            app.add_systems(PreUpdate, mirror::refresh::<A>.in_set(Refresh));
        })
    }

    /// Like [`mirror`](Self::mirror), and gives each entity a `Transform` that follows it as `pose` says.
    /// A child's is relative to its parent's mirror, of which it is a `ChildOf`.
    pub fn mirror_with_transform<A: Mirror>(self, pose: TransformMapping<A>) -> Self {
        self.mirror::<A>().with(move |app| {
            app.insert_resource(pose.clone()).add_systems(PreUpdate, pose::drive::<A>.in_set(Drive));
            app.add_systems(PostUpdate, pose::place_predicted::<A>.in_set(PlacePredicted));
        })
    }

    /// Runs the first controlled entity ahead, in a [`Predicted<S>`] resource. If its mirror has a
    /// [`Transform`](Self::mirror_with_transform), that follows the prediction.
    ///
    /// `position` says where a state is, `read` makes one from each owner state, and `step` applies an input as the server does.
    pub fn predict<S: Send + Sync + 'static>(
        self,
        position: fn(&S) -> [f64; 3],
        read: fn(&Owned) -> Option<S>,
        step: fn(&mut S, &PendingInput<'_>),
    ) -> Self {
        let update = move |remote: Option<ResMut<Remote>>, mut predicted: If<ResMut<Predicted<S>>>| match remote {
            Some(mut remote) => predicted.update(&mut remote, read, step),
            None => predicted.follow(None),
        };
        self.with(move |app| {
            app.insert_resource(Predicted::new(position)).add_systems(PostUpdate, update.in_set(Predict));
        })
    }

    /// Turns this event into [`FromServer`] messages.
    pub fn event<E: Event + Send + Sync>(self) -> Self {
        self.with(|app| {
            let mut settings = app.add_message::<FromServer<E>>().world_mut().resource_mut::<Settings>();
            settings.expectations.push(ClientConfig::expect_event::<E>);
            settings
                .events
                .push(|world, event| event.get::<E>().map(|event| world.write_message(FromServer(event))).is_some());
        })
    }

    /// Hands each frame over as it arrives. Only positions and smooth fields then wait for the render tick, so a bullet
    /// vanishes short of the wall, but nothing else is delayed and the client keeps one store and not two.
    pub fn without_timeline(self) -> Self {
        self.with(|app| app.world_mut().resource_mut::<Settings>().ignores_timeline = true)
    }

    fn with(mut self, register: impl Fn(&mut App) + Send + Sync + 'static) -> Self {
        self.registrations.push(Box::new(register));
        self
    }
}

impl fmt::Debug for ClientPlugin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientPlugin").finish_non_exhaustive()
    }
}

/// What the plugin was told to read, and when.
#[derive(Resource, Default)]
struct Settings {
    ignores_timeline: bool,
    expectations: Vec<fn(ClientConfig) -> ClientConfig>,
    /// Each writes an event as a message if it is of the right type, and says whether it was.
    events: Vec<fn(&mut World, &ReceivedEvent) -> bool>,
}

impl Plugin for ClientPlugin {
    fn build(&self, app: &mut App) {
        app.init_resource::<Settings>().add_message::<RemoteEvent>().add_systems(PreUpdate, receive.in_set(Receive));
        app.configure_sets(PreUpdate, (Refresh, Drive).chain().after(receive).in_set(Receive));
        app.add_systems(PreUpdate, children::link.after(Refresh).before(Drive).in_set(Receive));
        app.add_systems(PreUpdate, children::place::<false>.after(Drive).in_set(Receive));
        app.add_systems(PostUpdate, children::place::<true>.in_set(PlacePredicted));
        app.configure_sets(PostUpdate, (Predict, PlacePredicted).chain().before(TransformSystems::Propagate));
        app.add_systems(PostUpdate, predicted::forget_place.before(Predict));
        app.init_resource::<FogOfWar>()
            .add_systems(PreUpdate, fog::refresh.after(receive).before(Refresh).in_set(Receive));
        app.init_resource::<mirror::Orphans>().add_observer(mirror::note_orphans);
        app.add_systems(Last, (flush, say_goodbye.in_set(OnAppExitSystems).run_if(on_message::<AppExit>)).chain());
        self.registrations.iter().for_each(|register| register(app));
    }
}

fn receive(world: &mut World) {
    mirror::despawn_orphans(world);
    let types = world.resource::<Settings>().events.clone();
    world.get_resource_mut::<Remote>().into_iter().for_each(|mut remote| remote.take_arrivals());
    let mut gone = Vec::new();
    while let Some(event) = world.get_resource_mut::<Remote>().and_then(|mut remote| remote.next_event(&mut gone)) {
        gone.drain(..).for_each(|entity| children::despawn(world, entity));
        if !matches!(&event, ClientEvent::Event(event) if types.iter().any(|deliver| deliver(world, event))) {
            world.write_message(RemoteEvent(event));
        }
    }
}

/// Sends this update's commands and inputs now, and not in the next.
fn flush(world: &mut World) {
    if let Some(mut remote) = world.get_resource_mut::<Remote>() {
        remote.flush();
    }
}

fn say_goodbye(world: &mut World) {
    let Some(mut remote) = world.remove_resource::<Remote>() else { return };
    remote.close();
    let deadline = Instant::now() + GOODBYE_TIMEOUT;
    while remote.wait(deadline.saturating_duration_since(Instant::now())).is_some() {}
}
