//! The numbered reasons that travel in closes, refusals and answers.

use std::fmt;

/// The lowest code that an application may use. Those below are the engine's.
pub const FIRST_APPLICATION_CODE: u32 = 100;

macro_rules! codes {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $code:literal => $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $(#[doc = concat!("Code ", $code, ": ", $text, ".")] $variant,)*
            /// Any other code. From 100 up, it is the application's.
            #[non_exhaustive]
            Other {
                /// The number that travelled.
                code: u32,
            },
        }

        impl $name {
            /// The number that travels.
            pub fn code(self) -> u32 {
                match self {
                    $(Self::$variant => $code,)*
                    Self::Other { code } => code,
                }
            }

            /// What a number means.
            pub fn from_code(code: u32) -> Self {
                match code {
                    $($code => Self::$variant,)*
                    _ => Self::Other { code },
                }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self {
                    $(Self::$variant => f.write_str($text),)*
                    Self::Other { code } => write!(f, "code {code}"),
                }
            }
        }
    };
}

codes! {
    /// Why the server closed a link.
    CloseReason {
        Version = 1 => "the protocol versions differ",
        Rejected = 2 => "the application rejected the greeting",
        HandshakeTimeout = 3 => "the handshake took too long",
        Malformed = 4 => "the client sent malformed input",
        Abuse = 5 => "the client kept passing a limit",
        Stalled = 6 => "frames went unacknowledged for too long",
        Kicked = 7 => "the application kicked the session",
        Full = 8 => "the server is full",
        Shutdown = 9 => "the server is shutting down",
        Overflow = 10 => "the session was owed more than its limit",
        Replaced = 11 => "the session was resumed on another link",
    }
}

impl CloseReason {
    /// Whether a client should try again with a new session.
    pub fn invites_reconnect(self) -> bool {
        matches!(self, Self::HandshakeTimeout | Self::Stalled | Self::Full | Self::Shutdown | Self::Overflow)
    }
}

codes! {
    /// Why a command, a subscription request or a footprint was turned away.
    Refusal {
        Rate = 1 => "it came too fast",
        Role = 2 => "the session's role may not send it",
        RealmChanged = 3 => "the session has changed realm",
        Invalid = 4 => "the server takes no such request from this session",
        Busy = 5 => "too many are waiting for the application",
        Degenerate = 6 => "the footprint is degenerate",
    }
}

codes! {
    /// Why a subscription request was answered with no.
    Denial {
        Denied = 1 => "the application denied it",
        NotInProfile = 2 => "the set is not in the session's profile",
        GroupLimit = 3 => "the session is at its group limit",
        Unsubscribed = 4 => "the client unsubscribed before the group was complete",
    }
}
