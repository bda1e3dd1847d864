//! Reading a world file, and finding the line of each of its mistakes.

use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::Path;

use kenning_core::{Schema, Server};
use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer};

use crate::failure::BadInput;
use crate::text::{self, MAX_BYTES};

/// In characters.
const LONGEST_QUOTE: usize = 100;

/// What is wrong, and at which byte of the file.
#[derive(PartialEq, PartialOrd, Eq, Ord)]
struct Mistake {
    offset: usize,
    problem: String,
}

/// Starts a server with the declarations of a world file.
pub fn load(path: &Path) -> Result<Server, BadInput> {
    load_with_schema(path).map(|(server, _)| server)
}

/// Like [`load`], and gives the declarations too.
pub fn load_with_schema(path: &Path) -> Result<(Server, Schema), BadInput> {
    let name = path.display();
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| BadInput(format!("cannot read {name}: {error}")))?;
    let source = with_whole_numbers(text::decode(&bytes).map_err(|error| BadInput(format!("{name}: {error}")))?);
    start(&source).map_err(|mut mistakes| {
        mistakes.sort();
        let line_starts: Vec<usize> = source.match_indices('\n').map(|(offset, _)| offset + 1).collect();
        let describe = |Mistake { offset, problem }: &Mistake| {
            format!("{name}:{}: {problem}", 1 + line_starts.partition_point(|start| start <= offset))
        };
        BadInput(mistakes.iter().map(describe).collect::<Vec<_>>().join("\nerror: "))
    })
}

fn start(source: &str) -> Result<(Server, Schema), Vec<Mistake>> {
    let root = DeTable::parse(source).map_err(|error| vec![Mistake::new(&error, &[]).quoting(source)])?;
    let schema = deserialize(root.get_ref().clone()).map_err(|first| {
        let mut mistakes = misspelt_declarations(root.get_ref());
        if mistakes.iter().all(|mistake| !mistake.problem.ends_with(first.message())) {
            mistakes.push(Mistake::new(&first, &[]));
        }
        mistakes
    })?;
    Server::new(schema.clone()).map(|server| (server, schema)).map_err(|error| {
        let locate = |mistake: &kenning_core::Mistake| Mistake {
            offset: offset_of(root.get_ref(), &mistake.path).unwrap_or(0),
            problem: mistake.to_string(),
        };
        error.mistakes().iter().map(locate).collect()
    })
}

impl Mistake {
    fn new(error: &toml::de::Error, path: &[&str]) -> Self {
        let subject = if path.is_empty() { String::new() } else { format!("{}: ", path.join(".").escape_debug()) };
        Self { offset: error.span().map_or(0, |span| span.start), problem: subject + error.message() }
    }

    /// Adds its line, escaped, since the parser names no key and the culprit may be invisible.
    fn quoting(self, source: &str) -> Self {
        let start = source.bytes().take(self.offset).rposition(|byte| byte == b'\n').map_or(0, |end| end + 1);
        let line: String = source[start..].lines().next().unwrap_or("").chars().take(LONGEST_QUOTE).collect();
        Self { problem: format!("{}, in {line:?}", self.problem), ..self }
    }
}

fn deserialize(root: DeTable<'_>) -> Result<Schema, toml::de::Error> {
    Schema::deserialize(Deserializer::from(Spanned::new(0..0, root)))
}

/// Serde stops at its first mistake, so each declaration is tried alone in the smallest of worlds.
fn misspelt_declarations(root: &DeTable<'_>) -> Vec<Mistake> {
    let smallest = DeTable::parse("tick_hz = 1").expect("it is valid TOML").into_inner();
    let mut mistakes = Vec::new();
    for (section, value) in root {
        let check = |value, path: &[&str]| {
            let mut world = smallest.clone();
            world.insert(section.clone(), value);
            deserialize(world).err().map(|error| Mistake::new(&error, path))
        };
        let as_table = |table| Spanned::new(value.span(), DeValue::Table(table));
        match value.get_ref().as_table() {
            Some(table) if check(as_table(DeTable::new()), &[]).is_none() => {
                mistakes.extend(table.iter().filter_map(|(name, declaration)| {
                    let alone = DeTable::from_iter([(name.clone(), declaration.clone())]);
                    check(as_table(alone), &[section.get_ref(), name.get_ref()])
                }));
            }
            _ => mistakes.extend(check(value.clone(), &[section.get_ref()])),
        }
    }
    mistakes
}

/// Where the last key of `path` that is in the file stands.
fn offset_of(table: &DeTable<'_>, path: &[String]) -> Option<usize> {
    let (first, rest) = path.split_first()?;
    let (key, value) = table.get_key_value(first.as_str())?;
    Some(value.get_ref().as_table().and_then(|table| offset_of(table, rest)).unwrap_or(key.span().start))
}

/// Respells `20.0` as `20`, which serde takes for an integer and a float alike. No line moves.
fn with_whole_numbers(source: &str) -> String {
    let mut found = Vec::new();
    if let Ok(root) = DeTable::parse(source) {
        root.get_ref().values().for_each(|value| find_whole_numbers(value, &mut found));
    }
    found.sort_by_key(|(span, _)| span.start);
    let (mut respelt, mut copied) = (String::new(), 0);
    for (span, number) in found {
        respelt += &source[copied..span.start];
        respelt += &number.to_string();
        copied = span.end;
    }
    respelt + &source[copied..]
}

fn find_whole_numbers(value: &Spanned<DeValue<'_>>, found: &mut Vec<(Range<usize>, i64)>) {
    match value.get_ref() {
        DeValue::Float(float) => {
            found.extend(float.as_str().parse().ok().and_then(text::whole).map(|number| (value.span(), number)));
        }
        DeValue::Array(items) => items.iter().for_each(|item| find_whole_numbers(item, found)),
        DeValue::Table(table) => table.values().for_each(|item| find_whole_numbers(item, found)),
        _ => {}
    }
}
