//! Writes the golden streams, and checks that the committed ones are current and replay.

mod script;

mod attachments;
mod changes;
mod clock;
mod datagrams;
mod drawing;
mod entities;
mod frames;
mod groups;
mod inputs;
mod links;
mod malformed;
mod motion;
mod moving;
mod nested;
mod quantized;
mod receipts;
mod recorded;
mod sending;
mod sight;
mod smooth;
mod timeline;
mod trails;
mod values;

use std::panic::catch_unwind;
use std::path::{Path, PathBuf};
use std::{env, fs};

use self::script::Script;
use crate::replay::{matches, transcript};

type Scenario = fn(&mut Script);

const SCENARIOS: &[(&str, &str, Scenario)] = &[
    ("aggregates", "Counts by tile.", groups::aggregates),
    ("attachments", "Parents, offsets and facings.", attachments::attachments),
    ("attachments-datagrams", "Parent records, and datagrams on either side of them.", attachments::datagrams),
    ("attachments-malformed", "Parents and facings to refuse.", attachments::malformed),
    ("attachments-owner", "An owned passenger, and its prediction.", attachments::owner_state),
    ("catalog", "The catalog, and its cache.", links::catalogs),
    ("changes", "Changes of containers, and the items that they name.", changes::changes),
    ("changes-malformed", "Changes to refuse.", changes::malformed),
    ("clock", "The clock that follows the server's.", clock::clock),
    ("closing", "Every way for a link to end.", links::closing),
    ("commands", "Commands, and how they settle.", sending::commands),
    ("datagrams", "Motion, smooth fields and owner state, in any order.", datagrams::datagrams),
    ("datagrams-malformed", "Datagrams to refuse.", datagrams::malformed),
    ("datagrams-receipts", "Probes, bases, and counting what is lost.", receipts::receipts),
    (
        "datagrams-recorded",
        "Recorded from the server: a link that loses, repeats and reorders, and then has no datagrams.",
        recorded::datagrams,
    ),
    ("drawing", "The paths that movers are drawn on.", drawing::paths),
    ("entities", "Enters, updates, leaves and references.", entities::entities),
    ("events", "Events, and lost ones.", entities::events),
    ("fog", "The tiles that are lit.", sight::fog),
    ("footprints", "The paced footprint.", sending::footprints),
    ("frames", "A frame's header, ids and marks.", frames::frames),
    ("gaps", "Corrections of what was already drawn.", drawing::gaps),
    ("greeting", "Hello, Welcome, Ping, Heartbeat and Ack.", links::greeting),
    ("groups", "Complete groups and left-out counts.", groups::groups),
    ("growth", "What a later server may add, and a client skips.", links::growth),
    ("inputs", "Inputs: their pace, their messages, and how they settle.", inputs::inputs),
    ("limits", "A client's own limits, at each and one past it.", malformed::limits),
    ("malformed-catalogs", "Catalogs to refuse.", malformed::catalogs),
    ("malformed-frames", "Frames to refuse.", malformed::frames),
    ("malformed-messages", "Messages to refuse.", malformed::messages),
    ("malformed-values", "Values to refuse.", values::malformed),
    ("motion", "Every form of motion.", motion::motion),
    ("moving", "A session that is resumed on another server.", moving::moving),
    ("nested", "Structs, optionals, arrays and maps, and a command's defaults.", nested::nested),
    ("nested-malformed", "Containers and defaults to refuse.", nested::malformed),
    ("owner", "Owner state.", entities::owner_state),
    ("parts", "Frames that come in parts.", links::parts),
    ("prediction", "Running the controlled entity ahead.", inputs::prediction),
    ("quantized", "Zero and the ends of a quantized range.", quantized::quantized),
    ("realms", "Realms, switches and views.", entities::realms),
    ("recorded-aggregate", "Recorded from the server: counts by tile, around a moving viewpoint.", recorded::aggregate),
    (
        "recorded-attachments",
        "Recorded from the server: a ship whose crew boards, walks and leaves, and a bag that changes.",
        recorded::attachments,
    ),
    ("recorded-groups", "Recorded from the server: a region and a request, withdrawn and released.", recorded::groups),
    (
        "recorded-motion",
        "Recorded from the server: swerving movers, smooth fields, a band and a stall.",
        recorded::motion,
    ),
    ("recorded-realms", "Recorded from the server: a switch of realm, and a command that races it.", recorded::realms),
    ("recorded-sphere", "Recorded from the server: a Sphere that fills and moves.", recorded::sphere),
    ("requests", "Subscription requests: pacing, retries and outcomes.", sending::requests),
    ("resume", "Losing a link and coming back.", links::resume),
    ("smooth", "Smooth fields.", smooth::smooth),
    ("team-fields", "Fields that come and go.", sight::team_fields),
    ("timeline", "The store as of the render time.", timeline::timeline),
    ("trails", "Drawing children, and across a change of parent.", trails::trails),
    ("values", "Every type of field, in entities, owner state, events and commands.", values::values),
];

fn directory() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../vectors")
}

/// The name and text of each committed file.
pub fn files() -> Vec<(String, String)> {
    let directory = &directory();
    let names = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let read =
        |name: String| Some((name.strip_suffix(".txt")?.to_owned(), fs::read_to_string(directory.join(name)).unwrap()));
    let mut files: Vec<_> = names.filter_map(read).collect();
    files.sort();
    files
}

const REWRITE: &str = "If that is meant, run `KENNING_WRITE_VECTORS=1 cargo test -p kenning-client vectors`";

fn assert_same(name: &str, committed: &str, produced: &str) {
    for (number, (theirs, ours)) in (1..).zip(committed.lines().zip(produced.lines())) {
        assert!(matches(ours, theirs), "{name}.txt:{number} has\n{theirs}\nin place of\n{ours}\n{REWRITE}");
    }
    assert_eq!(committed.lines().count(), produced.lines().count(), "lines in {name}.txt. {REWRITE}");
}

#[test]
fn the_files_are_current_and_replay_however_the_bytes_are_cut() {
    // Every scenario runs, so that one run reports each that fails.
    let runs: Vec<_> = SCENARIOS
        .iter()
        .map(|&(name, title, scenario)| (name, catch_unwind(|| Script::run(title, scenario))))
        .collect();
    let generated: Vec<_> = runs.into_iter().map(|(name, text)| (name, text.expect(name))).collect();
    if env::var_os("KENNING_WRITE_VECTORS").is_some() {
        generated.iter().for_each(|(name, text)| fs::write(directory().join(format!("{name}.txt")), text).unwrap());
    }
    let files = files();
    assert!(
        files.iter().map(|(name, _)| name).eq(generated.iter().map(|(name, _)| name)),
        "a file is missing or stray"
    );
    for ((name, committed), (_, text)) in files.iter().zip(&generated) {
        assert_same(name, committed, text);
    }
    for (name, text) in &files {
        for chunk_bytes in [usize::MAX, 1, 7] {
            assert_same(name, text, &transcript(text, chunk_bytes));
        }
    }
}
