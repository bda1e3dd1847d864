//! Makes the manual's examples doc tests. They are here, since a published crate cannot reach the pages.

#[doc = include_str!("../../../README.md")]
mod readme {}
#[doc = include_str!("../../../docs/attachments.md")]
mod attachments {}
#[doc = include_str!("../../../docs/bevy.md")]
mod bevy {}
#[doc = include_str!("../../../docs/clients.md")]
mod clients {}
#[doc = include_str!("../../../docs/drawing.md")]
mod drawing {}
#[doc = include_str!("../../../docs/entities.md")]
mod entities {}
#[doc = include_str!("../../../docs/groups.md")]
mod groups {}
#[doc = include_str!("../../../docs/lossy-links.md")]
mod lossy_links {}
#[doc = include_str!("../../../docs/mesh.md")]
mod mesh {}
#[doc = include_str!("../../../docs/profiles.md")]
mod profiles {}
#[doc = include_str!("../../../docs/realms.md")]
mod realms {}
#[doc = include_str!("../../../docs/sessions.md")]
mod sessions {}
#[doc = include_str!("../../../docs/transports.md")]
mod transports {}
#[doc = include_str!("../../../docs/updating.md")]
mod updating {}
#[doc = include_str!("../../../docs/visibility.md")]
mod visibility {}

// Each release's manual. scripts/freeze adds to these.

#[doc = include_str!("../../../released/0.1.0/programs/rust.md")]
mod release_0_1_0 {}
