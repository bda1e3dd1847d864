//! Error numbers.

use std::ffi::CString;

use kenning_client::SendError;
use kenning_net::NetError;

/// KENNING_OK, or a KENNING_ERROR_ number.
pub type KenningStatus = i32;

/// The call did what it says.
pub const KENNING_OK: i32 = 0;
/// A pointer is null.
pub const KENNING_ERROR_NULL: i32 = 1;
/// An argument is not allowed, such as a bad URL, a wrong `size` or too small a buffer.
pub const KENNING_ERROR_ARGUMENT: i32 = 2;
/// An index or a row is past the end.
pub const KENNING_ERROR_INDEX: i32 = 3;
/// There is no such name, or no such entity is held.
pub const KENNING_ERROR_NOT_FOUND: i32 = 4;
/// The field does not travel that way or to this session, the archetype has no position, or the entity has no
/// parent. That is not the same as zero.
pub const KENNING_ERROR_ABSENT: i32 = 5;
/// A value or a column is of another type than its field, or a value is outside its range or cap.
pub const KENNING_ERROR_VALUE: i32 = 6;
/// The client was not started, was started twice, or was not started in a way that allows this call. Or a
/// prediction's callback has done more than read. Or a server's call does not suit how it gets its links.
pub const KENNING_ERROR_STATE: i32 = 7;
/// No session is open or waiting to be resumed.
pub const KENNING_ERROR_NO_SESSION: i32 = 8;
/// 1,024 commands or 1,048,576 requests are unsettled, or a bare link has 1 MiB unsent.
pub const KENNING_ERROR_QUEUE_FULL: i32 = 9;
/// The command or the input is larger than the server takes.
pub const KENNING_ERROR_TOO_LARGE: i32 = 10;
/// The system gave no thread or no random numbers, or would not let a server listen on an address.
pub const KENNING_ERROR_SYSTEM: i32 = 11;
/// A fault in this library. Every later call fails likewise, so free the client or the server.
pub const KENNING_ERROR_INTERNAL: i32 = 12;
/// A server's handle names something that has gone, or that never was.
pub const KENNING_ERROR_STALE: i32 = 13;
/// A server has reached one of its limits.
pub const KENNING_ERROR_LIMIT: i32 = 14;
/// A world or a realm is declared wrongly. The message has a line for each mistake.
pub const KENNING_ERROR_DECLARATION: i32 = 15;

#[derive(Debug)]
pub(crate) struct Failure {
    pub status: KenningStatus,
    pub message: String,
}

pub(crate) type Outcome<T = ()> = Result<T, Failure>;

pub(crate) fn fail(status: KenningStatus, message: impl ToString) -> Failure {
    Failure { status, message: message.to_string() }
}

pub(crate) fn no_such(what: &str, index: u32) -> Failure {
    fail(KENNING_ERROR_INDEX, format_args!("there is no {what} number {index}"))
}

impl From<SendError> for Failure {
    fn from(error: SendError) -> Self {
        let status = match error {
            SendError::NoSession => KENNING_ERROR_NO_SESSION,
            SendError::Unknown(_) => KENNING_ERROR_INDEX,
            SendError::Value { .. } | SendError::Missing { .. } => KENNING_ERROR_VALUE,
            SendError::TooLarge { .. } => KENNING_ERROR_TOO_LARGE,
            SendError::QueueFull => KENNING_ERROR_QUEUE_FULL,
            _ => KENNING_ERROR_ARGUMENT,
        };
        fail(status, error)
    }
}

impl From<NetError> for Failure {
    fn from(error: NetError) -> Self {
        let is_the_systems = matches!(error, NetError::System(_) | NetError::Listen { .. });
        fail(if is_the_systems { KENNING_ERROR_SYSTEM } else { KENNING_ERROR_ARGUMENT }, error)
    }
}

/// A NUL in a peer's text would hide the rest, so it becomes U+FFFD.
pub(crate) fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\u{fffd}")).unwrap_or_default()
}
