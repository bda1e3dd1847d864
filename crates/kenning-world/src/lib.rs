//! Reading a world file, and finding the line of each of its mistakes.
//!
//! This crate serves the `kenning` command, the C library and the Godot addon, and its API is not stable.

mod nesting;
pub mod text;

use std::ops::Range;

use kenning_core::{Realm, Schema, Server};
use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer};
use toml_parser::lexer::TokenKind;

/// The longest world file.
pub const MAX_BYTES: u64 = 16 << 20;
/// The parser's memory follows these and not the bytes. A realm takes 30 to 45 tokens, and 4 to 9 of the second kind.
const MOST_TOKENS: usize = 1 << 22;
const MOST_BRACKETS_AND_DOTS: usize = 1 << 20;
const MOST_MISTAKES: usize = 100;
/// In characters.
const LONGEST_QUOTE: usize = 100;

/// What is wrong, and at which byte of the file.
#[derive(PartialEq, PartialOrd, Eq, Ord)]
struct Mistake {
    offset: usize,
    problem: String,
}

/// Starts a server with the declarations of a world file, and gives those too. The error has a line for each mistake,
/// which starts with `name`.
pub fn start(name: &str, bytes: &[u8]) -> Result<(Server, Schema), Vec<String>> {
    read(name, bytes, declare)
}

/// Reads the keys of one realm, as they stand under `[realms.NAME]`. The error is as for [`start`].
pub fn realm(name: &str, bytes: &[u8]) -> Result<Realm, Vec<String>> {
    read(name, bytes, |source| deserialize(parse(source)?).map_err(|mistake| vec![mistake]))
}

fn read<T>(name: &str, bytes: &[u8], build: impl FnOnce(&str) -> Result<T, Vec<Mistake>>) -> Result<T, Vec<String>> {
    let source = text::decode(bytes, MAX_BYTES).and_then(require_parsable);
    let source = source.map_err(|error| vec![format!("{name}: {error}")])?;
    nesting::check(source).map_err(|(line, problem)| vec![format!("{name}:{line}: {problem}")])?;
    let source = with_whole_numbers(source);
    build(&source).map_err(|mut mistakes| {
        mistakes.sort();
        let line_starts: Vec<usize> = source.match_indices('\n').map(|(offset, _)| offset + 1).collect();
        let describe = |Mistake { offset, problem }: &Mistake| {
            let line = 1 + line_starts.partition_point(|start| start <= offset);
            format!("{name}:{line}: {}", text::printable(problem))
        };
        let mut lines: Vec<String> = mistakes.iter().take(MOST_MISTAKES).map(describe).collect();
        lines.extend((mistakes.len() > MOST_MISTAKES).then(|| format!("{name}: it has more mistakes than these")));
        lines
    })
}

fn require_parsable(source: &str) -> Result<&str, String> {
    let mut brackets_and_dots = 0;
    for (tokens, token) in toml_parser::Source::new(source).lex().enumerate() {
        // Each of these can begin a table or an array.
        let kinds = [TokenKind::LeftSquareBracket, TokenKind::LeftCurlyBracket, TokenKind::Dot];
        brackets_and_dots += usize::from(kinds.contains(&token.kind()));
        if tokens > MOST_TOKENS {
            return Err(format!("it is over the limit of {MOST_TOKENS} words, signs and spaces"));
        }
        if brackets_and_dots > MOST_BRACKETS_AND_DOTS {
            return Err(format!("it is over the limit of {MOST_BRACKETS_AND_DOTS} opening brackets and dots"));
        }
    }
    Ok(source)
}

fn parse(source: &str) -> Result<DeTable<'_>, Vec<Mistake>> {
    match DeTable::parse(source) {
        Ok(root) => Ok(root.into_inner()),
        Err(error) => Err(vec![Mistake::new(error.span(), error.message()).quoting(source)]),
    }
}

fn declare(source: &str) -> Result<(Server, Schema), Vec<Mistake>> {
    // The tree is by far the largest thing here, so it is parsed again to place a mistake, and never copied.
    let schema: Schema = match deserialize(parse(source)?) {
        Ok(schema) => schema,
        Err(first) => {
            let mut mistakes = misspelt_declarations(parse(source)?);
            mistakes.extend((!mistakes.contains(&first)).then_some(first));
            return Err(mistakes);
        }
    };
    let error = match Server::new(schema.clone()) {
        Ok(server) => return Ok((server, schema)),
        Err(error) => error,
    };
    let root = parse(source)?;
    let locate = |mistake: &kenning_core::Mistake| Mistake::new(span_of(&root, &mistake.path), &mistake.to_string());
    Err(error.mistakes().iter().map(locate).collect())
}

impl Mistake {
    fn new(span: Option<Range<usize>>, problem: &str) -> Self {
        Self { offset: span.map_or(0, |span| span.start), problem: text::abridge(problem) }
    }

    /// Adds its line, escaped, since the parser names no key and the culprit may be invisible.
    fn quoting(self, source: &str) -> Self {
        let start = source.bytes().take(self.offset).rposition(|byte| byte == b'\n').map_or(0, |end| end + 1);
        let line: String = source[start..].lines().next().unwrap_or("").chars().take(LONGEST_QUOTE).collect();
        Self { problem: format!("{}, in {line:?}", self.problem), ..self }
    }
}

fn deserialize<T: DeserializeOwned>(root: DeTable<'_>) -> Result<T, Mistake> {
    serde_path_to_error::deserialize(Deserializer::from(Spanned::new(0..0, root))).map_err(|error| {
        let (path, error) = (error.path(), error.inner());
        let key = path.iter().next().map_or_else(String::new, |_| format!("{path}: "));
        // Serde would name the Rust type.
        let message =
            error.message().rsplit_once(", expected struct ").map(|(got, _)| format!("{got}, expected a table"));
        Mistake::new(error.span(), &(key + message.as_deref().unwrap_or(error.message())))
    })
}

/// Serde stops at its first mistake, so each declaration is tried alone in the smallest of worlds.
fn misspelt_declarations(root: DeTable<'_>) -> Vec<Mistake> {
    let smallest = DeTable::parse("tick_hz = 1").expect("it is valid TOML").into_inner();
    let mut mistakes = Vec::new();
    for (section, value) in root {
        let span = value.span();
        let check = |value| {
            let mut world = smallest.clone();
            world.insert(section.clone(), Spanned::new(span.clone(), value));
            deserialize::<Schema>(world).err()
        };
        match value.into_inner() {
            DeValue::Table(table) if check(DeValue::Table(DeTable::new())).is_none() => {
                let found = table.into_iter().filter_map(|alone| check(DeValue::Table(DeTable::from_iter([alone]))));
                mistakes.extend(found.take(MOST_MISTAKES + 1));
            }
            value => mistakes.extend(check(value)),
        }
        if mistakes.len() > MOST_MISTAKES {
            break;
        }
    }
    mistakes
}

/// Where the last key of `path` that is in the file stands.
fn span_of(table: &DeTable<'_>, path: &[String]) -> Option<Range<usize>> {
    let (first, rest) = path.split_first()?;
    let (key, value) = table.get_key_value(first.as_str())?;
    Some(value.get_ref().as_table().and_then(|table| span_of(table, rest)).unwrap_or(key.span()))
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
