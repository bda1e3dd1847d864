//! How a failed command ends.

use std::io::{self, ErrorKind};
use std::process::ExitCode;

use crate::log;

/// A mistake in what the user gave us. The command exits with 2, as it does for a mistake in its arguments.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct BadInput(pub String);

/// Says what went wrong, and picks the exit code.
///
/// Commands print with `writeln!(stdout, ..)?` and never `println!`, so that a reader that has seen enough, such as
/// `head`, ends them quietly.
pub fn report(error: &anyhow::Error) -> ExitCode {
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    log::stderr().line(format_args!("error: {error:#}"));
    ExitCode::from(if error.is::<BadInput>() { 2 } else { 1 })
}
