//! Bevy plugins for both ends. With a [`ServerPlugin`], components that are archetypes travel as they change. With a
//! [`ClientPlugin`], the entities that the server shows appear with the same components, move and leave.

mod client;
mod server;

#[doc(hidden)]
pub use client::narrow;
pub use client::{
    Axes, ClientPlugin, Controlled, FogOfWar, FromServer, HasTeamFields, Mirror, Mirrored, PlacePredicted, Pose,
    Predict, Predicted, Receive, Remote, RemoteEvent, Turning,
};
pub use kenning_derive::Mirror;
pub use server::{
    ClientInput, ControlledBy, FromClient, GroupAsked, HiddenFrom, Host, HostEvent, InRealm, InitialVelocity, Opaque,
    OtherInput, Past, PastHit, PushFailed, Replicated, ServerPlugin, SteerFailed, Teleport, Tick, ViewpointAt,
    ViewpointOf,
};
