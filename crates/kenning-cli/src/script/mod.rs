//! Scripts: JSON Lines of ops, and the application that carries them out on a server.

mod application;
pub mod op;
mod servers;
mod steering;
pub mod values;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

pub use self::application::Application;
pub use self::servers::Servers;
use crate::failure::BadInput;
use crate::text::{self, MAX_BYTES};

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
        self.read_op().map_err(|error| self.blame(&error))
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// The number of the line that was read last, and its size.
    pub fn last_line(&self) -> (u64, usize) {
        (self.line_number, self.line.len())
    }

    /// Lays a mistake at the line that was read last.
    pub fn blame(&self, error: &anyhow::Error) -> BadInput {
        BadInput(format!("{}:{}: {error:#}", self.name, self.line_number))
    }

    /// The next op of any vocabulary. After a mistake it goes on at the next line, and after a failure to read it ends.
    pub fn read_op<Op: DeserializeOwned>(&mut self) -> Result<Option<Op>> {
        loop {
            if self.read_line().inspect_err(|_| self.input = Box::new(io::empty()))? == 0 {
                return Ok(None);
            }
            let line = text::decode(&self.line)?.trim_end();
            if !line.is_empty() {
                return parse(line).map(Some);
            }
        }
    }

    fn read_line(&mut self) -> io::Result<usize> {
        // The rest of a line that was too long is skipped only now, so that its refusal did not wait for its end.
        if self.line.len() as u64 > MAX_BYTES && !self.line.ends_with(b"\n") {
            self.input.skip_until(b'\n')?;
        }
        self.line.clear();
        self.line.shrink_to(KEPT_LINE_BYTES);
        self.line_number += 1;
        self.input.by_ref().take(MAX_BYTES + 1).read_until(b'\n', &mut self.line)
    }
}

fn parse<Op: DeserializeOwned>(line: &str) -> Result<Op> {
    let mut json: Json = serde_json::from_str(line).map_err(|error| {
        // Serde sees one line, so its own line number would mislead.
        let cause = error.to_string().replace(" at line 1 column", " at column");
        let hint = if line.contains('\r') { ". A carriage return alone ends no line: use LF or CRLF" } else { "" };
        anyhow!("expected one JSON object on the line: {cause}{hint}")
    })?;
    respell_whole_numbers(&mut json);
    let Json::Object(mut keys) = json else { bail!("expected a JSON object, such as {{\"op\": \"tick\"}}") };
    let name = keys.shift_remove("op");
    let name = name.as_ref().and_then(Json::as_str).context("it needs an `op`, such as \"tick\"")?;
    // With the op as an outer tag serde buffers nothing, and so can say which key is wrong.
    from_json(json!({ name: keys }))
}

fn from_json<T: DeserializeOwned>(json: Json) -> Result<T> {
    serde_path_to_error::deserialize(json).map_err(|error| anyhow!("{error}"))
}

fn respell_whole_numbers(json: &mut Json) {
    match json {
        Json::Number(number) if number.is_f64() => {
            if let Some(whole) = number.as_f64().and_then(text::whole) {
                *number = whole.into();
            }
        }
        Json::Array(items) => items.iter_mut().for_each(respell_whole_numbers),
        Json::Object(keys) => keys.values_mut().for_each(respell_whole_numbers),
        _ => {}
    }
}
