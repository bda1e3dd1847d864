//! The client's plugin, and what it does with a connection's events.

mod mirror;
mod remote;

use std::time::{Duration, Instant};

use bevy_app::{App, AppExit, Last, OnAppExitSystems, Plugin, PreUpdate};
use bevy_ecs::prelude::{IntoScheduleConfigs, Message, Resource, SystemSet, World, on_message};
use kenning_client::{ClientConfig, ClientEvent, ReceivedEvent};
use kenning_wire::typed::Event;

pub use self::mirror::{Controlled, Mirror, Mirrored, narrow};
pub use self::remote::Remote;

/// How long an app that is exiting waits for its goodbye to go.
const GOODBYE_TIMEOUT: Duration = Duration::from_secs(1);

/// The systems in `PreUpdate` that read the connection and bring the mirrored entities up to date.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub struct Receive;

/// An event of a type that was given to [`ClientPlugin::event`].
#[derive(Message, Debug)]
pub struct FromServer<E: Send + Sync + 'static>(pub E);

/// Every event of the connection's that is not a [`FromServer`]: welcomes, frames, settled commands and disconnections.
#[derive(Message, Debug)]
pub struct RemoteEvent(pub ClientEvent);

/// Keeps the world in step with the [`Remote`] resource, while there is one. On `AppExit` it says goodbye.
#[derive(Debug, Default)]
pub struct ClientPlugin {
    registrations: Vec<fn(&mut App)>,
}

impl ClientPlugin {
    /// Spawns an entity with this component for each of its archetype that the client holds.
    pub fn mirror<A: Mirror>(mut self) -> Self {
        self.registrations.push(|app| {
            app.world_mut().resource_mut::<Types>().expectations.push(ClientConfig::expect_archetype::<A>);
            app.add_systems(PreUpdate, mirror::refresh::<A>.after(receive).in_set(Receive));
        });
        self
    }

    /// Turns this event into [`FromServer`] messages.
    pub fn event<E: Event + Send + Sync>(mut self) -> Self {
        self.registrations.push(|app| {
            let mut types = app.add_message::<FromServer<E>>().world_mut().resource_mut::<Types>();
            types.expectations.push(ClientConfig::expect_event::<E>);
            types
                .events
                .push(|world, event| event.get::<E>().map(|event| world.write_message(FromServer(event))).is_some());
        });
        self
    }
}

/// What the plugin was told to read.
#[derive(Resource, Default)]
struct Types {
    expectations: Vec<fn(ClientConfig) -> ClientConfig>,
    /// Each writes an event as a message if it is of the right type, and says whether it was.
    events: Vec<fn(&mut World, &ReceivedEvent) -> bool>,
}

impl Plugin for ClientPlugin {
    fn build(&self, app: &mut App) {
        app.init_resource::<Types>().add_message::<RemoteEvent>().add_systems(PreUpdate, receive.in_set(Receive));
        app.init_resource::<mirror::Orphans>().add_observer(mirror::note_orphans);
        app.add_systems(Last, (flush, say_goodbye.in_set(OnAppExitSystems).run_if(on_message::<AppExit>)).chain());
        self.registrations.iter().for_each(|register| register(app));
    }
}

fn receive(world: &mut World) {
    mirror::despawn_orphans(world);
    let types = world.resource::<Types>().events.clone();
    let mut gone = Vec::new();
    while let Some(event) = world.get_resource_mut::<Remote>().and_then(|mut remote| remote.next_event(&mut gone)) {
        // The app may have despawned some itself.
        gone.drain(..).for_each(|entity| _ = world.try_despawn(entity));
        if !matches!(&event, ClientEvent::Event(event) if types.iter().any(|deliver| deliver(world, event))) {
            world.write_message(RemoteEvent(event));
        }
    }
}

/// Sends this update's commands now, and not in the next.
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
