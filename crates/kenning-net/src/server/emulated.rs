//! A socket behind an emulated link, in both directions.

use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::BytesMut;
use futures_util::FutureExt;
use kenning_emulator::Duplex;
use tokio::time::{Instant, Sleep};

use crate::socket::{self, Ended, Kind, Socket, Take};

/// How much may be on its way in each direction. It plays the part of the system's buffers.
const WINDOW_BYTES: usize = 1 << 20;
/// The most of the stream that is put in or taken out at once.
const BATCH_BYTES: usize = 64 << 10;
/// So that a flood on one link does not hold up the others.
const READS_A_POLL: usize = 4;

pub struct Emulated {
    socket: Box<dyn Socket>,
    link: Duplex,
    started: Instant,
    up_timer: Pin<Box<Sleep>>,
    down_timer: Pin<Box<Sleep>>,
    /// What has come out of the link, and the socket has had no room for.
    unsent: BytesMut,
    is_full: bool,
    /// The peer has gone, though its last bytes may still be on their way.
    has_ended: bool,
}

impl Emulated {
    pub fn new(socket: Box<dyn Socket>, link: Duplex) -> Self {
        let [up_timer, down_timer] = [(); 2].map(|()| Box::pin(tokio::time::sleep(Duration::ZERO)));
        let (unsent, is_full, has_ended) = Default::default();
        Self { socket, link, started: Instant::now(), up_timer, down_timer, unsent, is_full, has_ended }
    }

    /// Writes what is due, and asks to be woken when more is.
    fn pass_down(&mut self, cx: &mut Context<'_>, now: Duration) {
        loop {
            while self.unsent.len() < BATCH_BYTES
                && let Some(packet) = self.link.down.receive(now)
            {
                if packet.kind == Kind::Stream {
                    self.unsent.extend_from_slice(&packet.bytes);
                } else {
                    // What came before it goes before it.
                    self.flush(cx);
                    self.socket.send_datagram(cx, &packet.bytes);
                }
            }
            let has_more = self.unsent.len() >= BATCH_BYTES;
            self.flush(cx);
            if self.is_full || !has_more {
                break;
            }
        }
        // What is overdue is waiting for the socket, which wakes us itself.
        let due = self.link.down.wake_at().filter(|at| *at > now);
        wake_at(&mut self.down_timer, due.map(|at| self.started + at), cx);
    }

    fn flush(&mut self, cx: &mut Context<'_>) {
        if self.is_full || !self.unsent.is_empty() {
            self.is_full = socket::poll_drain(&mut *self.socket, cx, &mut self.unsent).is_pending();
        }
    }

    /// Puts what the peer has sent on its way.
    fn take_in(&mut self, cx: &mut Context<'_>, now: Duration) {
        for _ in 0..READS_A_POLL {
            let up = &mut self.link.up;
            if self.has_ended || up.held() >= WINDOW_BYTES {
                return;
            }
            // The window keeps it far from full.
            let mut send = |kind, bytes: &[u8]| match kind {
                Kind::Stream => _ = up.send_stream(bytes, now),
                Kind::Datagram => up.send_datagram(bytes, now),
            };
            let Poll::Ready(outcome) = self.socket.poll_read(cx, &mut send) else { return };
            self.has_ended = outcome.is_err();
        }
        cx.waker().wake_by_ref();
    }
}

fn wake_at(timer: &mut Pin<Box<Sleep>>, at: Option<Instant>, cx: &mut Context<'_>) {
    let Some(at) = at else { return };
    timer.as_mut().reset(at);
    if timer.poll_unpin(cx).is_ready() {
        cx.waker().wake_by_ref();
    }
}

impl Socket for Emulated {
    fn poll_read(&mut self, cx: &mut Context<'_>, take: Take<'_>) -> Poll<Result<(), Ended>> {
        let now = self.started.elapsed();
        self.take_in(cx, now);
        let packet = self.link.up.receive(now);
        let was_blocked = self.link.down.held() >= WINDOW_BYTES;
        self.pass_down(cx, now);
        if was_blocked && self.link.down.held() < WINDOW_BYTES {
            cx.waker().wake_by_ref();
        }
        match packet {
            Some(packet) => take(packet.kind, &packet.bytes),
            None if self.has_ended && !self.link.up.holds_stream() => return Poll::Ready(Err(Ended)),
            None => {
                wake_at(&mut self.up_timer, self.link.up.wake_at().map(|at| self.started + at), cx);
                return Poll::Pending;
            }
        }
        Poll::Ready(Ok(()))
    }

    fn poll_write(&mut self, cx: &mut Context<'_>, bytes: &mut &[u8]) -> Poll<()> {
        let now = self.started.elapsed();
        loop {
            self.pass_down(cx, now);
            if bytes.is_empty() {
                return Poll::Ready(());
            }
            if self.link.down.held() >= WINDOW_BYTES {
                return Poll::Pending;
            }
            let batch;
            (batch, *bytes) = bytes.split_at(bytes.len().min(BATCH_BYTES));
            _ = self.link.down.send_stream(batch, now);
        }
    }

    fn poll_close(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        self.pass_down(cx, self.started.elapsed());
        if self.is_full || self.link.down.holds_stream() { Poll::Pending } else { self.socket.poll_close(cx) }
    }

    fn send_datagram(&mut self, cx: &mut Context<'_>, bytes: &[u8]) {
        if self.link.down.held() < WINDOW_BYTES {
            self.link.down.send_datagram(bytes, self.started.elapsed());
            // The read that follows passes it on, or sets the timer for it.
            cx.waker().wake_by_ref();
        }
    }

    fn datagram_size(&self) -> usize {
        self.socket.datagram_size().min(self.link.down.conditions().largest_datagram())
    }

    fn is_jammed(&self) -> bool {
        self.link.down.held() >= WINDOW_BYTES || self.socket.is_jammed()
    }
}
