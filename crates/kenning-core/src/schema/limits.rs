//! The bounds on every queue, size and wait.

use serde::{Deserialize, Serialize};

macro_rules! limits {
    ($($(#[$doc:meta])* $name:ident = $default:literal from $least:literal,)*) => {
        /// Limits and timeouts. Each default is above honest use.
        #[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        #[non_exhaustive]
        pub struct Limits {
            $($(#[$doc])* #[doc = concat!("\n\nThe default is ", stringify!($default), ".")] pub $name: u32,)*
        }

        impl Default for Limits {
            fn default() -> Self {
                Self { $($name: $default,)* }
            }
        }

        impl Limits {
            /// The name and least value of each limit that is set too low.
            pub(crate) fn too_low(&self) -> impl Iterator<Item = (&'static str, u32)> {
                [$((stringify!($name), self.$name, $least),)*]
                    .into_iter()
                    .filter_map(|(name, value, least)| (value < least).then_some((name, least)))
            }
        }
    };
}

limits! {
    /// How many sessions there may be, those that wait for a resume included.
    sessions = 65_536 from 1,
    /// How many links may be waiting to greet or to be admitted.
    handshakes = 4_096 from 1,
    /// How many links one address may open a second, with five seconds' worth at once. Loopback is exempt.
    connections_per_address_per_second = 50 from 1,
    /// How long a link has to greet.
    greeting_ms = 5_000 from 1,
    /// How long the application has to admit or reject a greeting.
    admission_ms = 8_000 from 1,
    /// How long a link may send nothing before it counts as lost. Clients answer a ping each second.
    silence_ms = 10_000 from 2_000,
    /// How long a session whose link was lost can be resumed. With 0 it ends at once.
    resume_ms = 60_000 from 0,
    /// The largest message that a client may send.
    message_bytes = 65_536 from 1_024,
    /// How much a client may send a second, with four seconds' worth at once. Past it the link is closed.
    inbound_bytes_per_second = 262_144 from 4_096,
    /// How many commands of all kinds a session may send a second, with a second's worth at once.
    commands_per_second = 1_000 from 1,
    /// How many of one session's commands may wait for the application, deferred ones included.
    waiting_commands = 1_024 from 1,
    /// How long a session's inputs may wait for their ticks. Past it the oldest are dropped.
    input_buffer_ms = 300 from 1,
    /// How far into the past a command or an input can have been drawn, and rewound archetypes are kept.
    rewind_ms = 500 from 0,
    /// How much earlier a client may claim to have drawn than its round trip, its jitter and its cadence explain. Raise
    /// it by any render delay that your clients fix.
    rewind_slack_ms = 100 from 0,
    /// How many server events may wait for the application before links, commands and requests are turned away.
    waiting_events = 1_048_576 from 1,
    /// How long the application has to allow or deny a subscription request.
    request_ms = 5_000 from 1,
    /// How long a frame may go unacknowledged before the session is skipped. Keep it above the round trip.
    in_flight_ms = 500 from 1,
    /// How many bytes may go unacknowledged before the session is skipped.
    in_flight_bytes = 8_388_608 from 1,
    /// How long a frame may go unacknowledged before the link is dropped. The session can then resume.
    stall_ms = 3_000 from 1,
    /// The largest frame. A larger one becomes a reset, which fills more slowly if it must. An entity or reliable
    /// events that fit no frame close the session.
    frame_bytes = 16_777_216 from 1_024,
    /// How many entities a tick may bring to all the sessions that have just joined, resumed or come out of a long stall.
    /// The others wait their turn. With over 1,000 sessions it is for each 1,000.
    arrival_enters = 20_000 from 1,
    /// How many bytes of events and refusals a session may be owed. Past it best-effort events are dropped, and
    /// if that is not enough the session is closed.
    owed_bytes = 4_194_304 from 1_024,
    /// How many bytes of events the application may emit in a tick.
    event_bytes_per_tick = 67_108_864 from 1_024,
    /// How many entities may be pinned to a session.
    pins = 128 from 0,
    /// How many entities may be hidden from a session by name.
    hidden = 1_024 from 0,
    /// How many viewpoints a session may have besides its own.
    viewpoints = 8 from 0,
    /// How many entities may be attached to one, directly or through others.
    descendants = 4_096 from 0,
    /// How many wide entities a realm may have.
    wide_entities = 1_024 from 0,
    /// How many times a second each session is matched against wide entities.
    wide_match_hz = 4 from 1,
    /// How many ticks a realm keeps its replication state after its last session has left.
    realm_linger_ticks = 64 from 1,
    /// How many writes from other threads may wait for the next tick.
    queued_writes = 4_194_304 from 1,
}
