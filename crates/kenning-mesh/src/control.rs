//! What a node and its bus tell each other. The application carries it, among the messages.

use std::sync::Arc;
use std::time::Duration;

use kenning_wire::codec::{Decoded, Malformed};
use serde::{Deserialize, Serialize};

use crate::{Declarations, MeshError, Plan};

/// In place of a message's version.
const MARK: u8 = u8::MAX;

/// From a bus to its node.
#[derive(Serialize, Deserialize)]
pub(crate) enum Control {
    Plan(Plan),
    /// Some that other nodes may have, in JSON, since their serde form leaves fields out.
    Declarations(String),
    /// How long the last turn of the node's loop took.
    Busy(Duration),
    Drain,
}

impl Control {
    pub fn of_declarations(declarations: &Declarations) -> Self {
        Self::Declarations(declarations.to_json().to_string())
    }

    pub fn put(&self, out: &mut Vec<u8>) {
        out.clear();
        out.push(MARK);
        *out = postcard::to_extend(self, std::mem::take(out)).expect("it is plain data");
    }

    pub fn is_one(bytes: &[u8]) -> bool {
        bytes.first() == Some(&MARK)
    }

    pub fn read(bytes: &[u8]) -> Decoded<Self> {
        postcard::from_bytes(&bytes[1..]).map_err(|_| Malformed("the bus's word cannot be read"))
    }
}

/// Has a node learn the declarations of a [`Control`].
pub(crate) fn learn(json: &str, learn: impl FnOnce(&Declarations) -> Result<(), MeshError>) -> Decoded<()> {
    let declarations = serde_json::from_str(json).map_err(|_| Malformed("declarations cannot be read"))?;
    learn(&declarations).map_err(|_| Malformed("declarations differ by more than an addition"))
}

/// How a node is doing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Vitals {
    /// The number of its last tick.
    pub tick: u64,
    /// How long a turn of its loop has lately taken, in milliseconds.
    pub tick_ms: f64,
    /// A worker's own entities, or all that a gateway has been sent.
    pub entities: usize,
    /// A worker's ghosts.
    pub ghosts: usize,
    /// Its sessions.
    pub sessions: usize,
    /// Whether it is handing all that it has to the others.
    pub is_draining: bool,
    /// The hash of its declarations.
    pub(crate) declarations: u64,
}

/// From a node to its bus, with each tick.
#[derive(Debug, Default)]
pub(crate) struct NodeReport {
    pub vitals: Vitals,
    pub proposal: Option<Plan>,
    /// The version that a worker has.
    pub plan: Option<Arc<Plan>>,
    pub is_drained: bool,
}
