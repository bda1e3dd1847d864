//! The conditions that a `link` op asks for.

use std::time::Duration;

use anyhow::{Context, Result};
use kenning::emulator::Conditions;

use crate::script::op::LinkConditions;

/// `seed` is for an op that gives none.
pub fn conditions(op: &LinkConditions, seed: u64) -> Result<Conditions> {
    let time = |key, ms: f64| {
        Duration::try_from_secs_f64(ms / 1000.0).ok().with_context(|| format!("`{key}` must be from 0 to 60,000"))
    };
    let conditions = Conditions::new()
        .delay(time("delay_ms", op.delay_ms)?)
        .jitter(time("jitter_ms", op.jitter_ms)?)
        .loss(op.loss)
        .burst(op.burst.unwrap_or(1.0))
        .duplicates(op.duplicates)
        .reordering(op.reordering)
        .seed(op.seed.unwrap_or(seed));
    conditions.check()?;
    Ok(if op.datagrams { conditions } else { conditions.datagram_size(0) })
}
