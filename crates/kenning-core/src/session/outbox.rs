//! What a tick hands to the transport.

use std::ops::Range;
use std::slice;

use super::writer::FrameWriter;
use crate::base::memory::Recycled;
use crate::base::{Link, LinkKey};

/// Bytes for some links: for each, a stretch of its stream and any datagrams.
#[derive(Default)]
pub(super) struct Output {
    pub bytes: Recycled<u8>,
    pub stretches: Recycled<(LinkKey, Channel, Range<usize>)>,
}

impl Output {
    pub fn clear(&mut self) {
        self.bytes.recycle();
        self.stretches.recycle();
    }
}

/// How bytes must travel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Channel {
    /// On the link's reliable, ordered stream.
    Reliable,
    /// As one datagram, which may be lost, repeated or reordered. Drop it if it cannot be sent at once. Only a link with a
    /// [datagram size](crate::Server::set_datagram_size) has these.
    Datagram,
}

/// A link's part of its stream for a tick, or one of its datagrams.
#[derive(Clone, Copy, Debug)]
pub struct Outgoing<'a> {
    link: Link,
    bytes: &'a [u8],
    channel: Channel,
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
        self.channel
    }

    /// Whether to close the link once they are written. The server has already forgotten it.
    pub fn is_last(&self) -> bool {
        self.is_last
    }
}

/// A tick's output. A link has at most one reliable [`Outgoing`], which its datagrams follow. Sessions have moved on as if
/// all of it is written, so write all of it. A transport that is falling behind says so with [`Server::set_congested`](crate::Server::set_congested).
#[must_use = "the sessions count these bytes as sent"]
pub struct Outbox<'a> {
    bytes: &'a [u8],
    stretches: slice::Iter<'a, (LinkKey, Channel, Range<usize>)>,
    is_last: bool,
    writers: slice::Iter<'a, FrameWriter>,
}

impl<'a> Outbox<'a> {
    pub(crate) fn empty() -> Self {
        Self { bytes: &[], stretches: [].iter(), is_last: false, writers: [].iter() }
    }

    pub(super) fn new(farewells: &'a Output, writers: &'a [FrameWriter]) -> Self {
        Self { bytes: &farewells.bytes, stretches: farewells.stretches.iter(), is_last: true, writers: writers.iter() }
    }
}

impl<'a> Iterator for Outbox<'a> {
    type Item = Outgoing<'a>;

    #[inline]
    fn next(&mut self) -> Option<Outgoing<'a>> {
        loop {
            if let Some(&(link, channel, ref range)) = self.stretches.next() {
                return Some(Outgoing {
                    link: Link(link),
                    bytes: &self.bytes[range.clone()],
                    channel,
                    is_last: self.is_last,
                });
            }
            let output = &self.writers.next()?.output;
            (self.bytes, self.stretches, self.is_last) = (&output.bytes, output.stretches.iter(), false);
        }
    }
}
