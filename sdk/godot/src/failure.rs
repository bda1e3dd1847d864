//! A script's mistakes, as Godot reports them.

use std::fmt::Display;

use godot::global::Error;
use godot::meta::error::{CallOutcome, ErrorToGodot};
use godot::prelude::*;
use kenning::{EmitError, RealmError, SessionError, WriteError};
use kenning_client::SendError;
use kenning_net::NetError;

/// A method that returns one prints it. It then gives the code, or else the zero of what it would have given.
pub struct Failure {
    code: Error,
    message: String,
}

pub type Outcome<T = ()> = Result<T, Failure>;

pub fn fail(code: Error, message: impl Display) -> Failure {
    Failure { code, message: message.to_string() }
}

pub fn invalid(message: impl Display) -> Failure {
    fail(Error::ERR_INVALID_PARAMETER, message)
}

pub fn missing(message: impl Display) -> Failure {
    fail(Error::ERR_DOES_NOT_EXIST, message)
}

/// GDScript has one type of integer.
pub fn narrow<T: TryFrom<i64>>(number: i64, what: &str) -> Outcome<T> {
    number.try_into().map_err(|_| invalid(format_args!("{number} is out of range for {what}")))
}

impl Failure {
    pub fn about(self, subject: impl Display) -> Self {
        fail(self.code, format_args!("{subject}: {}", self.message))
    }

    pub fn message(&self) -> &str {
        &self.message
    }

    pub fn report(self) -> Error {
        godot_error!("Kenning: {}", self.message);
        self.code
    }
}

/// For where no caller is waiting.
pub fn reported<T>(outcome: Outcome<T>) -> Option<T> {
    outcome.map_err(Failure::report).ok()
}

impl ErrorToGodot<()> for Failure {
    type Mapped = Error;

    fn result_to_godot(outcome: Outcome) -> CallOutcome<Error> {
        CallOutcome::Return(outcome.map_or_else(Self::report, |()| Error::OK))
    }
}

macro_rules! zero_on_failure {
    ($($type:ty),*) => {$(
        impl ErrorToGodot<$type> for Failure {
            type Mapped = $type;

            fn result_to_godot(outcome: Outcome<$type>) -> CallOutcome<$type> {
                CallOutcome::Return(reported(outcome).unwrap_or_default())
            }
        }
    )*};
}

zero_on_failure!(i64, GString, Variant, VarDictionary, Array<VarDictionary>, Option<Gd<Node>>);
zero_on_failure!(PackedInt64Array, PackedStringArray);

macro_rules! codes {
    ($($type:ident { $($pattern:pat => $code:ident,)* })*) => {$(
        impl From<$type> for Failure {
            fn from(error: $type) -> Self {
                use $type::*;
                let code = match error {
                    $($pattern => Error::$code,)*
                    _ => Error::ERR_INVALID_PARAMETER,
                };
                fail(code, error)
            }
        }
    )*};
}

codes! {
    RealmError {
        Closed(_) | Unknown(_) => ERR_DOES_NOT_EXIST,
    }
    WriteError {
        Stale(_) | UnknownArchetype(_) | UnknownField { .. } => ERR_DOES_NOT_EXIST,
        Full { .. } => ERR_OUT_OF_MEMORY,
    }
    SessionError {
        Closed(_) | Stale(_) | GreetingGone | Acknowledged | Unknown { .. } => ERR_DOES_NOT_EXIST,
        TooMany { .. } => ERR_OUT_OF_MEMORY,
    }
    EmitError {
        UnknownEvent(_) | UnknownField { .. } => ERR_DOES_NOT_EXIST,
        Route(SessionError::Closed(_) | SessionError::Stale(_)) => ERR_DOES_NOT_EXIST,
        Full(_) => ERR_OUT_OF_MEMORY,
    }
    SendError {
        NoSession => ERR_UNCONFIGURED,
        Unknown(_) => ERR_DOES_NOT_EXIST,
        QueueFull => ERR_OUT_OF_MEMORY,
    }
    NetError {
        Listen { .. } | System(_) => ERR_CANT_CREATE,
    }
}
