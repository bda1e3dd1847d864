//! A server on the host's own transport.

use std::ffi::c_char;
use std::time::Duration;

use foldhash::HashSet;
use kenning::{Channel, Link, Outbox, Server};
use kenning_wire::excerpt::excerpt;

use super::arguments::optional_text;
use super::handles::*;
use super::lifecycle::{Embedded, Transport};
use super::registry::{call, give};
use crate::boundary::{array, one, output};
use crate::status::*;

/// A link's part of its stream for a tick, or one of its datagrams.
#[repr(C)]
pub struct KenningOutgoing {
    /// The link to write to.
    pub link: KenningLink,
    /// What to write.
    pub bytes: *const u8,
    /// It is 0 only when the link is to be closed.
    pub length: usize,
    /// Whether it is a datagram. Drop one that cannot be sent at once.
    pub is_datagram: bool,
    /// Whether to close the link once it is written. Its handle is stale already.
    pub is_last: bool,
}

#[derive(Default)]
pub(crate) struct OwnLinks {
    /// The engine ignores a stale link, where C is promised an error.
    open: HashSet<Link>,
    /// The last tick's, copied since later calls may move the engine's.
    bytes: Vec<u8>,
    outgoing: Vec<KenningOutgoing>,
}

// SAFETY: its pointers are into its own bytes, and only C follows them.
unsafe impl Send for OwnLinks {}

impl OwnLinks {
    pub fn keep(&mut self, outbox: Outbox<'_>) {
        self.bytes.clear();
        self.outgoing.clear();
        for it in outbox {
            self.bytes.extend_from_slice(it.bytes());
            self.outgoing.push(KenningOutgoing {
                link: it.link().to_bits(),
                bytes: std::ptr::null(),
                length: it.bytes().len(),
                is_datagram: it.channel() == Channel::Datagram,
                is_last: it.is_last(),
            });
            if it.is_last() {
                self.open.remove(&it.link());
            }
        }
        let mut next = self.bytes.as_ptr();
        for it in &mut self.outgoing {
            (it.bytes, next) = (next, next.wrapping_add(it.length));
        }
    }
}

fn listening() -> Failure {
    fail(KENNING_ERROR_STATE, "this call is for your own transport, and the server has listened")
}

fn on_link(
    server: KenningServer,
    link: KenningLink,
    work: impl FnOnce(&mut Server, &mut OwnLinks, Link) -> Outcome,
) -> KenningStatus {
    let link = Link::from_bits(link);
    call(server, |Embedded { engine, transport, .. }| match transport {
        Transport::Own(links) if links.open.contains(&link) => work(engine, links, link),
        Transport::Sockets(_) => Err(listening()),
        _ => Err(fail(KENNING_ERROR_STALE, format_args!("{link:?} is closed"))),
    })
}

/// In place of kenning_server_listen: notes a new connection of your own transport. Any reliable, ordered stream will do.
///
/// `address` is the client's IP address, and is optional. `entropy` is 16 bytes that must be secret and random, since they
/// become the token that resumes the session.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_server_open_link(
    server: KenningServer,
    address: *const c_char,
    entropy: *const u8,
    link: *mut KenningLink,
) -> KenningStatus {
    let link = unsafe { output(link) };
    give(server, link, |Embedded { engine, transport, .. }| {
        let no_address = |text| fail(KENNING_ERROR_ARGUMENT, format_args!("{:?} is no IP address", excerpt(text)));
        let (address, entropy) = unsafe { (optional_text(address)?, one(entropy.cast::<[u8; 16]>())?) };
        let address = address.map(|text| text.parse().map_err(|_| no_address(text))).transpose()?;
        if matches!(transport, Transport::None) {
            *transport = Transport::Own(OwnLinks::default());
        }
        let Transport::Own(links) = transport else { return Err(listening()) };
        let link = engine.open_link(address, *entropy);
        links.open.insert(link);
        Ok(link.to_bits())
    })
}

/// Takes bytes that arrived on a link, cut anywhere. Bad ones close that link with a reason.
///
/// `after_tick_us` is how long after you sent the last tick's output they came. If you do not know, pass 0, and round trips
/// are rounded down to whole ticks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_server_receive(
    server: KenningServer,
    link: KenningLink,
    bytes: *const u8,
    length: usize,
    after_tick_us: u64,
) -> KenningStatus {
    on_link(server, link, |engine, _, link| {
        engine.receive_timed(link, unsafe { array(bytes, length) }?, Duration::from_micros(after_tick_us));
        Ok(())
    })
}

/// Says that a link also has datagrams, which hold up to this many bytes. Under 512 it has none.
#[unsafe(no_mangle)]
pub extern "C" fn kenning_server_set_datagram_size(
    server: KenningServer,
    link: KenningLink,
    bytes: usize,
) -> KenningStatus {
    on_link(server, link, |engine, _, link| {
        engine.set_datagram_size(link, bytes);
        Ok(())
    })
}

/// The same as kenning_server_receive, for one whole datagram. They may be lost, repeated or reordered.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_server_receive_datagram(
    server: KenningServer,
    link: KenningLink,
    bytes: *const u8,
    length: usize,
    after_tick_us: u64,
) -> KenningStatus {
    on_link(server, link, |engine, _, link| {
        engine.receive_datagram(link, unsafe { array(bytes, length) }?, Duration::from_micros(after_tick_us));
        Ok(())
    })
}

/// Says that you have passed in all that came up to this long after you sent the last tick's output. Without that, inputs
/// wait up to a tick longer than they need to.
#[unsafe(no_mangle)]
pub extern "C" fn kenning_server_note_read(server: KenningServer, after_tick_us: u64) -> KenningStatus {
    call(server, |Embedded { engine, transport, .. }| {
        if matches!(transport, Transport::Sockets(_)) {
            return Err(listening());
        }
        engine.note_read(Duration::from_micros(after_tick_us));
        Ok(())
    })
}

/// Notes whether a link is backed up. While it is, its session is skipped.
#[unsafe(no_mangle)]
pub extern "C" fn kenning_server_set_congested(
    server: KenningServer,
    link: KenningLink,
    is_congested: bool,
) -> KenningStatus {
    on_link(server, link, |engine, _, link| {
        engine.set_congested(link, is_congested);
        Ok(())
    })
}

/// Notes that a connection has ended. Its session waits to be resumed.
#[unsafe(no_mangle)]
pub extern "C" fn kenning_server_link_lost(server: KenningServer, link: KenningLink) -> KenningStatus {
    on_link(server, link, |engine, links, link| {
        engine.link_lost(link);
        links.open.remove(&link);
        Ok(())
    })
}

/// Gives what the last tick has for your links. Write all of it, in order. It lasts until the next tick.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_server_outgoing(
    server: KenningServer,
    outgoing: *mut *const KenningOutgoing,
    count: *mut usize,
) -> KenningStatus {
    let (outgoing, count) = unsafe { (output(outgoing), output(count)) };
    call(server, |embedded| {
        let (outgoing, count) = (outgoing?, count?);
        let all = match &embedded.transport {
            Transport::None => &[][..],
            Transport::Own(links) => &links.outgoing,
            Transport::Sockets(_) => return Err(listening()),
        };
        outgoing.write(all.as_ptr());
        count.write(all.len());
        Ok(())
    })
}
