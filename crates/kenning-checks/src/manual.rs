//! Makes the manual's examples doc tests. They are here, since a published crate cannot reach the pages.

#[doc = include_str!("../../../README.md")]
mod readme {}
#[doc = include_str!("../../../docs/guides/attachments.md")]
mod attachments {}
#[doc = include_str!("../../../docs/guides/bevy.md")]
mod bevy {}
#[doc = include_str!("../../../docs/guides/clients.md")]
mod clients {}
#[doc = include_str!("../../../docs/guides/drawing.md")]
mod drawing {}
#[doc = include_str!("../../../docs/guides/entities.md")]
mod entities {}
#[doc = include_str!("../../../docs/guides/groups.md")]
mod groups {}
#[doc = include_str!("../../../docs/guides/lossy-links.md")]
mod lossy_links {}
#[doc = include_str!("../../../docs/guides/mesh.md")]
mod mesh {}
#[doc = include_str!("../../../docs/guides/profiles.md")]
mod profiles {}
#[doc = include_str!("../../../docs/guides/realms.md")]
mod realms {}
#[doc = include_str!("../../../docs/guides/sessions.md")]
mod sessions {}
#[doc = include_str!("../../../docs/guides/transports.md")]
mod transports {}
#[doc = include_str!("../../../docs/guides/updating.md")]
mod updating {}
#[doc = include_str!("../../../docs/guides/visibility.md")]
mod visibility {}

// Each release's manual. scripts/freeze adds to these.

#[doc = include_str!("../../../released/0.1.0/programs/rust.md")]
mod release_0_1_0 {}
