//! The camera's footprint, sent no faster than the server takes it.

use std::time::Duration;

use kenning_wire::message::FOOTPRINT_VERTICES;
use kenning_wire::message::{Applied, ClientMessage};
use smallvec::SmallVec;

use crate::SendError;

const INTERVAL: Duration = Duration::from_millis(200);
const MAX_VERTICES: usize = *FOOTPRINT_VERTICES.end();

#[derive(Default)]
pub struct Footprint {
    axes: u8,
    vertices: SmallVec<[[f64; 3]; MAX_VERTICES]>,
    unsent: bool,
    allowed_at: Duration,
}

impl Footprint {
    pub fn set(&mut self, axes: u8, vertices: impl Iterator<Item = [f64; 3]>) -> Result<(), SendError> {
        let vertices: SmallVec<[[f64; 3]; MAX_VERTICES]> = vertices.take(MAX_VERTICES + 1).collect();
        let is_finite = vertices.as_flattened().iter().all(|coordinate| coordinate.is_finite());
        if !is_finite || !FOOTPRINT_VERTICES.contains(&vertices.len()) {
            return Err(SendError::BadFootprint);
        }
        (self.axes, self.vertices, self.unsent) = (axes, vertices, true);
        Ok(())
    }

    pub fn forget(&mut self) {
        self.vertices.clear();
        self.unsent = false;
    }

    /// The latest may not have been taken, and a camera at rest would never replace it.
    pub fn resend(&mut self) {
        self.unsent = !self.vertices.is_empty();
    }

    pub fn due_at(&self) -> Option<Duration> {
        self.unsent.then_some(self.allowed_at)
    }

    pub fn write(&mut self, applied: Applied, now: Duration, out: &mut Vec<u8>) {
        if self.unsent && now >= self.allowed_at {
            ClientMessage::Footprint { applied, axes: self.axes, vertices: self.vertices.to_vec() }.put(out);
            (self.unsent, self.allowed_at) = (false, now.saturating_add(INTERVAL));
        }
    }
}
