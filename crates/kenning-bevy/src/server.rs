//! The server's plugin, and the ticks that it runs.

mod clock;
mod control;
mod handles;
mod host;
mod inbox;
mod inputs;
mod motion;
mod parents;
mod push;
mod pushed;
mod rewind;
mod sight;
mod walls;

use bevy_app::{App, AppExit, Last, OnAppExitSystems, Plugin, PreUpdate};
use bevy_ecs::prelude::{Component, IntoScheduleConfigs, Result, World, on_message};
use bevy_ecs::schedule::ScheduleLabel;
use kenning_wire::typed::{Archetype, Command};

pub use self::control::ControlledBy;
pub use self::handles::Replicated;
pub use self::host::Host;
pub use self::inbox::{FromClient, GroupAsked, HostEvent};
pub use self::inputs::{ClientInput, OtherInput};
pub use self::motion::{InitialVelocity, Teleport};
pub use self::push::{InRealm, PushFailed};
pub use self::rewind::{Hit, Rewound};
pub use self::sight::{HiddenFrom, SteerFailed, ViewpointAt, ViewpointOf};
pub use self::walls::Opaque;

/// An app that is further behind than this leaves ticks out, since racing would only deepen an overload.
const MAX_TICKS_AN_UPDATE: usize = 4;

/// The schedule for your simulation. It runs once for each of the server's ticks, at the schema's rate, after what clients
/// sent has become messages and before changes are pushed.
///
/// Move things here: a mover that does not change in a tick is standing still, and clients see it stop. For one
/// that you move less often, declare `written_every`.
///
/// Inside it, `Res<Time>` advances by exactly one tick's period. Other schedules can read that clock as `Time<Tick>`.
#[derive(ScheduleLabel, Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Tick;

/// Runs the [`Host`] resource, while there is one. It ticks during `PreUpdate`, and on `AppExit` tells clients why it stops.
#[derive(Debug, Default)]
pub struct ServerPlugin {
    registrations: Vec<fn(&mut App)>,
}

impl ServerPlugin {
    /// Replicates every entity that has this component, which the schema must declare as an archetype.
    pub fn replicate<A: Archetype + Component>(mut self) -> Self {
        self.registrations.push(push::register::<A>);
        self
    }

    /// Turns this command into [`FromClient`] messages.
    pub fn command<C: Command + Send + Sync>(mut self) -> Self {
        self.registrations.push(inbox::register::<C>);
        self
    }

    /// Turns this command, which is declared an input, into [`ClientInput`] messages.
    pub fn input<C: Command + Send + Sync>(mut self) -> Self {
        self.registrations.push(inputs::register::<C>);
        self
    }
}

impl Plugin for ServerPlugin {
    fn build(&self, app: &mut App) {
        app.init_schedule(Tick).add_systems(PreUpdate, run_due_ticks);
        app.add_systems(Last, shut_down.in_set(OnAppExitSystems).run_if(on_message::<AppExit>));
        clock::build(app);
        control::build(app);
        handles::build(app);
        inbox::build(app);
        inputs::build(app);
        parents::build(app);
        push::build(app);
        sight::build(app);
        walls::build(app);
        self.registrations.iter().for_each(|register| register(app));
    }
}

fn run_due_ticks(world: &mut World) -> Result {
    let Some(mut host) = world.get_resource_mut::<Host>() else { return Ok(()) };
    for _ in 0..host.take_due_ticks(MAX_TICKS_AN_UPDATE) {
        if world.resource::<Host>().is_new {
            handles::forget_earlier_host(world);
            sight::forget_earlier_host(world);
            walls::forget_earlier_host(world);
            clock::catch_up(world);
            world.resource_mut::<Host>().is_new = false;
        }
        inbox::receive(world);
        inputs::receive(world);
        clock::run_tick(world);
        handles::note_tick(world);
        // A system may have removed it, or put in another.
        if world.get_resource::<Host>().is_none_or(|host| host.is_new) {
            break;
        }
        push::run(world)?;
        world.resource_mut::<Host>().send();
    }
    Ok(())
}

fn shut_down(world: &mut World) {
    if let Some(host) = world.remove_resource::<Host>() {
        host.shut_down();
    }
}
