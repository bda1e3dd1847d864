//! A client's latest footprint, and the one in force.

use std::sync::Arc;
use std::time::Duration;

use kenning_wire::codes::Refusal;

use crate::base::geometry::Metric;
use crate::base::{Rate, TokenBucket};
use crate::interest::Hull;
use crate::schema::rules::Observer;

/// The depth forgives a footprint that the network delayed.
const PACE: Rate = Rate { per_second: 5.0, depth: 2.0 };

#[derive(Debug, Default)]
pub(super) struct Footprint {
    /// One that comes too soon waits for its turn, so the latest always takes effect.
    pub offered: Option<Vec<[f64; 3]>>,
    accepted: Vec<[f64; 3]>,
    pace: TokenBucket,
    pub hull: Option<Arc<Hull>>,
}

impl Footprint {
    /// Makes the hull for this tick. An interest that starts over may have another maximum edge.
    pub fn update(
        &mut self,
        observer: Observer,
        metric: &Metric,
        starts_over: bool,
        now: Duration,
    ) -> Result<(), Refusal> {
        let Observer::Footprint { max_edge, .. } = observer else {
            return self.offered.take().map_or(Ok(()), |_| Err(Refusal::Invalid));
        };
        if starts_over {
            self.hull = Hull::new(&self.accepted, max_edge, metric).map(Arc::new);
        }
        if let Some(vertices) = self.offered.take_if(|_| self.pace.take(1.0, PACE, now)) {
            self.hull = Some(Hull::new(&vertices, max_edge, metric).ok_or(Refusal::Degenerate)?.into());
            self.accepted = vertices;
        }
        Ok(())
    }
}
