//! The number for each of the engine's errors.

use kenning::{BulkError, EmitError, RealmError, SessionError, WriteError};

use crate::status::*;

fn of_realm(error: &RealmError) -> KenningStatus {
    match error {
        RealmError::Closed(_) => KENNING_ERROR_STALE,
        RealmError::Unknown(_) => KENNING_ERROR_NOT_FOUND,
        RealmError::Declaration(_) => KENNING_ERROR_DECLARATION,
        _ => KENNING_ERROR_ARGUMENT,
    }
}

fn of_write(error: &WriteError) -> KenningStatus {
    match error {
        WriteError::Stale(_) => KENNING_ERROR_STALE,
        WriteError::UnknownArchetype(_) | WriteError::UnknownField { .. } => KENNING_ERROR_NOT_FOUND,
        WriteError::Value { .. } | WriteError::Position { .. } => KENNING_ERROR_VALUE,
        WriteError::Realm(error) => of_realm(error),
        WriteError::Full { .. } => KENNING_ERROR_LIMIT,
        _ => KENNING_ERROR_ARGUMENT,
    }
}

fn of_session(error: &SessionError) -> KenningStatus {
    match error {
        SessionError::Closed(_) | SessionError::Stale(_) | SessionError::GreetingGone | SessionError::Acknowledged => {
            KENNING_ERROR_STALE
        }
        SessionError::Unknown { .. } => KENNING_ERROR_NOT_FOUND,
        SessionError::Realm(error) => of_realm(error),
        SessionError::TooMany { .. } => KENNING_ERROR_LIMIT,
        _ => KENNING_ERROR_ARGUMENT,
    }
}

impl From<RealmError> for Failure {
    fn from(error: RealmError) -> Self {
        fail(of_realm(&error), error)
    }
}

impl From<WriteError> for Failure {
    fn from(error: WriteError) -> Self {
        fail(of_write(&error), error)
    }
}

impl From<SessionError> for Failure {
    fn from(error: SessionError) -> Self {
        fail(of_session(&error), error)
    }
}

impl From<EmitError> for Failure {
    fn from(error: EmitError) -> Self {
        let status = match &error {
            EmitError::UnknownEvent(_) | EmitError::UnknownField { .. } => KENNING_ERROR_NOT_FOUND,
            EmitError::Value { .. } => KENNING_ERROR_VALUE,
            EmitError::Route(error) => of_session(error),
            EmitError::Full(_) => KENNING_ERROR_LIMIT,
            _ => KENNING_ERROR_ARGUMENT,
        };
        fail(status, error)
    }
}

impl From<BulkError> for Failure {
    fn from(error: BulkError) -> Self {
        let (count, first) = (error.errors().len(), &error.errors()[0]);
        fail(of_write(first), format_args!("{count} of the batch's writes failed, and the first says: {first}"))
    }
}

/// From the lines that a world file's reader gives.
pub fn declaration(mistakes: Vec<String>) -> Failure {
    fail(KENNING_ERROR_DECLARATION, mistakes.join("\n"))
}
