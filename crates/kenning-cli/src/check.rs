//! `kenning check`: whether the clients and servers of two schemas can play together.

use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use kenning_wire::bridge::{self, Change, Difference, Effect, Kind, Side};
use serde_json::{Value as Json, json};

use crate::codegen::source;
use crate::connect::Greeting;
use crate::failure::BadInput;
use crate::text::{describe, printable};

const OLD: Side = Side::First;
const NEW: Side = Side::Second;

/// Lists what differs between two schemas, and says which differences break older or newer clients.
#[derive(clap::Args)]
#[command(after_help = "It exits with 0 if nothing breaks, 1 if anything does, and 2 if a schema cannot be had.")]
pub struct Args {
    /// What players have now: a world file, or a server's URL, such as ws://127.0.0.1:7420
    old: PathBuf,
    /// What is to replace it: a world file or a URL
    new: PathBuf,
    #[command(flatten)]
    greeting: Greeting,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let config = args.greeting.config("")?;
    // Exit code 1 is the verdict, so a server that does not answer must not end with it.
    let fetch = |source: &Path| match source::fetch(source, config.clone()) {
        Ok((catalog, _)) => Ok(catalog),
        Err(error) => Err(error.downcast().unwrap_or_else(|error| BadInput(describe(&error)))),
    };
    let differences = bridge::compare(&fetch(&args.old)?, &fetch(&args.new)?);
    let can_play =
        [OLD, NEW].map(|client| differences.iter().all(|it| !matches!(it.effect(client), Effect::Breaks(_))));
    let report = if args.json { as_json(&differences, can_play).to_string() } else { as_text(&differences, can_play) };
    match writeln!(io::stdout(), "{report}") {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(if can_play == [true; 2] { ExitCode::SUCCESS } else { ExitCode::FAILURE }),
    }
}

fn as_text(differences: &[Difference], [older, newer]: [bool; 2]) -> String {
    let mut lines = Vec::new();
    for difference @ Difference { kind, name, path, change } in differences {
        let name = if *kind == Kind::World { String::new() } else { format!(" {name}") };
        let field = path.as_ref().map(|path| format!(", field {path}")).unwrap_or_default();
        lines.push(printable(&format!("{}{name}{field}: {}", kind.name(), in_words(change))));
        for (client, who) in [(OLD, "older"), (NEW, "newer")] {
            match difference.effect(client) {
                Effect::None => {}
                Effect::Degrades(why) => lines.push(format!("  caution for {who} clients: {why}")),
                Effect::Breaks(why) => lines.push(format!("  BREAKS {who} clients: {why}")),
            }
        }
    }
    lines.push(if differences.is_empty() { "Nothing differs." } else { "" }.to_owned());
    let can = |can| if can { "can" } else { "CANNOT" };
    lines.push(format!("Older clients {} play on the newer server.", can(older)));
    lines.push(format!("Newer clients {} play on the older server.", can(newer)));
    lines.join("\n")
}

fn as_json(differences: &[Difference], [older, newer]: [bool; 2]) -> Json {
    let effect = |effect| match effect {
        Effect::None => json!({ "effect": "none" }),
        Effect::Degrades(why) => json!({ "effect": "caution", "why": why }),
        Effect::Breaks(why) => json!({ "effect": "breaks", "why": why }),
    };
    let entry = |it: &Difference| {
        json!({
            "kind": it.kind.name(),
            "name": it.name,
            "field": it.path,
            "change": in_words(&it.change),
            "older_clients": effect(it.effect(OLD)),
            "newer_clients": effect(it.effect(NEW)),
        })
    };
    let differences: Json = differences.iter().map(entry).collect();
    json!({ "older_clients_can_play": older, "newer_clients_can_play": newer, "differences": differences })
}

fn in_words(change: &Change) -> String {
    let done = |side: &Side| if *side == NEW { "added" } else { "removed" };
    match change {
        Change::Declaration(side) => done(side).to_owned(),
        Change::Field { side, field_type, .. } => format!("{} ({field_type})", done(side)),
        Change::Variant(side, name) => format!("value {name:?} {}", done(side)),
        Change::Order => "its values are in another order".to_owned(),
        Change::Unbridged(types) => format!("was {}", bridge::unbridged_words(types).join(", is ")),
        Change::Bridged([old, new]) => format!("was {old:#}, is {new:#}"),
        Change::Setting { key, values: [old, new], .. } => format!("{key} was {old}, is {new}"),
    }
}
