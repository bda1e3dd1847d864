//! The examples in the manual's pages, other than their Rust: command lines, world files, scripts and feeds.

use std::process::Command;

use kenning_wire::value::Value;
use serde_json::{Value as Json, json};

use crate::running::{Player, Served};
use crate::support::{Folder, Run, in_repository, read, sim};

/// A page's fenced blocks, each as its language and its text.
fn all_blocks(page: &str) -> Vec<(String, String)> {
    let text = read(page);
    let fenced = text.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
    fenced.map(|(language, code)| (language.to_owned(), code.to_owned())).collect()
}

/// A page's blocks of one language.
pub fn blocks(page: &str, language: &str) -> Vec<String> {
    all_blocks(page).into_iter().filter(|block| block.0 == language).map(|block| block.1).collect()
}

/// The pages under `place` that have a block.
fn pages(place: &str) -> Vec<String> {
    let flags = ["grep", "--untracked", "-l", "```", "--", &format!("{place}*.md"), ":!released"];
    let listing = Run::from(Command::new("git").args(flags).current_dir(in_repository("")).output().unwrap());
    listing.output().lines().map(str::to_owned).collect()
}

/// The arguments of each use of `kenning` in a line of shell.
fn uses_of_kenning(line: &str) -> Vec<Vec<&str>> {
    let code = line.split_once(" #").map_or(line, |(code, _)| code);
    let commands = code.split(['|', ';', '&']).filter_map(|command| {
        let words = command.split_whitespace().take_while(|word| !word.starts_with(['<', '>']));
        let words = words.skip_while(|word| ["$", "do"].contains(word) || word.contains('='));
        match &words.map(|word| word.trim_matches(['"', '\''])).collect::<Vec<_>>()[..] {
            ["kenning", arguments @ ..] | ["cargo", "run", "--release", "--", arguments @ ..] => {
                Some(arguments.to_vec())
            }
            _ => None,
        }
    });
    commands.collect()
}

/// Whether `real` has all that a page shows of it, given a rule for numbers.
fn has(real: &Json, shown: &Json, numbers_agree: fn(&Json, &Json) -> bool) -> bool {
    match (real, shown) {
        (Json::Object(real), Json::Object(shown)) => {
            shown.iter().all(|(key, shown)| real.get(key).is_some_and(|real| has(real, shown, numbers_agree)))
        }
        (Json::Array(real), Json::Array(shown)) => {
            real.len() == shown.len() && real.iter().zip(shown).all(|(real, shown)| has(real, shown, numbers_agree))
        }
        (Json::Number(_), Json::Number(_)) => numbers_agree(real, shown),
        _ => real == shown,
    }
}

#[test]
fn the_command_is_found_wherever_a_line_uses_it() {
    let line = r#"for it in *; do A=b kenning check "$it" w >out || cargo run --release -- demo; done # kenning x"#;
    assert_eq!(uses_of_kenning(line), [vec!["check", "$it", "w"], vec!["demo"]]);
}

/// With `--help` last, the parser judges every word before it and the command does nothing.
#[test]
fn every_command_line_is_accepted() {
    let folder = Folder::new();
    folder.run(&["demo", "--lose", "0.1", "--help"]).assert_fails(2, &["--lose"]);
    let mut count = 0;
    for page in pages("") {
        let shell = [blocks(&page, "sh"), blocks(&page, "console")].concat().concat().replace("\\\n", " ");
        for arguments in shell.lines().flat_map(uses_of_kenning) {
            let run = folder.run(&[&arguments[..], &["--help"]].concat());
            assert_eq!(run.code, Some(0), "{page}: {arguments:?}: {}", run.stderr);
            count += 1;
        }
    }
    assert!(count > 0);
}

/// A `toml` block with `tick_hz` starts a world, and any other adds to it. Each `jsonl` block adds to that world's
/// script, and a `json` block after one shows part of the last line that the script prints.
#[test]
fn every_world_and_script_runs_and_prints_what_its_page_shows() {
    let mut outputs = 0;
    for page in pages("docs/") {
        let (mut world, mut script) = ("tick_hz = 20\n".to_owned(), String::new());
        for (language, code) in all_blocks(&page) {
            match language.as_str() {
                "toml" if code.contains("[dependencies]") => continue,
                "toml" if code.contains("tick_hz") => (world, script) = (code.clone(), String::new()),
                "toml" => world += &code,
                "jsonl" => script += &code,
                "json" if !script.is_empty() => {}
                _ => continue,
            }
            let run = sim(&world, &script);
            assert_eq!(run.code, Some(0), "{page}:\n{code}\n{}", run.stderr);
            if language == "json" {
                let last = run.stdout.lines().last().unwrap().parse().unwrap();
                assert!(has(&last, &code.parse().unwrap(), Json::eq), "{page} shows {code}, but it prints {last}");
                outputs += 1;
            }
        }
    }
    assert!(outputs > 0);
}

#[test]
fn the_errors_are_those_that_the_reference_shows() {
    let world = blocks("docs/guides/sim.md", "toml").remove(0);
    let script = blocks("docs/guides/sim.md", "jsonl").remove(0);
    let runs = [sim(world.replace("\"Wolf\"", "\"Wulf\""), ""), sim(&world, script.replace(": 9", ": 300"))];
    assert_eq!([runs.map(|run| run.stderr).concat()], *blocks("docs/reference/world-file.md", "text"));
}

#[test]
fn the_python_in_the_guide_is_quoted_from_the_example() {
    let lines = |code: &str| code.lines().map(|line| line.trim().to_owned()).collect::<Vec<_>>();
    let (source, quotes) = (lines(&read("examples/pasture.py")), blocks("docs/guides/serve.md", "python"));
    assert!(!quotes.is_empty());
    for quote in quotes.iter().map(|quote| lines(quote)) {
        assert!(source.windows(quote.len()).any(|part| part == quote), "the example lacks {quote:#?}");
    }
}

/// Ticks and the numbers of inputs depend on the clock, so any number will do.
#[test]
fn a_server_has_the_exchanges_that_the_guide_shows() {
    let page = "docs/guides/serve.md";
    let patient = "limits = { stall_ms = 60000, in_flight_ms = 60000, silence_ms = 60000 }";
    let mut served = Served::new(&(blocks(page, "toml").concat() + patient));
    for (id, x) in [("hero", 100), ("rival", 110)] {
        served.send(json!({ "op": "spawn", "id": id, "archetype": "Hero", "pos": [x, 100] }));
    }
    served.tick();
    let mut player = Player::connect(&served.url, "", "");
    player.until(|_| served.process.has_said("greeted"));
    served.send(json!({ "op": "open", "session": "s1", "profile": "spectator", "control": "hero" }));
    player.until(|player| player.store().complete());
    player.connection.client_mut().send_values("Walk", &[("x", Value::Int(1))]).unwrap();
    player.connection.flush();
    served.send(json!({ "op": "tick" }));

    let exchanges = blocks(page, "text").concat();
    assert!(exchanges.contains("server:"));
    for (who, line) in exchanges.lines().map(|line| line.split_once(':').unwrap()) {
        let mut shown: Json = line.parse().unwrap();
        if who == "feed" {
            if let Some(tick) = shown.get_mut("tick") {
                *tick = player.store().tick().into();
            }
            served.send(shown);
            continue;
        }
        let mut real = Json::Null;
        player.until(|_| {
            real = served.process.line_with("").parse().unwrap();
            assert_ne!(real["type"], "error", "{real}");
            if real["type"] == "tick" && shown["type"] == "input" {
                served.send(json!({ "op": "tick" }));
            }
            real["type"] == shown["type"]
        });
        assert!(has(&real, &shown, |_, _| true), "the guide shows {shown}, but it prints {real}");
    }
}
