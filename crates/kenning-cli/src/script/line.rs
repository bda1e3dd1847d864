//! From one line of text to an op.

use std::cell::Cell;

use anyhow::{Result, anyhow, bail};
use serde::de::{DeserializeOwned, DeserializeSeed};
use serde_path_to_error::Track;

use super::tree::{Builder, Tree};

/// In characters.
const LONGEST_QUOTE: usize = 20;

/// With about how many bytes the op takes in memory.
pub fn parse<Op: DeserializeOwned>(line: &str) -> Result<(Op, usize)> {
    let (nodes, mut parser) = (Cell::new(0), serde_json::Deserializer::from_str(line));
    let tree = Builder(&nodes).deserialize(&mut parser).and_then(|tree| parser.end().map(|()| tree));
    let Tree::Object(keys) = tree.map_err(|error| explain(&error, line))? else {
        bail!("expected a JSON object, such as {{\"op\": \"tick\"}}")
    };
    let mut keys = keys.into_vec();
    let Some((_, Tree::String(name))) = keys.extract_if(.., |(key, _)| &**key == "op").next() else {
        bail!("it needs an `op`, such as \"tick\"")
    };
    // With the op as an outer tag serde buffers nothing, and so can say which key is wrong.
    let op = Tree::Object([(name, Tree::Object(keys.into()))].into()).read()?;
    Ok((op, line.len() + nodes.get() * size_of::<Tree>()))
}

fn explain(error: &serde_json::Error, line: &str) -> anyhow::Error {
    // Serde sees one line, so its own line number would mislead.
    let cause = error.to_string().replace(" at line 1 column", " at column");
    let is_in_word = |it: char| it.is_alphanumeric() || "+-.".contains(it);
    let before = &line[..line.floor_char_boundary(error.column().saturating_sub(1))];
    let rest: String = line[before.trim_end_matches(is_in_word).len()..].chars().take(LONGEST_QUOTE).collect();
    let word = rest.split(|it| !is_in_word(it)).next().unwrap_or_default();
    if error.is_data() {
        anyhow!("{}{cause}", failing_key(line))
    } else if word.parse::<f64>().is_ok_and(|number| !number.is_finite()) {
        anyhow!("{}a number must be finite, and column {} has {word}", failing_key(line), error.column())
    } else if line.contains('\r') {
        anyhow!("expected one JSON object on the line: {cause}. A carriage return alone ends no line: use LF or CRLF")
    } else {
        anyhow!("expected one JSON object on the line: {cause}, near {rest:?}")
    }
}

/// It parses the line again, since keeping track of the key would slow every good line.
fn failing_key(line: &str) -> String {
    let (mut parser, mut track) = (serde_json::Deserializer::from_str(line), Track::new());
    _ = Builder(&Cell::new(0)).deserialize(serde_path_to_error::Deserializer::new(&mut parser, &mut track));
    let path = track.path();
    path.iter().next().map_or_else(String::new, |_| format!("{path}: "))
}
