//! Whole messages and datagrams that have arrived and are not yet applied.

use std::collections::VecDeque;
use std::mem;
use std::time::Duration;

use kenning_wire::stream::{MAX_SERVER_BODY, Reassembly};

use crate::DisconnectCause;

pub struct Arrival {
    length: usize,
    /// With its length prefix.
    pub wire_bytes: usize,
    pub at: Duration,
    pub is_datagram: bool,
}

#[derive(Default)]
pub struct Inbox {
    reassembly: Reassembly,
    partial_wire_bytes: usize,
    bodies: Vec<u8>,
    consumed: usize,
    arrivals: VecDeque<Arrival>,
    /// Why nothing more will come. It waits its turn, since the messages before it may hold a Close.
    ending: Option<DisconnectCause>,
}

impl Inbox {
    pub fn receive(&mut self, mut input: &[u8], at: Duration, max_bytes: usize) {
        self.drop_consumed();
        while self.ending.is_none() && !input.is_empty() {
            let (before, buffered) = (input.len(), self.buffered());
            let message = self.reassembly.next(&mut input, MAX_SERVER_BODY);
            self.partial_wire_bytes += before - input.len();
            match message {
                Ok(Some(body)) if buffered + body.len() > max_bytes => self.ending = Some(DisconnectCause::Backlog),
                Ok(Some(body)) => {
                    self.bodies.extend_from_slice(body);
                    let wire_bytes = mem::take(&mut self.partial_wire_bytes);
                    self.arrivals.push_back(Arrival { length: body.len(), wire_bytes, at, is_datagram: false });
                }
                Ok(None) => {}
                Err(malformed) => self.ending = Some(DisconnectCause::Failed(malformed.into())),
            }
        }
    }

    /// One that finds the buffer half full is lost, which leaves room for the stream.
    pub fn receive_datagram(&mut self, datagram: &[u8], at: Duration, max_bytes: usize) {
        self.drop_consumed();
        if self.ending.is_none() && self.buffered() + datagram.len() <= max_bytes / 2 {
            self.bodies.extend_from_slice(datagram);
            self.arrivals.push_back(Arrival {
                length: datagram.len(),
                wire_bytes: datagram.len(),
                at,
                is_datagram: true,
            });
        }
    }

    fn drop_consumed(&mut self) {
        if self.consumed >= self.bodies.len() / 2 {
            self.bodies.drain(..mem::take(&mut self.consumed));
        }
    }

    fn buffered(&self) -> usize {
        self.bodies.len() - self.consumed + self.arrivals.len() * size_of::<Arrival>()
    }

    pub fn end(&mut self) {
        self.ending.get_or_insert(DisconnectCause::Lost);
    }

    pub fn is_empty(&self) -> bool {
        self.arrivals.is_empty() && self.ending.is_none()
    }

    pub fn next(&mut self) -> Result<Option<(&[u8], Arrival)>, DisconnectCause> {
        let Some(arrival) = self.arrivals.pop_front() else {
            return self.ending.take().map_or(Ok(None), Err);
        };
        let start = self.consumed;
        self.consumed += arrival.length;
        Ok(Some((&self.bodies[start..self.consumed], arrival)))
    }
}
