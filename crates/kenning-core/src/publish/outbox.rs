//! What a tick hands to the transport.

use std::ops::Range;
use std::slice;

use super::{Parcel, Shard};
use crate::handles::{Link, LinkKey};

/// How bytes must travel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Channel {
    /// On the link's reliable, ordered stream.
    Reliable,
}

/// All that one link is sent in a tick.
#[derive(Clone, Copy, Debug)]
pub struct Outgoing<'a> {
    link: Link,
    bytes: &'a [u8],
    is_last: bool,
}

impl<'a> Outgoing<'a> {
    /// The link to write to.
    pub fn link(&self) -> Link {
        self.link
    }

    /// Whole messages. They can be empty only when the link is to be closed.
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// How they must travel.
    pub fn channel(&self) -> Channel {
        Channel::Reliable
    }

    /// Whether to close the link once they are written. The server has already forgotten it.
    pub fn is_last(&self) -> bool {
        self.is_last
    }
}

/// A tick's output, with at most one [`Outgoing`] for each link. Sessions have moved on as if all of it is written, so
/// write all of it. A transport that is falling behind says so with [`Server::set_congested`](crate::Server::set_congested).
#[must_use = "the sessions count these bytes as sent"]
pub struct Outbox<'a> {
    bytes: &'a [u8],
    stretches: slice::Iter<'a, (LinkKey, Range<usize>)>,
    is_last: bool,
    shards: slice::Iter<'a, Shard>,
}

impl<'a> Outbox<'a> {
    pub(crate) fn new(farewells: &'a Parcel, shards: &'a [Shard]) -> Self {
        Self { bytes: &farewells.bytes, stretches: farewells.stretches.iter(), is_last: true, shards: shards.iter() }
    }
}

impl<'a> Iterator for Outbox<'a> {
    type Item = Outgoing<'a>;

    #[inline]
    fn next(&mut self) -> Option<Outgoing<'a>> {
        loop {
            if let Some((link, range)) = self.stretches.next() {
                return Some(Outgoing { link: Link(*link), bytes: &self.bytes[range.clone()], is_last: self.is_last });
            }
            let parcel = &self.shards.next()?.parcel;
            (self.bytes, self.stretches, self.is_last) = (&parcel.bytes, parcel.stretches.iter(), false);
        }
    }
}
