//! Each session's input for a tick, as a message.

use bevy_app::App;
use bevy_ecs::prelude::{Entity, Message, Resource, World};
use kenning_core::{ReceivedInput, Session};
use kenning_wire::typed::Command;

use super::Host;

/// An input of a type that was given to [`ServerPlugin::input`](crate::ServerPlugin::input). From its first on, a session
/// has one input in each [`Tick`](crate::Tick). Read them there: they count as applied in that tick.
#[derive(Message, Debug)]
#[non_exhaustive]
pub struct ClientInput<C: Send + Sync + 'static> {
    /// Who sent it.
    pub session: Session,
    /// The first entity that the session controls, from the tick after it is given [`ControlledBy`](crate::ControlledBy).
    pub entity: Option<Entity>,
    /// What it says.
    pub input: C,
    /// Its number, whether it is a repeat, and the tick to [rewind](Host::rewind) to.
    pub received: ReceivedInput,
}

/// Every input that is not a [`ClientInput`].
#[derive(Message, Debug)]
pub struct OtherInput(pub ReceivedInput);

/// Writes an input as a message if it is of the right type, and otherwise gives it back.
type Deliver = fn(&mut World, ReceivedInput) -> Option<ReceivedInput>;

#[derive(Resource, Default)]
struct InputTypes(Vec<Deliver>);

pub fn build(app: &mut App) {
    app.add_message::<OtherInput>().init_resource::<InputTypes>();
}

pub fn register<C: Command + Send + Sync>(app: &mut App) {
    app.add_message::<ClientInput<C>>().world_mut().resource_mut::<InputTypes>().0.push(|world, received| {
        let Some(input) = received.get::<C>() else { return Some(received) };
        let (host, session) = (world.resource::<Host>(), received.session());
        let entity = host.controlled(session).and_then(|handle| host.entity(handle.reference()));
        world.write_message(ClientInput { session, entity, input, received });
        None
    });
}

pub fn receive(world: &mut World) {
    while let Some(input) = world.resource_mut::<Host>().poll_input() {
        let mut types = 0..world.resource::<InputTypes>().0.len();
        if let Some(other) = types.try_fold(input, |input, index| world.resource::<InputTypes>().0[index](world, input))
        {
            world.write_message(OtherInput(other));
        }
    }
}
