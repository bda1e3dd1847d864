//! Scripts: JSON Lines of ops, and the application that carries them out on a server.

mod application;
pub mod op;
mod steering;
pub mod values;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

pub use self::application::Application;
use self::op::Op;
use crate::failure::BadInput;
use crate::text::{self, MAX_BYTES};

/// Reads ops one at a time, so a script can be of any length and can come from a program that awaits each report.
pub struct Script {
    name: String,
    input: Box<dyn BufRead>,
    line_number: u64,
    line: Vec<u8>,
}

impl Script {
    /// Opens a file, or standard input for `-`.
    pub fn open(path: &Path) -> Result<Self, BadInput> {
        let (name, input): (String, Box<dyn BufRead>) = if path == Path::new("-") {
            ("<stdin>".to_owned(), Box::new(io::stdin().lock()))
        } else {
            let name = path.display().to_string();
            let file = File::open(path).map_err(|error| BadInput(format!("cannot read {name}: {error}")))?;
            (name, Box::new(BufReader::new(file)))
        };
        Ok(Self { name, input, line_number: 0, line: Vec::new() })
    }

    pub fn next_op(&mut self) -> Result<Option<Op>, BadInput> {
        self.read_op().map_err(|error| self.blame(&error))
    }

    /// Lays a mistake at the line that was read last.
    pub fn blame(&self, error: &anyhow::Error) -> BadInput {
        BadInput(format!("{}:{}: {error:#}", self.name, self.line_number))
    }

    fn read_op(&mut self) -> Result<Option<Op>> {
        loop {
            self.line.clear();
            self.line_number += 1;
            if self.input.by_ref().take(MAX_BYTES + 1).read_until(b'\n', &mut self.line)? == 0 {
                return Ok(None);
            }
            let line = text::decode(&self.line)?.trim_end();
            if !line.is_empty() {
                return parse(line).map(Some);
            }
        }
    }
}

fn parse(line: &str) -> Result<Op> {
    let mut json: Json = serde_json::from_str(line).map_err(|error| {
        // Serde sees one line, so its own line number would mislead.
        let cause = error.to_string().replace(" at line 1 column", " at column");
        anyhow!("expected one JSON object on the line: {cause}")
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
