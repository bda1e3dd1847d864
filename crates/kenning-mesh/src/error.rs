//! Why a node cannot join a mesh, or stay in it.

use kenning_core::SchemaError;

/// Why a node cannot join a mesh, or stay in it.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum MeshError {
    /// The schema has mistakes.
    #[error(transparent)]
    Schema(#[from] SchemaError),
    /// The layout has a mistake, or lacks the worker.
    #[error("the mesh's layout: {0}")]
    Layout(String),
    /// The bus's configuration has a mistake.
    #[error("{0}")]
    Config(String),
    /// No connection could be made.
    #[error("cannot reach NATS at {address}: {cause}. Start the server, or correct the URL")]
    #[non_exhaustive]
    Unreachable {
        /// Its host and port.
        address: String,
        /// What went wrong.
        cause: String,
    },
    /// The server turned the credentials down.
    #[error("NATS at {address} refused the credentials: give a user and password, a token or a file that it accepts")]
    #[non_exhaustive]
    Credentials {
        /// Its host and port.
        address: String,
    },
    /// The key-value bucket cannot be used.
    #[error("cannot use the mesh's bucket: {0}")]
    Bucket(String),
    /// Something in the bucket cannot be read.
    #[error("cannot read {key:?} in the mesh's bucket: {cause}")]
    #[non_exhaustive]
    Stored {
        /// Its key.
        key: String,
        /// What is wrong with it.
        cause: String,
    },
    /// The mesh is running with other declarations.
    #[error(
        "this node's declarations differ from the mesh's at {0}, by more than an addition: run the same ones on every \
         worker. To change them so, stop all the workers first, and restart the gateways once a new one has started"
    )]
    Declarations(String),
    /// A live worker has the shards.
    #[error("the shards of worker {0:?} are already owned by a live process: stop it, or start this one as a standby")]
    Owned(String),
    /// No gateway slot is free.
    #[error("all {0} gateway slots are taken")]
    NoSlot(usize),
    /// The worker has been drained, and has no place any more.
    #[error("this worker has been drained")]
    Drained,
    /// A node cannot be drained.
    #[error("cannot drain {0}")]
    Undrainable(String),
    /// Another process has taken this one's place.
    #[error("another process has claimed {0}, since this one was out of touch for too long")]
    Replaced(String),
}
