//! Recordings that hold version 1 of the wire.
//!
//! A file in `tests/recordings` has a chunk of the stream on each line of hex, and then the lines that 0.1.0 prints for it.

use std::fs;

use data_encoding::HEXLOWER;
use kenning_wire::codec::Put;
use serde_json::json;

use crate::support::{Folder, Run, in_repository, read};
use crate::watch::{HEADER, chunk};

/// Its chunks, and what it replays to.
fn sample(name: &str) -> (Vec<Vec<u8>>, String) {
    let text = read(&format!("crates/kenning-cli/tests/recordings/{name}"));
    let (lines, chunks): (Vec<_>, Vec<_>) =
        text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).partition(|line| line.starts_with('{'));
    (chunks.into_iter().map(unhex).collect(), lines.join("\n") + "\n")
}

fn unhex(hex: &str) -> Vec<u8> {
    HEXLOWER.decode(hex.replace(' ', "").as_bytes()).unwrap()
}

fn replay(chunks: &[Vec<u8>], flags: &[&str]) -> Run {
    let chunks = chunks.iter().zip(0..).flat_map(|(bytes, index)| chunk(index * 1000, bytes));
    let file: Vec<u8> = HEADER.iter().copied().chain(chunks).collect();
    Folder::new().with("old.rec", file).run(&[&["watch", "old.rec"], flags].concat())
}

fn message(body: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    bytes.bytes(body);
    bytes
}

#[test]
fn each_replays_to_the_same_lines_however_it_is_cut() {
    let files = fs::read_dir(in_repository("crates/kenning-cli/tests/recordings")).unwrap();
    let names: Vec<_> = files.map(|file| file.unwrap().file_name().into_string().unwrap()).collect();
    assert!(names.len() > 1);
    for name in names {
        let (chunks, lines) = sample(&name);
        let stream = chunks.concat();
        for chunks in [chunks, stream.iter().map(|&byte| vec![byte]).collect(), vec![stream]] {
            assert_eq!(replay(&chunks, &["--json"]).output(), lines, "{name} in {} chunks", chunks.len());
        }
    }
}

#[test]
fn a_frame_whose_translation_outgrows_a_message_is_whole_and_keeps_its_size() {
    let mut body = unhex("82 07 01 02");
    body.bytes(unhex("09 11 22").repeat(80_000));
    let (frame, mut chunks) = (message(&body), sample("forms.txt").0);
    chunks.splice(2.., [frame.clone()]);
    let [.., last] = replay(&chunks, &["--json"]).reports::<3>();
    assert_eq!((&last["bytes"], &last["updated"][0]["id"]), (&frame.len().into(), &1.into()));
}

#[test]
fn a_list_is_whole_in_an_update_and_in_the_owner_state() {
    // A positionless Bag, with two lists of at most 9 `u8`: `a` for all, and `b` for its owner.
    let catalog = unhex("01 04 140a0a04  03 17 03426167 00 00 02 0161 00 17 03090200 0162 02 17 03090200");
    let mut welcome = unhex("01 01 00 00 64 0102030405060708");
    welcome.bytes(catalog);
    welcome.raw(&unhex("00 00 8008 808004 01 01"));
    let enter = unhex(&format!("83 01 01  01 01 00  05 13 {}  04 04 01 00 01 05", "00".repeat(0x13)));
    let change = unhex("82 01 01  02 06 0c 01 03 050607  06 0a 00 01 01 00 02 00 01 02 0809");
    let [.., last] = replay(&[welcome, enter, change].map(|body| message(&body)), &["--json"]).reports::<3>();
    assert_eq!(last["updated"][0]["fields"], json!({ "a": [5, 6, 7] }));
    assert_eq!(last["own"]["fields"], json!({ "b": [8, 9] }));
}

#[test]
fn damage_is_named_after_what_was_whole() {
    let (chunks, lines) = sample("forms.txt");
    let cases = [
        ("82 08 01", "the wrong epoch"),
        ("82 07 00", "does not advance"),
        ("83 08 01", "does not open with a realm"),
        ("82 07 01 02 01 48", "an update names an id that is not held"),
        ("82 07 01 03 01 09", "a leave names an id that is not held"),
        ("82 07 01 04 02 01 02", "already held"),
        ("82 07 01 04 02 09 07", "no such archetype"),
        ("82 07 01 04 06 09 00 09 00 00 00", "an enter has a short start"),
        ("82 07 01 02 04 0b 02 00 00", "a reserved mode"),
        ("82 07 01 02 05 0b 10 00 00 7f", "before the first tick"),
        ("82 07 01 02 03 11 f0 f0", "outside the realm"),
        ("82 07 01 02 03 21 00 00", "a positionless entity moves"),
        ("82 07 01 02 02 24 02", "a field that does not exist"),
        ("82 07 01 02 02 09 00", "ends too soon"),
        ("05 02 07 01", "no frame"),
        ("01 01", "a second welcome"),
    ];
    for (body, cause) in cases {
        let run = replay(&[[&chunks[0], &chunks[1], &message(&unhex(body))[..]].concat()], &["--json"]);
        run.assert_fails(2, &["old.rec", cause]);
        assert!(run.stdout.lines().eq(lines.lines().take(2)), "{cause}: {}", run.stdout);
    }
}

#[test]
fn no_damage_panics() {
    let (stream, mut rng) = (sample("forms.txt").0.concat(), fastrand::Rng::with_seed(1));
    for round in 0..200 {
        let mut stream = stream.clone();
        let at = rng.usize(..stream.len());
        stream[at] = if rng.bool() { rng.u8(..) } else { stream[at] ^ 1 << rng.u8(..8) };
        let run = replay(&[stream], &["--json"][..round % 2]);
        assert!(matches!(run.code, Some(0 | 2)), "round {round}: {}", run.stderr);
    }
}
