//! Scripts: JSON Lines of ops, and the application that carries them out on a server.

mod application;
mod departed;
mod line;
pub mod op;
mod requests;
mod servers;
mod steering;
mod tree;
pub mod values;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use anyhow::Result;
use serde::de::DeserializeOwned;

pub use self::application::Application;
pub use self::servers::Servers;
use crate::failure::BadInput;
use crate::text;

const MAX_LINE_BYTES: u64 = 64 << 20;
const KEPT_LINE_BYTES: usize = 64 << 10;

/// Reads ops one at a time, so a script can be of any length and can come from a program that awaits each report.
pub struct Script {
    name: String,
    input: Box<dyn BufRead + Send>,
    line_number: u64,
    line: Vec<u8>,
}

impl Script {
    /// Opens a file, or standard input for `-`.
    pub fn open(path: &Path) -> Result<Self, BadInput> {
        let (name, input): (String, Box<dyn BufRead + Send>) = if path == Path::new("-") {
            ("<stdin>".to_owned(), Box::new(BufReader::new(io::stdin())))
        } else {
            let name = path.display().to_string();
            let file = File::open(path).map_err(|error| BadInput(format!("cannot read {name}: {error}")))?;
            (name, Box::new(BufReader::new(file)))
        };
        Ok(Self { name, input, line_number: 0, line: Vec::new() })
    }

    pub fn next_op(&mut self) -> Result<Option<op::Op>, BadInput> {
        Ok(self.read_op().map_err(|error| self.blame(&error))?.map(|(op, _)| op))
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Of the line that was read last.
    pub fn line_number(&self) -> u64 {
        self.line_number
    }

    /// Lays a mistake at the line that was read last.
    pub fn blame(&self, error: &anyhow::Error) -> BadInput {
        BadInput(format!("{}:{}: {}", self.name, self.line_number, text::printable(&text::describe(error))))
    }

    /// The next op of any vocabulary, with about how many bytes it takes. After a mistake it goes on at the next line,
    /// and after a failure to read it ends.
    pub fn read_op<Op: DeserializeOwned>(&mut self) -> Result<Option<(Op, usize)>> {
        loop {
            if self.read_line().inspect_err(|_| self.input = Box::new(io::empty()))? == 0 {
                return Ok(None);
            }
            let line = text::decode(&self.line, MAX_LINE_BYTES)?.trim_end();
            if !line.is_empty() {
                return line::parse(line).map(Some);
            }
        }
    }

    fn read_line(&mut self) -> io::Result<usize> {
        // The rest of a line that was too long is skipped only now, so that its refusal did not wait for its end.
        if self.line.len() as u64 > MAX_LINE_BYTES && !self.line.ends_with(b"\n") {
            self.input.skip_until(b'\n')?;
        }
        self.line.clear();
        self.line.shrink_to(KEPT_LINE_BYTES);
        self.line_number += 1;
        self.input.by_ref().take(MAX_LINE_BYTES + 1).read_until(b'\n', &mut self.line)
    }
}
