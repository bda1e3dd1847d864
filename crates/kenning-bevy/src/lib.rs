//! Bevy plugins for both ends. With a [`ServerPlugin`], components that are archetypes travel as they change. With a
//! [`ClientPlugin`], the entities that the server shows appear with the same components, move and leave.

mod client;
mod server;

#[doc(hidden)]
pub use client::narrow;
pub use client::{
    Axes, ClientPlugin, Controlled, FogOfWar, FromServer, HasTeamFields, Mirror, Mirrored, PlacePredicted, Predict,
    Predicted, Receive, Remote, RemoteEvent, TransformMapping, Turning,
};
pub use kenning_derive::Mirror;
pub use server::{
    ClientInput, ControlledBy, FromClient, GroupAsked, HiddenFrom, Hit, Host, HostEvent, InRealm, InitialVelocity,
    Opaque, OtherInput, PushFailed, Replicated, Rewound, ServerPlugin, SteerFailed, Teleport, Tick, ViewpointAt,
    ViewpointOf,
};
