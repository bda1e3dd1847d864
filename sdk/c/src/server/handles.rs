//! The numbers and points by which C names things.

/// A server. These rules hold for every kenning_server_ function, in place of those for a client.
///
/// Handles are numbers, and 0 is none. One whose server, entity, session, realm, link or ticket has gone gives
/// KENNING_ERROR_STALE, and never comes to name another. A handle means something only to the server that gave it.
///
/// kenning_server_error_message explains the last failure on your thread. A call that fails changes nothing, but a batch
/// makes the writes that it can.
///
/// Any thread may call, and one server's calls take turns. Pointers that you are given last until the call that each
/// one names, on any thread, or until the server is freed.
///
/// A call that lists things fills up to `capacity` of them, and gives how many there are, which may be more.
pub type KenningServer = u64;
/// An entity on a server. It is also the serial in a reference to it.
pub type KenningEntityId = u64;
/// An admitted client. It stays the same through a resume. It is good until the tick after its KENNING_SERVER_CLOSED
/// was polled, and calls with it in between do nothing.
pub type KenningSession = u64;
/// A realm. It is the realm id that clients are sent.
pub type KenningRealmId = u64;
/// A greeting, a command or a group request, which waits for your answer.
pub type KenningTicket = u64;
/// A connection of your own transport.
pub type KenningLink = u64;

/// A position, an offset, a direction or a velocity. A realm of two axes ignores z.
#[repr(C)]
#[derive(Clone, Copy, Default)]
#[allow(missing_docs, reason = "they are the axes")]
pub struct KenningPoint {
    pub x: f64,
    pub y: f64,
    pub z: f64,
}

impl From<KenningPoint> for [f64; 3] {
    fn from(KenningPoint { x, y, z }: KenningPoint) -> Self {
        [x, y, z]
    }
}

impl From<[f64; 3]> for KenningPoint {
    fn from([x, y, z]: [f64; 3]) -> Self {
        Self { x, y, z }
    }
}
