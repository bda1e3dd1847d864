//! What can go wrong.

use kenning_wire::codec::Malformed;
use kenning_wire::value::ValueError;

/// Why a client gave up on its server. Trying again would not help, so it does not.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum ClientError {
    /// The server broke the protocol.
    #[error("the server sent malformed input: {0}")]
    Malformed(&'static str),
    /// The server speaks another version of the protocol.
    #[error("the server speaks version {server} of the protocol and this client version {client}: update the older")]
    #[non_exhaustive]
    Version {
        /// The server's version.
        server: u32,
        /// This client's.
        client: u32,
    },
    /// The server's catalog is not the one given to
    /// [`ClientConfig::expect_catalog`](crate::ClientConfig::expect_catalog).
    #[error(
        "the server's catalog has hash {:016x}, but this client was built for {:016x}: their declarations differ",
        u64::from_be_bytes(*found),
        u64::from_be_bytes(*expected)
    )]
    #[non_exhaustive]
    CatalogHash {
        /// The hash that the client wanted.
        expected: [u8; 8],
        /// The server's.
        found: [u8; 8],
    },
    /// Something that the client expects cannot be bridged to the server's catalog.
    #[error(transparent)]
    Schema(#[from] SchemaMismatch),
    /// The server sent more than the client is set to take.
    #[error("the server passed this client's limit of {limit} {what}")]
    #[non_exhaustive]
    Limit {
        /// What there was too much of.
        what: &'static str,
        /// The limit.
        limit: usize,
    },
    /// The session kind or the token is too long for a greeting.
    #[error("a session kind may have at most 64 bytes, and a token 4,096")]
    GreetingTooLong,
}

impl ClientError {
    pub(crate) fn check_limit(amount: usize, limit: usize, what: &'static str) -> Result<(), Self> {
        if amount <= limit { Ok(()) } else { Err(Self::Limit { what, limit }) }
    }
}

#[doc(hidden)]
impl From<Malformed> for ClientError {
    fn from(Malformed(cause): Malformed) -> Self {
        Self::Malformed(cause)
    }
}

/// Why one of the client's declarations cannot be bridged to the server's.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{item} does not match the server's catalog: {}", differences.join("; "))]
pub struct SchemaMismatch {
    pub(crate) item: String,
    pub(crate) differences: Vec<String>,
}

/// Why a command, a request or a footprint was not queued.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum SendError {
    /// No session is open or waiting to be resumed.
    #[error("there is no session: wait to be welcomed")]
    NoSession,
    /// The catalog has no such command, field or group set.
    #[error("the server has no {0}")]
    Unknown(String),
    /// The derived command cannot be bridged to the server's.
    #[error(transparent)]
    Schema(#[from] SchemaMismatch),
    /// A field was given no value, has no default and is no optional.
    #[error("field {field:?} of command {command:?} needs a value")]
    #[non_exhaustive]
    Missing {
        /// The command's name.
        command: String,
        /// The field's name.
        field: String,
    },
    /// A value does not fit its field.
    #[error("field {field:?} of command {command:?}: {cause}")]
    #[non_exhaustive]
    Value {
        /// The command's name.
        command: String,
        /// The field's name.
        field: String,
        /// What is wrong with the value.
        cause: ValueError,
    },
    /// The message is larger than the server takes.
    #[error("the message has {size} bytes, and the server takes at most {limit}")]
    #[non_exhaustive]
    TooLarge {
        /// The size of its body.
        size: usize,
        /// The server's limit.
        limit: usize,
    },
    /// 1,024 commands or 1,048,576 requests are unsettled.
    #[error("too many are waiting for the server to settle them")]
    QueueFull,
    /// The footprint has too few or too many vertices, or one that is not finite.
    #[error("a footprint needs 3 to 16 vertices, all finite")]
    BadFootprint,
}
