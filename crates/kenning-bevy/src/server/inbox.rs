//! The server's events, as messages.

use bevy_app::App;
use bevy_ecs::prelude::{Message, Resource, World};
use kenning_core::{GroupRequest, ReceivedCommand, ServerEvent, Session};
use kenning_wire::typed::Command;

use super::Host;

/// A command of a type that was given to [`ServerPlugin::command`](crate::ServerPlugin::command).
#[derive(Message, Debug)]
#[non_exhaustive]
pub struct FromClient<C: Send + Sync + 'static> {
    /// Who sent it.
    pub session: Session,
    /// What it says.
    pub command: C,
    /// Its sequence and ticks. To turn it down, give this to `Server::refuse` in the same [`Tick`](crate::Tick).
    pub received: ReceivedCommand,
}

/// A client's request for a group. Deciding takes it by value, so `drain` these. One that nobody takes is denied.
#[derive(Message, Debug)]
pub struct GroupAsked(pub GroupRequest);

/// Every event of the server's that is not a [`FromClient`] or a [`GroupAsked`]. Answer greetings from here.
#[derive(Message, Debug)]
pub struct HostEvent(pub ServerEvent);

/// Writes a command as a message if it is of the right type, and otherwise gives it back.
type Deliver = fn(&mut World, ReceivedCommand) -> Option<ReceivedCommand>;

#[derive(Resource, Default)]
struct CommandTypes(Vec<Deliver>);

pub fn build(app: &mut App) {
    app.add_message::<HostEvent>().add_message::<GroupAsked>().init_resource::<CommandTypes>();
}

pub fn register<C: Command + Send + Sync>(app: &mut App) {
    app.add_message::<FromClient<C>>().world_mut().resource_mut::<CommandTypes>().0.push(|world, received| {
        let Some(command) = received.get::<C>() else { return Some(received) };
        world.write_message(FromClient { session: received.session(), command, received });
        None
    });
}

pub fn receive(world: &mut World) {
    world.resource_mut::<Host>().receive();
    let types = world.resource::<CommandTypes>().0.clone();
    while let Some(event) = world.resource_mut::<Host>().poll_event() {
        match event {
            ServerEvent::GroupRequest(request) => _ = world.write_message(GroupAsked(request)),
            ServerEvent::Command(command) => {
                if let Some(untyped) = types.iter().try_fold(command, |command, deliver| deliver(world, command)) {
                    world.write_message(HostEvent(ServerEvent::Command(untyped)));
                }
            }
            other => _ = world.write_message(HostEvent(other)),
        }
    }
}
